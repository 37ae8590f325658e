"""Rewrite the jumps that SPIR-V, or with `c_breaks` a C-like language, cannot express.

    outer: loop {                      =>  loop {
        loop { if %c { break outer } }         loop { if %c { left = true; break } }
        X                                      if left { break }
    }                                          X
                                           }

A jump out of several constructs leaves one at a time, and a flag after each says whether to go
on. A case that falls through early gets a scope to leave instead, and a continue list with exits
moves to the end of the loop's body. No instruction moves past another, so each invocation runs
what it ran before. `nirpy.analysis.jumps` says what is expressible; all of that is left alone.

With `c_breaks`, or without `switch_breaks`, a jump from inside a switch cannot leave the loop
around it either. C has no such jump, and wgpu misreads it.
"""

from __future__ import annotations

from typing import Final

from nirpy.analysis.jumps import JumpPlan, Nesting
from nirpy.ir.builder import Builder
from nirpy.ir.control import UNREACHABLE, Body, Construct, Exit, Join, Jump, Loop, Phi, Scope
from nirpy.ir.instructions import Instr
from nirpy.ir.shader import Function
from nirpy.ir.spills import Spills
from nirpy.ir.types import B1
from nirpy.ir.unreachable import is_unreachable
from nirpy.ir.values import Variable
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.control import move_range, redirect


def lower_jumps(function: Function, context: Context) -> bool:
    progress = False
    c_breaks = bool(context.options.get("c_breaks", 0))
    while True:
        plan = JumpPlan(function, c_breaks, bool(context.options.get("switch_breaks", 1)))
        if plan.is_legal or not context.rewrite("lower jumps"):
            return progress
        progress = True
        for loop in plan.irregular_loops:
            _empty_continue_list(loop)
        if plan.irregular_loops:
            continue
        spills = Spills(function)
        for case in plan.early_fallthroughs:
            _fall_through_last(case, spills)
        if not plan.early_fallthroughs:
            _leave_stepwise(function, plan, spills)
        spills.finish()


def wrap_in_scope(body: Body) -> Scope:
    """Put all of `body` but its phis in a scope. It is left without an end."""
    first = body.first
    while isinstance(first, Phi):
        first = first.next
    scope = Scope(body.function)
    move_range(first, None, scope.bodies[0], None)
    body.insert(scope)
    return scope


def gather_continues(loop: Loop) -> None:
    """Put the loop's body in a scope, which its continues leave. It is left without an end."""
    scope = wrap_in_scope(loop.bodies[0])
    for phi in loop.latch.phis():
        phi.join = scope.exit
        phi.move_to(loop.bodies[0])
    for edge in loop.latch.edges:
        redirect(edge, scope.exit)
    loop.latch.edges = []


def _empty_continue_list(loop: Loop) -> None:
    body, tail = loop.bodies
    gather_continues(loop)
    move_range(tail.first, None, body, None)
    if len(loop.head.edges) == 1:
        tail.insert(Exit(UNREACHABLE, []))
    else:
        redirect(loop.head.edges.pop(), loop.latch)
        tail.insert(Jump(loop.head))


def _fall_through_last(case: Body, spills: Spills) -> None:
    entry, switch = case.entry, case.owner
    assert entry is not None and switch is not None
    spills.phis(entry)
    previous = switch.bodies[switch.bodies.index(case) - 1]
    scope = wrap_in_scope(previous)
    for edge in entry.edges:
        if edge is not switch:
            redirect(edge, scope.exit)
    entry.edges = [switch]
    previous.insert(Jump(entry))


def _leave_stepwise(function: Function, plan: JumpPlan, spills: Spills) -> None:
    crossed: dict[Construct, None] = {}
    routes: dict[tuple[Nesting, Join], None] = {}
    for jump in plan.far_jumps:
        step = plan.obstacle(plan.nesting_of(jump), jump.join)
        while step is not None and (step, jump.join) not in routes:
            routes[step, jump.join] = crossed[step.construct] = None
            assert step.parent is not None
            step = plan.obstacle(step.parent, jump.join)
    joins = [construct.exit for construct in crossed] + [landing for _, landing in routes]
    for join in dict.fromkeys(joins):
        spills.phis(join)
    spill_leaving_values(function, crossed, spills)

    flags: dict[tuple[Nesting, Join], Variable] = {}
    pending = [(jump, plan.nesting_of(jump)) for jump in plan.far_jumps]
    while pending:
        jump, nesting = pending.pop()
        landing = jump.join
        step = plan.obstacle(nesting, landing)
        if step is None:
            continue
        flag = flags.get((step, landing))
        if flag is None:
            flag = flags[step, landing] = spills.local("leave", B1)
            spills.store(flag, function.shader.zero(B1), step.construct)
            onward = jump_onward(step.construct, landing, flag, spills)
            if onward is not None and step.parent is not None:
                pending.append((onward, step.parent))
        spills.store(flag, function.shader.integer(1, B1), jump)
        landing.remove_edge(jump)
        redirect(jump, step.construct.exit)


def spill_leaving_values(
    function: Function, crossed: dict[Construct, None], spills: Spills
) -> None:
    """A value made inside a construct need not dominate the new ways out of it."""
    ends: list[int] = []
    leaving: list[tuple[Instr, list[Instr]]] = []
    for instr in function.instructions():
        while ends and instr.order >= ends[-1]:
            ends.pop()
        if isinstance(instr, Construct) and instr in crossed and instr.next is not None:
            ends.append(instr.next.order)
        elif ends:
            users = [user for user in instr.users() if _last_use(user, instr) >= ends[-1]]
            leaving.append((instr, users))
    for instr, users in leaving:
        spills.value(instr, users)


def _last_use(user: Instr, value: Instr) -> int:
    if not isinstance(user, Phi):
        return user.order
    return max([user.join.edges[index].order for index in user.places_of(value)])


def jump_onward(construct: Construct, join: Join, flag: Variable, spills: Spills) -> Jump | None:
    """Go on to `join` after `construct`. None if all that leaves it does so already."""
    after = construct.next
    assert after is not None and after.body is not None
    if isinstance(after, Jump) and after.join is join:
        return None
    builder = Builder(after.body.function)
    builder.move_before(after)
    if is_unreachable(after):
        onward = builder.jump(join)
        after.remove()
        return onward
    builder.open_if(spills.load(flag, after))
    return builder.jump(join)


PASS: Final = function_pass(
    "lower_jumps",
    "Turn jumps out of several constructs into flags, for SPIR-V and MSL.",
    lower_jumps,
    {"c_breaks": False, "switch_breaks": True},
)
