"""Conversions between types that the IR takes for compatible, or that differ in layout alone."""

from __future__ import annotations

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.helpers import converter, needs_helper
from nirpy.formats.spirv.writer.output import V1_4, unsupported
from nirpy.formats.spirv.writer.storage import is_physical
from nirpy.formats.spirv.writer.values import Result, Values
from nirpy.ir import types
from nirpy.ir.block_layout import without_layout
from nirpy.ir.modes import GENERIC_MODES
from nirpy.ir.types import ARRAY, FLOAT, POINTER, STRUCT, VECTOR, Type


def convert(values: Values, place: Result, id: int, old: Type, new: Type) -> int:
    if values.is_same(old, new):
        return id
    if old.kind == POINTER or new.kind == POINTER:
        return _convert_pointer(values, place, id, old, new)
    if old.kind == VECTOR and new.kind == VECTOR:
        return _convert_lanes(values, place, id, old, new)
    if not old.is_aggregate or old.kind != new.kind or old.part_count != new.part_count:
        raise unsupported(f"a value of type {old!r} is used as {new!r}")
    if values.out.version >= V1_4 and _match_logically(values, old, new):
        return values.emit_after(place, Op.CopyLogical, new, [id])
    if needs_helper(new):
        return _convert_by_call(values, place, id, old, new)
    parts: list[int] = []
    for index in range(new.part_count):
        part = values.emit_after(place, Op.CompositeExtract, old.part(index), [id, index])
        parts.append(convert(values, place, part, old.part(index), new.part(index)))
    return values.emit_after(place, Op.CompositeConstruct, new, parts)


def _convert_lanes(values: Values, place: Result, id: int, old: Type, new: Type) -> int:
    """An integer that the module can only store may change its width, and nothing else."""
    if types.FLOAT in (old.base, new.base) or values.out.shader.target.computes_with(new):
        return values.emit_after(place, Op.Bitcast, new, [id])
    wide = types.vector(types.UINT, 32, new.components)
    narrow = Op.SConvert if new.base == types.INT else Op.UConvert
    return values.emit_after(
        place, narrow, new, [values.emit_after(place, Op.UConvert, wide, [id])]
    )


def _convert_by_call(values: Values, place: Result, id: int, old: Type, new: Type) -> int:
    out, source, target = values.out, old, new
    if out.version > V1_4:  # where the function's variables may have no layout
        source, target = without_layout(old, out.bare_types), without_layout(new, out.bare_types)
    operands = [converter(out, source, target), convert(values, place, id, old, source)]
    result = values.emit_after(place, Op.FunctionCall, target, operands)
    return convert(values, place, result, target, new)


def _match_logically(values: Values, old: Type, new: Type) -> bool:
    seen, pending = {(old, new)}, [(old, new)]
    while pending:
        one, other = pending.pop()
        if one.kind != ARRAY and one.kind != STRUCT:
            if not values.is_same(one, other):
                return False
            continue
        for index in range(one.part_count if one.kind == STRUCT else 1):
            pair = (one.part(index), other.part(index))
            if pair not in seen:
                seen.add(pair)
                pending.append(pair)
    return True


def _convert_pointer(values: Values, place: Result, id: int, old: Type, new: Type) -> int:
    if old.kind == POINTER and new.kind == POINTER and not is_physical(values.out, new.space):
        if old.space is new.space and values.is_same(old.element, new.element):
            return values.emit_after(place, Op.AccessChain, new, [id])  # only the stride differs
    elif is_physical(values.out, old.space if new.kind != POINTER else new.space):
        return _cast_physical(values, place, id, old, new)
    raise unsupported(f"logical addressing has no cast from {old!r} to {new!r}")


def _cast_physical(values: Values, place: Result, id: int, old: Type, new: Type) -> int:
    if old.kind != POINTER or new.kind != POINTER:
        number = new if old.kind == POINTER else old
        if number.base != FLOAT and number.components == 1:
            opcode = Op.ConvertPtrToU if old.kind == POINTER else Op.ConvertUToPtr
            return values.emit_after(place, opcode, new, [id])
        if number.base != FLOAT:
            return values.emit_after(place, Op.Bitcast, new, [id])
    elif old.space.modes == new.space.modes:
        return values.emit_after(place, Op.Bitcast, new, [id])
    elif GENERIC_MODES in (old.space.modes, new.space.modes):
        opcode = Op.PtrCastToGeneric if new.space.modes == GENERIC_MODES else Op.GenericCastToPtr
        moved = types.pointer(old.element, new.space)
        return convert(values, place, values.emit_after(place, opcode, moved, [id]), moved, new)
    address = types.vector(types.UINT, old.bit_size * old.components)
    return convert(values, place, convert(values, place, id, old, address), address, new)
