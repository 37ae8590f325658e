"""The bytes that an access may touch, and whether it must touch them.

A layout takes an array whose length is a specialization constant to be as long as any array can
be. That bounds what an access to it may touch. It says nothing of what the access must touch:

    struct B { uint[$n, stride=4] items (offset=0); uint count (offset=8) }

A store to `items` may write `count`, but does not overwrite it for certain.
"""

from __future__ import annotations

from nirpy.analysis.aliasing import UNKNOWN_SIZE, Span, raw_span_at, span_at
from nirpy.analysis.lanes import lanes_in
from nirpy.analysis.locations import Location, Locations
from nirpy.ir import Intrinsic, Type
from nirpy.ir.layout import lane_bytes, layout_of
from nirpy.ir.ops.intrinsics import ATOMIC
from nirpy.ir.ops.known import COPY_DEREF, LOAD_DEREF, MEMCPY_DEREF, STORE_DEREF
from nirpy.ir.types import ARRAY, NO_OFFSET, STRUCT
from nirpy.ir.values import constant_int


def accessed_span(locations: Locations, instr: Intrinsic, index: int) -> Span:
    """The bytes that `instr` may touch through its deref source `index`."""
    deref = instr.deref(index)
    location = locations.of(deref)
    op = instr.op
    if op is LOAD_DEREF or op is STORE_DEREF or op is COPY_DEREF or op.flags & ATOMIC:
        return span_at(location, layout_of(deref.pointee).extent)
    return raw_span_at(location, memcpy_size(instr) if op is MEMCPY_DEREF else UNKNOWN_SIZE)


def is_span_certain(locations: Locations, instr: Intrinsic, index: int) -> bool:
    """Is `accessed_span` just what a load, store or copy names, and not only a bound on it?

    Even then a typed access skips padding, and a store the lanes that its mask leaves out.
    """
    deref = instr.deref(index)
    location = locations.of(deref)
    if instr.op is MEMCPY_DEREF:
        return location.has_known_bytes and memcpy_size(instr) != UNKNOWN_SIZE
    while location.has_wildcard:  # it spans the whole array
        parent = deref.parent
        assert parent is not None
        deref, location = parent, locations.of(parent)
    return layout_of(deref.pointee).is_whole or _is_alone_in_bound(location, deref.pointee)


def memcpy_size(memcpy: Intrinsic) -> int:
    size = constant_int(memcpy.srcs[2])
    return UNKNOWN_SIZE if size is None or size < 0 else min(size, UNKNOWN_SIZE)


def has_overlapping_bounds(type: Type) -> bool:
    """May a stated offset or stride put one part within the bound on a specializable array?"""
    if layout_of(type).is_whole:
        return False
    parts = _uncounted_parts(type)
    return _has_specializable(parts) and any(_places_parts(part) for part in parts)


def _is_alone_in_bound(location: Location, type: Type) -> bool:
    """Where no offset is stated, the layout gives a specializable array all of its bound."""
    if not _has_specializable(_uncounted_parts(type)):
        return True
    variable = location.root.variable
    return not (variable is None or location.is_punned or has_overlapping_bounds(variable.type))


def _uncounted_parts(type: Type) -> list[Type]:
    """The type and its parts at any depth, leaving out those whose size is fully known."""
    found = [type]
    seen = {type}
    for outer in found:
        count = len(outer.members) if outer.kind == STRUCT else int(outer.kind == ARRAY)
        for index in range(count):
            part = outer.part(index)
            if part not in seen and not layout_of(part).is_whole:
                seen.add(part)
                found.append(part)
    return found


def _has_specializable(parts: list[Type]) -> bool:
    return any(part.length_spec is not None for part in parts)


def _places_parts(type: Type) -> bool:
    if type.kind == ARRAY:
        return type.stride != 0 and not layout_of(type.element).is_whole
    return len(type.members) > 1 and any(member.offset != NO_OFFSET for member in type.members)


def lane_spans(location: Location, type: Type, mask: int) -> list[Span]:
    """The bytes of each lane of a vector that is in `mask`."""
    step, size = layout_of(type).step, lane_bytes(type)
    offsets = [location.offset + lane * step for lane in lanes_in(mask)]
    return [span_at(location.moved(location.frame, offset), size) for offset in offsets]
