"""Does one term refine another? The solver is asked only about the parts that differ.

`b` refines `a` if it defines, and agrees on, every bit that `a` defines. Every operation keeps that
relation, so two terms of one shape are compared operand by operand. Each pair is tried with rising
effort: by shape alone, then with the conditions under which it is reached, then with the solver.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from nirpy.ir.ops.alu import COMMUTATIVE
from nirpy.prover.memory import Site, site_of
from nirpy.prover.questions import Lemma, Questions, open_cone
from nirpy.prover.smt import is_sealed
from nirpy.prover.terms import MEMORY, Term, atoms_of, by_age

BY_SHAPE: Final = 0
GUARDED: Final = 1
SOLVING: Final = 2

_UNORDERED: Final = frozenset("sum mul and or xor eq umin umax smin smax".split())
_MAX_MISSES: Final = 4  # questions in vain on the parts of one value, before the whole is asked


class Refinement:
    def __init__(self, questions: Questions) -> None:
        self.t = questions.t
        self.questions = questions
        self.proved: dict[tuple[Term, Term], Term] = {}  # with the condition
        self.failed: set[tuple[Term, Term, Term, int]] = set()
        self.misses = 0
        self.clash: str | None = None  # the first two operations that were not shown to agree
        self.event: Term | None = None  # the first of A's that B was not shown to share

    def holds(self, a: Term, b: Term, guard: Term, effort: int = SOLVING) -> bool:
        misses, self.misses = self.misses, 0
        result = self._refines(a, b, guard, effort, True)
        self.misses += misses * (not result)
        return result

    def is_false(self, condition: Term, guard: Term) -> bool:
        t = self.t
        if not condition.tainted and t.both(condition, guard) is t.false:
            return True
        return self._ask(t.false, condition, guard, True)

    def _refines(self, a: Term, b: Term, guard: Term, effort: int, is_whole: bool = False) -> bool:
        t = self.t
        if a is b:
            return True
        if a.width != b.width:
            return False
        if a.op == "undef" or guard is t.false:
            return True
        guard = guard if effort else t.true
        known = self.proved.get((a, b))
        if known is not None and t.implies(guard, known):
            return True
        key = a, b, guard, effort + (is_whole and effort == SOLVING)
        if key in self.failed:
            return False
        t.budget.check()
        self.failed.add(key)  # until it is proved, so that no proof leans on itself
        if effort and self._refines(a, b, guard, effort - 1):
            return True
        result = self._by_parts(a, b, guard, effort)
        if not result and effort == SOLVING and _is_worth_asking(a, b, is_whole):
            result = (is_whole or self.misses < _MAX_MISSES) and self._ask(a, b, guard, is_whole)
        if not result and effort == SOLVING and self.clash is None and _are_unlike(a, b):
            self.clash = f"A has {a.data[0].name} where B has {b.data[0].name}"
        if result:
            self.proved[a, b] = t.either(self.proved.get((a, b), t.false), guard)
            if is_sealed(a) and is_sealed(b):
                self.questions.lemmas.append(Lemma(a, b, guard))
        return result

    def _ask(self, a: Term, b: Term, guard: Term, is_final: bool) -> bool:
        mine, theirs = open_cone([a, guard]), open_cone([b, guard])
        mine, theirs = (mine, theirs) if a.op != "const" else (theirs, theirs)
        for one in sorted(filter(is_sealed, mine), key=by_age):
            for other in sorted(filter(is_sealed, theirs), key=by_age):
                if one.data == other.data:
                    self._refines(one, other, guard, GUARDED)
        result = self.questions.refines(a, b, guard, is_final)
        self.misses += not result
        return result

    def _all(self, mine: Iterable[Term], theirs: Iterable[Term], guard: Term, effort: int) -> bool:
        return all(self._refines(a, b, guard, effort) for a, b in zip(mine, theirs))

    def _by_parts(self, a: Term, b: Term, guard: Term, effort: int) -> bool:
        if a.op == "ite" or b.op == "ite":
            return self._choices(a, b, guard, effort)
        if a.width == 1 and self.t.implies(guard, self.t.eq(a, b)):
            return True
        if a.width == MEMORY and "store" in (a.op, b.op):
            return self._memories(a, b, guard, effort)
        if a.op == b.op == "joint":
            return self._joint(a, b, effort)
        if a.op == "event":
            return self._events(a, b, guard, effort)
        if a.op != b.op or len(a.args) != len(b.args) or not a.args:
            return False
        if a.op in _UNORDERED:
            return self._unordered(a, b, guard, effort)
        if a.op == "load":  # the address first, since it is the quickest to differ
            return self._all(a.args[::-1], b.args[::-1], guard, effort)
        if a.data != b.data:
            return False
        if a.op == "row" and a.data[0].flags & COMMUTATIVE:
            n = a.data[2][0]
            orders = [b.args, (*b.args[n : 2 * n], *b.args[:n], *b.args[2 * n :])]
            orders.sort(key=lambda args: -sum(map(_likeness, a.args, args)))
            return any(self._all(a.args, args, guard, effort) for args in orders)
        return self._all(a.args, b.args, guard, effort)

    def _unordered(self, a: Term, b: Term, guard: Term, effort: int) -> bool:
        mine, theirs = [
            list(zip(x.args, x.data[1] if x.op == "sum" else [1] * len(x.args))) for x in (a, b)
        ]
        if a.op == "sum" and a.data[0] != b.data[0]:
            return False
        for item in list(mine):
            if item in theirs:
                mine.remove(item)
                theirs.remove(item)
        for term, weight in mine:
            alike = [item for item in theirs if item[1] == weight]
            alike.sort(key=lambda item: -_likeness(term, item[0]))
            twin = next((x for x in alike if self._refines(term, x[0], guard, effort)), None)
            if twin is None:
                return False
            theirs.remove(twin)
        return True

    def _events(self, a: Term, b: Term, guard: Term, effort: int) -> bool:
        is_alike = b.op == "event" and a.data == b.data and len(a.args) == len(b.args)
        if is_alike and all(self.holds(x, y, guard, effort) for x, y in zip(a.args, b.args)):
            return True
        if effort == SOLVING and self.event is None:
            self.event = a
        return False

    def _joint(self, a: Term, b: Term, effort: int) -> bool:
        """Other invocations give operands too, so nothing counts but that they run the operation.

        A derivative may come from an earlier one that more invocations took part in.
        """
        (name, count, is_reusable), other_count = a.data, b.data[1]
        if name != b.data[0] or len(a.args) - count != len(b.args) - other_count:
            return False
        t, effort, guard = self.t, max(effort, GUARDED), a.args[0]
        if is_reusable and other_count <= count:
            has_company = self._refines(t.true, b.args[0], guard, effort)
        else:
            has_company = count == other_count and self._refines(guard, b.args[0], t.true, effort)
        return (
            has_company
            and self._all(a.args[1:other_count], b.args[1:other_count], guard, effort)
            and self._all(a.args[count:], b.args[other_count:], guard, effort)
        )

    # Choices

    def _choices(self, a: Term, b: Term, guard: Term, effort: int) -> bool:
        t = self.t
        if effort == BY_SHAPE and a.op == b.op and self._all(a.args, b.args, guard, effort):
            return True
        one, other = t.given(a, guard), t.given(b, guard)
        if one is not a or other is not b:
            return self._refines(one, other, guard, effort)
        twins = self._twin_atoms(a, b, guard, effort)
        if twins:
            a, guard = self._retested(a, twins), t.both(guard, self._retested(guard, twins))
        if a.width == 1:
            ways = [self._retested(a, {t.undef(1): way}) for way in (t.true, t.false)]
            return t.implies(guard, t.or_(*[t.eq(way, b) for way in ways]))
        for mine, where in t.cases(a, guard).items():
            for theirs, both in t.cases(b, where).items():
                if self._refines(mine, theirs, both, min(effort, GUARDED)):
                    continue
                if effort != SOLVING:
                    return False
                is_crossed = mine.op != theirs.op or len(t.cases(b, where)) > 1
                is_value = a.width != MEMORY and not _is_trace(a)
                if is_crossed and self._ask(t.false, t.true, both, not is_value):
                    continue
                if self._refines(mine, theirs, both, effort):
                    continue
                if is_crossed or is_value or not self._ask(t.false, t.true, both, False):
                    return False
        return True

    def _twin_atoms(self, a: Term, b: Term, guard: Term, effort: int) -> dict[Term, Term]:
        """For tests that only `a` makes, those of `b` that refine them."""
        mine, theirs = atoms_of(a), atoms_of(b)
        lonely = sorted([atom for atom in mine - theirs if atom.op != "undef"], key=by_age)
        twins: dict[Term, Term] = {}
        for atom in lonely:
            for other in sorted(theirs, key=lambda other: (other in mine, other.id)):
                if atom.op == other.op and self._refines(atom, other, guard, min(effort, GUARDED)):
                    twins[atom] = other
                    break
        if effort == SOLVING:
            others = sorted(theirs - mine - set(twins.values()), key=by_age)
            rest = [atom for atom in lonely if atom not in twins]
            for atom, other in zip(rest, others) if len(rest) == len(others) else ():
                if self._refines(atom, other, guard, effort):
                    twins[atom] = other
        return twins

    def _retested(self, choice: Term, twins: dict[Term, Term]) -> Term:
        done: dict[Term, Term] = {}

        def change(term: Term) -> Term:
            if term.op != "ite":
                return twins.get(term, term) if term.width == 1 else term
            if term not in done:
                done[term] = self.t.ite(*map(change, term.args))
            return done[term]

        return change(choice)

    # Memory

    def _memories(self, a: Term, b: Term, guard: Term, effort: int) -> bool:
        """Store by store; or else by what is found at each place that either has stored to."""
        if a.op == b.op and self._all(a.args[1:3], b.args[1:3], guard, min(effort, GUARDED)):
            is_alike = self._refines(a.args[3], b.args[3], guard, effort)
            if is_alike and self._refines(a.args[0], b.args[0], guard, min(effort, GUARDED)):
                return True
        t, mine, theirs = self.t, _layers(a), _layers(b)
        for floor in (mine & theirs, set()):
            sites: dict[tuple[Site, int], None] = {}
            bases = [self._stripped(memory, floor, sites, {}) for memory in (a, b)]
            if sites and self._refines(bases[0], bases[1], guard, effort):
                return all(
                    self.holds(t.load(a, *site), t.load(b, *site), guard, effort) for site in sites
                )
        return False

    def _stripped(
        self,
        memory: Term,
        floor: set[Term],
        sites: dict[tuple[Site, int], None],
        done: dict[Term, Term],
    ) -> Term:
        """The memory without its stores above `floor`, whose places are collected."""
        while memory.op == "store" and memory not in floor:
            sites[site_of(memory), memory.args[3].width] = None
            memory = memory.args[0]
        if memory.op != "ite" or memory in floor:
            return memory
        if memory not in done:
            arms = [self._stripped(arm, floor, sites, done) for arm in memory.args[1:]]
            done[memory] = self.t.ite(memory.args[0], *arms)
        return done[memory]


def _layers(memory: Term) -> set[Term]:
    found, pending = set(), [memory]
    while pending:
        term = pending.pop()
        if term not in found:
            found.add(term)
            pending += term.args[:1] if term.op == "store" else ()
            pending += term.args[1:] if term.op == "ite" else ()
    return found


def _likeness(a: Term, b: Term) -> int:
    return 3 if a is b else 0 if a.op != b.op else 2 if a.data == b.data else 1


def _are_unlike(a: Term, b: Term) -> bool:
    return a.op == b.op == "row" and a.data[0] is not b.data[0]


def _is_trace(term: Term) -> bool:
    while term.op == "ite":
        term = term.args[1]
    return term.op == "event"


def _is_worth_asking(a: Term, b: Term, is_whole: bool) -> bool:
    """Where two unknown functions or their operands differ, only the whole value is asked about."""
    if a.width == MEMORY or _is_trace(a) or _is_trace(b):
        return False
    return is_whole or not (_is_unknown(a) and _is_unknown(b))


def _is_unknown(term: Term) -> bool:
    return term.op in ("apply", "joint") or (term.op == "row" and term.width > 1)
