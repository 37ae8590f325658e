"""Moves code between bodies, and builds control flow."""

from __future__ import annotations

from nirpy.ir import Body, Builder, Construct, Instr, Join, Jump, Value
from nirpy.ir.modes import NO_SIGNED_WRAP, NO_UNSIGNED_WRAP
from nirpy.rewrite.values import forward


def move_range(first: Instr | None, stop: Instr | None, body: Body, before: Instr | None) -> None:
    """Move `first` and what follows it, up to `stop`, ahead of `before` in `body`."""
    while first is not None and first is not stop:
        following = first.next
        first.move_with_debug_values(body, before)
        first = following


def hoist(instr: Instr, construct: Construct) -> None:
    """Move `instr` to just ahead of a construct around it, where it runs on every path."""
    assert construct.body is not None
    instr.flags &= ~(NO_SIGNED_WRAP | NO_UNSIGNED_WRAP)  # promised only where it stood
    instr.move_to(construct.body, construct)


def resolve_phis(builder: Builder, join: Join) -> None:
    """Replace the phis of a join that has one edge by their sources."""
    for phi in join.phis():
        forward(builder, phi, phi.srcs[0])


def values_on_edge(jump: Jump) -> list[Value]:
    phis = jump.join.phis()
    index = jump.join.index_of(jump) if phis else 0
    return [phi.srcs[index] for phi in phis]


def add_jump(body: Body, join: Join, values: list[Value]) -> Jump:
    """End `body` with a jump that brings `values` to the join's phis."""
    jump = Jump(join)
    body.insert(jump)
    for index, phi in enumerate(join.phis()):
        phi.add_src(values[index])
    return jump


def ends_with_jump_to(body: Body, join: Join) -> bool:
    last = body.last
    return isinstance(last, Jump) and last.join is join


def redirect(jump: Instr, join: Join) -> None:
    """The caller takes `jump` off its old join's edges."""
    assert isinstance(jump, Jump)
    jump.join = join
    join.edges.append(jump)
    jump.touch()


def builder_before(instr: Instr) -> Builder:
    assert instr.body is not None
    builder = Builder(instr.body.function)
    builder.move_before(instr)
    return builder
