"""The command line of `nirpy-spirv-opt`, and the same flags in `nirpy opt`."""

import os
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import nirpy
from nirpy.api.flags.table import FLAGS
from nirpy.cli import spirv_opt
from tests.support import EXAMPLES


@pytest.fixture(scope="module")
def box(tools):
    return tools.glslang((EXAMPLES / "cmake/box.comp").read_text())


@pytest.fixture
def run(here, box):
    Path("in.spv").write_bytes(box)
    return partial(here, command=spirv_opt.command)


def size_of(path):
    return nirpy.reflect(nirpy.load(path)).entry_points[0].workgroup_size


def test_the_executable_pipes_a_module_through_unchanged_and_imports_little(box):
    command = [sys.executable, "-X", "importtime", "-m", "nirpy.cli.spirv_opt", "-o", "-"]
    done = subprocess.run(command, input=box, capture_output=True, check=True)
    assert done.stdout == box
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "nirpy.ir" in imported
    assert not imported & {"argparse", "attrs", "nirpy.formats.spirv.editing", "nirpy.interp"}


def test_version_and_help(capsys):
    assert spirv_opt.command(["--version"]) == spirv_opt.command(["-h"]) == 0
    shown = capsys.readouterr().out
    assert "SPIRV-Tools v2026.4" in shown and all(f"  {name}" in shown for name in FLAGS)


@pytest.mark.parametrize(
    "line",
    [
        "-O in.spv -o in.spv",
        "--O in.spv -o out.nir",
        "--strip-debug in.spv -o out --target-env=spv1.3",
        "in.spv --print-all -O --time-report -o out.txt",
        "--target-env vulkan1.2 --legalize-hlsl -Os --scalar-replacement=0 in.spv -o out.bin",
        "--loop-unroll-partial 4 --reduce-load-size --compact-ids in.spv -o out.bin",
    ],
)
def test_the_output_is_spirv_whatever_its_name(run, tools, box, line):
    words = line.split()
    errors = run(*words)
    written = Path(words[words.index("-o") + 1]).read_bytes()
    tools.validate(written)
    assert len(written) < len(box)
    assert (
        ("// before dce" in errors and "total" in errors) if "--print-all" in line else not errors
    )


@pytest.mark.parametrize("command", ["spirv-opt", "opt"])
def test_flags_and_files_of_flags_apply_in_order(run, here, command):
    run = run if command == "spirv-opt" else partial(here, "opt")
    setting = ["--set-spec-const-default-value", "0:64"]
    Path("flags").write_bytes(b"\xef\xbb\xbf# -O\r\n\r\n\t--freeze-spec-const  --strip-debug \r\n")
    run("in.spv", *setting, "-Oconfig=flags", "-o", "set.spv")
    run("in.spv", "-Oconfig=flags", *setting, "-o", "frozen.spv")
    assert (size_of("set.spv"), size_of("frozen.spv")) == ((64, 1, 1), (32, 1, 1))
    assert b"window" not in Path("set.spv").read_bytes()


def test_nirpy_opt_optimizes_after_the_edits_unless_a_flag_names_passes(run, here, box):
    for flags, theirs in [
        (["--freeze-spec-const"], ["--freeze-spec-const", "--loop-unswitch"]),
        (["--ssa-rewrite", "--compact-ids"], ["--ssa-rewrite", "--compact-ids"]),
        (["-O", "--eliminate-dead-code-aggressive"], ["-O"]),
    ]:
        here("opt", "in.spv", *flags, "-o", "out.spv")
        assert Path("out.spv").read_bytes() == nirpy.spirv_opt(box, *theirs)
    assert "one run of passes" in here(
        "opt", "in.spv", "-O", "--freeze-spec-const", "-O", "--html", "a.html", status=2
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("in.spv --strip-debgu", "there is no flag --strip-debgu: did you mean --strip-debug?"),
        ("in.spv -O --prove", "--prove is not a flag of spirv-opt: use it with `nirpy opt`"),
        ("in.spv -O3", "there is no flag -O3"),
        ("in.spv --graphics-robust-access", "--graphics-robust-access is not supported"),
        ("in.spv --strip-debug=1", "takes no value"),
        ("in.spv --loop-fusion=0", "takes a whole number of 1 or more, not '0'"),
        ("in.spv --set-spec-const-default-value '0:1 0:2'", "one value for each id"),
        ("in.spv --set-spec-const-default-value 0:x", "in.spv: the override `0` takes a whole"),
        ("in.spv --target-env=vulkan9", "--target-env takes one of spv1.0"),
        ("in.spv --target-env=vulkan1.0", "in.spv: the module is SPIR-V 1.3"),
        ("in.spv -Oconfig=loop", "loop: -Oconfig is not allowed inside a configuration file"),
        ("in.spv -Oconfig=absent", "cannot read absent"),
        ("in.spv in.spv", "more than one input"),
        ("in.spv -o again", "give one output"),
        ("absent.spv", "cannot read absent.spv"),
        ("cut.spv", "cut.spv: word"),
        ("cut.spv --skip-validation --compact-ids", "cut short"),
        ("a.h", "a.h: the input looks like a C header"),
        ("a.spvasm", "a.spvasm: the input looks like SPIR-V assembly"),
        ("loop", "loop: the input is not SPIR-V"),
    ],
)
def test_a_failure_is_one_line_with_status_1_and_writes_nothing(run, box, line, message):
    Path("loop").write_text("-Oconfig=loop")
    Path("cut.spv").write_bytes(box[:202])
    Path("a.h").write_text("// 16.0\nconst uint32_t code[] = {\n\t0x07230203,0x00010000};")
    Path("a.spvasm").write_text("; SPIR-V\n  OpCapability Shader\n")
    Path("out").write_text("old")
    errors = run(*shlex.split(line), "-o", "out", status=1)
    assert message in errors and errors.count("\n") == 1
    assert Path("out").read_text() == "old"


@pytest.mark.parametrize("flag", ["--nonsense", "--struct-packing=a:std140", "-jx"])
def test_a_bad_flag_gets_one_line_from_nirpy_opt_too(here, flag):
    errors = here("opt", "in.spv", flag, status=2)
    assert errors.count("\n") == 1 and flag[:2] in errors


def test_an_invalid_module_gets_one_line_with_its_place(run, tools):
    text = tools.disassemble(Path("in.spv").read_bytes())
    Path("in.spv").write_bytes(tools.assemble(text.replace("OpFAdd %float", "OpFAdd %v3uint")))
    errors = run("in.spv", "-o", "out", status=1)
    assert errors.count("\n") == 1 and "in function main, at word" in errors


def test_nirpy_opt_writes_spirv_for_spirv_unless_something_says_otherwise(run, here, cli, box):
    for name in ("out.spirv", "out.bin", "out"):
        assert not here("opt", "in.spv", "-o", name)
        assert Path(name).read_bytes() == cli_output(box)
    for words, start in [(["a.nir"], "nirpy_version"), (["a", "--emit", "nir"], "nirpy_version")]:
        here("opt", "in.spv", "-o", *words)
        assert Path(words[0]).read_text().startswith(start)
    here("opt", "in.spv", "--freeze-spec-const", "-o", "a.msl")
    assert "metal_stdlib" in Path("a.msl").read_text()
    assert "does not write SPIR-V assembly" in here("opt", "in.spv", "-o", "a.spvasm", status=2)
    assert cli("opt", "-", "-o", "-", stdin=box).stdout == cli_output(box)


def cli_output(module):
    shader = nirpy.loads(module)
    nirpy.optimize(shader)
    return nirpy.dumps(shader, "spv")


def test_a_terminal_gets_text(here, tools):
    Path("in.spv").write_bytes(tools.glslang("#version 450\nvoid main() {}"))
    reader, terminal = pytest.importorskip("pty").openpty()
    here("opt", "in.spv", "-o", os.ttyname(terminal))
    assert os.read(reader, 13) == b"nirpy_version"
    os.close(terminal)
    os.close(reader)
