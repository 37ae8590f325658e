"""The symbolic meaning of each integer operation that works lane by lane.

A meaning takes the algebra, the width of the result and one term for each operand. The tests hold
each to the value that its row computes. An operation without one is a function of its operands.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from nirpy.prover.bits import Bits, ceiling
from nirpy.prover.terms import Term

Meaning = Callable[..., Term]


def _shift(op: str) -> Meaning:
    def meaning(t: Bits, n: int, a: Term, count: Term) -> Term:
        count = t.resize(count, n)
        return t.shift(op, a, count if ceiling(count) < n else t.and_(count, t.const(n - 1, n)))

    return meaning


def _high_half(signed: bool) -> Meaning:
    return lambda t, n, a, b: t.slice(t.mul(*[t.resize(x, 2 * n, signed) for x in (a, b)]), n, n)


def _saturating(signed: bool, sign: int) -> Meaning:
    def meaning(t: Bits, n: int, a: Term, b: Term) -> Term:
        wide, low = n + 2, -(1 << n - 1) if signed else 0
        exact = t.sum(wide, 0, ((t.resize(a, wide, signed), 1), (t.resize(b, wide, signed), sign)))
        limited = t.extreme("smax", exact, t.const(low, wide))
        return t.slice(t.extreme("smin", limited, t.const(low + (1 << n) - 1, wide)), 0, n)

    return meaning


def _if_field_fits(t: Bits, name: str, value: Term, operands: tuple[Term, ...]) -> Term:
    """The last two operands are an offset and a count. Past the top, nothing is known."""
    n, wide = value.width, 66
    end = t.add(t.resize(operands[-2], wide), t.resize(operands[-1], wide))
    return t.ite(t.ult(end, t.const(n + 1, wide)), value, t.apply(name, n, *operands))


def _field_mask(t: Bits, n: int, count: Term) -> Term:
    return t.not_(t.shift("shl", t.const(-1, n), t.resize(count, n)))


def _field(signed: bool) -> Meaning:
    def meaning(t: Bits, n: int, a: Term, offset: Term, count: Term) -> Term:
        if offset.op == count.op == "const" and 0 < count.data <= n - offset.data:
            return t.resize(t.slice(a, offset.data, count.data), n, signed)
        field = t.and_(t.shift("lshr", a, t.resize(offset, n)), _field_mask(t, n, count))
        if signed:
            spare = t.sub(t.const(n, n), t.resize(count, n))
            field = t.shift("ashr", t.shift("shl", field, spare), spare)
        return _if_field_fits(t, f"field, signed: {signed}", field, (a, offset, count))

    return meaning


def _insert_field(t: Bits, n: int, a: Term, field: Term, offset: Term, count: Term) -> Term:
    start = t.resize(offset, n)
    mask = t.shift("shl", _field_mask(t, n, count), start)
    value = t.or_(t.and_(a, t.not_(mask)), t.and_(t.shift("shl", field, start), mask))
    return _if_field_fits(t, "inserted field", value, (a, field, offset, count))


def _element(size: int, signed: bool) -> Meaning:
    def meaning(t: Bits, n: int, a: Term, index: Term) -> Term:
        offset = t.mul(t.resize(index, 72), t.const(size, 72))
        fits = t.ult(offset, t.const(n, 72))
        value = _field(signed)(t, n, a, t.slice(offset, 0, 32), t.const(size, 32))
        return t.ite(fits, value, t.apply(f"element of {size} bits, signed: {signed}", n, a, index))

    return meaning


def _sign(t: Bits, n: int, a: Term) -> Term:
    return t.extreme("smin", t.extreme("smax", a, t.const(-1, n)), t.const(1, n))


def _table() -> dict[str, Meaning]:
    table: dict[str, Meaning] = {
        "mov": lambda t, n, a: a,
        "bcsel": lambda t, n, c, a, b: t.ite(c, a, b),
        "b32csel": lambda t, n, c, a, b: t.ite(t.nonzero(c), a, b),
        "iadd": lambda t, n, a, b: t.add(a, b),
        "isub": lambda t, n, a, b: t.sub(a, b),
        "imul": lambda t, n, a, b: t.mul(a, b),
        "ineg": lambda t, n, a: t.neg(a),
        "iabs": lambda t, n, a: t.extreme("smax", a, t.neg(a)),
        "isign": _sign,
        "imul_high": _high_half(True),
        "umul_high": _high_half(False),
        "uadd_carry": lambda t, n, a, b: t.resize(t.ult(t.add(a, b), a), n),
        "usub_borrow": lambda t, n, a, b: t.resize(t.ult(a, b), n),
        "iadd_sat": _saturating(True, 1),
        "uadd_sat": _saturating(False, 1),
        "isub_sat": _saturating(True, -1),
        "usub_sat": _saturating(False, -1),
        "iand": lambda t, n, a, b: t.and_(a, b),
        "ior": lambda t, n, a, b: t.or_(a, b),
        "ixor": lambda t, n, a, b: t.xor(a, b),
        "inot": lambda t, n, a: t.not_(a),
        "ishl": _shift("shl"),
        "ishr": _shift("ashr"),
        "ushr": _shift("lshr"),
        "ubitfield_extract": _field(False),
        "ibitfield_extract": _field(True),
        "bitfield_insert": _insert_field,
        "iclamp": lambda t, n, a, low, high: t.extreme("smin", t.extreme("smax", a, low), high),
        "uclamp": lambda t, n, a, low, high: t.extreme("umin", t.extreme("umax", a, low), high),
    }
    divisions = {"udiv": "udiv", "umod": "urem", "idiv": "sdiv", "imod": "smod", "irem": "srem"}
    for name, op in divisions.items():
        table[name] = lambda t, n, a, b, op=op: t.divide(op, a, b)
    for name, op in {"imin": "smin", "imax": "smax", "umin": "umin", "umax": "umax"}.items():
        table[name] = lambda t, n, a, b, op=op: t.extreme(op, a, b)
    tests: dict[str, Meaning] = {
        "ieq": lambda t, a, b: t.eq(a, b),
        "ine": lambda t, a, b: t.negated(t.eq(a, b)),
        "ilt": lambda t, a, b: t.slt(a, b),
        "ige": lambda t, a, b: t.negated(t.slt(a, b)),
        "ult": lambda t, a, b: t.ult(a, b),
        "uge": lambda t, a, b: t.negated(t.ult(a, b)),
    }
    for name, test in tests.items():
        table[name] = table[name + "32"] = lambda t, n, a, b, test=test: t.resize(
            test(t, a, b), n, True
        )
    for size in (8, 16, 32, 64):
        table[f"u2u{size}"] = lambda t, n, a: t.resize(a, n)
        table[f"i2i{size}"] = lambda t, n, a: t.resize(a, n, True)
        table[f"b2i{size}"] = lambda t, n, a: t.resize(t.nonzero(a), n)
    for size in (8, 16):
        table[f"extract_u{size}"] = _element(size, False)
        table[f"extract_i{size}"] = _element(size, True)
    for shape in ("64_2x32", "32_2x16"):
        table[f"pack_{shape}_split"] = lambda t, n, a, b: t.concat(a, b)
        table[f"unpack_{shape}_split_x"] = lambda t, n, a: t.slice(a, 0, n)
        table[f"unpack_{shape}_split_y"] = lambda t, n, a: t.slice(a, n, n)
    return table


MEANINGS: Final = _table()
