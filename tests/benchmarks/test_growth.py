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


def test_each_entry_point_lists_what_its_chain_of_calls_uses():
    links = "".join(
        f"var<private> p{n}: u32; fn f{n + 1}() {{ f{n}(); p{n}++; }}"
        f"@group(0) @binding({n}) var<storage, read_write> b{n}: u32;"
        f"fn g{n + 1}() {{ g{n}(); b{n}++; }}"
        f"@compute @workgroup_size(1) fn e{n}() {{ f{n + 1}(); g{n + 1}(); }}"
        for n in range(40)
    )
    text = nirpy.dumps(nirpy.loads("fn f0() {} fn g0() {}" + links))
    text = text.replace("\ndecl_var", "\npreamble: Version(1, 4)\ndecl_var", 1)
    written = nirpy.loads(nirpy.dumps(nirpy.loads(text), "spv"))
    for n, entry in enumerate(written.entry_points):
        names = {f"{letter}{i}" for letter in "pb" for i in range(n + 1)}
        assert {variable.name for variable in entry.interface} == names


def test_nested_dead_ifs_hand_on_each_debug_value_once():
    shader = nirpy.loads(SHAPES["nested_dead_ifs_with_debug_values"].make(30))
    nirpy.optimize(shader, "dce")
    text = nirpy.dumps(shader)
    assert "if " not in text and text.count("debug value") == 30


@pytest.mark.parametrize(("length", "inserts"), [(1 << 31, 0), (100_000, 100)])
def test_metal_does_not_spell_out_a_vast_specialized_array(length, inserts):
    array = f"uint[{length}]"
    chain = [f"decl_value $a{n + 1}: {array} = insert ($a{n}, $k, {n})" for n in range(inserts)]
    shader = nirpy.loads(f"""decl_value $k: uint = spec_constant (1) #[SpecId(0)]
        decl_value $a0: {array} = replicate ($k)
        {chr(10).join(chain)}
        decl_var shader_temp {array} table = $a{inserts}
        impl main {{
            %table = deref_var &table
            %first = deref_array &(*%table)[0]
            @store_deref (%first, 1)
        }}""")
    with pytest.raises(nirpy.LimitError, match="specialized part by part"):
        nirpy.dumps(shader, "msl")
