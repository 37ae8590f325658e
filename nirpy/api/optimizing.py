"""Run a pipeline on a shader."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from nirpy.api.reading import require_shader
from nirpy.api.registry import DEFAULT_PIPELINE, PipelineSpec, build_pipeline
from nirpy.arguments import flag, whole_number, wrong
from nirpy.ir import Shader
from nirpy.ir.restrict import restrict_bindings
from nirpy.manager.collector import PAUSE, begin_pause, end_pause
from nirpy.manager.observer import Observer
from nirpy.manager.protocol import NO_LIMIT, Pass
from nirpy.manager.runner import Runner

if TYPE_CHECKING:
    from nirpy.manager.results import Result


def optimize(
    shader: Shader,
    pipeline: PipelineSpec = DEFAULT_PIPELINE,
    *,
    passes: Sequence[Pass] = (),
    assume_restrict: bool = False,
    validate: bool = True,
    verify: bool = False,
    strict: bool = False,
    statistics: bool = False,
    remarks: bool = False,
    rewrite_limit: int | None = None,
    observers: Iterable[Observer] = (),
) -> Result:
    """Run `pipeline` on the shader, in place. After an error the shader may be half changed.

    `pipeline` is text, a Pass, or a sequence of both. Text may name any of `passes`, which also
    replace built-in passes of the same name. `verify` compares behaviour after each pass, and
    `strict` fails a pass that misreports its progress. Rewrites past `rewrite_limit` are left out.
    `assume_restrict` promises that no two bindings overlap, and marks them so in the shader.
    """
    begin_pause()
    try:
        from nirpy.manager.results import Result

        runner = prepare(shader, pipeline, passes, rewrite_limit)
        if assume_restrict:
            restrict_bindings(shader)
        runner.validate = flag(validate, "validate")
        watching = runner.observers = [] if observers == () else _observers(observers)
        verifier = remarker = counter = None
        if verify:
            from nirpy.manager.verify import Verifier

            watching.append(verifier := Verifier())
        if strict:
            from nirpy.manager.strict import ProgressCheck

            runner.distrust = True
            watching.append(ProgressCheck())
        if remarks:
            from nirpy.manager.remarks import RemarkCollector

            watching.append(remarker := RemarkCollector())
        if statistics:
            from nirpy.manager.statistics import StatisticsCollector

            watching.append(counter := StatisticsCollector())
        run(runner)
        return Result(
            runner.changes > 0,
            runner.context.rewrites,
            tuple(runner.context.notes),
            counter.statistics(shader, runner.validation_seconds) if counter else None,
            remarker.remarks() if remarker else (),
            verifier.verification() if verifier else None,
            remarker.decisions() if remarker else (),
        )
    finally:
        end_pause()


def _observers(given: Iterable[Observer]) -> list[Observer]:
    if not isinstance(given, Iterable):
        raise wrong("observers", "a list", given)
    observers = list(given)
    for observer in observers:
        if isinstance(observer, type) or not hasattr(observer, "after"):
            raise wrong("each of observers", "an instance of an Observer", observer)
    return observers


def prepare(
    shader: Shader, pipeline: PipelineSpec, passes: Sequence[Pass], rewrite_limit: int | None
) -> Runner:
    require_shader(shader)
    runner = Runner(shader, build_pipeline(pipeline, passes))
    runner.distrust = not runner.pipeline.is_builtin
    if rewrite_limit is not None:
        runner.context.rewrite_limit = whole_number(rewrite_limit, "rewrite_limit", NO_LIMIT)
    return runner


def run(runner: Runner) -> None:
    if runner.observers:  # an interpreter or a printer makes garbage that must not pile up
        PAUSE.lift_during(runner.run)
        return
    with PAUSE:
        runner.run()
