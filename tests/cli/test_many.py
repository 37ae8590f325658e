import os
import re
import shutil

import pytest

import nirpy
from tests.support import EXAMPLES, VLOAD2


@pytest.fixture
def module(tmp_path):
    """The folder `in`, with two modules, a dump and a file that is no shader."""
    module = nirpy.dumps(nirpy.load(EXAMPLES / "wgsl" / "blur.wgsl"), "spv")
    (tmp_path / "in" / "deep").mkdir(parents=True)
    for name in ("a.frag.spv", "deep/z.spv"):
        (tmp_path / "in" / name).write_bytes(module)
    shutil.copy(EXAMPLES / "vload2.nir", tmp_path / "in")
    (tmp_path / "in" / "notes.txt").write_text("no shader")
    return module


def files(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_file_is_reported_and_the_rest_go_on(cli, tmp_path, module, jobs):
    (tmp_path / "in" / "cut.spv").write_bytes(module[:99])
    shown = cli("opt", "in", "absent.spv", "-o", "out", "-j", jobs, "--verify", status=1).stderr
    assert files(tmp_path / "out") == ["a.frag.spv", "deep/z.spv", "vload2.nir"]
    shader = nirpy.loads(module)
    nirpy.optimize(shader)
    assert (tmp_path / "out" / "deep" / "z.spv").read_bytes() == nirpy.dumps(shader, "spv")
    assert "error: in/cut.spv: " in shown and "error: cannot read absent.spv" in shown
    assert "5 files: 3 done, 2 failed" in shown and "3 verified, 0 not" in shown
    assert f"SPIR-V bytes: {2 * len(module):,} -> " in shown


def test_without_an_output_nothing_is_written(cli, tmp_path, module):
    assert "nothing was written" in cli("opt", "in").stderr
    assert (tmp_path / "in" / "a.frag.spv").read_bytes() == module


def test_a_folder_can_be_optimized_in_place(cli, tmp_path, module):
    before = files(tmp_path / "in")
    assert cli("opt", "in", "-o", "in", "-q").stderr == ""
    assert files(tmp_path / "in") == before
    assert len((tmp_path / "in" / "deep" / "z.spv").read_bytes()) < len(module)


def test_an_output_folder_inside_the_input_is_not_read_again(cli, module):
    for _ in range(2):
        assert "3 files" in cli("opt", "in", "-o", "in/out").stderr


def test_no_output_overwrites_another_file_of_the_run(cli, tmp_path, module):
    shutil.copy(EXAMPLES / "wgsl" / "blur.wgsl", tmp_path / "in" / "vload2.wgsl")
    for output in ("out", "in"):
        shown = cli("opt", "in", "-o", output, status=1).stderr
        assert f"would be {output}/vload2.nir, which belongs to in/vload2.nir" in shown
        assert "sliding_pairs" in (tmp_path / output / "vload2.nir").read_text()


def test_dumps_are_headed_by_their_file(cli, module):
    shown = cli("opt", "in", "--print-after", "dce", "--stats", "-p", "dce").stderr
    assert re.findall(r"(?m)^== (.*)\n// after dce", shown) == [
        "in/a.frag.spv",
        "in/vload2.nir",
        "in/deep/z.spv",
    ]
    assert shown.count("== in") == 3


def test_a_terminal_shows_progress(cli, module):
    reader, terminal = pytest.importorskip("pty").openpty()
    cli("opt", "in", "--emit", "nir", stderr=terminal)
    shown = os.read(reader, 1 << 16).decode()
    os.close(terminal)
    os.close(reader)
    assert "] 1/3" in shown and "] 3/3" in shown


def test_bad_usage(cli, tmp_path, module):
    assert "must name a folder" in cli("opt", "in", "-o", "in/notes.txt", status=2).stderr
    assert "--html takes one input" in cli("opt", "in", "--html", "x", status=2).stderr
    (tmp_path / "empty").mkdir()
    assert "there is no .spv" in cli("opt", "empty", status=1).stderr


def test_a_killed_worker_costs_only_its_own_file(cli, tmp_path, module):
    (tmp_path / "die.py").write_text(
        "import os, nirpy\n"
        "def die(shader, context):\n"
        "    return 'sliding_pairs' in nirpy.dumps(shader) and os._exit(9)\n"
        "PASS = nirpy.shader_pass('die', '', die)"
    )
    words = ["in", "-o", "out", "-j", 2, "--plugin", "die.py", "-p", "die"]
    shown = cli("opt", *words, status=1, timeout=60).stderr
    assert "error: in/vload2.nir: its worker process died" in shown
    assert files(tmp_path / "out") == ["a.frag.spv", "deep/z.spv"]


def test_folders_are_checked_alike_by_any_number_of_processes(cli, tmp_path, module):
    cli("opt", "in", "-o", "out")
    (tmp_path / "out" / "deep" / "z.spv").unlink()
    one, two = (cli("check", "in", "out", "--rounds", 1, "-j", n, status=1).stdout for n in (1, 2))
    assert one == two and "deep/z.spv: failed: only in in\n" in one


def test_one_file_needs_nothing_of_the_batch_engine(cli):
    for words in (["opt", VLOAD2], ["check", VLOAD2, VLOAD2, "--rounds", 1]):
        imported = cli(*words, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        assert "nirpy.api.reading" in imported
        assert not re.search(r"nirpy\.api\.engine|multiprocessing|concurrent", imported)
