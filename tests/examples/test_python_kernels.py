"""The example compiler: its kernels run through wgpu, and compute what Python and NumPy do."""

import importlib
import sys
from types import SimpleNamespace

import pytest

import nirpy
from nirpy.testing import run_checked
from tests.support import ROOT, give_up

np = pytest.importorskip("numpy")

FOLDER = ROOT / "examples/python_kernels"
MODULES = ("device", "floor_division", "frontend", "launch", "demo")


@pytest.fixture(scope="module")
def example():
    pytest.importorskip("wgpu")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FOLDER)
        yield SimpleNamespace(**{name: importlib.import_module(name) for name in MODULES})
    for name in MODULES:
        del sys.modules[name]


@pytest.fixture(scope="module")
def gpu(example):
    # Through OpenGL, wgpu computes wrong remainders of negative numbers, even from WGSL.
    adapters = example.launch.wgpu.gpu.enumerate_adapters_sync()
    if all(adapter.info["backend_type"] == "OpenGL" for adapter in adapters):
        give_up("wgpu finds no Vulkan driver")


def divide(i: int, xs: list[int], ys: list[int], out: list[int]):
    out[3 * i] = xs[i] // ys[i]
    out[3 * i + 1] = xs[i] % ys[i]
    out[3 * i + 2] = xs[i] // 4 + xs[i] // -4 + xs[i] // 1


def search(i: int, xs: list[int], ys: list[int], out: list[int]):
    for n in range(1, 20):
        if n % 3 == 0 or n == xs[i]:
            continue
        if n * ys[i] >= 40 and i > 0:
            break
        out[i] += max(-n, int(xs[i] / 2))
        if out[i] <= -50:
            return
    out[i] *= 2


def test_demo_matches_numpy(example, gpu, capsys):
    example.demo.main()
    assert capsys.readouterr().out.count("matches NumPy") == 6


@pytest.mark.parametrize("name, kept", [("matmul", "fmul"), ("total", "@reduce")])
def test_kernel_keeps_no_local(name, kept, example, tools):
    module = example.launch.compile_kernel(getattr(example.demo, name))
    tools.validate(module)
    assert not [local for function in nirpy.loads(module).functions for local in function.locals]
    assert kept in nirpy.dumps(nirpy.loads(module))


@pytest.mark.parametrize("kernel", [divide, search])
def test_kernel_does_what_python_does(kernel, example, gpu):
    pairs = [(x, y) for x in range(-9, 10) for y in (-7, -2, -1, 1, 3, 8)]
    xs, ys = map(list, zip(*pairs))
    expected, actual = [0] * 3 * len(pairs), np.zeros(3 * len(pairs), np.int32)
    for i in range(len(pairs)):
        kernel(i, xs, ys, expected)
    example.launch.launch(kernel, len(pairs), np.int32(xs), np.int32(ys), actual)
    assert actual.tolist() == expected


def test_own_pass_is_checked_and_its_output_is_valid(example, tools):
    shader = example.frontend.translate(example.demo.bucket)
    text = run_checked(["O", example.floor_division.LOWER_FLOOR_DIV, "O"], shader)
    assert "floor_div" in nirpy.dumps(shader) and "@floor_div" not in text
    assert (text.count("= ishr"), text.count("= idiv")) == (1, 1)
    module = example.launch.compile_kernel(example.demo.bucket, verify=True)
    tools.validate(module)


def narrows(i: int, out: list[int]):
    out[i] = 0.5


def formats(i: int, out: list[int]):
    out[i] = f"{i}"


@pytest.mark.parametrize(
    "kernel, why", [(narrows, "needs int, not float"), (formats, "cannot have")]
)
def test_error_names_the_line_of_the_kernel(kernel, why, example):
    line = kernel.__code__.co_firstlineno + 1
    with pytest.raises(example.frontend.CompileError, match=f"kernels.py:{line}: .*{why}"):
        example.frontend.translate(kernel)
