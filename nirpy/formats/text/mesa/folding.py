"""Mends lines that a terminal or `fold` has cut at a fixed column, in the middle of words."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

_WIDTHS: Final = range(40, 256)
# No program that wraps at spaces could have made these breaks.
_INSIDE_WORD: Final = re.compile(
    r"(?:[%&\[|]|\w=|ssa_)\n\w|\d\n[,)\]]|\*\n/| /\n[*/]"  # beside a mark
    r"|0x[0-9a-f]+\n[0-9a-f]+[,) ]|, \d\nD"  # in a number or a dimension
    r"|[(,] ?(?!io\n)[a-z_]+\n[a-z_]*=|\([A-Z_]+\n[A-Z_]"  # in an index or a location
)
_FEW: Final = 8
_WORD: Final = re.compile(r"\w+")
_ACROSS_BREAK: Final = re.compile(r"(\w+)\n([A-Za-z_]\w*)")


def unfold(file: list[str], starts_line: Callable[[str], bool]) -> list[str]:
    """Each remainder goes back to its line and leaves an empty one, so line numbers hold."""
    widths = [_width(line) for line in file]
    width = 0
    for each in widths:
        width = max(width, each)
    if width not in _WIDTHS:
        return file
    cuts = [n for n in range(1, len(file)) if widths[n - 1] == width and not starts_line(file[n])]
    if not cuts or not _splits_words(file, [f"{file[n - 1][-40:]}\n{file[n][:40]}" for n in cuts]):
        return file
    joined, head = file.copy(), 0
    rests: dict[int, list[str]] = {}
    for index, cut in enumerate(cuts):
        head = head if index and cuts[index - 1] == cut - 1 else cut - 1
        rests.setdefault(head, []).append(file[cut])
        joined[cut] = ""
    for head, pieces in rests.items():
        joined[head] += "".join(pieces)
    return joined


def _width(line: str) -> int:
    tabs = 0
    while tabs < len(line) and ord(line[tabs]) == ord("\t"):
        tabs += 1
    return len(line) + 7 * tabs if line.find("\t", tabs) < 0 else len(line.expandtabs())


def _splits_words(file: list[str], breaks: list[str]) -> bool:
    if any([_INSIDE_WORD.search(text) for text in breaks]):
        return True
    halves = [_ACROSS_BREAK.search(text) for text in breaks]
    wholes = {found[1] + found[2] for found in halves if found is not None}
    lines = file
    if len(wholes) <= _FEW:  # in a file that was not folded, as a rule
        lines = [line for whole in wholes for line in file if whole in line]
    return not wholes.isdisjoint(_WORD.findall("\n".join(lines)))
