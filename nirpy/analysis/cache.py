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


def cached(function: Function, analysis: Callable[[Function], T]) -> T:
    """The same as `analysis(function)`. The result is shared, so do not edit it."""
    kept = function.shader.analyses
    if kept is None:
        return analysis(function)
    key: object = (function, analysis)
    found = kept.get(key)
    if found is None or found[0] != function.edits:
        found = kept[key] = (function.edits, analysis(function))
    return cast(T, found[1])
