"""Find the rewrite that breaks a shader.

One checked run finds the first run of a pass that fails. The pipeline is then replayed up to the
end of that run with ever closer limits on rewrites, until one more rewrite turns good into bad.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import attrs

from nirpy.api.optimizing import prepare
from nirpy.api.reading import require_shader
from nirpy.api.registry import DEFAULT_PIPELINE, PipelineSpec
from nirpy.debug.diffs import snapshot, unified_diff
from nirpy.errors import PassError, ValidationError
from nirpy.interp import compare
from nirpy.ir import Instr, Shader, clone_shader
from nirpy.manager.blame import position
from nirpy.manager.observer import Observer
from nirpy.manager.pipeline import Step
from nirpy.manager.protocol import Context, Option, Pass
from nirpy.manager.verify import Verifier, changed_behaviour

# Given a pass's name and the shader before and after it, says what is wrong, or "".
Judge = Callable[[str, Shader, Shader], str]


@attrs.frozen
class Culprit:
    """A wrong rewrite. It is made under `rewrite_limit=rewrite`, and not under one less.

    `rewrite` is 0 if the pass fails without asking for any; `diff` then shows all that it did.
    Running `step`, which is the pass with its options, on `shader` shows the failure again.
    """

    pass_name: str
    rewrite: int
    what: str
    position: str
    problem: str
    diff: str
    step: str
    shader: Shader = attrs.field(repr=False)

    def headline(self) -> str:
        if not self.rewrite:
            return f"{self.pass_name} fails before it asks for any rewrite"
        where = f", at {self.position}" if self.position else ""
        which = f"number {self.rewrite}, by {self.pass_name}"
        return f"the first wrong rewrite is {which}: {self.what}{where}"

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.problem, self.headline(), self.diff]))


def bisect(
    shader: Shader,
    pipeline: PipelineSpec = DEFAULT_PIPELINE,
    *,
    passes: Sequence[Pass] = (),
    verify: bool = True,
) -> Culprit | None:
    """The first rewrite that crashes, breaks the IR or, with `verify`, changes behaviour.

    None means that no fault was seen. The shader is left as it is.
    """
    require_shader(shader)
    search = _Search(shader, pipeline, passes, _difference if verify else lambda *_: "")
    first = search.replay(None, None, verify)
    return search.narrow(first) if first.problem else None


def bisect_run(
    shader: Shader, pipeline: PipelineSpec, passes: Sequence[Pass], run: int, judge: Judge
) -> Culprit:
    """The first rewrite that `judge` finds fault with, in the given run of a pass, from 1."""
    search = _Search(shader, pipeline, passes, judge)
    return search.narrow(search.replay(run, None))


def _difference(pass_name: str, before: Shader, after: Shader) -> str:
    comparison = compare(before, after)
    is_wrong = comparison.verdict == "different"
    return str(changed_behaviour(pass_name, comparison)) if is_wrong else ""


class _StopError(Exception):
    pass


class _Replay(Observer):
    """One run of the pipeline on a copy, cut short after `last_run` runs of passes."""

    def __init__(self, shader: Shader, last_run: int | None) -> None:
        self.shader = shader
        self.last_run = last_run
        self.runs = 0
        self.pass_name = self.step = self.problem = ""
        self.options: dict[str, Option] = {}
        self.rewrites: list[tuple[str, str]] = []
        self.earlier_rewrites = 0  # before the latest run of a pass

    def start(self, context: Context) -> None:
        context.on_rewrite = self._record

    def before(self, name: str, context: Context) -> None:
        if self.runs == self.last_run:
            raise _StopError
        self.runs += 1
        self.pass_name, self.options = name, context.options
        self.earlier_rewrites = context.rewrites

    def _record(self, what: str, instr: Instr | None) -> None:
        self.rewrites.append((what, "" if instr is None else position(instr)))


@attrs.frozen
class _Search:
    shader: Shader
    pipeline: PipelineSpec
    passes: Sequence[Pass]
    judge: Judge

    def replay(self, last_run: int | None, limit: int | None, verify: bool = False) -> _Replay:
        replay = _Replay(clone_shader(self.shader), last_run)
        runner = prepare(replay.shader, self.pipeline, self.passes, limit)
        runner.distrust = True
        runner.observers = [replay, Verifier()] if verify else [replay]
        try:
            runner.run()
        except _StopError:
            pass
        except (PassError, ValidationError) as error:
            if not error.pass_name:
                raise
            replay.problem = str(error)
            action = next(p for p in runner.pipeline.passes if p.name == replay.pass_name)
            replay.step = str(Step(action, replay.options, []))
        return replay

    def narrow(self, first: _Replay) -> Culprit:
        before = self.replay(first.runs - 1, None).shader
        # One limit lower than any that is tried stands for "the pass has not run".
        low, high = first.earlier_rewrites - 1, len(first.rewrites)
        good, bad = before, first
        while high - low > 1:
            middle = (low + high) // 2
            attempt = self.replay(first.runs, middle)
            if not attempt.problem:
                attempt.problem = self.judge(attempt.pass_name, before, attempt.shader)
            if attempt.problem:
                high, bad = middle, attempt
            else:
                low, good = middle, attempt.shader
        number = high if high > first.earlier_rewrites else 0
        what, where = first.rewrites[high - 1] if number else ("", "")
        subject = f"rewrite {number}" if number else first.pass_name
        diff = unified_diff(
            snapshot(good), snapshot(bad.shader), f"before {subject}", f"after {subject}"
        )
        return Culprit(first.pass_name, number, what, where, bad.problem, diff, first.step, before)
