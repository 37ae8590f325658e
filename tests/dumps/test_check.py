"""`nirpy check` on a module and its dump, and on the dumps of a log."""

import re

import pytest

from nirpy.cli.main import main
from tests.support import ROOT

SOURCE = (ROOT / "examples/scale.comp").read_text()
DUMP = (ROOT / "examples/scale.nir").read_text()
CONSTANT = "layout(constant_id = 4) const bool b = true;"
WRONG = DUMP.replace("fmul", "fadd")
OTHER = WRONG.replace("source_blake3: {0x", "source_blake3: {0x1")
# It shows one more member, ahead of the others, so on its own it would get another layout.
WITH_DEAD_LOAD = re.sub(
    r"(%\d+) = deref_cast \(Data.*", r"\g<0>\n32x2 %90 = deref_struct &\1->count (ssbo uint)", DUMP
)


@pytest.fixture
def check(tmp_path, capsys, monkeypatch):
    def run(*contents, options=()):
        monkeypatch.chdir(tmp_path)
        for number, content in enumerate(contents):
            data = content if isinstance(content, bytes) else content.encode()
            (tmp_path / f"f{number}").write_bytes(data)
        status = main(["check", *[f"f{n}" for n in range(len(contents))], "--rounds=4", *options])
        return status, "".join(capsys.readouterr())

    return run


def test_a_dump_against_its_module(check, tools):
    module = tools.glslang(SOURCE)
    assert check(module, DUMP)[0] == check(DUMP, module)[0] == 0
    assert check(module, WRONG)[0] == 3


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("set = 1", "set = 3", "at set 1, binding 0, but f0 has nothing there"),
        ("*= settings.factor", "*= atan(settings.factor)", "fatan, which it approximates"),
        ("void main() {", f"{CONSTANT}\nvoid main() {{ if (b) data.count++;", "--override"),
    ],
)
def test_what_cannot_be_matched_is_never_different(check, tools, old, new, reason):
    status, output = check(tools.glslang(SOURCE.replace(old, new)), DUMP)
    assert status == 4 and reason in output


def test_the_faulty_pass_of_a_log_is_named(check):
    steps = [
        ("nir_lower_returns", WITH_DEAD_LOAD),
        ("nir_lower_returns", OTHER),
        ("nir_opt_cse\nnir_opt_dce", DUMP),
        ("nir_opt_undef\nnir_opt_algebraic", WRONG),
        ("nir_opt_dce", OTHER),
        ("nir_opt_loop", DUMP),
    ]
    status, output = check("".join(f"{names}\n{dump}\n" for names, dump in steps))
    assert status == 3 and output.count("changed behaviour") == 1
    assert "pass nir_opt_algebraic: it changed behaviour: buffer 0.0" in output
    assert output.count("pass nir_opt_dce: same") == 2 and "nir_opt_loop" not in output


def test_several_files_after_their_module(check, tools):
    status, output = check(tools.glslang(SOURCE), DUMP, WITH_DEAD_LOAD, WRONG)
    assert status == 3 and "f3:1: this dump: it changed behaviour" in output
    assert "items[0]" in output and output.count(": same") == 2


def test_a_step_that_cannot_be_compared_does_not_end_the_search(check):
    lowered = DUMP.replace("fmul", "fmul_amd")
    assert check(DUMP, DUMP, lowered)[0] == 4
    status, output = check(DUMP, lowered, lowered.replace("1, 1\n", "2, 1\n"))
    assert status == 3 and "only one program uses fmul_amd" in output


def test_one_dump_is_nothing_to_compare(check):
    status, output = check(DUMP)
    assert status == 1 and "NIR_DEBUG=print" in output


def test_a_dump_that_differs_from_neighbours_that_agree_is_blamed(check):
    hidden = WRONG.replace("= fadd %13, %7", "= fadd %13, %7\n32 %91 = fneg_amd %14")
    hidden = hidden.replace("(%12, %14)", "(%12, %14) (wrmask=x)\n32 %92 = fneg %91\n//")
    clean = hidden.replace("fadd", "fmul")
    status, output = check(f"nir_a_pass\n{DUMP}nir_the_culprit\n{hidden}nir_next_pass\n{clean}")
    assert status == 3 and "pass nir_the_culprit: it changed behaviour" in output
