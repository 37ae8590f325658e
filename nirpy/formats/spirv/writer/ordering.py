"""Atomics and barriers."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import meanings
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.declarations import scalar_id
from nirpy.formats.spirv.writer.operands import copied, use, use_as_is
from nirpy.formats.spirv.writer.output import unsupported
from nirpy.formats.spirv.writer.pending import borrow_operand
from nirpy.formats.spirv.writer.values import Values
from nirpy.ir import modes
from nirpy.ir.instructions import Alu, Intrinsic
from nirpy.ir.ops import index_table as ix
from nirpy.ir.ops.index_table import Ordering, SyncScope
from nirpy.ir.ops.known import MOV
from nirpy.ir.types import FLOAT, U32, Type
from nirpy.ir.values import constant_int

_ATOMICS: Final = {name: opcode for opcode, name in reversed(meanings.ATOMIC_OPCODES.items())}
_STEPS: Final = {"iadd": Op.AtomicIIncrement, "isub": Op.AtomicIDecrement}
_ORDERS: Final = {
    (False, False): 0,
    (True, False): meanings.ACQUIRE,
    (False, True): meanings.RELEASE,
    (True, True): meanings.ACQUIRE_RELEASE,
}
_VULKAN_MODEL_ONLY: Final = (Ordering.AVAILABLE, Ordering.VISIBLE, Ordering.VOLATILE)


def scope_id(values: Values, scope: SyncScope, default: SyncScope = SyncScope.NONE) -> int:
    scope = default if scope is SyncScope.NONE else scope
    if scope is SyncScope.QUEUE_FAMILY and not values.out.has_vulkan_model:
        scope = SyncScope.DEVICE
    return scalar_id(values.out, U32, meanings.SCOPES.index(scope))


def _semantics(values: Values, instr: Intrinsic, implied: int) -> int:
    out, names = values.out, ix.MEM_SEMANTICS.of(instr)
    order = _ORDERS[Ordering.ACQ in names, Ordering.REL in names]
    order = meanings.SEQUENTIAL if Ordering.SEQ_CST in names else order
    ordered = ix.MEM_MODES.of(instr)
    if order and out.is_foreign:
        # To name no memory is to order all of it, whereas Vulkan orders only what is named.
        if not ordered and ix.MEMORY_SCOPE.of(instr) is not SyncScope.INVOCATION:
            ordered = modes.BUFFER_MODES | modes.SHARED
        ordered |= implied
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
    execution, scope = ix.EXECUTION_SCOPE.of(barrier), ix.MEMORY_SCOPE.of(barrier)
    semantics, waits = _semantics(values, barrier, 0), execution is not SyncScope.NONE
    if waits and scope is SyncScope.INVOCATION and not values.out.is_kernel:
        semantics = 0  # as Vulkan demands; where stages share outputs, waiting orders them
    if not waits and (scope is SyncScope.NONE or (values.out.is_foreign and not semantics)):
        return
    ids = [scope_id(values, scope, execution), scalar_id(values.out, U32, semantics)]
    if waits:
        values.effect(Op.ControlBarrier, [scope_id(values, execution)] + ids)
    else:
        values.effect(Op.MemoryBarrier, ids)


def write_atomic(values: Values, atomic: Intrinsic) -> None:
    out, deref = values.out, atomic.deref()
    type, name = deref.pointee.value, ix.ATOMIC_OP.of(atomic)
    usual = SyncScope.WORKGROUP if deref.modes == modes.SHARED else SyncScope.DEVICE
    ids = [use_as_is(values, deref), scope_id(values, ix.MEMORY_SCOPE.of(atomic), usual)]
    ids.append(scalar_id(out, U32, _semantics(values, atomic, deref.modes)))
    if "implicit_one" in atomic.indices and constant_int(atomic.srcs[-1]) == 1:
        step = _STEPS.get(name)
        if step is not None:  # an atomic counter may have no other addition
            values.define(atomic, type, values.emit(step, type, ids))
            return
    operands = [use(values, src, type) for src in reversed(atomic.srcs[1:])]
    if name is ix.Combiner.STORE:
        values.effect(Op.AtomicStore, ids + operands)
        return
    if out.suits_wgpu and len(operands) == 1 and not borrow_operand(values, atomic.srcs[1]):
        operands = [copied(values, type, operands[0])]
    opcode = Op.AtomicLoad if name is ix.Combiner.LOAD else _ATOMICS.get(name, 0)
    if not opcode:
        raise unsupported(f"there is no equivalent of the atomic {name}")
    if opcode == Op.AtomicCompareExchange:
        ids.append(scalar_id(out, U32, ix.UNEQUAL_SEMANTICS.of(atomic) & 0xFFFFFFFF))
    if out.is_foreign:
        _infer_atomic(values, opcode, type)
    id = values.emit(opcode, type, ids + operands)
    if opcode == Op.AtomicCompareExchange and out.suits_wgpu and _is_passed_on(atomic):
        id = copied(values, type, id)
    values.define(atomic, type, id)


def _is_passed_on(atomic: Intrinsic) -> bool:
    """Does anything use the result but arithmetic in the same construct?"""
    for user in atomic.users():
        if not isinstance(user, Alu) or user.op is MOV or user.body is not atomic.body:
            return True
    return False


def _infer_atomic(values: Values, opcode: int, type: Type) -> None:
    if opcode == Op.AtomicFAddEXT:
        values.out.need(f"AtomicFloat{type.bit_size}AddEXT")
    elif opcode == Op.AtomicFMinEXT or opcode == Op.AtomicFMaxEXT:
        values.out.need(f"AtomicFloat{type.bit_size}MinMaxEXT")
    elif type.bit_size == 64 and type.base != FLOAT:
        values.out.need("Int64Atomics")
