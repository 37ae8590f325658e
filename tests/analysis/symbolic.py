"""Runs plain Python on z3's numbers, along every path, to prove what it returns."""

import operator
from functools import reduce

import z3

_POWER = z3.Function("power_of_two", z3.IntSort(), z3.IntSort())


class Path:
    """One run. A test of a symbolic number takes the side in `choices`, or else a new one."""

    current = None

    def __init__(self, choices, width):
        self.choices, self.width = choices, width
        self.taken, self.forks, self.facts, self.exponents = [], [], [], []
        Path.current = self

    def number(self, name, low, high):
        term = z3.BitVec(name, self.width) if self.width else z3.Int(name)
        self.facts += [term >= self.term(low), term <= self.term(high)]
        return Number(term)

    def assume(self, *truths):
        self.facts += [truth.term for truth in truths]

    def term(self, value):
        if isinstance(value, Number):
            return value.term
        if isinstance(value, Truth):
            return z3.If(value.term, self.term(1), self.term(0))
        return z3.BitVecVal(int(value), self.width) if self.width else z3.IntVal(int(value))

    def power(self, exponent):
        """Among integers, all that is said of 2 to the n is how it grows."""
        for other in self.exponents:
            self.facts.append(z3.Implies(other < exponent, 2 * _POWER(other) <= _POWER(exponent)))
            self.facts.append(z3.Implies(exponent < other, 2 * _POWER(exponent) <= _POWER(other)))
        self.exponents.append(exponent)
        self.facts += [_POWER(exponent) >= 1, z3.Implies(exponent > 0, _POWER(exponent) >= 2)]
        return _POWER(exponent)

    def decide(self, condition):
        if len(self.taken) < len(self.choices):
            side = self.choices[len(self.taken)]
        else:
            side = True
            self.forks.append([*self.taken, False])
        self.taken.append(side)
        self.facts.append(condition if side else z3.Not(condition))
        return side


class Truth:
    def __init__(self, term):
        self.term = term

    def __bool__(self):
        return Path.current.decide(self.term)

    def __eq__(self, other):
        return Truth(self.term == other.term)

    def __and__(self, other):
        return Truth(z3.And(self.term, other.term))


class Number:
    def __init__(self, term):
        self.term = term

    def __bool__(self):
        return bool(self != 0)

    def __neg__(self):
        return Number(-self.term)

    def __invert__(self):
        return -self - 1

    def __abs__(self):
        return Number(z3.If(self.term < 0, -self.term, self.term))

    def bit_length(self):
        path = Path.current
        length = path.term(0)
        for bit in range(path.width - 1):
            length = z3.If(z3.Extract(bit, bit, self.term) == 1, path.term(bit + 1), length)
        return Number(length)


def _shifted_left(a, b):
    return a << b if z3.is_bv(a) else a * Path.current.power(b)


def _shifted_right(a, b):
    return a >> b if z3.is_bv(a) else a / Path.current.power(b)


def _divided(a, b):
    """Python rounds down, and z3 so that the remainder is positive."""
    return a / b if Path.current.decide(b > 0) else -a / -b


def _remainder(a, b):
    if z3.is_int_value(b) and b.as_long() > 64:
        return a % b
    if Path.current.decide(z3.And(a >= 0, a < b)):  # as a shift's count does
        return a
    return a % b if Path.current.decide(b > 0) else -(-a % -b)


def _define(name, operation, result):
    def apply(left, right):
        return result(operation(Path.current.term(left), Path.current.term(right)))

    setattr(Number, f"__{name}__", apply)
    setattr(Number, f"__r{name}__", lambda self, other: apply(other, self))


for _name in "add sub mul or xor".split():
    _define(_name, getattr(operator, f"__{_name}__"), Number)
for _name in "lt le gt ge eq ne".split():
    _define(_name, getattr(operator, _name), Truth)
_define("lshift", _shifted_left, Number)
_define("rshift", _shifted_right, Number)
_define("floordiv", _divided, Number)
_define("mod", _remainder, Number)


def _masked(self, mask):
    """Among integers, only a mask of low bits can be said."""
    if Path.current.width:
        return Number(self.term & Path.current.term(mask))
    assert mask & mask + 1 == 0
    return Number(self.term % (mask + 1))


Number.__and__ = Number.__rand__ = _masked


def _extreme(keeps_first):
    def choose(*numbers):
        terms = map(Path.current.term, numbers if len(numbers) > 1 else numbers[0])
        return Number(reduce(lambda a, b: z3.If(keeps_first(a, b), a, b), terms))

    return choose


# These do not branch, which saves many paths.
BUILTINS = {"min": _extreme(operator.le), "max": _extreme(operator.ge)}


def lift(value):
    return Number(Path.current.term(value))


def counterexample(claim, width=0):
    """Inputs for which `claim(path)` is false, or None. It returns None where it claims nothing.

    Numbers are integers, or with `width` signed bit vectors, which must be too wide to overflow.
    """
    pending, is_reached = [[]], False
    while pending:
        path = Path(pending.pop(), width)
        truth = claim(path)
        pending += path.forks
        if truth is None:
            continue
        is_reached = is_reached or _solve(path, path.facts) is not None
        if (model := _solve(path, [*path.facts, z3.Not(truth.term)])) is not None:
            return model
    assert is_reached, "the claim is never made"
    return None


def _solve(path, facts):
    solver = z3.SolverFor("QF_BV") if path.width else z3.SimpleSolver()
    solver.set("rlimit", 30_000_000)  # a hard goal fails, on any machine, rather than hangs
    solver.add(*facts)
    verdict = solver.check()
    assert verdict != z3.unknown
    return solver.model() if verdict == z3.sat else None
