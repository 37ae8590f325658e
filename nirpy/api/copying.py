"""Copies of shaders. A pickle is the exact NIR text, so no depth meets the recursion limit."""

from __future__ import annotations

import copyreg
from collections.abc import Callable
from typing import Any

from nirpy.api.formats import foreign_intrinsics
from nirpy.api.reading import require_shader
from nirpy.ir import Shader, clone_shader
from nirpy.manager.collector import PAUSE

_Meanings = dict[str, tuple[Callable[..., Any] | None, Callable[..., Any] | None]]


def clone(shader: Shader) -> Shader:
    """A copy that can be changed without touching the original."""
    require_shader(shader)
    with PAUSE:
        return clone_shader(shader)


def register() -> None:
    copyreg.pickle(Shader, _reduce)


def _reduce(shader: Shader) -> tuple[Callable[..., Shader], tuple[str, list[str], _Meanings]]:
    from nirpy.formats.text import write_text

    # The text carries a custom intrinsic's row, but not its function.
    ops = {instr.op for instr in foreign_intrinsics(shader)}
    meanings = {op.name: (op.evaluate, op.model) for op in ops if op.evaluate or op.model}
    return restore, (write_text(shader), shader.notes, meanings)


def restore(text: str, notes: list[str], meanings: _Meanings) -> Shader:
    from nirpy.formats.text import read_text

    with PAUSE:
        (shader,) = read_text(text)
    shader.notes = list(notes)
    for instr in foreign_intrinsics(shader) if meanings else ():
        instr.op.evaluate, instr.op.model = meanings.get(instr.op.name, (None, None))
    return shader
