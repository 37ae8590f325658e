"""`--prove`, as `nirpy check` and `nirpy opt` share it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Final

from nirpy.api.optimizing import optimize
from nirpy.cli.options import positive
from nirpy.errors import UsageError
from nirpy.ir import Shader, clone_shader
from nirpy.ir.host import needs_loop_guards

if TYPE_CHECKING:
    import argparse

    from nirpy.manager.protocol import Pass
    from nirpy.prover import Proof

UNPROVED: Final = 4  # the exit status for a bounded or unknown proof
_GUARDS: Final = "guard_loops"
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
    """Collects what `nirpy opt` did to one shader, and proves it."""

    def __init__(self, args: argparse.Namespace, passes: Sequence[Pass]) -> None:
        self.options = proof_options(args)
        self.passes = passes
        self.runs: list[tuple[Shader, Shader, str]] = []

    @contextmanager
    def watching(self, shader: Shader, pipeline: str) -> Iterator[None]:
        before = clone_shader(shader)
        yield
        self.runs.append((before, clone_shader(shader), pipeline))

    def prove(self, final: Shader, written: Shader | None, guards_loops: bool) -> Proof:
        """`written` is the output as it reads back, if its format has a reader."""
        from dataclasses import replace

        from nirpy.debug.proving import prove_runs

        if written is None:
            return prove_runs(self.runs, self.passes, **self.options)
        # The writer ends such loops after some 2 ** 64 trips, on purpose.
        is_guarded = guards_loops and needs_loop_guards(final) and optimize(final, _GUARDS).changed
        proof = prove_runs([*self.runs, (final, written, "")], self.passes, **self.options)
        return replace(proof, excused=(*proof.excused, _GUARDS)) if is_guarded else proof
