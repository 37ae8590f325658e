"""An option has the type of its default."""

from enum import StrEnum

import pytest

import nirpy


class Effort(StrEnum):
    LOW = "low"
    HIGH = "high"


DEFAULTS = {"on": False, "limit": 8, "ratio": 0.5, "name": "Main", "effort": Effort.LOW}


def options_from(text):
    seen = {}
    probe = nirpy.shader_pass("probe", "", lambda _, c: bool(seen.update(c.options)), DEFAULTS)
    nirpy.optimize(nirpy.loads("impl main {\n}"), f"probe({text})", passes=[probe])
    return seen


def test_values_are_typed():
    seen = options_from("on,limit=3,ratio=2,name=Other,effort=high")
    assert seen == {"on": True, "limit": 3, "ratio": 2.0, "name": "Other", "effort": Effort.HIGH}
    assert [type(value) for value in seen.values()] == [bool, int, float, str, Effort]
    assert options_from("ratio=-1.5e-3")["ratio"] == -0.0015


@pytest.mark.parametrize("text", ["limit=1.5", "ratio=nan", "name", "effort=some", "on=2"])
def test_a_value_of_another_type_is_refused(text):
    with pytest.raises(nirpy.UsageError, match=text.partition("=")[0]):
        options_from(text)
