"""Recognizes the commonest lines of a dump without regular expressions, which are slower.

Each function agrees with an expression of its caller, or leaves the line to that.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from nirpy.machine import Small

_DIVERGENCE: Final[tuple[str, ...]] = ("con ", "div ")
_OPENINGS: Final[tuple[str, ...]] = (
    "}",
    "intrinsic ",
    "if ",
    "// preds",
    "// succs",
    "/* preds",
    "/* succs",
)


def single_spaced(line: str) -> str:
    """The same as `" ".join(line.split())`."""
    text = line.strip()
    if not text.isprintable():  # any space but the plain one is unprintable
        return " ".join(text.split())
    gap: Small = text.find("  ")
    if gap < 0:
        return text
    end: Small = gap + 2
    while ord(text[end]) == ord(" "):
        end += 1
    # Mesa aligns a label, or a comment, and seldom both.
    text = text[:gap] + text[end - 1 :]
    return text if text.find("  ", gap) < 0 else " ".join(text.split())


def is_plain_statement(text: str) -> bool:
    """Does it start like `32x4 %`, `con 32 %`, `vec4 32 `, `@load`, `block b1:`, `if ` or `}`?"""
    if text.startswith("vec"):
        return _after_number(text, _after_number(text, len("vec"), " "), " ") > 0
    if text.startswith("@"):
        return len(text) > 1 and ord("a") <= ord(text[1]) <= ord("z")
    if _after_size(text, 0) > 0:
        return True
    if text.startswith(_DIVERGENCE) and _after_size(text, len("con ")) > 0:
        return True
    if text.startswith("block b"):
        start = len("block block_" if text.startswith("block block_") else "block b")
        return _after_number(text, start, ":") > 0
    return text.startswith(_OPENINGS)


def plain_definition(text: str) -> tuple[str, str, str]:
    """The size, label and operation of `32x4 %12 = ...` or `vec4 32 %12 = ...`. Or three ""."""
    is_old = text.startswith("vec")
    start: int = _after_number(text, len("vec"), " ") if is_old else 0
    number: int = _after_size(text, start)
    end: int = _after_number(text, number, " = ")
    if end < 0:
        return "", "", ""
    size = text[start : number - len(" %")]
    if is_old and not text.startswith("vec1 "):
        size += "x" + text[len("vec") : start - 1]
    return size, text[number - 1 : end - len(" = ")], text[end:]


def with_new_labels(text: str, most: int) -> str:
    """Turn at most so many labels such as `ssa_12` into `%12`."""
    pieces: list[str] = []
    start = end = 0
    while len(pieces) < most and (at := text.find("ssa_", end)) >= 0:
        end = at + len("ssa_")
        last = text[at - 1] if at else " "
        is_in_name = last != " " and (last in "_>." or last.isalnum())
        if not is_in_name and _digits_end(text, end) > end:
            pieces.append(text[start:at])
            start = end
    pieces.append(text[start:])
    return "%".join(pieces)


def may_have_reading(text: str) -> bool:
    """Does a bracket follow a digit, as in `%3 (0.5)`?"""
    at = 0
    while (at := text.find(" (", at + 1)) > 0:
        if text[at - 1].isdigit():
            return True
    return False


def _after_size(text: str, at: Small) -> Small:
    end = _digits_end(text, at) if at >= 0 else at
    return _after_number(text, end + 1 if end > at and _has(text, end, "x") else at, " %")


def _after_number(text: str, at: Small, following: str) -> Small:
    """Where some digits and then `following` end. It is -1 if they are not there, or `at` is."""
    end = _digits_end(text, at) if at >= 0 else at
    return end + len(following) if end > at and _has(text, end, following) else -1


def _digits_end(text: str, at: Small) -> Small:
    size: Small = len(text)
    while at < size and ord("0") <= ord(text[at]) <= ord("9"):
        at += 1
    return at


def _has(text: str, at: Small, part: str) -> bool:
    """Like `startswith` from an offset, which mypyc leaves to a slow call."""
    size: Small = len(part)
    if at + size > len(text):
        return False
    for index in range(size):
        if ord(text[at + index]) != ord(part[index]):
            return False
    return True
