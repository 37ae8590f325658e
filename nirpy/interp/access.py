"""Typed loads, stores and copies. They touch lanes only, so padding stays as it is."""

from __future__ import annotations

from typing import Final

from nirpy.interp import interface, races
from nirpy.interp.faults import UndefinedBehaviourError
from nirpy.interp.lanes import BITS, Data, Lanes, undefined
from nirpy.interp.machine import Invocation
from nirpy.interp.memory import PAST_THE_END, STRAY, Pointer, Region
from nirpy.ir import modes
from nirpy.ir.layout import HANDLE_BYTES, lane_bytes, layout_of
from nirpy.ir.types import ARRAY, STRUCT, Type

ALL_LANES: Final = -1
_BUFFER_MODES: Final = modes.SSBO | modes.UBO | modes.GLOBAL
_UNSHARED_MODES: Final = modes.PRIVATE_MODES | modes.READ_ONLY_MODES


def part(invocation: Invocation, pointer: Pointer, type: Type, index: int) -> Pointer:
    """A member, element, column or lane of the `type` at `pointer`."""
    region = pointer.region
    if region.is_block_array:
        flat = pointer.offset * max(type.length, 1) + index
        if type.element.kind == ARRAY:
            return Pointer(region, flat, pointer.state, pointer.is_volatile)
        key = interface.element_key(region.address_key.removesuffix("[]"), flat)
        block = invocation.machine.region(key, region.mode, type.element)
        return Pointer(block, 0, pointer.state, pointer.is_volatile)
    layout = layout_of(type)
    if type.kind != STRUCT:
        offset = pointer.offset + index * layout.step
        return Pointer(region, offset, pointer.state, pointer.is_volatile)
    is_volatile = pointer.is_volatile or type.members[index].access & modes.VOLATILE != 0
    return Pointer(region, pointer.offset + layout.offsets[index], pointer.state, is_volatile)


def load(invocation: Invocation, pointer: Pointer, type: Type) -> Data:
    if type.bit_size == 32 and not type.stride:  # by far the most common
        return read(invocation, pointer, 4, type.components, 4)
    if type.is_aggregate:
        count = invocation.machine.length(type)
        invocation.machine.spend(count)
        parts = []
        for index in range(count):
            parts.append(load(invocation, part(invocation, pointer, type, index), type.part(index)))
        return tuple(parts)
    size = lane_bytes(type) or min(layout_of(type).size, HANDLE_BYTES)
    lanes = read(invocation, pointer, size, type.components or 1, layout_of(type).step)
    if type.bit_size == 1:
        return tuple([undefined(1) if lane > BITS else int(lane != 0) for lane in lanes])
    return lanes


def store(
    invocation: Invocation, pointer: Pointer, type: Type, data: Data, mask: int = ALL_LANES
) -> None:
    if type.bit_size == 32 and not type.stride and isinstance(data, tuple):
        write(invocation, pointer, 4, data, 4, mask)
        return
    if type.is_aggregate:
        invocation.machine.spend(len(data))
        for index, value in enumerate(data):
            store(invocation, part(invocation, pointer, type, index), type.part(index), value)
        return
    lanes = invocation.lanes(data, type)
    if type.bit_size == 1:
        lanes = tuple([undefined(32) if lane > BITS else lane for lane in lanes])
    size = lane_bytes(type) or min(layout_of(type).size, HANDLE_BYTES)
    write(invocation, pointer, size, lanes, layout_of(type).step, mask)


def read(invocation: Invocation, pointer: Pointer, size: int, count: int, step: int) -> Lanes:
    """`count` lanes of `size` bytes, `step` apart."""
    region, offset, machine = pointer.region, pointer.offset, invocation.machine
    is_past_end = offset + (count - 1) * step + size > region.size
    if (pointer.state or is_past_end) and machine.trace is not None:
        machine.trace.has_strayed = True
        if region.mode & _BUFFER_MODES:
            machine.trace.stray_read = region.key.lstrip("*")
    if pointer.state:
        return (undefined(size * 8),) * count
    if machine.trace is not None and (pointer.is_volatile or not region.mode & _UNSHARED_MODES):
        if region.mode == modes.SHARED:
            machine.trace.shared_reads.add(region.key)
        if pointer.is_volatile or machine.races is not None:
            for index in range(count):
                _watch(invocation, races.READ, pointer, offset + index * step, size, 0)
    if machine.warnings is not None and is_past_end:
        places = [offset + index * step for index in range(count)]
        if _is_forgiven(invocation, region, "loads", "read as zero"):
            return tuple([0 if at + size > region.size else region.read(at, size) for at in places])
    if count == 1:
        return (region.read(offset, size),)
    return tuple([region.read(offset + index * step, size) for index in range(count)])


def write(
    invocation: Invocation, pointer: Pointer, size: int, lanes: Lanes, step: int, mask: int
) -> None:
    if not may_write(invocation, pointer):
        return
    region = pointer.region
    is_watched = pointer.is_volatile or invocation.machine.races is not None
    for index, lane in enumerate(lanes):
        if mask >> index & 1:
            offset = pointer.offset + index * step
            if offset < 0 or offset + size > region.size:
                if offset >= 0 and _is_forgiven(invocation, region, "stores", "were dropped"):
                    continue
                check_bounds(pointer, offset, size)
            if is_watched:
                _watch(invocation, races.WRITE, pointer, offset, size, lane)
            region.write(offset, size, lane)


def _is_forgiven(invocation: Invocation, region: Region, accesses: str, outcome: str) -> bool:
    """A case runs as on a device with robust buffer access."""
    machine = invocation.machine
    if region.key not in machine.inputs.memory or not region.mode & _BUFFER_MODES:
        return False
    return machine.forgives(f"{accesses} past the end of {region.key.lstrip('*')} {outcome}")


def may_write(invocation: Invocation, pointer: Pointer) -> bool:
    if pointer.state == STRAY:
        raise UndefinedBehaviourError("a store has an undefined or out-of-range index")
    return pointer.state != PAST_THE_END and not (
        invocation.is_helper
        and pointer.region.is_visible
        and pointer.region.mode != modes.SHADER_OUT
    )


def check_bounds(pointer: Pointer, offset: int, size: int) -> None:
    region = pointer.region
    if offset < 0 or offset + size > region.size:
        raise UndefinedBehaviourError(
            f"a store to byte {offset} lies outside {region.key or 'its variable'}, "
            f"which has {region.size} bytes"
        )


def copy_bytes(invocation: Invocation, target: Pointer, source: Pointer, count: int) -> None:
    """All bytes are read before the first is written, so the ranges may overlap."""
    edges = count | target.offset | source.offset | target.region.size | source.region.size
    size = 1 if edges & 3 else 4
    if count:
        if may_write(invocation, target) and invocation.machine.warnings is None:
            check_bounds(target, target.offset, count)
        invocation.machine.spend(count >> 2)
        lanes = read(invocation, source, size, count // size, size)
        write(invocation, target, size, lanes, size, ALL_LANES)


def _watch(
    invocation: Invocation, kind: int, pointer: Pointer, offset: int, size: int, lane: int
) -> None:
    machine, region = invocation.machine, pointer.region
    if machine.races is not None and not region.mode & _UNSHARED_MODES:
        machine.races.access(invocation.index, kind, region, offset, size)
    is_ordered = pointer.is_volatile and not region.mode & modes.READ_ONLY_MODES
    if machine.trace is not None and is_ordered:
        name = "volatile store" if kind == races.WRITE else "volatile load"
        machine.trace.log(name, region, offset, size, lane)
