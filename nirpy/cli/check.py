"""`nirpy check`: run two programs on the same generated inputs, and compare what they write."""

from __future__ import annotations

import argparse
import os
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from typing import TYPE_CHECKING, Final

from nirpy.cli.options import add_jobs_option, add_override_option, overrides_from, positive
from nirpy.cli.proof import (
    UNPROVED,
    add_proof_options,
    check_proof_options,
    proof_options,
    proof_summary,
)
from nirpy.cli.run import load_valid
from nirpy.errors import InputError, NirpyError, UsageError
from nirpy.interp import compare
from nirpy.interp.comparison import Comparison
from nirpy.interp.report import count

if TYPE_CHECKING:
    from nirpy.ir import Shader
    from nirpy.prover import Proof

ROUNDS: Final = 24
# The worst comes first.
_STATUS: Final = {
    "different": 3,
    "failed": 1,
    **dict.fromkeys(["nothing", "unknown", "bounded"], UNPROVED),
    **dict.fromkeys(["same", "proved"], 0),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("a", metavar="A", help="the original, in any format, or -, or a folder")
    add("b", metavar="B", help="the program that should do the same")
    add_override_option(parser)
    add_jobs_option(parser)
    add("-q", "--quiet", action="store_true", help="show no progress")
    add("--seed", type=int, default=0, metavar="N", help="draw other inputs")
    number = partial(add, type=positive, metavar="N")
    number("--rounds", default=ROUNDS, help="input sets per entry point (default: %(default)s)")
    number("--steps", help="give up on a run after N instructions (default: grows with A's size)")
    switch = partial(add, action="store_true")
    switch("--exact", help="allow no difference in rounding, however legal")
    switch("--assume-restrict", help="try no inputs in which bindings overlap")
    switch("--private-volatile", help="also require B to keep volatile accesses to local variables")
    add_proof_options(parser)


def main(args: argparse.Namespace) -> int:
    check_proof_options(args)
    if args.a == args.b == "-":
        raise UsageError("only one of the two files can be standard input")
    if os.path.isdir(args.a) != os.path.isdir(args.b):
        raise UsageError("A and B must be two files or two folders")
    if os.path.isdir(args.a):
        return _STATUS[_check_folders(args)]
    verdicts = set()
    for label, comparison in _comparisons(args.a, args.b, args):
        print(label + comparison.describe())
        verdicts.add(comparison.verdict)
    return _STATUS[_worst(verdicts)]


def _worst(verdicts: Collection[str]) -> str:
    return next((verdict for verdict in _STATUS if verdict in verdicts), "nothing")


def _comparisons(
    a: str, b: str, args: argparse.Namespace
) -> Iterator[tuple[str, Comparison | Proof]]:
    originals = load_valid(a, overrides_from(args))
    candidates = load_valid(b, overrides_from(args, may_be_unknown=True))  # they may be fixed in B
    if len(originals) != len(candidates):
        raise InputError(f"A holds {count(len(originals), 'shader')}, B holds {len(candidates)}")
    for number, (original, candidate) in enumerate(zip(originals, candidates)):
        yield f"shader {number}: " * (len(originals) > 1), _judged(original, candidate, args)


def _judged(a: Shader, b: Shader, args: argparse.Namespace) -> Comparison | Proof:
    options = {"private_volatile": args.private_volatile, "assume_restrict": args.assume_restrict}
    if args.prove:
        from nirpy.prover import prove

        return prove(a, b, **options, **proof_options(args))
    return compare(a, b, args.seed, args.rounds, steps=args.steps, exact=args.exact, **options)


def _check_folders(args: argparse.Namespace) -> str:
    from nirpy.cli.folders import each_file, find_sources

    # Either folder may lie inside the other.
    searches = [find_sources([args.a], args.b), find_sources([args.b], args.a)]
    originals, candidates = [{name: path for path, name in found.items()} for found, _ in searches]
    totals: Counter[str] = Counter()
    for _, unreadable in searches:
        for problem in unreadable:
            print(f"failed: {problem}")
            totals["failed"] += 1
    names = sorted(originals.keys() | candidates.keys())
    with each_file(partial(_check_pair, originals, candidates, args), names, args) as results:
        for name, result in results:
            if isinstance(result, NirpyError):
                result = [("failed", f"failed: {result}")]
            for _, description in result:
                print(f"{name}: {description}".partition("\n")[0], flush=True)
            totals[_worst([verdict for verdict, _ in result])] += 1
    verdicts = f"{totals['same']} same, {totals['different']} different, "
    verdicts += f"{totals['nothing']} with nothing to compare"
    verdicts = proof_summary(totals) if args.prove else verdicts
    print(f"{count(totals.total(), 'file')}: {verdicts}, {totals['failed']} failed")
    return _worst(totals)


def _check_pair(
    originals: dict[str, str], candidates: dict[str, str], args: argparse.Namespace, name: str
) -> list[tuple[str, str]]:
    """The verdict on each shader of the file, and its description."""
    if name not in originals or name not in candidates:
        raise InputError(f"only in {args.a if name in originals else args.b}")
    verdicts = []
    try:
        for label, comparison in _comparisons(originals[name], candidates[name], args):
            verdicts.append((comparison.verdict, label + comparison.describe()))
    except NirpyError as error:
        verdicts.append(("failed", f"failed: {error}"))
    return verdicts
