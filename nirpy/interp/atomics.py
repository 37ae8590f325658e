"""Atomics, barriers and the other operations that order memory."""

from __future__ import annotations

from typing import Final

from nirpy.errors import UnsupportedError
from nirpy.interp import access, races
from nirpy.interp.lanes import BITS, Data, Lanes, either, from_optional, undefined
from nirpy.interp.machine import Invocation
from nirpy.interp.memory import Pointer
from nirpy.ir import modes
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.layout import lane_bytes
from nirpy.ir.ops.known import ALU_OPS

# Older dumps put the operation in the intrinsic's name.
_OLD_NAMES: Final = {
    "add": "iadd",
    "and": "iand",
    "or": "ior",
    "xor": "ixor",
    "exchange": "xchg",
    "comp_swap": "cmpxchg",
    "swap": "cmpxchg",
    "store": "xchg",
}
_OLD_BARRIERS: Final = {
    "memory_barrier_buffer": modes.SSBO | modes.GLOBAL,
    "memory_barrier_shared": modes.SHARED,
    "memory_barrier_image": modes.IMAGE,
    "memory_barrier_tcs_patch": modes.SHADER_OUT,
    "control_barrier": modes.SHARED,
}


def atomic(
    invocation: Invocation, instr: Intrinsic, pointer: Pointer, operands: list[Lanes]
) -> Data:
    suffix = instr.op.name.partition("_atomic_")[2]
    name = str(instr.indices.get("atomic_op") or _OLD_NAMES.get(suffix, suffix))
    type = instr.type if instr.type.components else instr.srcs[-1].type
    machine, region, size = invocation.machine, pointer.region, lane_bytes(type)
    offsets = [pointer.offset + size * lane for lane in range(type.components)]
    if "mem_semantics" in instr.indices:
        _fence(invocation, instr, f"an atomic {name}")
    if not access.may_write(invocation, pointer):
        return (undefined(type.bit_size),) * type.components
    is_ordered = name != "load" and not region.mode & modes.PRIVATE_MODES
    if machine.trace is not None:
        machine.trace.ordered.append({})
        machine.trace.shared_reads.add(region.key)
    old = []
    for lane, offset in enumerate(offsets):
        access.check_bounds(pointer, offset, size)
        if machine.races is not None:
            machine.races.access(invocation.index, races.ATOMIC, region, offset, size)
        old.append(region.read(offset, size))
        if name != "load":
            new = _combine(name, old[-1], [x[lane] for x in operands], type.bit_size)
            region.write(offset, size, new)
            if machine.trace is not None and is_ordered:
                machine.trace.log(f"atomic {name}", region, offset, size, operands[-1][lane])
    return tuple(old)


def _combine(name: str, old: int, operands: list[int], size: int) -> int:
    if name == "xchg":
        return operands[0]
    if name == "cmpxchg":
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
    name, machine = instr.op.name, invocation.machine
    scope = "WORKGROUP" if name == "control_barrier" else instr.indices.get("execution_scope")
    invocation.is_waiting = scope not in (None, "NONE", "INVOCATION", "SUBGROUP")
    if invocation.is_waiting and machine.entry.stage == "tess_ctrl":
        _synchronize(invocation, "a barrier", modes.SHADER_OUT, True, True)
    if name in ("barrier", "scoped_barrier"):
        _fence(invocation, instr, "a barrier")
    else:
        ordered = _OLD_BARRIERS.get(name, modes.BUFFER_MODES | modes.SHARED)
        _synchronize(invocation, "a barrier", ordered, True, True)


def _fence(invocation: Invocation, instr: Intrinsic, name: str) -> None:
    semantics = str(instr.indices.get("mem_semantics", ""))
    ordered = 0
    for mode in str(instr.indices.get("mem_modes", "")).split("|"):
        ordered |= modes.MODES_BY_NAME.get(mode.strip(), 0)
    ordered = ordered or modes.BUFFER_MODES | modes.SHARED  # as llvm-spirv writes all of them
    if invocation.machine.entry.stage not in ("tess_ctrl", "mesh"):
        ordered &= ~modes.SHADER_OUT  # nobody else sees them
    if instr.indices.get("memory_scope") != "INVOCATION":
        _synchronize(invocation, name, ordered, "ACQ" in semantics, "REL" in semantics)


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
