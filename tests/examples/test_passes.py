"""The example passes that extend nirpy from outside."""

import runpy

import pytest

import nirpy
from nirpy.testing import FLAVOURS, assert_rewrites, assert_unchanged, generate_shader, run_checked
from tests.support import ROOT, sides_of

HOIST = runpy.run_path(str(ROOT / "examples/hoist.py"))["PASS"]
FACTOR = runpy.run_path(str(ROOT / "examples/factor.py"))["PASS"]


def program(body):
    head = "decl_var ssbo uint out\nimpl main (uint x, uint y, uint z, bool c) {"
    return sides_of(f"{head}\n%out = deref_var &out\n{body}\n}}")


def in_loop(lines, before=""):
    return program(f"{before}\nloop {{\nif %c {{\nbreak\n}}\n{lines}\nbreak\n}}")


def test_a_chain_of_invariants_leaves_a_nest():
    chain = "{0} %k = imul %x, %y\n{0} %m = iadd %k, 1"
    inner = f"loop {{\n{chain.format('-')}\n@store_deref (%out, %m)\nbreak\n}}"
    assert_rewrites(HOIST, *in_loop(inner, chain.format("+")))


@pytest.mark.parametrize("line", ["%k = udiv %x, %y", "%v = @load_deref (%out)\n%k = iadd %v, %x"])
def test_what_may_fault_or_vary_stays(line):
    assert_unchanged(HOIST, in_loop(f"{line}\n@store_deref (%out, %k)")[0])


def test_a_hoisted_sum_no_longer_promises_not_to_wrap():
    shader = nirpy.loads(in_loop("%k = iadd %x, %y\n@store_deref (%out, %k)")[0])
    (total,) = [i for i in shader.functions[0].instructions() if isinstance(i, nirpy.ir.Alu)]
    total.flags = nirpy.ir.modes.NO_SIGNED_WRAP
    nirpy.optimize(shader, HOIST)
    assert total.body is shader.functions[0].body and not total.flags


def test_hoisting_keeps_the_behaviour_of_generated_programs():
    shaders = [generate_shader(seed, size=150, flavour=f) for seed in range(4) for f in FLAVOURS]
    assert sum(run_checked(HOIST, shader) != nirpy.dumps(shader) for shader in shaders) >= 2


PRODUCTS = "%p = imul %x, %y\n%q = imul %z, {}\n"


def test_a_common_factor_is_taken_out_by_the_example_alone():
    change = "- %r = iadd %p, %q\n+ %s = iadd %y, %z\n+ %r = imul %x, %s\n@store_deref (%out, %r)"
    before, after = program(PRODUCTS.format("%x") + change)
    assert_rewrites(FACTOR, before, after)
    assert_unchanged("algebraic", before)


def test_products_without_a_common_factor_stay():
    body = PRODUCTS.format("%z") + "%r = iadd %p, %q\n@store_deref (%out, %r)"
    assert_unchanged(FACTOR, program(body)[0])
