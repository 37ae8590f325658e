"""Keeps the phis in proportion to the function.

A switch with a variable for each of 1,000 cases would get 1,000 phis of 1,000 sources each. Such
variables stay in memory, where each costs one store.
"""

from __future__ import annotations

from typing import Final

from nirpy.passes.vars_to_ssa.slots import Candidate

SOURCES_PER_ACCESS: Final = 16  # a variable that needs no more is always promoted
# The others are promoted if all of them together fit in this.
SOURCES_PER_INSTRUCTION: Final = 2
SPARE_SOURCES: Final = 4096


def too_costly(candidates: list[Candidate], instructions: int) -> set[Candidate]:
    """All or none of the costly ones, so that a second run decides as the first did."""
    left = SOURCES_PER_INSTRUCTION * instructions + SPARE_SOURCES
    costly: set[Candidate] = set()
    for candidate in candidates:
        free = SOURCES_PER_ACCESS * len(candidate.accesses)
        limit, sources = max(free, left), 0
        for cell in candidate.cells:
            sources += cell.slot.phi_sources(limit - sources)
        if sources > free:
            costly.add(candidate)
            left -= sources
    return costly if left < 0 else set()
