"""Messages for a person, in colour where that is wanted."""

from __future__ import annotations

import os
from typing import TextIO

_TOKENS = r"(?P<comment>//.*)|(?P<value>%[\w#]+)|(?P<op>@\w[\w.]*)|(?P<keyword>\b(?:{})\b)".format(
    "impl|decl_\\w+|if|else|loop|switch|case|default|scope|break|continue|return|halt|phi"
)
_COLOURS = {"comment": "2", "value": "36", "op": "33", "keyword": "35"}
_DIFF_COLOURS = {"+": "32", "-": "31", "@": "36"}
_CONTROLS = [*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0)]


def wants_colour(choice: str, stream: TextIO) -> bool:
    if choice != "auto":
        return choice == "always"
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def highlight_ir(text: str) -> str:
    import re

    return re.sub(_TOKENS, lambda found: _paint(found[0], _COLOURS[found.lastgroup or ""]), text)


def _paint(text: str, colour: str) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m" if colour else text


class Log:
    def __init__(self, stream: TextIO, colour: bool) -> None:
        self.stream = stream
        self.colour = colour

    def line(self, text: str) -> None:
        print(_printable(text), file=self.stream)

    def note(self, subject: str, message: str) -> None:
        self._labelled("note", "1", subject, message)

    def error(self, subject: str, message: str) -> None:
        self._labelled("error", "1;31", subject, message)

    def ir(self, text: str) -> None:
        text = _printable(text.rstrip("\n"))
        print(highlight_ir(text) if self.colour else text, file=self.stream)

    def diff(self, text: str) -> None:
        for line in _printable(text).splitlines():
            colour = _DIFF_COLOURS.get(line[:1], "") if self.colour else ""
            print(_paint(line, colour), file=self.stream)

    def _labelled(self, label: str, colour: str, subject: str, message: str) -> None:
        label = _paint(f"{label}:", colour if self.colour else "")
        text = _printable(f"{subject}: {message}" if subject else message)
        print(f"nirpy: {label} {text}", file=self.stream)


def _printable(text: str) -> str:
    """A name from the input must not steer the terminal."""
    return text.translate(dict.fromkeys(_CONTROLS, "\ufffd"))
