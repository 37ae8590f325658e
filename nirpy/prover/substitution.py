"""Put terms in the place of loop variables, and bring the result into normal form again."""

from __future__ import annotations

from collections.abc import Iterable

from nirpy.prover.bits import DIVISIONS, SHIFTS
from nirpy.prover.memory import Algebra
from nirpy.prover.terms import Term, by_age, cone


class Substitution:
    """`replaced` gives new terms as they are. A variable in `aliases` becomes whatever the term
    that it stands for becomes."""

    def __init__(
        self, t: Algebra, replaced: dict[Term, Term], aliases: dict[Term, Term] | None = None
    ) -> None:
        self.t = t
        self.done = dict(replaced)
        self.aliases = aliases or {}

    def prepare(self, terms: Iterable[Term]) -> None:
        """Work in the order of the programs, since that order keeps decision diagrams small."""
        for term in sorted(cone(terms, lambda term: term.loop > 0), key=by_age):
            self(term)

    def __call__(self, term: Term) -> Term:
        if not term.loop:
            return term
        found = self.done.get(term)
        if found is None:
            if term in self.aliases:
                found = self(self.aliases[term])
            else:
                args = tuple([self(arg) for arg in term.args])
                found = term if args == term.args else _remade(self.t, term, args)
            self.done[term] = found
        return found


def _remade(t: Algebra, term: Term, args: tuple[Term, ...]) -> Term:
    op, width, data = term.op, term.width, term.data
    match op:
        case "ite":
            return t.ite(*args)
        case "sum":
            return t.sum(width, data[0], zip(args, data[1]))
        case "row":
            lanes = iter(args)
            operands = [[next(lanes) for _ in range(count)] for count in data[2]]
            return t.row(data[0], operands, width, data[1], data[3])
        case "load":
            return t.load(args[0], t.site(args[1], args[2], data), width)
        case "store":
            return t.store(args[0], t.site(args[1], args[2], data), args[3])
        case "mul":
            return t.mul(*args)
        case "and" | "or" | "xor":
            return t.bitwise(op, args)
        case "slice":
            return t.slice(args[0], data, width)
        case "concat":
            return t.concat(*args)
        case "sext":
            return t.resize(args[0], width, True)
        case "eq":
            return t.eq(*args)
        case "ult" | "slt":
            return t.less(args[0], args[1], op == "slt")
        case "umin" | "umax" | "smin" | "smax":
            return t.extreme(op, *args)
    if op in SHIFTS:
        return t.shift(op, *args)
    return t.divide(op, *args) if op in DIVISIONS else t.make(op, width, args, data)
