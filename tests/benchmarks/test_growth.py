"""Ten times the input costs about ten times the lines of Python."""

import os
import runpy
import subprocess
import sys

import pytest

import nirpy
from nirpy.ir import Phi
from tests.support import ROOT

SHAPES = runpy.run_path(str(ROOT / "benchmarks/growth_shapes.py"))["SHAPES"]


def test_the_shapes_that_invite_quadratic_work_are_linear():
    # Compiled code runs no lines, so this runs on the sources in either build.
    shapes = ["returns", "nested_loops_with_returns"]
    command = [sys.executable, ROOT / "benchmarks/growth.py", "--lines", "--size=20", *shapes]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert all(name in result.stdout for name in shapes)


@pytest.mark.parametrize(
    "name",
    [
        "cases_with_variables",
        "breaks_with_variables",
        "else_ifs_with_variables",
        "struct_copies_read",
        "array_copies",
        "call_chain",
        "far_gotos",
        "irreducible_gotos_with_values",
        "nested_counted_loops",
        "nested_scopes",
    ],
)
def test_past_the_budgets_the_result_is_small_and_right(name):
    original = nirpy.loads(SHAPES[name].make(110))
    shader = nirpy.clone(original)
    nirpy.optimize(shader)
    sources = sum(len(instr.srcs) for instr in shader.instructions())
    assert sources < 4 * original.instruction_count()
    written = nirpy.loads(nirpy.dumps(shader, "spv"))
    assert nirpy.compare(original, written, rounds=2, steps=20_000).verdict == "same"


def test_a_long_chain_of_calls_is_inlined_whole():
    shader = nirpy.loads(SHAPES["call_chain"].make(100))
    nirpy.optimize(shader, "inline_functions")
    assert len(shader.functions) == 1


def test_a_counter_gets_a_phi_only_in_its_own_loop():
    shader = nirpy.loads(SHAPES["nested_counted_loops"].make(20))
    nirpy.optimize(shader, "vars_to_ssa")
    phis = [instr for instr in shader.instructions() if isinstance(instr, Phi)]
    assert sum(phi.name.startswith("i") for phi in phis) == 20


def test_a_long_chain_of_else_ifs_is_written_as_metal():
    assert len(nirpy.dumps(nirpy.loads(SHAPES["else_ifs"].make(250)), "msl")) < 250 * 200
