"""What ends an invocation, and which loops a counter ends whatever the inputs."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.cache import cached
from nirpy.analysis.conditions import Lane, source_lane
from nirpy.analysis.lanes import lane_origin
from nirpy.analysis.loops import is_inside
from nirpy.analysis.range_table import STEPS, moves_one_way
from nirpy.analysis.ranges import Ranges
from nirpy.ir import Alu, Exit, Function, Instr, Intrinsic, Loop
from nirpy.ir.control import HALT
from nirpy.ir.modes import RELAXED_PRECISION
from nirpy.ir.ops.alu import COMMUTATIVE
from nirpy.ir.types import VECTOR

_TERMINATIONS: Final = ("discard", "terminate", "discard_if", "terminate_if")


def ends_invocation(instr: Instr) -> bool:
    if isinstance(instr, Intrinsic):
        return instr.op.name in _TERMINATIONS
    return isinstance(instr, Exit) and instr.how == HALT


def surely_ends(loop: Loop, ranges: Ranges | None = None) -> bool:
    """Does it repeat only a finite number of times, whatever the inputs?

    The loops inside it are questions of their own. To ask about many, pass the function's `ranges`.
    """
    edges = loop.head.edges
    if len(edges) != 2:
        return len(edges) == 1
    ranges = ranges or cached(loop.bodies[0].function, Ranges)
    back = 1 - edges.index(loop)
    for phi in loop.head.phis():
        for lane in range(phi.type.components if phi.type.kind == VECTOR else 0):
            update, update_lane = lane_origin(phi.srcs[back], lane)
            if not isinstance(update, Alu) or update.op.name not in STEPS:
                continue
            if _runs_out(loop, (phi, lane), update, update_lane, edges[back], ranges):
                return True
    return False


def may_not_end(function: Function) -> list[Loop]:
    """The loops for which `surely_ends` is false."""
    ranges = cached(function, Ranges)
    loops = [instr for instr in function.actions() if isinstance(instr, Loop)]
    return [loop for loop in loops if not surely_ends(loop, ranges)]


def _runs_out(
    loop: Loop, counter: Lane, update: Alu, lane: int, repeat: Instr, ranges: Ranges
) -> bool:
    """Does each trip that repeats move the counter in one direction, or toward a fixed value?"""
    name = update.op.name
    sources = [source_lane(update, index, lane) for index in range(2)]
    if update.op.flags & COMMUTATIVE and sources[1] == counter:
        sources.reverse()
    if sources[0] != counter or (update.flags | counter[0].flags) & RELAXED_PRECISION:
        return False
    step = ranges.of(sources[1][0], repeat, sources[1][1])
    if name in ("ishl", "ishr", "ushr") and step.read_as(False).high >= update.type.bit_size:
        return False
    # From the second trip on, the counter is also in the range of its update.
    for value, index in [counter, (update, lane)]:
        now = ranges.of(value, repeat, index)
        if moves_one_way(name, now, step, False) or moves_one_way(name, now, step, True):
            return True
        if name in ("iadd", "isub") and (step.constant or 0) & 1:  # an odd step meets every value
            for fact in ranges.facts(value, repeat, index):
                if fact.relation == "!=" and not is_inside(fact.other[0], loop):
                    return True
    return False
