"""What each integer operation does to ranges. The tests prove every row at every bit size.

A row takes the bit size `n` of the first source, and then the range of each source. A result that
may be undefined, as after a division by zero, has no bounds.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from nirpy.analysis.intervals import Range

Pair: TypeAlias = tuple[int, int]
Rule: TypeAlias = Callable[..., Pair | None]

_SIZES = (8, 16, 32, 64)


def _product(n: int, a: Range, b: Range) -> Pair:
    corners = (a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high)
    return min(corners), max(corners)


def _quotient(n: int, a: Range, b: Range) -> Pair | None:
    return (a.low // b.high, a.high // b.low) if a.low >= 0 and b.low > 0 else None


def _remainder(n: int, a: Range, b: Range) -> Pair | None:
    return (0, min(a.high, b.high - 1)) if a.low >= 0 and b.low > 0 else None


def _shifted_left(n: int, a: Range, b: Range) -> Pair | None:
    return (a.low << b.low, a.high << b.high) if a.low >= 0 and b.high < n else None


def _shifted_right(n: int, a: Range, b: Range) -> Pair:
    if a.low < 0 or b.high >= n:
        return min(a.low, 0), max(a.high, 0)
    return a.low >> b.high, a.high >> b.low


def _clamped(n: int, a: Range, low: Range, high: Range) -> Pair | None:
    if low.high > high.low:
        return None
    return min(max(a.low, low.low), high.low), min(max(a.high, low.high), high.high)


def _equal(n: int, a: Range, b: Range) -> Pair:
    width = a.high - a.low + b.high - b.low
    is_possible = (a.high - b.low) % (1 << n) <= width
    return is_possible and width == 0, is_possible


def _unequal(n: int, a: Range, b: Range) -> Pair:
    is_sure, is_possible = _equal(n, a, b)
    return not is_possible, not is_sure


def _each(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


# These give the same bits for any reading of their sources, so an interval that wraps will do.
MODULAR = frozenset("iadd isub imul ineg inot ieq ine".split())

# The least and the greatest result, before it wraps. The sources of the operations that are not
# modular come signed or unsigned, as the op's row reads them.
BOUNDS: dict[str, Rule] = {
    "iadd": lambda n, a, b: (a.low + b.low, a.high + b.high),
    "isub": lambda n, a, b: (a.low - b.high, a.high - b.low),
    "imul": _product,
    "ineg": lambda n, a: (-a.high, -a.low),
    "inot": lambda n, a: (~a.high, ~a.low),
    "iabs": lambda n, a: (max(a.low, -a.high, 0), max(a.high, -a.low)),
    "iand": lambda n, a, b: (0, min(a.high, b.high)),
    "ishl": _shifted_left,
    **_each("ushr ishr", _shifted_right),
    **_each("udiv idiv", _quotient),
    **_each("umod imod irem", _remainder),
    **_each("umin imin", lambda n, a, b: (min(a.low, b.low), min(a.high, b.high))),
    **_each("umax imax", lambda n, a, b: (max(a.low, b.low), max(a.high, b.high))),
    **_each("uclamp iclamp", _clamped),
    "ieq": _equal,
    "ine": _unequal,
    **_each("ult ilt", lambda n, a, b: (a.high < b.low, a.low < b.high)),
    **_each("uge ige", lambda n, a, b: (a.low >= b.high, a.high >= b.low)),
    **{
        f"{conversion}{size}": lambda n, a: (a.low, a.high)
        for conversion in ("u2u", "i2i")
        for size in _SIZES
    },
    **{f"b2i{size}": lambda n, a: (a.low > 0, a.high > 0) for size in _SIZES},
}


def _bits_of_sum(n: int, a: Range, b: Range) -> Pair:
    """A carry is known where the least and the greatest sum agree on it."""
    least, greatest = a.ones + b.ones, a.maybe + b.maybe
    unknown = least ^ greatest | a.ones ^ a.maybe | b.ones ^ b.maybe
    return least & ~unknown, least | unknown


def _bits_of_xor(n: int, a: Range, b: Range) -> Pair:
    return a.ones & ~b.maybe | b.ones & ~a.maybe, (a.maybe | b.maybe) & ~(a.ones & b.ones)


def _bits_shifted_left(n: int, a: Range, b: Range) -> Pair | None:
    return (a.ones << b.ones, a.maybe << b.ones) if b.ones == b.maybe < n else None


def _bits_shifted_right(n: int, a: Range, b: Range) -> Pair | None:
    return (a.ones >> b.ones, a.maybe >> b.ones) if b.ones == b.maybe < n else None


# The bits that the result surely has, and those that it may have.
BITS: dict[str, Rule] = {
    "iand": lambda n, a, b: (a.ones & b.ones, a.maybe & b.maybe),
    "ior": lambda n, a, b: (a.ones | b.ones, a.maybe | b.maybe),
    "ixor": _bits_of_xor,
    "inot": lambda n, a: (~a.maybe, ~a.ones),
    "iadd": _bits_of_sum,
    "isub": lambda n, a, b: (0, a.maybe | -a.maybe | b.maybe | -b.maybe),
    "imul": lambda n, a, b: (0, (a.maybe | -a.maybe) & (b.maybe | -b.maybe)),
    "ishl": _bits_shifted_left,
    "ushr": _bits_shifted_right,
    **{f"u2u{size}": lambda n, a: (a.ones, a.maybe) for size in _SIZES},
}

# The interval of all that may stand in a relation to some value of `b`. It is empty if none may.
ALLOWED: dict[str, Callable[[Range, bool], Pair]] = {
    "<": lambda b, is_signed: (b.least(is_signed), b.read_as(is_signed).high - 1),
    "<=": lambda b, is_signed: (b.least(is_signed), b.read_as(is_signed).high),
    ">": lambda b, is_signed: (b.read_as(is_signed).low + 1, b.least(is_signed) + b.mask),
    ">=": lambda b, is_signed: (b.read_as(is_signed).low, b.least(is_signed) + b.mask),
    "==": lambda b, is_signed: (b.low, b.high),
    "!=": lambda b, is_signed: (b.low + 1, b.low + b.mask) if b.low == b.high else (0, b.mask),
}


def _adds_one_way(counter: Range, low: int, high: int, least: int) -> bool:
    if low > 0:
        return counter.high + high <= least + counter.mask
    return high < 0 and counter.low + low >= least


def _are_positive(counter: Range, step: Range, least: int) -> bool:
    return counter.low > 0 and step.low > 0


# Does the operation raise every value of a counter, or lower every value? `least` is the lowest
# number in the counter's reading, and the step is signed. A shift's count is below the bit size.
STEPS: dict[str, Callable[[Range, Range, int], bool]] = {
    "iadd": lambda a, b, least: _adds_one_way(a, b.low, b.high, least),
    "isub": lambda a, b, least: _adds_one_way(a, -b.high, -b.low, least),
    "imul": lambda a, b, least: a.low > 0 and b.low > 1 and a.high * b.high <= least + a.mask,
    "ishl": lambda a, b, least: _are_positive(a, b, least) and a.high << b.high <= least + a.mask,
    "ushr": _are_positive,
    "ishr": lambda a, b, least: least < 0 and _are_positive(a, b, least),
    "udiv": lambda a, b, least: a.low > 0 and b.low > 1,
    "idiv": lambda a, b, least: least < 0 and a.low > 0 and b.low > 1,
}


def moves_one_way(name: str, counter: Range, step: Range, is_signed: bool) -> bool:
    return STEPS[name](counter.read_as(is_signed), step.read_as(True), counter.least(is_signed))
