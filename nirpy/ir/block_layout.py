"""Gives a type the offsets and strides of a layout rule: std140, std430, scalar or OpenCL.

The rules differ only in how vectors are aligned and in what is rounded up, so one routine serves
them all. An offset or a stride that the type already states is kept, and the members after it
follow on from there.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.errors import UsageError
from nirpy.ir import types
from nirpy.ir.layout import HANDLE_BYTES, lane_bytes, round_up
from nirpy.ir.types import ARRAY, MATRIX, NO_OFFSET, POINTER, STRUCT, VECTOR, Member, Type

__all__ = ["RULES", "with_layout", "without_layout"]

RULES: Final = ("std140", "std430", "scalar", "opencl")


def with_layout(type: Type, rule: str) -> Type:
    """`type` with every offset and stride stated. Structs that gain any are new types.

    A matrix stays row major or column major. An array of blocks gets no stride, since each of
    its elements is a buffer of its own.
    """
    if rule not in RULES:
        raise UsageError(f"there is no layout {rule!r}; choose from {', '.join(RULES)}")
    return _Placer(rule).place(type).type


def without_layout(type: Type, known: dict[Type, Type] | None = None) -> Type:
    """The type of the same structure with no offset or stride, as a local variable needs it.

    Calls that share `known` give the same new struct for each old one.
    """
    structs = {} if known is None else known
    if type.kind == ARRAY:
        return types.array(without_layout(type.element, structs), type.length, 0, type.length_spec)
    if type.kind != STRUCT or type.is_open:
        return type.value
    if type not in structs:
        members = [Member(old.name, without_layout(old.type, structs)) for old in type.members]
        changed = type.is_block or _with_members(type, members) is not type
        structs[type] = types.struct(type.name, members) if changed else type
    return structs[type]


@final
class _Placed:
    def __init__(self, type: Type, size: int, align: int) -> None:
        self.type = type
        self.size = size  # how far the next member must keep away
        self.align = align


@final
class _Placer:
    def __init__(self, rule: str) -> None:
        self.rule = rule
        self.aggregate_align = 16 if rule == "std140" else 1
        self.pads_tails = rule != "scalar"
        self.structs: dict[Type, _Placed] = {}

    def place(self, type: Type) -> _Placed:
        if type.kind in (VECTOR, POINTER):
            return self._lanes(type, type.components)
        if type.kind == MATRIX:
            return self._matrix(type)
        if type.kind == ARRAY:
            return self._array(type, self.place(type.element))
        if type.kind != STRUCT:
            return _Placed(type, HANDLE_BYTES, HANDLE_BYTES)
        if type not in self.structs:
            self.structs[type] = self._struct(type)
        return self.structs[type]

    def _lanes(self, type: Type, count: int) -> _Placed:
        lane = lane_bytes(type)
        room = lane * (4 if count == 3 else count)
        size = room if self.rule == "opencl" else lane * count
        return _Placed(type, size, lane if self.rule == "scalar" else room)

    def _matrix(self, type: Type) -> _Placed:
        """A matrix lies as an array of its columns, or of its rows."""
        column = type.element.value
        rows, columns = column.components, type.length
        line = self._lanes(column, columns if type.row_major else rows)
        align = max(line.align, self.aggregate_align)
        stride = type.stride or round_up(line.size, align)
        made = types.matrix(column, columns, stride, type.row_major)
        return _Placed(made, stride * (rows if type.row_major else columns), align)

    def _array(self, type: Type, element: _Placed) -> _Placed:
        align = max(element.align, self.aggregate_align)
        stride = type.stride or round_up(element.size, align)
        size = stride * max(type.length, 1)
        if not self.pads_tails:
            size -= stride - element.size
        stated = type.stride if types.without_arrays(type).is_block else stride
        made = types.array(element.type, type.length, stated, type.length_spec)
        return _Placed(made, size, align)

    def _struct(self, type: Type) -> _Placed:
        if type.is_open:
            raise UsageError(f"struct {type.name} is open: it has members that are not known")
        members: list[Member] = []
        align = 1 if type.packed else self.aggregate_align
        cursor = end = 0
        for member in type.members:
            part = self.place(member.type)
            needed = 1 if type.packed else part.align
            offset = round_up(cursor, needed) if member.offset == NO_OFFSET else member.offset
            members.append(
                Member(member.name, part.type, offset, member.access, member.decorations)
            )
            cursor = offset + part.size
            end, align = max(end, cursor), max(align, needed)
        size = round_up(end, align) if self.pads_tails else end
        return _Placed(_with_members(type, members), size, align)


def _with_members(old: Type, members: list[Member]) -> Type:
    if all(a.type is b.type and a.offset == b.offset for a, b in zip(old.members, members)):
        return old
    return types.struct_like(old, members)
