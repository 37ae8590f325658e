"""Stop computing the components of a vector that nothing reads.

    %y = fsqrt %a                    =>  %v = vec2 %x, undefined
    %v = vec2 %x, %y                     %w = fmul %v, %u
    %w = fmul %v, %u                     @store_deref (&out, %w.x)
    @store_deref (&out, %w.x)

The lanes that each value must supply are traced backwards, through swizzles, lane-wise operations
and phis, and so round loops. A vecN then takes an undefined value for each lane that is not asked
for, or becomes a swizzle if the others come from one value, and `dce` removes what computed it.
No result can tell, since no other lane depends on it.

Operations keep their width: narrowing one costs SPIR-V a shuffle for each source. An integer
division needs all its lanes, because a zero in any of them is undefined behaviour.
"""

from __future__ import annotations

from nirpy.analysis.lanes import lanes_read_by
from nirpy.ir import Alu, Function, Instr
from nirpy.ir.instructions import full_mask
from nirpy.ir.ops.alu import GATHER
from nirpy.ir.ops.known import INTEGER_DIVISIONS
from nirpy.ir.types import resized
from nirpy.ir.values import ALU, MODULE_KINDS, PHI
from nirpy.ir.watches import forget_lanes
from nirpy.manager.protocol import Context, function_pass


def dead_components(function: Function, context: Context) -> bool:
    listing = function.instructions()
    gathers = [instr for instr in listing if isinstance(instr, Alu) and instr.op.flags & GATHER]
    if not gathers:
        return False
    _mark_wanted_lanes(listing)
    partly_read = [gather for gather in gathers if gather.mark not in (0, full_mask(gather.type))]
    changed = [gather for gather in partly_read if _drop_lanes(function, context, gather)]
    if changed and any(instr.watch is not None for instr in listing):
        _tell_debugger(changed)
    return bool(changed)


def _tell_debugger(gathers: list[Alu]) -> None:
    """The unread lanes of these, and of the vectors made from them, are no longer the source's."""
    reached: list[Instr] = list(gathers)
    seen = set(reached)
    for instr in reached:
        forget_lanes(instr, instr.mark)
        for user in instr.users():
            is_vector = user.kind in (ALU, PHI) and user.type.components > 1
            if is_vector and user.mark != full_mask(user.type) and user not in seen:
                seen.add(user)
                reached.append(user)


def _mark_wanted_lanes(listing: list[Instr]) -> None:
    """Leave in the `mark` of each vector the mask of the lanes that matter."""
    for instr in listing:
        instr.mark = 0
    revisit: list[Instr] = []
    for instr in reversed(listing):
        _ask_sources(instr, instr.order, revisit)
    while revisit:
        _ask_sources(revisit.pop(), 0, revisit)


def _ask_sources(user: Instr, visited_from: int, revisit: list[Instr]) -> None:
    for index in range(len(user.srcs)):
        src = user.srcs[index]
        if src.type.components < 2 or src.kind not in (ALU, PHI):
            continue
        lanes = _lanes_wanted(user, index)
        if lanes & ~src.mark and isinstance(src, Instr):
            src.mark |= lanes
            if src.order >= visited_from:
                revisit.append(src)


def _lanes_wanted(user: Instr, index: int) -> int:
    if user.kind == PHI:
        return user.mark
    narrows = (
        isinstance(user, Alu) and user.type.components > 1 and user.op.name not in INTEGER_DIVISIONS
    )
    return lanes_read_by(user, index, user.mark if narrows else -1)


def _drop_lanes(function: Function, context: Context, gather: Alu) -> bool:
    """Constants cost nothing, but go too if that leaves a swizzle of a single value."""
    srcs, wanted = gather.srcs, gather.mark
    kept = [src for lane, src in enumerate(srcs) if wanted >> lane & 1]
    is_swizzle = all(src is kept[0] for src in kept)
    filler = kept[0] if is_swizzle else function.shader.undef(resized(gather.type, 1))
    dropped = [
        lane
        for lane, src in enumerate(srcs)
        if not wanted >> lane & 1
        and src is not filler
        and (is_swizzle or not src.kind & MODULE_KINDS)
    ]
    if not dropped or not context.rewrite("drop the components that nothing reads", gather):
        return False
    for lane in dropped:
        gather.set_swizzled_src(lane, filler, (min(lane, filler.type.components - 1),))
    return True


PASS = function_pass(
    "dead_components", "Stop computing vector components that nothing reads", dead_components
)
