"""Prepares the functions and loops that the usual passes would leave alone."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.trips import TripCount, count_trips
from nirpy.ir import Builder, Exit, Function, Instr, Jump, Loop
from nirpy.ir.control import RETURN, nested_instructions
from nirpy.ir.spills import Spills
from nirpy.ir.types import VOID
from nirpy.manager.protocol import Context
from nirpy.passes.loop_unroll.peeling import unroll
from nirpy.rewrite.control import builder_before, move_range, redirect

MAX_TRIPS: Final = 4096
MAX_UNROLLED_SIZE: Final = 1_000_000  # instructions; a driver would take no more


def merge_returns(function: Function, context: Context) -> None:
    """`inline_functions` will not make the phi of resources that several returns need."""
    if function.return_type.kind == VOID or function.shader.target.computes_with(
        function.return_type
    ):
        return
    returns = [i for i in function.actions() if isinstance(i, Exit) and i.how == RETURN]
    if len(returns) < 2 or not context.rewrite("merge the returns of a function", returns[0]):
        return
    builder, first = Builder(function), function.body.first
    scope = builder.add_scope()
    move_range(first, scope, scope.bodies[0], None)
    results = [exit.srcs[0] for exit in returns]
    for exit in returns:
        builder.move_after(exit)
        builder.jump(scope.exit)
        exit.remove()
    builder.move_to_end(function.body)
    builder.exit(RETURN, scope.exit.add_phi(function.return_type, results))


def unroll_one(function: Function, loops: list[Loop], context: Context) -> bool:
    """The outermost that can be counted, since the counts of those inside may follow from it."""
    size = len(function.instructions())
    for loop in sorted(loops, key=lambda each: each.order):
        counted = _count(loop)
        if (
            counted is None
            or size + counted.trips * (loop.last.order - loop.order) > MAX_UNROLLED_SIZE
        ):
            continue
        if context.rewrite("unroll a loop", loop):
            _unroll(function, counted)
            return True
    return False


def _count(loop: Loop) -> TripCount | None:
    """The most trips that it can make: any one test that a counter decides bounds them."""
    exits = loop.exit.edges
    counts: list[TripCount] = []
    for exit in exits:
        loop.exit.edges = [exit]
        counted = count_trips(loop, MAX_TRIPS)
        if counted is not None:
            counts.append(counted)
    loop.exit.edges = exits
    return min(counts, key=lambda each: each.trips) if counts else None


def _unroll(function: Function, counted: TripCount) -> None:
    """Other ways out are copied with each trip, so what leaves the loop goes through locals."""
    loop = counted.loop
    inside = nested_instructions(loop)
    members: set[Instr] = {loop, *inside}
    joins = [jump.join for jump in inside if isinstance(jump, Jump)]
    outer_joins = [join for join in dict.fromkeys(joins) if join.owner not in members]
    if len(loop.exit.edges) == 1 and not outer_joins:
        unroll(counted, inside)
        return
    spills = Spills(function)
    for join in [loop.exit, *outer_joins]:
        spills.phis(join)
    members.update(nested_instructions(loop))
    for instr in inside:
        spills.value(instr, [user for user in instr.users() if user not in members])
    _leave_through_scope(loop, counted)
    unroll(counted, nested_instructions(loop))
    spills.finish()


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
