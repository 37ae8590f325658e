"""Run a loop on terms: trip by trip if its trips can be counted, or else once for all trips.

For the second, whatever the loop changes becomes a variable at its head. Memory that it writes only
at addresses that do not change is cut into cells, each a variable like a phi. So it makes no
difference whether a program keeps a value in memory or in a register. What the loop writes is
found by running it, until a run writes nothing that was taken to be unchanged.
"""

from __future__ import annotations

from typing import Final

from nirpy.ir.control import Construct, Exit, If, Jump, Loop, nested_instructions
from nirpy.ir.instructions import Instr
from nirpy.ir.values import Const
from nirpy.prover.execution import Edge, Edges, Executor
from nirpy.prover.memory import Site
from nirpy.prover.pointers import as_lanes
from nirpy.prover.run import RACE, Carried, Cell, Data, Footprint, Hazard, Recurrence, Run
from nirpy.prover.terms import Term
from nirpy.prover.values import flattened, shaped
from nirpy.prover.world import Region

_MAX_CELLS: Final = 256


class _Outline:
    def __init__(self, loop: Loop) -> None:
        inside = nested_instructions(loop)
        members = {loop, *inside}
        self.results = [i for i in inside if i.use_count and not members.issuperset(i.users())]
        self.tests: set[Construct] = set()  # the branches with an arm that leaves
        for instr in inside:
            leaves = isinstance(instr, Exit) or (
                isinstance(instr, Jump)
                and (instr.join is loop.exit or instr.join.owner not in members)
            )
            owner = instr.body.owner if leaves and instr.body else None
            if isinstance(owner, If) and not isinstance(owner.srcs[0], Const):
                self.tests.add(owner)


class LoopExecutor(Executor):
    """A loop whose test is known for up to `unroll` trips is unrolled. With a `bound`, any other
    is unrolled that often, and must have ended by then. If it `guards` loops, a run that leaves in
    the first trip passes the loop by, as it does behind a copy of the loop's test."""

    def __init__(self, run: Run, unroll: int, bound: int = 0, guards: bool = False) -> None:
        super().__init__(run)
        self.unroll = unroll
        self.bound = bound
        self.guards = guards
        self.could_unroll_more = False
        self.outlines: dict[Loop, _Outline] = {}
        self.uncounted: set[object] = set()
        self.trips: tuple[int, ...] = ()  # of the loops that are being unrolled
        self.footprints: dict[int, Footprint] = {}

    def loop(self, loop: Loop) -> None:
        run, outer, written = self.run, self.pending, self.run.written
        if loop not in self.outlines:
            self.outlines[loop] = _Outline(loop)
        values = [self.value(phi.srcs[loop.head.edges.index(loop)]) for phi in loop.head.phis()]
        entry = Edge(run.guard, run.state, values)
        run.written, exits = {}, None
        if (self.calls, loop) not in self.uncounted:
            exits = self._unrolled(loop, entry)
        if exits is None:
            self.uncounted.add((self.calls, loop))
            exits = self._guarded(loop, entry) if self.guards else self._for_all_trips(loop, entry)
        _include(written, run.written)
        self.pending, run.written = outer, written
        for target, edges in exits.items():
            outer.setdefault(target, []).extend(edges)

    def _trip(self, loop: Loop, start: Edge) -> tuple[Edge | None, Edges]:
        """The edge to the next trip, and those that leave."""
        run, phis = self.run, loop.head.phis()
        for result in self.outlines[loop].results:
            self.values.pop(result, None)
        run.guard, run.state, self.pending = start.guard, dict(start.state), {}
        self.values.update(zip(phis, start.values))
        self.body(loop.bodies[0])
        if self.arrive(loop.latch):
            self.body(loop.bodies[1])
        again = self.pending.pop(loop.head, None)
        if again is None:
            return None, self.pending
        values = self.merge(again, [phi.type for phi in phis])
        return Edge(run.guard, run.state, values), self.pending

    def _records(self) -> list[list[object]]:
        run = self.run
        loops = run.nest[-1].inner if run.nest else run.loops
        return [run.hazards, run.promises, run.decisions, run.tests, loops]  # type: ignore[list-item]

    def _mark(self) -> list[int]:
        return [len(record) for record in self._records()]

    def _undo(self, mark: list[int]) -> None:
        for record, count in zip(self._records(), mark):
            del record[count:]

    # Trip by trip

    def _unrolled(self, loop: Loop, entry: Edge) -> Edges | None:
        run, t, outline, trips = self.run, self.t, self.outlines[loop], self.trips
        mark, start = self._mark(), entry
        exits: Edges = {}
        results: dict[Instr, list[tuple[Term, Data]]] = {}
        trip = open_trips = 0
        while True:
            self.trips = (*trips, trip)
            self.settled -= outline.tests
            again, leaving = self._trip(loop, start)
            self.trips = trips
            guard = t.or_(t.false, *[edge.guard for edges in leaving.values() for edge in edges])
            for target, edges in leaving.items():
                exits.setdefault(target, []).extend(edges)
            for result in outline.results if leaving else ():
                if result in self.values:
                    results.setdefault(result, []).append((guard, self.values[result]))
            if again is None:
                break
            start, trip = again, trip + 1
            is_counted = not self.settled.isdisjoint(outline.tests)
            open_trips += not is_counted
            if self.bound and (open_trips > self.bound or trip > self.unroll):
                run.guard, run.is_cut = again.guard, True
                run.avoid(t.true, "take more trips than the bound", again.guard)
                break
            if not self.bound and (open_trips or trip > self.unroll):
                self.could_unroll_more = self.could_unroll_more or is_counted
                self._undo(mark)
                return None
        for result, found in results.items():
            guard, value = found.pop()
            for condition, earlier in reversed(found):
                guard = t.either(condition, guard)
                value = self.chosen(t.given(condition, guard), earlier, value, result.type)
            self.values[result] = value
        return exits

    # Once for all trips

    def _guarded(self, loop: Loop, entry: Edge) -> Edges:
        mark, companies = self._mark(), self.run.companies
        trips, self.trips, count = self.trips, (*self.trips, -1), len(companies)
        again, exits = self._trip(loop, entry)
        self.trips = trips
        if again is None:
            return exits
        if not all([self.t.implies(guard, again.guard) for guard in companies[count:]]):
            self._undo(mark)  # those that leave take part in an operation with those that stay
            return self._for_all_trips(loop, entry)
        results = [x for x in self.outlines[loop].results if exits and x in self.values]
        early = [self.values[result] for result in results]
        for target, edges in self._for_all_trips(loop, entry._replace(guard=again.guard)).items():
            exits.setdefault(target, []).extend(edges)
        goes_on = self.t.given(again.guard, entry.guard)
        for result, value in zip(results, early):
            later = self.values.get(result, value)
            self.values[result] = self.chosen(goes_on, later, value, result.type)
        return exits

    def _for_all_trips(self, loop: Loop, entry: Edge) -> Edges:
        run, t, mark = self.run, self.t, self._mark()
        around = tuple([outer.number for outer in run.nest])
        number = run.world.loop_number((run.side, self.calls, self.trips, around, loop))
        footprint = self.footprints.setdefault(number, {})
        _include(footprint, _generalized(run.written, number))
        phis, may_trim = loop.head.phis(), True
        values = [
            shaped(phi.type, lambda n, width, phi=phi: t.variable(number, (phi, n), width))  # type: ignore[misc]
            for phi in phis
        ]
        while True:
            recurrence = Recurrence(loop, number, entry.guard, len(run.hazards))
            recurrence.counter = t.variable(number, "trip", 64)
            state, slots = self._head(entry, footprint, number)
            run.nest.append(recurrence)
            run.written = {}
            again, exits = self._trip(loop, Edge(entry.guard, state, values))
            run.nest.pop()
            written = _generalized(run.written, number)
            if not _include(footprint, written):
                if not may_trim or not _trim(footprint, written):
                    break
                may_trim = False
            self._undo(mark)
        # Outer loops must know of all that stands for a variable here, written or not.
        _include(run.written, footprint)
        last = again or Edge(t.false, state, values)
        counter = recurrence.counter
        carried = recurrence.carried = [Carried(counter, t.const(0, 64), t.plus(counter, 1))]
        for phi, *three in zip(phis, values, entry.values, last.values):
            lanes = [flattened(as_lanes(run, data, phi.type)) for data in three]
            carried += map(Carried, *lanes)
        for symbol, region, cell in slots:
            ends = [edge.state.get(region) or region.initial for edge in (entry, last)]
            carried.append(Carried(symbol, *[self._read(contents, cell) for contents in ends]))
        recurrence.repeats, recurrence.end = last.guard, len(run.hazards)
        self._records()[-1].append(recurrence)
        alive = last.state.get(run.world.alive, t.true)
        run.hazards.append(Hazard(last.guard, alive, "", None))
        if run.side:
            run.guard = entry.guard
            run.tested([each.symbol for each in carried])
        else:
            self._remember_writes(recurrence)
        return self._after_last_trip(exits, entry.guard)

    def _remember_writes(self, loop: Recurrence) -> None:
        """If any trip writes a place, it is A's to write after the loop too. A flag says so."""
        run, t = self.run, self.t
        sites: dict[tuple[Term, str], Term] = {}
        for race, guard, what, _ in run.hazards[loop.start : loop.end]:
            if race.loop < loop.number and race.op == "apply" and race.data[0] == RACE:
                sites[race, what] = t.either(sites.get((race, what), t.false), guard)
        for (race, what), guard in sites.items():
            flag = t.variable(loop.number, ("written if", guard), 1)
            if all([each.symbol is not flag for each in loop.carried]):
                loop.carried.append(Carried(flag, t.false, t.either(flag, guard)))
            run.avoid(race, what, t.both(loop.guard, flag))

    def _head(
        self, entry: Edge, footprint: Footprint, number: int
    ) -> tuple[dict[Region, Term], list[tuple[Term, Region, Cell | None]]]:
        t, state = self.t, dict(entry.state)
        slots: list[tuple[Term, Region, Cell | None]] = []
        for region, cells in footprint.items():
            if cells is None:
                state[region] = t.variable(number, region, region.initial.width)
                slots.append((state[region], region, None))
                continue
            contents = state.get(region) or region.initial
            for cell in sorted(cells, key=_position):
                root, offset, width, is_bool = cell
                symbol = t.variable(number, (region, cell), 1 if is_bool else width)
                contents = t.store(contents, Site(root, offset, None), t.resize(symbol, width))
                slots.append((symbol, region, cell))
            state[region] = contents
        return state, slots

    def _read(self, contents: Term, cell: Cell | None) -> Term:
        if cell is None:
            return contents
        value = self.t.load(contents, Site(cell[0], cell[1], None), cell[2])
        return self.t.nonzero(value) if cell[3] else value

    def _after_last_trip(self, exits: Edges, entered: Term) -> Edges:
        """In the last trip the loop does not repeat, so the ways out need not say so."""
        t = self.t
        edges = [(target, edge) for target, found in exits.items() for edge in found]
        care = t.or_(t.false, *[edge.guard for _, edge in edges])
        rest = entered
        result: Edges = {}
        for index, (target, edge) in enumerate(edges, 1):
            condition = t.true if index == len(edges) else t.given(edge.guard, care)
            guard, rest = t.both(rest, condition), t.both(rest, t.negated(condition))
            care = t.both(care, t.negated(edge.guard))
            result.setdefault(target, []).append(edge._replace(guard=guard))
        return result


def _position(cell: Cell) -> tuple[int, ...]:
    root, offset, width, is_bool = cell
    if offset.op == "sum":
        return root.id, offset.args[0].id, offset.data[0], width, is_bool, offset.id
    start = (-1, offset.data) if offset.op == "const" else (offset.id, 0)
    return root.id, *start, width, is_bool, offset.id


def _generalized(written: Footprint, number: int) -> Footprint:
    """A write at an address that depends on the trip may be anywhere in its region."""
    result: Footprint = {}
    for region, cells in written.items():
        is_few = cells is not None and len(cells) <= _MAX_CELLS
        is_fixed = is_few and all([max(c[0].loop, c[1].loop) < number for c in cells or ()])
        result[region] = cells if is_fixed and not _is_punned(cells or set()) else None
    return result


def _is_punned(cells: set[Cell]) -> bool:
    """Might a cell hold a bool at one time and a number at another?"""
    if len({is_bool for *_, is_bool in cells}) < 2:
        return False
    offsets = [cell[1] for cell in cells]
    return len(set(offsets)) < len(offsets) or any([offset.op != "const" for offset in offsets])


def _include(footprint: Footprint, more: Footprint) -> bool:
    """Returns whether the footprint grew."""
    has_grown = False
    for region, cells in more.items():
        known = footprint.setdefault(region, set())
        if known is not None and (cells is None or not cells <= known):
            footprint[region] = None if cells is None else known | cells
            has_grown = True
    return has_grown


def _trim(footprint: Footprint, written: Footprint) -> bool:
    """Drop the cells at addresses that only an earlier guess at the loop's variables gave."""
    stale = [
        region
        for region, cells in footprint.items()
        if cells and cells != written.get(region) and any([c[1].op != "const" for c in cells])
    ]
    for region in stale:
        footprint[region] = set(written.get(region) or ())
    return bool(stale)
