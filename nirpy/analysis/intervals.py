"""A set of integers, as an interval that may wrap together with known bits.

The tests prove each method with z3 by running this source on symbolic numbers. So it uses only
operators, `min`, `max` and `bit_length`, and no loop.
"""

from __future__ import annotations

from typing import final


@final
class Range:
    """The values that an integer of `size` bits may have.

    Each equals a number from `low` to `high`, modulo 2 to the `size`, so that one interval serves
    the signed and the unsigned reading. Each has all the bits of `ones`, and none outside `maybe`.
    """

    def __init__(self, size: int, low: int, high: int, ones: int, maybe: int) -> None:
        self.size = size
        self.low = low
        self.high = high
        self.ones = ones
        self.maybe = maybe

    def __repr__(self) -> str:
        return f"<Range {self.low} to {self.high}, ones {self.ones:#x}, maybe {self.maybe:#x}>"

    @property
    def mask(self) -> int:
        return (1 << self.size) - 1

    @property
    def constant(self) -> int | None:
        """The bits of its only value, if it has only one."""
        return self.low & self.mask if self.low == self.high else None

    def least(self, is_signed: bool) -> int:
        """The lowest number that the type holds."""
        return -(1 << self.size - 1) if is_signed else 0

    def read_as(self, is_signed: bool) -> Range:
        """The same set or a larger one, whose `low` and `high` bound that reading of the bits."""
        least, mask = self.least(is_signed), self.mask
        low = (self.low - least & mask) + least
        high = low + self.high - self.low
        if high > least + mask:
            low, high = least, least + mask
        return Range(self.size, low, high, self.ones, self.maybe)

    def covers(self, other: Range) -> bool:
        """If true, each value of `other` is one of these."""
        if self.ones & ~other.ones or other.maybe & ~self.maybe:
            return False
        width, mask = self.high - self.low, self.mask
        return width >= mask or (other.low - self.low & mask) + other.high - other.low <= width

    def within(self, low: int, high: int) -> Range:
        """Holds each of these values that lies in another interval too."""
        mask = self.mask
        start = (low - self.low & mask) + self.low
        end = start + high - low
        wrapped_end = end - mask - 1
        if wrapped_end < self.low:
            if start > self.high:
                return self  # there is no such value, so any answer is right
            low, high = start, min(end, self.high)
        elif start > self.high:
            low, high = self.low, min(wrapped_end, self.high)
        elif high - low >= self.high - self.low:
            return self
        return Range(self.size, low, high, self.ones, self.maybe)

    def union(self, other: Range) -> Range:
        mask = self.mask
        from_here = max(
            self.high - self.low, (other.low - self.low & mask) + other.high - other.low
        )
        from_there = max(
            other.high - other.low, (self.low - other.low & mask) + self.high - self.low
        )
        low, width = (self.low, from_here) if from_here <= from_there else (other.low, from_there)
        return make_range(
            self.size, low, low + width, self.ones & other.ones, self.maybe | other.maybe
        )

    def aligned(self) -> Range:
        """The same set, with its ends moved in to numbers whose lowest bits are the known ones."""
        unknown = self.ones ^ self.maybe
        known = (unknown - 1) & ~unknown & self.mask
        if known == 0:
            return self
        low = self.low + (self.ones - self.low & known)
        high = self.high - (self.high - self.ones & known)
        return Range(self.size, low, high, self.ones, self.maybe) if low <= high else self

    def with_high_bits(self) -> Range:
        """The same set, with the bits known that no number in the interval changes."""
        if self.low < 0 or self.high > self.mask:
            return self
        changing = (1 << (self.low ^ self.high).bit_length()) - 1
        ones, maybe = self.ones | self.low & ~changing, self.maybe & (self.low | changing)
        return Range(self.size, self.low, self.high, ones, maybe)

    def tightened(self) -> Range:
        """The same set, after the interval and the bits have each learned from the other."""
        return self.within(self.ones, max(self.ones, self.maybe)).aligned().with_high_bits()


def make_range(size: int, low: int, high: int, ones: int = 0, maybe: int = -1) -> Range:
    """The bounds and the masks may have any number of bits."""
    mask = (1 << size) - 1
    if high - low >= mask:
        return Range(size, 0, mask, ones & mask, maybe & mask)
    half = 1 << size - 1
    start = (low + half & mask) - half
    return Range(size, start, start + high - low, ones & mask, maybe & mask)
