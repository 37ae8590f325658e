"""Edits of a module's decorations."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.editing.binary import Binary, Instruction

_ON_MEMBER: Final = {
    Op.Decorate: Op.MemberDecorate,
    Op.DecorateString: Op.MemberDecorateString,
    Op.DecorateId: Op.MemberDecorateIdEXT,
}
_RELAXED_PRECISION: Final = 0
_RELAXABLE_GROUPS: Final = ("Arithmetic", "Composite", "Image")
_RELAXABLE: Final = ("OpLoad", "OpPhi", "OpSelect", "OpFConvert", "OpConvertSToF", "OpConvertUToF")
# Their results depend on exact bits, or are written through a pointer.
_EXACT_PREFIXES: Final = ("Unpack", "Modf", "Frexp", "Interpolate", "OpImageQuery")


def flatten_decorations(module: Binary) -> None:
    """Decorate each target of a decoration group itself, and remove the groups."""
    groups: dict[int, list[Instruction]] = {
        group.result: [] for group in module.all_of(Op.DecorationGroup)
    }
    for instr in module.instructions:
        if instr.opcode in _ON_MEMBER and instr.operands[0] in groups:
            groups[instr.operands[0]].append(instr)
    flat: list[Instruction] = []
    for instr in module.instructions:
        opcode, operands = instr.opcode, instr.operands
        if opcode == Op.GroupDecorate:
            for target in operands[1:]:
                for shared in groups.get(operands[0], []):
                    flat.append(Instruction(shared.opcode, [target] + shared.operands[1:]))
        elif opcode == Op.GroupMemberDecorate:
            for at in range(1, len(operands), 2):
                for shared in groups.get(operands[0], []):
                    words = operands[at : at + 2] + shared.operands[1:]
                    flat.append(Instruction(_ON_MEMBER[shared.opcode], words))
        elif not (instr.id_places and operands[instr.id_places[0]] in groups):
            flat.append(instr)
    module.instructions = flat


def relax_float_ops(module: Binary) -> None:
    """Mark each operation on 32-bit floats as RelaxedPrecision."""
    if not any(instr.has("Shader") for instr in module.all_of(Op.Capability)):
        return
    done = {i.operands[0] for i in module.all_of(Op.Decorate) if i.has("RelaxedPrecision")}
    added = [
        Instruction(Op.Decorate, [instr.result, _RELAXED_PRECISION])
        for instr in module.instructions
        if instr.result not in done and _is_relaxable(module, instr)
    ]
    is_type = [instr.row.name.startswith("OpType") for instr in module.instructions]
    at = is_type.index(True) if added else 0
    while at and module.instructions[at - 1].opcode in (Op.Line, Op.NoLine):
        at -= 1
    module.instructions[at:at] = added


def _is_relaxable(module: Binary, instr: Instruction) -> bool:
    name = instr.row.name
    if name.startswith(("OpFOrd", "OpFUnord")):
        return _is_float32(module, instr.operands[2])
    if instr.opcode == Op.ExtInst and module.set_of(instr) == "GLSL.std.450":
        name = instr.mentions[0].name
    elif instr.row.group not in _RELAXABLE_GROUPS and name not in _RELAXABLE:
        return False
    return not name.startswith(_EXACT_PREFIXES) and _is_float32(module, instr.result)


def _is_float32(module: Binary, id: int) -> bool:
    type = module.type_of(id)
    for wrapper in (Op.TypeMatrix, Op.TypeVector):
        if type is not None and type.opcode == wrapper:
            type = module.definitions.get(type.operands[1])
    return type is not None and type.opcode == Op.TypeFloat and type.operands[1] == 32
