"""Reads decorations, execution modes and hints, which keep SPIR-V's names in every format."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from nirpy.ir.ops.index_table import Rounding
from nirpy.ir.values import Decoration, Operand

# By the operand of FPRoundingMode.
ROUNDING_MODES: Final = {
    "RTE": Rounding.NEAREST_EVEN,
    "RTZ": Rounding.TOWARD_ZERO,
    "RTP": Rounding.UP,
    "RTN": Rounding.DOWN,
}


def decoration(decorations: Sequence[Decoration], name: str) -> Operand:
    """Its first operand, "" if it has none, or None if it is absent."""
    for candidate in decorations:
        if candidate.name == name:
            return candidate.operands[0] if candidate.operands else ""
    return None


def has_decoration(decorations: Sequence[Decoration], name: str) -> bool:
    return decoration(decorations, name) is not None


def decorated_number(decorations: Sequence[Decoration], name: str, default: int = -1) -> int:
    number = decoration(decorations, name)
    return number if isinstance(number, int) else default
