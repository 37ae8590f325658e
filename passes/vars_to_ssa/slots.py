"""Cuts a variable into the slots that its accesses call for."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.offsets import part_at
from nirpy.ir import Intrinsic, Shader, Type, Value, Variable
from nirpy.ir.layout import layout_of
from nirpy.ir.ssa import Slot
from nirpy.ir.types import STRUCT, U8
from nirpy.ir.values import LITERAL_KINDS

MAX_PARTS: Final = 256  # slots that one access may span
# A variable stays in memory if its accesses span more parts than this in all.
PARTS_PER_ACCESS: Final = 16
SPARE_PARTS: Final = 1024


@final
class Access:
    """A load or store of the `type` at `start`."""

    def __init__(self, instr: Intrinsic, type: Type, start: int, is_punned: bool) -> None:
        self.instr = instr
        self.type = type
        self.start = start
        self.end = start + layout_of(type).extent
        self.is_punned = is_punned
        self.cells: list[Cell] = []  # those that it overlaps, in order


@final
class Cell:
    """The part of a variable that one slot stands for."""

    def __init__(self, type: Type, start: int, value: Value) -> None:
        self.type = type
        self.start = start
        self.end = start + layout_of(type).extent
        self.slot = Slot(type.value, value)


@final
class Candidate:
    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        self.accesses: list[Access] = []
        self.copies: list[Intrinsic] = []
        self.hints: list[Intrinsic] = []  # lifetime markers
        self.cells: list[Cell] = []
        self.is_promotable = True


@final
class Carver:
    def __init__(self, candidate: Candidate, shader: Shader) -> None:
        self.candidate = candidate
        self.shader = shader
        self.fits = True
        self.parts_left = PARTS_PER_ACCESS * len(candidate.accesses) + SPARE_PARTS

    def carve(self, type: Type, start: int, accesses: list[Access], initial: Value | None) -> None:
        """Make the cells of the part at `start`, which all of `accesses` overlap."""
        layout = layout_of(type)
        end = start + layout.extent
        if not type.is_aggregate or _all_cover(accesses, start, end):
            self._add(Cell(type, start, initial or self.shader.undef(type.value)), accesses)
            return
        if (not layout.is_whole and type.kind != STRUCT) or type.row_major:
            self.fits = False
            return
        by_part: dict[int, list[Access]] = {}
        for access in accesses:
            for index in self._parts_touched(type, access.start - start, access.end - start):
                by_part.setdefault(index, []).append(access)
            if not self.fits:
                return
        for index in sorted(by_part):
            part = None
            if initial is not None and not initial.kind & LITERAL_KINDS:
                self.fits = False
            elif initial is not None:
                part = self.shader.constant_part(initial, index)
            self.carve(type.part(index), start + layout.offset(index), by_part[index], part)

    def _parts_touched(self, type: Type, start: int, end: int) -> list[int]:
        layout = layout_of(type)
        first = part_at(type, start)
        if first >= 0 and end <= layout.offset(first) + layout_of(type.part(first)).extent:
            return [first]
        if type.kind == STRUCT:
            self.fits = self.fits and layout.is_whole
            indices = range(len(type.members))
        else:
            step = max(layout.step, 1)
            indices = range(max(start // step, 0), min(type.length, (end + step - 1) // step))
        self.parts_left -= len(indices)
        if len(indices) > MAX_PARTS or self.parts_left < 0:
            self.fits = False
            return []
        return [
            index
            for index in indices
            if start < layout.offset(index) + layout_of(type.part(index)).extent
            and layout.offset(index) < end
        ]

    def _add(self, cell: Cell, accesses: list[Access]) -> None:
        variable = self.candidate.variable
        cell.slot.name, cell.slot.flags = variable.name, variable.flags
        self.candidate.cells.append(cell)
        for access in accesses:
            access.cells.append(cell)
            self.fits = self.fits and len(access.cells) <= MAX_PARTS

    def fill_padding(self) -> None:
        """Give cells to the bytes between members that a cast reaches, and order all by offset."""
        accesses = self.candidate.accesses
        padding: dict[int, Cell] = {}
        for access in accesses:
            if access.is_punned:
                for offset in _gaps(access):
                    padding[offset] = padding.get(offset) or self._padding_cell(offset)
                    access.cells.append(padding[offset])
                    self.fits = self.fits and len(access.cells) <= MAX_PARTS
                    if not self.fits:
                        return
        self.candidate.cells.extend(padding.values())
        for access in accesses:
            access.cells.sort(key=lambda cell: cell.start)

    def _padding_cell(self, offset: int) -> Cell:
        initialized = self.candidate.variable.initializer is not None
        return Cell(U8, offset, self.shader.zero(U8) if initialized else self.shader.undef(U8))


def _all_cover(accesses: list[Access], start: int, end: int) -> bool:
    for access in accesses:
        if access.is_punned or access.start > start or access.end < end:
            return False
    return True


def _gaps(access: Access) -> list[int]:
    gaps: list[int] = []
    position = access.start
    for cell in sorted(access.cells, key=lambda cell: cell.start):
        gaps.extend(range(position, min(cell.start, position + MAX_PARTS + 1)))
        position = max(position, cell.end)
    gaps.extend(range(position, min(access.end, position + MAX_PARTS + 1)))
    return gaps
