"""Reads the values that flags take. Each reader raises ValueError with what it wanted."""

from __future__ import annotations

from nirpy.api.spirv_options import ENVIRONMENTS
from nirpy.limits import MAX_ID_BOUND


def whole(text: str, least: int = 0) -> int:
    if not (text.isascii() and text.isdecimal() and least <= int(text) < 1 << 32):
        raise ValueError(f"a whole number of {least} or more")
    return int(text)


def positive(text: str) -> int:
    return whole(text, 1)


def id_bound(text: str) -> int:
    return whole(text, MAX_ID_BOUND)


def fraction(text: str) -> float:
    if not (text.isascii() and text.replace(".", "", 1).isdecimal()):
        raise ValueError("a number of 0 or more")
    return float(text)


def environment(text: str) -> str:
    if text not in ENVIRONMENTS:
        raise ValueError(f"one of {', '.join(ENVIRONMENTS)}")
    return text


def addition(text: str) -> bool:
    if text not in ("add", "remove"):
        raise ValueError("add or remove")
    return text == "add"


def two_sets(text: str) -> tuple[int, int]:
    old, _, new = text.partition(":")
    try:
        return whole(old), whole(new)
    except ValueError:
        raise ValueError("two numbers, as in 0:2") from None


def constant_values(text: str) -> dict[int, str]:
    pairs = [word.partition(":") for word in text.split()]
    try:
        values = {int(id, 16) if id[:2] == "0x" else whole(id): value for id, _, value in pairs}
    except ValueError:
        values = {}
    if not values or len(values) < len(pairs) or not all(values.values()):
        raise ValueError('one value for each id, as in "0:8 1:false"')
    return values
