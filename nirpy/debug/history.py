"""Finds the pass of Mesa's that changed a shader's behaviour, from the dumps after each pass."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import nirpy
from nirpy.errors import InputError, ValidationError
from nirpy.formats.text import Snapshot
from nirpy.ir import Shader


class Verdict(Protocol):
    """A comparison or a proof."""

    @property
    def verdict(self) -> str: ...

    def describe(self) -> str: ...


Judge = Callable[[Shader, Shader], Verdict]


class Step(NamedTuple):
    """What became of one dump. `verdict` is as in a comparison or a proof."""

    snapshot: Snapshot
    verdict: str
    text: str


def histories(snapshots: Sequence[Snapshot]) -> list[list[Snapshot]]:
    """The dumps of each shader, in order. A log mixes those of several.

    Old versions print no hash. There a dump that follows no pass starts another shader.
    """
    has_names = any(snapshot.pass_name for snapshot in snapshots)
    found: list[list[Snapshot]] = []
    latest: dict[str, list[Snapshot]] = {}
    for snapshot in snapshots:
        identity = snapshot.identity
        is_vague = identity != "" and "source_" not in identity and snapshot.line > 0
        if identity not in latest or (is_vague and has_names and not snapshot.pass_name):
            latest[identity] = []
            found.append(latest[identity])
        latest[identity].append(snapshot)
    return found


def follow(history: Sequence[Snapshot], compare: Judge) -> Iterator[Step]:
    """Compare each dump with the last good one before it, up to the first that differs."""
    good: list[Shader] = []
    last: Step | None = None  # that of the last good dump, which the next one may overturn
    unread: list[Step] = []
    for snapshot in history:
        shader = snapshot.shader
        if isinstance(shader, InputError):
            unread.append(Step(snapshot, "nothing", f"it cannot be read: {shader}"))
            continue
        rule = _broken_rule(shader)
        if not good and rule:
            unread.append(Step(snapshot, "nothing", f"it is not valid: {rule}"))
            continue
        step = _step(snapshot, good[-1], shader, rule, compare) if good else None
        differs = step is not None and step.verdict == "different" and not rule
        if step and last and differs and _is_odd_one_out(good[-2], good[-1], shader, last, compare):
            note = "\n  A is its dump and B the next, which agrees with the one before it."
            yield Step(last.snapshot, "different", step.text + note)
            return
        yield from [last] if last is not None else []
        yield from unread
        if step is not None and step.verdict == "different":
            doubt = "\n  The pass of the unread dump before it may be at fault instead."
            yield step._replace(text=step.text + doubt * bool(unread))
            return
        good, last, unread = [*good[-1:], shader], step, []
    yield from [last] if last is not None else []
    yield from unread


def _broken_rule(shader: Shader) -> str:
    try:
        nirpy.optimize(shader, "")
    except ValidationError as error:
        return str(error).removeprefix("invalid shader: ")
    return ""


def _step(snapshot: Snapshot, before: Shader, after: Shader, rule: str, compare: Judge) -> Step:
    if rule:
        return Step(snapshot, "different", f"it broke the IR: {rule}")
    result = compare(before, after)
    text = result.describe()
    if result.verdict == "different":
        text = "it changed behaviour" + text.removeprefix("different")
    return Step(snapshot, result.verdict, text)


def _is_odd_one_out(
    first: Shader, middle: Shader, third: Shader, step: Step, compare: Judge
) -> bool:
    """The middle dump differs from the third. Was it at fault, though its own step missed that?

    Inputs are made to suit the first program of a pair, so the order can hide a difference.
    """
    if compare(first, third).verdict not in ("same", "proved"):
        return False
    return step.verdict == "nothing" or compare(middle, first).verdict == "different"
