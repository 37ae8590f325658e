"""Proves the transfer functions against the op table's own meanings, at every bit size."""

import operator
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from nirpy import analysis
from nirpy.ir import ALU_OPS

from .symbolic import BUILTINS, counterexample, lift

# Compiled code takes only real integers, so these are run from their sources.
HOME = Path(analysis.__file__).parent
INTERVALS = SimpleNamespace(**runpy.run_path(str(HOME / "intervals.py"), BUILTINS))
TABLE = SimpleNamespace(**runpy.run_path(str(HOME / "range_table.py"), BUILTINS))
Range = INTERVALS.Range

SIZES = (1, 8, 16, 32, 64)
RELATIONS = dict(zip("< <= > >= == !=".split(), "lt le gt ge eq ne".split()))


def prove(claim, bit_vectors, sizes=SIZES):
    for n in sizes:
        found = counterexample(lambda path, n=n: claim(path, n), n + 4 if bit_vectors else 0)
        assert found is None, f"at {n} bits"


def between(path, name, n, least, most):
    """A number, and any interval round it."""
    low, x, high = (path.number(f"{name}{part}", least, most) for part in ("_low", "", "_high"))
    path.assume(low <= x, x <= high)
    return x, Range(n, low, high, 0, (1 << n) - 1)


def reading(path, name, n, is_signed):
    least = -(1 << n - 1) if is_signed else 0
    return between(path, name, n, least, least + (1 << n) - 1)


def wrapping(path, name, n):
    x, found = between(path, name, n, -(2 << n), 2 << n)
    path.assume(found.high - found.low <= found.mask)
    return x, found


def with_bits(path, name, x, found):
    found.ones, found.maybe = (path.number(name + part, 0, found.mask) for part in ("1", "?"))
    path.assume(has_bits(x, found))
    return x, found


def any_bits(path, name, n):
    mask = (1 << n) - 1
    return with_bits(path, name, path.number(name, 0, mask), Range(n, 0, mask, 0, 0))


def has_bits(x, found):
    return (~x & found.ones & found.mask == 0) & (x & ~found.maybe & found.mask == 0)


def is_in(x, found):
    width = lift(found.high - found.low)
    return (x - found.low & found.mask <= width) & (width <= found.mask)


def bounds_claim(name, rule):
    op = ALU_OPS[name]

    def claim(path, n):
        if name in TABLE.MODULAR:
            sources = [wrapping(path, f"x{i}", n) for i in range(len(op.inputs))]
        else:
            sources = [reading(path, f"x{i}", n, p.kind == "i") for i, p in enumerate(op.inputs)]
        bounds = rule(n, *[found for _, found in sources])
        if bounds is None:
            return None
        # Sums and products commute with wrapping. A test for equality must see the bits.
        numbers = [x % (1 << n) if op.output.kind == "b" and name in TABLE.MODULAR else x
                   for x, _ in sources]  # fmt: skip
        result = op.function(n, *numbers)
        if result is None:
            return lift(0) == 1
        return (lift(bounds[0]) <= result) & (lift(result) <= bounds[1])

    return claim


def sizes_of(name):
    return SIZES[1:] if name[1:] in ("div", "mod", "rem") else SIZES


@pytest.mark.parametrize("name", TABLE.BOUNDS)
def test_bounds(name):
    prove(bounds_claim(name, TABLE.BOUNDS[name]), name == "iand", sizes_of(name))


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("isub", lambda n, a, b: (a.low - b.low, a.high - b.high)),
        ("udiv", lambda n, a, b: (0, a.high)),
        ("ult", lambda n, a, b: (a.high <= b.low, 1)),
        ("ushr", lambda n, a, b: (0, a.high >> b.low)),
    ],
)
def test_a_wrong_rule_is_refuted(name, rule):
    with pytest.raises(AssertionError, match=r"at \d+ bits"):
        prove(bounds_claim(name, rule), name == "ushr", (8,))


@pytest.mark.parametrize("name", TABLE.BITS)
def test_bits(name):
    op = ALU_OPS[name]

    def claim(path, n):
        sources = [any_bits(path, f"x{i}", n) for i in range(len(op.inputs))]
        bits = TABLE.BITS[name](n, *[found for _, found in sources])
        if bits is None:
            return None
        return has_bits(op.function(n, *[x for x, _ in sources]), Range(n, 0, 0, *bits))

    prove(claim, True)


@pytest.mark.parametrize("name", TABLE.STEPS)
def test_steps_that_move_one_way(name):
    op = ALU_OPS[name]

    def claim(path, n):
        is_signed = bool(path.number("is_signed", 0, 1))
        (x, counter), (y, step) = reading(path, "x", n, is_signed), reading(path, "y", n, True)
        least = counter.least(is_signed)
        if "sh" in name:
            path.assume(step.low >= 0, step.high < n)
        if not TABLE.STEPS[name](counter, step, least):
            return None
        if name not in TABLE.MODULAR:  # the op must read the numbers as they are
            most = counter.least(op.inputs[0].kind == "i") + counter.mask
            if x < 0 or x > most or y < 0:
                return lift(0) == 1
        result = op.function(n, x, y)
        if result is None:
            return lift(0) == 1
        rises = name in ("imul", "ishl") or (step.low > 0 if name == "iadd" else False)
        rises = rises or (name == "isub" and step.high < 0)
        moves = result > x if rises else result < x
        return moves & (result >= least) & (result <= least + counter.mask)

    prove(claim, False, SIZES[1:])


@pytest.mark.parametrize("relation", TABLE.ALLOWED)
@pytest.mark.parametrize("is_signed", [False, True])
def test_what_a_relation_allows(relation, is_signed):
    def claim(path, n):
        y, other = wrapping(path, "y", n)
        least = other.least(is_signed)
        x = path.number("x", least, least + other.mask)
        path.assume(getattr(operator, RELATIONS[relation])(x, (y - least & other.mask) + least))
        return is_in(x, Range(n, *TABLE.ALLOWED[relation](other, is_signed), 0, other.mask))

    prove(claim, False)


@pytest.mark.parametrize("is_signed", [False, True])
def test_reading(is_signed):
    def claim(path, n):
        x, found = wrapping(path, "x", n)
        least, read = found.least(is_signed), found.read_as(is_signed)
        number = (x - least & found.mask) + least
        fits = (lift(read.low) >= least) & (lift(read.high) <= least + found.mask)
        return fits & (number >= read.low) & (number <= read.high)

    prove(claim, False)


def made(path, n):
    x, found = between(path, "x", n, -(1 << 2 * n), 1 << 2 * n)
    return is_in(x, INTERVALS.make_range(n, found.low, found.high))


def within(path, n):
    (x, found), (y, other) = wrapping(path, "x", n), wrapping(path, "y", n)
    path.assume(x - y & found.mask == 0)
    return is_in(x, found.within(other.low, other.high))


def union(path, n):
    (x, one), (y, other) = wrapping(path, "x", n), wrapping(path, "y", n)
    both = one.union(other)
    return is_in(x, both) & is_in(y, both)


def covers(path, n):
    (_, outer), (x, inner) = wrapping(path, "y", n), wrapping(path, "x", n)
    return is_in(x, outer) if outer.covers(inner) else None


@pytest.mark.parametrize("claim", [made, within, union, covers])
def test_intervals(claim):
    prove(claim, False)


@pytest.mark.parametrize("method", ["aligned", "with_high_bits"])
def test_bits_and_bounds_learn_from_each_other(method):
    def claim(path, n):
        x, found = with_bits(path, "x", *between(path, "x", n, -(2 << n), 2 << n))
        learned = getattr(found, method)()
        return has_bits(x, learned) & (x >= learned.low) & (x <= learned.high)

    prove(claim, True)


def test_bits_of_sets():
    def claim(path, n):
        (x, one), (y, other) = any_bits(path, "x", n), any_bits(path, "y", n)
        both = one.union(other)
        holds = has_bits(x, both) & has_bits(y, both)
        return holds & has_bits(y, one) if one.covers(other) else holds

    prove(claim, True)
