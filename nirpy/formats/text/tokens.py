"""Lines as tokens, and the spelling of names, strings and integers.

Commas and semicolons separate like spaces. A label is a name, quoted if it must be, with an
optional `#N` that tells equal names apart and is no part of the name.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final, final

from nirpy.errors import InputError
from nirpy.ir.modes import MAX_MASK_BITS

if TYPE_CHECKING:
    from nirpy.machine import Small

FORMAT_VERSION: Final = 2
VERSION_KEY: Final = "nirpy_version"

_LETTER: Final = "[0-9A-Za-z_%$@#.!|+~]"
_MARK: Final = r"[()=\[\]&*{}:<>]"
_TOKEN: Final = re.compile(
    rf'{_MARK}|#\[|[%$@]?"(?:[^"\\]|\\.)*+"?[0-9A-Za-z#.!]*|'
    rf"-?{_LETTER}+(?:-{_LETTER}+)*+|->|//.*|/\*.*?(?:\*/|$)|[^\s,;]"
)
_PLAIN_NAME: Final = re.compile(r"(?!(?:const|true|false|inf|nan)$)[A-Za-z_.@][0-9A-Za-z_.@]*")
_LABEL: Final = re.compile(r'("(?:[^"\\]|\\.)*+"|[0-9A-Za-z_.@|+~-]*)(#[0-9]+)?')
_MAX_DIGITS: Final = 200

_IN_WORD: Final = 1
_ALONE: Final = 2
_BETWEEN: Final = 3
_QUOTE: Final = 4
_MINUS: Final = 5
_BACKSLASH: Final = 6
_CLASSES: Final = re.compile(rf'({_LETTER})|({_MARK})|([ ,;])|(")|(-)|(\\)|.', re.DOTALL)
_BYTE_CLASSES: Final = bytes(
    [found.lastindex or 0 for found in _CLASSES.finditer(bytes(range(256)).decode("latin-1"))]
)


def tokenize(line: str) -> list[str]:
    """The tokens of a line without its comments, then an empty one."""
    tokens: list[str] = []
    data = line.encode("ascii") if line.isascii() else line.encode("ascii", "replace")
    classes = data.translate(_BYTE_CLASSES)
    at: Small = 0
    size: Small = len(classes)
    while at < size:
        start, first = at, classes[at]
        if first == _BETWEEN:
            at += 1
            continue
        at = start + 1 if first == _ALONE else _plain_end(line, classes, start)
        if at > start:
            tokens.append(line[start:at])
            continue
        found = _TOKEN.search(line, start)
        if found is None:
            break
        at = found.end()
        if not _is_comment(found[0]):
            tokens.append(found[0])
    tokens.append("")
    return tokens


def _plain_end(line: str, classes: bytes, start: Small) -> Small:
    """Where a common token ends, or else `start`. `_TOKEN` agrees, but is several times slower."""
    size: Small = len(classes)
    first, at = classes[start], start + 1
    if first == _IN_WORD:
        if ord(line[start]) == ord("#") and at < size and ord(line[at]) == ord("["):
            return at + 1
        while at < size and classes[at] == _IN_WORD:
            at += 1
        if at == size:
            return at
        if classes[at] == _MINUS:
            return start if at + 1 < size and classes[at + 1] == _IN_WORD else at
        return start if at == start + 1 and classes[at] == _QUOTE else at
    if first == _QUOTE:
        while at < size and classes[at] != _QUOTE and classes[at] != _BACKSLASH:
            at += 1
        is_closed = at < size and classes[at] == _QUOTE
        return at + 1 if is_closed and (at + 1 == size or classes[at + 1] != _IN_WORD) else start
    return at + 1 if first == _MINUS and at < size and ord(line[at]) == ord(">") else start


def _is_comment(token: str) -> bool:
    return token.startswith(("//", "/*"))


def quote(text: str) -> str:
    if text.isprintable() and '"' not in text and "\\" not in text:
        return f'"{text}"'
    import json

    return json.dumps(text)


def spell_name(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else quote(name)


def parse_integer(token: str) -> int | None:
    if not token or len(token) > _MAX_DIGITS:
        return None
    is_hexadecimal = len(token) > 2 and token.startswith("0x")
    number, base = 0, 16 if is_hexadecimal else 10
    for at in range(2 if is_hexadecimal else 0, len(token)):  # compiled, this beats `int`
        code = ord(token[at])
        if ord("0") <= code <= ord("9"):
            number = number * base + code - ord("0")
        elif is_hexadecimal and ord("a") <= code <= ord("f"):
            number = number * base + code - ord("a") + 10
        elif code == ord(".") or (at == 0 and code != ord("-")):
            return None
        else:
            try:
                return int(token, 16 if "x" in token else 10)
            except ValueError:
                return None
    return number


@final
class Lines:
    """The lines of one shader, each with its number in the file that it came from."""

    def __init__(self, file: list[str]) -> None:
        self.file = file
        self.texts: list[str] = []
        self.numbers: list[int] = []

    def add(self, text: str, number: int) -> None:
        self.texts.append(text)
        self.numbers.append(number)


@final
class Cursor:
    """A position among the tokens of one line. `token` is the next one, or empty at the end."""

    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self.row = 0
        self.tokens = [""]
        self.position = 0
        self.token = ""

    def open(self, row: int) -> None:
        self.row = row
        self.tokens = tokenize(self.lines.texts[row])
        self.seek(0)

    def seek(self, position: int) -> None:
        self.position = position
        self.token = self.tokens[position]

    def ahead(self) -> str:
        """The token after the next."""
        return self.tokens[self.position + 1] if self.token else ""

    def take(self, what: str = "more") -> str:
        token = self.token
        if not token:
            raise self.expected(what)
        self.position += 1
        self.token = self.tokens[self.position]
        return token

    def accept(self, token: str) -> bool:
        if self.token != token:
            return False
        self.position += 1
        self.token = self.tokens[self.position]
        return True

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.expected(f"`{token}`")

    def finish(self) -> None:
        if self.token:
            raise self.expected("the end of the line")

    def integer(self) -> int:
        number = parse_integer(self.token)
        if number is None:
            raise self.expected("an integer")
        self.take()
        return number

    def count(self) -> int:
        if self.token.startswith("-"):
            raise self.expected("a number that is not negative")
        return self.integer()

    def counts(self, closer: str) -> tuple[int, ...]:
        numbers: list[int] = []
        while not self.accept(closer):
            numbers.append(self.count())
        return tuple(numbers)

    def boolean(self) -> bool:
        if self.token not in ("true", "false"):
            raise self.expected("`true` or `false`")
        return self.take() == "true"

    def key(self) -> str:
        """The left side of `key=value`."""
        key = self.take("`key=value`")
        self.expect("=")
        return key

    def name(self) -> str:
        """A word or string; of a label, the name alone."""
        return self.name_in(self.take("a name"))

    def name_in(self, label: str) -> str:
        if label.isidentifier():
            return label
        if label.endswith('"') and label.count('"') == 2 and label[0] == '"' and "\\" not in label:
            return label[1:-1]
        match = _LABEL.fullmatch(label)
        if match is None:
            raise self.rejected(f"expected a name, found `{label[:60]}`")
        name: str = match[1]
        if not name.startswith('"'):
            return name
        if "\\" not in name:
            return name[1:-1]
        import json

        try:
            return str(json.loads(name, strict=False))
        except ValueError:
            raise self.rejected("the string has an invalid escape: write it as in JSON") from None

    def mask(self, names: dict[int, str]) -> int:
        """Names joined by `|`, `none`, or a number."""
        mask = 0
        for word in self.take("a list of names").split("|"):
            bit = parse_integer(word)
            for known, name in names.items():
                if name == word:
                    bit = known
            if bit is not None and bit >= 0:
                mask |= bit
            elif word != "none":
                raise self.rejected(f"`{word[:60]}` is not one of {', '.join(names.values())}")
        return self.checked_mask(mask)

    def checked_mask(self, mask: int) -> int:
        """For one that was just read."""
        if mask >> MAX_MASK_BITS:
            raise self.rejected(f"a mask has at most {MAX_MASK_BITS} bits")
        return mask

    def expected(self, what: str) -> InputError:
        found = f"`{self.token[:60]}`" if self.token else "the end of the line"
        return self.error(f"expected {what}, found {found}")

    def rejected(self, cause: str) -> InputError:
        """An error at the token just taken."""
        return InputError(f"{self.place(self.position - 1)}: {cause}")

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place(self.position)}: {cause}")

    def place(self, position: int) -> str:
        text, number = self.lines.texts[self.row], self.lines.numbers[self.row]
        original = self.lines.file[number - 1]
        starts = [match.start() for match in _TOKEN.finditer(text) if not _is_comment(match[0])]
        position = max(position, 0)
        column = starts[position] if position < len(starts) else len(text.rstrip())
        if text in original:
            column += original.index(text)
        else:  # a respelled line of a dump
            column = max(original.find(self.tokens[position].lstrip("%@")), 0)
        return f"line {number}, column {column + 1}"
