"""Compute ahead of a loop the arithmetic that is the same on each of its trips.

    loop {                         %k = imul %x, %y
        %k = imul %x, %y     =>    loop {
        ...                            ...

That is sound even where the loop would never have reached the instruction, because only those that
`can_speculate` move. Divisions, loads and whatever depends on other invocations stay.
"""

import nirpy
from nirpy.analysis import can_speculate, is_invariant, loops_around
from nirpy.rewrite import hoist


def hoist_invariants(function, context):
    progress = False
    for instr in function.instructions():  # in program order, so its sources have moved already
        if not can_speculate(instr):
            continue
        for loop in loops_around(instr):
            if not is_invariant(instr, loop) or not context.rewrite("hoist from a loop", instr):
                break
            hoist(instr, loop)
            progress = True
    return progress


PASS = nirpy.function_pass("hoist", "Move invariant arithmetic out of loops", hoist_invariants)
