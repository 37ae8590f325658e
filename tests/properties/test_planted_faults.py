"""The property must be able to fail: it catches each planted fault, and the tools then find it."""

from functools import cache

import pytest

import nirpy
from nirpy.debug.reduce_failure import reduce
from nirpy.testing import generate_shader, run_checked

from . import planted_faults as planted
from .planted_faults import FAULTS

# One program in twenty, or more, shows each fault.
SEEDS = range(200)


@cache
def program_of(seed):
    return generate_shader(seed, size=200)


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_is_caught_and_reduced_to_a_test(fault):
    name, faulty = FAULTS[fault].pass_name, planted.plant(fault)
    shader = next((s for s in map(program_of, SEEDS) if planted.shows(faulty, s, name)), None)
    assert shader is not None, "no generated program shows the fault"
    run_checked(name, shader)

    found = reduce(shader, name, passes=[faulty])
    assert found.culprit.pass_name == name
    assert found.culprit.rewrite > 0 and found.culprit.what
    assert found.shader.instruction_count() <= 25
    assert planted.tells_apart(found, faulty)
    assert_not_proved(shader, faulty)
    assert_not_proved(found.shader, faulty)


def assert_not_proved(shader, faulty):
    wrong = nirpy.clone(shader)
    try:
        nirpy.optimize(wrong, faulty)
    except nirpy.NirpyError:
        return  # the validator has caught it
    assert nirpy.prove(shader, wrong, seconds=0.5, trips=0).verdict in ("different", "unknown")


def test_planting_fails_loudly_when_the_seam_is_gone(monkeypatch):
    gone = planted.Fault("dce", ("no_such_function",), None)
    monkeypatch.setitem(planted.FAULTS, "gone", gone)
    real = nirpy.find_pass("dce")
    with pytest.raises(AssertionError, match="0 functions called no_such_function"):
        planted.plant("gone")
    assert nirpy.find_pass("dce") is real
