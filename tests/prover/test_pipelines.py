"""Proofs of whole runs: of generated programs, and of passes with faults in them."""

import runpy
from collections import Counter
from pathlib import Path

import nirpy
from nirpy.debug.proving import prove_runs
from nirpy.prover import prove
from nirpy.testing import generate_shader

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


def test_optimized_programs_are_proved():
    verdicts = Counter()
    for seed in range(30):
        shader = generate_shader(seed, size=80)
        verdicts[prove(shader, optimized(shader, "O"), seconds=5, trips=0).verdict] += 1
    assert verdicts["proved"] >= 22 and not verdicts["different"], verdicts


def test_the_miscompile_of_2019_is_blamed_on_its_rewrite():
    faulty = runpy.run_path(str(EXAMPLES / "forward_2019.py"))["PASS"]
    shader, pipeline = nirpy.load(EXAMPLES / "vload2.nir"), "dce,forward_2019(pad),O"
    proof = prove_pipeline(shader, optimized(shader, pipeline, [faulty]), pipeline, passes=[faulty])
    assert proof.verdict == "different"
    assert "by forward_2019: forward a store to a load" in proof.blame


def test_a_difference_that_no_pass_made_is_blamed_on_the_writer():
    shader, written = nirpy.loads(FLOATS), nirpy.loads(FLOATS.replace("0.0", "2.0"))
    proof = prove_pipeline(shader, written, "O")
    assert (proof.verdict, proof.blame) == ("different", "the writer made this difference")


def test_inexact_rewrites_are_excused_by_name_and_no_others():
    shader, pipeline = nirpy.loads(FLOATS), "algebraic,algebraic(inexact),dce"
    result = optimized(shader, pipeline)
    assert prove(shader, result).verdict != "proved"
    proof = prove_pipeline(shader, result, pipeline)
    assert (proof.verdict, proof.excused) == ("proved", ("algebraic",))
    assert "apart from these inexact rewrites: algebraic" in proof.describe()
    wrong = nirpy.loads(FLOATS.replace("(%at, %zero)", "(%at, 3.0)"))
    assert prove_pipeline(shader, wrong, pipeline).verdict == "different"
