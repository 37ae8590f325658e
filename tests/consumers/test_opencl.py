"""The LLVM translator reads nirpy's kernels, and PoCL runs them."""

import json
import os
import subprocess
import sys
from array import array

import pytest

import nirpy
from nirpy.interp import execute
from tests.support import ROOT, native_c
from tests.support.outputs import both_outputs, corpus_modules, generated_modules

RUNNER = ROOT / "benchmarks/pocl_cases.py"
AS_KERNELS = ["-w", "-fno-strict-aliasing", "-cl-std=CL1.2", "-D__OPENCL_VERSION__=120"]
VECTORS = """
kernel void k(global uint *g) {
    uint2 a = ((global uint2 *)g)[3], b = ((global uint2 *)g)[4];
    uint4 c = ((global uint4 *)g)[3];
    *(global uint4 *)g = (uint4)(a, g[4], g[5]);
    ((global uint8 *)g)[2] = (uint8)(a, b.yx, c);
    ((global uint8 *)g)[3] = (uint8)(c.xyz, 7, c.w, b, g[9]);
    ((global ulong2 *)g)[8] = ((global ulong2 *)g)[9] >> (g[10] & 31);
}
"""


@pytest.fixture
def translate(program, tmp_path):
    """The translator's complaint about a module, or ""."""

    def run(module):
        (tmp_path / "in.spv").write_bytes(module)
        command = [program("llvm-spirv-19"), "-r", "in.spv", "-o", "out.bc"]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        return f"status {done.returncode}: {done.stderr}" if done.returncode else ""

    return run


@pytest.fixture
def pocl(program, tmp_path):
    """The runner's last line for some case files. A driver may abort, so it has its own process."""
    program("poclcc")

    def run(*paths):
        environment = {**os.environ, "POCL_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, RUNNER, *paths]
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.splitlines()[-1]

    return run


def write_case(path, module, kernel):
    """A case that expects what the interpreter makes of the unoptimized kernel."""
    given = [n * 0x9E3779B9 & 0xFFFFFFFF for n in range(64)]
    data = b"".join(word.to_bytes(4, "little") for word in given)
    found = bytes(execute(nirpy.loads(module), [data], entry=kernel).argument(0))
    words = {"input": given, "expected": list(memoryview(found).cast("I"))}
    argument = {name: {"type": "uint", "values": values} for name, values in words.items()}
    argument.update(kind="buffer", bytes=len(data))
    path.with_suffix(".spv").write_bytes(module)
    path.write_text(
        json.dumps({"tests": [{"kernel": kernel, "global_size": [1], "args": [argument]}]})
    )
    return path


def test_the_translator_reads_the_corpus(shared, translate):
    paths = [path for path, _ in corpus_modules(shared, kernels=True)]
    paths += shared.glob("corpus/patterns/*.spv")
    for path in paths:
        for output in both_outputs(path.read_bytes()):
            complaint = translate(output)
            assert not complaint or translate(path.read_bytes()), f"{path.name}: {complaint}"


def test_the_translator_reads_generated_programs(translate):
    for module in generated_modules("kernel", 20):
        for output in [module, *both_outputs(module)]:
            assert not translate(output)


@pytest.mark.parametrize("seed", range(4))
def test_the_translator_reads_generated_c(seed, tools, translate):
    module = tools.clang(
        native_c.source_of(seed), [*native_c.LEVELS[seed % 2].split(), *AS_KERNELS]
    )
    for output in both_outputs(module):
        assert not translate(output)


def test_the_constant_part_of_an_initializer_is_declared_outside_its_function(tools, translate):
    module = tools.clang("""
        typedef struct { uint seed; uint taps[8]; } Filter;
        kernel void k(global uint *g) {
            Filter f = {g[0], {1, 2, 3, 4, 5, 6, 7, 8}};
            f.taps[g[1]] += f.seed;
            g[2] = f.taps[g[1]] * 100 + f.taps[g[2]];
        }""")
    assert "outside of a function" in tools.complaint(module, "spv1.2")
    for output in both_outputs(module):
        tools.validate(output, "spv1.2")
        assert not translate(output)
        after = execute(nirpy.loads(output), [array("I", [10, 2, 6])]).argument(0)
        assert array("I", bytes(after))[2] == 1307


def test_pocl_runs_vectors_made_from_vectors_and_generated_c(tools, pocl, tmp_path):
    options = [*native_c.LEVELS[1].split(), *AS_KERNELS]
    paths = [
        write_case(tmp_path / "vectors.json", tools.clang(VECTORS, options), "k"),
        write_case(tmp_path / "generated.json", tools.clang(native_c.source_of(1), options), "k0"),
    ]
    assert pocl(*paths).startswith("2 cases pass")


def test_pocl_runs_a_sample_of_piglit(shared, pocl):
    names = ["for-loop", "vector-load-int4", "atomic_add-local"]
    summary = pocl(*[shared / f"corpus/spirv/piglit-cl/{name}.json" for name in names])
    assert summary.endswith("0 only before, 0 neither before nor after")
