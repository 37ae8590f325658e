"""Prove each entry point: by induction or unrolling, and failing that up to a bound."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from threading import Lock
from typing import Final

from nirpy.arguments import wrong
from nirpy.errors import LimitError, UnsupportedError
from nirpy.interp.comparison import entries_of
from nirpy.interp.doubts import as_mesa_reads
from nirpy.ir.clone import clone_shader
from nirpy.ir.control import Loop
from nirpy.ir.instructions import Call
from nirpy.ir.restrict import restrict_bindings
from nirpy.ir.shader import EntryPoint, Function, Shader
from nirpy.prover.budget import DEFAULT_MEGABYTES, DEFAULT_SECONDS, Budget, UnprovedError
from nirpy.prover.induction import UNROLL_MORE, Induction, OtherEntryError
from nirpy.prover.intrinsics import synchronizes
from nirpy.prover.launch import assume_launch
from nirpy.prover.loops import LoopExecutor
from nirpy.prover.memory import Algebra
from nirpy.prover.obligations import check_obligations
from nirpy.prover.pointers import LostOriginError
from nirpy.prover.questions import Model
from nirpy.prover.replay import Replay
from nirpy.prover.run import Run
from nirpy.prover.solver import Solver, require_solver
from nirpy.prover.verdict import Proof, worst
from nirpy.prover.world import World, check_entry_points

DEFAULT_TRIPS: Final = 2
_UNROLL_LIMITS: Final = (4, 16, 64, 1024)
_RECURSION_LIMIT: Final = 30_000
_ONE_AT_A_TIME: Final = Lock()  # the recursion limit and the CPU clock are the whole process's


def prove(
    a: Shader,
    b: Shader,
    *,
    seconds: float = DEFAULT_SECONDS,
    megabytes: int = DEFAULT_MEGABYTES,
    trips: int = DEFAULT_TRIPS,
    private_volatile: bool = True,
    assume_restrict: bool = False,
) -> Proof:
    """Prove that `b` does what the original `a` does, for all inputs and specialization values.

    It may define what `a` leaves undefined. Where loops defeat the proof, it is tried for up to
    `trips` trips of each. The last two options are those of `compare`.
    """
    return prove_within(
        a,
        b,
        Budget(seconds, megabytes),
        trips=trips,
        private_volatile=private_volatile,
        assume_restrict=assume_restrict,
    )


def prove_within(
    a: Shader,
    b: Shader,
    budget: Budget,
    *,
    trips: int = DEFAULT_TRIPS,
    private_volatile: bool = True,
    assume_restrict: bool = False,
) -> Proof:
    """`prove`, for a caller that divides one budget among several proofs."""
    for shader in (a, b):
        if not isinstance(shader, Shader):
            raise wrong("what prove compares", "a Shader", shader, "nirpy.load reads one")
    require_solver()
    a, b = as_mesa_reads(a, b), as_mesa_reads(b, a)
    if assume_restrict:
        a = clone_shader(a)
        restrict_bindings(a)
    solver = Solver()
    originals, candidates, proofs = entries_of(a), entries_of(b), []
    for entry in originals:
        twins = [e for e in candidates if (e.name, e.stage) == (entry.name, entry.stage)]
        twins = candidates if len(originals) == len(candidates) == 1 else twins
        if not twins:
            return Proof("unknown", f"B has no entry point or function named {entry.name}")
        pair = _EntryPair((a, b), (entry, twins[0]), solver, private_volatile)
        candidates = [other for other in candidates if other is not twins[0]]
        with _deep_recursion(budget):
            proofs.append(pair.prove(budget, trips))
        if proofs[-1].verdict == "different":
            break
    return worst(proofs) if proofs else Proof("unknown", "A has no entry point or function")


@contextmanager
def _deep_recursion(budget: Budget) -> Iterator[None]:
    """Terms are as deep as programs are long. Waiting for another thread's proof costs nothing."""
    left = budget.seconds_left
    with _ONE_AT_A_TIME:
        budget.deadline += left - budget.seconds_left
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)


def _loop_count(function: Function, counts: dict[Function, int]) -> int:
    """With all calls inlined."""
    if function not in counts:
        counts[function] = 0
        counts[function] = sum(
            [
                _loop_count(instr.callee, counts) if isinstance(instr, Call) else 1
                for instr in function.actions()
                if isinstance(instr, Call | Loop)
            ]
        )
    return counts[function]


class _EntryPair:
    def __init__(
        self,
        shaders: tuple[Shader, Shader],
        entries: tuple[EntryPoint, EntryPoint],
        solver: Solver,
        private_volatile: bool,
    ) -> None:
        self.shaders = shaders
        self.entries = entries
        self.solver = solver
        self.private_volatile = private_volatile
        self.models: list[Model] = []
        self.could_unroll_more = self.is_cut = False

    @cached_property
    def replay(self) -> Replay:
        return Replay(self.shaders, self.entries, self.private_volatile)

    def prove(self, budget: Budget, trips: int) -> Proof:
        mine, theirs = [_loop_count(entry.function, {}) for entry in self.entries]
        # Where B has as many loops as A, they are most likely the same ones.
        limits = [0, *_UNROLL_LIMITS] if mine == theirs else [*_UNROLL_LIMITS, 0]
        reason = ""
        for limit in limits:
            if limit and reason and not self.could_unroll_more:
                continue
            failure = self._attempt(budget.share(0.6 if mine or theirs else 0.9), limit, 0)
            if not failure:
                return Proof("proved")
            if failure == UNROLL_MORE:
                continue
            problem = self._confirmed(budget)
            if not problem and not reason:
                problem = self.replay.generated(budget.share(0.2))
            if problem:
                return Proof("different", counterexample=problem)
            reason = reason or failure
            if not mine and not theirs:
                return Proof("unknown", reason)
        if trips and not self._attempt(budget.share(0.9), _UNROLL_LIMITS[-1], trips):
            return Proof("bounded", reason, trips) if self.is_cut else Proof("proved")
        problem = self._confirmed(budget)
        return Proof("different", counterexample=problem) if problem else Proof("unknown", reason)

    def _confirmed(self, budget: Budget) -> str:
        models, self.models = self.models, []
        return next(filter(None, (self.replay.modelled(m, budget) for m in models)), "")

    def _attempt(self, budget: Budget, unroll: int, bound: int) -> str:
        """Why it failed, or "" for a proof."""
        self.could_unroll_more = self.solver.gave_up = False
        try:
            self._compare_somehow(budget, unroll, bound)
        except (UnprovedError, UnsupportedError, LimitError) as error:
            return str(error) + ", as the solver ran out of time" * self.solver.gave_up
        except RecursionError:
            return "the program is too long or too deeply nested"
        return ""

    def _compare_somehow(self, budget: Budget, unroll: int, bound: int) -> None:
        """Two kinds of failure each suggest another way to run the programs."""
        trusts_restrict, guards = True, False
        while True:
            try:
                return self._compare(budget, unroll, bound, trusts_restrict, guards)
            except LostOriginError:
                if not trusts_restrict:
                    raise
                trusts_restrict = False
            except OtherEntryError:
                if guards:
                    raise
                guards = True

    def _compare(
        self, budget: Budget, unroll: int, bound: int, trusts_restrict: bool, guards: bool
    ) -> None:
        check_entry_points(self.shaders, self.entries)
        t = Algebra(budget)
        t.rounds_to_nearest = self.shaders[0].target.default_rounding
        t.is_kernel = self.entries[0].stage == "kernel"
        world = World(t, *self.shaders, self.private_volatile)
        world.add_arguments(self.entries[0].function, trusts_restrict)
        runs = [Run(world, self.shaders[side], side, self.entries[side].stage) for side in (0, 1)]
        assume_launch(runs[0], self.entries[0])
        checks_reads = synchronizes(self.shaders[0])
        for run, entry in zip(runs, self.entries):
            run.checks_reads = checks_reads
            executor = LoopExecutor(run, unroll, bound, guards)
            try:
                executor.execute(entry)
            finally:
                self.could_unroll_more = self.could_unroll_more or executor.could_unroll_more
        a, b = runs
        world.check_variables({*a.pointers, *b.pointers})
        self.is_cut = a.is_cut or b.is_cut
        induction = Induction(a, b, self.solver, self.models)
        induction.prove(self.could_unroll_more and 0 < unroll < _UNROLL_LIMITS[-1])
        check_obligations(induction)
        induction.check_that_a_can_end()
