"""What is written compiles, and the rest is refused by name. `corpus.py` sweeps all the SPIR-V."""

import nirpy
from tests.support import ROOT

from ..wgsl.test_programs import VALID, expand
from .corpus import modules, translate

EXAMPLES = ROOT / "examples" / "wgsl"


def both_ways(paths, to_msl):
    return {
        (path.name, optimize): to_msl(path.read_text(), optimize, argument_buffers=optimize)[0]
        for path in paths
        for optimize in (False, True)
    }


def test_examples(to_msl, assert_compiles):
    assert_compiles(both_ways(EXAMPLES.glob("*.wgsl"), to_msl))


def test_small_programs(to_msl, assert_compiles):
    assert_compiles({line: to_msl(expand(line.lstrip("!")))[0] for line in VALID})


def test_wgsl(shared, to_msl, assert_compiles):
    assert_compiles(both_ways((shared / "corpus" / "wgsl").glob("*.wgsl"), to_msl))


def test_spirv(shared, assert_compiles):
    written, refused = translate(modules(shared), optimize=False)
    assert len(written) >= 9 * len(refused)
    assert_compiles({path.name: written[path][0] for path in list(written)[::25]})


def test_mesa_dumps(shared, assert_compiles):
    sources = {}
    for path in (shared / "corpus" / "nir").glob("*/*.nir"):
        for index, shader in enumerate(nirpy.load_all(path)):
            try:
                sources[path, index] = nirpy.dumps(shader, "msl")
            except nirpy.UnsupportedError as error:
                assert "run lower_" not in str(error)
    assert_compiles(sources)
