"""`--prove`, as `nirpy check` and `nirpy opt` share it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Final

from nirpy.api.flags.table import FLAGS, Edit
from nirpy.api.optimizing import optimize
from nirpy.api.reading import loads
from nirpy.cli.options import positive
from nirpy.errors import UsageError
from nirpy.ir import Shader, clone_shader
from nirpy.ir.host import needs_loop_guards

if TYPE_CHECKING:
    import argparse

    from nirpy.api.flags.running import Work
    from nirpy.manager.protocol import Pass
    from nirpy.prover import Proof

UNPROVED: Final = 4  # the exit status for a bounded or unknown proof
_GUARDS: Final = "guard_loops"
_DELIBERATE_FLAGS: Final = (
    "--freeze-spec-const",
    "--modify-maximal-reconvergence",
    "--relax-float-ops",
    "--resolve-binding-conflicts",
    "--set-spec-const-default-value",
    "--strip-nonsemantic",
    "--strip-reflect",
    "--switch-descriptorset",
)
# The prover's own defaults apply where none is given, so that this imports nothing of it.
_LIMITS: Final = {"prove_seconds": "seconds", "prove_memory": "megabytes", "prove_trips": "trips"}


def add_proof_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("proving").add_argument
    add("--prove", action="store_true", help="prove that the shaders agree on all inputs; needs z3")
    add(
        "--prove-seconds",
        type=positive,
        metavar="N",
        help="CPU seconds for each shader's proof (default: 20)",
    )
    add(
        "--prove-memory",
        type=positive,
        metavar="MIB",
        help="memory for each shader's proof (default: 2048)",
    )
    add(
        "--prove-trips",
        type=positive,
        metavar="N",
        help="loop iterations to cover if a loop cannot be proved in full (default: 2)",
    )


def check_proof_options(args: argparse.Namespace) -> None:
    if args.prove:
        from nirpy.prover.solver import require_solver

        require_solver()
    elif proof_options(args):
        raise UsageError("--prove-seconds, --prove-memory and --prove-trips need --prove")


def proof_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `prove`."""
    given = {keyword: getattr(args, option) for option, keyword in _LIMITS.items()}
    return {keyword: value for keyword, value in given.items() if value is not None}


def proof_summary(totals: Counter[str]) -> str:
    verdicts = ("proved", "bounded", "different", "unknown")
    return ", ".join([f"{totals[verdict]} {verdict}" for verdict in verdicts])


class Prover:
    """Collects what `nirpy opt` does to one shader, as a chain of steps, and proves it."""

    def __init__(self, args: argparse.Namespace, passes: Sequence[Pass], work: Work) -> None:
        self.options = proof_options(args)
        self.passes = passes
        self.work = work
        self.runs: list[tuple[Shader, Shader, str]] = []
        self.excused: list[str] = []
        self.latest = clone_shader(work.shader())  # where the chain ends
        self.is_edited = False  # since then

    @contextmanager
    def watching(self, shader: Shader, pipeline: str) -> Iterator[None]:
        if self.is_edited:
            self._extend(clone_shader(shader))
        yield
        before, self.latest = self.latest, clone_shader(shader)
        self.runs.append((before, self.latest, pipeline))

    def edit(self, edit: Edit, value: object) -> None:
        """Make a flag's edit. Unless it is meant to change behaviour, it is proved too."""
        work = self.work
        flags = [f for f in _DELIBERATE_FLAGS if f in work.plan.given and edit in FLAGS[f].steps]
        if flags and edit.on_words:
            self._extend(loads(work.module()))
        elif flags and self.is_edited:
            self._extend(clone_shader(work.shader()))
        work.edit(edit, value)
        self.excused += flags
        self.is_edited = not flags
        if flags:
            self.latest = clone_shader(work.shader())

    def _extend(self, result: Shader) -> None:
        """Add a step that no pass made: edits, the writer, or both."""
        before = self.latest
        if needs_loop_guards(before) and not needs_loop_guards(result):
            # The writer ends such loops after some 2 ** 64 trips, on purpose.
            before = clone_shader(before)
            self.excused += [_GUARDS] * optimize(before, _GUARDS).changed
        self.runs.append((before, result, ""))
        self.latest, self.is_edited = result, False

    def prove(self, written: Shader | None) -> Proof:
        """`written` is the output as it reads back, if its format has a reader."""
        from dataclasses import replace

        from nirpy.debug.proving import prove_runs

        if written is not None:
            self._extend(written)
        elif self.is_edited or not self.runs:
            self._extend(clone_shader(self.work.shader()))
        proof = prove_runs(self.runs, self.passes, **self.options)
        return replace(proof, excused=tuple(dict.fromkeys([*proof.excused, *self.excused])))
