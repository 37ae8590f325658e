"""The link to z3, which is imported when the first question needs it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from threading import Event, Thread
from typing import Any, Final

from nirpy.errors import UsageError
from nirpy.prover.budget import Budget
from nirpy.prover.smt import Script

_POLL_SECONDS: Final = 0.02


def require_solver() -> None:
    if find_spec("z3") is None:
        raise UsageError("a proof needs z3: install it with `pip install 'nirpy-compiler[prove]'`")


@contextmanager
def _stopped_after(budget: Budget, solver: Any) -> Iterator[None]:
    """z3's own time limit goes by the clock on the wall."""
    done = Event()

    def watch() -> None:
        while not done.wait(_POLL_SECONDS):
            if budget.seconds_left <= 0:
                solver.interrupt()

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


class Solver:
    def __init__(self) -> None:
        self.context: Any = None  # its own, since z3's default one is shared between threads
        self.gave_up = False

    def engine(self, z3: Any) -> Any:
        return z3.SolverFor("QF_UFBV", ctx=self.context)

    def solve(self, script: Script, budget: Budget, steps: int = 0) -> dict[str, int] | bool:
        """False if nothing satisfies the script, True if z3 gave up, and else its probes.

        A limit in z3's own `steps` gives the same verdict on a busy machine as on an idle one.
        Without one, the question gets half of the time that is left.
        """
        budget.check()
        z3 = import_module("z3")
        self.context = self.context or z3.Context()
        solver = self.engine(z3)
        solver.set(rlimit=steps, max_memory=budget.megabytes // 2)
        try:
            solver.from_string(script.text())
            with _stopped_after(budget if steps else budget.share(0.5), solver):
                answer = solver.check()
        except z3.Z3Exception as error:
            if "memory" not in str(error):
                raise
            raise budget.out_of_memory() from error
        if answer == z3.unsat:
            return False
        if answer == z3.unknown:
            if "memory" in solver.reason_unknown():
                raise budget.out_of_memory()
            self.gave_up = True
            return True
        model = solver.model()
        constants = {name: z3.BitVec(name, width, self.context) for name, width in script.probes}
        return {name: model.eval(x, True).as_long() for name, x in constants.items()}
