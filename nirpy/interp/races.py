"""Finds data races between the invocations of one workgroup."""

from __future__ import annotations

from typing import Final, final

from nirpy.interp.faults import UndefinedBehaviourError
from nirpy.interp.memory import Region

READ: Final = 0
WRITE: Final = 1
ATOMIC: Final = 2
_CONFLICTS: Final = ((WRITE, ATOMIC), (READ, WRITE, ATOMIC), (READ, WRITE))
_SEVERAL: Final = -1


@final
class RaceDetector:
    def __init__(self) -> None:
        # For each region and kind of access: who made one to each byte since the last barrier.
        self._accesses: dict[Region, list[dict[int, int]]] = {}

    def access(self, who: int, kind: int, region: Region, offset: int, count: int) -> None:
        tables = self._accesses.get(region)
        if tables is None:
            tables = self._accesses[region] = [{}, {}, {}]
        for byte in range(offset, offset + count):
            for other_kind in _CONFLICTS[kind]:
                if tables[other_kind].get(byte, who) != who:
                    raise UndefinedBehaviourError(f"two invocations race on {region.key}")
            tables[kind][byte] = who if tables[kind].get(byte, who) == who else _SEVERAL

    def synchronize(self, modes: int) -> None:
        """A barrier has ordered all earlier accesses to these modes before all later ones.

        Whatever the modes, a read has its value by then, so no later write can race with it.
        """
        self._accesses = {r: tables for r, tables in self._accesses.items() if not r.mode & modes}
        for tables in self._accesses.values():
            tables[READ].clear()
