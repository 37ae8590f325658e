"""What ends an invocation, and which loops a counter ends whatever the inputs."""

from __future__ import annotations

from typing import Final

from nirpy.ir import Alu, Exit, If, Instr, Intrinsic, Jump, Loop, Phi, Value
from nirpy.ir.control import HALT
from nirpy.ir.numbers import to_signed
from nirpy.ir.values import CONTROL_KINDS, constant_int

_TERMINATIONS: Final = ("discard", "terminate", "discard_if", "terminate_if")


def ends_invocation(instr: Instr) -> bool:
    if isinstance(instr, Intrinsic):
        return instr.op.name in _TERMINATIONS
    return isinstance(instr, Exit) and instr.how == HALT


def surely_ends(loop: Loop) -> bool:
    """Does each trip start by comparing a counter with a bound that it cannot step over?"""
    if len(loop.head.edges) != 2:
        return len(loop.head.edges) == 1
    test = loop.bodies[0].first
    while test is not None and not test.kind & CONTROL_KINDS:
        test = test.next
    if not isinstance(test, If):
        return False
    condition, flips = test.srcs[0], 0
    while isinstance(condition, Alu) and condition.op.name == "inot":
        condition, flips = condition.srcs[0], flips ^ 1
    if not isinstance(condition, Alu) or condition.op.name not in ("ilt", "ult", "ige", "uge"):
        return False
    left, right = condition.srcs
    if left.type.components != 1 or right.type.components != 1:
        return False
    is_signed = condition.op.name[0] == "i"
    for arm, body in enumerate(test.bodies):
        if isinstance(body.first, Jump) and body.first.join is loop.exit:
            # The loop goes on while `left < right`, or else while `right <= left`.
            is_strict = bool(arm ^ flips) == condition.op.name.endswith("lt")
            low, high = (left, right) if is_strict else (right, left)
            return _meet(loop, low, high, is_strict, is_signed)
    return False


def _meet(loop: Loop, low: Value, high: Value, is_strict: bool, is_signed: bool) -> bool:
    size = low.type.bit_size
    least = -(1 << size - 1) if is_signed else 0
    most = least + (1 << size) - 1
    rise, fall = _tested_step(loop, low), -_tested_step(loop, high)
    if rise > 0:
        return _number(high, is_signed, most) - is_strict + rise <= most
    return fall > 0 and _number(low, is_signed, least) + is_strict - fall >= least


def _tested_step(loop: Loop, value: Value) -> int:
    """A loop that steps before it tests compares the counter's next value, which moves alike."""
    back = 1 - loop.head.edges.index(loop)
    for phi in loop.head.phis():
        if phi.srcs[back] is value and not isinstance(value, Phi):
            return induction_step(loop, phi)
    return induction_step(loop, value)


def _number(value: Value, is_signed: bool, worst: int) -> int:
    bits = constant_int(value)
    if bits is None:
        return worst
    size = value.type.bit_size
    return to_signed(bits % (1 << size), size) if is_signed else bits % (1 << size)


def induction_step(loop: Loop, counter: Value) -> int:
    """What each trip adds to the counter, or 0 if it is not one."""
    if not isinstance(counter, Phi) or counter.join is not loop.head:
        return 0
    update = counter.srcs[1 - loop.head.edges.index(loop)]
    if not isinstance(update, Alu) or update.op.name not in ("iadd", "isub"):
        return 0
    first, second = update.srcs
    if first is counter and second.type.components == 1:
        return _number(second, True, 0) * (1 if update.op.name == "iadd" else -1)
    is_swapped = second is counter and update.op.name == "iadd" and first.type.components == 1
    return _number(first, True, 0) if is_swapped else 0
