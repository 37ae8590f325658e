"""Merges what has become a repeat, now that values from several branches stand ahead of a loop.

`cse` and `copy_prop_vars` would find the same, but this looks only at what has moved and at reads
of memory that never changes, which takes a fraction of their time.
"""

from __future__ import annotations

from nirpy.analysis.volatility import Volatility
from nirpy.ir import Deref, Function, Instr, Intrinsic, Value
from nirpy.ir.modes import READ_ONLY_MODES
from nirpy.ir.ops.known import LOAD_DEREF
from nirpy.ir.values import INTRINSIC, TRANSFER_KINDS
from nirpy.manager.protocol import Context
from nirpy.passes.cse import ValueNumbering


def merge_repeats(
    function: Function, context: Context, moved: set[Instr], volatility: Volatility
) -> None:
    numbering = ValueNumbering(context)
    dominance = numbering.dominance
    loads: dict[Value, Intrinsic] = {}  # the latest from each address
    last_effect = -1  # the order of the latest instruction that may have written memory
    for instr in function.instructions():
        if instr.kind & TRANSFER_KINDS:
            dominance.leave(instr)
            last_effect = instr.order
            continue
        instr.block = dominance.current
        if isinstance(instr, Intrinsic) and instr.op is LOAD_DEREF:
            address = instr.deref()
            earlier = loads.get(address)
            if (
                earlier is not None
                and (earlier.order > last_effect or not address.modes & ~READ_ONLY_MODES)
                and dominance.dominates(earlier)
                and _are_alike(earlier, instr, volatility)
                and context.rewrite("reuse a hoisted load", instr)
            ):
                context.remark(instr, True, "{} has read it already", earlier)
                instr.replace_with(earlier)
            else:
                loads[address] = instr
        elif (isinstance(instr, Deref) and not instr.modes & ~READ_ONLY_MODES) or instr in moved:
            numbering.reuse(instr)
        elif instr.kind == INTRINSIC:
            last_effect = instr.order


def _are_alike(one: Intrinsic, other: Intrinsic, volatility: Volatility) -> bool:
    if one.flags != other.flags or one.indices != other.indices:
        return False
    return not volatility.is_unstable(one) and not volatility.is_unstable(other)
