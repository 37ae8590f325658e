"""Module-level values, such as specialization constants, in SPIR-V's terms and the IR's."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import meanings
from nirpy.formats.spirv.grammar import CORE
from nirpy.ir.ops.known import ALU_OPS
from nirpy.ir.types import VECTOR
from nirpy.ir.values import Declaration, Operand, Value

_NAMES: Final = {
    "OpConstantSampler": "sampler",
    "OpExtInst": "record",
    "OpConstantComposite": "construct",
    "OpSpecConstantComposite": "construct",
    "OpConstantCompositeReplicateEXT": "replicate",
    "OpSpecConstantCompositeReplicateEXT": "replicate",
}
_MOVES: Final = {
    "Select": "bcsel",
    "Bitcast": "bitcast",
    "CompositeExtract": "extract",
    "CompositeInsert": "insert",
    "VectorShuffle": "shuffle",
}


def lift_declaration(declaration: Declaration) -> None:
    """Give it the IR's name and operands, if the IR has its meaning."""
    op, operands = declaration.op, declaration.operands
    if op in ("OpSpecConstantTrue", "OpSpecConstantFalse"):
        op, operands = "spec_constant", (int(op.endswith("True")),)
    elif op == "OpSpecConstant" and declaration.type.kind == VECTOR:
        op = "spec_constant"
    elif op == "OpSpecConstantOp" and operands:
        name, rest = str(operands[0]).removeprefix("Op"), operands[1:]
        opcode = CORE.numbers.get("Op" + name, -1)
        ours = _MOVES.get(name) or meanings.ALU_NAMES.get(opcode, "")
        if opcode in meanings.CONVERSION_OPCODES:
            ours = f"{meanings.CONVERSION_OPCODES[opcode]}{declaration.type.bit_size}"
        if opcode in meanings.SWAPPED_OPCODES or ours == "insert":
            rest = rest[:2][::-1] + rest[2:]
        is_known = name in _MOVES or (ours in ALU_OPS and declaration.type.kind == VECTOR)
        if is_known and all(isinstance(each, (Value, int)) for each in rest):
            op, operands = ours, rest
    declaration.op, declaration.operands = _NAMES.get(op, op), operands


def spelled(declaration: Declaration) -> tuple[str, tuple[Operand, ...]]:
    """The instruction that declares it, with its operands."""
    op, operands = declaration.op, declaration.operands
    first = operands[0] if operands else None
    if op == "spec_constant":
        if declaration.type.bit_size == 1:
            return "OpSpecConstantTrue" if first else "OpSpecConstantFalse", ()
        return "OpSpecConstant", operands
    names = [name for name, ours in _NAMES.items() if ours == op]
    if names:
        parts = [each.op for each in operands if isinstance(each, Declaration)]
        is_fixed = all(part.startswith("OpConstant") for part in parts)
        return names[0 if is_fixed else -1], operands
    names = [name for name, ours in _MOVES.items() if ours == op]
    if op == "insert":
        operands = operands[:2][::-1] + operands[2:]
    elif not names and isinstance(first, Value):
        opcode = meanings.core_opcode(op, first.type.bit_size == 1) or meanings.CONVERSIONS.get(op)
        names = [CORE.row(opcode).name.removeprefix("Op")] if opcode else []
    return ("OpSpecConstantOp", (names[0], *operands)) if names else (op, operands)
