"""Pause Python's cycle collector during a call: it makes creating IR several times slower.

This is the library's one touch of global state. Counters make it safe for threads and errors.

A collection that has fallen due starts at the next allocation of a container. Entering `with PAUSE`
is one, which suits loading: the last shader is freed before the next is made. `begin_pause` makes
none. So load, optimize and dumps in a row cost one collection, not three over IR that is alive.
"""

from __future__ import annotations

import gc
from _thread import allocate_lock
from collections.abc import Callable
from typing import Final, final

# Calls that follow or overlap each other without end would otherwise never free anything.
_MAX_UNCOLLECTED: Final = 2_000_000


@final
class CollectorPause:
    def __init__(self) -> None:
        self.allowed = True
        self._lock = allocate_lock()
        self._calls = 0
        self._lifts = 0
        self._paused = False

    def _count(self, calls: int, lifts: int) -> None:
        self._lock.acquire()  # `with` would allocate
        try:
            self._calls += calls
            self._lifts += lifts
            if self._calls and not self._lifts:
                if self.allowed and gc.isenabled():
                    self._paused = True
                    gc.disable()
            elif self._paused:
                self._paused = False
                gc.enable()
        finally:
            self._lock.release()

    def enter(self) -> None:
        self._count(1, 0)

    def leave(self) -> None:
        try:
            if self._paused and gc.get_count()[0] > _MAX_UNCOLLECTED:
                gc.collect()
        finally:
            self._count(-1, 0)

    def __enter__(self) -> None:
        self.enter()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.leave()

    def lift_during(self, work: Callable[[], None]) -> None:
        """Let the collector run during work whose garbage must not pile up."""
        self._count(0, 1)
        try:
            work()
        finally:
            self._count(0, -1)


PAUSE: Final = CollectorPause()
# Bound here, since binding a method allocates too.
begin_pause: Final = PAUSE.enter
end_pause: Final = PAUSE.leave


def set_collector_pause(allowed: bool) -> None:
    """Say whether nirpy may pause the cycle collector while it works. By default it may."""
    PAUSE.allowed = allowed
