"""Reducing by a pass that crashes, breaks the IR or miscompiles, by a command, and by a predicate.

tests/properties does the same for each planted fault.
"""

import io
import runpy
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import nirpy
from nirpy.cli import reduce as command_line
from nirpy.cli.terminal import Log
from nirpy.debug.reduce import reduce_shader
from nirpy.debug.reduce_failure import reduce
from nirpy.ir import Alu, Const, Deref, Intrinsic
from nirpy.testing import generate_shader
from nirpy.validate import validate_shader
from tests.support import EXAMPLES, VLOAD2

FAULTY, FFT = EXAMPLES / "forward_2019.py", EXAMPLES / "wgsl/fft.wgsl"


def instructions(shader):
    return [instr for function in shader.functions for instr in function.instructions()]


def names(shader):
    return [instr.op.name for instr in instructions(shader) if isinstance(instr, Alu | Intrinsic)]


@pytest.mark.parametrize("seed", range(6))
def test_every_step_is_valid_and_the_input_is_kept(seed):
    shader = generate_shader(seed, size=150)
    text, wanted, steps = nirpy.dumps(shader), names(shader)[-4], []

    def fails(candidate):
        validate_shader(candidate)
        return wanted in names(candidate)

    small = reduce_shader(shader, fails, steps.append)
    assert wanted in names(small) and small.instruction_count() <= 10
    assert steps[-1] is small and nirpy.dumps(shader) == text


def test_shader_that_does_not_fail_is_refused():
    with pytest.raises(nirpy.UsageError, match="does not fail"):
        reduce_shader(generate_shader(0), lambda shader: False)


def test_uncalled_function_that_fails_is_kept_alone():
    functions = [
        f"impl f{n} {{\n32 %x = {'imul' if n == 1 else 'iadd'} 2, 3\n}}\n" for n in range(3)
    ]
    shader = nirpy.loads("".join(functions) + "impl main {\n}")
    small = reduce_shader(shader, lambda candidate: "imul" in names(candidate))
    assert [function.name for function in small.functions] == ["f1", "main"]


def test_narrowed_interface_block_is_valid_spirv(tools):
    whole = nirpy.loads(tools.glslang((EXAMPLES / "shaders/ocean.vert").read_text(), "vert"))
    small = reduce_shader(whole, lambda shader: "->gl_Position" in nirpy.dumps(shader))
    assert "PointSize" not in nirpy.dumps(small)
    tools.validate(nirpy.dumps(small, "spv"))


def test_no_constant_stands_in_for_an_address():
    found = reduce(nirpy.load(VLOAD2), [runpy.run_path(str(FAULTY))["PASS"]])
    derefs = [instr for instr in instructions(found.shader) if isinstance(instr, Deref)]
    assert not any(isinstance(deref.srcs[0], Const) for deref in derefs if deref.srcs)


DIVISION = """
@group(0) @binding(0) var<storage, read_write> s: array<i32, 4>;
@compute @workgroup_size(1) fn main() { for (var i = 0; i < 4; i++) { s[i] = s[i] / 4; } }
"""


def test_no_address_stands_in_for_its_load():
    def divides_at_run_time(shader):
        found = [i for i in instructions(shader) if isinstance(i, Alu) and i.op.name == "idiv"]
        return [i.srcs[0] for i in found if not isinstance(i.srcs[0], Const)]

    shader = nirpy.loads(DIVISION)
    nirpy.optimize(shader)
    (dividend,) = divides_at_run_time(reduce_shader(shader, divides_at_run_time))
    assert isinstance(dividend, Intrinsic)


def test_result_stays_writable_in_the_format_asked_for():
    def crash(function, context):
        raise KeyError

    def write(shader, options):
        if "idiv" not in names(shader):
            raise nirpy.NirpyError("nothing is divided")
        return "divided"

    shader, steps = nirpy.loads(DIVISION), [nirpy.function_pass("crash", "", crash)]
    assert "idiv" not in names(reduce(shader, steps).shader)
    assert "idiv" in names(
        reduce(shader, steps, format=nirpy.OutputFormat("div", ".div", write)).shader
    )


def test_crash_is_not_traded_for_another():
    def crash(function, context):
        if "fsin" in names(function.shader):
            raise KeyError("fsin")
        raise ValueError("another fault")

    found = reduce(nirpy.load(FFT), ["dce", nirpy.function_pass("crash", "", crash)])
    assert names(found.shader) == ["fsin"]
    assert "pass crash crashed: KeyError" in found.culprit.problem
    assert "behaviour=False" in found.as_test()


@pytest.mark.parametrize(
    "step, problem", [("forward_2019", "broke the IR"), ("forward_2019(pad)", "changed behaviour")]
)
def test_written_test_fails_until_the_pass_is_mended(step, problem, cli, tmp_path):
    plugin = Path(shutil.copy(FAULTY, tmp_path / 'a "pass".py'))
    (tmp_path / "tests").mkdir()
    options = ["--plugin", plugin, "-p", f"cse,{step},dce", "--test", "tests/test_small.py"]
    done = cli("reduce", "-", *options, stdin=VLOAD2.read_text().replace("words", r'w\"""s'))
    assert problem in done.stderr and "forward a store to a load" in done.stderr
    assert nirpy.loads(done.stdout).instruction_count() <= 12

    test = runpy.run_path(str(tmp_path / "tests/test_small.py"))
    with pytest.raises(AssertionError, match=r"broke the IR|behaviour changed"):
        test["test_forward_2019_on_reduced_shader"]()
    plugin.write_text(plugin.read_text().replace("uncast(instr.deref())", "instr.deref()"))
    test["test_forward_2019_on_reduced_shader"]()


def test_first_failing_shader_of_a_log_is_taken(cli):
    harmless = "shader: MESA_SHADER_COMPUTE\nimpl main {\n}\n"
    log = harmless + VLOAD2.read_text()
    done = cli("reduce", "-", "--plugin", FAULTY, "-p", "forward_2019", stdin=log)
    assert "impl sliding_pairs" in done.stdout


def script(tmp_path, body):
    path = tmp_path / "judge.sh"
    path.write_text(body)
    return shlex.join(["sh", str(path)])


def test_command_gets_spirv_and_keeps_its_status(cli, program, tmp_path, tools):
    nirpy.dump(nirpy.load(FFT), tmp_path / "big.spv")
    body = f"""{shlex.quote(program("spirv-dis"))} "$1" > text || exit 9
        grep -q ' Sin ' text && exit 5
        exit 6"""
    done = cli("reduce", "big.spv", "--command", script(tmp_path, body), "-o", "small.spv")
    assert "exits with status 5 on the input, written as spv" in done.stderr
    assert names(nirpy.load(tmp_path / "small.spv")) == ["fsin"]
    tools.validate((tmp_path / "small.spv").read_bytes(), "spv1.6")


def test_command_keeps_its_output(cli, tmp_path):
    judge = script(tmp_path, 'grep -o "fcos" "$2"; exit 1') + " first {}"
    done = cli("reduce", FFT, "--command", judge, "--match", "fcos", "-q")
    assert names(nirpy.loads(done.stdout)) == ["fcos"]
    assert "reduced" not in done.stderr


def test_hanging_is_a_failure(cli, tmp_path):
    (tmp_path / "in.nir").write_text("impl main {\n32 %a = iadd 1, 2\n32 %b = imul 3, 4\n}")
    judge = script(tmp_path, 'if grep -q imul "$1"; then sleep 60; fi')
    done = cli("reduce", "in.nir", "--command", judge, "--timeout", "1")
    assert "runs out of time" in done.stderr
    assert names(nirpy.loads(done.stdout)) == ["imul"]


def test_interruption_writes_the_smallest_so_far(tmp_path):
    body = """grep -q fsin "$1" || exit 0
        echo >> failures
        [ $(wc -l < failures) -lt 5 ] || { kill -INT $PPID; sleep 60; }
        exit 1"""
    words = ["reduce", FFT, "--command", script(tmp_path, body), "--timeout", "50", "-o", "out.nir"]
    done = subprocess.run(
        [sys.executable, "-m", "nirpy", *words],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert done.returncode and "Traceback" not in done.stderr
    small = nirpy.load(tmp_path / "out.nir")
    assert "fsin" in names(small)
    assert small.instruction_count() < nirpy.load(FFT).instruction_count()


def test_progress_comes_once_a_second(monkeypatch):
    clock, stream = iter([0, 0.5, 1.2, 1.3, 2.4]), io.StringIO()
    monkeypatch.setattr(command_line, "monotonic", lambda: next(clock))
    progress = command_line._Progress(Log(stream, False), quiet=False)
    for _ in range(4):
        progress(nirpy.load(VLOAD2))
    assert stream.getvalue().split() == "1.2 s 26 instructions 2.4 s 26 instructions".split()


@pytest.mark.parametrize(
    "words, status, message",
    [
        ([], 1, "nothing to reduce"),
        (["--command", "true"], 2, "the command succeeds on the input"),
        (["--command", "false", "--match", "boom"], 2, "does not contain 'boom'"),
        (["--command", "./absent"], 2, "cannot run ./absent"),
        (["--command", "'"], 2, "bad --command"),
        (["--command", "false", "-O"], 2, "takes the place of a pipeline"),
        (["--match", "x"], 2, "need --command"),
        (["--test", "absent/test.py"], 2, "no such folder"),
        (["--test", "in.nir"], 2, "is the input"),
    ],
)
def test_mistake_is_named_and_nothing_is_written(words, status, message, cli, tmp_path):
    shutil.copy(VLOAD2, tmp_path / "in.nir")
    assert message in cli("reduce", "in.nir", "-o", "out.nir", *words, status=status).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.nir"]
