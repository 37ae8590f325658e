"""What other installed packages offer through entry points.

Reading package metadata is slow, so callers come here only for a name that is not built in.
"""

from __future__ import annotations

from importlib.metadata import entry_points
from typing import TypeVar

from nirpy.errors import UsageError

PASSES = "nirpy.passes"
INTRINSICS = "nirpy.intrinsics"
FORMATS = "nirpy.formats"
READERS = "nirpy.readers"

_T = TypeVar("_T")


def names(group: str) -> list[str]:
    return sorted(entry_points(group=group).names)


def load(group: str, name: str, kind: type[_T]) -> _T | None:
    for entry in entry_points(group=group, name=name):
        try:
            found = entry.load()
        except Exception as error:
            raise UsageError(f"plug-in {name} ({entry.value}) failed to load: {error}") from error
        if not isinstance(found, kind):
            raise UsageError(f"plug-in {name} ({entry.value}) is not a nirpy.{kind.__name__}")
        return found
    return None
