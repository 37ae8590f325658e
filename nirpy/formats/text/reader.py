"""Tells nirpy's own text from Mesa's, and finds each shader in a file."""

from __future__ import annotations

import re
from typing import Final

from nirpy.errors import InputError
from nirpy.formats.text.migrations import Lift
from nirpy.formats.text.read_shader import read_shader
from nirpy.formats.text.tokens import VERSION_KEY, Lines
from nirpy.ir.shader import Shader

# Only Mesa prints these, and every one of its dumps has some.
_MESA_MARKS: Final = r"(?://|/\*)[\s>]{0,40}preds:|\bssa_[0-9]+ +=|source_(?:sha1|blake3):"
_ENCODED_MARKS: Final = {
    " =3D load_const": "quoted-printable, as in the source of a mail",
    " =3D deref_var": "quoted-printable, as in the source of a mail",
    "deref_var &amp;": "escaped as HTML",
}
_DEFINERS: Final = ("shader:", "target:", "struct ", "decl_", "impl ")


def read_text(text: str) -> list[Shader]:
    """Each shader in the text, which is nirpy's own, written by hand, or a log of Mesa's."""
    shaders: list[Shader] = []
    for found in read_each(text):
        if not isinstance(found, Shader):
            raise found
        shaders.append(found)
    return shaders


def read_each(text: str, lift: Lift | None = None) -> list[Shader | InputError]:
    """Like `read_text`, but a shader that cannot be read gives its error, and the rest go on.

    Without `lift`, what version 1 has under SPIR-V's names stays carried.
    """
    if "\x1b" in text:  # a terminal's colours
        text = re.sub(r"\x1b\[[0-9;]*[mK]", "", text)
    file = _lines_of(text)
    is_own = _has_version(text)
    if not is_own and re.search(_MESA_MARKS, text):
        from nirpy.formats.text.mesa import read_dumps

        for mark, encoding in _ENCODED_MARKS.items():
            if mark in text:
                line = text.count("\n", 0, text.index(mark)) + 1
                raise InputError(f"line {line}, column 1: the dump is {encoding}: decode it first")
        return read_dumps(file)
    shaders = [_read_own(lines, lift) for lines in _split(file, is_own)]
    if not is_own and not any([not isinstance(s, Shader) or s.functions for s in shaders]):
        raise InputError("line 1, column 1: there is no shader here: expected `impl NAME {`")
    return shaders


def find_shaders(text: str) -> list[Lines | InputError]:
    """The lines that `read_each` would take for each shader."""
    is_own = _has_version(text)
    if is_own or not re.search(_MESA_MARKS, text):
        return [*_split(_lines_of(text), is_own)]
    from nirpy.formats.text.mesa import find_dumps

    return find_dumps(_lines_of(text))


def _lines_of(text: str) -> list[str]:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _has_version(text: str) -> bool:
    """Only at the start of a line, since a comment or a log may speak of it."""
    key = f"{VERSION_KEY}:"
    return key in text and any([line.lstrip("> \t").startswith(key) for line in _lines_of(text)])


def _read_own(lines: Lines, lift: Lift | None) -> Shader | InputError:
    try:
        return read_shader(lines, False, lift=lift)
    except InputError as error:
        return error


def _split(file: list[str], is_own: bool) -> list[Lines]:
    """A shader starts at its version line, or by hand at a second `shader:` line."""
    opener = f"{VERSION_KEY}:" if is_own else "shader:"
    found = [Lines(file)]
    is_open = False
    for index, line in enumerate(file):
        text = line.lstrip("> \t")
        if text.startswith(opener):
            if is_open:
                found.append(Lines(file))
            elif is_own and not any([t.startswith(_DEFINERS) for t in found[0].texts]):
                found[0] = Lines(file)  # the rest of a mail, or of a log
            is_open = True
        if text:
            found[-1].add(text, index + 1)
    return found
