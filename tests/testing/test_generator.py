"""Generated programs are what the manual says: valid, defined, repeatable and varied."""

import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import HealthCheck, find, given, settings

import nirpy
from nirpy.api.registry import build_pipeline
from nirpy.ir import Alu, Builder
from nirpy.ir.values import constant_int
from nirpy.testing import FLAVOURS, generate_shader, pipelines, run_checked, shaders
from nirpy.validate import validate_shader

QUICK = settings(
    max_examples=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
FEATURES = {
    "kernel": "deref_cast ptr_as_array memcpy_deref 32x16 8x3 16x2 64x2 volatile (packed)",
    "vulkan": "[*] wrmask=xz @barrier @deref_atomic switch scope phi call copy_logical RM",
    "opengl": "bvec",
}


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_programs_are_valid_defined_and_varied(flavour):
    missing = FEATURES[flavour].split()
    for seed in range(150):
        if seed >= 25 and not missing:
            break
        shader = generate_shader(seed, size=250, flavour=flavour)
        validate_shader(shader)
        comparison = nirpy.compare(shader, shader, seed, rounds=1)
        assert comparison.verdict == "same" and not comparison.skipped, comparison.describe()
        text = nirpy.dumps(shader)
        missing = [word for word in missing if word not in text]
    assert not missing


def test_common_arithmetic_is_common():
    functions = [function for seed in range(200) for function in generate_shader(seed).functions]
    made = Counter(i.op.name for f in functions for i in f.instructions() if isinstance(i, Alu))
    common = "iadd isub imul idiv udiv imod irem umod ishl ishr ushr iand ior ixor"
    others = "ineg iabs imin umax imul_high ilt uge fadd fsub fmul fmin fneg fceil flt f2i32"
    assert not [name for name in common.split() if made[name] < 20]
    assert not [name for name in others.split() if not made[name]]


@pytest.mark.parametrize(
    ("old", "new"), [("idiv", "ishr"), ("idiv", "ushr"), ("irem", "iand"), ("imul", "ushr")]
)
def test_wrong_rule_for_powers_of_two_is_caught(old, new):
    def run(function, context):
        changed = False
        for instr in function.instructions():
            is_candidate = isinstance(instr, Alu) and instr.op.name == old
            number = (constant_int(instr.srcs[1]) or 0) if is_candidate else 0
            if number > 1 and number.bit_count() == 1 and not instr.swizzle(0):
                build = Builder(function)
                build.move_before(instr)
                operand = number - 1 if new == "iand" else number.bit_length() - 1
                constant = function.shader.integer(operand, instr.type)
                instr.replace_with(build.op(new, instr.srcs[0], constant))
                changed = True
        return changed

    with pytest.raises(AssertionError, match="behaviour changed"):
        for seed in range(400):
            run_checked(nirpy.function_pass("wrong", "", run), generate_shader(seed))


def test_size_is_about_what_was_asked():
    sizes = sorted(generate_shader(seed, size=1000).instruction_count() for seed in range(5))
    assert 800 <= sizes[2] <= 1300


def test_seed_gives_the_same_program_in_another_process_without_hypothesis():
    code = """if True:
        import sys, nirpy
        sys.modules["hypothesis"] = None
        from nirpy.testing import generate_shader, run_checked
        print(*(nirpy.dumps(generate_shader(seed)) for seed in range(5)), sep="", end="")"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == "".join(nirpy.dumps(generate_shader(seed)) for seed in range(5))


def test_unknown_flavour_is_refused():
    with pytest.raises(nirpy.UsageError, match="choose from kernel, vulkan, opengl"):
        generate_shader(0, flavour="metal")


def test_strategy_shrinks_by_losing_statements():
    def smallest(most):
        return nirpy.dumps(find(shaders(max_statements=most), lambda _: True, settings=QUICK))

    assert smallest(30) == smallest(0)


@QUICK
@given(pipelines(["cse", "dce"], max_size=3))
def test_pipelines_keep_to_the_names(text):
    assert {found.name for found in build_pipeline(text).passes} <= {"cse", "dce"}
    assert 1 <= len(text.split(",")) <= 3
