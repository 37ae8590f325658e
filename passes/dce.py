"""Remove instructions, branches and loops on which no effect depends.

    %a = imul %x, %x              =>  @store_deref (&out, %x)
    if %c { %b = iadd %a, 1 }
    @store_deref (&out, %x)

The pass first marks as live each instruction that has an effect or leaves the function. It then
marks the sources of what is live, the constructs around it, and the jumps of those constructs.
Nothing observable depends on the rest, which is dead.

A dead loop is assumed to end, as GPU languages allow, unless it has no exit at all or polls
volatile or coherent memory. WGSL with bounds checks allows no such assumption, so there a dead loop
goes only if it surely ends.
"""

from __future__ import annotations

from typing import Final

from nirpy.analysis.cache import cached
from nirpy.analysis.effects import can_remove
from nirpy.analysis.ranges import Ranges
from nirpy.analysis.termination import surely_ends
from nirpy.analysis.volatility import Volatility
from nirpy.ir import Construct, Function, Instr, Intrinsic, Join, Loop, Phi
from nirpy.ir.host import needs_loop_guards
from nirpy.ir.values import CALL, CONTROL_KINDS, EXIT, INSTR_KINDS, JUMP, TRANSFER_KINDS
from nirpy.manager.protocol import Context, function_pass

_LIVE: Final = 1  # in `Value.mark`


def dce(function: Function, context: Context) -> bool:
    listing = function.instructions()
    volatility = cached(function, Volatility)
    pending: list[Instr] = []
    for instr in listing:
        instr.mark = 0
        if _has_effect(instr, volatility):
            _mark(instr, pending)
    _propagate(pending)
    if needs_loop_guards(function.shader):
        loops = [i for i in function.actions() if i.mark < _LIVE and isinstance(i, Loop)]
        ranges = cached(function, Ranges)
        for loop in loops:
            if not surely_ends(loop, ranges):
                _mark(loop, pending)
        _propagate(pending)
    dead = [instr for instr in listing if instr.mark < _LIVE and instr.kind != JUMP]
    # Dead instructions may use each other in cycles, so they go as one rewrite.
    if not dead or not context.rewrite("remove dead code", dead[0]):
        return False
    for instr in reversed(dead):
        body = instr.body
        # A construct takes its contents along. Inside out, their debug values would move each time.
        if body is not None and (body.owner is None or body.owner.mark >= _LIVE):
            instr.remove()
    return True


def _has_effect(instr: Instr, volatility: Volatility) -> bool:
    if isinstance(instr, Intrinsic):
        if not can_remove(instr, volatility):
            return True
        return instr.use_count > 0 and volatility.of_instruction(instr) != 0  # a loop may poll it
    if not instr.kind & TRANSFER_KINDS:
        return False
    if isinstance(instr, Construct):
        return not instr.exit.edges
    return instr.kind in (CALL, EXIT)


def _mark(instr: Instr, pending: list[Instr]) -> None:
    if instr.mark < _LIVE:
        instr.mark = _LIVE
        pending.append(instr)


def _propagate(pending: list[Instr]) -> None:
    while pending:
        _mark_needs(pending.pop(), pending)


def _mark_needs(instr: Instr, pending: list[Instr]) -> None:
    for src in instr.srcs:
        if src.kind & INSTR_KINDS and src.mark < _LIVE and isinstance(src, Instr):
            _mark(src, pending)
    body = instr.body
    if body is not None and body.owner is not None:
        _mark(body.owner, pending)
    if isinstance(instr, Phi):
        _mark(instr.join.owner, pending)
    elif instr.kind & CONTROL_KINDS and isinstance(instr, Construct):
        _mark_edges(instr.exit, pending)
        for inner in instr.bodies:
            if inner.entry is not None:
                _mark_edges(inner.entry, pending)


def _mark_edges(join: Join, pending: list[Instr]) -> None:
    for edge in join.edges:
        _mark(edge, pending)


PASS = function_pass("dce", "Remove code, branches and loops that have no effect", dce)
