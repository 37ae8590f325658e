"""Subgroup operations for a run on given inputs, in which every subgroup has one invocation."""

from __future__ import annotations

from typing import Final

from nirpy.interp.lanes import BITS, Data, undefined_lanes
from nirpy.interp.variables import fitted
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.ops.arithmetic import identity
from nirpy.ir.ops.index_table import REDUCTION_OP
from nirpy.ir.ops.known import INTRINSICS

_OWN_VALUE: Final = """
    reduce clustered_reduce inclusive_scan vote_all vote_any read_first_invocation rotate
    clustered_rotate
""".split()


def alone(instr: Intrinsic, sources: list[Data]) -> Data:
    """The result, or None if this is no subgroup operation."""
    name, type = instr.op.name, instr.type
    if name in _OWN_VALUE:
        return sources[0]
    if name == "exclusive_scan":
        return (identity(REDUCTION_OP.of(instr), type.bit_size),) * type.components
    if name in ("elect", "vote_ieq", "vote_feq"):
        return (1,)
    if name in ("read_invocation", "shuffle", "shuffle_xor", "shuffle_up", "shuffle_down"):
        return sources[0] if sources[1] == (0,) else undefined_lanes(type)
    if name.startswith("quad_swap"):
        return undefined_lanes(type)  # the neighbour is not active
    if "ballot" not in name or name not in INTRINSICS:
        return None
    bit = sources[0][0]
    if bit > BITS or ("find" in name and not bit & 1):
        return undefined_lanes(type)
    return fitted((0 if name.endswith("exclusive") or "find" in name else bit & 1,), type)
