"""Bounds on the counters of loops, guessed from their first values and proved by induction.

They are worked out only when the solver cannot do without, as after a pass has dropped a
comparison or a clamp because of a range.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Final, NamedTuple

from nirpy.prover.bits import linear
from nirpy.prover.questions import Fact, Questions
from nirpy.prover.run import Carried, Recurrence
from nirpy.prover.substitution import Substitution
from nirpy.prover.terms import Term, atoms_of, by_age, cone

_UNKNOWNS: Final = ("load", "row", "apply", "variable")


class Step(NamedTuple):
    loop: Recurrence
    carried: Carried


class Invariants:
    def __init__(
        self, steps: dict[Term, Step], substitute: Substitution, questions: Questions
    ) -> None:
        self.t = substitute.t
        self.steps = steps
        self.substitute = substitute
        self.questions = questions
        self.known: dict[Term, list[Fact]] = {}

    def of(self, variable: Term) -> list[Fact]:
        if variable not in self.known:
            self.known[variable] = []
            if variable in self.steps and variable.width > 1 and not variable.tainted:
                step = self.steps[variable]
                self.known[variable] = self._proved(variable, step) + self._untouched(
                    variable, step
                )
        return self.known[variable]

    def _untouched(self, variable: Term, step: Step) -> list[Fact]:
        """Until a flag of the loop is set, the variable may still have its first value."""
        t, loop, facts = self.t, step.loop, []
        terms = step.carried.first, step.carried.next, loop.guard, loop.repeats
        first, next, guard, repeats = map(self.substitute, terms)
        for flag, other in self.steps.items() if next.op == "ite" and not first.tainted else ():
            if other.loop is loop and other.carried.first is t.false and not flag.tainted:
                unset = t.both(repeats, t.negated(self.substitute(other.carried.next)))
                if t.given(next, unset) is variable and t.implies(unset, t.negated(flag)):
                    facts.append(
                        Fact(t.negated(t.eq(variable, first)), t.both(guard, t.negated(flag)))
                    )
        return facts

    def _proved(self, variable: Term, step: Step) -> list[Fact]:
        t, loop = self.t, step.loop
        terms = step.carried.first, step.carried.next, loop.guard, loop.repeats
        first, next, guard, repeats = map(self.substitute, terms)
        parts = cone([next], lambda x: x.loop >= loop.number) - {variable}
        if any([x.loop >= loop.number and x.op in _UNKNOWNS for x in parts]):
            return []  # it is no counter
        is_true = self.questions.is_plainly_true
        guesses = list(self._guesses(variable, first, next, repeats, loop.number))
        guesses = [guess for guess in guesses if is_true(guess(first), guard)]
        while guesses:
            assumed = t.and_(repeats, *[guess(variable) for guess in guesses])
            kept = [guess for guess in guesses if is_true(guess(next), assumed)]
            if len(kept) == len(guesses):
                break
            guesses = kept
        return [Fact(t.negated(guess(variable)), guard) for guess in guesses]

    def _guesses(
        self, variable: Term, first: Term, next: Term, repeats: Term, number: int
    ) -> Iterator[Callable[[Term], Term]]:
        t, width = self.t, variable.width
        for signed in (False, True):
            yield lambda x, signed=signed: t.negated(t.less(x, first, signed))  # type: ignore[misc]
            yield lambda x, signed=signed: t.negated(t.less(first, x, signed))  # type: ignore[misc]
        stride = linear(next)[0]
        if stride and (zeros := (stride & -stride).bit_length() - 1):
            yield lambda x: t.eq(t.slice(x, 0, zeros), t.slice(first, 0, zeros))
        for atom in sorted(atoms_of(repeats), key=by_age):
            if atom.op in ("ult", "slt", "eq") and not {variable, next}.isdisjoint(atom.args):
                for limit in [x for x in atom.args if x.loop < number and x.width == width]:
                    is_signed = atom.op == "slt"
                    yield lambda x, n=limit, s=is_signed: t.negated(t.less(n, x, s))  # type: ignore[misc]
                    yield lambda x, n=limit, s=is_signed: t.less(x, n, s)  # type: ignore[misc]
