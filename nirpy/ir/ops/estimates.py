"""Float arithmetic that keeps a bound on how far any device can be from the exact result.

A device may round each step up or down, or fuse it with the next, add in any order, divide and take
roots with an error of a few units in the last place, and flush a denormal to zero.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Final, final

from nirpy.ir.numbers import MIN_EXPONENT, SIGNIFICAND_BITS

# In units of the last place, from Vulkan's table of precisions.
_DIVISION_ULPS: Final = Fraction(5, 2)
_ROOT_ULPS: Final = Fraction(9, 2)
# A chain of a few such steps stays below this unless it cancels digits.
_ROUNDING_ULPS: Final = 16
_ZERO: Final = Fraction(0)
# By bit size. A unit in the last place is relative here, and at its largest.
_ULPS: Final = {size: Fraction(2, 1 << bits) for size, bits in SIGNIFICAND_BITS.items()}
_LEAST: Final = {size: Fraction(1, 1 << -exponent) for size, exponent in MIN_EXPONENT.items()}
_GREATEST: Final = {size: (2 - _ULPS[size]) * 2 / _LEAST[size] for size in _ULPS}


class UncertainError(Exception):
    """Devices may take different ways: a step overflows, or a branch hangs on rounding."""


@final
class Estimate:
    """Every device's result is within `error` of `value`."""

    def __init__(self, bit_size: int, value: Fraction, error: Fraction = _ZERO) -> None:
        self.bit_size = bit_size
        self.value = value
        self.error = error
        self.reach = abs(value) + error if error else abs(value)
        self.ulp = _ULPS[bit_size]
        self.least = _LEAST[bit_size]
        if self.reach > _GREATEST[bit_size]:
            raise UncertainError
        if self.reach < self.least and self.reach:
            self.error += self.least

    def exactly(self, number: int) -> Estimate:
        return Estimate(self.bit_size, Fraction(number))

    def negated(self) -> Estimate:
        return Estimate(self.bit_size, -self.value, self.error)

    def plus(self, other: Estimate) -> Estimate:
        return total([self, other])

    def minus(self, other: Estimate) -> Estimate:
        return total([self, other.negated()])

    def times(self, other: Estimate) -> Estimate:
        value = self.value * other.value
        error = _ZERO
        if self.error or other.error:
            error = abs(self.value) * other.error + self.error * other.reach
        if error or not self.holds(value):
            error += (abs(value) + error) * self.ulp
        return Estimate(self.bit_size, value, error)

    def over(self, other: Estimate) -> Estimate:
        """Devices multiply by the reciprocal, which must be a normal number."""
        smallest = abs(other.value) - other.error
        if smallest < self.least or other.reach * self.least > 1:
            raise UncertainError
        value = self.value / other.value
        error = (self.error + abs(value) * other.error) / smallest
        if error or _odd_part(other.value) != 1:
            error += (abs(value) + error) * self.ulp * _DIVISION_ULPS
        return Estimate(self.bit_size, value, error)

    def root(self) -> Estimate:
        if self.reach == 0:
            return self
        if self.value <= self.error:
            raise UncertainError
        value = Fraction(math.sqrt(float(self.value)))
        return Estimate(self.bit_size, value, self.error / value + value * self.ulp * _ROOT_ULPS)

    def floor(self) -> Estimate:
        low = math.floor(self.value - self.error)
        if low != math.floor(self.value + self.error):
            raise UncertainError
        return self.exactly(low)

    def is_negative(self) -> bool:
        if -self.error <= self.value < self.error:
            raise UncertainError
        return self.value < 0

    def is_accurate(self) -> bool:
        return self.error <= abs(self.value) * self.ulp * _ROUNDING_ULPS

    def holds(self, number: Fraction) -> bool:
        """Does the significand have room for it?"""
        return _odd_part(number).bit_length() <= SIGNIFICAND_BITS[self.bit_size]


def total(terms: list[Estimate]) -> Estimate:
    first = terms[0]
    value, error, reach = _ZERO, _ZERO, _ZERO
    for term in terms:
        value, error, reach = value + term.value, error + term.error, reach + term.reach
    if len(terms) == 2:
        reach = abs(value) + error
        is_exact = first.holds(value)
    else:
        Estimate(first.bit_size, reach)  # no partial sum may overflow
        units = [abs(term.value) / _odd_part(term.value) for term in terms if term.value]
        is_exact = not units or reach * first.ulp <= 2 * min(units)
    if error or not is_exact:
        error += (len(terms) - 1) * reach * first.ulp
    return Estimate(first.bit_size, value, error)


def _odd_part(number: Fraction) -> int:
    """Of a number whose denominator is a power of two."""
    numerator = abs(number.numerator)
    return numerator // (numerator & -numerator) if numerator else 0
