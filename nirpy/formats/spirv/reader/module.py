"""The words of a module, and what its ids stand for so far."""

from __future__ import annotations

import struct
from typing import Final, final

from nirpy.errors import InputError
from nirpy.formats.spirv.grammar import CORE, table
from nirpy.formats.spirv.meanings import FLAG_DECORATIONS
from nirpy.ir.instructions import Call
from nirpy.ir.ops.intrinsics import IntrinsicOp
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import Space, Type
from nirpy.ir.values import Const, Decoration, Operand, Value, Variable

_DECORATIONS: Final = table("Decoration")
NO_SPANS: Final[list[tuple[int, int]]] = []


@final
class Module:
    def __init__(self, data: bytes, words: list[int]) -> None:
        self.data = data  # little-endian, for strings
        self.words = words
        self.at = 0  # the instruction being read
        self.shader = Shader()
        self.is_traced = False  # give each instruction its word offset as its line
        self.is_kernel = False
        self.has_buffer_blocks = False
        self.has_wide_integers = False
        self.spaces: dict[int, Space] = {}
        self.types: dict[int, Type] = {}
        self.values: dict[int, Value] = {}
        self.variables: dict[int, Variable] = {}
        # llvm-spirv declares the constant part of a local's initializer outside any function,
        # but in their storage class. Each function that reads such a table gets its own.
        self.stray_tables: set[Variable] = set()
        self.functions: dict[int, Function] = {}
        self.strings: dict[int, str] = {}
        self.sets: dict[int, str] = {}
        self.names: dict[int, str] = {}
        self.member_names: dict[int, dict[int, str]] = {}
        # Where each decoration's words start and end. They may name ids defined later.
        self.decorations: dict[int, list[tuple[int, int]]] = {}
        self.member_decorations: dict[int, dict[int, list[tuple[int, int]]]] = {}
        self.buffer_blocks: set[Type] = set()
        self.unfinished_structs: set[Type] = set()  # made early, for a forward pointer
        self.fixed_workgroup_size: tuple[int, ...] = ()
        self.has_workgroup_size_constant = False
        self.carried_rows: dict[object, IntrinsicOp] = {}
        self.calls: list[Call] = []

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place()}: {message}")

    def place(self) -> str:
        opcode = self.words[self.at] & 0xFFFF
        name = CORE.row(opcode).name if opcode in CORE.lines else f"opcode {opcode}"
        return f"word {self.at}, {name}"

    def note(self, message: str) -> None:
        if message not in self.shader.notes:
            self.shader.notes.append(message)

    def type(self, id: int) -> Type:
        found = self.types.get(id)
        if found is None:
            raise self.error(f"%{id} is not a type defined before this point")
        return found

    def constant_bits(self, id: int) -> int:
        """The value of a scalar constant, or -1 for any other id."""
        value = self.values.get(id)
        return value.lanes[0] if isinstance(value, Const) and len(value.lanes) == 1 else -1

    def operand(self, id: int) -> Operand:
        """What a module-level id stands for."""
        found: Operand = self.values.get(id) or self.types.get(id) or self.variables.get(id)
        if found is None:
            found = self.functions.get(id) or self.strings.get(id)
        if found is None:
            raise self.error(f"%{id} is not defined before this point")
        return found

    def string(self, start: int, end: int) -> str:
        text = self.data[start * 4 : end * 4].decode("utf-8", "surrogateescape")
        stop = text.find("\0")
        if stop < 0:
            raise self.error("a string has no terminating zero byte")
        return text[:stop]

    def after_string(self, start: int) -> int:
        return self.data.find(b"\0", start * 4) // 4 + 1

    def operands(self, shape: list[str], start: int, end: int) -> list[Operand]:
        found = self.split(shape, start, end)
        return [self.operand(part.id) if isinstance(part, Id) else part for part in found]

    def split(self, shape: list[str], start: int, end: int) -> list[Operand]:
        """Decode operands by the grammar: enumerants become names, and masks stay numbers."""
        found: list[Operand] = []
        if self._split(shape, start, end, found) != end:
            raise self.error("there are too many operands")
        return found

    def _split(self, shape: list[str], at: int, end: int, found: list[Operand]) -> int:
        for token in shape:
            kind = token.rstrip("?*")
            if at >= end and kind == token:
                raise self.error("there are too few operands")
            while at < end:
                at = self._split_one(kind, at, end, found)
                if not token.endswith("*"):
                    break
        return at

    def _split_one(self, kind: str, at: int, end: int, found: list[Operand]) -> int:
        word = self.words[at]
        if kind == "s":
            found.append(self.string(at, end))
            return self.after_string(at)
        if kind == "i" or kind == "n":
            found.append(Id(word) if kind == "i" else word)
            return at + 1
        enumeration = table(kind)
        if not enumeration.is_mask:
            row = enumeration.row(word)
            found.append(row.name)
            return self._split(row.operands, at + 1, end, found)
        found.append(word)
        at += 1
        while word:
            bit = word & -word
            at = self._split(enumeration.row(bit).operands, at, end, found)
            word ^= bit
        return at

    def decoration_name(self, start: int) -> str:
        return _DECORATIONS.row(self.words[start]).name

    def decoration_number(self, start: int, end: int) -> int:
        if start + 2 != end:
            raise self.error(f"decoration {self.decoration_name(start)} takes one number")
        return self.words[start + 1]

    def decoration(self, start: int, end: int) -> Decoration:
        row = _DECORATIONS.row(self.words[start])
        if end == start + 1 and not row.operands:
            return Decoration(row.name)
        if end == start + 2 and row.takes_one_number:
            return Decoration(row.name, (self.words[start + 1],))
        return Decoration(row.name, tuple(self.operands(row.operands, start + 1, end)))

    def decorate(self, value: Value, id: int) -> None:
        """Give a new value the name and decorations of `id`."""
        name = self.names.get(id)
        if name is not None:
            value.name = name
        spans = self.decorations.get(id)
        if spans is not None:
            for start, end in spans:
                flag = FLAG_DECORATIONS.get(self.decoration_name(start), 0)
                value.flags |= flag
                if not flag:
                    value.decorations += (self.decoration(start, end),)

    def has_decoration(self, id: int, name: str) -> bool:
        for start, _ in self.decorations.get(id, NO_SPANS):
            if self.decoration_name(start) == name:
                return True
        return False


@final
class Id:
    """An operand that is an id, not yet looked up."""

    def __init__(self, id: int) -> None:
        self.id = id


def open_module(data: bytes) -> Module:
    count = len(data) // 4
    big_endian = data[:1] == b"\x07"
    words: list[int] = list(struct.unpack_from(f"{'>' if big_endian else '<'}{count}I", data))
    return Module(struct.pack(f"<{count}I", *words) if big_endian else data, words)
