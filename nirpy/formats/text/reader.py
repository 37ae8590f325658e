"""Tells nirpy's own text from Mesa's, and finds each shader in a file."""

from __future__ import annotations

import re
from typing import Final

from nirpy.errors import InputError
from nirpy.formats.text.mesa.known_types import KnownTypes
from nirpy.formats.text.mesa.snapshot import Snapshot
from nirpy.formats.text.migrations import Lift
from nirpy.formats.text.read_shader import read_definitions, read_shader
from nirpy.formats.text.tokens import VERSION_KEY, Lines
from nirpy.ir.shader import Shader

# Only Mesa prints these, and every one of its dumps has some. Each starts with plain letters,
# which are searched for many times faster than a choice.
_MESA_MARKS: Final = (
    r"source_(?:sha1|blake3):",
    r"/[/*][\s>]{0,40}preds:",
    r"ssa_(?<!\wssa_)[0-9]+ +=",
)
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


def read_each(
    text: str, lift: Lift | None = None, known: KnownTypes | None = None
) -> list[Shader | InputError]:
    """Like `read_text`, but a shader that cannot be read gives its error, and the rest go on.

    Without `lift`, what version 1 has under SPIR-V's names stays carried. `known` completes
    Mesa's dumps.
    """
    text = _without_colours(text)
    file = _lines_of(text)
    is_own = _has_version(text)
    if not is_own and _has_mesa_mark(text):
        from nirpy.formats.text.mesa.reading import read_dumps

        _refuse_encoded(text)
        return read_dumps(file, known)
    shaders = [_read_own(lines, lift) for lines in _split(file, is_own)]
    if not is_own and not any([not isinstance(s, Shader) or s.functions for s in shaders]):
        raise InputError("line 1, column 1: there is no shader here: expected `impl NAME {`")
    return shaders


def is_mesa_text(text: str) -> bool:
    return not _has_version(text) and _has_mesa_mark(text)


def _has_mesa_mark(text: str) -> bool:
    return any(re.search(mark, text) for mark in _MESA_MARKS)


def read_known_types(text: str, name: str) -> KnownTypes:
    """NIR text as a source of types. It may be nothing but struct definitions."""
    if is_mesa_text(text):
        raise InputError(
            "a Mesa dump cannot supply types: give the SPIR-V module, or NIR text with structs"
        )
    shader, structs = read_definitions(_split(_lines_of(text), _has_version(text))[0])
    return KnownTypes(shader, name, structs)


def read_logs(texts: list[tuple[str, str]], known: KnownTypes | None) -> list[list[Snapshot]]:
    """The dumps in each of these texts, which come with their names."""
    from nirpy.formats.text.mesa.series import read_snapshots

    for _, text in texts:
        _refuse_encoded(text)
    return read_snapshots([(n, _lines_of(_without_colours(text))) for n, text in texts], known)


def _refuse_encoded(text: str) -> None:
    for mark, encoding in _ENCODED_MARKS.items():
        if mark in text:
            line = text.count("\n", 0, text.index(mark)) + 1
            raise InputError(f"line {line}, column 1: the dump is {encoding}: decode it first")


def _without_colours(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*[mK]", "", text) if "\x1b" in text else text


def find_shaders(text: str) -> list[Lines | InputError]:
    """The lines that `read_each` would take for each shader."""
    if not is_mesa_text(text):
        return [*_split(_lines_of(text), _has_version(text))]
    from nirpy.formats.text.mesa.framing import find_dumps

    return find_dumps(_lines_of(text))


def _lines_of(text: str) -> list[str]:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff").split("\n")


def _has_version(text: str) -> bool:
    """Only at the start of a line, since a comment or a log may speak of it."""
    key = f"{VERSION_KEY}:"
    return key in text and any([line.lstrip("> \t").startswith(key) for line in _lines_of(text)])


def _read_own(lines: Lines, lift: Lift | None) -> Shader | InputError:
    try:
        return read_shader(lines, lift=lift)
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
