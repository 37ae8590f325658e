"""`nirpy opt --prove` and `nirpy check --prove`."""

from argparse import Namespace
from pathlib import Path

import pytest

import nirpy
from nirpy.api.flags.plan import Plan
from nirpy.api.flags.running import Work
from nirpy.api.flags.table import Edit
from nirpy.cli.proof_chain import Prover

EXAMPLES = Path(__file__).parents[2] / "examples"
SHADER = """
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) at: u32) {
    var sum = 0u;
    for (var i = 0u; i < data[0]; i++) { sum += i << at; }
    data[at + 1u] = sum;
}
"""
UNKNOWN = """
impl main (ptr<global uint, address=64> p, uint size) {
    %to = deref_cast (uint *)%p
    @memcpy_deref (%to, %to, %size)
}
"""


def test_opt_proves_its_passes_and_its_writer(cli, tmp_path):
    (tmp_path / "in.wgsl").write_text(SHADER)
    assert "proved" in cli("opt", "in.wgsl", "-o", "out.spv", "--prove").stderr
    assert cli("check", "in.wgsl", "out.spv", "--prove").stdout.startswith("proved")


def test_opt_names_the_guards_that_the_writer_adds_to_loops(cli, tmp_path):
    (tmp_path / "in.wgsl").write_text(SHADER.replace("i < data[0]; i++", "i != data[0]; i += 2u"))
    done = cli("opt", "in.wgsl", "-o", "out.spv", "--prove")
    assert "proved" in done.stderr and "guard_loops" in done.stderr


@pytest.mark.parametrize("flags", [["--compact-ids"], ["--relax-float-ops", "-O"]])
def test_a_flag_does_not_hide_the_writer(cli, tmp_path, flags):
    (tmp_path / "in.wgsl").write_text(SHADER.replace("i < data[0]; i++", "i != data[0]; i += 2u"))
    done = cli("opt", "in.wgsl", "-p", "dce", *flags, "-o", "out.spv", "--prove")
    assert "proved" in done.stderr and "guard_loops" in done.stderr


def test_a_wrong_edit_is_found():
    def move_binding(shader, _):
        next(v for v in shader.variables if v.name == "data").binding = 1

    work = Work(Plan(), nirpy.loads(SHADER))
    limits = Namespace(prove_seconds=None, prove_memory=None, prove_trips=None)
    prover = Prover(limits, (), work, nirpy.optimize)
    prover.edit(Edit(move_binding), None)
    proof = prover.prove(nirpy.loads(work.module()))
    assert proof.verdict == "different" and "a flag that edits the module" in proof.blame


def test_opt_names_a_flag_that_changes_behaviour(cli, tmp_path):
    (tmp_path / "in.wgsl").write_text(SHADER)
    done = cli("opt", "in.wgsl", "-O", "--switch-descriptorset=0:1", "-o", "out.spv", "--prove")
    assert "on purpose: --switch-descriptorset" in done.stderr


def test_opt_writes_what_it_cannot_prove(cli, tmp_path):
    (tmp_path / "in.nir").write_text(UNKNOWN)
    done = cli("opt", "in.nir", "-p", "", "-o", "out.nir", "--prove", status=4)
    assert "memcpy" in done.stderr and (tmp_path / "out.nir").exists()


def test_opt_writes_nothing_that_differs_and_blames_the_rewrite(cli, tmp_path):
    wrong = ["--plugin", EXAMPLES / "forward_2019.py", "-p", "forward_2019(pad)"]
    done = cli("opt", EXAMPLES / "vload2.nir", *wrong, "-o", "out.nir", "--prove", status=3)
    assert "by forward_2019: forward a store to a load" in done.stderr
    assert not (tmp_path / "out.nir").exists()


def test_folders_get_a_summary(cli, tmp_path):
    for folder, shader in (("a", SHADER), ("b", SHADER.replace("+ 1u", "+ 2u"))):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "one.wgsl").write_text(SHADER)
        (tmp_path / folder / "two.wgsl").write_text(shader)
        (tmp_path / folder / "three.nir").write_text(UNKNOWN)
    summary = cli("check", "a", "b", "--prove", status=3).stdout.splitlines()[-1]
    assert summary == "3 files: 1 proved, 0 bounded, 1 different, 1 unknown, 0 failed"
    done = cli("opt", "a", "-o", "out/", "-p", "dce", "--prove", status=4)
    assert "proofs: 2 proved, 0 bounded, 0 different, 1 unknown" in done.stderr
