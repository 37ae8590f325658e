"""What B must not add: undefined behaviour, races, promises to the driver, and undefined tests."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from nirpy.prover.budget import UnprovedError
from nirpy.prover.induction import Induction
from nirpy.prover.pairing import every_loop
from nirpy.prover.refinement import GUARDED
from nirpy.prover.run import Hazard
from nirpy.prover.substitution import Substitution
from nirpy.prover.terms import Term, atoms_of, by_age, cone


def check_obligations(proof: Induction) -> None:
    """The loops must have been paired."""
    obligations = _Obligations(proof)
    obligations.check_hazards()
    obligations.check_promises()
    obligations.check_decisions()


class _Obligations:
    def __init__(self, proof: Induction) -> None:
        self.proof = proof
        self.a, self.b, self.t, self.substitute = proof.a, proof.b, proof.t, proof.substitute

    def _scope(self, hazard: Hazard) -> int:
        return len(self.a.hazards) if hazard.loop is None else self.proof.twins[hazard.loop].end

    def check_hazards(self) -> None:
        t = self.t
        known: dict[Term, list[tuple[int, Term]]] = {}
        for index, (condition, guard) in enumerate(self.proof.facts() if self.b.hazards else ()):
            known.setdefault(condition, []).append((index, guard))
        for hazard in dict.fromkeys([hazard for hazard in self.b.hazards if hazard.what]):
            condition, guard = map(self.substitute, hazard[:2])
            scope = self._scope(hazard)
            guards = dict.fromkeys([g for index, g in known.get(condition, ()) if index < scope])
            if condition is t.false or guard in guards:
                continue
            covered = t.or_(t.false, *guards)
            if t.implies(guard, covered):
                continue
            refinement = self.proof.refinement(scope)
            alike = [
                fact
                for fact in self.proof.facts_before(scope)
                if (fact.condition.op, fact.condition.data) == (condition.op, condition.data)
                and refinement.holds(fact.condition, condition, guard, GUARDED)
            ]
            if any(refinement.holds(t.true, fact.guard, guard, GUARDED) for fact in alike):
                continue
            if any(refinement.holds(fact.guard, guard, t.true, GUARDED) for fact in alike):
                continue
            if self._is_hoisted(condition, guard, scope):
                continue
            if not refinement.is_false(condition, guard):
                raise UnprovedError(f"B may {hazard.what}")

    def _is_hoisted(self, condition: Term, guard: Term, scope: int) -> bool:
        """Does A take the same risk in the first trip of a loop, or of a nest of loops?"""
        t, covered = self.t, self.t.false
        for loop in every_loop(self.a.loops):
            inside = list(every_loop([loop]))
            if loop.end > scope or condition.loop >= loop.number:
                continue
            for hazard in self.a.hazards[loop.start : loop.end]:
                is_same = hazard.what and self.substitute(hazard.condition) is condition
                if is_same and hazard.loop is not None:
                    # A variable of a loop that has ended by then does not have its first value.
                    around = [x for x in inside if hazard.loop in every_loop([x])]
                    starts = {c.symbol: c.first for x in around for c in x.carried}
                    where = Substitution(t, {}, starts)(hazard.guard)
                    if {x.loop for x in _variables(where)}.isdisjoint([x.number for x in inside]):
                        covered = t.either(covered, self.substitute(where))
        return covered is not t.false and self.proof.refinement(scope).is_false(
            t.negated(covered), guard
        )

    def check_promises(self) -> None:
        """Where A does a thing both with the promise and without, it matters where each happens."""
        if not self.b.promises:
            return
        t, refinement = self.t, self.proof.refinement(0)
        made: dict[Term, list[Term]] = defaultdict(list)
        withheld: dict[Term, list[Term]] = defaultdict(list)
        for claim, guard, _, is_made in dict.fromkeys(self.a.promises):
            (made if is_made else withheld)[self._promise(claim)].append(guard)
        for claim, guard, what, _ in dict.fromkeys(self.b.promises):
            claim, guard = self._promise(claim), self.substitute(guard)
            alike = (own for own in made if refinement.holds(own, claim, guard, GUARDED))
            own = claim if claim in made else next(alike, None)
            if own is None:
                raise UnprovedError(f"B {what}")
            if own in withheld or claim in withheld:
                covered = t.or_(*map(self.substitute, made[own]))
                if not refinement.is_false(t.negated(covered), guard):
                    raise UnprovedError(f"B {what}")

    def _promise(self, promise: Term) -> Term:
        made = self.substitute(promise)
        is_unordered = isinstance(made.data, tuple) and made.data[0] in ("iadd", "imul")
        return self.t.apply(made.data, 1, *sorted(made.args, key=by_age)) if is_unordered else made

    @cached_property
    def _tested_by_a(self) -> set[Term]:
        return {x for d in self.a.decisions for x in atoms_of(self.substitute(d.condition))}

    @cached_property
    def _repeated(self) -> set[Term]:
        """The atoms that stand for several tests that one run of B may make."""
        t, found = self.t, set()
        where: dict[Term, Term] = {}
        for test in self.b.tests:
            for atom in [x for x in atoms_of(self.substitute(test.condition)) if x.tainted]:
                guard, earlier = self.substitute(test.guard), where.get(atom, t.false)
                if t.both(guard, earlier) is not t.false:
                    found.add(atom)
                where[atom] = t.either(guard, earlier)
        return found

    def check_decisions(self) -> None:
        """Conditions take an undefined test to go the same way each time. That is fair to B only
        where A makes the same test, and B makes it once."""
        for decision in dict.fromkeys(self.b.decisions):
            condition, guard = map(self.substitute, decision[:2])
            atoms = sorted(atoms_of(condition), key=by_age) if condition.tainted else []
            scope = self._scope(decision)
            if not all(self._is_shared(atom, guard, scope) for atom in atoms if atom.tainted):
                undefined = self.t.make("xor", 1, (condition, condition))
                if not self.proof.refinement(scope).is_false(undefined, guard):
                    raise UnprovedError("B may decide on an undefined value")

    def _is_shared(self, atom: Term, guard: Term, scope: int) -> bool:
        if atom in self._repeated:
            return False
        refinement, mine = self.proof.refinement(scope), self._tested_by_a
        alike = (own for own in mine if own.op == atom.op)
        return atom in mine or any(refinement.holds(own, atom, guard, GUARDED) for own in alike)


def _variables(term: Term) -> list[Term]:
    return [x for x in cone([term], lambda x: x.loop > 0) if x.op == "variable"]
