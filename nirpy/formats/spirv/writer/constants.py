"""Constants as the operands of a function's instructions."""

from __future__ import annotations

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.declarations import constant_id, lanes_id
from nirpy.formats.spirv.writer.values import Result, Values, with_base
from nirpy.ir.types import FLOAT, UINT, VECTOR, Type
from nirpy.ir.values import Const, Value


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


def is_finite(value: Value, type: Type) -> bool:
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
    if is_finite(value, type):
        return constant_id(values.out, value, type)
    parts = [use_constant(values, part, type.part(at)) for at, part in enumerate(value.parts)]
    return values.emit_after(place, Op.CompositeConstruct, type, parts)
