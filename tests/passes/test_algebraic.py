"""Each rule is written out at each size that it can have, with edge values in the lanes."""

import itertools
import math
from functools import partial

import pytest

import nirpy
from nirpy.interp import compare
from nirpy.ir import ALU_OPS
from nirpy.ir.numbers import float_to_bits
from nirpy.passes.algebraic.rules_table import EXACT_RULES, INEXACT_RULES
from nirpy.rewrite.patterns import Rules
from nirpy.rewrite.rules import apply_rules
from nirpy.testing import assert_rewrites

INEXACT = "algebraic(inexact=true)"
LANES = 16


def edge_values(size, is_float):
    if not is_float:
        top = 1 << size - 1
        return sorted({0, 1, top - 1, top, 2 * top - 1, 0x5A5A5A5A5A5A5A5A % (2 * top)})
    numbers = [0.0, -0.0, -1.5, 1 / 3, math.inf, math.nan]
    return [1, *(float_to_bits(number, size) for number in numbers)]


def harmless_values(size, is_float):
    return [float_to_bits(number, size) for number in (0.5, -3.0, 8.0)]


def names_in(pattern):
    """Whether each name stands for a float."""
    found = {}
    for port, source in zip(ALU_OPS[pattern[0]].inputs, pattern[1:], strict=True):
        if isinstance(source, tuple):
            found |= names_in(source)
        elif isinstance(source, str):
            found[source] = port.kind == "f"
    return found


def write(pattern, sizes, lines, mark=""):
    """Append the pattern's operations to `lines`, and give the label and size of the last."""
    op = ALU_OPS[pattern[0]]
    sources = [
        write(source, sizes, lines) if isinstance(source, tuple) else (source, sizes.get(source))
        for source in pattern[1:]
    ]
    ports = list(zip(op.inputs, sources, strict=True))
    shared = next((size for port, (_, size) in ports if size and not port.bit_size), sizes[None])
    labels = []
    for port, (source, size) in ports:
        if size is None:
            size = port.bit_size if port.bit_size > 0 else shared
            bits = float_to_bits(source, size) if isinstance(source, float) else source % 2**size
            labels.append(constant(lines, size, [bits] * LANES))
        else:
            labels.append(sizes.get((source,), source))
    lines.append(f"%{len(lines)} = {op.name}{mark} {', '.join(labels)}")
    return f"%{len(lines) - 1}", op.output.bit_size or shared


def constant(lines, size, lanes):
    lines.append(f"{size}x{LANES} %{len(lines)} = load_const ({', '.join(map(hex, lanes))})")
    return f"%{len(lines) - 1}"


def program(pattern, sizes, values, mark=""):
    """The pattern on every mix of values. A move hides those that must not seem constant."""
    names = names_in(pattern)
    mixes = list(itertools.product(*(values(sizes[name], names[name]) for name in names)))
    lines = []
    for start in range(0, len(mixes), LANES):
        batch = (mixes[start : start + LANES] * LANES)[:LANES]
        labels = {}
        for name, lanes in zip(names, zip(*batch, strict=True), strict=True):
            labels[name,] = constant(lines, sizes[name], lanes)
            if not name.startswith("#"):
                lines.append(f"%{len(lines)} = mov {labels[name,]}")
                labels[name,] = f"%{len(lines) - 1}"
        lines.append(f"@use ({write(pattern, sizes | labels, lines, mark)[0]})")
    # Only a kernel must keep signed zeros and NaNs.
    stage = "shader: MESA_SHADER_" + ("KERNEL" if values is edge_values else "COMPUTE")
    use = "decl_intrinsic use (flags=none, reads=none, writes=none)"
    return "\n".join([stage, use, "impl main {", *lines, "}"])


def sizings(pattern):
    """Sizes for the names, and under None for constants alone. Only a condition differs."""
    names = names_in(pattern)
    is_condition = "bcsel" in str(pattern) or "b2i" in str(pattern)
    sizes = (16, 32, 64) if any(names.values()) else (1, 8, 16, 32, 64)
    if pattern[0] == "bcsel" and pattern[1] == "c" and "c" in pattern[2:]:
        sizes = (1,)
    for size in sizes:
        if len(names) < 3 or size in (1, 32):
            yield dict.fromkeys([None, *names], size) | ({"c": 1} if is_condition else {})


def outcomes(pattern, pipeline, values, mark=""):
    """The interpreter's verdict at each size at which the pass does something."""
    verdicts = []
    for sizes in sizings(pattern):
        before = nirpy.loads(program(pattern, sizes, values, mark))
        after = nirpy.ir.clone_shader(before)
        if nirpy.optimize(after, pipeline).changed:
            verdicts.append(compare(before, after, rounds=1))
    return verdicts


def spelled(pattern):
    return str(pattern).replace("'", "").replace(",", "")


@pytest.mark.parametrize("pattern", [pattern for pattern, _ in EXACT_RULES], ids=spelled)
def test_exact_rule(pattern):
    comparisons = outcomes(pattern, "algebraic", edge_values)
    assert comparisons, "the rule never fired"
    for comparison in comparisons:
        assert comparison.verdict == "same", comparison.describe()


@pytest.mark.parametrize("pattern", [pattern for pattern, _ in INEXACT_RULES], ids=spelled)
def test_inexact_rule(pattern):
    assert {found.verdict for found in outcomes(pattern, INEXACT, harmless_values)} == {"same"}
    assert not outcomes(pattern, "algebraic", harmless_values)
    assert not outcomes(pattern, INEXACT, harmless_values, mark="!")


@pytest.mark.parametrize("pattern", [("fadd", "a", 0.0), ("fsub", "a", "a")], ids=spelled)
def test_edge_values_expose_a_lost_sign_or_nan(pattern):
    assert {found.verdict for found in outcomes(pattern, INEXACT, edge_values)} == {"different"}


@pytest.mark.parametrize("user", ["inot %less", "bcsel %less, %c, true"])
def test_comparison_that_stays_gets_no_opposite(keeps, user):
    keeps(f"%less = ult %x, %y\n%r = {user}\n@use (%r, %less)")


def test_exact_product_is_not_fused(keeps):
    keeps("%product = fmul! %f, %g\n%r = fadd %product, %f", pipeline=INEXACT)


def test_replacement_stays_exact(rewrites):
    rewrites("%minus = fneg %g\n- %r = fadd! %f, %minus\n+ %r = fsub! %f, %g\n@use (%r)")


def test_replacement_makes_no_promise_about_wrapping(rewrites):
    rewrites("%less = iadd %x, 1\n- %r = iadd.nsw %less, 2\n+ %r = iadd %x, 3\n@use (%r)")


def test_swizzle_travels_with_its_source(rewrites):
    rewrites("""
          %minus = ineg %v.wx
        - %r = iadd %minus, %v.yy
        + %r = isub %v.yy, %v.wx
          @use (%r)
    """)


@pytest.mark.parametrize(
    "text",
    [
        "%r = isub %v.xy, %v.yx",
        "%minus = ineg %v.xy\n%r = ineg %minus.yx",
        "32x2 %k = load_const (0, 1)\n%r = iadd %v.xy, %k",
        "%r = feq %f, %f",
        "%less = flt %f, %g\n%r = inot %less",
        "%r = ine %x, 0",
        "32 %r = bcsel %c, -1, 0",
        "%equal = ieq32 %x, %y\n%r = b32csel %equal, 1, 0",
        "%narrow = u2u16 %x\n%r = u2u32 %narrow",
        "%narrow = f2f16 %f\n%r = f2f32 %narrow",
        "%wide = u2u64 %x\n%r = u2u16 %wide",
        "%minus = ineg %x #[non_uniform]\n%r = ineg %minus",
    ],
)
def test_look_alike(keeps, text):
    keeps(text)


def test_device_that_flushes_or_rounds_otherwise(keeps):
    keeps("%r = fmul %f, 1.0", "target: default_rounding=false")


@pytest.mark.parametrize(
    ("pattern", "replacement", "before", "after"),
    [
        (("inot", "a"), ("ixor", "a", -1), "%r = inot %v", "%r = ixor %v, %k"),
        (("ineg", "a"), ("isub", 0, "a"), "%r = ineg %w", "%r = isub 0, %w"),
        (("iadd", "a", "a"), ("ishl", "a", 1), "%r = iadd %w, %w", "%r = ishl %w, %one"),
        (("fadd", "a", "a"), ("fmul", 2.0, "a"), "%r = fadd %f, %f", "%r = fmul 2.0, %f"),
        (("b2i32", "c"), ("bcsel", "c", 1, 0), "%r = b2i32 %c", "32 %r = bcsel %c, 1, 0"),
        (
            ("ieq", "a", "b"),
            ("ieq", 0, ("ixor", "a", "b")),
            "%r = ieq %x, %y",
            "%t = ixor %x, %y\n+ %r = ieq 0, %t",
        ),
    ],
)
def test_literal_in_a_replacement(rewrites, pattern, replacement, before, after):
    constants = "+ 32x4 %k = load_const (-1)\n" * ("%k" in after)
    constants += "+ 32 %one = load_const (1)\n" * ("%one" in after)
    own = nirpy.function_pass("own", "", partial(apply_rules, Rules([(pattern, replacement)])))
    rewrites(f"{constants}- {before}\n+ {after}\n@use (%r)", pipeline=own)


@pytest.mark.parametrize("pattern", [("iplus", "a", 0), ("iadd", "x", 0), ("iadd", "a"), "a"])
def test_a_malformed_rule_is_refused(pattern):
    with pytest.raises(nirpy.UsageError, match="in a rule"):
        Rules([(pattern, "a")])


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ((("iadd", "a", 0), "a"), "must be a pair"),
        ([(("iadd", "a", "a"), ("ishl", "b", 1))], "'b' in a rule's replacement is not in its"),
        ([(("imul", "a", 0.5), "a")], "must be a whole number, not 0.5"),
        ([(("ugt", "a", "a"), 0)], "use ult, with the operands swapped"),
        ([(("fle", "a", "a"), 0)], "use fge, with the operands swapped"),
    ],
)
def test_a_mistake_in_a_rule_is_named(rules, message):
    with pytest.raises(nirpy.UsageError, match=message):
        Rules(rules)


@pytest.mark.parametrize(
    ("rule", "before", "after"),
    [
        ((("fadd", "a", "a"), ("fmul", "a", 2)), "fadd %x, %x", "fmul %x, 2.0"),
        ((("fmul", "a", 2), ("fadd", "a", "a")), "fmul %x, 2.0", "fadd %x, %x"),
        ((("b2f32", "a"), ("bcsel", "a", 1, 0)), "b2f32 %c", "bcsel %c, 1.0, 0.0"),
    ],
)
def test_a_whole_number_in_a_float_rule_is_a_value_and_not_bits(rule, before, after):
    own = nirpy.function_pass("own", "", partial(apply_rules, Rules([rule])))
    program = "impl main (float x, bool c) {{\n32 %r = {}\n@use (%r)\n}}".format
    assert_rewrites(own, program(before), program(after), behaviour=False)
