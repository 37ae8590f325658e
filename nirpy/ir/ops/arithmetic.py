"""IEEE and two's-complement arithmetic where Python's own differs, for the op tables."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from nirpy.ir.numbers import bits_to_float, float_to_bits


def divide(a: float, b: float) -> float:
    if b != 0:
        return a / b
    if a == 0 or math.isnan(a):
        return math.nan
    return math.copysign(math.inf, a) * math.copysign(1.0, b)


def fused_multiply_add(a: float, b: float, c: float) -> Any:
    """An exact fraction where there is one, so that the result is rounded once."""
    from fractions import Fraction

    if not (math.isfinite(a) and math.isfinite(b)) or a == 0 or b == 0:
        return a * b + c
    return Fraction(a) * Fraction(b) + Fraction(c) if math.isfinite(c) else c


def minimum(a: float, b: float) -> float:
    if math.isnan(a) or math.isnan(b):
        return b if math.isnan(a) else a
    return min(a, b, key=lambda x: (x, math.copysign(1.0, x)))


def maximum(a: float, b: float) -> float:
    return -minimum(-a, -b)


def integral(rounding: Callable[[float], int], a: float) -> float:
    return math.copysign(float(rounding(a)), a) if math.isfinite(a) else a


def narrowed(a: float, bit_size: int) -> float:
    return bits_to_float(float_to_bits(a, bit_size), bit_size)


def truncated_quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def clamp(a: Any, low: Any, high: Any) -> Any:
    return min(max(a, low), high)


def saturate(a: int, bit_size: int, signed: bool) -> int:
    low = -(1 << (bit_size - 1)) if signed else 0
    return min(max(a, low), low + (1 << bit_size) - 1)


def float_to_integer(a: float, bit_size: int, signed: bool) -> int | None:
    """Round toward zero. Out of range, the result is undefined."""
    if not math.isfinite(a):
        return None
    return int(a) if saturate(int(a), bit_size, signed) == int(a) else None


def bit_field(a: int, offset: int, count: int, bit_size: int, signed: bool) -> int | None:
    if offset + count > bit_size:
        return None
    field = (a >> offset) & ((1 << count) - 1)
    return field - (1 << count) if signed and count and field >> (count - 1) else field


def insert_bit_field(bit_size: int, a: int, field: int, offset: int, count: int) -> int | None:
    if offset + count > bit_size:
        return None
    mask = ((1 << count) - 1) << offset
    return a & ~mask | (field << offset) & mask


def real(function: Callable[..., float], odd: bool = False) -> Callable[..., float]:
    """Adapt a `math` function: NaN outside its domain, and infinity on overflow."""

    def evaluate(_size: int, *operands: float) -> float:
        try:
            return function(*operands)
        except ValueError:
            return math.nan
        except OverflowError:
            return math.copysign(math.inf, operands[0]) if odd else math.inf

    return evaluate


def logarithm(function: Callable[[float], float]) -> Callable[..., float]:
    return real(lambda a: -math.inf if a == 0 else function(a))


def power(a: float, b: float) -> float:
    try:
        return math.pow(a, b)
    except (ValueError, OverflowError):
        if a < 0 and b != int(b):
            return math.nan
        return math.copysign(math.inf, a) if b % 2 == 1 else math.inf


def dot(a: list[float], b: list[float]) -> float:
    total = a[0] * b[0]
    for x, y in zip(a[1:], b[1:], strict=True):
        total += x * y
    return total


def cross(a: list[float], b: list[float]) -> list[float]:
    return [a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))]


def identity(op: str, bit_size: int) -> int:
    """The bits of the value that a reduction by this ALU operation starts from."""
    if op.startswith("f"):
        numbers = {"fmul": 1.0, "fmin": math.inf, "fmax": -math.inf}
        return float_to_bits(numbers.get(op, 0.0), bit_size)
    ones = (1 << bit_size) - 1
    lanes = {"imul": 1, "iand": ones, "umin": ones, "imin": ones >> 1, "imax": 1 << bit_size - 1}
    return lanes.get(op, 0)
