"""The values that a user gives to overrides and specialization constants, by name or by id."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TypeAlias, final

from nirpy.errors import InputError, UsageError
from nirpy.ir.numbers import bits_to_float, float_to_bits
from nirpy.ir.types import BOOL, FLOAT, INT, Type

GivenValues: TypeAlias = (
    Mapping[str, float | str] | Mapping[int, float | str] | Mapping[str | int, float | str]
)
"""Bools, numbers or their text, by name or id."""


@final
class Overrides:
    """Hands out the given values, and notices those that no constant asked for."""

    def __init__(self, given: object = None, may_be_unknown: bool = False) -> None:
        if given is not None and not isinstance(given, Mapping):
            raise UsageError(f"overrides must be a mapping, not {type(given).__name__}")
        self.given: dict[str, object] = {str(key): value for key, value in (given or {}).items()}
        self.may_be_unknown = may_be_unknown
        self.offered: dict[str, None] = {}
        self.taken: set[str] = set()

    def bits_for(self, name: str, id: int, type: Type) -> int | None:
        """The unsigned bits given for this constant, if any."""
        self.offered[f"{name} (id {id})" if name else f"id {id}"] = None
        keys = [key for key in (name, str(id)) if key and key in self.given]
        self.taken.update(keys)
        found = {_bits(key, self.given[key], type) for key in keys}
        if len(found) > 1:
            raise InputError(f"`{name}` is given one value by name, and another by its id {id}")
        return found.pop() if found else None

    def finish(self) -> None:
        """Call it after the last constant of a shader."""
        unknown = [key for key in self.given if key not in self.taken]
        known = ", ".join(self.offered) or "none"
        self.offered, self.taken = {}, set()
        if unknown and not self.may_be_unknown:
            raise InputError(f"there is no override `{unknown[0]}`: the shader has {known}")


def _bits(key: str, given: object, type: Type) -> int:
    number, size = _number(given), type.bit_size
    if type.base == BOOL:
        if number in (0, 1):
            return int(number == 1)
        wanted = "true or false"
    elif type.base == FLOAT:
        if number is not None and not (isinstance(number, int) and number.bit_length() > 1023):
            bits = float_to_bits(float(number), size)
            if math.isfinite(bits_to_float(bits, size)) or not math.isfinite(float(number)):
                return bits
        wanted = f"a number that fits in a {size}-bit float"
    else:
        low = -(1 << (size - 1)) if type.base == INT else 0
        high = low + (1 << size) - 1
        if number is not None and low <= number <= high and number == int(number):
            return int(number) & ((1 << size) - 1)
        wanted = f"a whole number from {low} to {high}"
    raise InputError(f"the override `{key}` takes {wanted}, not {given!r}")


def _number(given: object) -> int | float | None:
    """Going by the text takes in Python's bools and NumPy's scalars too."""
    text = str(given).lower()
    if text in ("false", "true"):
        return int(text == "true")
    try:
        return int(text, 0)
    except ValueError:
        try:
            return float(text)
        except ValueError:
            return None
