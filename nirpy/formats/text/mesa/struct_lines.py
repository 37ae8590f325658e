"""Reads the struct definitions that a person has added to a dump."""

from __future__ import annotations

import re
from typing import Final

from nirpy.formats.text.mesa.known_types import KnownTypes
from nirpy.formats.text.read_shader import read_definitions
from nirpy.formats.text.tokens import Lines

_OPENING: Final = re.compile(r"struct \S[^{}=]{0,200}\{")


def take_struct_lines(file: list[str]) -> tuple[list[str], KnownTypes | None]:
    """The file with those lines blank, and what they define.

    Definitions count if one of them states a layout. Mesa's own never do, nor does GLSL in a log.
    """
    lines, depth = Lines(file), 0
    for index, line in enumerate(file):
        if not depth and "struct " not in line:
            continue
        text = line.lstrip("> \t")
        if depth and text.startswith(("decl_", "impl ", "shader:")):
            depth = 0  # the reader will say that the struct is never closed
        if depth or (text.startswith("struct ") and _OPENING.match(text)):
            lines.add(text, index + 1)
            depth = max(0, depth + text.count("{") - text.count("}"))
    if not re.search(r"\(offset ?=|^struct [^{]*\(", "\n".join(lines.texts), re.MULTILINE):
        return file, None
    rest = file.copy()
    for number in lines.numbers:
        rest[number - 1] = ""
    shader, structs = read_definitions(lines)
    return rest, KnownTypes(shader, "its struct definitions", structs)
