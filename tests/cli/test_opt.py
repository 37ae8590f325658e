import json
import os
import re
import shlex

import pytest

import nirpy
from tests.support import EXAMPLES, VLOAD2

BLUR = EXAMPLES / "wgsl" / "blur.wgsl"
INVALID = """shader: MESA_SHADER_COMPUTE
decl_var ssbo uint a
impl main {
    %p = deref_var &a
    @store_deref (%p, 1) (wrmask=xy)
}
"""


@pytest.fixture(scope="module")
def module():
    return nirpy.dumps(nirpy.load(BLUR), "spv")


def test_version_and_usage(cli):
    assert re.fullmatch(r"nirpy [\d.]+ \((compiled|interpreted)\)\n", cli("--version").stdout)
    assert "reduce" in cli(status=2).stderr
    assert "invalid choice" in cli("optimise", status=2).stderr


def test_passes_lists_every_pass_and_expands_the_presets(cli):
    listing = cli("passes").stdout
    assert all(found.summary in listing for found in nirpy.available_passes())
    assert f"-O is {cli('passes', 'O').stdout}" in listing


def test_the_default_is_to_optimize_and_an_empty_pipeline_runs_nothing(cli):
    default = cli("opt", "-", stdin=VLOAD2.read_text())
    assert "function_temp" not in default.stdout
    assert default.stderr == ""
    assert cli("opt", "-O", VLOAD2).stdout == default.stdout
    quiet = cli("opt", VLOAD2, "-q", "-p", "")
    assert (quiet.stdout, quiet.stderr) == (nirpy.dumps(nirpy.load(VLOAD2)), "")


def test_the_format_comes_from_emit_or_the_suffix(cli, tmp_path, module):
    cli("opt", BLUR, "-p", "", "-o", "a.spv")
    cli("opt", "a.spv", "-o", "a.metal")
    assert (tmp_path / "a.spv").read_bytes() == module
    assert "metal_stdlib" in (tmp_path / "a.metal").read_text()
    piped = cli("opt", "-", "--emit", "spv", "-o", "-", stdin=module).stdout
    assert piped[:4] == module[:4] and len(piped) < len(module)


def test_a_build_scripts_spirv_opt_line_works(cli, tmp_path, module, tools):
    target = tmp_path / "shader.bin"
    target.write_bytes(module)
    flags = "--target-env=vulkan1.3 --strip-debug --skip-validation --preserve-bindings "
    flags += "--preserve-interface --preserve-spec-constants --scalar-block-layout"
    cli("opt", "-Os", *flags.split(), target, "-o", target)
    tools.validate(target.read_bytes(), "vulkan1.3")
    text = tools.disassemble(target.read_bytes())
    assert not re.search(r"Op(Name|MemberName|Line|String|Source)\b", text)
    assert text.count(" Binding ") == len(nirpy.reflect(nirpy.loads(module)).bindings)


def test_a_module_too_new_for_the_environment_is_refused(cli, tmp_path, module):
    (tmp_path / "a.spv").write_bytes(module[:5] + b"\x03" + module[6:])
    refused = cli("opt", "a.spv", "--target-env", "vulkan1.0", "-o", "b.spv", status=1)
    assert "is SPIR-V 1.3, but vulkan1.0 allows at most 1.0" in refused.stderr
    assert not (tmp_path / "b.spv").exists()


def test_bad_input_gets_one_message_and_leaves_the_output_alone(cli, tmp_path, module):
    (tmp_path / "out.spv").write_text("old")
    for name, content, message in [
        ("cut.spv", module[:101], "nirpy: error: cut.spv: "),
        ("bad.wgsl", b"fn main( {", "nirpy: error: bad.wgsl:1:10: "),
        ("bad.nir", INVALID.encode(), "nirpy: error: bad.nir: invalid shader: write mask xy"),
    ]:
        (tmp_path / name).write_bytes(content)
        errors = cli("opt", name, "-o", "out.spv", status=1).stderr
        assert errors.startswith(message) and errors.count("error:") == 1
    assert (tmp_path / "out.spv").read_text() == "old"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-p", "dse"], "there is no pass 'dse'"),
        (["--emit", "dxil"], "there is no output format 'dxil'"),
        (["-p", "dce", "--trace", "cse"], "the pipeline does not run cse"),
        (["--msl-argument-buffers"], "need Metal output"),
        (["--plugin", "absent.py"], "plug-in absent.py failed to load"),
        (["-o", ""], "the name after -o is empty"),
        (["-o", "in.wgsl"], "does not write WGSL"),
    ],
)
def test_bad_usage(cli, tmp_path, words, message):
    (tmp_path / "in.wgsl").write_text(BLUR.read_text())
    assert message in cli("opt", "in.wgsl", *words, status=2).stderr


def test_a_log_is_handled_shader_by_shader(cli, tmp_path):
    good = nirpy.dumps(nirpy.load(BLUR))
    (tmp_path / "log").write_text(good + "nirpy_version: 1\n" + INVALID + good)
    done = cli("opt", "log", status=1)
    assert len(nirpy.loads_all(done.stdout)) == 2
    assert "log: shader 1: invalid shader" in done.stderr
    (tmp_path / "log").write_text(good * 2)
    assert "written as out.0.spv to out.1.spv" in cli("opt", "log", "-o", "out.spv").stderr
    assert sorted(path.name for path in tmp_path.glob("*.spv")) == ["out.0.spv", "out.1.spv"]


def test_types_that_fit_no_dump_of_a_log_are_reported_once(cli, tmp_path):
    (tmp_path / "log").write_text((EXAMPLES / "scale.nir").read_text() * 2)
    (tmp_path / "other.wgsl").write_text("@fragment fn main() {}")
    cli("opt", "other.wgsl", "-o", "other.spv")
    done = cli("opt", "log", "--types-from", "other.spv", status=1)
    assert done.stderr.count("the dump has the stage compute") == 1


def test_print_changed_says_when_nothing_changed(cli):
    flags = [VLOAD2, "-q", "--print-changed", "-p"]
    assert cli("opt", *flags, "cse").stderr == "no pass changed anything\n"
    assert "no pass changed" not in cli("opt", *flags, "copy_prop_vars,cse").stderr


def test_printing_and_tracing(cli):
    flags = ["--print-before", "all", "--print-after", "dce", "--print-changed", "--stats"]
    flags += ["--time-passes", "--trace", "copy_prop_vars", "-p", "cse,copy_prop_vars,dce"]
    shown = cli("opt", VLOAD2, *flags).stderr
    assert re.findall(r"(?m)^(?://|\+\+\+) (?:before|after|trace of) \w+", shown) == [
        "// before cse",
        "// before copy_prop_vars",
        "// trace of copy_prop_vars",
        "+++ after copy_prop_vars",
        "// before dce",
        "+++ after dce",
        "// after dce",
    ]
    assert re.search(r"// words bytes 4\.\.8 = %\d+", shown)
    assert re.search(r"loads +7 +5\n", shown) and re.search(r"total +[\d.]+ +100%", shown)


def test_remarks_as_text_and_json(cli, tmp_path):
    shown = cli("opt", VLOAD2, "--remarks", "--remarks-json", "remarks.json").stderr
    remarks = json.loads((tmp_path / "remarks.json").read_text())
    assert [remark["line"] for remark in remarks if remark["removed"]] == [34, 36]
    assert len(re.findall(r"(?m)^line \d+: load ", shown)) == len(remarks) == 7


def test_the_bisect_limit_counts_single_rewrites(cli):
    for limit, rewrites in ((0, 0), (1, 1), (-1, 2)):
        done = cli("opt", VLOAD2, "-p", "copy_prop_vars", "--opt-bisect-limit", limit)
        assert len(re.findall(r"(?m)^rewrite \d+: copy_prop_vars", done.stderr)) == rewrites
        assert done.stdout.count("@load_deref") == 7 - rewrites


@pytest.mark.parametrize(
    "fault", [["-p", "cse,forward_2019"], ["-p", "forward_2019(pad)", "--verify"]]
)
def test_a_failing_pass_is_bisected_and_its_reproducer_works(cli, tmp_path, fault):
    plugin = ["--plugin", EXAMPLES / "forward_2019.py"]
    env = {"TMPDIR": str(tmp_path)}
    shown = cli("opt", VLOAD2, *plugin, *fault, "-o", "out.nir", status=3, env=env).stderr
    assert "the first wrong rewrite is number 1, by forward_2019" in shown
    assert re.search(r"(?m)^- +32x2 +%\d+ = @load_deref", shown)
    assert not (tmp_path / "out.nir").exists()
    command = shlex.split(shown.split("to reproduce this: nirpy ")[1])
    assert command[command.index("-p") + 1].startswith("forward_2019")
    assert "pass forward_2019 " in cli(*command, status=3, env=env).stderr


def test_a_crash_shows_the_plugins_own_line(cli, tmp_path):
    (tmp_path / "own.py").write_text(
        "import nirpy\n"
        "def run(function, context):\n"
        "    nirpy.find_pass(None)\n"
        "PASS = nirpy.function_pass('own', '', run)\n"
    )
    flags = ["--plugin", "own.py", "-p", "own", "--reproducer", "r.nir"]
    shown = cli("opt", VLOAD2, *flags, status=3).stderr
    assert re.search(r"raised in find_pass, at .*\n  under run, at .*own.py:3\n", shown)


def test_metal_bindings_go_out_and_come_back_as_json(cli, tmp_path):
    direct = cli("opt", BLUR, "--emit", "msl", "--msl-map", "map.json").stdout
    assert json.loads((tmp_path / "map.json").read_text()) == nirpy.msl_binding_map(
        nirpy.load(BLUR)
    )
    assert cli("opt", BLUR, "--emit", "msl", "--msl-bindings", "map.json").stdout == direct
    assert "[[id(" in cli("opt", BLUR, "--emit", "msl", "--msl-argument-buffers").stdout
    assert (
        "valid JSON" in cli("opt", BLUR, "--emit", "msl", "--msl-bindings", BLUR, status=1).stderr
    )


def test_bounds_checks_can_be_turned_off(cli):
    source = """@group(0) @binding(0) var<storage, read_write> a: array<u32, 4>;
        @compute @workgroup_size(1) fn main() { a[a[0]] = 1; }"""
    assert "umin" in cli("opt", "-", stdin=source).stdout
    assert "umin" not in cli("opt", "-", "--no-bounds-checks", stdin=source).stdout


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(cli, no_color, coloured):
    reader, terminal = pytest.importorskip("pty").openpty()
    program = "impl main {\n%x = iadd 1, 2\n}"
    env = {"NO_COLOR": no_color, "TERM": "xterm"}
    cli("opt", "-", "--print-changed", stdin=program, env=env, stdout=terminal, stderr=terminal)
    shown = os.read(reader, 1 << 16).decode()
    os.close(terminal)
    os.close(reader)
    assert "--- before" in shown
    assert ("\x1b[31m-" in shown) == ("\x1b[" in shown) == coloured
