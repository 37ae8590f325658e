"""Which values must be the same in all invocations, and an estimate of which are.

A GPU computes such a value once, and keeps it in a scalar register. The estimate ignores that
invocations may leave a loop on different trips, so it may guide a choice but never justify one.
"""

from __future__ import annotations

from typing import Final

from nirpy.analysis.induction import counting_of, entry_test, induction_of
from nirpy.analysis.offsets import chain_of
from nirpy.ir import Deref, Function, If, Instr, Intrinsic, Loop, Phi, Value
from nirpy.ir.instructions import DEREF_ARRAY
from nirpy.ir.modes import BLOCK_MODES, PRIVATE_MODES, PUSH_CONST, SHADER_IN, SHADER_OUT, SYSTEM
from nirpy.ir.ops.known import LOAD_DEREF
from nirpy.ir.types import without_arrays
from nirpy.ir.values import ALU, DEREF, MODULE_KINDS

# The greatest of several is true of what is computed from them.
STATIC: Final = 0  # known once a driver has specialized the shader and unrolled its counted loops
UNIFORM: Final = 1
VARYING: Final = 2

_UNIFORM_INPUTS: Final = (
    "WorkgroupId",
    "NumWorkgroups",
    "WorkgroupSize",
    "SubgroupId",
    "NumSubgroups",
    "SubgroupSize",
    "DrawIndex",
    "BaseVertex",
    "BaseInstance",
    "ViewIndex",
)


def uniformity_in(spreads: dict[Value, int], value: Value) -> int:
    return STATIC if value.kind & MODULE_KINDS else spreads.get(value, VARYING)


def uniformities(function: Function) -> dict[Value, int]:
    """Read the result with `uniformity_in`."""
    found: dict[Value, int] = {}
    unrolled: set[Instr] = set()
    for instr in function.instructions():
        if instr.kind & (ALU | DEREF):
            found[instr] = _of_all(found, instr.srcs)
        elif isinstance(instr, Phi):
            found[instr] = _of_phi(found, instr, instr.join.owner in unrolled)
        elif isinstance(instr, Intrinsic) and instr.op is LOAD_DEREF and _reads_common(instr):
            found[instr] = max(UNIFORM, _of_all(found, instr.srcs))
        elif isinstance(instr, Loop) and _has_static_count(found, instr):
            unrolled.add(instr)
    return found


def _of_all(found: dict[Value, int], values: list[Value]) -> int:
    most = STATIC
    for value in values:
        if not value.kind & MODULE_KINDS:
            most = max(most, found.get(value, VARYING))
    return most


def _reads_common(load: Intrinsic) -> bool:
    deref = load.deref()
    if deref.modes & (SHADER_IN | SYSTEM):
        variable = chain_of(deref)[0].variable
        return variable is not None and variable.builtin in _UNIFORM_INPUTS
    return not deref.modes & (PRIVATE_MODES | SHADER_OUT)


def _of_phi(found: dict[Value, int], phi: Phi, is_unrolled: bool) -> int:
    owner = phi.join.owner
    if isinstance(owner, If):
        return max(_of_all(found, phi.srcs), _of_all(found, owner.srcs))
    induction = induction_of(phi)
    if induction is None:
        return VARYING
    spread = max(uniformity_in(found, induction.start), _of_later(found, induction.step))
    return spread if is_unrolled else max(spread, UNIFORM)


def _of_later(found: dict[Value, int], value: Value) -> int:
    """A step or a bound may be computed in the loop, where the walk has not been yet."""
    most, pending = STATIC, [value]
    for _ in range(16):
        if not pending:
            return most
        value = pending.pop()
        if value in found or not isinstance(value, Instr):
            most = max(most, uniformity_in(found, value))
        elif value.kind & (ALU | DEREF):
            pending.extend(value.srcs)
        elif isinstance(value, Intrinsic) and value.op is LOAD_DEREF and _reads_common(value):
            most = max(most, UNIFORM)
            pending.append(value.srcs[0])
        else:
            break
    return VARYING


def _has_static_count(found: dict[Value, int], loop: Loop) -> bool:
    test = entry_test(loop)
    counting = None if test is None else counting_of(test)
    if counting is None:
        return False
    counter = counting.counter
    values = (counter.start, counter.step, counting.bound)
    return all(_of_later(found, value) == STATIC for value in values)


def needs_uniform_index(deref: Deref, index: Value) -> bool:
    """Must this index, in the address or after it, be the same in all invocations?"""
    if index.kind & MODULE_KINDS:
        return False
    return bool(deref.modes & PUSH_CONST) or without_arrays(deref.pointee).is_block


def has_uniform_index(address: Deref) -> bool:
    """Is it valid only among invocations that agree on one of its indices?

    A loop can gather those on each trip, so an access to such an address must not leave its loop.
    """
    for step in chain_of(address) if address.modes & BLOCK_MODES else []:
        if step.step == DEREF_ARRAY and needs_uniform_index(step, step.srcs[1]):
            return True
    return False
