"""Copies a loop's trips ahead of it. The last stays in the loop, whose values later code uses."""

from __future__ import annotations

from nirpy.analysis.trips import TripCount
from nirpy.ir import Builder, Exit, Instr, Phi, Shader, Value
from nirpy.ir.clone import Cloner
from nirpy.ir.control import UNREACHABLE
from nirpy.rewrite.control import builder_before


def unroll(counted: TripCount, contents: list[Instr]) -> None:
    _peel(counted, contents, counted.trips)
    counted.test.set_src(0, _verdict(counted.way_out.function.shader, counted, True))


def unroll_partly(counted: TripCount, contents: list[Instr], factor: int) -> None:
    """Trips without a test go at the top of the body. The one that leaves is still the original."""
    _peel(counted, contents, (counted.trips + 1) % factor)
    carried = counted.loop.head.phis()
    uses = [[(u, index) for u in phi.users() for index in u.places_of(phi)] for phi in carried]
    builder = builder_before(contents[len(carried)])
    values: list[Value] = list(carried)
    for _ in range(factor - 1):
        values = _copy_trip(builder, counted, contents, values)
    for value, places in zip(values, uses):
        for user, index in places:
            user.set_src(index, value)


def _peel(counted: TripCount, contents: list[Instr], trips: int) -> None:
    builder, carried = builder_before(counted.loop), counted.loop.head.phis()
    values = [phi.srcs[0] for phi in carried]
    for _ in range(trips):
        values = _copy_trip(builder, counted, contents, values)
    for phi, value in zip(carried, values):
        phi.set_src(0, value)


def _copy_trip(
    builder: Builder, counted: TripCount, contents: list[Instr], values: list[Value]
) -> list[Value]:
    """Takes the values of the head's phis on this trip, and gives those on the next.

    The loop proper and the continue list each become a scope, left where they went on.
    """
    loop = counted.loop
    head, latch = loop.head, loop.latch
    cloner = Cloner(builder.function)
    carried = head.phis()
    for phi, value in zip(carried, values):
        cloner.values[phi] = value
    scope = builder.add_scope()
    cloner.joins[latch] = scope.exit
    for instr in contents[len(carried) :]:
        if instr.body is counted.way_out:
            continue
        if isinstance(instr, Phi) and instr.join is latch:
            cloner.copy(instr, builder.body, builder.before)
            continue
        if instr.body is loop.bodies[1] and head not in cloner.joins:
            scope = builder.add_scope()
            cloner.joins[head] = scope.exit
        copy = cloner.copy(instr, scope.bodies[0], None)
        if instr is counted.test:
            copy.set_src(0, _verdict(builder.shader, counted, False))
            cloner.bodies[counted.way_out].insert(Exit(UNREACHABLE, []))
    cloner.finish()
    return [cloner.value(phi.srcs[1]) for phi in carried]


def _verdict(shader: Shader, counted: TripCount, leaves: bool) -> Value:
    test = counted.test
    is_true = leaves == (counted.way_out is test.bodies[0])
    return shader.integer(-1 if is_true else 0, test.srcs[0].type)
