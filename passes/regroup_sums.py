"""Add up the terms of an integer sum in a loop so that the invariant ones come together.

    loop {                               loop {
        %a = iadd %base, %k       =>         %a = iadd %base, %row
        %i = iadd %a, %row                   %i = iadd %a, %k

`hoist_invariants` can then move the first sum out. Terms go from the outermost loop inwards, and
within one loop those that are the same in all invocations go first, since a GPU adds these only
once. A product with an invariant is multiplied out where that helps, as in `(base + k) * stride`.

Integers wrap, so every order gives the same bits; a promise not to wrap is dropped. A part that
has another user stays whole, and a sum changes only if its estimated time falls.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import Final, final

from nirpy.analysis.uniformity import STATIC, VARYING, uniformities, uniformity_in
from nirpy.ir import Alu, Builder, Function, Instr, Intrinsic, Loop, Value
from nirpy.ir.modes import NO_SIGNED_WRAP, NO_UNSIGNED_WRAP, READ_ONLY_MODES
from nirpy.ir.ops.known import ALU_OPS, IADD, IMUL, LOAD_DEREF
from nirpy.ir.values import ALU, DEREF, LOOP, MODULE_KINDS
from nirpy.manager.protocol import Context, function_pass

MAX_OPERATIONS: Final = 16  # in one sum
_ISUB: Final = ALU_OPS["isub"]


def regroup_sums(function: Function, context: Context) -> bool:
    if not any([instr.kind == LOOP for instr in function.actions()]):
        return False
    return _Regrouper(function, context).run()


@final
class _Term:
    """`value`, times `factor` if there is one."""

    def __init__(self, value: Value, factor: Value | None, is_negative: bool) -> None:
        self.value = value
        self.factor = factor
        self.is_negative = is_negative
        self.depth = 0  # of the loop in which it changes
        self.spread = STATIC


@final
class _Regrouper:
    def __init__(self, function: Function, context: Context) -> None:
        self.function = function
        self.context = context
        self.builder = Builder(function)
        self.spreads = uniformities(function)
        self.anchors: dict[Value, int] = {}  # the order of the last source that cannot move up
        self.starts: list[int] = []  # of the loops around the instruction at hand

    def run(self) -> bool:
        progress = False
        ends: list[int] = []
        for instr in self.function.instructions():
            while ends and ends[-1] < instr.order:
                ends.pop()
                self.starts.pop()
            if isinstance(instr, Loop):
                ends.append(instr.last.order)
                self.starts.append(instr.order)
            elif ends:
                self.anchors[instr] = self._anchor(instr)
                if isinstance(instr, Alu) and _is_plain(instr) and not _is_inner(instr):
                    progress = self._regroup(instr) or progress
        return progress

    def _anchor(self, instr: Instr) -> int:
        if isinstance(instr, Intrinsic) and instr.op is LOAD_DEREF:
            can_move = not instr.deref().modes & ~READ_ONLY_MODES
        else:
            can_move = bool(instr.kind & (ALU | DEREF))
        latest = 0
        for src in instr.srcs:
            latest = max(latest, self.anchors.get(src, 0))
        return latest if can_move else instr.order

    def _depth(self, value: Value) -> int:
        return bisect_left(self.starts, self.anchors.get(value, 0))

    def _time(self, depth: int, spread: int) -> int:
        return (4 if spread == VARYING else spread) << 2 * min(depth, 8)

    def _regroup(self, root: Alu) -> bool:
        best: list[_Term] = []
        best_old: list[Alu] = []
        best_gain = 0
        for multiplies_out in (False, True):
            old: list[Alu] = []
            terms = self._terms(root, multiplies_out, old)
            if len(old) < 2:
                continue
            gain = -self._new_time(terms)
            for alu in old:
                time = self._time(self._depth(alu), uniformity_in(self.spreads, alu))
                gain += time * (_product_time(alu.srcs[1]) if alu.op is IMUL else 1)
            if gain > best_gain:
                best, best_old, best_gain = terms, old, gain
        if not best or not self.context.rewrite("regroup a sum", root):
            return False
        self.builder.move_before(root)
        total = self._build(best, root)
        self.anchors[total], self.spreads[total] = self.anchors[root], self.spreads[root]
        total.name = total.name or root.name
        root.replace_uses(total)
        for alu in best_old:
            alu.remove()
        return True

    def _terms(self, root: Alu, multiplies_out: bool, old: list[Alu]) -> list[_Term]:
        """In the order in which to add them. `old` gets the operations that they replace."""
        terms: list[_Term] = []
        pending = [_Term(root, None, False)]
        while pending:
            term = pending.pop()
            value, factor = term.value, term.factor
            if (
                isinstance(value, Alu)
                and (value is root or (value.use_count == 1 and _is_plain(value)))
                and len(old) < MAX_OPERATIONS
                and (value in self.anchors)
            ):
                left, right = value.srcs
                if value.op is not IMUL:
                    old.append(value)
                    pending.append(_Term(right, factor, term.is_negative != (value.op is _ISUB)))
                    pending.append(_Term(left, factor, term.is_negative))
                    continue
                if self._rank(left) < self._rank(right):
                    left, right = right, left
                if multiplies_out and factor is None and self._depth(right) < self._depth(left):
                    old.append(value)
                    pending.append(_Term(left, right, term.is_negative))
                    continue
            term.depth, term.spread = self._depth(value), uniformity_in(self.spreads, value)
            if factor is not None:
                term.depth = max(term.depth, self._depth(factor))
                term.spread = max(term.spread, uniformity_in(self.spreads, factor))
            terms.append(term)
        return sorted(terms, key=_place)

    def _rank(self, value: Value) -> int:
        return self._depth(value) * 4 + uniformity_in(self.spreads, value)

    def _new_time(self, terms: list[_Term]) -> int:
        time, depth, spread = 0, 0, STATIC
        for index, term in enumerate(terms):
            depth, spread = max(depth, term.depth), max(spread, term.spread)
            if term.factor is not None:
                time += self._time(term.depth, term.spread) * _product_time(term.factor)
            if index or term.is_negative:
                time += self._time(depth, spread)
        return time

    def _build(self, terms: list[_Term], root: Alu) -> Value:
        total: Value | None = None
        for term in terms:
            value = term.value
            if term.factor is not None:
                value = self.builder.alu(IMUL, root.type, [value, term.factor])
            if total is None and not term.is_negative:
                total = value
            else:
                srcs = [total or self.function.shader.zero(root.type), value]
                total = self.builder.alu(_ISUB if term.is_negative else IADD, root.type, srcs)
        assert total is not None
        return total


def _place(term: _Term) -> int:
    """What a driver makes constant goes last, where it folds into the offset of an access."""
    if term.spread == STATIC:
        return 1 << 30
    return (term.depth * 4 + term.spread) * 2 + term.is_negative


def _product_time(factor: Value) -> int:
    return 1 if factor.kind & MODULE_KINDS else 4


def _is_plain(alu: Alu) -> bool:
    op = alu.op
    if op is not IADD and op is not _ISUB and op is not IMUL:
        return False
    is_scalar = alu.type.components == 1 and alu.swizzles is None
    return (
        is_scalar and not alu.flags & ~(NO_SIGNED_WRAP | NO_UNSIGNED_WRAP) and not alu.decorations
    )


def _is_inner(alu: Alu) -> bool:
    """Is it only a part of a larger sum?"""
    if alu.use_count != 1:
        return False
    user = alu.users()[0]
    return isinstance(user, Alu) and user.op is not IMUL and _is_plain(user)


PASS = function_pass(
    "regroup_sums", "Bring together the invariant terms of integer sums in loops", regroup_sums
)
