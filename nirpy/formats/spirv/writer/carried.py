"""Instructions that have kept their SPIR-V operands."""

from __future__ import annotations

from nirpy.formats.spirv import meanings
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.grammar import CORE
from nirpy.formats.spirv.writer import images
from nirpy.formats.spirv.writer.declarations import encode, extended_row, type_id
from nirpy.formats.spirv.writer.operands import use
from nirpy.formats.spirv.writer.output import Output, enumerant, put
from nirpy.formats.spirv.writer.values import ARITHMETIC_FLAGS, Values, with_base
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.ops.intrinsics import CARRIED
from nirpy.ir.types import POINTER
from nirpy.ir.values import Operand


def carried_operands(values: Values, instr: Intrinsic, name: str) -> tuple[int, list[int]]:
    """The opcode, and the words after the result."""
    out, kinds = values.out, str(instr.indices.get("src_kinds", ""))
    ids: list[int] = []
    for index, src in enumerate(instr.srcs):
        base = meanings.HINT_LETTERS.find(kinds[index]) if index < len(kinds) else -1
        if base >= 0 and src.type.components:
            ids.append(use(values, src, with_base(src.type, base, src.type.components)))
        elif src.type.kind == POINTER:
            ids.append(use(values, src, src.type))
        else:
            ids.append(images.use_handle(values, src))
    return encoded(out, name, instr.operands, ids)


def encoded(
    out: Output, name: str, operands: tuple[Operand, ...], ids: list[int]
) -> tuple[int, list[int]]:
    """`name` is that of a core instruction, or that of an extended one after its set's."""
    library, _, name = name.removeprefix(CARRIED).rpartition(".")
    if not library:
        row = enumerant("Op", name)
        return row.number, encode(out, row.operands, operands, ids)
    row = extended_row(library, name)
    return Op.ExtInst, [out.set_id(library), row.number] + encode(out, row.operands, operands, ids)


def write_carried(values: Values, instr: Intrinsic, name: str) -> None:
    opcode, words = carried_operands(values, instr, name)
    out = values.out
    if not CORE.row(opcode).has_type:
        values.effect(opcode, words)
    elif opcode == Op.UntypedVariableKHR:
        id = out.new_id()
        put(values.prologue, opcode, [type_id(out, instr.type), id] + words)
        values.define(instr, instr.type, id)
    else:
        values.define(
            instr,
            instr.type,
            values.emit(opcode, instr.type, words),
            instr.flags & ARITHMETIC_FLAGS,
        )
