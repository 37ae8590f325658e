"""Proofs of whole runs: of inexact passes, and of passes with faults in them."""

import runpy
from pathlib import Path

import nirpy
from nirpy.debug.proving import prove_runs
from nirpy.prover import prove

EXAMPLES = Path(__file__).parents[2] / "examples"
FLOATS = """
decl_var ssbo float[4] data
impl main {
    %data = deref_var &data
    %at = deref_array &(*%data)[0]
    %x = @load_deref (%at)
    %same = fmul %x, 1.0
    %zero = fmul %same, 0.0
    @store_deref (%at, %zero)
}
"""


def prove_pipeline(*run, passes=()):
    return prove_runs([run], passes)


def optimized(shader, pipeline, passes=()):
    result = nirpy.clone(shader)
    nirpy.optimize(result, pipeline, passes=passes)
    return result


def test_the_miscompile_of_2019_is_blamed_on_its_rewrite():
    faulty = runpy.run_path(str(EXAMPLES / "forward_2019.py"))["PASS"]
    shader, pipeline = nirpy.load(EXAMPLES / "vload2.nir"), "dce,forward_2019(pad),O"
    proof = prove_pipeline(shader, optimized(shader, pipeline, [faulty]), pipeline, passes=[faulty])
    assert proof.verdict == "different"
    assert "by forward_2019: forward a store to a load" in proof.blame


def test_a_difference_that_no_pass_made_is_blamed_on_the_writer():
    shader, written = nirpy.loads(FLOATS), nirpy.loads(FLOATS.replace("0.0", "2.0"))
    proof = prove_pipeline(shader, written, "O")
    assert proof.verdict == "different" and proof.blame.startswith("the writer")


def test_inexact_rewrites_are_excused_by_name_and_no_others():
    shader, pipeline = nirpy.loads(FLOATS), "algebraic,algebraic(inexact),dce"
    result = optimized(shader, pipeline)
    assert prove(shader, result).verdict != "proved"
    proof = prove_pipeline(shader, result, pipeline)
    assert (proof.verdict, proof.excused) == ("proved", ("algebraic",))
    assert "apart from what these change on purpose: algebraic" in proof.describe()
    wrong = nirpy.loads(FLOATS.replace("(%at, %zero)", "(%at, 3.0)"))
    assert prove_pipeline(shader, wrong, pipeline).verdict == "different"


def test_ofast_is_proved_apart_from_the_passes_that_round_differently():
    shader = nirpy.loads("""
        @group(0) @binding(0) var<uniform> m: array<mat4x4f, 3>;
        @vertex fn main(@location(0) x: vec4f) -> @builtin(position) vec4f {
            return m[0] * m[1] * m[2] * x;
        }""")
    result = optimized(shader, "Ofast")
    assert prove(shader, result, trips=0, seconds=1).verdict != "proved"
    proof = prove_pipeline(shader, result, "Ofast")
    assert (proof.verdict, proof.excused) == ("proved", ("order_matrix_chains",))
