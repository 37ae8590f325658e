"""The corpora in ../shared, through spirv-val and a Vulkan driver."""

import pytest

import nirpy
from nirpy.ir.values import Decoration
from tests.support import corpus_rows

PIPELINES = ["", "O", "lower_memcpy,lower_ubo_reference"]
SUITES = ["piglit-cl", "piglit-glsl", "spirv-cross-asm", "spirv-cross-glsl"]
ENVIRONMENTS = ["vulkan1.1", "vulkan1.1spv1.4", "vulkan1.3", "opencl1.2", "spv1.6"]


def outputs(path):
    """What each pipeline makes of a module."""
    original, found = nirpy.load(path), []
    for pipeline in PIPELINES:
        shader = nirpy.clone(original)
        nirpy.optimize(shader, pipeline)
        found.append(nirpy.dumps(shader, "spv"))
    return found


def instructions(module):
    """How many there are inside functions, without OpLine and OpNoLine."""
    words, at, count, is_inside = memoryview(module).cast("I"), 5, 0, False
    while at < len(words):
        opcode = words[at] & 0xFFFF
        is_inside = is_inside or opcode == 54
        count += is_inside and opcode not in (8, 317)
        at += words[at] >> 16
    return count


def written_as_library(path):
    """wgpu refuses any module with Linkage, so such a one is not reshaped for it."""
    shader = nirpy.load(path)
    shader.preamble.append(Decoration("Capability", ("Linkage",)))
    return nirpy.dumps(shader, "spv")


def check(tools, path, env):
    written = outputs(path)
    for module in dict.fromkeys(written):
        complaint = tools.complaint(module, env)
        assert not complaint, f"{path.name}: {complaint}"
    before, after = instructions(path.read_bytes()), instructions(written[0])
    if after > before:
        # Only what wgpu needs and the copies for SPIRV-Cross may add instructions, and only a few.
        library = written_as_library(path)
        copies = tools.disassemble(library).count("OpCopyObject")
        assert instructions(library) - copies <= before, path.name
        assert after <= before + 6, path.name


@pytest.mark.parametrize("suite", SUITES)
def test_every_output_for_the_corpus_is_valid(shared, tools, suite):
    rows = [row for row in corpus_rows(shared) if row["suite"] == suite]
    assert rows
    for row in rows:
        check(tools, row["path"], row["target_env"])


def test_every_output_for_the_regressions_is_valid(shared, tools):
    paths = [*shared.glob("corpus/regressions/*.spv"), *shared.glob("corpus/patterns/*.spv")]
    assert paths
    for path in paths:
        env = next(env for env in ENVIRONMENTS if not tools.complaint(path.read_bytes(), env))
        check(tools, path, env)


def test_a_driver_agrees_on_the_regressions(shared, driver_verdicts):
    pairs = {}
    for path in shared.glob("corpus/regressions/*.spv"):
        if not path.with_suffix(".cl").exists():
            shader = nirpy.load(path)
            nirpy.optimize(shader, ",".join(PIPELINES[1:]))
            pairs[path.stem] = path.read_bytes(), nirpy.dumps(shader, "spv")
    verdicts = driver_verdicts(pairs)
    assert not {name: v for name, v in verdicts.items() if v.startswith("DIFFERENT")}
    assert sum(verdict.startswith("SAME") for verdict in verdicts.values()) >= 15, verdicts
