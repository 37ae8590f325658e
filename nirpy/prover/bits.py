"""Integer arithmetic on terms, in normal forms that cost little to keep.

A sum is a constant plus atoms with coefficients. Chains of `and`, `or`, `xor` and products are
flat and sorted. Widening, narrowing and right shifts by constants are slices and concatenations.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Final

from nirpy.ir.numbers import to_signed
from nirpy.ir.ops.arithmetic import truncated_quotient
from nirpy.prover.terms import Term, Terms, by_age

Linear = tuple[int, tuple[Term, ...], tuple[int, ...]]  # constant, atoms, coefficients

_BITWISE: Final[dict[str, Callable[[int, int], int]]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}
# On signed numbers if the name starts with `s`.
_DIVISIONS: Final[dict[str, Callable[[int, int], int]]] = {
    "udiv": operator.floordiv,
    "urem": operator.mod,
    "sdiv": truncated_quotient,
    "smod": operator.mod,
    "srem": lambda a, b: a - b * truncated_quotient(a, b),
}
SHIFTS: Final = ("shl", "lshr", "ashr")
DIVISIONS: Final = tuple(_DIVISIONS)


def linear(term: Term) -> Linear:
    if term.op == "sum":
        return term.data[0], term.args, term.data[1]
    return (term.data, (), ()) if term.op == "const" else (0, (term,), (1,))


def ceiling(term: Term) -> int:
    """An unsigned number that the term never exceeds."""
    if term.op == "const":
        return int(term.data)
    if term.op == "and":
        return min([ceiling(arg) for arg in term.args])
    if term.op == "concat" and term.args[-1].op == "const" and not term.args[-1].data:
        return (1 << term.width - term.args[-1].width) - 1
    return (1 << term.width) - 1


class Bits(Terms):
    # Sums and products

    def sum(self, width: int, constant: int, parts: Iterable[tuple[Term, int]]) -> Term:
        mask = (1 << width) - 1
        weights: dict[Term, int] = {}
        for part, factor in parts:
            if factor & mask:
                offset, atoms, coefficients = linear(part)
                constant += offset * factor
                for atom, coefficient in zip(atoms, coefficients):
                    weights[atom] = weights.get(atom, 0) + coefficient * factor & mask
        kept = sorted([atom for atom in weights if weights[atom] or atom.tainted], key=by_age)
        constant &= mask
        if not kept:
            return self.const(constant, width)
        factors = tuple([weights[atom] for atom in kept])
        if not constant and factors == (1,):
            return kept[0]
        return self.make("sum", width, tuple(kept), (constant, factors))

    def add(self, a: Term, b: Term) -> Term:
        return self.xor(a, b) if a.width == 1 else self.sum(a.width, 0, ((a, 1), (b, 1)))

    def sub(self, a: Term, b: Term) -> Term:
        return self.xor(a, b) if a.width == 1 else self.sum(a.width, 0, ((a, 1), (b, -1)))

    def neg(self, a: Term) -> Term:
        return self.sub(self.const(0, a.width), a)

    def plus(self, a: Term, number: int) -> Term:
        if a.op == "const":
            return self.const(a.data + number, a.width)
        return self.sum(a.width, number, ((a, 1),)) if number else a

    def mul(self, *factors: Term) -> Term:
        width, scale = factors[0].width, 1
        if width == 1:
            return self.bitwise("and", factors)
        atoms: list[Term] = []
        for factor in factors:
            if factor.op == "sum" and len(factor.args) == 1 and not factor.data[0]:
                scale, factor = scale * factor.data[1][0], factor.args[0]
            if factor.op == "const":
                scale *= factor.data
            else:
                atoms += factor.args if factor.op == "mul" and len(factor.args) < 8 else [factor]
        if len(atoms) > 1:
            atoms = [self.make("mul", width, tuple(sorted(atoms, key=by_age)))]
        return self.sum(width, 0, ((atoms[0], scale),)) if atoms else self.const(scale, width)

    def divide(self, op: str, a: Term, b: Term) -> Term:
        """One of `DIVISIONS`. By zero it gives a value about which nothing is known."""
        width = a.width
        if b.op == "const" and b.data:
            if a.op == "const":
                numbers = [to_signed(x.data, width) if op[0] == "s" else x.data for x in (a, b)]
                return self.const(_DIVISIONS[op](*numbers), width)
            if b.data == 1 or (op[0] == "u" and b.data.bit_count() == 1):
                if op.endswith("div"):
                    return self.shift("lshr", a, self.const(b.data.bit_length() - 1, width))
                return self.and_(a, self.const(b.data - 1, width))
        return self.make(op, width, (a, b))

    # Bits

    def bitwise(self, op: str, operands: Sequence[Term]) -> Term:
        width = operands[0].width
        if width == 1:
            result = operands[0]
            for other in operands[1:]:
                then = other if op == "and" else self.true if op == "or" else self.negated(other)
                result = self.ite(result, then, self.false if op == "and" else other)
            return result
        ones = (1 << width) - 1
        neutral = constant = ones if op == "and" else 0
        atoms: list[Term] = []
        for operand in operands:
            for part in operand.args if operand.op == op else (operand,):
                if part.op == "const":
                    constant = _BITWISE[op](constant, part.data)
                elif part not in atoms or (op == "xor" and part.tainted):
                    atoms.append(part)
                elif op == "xor":
                    atoms.remove(part)
        if not atoms or (op != "xor" and constant == ones - neutral):
            return self.const(constant, width)
        atoms.sort(key=by_age)
        if constant != neutral:
            atoms.append(self.const(constant, width))
        return atoms[0] if len(atoms) == 1 else self.make(op, width, tuple(atoms))

    def and_(self, *operands: Term) -> Term:
        return self.bitwise("and", operands)

    def or_(self, *operands: Term) -> Term:
        return self.bitwise("or", operands)

    def xor(self, *operands: Term) -> Term:
        return self.bitwise("xor", operands)

    def not_(self, a: Term) -> Term:
        return self.xor(a, self.const(-1, a.width))

    def shift(self, op: str, a: Term, count: Term) -> Term:
        """One of `SHIFTS`, by a count of the same width. Bits that leave are lost."""
        width = a.width
        if count.op != "const":
            return a if a.op == "const" and not a.data else self.make(op, width, (a, count))
        distance = min(count.data, width - (op == "ashr"))
        if distance == width:
            return self.const(0, width)
        if op != "shl":
            return self.resize(self.slice(a, distance, width - distance), width, op == "ashr")
        # A sum would spread undefined bits over the whole, so those are moved as bits.
        if a.tainted and distance:
            return self.make(op, width, (a, count))
        return self.sum(width, 0, ((a, 1 << distance),))

    def slice(self, a: Term, low: int, width: int) -> Term:
        """`width` bits from bit `low` up."""
        op = a.op
        if width == a.width:
            return a
        if op == "const":
            return self.const(a.data >> low, width)
        if op == "undef":
            return self.undef(width)
        if op == "slice":
            return self.slice(a.args[0], low + a.data, width)
        if op == "ite":
            return self.through(("slice", low, width), a, partial(self.slice, low=low, width=width))
        if op == "sext" and low + width <= a.args[0].width:
            return self.slice(a.args[0], low, width)
        if op != "concat":
            return self.make("slice", width, (a,), low)
        pieces, start = [], 0
        for part in a.args:
            begin, end = max(low, start), min(low + width, start + part.width)
            if begin < end:
                pieces.append(self.slice(part, begin - start, end - begin))
            start += part.width
        return self.concat(*pieces)

    def concat(self, *pieces: Term) -> Term:
        """The lowest bits come first."""
        parts: list[Term] = []
        for piece in pieces:
            for part in piece.args if piece.op == "concat" else (piece,):
                joined = self._joined(parts[-1], part) if parts else None
                if joined is None:
                    parts.append(part)
                else:
                    parts[-1] = joined
        if len(parts) == 1:
            return parts[0]
        return self.make("concat", sum([part.width for part in parts]), tuple(parts))

    def _joined(self, low: Term, high: Term) -> Term | None:
        width = low.width + high.width
        if low.op != high.op:
            return None
        if low.op == "const":
            return self.const(low.data | high.data << low.width, width)
        if low.op == "slice" and low.args == high.args and low.data + low.width == high.data:
            return self.slice(low.args[0], low.data, width)
        return self.undef(width) if low.op == "undef" else None

    def resize(self, a: Term, width: int, signed: bool = False) -> Term:
        if width <= a.width:
            return self.slice(a, 0, width)
        if a.width == 1:
            return self.ite(a, self.const(-1 if signed else 1, width), self.const(0, width))
        if not signed or ceiling(a) < 1 << a.width - 1:
            return self.concat(a, self.const(0, width - a.width))
        if a.op == "const":
            return self.const(to_signed(a.data, a.width), width)
        return self.make("sext", width, a.args if a.op == "sext" else (a,))

    # Tests

    def eq(self, a: Term, b: Term) -> Term:
        if a.width == 1:
            return self.ite(a, b, self.negated(b))
        if a.op == "const" or (b.op != "const" and b.id < a.id):
            a, b = b, a
        if a.op == "const":
            return self.const(a is b, 1)
        if a is b and not a.tainted:
            return self.true
        if a.op == "ite" and b.op == "const":
            return self.through(("eq", b), a, partial(self.eq, b))
        return self.make("eq", 1, (a, b))

    def nonzero(self, a: Term) -> Term:
        if a.width == 1:
            return a
        if a.op == "ite":
            return self.through("nonzero", a, self.nonzero)
        if a.op == "undef":
            return self.undef(1)
        return self.negated(self.eq(a, self.const(0, a.width)))

    def ult(self, a: Term, b: Term) -> Term:
        if a.width == 1:
            return self.both(self.negated(a), b)
        if b.op == "const":
            if ceiling(a) < b.data:
                return self.true
            if a.op == "const" or not b.data:
                return self.false
        return self.false if a is b and not a.tainted else self.make("ult", 1, (a, b))

    def slt(self, a: Term, b: Term) -> Term:
        if a.width == 1:
            return self.ult(b, a)
        if a.op == b.op == "const":
            return self.const(to_signed(a.data, a.width) < to_signed(b.data, b.width), 1)
        return self.false if a is b and not a.tainted else self.make("slt", 1, (a, b))

    def less(self, a: Term, b: Term, signed: bool) -> Term:
        return self.slt(a, b) if signed else self.ult(a, b)

    def extreme(self, op: str, a: Term, b: Term) -> Term:
        """`umin`, `umax`, `smin` or `smax`."""
        if a is b:
            return a
        if a.op == b.op == "const":
            return a if bool(self.less(a, b, op[0] == "s").data) == op.endswith("min") else b
        return self.make(op, a.width, (a, b) if a.id < b.id else (b, a))
