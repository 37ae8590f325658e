"""Questions for the solver, each with the facts that bear on it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, NamedTuple

from nirpy.prover.bits import linear
from nirpy.prover.memory import Algebra
from nirpy.prover.smt import Script, is_hard, is_sealed
from nirpy.prover.solver import Solver
from nirpy.prover.terms import Term, atoms_of, by_age, cone

Model = dict[Term, int]  # values for the inputs that a question mentions

_MAX_FACTS: Final = 256
_MAX_MODELS: Final = 4
_QUICK: Final = 2_000_000  # of the solver's steps, or about half a second


class Fact(NamedTuple):
    """Where `guard` holds, `condition` is defined and false."""

    condition: Term
    guard: Term


class Lemma(NamedTuple):
    """Where `guard` holds, `b` refines `a`."""

    a: Term
    b: Term
    guard: Term


def open_cone(roots: list[Term]) -> set[Term]:
    """All that the solver sees of these terms."""
    return cone(roots, lambda term: not is_sealed(term))


class Questions:
    """`facts` gives what may be assumed, and `invariants` what is known of a loop's variable."""

    def __init__(
        self,
        t: Algebra,
        solver: Solver,
        models: list[Model],
        facts: Callable[[], list[Fact]] = list,
        invariants: Callable[[Term], list[Fact]] = lambda variable: [],
    ) -> None:
        self.t = t
        self.solver = solver
        self.models = models
        self.facts = facts
        self.invariants = invariants
        self.lemmas: list[Lemma] = []

    def refines(self, a: Term, b: Term, guard: Term, is_final: bool) -> bool:
        """A final question gets more time, and its counterexample is kept."""
        budget, seen = self.t.budget, open_cone([a, b, guard])
        answer = self.solver.solve(self._script(a, b, guard, [], False), budget, _QUICK)
        if answer is False:
            return True
        facts = self._relevant(seen)
        seen = open_cone([a, b, guard, *[term for fact in facts for term in fact]])
        variables = sorted([term for term in seen if term.op == "variable"], key=by_age)
        facts += [fact for variable in variables for fact in self.invariants(variable)]
        is_nonlinear = any(map(is_hard, seen))
        if facts and is_nonlinear:
            script = self._script(a, b, guard, facts, False)
            if self.solver.solve(script, budget, _QUICK) is False:
                return True
        if not (facts or is_nonlinear or is_final):
            return False
        script = self._script(a, b, guard, facts, True)
        wants_model = is_final and not variables and len(self.models) < _MAX_MODELS
        probes = {term: script.probe(term) for term in _inputs(seen)} if wants_model else {}
        answer = self.solver.solve(script, budget, 0 if is_final else _QUICK)
        if isinstance(answer, dict) and wants_model:
            self.models.append(self._plainest(script, probes, answer))
        return answer is False

    def is_plainly_true(self, condition: Term, guard: Term) -> bool:
        """Without facts, and without looking into products."""
        if self.t.implies(guard, condition):
            return True
        script = self._script(self.t.true, condition, guard, [], False)
        return self.solver.solve(script, self.t.budget, _QUICK // 4) is False

    def _plainest(self, script: Script, probes: dict[Term, str], found: dict[str, int]) -> Model:
        """Prefer a counterexample whose bindings lie apart, at offsets that a buffer can have."""
        roots = [name for term, name in probes.items() if _is_root(term)]
        for index, name in enumerate(roots, 1):
            script.require(f"(= {name} (_ bv{index << 40} 64))")
        for load in [term for term in probes if term.op == "load" and term.args[2].width == 32]:
            script.require(f"(bvult {script.value(load.args[2])} (_ bv{1 << 20} 32))")
        answer = self.solver.solve(script, self.t.budget, _QUICK)
        values = answer if isinstance(answer, dict) else found
        return {term: values.get(name, 0) for term, name in probes.items()}

    def _script(self, a: Term, b: Term, guard: Term, facts: list[Fact], is_exact: bool) -> Script:
        script = Script(self.t.budget, is_exact, not self.t.rounds_to_nearest)
        script.require(script.holds(guard))
        script.require(f"(not {script.refines(a, b)})")
        for condition, where in facts:
            is_false = script.refines(self.t.false, condition)
            if condition.op == "apply":  # an operation that does not fault may have unused operands
                is_false = f"(not {script.holds(condition)})"
            script.require(f"(=> {script.holds(where)} {is_false})")
        for lemma in self.lemmas:
            if lemma.a in script.names and lemma.b in script.names:
                script.require(f"(=> {script.holds(lemma.guard)} {script.refines(*lemma[:2])})")
        return script

    def _relevant(self, seen: set[Term]) -> list[Fact]:
        """The facts that test a term of the question, the latest first."""
        found, unknowns = [], {x.data for x in seen if x.op == "apply" and x.width == 1}
        for fact in reversed(self.facts()):
            is_plain = fact.condition.op == "const"
            atoms = atoms_of(fact.guard if is_plain else fact.condition)
            tested = [x for atom in atoms if atom.op != "apply" for x in atom.args]
            tested += [x for atom in atoms if atom.data in unknowns for x in atom.args]
            parts = [part for x in tested if x.width > 1 for part in linear(x)[1]]
            if not seen.isdisjoint([*atoms, *parts]):
                found.append(fact)
        return found[:_MAX_FACTS]


def _is_root(term: Term) -> bool:
    return term.op == "apply" and isinstance(term.data, tuple) and term.data[0] == "root"


def _inputs(seen: set[Term]) -> list[Term]:
    """The inputs among the terms, and each load with its offset."""
    found = {term for term in seen if term.op == "apply" and not term.args and term.width}
    for load in [term for term in seen if term.op == "load"]:
        found.update([load, load.args[2]])
    return sorted(found, key=by_age)
