"""Constants, specialization constants and variables."""

from __future__ import annotations

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.declared import lift_declaration
from nirpy.formats.spirv.grammar import CORE, extended_set, is_debug_set
from nirpy.formats.spirv.meanings import ACCESS_DECORATIONS, FLAG_DECORATIONS
from nirpy.formats.spirv.reader.module import NO_SPANS, Module
from nirpy.ir.restrict import restrict_as_declared
from nirpy.ir.types import B1, POINTER, VECTOR, Type, compatible
from nirpy.ir.values import (
    DECLARATION,
    LITERAL_KINDS,
    MODULE_KINDS,
    Const,
    Declaration,
    Operand,
    Value,
    Variable,
)


def read_constant(module: Module, opcode: int, at: int, end: int) -> None:
    words = module.words
    type, id = module.type(words[at + 1]), words[at + 2]
    value = _plain_constant(module, opcode, type, at, end)
    if value is None:
        operands = _declaration_operands(module, opcode, type, at, end)
        value = Declaration(CORE.row(opcode).name, type, tuple(operands))
        lift_declaration(value)
        module.decorate(module.shader.add_declaration(value), id)
    if id in module.decorations and module.has_decoration(id, "BuiltIn"):
        module.has_workgroup_size_constant = True
        if isinstance(value, Const):
            module.fixed_workgroup_size = value.lanes
    module.values[id] = value


def _plain_constant(module: Module, opcode: int, type: Type, at: int, end: int) -> Value | None:
    shader = module.shader
    if opcode == Op.Constant:
        if type.kind != VECTOR:
            return None
        return shader.constant(type, (_bits(module, type, at, end),))
    if opcode == Op.ConstantComposite:
        return _composite(module, type, module.words[at + 3 : end])
    if opcode == Op.ConstantCompositeReplicateEXT and type.kind == VECTOR:
        return _composite(module, type, [module.words[at + 3]] * type.components)
    if opcode == Op.ConstantTrue or opcode == Op.ConstantFalse:
        return shader.constant(B1, (int(opcode == Op.ConstantTrue),))
    if opcode == Op.ConstantNull:
        return shader.zero(type)
    return shader.undef(type) if opcode == Op.Undef else None


def _bits(module: Module, type: Type, at: int, end: int) -> int:
    if type.components != 1 or end - at != (5 if type.bit_size == 64 else 4):
        raise module.error(f"the literal does not fit the type {type!r}")
    bits = module.words[at + 3]
    if type.bit_size == 64:
        return bits | module.words[at + 4] << 32
    return bits & ((1 << type.bit_size) - 1)


def _composite(module: Module, type: Type, ids: list[int]) -> Value | None:
    if (type.kind != VECTOR and not type.is_aggregate) or type.length_spec is not None:
        return None
    if len(ids) != type.part_count:
        raise module.error(f"{type!r} has {type.part_count} parts, not {len(ids)}")
    parts: list[Value] = []
    for id in ids:
        part = module.values.get(id)
        if part is None or part.kind == DECLARATION:
            return None
        if not part.kind & LITERAL_KINDS or not compatible(part.type, type.part(len(parts))):
            raise module.error(f"%{id} does not fit its place in {type!r}")
        parts.append(part)
    if type.kind != VECTOR:
        return module.shader.aggregate(type, tuple(parts))
    lanes = [part.lanes[0] if isinstance(part, Const) else 0 for part in parts]
    return module.shader.constant(type, tuple(lanes))


def _declaration_operands(
    module: Module, opcode: int, type: Type, at: int, end: int
) -> list[Operand]:
    if opcode == Op.SpecConstant and type.kind == VECTOR:
        return [_bits(module, type, at, end)]
    if opcode == Op.SpecConstantOp:
        row = CORE.row(module.words[at + 3])
        if not row.has_type:
            raise module.error(f"{row.name} cannot make a specialization constant")
        name: list[Operand] = [row.name[2:]]
        return name + module.operands(row.operands, at + 4, end)
    return module.operands(CORE.row(opcode).operands, at + 3, end)


def declare_extended(module: Module, at: int) -> Declaration:
    """A module-level OpExtInst. Its operands come later, since they may point forward."""
    words = module.words
    is_debug = is_debug_set(set_name(module, words[at + 3]))
    made = Declaration("record", module.type(words[at + 1]), (), is_debug)
    module.values[words[at + 2]] = module.shader.add_declaration(made)
    return made


def extended_operands(module: Module, at: int) -> tuple[Operand, ...]:
    """The name of the set, that of the instruction, then the instruction's own operands."""
    words = module.words
    name = set_name(module, words[at + 3])
    row = extended_set(name).row(words[at + 4])
    names: list[Operand] = [name, row.name]
    return tuple(names + module.operands(row.operands, at + 5, at + (words[at] >> 16)))


def set_name(module: Module, id: int) -> str:
    name = module.sets.get(id)
    if name is None:
        raise module.error(f"%{id} is not an imported instruction set")
    return name


def read_variable(module: Module, at: int, end: int) -> Variable:
    words = module.words
    type, id = module.type(words[at + 1]), words[at + 2]
    if type.kind != POINTER:
        raise module.error("a variable's type must be a pointer")
    variable = Variable(module.names.get(id, ""), type.element, type.space)
    if end > at + 4:
        variable.initializer = _initializer(module, words[at + 4])
    module.variables[id] = variable
    return variable


def _initializer(module: Module, id: int) -> Value:
    target = module.variables.get(id)
    if target is not None:
        address = Declaration("address_of", target.pointer_type, (target,))
        return module.shader.add_declaration(address)
    value = module.values.get(id)
    if value is None or not value.kind & MODULE_KINDS:
        raise module.error(f"the initializer %{id} is not a constant")
    return value


def decorate_variable(module: Module, variable: Variable, id: int) -> None:
    for start, end in module.decorations.get(id, NO_SPANS):
        name = module.decoration_name(start)
        if name == "Location":
            variable.location = module.decoration_number(start, end)
        elif name == "Binding":
            variable.binding = module.decoration_number(start, end)
        elif name == "DescriptorSet":
            variable.descriptor_set = module.decoration_number(start, end)
        elif name == "BuiltIn":
            variable.builtin = str(module.decoration(start, end).operands[0])
        elif name in ACCESS_DECORATIONS:
            variable.access |= ACCESS_DECORATIONS[name]
        elif name in FLAG_DECORATIONS:
            variable.flags |= FLAG_DECORATIONS[name]
        else:
            variable.decorations += (module.decoration(start, end),)
    restrict_as_declared(variable)
