"""Accesses to a storage buffer, each through an array of its own width."""

from __future__ import annotations

from nirpy.analysis.buffer_views import is_storage_only
from nirpy.analysis.lanes import lanes_in
from nirpy.analysis.offsets import power_of_two_in
from nirpy.errors import UnsupportedError
from nirpy.ir.instructions import full_mask
from nirpy.ir.layout import lane_bytes
from nirpy.ir.ops.index_table import ATOMIC_OP
from nirpy.ir.ops.known import BITCAST, INTRINSICS
from nirpy.ir.types import (
    FLOAT,
    POINTER,
    STRUCT,
    U8,
    U32,
    UINT,
    UNSIZED,
    VECTOR,
    VOID,
    Type,
    resized,
    vector,
)
from nirpy.ir.values import Value
from nirpy.passes.raise_buffer_access.views import Site


def raise_storage_access(site: Site) -> None:
    name = site.access.op.name
    if name == "load_ssbo":
        site.yield_value(_load(site, site.access.type))
    elif name == "store_ssbo":
        _store(site, site.access.srcs[0], site.access.write_mask)
        site.access.remove()
    elif name == "get_ssbo_size":
        site.yield_value(_size(site))
    else:
        _atomic(site)


def _lane_type(site: Site, type: Type) -> Type:
    """Unsigned, so that fewer arrays are needed, unless the module may lack that type."""
    if type.bit_size < 8:
        raise UnsupportedError(f"a {type!r} at a byte offset in a buffer cannot be written")
    if type.kind == POINTER:
        return type
    if is_storage_only(type, site.builder.shader.target):
        return type.element
    return (
        type.element if type.base == FLOAT and type.bit_size != 32 else vector(UINT, type.bit_size)
    )


def _whole_type(site: Site, type: Type) -> Type | None:
    """The element that holds all of a value, if the offset is a multiple of its size."""
    lane = _lane_type(site, type)
    if type.components not in (1, 2, 4) or site.align < lane_bytes(lane) * type.components:
        return None
    return lane if type.components == 1 else resized(lane, type.components)


def _load(site: Site, type: Type) -> Value:
    whole = _whole_type(site, type)
    if whole is not None:
        return site.load(site.element(whole, 0))
    builder, lane = site.builder, _lane_type(site, type)
    size, unit = lane_bytes(lane), site.align
    lanes: list[Value] = []
    for start in range(0, size * type.components, size):
        if unit >= size:
            lanes.append(site.load(site.element(lane, start)))
            continue
        piece = vector(UINT, unit * 8)
        pieces = [site.load(site.element(piece, at)) for at in range(start, start + size, unit)]
        joined = builder.gather(resized(piece, len(pieces)), pieces, [0] * len(pieces))
        lanes.append(builder.alu(BITCAST, lane, [joined]))
    return builder.gather(resized(lane, len(lanes)), lanes, [0] * len(lanes))


def _store(site: Site, value: Value, mask: int) -> None:
    builder, type = site.builder, value.type
    whole = _whole_type(site, type)
    if whole is not None and mask == full_mask(type):
        site.describe(builder.store(site.element(whole, 0), value))
        return
    lane = _lane_type(site, type)
    size, unit = lane_bytes(lane), site.align
    for number in lanes_in(mask):
        scalar = builder.swizzle(value, (number,))
        if unit >= size:
            site.describe(builder.store(site.element(lane, number * size), scalar))
            continue
        pieces = builder.alu(BITCAST, vector(UINT, unit * 8, size // unit), [scalar])
        for at in range(size // unit):
            deref = site.element(pieces.type.element, number * size + at * unit)
            site.describe(builder.store(deref, builder.swizzle(pieces, (at,))))


def _atomic(site: Site) -> None:
    access = site.access
    type = access.srcs[2].type if access.type.kind == VOID else access.type
    operation = ATOMIC_OP.of(access)
    if operation.startswith("f"):
        element = vector(FLOAT, type.bit_size, type.components)
    elif operation in ("xchg", "load", "store") and type.bit_size != 32:
        element = type
    else:
        element = vector(UINT, type.bit_size, type.components)
    op = INTRINSICS[access.op.name.replace("ssbo_", "deref_")]
    result = access.type if access.type.kind == VOID else element
    made = site.builder.intrinsic(op, result, [site.element(element, 0), *access.srcs[2:]])
    site.describe(made).decorations = access.decorations
    site.yield_value(made)


def _size(site: Site) -> Value:
    """Whole elements are fine enough, if the unsized array's offset and stride are too."""
    element = U32
    for struct in site.binding.structs:
        last = struct.members[-1] if struct.members else None
        if last is not None and last.type.length == UNSIZED:
            grain = min(power_of_two_in(last.offset), power_of_two_in(last.type.stride))
            if grain < lane_bytes(element):
                element = _narrow_lane(last.type, grain)
    builder = site.builder
    length = builder.intrinsic(INTRINSICS["deref_buffer_array_length"], U32, [site.array(element)])
    return builder.op("imul", length, site.number(lane_bytes(element)))


def _narrow_lane(type: Type, grain: int) -> Type:
    """A scalar of at most `grain` bytes that the block has, and so may be declared."""
    while type.is_aggregate and type.part_count:
        type = type.members[0].type if type.kind == STRUCT else type.element
    return type.element if type.kind == VECTOR and lane_bytes(type) <= grain else U8
