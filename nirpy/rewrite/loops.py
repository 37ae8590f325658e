"""Moves code ahead of a loop, under a guard where the loop may make no trip."""

from __future__ import annotations

from nirpy.analysis.induction import value_on_entry
from nirpy.analysis.loop_bodies import UNDER_GUARD, LoopBody
from nirpy.ir import Instr, Jump, Phi, Value
from nirpy.ir.clone import Cloner
from nirpy.ir.modes import NON_UNIFORM
from nirpy.rewrite.control import builder_before, hoist


def hoist_from(body: LoopBody, instrs: list[Instr], when: int) -> None:
    """Move some of `body.invariants()` ahead of the loop. With UNDER_GUARD, add the guard too."""
    guard_from = body.test.branch.order if body.test is not None and when == UNDER_GUARD else -1
    ordered = sorted(instrs, key=lambda instr: instr.order)
    ahead = [instr for instr in ordered if instr.order < guard_from]
    for instr in ahead:
        _move(body, instr)
    if guard_from >= 0:
        _add_guard(body)
    for instr in ordered[len(ahead) :]:
        _move(body, instr)


def _move(body: LoopBody, instr: Instr) -> None:
    hoist(instr, body.loop)
    instr.order = body.start


def _add_guard(body: LoopBody) -> None:
    """Put the loop in an `if` that makes its first test. Phis after that merge what both give."""
    loop, test = body.loop, body.test
    assert test is not None
    builder = builder_before(loop)
    cloner = Cloner(builder.function)
    header = [instr for instr in test.header if body.holds(instr)]
    for instr in header:
        if isinstance(instr, Phi):
            cloner.values[instr] = value_on_entry(instr)
        else:
            cloner.copy(instr, builder.body, loop).order = body.start
    guard = builder.add_if(cloner.value(test.branch.srcs[0]))
    guard.order = body.start
    way_on, way_out = guard.bodies[int(test.leaves_if)], guard.bodies[int(not test.leaves_if)]

    # For each value that is used later: who uses it, and what it is if there is no trip.
    merged: list[tuple[Instr, list[Instr], Value]] = [
        (instr, body.users_after(instr), cloner.value(instr)) for instr in header
    ]
    exit_phis = loop.exit.phis()
    breaks = test.way_out.first
    assert breaks is not None
    for phi in exit_phis:
        merged.append((phi, phi.users(), cloner.value(phi.srcs[loop.exit.edges.index(breaks)])))
    for moved in [loop, *exit_phis]:
        moved.move_to(way_on)
    for arm in guard.bodies:
        jump = Jump(guard.exit)
        jump.order = body.end
        arm.insert(jump)
    for value, users, without_trips in merged:
        if users:
            srcs = [value if arm is not way_out else without_trips for arm in guard.bodies]
            joined = guard.exit.add_phi(value.type, srcs)
            joined.name, joined.flags = value.name, value.flags & NON_UNIFORM
            joined.order = body.end
            for user in users:
                user.replace_src(value, joined)
