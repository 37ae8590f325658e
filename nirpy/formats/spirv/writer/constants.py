"""Constants as the operands of a function's instructions."""

from __future__ import annotations

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.declarations import constant_id, lanes_id, operand_id
from nirpy.formats.spirv.writer.output import Output
from nirpy.formats.spirv.writer.values import Result, Values
from nirpy.ir.modes import FUNCTION_TEMP, PRIVATE_MODES
from nirpy.ir.numbers import bits_to_float, float_to_bits
from nirpy.ir.types import FLOAT, UINT, VECTOR, Type, vector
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
    if not out.suits_wgpu or _are_literals(type, lanes):
        return lanes_id(out, type, lanes)
    start = values.start
    return start.variant((type, lanes)) or start.remember((type, lanes), _cast(values, type, lanes))


def _cast(values: Values, type: Type, lanes: tuple[int, ...]) -> int:
    """Halves come from 32-bit floats, since the device may have no 16-bit integers."""
    if type.bit_size == 16:
        wide = tuple([float_to_bits(bits_to_float(bits, 16), 32) for bits in lanes])
        id = use_constant_lanes(values, vector(FLOAT, 32, len(lanes)), wide)
        return values.emit_after(values.start, Op.FConvert, type, [id])
    id = lanes_id(values.out, vector(UINT, 32, len(lanes)), lanes)
    return values.emit_after(values.start, Op.Bitcast, type, [id])


def _are_literals(type: Type, lanes: tuple[int, ...]) -> bool:
    """Doubles always are, and so is a half's NaN, whose bits a conversion might change."""
    if type.base != FLOAT or type.bit_size == 64:
        return True
    if type.bit_size == 16:
        return max([bits & 0x7FFF for bits in lanes]) != 0x7C00
    return not any(bits & 0x7F800000 == 0x7F800000 for bits in lanes)


def is_initialized_by_code(out: Output, variable: Variable) -> bool:
    """Does the variable's initializer hold a number that only a function can make?"""
    value = variable.initializer
    if value is None or not out.suits_wgpu or not variable.mode & PRIVATE_MODES:
        return False
    return not _is_literal(value, variable.type)


def initialize_by_code(values: Values) -> None:
    """Store such initializers at the start of a function."""
    out, function = values.out, values.function
    is_entry = function in out.entry_functions
    for variable in function.locals + (out.globals_set_by_code if is_entry else []):
        if variable.initializer is not None and is_initialized_by_code(out, variable):
            if variable.mode != FUNCTION_TEMP:
                values.globals_used[variable] = None
            id = use_constant(values, variable.initializer, variable.type)
            values.effect(Op.Store, [operand_id(out, variable), id])


def _is_literal(value: Value, type: Type) -> bool:
    seen, pending = {(value, type)}, [(value, type)]
    while pending:
        whole, outer = pending.pop()
        if not isinstance(whole, Const):
            continue
        if outer.kind == VECTOR and not _are_literals(outer, whole.lanes):
            return False
        for index, part in enumerate(whole.parts):
            pair: tuple[Value, Type] = (part, outer.part(index))
            if pair not in seen:
                seen.add(pair)
                pending.append(pair)
    return True


def _aggregate(values: Values, place: Result, value: Const, type: Type) -> int:
    if _is_literal(value, type):
        return constant_id(values.out, value, type)
    parts = [use_constant(values, part, type.part(at)) for at, part in enumerate(value.parts)]
    return values.emit_after(place, Op.CompositeConstruct, type, parts)
