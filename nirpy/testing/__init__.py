"""Assertions and generated programs for testing passes, nirpy's own and yours.

Only `shaders` and `pipelines` need hypothesis.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from nirpy.exports import lazily
from nirpy.testing.assertions import assert_rewrites, assert_unchanged, run_checked
from nirpy.testing.generator import FLAVOURS, generate_shader

if TYPE_CHECKING:
    from nirpy.testing.strategies import pipelines, shaders

__all__ = [
    "FLAVOURS",
    "assert_rewrites",
    "assert_unchanged",
    "generate_shader",
    "pipelines",
    "run_checked",
    "shaders",
]
_, __getattr__ = lazily(__name__, {".strategies": "pipelines shaders"})
