"""Test ahead of a loop a condition that is the same on all its trips, and copy the loop.

    loop { if %c { A } else { B } }     =>      if %c { loop { A } } else { loop { B } }

The condition must follow from nothing but specialization constants, and from uniform buffers and
push constants that are read ahead of the loop, where `hoist_invariants` puts such reads. All
invocations then take the same copy, so barriers, derivatives and subgroup operations see the same
company as before. `dead_cf` removes the arms that are left over. One run adds at most `growth`
instructions to a function. `-O` does not run this pass, since it doubles code to save a cheap
branch.
"""

from __future__ import annotations

from typing import Final

from nirpy.analysis.effects import can_speculate
from nirpy.ir import Alu, Deref, Function, If, Instr, Intrinsic, Jump, Loop, Value
from nirpy.ir.clone import Cloner
from nirpy.ir.control import nested_instructions
from nirpy.ir.modes import PUSH_CONST, UBO
from nirpy.ir.ops.known import LOAD_DEREF
from nirpy.ir.values import CONST, MODULE_KINDS, UNDEF
from nirpy.manager.protocol import Context, function_pass
from nirpy.passes.loop_unroll.forcing import spill_what_leaves
from nirpy.rewrite.control import builder_before, hoist

MAX_OPERATIONS: Final = 64  # that a condition is computed with


def unswitch_loops(function: Function, context: Context) -> bool:
    budget: int = context.options["growth"]
    progress = False
    pending = [instr for instr in function.actions() if isinstance(instr, Loop)][::-1]
    while pending:
        loop = pending.pop()
        inside = nested_instructions(loop)
        reached = _invariant_condition(inside) if len(inside) <= budget else []
        if reached and loop.exit.edges and context.rewrite("unswitch a loop", loop):
            budget -= len(inside)
            for instr in inside:
                if instr in reached:
                    hoist(instr, loop)
            copies = _unswitch(function, loop, reached[0])
            pending += [copy for copy in reversed(copies) if isinstance(copy, Loop)] + [loop]
            progress = True
    return progress


def _invariant_condition(inside: list[Instr]) -> list[Value]:
    """The first that will do, and then all that it is computed from. Empty if there is none."""
    members: set[Value] = set(inside)
    for instr in inside:
        if isinstance(instr, If) and instr.srcs[0].kind != CONST:
            reached = _uniform_sources(instr.srcs[0])
            if reached and all(isinstance(v, Alu) or v not in members for v in reached):
                return reached
    return []


def _uniform_sources(value: Value) -> list[Value]:
    reached = [value]
    for each in reached:
        if isinstance(each, Instr) and _keeps_uniform(each) and len(reached) < MAX_OPERATIONS:
            reached.extend([src for src in each.srcs if src not in reached])
        elif each.kind == UNDEF or not each.kind & MODULE_KINDS:
            return []
    return reached


def _keeps_uniform(instr: Instr) -> bool:
    if isinstance(instr, Deref):
        return not instr.modes & ~(UBO | PUSH_CONST)
    if isinstance(instr, Alu):
        return can_speculate(instr)
    return isinstance(instr, Intrinsic) and instr.op is LOAD_DEREF


def _unswitch(function: Function, loop: Loop, condition: Value) -> list[Instr]:
    """Returns the copy of the loop, and of all that it holds."""
    spills = spill_what_leaves(function, loop)
    branch = builder_before(loop).add_if(condition)
    loop.move_to(branch.bodies[0])
    originals: list[Instr] = [loop, *nested_instructions(loop)]
    cloner = Cloner(function)
    copies = [cloner.copy(instr, branch.bodies[1], None) for instr in originals]
    cloner.finish()
    for arm, instrs, truth in zip(branch.bodies, (originals, copies), (-1, 0)):
        arm.insert(Jump(branch.exit))
        for instr in instrs:
            if isinstance(instr, If) and instr.srcs[0] is condition:
                instr.set_src(0, function.shader.integer(truth, condition.type))
    spills.finish()
    return copies


PASS = function_pass(
    "unswitch_loops",
    "Move uniform, invariant branches out of loops",
    unswitch_loops,
    {"growth": 4000},
)
