"""Whole shaders: spirv-val accepts nirpy's SPIR-V, and it computes what wgpu does."""

import pytest

from nirpy.formats.wgsl import read_wgsl
from tests.support import ROOT

EXAMPLES = sorted((ROOT / "examples" / "wgsl").glob("*.wgsl"))
KERNELS = [path for path in EXAMPLES if "@compute" in path.read_text()]

CORPUS_OVERRIDES = {
    "overrides.wgsl": {"1300": 1.5, "depth": 2.0},
    "overrides-atomicCompareExchangeWeak.wgsl": {"o": 2},
}


def contents(resource):
    return resource.levels[0] if hasattr(resource, "levels") else resource.data


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_example_is_valid(path, to_spirv, webgpu):
    assert webgpu.refusal(path.read_text()) is None
    assert len(to_spirv(path.read_text(), optimize=True)) > 20
    assert len(to_spirv(path.read_text(), bounds_checks=False)) > 20


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.stem)
def test_example_computes_what_wgpu_does(path, make_job, webgpu, run_both_ways):
    source = path.read_text()
    job = make_job(source)
    expected = webgpu.run(source, job)
    assert all(expected[key] != contents(resource) for key, resource in job.outputs().items())
    for actual in run_both_ways(source, job):
        job.assert_same(expected, actual)


@pytest.mark.parametrize("optimize", [False, True])
def test_corpus_gives_valid_spirv(shared, to_spirv, optimize):
    paths, failures = sorted((shared / "corpus" / "wgsl").glob("*.wgsl")), {}
    for path in paths:
        try:
            to_spirv(path.read_text(), optimize, overrides=CORPUS_OVERRIDES.get(path.name))
        except Exception as error:
            failures[path.name] = repr(error)
    assert paths
    assert failures == {}


def test_corpus_computes_what_wgpu_does(shared, make_job, webgpu, run_both_ways):
    compared = 0
    for path in sorted((shared / "corpus" / "wgsl").glob("*.wgsl")):
        source = path.read_text()
        for entry in read_wgsl(source).entry_points:
            if entry.stage != "compute":
                continue
            # Smaller textures would be read out of bounds, where results may differ.
            job = make_job(source, entry.name, 1, 0, CORPUS_OVERRIDES.get(path.name), 32)
            if job.outputs():
                print(path.name, entry.name)
                expected = webgpu.run(source, job)
                for actual in run_both_ways(source, job):
                    job.assert_same(expected, actual)
                compared += 1
    assert compared >= 9


def test_1d_texture_load_with_a_run_time_level(shared, make_job, run_both_ways):
    source = (shared / "corpus" / "regressions" / "texture_1d_level.wgsl").read_text()
    job = make_job(source, workgroups=1)
    job.resources[0, 1].data = bytes(16)
    strip = job.resources[0, 2]
    strip.format, strip.size = "r32float", (4, 1, 1)
    strip.levels = [bytes.fromhex("00002041 00003041 00004041 00005041")]
    for actual in run_both_ways(source, job):
        assert list(memoryview(actual[0, 0]).cast("I")[:4]) == [10, 11, 12, 13]
