"""`nirpy opt --prove` and `nirpy check --prove`."""

from pathlib import Path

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
