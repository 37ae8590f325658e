"""Atomics and barriers."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import meanings
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.declarations import scalar_id
from nirpy.formats.spirv.writer.operands import use, use_as_is
from nirpy.formats.spirv.writer.output import unsupported
from nirpy.formats.spirv.writer.pending import borrow
from nirpy.formats.spirv.writer.values import Values
from nirpy.ir import modes
from nirpy.ir.instructions import Alu, Intrinsic
from nirpy.ir.ops.known import MOV
from nirpy.ir.types import B1, FLOAT, U32, Type
from nirpy.ir.values import constant_int

_ATOMICS: Final = {name: opcode for opcode, name in reversed(meanings.ATOMIC_OPCODES.items())}
_STEPS: Final = {"iadd": Op.AtomicIIncrement, "isub": Op.AtomicIDecrement}
_ORDERS: Final = {
    (False, False): 0,
    (True, False): meanings.ACQUIRE,
    (False, True): meanings.RELEASE,
    (True, True): meanings.ACQUIRE_RELEASE,
}
_VULKAN_MODEL_ONLY: Final = ("AVAILABLE", "VISIBLE", "VOLATILE")
# Mesa's older barriers: is it a control barrier, the memory scope, the modes.
FIXED_BARRIERS: Final = {
    "control_barrier": ("WORKGROUP", "WORKGROUP", "shared"),
    "memory_barrier": ("NONE", "DEVICE", "ssbo|global|shared|image"),
    "group_memory_barrier": ("NONE", "WORKGROUP", "ssbo|global|shared|image"),
    "memory_barrier_buffer": ("NONE", "DEVICE", "ssbo|global"),
    "memory_barrier_shared": ("NONE", "WORKGROUP", "shared"),
    "memory_barrier_image": ("NONE", "DEVICE", "image"),
    "memory_barrier_tcs_patch": ("NONE", "WORKGROUP", "shader_out"),
}


def scope_id(values: Values, name: str) -> int:
    if name == "QUEUE_FAMILY" and not values.out.has_vulkan_model:
        name = "DEVICE"
    if name not in meanings.SCOPES:
        raise unsupported(f"it has no scope {name}")
    return scalar_id(values.out, U32, meanings.SCOPES.index(name))


def _semantics(values: Values, order_text: str, modes_text: str, implied: int) -> int:
    out, names = values.out, order_text.split("|")
    order = meanings.SEQUENTIAL if "SEQ_CST" in names else _ORDERS["ACQ" in names, "REL" in names]
    ordered = implied if order and out.is_foreign else 0
    for name in modes_text.split("|"):
        ordered |= modes.MODES_BY_NAME.get(name, 0)
    storage = 0
    for bit, mask in meanings.ORDERED_MODES.items():
        if ordered & mask:
            storage |= bit
    storage &= ~(meanings.UNIFORM_MEMORY if out.is_kernel else meanings.CROSS_WORKGROUP_MEMORY)
    if out.has_vulkan_model:
        return (
            order | storage | sum([meanings.ORDERINGS[n] for n in _VULKAN_MODEL_ONLY if n in names])
        )
    # Without that model outputs have no bit: a control barrier orders them by itself.
    if storage == meanings.OUTPUT_MEMORY or (out.is_foreign and not (order and storage)):
        return 0
    return order | storage & ~meanings.OUTPUT_MEMORY


def write_barrier(values: Values, barrier: Intrinsic) -> None:
    indices, order = barrier.indices, "ACQ|REL"
    if barrier.op.name in FIXED_BARRIERS:
        execution, scope, ordered = FIXED_BARRIERS[barrier.op.name]
    else:
        execution = str(indices.get("execution_scope", "NONE"))
        scope = str(indices.get("memory_scope", "NONE"))
        order, ordered = str(indices.get("mem_semantics", "")), str(indices.get("mem_modes", ""))
    semantics = _semantics(values, order, ordered, 0)
    if execution == "NONE" and (scope == "NONE" or (values.out.is_foreign and not semantics)):
        return
    ids = [
        scope_id(values, execution if scope == "NONE" else scope),
        scalar_id(values.out, U32, semantics),
    ]
    if execution == "NONE":
        values.effect(Op.MemoryBarrier, ids)
    else:
        values.effect(Op.ControlBarrier, [scope_id(values, execution)] + ids)


def write_atomic(values: Values, atomic: Intrinsic) -> None:
    out, indices, deref = values.out, atomic.indices, atomic.deref()
    type, name = deref.pointee.value, atomic.op.name
    scope = str(
        indices.get("memory_scope", "WORKGROUP" if deref.modes == modes.SHARED else "DEVICE")
    )
    order, ordered = str(indices.get("mem_semantics", "")), str(indices.get("mem_modes", ""))
    semantics = _semantics(values, order, ordered, deref.modes)
    ids = [use_as_is(values, deref), scope_id(values, scope), scalar_id(out, U32, semantics)]
    if "implicit_one" in indices and constant_int(atomic.srcs[-1]) == 1:
        step = _STEPS.get(str(indices.get("atomic_op")))
        if step is not None:  # an atomic counter may have no other addition
            values.define(atomic, type, values.emit(step, type, ids))
            return
    operands = [use(values, src, type) for src in reversed(atomic.srcs[1:])]
    if name == "deref_atomic_store":
        values.effect(Op.AtomicStore, ids + operands)
        return
    if out.suits_wgpu and len(operands) == 1 and not borrow(values, atomic.srcs[1]):
        operands = [_copy(values, type, operands[0])]
    opcode = Op.AtomicLoad if name == "deref_atomic_load" else _opcode(atomic)
    if opcode == Op.AtomicCompareExchange:
        unequal = indices.get("unequal_semantics", 0)
        ids.append(scalar_id(out, U32, unequal & 0xFFFFFFFF if isinstance(unequal, int) else 0))
    if out.is_foreign:
        _infer_atomic(values, opcode, type)
    id = values.emit(opcode, type, ids + operands)
    if opcode == Op.AtomicCompareExchange and out.suits_wgpu and _is_passed_on(atomic):
        id = _copy(values, type, id)
    values.define(atomic, type, id)


def _is_passed_on(atomic: Intrinsic) -> bool:
    """Does anything use the result but arithmetic in the same construct?"""
    for user in atomic.users():
        if not isinstance(user, Alu) or user.op is MOV or user.body is not atomic.body:
            return True
    return False


def _copy(values: Values, type: Type, id: int) -> int:
    """wgpu needs this for an operand from an ended construct, and for an exchange's result."""
    return values.emit(Op.Select, type, [scalar_id(values.out, B1, 1), id, id])


def _opcode(atomic: Intrinsic) -> int:
    if len(atomic.srcs) == 3:
        return Op.AtomicCompareExchange
    name = str(atomic.indices.get("atomic_op", atomic.op.name.removeprefix("deref_atomic_")))
    opcode = _ATOMICS.get("xchg" if name == "exchange" else name) or _ATOMICS.get("i" + name)
    if opcode is None or opcode == Op.AtomicCompareExchange:
        raise unsupported(f"it has no atomic {name}")
    return opcode


def _infer_atomic(values: Values, opcode: int, type: Type) -> None:
    if opcode == Op.AtomicFAddEXT:
        values.out.need(f"AtomicFloat{type.bit_size}AddEXT")
    elif opcode == Op.AtomicFMinEXT or opcode == Op.AtomicFMaxEXT:
        values.out.need(f"AtomicFloat{type.bit_size}MinMaxEXT")
    elif type.bit_size == 64 and type.base != FLOAT:
        values.out.need("Int64Atomics")
