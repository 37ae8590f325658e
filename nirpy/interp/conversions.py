"""Conversions that saturate, or that round another way than their rows do."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Final

from nirpy.interp.lanes import BITS, Lanes, undefined
from nirpy.ir.decorations import ROUNDING_MODES, decoration, has_decoration
from nirpy.ir.instructions import Instr
from nirpy.ir.numbers import bits_to_float, float_to_bits, round_exactly, to_signed
from nirpy.ir.ops.arithmetic import saturate
from nirpy.ir.ops.index_table import Rounding

_TO_INTEGER: Final[dict[Rounding, Callable[[float], int]]] = {
    Rounding.NEAREST_EVEN: round,
    Rounding.UP: math.ceil,
    Rounding.DOWN: math.floor,
}


def decorated(instr: Instr, name: str, operands: list[Lanes]) -> Lanes:
    """The result of an ALU conversion whose decorations change it, or else ()."""
    rounding = ROUNDING_MODES.get(str(decoration(instr.decorations, "FPRoundingMode")))
    saturates = has_decoration(instr.decorations, "SaturatedConversion")
    if name[1:2] != "2" or not (rounding or saturates):
        return ()
    sizes = instr.srcs[0].type.bit_size, instr.type.bit_size
    return convert(operands[0], name[0] + name[2], sizes, rounding or Rounding.DEFAULT, saturates)


def convert(
    lanes: Lanes,
    kinds: str,
    sizes: tuple[int, int],
    rounding: Rounding = Rounding.DEFAULT,
    saturates: bool = False,
) -> Lanes:
    size, new_size = sizes
    result = []
    for lane in lanes:
        if lane > BITS:
            result.append(undefined(new_size))
            continue
        number: int | float = to_signed(lane, size) if kinds[0] == "i" else lane
        if kinds[0] == "f":
            number = bits_to_float(lane, size)
        if kinds[1] == "f":
            result.append(_to_float(number, new_size, rounding))
        else:
            result.append(_to_integer(number, new_size, kinds[1] == "i", rounding, saturates))
    return tuple(result)


def _to_float(number: int | float, size: int, rounding: Rounding) -> int:
    bits = float_to_bits(round_exactly(number, size) if isinstance(number, int) else number, size)
    nearest = bits_to_float(bits, size)
    if (
        rounding in (Rounding.DEFAULT, Rounding.NEAREST_EVEN)
        or nearest == number
        or math.isnan(nearest)
    ):
        return bits
    wants_larger = rounding is (Rounding.UP if number > 0 else Rounding.DOWN)  # in magnitude
    is_larger = abs(nearest) > abs(number)
    return bits + wants_larger - is_larger


def _to_integer(
    number: int | float, size: int, signed: bool, rounding: Rounding, saturates: bool
) -> int:
    if math.isnan(number):
        return 0 if saturates else undefined(size)
    if math.isinf(number):
        whole = 1 << 65 if number > 0 else -1 << 65
    else:
        whole = _TO_INTEGER.get(rounding, math.trunc)(number)
    limited = saturate(whole, size, signed)
    if limited != whole and not saturates and isinstance(number, float):
        return undefined(size)
    return (limited if saturates else whole) & (1 << size) - 1
