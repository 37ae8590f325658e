"""`nirpy run` and `nirpy check`: what they print, and their exit status."""

import json
import shutil

import pytest

import nirpy

CASE = {"name": "one", "bindings": [{"binding": 0, "expected": {"type": "uint", "values": [1]}}]}


@pytest.fixture(autouse=True)
def files(tmp_path, shader):
    for name, body in {"one": "put 0 1", "two": "put 0 2", "idle": "", "loop": "loop {; }"}.items():
        program = shader(body)
        nirpy.optimize(program, "dce")
        nirpy.dump(program, tmp_path / f"{name}.nir")
    (tmp_path / "case.json").write_text(json.dumps(CASE))


def test_run_prints_the_buffers(cli):
    shown = cli("run", "one.nir", "--case", "case.json").stdout
    assert shown == "one: passed\n  binding 0.0: uint 1\n"


def test_run_fails_on_a_wrong_value(cli):
    shown = cli(
        "run", "two.nir", "--case", "-", "-q", stdin=json.dumps([CASE] * 2), status=1
    ).stdout
    assert shown.endswith("  binding 0.0: value 0 is 2, expected 1\n2 cases, 2 failed\n")


def test_run_gives_up_after_its_steps(cli):
    shown = cli("run", "loop.nir", "--case", "case.json", "--steps", 50, status=1).stdout
    assert "still running after 50 steps" in shown


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_case_file_as_windows_saves_it(cli, tmp_path, encoding):
    (tmp_path / "case.json").write_text(json.dumps(CASE, indent="\t"), encoding, newline="\r\n")
    assert cli("run", "one.nir", "--case", "case.json").stdout.startswith("one: passed")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"name": "x",\n,}', "line 2 column 1"),
        ("[" * 100_000, "not valid JSON"),
        ('{"name": "x", "name": "y"}', "an object has the field 'name' twice"),
        ('{"bindings": 1}', "bindings: expected a list"),
    ],
    ids=["comma", "deep", "twice", "shape"],
)
def test_a_bad_case_file_gets_one_line(cli, tmp_path, text, message):
    (tmp_path / "case.json").write_text(text)
    done = cli("run", "one.nir", "--case", "case.json", status=1)
    (line,) = done.stderr.splitlines()
    assert "case.json: " in line and message in line and not done.stdout


@pytest.mark.parametrize(
    ("a", "b", "status", "start"),
    [
        ("one", "one", 0, "same: compared 24 values in 24 runs"),
        ("one", "two", 3, "different: buffer 0.0, byte 0 ([0]), at the end: A has 1, B has 2"),
        ("idle", "idle", 4, "nothing could be compared"),
    ],
)
def test_check_tells_its_verdict_by_status(cli, a, b, status, start):
    assert cli("check", f"{a}.nir", f"{b}.nir", status=status).stdout.startswith(start)


def test_check_pairs_the_shaders_of_two_logs(cli, tmp_path):
    one, two = [(tmp_path / f"{name}.nir").read_text() for name in ("one", "two")]
    (tmp_path / "log.nir").write_text(one + one)
    shown = cli("check", "log.nir", "-", stdin=one + two, status=3).stdout
    assert shown.startswith("shader 0: same") and "\nshader 1: different" in shown
    assert "A holds 2 shaders, B holds 1" in cli("check", "log.nir", "one.nir", status=1).stderr


def test_an_invalid_shader_is_not_run(cli, tmp_path):
    text = (tmp_path / "one.nir").read_text().replace("wrmask=x", "wrmask=xy")
    (tmp_path / "broken.nir").write_text(text)
    assert "broken.nir: invalid shader" in cli("check", "one.nir", "broken.nir", status=1).stderr


def test_standard_input_is_read_once(cli):
    assert "only one" in cli("check", "-", "-", status=2).stderr


@pytest.mark.parametrize(
    ("a", "b", "status", "line"),
    [
        ("two", "two", 0, "same: compared"),
        ("one", "two", 3, "different: buffer 0.0"),
        ("idle", "idle", 4, "nothing could be compared"),
        ("one", None, 1, "failed: only in a"),
        (None, "one", 1, "failed: only in b"),
        ("one", "junk", 1, "failed: "),
    ],
)
def test_check_pairs_the_files_of_two_folders(cli, tmp_path, a, b, status, line):
    (tmp_path / "junk.nir").write_text("junk")
    for folder, name in (("a", a), ("b", b)):
        (tmp_path / folder / "deep").mkdir(parents=True)
        shutil.copy(tmp_path / "one.nir", tmp_path / folder / "last.nir")
        if name:
            shutil.copy(tmp_path / f"{name}.nir", tmp_path / folder / "deep" / "x.nir")
    first, last, summary = cli("check", "a", "b", status=status).stdout.splitlines()
    assert first.startswith(f"deep/x.nir: {line}") and last.startswith("last.nir: same")
    assert summary.startswith(f"2 files: {1 if status else 2} same, {int(status == 3)} different")


def test_check_refuses_an_empty_folder_and_one_folder(cli, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "no .spv, .nir, .wgsl file in empty" in cli("check", "empty", "empty", status=1).stderr
    assert "two files or two folders" in cli("check", "empty", "one.nir", status=2).stderr


def test_check_says_that_the_stages_differ(cli):
    fragment = "shader: MESA_SHADER_FRAGMENT\nimpl main {\n}\n"
    shown = cli("check", "one.nir", "-", stdin=fragment, status=3).stdout
    assert shown == "different: the stages differ: A is compute, B is fragment\n"
