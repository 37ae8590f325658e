"""Loads, stores and copies."""

from __future__ import annotations

from nirpy.formats.spirv import meanings
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.conversions import convert
from nirpy.formats.spirv.writer.declarations import index_id, scalar_id
from nirpy.formats.spirv.writer.operands import (
    has_odd_stride,
    use,
    use_as_is,
    use_integer,
    use_lanes,
)
from nirpy.formats.spirv.writer.operations import emit_library
from nirpy.formats.spirv.writer.ordering import scope_id
from nirpy.formats.spirv.writer.output import V1_4, has_sized_copies, unsupported
from nirpy.formats.spirv.writer.storage import memory_type
from nirpy.formats.spirv.writer.values import Result, Values
from nirpy.ir import modes, types
from nirpy.ir.instructions import DEREF_CAST, DEREF_PTR_AS_ARRAY, Deref, Intrinsic, full_mask
from nirpy.ir.layout import lane_bytes, layout_of, pointer_stride
from nirpy.ir.ops.index_table import MEMORY_SCOPE, SyncScope
from nirpy.ir.types import POINTER, VECTOR, Type
from nirpy.ir.values import constant_int


def stored_type(values: Values, deref: Deref) -> Type:
    return memory_type(values.out, deref.type.element, deref.type.space).value


def write_load(values: Values, load: Intrinsic) -> None:
    deref = load.deref()
    type = stored_type(values, deref)
    lanewise = _lanewise_address(values, load) if values.out.is_kernel else []
    if lanewise:
        id = emit_library(values, "vloadn", type, lanewise + [type.components])
        values.define(load, type, id)
        return
    operands = [use(values, deref, deref.type)]
    operands += _memory_operands(values, load, 0, load.access, meanings.MAKE_VISIBLE, load.align)
    id = values.emit(Op.Load, type, operands)
    inherits = type.is_handle and not load.flags & modes.AS_UNIFORM
    is_non_uniform = inherits and values.result(deref).is_non_uniform
    result = values.define(load, type, id, modes.NON_UNIFORM if is_non_uniform else 0)
    result.is_non_uniform = is_non_uniform or load.flags & modes.NON_UNIFORM != 0


def write_store(values: Values, store: Intrinsic) -> None:
    deref = store.deref()
    type = stored_type(values, deref)
    if store.write_mask != full_mask(type):
        _store_lanes(values, store, type)
        return
    value = use(values, store.srcs[1], type)
    lanewise = _lanewise_address(values, store) if values.out.is_kernel else []
    if lanewise:
        emit_library(values, "vstoren", types.VOID_TYPE, [value] + lanewise)
        return
    extra = _memory_operands(values, store, 0, store.access, meanings.MAKE_AVAILABLE, store.align)
    values.effect(Op.Store, [use(values, deref, deref.type), value] + extra)


def _store_lanes(values: Values, store: Intrinsic, type: Type) -> None:
    """Never as a wider store: another invocation may own the other lanes."""
    deref, out = store.deref(), values.out
    whole, pointer = use(values, deref, deref.type), types.pointer(type.element, deref.type.space)
    align = min(store.align, lane_bytes(type))
    extra = _memory_operands(values, store, 0, store.access, meanings.MAKE_AVAILABLE, align)
    for lane in range(type.components):
        if store.write_mask >> lane & 1:
            address = values.emit(Op.AccessChain, pointer, [whole, index_id(out, lane)])
            if values.result(deref).is_non_uniform:
                out.decorate(address, "NonUniform")
            value = use_lanes(values, store.srcs[1], (lane,), type.element)
            values.effect(Op.Store, [address, value] + extra)


def _lanewise_address(values: Values, access: Intrinsic) -> list[int]:
    """The offset and pointer of a vloadn or vstoren, where that saves an instruction."""
    deref = access.deref()
    type = deref.pointee
    if type.kind != VECTOR or type.components == 1 or access.access or access.indices:
        return []
    lane = lane_bytes(type)
    if not lane <= access.align < layout_of(type).size or values.result(deref).id:
        return []
    is_indexed = deref.step == DEREF_PTR_AS_ARRAY
    cast = deref.parent if is_indexed else deref
    if cast is None or cast.step != DEREF_CAST:
        return []
    lanes, source = types.pointer(type.element, deref.type.space), values.type_of(cast.srcs[0])
    size = types.vector(types.UINT, values.out.shader.target.pointer_bits)
    if not is_indexed:
        is_of_lanes = source.kind == POINTER and values.is_same(source, lanes)
        return [scalar_id(values.out, size, 0), use(values, cast, lanes)] if is_of_lanes else []
    if pointer_stride(deref.type) != lane * type.components:
        return []
    offset = use_integer(values, deref.srcs[1])
    if deref.srcs[1].type.bit_size != size.bit_size:
        if not has_odd_stride(values, deref):
            return []
        offset = values.emit(Op.SConvert, size, [offset])
    return [offset, use(values, cast, lanes)]


def _memory_operands(
    values: Values, instr: Intrinsic, side: int, access: int, coherence: int, align: int
) -> list[int]:
    out, deref = values.out, instr.deref(side)
    if not align and deref.type.space.modes == modes.GLOBAL and not out.is_kernel:
        # A physical storage buffer must state one.
        align = max([1, *[lane_bytes(leaf) for leaf in layout_of(deref.pointee).leaf_types]])
    if not (align or access or instr.indices):
        return []
    words = [0]
    if access & modes.VOLATILE:
        words[0] |= meanings.VOLATILE_ACCESS
    if align:
        words[0] |= meanings.ALIGNED
        words.append(align)
    if access & modes.NON_TEMPORAL:
        words[0] |= meanings.NONTEMPORAL
    if out.has_vulkan_model and not deref.modes & modes.PRIVATE_MODES:
        if access & modes.COHERENT:
            words[0] |= coherence | meanings.NON_PRIVATE
            words.append(scope_id(values, MEMORY_SCOPE.of(instr), SyncScope.QUEUE_FAMILY))
        elif "non_private" in instr.indices:
            words[0] |= meanings.NON_PRIVATE
    return words if words[0] else []


def write_copy(values: Values, copy: Intrinsic) -> None:
    target, source = copy.deref(0), copy.deref(1)
    old, new = stored_type(values, source), stored_type(values, target)
    ids = [use_as_is(values, target), use_as_is(values, source)]
    writing = _memory_operands(values, copy, 0, copy.access, meanings.MAKE_AVAILABLE, copy.align)
    reading = _memory_operands(values, copy, 1, copy.src_access, meanings.MAKE_VISIBLE, copy.align)
    is_scoped = values.out.has_vulkan_model and (copy.access | copy.src_access) & modes.COHERENT
    if values.is_same(old, new) and not is_scoped:
        if reading == writing:
            values.effect(Op.CopyMemory, ids + writing)
            return
        if values.out.version >= V1_4:
            values.effect(Op.CopyMemory, ids + (writing or [0]) + (reading or [0]))
            return
    loaded = values.emit(Op.Load, old, [ids[1]] + reading)
    place = Result(copy, old, loaded, values.block, len(values.block.code))
    values.effect(Op.Store, [ids[0], convert(values, place, loaded, old, new)] + writing)


def write_memcpy(values: Values, copy: Intrinsic) -> None:
    if not has_sized_copies(values.out.shader):
        raise unsupported("logical addressing cannot copy bytes between these types")
    ids = [use_as_is(values, copy.srcs[0]), use_as_is(values, copy.srcs[1])]
    size = values.result(copy.srcs[2]).value
    if constant_int(size) != 0:  # SPIR-V forbids a constant zero
        ids.append(use_integer(values, copy.srcs[2]))
        extra = _memory_operands(values, copy, 0, copy.access | copy.src_access, 0, copy.align)
        values.effect(Op.CopyMemorySized, ids + extra)
