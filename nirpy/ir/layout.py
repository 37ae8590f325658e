"""Where the bytes of a type lie.

Offsets and strides that a type states always win. The rest follows OpenCL's rules, the *natural*
layout. Types with no bytes of their own (bools, handles, open structs, specializable lengths) get
abstract slots, which tell parts apart but mean nothing to a cast.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.errors import LimitError
from nirpy.ir.modes import BLOCK_MODES, CONSTANT, GENERIC_MODES
from nirpy.ir.types import (
    ARRAY,
    MATRIX,
    NO_OFFSET,
    POINTER,
    STRUCT,
    UNSIZED,
    VECTOR,
    Type,
)
from nirpy.ir.values import Const
from nirpy.limits import MAX_ARRAY_LENGTH, MAX_TYPE_DEPTH

HANDLE_BYTES: Final = 8
BOOL_BYTES: Final = 4
_CARRIED_VECTORS: Final = ("opaque_vector", "opaque_long_vector", "opaque_matrix")


@final
class Layout:
    def __init__(self, size: int, align: int) -> None:
        self.size = size  # with tail padding: the step of an array without a stride
        self.align = align
        self.extent = size  # one past the last byte that an access touches
        self.step = 0  # between lanes, columns or elements
        self.offsets: list[int] = []  # of members
        self.is_ascending = True  # each member starts where the one before has ended, or later
        self.is_dense = True  # an access touches every byte below `extent`
        self.is_concrete = True  # there are no abstract slots
        self.is_explicit = True  # every offset and stride is stated
        self.is_whole = True  # all parts are known and counted, so the type can be split
        self.is_numeric = True  # there are no handles or pointers
        self.holds_open_struct = False
        self.leaves = 1  # vectors, pointers and handles in all
        self.leaf_types: dict[Type, None] = {}  # each distinct one
        self.alike: set[Type] = set()  # large types that `same_structure` has matched with this one
        self.access = 0  # the qualifiers of all members, at any depth

    def offset(self, index: int) -> int:
        return self.offsets[index] if self.offsets else index * self.step

    def include(self, part: Layout) -> None:
        self.is_dense = self.is_dense and part.is_dense
        self.is_concrete = self.is_concrete and part.is_concrete
        self.is_explicit = self.is_explicit and part.is_explicit
        self.is_whole = self.is_whole and part.is_whole
        self.is_numeric = self.is_numeric and part.is_numeric
        self.holds_open_struct = self.holds_open_struct or part.holds_open_struct
        self.leaf_types.update(part.leaf_types)
        self.access |= part.access


def layout_of(type: Type) -> Layout:
    return type.cached_layout or _measure(type, 0)


def has_known_bytes(type: Type, modes: int, natural_layout: bool) -> bool:
    """Is `layout_of` the real layout in this memory, so that a cast may rely on it?"""
    layout = layout_of(type)
    if not layout.is_concrete:
        return False
    return layout.is_explicit or (natural_layout and not modes & BLOCK_MODES)


def pointer_stride(pointer: Type) -> int:
    """The bytes that `deref_ptr_as_array` steps over for each index."""
    return pointer.stride or layout_of(pointer.element).size


def lane_bytes(type: Type) -> int:
    return BOOL_BYTES if type.bit_size == 1 else type.bit_size >> 3


def round_up(value: int, multiple: int) -> int:
    return (value + multiple - 1) // multiple * multiple


def _measure(type: Type, depth: int) -> Layout:
    layout = type.cached_layout
    if layout is not None:
        return layout
    if depth > MAX_TYPE_DEPTH:
        raise LimitError(f"type {type!r} contains itself, or nests past {MAX_TYPE_DEPTH} levels")
    if type.kind in (VECTOR, POINTER):
        layout = _measure_lanes(type)
    elif type.kind in (MATRIX, ARRAY):
        layout = _measure_elements(type, _measure(type.element, depth + 1))
    elif type.kind == STRUCT:
        layout = _measure_members(type, depth)
    else:
        size = _carried_number_bytes(type) or HANDLE_BYTES
        layout = Layout(size, min(size, HANDLE_BYTES))
        layout.is_concrete = layout.is_numeric = False
    if not type.is_aggregate:
        layout.leaf_types[type] = None
    type.cached_layout = layout
    return layout


def _carried_number_bytes(type: Type) -> int:
    """The size of a number without a model, such as a bfloat16, or of a vector of them; else 0.

    They lie at stated offsets in buffers, where a handle's slot would cover their neighbours.
    A specializable count of lanes is taken for one, which tells them apart just as well.
    """
    first, second = (*type.operands, None, None)[:2]
    if type.name in ("opaque_float", "opaque_int") and isinstance(first, int):
        return (first + 7) >> 3
    if type.name not in _CARRIED_VECTORS or not isinstance(first, Type):
        return 0
    count = second.lanes[0] if isinstance(second, Const) and second.lanes else second
    return layout_of(first).size * (count if isinstance(count, int) else 1)


def _measure_lanes(type: Type) -> Layout:
    lane = lane_bytes(type)
    size = lane * (4 if type.components == 3 else type.components)
    layout = Layout(size, size)
    layout.step = type.stride if type.kind == VECTOR and type.stride else lane
    layout.extent = layout.step * (type.components - 1) + lane
    layout.is_dense = layout.step == lane
    layout.is_concrete = type.bit_size != 1
    if type.kind == POINTER:
        layout.is_numeric = False
        layout.is_concrete = not type.space.modes & ~(GENERIC_MODES | CONSTANT)
    return layout


def _measure_elements(type: Type, element: Layout) -> Layout:
    counted = type.length != UNSIZED and type.length_spec is None
    length = type.length if counted else MAX_ARRAY_LENGTH
    step = type.stride or element.size
    size = step * length
    if type.row_major and type.stride:
        step, size = lane_bytes(type.element), type.stride * type.element.components
    layout = Layout(size, element.align)
    layout.include(element)
    layout.step = step
    layout.extent = max(0, step * (length - 1) + element.extent)
    layout.leaves = length * element.leaves
    layout.is_dense = layout.is_dense and (step == element.extent or length == 1)
    layout.is_explicit = layout.is_explicit and type.stride != 0
    layout.is_concrete = layout.is_concrete and type.length_spec is None
    layout.is_whole = layout.is_whole and counted
    return layout


def _measure_members(type: Type, depth: int) -> Layout:
    layout = Layout(0, 1)
    layout.leaves = 0
    end = 0
    for member in type.members:
        part = _measure(member.type, depth + 1)
        align = 1 if type.packed else part.align
        offset = round_up(end, align) if member.offset == NO_OFFSET else member.offset
        layout.include(part)
        layout.offsets.append(offset)
        layout.access |= member.access
        layout.leaves += part.leaves
        layout.is_explicit = layout.is_explicit and member.offset != NO_OFFSET
        layout.is_dense = layout.is_dense and offset == layout.extent
        layout.is_ascending = layout.is_ascending and offset >= layout.extent
        layout.align = max(layout.align, align)
        layout.extent = max(layout.extent, offset + part.extent)
        end = max(end, offset + part.size)
    if type.is_open:
        # One more slot stands for the members that the dump never showed.
        end = layout.extent = end + HANDLE_BYTES
        layout.is_concrete = layout.is_explicit = layout.is_whole = layout.is_dense = False
        layout.is_numeric, layout.holds_open_struct = False, True
    layout.size = round_up(end, layout.align)
    return layout
