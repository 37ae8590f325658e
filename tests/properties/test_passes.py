"""Every registered pass, -O and random pipelines, on generated programs.

`campaign.py` runs many more of these. Reduce what it finds, and put that in found/.
"""

from itertools import product
from pathlib import Path
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings

from nirpy.api.registry import builtin_names
from nirpy.testing import pipelines, run_checked, shaders

from . import campaign

FOUND = sorted(Path(__file__).with_name("found").glob("*.nir"))


@pytest.mark.parametrize("name", builtin_names())
def test_pass_fires_and_keeps_the_property(name):
    random = Random(name)
    for _ in range(3):
        campaign.check([name], random, size=120)


@pytest.mark.parametrize(("preset", "count"), [("O", 16), ("Ofast", 4)])
def test_optimizing_keeps_the_property_and_is_mostly_proved(preset, count):
    sizes = [600 if preset == "O" else 150] + [150] * (count - 1)
    verdicts = [campaign.check([preset], Random(seed), size)[1] for seed, size in enumerate(sizes)]
    # A slow machine gets more time for as many programs as it needs, the largest last.
    for seconds, seed in product((4, 32), reversed(range(count))):
        if verdicts[seed] != "proved" and verdicts.count("proved") < count / 2:
            verdicts[seed] = campaign.check([preset], Random(seed), sizes[seed], seconds)[1]
    assert verdicts.count("proved") >= count / 2, verdicts


@pytest.mark.parametrize("seed", range(24))
def test_random_pipeline_keeps_the_property(seed):
    random = Random(seed)
    campaign.check([campaign.random_pipeline(random)], random, size=150)


@settings(max_examples=20, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(pipelines(), shaders())
def test_drawn_pipelines_keep_the_property(pipeline, shader):
    campaign.run_and_prove(pipeline, shader)


@pytest.mark.parametrize("path", FOUND, ids=lambda path: path.stem)
def test_reduced_failure_stays_mended(path):
    text = path.read_text("utf-8")
    run_checked(text.splitlines()[0].removeprefix("// pipeline: "), text)
