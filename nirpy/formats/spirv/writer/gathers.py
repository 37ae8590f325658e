"""Chooses the fewest instructions that put a vector together from lanes of other values."""

from __future__ import annotations

from typing import Final, final

from nirpy.formats.spirv.meanings import UNDEFINED_LANE
from nirpy.formats.spirv.writer.values import Result
from nirpy.ir.instructions import Swizzle, is_identity
from nirpy.ir.types import resized
from nirpy.ir.values import LITERAL_KINDS, UNDEF, Const, Value

SHUFFLE: Final = 0  # two pieces, and the lanes to pick from them
CONSTRUCT: Final = 1  # the pieces in a row
INSERT: Final = 2  # the first piece, with each of the others put at its position


@final
class Lane:
    def __init__(self, result: Result, index: int) -> None:
        self.value = result.value
        self.index = index
        self.is_constant = bool(result.value.kind & LITERAL_KINDS)
        self.is_scalar = result.value.type.components == 1

    @property
    def bits(self) -> int:
        return self.value.lanes[self.index] if isinstance(self.value, Const) else 0


@final
class Plan:
    def __init__(self, how: int) -> None:
        self.how = how
        self.pieces: list[tuple[Value, Swizzle]] = []
        self.positions: list[int] = []
        self.cost = 0


def plan_gather(lanes: list[Lane], is_kernel: bool) -> Plan:
    """The LLVM translator, which OpenCL drivers read with, constructs only from scalars."""
    best = _construct(lanes, is_kernel)
    if best.cost > 1:
        for other in (plan_inserts(lanes), _shuffle(lanes)):
            if other is not None and other.cost < best.cost:
                best = other
    return best


def _construct(lanes: list[Lane], by_lane: bool) -> Plan:
    plan = Plan(CONSTRUCT)
    if all(lane.is_constant for lane in lanes):
        plan.pieces.append((_constant(lanes), ()))
        return plan
    source = lanes[0].value
    if by_lane and all(lane.value is source for lane in lanes):
        plan.pieces.append((source, tuple([lane.index for lane in lanes])))
        return plan
    start = 0
    while start < len(lanes):
        first, end = lanes[start], start + 1
        if not first.is_scalar and not first.is_constant and not by_lane:
            while end < len(lanes) and lanes[end].value is first.value:
                end += 1
        swizzle = tuple([lane.index for lane in lanes[start:end]])
        width = first.value.type.components
        if is_identity(swizzle[:width], width):
            swizzle = swizzle[:width]
        elif not first.is_constant:
            plan.cost += 1
            if len(swizzle) > 4 and len(swizzle) != len(lanes):
                swizzle = swizzle[:4]
        plan.pieces.append((first.value, swizzle))
        start += len(swizzle)
    plan.cost += 1 if len(plan.pieces) > 1 else 0
    return plan


def _constant(lanes: list[Lane]) -> Const:
    """The constant lanes in their places, and zero in the others."""
    return Const(resized(lanes[0].value.type, len(lanes)), tuple([n.bits for n in lanes]), ())


def _shuffle(lanes: list[Lane]) -> Plan | None:
    constant = _constant(lanes)
    sources: list[Value] = []
    plan = Plan(SHUFFLE)
    for position, lane in enumerate(lanes):
        if lane.value.kind == UNDEF:
            plan.positions.append(UNDEFINED_LANE)
            continue
        if lane.is_scalar and not lane.is_constant:
            return None
        source = constant if lane.is_constant else lane.value
        if source not in sources:
            sources.append(source)
        index = position if lane.is_constant else lane.index
        plan.positions.append(index if source is sources[0] else index + sources[0].type.components)
    plan.pieces, plan.cost = [(sources[0], ()), (sources[-1], ())], 1
    return plan if len(sources) <= 2 else None


def plan_inserts(lanes: list[Lane]) -> Plan | None:
    """Start from the vector that has most lanes in place."""
    kept: dict[Value, int] = {}
    for position, lane in enumerate(lanes):
        if lane.index == position and lane.value.type.components == len(lanes):
            kept[lane.value] = kept.get(lane.value, 0) + 1
    if not kept:
        return None
    most = max(kept.values())
    base = next(value for value, count in kept.items() if count == most)
    plan = Plan(INSERT)
    plan.pieces.append((base, ()))
    for position, lane in enumerate(lanes):
        if lane.value is not base or lane.index != position:
            plan.pieces.append((lane.value, (lane.index,)))
            plan.positions.append(position)
            plan.cost += 1 if lane.is_scalar or lane.is_constant else 2
    return plan
