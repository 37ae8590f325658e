"""Guess which loop of B stands for which loop of A. The induction then checks the guess."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from nirpy.prover.budget import UnprovedError
from nirpy.prover.memory import Algebra
from nirpy.prover.run import Recurrence
from nirpy.prover.terms import Term

_PRIME: Final = (1 << 61) - 1


def every_loop(loops: list[Recurrence]) -> Iterator[Recurrence]:
    for loop in loops:
        yield loop
        yield from every_loop(loop.inner)


class Pairing:
    """`live` holds the numbers of the loops on which a result depends."""

    def __init__(self, t: Algebra, live: set[int], constants: dict[Term, Term]) -> None:
        self.t = t
        self.live = live
        self.constants = constants
        self.pairs: list[tuple[Recurrence, Recurrence]] = []
        self.sketches: dict[Term, int] = {}

    def pair(self, mine: list[Recurrence], theirs: list[Recurrence]) -> None:
        """A loop of A may stay single: if nothing depends on it, it is taken to end."""
        free = list(mine)
        taken: list[Recurrence] = []
        for loop in theirs:
            # Two loops change places only as the arms of a branch do.
            allowed = [
                twin
                for twin in free
                if all([self._are_in_order(earlier, twin, mine) for earlier in taken])
            ]
            if not allowed:
                raise UnprovedError("a loop of B has no counterpart in A")
            twin = max(allowed, key=lambda twin: self._likeness(twin, loop))
            free.remove(twin)
            taken.append(twin)
            self.pairs.append((twin, loop))
            self.pair(twin.inner, loop.inner)

    def _are_in_order(self, first: Recurrence, then: Recurrence, loops: list[Recurrence]) -> bool:
        is_either = self.t.both(first.guard, then.guard) is self.t.false
        return is_either or loops.index(first) < loops.index(then)

    def _likeness(self, one: Recurrence, other: Recurrence) -> tuple[bool, ...]:
        is_as_live = (one.number in self.live) == (other.number in self.live)
        is_entered_alike = self._sketch(one.guard) == self._sketch(other.guard)
        is_in_order = self.t.both(one.guard, other.guard) is not self.t.false
        return is_in_order, is_as_live, is_entered_alike

    def _sketch(self, term: Term) -> int:
        """A hash in which all variables of loops are alike, and no order of operands counts."""
        found = self.sketches.get(term)
        if found is None:
            if term in self.constants:
                found = self._sketch(self.constants[term])
            elif not term.loop and term.op not in ("ite", "const"):
                found = hash((term.id, "fixed"))
            elif term.op == "const":
                found = term.data
            elif term.op == "ite":
                test, then, otherwise = map(self._sketch, term.args)
                found = test * then + (1 - test) * otherwise
            else:
                found = hash((term.op, term.width, sum(map(self._sketch, term.args))))
            found = self.sketches[term] = found % _PRIME
        return found
