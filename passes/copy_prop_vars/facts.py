"""What is known about memory: for each frame, disjoint byte ranges in order."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from nirpy.analysis.aliasing import Span
from nirpy.analysis.locations import Frame
from nirpy.ir import Deref, Instr, Join, Type, Value
from nirpy.ir.instructions import NO_INDICES
from nirpy.ir.numbers import count_up_to

if TYPE_CHECKING:
    from sortedcontainers import SortedList

# A plain list is quicker than a SortedList until an edit has to move this much of it.
MAX_MOVED_TAIL: Final = 4096


@final
class Copy:
    """Bytes were copied, and the original may still be there."""

    def __init__(
        self, destination: Deref, source: Deref, source_span: Span, reader: Instr, time: int
    ) -> None:
        self.destination = destination
        self.source = source
        self.source_span = source_span
        self.reader = reader  # what read the source
        self.time = time  # and when
        self.is_bytewise = False
        # The memory operands of the read, which a load that takes its place must have too.
        self.align = 0
        self.access = 0
        self.indices = NO_INDICES


@final
class Contents:
    """A value laid out as `type` at `origin`, a copy, or both. `instr` is what put it there."""

    def __init__(self, type: Type, origin: int, value: Value | None, instr: Instr | None) -> None:
        self.type = type
        self.origin = origin
        self.value = value
        self.instr = instr
        self.copy: Copy | None = None
        # A phi that nobody has asked for yet: what each edge of `join` brings.
        self.join: Join | None = None
        self.incoming: list[Fact] = []
        self.merge_depth = 0


@final
class Fact:
    """Immutable: `span` held its share of `contents` at `time`."""

    def __init__(self, span: Span, contents: Contents, time: int) -> None:
        self.span = span
        self.contents = contents
        self.time = time

    def narrowed(self, start: int, end: int, time: int) -> Fact:
        old = self.span
        direct = old.frame is old.frame.root.frame
        span = Span(
            old.frame, start, end, start if direct else old.low, end if direct else old.high
        )
        return Fact(span, self.contents, time)


@final
class Cell:
    """The place of the fact that starts at one offset. Branches undo cells, not tables."""

    def __init__(self, table: FactTable, start: int) -> None:
        self.table = table
        self.start = start
        self.fact: Fact | None = None

    def set(self, fact: Fact | None) -> None:
        if fact is None and self.fact is not None:
            self.table.forget_start(self.start)
        elif fact is not None and self.fact is None:
            self.table.add_start(self.start)
        self.fact = fact


@final
class FactTable:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.cells: dict[int, Cell] = {}
        self.starts: list[int] = []  # of the cells with a fact, until `many_starts` takes over
        self.many_starts: SortedList[int] | None = None

    def cell(self, start: int) -> Cell:
        found = self.cells.get(start)
        if found is None:
            found = self.cells[start] = Cell(self, start)
        return found

    def overlapping(self, start: int, end: int, limit: int = -1) -> list[Fact]:
        """The facts that touch these bytes, in order; at most `limit` if that is given."""
        cell = self.cells.get(start)
        if cell is not None and cell.fact is not None and cell.fact.span.end >= end:
            return [cell.fact]
        found: list[Fact] = []
        index = max(self._count_up_to(start) - 1, 0)
        many = self.many_starts
        count = len(self.starts) if many is None else len(many)
        while index < count and len(found) != limit:
            fact = self.cells[self.starts[index] if many is None else many[index]].fact
            assert fact is not None
            if fact.span.start >= end:
                break
            if fact.span.end > start:
                found.append(fact)
            index += 1
        return found

    def add_start(self, start: int) -> None:
        index = self._index_for_edit(start)
        if self.many_starts is not None:
            self.many_starts.add(start)
        else:
            self.starts.insert(index, start)

    def forget_start(self, start: int) -> None:
        index = self._index_for_edit(start)
        if self.many_starts is not None:
            self.many_starts.remove(start)
        else:
            self.starts.pop(index - 1)

    def _index_for_edit(self, start: int) -> int:
        """Where `start` belongs in the plain list. An edit that would be slow there ends it."""
        if self.many_starts is not None:
            return 0
        index = self._count_up_to(start)
        if len(self.starts) - index > MAX_MOVED_TAIL:
            from sortedcontainers import SortedList

            self.many_starts, self.starts = SortedList(self.starts), []
        return index

    def _count_up_to(self, start: int) -> int:
        if self.many_starts is not None:
            return self.many_starts.bisect_right(start)
        return count_up_to(self.starts, start)
