"""Spell early exits with plain ifs, so that no scope is left for a writer to disguise as a loop.

    scope {                                    if a {
        if a { if b { leave }; X }     =>          if b { left = true } else { X }
        Y                                      }
    }                                          if !left { Y }

An inlined function leaves a scope at each early return. SPIR-V spells a scope as a switch or a
loop that runs once, and a driver then treats what is inside as the body of a loop. `dead_cf`
removes a scope where that needs no flag; this pass adds the flags for the others. A small switch
that is left early becomes a chain of ifs first. The `continue`s of a loop are nested too where that
needs no flag, because drivers otherwise run the continue list under a flag of their own.

Each invocation runs what it ran before, together with the same others. Flags hide from other passes
which path was taken, so this one runs late. It leaves kernels alone, which can jump anywhere, and
scopes with more than a few exits.
"""

from __future__ import annotations

from typing import Final

from nirpy.analysis.loops import enclosing
from nirpy.ir import Body, Construct, Function, If, Instr, Jump, Loop, Scope, Switch, Value
from nirpy.ir.control import UNREACHABLE, Exit, Join
from nirpy.ir.spills import Spills
from nirpy.ir.types import B1
from nirpy.ir.values import LOOP, SCOPE, Variable
from nirpy.manager.protocol import Context, function_pass
from nirpy.passes.dead_cf import MAX_EARLY_EXITS, dead_cf, exits_are_tails
from nirpy.passes.lower_jumps import (
    gather_continues,
    jump_onward,
    spill_leaving_values,
    wrap_in_scope,
)
from nirpy.rewrite.control import ends_with_jump_to, move_range, redirect, resolve_phis

MAX_CASES: Final = 6


def nest_early_exits(function: Function, context: Context) -> bool:
    if not any(instr.kind & (LOOP | SCOPE) for instr in function.actions()):
        return False
    if any(entry.stage == "kernel" for entry in function.shader.entry_points):
        return False
    progress = False
    scopes: list[Scope] = []
    for instr in function.actions():
        if isinstance(instr, Loop) and len(instr.latch.edges) > 1:
            if exits_are_tails(instr.latch) and context.rewrite("nest the continues", instr):
                context.decision(instr, "the loop's continues become ifs")
                gather_continues(instr)
                instr.bodies[0].insert(Jump(instr.latch))
                progress = True
        elif isinstance(instr, Scope) and not exits_are_tails(instr.exit):
            if not _can_nest(instr):
                context.decision(instr, "the block stays: its exits are too many or too deep")
            elif context.rewrite("nest the exits of a scope", instr):
                context.decision(instr, "the block's early exits become ifs")
                scopes.append(instr)
    if scopes:
        _add_flags(function, scopes)
    if progress or scopes:
        dead_cf(function, context)
    return progress or bool(scopes)


def _crossed_by(jump: Instr, scope: Scope) -> list[Construct]:
    """The constructs between them, from the inside out. The list is cut short past the limit."""
    found: list[Construct] = []
    owner = enclosing(jump)
    while owner is not None and owner is not scope and len(found) <= MAX_EARLY_EXITS:
        found.append(owner)
        owner = enclosing(owner)
    return found


def _can_nest(scope: Scope) -> bool:
    exits: set[Instr] = set()  # all those from one loop or large switch become one
    for jump in scope.exit.edges:
        crossed = _crossed_by(jump, scope)
        gathering = [c for c in crossed if not isinstance(c, If) and not _is_simple(c)]
        exits.add(gathering[-1] if gathering else jump)
        if len(crossed) >= MAX_EARLY_EXITS:
            return False
        for inner, outer in zip([jump, *crossed], crossed):
            if isinstance(outer, Scope) or (
                isinstance(outer, Loop) and inner.body is not outer.bodies[0]
            ):
                return False
    return len(exits) <= MAX_EARLY_EXITS


def _add_flags(function: Function, scopes: list[Scope]) -> None:
    spills = Spills(function)
    for scope in scopes:
        for jump in scope.exit.edges.copy():
            for switch in _crossed_by(jump, scope):
                if isinstance(switch, Switch) and _is_simple(switch):
                    _switch_to_ifs(switch, spills)
    obstacles: dict[Construct, None] = {}
    for scope in scopes:
        spills.phis(scope.exit)
        for jump in scope.exit.edges:
            obstacles.update(dict.fromkeys(_obstacles(jump, scope)))
    for construct in obstacles:
        spills.phis(construct.exit)
    spill_leaving_values(function, obstacles, spills)
    for scope in scopes:
        _leave_stepwise(scope, spills)
    spills.finish()


def _obstacles(jump: Instr, scope: Scope) -> list[Construct]:
    """What the jump must leave by its own exit first, from the inside out.

    A loop or switch can be left from under any ifs. Outside those, an if is in the way when both of
    its arms go on to what follows it.
    """
    found: list[Construct] = []
    for construct in _crossed_by(jump, scope):
        if not isinstance(construct, If):
            found = [inner for inner in found if not isinstance(inner, If)] + [construct]
        elif len(construct.exit.edges) > 1:
            found.append(construct)
    return found


def _leave_stepwise(scope: Scope, spills: Spills) -> None:
    shader = spills.function.shader
    flags: dict[Construct, Variable] = {}
    arms: dict[Body, Join] = {}
    # Each jump has its obstacles, and the body of each that it is in.
    pending: list[tuple[Instr, list[tuple[Construct, Body]]]] = []
    for jump in scope.exit.edges:
        inside = [jump, *_crossed_by(jump, scope)]
        bodies = {enclosing(inner): inner.body for inner in inside if inner.body is not None}
        pending.append((jump, [(step, bodies[step]) for step in _obstacles(jump, scope)]))
    while pending:
        jump, route = pending.pop()
        if not route:
            continue
        step, body = route[0]
        if step not in flags:
            flags[step] = spills.local("left", B1)
            spills.store(flags[step], shader.zero(B1), step)
            onward = jump_onward(step, scope.exit, flags[step], spills)
            if onward is not None:
                pending.append((onward, route[1:]))
        spills.store(flags[step], shader.integer(1, B1), jump)
        if isinstance(step, If) and body not in arms:
            arms[body] = _scope_arm(step, body)
        scope.exit.edges.remove(jump)
        redirect(jump, arms.get(body, step.exit))


def _scope_arm(branch: If, arm: Body) -> Join:
    """Only the end of an arm may jump to its if's exit, so the others leave a scope within it."""
    last = arm.last
    assert last is not None
    inner = wrap_in_scope(arm).exit
    branch.exit.edges.remove(last)
    redirect(last, inner)
    arm.insert(Jump(branch.exit))
    return inner


def _is_simple(switch: Construct) -> bool:
    """Is it a small switch, with no fallthrough, and no break but at the end of a case?"""
    if not isinstance(switch, Switch) or not 2 <= len(switch.bodies) <= MAX_CASES:
        return False
    if sum([len(literals) for literals in switch.cases]) > MAX_CASES:
        return False
    if any(len(switch.entry(index).edges) > 1 for index in range(len(switch.bodies))):
        return False
    return all(enclosing(edge) is switch for edge in switch.exit.edges)


def _switch_to_ifs(switch: Switch, spills: Spills) -> None:
    builder, selector = spills.builder, switch.srcs[0]
    spills.phis(switch.exit)
    for index in range(len(switch.bodies)):
        resolve_phis(builder, switch.entry(index))
    builder.move_before(switch)
    chain: list[If] = []
    for index, literals in enumerate(switch.cases):
        if index == switch.default:
            continue
        matches: Value | None = None
        for literal in literals:
            test = builder.op("ieq", selector, builder.shader.integer(literal, selector.type))
            matches = test if matches is None else builder.op("ior", matches, test)
        chain.append(builder.add_if(matches or builder.shader.zero(B1)))
        _move_case(switch.bodies[index], switch, chain[-1], 0)
        builder.move_to_end(chain[-1].bodies[1])
    _move_case(switch.bodies[switch.default], switch, chain[-1], 1)
    for index in range(len(chain) - 1, 0, -1):
        outer = chain[index - 1]
        goes_on = bool(chain[index].exit.edges)
        outer.bodies[1].insert(Jump(outer.exit) if goes_on else Exit(UNREACHABLE, []))
    Instr.remove(switch)


def _move_case(case: Body, switch: Switch, branch: If, arm: int) -> None:
    if case.last is not None and ends_with_jump_to(case, switch.exit):
        redirect(case.last, branch.exit)
    move_range(case.first, None, branch.bodies[arm], None)


PASS = function_pass(
    "nest_early_exits", "Spell early returns and continues with plain ifs", nest_early_exits
)
