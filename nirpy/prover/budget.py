"""The limits on one proof, and the way out of an attempt that cannot go on."""

from __future__ import annotations

import time
from typing import Final

DEFAULT_SECONDS: Final = 20.0
DEFAULT_MEGABYTES: Final = 2048
_BYTES_PER_ENTRY: Final = 500  # a term with its key, or a remembered result


class UnprovedError(Exception):
    """This attempt ends without a proof. The message says why, for the verdict."""


class ExhaustedError(UnprovedError):
    """The time or the memory is used up."""


class Budget:
    """Time is CPU time, so that a busy machine gives the same verdicts as an idle one. Half of the
    memory is for terms, and half for the solver."""

    def __init__(self, seconds: float, megabytes: int) -> None:
        self.seconds = seconds
        self.megabytes = megabytes
        self.deadline = time.process_time() + seconds

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.process_time()

    def share(self, fraction: float) -> Budget:
        """A budget for one attempt, which leaves the rest of the time to others."""
        part = Budget(self.seconds, self.megabytes)
        part.deadline = self.deadline - max(self.seconds_left, 0) * (1 - fraction)
        return part

    def check(self, entries: int = 0) -> None:
        if self.seconds_left <= 0:
            raise ExhaustedError(f"the time limit of {self.seconds:g} s was reached")
        if entries * _BYTES_PER_ENTRY >= self.megabytes << 19:
            raise self.out_of_memory()

    def out_of_memory(self) -> ExhaustedError:
        return ExhaustedError(f"the memory limit of {self.megabytes:,} MiB was reached")
