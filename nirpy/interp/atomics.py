"""Atomics, barriers and the other operations that order memory."""

from __future__ import annotations

from nirpy.errors import UnsupportedError
from nirpy.interp import access, races
from nirpy.interp.lanes import BITS, Data, Lanes, either, from_optional, undefined
from nirpy.interp.machine import Invocation
from nirpy.interp.memory import Pointer
from nirpy.ir import modes
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.layout import lane_bytes
from nirpy.ir.ops import index_table as ix
from nirpy.ir.ops.index_table import Combiner, Ordering, SyncScope
from nirpy.ir.ops.known import ALU_OPS


def atomic(
    invocation: Invocation, instr: Intrinsic, pointer: Pointer, operands: list[Lanes]
) -> Data:
    name = ix.ATOMIC_OP.of(instr)
    type = instr.type if instr.type.components else instr.srcs[-1].type
    machine, region, size = invocation.machine, pointer.region, lane_bytes(type)
    offsets = [pointer.offset + size * lane for lane in range(type.components)]
    if "mem_semantics" in instr.indices:
        _fence(invocation, instr, f"an atomic {name}")
    if not access.may_write(invocation, pointer):
        return (undefined(type.bit_size),) * type.components
    is_ordered = name is not Combiner.LOAD and not region.mode & modes.PRIVATE_MODES
    if machine.trace is not None:
        machine.trace.ordered.append({})
        machine.trace.shared_reads.add(region.key)
    old = []
    for lane, offset in enumerate(offsets):
        access.check_bounds(pointer, offset, size)
        if machine.races is not None:
            machine.races.access(invocation.index, races.ATOMIC, region, offset, size)
        old.append(region.read(offset, size))
        if name is not Combiner.LOAD:
            new = _combine(name, old[-1], [x[lane] for x in operands], type.bit_size)
            region.write(offset, size, new)
            if machine.trace is not None and is_ordered:
                what, operand = name, operands[-1][lane]
                if name is Combiner.ISUB:  # Mesa has only the addition
                    what = Combiner.IADD
                    operand = _combine(name, 0, [operand], type.bit_size)
                machine.trace.log(f"atomic {what}", region, offset, size, operand)
    return tuple(old)


def _combine(name: Combiner, old: int, operands: list[int], size: int) -> int:
    if name in (Combiner.XCHG, Combiner.STORE):
        return operands[0]
    if name is Combiner.CMPXCHG:
        if max(old, operands[0]) > BITS:
            return either(old, operands[1])
        return operands[1] if old == operands[0] else old
    row = ALU_OPS.get(name)
    if row is None:
        raise UnsupportedError(f"the interpreter cannot run the atomic {name}")
    if max(old, operands[0]) > BITS:
        return undefined(size)
    return from_optional(row.evaluate([[old], [operands[0]]], [size, size], size), size)[0]


def barrier(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> None:
    unaided = (SyncScope.NONE, SyncScope.INVOCATION, SyncScope.SUBGROUP)
    invocation.is_waiting = ix.EXECUTION_SCOPE.of(instr) not in unaided
    if invocation.is_waiting and invocation.machine.entry.stage == "tess_ctrl":
        _synchronize(invocation, "a barrier", modes.SHADER_OUT, True, True)
        if ix.MEM_MODES.of(instr) == modes.SHADER_OUT:
            return
    _fence(invocation, instr, "a barrier")


def _fence(invocation: Invocation, instr: Intrinsic, name: str) -> None:
    order, ordered = ix.MEM_SEMANTICS.of(instr), ix.MEM_MODES.of(instr)
    ordered = ordered or modes.BUFFER_MODES | modes.SHARED  # as llvm-spirv writes all of them
    if invocation.machine.entry.stage not in ("tess_ctrl", "mesh"):
        ordered &= ~modes.SHADER_OUT  # nobody else sees them
    if ix.MEMORY_SCOPE.of(instr) is not SyncScope.INVOCATION:
        _synchronize(invocation, name, ordered, Ordering.ACQ in order, Ordering.REL in order)


def _synchronize(
    invocation: Invocation, name: str, ordered: int, acquires: bool, releases: bool
) -> None:
    machine = invocation.machine
    if acquires or releases:
        machine.fenced |= ordered
    # In a whole workgroup, the other invocations are the observers.
    if releases and ordered and machine.races is None:
        machine.observe(name, ordered)
        if acquires and machine.has_rivals:
            machine.let_rivals_write(ordered)
