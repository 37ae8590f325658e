"""Unroll each loop that is marked Unroll and has a constant trip count, whatever it costs.

    loop #[Unroll] { ...i... }, for i = 0, 1, 2     =>      ...0...; ...1...; ...2...

Trips are counted and copied as in `loop_unroll`, but here a loop may also be left early, and may
make up to 4,096 trips. `simplify` and `dead_cf` clear up. A loop that holds an unrolled one waits
for the next run, as does one whose count follows from an outer counter.

With a `factor` of 2 or more the loop stays: its body is repeated that many times under one test,
and the trips that are left over go ahead of it. Such a loop must have only one way out.
"""

from __future__ import annotations

from nirpy.analysis.loops import ancestors
from nirpy.ir import Function, Instr, Loop
from nirpy.ir.control import nested_instructions
from nirpy.ir.decorations import has_decoration
from nirpy.manager.protocol import Context, function_pass
from nirpy.passes.loop_unroll.forcing import most_trips, outer_joins, unroll_with_exits
from nirpy.passes.loop_unroll.peeling import unroll_partly


def unroll_marked(function: Function, context: Context) -> bool:
    factor: int = context.options["factor"]
    loops = [instr for instr in function.actions() if isinstance(instr, Loop)]
    waiting: set[Instr] = set()
    progress = False
    for loop in reversed(loops):
        if factor == 1 or not has_decoration(loop.decorations, "Unroll"):
            continue
        counted = None if loop in waiting else most_trips(function, loop)
        if counted is None:
            continue
        is_partial = 0 < factor <= counted.trips
        if is_partial and (len(loop.exit.edges) > 1 or outer_joins(loop)):
            continue
        if not context.rewrite("unroll a loop", loop):
            continue
        progress = True
        loop.decorations = tuple([each for each in loop.decorations if each.name != "Unroll"])
        if is_partial:
            unroll_partly(counted, nested_instructions(loop), factor)
        else:
            waiting.update(ancestors(loop))
            unroll_with_exits(function, counted)
    return progress


PASS = function_pass(
    "unroll_marked", "Unroll every counted loop that is marked Unroll", unroll_marked, {"factor": 0}
)
