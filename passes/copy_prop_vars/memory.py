"""The state of memory at one point of the walk: facts, logs of writes, and a trail to undo both."""

from __future__ import annotations

from typing import final

from nirpy.analysis.aliasing import Span, aliasing_modes, may_overlay
from nirpy.analysis.locations import Frame, Root
from nirpy.ir import Instr
from nirpy.ir.modes import ALL_MODES
from nirpy.passes.copy_prop_vars.facts import Cell, Contents, Copy, Fact, FactTable
from nirpy.passes.copy_prop_vars.writes import Log, Write, write_from_outside, write_within_root


@final
class Changes:
    """How the state on one edge differs from that where its construct began."""

    def __init__(self) -> None:
        self.facts: dict[Cell, Fact | None] = {}
        self.logs: dict[Log, Write | None] = {}


@final
class Memory:
    def __init__(self) -> None:
        self.time = 0
        self.tables: dict[Frame, FactTable] = {}
        self.root_logs: dict[Root, Log] = {}
        self.named_log = Log()  # writes to variables, which only pointers can also reach
        self.wild_log = Log()  # writes that may reach any root of their modes
        self.reset_log = Log()  # writes to everything, isolated locals too
        self.release_log = Log()  # after these, others may overwrite the source of a copy
        self.open_constructs = 0
        self.cell_trail: list[Cell] = []
        self.old_facts: list[Fact | None] = []
        self.log_trail: list[Log] = []
        self.old_writes: list[Write | None] = []

    def tick(self) -> int:
        self.time += 1
        return self.time

    # Queries

    def overlapping(self, span: Span, limit: int = -1) -> list[Fact]:
        """The facts in the span's frame that touch it. Each may be stale: ask `ended_by`."""
        table = self.tables.get(span.frame)
        return [] if table is None else table.overlapping(span.start, span.end, limit)

    def ended_by(self, fact: Fact, edge: Changes | None = None) -> Write | None:
        return self.written_since(fact.span, fact.time, True, edge)

    def source_ended_by(self, copy: Copy) -> Write | None:
        span = copy.source_span
        release = write_from_outside(self.release_log.latest, span.frame.root, copy.time)
        return release or self.written_since(span, copy.time, False, None)

    def written_since(
        self, span: Span, time: int, exact: bool, edge: Changes | None
    ) -> Write | None:
        root = span.frame.root
        if root.is_read_only:
            return None
        own = self.root_logs.get(root)
        write = None if own is None else write_within_root(_latest(own, edge), span, time, exact)
        if write is None:
            write = write_from_outside(_latest(self.reset_log, edge), root, time)
        if write is None and not root.is_isolated:
            write = write_from_outside(_latest(self.wild_log, edge), root, time)
            if write is None and root.variable is None:
                write = write_from_outside(_latest(self.named_log, edge), root, time)
        return write

    # Updates

    def learn(self, span: Span, contents: Contents) -> None:
        """Record what is in `span`, in place of what was known about it."""
        if span.start >= span.end:
            return
        table = self.tables.get(span.frame)
        if table is None:
            table = self.tables[span.frame] = FactTable(span.frame)
        else:
            self._erase(table, span)
        self.set_cell(table.cell(span.start), Fact(span, contents, self.tick()))

    def write(self, span: Span, instr: Instr) -> None:
        frame = span.frame
        root = frame.root
        table = self.tables.get(frame)
        if table is not None:
            self._erase(table, span)
        log = self.root_logs.get(root)
        if log is None:
            log = self.root_logs[root] = Log()
        time = self.tick()
        self._append(log, Write(instr, span, root.modes, frame, time))
        if not root.is_isolated:
            variable = root.variable
            is_wild = variable is None or may_overlay(variable)
            write = Write(instr, span, aliasing_modes(root.modes), root, time)
            self._append(self.wild_log if is_wild else self.named_log, write)

    def write_modes(self, modes: int, instr: Instr) -> None:
        self._append(self.wild_log, Write(instr, None, aliasing_modes(modes), None, self.tick()))

    def release(self, modes: int, instr: Instr) -> None:
        self._append(self.release_log, Write(instr, None, modes, None, self.tick()))

    def write_everything(self, instr: Instr) -> None:
        self._append(self.reset_log, Write(instr, None, ALL_MODES, None, self.tick()))

    def _append(self, log: Log, write: Write) -> None:
        self.set_log(log, write.follow(log.latest))

    def _erase(self, table: FactTable, span: Span) -> None:
        for fact in table.overlapping(span.start, span.end):
            old = fact.span
            before = (
                fact.narrowed(old.start, span.start, fact.time) if old.start < span.start else None
            )
            self.set_cell(table.cell(old.start), before)
            if old.end > span.end:
                self.set_cell(table.cell(span.end), fact.narrowed(span.end, old.end, fact.time))

    # The trail

    def set_cell(self, cell: Cell, fact: Fact | None) -> None:
        if self.open_constructs:
            self.cell_trail.append(cell)
            self.old_facts.append(cell.fact)
        cell.set(fact)

    def set_log(self, log: Log, write: Write | None) -> None:
        if self.open_constructs:
            self.log_trail.append(log)
            self.old_writes.append(log.latest)
        log.latest = write

    def mark(self) -> tuple[int, int]:
        return len(self.cell_trail), len(self.log_trail)

    def count_since(self, mark: tuple[int, int]) -> int:
        return len(self.cell_trail) - mark[0] + len(self.log_trail) - mark[1]

    def changes_since(self, mark: tuple[int, int]) -> Changes:
        changes = Changes()
        for index in range(mark[0], len(self.cell_trail)):
            cell = self.cell_trail[index]
            changes.facts[cell] = cell.fact
        for index in range(mark[1], len(self.log_trail)):
            log = self.log_trail[index]
            changes.logs[log] = log.latest
        return changes

    def undo(self, mark: tuple[int, int]) -> None:
        while len(self.cell_trail) > mark[0]:
            self.cell_trail.pop().set(self.old_facts.pop())
        while len(self.log_trail) > mark[1]:
            self.log_trail.pop().latest = self.old_writes.pop()


def _latest(log: Log, edge: Changes | None) -> Write | None:
    return log.latest if edge is None else edge.logs.get(log, log.latest)
