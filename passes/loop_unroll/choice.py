"""Finds the loops that stand between a local array and its promotion."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.cache import cached
from nirpy.analysis.references import Uses, variable_derefs
from nirpy.analysis.trips import Formula, TripCount, count_trips
from nirpy.ir import Deref, Function, Instr, Jump, Loop
from nirpy.ir.decorations import has_decoration
from nirpy.ir.instructions import DEREF_ARRAY, DEREF_PTR_AS_ARRAY
from nirpy.ir.ops.known import MEMCPY_DEREF
from nirpy.ir.values import CONST
from nirpy.manager.protocol import Context
from nirpy.passes.loop_unroll.peeling import unroll

MAX_TRIPS: Final = 64
HINTED_GROWTH: Final = 16
MAX_LOOPS_PER_ARRAY: Final = 8


def loop_unroll(function: Function, context: Context) -> bool:
    loops = [instr for instr in function.actions() if isinstance(instr, Loop)]
    if not loops:
        return False
    progress = False
    for loop in loops:
        counted = count_trips(loop, 0)
        if counted is not None and context.rewrite("leave a loop at its first test", loop):
            unroll(counted, [])
            progress = True
    return progress or (bool(function.locals) and _free_arrays(function, context))


def _free_arrays(function: Function, context: Context) -> bool:
    chooser = _Chooser(function, context.options["size"])
    roots = cached(function, variable_derefs)
    chosen: dict[Loop, TripCount] = {}
    for variable in function.locals:
        if not variable.access and variable in roots:
            for counted in chooser.loops_that_free(roots[variable]):
                chosen[counted.loop] = counted
    # Inner loops go first. One that holds an unrolled loop waits for the next run.
    limit = len(chooser.listing)
    for counted in sorted(chosen.values(), key=lambda each: each.loop.order, reverse=True):
        loop = counted.loop
        if loop.last.order < limit and context.rewrite("unroll a loop", loop):
            unroll(counted, chooser.contents(loop))
            limit = loop.order
    return limit < len(chooser.listing)


@final
class _Chooser:
    def __init__(self, function: Function, size: int) -> None:
        self.listing = function.instructions()
        self.size = size
        self.counted: dict[Loop, TripCount | None] = {}

    def contents(self, loop: Loop) -> list[Instr]:
        return self.listing[loop.order + 1 : loop.last.order + 1]

    def loops_that_free(self, roots: list[Deref]) -> list[TripCount]:
        uses = Uses(roots)
        found: list[TripCount] = []
        for loop in _indexing_loops(uses):
            if loop not in self.counted:
                self.counted[loop] = self._count(loop)
            counted = self.counted[loop]
            if counted is None or not (uses.writes or has_decoration(loop.decorations, "Unroll")):
                return []
            found.append(counted)
        return found if all([self._fits(counted, found) for counted in found]) else []

    def _allowance(self, loop: Loop) -> int:
        return (
            self.size * HINTED_GROWTH if has_decoration(loop.decorations, "Unroll") else self.size
        )

    def _count(self, loop: Loop) -> TripCount | None:
        if has_decoration(
            loop.decorations, "DontUnroll"
        ) or loop.last.order - loop.order > self._allowance(loop):
            return None
        for instr in self.contents(loop):
            if isinstance(instr, Jump) and instr.join.owner.order < loop.order:
                return None
        return count_trips(loop, MAX_TRIPS)

    def _fits(self, counted: TripCount, together: list[TripCount]) -> bool:
        loop = counted.loop
        size = loop.last.order - loop.order
        for outer in together:
            if outer.loop.order <= loop.order < outer.loop.last.order:
                size *= outer.trips
        return size <= self._allowance(loop)


def _indexing_loops(uses: Uses) -> list[Loop]:
    """The loops whose counters give all run-time indices, or none if that is not enough."""
    if uses.escapes or not uses.is_read:
        return []
    for access in uses.accesses:
        if access.access or (access.op is MEMCPY_DEREF and access.srcs[2].kind != CONST):
            return []
    loops: list[Loop] = []
    for deref in uses.derefs:
        if deref.step not in (DEREF_ARRAY, DEREF_PTR_AS_ARRAY) or deref.srcs[1].kind == CONST:
            continue
        formula = Formula()
        if not formula.add(deref.srcs[1]) or len(loops) > MAX_LOOPS_PER_ARRAY:
            return []
        for counter in formula.counters:
            loop = counter.join.owner
            if isinstance(loop, Loop) and loop not in loops:
                loops.append(loop)
    return loops
