"""Reuse the result of an equal pure instruction that dominates this one.

    %a = imul %x, %y     =>  %a = imul %x, %y
    %b = imul %y, %x         %s = iadd %a, %a
    %s = iadd %a, %b

Such an instruction gives the same result whenever its sources are the same, and the earlier one has
always run by then. ALU operations, derefs, phis of one join, and intrinsics whose row says that
they can be reordered take part.

Loads from memory are left to `copy_prop_vars`. Instructions that differ in a flag or a decoration
stay apart. A derivative is not reused after its loop, whose last trip the neighbouring invocations
may have missed.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from nirpy.analysis.constants import is_same_value
from nirpy.analysis.dominance import DominatorWalk
from nirpy.analysis.effects import can_reorder
from nirpy.analysis.loops import is_inside, loops_around
from nirpy.ir import Alu, Const, Deref, Function, Instr, Intrinsic, Phi, Value, Variable
from nirpy.ir.modes import RELAXED_PRECISION
from nirpy.ir.ops.alu import COMMUTATIVE
from nirpy.ir.ops.intrinsics import CONVERGENT
from nirpy.ir.types import POINTER, compatible
from nirpy.ir.values import TRANSFER_KINDS
from nirpy.manager.protocol import Context, function_pass

if TYPE_CHECKING:
    from nirpy.machine import Small

_HASH_MASK: Final = (1 << 44) - 1


def cse(function: Function, context: Context) -> bool:
    numbering = ValueNumbering(context)
    progress = False
    for instr in function.instructions():
        progress = numbering.reuse(instr) or progress
        numbering.dominance.leave(instr)
    return progress


@final
class ValueNumbering:
    """Its owner walks `dominance` along. A bucket keeps the latest of each kind of instruction."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.dominance = DominatorWalk()
        # An open hash table, since a dict would make an object of each hash.
        self.buckets: list[Instr | None] = [None] * 64
        self.filled: Small = 0
        self.variable_numbers: dict[Variable, int] = {}

    def reuse(self, instr: Instr) -> bool:
        if instr.kind & TRANSFER_KINDS:
            return False
        if isinstance(instr, Intrinsic) and not can_reorder(instr):
            return False
        key = self._hash(instr)
        place = self._place_of(key, instr)
        earlier = self.buckets[place]
        if earlier is instr:
            return False
        if earlier is not None:
            reaches = self.dominance.dominates(earlier) and _has_same_neighbours(earlier, instr)
            if reaches and self.context.rewrite("reuse a value", instr):
                instr.replace_with(earlier)
                return True
        else:
            self.filled += 1
        instr.hash, self.buckets[place] = key, instr
        if self.filled * 2 > len(self.buckets):
            self._grow()
        return False

    def _place_of(self, key: Small, instr: Instr | None) -> Small:
        """The bucket that holds an instruction like this one, or else an empty one."""
        buckets = self.buckets
        step: Small = 1
        last: Small = len(buckets) - 1
        place = (key + (key >> 11) + (key >> 22)) & last
        while (held := buckets[place]) is not None:
            is_candidate = held.hash == key and held.body is not None
            if is_candidate and instr is not None and _are_equal(held, instr):
                break
            place, step = (place + step) & last, step + 1
        return place

    def _grow(self) -> None:
        old, self.buckets = self.buckets, [None] * (len(self.buckets) * 4)
        for held in old:
            if held is not None:
                self.buckets[self._place_of(held.hash, None)] = held

    def _hash(self, instr: Instr) -> Small:
        key: Small = 0
        commutes = False
        if isinstance(instr, Alu):
            commutes = bool(instr.op.flags & COMMUTATIVE)
            for index in instr.path:
                key = _mixed(key, index & _HASH_MASK)
            if instr.swizzles is not None:
                for swizzle in instr.swizzles:
                    key += swizzle[0] if swizzle else 0
        elif isinstance(instr, Deref):
            key = instr.member
            if instr.variable is not None:
                key = self.variable_numbers.setdefault(instr.variable, len(self.variable_numbers))
        elif isinstance(instr, Phi):
            key = instr.join.owner.serial & _HASH_MASK
        elif isinstance(instr, Intrinsic) and instr.indices:
            for number in instr.indices.values():  # such as a binding or a base
                key += number & _HASH_MASK if isinstance(number, int) else 0
        srcs = instr.srcs
        if commutes:
            key = _mixed(key, _number(srcs[0]) + _number(srcs[1]))
        for position in range(2 if commutes else 0, len(srcs)):
            key = _mixed(key, _number(srcs[position]))
        return key + instr.kind


def _has_same_neighbours(earlier: Instr, later: Instr) -> bool:
    """Did all the invocations that `later` depends on run `earlier` together?"""
    if not isinstance(earlier, Intrinsic) or not earlier.op.flags & CONVERGENT:
        return True
    loops = loops_around(earlier)
    return not loops or is_inside(later, loops[0])


def _mixed(key: Small, number: Small) -> Small:
    return ((key << 13) + (key >> 23) + key + number) & _HASH_MASK


def _number(value: Value) -> Small:
    """Equal for constants that differ only in their hint."""
    if isinstance(value, Const) and value.lanes:
        first: int = value.lanes[0]
        last: int = value.lanes[-1]
        return (first ^ first >> 32 ^ (last >> 7) << 1) & _HASH_MASK
    serial: Small = value.serial & _HASH_MASK
    return _mixed(serial, serial >> 3)


def _are_equal(one: Instr, other: Instr) -> bool:
    if one.flags != other.flags or len(one.srcs) != len(other.srcs):
        return False
    if one.type is not other.type and (
        POINTER in (one.type.kind, other.type.kind)
        or not compatible(one.type, other.type)
        or one.flags & RELAXED_PRECISION  # which leaves an int and a uint different ranges
    ):
        return False
    if one.decorations is not other.decorations and one.decorations != other.decorations:
        return False
    if isinstance(one, Alu):
        return isinstance(other, Alu) and _are_equal_alus(one, other)
    for index in range(len(one.srcs)):
        if not is_same_value(one.srcs[index], other.srcs[index]):
            return False
    if isinstance(one, Deref) and isinstance(other, Deref):
        same_step = one.step == other.step and one.member == other.member
        aligned = one.align_mul == other.align_mul and one.align_offset == other.align_offset
        return same_step and aligned and one.variable is other.variable
    if isinstance(one, Intrinsic) and isinstance(other, Intrinsic):
        same_op = one.op.name == other.op.name and one.access == other.access
        same_extras = one.roles == other.roles and one.operands == other.operands
        return same_op and same_extras and one.type is other.type and one.indices == other.indices
    return isinstance(one, Phi) and isinstance(other, Phi) and one.join is other.join


def _are_equal_alus(one: Alu, other: Alu) -> bool:
    if one.op is not other.op and one.op.name != other.op.name:
        return False
    if one.path and one.path != other.path:
        return False
    first = 0
    if one.op.flags & COMMUTATIVE and _same_src(one, 0, other, 1) and _same_src(one, 1, other, 0):
        first = 2
    for index in range(first, len(one.srcs)):
        if not _same_src(one, index, other, index):
            return False
    return True


def _same_src(one: Alu, index: int, other: Alu, other_index: int) -> bool:
    if not is_same_value(one.srcs[index], other.srcs[other_index]):
        return False
    if one.swizzles is None and other.swizzles is None:
        return True
    return one.swizzle(index) == other.swizzle(other_index)


PASS = function_pass("cse", "Reuse equal pure instructions that dominate", cse)
