"""`--prove`, as `nirpy check` and `nirpy opt` share it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from nirpy.cli.options import positive
from nirpy.errors import UsageError

if TYPE_CHECKING:
    import argparse
    from collections import Counter

UNPROVED: Final = 4  # the exit status for a bounded or unknown proof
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
