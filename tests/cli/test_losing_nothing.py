"""No command costs the user a file, or a part of one."""

import os
from pathlib import Path

import pytest

import nirpy
from tests.support import VLOAD2

DUMP = VLOAD2.read_text()
WGSL = "@group(0) @binding(0) var<storage, read_write> n: u32;\n"
WGSL += "@compute @workgroup_size(1) fn main() { n = 3; }\n"
OWN = nirpy.dumps(nirpy.loads(WGSL))


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("one.log", "starting the game\n" + DUMP, []),
        ("one.log", DUMP + "the game has ended\n", []),
        ("one.log", DUMP.replace("\tvec1 64 ssa_3", "MESA: warning: slow\n\tvec1 64 ssa_3"), []),
        ("a.nir", DUMP.replace("(global uvec2)\n", "(global uvec2) // the bug\n", 1), []),
        ("a.nir", OWN.replace("impl main {", "// from the report\nimpl main {"), []),
        ("a.nir", "Dear all,\n" + OWN, []),
        ("two.nir", OWN * 2, ["--shader", "1"]),
        ("a.nir", OWN, ["--emit", "spv"]),
        ("shader", WGSL, []),
        ("a.wgsl", WGSL, ["--emit", "msl"]),
        ("a.spv", nirpy.dumps(nirpy.loads(WGSL), "spv"), ["--emit", "nir"]),
    ],
    ids=range(11),
)
def test_an_input_is_not_replaced_by_less_than_it_held(here, name, content, flags):
    data = content.encode() if isinstance(content, str) else content
    Path(name).write_bytes(data)
    os.symlink(name, "link")
    for output in (name, "link"):
        assert "is not overwritten" in here("opt", name, *flags, "-o", output, status=2)
    assert Path(name).read_bytes() == data


@pytest.mark.parametrize("content", [DUMP, OWN, "\ufeff" + OWN.replace("\n", "\r\n")], ids=range(3))
def test_a_file_that_holds_only_its_shader_is_optimized_in_place(here, content):
    Path("a.nir").write_text(content, "utf-8")
    here("opt", "a.nir", "-o", "b.nir")
    here("opt", "a.nir", "-o", "a.nir")
    assert Path("a.nir").read_text() == Path("b.nir").read_text()


def test_nor_is_a_log_in_a_folder_or_on_standard_input_or_a_plugin(here, cli):
    Path("a.nir").write_text(log := "starting the game\n" + DUMP)
    Path("own.py").write_text("import nirpy\n")
    assert "is not overwritten" in here("opt", ".", "-o", ".", status=2)
    assert "is an input" in here("opt", "a.nir", "--plugin", "own.py", "-o", "own.py", status=2)
    cli("opt", "-", "-o", "a.nir", status=2, preexec_fn=lambda: os.dup2(os.open("a.nir", 0), 0))
    assert (Path("a.nir").read_text(), Path("own.py").read_text()) == (log, "import nirpy\n")


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="there is no /dev/fd")
def test_an_open_file_is_appended_to(here, cli):
    Path("a.wgsl").write_text(WGSL)
    Path("log").write_text("old\n")
    with open("log", "a") as log:
        cli("opt", "a.wgsl", "-o", "/dev/stdout", stdout=log)
        here("opt", "a.wgsl", "-o", f"/dev/fd/{log.fileno()}")
    assert Path("log").read_text().startswith("old\n") and len(nirpy.load_all("log")) == 2


def test_a_read_only_output_is_not_replaced(here):
    Path("out").write_text("old")
    os.chmod("out", 0o444)
    assert "cannot write out: it is read-only" in here("opt", VLOAD2, "-o", "out", status=1)
    assert Path("out").read_text() == "old"


def test_folders_that_are_linked_circular_or_unreadable(here, monkeypatch):
    for folder in ("in/locked", "in/open", "elsewhere"):
        os.makedirs(folder)
        Path(folder, "a.wgsl").write_text(WGSL)
    os.symlink("../elsewhere", "in/linked")
    os.symlink("..", "in/open/up")

    def scandir(path, real=os.scandir):  # permissions would not stop root
        if path.endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        errors = here("opt", "in", "-o", "out", status=1)
    assert "cannot read the folder in/locked: Permission denied" in errors
    assert "2 done, 1 failed" in errors
    assert sorted(map(str, Path("out").rglob("*.nir"))) == ["out/linked/a.nir", "out/open/a.nir"]


@pytest.mark.parametrize("format", ["nir", "spv"])
def test_a_second_run_in_place_follows_the_source(here, format):
    for source in (WGSL, WGSL, WGSL.replace("= 3", "= 77")):
        Path("a.wgsl").write_text(source)
        assert "1 file: 1 done" in here("opt", ".", "-o", ".", "--emit", format)
        assert nirpy.compare(nirpy.load("a.wgsl"), nirpy.load(f"a.{format}")).verdict == "same"


def test_a_namesake_that_came_from_elsewhere_is_not_taken_for_an_output(here):
    Path("a.wgsl").write_text(WGSL)
    Path("a.nir").write_text(DUMP)
    assert "belongs to ./a.nir" in here("opt", ".", "-o", ".", status=1)
    assert "sliding_pairs" in Path("a.nir").read_text()


def test_running_out_of_memory_is_said_plainly_and_costs_one_file(here):
    Path("a.wgsl").write_text(WGSL)
    Path("b.nir").write_text(DUMP)
    Path("c.wgsl").write_text(WGSL)
    Path("own.py").write_text(
        "import nirpy\n"
        "def grow(shader, context):\n"
        "    if shader.entry_points[0].stage == 'kernel': bytearray(1 << 62)\n"
        "PASS = nirpy.shader_pass('grow', '', grow)\n"
    )
    errors = here("opt", ".", "--plugin", "own.py", "-p", "grow", status=1)
    assert "b.nir: out of memory" in errors and "2 done, 1 failed" in errors
