"""Constants as the operands of a function's instructions."""

from __future__ import annotations

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.declarations import constant_id, lanes_id, operand_id
from nirpy.formats.spirv.writer.output import Output
from nirpy.formats.spirv.writer.values import Result, Values, with_base
from nirpy.ir.modes import FUNCTION_TEMP, PRIVATE_MODES
from nirpy.ir.types import FLOAT, UINT, VECTOR, Type
from nirpy.ir.values import Const, Value, Variable


def use_constant(values: Values, value: Value, type: Type) -> int:
    """A Const or an Undef, as `type`."""
    if not values.out.suits_wgpu or not isinstance(value, Const):
        return constant_id(values.out, value, type)
    if type.kind == VECTOR:
        return use_constant_lanes(values, type, value.lanes)
    result = values.result(value)
    return result.variant(type) or result.remember(type, _aggregate(values, result, value, type))


def use_constant_lanes(values: Values, type: Type, lanes: tuple[int, ...]) -> int:
    """wgpu has no literal for an infinity or a NaN, so the function casts one from its bits."""
    out = values.out
    if not out.suits_wgpu or _are_finite(type, lanes):
        return lanes_id(out, type, lanes)
    start = values.start
    found = start.variant((type, lanes))
    if not found:
        bits = lanes_id(out, with_base(type, UINT, len(lanes)), lanes)
        found = start.remember((type, lanes), values.emit_after(start, Op.Bitcast, type, [bits]))
    return found


def _are_finite(type: Type, lanes: tuple[int, ...]) -> bool:
    """Other sizes would need integers that the device may lack."""
    if type.base != FLOAT or type.bit_size != 32:
        return True
    return not any([bits & 0x7F800000 == 0x7F800000 for bits in lanes])


def is_initialized_by_code(out: Output, variable: Variable) -> bool:
    """Does the variable's initializer hold a number that only a function can make?"""
    value = variable.initializer
    if value is None or not out.suits_wgpu or not variable.mode & PRIVATE_MODES:
        return False
    return not _is_finite(value, variable.type)


def initialize_by_code(values: Values) -> None:
    """Store such initializers at the start of a function."""
    out, function = values.out, values.function
    is_entry = any([entry.function is function for entry in out.shader.entry_points])
    for variable in function.locals + (out.shader.variables if is_entry else []):
        if variable.initializer is not None and is_initialized_by_code(out, variable):
            if variable.mode != FUNCTION_TEMP:
                values.globals_used[variable] = None
            id = use_constant(values, variable.initializer, variable.type)
            values.effect(Op.Store, [operand_id(out, variable), id])


def _is_finite(value: Value, type: Type) -> bool:
    seen, pending = {(value, type)}, [(value, type)]
    while pending:
        whole, outer = pending.pop()
        if not isinstance(whole, Const):
            continue
        if outer.kind == VECTOR and not _are_finite(outer, whole.lanes):
            return False
        for index, part in enumerate(whole.parts):
            pair: tuple[Value, Type] = (part, outer.part(index))
            if pair not in seen:
                seen.add(pair)
                pending.append(pair)
    return True


def _aggregate(values: Values, place: Result, value: Const, type: Type) -> int:
    if _is_finite(value, type):
        return constant_id(values.out, value, type)
    parts = [use_constant(values, part, type.part(at)) for at, part in enumerate(value.parts)]
    return values.emit_after(place, Op.CompositeConstruct, type, parts)
