"""The freedom that a program leaves to its compiler and device.

Comparison is exact. Only after a mismatch do both programs run again, each time with another legal
choice: results that had to be rounded move by a few units in the last place, NaNs change their
payload, private variables move. A mismatch is excused only where those choices alone move the
output, and only by about as much. That follows errors through cancellation, rounding to integers
and branches, and leaves everything else exact.
"""

from __future__ import annotations

import math
from typing import Final, final

from nirpy.interp.lanes import BITS, BOTH_HALVES, Lanes, mix, refines, undefined
from nirpy.interp.trace import Cell
from nirpy.ir import modes
from nirpy.ir.numbers import SIGNIFICAND_BITS, bits_to_float
from nirpy.ir.ops.alu import INEXACT, AluOp

TRIALS: Final = 6
RELOCATE: Final = -1  # the trial that moves private variables, and nothing else
ERASE: Final = -2  # the trial that makes every result undefined in which there is any freedom
KEEP: Final = -3  # the trial that moves nothing
_MARGIN: Final = 8
_INEXACT_ULPS: Final = 4
_REARRANGEABLE: Final = frozenset(
    "fadd fsub fmul ffma ffma_weak fmat_mul fmat_scale fouter_product fdeterminant "
    "fmat_inverse".split()
)
_SIGN_OF_ZERO_OPS: Final = frozenset("fneg fmin fmax fclamp fsat".split())
_SHIFTS: Final = frozenset(["ishl", "ishr", "ushr"])


@final
class Leeway:
    """One trial's choices. Equal operations get equal choices, so `a * b == a * b` holds."""

    def __init__(self, trial: int, is_kernel: bool, snaps: bool = False) -> None:
        self.trial = trial
        self.snaps = snaps  # a sample ignores what a device would of its coordinate
        self.is_kernel = is_kernel  # kernels keep signed zeros, infinities and NaNs
        self.has_moved = False
        self.float_sizes: set[int] = set()

    def relocation(self) -> str:
        if self.trial != RELOCATE:
            return ""
        self.has_moved = True
        return " elsewhere"

    def adjust(
        self, op: AluOp, flags: int, operands: list[Lanes], result: Lanes, size: int
    ) -> Lanes:
        if self.trial == RELOCATE or self.trial == KEEP:
            return result
        if op.name in _SHIFTS and flags & modes.IN_BOUNDS:
            moved = [undefined(size) if n >= size else x for x, n in zip(result, operands[1])]
        elif op.output.kind == "f" or op.name in _REARRANGEABLE:
            self.float_sizes.add(size)
            moved, everything = [], [lane for lanes in operands for lane in lanes]
            for index, lane in enumerate(result):
                sources = [lanes[index] for lanes in operands] if op.is_per_lane else everything
                moved.append(self._lane(op, bool(flags & modes.EXACT), sources, lane, size))
        else:
            return result
        self.has_moved = self.has_moved or tuple(moved) != result
        return tuple(moved)

    def _lane(self, op: AluOp, is_exact: bool, sources: list[int], lane: int, size: int) -> int:
        if lane > BITS:
            return lane
        is_inexact = bool(op.flags & INEXACT)
        is_free = op.name in _REARRANGEABLE and not is_exact
        is_fast = not self.is_kernel and not is_exact
        number = bits_to_float(lane, size)
        if self.trial == ERASE:
            is_loose = is_free or is_inexact or (is_fast and op.name in _SIGN_OF_ZERO_OPS)
            return undefined(size) if is_loose or math.isnan(number) else lane
        if not math.isfinite(number):
            if is_fast and (is_free or is_inexact):
                return undefined(size)
            return lane ^ self.trial + 1 if math.isnan(number) else lane
        if number == 0:
            may_flip = is_fast and (is_free or is_inexact or op.name in _SIGN_OF_ZERO_OPS)
            return lane ^ 1 << size - 1 if may_flip and self.trial & 1 else lane
        if not (is_free or is_inexact) or not any([_is_long(x, size) for x in [lane, *sources]]):
            return lane
        is_up = self.trial if self.trial < 2 else mix(self.trial, lane) & 1
        moved = lane + (1 if is_up else -1) * (_INEXACT_ULPS if is_inexact else 1)
        is_valid = moved >> size - 1 == lane >> size - 1
        return moved if is_valid and math.isfinite(bits_to_float(moved, size)) else lane


def _is_long(lane: int, size: int) -> bool:
    """Does it use the low half of its significand? Arithmetic on short numbers does not round."""
    return bool(lane & (1 << SIGNIFICAND_BITS[size] // 2) - 1)


def excuses(cell: Cell, originals: list[int], candidates: list[int], sizes: set[int]) -> bool:
    """Is the mismatch within the spread of what the two programs gave in their trials?"""
    unknown = 0
    for lane in originals:
        unknown |= lane >> 64
    original = cell.original & ~unknown | unknown << 64
    for size in sizes | {32}:
        mask = ((1 << size) - 1) * BOTH_HALVES
        for shift in range(0, 64, size):
            one, other = original >> shift & mask, cell.candidate >> shift & mask
            if not refines(one, other):
                spread = _spread(one, [x >> shift & mask for x in originals], size)
                spread += _spread(other, [x >> shift & mask for x in candidates], size)
                if not _is_near(one, other, spread, size):
                    break
        else:
            return True
    return False


def _spread(lane: int, trials: list[int], size: int) -> list[float]:
    """The distance to each trial that differs at all."""
    if lane > BITS:
        return []
    number = bits_to_float(lane, size)
    return [abs(bits_to_float(x, size) - number) for x in trials if x != lane and x <= BITS]


def _is_near(one: int, other: int, spread: list[float], size: int) -> bool:
    if not spread or max(one, other) > BITS:
        return False
    left, right = bits_to_float(one, size), bits_to_float(other, size)
    if math.isnan(left) or math.isnan(right):
        return math.isnan(left) and math.isnan(right)
    return any([math.isnan(d) or abs(left - right) <= _MARGIN * d for d in spread])
