"""Turns a copy into loads and stores, so that a variable on either side can be promoted."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.extents import memcpy_size
from nirpy.analysis.locations import Locations
from nirpy.analysis.offsets import alignment_at, parts_at
from nirpy.ir import Builder, Intrinsic, Target, Type, Value
from nirpy.ir.layout import layout_of
from nirpy.ir.ops.known import COPY_DEREF
from nirpy.ir.types import UINT, vector
from nirpy.rewrite.addresses import deref_at_byte
from nirpy.rewrite.values import in_layout

MAX_MOVES: Final = 32


def plan_moves(locations: Locations, copy: Intrinsic, side: int) -> list[tuple[int, Type]] | None:
    """The offset and type of each load and store that would do the copy, if they are few.

    They follow the type of the variable that deref `side` points into.
    """
    destination, source = copy.deref(0), copy.deref(1)
    to, origin = locations.of(destination), locations.of(source)
    if copy.op is COPY_DEREF:
        layout = layout_of(destination.pointee)
        fits = layout.is_whole and layout_of(source.pointee).is_whole and layout.leaves <= MAX_MOVES
        return (
            [(0, destination.pointee)]
            if fits and not (to.has_wildcard or origin.has_wildcard)
            else None
        )
    location = origin if side else to
    variable = location.root.variable
    if variable is None or not (
        locations.target.casts and to.has_known_bytes and origin.has_known_bytes
    ):
        return None
    if 8 not in locations.target.int_sizes:
        return None
    moves: list[tuple[int, Type]] = []
    done, size = 0, memcpy_size(copy)
    while done < size:
        if len(moves) == MAX_MOVES:
            return None
        type = _move_at(locations.target, variable.type, location.offset + done, size - done)
        moves.append((done, type))
        done += layout_of(type).extent
    return moves


def _move_at(target: Target, type: Type, offset: int, room: int) -> Type:
    """The vector that starts at `offset`; within one or in padding, the widest aligned integer."""
    type, inner, _ = parts_at(type, offset)[-1]
    layout = layout_of(type)
    if type.components and inner == 0 and layout.extent <= room and layout.is_dense:
        return type
    size = 4
    while size > 1 and (offset % size or size > room or size * 8 not in target.int_sizes):
        size >>= 1
    return vector(UINT, size * 8)


def expand(builder: Builder, copy: Intrinsic, moves: list[tuple[int, Type]]) -> None:
    """All loads come first, because the two sides may overlap."""
    destination, source = copy.deref(0), copy.deref(1)
    builder.move_before(copy)
    if copy.op is COPY_DEREF:
        load = builder.load(source, copy.src_access)
        value = in_layout(builder, load, destination.pointee.value)
        store = builder.store(destination, value, 0, copy.access)
        load.align = store.align = copy.align
        load.indices = store.indices = copy.indices
    else:
        loads: list[Value] = []
        for offset, type in moves:
            load = builder.load(deref_at_byte(builder, source, offset, type), copy.src_access)
            load.align = min(layout_of(type).align, alignment_at(source, copy.align, offset))
            load.indices = copy.indices
            loads.append(load)
        for index, (offset, type) in enumerate(moves):
            store = builder.store(deref_at_byte(builder, destination, offset, type), loads[index])
            store.access, store.indices = copy.access, copy.indices
            store.align = min(layout_of(type).align, alignment_at(destination, copy.align, offset))
    copy.remove()
