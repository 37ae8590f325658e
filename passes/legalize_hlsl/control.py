"""Prepares the functions and loops that the usual passes would leave alone."""

from __future__ import annotations

from nirpy.ir import Function, Loop
from nirpy.manager.protocol import Context
from nirpy.passes.loop_unroll.forcing import most_trips, unroll_with_exits
from nirpy.passes.merge_returns import can_merge, merge


def merge_returns(function: Function, context: Context) -> None:
    """`inline_functions` will not make the phi of resources that several returns need."""
    if not can_merge(function):
        merge(function, context)


def unroll_one(function: Function, loops: list[Loop], context: Context) -> bool:
    """The outermost that can be counted, since the counts of those inside may follow from it."""
    function.instructions()  # brings each `order` up to date
    for loop in sorted(loops, key=lambda each: each.order):
        counted = most_trips(function, loop)
        if counted is not None and context.rewrite("unroll a loop", loop):
            unroll_with_exits(function, counted)
            return True
    return False
