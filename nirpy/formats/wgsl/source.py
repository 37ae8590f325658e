"""Positions in WGSL text. Everything else in the reader knows only offsets."""

from __future__ import annotations

import re
from typing import Final, final

from nirpy.errors import InputError, NirpyError
from nirpy.ir.numbers import count_up_to
from nirpy.ir.values import Source

_OTHER_BREAKS: Final = "\v\f\r\x85\u2028\u2029"
_LINE_BREAK: Final = re.compile(f"\r\n|[\n{_OTHER_BREAKS}]")
_CONTEXT: Final = 100  # characters shown on each side of the caret


class Fault(Exception):
    """A mistake at an offset. `read_wgsl` raises it again as `error`, with the source line."""

    def __init__(self, at: int, message: str, error: type[NirpyError] = InputError) -> None:
        super().__init__(message)
        self.at = at
        self.message = message
        self.error = error


@final
class SourceText:
    def __init__(self, text: str, file: str) -> None:
        self.text = text
        self.file = file
        self.line_starts = _line_starts(text)

    def next_line(self, at: int) -> int:
        """Where the line after an offset's starts, or else the text ends."""
        line = count_up_to(self.line_starts, at)
        return self.line_starts[line] if line < len(self.line_starts) else len(self.text)

    def position(self, at: int) -> Source:
        line = count_up_to(self.line_starts, at)
        return Source(self.file, line, at - self.line_starts[line - 1] + 1)

    def explain(self, fault: Fault) -> NirpyError:
        at = fault.at
        where = self.position(at)
        before = _printable(self.text[at - min(where.column - 1, _CONTEXT) : at])
        after = _printable(_LINE_BREAK.split(self.text[at : at + _CONTEXT])[0])
        place = f"line {where.line}, column {where.column}"
        if self.file:
            place = f"{self.file}:{where.line}:{where.column}"
        caret = " " * len(before) + "^"
        return fault.error(f"{place}: {fault.message}\n    {before}{after}\n    {caret}")


def _line_starts(text: str) -> list[int]:
    starts = [0]
    if any([character in text for character in _OTHER_BREAKS]):
        return starts + [found.end() for found in _LINE_BREAK.finditer(text)]
    while (end := text.find("\n", starts[-1])) >= 0:  # which is ten times as fast
        starts.append(end + 1)
    return starts


def _printable(text: str) -> str:
    return "".join([c if c.isprintable() else "?" for c in text.replace("\t", "    ")])
