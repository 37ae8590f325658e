"""`--prove`, as `nirpy check` and `nirpy opt` share it."""

from __future__ import annotations

import argparse
from collections import Counter
from typing import Any, Final

from nirpy.cli.options import positive

# The prover's own defaults apply where none is given, so that this imports nothing of it.
_LIMITS: Final = {"prove_seconds": "seconds", "prove_memory": "megabytes", "prove_trips": "trips"}


def add_proof_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("proving").add_argument
    add("--prove", action="store_true", help="prove the result for all inputs")
    add("--prove-seconds", type=positive, metavar="N", help="time for each shader (default: 20)")
    add("--prove-memory", type=positive, metavar="MIB", help="memory for each (default: 2048)")
    add("--prove-trips", type=positive, metavar="N", help="trips of a bounded proof (default: 2)")


def proof_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `prove`."""
    given = {keyword: getattr(args, option) for option, keyword in _LIMITS.items()}
    return {keyword: value for keyword, value in given.items() if value is not None}


def proof_summary(totals: Counter[str]) -> str:
    verdicts = ("proved", "bounded", "different", "unknown")
    return ", ".join([f"{totals[verdict]} {verdict}" for verdict in verdicts])
