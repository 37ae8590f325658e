"""Prove a whole run of the optimizer, and find the rewrite to blame if it went wrong.

The result is first proved against the input directly. If that fails, the pipeline is replayed and
cut in halves until each piece is proved, down to single passes. A pass that was asked for inexact
rewrites is left out of that chain, and named.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import attrs

from nirpy.api.optimizing import prepare
from nirpy.api.registry import PipelineSpec, build_pipeline
from nirpy.debug.bisection import _Replay, _Search
from nirpy.ir import Shader, clone_shader
from nirpy.manager.observer import Observer
from nirpy.manager.pipeline import Step
from nirpy.manager.protocol import Context, Pass
from nirpy.prover import Proof, prove
from nirpy.prover.budget import DEFAULT_SECONDS
from nirpy.prover.verdict import worst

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


@attrs.frozen
class _ProvingSearch(_Search):
    prove: Callable[[Shader, Shader], Proof]

    def _is_wrong(self, attempt: _Replay, before: Shader) -> bool:
        return self.prove(before, attempt.shader).verdict == "different"


def prove_pipeline(
    original: Shader,
    result: Shader,
    pipeline: PipelineSpec,
    *,
    passes: Sequence[Pass] = (),
    seconds: float = DEFAULT_SECONDS,
    **options: Any,
) -> Proof:
    """Prove `result`, which `pipeline` made of `original`, perhaps by way of a writer and a reader.

    The options are those of `prove`. Finding the rewrite to blame takes up to `seconds` more.
    """
    chain = _Chain(original, seconds, options)
    direct = None
    if not any(map(_is_inexact, build_pipeline(pipeline, passes).steps)):
        direct = chain.prove(original, result, 0.5)
        if direct.verdict == "proved":
            return direct
    recorder = _Recorder()
    runner = prepare(clone_shader(original), pipeline, passes, None)
    runner.observers = [recorder]
    runner.run()
    chain.links += [*recorder.links, _Link(_WRITER, 0, False, result)]
    if direct is not None and direct.verdict == "different":
        chain.deadline = time.monotonic() + seconds
    proof = chain.prove_all(direct)
    if chain.culprit is not None:
        blame = f"{_WRITER} made this difference"
        if chain.culprit.name != _WRITER:
            check = partial(prove, seconds=seconds / 8, **options)
            search = _ProvingSearch(original, pipeline, passes, False, check)
            culprit = search.narrow(search.replay(chain.culprit.run, None))
            blame = f"{culprit.headline()}\n{culprit.diff}".rstrip()
        return replace(direct if direct and direct.counterexample else proof, blame=blame)
    if direct is not None and (direct.verdict == "different" or proof.verdict == "unknown"):
        return proof if direct.verdict == "unknown" else direct
    return proof


def prove_runs(
    runs: Sequence[tuple[Shader, Shader, str]],
    passes: Sequence[Pass],
    seconds: float = DEFAULT_SECONDS,
    **options: Any,
) -> Proof:
    """Prove each input, result and pipeline in turn, all within `seconds`."""
    deadline, proofs = time.monotonic() + seconds, []
    for before, after, pipeline in runs:
        left = round(max(deadline - time.monotonic(), seconds / 10), 1)
        proofs.append(
            prove_pipeline(before, after, pipeline, passes=passes, seconds=left, **options)
        )
    excused = dict.fromkeys([name for proof in proofs for name in proof.excused])
    return replace(worst(proofs), excused=tuple(excused))


class _Chain:
    def __init__(self, original: Shader, seconds: float, options: dict[str, Any]) -> None:
        self.links = [_Link("", 0, False, original)]
        self.seconds = seconds
        self.deadline = time.monotonic() + seconds
        self.options = options
        self.culprit: _Link | None = None

    def prove(self, a: Shader, b: Shader, share: float) -> Proof:
        seconds = (self.deadline - time.monotonic()) * share
        proof = prove(a, b, seconds=max(seconds, 0), **self.options)
        limit = f"limit of {max(seconds, 0):g} s"
        return replace(proof, reason=proof.reason.replace(limit, f"limit of {self.seconds:g} s"))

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
        if proof.verdict == "proved" or time.monotonic() > self.deadline:
            return proof
        if last == first + 1:
            if proof.verdict == "different":
                self.culprit = link
            return replace(proof, reason=f"after {link.name}, {proof.reason}")
        middle = (first + last) // 2
        halves = worst([self._between(first, middle), self._between(middle, last)])
        # Bounds do not add up: a pass may change how many trips a loop takes.
        if halves.verdict == "bounded" or (halves.verdict, proof.verdict) == ("unknown", "bounded"):
            return replace(proof, reason=halves.reason)
        return proof if (proof.verdict, halves.verdict) == ("different", "unknown") else halves
