"""Prove that one run refines another, pairing the variables of their loops by induction.

At first, all variables of one width in a pair of loops are taken to be equal. Each class becomes
one symbol, and is split where its members then start with different values or get different next
ones. When no class splits any more, the equalities hold on entry and are kept by every trip. Both
loops must also be entered and repeated under the same conditions, so they end in the same trip.
What is left is to compare the last events; `obligations` then shows that B risks no more than A.
"""

from __future__ import annotations

from functools import cache, partial
from typing import Final, NamedTuple

from nirpy.prover.budget import UnprovedError
from nirpy.prover.invariants import Invariants, Step
from nirpy.prover.pairing import Pairing, every_loop
from nirpy.prover.questions import Fact, Model, Questions
from nirpy.prover.refinement import BY_SHAPE, GUARDED, SOLVING, Refinement
from nirpy.prover.run import Carried, Recurrence, Run
from nirpy.prover.solver import Solver
from nirpy.prover.substitution import Substitution
from nirpy.prover.terms import Term, by_age, cone

UNROLL_MORE: Final = "a loop of A has no counterpart in B"
_MAX_SOLVED_PAIRINGS: Final = 2  # of A's variables that the solver tries for one of B's


class OtherEntryError(UnprovedError):
    """One program may skip a loop that the other leaves in its first trip."""


class _Class(NamedTuple):
    """Variables that are taken to be equal. The last is one of B's, if any is."""

    loop: Recurrence  # of A
    members: list[Carried]


class Induction:
    def __init__(self, a: Run, b: Run, solver: Solver, models: list[Model]) -> None:
        self.a, self.b, self.t = a, b, a.t
        self.solver, self.models = solver, models
        loops = [*every_loop(a.loops), *every_loop(b.loops)]
        self.carried = {each.symbol: each for loop in loops for each in loop.carried}
        self.in_b = {loop.number for loop in every_loop(b.loops)}
        self.constants = self._unchanged()
        self.twins: dict[Recurrence, Recurrence] = {}  # A's loop for each of B's
        self._assume([], set())

    def prove(self, can_unroll_more: bool) -> None:
        if self.b.loops:
            self._pair_loops(can_unroll_more)
        refinement = self.refinement(len(self.a.hazards))
        mine, theirs, ends = map(self.substitute, (self.a.outcome, self.b.outcome, self.a.guard))
        if not refinement.holds(mine, theirs, ends):
            event = refinement.event
            where = f" at {event.data[0]}" if event else ""
            where += f" ({refinement.clash})" if refinement.clash else ""
            raise UnprovedError(f"B was not shown to do what A does{where}")

    def check_that_a_can_end(self) -> None:
        """All that was proved holds where A is defined and within its bound. Is it ever?"""
        t, a = self.t, self.a
        for condition, guard, what, _ in a.hazards:
            if what and condition is t.true and guard is t.true:
                raise UnprovedError(f"A is undefined for all inputs, as it must {what}")
        if a.is_cut and self.refinement(len(a.hazards)).is_false(a.guard, t.true):
            raise UnprovedError("A never ends within the bound")

    # The variables that matter

    def _unchanged(self) -> dict[Term, Term]:
        """The variables that every trip leaves as they were at first, with those values."""
        found: dict[Term, Term] = {}
        count = -1
        while count != len(found):
            count = len(found)
            for symbol, first, next in self.carried.values():
                if symbol not in found and self._is_one_of(next, (symbol, first), found):
                    found[symbol] = first
        return found

    def _is_one_of(self, term: Term, allowed: tuple[Term, ...], same: dict[Term, Term]) -> bool:
        seen, pending = set(allowed), [term]
        while pending:
            term = pending.pop()
            if term not in seen:
                seen.add(term)
                if term.op != "ite" and term not in same:
                    return False
                pending += term.args[1:] if term.op == "ite" else [same[term]]
        return True

    def _reached(self, roots: list[Term], found: set[Term]) -> set[Term]:
        """Add the terms on which the roots depend, through any number of trips."""
        while roots:
            new = cone(roots, lambda term: term not in found) - found
            found.update(new)
            roots = []
            for each in [self.carried[term] for term in new if term in self.carried]:
                roots += [each.first] if each.symbol in self.constants else each[1:]
        return found

    def _tainted(self, terms: set[Term]) -> set[Term]:
        """Those that an undefined value can reach."""
        suspects = sorted([term for term in terms if term.tainted], key=by_age)
        found: set[Term] = set()
        count = -1
        while count != len(found):
            count = len(found)
            for term in suspects:
                sources = self.carried[term][1:] if term in self.carried else term.args
                if term.op == "undef" or not found.isdisjoint(sources):
                    found.add(term)
        return found

    # The classes

    def _pair_loops(self, can_unroll_more: bool) -> None:
        a, b = self.a, self.b
        live = self._reached([a.outcome, b.outcome], set())
        changing = {term.loop for term in live if term in self.carried}
        pairing = Pairing(self.t, changing, self.constants)
        pairing.pair(a.loops, b.loops)
        self.twins = {theirs: mine for mine, theirs in pairing.pairs}
        single = changing - self.in_b - {mine.number for mine, _ in pairing.pairs}
        if single and can_unroll_more:  # that is the likelier way to a proof
            raise UnprovedError(UNROLL_MORE)
        roots = [x for pair in pairing.pairs for loop in pair for x in (loop.guard, loop.repeats)]
        for run in (a, b):
            roots += [term for hazard in run.hazards + run.decisions for term in hazard[:2]]
            roots += [term for promise in run.promises for term in promise[:2]]
        self._reached(roots, live)
        tainted, classes = self._tainted(live), []
        for mine, theirs in pairing.pairs:
            widths: dict[int, list[Carried]] = {}
            for each in mine.carried + theirs.carried:
                if each.symbol in live and each.symbol not in self.constants:
                    widths.setdefault(each.symbol.width, []).append(each)
            classes += [_Class(mine, members) for members in widths.values()]
        while True:
            self._assume(classes, tainted)
            self.substitute.prepare([x for c in classes for each in c.members for x in each[1:]])
            finer = [part for each in classes for part in self._split(each)]
            if len(finer) == len(classes):
                break
            classes = finer
        for mine, theirs in pairing.pairs:
            guard, other_guard, repeats, other_repeats = map(
                self.substitute, (mine.guard, theirs.guard, mine.repeats, theirs.repeats)
            )
            if not self.refinement(mine.start).holds(guard, other_guard, self.t.true):
                raise OtherEntryError(f"two loops were not shown to start together{_at(mine)}")
            if not self.refinement(mine.end).holds(repeats, other_repeats, guard):
                raise UnprovedError(f"two loops were not shown to end together{_at(mine)}")

    def _assume(self, classes: list[_Class], tainted: set[Term]) -> None:
        """Take the members of each class to be equal, and forget earlier conclusions."""
        replaced, steps = {}, {}
        for loop, members in classes:
            last = members[-1]
            name = "class", last.symbol
            symbol = self.t.variable(loop.number, name, last.symbol.width, last.symbol in tainted)
            replaced.update({member.symbol: symbol for member in members})
            steps[symbol] = Step(loop, last)
        self.substitute = Substitution(self.t, replaced, self.constants)
        self.facts = cache(self._all_facts)
        self.refinement = cache(self._new_refinement)
        self.invariants = Invariants(steps, self.substitute, Questions(self.t, self.solver, []))

    def _all_facts(self) -> list[Fact]:
        return [Fact(*map(self.substitute, hazard[:2])) for hazard in self.a.hazards]

    def facts_before(self, count: int) -> list[Fact]:
        return list(dict.fromkeys(self.facts()[:count]))

    def _new_refinement(self, count: int) -> Refinement:
        """It may assume that A got past its first `count` hazards. Later ones speak only of the
        last trip of a loop, and so cannot serve in a proof about every trip."""
        facts = cache(partial(self.facts_before, count))
        return Refinement(Questions(self.t, self.solver, self.models, facts, self.invariants.of))

    def _split(self, whole: _Class) -> list[_Class]:
        t, loop = self.t, whole.loop
        guard, repeats = self.substitute(loop.guard), self.substitute(loop.repeats)
        groups: dict[tuple[Term, Term], list[Carried]] = {}
        for each in whole.members:
            first, next = self.substitute(each.first), self.substitute(each.next)
            groups.setdefault((t.given(first, guard), t.given(next, repeats)), []).append(each)
        theirs = [key for key, group in groups.items() if group[-1].symbol.loop in self.in_b]

        def is_refined(one: tuple[Term, Term], other: tuple[Term, Term], effort: int) -> bool:
            starts, steps = self.refinement(loop.start), self.refinement(loop.end)
            return starts.holds(one[0], other[0], guard, effort) and steps.holds(
                one[1], other[1], repeats, effort
            )

        for effort in (BY_SHAPE, GUARDED, SOLVING):
            for key in theirs:
                is_single = groups[key][0].symbol.loop in self.in_b
                if effort == SOLVING and not is_single:
                    continue
                mine = [other for other in groups if other not in theirs]
                if effort == SOLVING:
                    mine.sort(key=partial(_unlikeness, key, _leaves(key[1])))
                    mine = mine[:_MAX_SOLVED_PAIRINGS]
                for other in mine:
                    if is_refined(other, key, effort):
                        groups[key] = groups.pop(other) + groups[key]
        return [_Class(loop, members) for members in groups.values()]


def _leaves(term: Term) -> set[Term]:
    """What a value takes from outside its loops."""
    return {part for part in cone([term], lambda x: x.loop > 0) if not part.loop}


def _unlikeness(
    one: tuple[Term, Term], leaves: set[Term], other: tuple[Term, Term]
) -> tuple[int, ...]:
    """Of two variables, each given by its first and its next value."""
    return one[0] is not other[0], len(leaves ^ _leaves(other[1])), one[1].op != other[1].op


def _at(loop: Recurrence) -> str:
    instr = loop.instr
    line = instr.source.line if instr.source is not None else instr.line
    return f", at line {line}" if line else ""
