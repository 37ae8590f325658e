"""Text in which version 1 of the format had SPIR-V's names. Release 0.1 wrote both files."""

from pathlib import Path

import pytest

import nirpy
from nirpy.interp import execute

HERE = Path(__file__).parent


def forms(name):
    """The migrated shader, and that shader after a trip through today's text and SPIR-V."""
    shader = nirpy.load(HERE / f"version_1_{name}.nir")
    return [shader, *[nirpy.loads(nirpy.dumps(shader, format)) for format in ("nir", "spv")]]


@pytest.mark.parametrize("name", ["subgroups", "library"])
def test_nothing_stays_carried(name):
    for shader in forms(name):
        text = nirpy.dumps(shader)
        assert "spv." not in text
        assert "OpSpec" not in text


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [({}, [8, 9, 1, 4, 3]), ({0: 2}, [1, 5, 1, 2, 1]), ({1: 0}, [1, 9, 1, 4, 3])],
)
def test_subgroup_operations_and_specialization(chosen, expected):
    """The first word is `wide && side > 2 ? side * 2 : 1`, by default with a side of 4."""
    for shader in forms("subgroups"):
        run = execute(shader, buffers={0: bytes(20)}, specialization=chosen)
        assert run.buffer(0).integers(32) == expected


def test_library_functions_and_conversions():
    """A rotation, hypot(3, 4.5) rounded up, a saturated -5, and 2049.5 cut to a half."""
    for shader in forms("library"):
        assert execute(shader, [bytes(20)]).argument(0).integers(32) == [3, 6, 0, 0x6800, 2048]


def test_metal_takes_the_migrated_operations():
    source = nirpy.dumps(forms("subgroups")[0], "msl")
    assert all(name in source for name in ("simd_sum", "simd_prefix_exclusive_product", "round"))
