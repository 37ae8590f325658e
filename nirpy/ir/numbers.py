"""Conversions between Python numbers and the bits of a lane, and a search among numbers."""

from __future__ import annotations

import math
import struct
from typing import TYPE_CHECKING, Final

from nirpy.ir.types import FLOAT, INT, Type

if TYPE_CHECKING:
    from fractions import Fraction

    from nirpy.machine import Small

_FLOATS: Final = {16: struct.Struct("<e"), 32: struct.Struct("<f"), 64: struct.Struct("<d")}
_WORDS: Final = {16: struct.Struct("<H"), 32: struct.Struct("<I"), 64: struct.Struct("<Q")}
# Bound once, since looking a method up costs more than the conversion.
_PACK_FLOAT: Final = {size: form.pack for size, form in _FLOATS.items()}
_UNPACK_FLOAT: Final = {size: form.unpack for size, form in _FLOATS.items()}
_UNPACK_WORD: Final = {size: form.unpack for size, form in _WORDS.items()}
SIGNIFICAND_BITS: Final = {16: 11, 32: 24, 64: 53}
MIN_EXPONENT: Final = {16: -14, 32: -126, 64: -1022}


def to_signed(bits: int, bit_size: int) -> int:
    return bits - (1 << bit_size) if bits >> (bit_size - 1) else bits


def bits_to_float(bits: int, bit_size: int) -> float:
    number: float = _UNPACK_FLOAT[bit_size](bits.to_bytes(bit_size >> 3, "little"))[0]
    return number


def float_to_bits(number: float, bit_size: int) -> int:
    """Round to nearest even; what is too large becomes infinity."""
    try:
        packed = _PACK_FLOAT[bit_size](number)
    except OverflowError:
        packed = _PACK_FLOAT[bit_size](math.copysign(math.inf, number))
    bits: int = _UNPACK_WORD[bit_size](packed)[0]
    return bits


def lane_bits(number: int | float, type: Type) -> int:
    """`number` as one lane of `type`: rounded to a float, or wrapped to an integer."""
    if type.base == FLOAT:
        return float_to_bits(float(number), type.bit_size)
    return int(number) & ((1 << type.bit_size) - 1)


def lane_number(bits: int, type: Type) -> int | float:
    if type.base == FLOAT:
        return bits_to_float(bits, type.bit_size)
    return to_signed(bits, type.bit_size) if type.base == INT else bits


def round_exactly(number: Fraction | int, bit_size: int) -> float:
    """The nearest float of this size, without the second rounding of going through a double."""
    numerator, denominator = abs(number.numerator), number.denominator
    if numerator == 0:
        return 0.0
    exponent = numerator.bit_length() - denominator.bit_length()
    if numerator << max(0, -exponent) < denominator << max(0, exponent):
        exponent -= 1
    unit = max(exponent, MIN_EXPONENT[bit_size]) - SIGNIFICAND_BITS[bit_size] + 1
    divisor = denominator << max(0, unit)
    units, rest = divmod(numerator << max(0, -unit), divisor)
    if 2 * rest > divisor or (2 * rest == divisor and units & 1):
        units += 1
    magnitude = math.inf if units.bit_length() + unit > 1024 else math.ldexp(units, unit)
    return -magnitude if number.numerator < 0 else magnitude


def count_up_to(ascending: list[int], number: int) -> int:
    """How many of the numbers are at most `number`. Compiled, it is quicker than `bisect`."""
    low: Small = 0
    high: Small = len(ascending)
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] <= number:
            low = middle + 1
        else:
            high = middle
    return low
