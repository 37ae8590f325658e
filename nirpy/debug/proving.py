"""Prove a whole run of the optimizer, and find the rewrite to blame if it went wrong.

The result is first proved against the input directly. If that fails, the pipeline is replayed and
cut in halves until each piece is proved, down to single passes. A pass that was asked for inexact
rewrites is left out of that chain, and named.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from nirpy.api.optimizing import prepare
from nirpy.api.registry import PipelineSpec, build_pipeline
from nirpy.debug.bisection import bisect_run
from nirpy.ir import Shader, clone_shader
from nirpy.manager.observer import Observer
from nirpy.manager.pipeline import Step
from nirpy.manager.protocol import Context, Pass
from nirpy.prover.budget import DEFAULT_MEGABYTES, DEFAULT_SECONDS, Budget
from nirpy.prover.proving import prove_within
from nirpy.prover.verdict import Proof, worst

_WRITER = "the writer"


class _Link(NamedTuple):
    """A run of a pass that changed the shader, and what it left."""

    name: str
    run: int
    is_inexact: bool
    shader: Shader


class _Recorder(Observer):
    def __init__(self) -> None:
        self.runs = 0
        self.links: list[_Link] = []

    def before(self, name: str, context: Context) -> None:
        self.runs += 1

    def after(self, name: str, context: Context, changed: bool) -> None:
        if changed:
            is_inexact = bool(context.options.get("inexact"))
            self.links.append(_Link(name, self.runs, is_inexact, clone_shader(context.shader)))


def _is_inexact(step: Step) -> bool:
    return bool(step.options.get("inexact")) or any(map(_is_inexact, step.members))


def prove_runs(
    runs: Sequence[tuple[Shader, Shader, PipelineSpec]],
    passes: Sequence[Pass] = (),
    seconds: float = DEFAULT_SECONDS,
    megabytes: int = DEFAULT_MEGABYTES,
    **options: Any,
) -> Proof:
    """Prove each input, result and pipeline in turn, all within `seconds`.

    A result may have come by way of a writer and a reader. The options are those of `prove`.
    Finding the rewrite to blame for a difference takes up to `seconds` more.
    """
    budget, proofs = Budget(seconds, megabytes), []
    for number, run in enumerate(runs, 1):
        share = budget if number == len(runs) else budget.share(0.8)
        proofs.append(_prove_run(*run, passes, share, options))
        if proofs[-1].verdict == "different":
            break
    excused = dict.fromkeys([name for proof in proofs for name in proof.excused])
    return replace(worst(proofs), excused=tuple(excused))


def _prove_run(
    original: Shader,
    result: Shader,
    pipeline: PipelineSpec,
    passes: Sequence[Pass],
    budget: Budget,
    options: dict[str, Any],
) -> Proof:
    chain = _Chain(original, budget, options)
    direct = None
    if not any(map(_is_inexact, build_pipeline(pipeline, passes).steps)):
        direct = chain.prove(original, result, 0.5 if pipeline else 1)
        if direct.verdict == "proved":
            return direct
    recorder = _Recorder()
    runner = prepare(clone_shader(original), pipeline, passes, None)
    runner.observers = [recorder]
    runner.run()
    chain.links += [*recorder.links, _Link(_WRITER, 0, False, result)]
    if direct is not None and direct.verdict == "different":
        chain.budget = Budget(budget.seconds, budget.megabytes)
    proof = chain.prove_all(direct)
    if chain.culprit is not None:
        blame = f"{_WRITER}, or a flag that edits the module, made this difference"
        if chain.culprit.name != _WRITER:
            if chain.budget is budget:
                chain.budget = Budget(budget.seconds, budget.megabytes)
            culprit = bisect_run(original, pipeline, passes, chain.culprit.run, chain.judge)
            blame = f"{culprit.headline()}\n{culprit.diff}".rstrip()
        return replace(direct if direct and direct.counterexample else proof, blame=blame)
    if direct is not None and (direct.verdict == "different" or proof.verdict == "unknown"):
        return proof if direct.verdict == "unknown" else direct
    return proof


class _Chain:
    def __init__(self, original: Shader, budget: Budget, options: dict[str, Any]) -> None:
        self.links = [_Link("", 0, False, original)]
        self.budget = budget
        self.options = options
        self.culprit: _Link | None = None

    def prove(self, a: Shader, b: Shader, share: float) -> Proof:
        return prove_within(a, b, self.budget.share(share), **self.options)

    def judge(self, pass_name: str, before: Shader, after: Shader) -> str:
        return self.prove(before, after, 0.25).counterexample

    def prove_all(self, whole: Proof | None) -> Proof:
        cuts = [index for index, link in enumerate(self.links) if link.is_inexact]
        ends = [index - 1 for index in cuts] + [len(self.links) - 1]
        proofs = [self._between(first, last, whole) for first, last in zip([0, *cuts], ends)]
        excused = dict.fromkeys([self.links[index].name for index in cuts])
        return replace(worst(proofs), excused=tuple(excused))

    def _between(self, first: int, last: int, known: Proof | None = None) -> Proof:
        link = self.links[last]
        if first == last or self.culprit is not None:
            return Proof("proved")
        proof = known or self.prove(self.links[first].shader, link.shader, 0.5)
        if proof.verdict == "proved" or self.budget.seconds_left <= 0:
            return proof
        if last == first + 1:
            if proof.verdict == "different":
                self.culprit = link
            return replace(proof, reason=f"after {link.name}, {proof.reason}")
        middle = (first + last) // 2
        halves = worst([self._between(first, middle), self._between(middle, last)])
        if proof.verdict == "different" and halves.verdict != "different":
            return proof
        # Bounds do not add up: a pass may change how many trips a loop takes.
        if halves.verdict == "bounded" or (halves.verdict, proof.verdict) == ("unknown", "bounded"):
            return replace(proof, reason=halves.reason)
        return halves
