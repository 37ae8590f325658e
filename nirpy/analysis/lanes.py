"""Questions about single lanes of a vector."""

from __future__ import annotations

from nirpy.ir import Alu, Instr, Intrinsic, Value
from nirpy.ir.instructions import full_mask
from nirpy.ir.modes import NON_UNIFORM
from nirpy.ir.ops.alu import GATHER
from nirpy.ir.ops.known import MOV, STORE_DEREF


def lane_origin(value: Value, lane: int) -> tuple[Value, int]:
    """The value and lane that moves and vecN took this lane from."""
    for _ in range(16):
        if not isinstance(value, Alu) or value.flags & NON_UNIFORM:
            break
        if value.op is MOV:
            lane, value = value.src_lane(0, lane), value.srcs[0]
        elif value.op.flags & GATHER:
            lane, value = value.src_lane(lane, 0), value.srcs[lane]
        else:
            break
    return value, lane


def lanes_read(value: Instr) -> int:
    """The mask of the lanes that some user looks at."""
    mask = 0
    for user in value.users():
        for index, src in enumerate(user.srcs):
            if src is value:
                mask |= lanes_read_by(user, index, -1)
    return mask


def lanes_read_by(user: Instr, index: int, wanted: int) -> int:
    """The lanes of source `index` that the `wanted` lanes of the user's result depend on."""
    if isinstance(user, Alu):
        if user.op.flags & GATHER and not wanted >> index & 1:
            return 0
        if not user.op.is_per_lane:
            wanted = -1
        swizzle = user.swizzle(index)
        if not swizzle:
            return full_mask(user.srcs[index].type) & wanted
        mask = 0
        for lane in range(len(swizzle)):
            if wanted >> lane & 1:
                picked: int = swizzle[lane]
                mask |= 1 << picked
        return mask
    if index == 1 and isinstance(user, Intrinsic) and user.op is STORE_DEREF:
        return user.write_mask
    return full_mask(user.srcs[index].type)


def lanes_in(mask: int) -> list[int]:
    return [lane for lane in range(mask.bit_length()) if mask >> lane & 1]
