"""Khronos's grammar: the name, operands and requirements of each instruction and enumerant.

An operand is `t` (result type), `r` (result id), `i` (id), `n` (number), `s` (string) or the name
of an enumeration, followed by `?` if it is optional or `*` if it repeats. Tables and their rows
are parsed when first asked for, and never change.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.formats.spirv.grammar_data import EXTENDED_SETS, TABLES

MAGIC: Final = 0x07230203
HEADER_WORDS: Final = 5
SHADER_DEBUG_SET: Final = "NonSemantic.Shader.DebugInfo"
_UNKNOWN: Final = "Unknown_"


@final
class Row:
    def __init__(self, line: str) -> None:
        fields = (line + ";" * 6).split(";")
        number, names, operands, group, capabilities, extension, version = fields[:7]
        tokens = operands.split(",") if operands else []
        self.number = int(number)
        self.name = names.partition(",")[0]
        self.has_type = "t" in tokens
        self.has_result = "r" in tokens
        self.operands = [token for token in tokens if token not in ("t", "r")]
        self.takes_one_number = operands == "n"
        self.takes_one_string = operands == "s"
        self.min_words = 1 + len([token for token in tokens if token[-1] not in "?*"])
        self.group = group
        self.capabilities = capabilities.split(",") if capabilities else []  # any one will do
        self.extension = extension
        self.version = int(version[0]) << 16 | int(version[2]) << 8 if version else 0


@final
class Table:
    """The core instructions ("Op"), an extended instruction set, or an enumeration.

    A number that the grammar lacks is called `Unknown_<number>`, with `unknown` as its operands.
    Khronos keeps a name as an alias when it promotes an extension, so saved text stays writable.
    """

    def __init__(self, text: str, unknown: str) -> None:
        self.text = text
        self.lines: dict[int, int] = {}  # where each number's line starts
        self.numbers: dict[str, int] = {}
        self.rows: dict[int, Row] = {}
        self.unknown = unknown
        self._index(text)
        self.is_mask = ";bit" in text[:200] and text.count(";bit") == len(self.lines)

    def _index(self, text: str) -> None:
        """Every run reads some 1,500 lines, and splitting them would take a twentieth of it."""
        start = 1
        while start < len(text):
            at, number = start, 0
            while ord(text[at]) != ord(";"):
                number = number * 10 + ord(text[at]) - ord("0")
                at += 1
            self.lines[number] = start
            start = text.find("\n", at) + 1
            end = text.find(";", at + 1)
            names = text[at + 1 : end if 0 < end < start else start - 1]
            if "," in names:
                self.numbers.update(dict.fromkeys(names.split(","), number))
            else:
                self.numbers[names] = number

    def row(self, number: int) -> Row:
        found = self.rows.get(number)
        if found is None:
            start = self.lines.get(number)
            if start is None:
                return Row(f"{number};{_UNKNOWN}{number};{self.unknown}")
            found = self.rows[number] = Row(self.text[start : self.text.find("\n", start)])
        return found

    def named(self, name: str) -> Row | None:
        number = self.numbers.get(name)
        if number is not None:
            return self.row(number)
        digits = name.removeprefix(_UNKNOWN)
        if digits != name and digits.isdecimal() and len(digits) <= 10 and int(digits) < 1 << 32:
            return self.row(int(digits))
        return None


_PARSED: Final[dict[str, Table]] = {}
_UNKNOWN_SET: Final = Table("", "i*")


def table(name: str) -> Table:
    found = _PARSED.get(name)
    if found is None:
        unknown = "n*" if name in ("Decoration", "ExecutionMode") else ""
        found = _PARSED[name] = Table(TABLES[name], "i*" if name in EXTENDED_SETS else unknown)
    return found


def extended_set(name: str) -> Table:
    """The operands of a set that the grammar lacks are taken for ids, as non-semantic ones are."""
    if name.startswith(SHADER_DEBUG_SET):
        name = SHADER_DEBUG_SET
    return table(name) if name in EXTENDED_SETS else _UNKNOWN_SET


def is_debug_set(name: str) -> bool:
    return name.startswith(SHADER_DEBUG_SET) or name in ("DebugInfo", "OpenCL.DebugInfo.100")


CORE: Final = table("Op")
