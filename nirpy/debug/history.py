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
    previous: Shader | None = None
    is_adjacent = True
    for snapshot in history:
        shader = snapshot.shader
        if isinstance(shader, InputError):
            yield Step(snapshot, "nothing", f"it cannot be read: {shader}")
            is_adjacent = False
            continue
        doubt = "" if is_adjacent else ", unless the unread dump before it did"
        try:
            nirpy.optimize(shader, "")
        except ValidationError as error:
            if previous is None:
                yield Step(snapshot, "nothing", f"it is not valid: {error}")
                continue
            rule = str(error).removeprefix("invalid shader: ")
            yield Step(snapshot, "different", f"it broke the IR{doubt}: {rule}")
            return
        if previous is not None:
            result = compare(previous, shader)
            if result.verdict == "different":
                example = result.describe().removeprefix("different: ")
                yield Step(snapshot, "different", f"it changed behaviour{doubt}: {example}")
                return
            yield Step(snapshot, result.verdict, result.describe())
        previous, is_adjacent = shader, True
