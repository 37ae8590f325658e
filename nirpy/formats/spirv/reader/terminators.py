"""What both ways of building control flow need: a block's contents, exits, phi operands, cases."""

from __future__ import annotations

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.reader.blocks import Block
from nirpy.formats.spirv.reader.carried import carry
from nirpy.formats.spirv.reader.cursor import Cursor
from nirpy.formats.spirv.reader.debug import end_block
from nirpy.formats.spirv.reader.instructions import read_instruction
from nirpy.ir.control import HALT, RETURN, UNREACHABLE, Switch
from nirpy.ir.ops.known import INTRINSICS
from nirpy.ir.types import VOID_TYPE
from nirpy.ir.values import Value


def read_contents(cursor: Cursor, block: Block) -> None:
    """Read all but the phis. If the block leaves the function, that is read too."""
    if cursor.builder.source is not None:
        end_block(cursor)
    for at in block.instructions:
        read_instruction(cursor, at)
    cursor.visit(block.terminator)
    if not block.successors:
        _read_exit(cursor, block.terminator)


def _read_exit(cursor: Cursor, at: int) -> None:
    builder, word = cursor.builder, cursor.words[at]
    opcode = word & 0xFFFF
    if opcode == Op.Return:
        builder.exit()
    elif opcode == Op.ReturnValue:
        builder.exit(RETURN, cursor.value(cursor.words[at + 1]))
    elif opcode == Op.Unreachable:
        builder.exit(UNREACHABLE)
    else:
        if opcode == Op.Kill or opcode == Op.TerminateInvocation:
            op = INTRINSICS["discard" if opcode == Op.Kill else "terminate"]
            builder.intrinsic(op, VOID_TYPE, [])
        else:
            carry(cursor, opcode, at, at + (word >> 16))
        builder.exit(HALT)


def phi_operands(cursor: Cursor, at: int) -> dict[int, int]:
    """The id that each predecessor's label brings to the phi at `at`."""
    words = cursor.words
    return {words[pair + 1]: words[pair] for pair in range(at + 3, at + (words[at] >> 16) - 1, 2)}


def phi_value(cursor: Cursor, at: int, operands: dict[int, int], origin: Block) -> Value:
    cursor.module.at = at
    id = operands.get(origin.label)
    if id is None:
        raise cursor.module.error(f"a phi has no value for the branch from %{origin.label}")
    return cursor.value(id)


def add_switch(cursor: Cursor, block: Block) -> tuple[Switch, list[Block]]:
    """A switch with an empty body for each distinct target, and those targets."""
    selector = cursor.value(cursor.words[block.terminator + 1])
    mask = (1 << selector.type.bit_size) - 1
    cases: dict[Block, list[int]] = {}
    for literal, target in zip(block.literals, block.successors[1:]):
        cases.setdefault(target, []).append(literal & mask)
    cases.setdefault(block.successors[0], [])
    switch = cursor.builder.add_switch(selector)
    for literals in cases.values():
        switch.add_case(cursor.function, tuple(literals))
    targets = list(cases)
    switch.default = targets.index(block.successors[0])
    return switch, targets
