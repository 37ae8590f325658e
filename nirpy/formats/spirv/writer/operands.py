"""Gives a value's id in the type and lanes that a user needs, writing what is pending."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.constants import use_constant, use_constant_lanes
from nirpy.formats.spirv.writer.conversions import convert
from nirpy.formats.spirv.writer.declarations import constant_id, index_id, operand_id, scalar_id
from nirpy.formats.spirv.writer.gathers import CONSTRUCT, SHUFFLE, Lane, Plan, plan_gather
from nirpy.formats.spirv.writer.limits import MAX_INDICES
from nirpy.formats.spirv.writer.output import unsupported
from nirpy.formats.spirv.writer.values import Result, Values, integer_base, with_base
from nirpy.ir import modes, types
from nirpy.ir.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_STRUCT,
    DEREF_VAR,
    Alu,
    Deref,
    Intrinsic,
    Swizzle,
    is_identity,
)
from nirpy.ir.layout import layout_of, pointer_stride
from nirpy.ir.ops.alu import GATHER
from nirpy.ir.ops.known import EXTRACT, LOAD_DEREF, MOV
from nirpy.ir.types import POINTER, VECTOR, Type
from nirpy.ir.values import LITERAL_KINDS, UNDEF, Const, Value, constant_int

_LAST_INDEX: Final = 0x7FFFFFFF


def use(values: Values, value: Value, type: Type) -> int:
    if value.kind & LITERAL_KINDS and type.kind != POINTER:
        return use_constant(values, value, type)
    result = values.result(value)
    if result.id and result.type is type:
        return result.id
    return result.variant(type) or values.share(result, type, _as_type(values, result, type))


def use_as_is(values: Values, value: Value) -> int:
    return use(values, value, values.type_of(value))


def use_integer(values: Values, value: Value) -> int:
    type = values.type_of(value)
    return use(values, value, with_base(type, integer_base(type), type.components))


def use_float(values: Values, value: Value) -> int:
    return use(values, value, with_base(value.type, types.FLOAT, value.type.components))


def _as_type(values: Values, result: Result, type: Type) -> int:
    value = result.value
    if value.kind & LITERAL_KINDS:
        # A physical storage buffer has no null constant.
        is_number = type.space.modes == modes.GLOBAL and not values.out.is_kernel
        if (
            type.kind != POINTER
            or not isinstance(value, Const)
            or not (is_number or any(value.lanes))
        ):
            return use_constant(values, value, type)
        address = types.vector(types.UINT, type.bit_size)
        return convert(values, result, constant_id(values.out, value, address), address, type)
    if not result.id and not values.is_same(result.type, type):
        if isinstance(value, Alu) and value.op is MOV and not value.swizzle(0):
            return use(values, value.srcs[0], type)
        if isinstance(value, Deref) and type.space is value.type.space:
            if value.step == DEREF_CAST and values.type_of(value.srcs[0]).space is type.space:
                return use(values, value.srcs[0], type)
            if value.step in (DEREF_ARRAY, DEREF_STRUCT) and type.element is value.pointee:
                return _access_chain(values, result, value, type)
    return convert(values, result, materialize(values, result), result.type, type)


def materialize(values: Values, result: Result) -> int:
    if result.id:
        return result.id
    value = result.value
    if isinstance(value, Deref):
        id = _address(values, result, value)
    elif isinstance(value, Intrinsic) and value.op is LOAD_DEREF:
        id = values.emit_after(result, Op.Load, result.type, [use_as_is(values, value.srcs[0])])
    elif not isinstance(value, Alu):
        return use_constant(values, value, result.type)
    elif value.op is EXTRACT:
        id = _extract(values, result, value, [], result.type)
    elif value.op is MOV:
        id = use_lanes(values, value.srcs[0], value.swizzle(0), result.type)
    else:
        id = _gather(values, result, value)
    if id == values.last_late:
        values.last_late = 0
        values.describe(value, result.type, id, modes.NON_UNIFORM if result.is_non_uniform else 0)
    result.id = id
    return id


def use_lanes(values: Values, value: Value, swizzle: Swizzle, type: Type) -> int:
    """`type` has as many components as `swizzle`. An empty one takes the value whole."""
    if not swizzle or is_identity(swizzle, value.type.components):
        return use(values, value, type)
    result = values.result(value)
    value = result.value
    if isinstance(value, Const):
        return use_constant_lanes(values, type, tuple([value.lanes[lane] for lane in swizzle]))
    if value.kind == UNDEF:
        return constant_id(values.out, value, type)
    key = (swizzle, type)
    return result.variant(key) or values.share(result, key, _swizzle(values, result, swizzle, type))


def _swizzle(values: Values, result: Result, swizzle: Swizzle, type: Type) -> int:
    value = result.value
    if isinstance(value, Alu) and value.op is MOV and not result.id:
        picked = tuple([value.src_lane(0, lane) for lane in swizzle])
        return use_lanes(values, value.srcs[0], picked, type)
    if isinstance(value, Alu) and value.op.flags & GATHER:
        src = value.srcs[swizzle[0]]
        is_cheaper = not result.id or (len(swizzle) == 1 and src.type.components == 1)
        if is_cheaper and all(value.srcs[lane] is src for lane in swizzle):
            return use_lanes(values, src, tuple([value.src_lane(n, 0) for n in swizzle]), type)
    whole_type = types.resized(type, value.type.components)
    if isinstance(value, Alu) and value.op is EXTRACT and not result.id and len(swizzle) == 1:
        lane = _extract(values, result, value, [swizzle[0]], result.type.element)
        return convert(values, result, lane, result.type.element, type)
    whole = use(values, value, whole_type)
    if whole_type.components == 1:
        return values.emit_after(result, Op.CompositeConstruct, type, [whole] * len(swizzle))
    if len(swizzle) == 1:
        return values.emit_after(result, Op.CompositeExtract, type, [whole, swizzle[0]])
    return values.emit_after(result, Op.VectorShuffle, type, [whole, whole] + list(swizzle))


def _extract(values: Values, place: Result, extract: Alu, path: list[int], type: Type) -> int:
    while True:
        path = list(extract.path) + path
        whole = values.result(extract.srcs[0])
        outer = whole.value
        if whole.id or not isinstance(outer, Alu) or outer.op is not EXTRACT:
            break
        if len(outer.path) + len(path) > MAX_INDICES:
            break
        extract = outer
    return values.emit_after(place, Op.CompositeExtract, type, [materialize(values, whole)] + path)


def lanes_of(values: Values, gather: Alu) -> list[Lane]:
    found: list[Lane] = []
    for index in range(len(gather.srcs)):
        found.append(Lane(values.result(gather.srcs[index]), gather.src_lane(index, 0)))
    return found


def _gather(values: Values, place: Result, gather: Alu) -> int:
    return write_plan(
        values, place, plan_gather(lanes_of(values, gather), values.out.is_kernel), place.type
    )


def write_plan(values: Values, place: Result, plan: Plan, type: Type) -> int:
    ids: list[int] = []
    for value, swizzle in plan.pieces:
        width = len(swizzle) or value.type.components
        ids.append(use_lanes(values, value, swizzle, types.resized(type, width)))
    if plan.how == SHUFFLE:
        return values.emit_after(place, Op.VectorShuffle, type, ids + plan.positions)
    if plan.how == CONSTRUCT:
        return (
            ids[0] if len(ids) == 1 else values.emit_after(place, Op.CompositeConstruct, type, ids)
        )
    whole = ids[0]
    for part, position in zip(ids[1:], plan.positions):
        whole = values.emit_after(place, Op.CompositeInsert, type, [part, whole, position])
    return whole


def _address(values: Values, result: Result, deref: Deref) -> int:
    if deref.step == DEREF_VAR:
        variable = deref.variable
        if variable is not None and variable.mode != modes.FUNCTION_TEMP:
            values.globals_used[variable] = None
        return operand_id(values.out, variable)
    if deref.step == DEREF_CAST:
        return use(values, deref.srcs[0], deref.type)
    return _access_chain(values, result, deref, deref.type)


def _access_chain(values: Values, place: Result, deref: Deref, type: Type) -> int:
    """One instruction, from the nearest address that has been written."""
    out = values.out
    indices: list[int] = []
    in_bounds = True
    while True:
        in_bounds = in_bounds and deref.flags & modes.IN_BOUNDS != 0
        parent = deref.parent
        assert parent is not None
        if deref.step == DEREF_STRUCT:
            indices.append(index_id(out, deref.member))
        elif deref.step == DEREF_ARRAY:
            indices.append(_index(values, deref.srcs[1], parent))
        elif deref.step != DEREF_PTR_AS_ARRAY:
            raise unsupported("a wildcard copy needs lower_var_copies")
        elif not has_odd_stride(values, deref):
            indices.append(use_integer(values, deref.srcs[1]))
            stride = 0 if out.is_kernel else pointer_stride(parent.type)
            indices.append(
                use(values, parent, types.pointer(parent.pointee, parent.type.space, stride))
            )
            opcode = Op.InBoundsPtrAccessChain if in_bounds and out.is_kernel else Op.PtrAccessChain
            return values.emit_after(place, opcode, type, indices[::-1])
        else:
            return _step_bytes(values, place, deref)
        is_start = parent.step in (DEREF_VAR, DEREF_CAST) or values.result(parent).id != 0
        if is_start or has_odd_stride(values, parent):
            indices.append(materialize(values, values.result(parent)))
            opcode = Op.InBoundsAccessChain if in_bounds else Op.AccessChain
            return values.emit_after(place, opcode, type, indices[::-1])
        deref = parent


def _index(values: Values, index: Value, parent: Deref) -> int:
    """A negative constant is as far out of bounds as a large one, which the validator takes."""
    known = constant_int(values.result(index).value)
    length = parent.pointee.part_count
    if known is not None and known < 0 and not values.out.is_kernel:
        known = length if 0 < length < _LAST_INDEX else _LAST_INDEX
    elif known is None or known < 0 or index.type.bit_size != 32:
        return use_integer(values, index)
    if values.out.suits_wgpu and 0 < length <= known and parent.pointee.length_spec is None:
        # wgpu refuses a constant that is out of bounds, even in code that never runs.
        ids = [scalar_id(values.out, types.U32, number) for number in (known, 0)]
        return values.emit_after(values.start, Op.IAdd, types.U32, ids)
    return index_id(values.out, known)


def has_odd_stride(values: Values, deref: Deref) -> bool:
    """A kernel's pointers step by the size of their target, and cannot say otherwise."""
    stride = deref.type.stride
    if deref.step != DEREF_PTR_AS_ARRAY or not stride or not values.out.is_kernel:
        return False
    return stride != layout_of(deref.pointee).size


def _step_bytes(values: Values, place: Result, deref: Deref) -> int:
    out, bytes = values.out, types.pointer(types.U8, deref.type.space)
    size = types.vector(types.UINT, deref.type.bit_size)
    index = use_integer(values, deref.srcs[1])
    if deref.srcs[1].type.bit_size != size.bit_size:
        index = values.emit_after(place, Op.SConvert, size, [index])
    offset = values.emit_after(
        place, Op.IMul, size, [index, scalar_id(out, size, deref.type.stride)]
    )
    out.need("Int8")
    base = use(values, deref.srcs[0], bytes)
    moved = values.emit_after(place, Op.PtrAccessChain, bytes, [base, offset])
    return convert(values, place, moved, bytes, deref.type)


def use_src(values: Values, instr: Alu, index: int, base: int) -> int:
    """An ALU source with lanes of the given kind."""
    src, swizzle = instr.srcs[index], instr.swizzle(index)
    if src.type.kind != VECTOR and src.type.kind != POINTER:
        return use(values, src, src.type)
    return use_lanes(
        values, src, swizzle, with_base(src.type, base, len(swizzle) or src.type.components)
    )


def copied(values: Values, type: Type, id: int) -> int:
    """wgpu needs this for an exchange's result, and for an operand from an ended construct if an
    atomic or a subgroup operation reads it."""
    always = values.out.shader.integer(1, types.resized(types.B1, type.components))
    return values.emit(Op.Select, type, [use(values, always, always.type), id, id])
