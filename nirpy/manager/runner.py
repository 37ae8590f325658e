"""Run a pipeline, skipping what cannot find anything and validating what changed.

`Function.edits` is the clock. Reported progress advances it too, since a pass may change a field
that no edit counts. A pass that found nothing in a function waits until that clock has moved.
"""

from __future__ import annotations

from collections.abc import Callable
from time import perf_counter
from typing import TYPE_CHECKING, Any, Final, final

from nirpy.errors import NirpyError, PassError, UsageError, ValidationError
from nirpy.ir import Function, Shader
from nirpy.manager.pipeline import SETTLE, Pipeline, Step
from nirpy.manager.protocol import Context, Pass
from nirpy.validate import validate_function, validate_module, validate_shader

if TYPE_CHECKING:
    from nirpy.manager.observer import Observer

MAX_ROUNDS: Final = 64
# The last rounds over a large function each walk all of it for a handful of rewrites, and there are
# more of them the larger it is. Asking each round to pay for the next keeps `settle` linear.
LARGE_FUNCTION: Final = 2000
INSTRUCTIONS_PER_REWRITE: Final = 3
# But one rewrite may unroll a loop or free an array. So a round that changes how many accesses and
# branches there are also earns the next, a fixed number of times.
MAX_EARNED_ROUNDS: Final = 12
_NEVER: Final = -1


@final
class _Watched:
    """A defined function, and the times on its clock at which things were last known of it."""

    def __init__(self, function: Function, slots: int) -> None:
        self.function = function
        self.valid_at = function.edits
        self.idle_at = [_NEVER] * slots
        self.rewrites = 0  # in this round of a `settle` group
        self.actions = 0  # at its start
        self.earned_rounds = 0
        self.is_settled = False


@final
class Runner:
    """One run of a pipeline on a shader. Set the switches, then call `run`."""

    def __init__(self, shader: Shader, pipeline: Pipeline) -> None:
        self.shader = shader
        self.pipeline = pipeline
        self.context = Context(shader)
        self.observers: list[Observer] = []
        self.validate = True
        self.distrust = False  # after a change validate everything, not just what was edited
        self.changes = 0  # runs of a pass that changed something: the shader's clock
        self.validation_seconds = 0.0  # after passes, and measured only if there are observers
        self._slots = len(pipeline.passes)
        self._idle_at = [_NEVER] * self._slots
        self._watched: list[_Watched] = []
        self._current = ""
        self._analyses: dict[object, Any] = {}

    def run(self) -> None:
        try:
            if self.validate:
                validate_shader(self.shader)
            self._watch_functions()
            for observer in self.observers:
                observer.start(self.context)
            for step in self.pipeline.steps:
                self._run_step(step)
            for observer in self.observers:
                observer.finish(self.context)
        except ValidationError as error:
            from nirpy.manager.blame import explain, is_exposed_cast

            is_inputs_fault = not self.distrust and is_exposed_cast(error)
            explain(error, self.shader, "" if is_inputs_fault else self._current)
            raise

    def _watch_functions(self) -> None:
        slots = self._slots
        self._watched = [_Watched(f, slots) for f in self.shader.functions if f.is_defined]

    def _run_step(self, step: Step) -> bool:
        action = step.action
        if action is None:
            return self._repeat(step)
        self._current = action.name
        self.context.options = step.options
        if self.observers:
            return self._run_observed(action, step.slot)
        if self._idle_at[step.slot] == self.changes:
            return False
        progress = self._apply(action, step.slot)
        self._finish_pass(action, step.slot, progress)
        return progress

    def _run_observed(self, action: Pass, slot: int) -> bool:
        context = self.context
        for observer in self.observers:
            observer.before(action.name, context)
        progress = self._idle_at[slot] != self.changes and self._apply(action, slot)
        # Backwards, so that the last observer can time the pass and nothing else.
        for observer in self.observers[::-1]:
            observer.ran(action.name, context, progress)
        changes, started = self.changes, perf_counter()
        self._finish_pass(action, slot, progress)
        self.validation_seconds += perf_counter() - started
        for observer in self.observers[::-1]:
            observer.after(action.name, context, self.changes != changes)
        return progress

    def _repeat(self, group: Step) -> bool:
        """Go round until each member has seen the present state and left it alone."""
        members = group.members
        count = len(members)
        settles = group.group == SETTLE
        quiet = turns = 0
        while quiet < count:
            if settles and turns % count == 0:
                self._start_round(turns == 0)
            if turns == count * MAX_ROUNDS:
                self.context.note(f"{group} was still changing after {MAX_ROUNDS} rounds")
                break
            quiet = 0 if self._run_step(members[turns % count]) else quiet + 1
            turns += 1
        if settles:
            self._resume_settled()
        return turns > quiet

    def _start_round(self, is_first: bool) -> None:
        for watched in self._watched:
            size = len(watched.function.instructions())
            actions = len(watched.function.actions())
            is_lean = size > LARGE_FUNCTION and watched.rewrites * INSTRUCTIONS_PER_REWRITE < size
            if is_lean and not is_first:
                has_earned = (
                    actions != watched.actions and watched.earned_rounds < MAX_EARNED_ROUNDS
                )
                watched.earned_rounds += int(has_earned)
                watched.is_settled = not has_earned
            watched.rewrites, watched.actions = 0, actions

    def _resume_settled(self) -> None:
        for watched in self._watched:
            if watched.is_settled:
                watched.is_settled = False
                self._idle_at = [_NEVER] * self._slots

    def _apply(self, action: Pass, slot: int) -> bool:
        if self.distrust or self.observers:  # other code has run, whose edits may not be counted
            self._analyses.clear()
        home = str(getattr(action.on_shader or action.on_function, "__module__", ""))
        self.shader.analyses = self._analyses if home.startswith("nirpy.passes.") else None
        try:
            if action.on_shader is not None:
                return _makes_progress(action.on_shader, self.shader, self.context)
            return self._apply_to_functions(action, slot)
        except UsageError as error:
            raise UsageError(f"in pass {action.name}: {error}") from error
        except (NirpyError, MemoryError):
            raise
        except Exception as error:
            crash = PassError(f"pass {action.name} crashed: {type(error).__name__}: {error}")
            crash.pass_name = action.name
            raise crash from error
        finally:
            self.shader.analyses = None

    def _apply_to_functions(self, action: Pass, slot: int) -> bool:
        run = action.on_function
        assert run is not None
        progress = False
        for watched in self._watched:
            function = watched.function
            if watched.idle_at[slot] == function.edits or watched.is_settled:
                continue
            rewrites = self.context.rewrites
            if _makes_progress(run, function, self.context):
                watched.rewrites += self.context.rewrites - rewrites
                function.edits += 1
                progress = True
            else:
                watched.idle_at[slot] = function.edits
        return progress

    def _finish_pass(self, action: Pass, slot: int, progress: bool) -> None:
        """Validate what the pass touched, and advance the shader's clock if it touched anything."""
        if progress and action.on_shader is not None:
            self._analyses.clear()
            self._finish_shader_pass()
            self.changes += 1
            return
        changed = False
        for watched in self._watched:
            function = watched.function
            if watched.valid_at != function.edits:
                watched.valid_at = function.edits
                changed = True
                if self.validate and not self.distrust:
                    validate_function(function)
        if changed:
            self.changes += 1
            if self.validate and self.distrust:
                validate_shader(self.shader)
        if not progress:
            self._idle_at[slot] = self.changes

    def _finish_shader_pass(self) -> None:
        if self.validate and self.distrust:
            validate_shader(self.shader)
        elif self.validate:
            valid_at = {watched.function: watched.valid_at for watched in self._watched}
            for function in self.shader.functions:
                if function.is_defined and valid_at.get(function, _NEVER) != function.edits:
                    validate_function(function)
            validate_module(self.shader)
        self._watch_functions()


def _makes_progress(
    run: Callable[[Any, Context], object], subject: object, context: Context
) -> bool:
    """The result is any object here, or compiled code would refuse a plug-in's None or count."""
    return bool(run(subject, context))
