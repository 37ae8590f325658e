"""A module as a list of instructions, in which the grammar has found each id and enumerant."""

from __future__ import annotations

import struct
from typing import Final, final

from nirpy.errors import InputError
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.grammar import CORE, HEADER_WORDS, MAGIC, Row, extended_set, table

EXTENDED: Final = (Op.ExtInst, Op.ExtInstWithForwardRefsKHR)


@final
class Instruction:
    def __init__(self, opcode: int, operands: list[int]) -> None:
        self.opcode = opcode
        self.operands = operands
        self.row = CORE.row(opcode)
        self.id_places: list[int] = []  # indices into `operands`, the result's among them
        self.mentions: list[Row] = []  # its enumerants, and its row in an extended set

    @property
    def result(self) -> int:
        return self.operands[int(self.row.has_type)] if self.row.has_result else 0

    def used_ids(self) -> list[int]:
        own = int(self.row.has_type) if self.row.has_result else -1
        return [self.operands[place] for place in self.id_places if place != own]

    def text(self, start: int) -> str:
        words = self.operands[start:]
        return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0].decode("latin-1")

    def has(self, name: str) -> bool:
        """Is this enumerant among its operands?"""
        return any(row.name == name for row in self.mentions)


@final
class Binary:
    """It reads either byte order, and writes little-endian."""

    def __init__(self, data: bytes) -> None:
        if len(data) % 4 or len(data) <= 4 * HEADER_WORDS:
            raise InputError(f"the module is cut short after {len(data)} bytes")
        order = "<" if int.from_bytes(data[:4], "little") == MAGIC else ">"
        words: list[int] = list(struct.unpack(f"{order}{len(data) // 4}I", data))
        self.header = words[:HEADER_WORDS]
        self.instructions: list[Instruction] = []
        self.definitions: dict[int, Instruction] = {}
        self.sets: dict[int, str] = {}
        at = HEADER_WORDS
        while at < len(words):
            count = words[at] >> 16
            instr = Instruction(words[at] & 0xFFFF, words[at + 1 : at + count])
            if instr.row.number not in CORE.lines:
                raise InputError(f"word {at}: opcode {instr.opcode} is not in nirpy's grammar")
            if count < instr.row.min_words or at + count > len(words):
                raise InputError(f"word {at}, {instr.row.name}: the instruction is cut short")
            self._add(instr)
            at += count

    def to_bytes(self) -> bytes:
        words = self.header.copy()
        for instr in self.instructions:
            words.append((len(instr.operands) + 1) << 16 | instr.opcode)
            words.extend(instr.operands)
        return struct.pack(f"<{len(words)}I", *words)

    def all_of(self, opcode: int) -> list[Instruction]:
        return [instr for instr in self.instructions if instr.opcode == opcode]

    def type_of(self, id: int) -> Instruction | None:
        value = self.definitions.get(id)
        if value is None or not value.row.has_type:
            return None
        return self.definitions.get(value.operands[0])

    def set_of(self, instr: Instruction) -> str:
        """The extended set that the instruction imports or is part of, or ""."""
        if instr.opcode == Op.ExtInstImport:
            return self.sets[instr.result]
        return self.sets.get(instr.operands[2], "") if instr.opcode in EXTENDED else ""

    def remove(self, gone: set[Instruction]) -> None:
        self.instructions = [instr for instr in self.instructions if instr not in gone]

    def _add(self, instr: Instruction) -> None:
        row, opcode, operands = instr.row, instr.opcode, instr.operands
        start = int(row.has_type) + int(row.has_result)
        instr.id_places.extend(range(start))
        if opcode == Op.Switch:
            selector = self.type_of(operands[0])
            is_wide = selector is not None and selector.operands[1:2] == [64]
            step = 3 if is_wide else 2
            instr.id_places += [0, *range(1, len(operands), step)]
        elif opcode == Op.GroupMemberDecorate:
            instr.id_places += [0, *range(1, len(operands), 2)]
        elif opcode == Op.SpecConstantOp:
            _scan(instr, CORE.row(operands[2]).operands, 3)
        elif opcode in EXTENDED:
            extended = extended_set(self.set_of(instr)).row(operands[3])
            instr.id_places.append(2)
            instr.mentions.append(extended)
            _scan(instr, extended.operands, 4)
        else:
            _scan(instr, row.operands, start)
        if opcode == Op.ExtInstImport:
            self.sets[instr.result] = instr.text(1)
        if row.has_result:
            self.definitions[instr.result] = instr
        self.instructions.append(instr)


def _scan(instr: Instruction, kinds: list[str], at: int) -> int:
    """Note the ids and enumerants among operands of these kinds, and return where they end."""
    operands = instr.operands
    for spelled in kinds:
        kind = spelled.rstrip("?*")
        while at < len(operands):
            at = _scan_one(instr, kind, at)
            if not spelled.endswith("*"):
                break
    return at


def _scan_one(instr: Instruction, kind: str, at: int) -> int:
    if kind == "s":
        return at + len(instr.text(at)) // 4 + 1
    end = at + 1
    if kind == "i":
        instr.id_places.append(at)
    elif kind != "n":
        names, word = table(kind), instr.operands[at]
        numbers = [1 << n for n in range(32) if word >> n & 1] if names.is_mask else [word]
        for number in numbers:
            row = names.row(number)
            instr.mentions.append(row)
            end = _scan(instr, row.operands, end)
    return end
