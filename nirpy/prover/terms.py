"""Hash-consed terms, and choices between them.

Equal terms are one object, so `is` compares them. A choice is kept as an ordered decision diagram:
each `ite` tests one atom, which is any other term of one bit, and newer atoms stand above older
ones. A condition is then a binary decision diagram, and it does not matter whether a program
chose a value by branches, by selects or by early returns.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Final

from nirpy.prover.budget import Budget

MEMORY: Final = 0  # the width of a term that stands for all the bytes of some memory


class Term:
    """`tainted` says that some bits may be undefined. `loop` is the highest number of a loop on
    whose variables the term depends, and `atom` is the first test of a choice or condition."""

    __slots__ = ("args", "atom", "data", "id", "loop", "op", "tainted", "width")

    def __init__(self, op: str, width: int, args: tuple[Term, ...], data: Any, id: int) -> None:
        self.op = op
        self.width = width
        self.args = args
        self.data = data
        self.id = id
        self.tainted = op == "undef"
        self.loop = 0
        self.atom: Term | None = None

    def __repr__(self) -> str:
        return self.spelled(3)

    def spelled(self, depth: int) -> str:
        if self.op == "const":
            return f"{self.data:#x}"
        if not depth:
            return f"#{self.id}"
        parts = [] if self.data is None else [str(self.data)]
        parts += [arg.spelled(depth - 1) for arg in self.args]
        return f"{self.op}#{self.id}({', '.join(parts)})"


def by_age(term: Term) -> int:
    return term.id


def cone(roots: Iterable[Term], enters: Callable[[Term], bool] | None = None) -> set[Term]:
    """The roots and all that they are made of."""
    found = set(roots)
    pending = list(found)
    while pending:
        term = pending.pop()
        if enters is None or enters(term):
            for arg in term.args:
                if arg not in found:
                    found.add(arg)
                    pending.append(arg)
    return found


def atoms_of(choice: Term) -> set[Term]:
    """The atoms that a choice or a condition tests."""
    found: set[Term] = set()
    seen, pending = {choice}, [choice]
    while pending:
        term = pending.pop()
        if term.atom is not None:
            found.add(term.atom)
        if term.op == "ite":
            arms = [arm for arm in term.args[1:] if arm not in seen]
            seen.update(arms)
            pending += arms
    return found


class Terms:
    """The table that makes terms, with the operations on choices and conditions."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.table: dict[tuple[Any, ...], Term] = {}
        self.memo: dict[tuple[Any, ...], Term] = {}
        self.false = self.const(0, 1)
        self.true = self.const(1, 1)

    def make(self, op: str, width: int, args: tuple[Term, ...] = (), data: Any = None) -> Term:
        key = (op, width, args, data)
        term = self.table.get(key)
        if term is None:
            count = len(self.table)
            if not count & 1023:
                self.budget.check(count + len(self.memo))
            term = self.table[key] = Term(op, width, args, data, count)
            for arg in args:
                if arg.tainted:
                    term.tainted = True
                if arg.loop > term.loop:
                    term.loop = arg.loop
            if op == "ite":
                term.atom = args[0]
            elif op == "event":
                term.tainted = False  # what the outside answers is some defined value
            elif width == 1 and op != "const":
                term.atom = term
        return term

    def remember(self, key: tuple[Any, ...], term: Term) -> Term:
        self.memo[key] = term
        if not len(self.memo) & 1023:
            self.budget.check(len(self.table) + len(self.memo))
        return term

    def const(self, number: int, width: int) -> Term:
        return self.make("const", width, (), number & (1 << width) - 1)

    def undef(self, width: int) -> Term:
        """Any bits, perhaps others at each use. No rule may cancel a tainted term with itself."""
        return self.make("undef", width)

    def apply(self, name: object, width: int, *args: Term) -> Term:
        """A function about which nothing is known. Without arguments, it is an input."""
        return self.make("apply", width, args, name)

    def variable(self, loop: int, name: object, width: int, tainted: bool = True) -> Term:
        """A value at the head of a loop: in any trip inside the loop, and in the last after it."""
        term = self.make("variable", width, (), (loop, name, tainted))
        term.loop, term.tainted = loop, tainted
        return term

    def arms(self, term: Term, atom: Term) -> tuple[Term, Term]:
        """The term where `atom` holds, and where it does not. No newer atom may be above it."""
        if term.atom is not atom:
            return term, term
        return (self.true, self.false) if term is atom else (term.args[1], term.args[2])

    def ite(self, condition: Term, then: Term, otherwise: Term) -> Term:
        atom = condition.atom
        if atom is None:
            return then if condition.data else otherwise
        if then is otherwise:
            return then
        if then is self.true and otherwise is self.false:
            return condition
        key = (condition, then, otherwise)
        found = self.memo.get(key)
        if found is not None:
            return found
        for other in (then.atom, otherwise.atom):
            if other is not None and other.id > atom.id:
                atom = other
        c1, c0 = self.arms(condition, atom)
        t1, t0 = self.arms(then, atom)
        e1, e0 = self.arms(otherwise, atom)
        return self.remember(key, self._node(atom, self.ite(c1, t1, e1), self.ite(c0, t0, e0)))

    def _node(self, atom: Term, then: Term, otherwise: Term) -> Term:
        if then is otherwise:
            return then
        if then is self.true and otherwise is self.false:
            return atom
        return self.make("ite", then.width, (atom, then, otherwise))

    def negated(self, condition: Term) -> Term:
        return self.ite(condition, self.false, self.true)

    def both(self, one: Term, other: Term) -> Term:
        return self.ite(one, other, self.false)

    def either(self, one: Term, other: Term) -> Term:
        return self.ite(one, self.true, other)

    def implies(self, one: Term, other: Term) -> bool:
        return one is other or self.ite(one, other, self.true) is self.true

    def given(self, term: Term, care: Term) -> Term:
        """A choice with fewer tests that equals `term` wherever `care` holds."""
        atom, first = term.atom, care.atom
        if atom is None or first is None:
            return term
        key = ("given", term, care)
        found = self.memo.get(key)
        if found is not None:
            return found
        if first.id > atom.id:
            return self.remember(key, self.given(term, self.either(*self.arms(care, first))))
        (t1, t0), (c1, c0) = self.arms(term, atom), self.arms(care, atom)
        if c0 is self.false:
            found = self.given(t1, c1)
        elif c1 is self.false:
            found = self.given(t0, c0)
        else:
            found = self._node(atom, self.given(t1, c1), self.given(t0, c0))
        return self.remember(key, found)

    def cases(self, choice: Term, guard: Term) -> dict[Term, Term]:
        """Each value that a choice can take under `guard`, with the condition for it."""
        reached = {choice: guard}
        nodes, pending = {choice}, [choice]
        while pending:
            for arm in term.args[1:] if (term := pending.pop()).op == "ite" else ():
                if arm not in nodes:
                    nodes.add(arm)
                    pending.append(arm)
        for node in sorted(nodes, key=by_age, reverse=True):
            if node.op == "ite" and node in reached:
                atom, here = node.args[0], reached.pop(node)
                for arm, test in zip(node.args[1:], (atom, self.negated(atom))):
                    if (path := self.both(here, test)) is not self.false:
                        reached[arm] = self.either(reached.get(arm, self.false), path)
        return reached

    def through(self, name: object, choice: Term, change: Callable[[Term], Term]) -> Term:
        """Apply `change`, which `name` identifies, to each value of a choice."""
        if choice.op != "ite":
            return change(choice)
        key = ("through", name, choice)
        found = self.memo.get(key)
        if found is None:
            atom, then, otherwise = choice.args
            arms = self.through(name, then, change), self.through(name, otherwise, change)
            found = self.remember(key, self.ite(atom, *arms))
        return found
