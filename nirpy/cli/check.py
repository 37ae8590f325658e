"""`nirpy check`: run two programs on the same generated inputs, and compare what they write."""

from __future__ import annotations

import argparse
import os
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from typing import TYPE_CHECKING, Final

from nirpy.api.formats import is_spirv
from nirpy.api.recognition import is_nir
from nirpy.cli.options import (
    add_jobs_option,
    add_override_option,
    add_types_option,
    overrides_from,
    positive,
)
from nirpy.cli.proof import (
    UNPROVED,
    add_proof_options,
    check_proof_options,
    proof_options,
    proof_summary,
)
from nirpy.cli.run import load_valid, require_valid
from nirpy.cli.streams import name_of, read_input
from nirpy.errors import InputError, NirpyError, UsageError
from nirpy.interp import compare
from nirpy.interp.comparison import Comparison
from nirpy.interp.report import count
from nirpy.ir import Shader

if TYPE_CHECKING:
    from nirpy.formats.text import Snapshot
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
    add(
        "a",
        metavar="A",
        help="the original shader or a folder; alone, a log of Mesa's to search for a faulty pass",
    )
    add("b", metavar="B", nargs="?", help="the shader or folder that should compute the same")
    add(
        "more",
        metavar="DUMP",
        nargs="*",
        help="further dumps of that shader, each compared with the last",
    )
    add_types_option(parser)
    add_override_option(parser)
    add_jobs_option(parser)
    add("-q", "--quiet", action="store_true", help="show no progress")
    add("--seed", type=int, default=0, metavar="N", help="another seed gives other inputs")
    number = partial(add, type=positive, metavar="N")
    number("--rounds", default=ROUNDS, help="input sets per entry point (default: %(default)s)")
    number("--steps", help="give up on a run after N instructions (default: grows with A's size)")
    switch = partial(add, action="store_true")
    switch("--exact", help="allow no difference in rounding, however legal")
    switch("--assume-restrict", help="assume that no two bindings share memory")
    switch("--private-volatile", help="also require B to keep volatile accesses to local variables")
    add_proof_options(parser)


def main(args: argparse.Namespace) -> int:
    check_proof_options(args)
    paths = [args.a, *([args.b] if args.b else []), *args.more]
    if paths.count("-") > 1:
        raise UsageError("only one of the files can be standard input")
    if any(map(os.path.isdir, paths)):
        if len(paths) != 2 or not all(map(os.path.isdir, paths)):
            raise UsageError("A and B must be two files or two folders")
        return _STATUS[_check_folders(args)]
    inputs = _Inputs(paths, args)
    if inputs.is_history:
        from nirpy.cli.check_dumps import find_faulty_pass

        verdicts = find_faulty_pass(inputs.snapshots, inputs.module, partial(_judged, args=args))
        return _STATUS[_worst(verdicts)]
    verdicts = set()
    for label, comparison in _comparisons(inputs, args):
        print(label + comparison.describe())
        verdicts.add(comparison.verdict)
    return _STATUS[_worst(verdicts)]


def _worst(verdicts: Collection[str]) -> str:
    return next((verdict for verdict in _STATUS if verdict in verdicts), "nothing")


class _Inputs:
    """The shaders of each file. Dumps are read together, after a module with their types."""

    def __init__(self, paths: list[str], args: argparse.Namespace) -> None:
        files = [(path, read_input(path)) for path in paths]
        are_dumps = [_is_dump(data) for _, data in files]
        if len(paths) != 2 and not all(are_dumps[1:] or are_dumps):
            raise UsageError("give two programs, a log of Mesa's, or several dumps of one shader")
        self.names = [name_of(path) for path in paths]
        self.module: tuple[str, Shader] | None = None
        self.snapshots: list[Snapshot] = []
        self.shaders: list[list[Shader | InputError]] = [[] for _ in files]
        for place, (path, data) in enumerate(files):
            if not are_dumps[place]:
                # The constants may have been fixed already in B.
                loaded = load_valid(path, data, overrides_from(args, may_be_unknown=place > 0))
                self.shaders[place] = [*loaded]
                self.module = (path, loaded[0]) if len(loaded) == 1 else None
        if any(are_dumps):
            from nirpy.cli.check_dumps import read_snapshots

            places = [place for place, is_dump in enumerate(are_dumps) if is_dump]
            logs = read_snapshots([files[place] for place in places], self.module, args)
            for place, log in zip(places, logs):
                self.snapshots += log
                self.shaders[place] = [snapshot.shader for snapshot in log]
        has_log = self.module is not None and are_dumps[-1] and len(self.snapshots) > 1
        self.is_history = len(paths) != 2 or has_log


def _is_dump(data: bytes) -> bool:
    if is_spirv(data):
        return False
    from nirpy.formats.text import is_mesa_text

    text = data.decode(errors="replace")
    return is_nir(text) and is_mesa_text(text)


def _comparisons(
    inputs: _Inputs, args: argparse.Namespace
) -> Iterator[tuple[str, Comparison | Proof]]:
    for dump in inputs.snapshots:
        if isinstance(dump.shader, InputError):
            dump.shader.args = (f"{dump.file}: {dump.shader}",)
            if dump.is_mismatch and inputs.module is not None and args.types_from is None:
                unmatched = Comparison()
                unmatched.skipped[str(dump.shader)] = 1
                yield "", unmatched
                return
    originals, candidates = map(require_valid, inputs.names, inputs.shaders)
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
        inputs = _Inputs([originals[name], candidates[name]], args)
        for label, comparison in _comparisons(inputs, args):
            verdicts.append((comparison.verdict, label + comparison.describe()))
    except NirpyError as error:
        verdicts.append(("failed", f"failed: {error}"))
    return verdicts
