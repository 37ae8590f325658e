"""Finds the loops that stand between a local array and its promotion."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.cache import cached
from nirpy.analysis.references import Uses, variable_derefs
from nirpy.analysis.trips import Formula, TripCount, count_trips
from nirpy.ir import Deref, Function, Instr, Jump, Loop, Type, Variable
from nirpy.ir.decorations import has_decoration
from nirpy.ir.instructions import DEREF_ARRAY, DEREF_PTR_AS_ARRAY
from nirpy.ir.layout import layout_of
from nirpy.ir.ops.known import LOAD_DEREF, MEMCPY_DEREF
from nirpy.ir.types import ARRAY
from nirpy.ir.values import CONST
from nirpy.manager.protocol import Context
from nirpy.passes.loop_unroll.peeling import unroll

MAX_TRIPS: Final = 64
HINTED_GROWTH: Final = 16
MAX_LOOPS_PER_ARRAY: Final = 16
MAX_TILE_BYTES: Final = 256  # a larger array would not stay in registers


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
    chooser = _Chooser(function, context)
    roots = cached(function, variable_derefs)
    chosen: dict[Loop, TripCount] = {}
    for variable in function.locals:
        if not variable.access and variable in roots:
            for counted in chooser.loops_that_free(variable, roots[variable]):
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
    def __init__(self, function: Function, context: Context) -> None:
        self.context = context
        self.listing = function.instructions()
        self.size: int = context.options["size"]
        self.per_element: int = context.options["per_element"]
        self.counted: dict[Loop, TripCount | None] = {}

    def contents(self, loop: Loop) -> list[Instr]:
        return self.listing[loop.order + 1 : loop.last.order + 1]

    def loops_that_free(self, variable: Variable, roots: list[Deref]) -> list[TripCount]:
        uses = Uses(roots)
        found: list[TripCount] = []
        loops = _indexing_loops(uses)
        if not uses.writes and not all(
            has_decoration(loop.decorations, "Unroll") for loop in loops
        ):
            return []
        for loop in loops:
            if loop not in self.counted:
                is_refused = has_decoration(loop.decorations, "DontUnroll")
                self.counted[loop] = None if is_refused else count_trips(loop, MAX_TRIPS)
            counted = self.counted[loop]
            if counted is None:
                return []
            found.append(counted)
        for counted in found:
            size, budget = _unrolled_size(counted, found), self._budget(counted, found, variable)
            if size > budget:
                self._explain(uses, counted.loop, size, budget)
                return []
        return [] if any(self._is_left_early(loop) for loop in loops) else found

    def _is_left_early(self, loop: Loop) -> bool:
        for instr in self.contents(loop):
            if isinstance(instr, Jump) and instr.join.owner.order < loop.order:
                return True
        return False

    def _budget(self, counted: TripCount, together: list[TripCount], variable: Variable) -> int:
        """A hint on an outer loop speaks for those inside it, without which it frees nothing."""
        nest = [each.loop for each in together if _holds(each, counted)]
        is_hinted = any(has_decoration(loop.decorations, "Unroll") for loop in nest)
        budget = self.size * HINTED_GROWTH if is_hinted else self.size
        if layout_of(variable.type).size > MAX_TILE_BYTES:
            return budget
        return max(budget, self.per_element * _element_count(variable.type))

    def _explain(self, uses: Uses, loop: Loop, size: int, budget: int) -> None:
        why = (
            f"its array stays in memory, as {{}} would unroll to {size} instructions, "
            f"past loop_unroll's budget of {budget}"
        )
        for access in uses.accesses:
            if access.op is LOAD_DEREF:
                self.context.remark(access, False, why, loop)


def _holds(outer: TripCount, inner: TripCount) -> bool:
    return outer.loop.order <= inner.loop.order < outer.loop.last.order


def _unrolled_size(counted: TripCount, together: list[TripCount]) -> int:
    """Of all the copies of one loop, once those around it and inside it are unrolled too."""
    total = 0
    for inner in together:
        if _holds(counted, inner):
            copies: int = inner.loop.last.order - inner.loop.order  # it outgrows a `Small`
            for outer in together:
                if outer is not inner and _holds(outer, inner):
                    copies *= outer.trips
            # An inner loop's first trip is already part of the loop around it.
            total += copies * (inner.trips if inner is counted else max(inner.trips - 1, 0))
    return total


def _element_count(type: Type) -> int:
    count = 1
    while type.kind == ARRAY:
        count, type = count * type.length, type.element
    return count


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
