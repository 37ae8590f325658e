"""Keeps the results of analyses until their function changes.

A function counts its edits, and a result is good only for the count at which it was made. But a
plain assignment, as to `variable.access`, is not counted. So results are kept only inside
`caching`, which nirpy puts around its own passes and writers. Other code always gets a fresh one.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar, cast, final

from nirpy.ir import Function, Shader

T = TypeVar("T")


@final
class caching:
    def __init__(self, shader: Shader) -> None:
        self.shader = shader

    def __enter__(self) -> None:
        self.shader.analyses = {}

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.shader.analyses = None


@final
class _Results:
    def __init__(self, edits: int) -> None:
        self.edits = edits
        self.by_analysis: dict[object, object] = {}


def cached(function: Function, analysis: Callable[[Function], T]) -> T:
    """The same as `analysis(function)`. The result is shared, so do not edit it."""
    kept = function.shader.analyses
    if kept is None:
        return analysis(function)
    results: _Results | None = kept.get(function)
    if results is None or results.edits != function.edits:
        results = kept[function] = _Results(function.edits)
    found = results.by_analysis.get(analysis)
    if found is None:
        found = results.by_analysis[analysis] = analysis(function)
    return cast(T, found)
