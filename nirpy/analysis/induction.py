"""A loop's induction variables, and the test that counts its trips.

    loop {
        %k = phi %start, %next       Induction: from %start, by %step
        %more = ult %k, %bound       Counting: it goes on while %k is below %bound
        if %more { } else { break }  EntryTest
        ...
    } continue {
        %next = iadd %k, %step
    }

Starts, steps and bounds may be any values. `count_trips` runs the loops where they are constants.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.constants import evaluate
from nirpy.ir import Alu, Body, Const, If, Instr, Jump, Loop, Phi, Value
from nirpy.ir.ops.known import IADD
from nirpy.ir.types import VECTOR
from nirpy.ir.values import CONTROL_KINDS, constant_int

_OPPOSITES: Final = {"ilt": "ige", "ige": "ilt", "ult": "uge", "uge": "ult", "ieq": "ine"}


@final
class Induction:
    """A phi at the head of a loop, to which each trip adds `step`. That may vary between trips."""

    def __init__(self, phi: Phi, start: Value, step: Value) -> None:
        self.phi = phi
        self.start = start
        self.step = step


@final
class EntryTest:
    """The `if` that each trip starts with. Its arm `way_out` does nothing but break the loop."""

    def __init__(self, loop: Loop, branch: If, way_out: Body, header: list[Instr]) -> None:
        self.loop = loop
        self.branch = branch
        self.way_out = way_out
        self.header = header  # all that runs ahead of it, phis included

    @property
    def leaves_if(self) -> bool:
        return self.way_out is self.branch.bodies[0]

    @property
    def way_on(self) -> Body:
        return self.branch.bodies[int(self.leaves_if)]


@final
class Counting:
    """The loop is left once `counter` is no longer below `bound`, or, for `ine`, equals it."""

    def __init__(self, counter: Induction, comparison: str, bound: Value) -> None:
        self.counter = counter
        self.comparison = comparison  # ilt, ult or ine
        self.bound = bound


def value_on_entry(phi: Phi) -> Value:
    """What a phi at the head of a loop is on the first trip."""
    return phi.srcs[phi.join.edges.index(phi.join.owner)]


def induction_of(value: Value) -> Induction | None:
    if not isinstance(value, Phi) or len(value.srcs) != 2 or value.type.components != 1:
        return None
    loop = value.join.owner
    if not isinstance(loop, Loop) or value.join is not loop.head:
        return None
    update = value.srcs[1 - loop.head.edges.index(loop)]
    if not isinstance(update, Alu) or not update.reads(value):
        return None
    step = update.srcs[int(update.srcs[0] is value)]
    if update.op.name == "isub" and update.srcs[0] is value:
        amount = constant_int(step)
        if amount is None:
            return None
        step = loop.bodies[0].function.shader.integer(-amount, step.type)
    elif update.op is not IADD or step.type.components != 1:
        return None
    return Induction(value, value_on_entry(value), step)


def entry_test(loop: Loop) -> EntryTest | None:
    header: list[Instr] = []
    first = loop.bodies[0].first
    while first is not None and not first.kind & CONTROL_KINDS:
        header.append(first)
        first = first.next
    if isinstance(first, If):
        for arm in first.bodies:
            if isinstance(arm.first, Jump) and arm.first.join is loop.exit:
                return EntryTest(loop, first, arm, header)
    return None


def passes_first_time(test: EntryTest) -> bool:
    """Do constants show that the loop makes at least one trip?"""
    shader = test.way_out.function.shader
    known: dict[Value, Value] = {}
    for instr in test.header:
        if isinstance(instr, Phi):
            known[instr] = value_on_entry(instr)
        elif isinstance(instr, Alu) and instr.type.kind == VECTOR and instr.op.can_evaluate:
            result = evaluate(shader, instr, [known.get(src, src) for src in instr.srcs])
            if result is not None:
                known[instr] = result
    verdict = known.get(test.branch.srcs[0])
    return isinstance(verdict, Const) and bool(verdict.lanes[0]) != test.leaves_if


def counting_of(test: EntryTest) -> Counting | None:
    """The counter that the test compares, if it counts up."""
    condition = test.branch.srcs[0]
    if not isinstance(condition, Alu) or condition.swizzles is not None:
        return None
    name = _OPPOSITES.get(condition.op.name, "") if test.leaves_if else condition.op.name
    if name not in ("ilt", "ult", "ine"):
        return None
    counter = induction_of(condition.srcs[0])
    if counter is None or counter.phi.join is not test.loop.head:
        return None
    return Counting(counter, name, condition.srcs[1])
