"""Runs the pass, and brings the invariant operands of sums and products in loops together."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.rounding import RoundingFreedom
from nirpy.ir import (
    Alu,
    Body,
    Builder,
    Construct,
    Deref,
    Function,
    Instr,
    Intrinsic,
    Loop,
    Shader,
    Value,
)
from nirpy.ir.modes import READ_ONLY_MODES
from nirpy.ir.ops.known import ALU_OPS, LOAD_DEREF
from nirpy.manager.protocol import Context
from nirpy.passes.regroup_floats.scales import Scales
from nirpy.rewrite.values import forward, remove_if_dead

_ASSOCIATIVE: Final = (ALU_OPS["fadd"], ALU_OPS["fmul"])


def regroup_floats(shader: Shader, context: Context) -> bool:
    if not context.options["inexact"]:
        return False
    freedom = RoundingFreedom(shader)
    progress = False
    for function in shader.functions:
        progress = Scales(function, context, freedom, _innermost_loops(function)).run() or progress
        progress = _group_invariants(function, context, freedom) or progress
    return progress


def _innermost_loops(function: Function) -> dict[Body, Loop]:
    """For each body that is in a loop."""
    loops: dict[Body, Loop] = {}
    for instr in function.actions():
        if isinstance(instr, Construct) and instr.body is not None:
            loop = instr if isinstance(instr, Loop) else loops.get(instr.body)
            if loop is not None:
                loops.update(dict.fromkeys(instr.bodies, loop))
    return loops


def _group_invariants(function: Function, context: Context, freedom: RoundingFreedom) -> bool:
    loops, builder = _innermost_loops(function), Builder(function)
    # For each value, the `order` of the last thing that it follows from and that may vary.
    latest: dict[Value, int] = {}
    progress = False
    for instr in function.instructions() if loops else []:
        if not _follows_from_sources(instr):
            latest[instr] = instr.order
            continue
        latest[instr] = max([latest.get(src, -1) for src in instr.srcs], default=-1)
        loop = None if instr.body is None else loops.get(instr.body)
        if loop is None or not isinstance(instr, Alu) or instr.op not in _ASSOCIATIVE:
            continue
        sides = _varying_sides(instr, latest, loop.order)
        if not sides:
            continue
        inner = instr.srcs[sides[0]]
        assert isinstance(inner, Alu)
        why = freedom.obstacle(instr) or freedom.obstacle(inner)
        if why:
            context.decision(instr, f"its invariant operands stay apart: {why}")
        elif context.rewrite("bring invariant operands together", instr):
            context.decision(instr, "its invariant operands come together")
            regrouped = _regroup(builder, instr, inner, sides)
            latest[regrouped] = latest[instr]
            progress = True
    return progress


def _follows_from_sources(instr: Instr) -> bool:
    if isinstance(instr, Intrinsic):
        return instr.op is LOAD_DEREF and not instr.deref().modes & ~READ_ONLY_MODES
    return isinstance(instr, (Alu, Deref))


def _varying_sides(outer: Alu, latest: dict[Value, int], start: int) -> list[int]:
    """Which source of `outer`, and which of that one's, is the only one of three that varies."""
    varying = [index for index in (0, 1) if latest.get(outer.srcs[index], -1) > start]
    inner = outer.srcs[varying[0]] if len(varying) == 1 else None
    if not isinstance(inner, Alu) or inner.op is not outer.op or inner.use_count > 1:
        return []
    if outer.swizzle(varying[0]) or inner.decorations != outer.decorations:
        return []
    varying += [index for index in (0, 1) if latest.get(inner.srcs[index], -1) > start]
    return varying if len(varying) == 2 and inner.body is outer.body else []


def _regroup(builder: Builder, outer: Alu, inner: Alu, sides: list[int]) -> Alu:
    builder.move_before(outer)
    first, second, varying = 1 - sides[1], 1 - sides[0], sides[1]
    srcs = [inner.srcs[first], outer.srcs[second]]
    fixed = builder.alu(outer.op, outer.type, srcs, [inner.swizzle(first), outer.swizzle(second)])
    srcs = [inner.srcs[varying], fixed]
    result = builder.alu(outer.op, outer.type, srcs, [inner.swizzle(varying), ()])
    fixed.decorations = result.decorations = outer.decorations
    result.flags = outer.flags
    forward(builder, outer, result)
    remove_if_dead(inner)
    return result
