"""Generated programs, before and after -O, are valid SPIR-V that computes the same."""

from random import Random

import pytest

from . import campaign


@pytest.mark.parametrize("flavour", ["vulkan", "kernel"])
@pytest.mark.parametrize("seed", range(8))
def test_written_module_is_valid_and_behaves_the_same(seed, flavour, program):
    campaign.check_spirv(Random(seed), 150, flavour, program("spirv-val"))
