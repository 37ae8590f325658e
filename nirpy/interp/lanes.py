"""Run-time values.

A lane is one int: its bits, and above them, from bit 64, a mask of the bits that are undefined
(which are zero below). So a defined lane is just its number, and one shift moves both halves.
A vector is a tuple of lanes, a handle a tuple of one 64-bit lane, and an aggregate a tuple of
values. A pointer is a `Pointer` until something needs its bits.
"""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, Final, TypeAlias

from nirpy.ir.numbers import bits_to_float, float_to_bits, lane_number
from nirpy.ir.types import BOOL, FLOAT, INT, Type

Lanes: TypeAlias = tuple[int, ...]
Data: TypeAlias = Any

BITS: Final = (1 << 64) - 1
BOTH_HALVES: Final = 1 | 1 << 64  # times a mask: that mask over the bits and over their flags


def undefined(bit_size: int) -> int:
    return ((1 << bit_size) - 1) << 64


def lane_size(type: Type) -> int:
    return type.bit_size or 64


def undefined_lanes(type: Type) -> Lanes:
    return (undefined(lane_size(type)),) * (type.components or 1)


def from_optional(lanes: Iterable[int | None], bit_size: int) -> Lanes:
    return tuple([undefined(bit_size) if lane is None else lane for lane in lanes])


def is_defined(lanes: Lanes) -> bool:
    return max(lanes) <= BITS


def either(one: int, other: int) -> int:
    """A lane that may be either of two: defined only where they agree."""
    unknown = ((one ^ other) & BITS) | (one | other) >> 64
    return one & BITS & ~unknown | unknown << 64


def refines(original: int, candidate: int) -> bool:
    """Does `candidate` define, and agree on, every bit that `original` defines?"""
    known = BITS & ~(original >> 64)
    return not ((original ^ candidate) | candidate >> 64) & known


def grid(extents: Sequence[int]) -> list[Lanes]:
    """Every position within these extents, the first axis counting fastest."""
    return [place[::-1] for place in itertools.product(*map(range, reversed(extents)))]


def mix(state: int, number: int) -> int:
    """Hash to 64 bits, the same way in every process."""
    state = (state + number + (number >> 64) * 0x632BE5AB + 1) * 0x9E3779B97F4A7C15 & BITS
    state = (state ^ state >> 31) * 0xD6E8FEB86659FD93 & BITS
    return state ^ state >> 32


def mix_text(state: int, text: str) -> int:
    return mix(state, zlib.crc32(text.encode(errors="replace")))


def lane_text(lane: int, type: Type) -> str:
    """Spell one lane of `type`. The undefined digits of a partly defined lane are `?`."""
    size = lane_size(type)
    if lane >> 64 == (1 << size) - 1:
        return "undefined"
    if lane >> 64:
        digits = f"{lane & BITS:0{size // 4}x}"
        flags = f"{lane >> 64:0{size // 4}x}"
        return "0x" + "".join([d if flag == "0" else "?" for d, flag in zip(digits, flags)])
    if type.base == BOOL:
        return "true" if lane else "false"
    if type.base == FLOAT:
        return float_text(lane, size)
    number = int(lane_number(lane, type))
    return str(number) if abs(number) < 1 << 24 or type.base == INT else hex(number)


def float_text(bits: int, size: int) -> str:
    """The fewest digits that tell this float from its neighbours."""
    number = bits_to_float(bits, size)
    if size < 64:
        for digits in range(1, 10):
            short = float(f"{number:.{digits}g}")
            if float_to_bits(short, size) == bits:
                return repr(short)
    return repr(number)
