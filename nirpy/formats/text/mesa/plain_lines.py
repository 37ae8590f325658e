"""Recognizes the commonest lines of a dump without regular expressions, which are slower.

Each function agrees with an expression of its caller, or leaves the line to that.
"""

from __future__ import annotations


def single_spaced(line: str) -> str:
    """The same as `" ".join(line.split())`."""
    text, previous = line.strip(), 0
    for at in range(len(text)):
        code = ord(text[at])
        if code < ord(" ") or code > ord("~") or code == previous == ord(" "):
            return " ".join(text.split())
        previous = code
    return text


def is_plain_statement(text: str) -> bool:
    """Does it start like `32x4 %`, `con 32 %`, `vec4 32 `, `@load` or `}`?"""
    if _has(text, 0, "vec"):
        return _after_number(text, _after_number(text, len("vec"), " "), " ") > 0
    if _has(text, 0, "@"):
        return len(text) > 1 and ord("a") <= ord(text[1]) <= ord("z")
    start = len("con ") if _has(text, 0, "con ") or _has(text, 0, "div ") else 0
    return _after_size(text, start) > 0 or _has(text, 0, "}")


def plain_definition(text: str) -> tuple[str, str, str]:
    """The size, label and operation of `32x4 %12 = ...` or `vec4 32 %12 = ...`. Or three ""."""
    is_old = _has(text, 0, "vec")
    start = _after_number(text, len("vec"), " ") if is_old else 0
    number = _after_size(text, start)
    end = _after_number(text, number, " = ")
    if end < 0:
        return "", "", ""
    size = text[start : number - len(" %")]
    if is_old and not _has(text, 0, "vec1 "):
        size += "x" + text[len("vec") : start - 1]
    return size, text[number - 1 : end - len(" = ")], text[end:]


def with_new_labels(text: str, most: int) -> str:
    """Turn at most so many labels such as `ssa_12` into `%12`."""
    pieces = text.split("ssa_")
    made = [pieces[0]]
    for index in range(1, len(pieces)):
        before, piece = pieces[index - 1], pieces[index]
        last = before[-1] if before else " " if index == 1 else "_"
        is_in_name = last != " " and (last in "_>." or last.isalnum())
        is_label = most > 0 and not is_in_name and _digits_end(piece, 0) > 0
        most -= int(is_label)
        made.append("%" if is_label else "ssa_")
        made.append(piece)
    return "".join(made)


def _after_size(text: str, at: int) -> int:
    return _after_number(text, max(at, _after_number(text, at, "x")), " %")


def _after_number(text: str, at: int, following: str) -> int:
    """Where some digits and then `following` end. It is -1 if they are not there, or `at` is."""
    end = _digits_end(text, at) if at >= 0 else at
    return end + len(following) if end > at and _has(text, end, following) else -1


def _digits_end(text: str, at: int) -> int:
    while at < len(text) and ord("0") <= ord(text[at]) <= ord("9"):
        at += 1
    return at


def _has(text: str, at: int, part: str) -> bool:
    """Like `startswith` from an offset, which mypyc leaves to a slow call."""
    for index in range(len(part)):
        if at + index >= len(text) or ord(text[at + index]) != ord(part[index]):
            return False
    return True
