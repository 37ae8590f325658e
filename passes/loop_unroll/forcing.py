"""Unrolls a loop that must be unrolled, even if it is large or has several ways out."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.trips import TripCount, count_trips
from nirpy.ir import Function, Instr, Join, Jump, Loop
from nirpy.ir.control import nested_instructions
from nirpy.ir.spills import Spills
from nirpy.passes.loop_unroll.peeling import unroll
from nirpy.rewrite.control import builder_before, redirect

MAX_TRIPS: Final = 4096
MAX_UNROLLED_SIZE: Final = 1_000_000  # instructions; a driver would take no more


def most_trips(function: Function, loop: Loop) -> TripCount | None:
    """Any one test that a counter decides bounds the trips. None if they are past the limits."""
    size = len(function.instructions())
    exits = loop.exit.edges
    counts: list[TripCount] = []
    for exit in exits:
        loop.exit.edges = [exit]
        counted = count_trips(loop, MAX_TRIPS)
        if counted is not None:
            counts.append(counted)
    loop.exit.edges = exits
    if not counts:
        return None
    least = min(counts, key=lambda each: each.trips)
    length: int = loop.last.order - loop.order
    return least if size + least.trips * length <= MAX_UNROLLED_SIZE else None


def unroll_with_exits(function: Function, counted: TripCount) -> None:
    loop = counted.loop
    if len(loop.exit.edges) == 1 and not outer_joins(loop):
        unroll(counted, nested_instructions(loop))
        return
    spills = spill_what_leaves(function, loop)
    _leave_through_scope(loop, counted)
    unroll(counted, nested_instructions(loop))
    spills.finish()


def outer_joins(loop: Loop) -> list[Join]:
    """Those of the constructs around the loop to which a jump inside it goes."""
    inside = nested_instructions(loop)
    members: set[Instr] = {loop, *inside}
    joins = [jump.join for jump in inside if isinstance(jump, Jump)]
    return [join for join in dict.fromkeys(joins) if join.owner not in members]


def spill_what_leaves(function: Function, loop: Loop) -> Spills:
    """Once values leave the loop through locals, its ways out may be copied."""
    inside = nested_instructions(loop)
    spills = Spills(function)
    for join in [loop.exit, *outer_joins(loop)]:
        spills.phis(join)
    members: set[Instr] = {loop, *nested_instructions(loop)}
    for instr in inside:
        spills.value(instr, [user for user in instr.users() if user not in members])
    return spills


def _leave_through_scope(loop: Loop, counted: TripCount) -> None:
    """The copies stand ahead of the loop, where only a scope around both can be left."""
    scope = builder_before(loop).add_scope()
    inner = scope.bodies[0]
    loop.move_to(inner)
    for edge in loop.exit.edges:
        if edge.body is not counted.way_out:
            redirect(edge, scope.exit)
    loop.exit.edges = [edge for edge in loop.exit.edges if edge.body is counted.way_out]
    inner.insert(Jump(scope.exit))
