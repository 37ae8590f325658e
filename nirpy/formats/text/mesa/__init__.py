"""Reads Mesa's dumps: find each shader, respell it as nirpy's text, read that, and mend it."""

from __future__ import annotations

from nirpy.errors import InputError
from nirpy.formats.text.mesa.framing import find_dumps
from nirpy.formats.text.mesa.mending import mend
from nirpy.formats.text.mesa.respelling import Respeller
from nirpy.formats.text.read_shader import read_shader
from nirpy.formats.text.tokens import Lines
from nirpy.ir.shader import Shader

__all__ = ["find_dumps", "read_dumps"]


def _read_dump(dump: Lines) -> Shader | InputError:
    try:
        respeller = Respeller(dump)
        lines = respeller.run()
        shader = read_shader(lines, True, 10 ** min(respeller.digits, 7))
        mend(shader, respeller.declarations.initializers, respeller.declarations.stage)
    except InputError as error:
        return error
    return shader


def read_dumps(file: list[str]) -> list[Shader | InputError]:
    shaders = [_read_dump(dump) if isinstance(dump, Lines) else dump for dump in find_dumps(file)]
    if not shaders:
        raise InputError(
            "line 1, column 1: this looks like Mesa's output, but has no `impl NAME {`"
        )
    return shaders
