"""Moves code between bodies, and builds control flow."""

from __future__ import annotations

from typing import final

from nirpy.ir.builder import Builder
from nirpy.ir.control import Body, Join, Jump
from nirpy.ir.instructions import Instr
from nirpy.ir.values import Value
from nirpy.rewrite.values import forward


def move_range(first: Instr | None, stop: Instr | None, body: Body, before: Instr | None) -> None:
    """Move `first` and what follows it, up to `stop`, ahead of `before` in `body`."""
    while first is not None and first is not stop:
        following, old = first.next, first.body
        assert old is not None
        old.unlink(first)
        body.insert(first, before)
        first = following


def resolve_phis(builder: Builder, join: Join) -> None:
    """Replace the phis of a join that has one edge by their sources."""
    for phi in join.phis():
        forward(builder, phi, phi.srcs[0])


def values_on_edge(jump: Jump) -> list[Value]:
    phis = jump.join.phis()
    index = jump.join.edges.index(jump) if phis else 0
    return [phi.srcs[index] for phi in phis]


def add_jump(body: Body, join: Join, values: list[Value]) -> Jump:
    """End `body` with a jump that brings `values` to the target's phis."""
    jump = Jump(join)
    body.insert(jump)
    for index, phi in enumerate(join.phis()):
        phi.add_src(values[index])
    return jump


def ends_with_jump_to(body: Body, join: Join) -> bool:
    last = body.last
    return isinstance(last, Jump) and last.join is join


@final
class CountedLoop:
    """`for (index = 0; index < count; ++index)`, with the builder in its body until `close`."""

    def __init__(self, builder: Builder, count: Value) -> None:
        self.builder = builder
        self.outer_body, self.outer_before = builder.body, builder.before
        self.loop = loop = builder.add_loop()
        self.index = loop.head.add_phi(count.type, [builder.shader.zero(count.type)])
        builder.move_to_end(loop.bodies[0])
        test = builder.add_if(builder.op("uge", self.index, count))
        builder.move_to_end(test.bodies[0])
        builder.jump(loop.exit)
        builder.move_to_end(test.bodies[1])
        builder.jump(test.exit)
        builder.move_to_end(loop.bodies[0])

    def close(self) -> None:
        builder, loop, index = self.builder, self.loop, self.index
        builder.jump(loop.latch)
        builder.move_to_end(loop.bodies[1])
        index.add_src(builder.op("iadd", index, builder.shader.integer(1, index.type)))
        builder.jump(loop.head)
        builder.body, builder.before = self.outer_body, self.outer_before
