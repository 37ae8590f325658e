"""The compound integer operations with which the op table's rows state their symbolic meanings."""

from __future__ import annotations

from nirpy.prover.bits import Bits, ceiling
from nirpy.prover.terms import Term


class Integers(Bits):
    def wrapping_shift(self, op: str, a: Term, count: Term) -> Term:
        n = a.width
        count = self.resize(count, n)
        if ceiling(count) >= n:
            count = self.and_(count, self.const(n - 1, n))
        return self.shift(op, a, count)

    def clamp(self, sign: str, a: Term, low: Term, high: Term) -> Term:
        """`sign` is "s" or "u"."""
        return self.extreme(f"{sign}min", self.extreme(f"{sign}max", a, low), high)

    def high_half(self, a: Term, b: Term, signed: bool) -> Term:
        n = a.width
        return self.slice(self.mul(*[self.resize(x, 2 * n, signed) for x in (a, b)]), n, n)

    def saturated_sum(self, a: Term, b: Term, factor: int, signed: bool) -> Term:
        n = a.width
        wide, low = n + 2, -(1 << n - 1) if signed else 0
        parts = (self.resize(a, wide, signed), 1), (self.resize(b, wide, signed), factor)
        limits = self.const(low, wide), self.const(low + (1 << n) - 1, wide)
        return self.slice(self.clamp("s", self.sum(wide, 0, parts), *limits), 0, n)

    def field(self, a: Term, offset: Term, count: Term, signed: bool) -> Term:
        n = a.width
        if offset.op == count.op == "const" and 0 < count.data <= n - offset.data:
            return self.resize(self.slice(a, offset.data, count.data), n, signed)
        field = self.and_(self.shift("lshr", a, self.resize(offset, n)), self._ones(n, count))
        if signed:
            spare = self.sub(self.const(n, n), self.resize(count, n))
            field = self.shift("ashr", self.shift("shl", field, spare), spare)
        return self._if_field_fits(f"field, signed: {signed}", field, (a, offset, count))

    def with_field(self, a: Term, field: Term, offset: Term, count: Term) -> Term:
        start = self.resize(offset, a.width)
        mask = self.shift("shl", self._ones(a.width, count), start)
        moved = self.and_(self.shift("shl", field, start), mask)
        value = self.or_(self.and_(a, self.not_(mask)), moved)
        return self._if_field_fits("inserted field", value, (a, field, offset, count))

    def element(self, a: Term, index: Term, size: int, signed: bool) -> Term:
        offset = self.mul(self.resize(index, 72), self.const(size, 72))
        fits = self.ult(offset, self.const(a.width, 72))
        value = self.field(a, self.slice(offset, 0, 32), self.const(size, 32), signed)
        unknown = self.apply(f"element of {size} bits, signed: {signed}", a.width, a, index)
        return self.ite(fits, value, unknown)

    def _ones(self, width: int, count: Term) -> Term:
        return self.not_(self.shift("shl", self.const(-1, width), self.resize(count, width)))

    def _if_field_fits(self, name: str, value: Term, operands: tuple[Term, ...]) -> Term:
        """The last two operands are an offset and a count. Past the top, nothing is known."""
        n, wide = value.width, 66
        end = self.add(self.resize(operands[-2], wide), self.resize(operands[-1], wide))
        fits = self.ult(end, self.const(n + 1, wide))
        return self.ite(fits, value, self.apply(name, n, *operands))
