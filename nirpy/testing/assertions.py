"""Assertions for testing a pass. Each makes all the routine checks, so no test forgets one."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from nirpy.api.optimizing import optimize
from nirpy.api.reading import loads
from nirpy.api.registry import PipelineSpec
from nirpy.debug.diffs import unified_diff
from nirpy.errors import NirpyError
from nirpy.formats.text import write_text
from nirpy.interp.comparison import DEFAULT_ROUNDS, compare
from nirpy.ir import Shader, clone_shader
from nirpy.manager.protocol import Pass
from nirpy.validate import validate_shader


def run_checked(
    pipeline: PipelineSpec,
    program: str | Shader,
    *,
    behaviour: bool = True,
    passes: Sequence[Pass] = (),
    rounds: int = DEFAULT_ROUNDS,
) -> str:
    """Run `pipeline` on a copy of `program`, and return the result as text.

    It fails unless the IR is valid before and after each pass, each pass reports its progress
    truthfully, the result survives printing and reading, and the interpreter finds the same
    behaviour on `rounds` sets of inputs. Finding nothing to compare fails too: give the program an
    output, or say `behaviour=False`. The pipeline may name any of `passes`, as in `nirpy.optimize`.
    """
    __tracebackhide__ = True
    before = _valid(program, "the input")
    after = clone_shader(before)
    try:
        optimize(after, pipeline, passes=passes, strict=True)
    except NirpyError as error:
        raise AssertionError(f"{error}\n\nThe input:\n{write_text(before)}") from error
    text = write_text(after)
    read_back = _valid(text, "the printed result")
    _assert_same_text(text, write_text(read_back), "printed", "read back")
    if behaviour:
        _assert_same_behaviour(before, after, rounds)
    return text


def assert_rewrites(
    pipeline: PipelineSpec,
    before: str | Shader,
    after: str | Shader,
    *,
    behaviour: bool = True,
    passes: Sequence[Pass] = (),
) -> None:
    """Check as `run_checked` does, and that the result is `after`.

    Spacing, the labels of values and their int, uint or float hints do not count.
    """
    __tracebackhide__ = True
    expected = _normalized(after, "the expected result")
    if expected == _normalized(before, "the input"):
        raise AssertionError("the expected result is the input: use assert_unchanged")
    result = run_checked(pipeline, before, behaviour=behaviour, passes=passes)
    _assert_same_text(expected, _normalized(result, "the result"), "expected", "actual")


def assert_unchanged(
    pipeline: PipelineSpec, program: str | Shader, *, passes: Sequence[Pass] = ()
) -> None:
    """Check as `run_checked` does, and that `pipeline` leaves `program` alone."""
    __tracebackhide__ = True
    # The same text has the same behaviour.
    actual = run_checked(pipeline, program, behaviour=False, passes=passes)
    _assert_same_text(write_text(_valid(program, "the input")), actual, "input", "actual")


def _valid(program: str | Shader, role: str) -> Shader:
    __tracebackhide__ = True
    try:
        shader = loads(textwrap.dedent(program)) if isinstance(program, str) else program
        validate_shader(shader)
    except NirpyError as error:
        text = program if isinstance(program, str) else write_text(program)
        raise AssertionError(f"{role} is not valid: {error}\n\n{text}") from error
    return shader


def _normalized(program: str | Shader, role: str) -> str:
    __tracebackhide__ = True
    return write_text(_valid(program, role), bare=True)


def _assert_same_text(old: str, new: str, old_role: str, new_role: str) -> None:
    __tracebackhide__ = True
    if old != new:
        raise AssertionError(f"the texts differ:\n{unified_diff(old, new, old_role, new_role, 20)}")


def _assert_same_behaviour(before: Shader, after: Shader, rounds: int) -> None:
    __tracebackhide__ = True
    comparison = compare(before, after, rounds=rounds)
    if comparison.verdict == "nothing":
        advice = "Give the program an output, or pass behaviour=False."
        raise AssertionError(f"{comparison.describe()}\n{advice}\n\n{write_text(before)}")
    if comparison.verdict != "same":
        old, new = write_text(before, stable=True), write_text(after, stable=True)
        changes = unified_diff(old, new, "before", "after", 20)
        raise AssertionError(f"behaviour changed: {comparison.describe()}\n\n{changes}")
