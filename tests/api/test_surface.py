import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import nirpy
from nirpy.limits import MAX_CONTROL_DEPTH
from tests.support import EXAMPLES

VLOAD2 = (EXAMPLES / "vload2.nir").read_text()
WGSL = """@group(0) @binding(0) var<storage, read_write> n: u32;
@compute @workgroup_size(1) fn main() { n = 3; }
"""


def test_every_public_name_exists():
    for name in nirpy.__all__:
        assert getattr(nirpy, name) is not None
    assert set(nirpy.__all__) <= set(dir(nirpy))
    assert not hasattr(nirpy, "nothing")


@pytest.mark.parametrize("output", ["out.spv", "out.metal"])
def test_the_plain_command_imports_nothing_heavy(tmp_path, output):
    nirpy.dump(nirpy.loads(WGSL), tmp_path / "in.spv")
    script = (
        "import sys; from nirpy.cli.main import main; "
        f"assert main(['opt', 'in.spv', '-o', '{output}']) == 0; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    heavy = {"attrs", "importlib.metadata", "multiprocessing", "nirpy.interp", "nirpy.formats.text"}
    assert not heavy & set(loaded.split())


@pytest.mark.parametrize("text", [VLOAD2, WGSL], ids=["nir", "wgsl"])
def test_text_is_recognized_however_it_was_saved(text):
    clean = nirpy.dumps(nirpy.loads(text))
    saved = "\ufeff" + text.replace("\n", "\r\n")
    assert nirpy.dumps(nirpy.loads(saved)) == clean
    assert nirpy.dumps(nirpy.loads(saved.encode())) == clean


def test_spirv_is_recognized_in_either_byte_order():
    little = nirpy.dumps(nirpy.loads(WGSL), "spv")
    big = b"".join(little[at : at + 4][::-1] for at in range(0, len(little), 4))
    assert nirpy.dumps(nirpy.loads(big)) == nirpy.dumps(nirpy.loads(bytearray(little)))


def test_a_lone_kernel_is_recognized():
    assert nirpy.loads("impl main (uint n) {\n}").entry_points[0].stage == "kernel"


def test_wgsl_that_speaks_of_nir_is_still_wgsl():
    comment = "// From shader: MESA_SHADER_COMPUTE, where decl_var n was a buffer.\n"
    assert nirpy.loads(comment + WGSL).entry_points[0].stage == "compute"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b" \n", "is empty"),
        (WGSL.encode("utf-16"), "not UTF-8 text: byte 0"),
        ("#version 450\nvoid main() {}", "looks like GLSL"),
        ("OpCapability Shader\n", "looks like SPIR-V assembly"),
        (VLOAD2 * 2, "holds 2 shaders: read it with loads_all"),
    ],
    ids=["empty", "utf-16", "glsl", "assembly", "log"],
)
def test_what_cannot_be_loaded_says_why(data, message):
    with pytest.raises(nirpy.InputError, match=message):
        nirpy.loads(data)


def test_misuse_is_a_nirpy_error(tmp_path):
    with pytest.raises(nirpy.InputError, match=r"cannot read .*absent: No such file"):
        nirpy.load(tmp_path / "absent")
    with pytest.raises(nirpy.UsageError, match="`load` takes a path"):
        nirpy.loads(tmp_path)
    with pytest.raises(nirpy.UsageError, match="`loads` takes the content"):
        nirpy.load(VLOAD2)
    with pytest.raises(nirpy.UsageError, match="does not write WGSL"):
        nirpy.dump(nirpy.loads(WGSL), tmp_path / "out.wgsl")
    with pytest.raises(nirpy.UsageError, match="expected a Shader"):
        nirpy.optimize("shader.spv")
    with pytest.raises(nirpy.UsageError, match="choose from nir, spv, msl"):
        nirpy.dumps(nirpy.loads(WGSL), "hlsl")


def test_a_formats_lowering_runs_on_a_clone():
    shader = nirpy.loads(VLOAD2)
    before = nirpy.dumps(shader)
    format = nirpy.OutputFormat(
        "x", ".x", lambda s, options: options + nirpy.dumps(s), lambda s: "O"
    )
    written = nirpy.dumps(shader, format, "// mine\n")
    assert written.startswith("// mine\n") and "function_temp" not in written
    assert nirpy.dumps(shader) == before


@pytest.mark.parametrize(
    "twin", [nirpy.clone, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_shaders_copy_at_the_greatest_depth(twin):
    depth = MAX_CONTROL_DEPTH - 1
    body = "if %c {\n" * depth + "@store_deref (%p, 1)\n" + "}\n" * depth
    head = "decl_var ssbo uint a\nimpl main {\n%p = deref_var &a\n%x = @load_deref (%p)\n"
    shader = nirpy.loads(f"{head}%c = ieq %x, 0\n{body}}}")
    copied = twin(shader)
    assert copied.functions[0] is not shader.functions[0]
    assert nirpy.dumps(copied) == nirpy.dumps(shader)


def test_threads_get_what_one_thread_gets():
    def work(path):
        shader = nirpy.load(path)
        nirpy.optimize(shader)
        return nirpy.dumps(shader, "spv")

    paths = sorted((EXAMPLES / "wgsl").glob("*.wgsl"))[:4] * 2
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(work, paths))
    finally:
        sys.setswitchinterval(interval)
    assert together == list(map(work, paths))
