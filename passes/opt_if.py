"""Flatten ifs that only choose between values, and straighten others.

    if %c { %a = iadd %x, 1 }    =>  %a = iadd %x, 1
    %r = phi %a, %x                  %r = bcsel %c, %a, %x

An if whose arms hold at most a few cheap, pure operations becomes selects: running both arms
costs less than branching, and can have no effect. Memory accesses, divisions and anything that
depends on other invocations are never speculated, and a DontFlatten hint is obeyed. An if on a
negation swaps its arms instead, unless it is a short-circuit `||`.
"""

from __future__ import annotations

from typing import Final

from nirpy.analysis.effects import can_speculate
from nirpy.ir import Alu, Body, Builder, Function, If, Value
from nirpy.ir.ops.alu import GATHER, INEXACT
from nirpy.ir.ops.known import ALU_OPS, BCSEL, EXTRACT, MOV
from nirpy.ir.types import VECTOR
from nirpy.ir.values import UNDEF
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.control import hoist
from nirpy.rewrite.values import forward

MAX_SPECULATED: Final = 3  # operations in both arms together, moves aside
MAX_SPECULATED_LANES: Final = 8  # a GPU runs one instruction for each lane
MAX_SELECTS: Final = 4
_NOT: Final = ALU_OPS["inot"]


def opt_if(function: Function, context: Context) -> bool:
    builder = Builder(function)
    branches = [instr for instr in reversed(function.actions()) if isinstance(instr, If)]
    return any([_flatten(builder, context, b) or _drop_negation(context, b) for b in branches])


def _flatten(builder: Builder, context: Context, branch: If) -> bool:
    edges, condition = branch.exit.edges, branch.srcs[0]
    if len(edges) != 2 or condition.type.bit_size != 1:
        return False
    if not _are_cheap(branch.bodies):
        return False
    phis = branch.exit.phis()
    if len(phis) > MAX_SELECTS or any(hint.name == "DontFlatten" for hint in branch.decorations):
        return False
    for phi in phis:
        if phi.type.kind != VECTOR or any(src.type.kind != VECTOR for src in phi.srcs):
            return False
        if not builder.shader.target.computes_with(phi.type):
            return False
    if branch.body is None or not context.rewrite("flatten an if", branch):
        return False
    for arm in branch.bodies:
        for instr in arm.instructions()[:-1]:
            hoist(instr, branch)
    taken = 0 if edges[0].body is branch.bodies[0] else 1
    for phi in phis:
        chosen, other = phi.srcs[taken], phi.srcs[1 - taken]
        value: Value = other if chosen.kind == UNDEF else chosen
        if UNDEF not in (chosen.kind, other.kind):
            builder.move_before(branch)
            width = phi.type.components
            swizzles = [(0,) * width, (), ()] if width > 1 else None
            value = builder.alu(BCSEL, phi.type, [condition, chosen, other], swizzles)
            value.flags, value.decorations = phi.flags, phi.decorations
        forward(builder, phi, value)
    branch.remove()
    return True


def _are_cheap(arms: list[Body]) -> bool:
    operations = lanes = 0
    for arm in arms:
        instr, moves = arm.first, 0
        while instr is not None and instr is not arm.last:
            if not isinstance(instr, Alu) or moves > 8:
                return False
            op = instr.op
            if op is MOV or op is EXTRACT or op.flags & GATHER:
                moves += 1
            elif op.is_structural or op.flags & INEXACT or not can_speculate(instr):
                return False
            else:
                operations, lanes = operations + 1, lanes + instr.type.components
            if operations > MAX_SPECULATED or lanes > MAX_SPECULATED_LANES:
                return False
            instr = instr.next
    return True


def _drop_negation(context: Context, branch: If) -> bool:
    condition = branch.srcs[0]
    if not isinstance(condition, Alu) or condition.op is not _NOT or condition.swizzle(0):
        return False
    # This is `a || b`, which drivers recognize best in the form that front ends give it.
    if any(phi.reads(condition.srcs[0]) for phi in branch.exit.phis()):
        return False
    # A 32-bit condition and its complement may both be true.
    if condition.type.bit_size != 1 or not context.rewrite("swap the arms of an if", branch):
        return False
    branch.set_src(0, condition.srcs[0])
    branch.bodies.reverse()
    branch.bodies[0].following, branch.bodies[1].following = branch.bodies[1], None
    branch.bodies[0].function.listing = None
    return True


PASS = function_pass("opt_if", "Turn small ifs into selects", opt_if)
