"""Express `demote` by `discard`, for consumers without the capability to demote.

    if c { demote }                 if c { discarded = true }
    store(buffer, 1)         =>     if !discarded { store(buffer, 1) }
    colour = ddx(x)                 colour = ddx(x)
                                    discard_if(discarded)

A demoted fragment runs on only so that its neighbours can take derivatives, and nobody sees what
it writes. So it may be discarded at once if nothing that involves a neighbour can follow.
Otherwise it sets a flag, skips its writes, and is discarded when the entry point returns.
A library's demotes stay, since nobody knows what its callers go on to do.
"""

from __future__ import annotations

from nirpy.analysis.calls import called_functions, callees_first, calls_in, reached_from
from nirpy.analysis.loops import earliest_after, is_in_continue_list
from nirpy.ir import INTRINSICS, Builder, Call, Exit, Function, Instr, Intrinsic, Shader
from nirpy.ir.control import HALT, UNREACHABLE
from nirpy.ir.ops.intrinsics import CONVERGENT
from nirpy.ir.types import VOID_TYPE
from nirpy.ir.unreachable import prune_unreachable, remove_from
from nirpy.manager.protocol import Context, shader_pass
from nirpy.passes.lower_discard_stores import (
    affected_by_demotes,
    demotes_in,
    functions_that_demote,
    guard,
    tests_helper,
)
from nirpy.rewrite.control import builder_before


def lower_demote(shader: Shader, context: Context) -> bool:
    if demotes_in(reached_from([function for function in shader.functions if function.exported])):
        return False
    if not demotes_in(shader.functions) or not context.rewrite("discard instead of demoting"):
        return False
    _discard_at_once(shader)
    called = called_functions(shader.functions)
    demoting = functions_that_demote(shader)
    roots = [f for f in shader.functions if f not in called and f in demoting]
    if roots:
        _discard_at_the_end(shader, roots)
    return True


def _discard_at_once(shader: Shader) -> None:
    order = callees_first(shader)
    last_need: dict[Function, int] = {}  # of those that involve neighbours at all
    for function in order:
        for instr in function.instructions():
            if _involves_neighbours(instr) or (
                isinstance(instr, Call) and instr.callee in last_need
            ):
                last_need[function] = instr.order
    needed_after_return: set[Function] = set()
    for function in reversed(order):
        last = last_need.get(function, -1)
        for call in calls_in(function):
            if function in needed_after_return or earliest_after(function, [call]) <= last:
                needed_after_return.add(call.callee)
    for function in order:
        if function not in needed_after_return:
            last = last_need.get(function, -1)
            final = [d for d in demotes_in([function]) if earliest_after(function, [d]) > last]
            for demote in reversed(final):
                if not is_in_continue_list(demote):  # which must reach its back edge
                    _replace_by_discard(builder_before(demote), demote)
            prune_unreachable(function)


def _involves_neighbours(instr: Instr) -> bool:
    if not isinstance(instr, Intrinsic):
        return isinstance(instr, Call) and not instr.callee.is_defined
    is_unknown = instr.op.name not in INTRINSICS
    return is_unknown or instr.op.flags & CONVERGENT != 0 or tests_helper(instr)


def _replace_by_discard(builder: Builder, demote: Instr) -> None:
    if demote.srcs:
        builder.intrinsic(INTRINSICS["discard_if"], VOID_TYPE, [demote.srcs[0]])
        demote.remove()
        return
    builder.intrinsic(INTRINSICS["discard"], VOID_TYPE, [])
    remove_from(demote)
    builder.move_to_end(builder.body)
    builder.exit(HALT)


def _discard_at_the_end(shader: Shader, roots: list[Function]) -> None:
    functions, outermost = reached_from(roots), set(roots)
    demotes = demotes_in(functions)
    flag = guard(shader, demotes, affected_by_demotes(functions))
    for demote in demotes:
        demote.remove()
    for function in functions:
        for end in function.instructions():
            if isinstance(end, Exit) and _ends_quietly(end, function in outermost):
                builder = builder_before(end)
                discarded = builder.load(builder.deref_var(flag))
                builder.intrinsic(INTRINSICS["discard_if"], VOID_TYPE, [discarded])


def _ends_quietly(end: Exit, is_entry_point: bool) -> bool:
    """Does the invocation end here, and keep its outputs?"""
    before = end.prev
    if isinstance(before, Intrinsic) and before.op.name in ("discard", "terminate"):
        return False
    return end.how == HALT or (is_entry_point and end.how != UNREACHABLE)


PASS = shader_pass("lower_demote", "Express demotion to a helper by discarding", lower_demote)
