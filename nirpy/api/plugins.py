"""What other installed packages offer through entry points.

Reading package metadata is slow, so callers come here only for a name that is not built in.
"""

from __future__ import annotations

import os
import sys
from functools import lru_cache
from importlib.metadata import entry_points
from typing import TypeVar

from nirpy.errors import UsageError

PASSES = "nirpy.passes"
INTRINSICS = "nirpy.intrinsics"
FORMATS = "nirpy.formats"
READERS = "nirpy.readers"

_T = TypeVar("_T")


def names(group: str) -> list[str]:
    return list(_names(group, tuple([(folder, _last_change(folder)) for folder in sys.path])))


@lru_cache(maxsize=8)
def _names(group: str, state_of_folders: object) -> list[str]:
    """Kept until a package is added or removed: each dump of a driver may ask for intrinsics."""
    return sorted(entry_points(group=group).names)


def _last_change(folder: str) -> int:
    try:
        return os.stat(folder or ".").st_mtime_ns
    except OSError:
        return 0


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
