"""Do two programs compute the same? Run both on generated inputs, and compare what they show."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Final, final

from nirpy.arguments import whole_number, wrong
from nirpy.errors import LimitError, NirpyError, UnsupportedError
from nirpy.interp import leeway, opaque, report
from nirpy.interp.doubts import as_mesa_reads, doubt
from nirpy.interp.engine import run_workgroup
from nirpy.interp.execution import fixed_size
from nirpy.interp.faults import RunError, StepLimitError
from nirpy.interp.generated import GeneratedInputs, Survey
from nirpy.interp.inputs import Launch
from nirpy.interp.lanes import Lanes, grid, mix
from nirpy.interp.machine import Machine
from nirpy.interp.pairing import paired_keys
from nirpy.interp.races import RaceDetector
from nirpy.interp.steering import Coverage, Steering
from nirpy.interp.trace import END, Cell, Differences, Site, Trace
from nirpy.ir import modes
from nirpy.ir.clone import clone_shader
from nirpy.ir.instructions import Call, Intrinsic
from nirpy.ir.ops.index_table import EXECUTION_SCOPE, SyncScope
from nirpy.ir.restrict import restrict_bindings
from nirpy.ir.shader import EntryPoint, Function, Shader
from nirpy.ir.specialization import Specialization

DEFAULT_ROUNDS: Final = 8
_BASE_STEPS: Final = 20_000
_STEPS_PER_INSTRUCTION: Final = 20
_MAX_WORKGROUP_FACTOR: Final = 8
_SLOWDOWN: Final = 16  # how many times A's steps B may take, beyond the budget
_MAX_TIMEOUTS: Final = 3
_LONG_RUN_STEPS: Final = 300_000
_LONG_RUN_ROUND: Final = 11  # one invocation, on small numbers
_MAX_WORKGROUP: Final = 1024


@final
class Comparison:
    """`verdict` is "same", "different", or "nothing" if no run showed anything to compare."""

    def __init__(self) -> None:
        self.runs = 0  # in which something was compared
        self.compared = 0  # words of memory and events, over all runs
        self.counterexample = ""
        self.skipped: dict[str, int] = {}  # why runs were inconclusive, and how many
        self.branches_missed = 0  # arms that no run took, of the branches that some run reached

    @property
    def verdict(self) -> str:
        return "different" if self.counterexample else "same" if self.compared else "nothing"

    def describe(self) -> str:
        if self.counterexample:
            return f"different: {self.counterexample}"
        lines = ["nothing could be compared"]
        if self.compared:
            values, runs = report.count(self.compared, "value"), report.count(self.runs, "run")
            lines = [f"same: compared {values} in {runs}"]
            if self.branches_missed:
                lines.append(f"  no run took {self.branches_missed:,} of A's branches")
        for reason, count in self.skipped.items():
            runs = "1 run was" if count == 1 else f"{count:,} runs were"
            lines.append(f"  {runs} inconclusive: {reason}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Comparison {self.describe()}>"


def compare(
    a: Shader,
    b: Shader,
    seed: int = 0,
    rounds: int = DEFAULT_ROUNDS,
    *,
    steps: int | None = None,
    exact: bool = False,
    private_volatile: bool = True,
    assume_restrict: bool = False,
) -> Comparison:
    """Check that `b` does what the original `a` does. It may define what `a` leaves undefined.

    Each entry point runs on `rounds` sets of inputs, and on up to as many again that aim at the
    branches not yet taken, each time for at most `steps` instructions.
    With `exact`, floats must agree bit for bit even where a device may round differently. Without
    `private_volatile`, `b` may drop volatile accesses to memory that no one else can reach. Some
    rounds bind one buffer to all the names that are not restrict in `a`; `assume_restrict` leaves
    out all but those that are declared `Aliased`.

    A dump is compared with its module as Mesa reads that: bindings are restrict, specialization
    constants have their defaults, and only the dump's entry point counts.
    """
    for shader in (a, b):
        if not isinstance(shader, Shader):
            raise wrong("what compare compares", "a Shader", shader, "nirpy.load reads one")
    seed, rounds = whole_number(seed, "seed", -(1 << 64)), whole_number(rounds, "rounds")
    steps = None if steps is None else whole_number(steps, "steps")
    a, b = as_mesa_reads(a, b), as_mesa_reads(b, a)
    if assume_restrict:
        a = clone_shader(a)
        restrict_bindings(a)
    result = Comparison()
    survey, originals, candidates = Survey(a), entries_of(a), entries_of(b)
    is_patient = steps is None
    if steps is None:
        size = a.instruction_count()
        steps = _BASE_STEPS + _STEPS_PER_INSTRUCTION * size
    has_one_each = len(originals) == len(candidates) == 1
    for entry in originals:
        twins = [e for e in candidates if (e.name, e.stage) == (entry.name, entry.stage)]
        if has_one_each:
            twins = candidates
        stages = {entry.stage, *[twin.stage for twin in twins]} - {"none"}
        if len(stages) > 1:
            result.counterexample = f"the stages differ: A is {entry.stage}, B is {twins[0].stage}"
        elif not twins and a.entry_points:
            missing = f"B has no {entry.stage} entry point named {entry.name}"
            if a.is_dump == b.is_dump:
                result.counterexample = missing
            else:
                result.skipped[missing] = 1
        elif twins:
            pair = Pair(survey, entry, b, twins[0], steps, result)
            candidates.remove(twins[0])  # a dump may have several functions of one name
            pair.exact, pair.private_volatile = exact, private_volatile
            pair.compare(seed, rounds, is_patient)
            if result.counterexample and (why := doubt(a, b, *pair.keys)):
                result = Comparison()
                result.skipped[f"the results differ, but {why}"] = 1
                break
        if result.counterexample:
            break
    if not result.runs and not result.skipped:
        result.skipped["the programs have no entry point or function in common"] = rounds
    return result


def entries_of(shader: Shader) -> list[EntryPoint]:
    """A library's entries are its exported functions, or else those that nobody calls."""
    if shader.entry_points:
        return [entry for entry in shader.entry_points if entry.function.is_defined]
    defined = [function for function in shader.functions if function.is_defined]
    called = {i.callee for f in defined for i in f.instructions() if isinstance(i, Call)}
    roots = [f for f in defined if f.exported] or [f for f in defined if f not in called]
    return [EntryPoint(function.name, "none", function) for function in roots]


def _waits_at_barriers(root: Function) -> bool:
    pending, seen = [root], {root}
    while pending:
        for instr in pending.pop().instructions():
            if isinstance(instr, Call) and instr.callee not in seen:
                seen.add(instr.callee)
                pending.append(instr.callee)
            elif isinstance(instr, Intrinsic) and (
                instr.op.name == "group_wait_events"
                or (
                    EXECUTION_SCOPE in instr.op.indices
                    and EXECUTION_SCOPE.of(instr) is SyncScope.WORKGROUP
                )
            ):
                return True
    return False


@final
class Pair:
    """One entry point in both programs. Index 0 is the original."""

    def __init__(
        self,
        survey: Survey,
        entry: EntryPoint,
        b: Shader,
        twin: EntryPoint,
        steps: int,
        result: Comparison,
    ) -> None:
        self.survey = survey
        self.shaders = (survey.shader, b)
        self.entries = (entry, twin)
        self.keys = (survey.keys, paired_keys(survey.shader, survey.keys, b))
        self.steps = steps
        self.result = result
        self.exact = False
        self.private_volatile = True
        self.cooperates = _waits_at_barriers(entry.function)
        self.coverage = Coverage()
        # Where all inputs are alike, every test for equality holds and a wrong operand hides.
        self.telling_coverage = Coverage()
        self.timeouts = 0
        self.before_run: Callable[[], None] = lambda: None  # it may raise, to end a round early

    def compare(self, seed: int, rounds: int, is_patient: bool) -> None:
        """If it `is_patient`, a program that never ended in time gets one much longer run."""
        result, earlier = self.result, self.result.runs
        for number in range(rounds):
            self._play(seed, number)
            if result.counterexample:
                return
            is_fruitful = result.runs > earlier
            if self.timeouts >= _MAX_TIMEOUTS and (is_fruitful or number >= 2 * _MAX_TIMEOUTS):
                break
        if self.timeouts < _MAX_TIMEOUTS or result.runs > earlier:
            self._steer(seed, rounds)
        elif is_patient:
            self.steps += _LONG_RUN_STEPS
            self._play(seed, _LONG_RUN_ROUND)
        result.branches_missed += len(self.coverage.missed())

    def _steer(self, seed: int, runs: int) -> None:
        """Each series of runs adds pins to one set of inputs, until it has none to add."""
        series, steering, idle_series, timeouts = 0, Steering(False), 0, self.timeouts
        for _ in range(runs):
            missed = self.telling_coverage.missed()
            if not missed or self.result.counterexample or self.timeouts > timeouts:
                return
            steering.aim(missed)
            self._play(seed + series // 2, 0, steering)
            if not steering.advance():
                series, idle_series = series + 1, 0 if steering.pins else idle_series + 1
                if idle_series == 2:
                    return
                steering = Steering(equalize=series % 2 == 1)

    def _play(self, seed: int, number: int, steering: Steering | None = None) -> None:
        result = self.result
        try:
            inputs = GeneratedInputs(self.survey, self.entries[0].function, seed, number, steering)
            round = Round(self, inputs, number)
            original = round.run_original()
            if steering is not None and self.telling_coverage.includes(round.coverage):
                return
            compared, problem = round.judge(original)
            self.coverage.update(round.coverage)
            if not inputs.are_alike:
                self.telling_coverage.update(round.coverage)
        except (RunError, UnsupportedError, LimitError) as error:
            self.timeouts += isinstance(error, StepLimitError)
            compared, problem, reason = 0, "", _reason(error)
        else:
            reason = "A writes nothing defined and visible"
        if problem:
            result.counterexample = problem + round.describe(seed)
        elif compared:
            result.compared += compared
            result.runs += 1
        elif steering is None:
            result.skipped[reason] = result.skipped.get(reason, 0) + 1


def _reason(error: NirpyError) -> str:
    return f"in A, {error}" if isinstance(error, RunError) else str(error)


@final
class Round:
    """One set of inputs. Even rounds run a whole workgroup if it has barriers to cooperate at.

    The others run one invocation, and in half of those, rivals rewrite memory at each barrier.
    """

    def __init__(self, pair: Pair, inputs: GeneratedInputs, number: int) -> None:
        self.pair = pair
        self.inputs = inputs
        self.number = number
        entry = pair.entries[0]
        self.size = fixed_size(inputs.constants, entry) or (
            4 if entry.stage == "kernel" else 1,
            1,
            1,
        )
        self.group: Lanes = (mix(inputs.seed, 1) % 2 if number else 0, 0, 0)
        self.local_ids: list[Lanes] = [(0, 0, 0)]
        if pair.cooperates and number % 2 == 0 and math.prod(self.size) <= _MAX_WORKGROUP:
            self.local_ids = grid(self.size)
        elif number > 1:
            random = [mix(inputs.seed, 2 + axis) for axis in range(3)]
            self.local_ids = [tuple([r % min(n, 4) for r, n in zip(random, self.size)])]
        self.steps = pair.steps * min(len(self.local_ids), _MAX_WORKGROUP_FACTOR)
        self.steps_taken = 0
        self.snaps = False
        self.words_read: dict[str, int] = {}
        self.coverage = Coverage()

    def run_original(self) -> Trace:
        return self._run(0, None)

    def judge(self, original: Trace) -> tuple[int, str]:
        """How much was compared, and what differs. A fault of the original is raised."""
        self.steps += self.steps_taken * _SLOWDOWN
        mine, theirs = [self._fixed_size(side) for side in (0, 1)]
        if mine and theirs and mine != theirs:
            return 0, f"the workgroup size is {mine} in A, {theirs} in B"
        try:
            candidate = self._run(1, None)
            is_mesas = any([shader.is_dump for shader in self.pair.shaders])  # which speculates
            if candidate.stray_read and not original.has_strayed and not is_mesas:
                raise RunError(f"a load from {candidate.stray_read} is out of bounds")
        except RunError as error:
            if not self.pair.exact:
                self._trials(0, original)
            return 0, f"A runs to its end, but in B {error}"
        found = Differences(original, candidate)
        if (found.cells or found.divergence) and not self.pair.exact:
            if self._may_snap(found, original):
                self.snaps = True
                original, candidate = [self._run(i, self._choices(leeway.KEEP)) for i in (0, 1)]
                found = Differences(original, candidate)
            if found.cells or found.divergence:
                self._excuse(found, original, candidate)
        if found.cells:
            site, cell = next(iter(found.cells.items()))
            return 0, report.mismatch(site, cell, len(found.cells) - 1)
        return found.compared, found.divergence

    def describe(self, seed: int) -> str:
        entry = self.pair.entries[0]
        text = f"\n  {entry.stage} entry point {entry.name}, seed {seed}, round {self.number}"
        if self.inputs.steering is not None:
            text += ", steered"
        if len(self.local_ids) > 1:
            text += f", all of workgroup {self.group}"
        elif entry.stage in ("compute", "kernel", "task", "mesh", "tess_ctrl"):
            text += f", invocation {self.local_ids[0]} of workgroup {self.group}"
        return text + report.inputs(self.inputs, self.words_read)

    def _fixed_size(self, side: int) -> Lanes:
        shader, entry = self.pair.shaders[side], self.pair.entries[side]
        return Specialization(shader, self.inputs.specialization).workgroup_size(entry)

    def _run(self, side: int, choices: leeway.Leeway | None) -> Trace:
        pair = self.pair
        pair.before_run()
        machine = Machine(
            pair.shaders[side], pair.entries[side], self.inputs, self.steps, pair.keys[side]
        )
        trace = machine.trace = Trace(self.pair.private_volatile)
        machine.launch, machine.leeway = Launch(self.size, (2, 1, 1)), choices
        if side == 0 and choices is None:
            machine.coverage, machine.steering = self.coverage, self.inputs.steering
        if len(self.local_ids) > 1:
            machine.races = RaceDetector()
        elif self.number % 4 == 1:
            machine.has_rivals, machine.settled = True, pair.survey.settled
        try:
            first = run_workgroup(machine, self.group, self.local_ids)[0]
        finally:
            if choices is None:  # comparing the traces will generate more
                self.words_read = {key: len(c.words) for key, c in self.inputs.memory.items()}
        seen = modes.VISIBLE_MODES & ~modes.SHARED
        if first.is_helper or machine.entry.stage == "geometry":
            seen &= ~modes.SHADER_OUT
        result: Lanes = ()
        if first.result is not None:
            result = opaque.flatten(first, first.result, machine.entry.function.return_type)
        machine.observe("a discard" if first.is_helper else END, seen, result)
        trace.ordered = [access for access in trace.ordered if access]
        self.steps_taken = self.steps - machine.steps_left
        return trace

    def _choices(self, trial: int) -> leeway.Leeway:
        is_kernel = self.pair.entries[0].stage == "kernel"
        return leeway.Leeway(trial, is_kernel, self.snaps)

    def _may_snap(self, found: Differences, original: Trace) -> bool:
        """Samples ignore a coordinate's last bits only if all that differs is rounded freely."""
        has_samples = any(
            [isinstance(i, Intrinsic) and i.roles for i in self.pair.shaders[0].instructions()]
        )
        return has_samples and not self._fixed_sites(original, list(found.cells))

    def _fixed_sites(self, original: Trace, sites: list[Site]) -> set[Site]:
        """Those that A computes without rounding freely. Freedom in B is no excuse there."""
        try:
            erased = Differences(original, self._run(0, self._choices(leeway.ERASE)))
        except RunError:  # a branch depends on such a result
            return set()
        return set() if erased.divergence else set(sites) - erased.cells.keys()

    def _trials(self, side: int, plain: Trace) -> list[tuple[leeway.Leeway, Differences]]:
        """How each legal choice changes one program's own trace."""
        trials = []
        for trial in range(leeway.RELOCATE, leeway.TRIALS):
            choices = self._choices(trial)
            try:
                changes = Differences(plain, self._run(side, choices))
            except RunError:
                if side == 0:
                    raise
                continue
            if changes.divergence and side == 0:
                raise RunError("the order of events depends on rounding or on an address")
            trials.append((choices, changes))
            if trial == 1 and not any([made.has_moved for made, _ in trials[1:]]):
                break
        return trials

    def _excuse(self, found: Differences, original: Trace, candidate: Trace) -> None:
        """Drop the cells that differ only by the freedom that the programs leave."""
        trials = self._trials(0, original), self._trials(1, candidate)
        sizes = {size for side in trials for choices, _ in side for size in choices.float_sizes}
        fixed = self._fixed_sites(original, list(found.cells)) if sizes else set()
        for site, cell in list(found.cells.items()):
            moved = [
                [_moved(made, seen.cells[site]) for made, seen in side if site in seen.cells]
                for side in trials
            ]
            if leeway.excuses(cell, moved[0], [] if site in fixed else moved[1], sizes):
                del found.cells[site]


def _moved(choices: leeway.Leeway, cell: Cell) -> int:
    """A trial's value. A word that holds part of a private address may hold anything."""
    if choices.trial != leeway.RELOCATE:
        return cell.candidate
    change = cell.original ^ cell.candidate
    words = sum([mask for mask in (0xFFFFFFFF, 0xFFFFFFFF << 32) if change & mask])
    return cell.candidate & ~words | words << 64
