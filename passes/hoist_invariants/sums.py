"""Adds up the terms of an integer sum in a loop so that the invariant ones come together.

    loop {                               loop {
        %a = iadd %base, %k       =>         %a = iadd %base, %row
        %i = iadd %a, %row                   %i = iadd %a, %k

Terms go from the outermost loop inwards. Within one loop, those that are the same in all
invocations go first, since a GPU adds these only once. Integers wrap, so every order gives the same
bits. A part that has another user stays whole, and a sum changes only if its estimated time falls.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.induction import counting_of, entry_test
from nirpy.analysis.uniformity import STATIC, VARYING, uniformity_in
from nirpy.ir import Alu, Builder, Function, Instr, Intrinsic, Loop, Value
from nirpy.ir.modes import NO_SIGNED_WRAP, NO_UNSIGNED_WRAP, READ_ONLY_MODES
from nirpy.ir.numbers import count_up_to
from nirpy.ir.ops.known import ALU_OPS, IADD, LOAD_DEREF
from nirpy.ir.values import ALU, DEREF, MODULE_KINDS, constant_int
from nirpy.manager.protocol import Context

MAX_OPERATIONS: Final = 16  # in one sum
MAX_UNROLLED_COUNT: Final = 64
_ISUB: Final = ALU_OPS["isub"]


@final
class _Term:
    def __init__(self, value: Value, is_negative: bool) -> None:
        self.value = value
        self.is_negative = is_negative
        self.depth = 0  # of the loop in which it changes
        self.spread = STATIC


@final
class Regrouper:
    """`spreads` is the function's `uniformities`, and is kept up to date."""

    def __init__(self, function: Function, context: Context, spreads: dict[Value, int]) -> None:
        self.function = function
        self.context = context
        self.spreads = spreads
        self.anchors: dict[Value, int] = {}  # the order of the last source that cannot move up
        self.starts: list[int] = []  # of the loops around the instruction at hand

    def run(self) -> bool:
        progress = False
        ends: list[int] = []
        skip_until = -1
        for instr in self.function.instructions():
            while ends and ends[-1] < instr.order:
                ends.pop()
                self.starts.pop()
            if isinstance(instr, Loop):
                ends.append(instr.last.order)
                self.starts.append(instr.order)
                if _is_long_and_unrolled(instr):
                    skip_until = max(skip_until, ends[-1])
            elif ends:
                self.anchors[instr] = self._anchor(instr)
                if instr.order > skip_until and isinstance(instr, Alu) and self._is_long_sum(instr):
                    progress = self._regroup(instr) or progress
        return progress

    def _anchor(self, instr: Instr) -> int:
        if isinstance(instr, Intrinsic) and instr.op is LOAD_DEREF:
            if instr.deref().modes & ~READ_ONLY_MODES:
                return instr.order
        elif not instr.kind & (ALU | DEREF):
            return instr.order
        latest = 0
        for src in instr.srcs:
            if not src.kind & MODULE_KINDS:
                latest = max(latest, self.anchors.get(src, 0))
        return latest

    def _is_part(self, value: Value) -> bool:
        """Is it a sum in a loop, that only a larger one uses?"""
        is_lone_sum = value.use_count == 1 and isinstance(value, Alu) and _is_sum(value)
        return is_lone_sum and value in self.anchors

    def _is_long_sum(self, alu: Alu) -> bool:
        if not _is_sum(alu) or not (self._is_part(alu.srcs[0]) or self._is_part(alu.srcs[1])):
            return False
        user = alu.users()[0] if alu.use_count == 1 else None
        return not (isinstance(user, Alu) and _is_sum(user))

    def _depth(self, value: Value) -> int:
        return count_up_to(self.starts, self.anchors.get(value, 0))

    def _regroup(self, root: Alu) -> bool:
        old: list[Alu] = []
        terms = self._terms(root, old)
        old_time = 0
        for alu in old:
            old_time += _time(self._depth(alu), uniformity_in(self.spreads, alu))
        if _time_to_add(terms) >= old_time or not self.context.rewrite("regroup a sum", root):
            return False
        builder = Builder(self.function)
        builder.move_before(root)
        first = terms[0]
        total = self.function.shader.zero(root.type) if first.is_negative else first.value
        for term in terms if first.is_negative else terms[1:]:
            spread = max(uniformity_in(self.spreads, total), term.spread)
            total = builder.alu(_ISUB if term.is_negative else IADD, root.type, [total, term.value])
            self.spreads[total] = spread
        total.name, self.anchors[total] = root.name, self.anchors[root]
        root.replace_uses(total)
        for alu in old:
            alu.remove()
        return True

    def _terms(self, root: Alu, old: list[Alu]) -> list[_Term]:
        """In the order in which to add them. `old` gets the operations that add them now."""
        terms: list[_Term] = []
        pending = [_Term(root, False)]
        while pending:
            term = pending.pop()
            value = term.value
            is_part = value is root or (self._is_part(value) and len(old) < MAX_OPERATIONS)
            if is_part and isinstance(value, Alu):
                old.append(value)
                pending.append(_Term(value.srcs[1], term.is_negative != (value.op is _ISUB)))
                pending.append(_Term(value.srcs[0], term.is_negative))
            else:
                term.depth, term.spread = self._depth(value), uniformity_in(self.spreads, value)
                terms.append(term)
        return sorted(terms, key=_place)


def _is_long_and_unrolled(loop: Loop) -> bool:
    """There a driver would fold the counter into offsets that are too large for an instruction."""
    test = entry_test(loop) if any(hint.name == "Unroll" for hint in loop.decorations) else None
    counting = None if test is None else counting_of(test)
    return counting is not None and (constant_int(counting.bound) or 0) > MAX_UNROLLED_COUNT


def _place(term: _Term) -> int:
    """What a driver makes constant goes last, where it folds into the offset of an access."""
    if term.spread == STATIC:
        return 1 << 30
    return (term.depth * 4 + term.spread) * 2 + int(term.is_negative)


def _time(depth: int, spread: int) -> int:
    """Of one addition, if each loop makes four trips."""
    return (4 if spread == VARYING else spread) << 2 * min(depth, 8)


def _time_to_add(terms: list[_Term]) -> int:
    time, depth, spread = 0, 0, STATIC
    for index, term in enumerate(terms):
        depth, spread = max(depth, term.depth), max(spread, term.spread)
        if index or term.is_negative:
            time += _time(depth, spread)
    return time


def _is_sum(alu: Alu) -> bool:
    if (alu.op is not IADD and alu.op is not _ISUB) or alu.type.components != 1:
        return False
    other_flags = alu.flags & ~(NO_SIGNED_WRAP | NO_UNSIGNED_WRAP)
    return alu.swizzles is None and not other_flags and not alu.decorations
