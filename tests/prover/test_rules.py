"""Each exact algebraic rule, and each float identity of the prover, holds at every bit size."""

from itertools import product

import pytest

from nirpy.ir import ALU_OPS
from nirpy.ir.numbers import float_to_bits
from nirpy.ir.ops.alu import ANY_SIZE, SHARED_SIZE
from nirpy.passes.algebraic.rules_table import EXACT_RULES
from nirpy.prover.budget import Budget
from nirpy.prover.memory import Algebra

from .ieee import TESTS, Claim

SIZES = (1, 8, 16, 32, 64)
FOR_BOOLS = ("iand", "ior", "ixor", "inot", "ieq", "ine", "bcsel", "mov")


def typings(expression, size, names):
    """Each way to give sizes to an expression with a result of `size` bits.

    It comes as the expression with a size on each node, and the sizes of all names.
    """
    if isinstance(expression, str):
        if names.get(expression[-1], size) == size:
            yield (expression[-1], size), {**names, expression[-1]: size}
        return
    if not isinstance(expression, tuple):
        if not isinstance(expression, float) or size >= 16:
            yield (expression, size), names
        return
    op = ALU_OPS[expression[0]]
    if op.output.bit_size not in (size, SHARED_SIZE, ANY_SIZE) or size < op.output.min_bit_size:
        return
    has_shared = any(port.bit_size == SHARED_SIZE for port in op.inputs)
    for shared in SIZES if has_shared and op.output.bit_size != SHARED_SIZE else (size,):
        found = [((), names)]
        for port, src in zip(op.inputs, expression[1:]):
            sizes = {SHARED_SIZE: [shared], ANY_SIZE: SIZES}.get(port.bit_size, [port.bit_size])
            takes_bools = port.kind == "b" or op.name in FOR_BOOLS
            found = [
                ((*done, typed), more)
                for (done, known), each in product(found, sizes)
                if each >= port.min_bit_size and (each > 1 or takes_bools)
                for typed, more in typings(src, each, known)
            ]
        yield from (((op, size, srcs), known) for srcs, known in found)


def build(claim, typed, apply):
    what, size, *srcs = typed
    if isinstance(what, str):
        return claim.unknown(what, size)
    if not srcs:
        return claim.t.const(float_to_bits(what, size) if isinstance(what, float) else what, size)
    return apply(what, [build(claim, src, apply) for src in srcs[0]], size)


def failures(pattern, replacement):
    """The sizes at which the rule is wrong, and how many ways to apply it there are."""
    wrong, count = set(), 0
    for size in SIZES:
        for before, names in typings(pattern, size, {}):
            for after, _ in typings(replacement, size, names):
                claim, count = Claim(), count + 1
                sides = [build(claim, side, claim.apply) for side in (before, after)]
                if not claim.are_equal(*sides, ALU_OPS[pattern[0]].output.kind == "f"):
                    wrong.add(size)
    return wrong, count


@pytest.mark.parametrize("rule", EXACT_RULES, ids=str)
def test_exact_rule_holds_at_every_size(rule):
    wrong, count = failures(*rule[:2])
    assert count and not wrong


@pytest.mark.parametrize(
    ("pattern", "replacement", "sizes"),
    [
        (("fadd", "a", 0.0), "a", {16, 32, 64}),
        (("fsub", "a", "a"), 0.0, {16, 32, 64}),
        (("inot", ("flt", "a", "b")), ("fge", "a", "b"), {1}),
        (("iand", "a", 255), "a", {16, 32, 64}),
        (("f2f32", ("f2f16", "a")), "a", {32}),
    ],
)
def test_wrong_rule_is_refuted_where_it_is_wrong(pattern, replacement, sizes):
    assert failures(pattern, replacement)[0] == sizes


IDENTITIES = [
    *[(test, "a", "b") for test in ("fneu", "fequ", "fltu", "fgeu")],
    ("fneg", ("fneg", "a")),
    ("fabs", ("fneg", ("fabs", "a"))),
    ("fsub", "a", "b"),
    ("fadd", -0.0, "a"),
    ("fmul", -1.0, "a"),
    ("fdiv", "a", 1.0),
    ("fmul", ("fneg", "a"), "b"),
    ("fmul", ("fneg", "a"), ("fneg", "b")),
    *[(op, "a", ("fneg", "b")) for op in ("fmul", "fdiv")],
    *[(op, "a", "a") for op in ("fmin", "fmax")],
    ("f2f16", ("f2f32", "a")),
    ("f2f16", ("f2f64", "a")),
    ("f2f32", ("f2f64", "a")),
]


@pytest.mark.parametrize("expression", IDENTITIES, ids=str)
def test_float_identity_of_the_prover_holds(expression):
    simplified = 0
    for typed, _ in [found for size in SIZES for found in typings(expression, size, {})]:
        claim, t = Claim(), Algebra(Budget(600, 2048))
        literal = build(claim, typed, claim.apply)
        normal = build(Claim(t), typed, lambda op, srcs, n, t=t: t.named(op.name, n, *srcs))
        again = copied(claim.t, normal)
        simplified += again is not build(claim, typed, plainly(claim.t))
        assert claim.are_equal(literal, again, expression[0] not in TESTS)
    assert simplified


def plainly(t):
    return lambda op, srcs, size: t.named(op.name, size, *srcs)


def copied(t, term):
    return t.make(term.op, term.width, tuple([copied(t, arg) for arg in term.args]), term.data)
