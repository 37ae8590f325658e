"""Copies a loop's trips ahead of it. The last stays in the loop, whose values later code uses."""

from __future__ import annotations

from nirpy.analysis.trips import TripCount
from nirpy.ir import Builder, Exit, Instr, Phi, Shader, Value
from nirpy.ir.clone import Cloner
from nirpy.ir.control import UNREACHABLE
from nirpy.rewrite.control import builder_before


def unroll(counted: TripCount, contents: list[Instr]) -> None:
    builder = builder_before(counted.loop)
    for _ in range(counted.trips):
        _peel(builder, counted, contents)
    counted.test.set_src(0, _verdict(builder.shader, counted, True))


def _peel(builder: Builder, counted: TripCount, contents: list[Instr]) -> None:
    """The loop proper and the continue list each become a scope, left where they went on."""
    loop = counted.loop
    head, latch = loop.head, loop.latch
    cloner = Cloner(builder.function)
    carried = head.phis()
    for phi in carried:
        cloner.values[phi] = phi.srcs[0]
    scope = builder.add_scope()
    cloner.joins[latch] = scope.exit
    for instr in contents[len(carried) :]:
        if instr.body is counted.way_out:
            continue
        if isinstance(instr, Phi) and instr.join is latch:
            cloner.copy(instr, builder.body, loop)
            continue
        if instr.body is loop.bodies[1] and head not in cloner.joins:
            scope = builder.add_scope()
            cloner.joins[head] = scope.exit
        copy = cloner.copy(instr, scope.bodies[0], None)
        if instr is counted.test:
            copy.set_src(0, _verdict(builder.shader, counted, False))
            cloner.bodies[counted.way_out].insert(Exit(UNREACHABLE, []))
    cloner.finish()
    for phi in carried:
        phi.set_src(0, cloner.value(phi.srcs[1]))


def _verdict(shader: Shader, counted: TripCount, leaves: bool) -> Value:
    test = counted.test
    is_true = leaves == (counted.way_out is test.bodies[0])
    return shader.integer(-1 if is_true else 0, test.srcs[0].type)
