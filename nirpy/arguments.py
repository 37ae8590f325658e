"""Check what a user passes in, and say what was meant. This module is never compiled."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any, Never, Protocol

from nirpy.errors import UsageError


class Mistaken(Protocol):
    """For a parameter of compiled code that reports a wrong argument itself.

    Nothing has this protocol, so to mypy `Value | Mistaken` still demands a Value. But mypyc does
    not check protocols, so it lets any object through instead of raising its own TypeError.
    """

    def is_never_defined(self) -> Never: ...


def wrong(what: str, wanted: str, given: object, advice: str = "") -> UsageError:
    import reprlib

    spelling = reprlib.Repr()
    spelling.maxother = 80
    message = f"{what} must be {wanted}, not {spelling.repr(given)}"
    return UsageError(f"{message}: {advice}" if advice else message)


def plain(given: Any) -> Any:
    """A NumPy scalar as a Python number, and an array as nested lists. All else stays."""
    return given.tolist() if hasattr(given, "tolist") else given


def whole_number(given: Any, what: str, least: int = 0) -> int:
    """A Python or NumPy integer, as a Python one."""
    number = plain(given)
    if isinstance(number, bool) or not isinstance(number, int):
        raise wrong(what, "a whole number", given)
    if number < least:
        raise wrong(what, f"at least {least}", number)
    return operator.index(number)


def suggestion(given: object, known: Iterable[str]) -> str:
    """The end of a message about a misspelt name, or "" if none is close."""
    from difflib import get_close_matches

    close = get_close_matches(str(given), list(known), 1)
    return f": did you mean {close[0]}?" if close else ""


def op_advice(given: object, known: Iterable[str]) -> str:
    """`suggestion` for an ALU operation. The name closest to `ugt` would mean the opposite."""
    name = str(given)
    if name[:1] in ("f", "i", "u") and name[1:] in ("gt", "le"):
        return f": use {name[0]}{'lt' if name[1:] == 'gt' else 'ge'}, with the operands swapped"
    return suggestion(given, known)


def one_of(given: object, known: Iterable[str], what: str) -> str:
    names = list(known)
    if not isinstance(given, str) or given not in names:
        raise UsageError(f"there is no {what} {given!r}: choose from {', '.join(names)}")
    return given


class Options(dict[str, Any]):
    """A pass's options, which name the mistake when it asks for one that it does not have."""

    def __missing__(self, name: str) -> Never:
        known = f"it declares {', '.join(self)}" if self else "it declares none"
        raise UsageError(f"the pass asks for the option {name!r}, but {known}")


def flag(given: Any, what: str) -> bool:
    """True or False, for which 0 and 1 may stand."""
    if not isinstance(plain(given), int) or given not in (0, 1):
        raise wrong(what, "True or False", given)
    return bool(given)
