"""Counts a loop's trips by running its counters."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.constants import evaluate
from nirpy.ir import Alu, Body, Const, If, Jump, Loop, Phi, Shader, Value
from nirpy.ir.types import VECTOR
from nirpy.ir.values import CONST, CONTROL_KINDS

MAX_OPERATIONS: Final = 24  # that a test, a step or an index is computed with


@final
class TripCount:
    """`test` is passed `trips` times, and then leaves the loop through its arm `way_out`."""

    def __init__(self, loop: Loop, test: If, way_out: Body, trips: int) -> None:
        self.loop = loop
        self.test = test
        self.way_out = way_out
        self.trips = trips


@final
class Formula:
    """The operations and head phis that some values follow from, through any number of trips."""

    def __init__(self) -> None:
        self.operations: list[Alu] = []
        self.counters: list[Phi] = []

    def add(self, value: Value) -> bool:
        """False if the value depends on anything else."""
        pending = [value]
        while pending:
            value = pending.pop()
            if value.kind == CONST or value in self.operations or value in self.counters:
                continue
            if isinstance(value, Alu) and value.type.kind == VECTOR and value.op.can_evaluate:
                self.operations.append(value)
                pending.extend(value.srcs)
            elif isinstance(value, Phi) and _is_counter(value):
                self.counters.append(value)
                pending.append(value.srcs[1])
            else:
                return False
            if len(self.operations) + len(self.counters) > MAX_OPERATIONS:
                return False
        return True


def _is_counter(phi: Phi) -> bool:
    loop = phi.join.owner
    is_at_head = isinstance(loop, Loop) and phi.join is loop.head
    return is_at_head and len(phi.srcs) == 2 and phi.srcs[0].kind == CONST


def count_trips(loop: Loop, most: int) -> TripCount | None:
    """The count, if it is a constant of at most `most` and one test alone breaks the loop."""
    function = loop.bodies[0].function
    function.instructions()  # brings each `order` up to date
    way_out = loop.exit.edges[0].body if len(loop.exit.edges) == 1 else None
    test = None if way_out is None else way_out.owner
    if way_out is None or not isinstance(test, If) or not runs_on_each_trip(test, loop):
        return None
    if any(
        instr.kind & CONTROL_KINDS and not isinstance(instr, Jump)
        for instr in way_out.instructions()
    ):
        return None
    formula = Formula()
    if test.srcs[0].kind == CONST:  # for `dead_cf` to take
        return None
    if not formula.add(test.srcs[0]) or any(c.join is not loop.head for c in formula.counters):
        return None
    trips = _run(function.shader, formula, test.srcs[0], way_out is test.bodies[0], most)
    return None if trips is None else TripCount(loop, test, way_out, trips)


def runs_on_each_trip(test: If, loop: Loop) -> bool:
    if len(loop.head.edges) != 2 or test.body not in loop.bodies:
        return False
    onward = loop.latch if test.body is loop.bodies[0] else loop.head
    return all(edge is loop or edge.order > test.order for edge in onward.edges)


def _run(
    shader: Shader, formula: Formula, condition: Value, leaves_if: bool, most: int
) -> int | None:
    operations = sorted(formula.operations, key=lambda alu: alu.order)
    known: dict[Value, Value] = {counter: counter.srcs[0] for counter in formula.counters}
    for trip in range(most + 1):
        for alu in operations:
            result = evaluate(shader, alu, [known.get(src, src) for src in alu.srcs])
            if result is None:
                return None
            known[alu] = result
        verdict = known.get(condition, condition)
        if not isinstance(verdict, Const):
            return None
        if bool(verdict.lanes[0]) == leaves_if:
            return trip
        known = {phi: known.get(phi.srcs[1], phi.srcs[1]) for phi in formula.counters}
    return None
