"""Changes the defaults of specialization constants, which stay specializable."""

from __future__ import annotations

from nirpy.errors import UnsupportedError
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.editing.binary import Binary, Instruction
from nirpy.formats.spirv.grammar import CORE
from nirpy.ir.numbers import to_signed
from nirpy.ir.overrides import Overrides
from nirpy.ir.types import BOOL, FLOAT, INT, UINT, Type, vector


def set_defaults(module: Binary, values: dict[int, str]) -> None:
    """A build gives one list to all of its shaders, so an id that this one lacks is no error."""
    given = Overrides(values, may_be_unknown=True)
    groups = {instr.operands[0]: instr.operands[1:] for instr in module.all_of(Op.GroupDecorate)}
    for decoration in module.all_of(Op.Decorate):
        if decoration.has("SpecId") and decoration.operands[2] in values:
            target, id = decoration.operands[0], decoration.operands[2]
            for constant in groups.get(target, [target]):
                type = _scalar_type(module.type_of(constant), id)
                _set(module.definitions[constant], type, given.bits_for("", id, type) or 0)


def _scalar_type(type: Instruction | None, id: int) -> Type:
    if type is not None and type.opcode == Op.TypeBool:
        return vector(BOOL, 1, 1)
    if type is not None and type.opcode == Op.TypeInt:
        return vector(INT if type.operands[2] else UINT, type.operands[1], 1)
    if type is not None and type.opcode == Op.TypeFloat and not type.mentions:
        return vector(FLOAT, type.operands[1], 1)
    raise UnsupportedError(
        f"constant {id} is not a bool, an integer or an IEEE float, so it cannot be set"
    )


def _set(constant: Instruction, type: Type, bits: int) -> None:
    if type.base == BOOL:
        constant.opcode = CORE.numbers["OpSpecConstantTrue" if bits else "OpSpecConstantFalse"]
        return
    if type.base == INT:  # a narrow one is sign-extended to a word
        bits = to_signed(bits, type.bit_size)
    words = [bits & 0xFFFFFFFF, bits >> 32 & 0xFFFFFFFF]
    constant.operands[2:] = words if type.bit_size == 64 else words[:1]
