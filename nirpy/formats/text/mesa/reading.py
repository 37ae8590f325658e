"""Respells a dump as nirpy's text, reads that, completes its types, and mends it."""

from __future__ import annotations

from typing import final

from nirpy.errors import InputError
from nirpy.formats.text.mesa.framing import find_dumps
from nirpy.formats.text.mesa.known_types import KnownTypes
from nirpy.formats.text.mesa.mending import mend
from nirpy.formats.text.mesa.respelling import Respeller
from nirpy.formats.text.mesa.struct_lines import take_struct_lines
from nirpy.formats.text.read_deref import SeenMembers
from nirpy.formats.text.read_shader import read_shader
from nirpy.formats.text.tokens import Lines
from nirpy.ir.shader import Shader


@final
class Dump:
    """A dump that has been parsed. Others may add members to its structs until `finish`."""

    def __init__(self, lines: Lines, seen: SeenMembers) -> None:
        respeller = Respeller(lines)
        self.shader = read_shader(respeller.run(), seen, 10 ** min(respeller.digits, 7))
        self.stage = respeller.declarations.stage
        self.initializers = respeller.declarations.initializers

    def complete(self, known: KnownTypes | None) -> None:
        if known is not None:
            from nirpy.formats.text.mesa.completion import complete

            complete(self.shader, known, self.stage)

    def finish(self) -> Shader:
        mend(self.shader, self.initializers, self.stage)
        return self.shader


def _read_dump(lines: Lines, known: KnownTypes | None) -> Shader | InputError:
    try:
        dump = Dump(lines, SeenMembers())
        dump.complete(known)
        return dump.finish()
    except InputError as error:
        return error


def read_dumps(file: list[str], known: KnownTypes | None) -> list[Shader | InputError]:
    file, added = take_struct_lines(file)
    shaders = [
        _read_dump(dump, known or added) if isinstance(dump, Lines) else dump
        for dump in find_dumps(file)
    ]
    if not shaders:
        raise InputError(
            "line 1, column 1: this looks like Mesa's output, but has no `impl NAME {`"
        )
    return shaders
