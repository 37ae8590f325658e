"""Byte ranges of memory, and whether two of them may overlap.

Storage buffers, images and pointers into device memory may all be one memory, whether or not
they are read-only, unless one of two bindings is restrict. As in Mesa, nothing that the shader
writes changes a uniform buffer.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.locations import FAR, Frame, Location, Locations, Root
from nirpy.ir import Deref, Variable
from nirpy.ir.modes import (
    BUFFER_MODES,
    FUNCTION_TEMP,
    GLOBAL,
    OTHER,
    RAY_HIT_ATTRIB,
    RESTRICT,
    SHARED,
)
from nirpy.ir.values import CONST, PARAM, constant_int

UNKNOWN_SIZE: Final = FAR


@final
class Span:
    """Bytes `start` to `end` of a frame, which lie within `low` to `high` of its root."""

    def __init__(self, frame: Frame, start: int, end: int, low: int, high: int) -> None:
        self.frame = frame
        self.start = start
        self.end = end
        self.low = low
        self.high = high


def span_at(location: Location, size: int) -> Span:
    """All the bytes that an access of `size` may touch. A wildcard's is its whole array."""
    start, frame = location.offset, location.frame
    if frame is frame.root.frame:
        return Span(frame, start, start + size, start, start + size)
    if location.has_wildcard:
        return Span(frame.root.frame, location.low, location.high, location.low, location.high)
    return Span(frame, start, start + size, location.low, location.high)


def raw_span_at(location: Location, size: int) -> Span:
    """Like `span_at` for a count of real bytes, which need not respect the pointee's bounds."""
    if not location.has_known_bytes or size == UNKNOWN_SIZE:
        return Span(location.root.frame, -FAR, FAR, -FAR, FAR)
    span = span_at(location, size)
    if not location.is_direct:
        span.low, span.high = -FAR, FAR
    return span


def on_any_trip(span: Span) -> Span:
    """The bytes that it may cover, whatever its run-time indices are."""
    return Span(span.frame.root.frame, span.low, span.high, span.low, span.high)


def may_overlap(one: Span, other: Span) -> bool:
    """While each index keeps its value. Across the trips of a loop, widen one by `on_any_trip`."""
    if one.frame is other.frame:
        return one.start < other.end and other.start < one.end
    if one.frame.root is other.frame.root:
        return one.low < other.high and other.low < one.high
    return roots_may_alias(one.frame.root, other.frame.root)


def are_apart(locations: Locations, one: Deref, other: Deref) -> bool:
    """Are the two addresses in different objects, whatever their offsets?"""
    left, right = locations.of(one).root, locations.of(other).root
    return left is not right and not roots_may_alias(left, right)


def aliasing_modes(modes: int) -> int:
    return modes | BUFFER_MODES if modes & BUFFER_MODES else modes


def roots_may_alias(one: Root, other: Root) -> bool:
    """May a write through one of two distinct roots change what the other reads?"""
    if one.is_isolated or other.is_isolated or not aliasing_modes(one.modes) & other.modes:
        return False
    first, second = one.variable, other.variable
    if first is not None and second is not None:
        if first is second:
            return not (one.is_restrict and other.is_restrict and _are_two_buffers(one, other))
        return _variables_may_alias(first, second)
    if first is None and second is None:
        apart = (one.is_restrict or other.is_restrict) and one.pointer is not other.pointer
        return not (apart and _is_parameter(one) and _is_parameter(other))
    # A parameter was computed before this function's locals existed.
    named, unnamed = (other, one) if first is None else (one, other)
    return not (named.modes == FUNCTION_TEMP and _is_parameter(unnamed))


def _is_parameter(root: Root) -> bool:
    return root.pointer is not None and root.pointer.kind == PARAM


def _are_two_buffers(one: Root, other: Root) -> bool:
    left, right = one.pointer, other.pointer
    if left is None or right is None or left.kind != CONST or right.kind != CONST:
        return False
    return constant_int(left) != constant_int(right)


def _variables_may_alias(one: Variable, other: Variable) -> bool:
    if one.mode == GLOBAL and other.mode == GLOBAL and one.binding < 0 and other.binding < 0:
        return False  # the program's own storage, which no host binds
    if one.mode & BUFFER_MODES:
        return bindings_may_alias(one, other)
    return may_overlay(one) and may_overlay(other)


def bindings_may_alias(one: Variable, other: Variable) -> bool:
    """May the host give two variables the same buffer or texture?"""
    if not (one.access | other.access) & RESTRICT:
        return True
    same_set = one.descriptor_set == other.descriptor_set
    return same_set and one.binding == other.binding and one.binding >= 0


def may_overlay(variable: Variable) -> bool:
    """May the variable be another name for the memory of a second one?"""
    if variable.mode == SHARED:
        return variable.type.is_block or variable.type.is_open
    return bool(variable.mode & (BUFFER_MODES | RAY_HIT_ATTRIB | OTHER))
