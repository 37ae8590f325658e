#!/usr/bin/env python3
"""How much the prover proves on folders of SPIR-V modules, and that it proves no mutant.

By default each module is optimized, written, read back and proved against the original.
`--spirv-opt` proves that program's output instead. `--mutants N` damages N copies of each module
in one place, as `mutations.py` does, and fails if one that the interpreter tells apart is proved.
"""

from __future__ import annotations

import argparse
import random
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from mutations import MUTATIONS, Module

import nirpy
from nirpy.prover import prove
from nirpy.prover.budget import DEFAULT_SECONDS
from nirpy.prover.verdict import VERDICTS


def optimized(path: Path, options: argparse.Namespace) -> bytes:
    if options.spirv_opt:
        command = ["spirv-opt", "-O", str(path), "-o", "-"]
        return subprocess.run(command, capture_output=True, check=True).stdout
    shader = nirpy.load(path)
    nirpy.optimize(shader, options.pipeline)
    return nirpy.dumps(shader, "spv")


def measure_rates(paths: list[Path], options: argparse.Namespace) -> bool:
    verdicts: Counter[str] = Counter()
    seconds = []
    for path in paths:
        try:
            pair = nirpy.load(path), nirpy.loads(optimized(path, options))
        except (nirpy.NirpyError, subprocess.CalledProcessError):
            verdicts["not optimized"] += 1
            continue
        started = time.process_time()
        proof = prove(*pair, seconds=options.seconds, private_volatile=not options.spirv_opt)
        seconds.append(time.process_time() - started)
        verdicts[proof.verdict] += 1
        if proof.verdict != "proved":
            print(f"  {path}: {proof.describe()}", flush=True)
    counts = ", ".join([f"{verdicts[v]} {v}" for v in (*reversed(VERDICTS), "not optimized")])
    print(f"{len(paths)} modules: {counts}")
    if seconds:
        rate, median = verdicts["proved"] / len(seconds), statistics.median(seconds) * 1000
        print(f"{rate:.1%} proved; CPU time: median {median:.1f} ms, {sum(seconds):.1f} s in all")
    return not verdicts["different"]


def mutants(path: Path, count: int, seed: int) -> Iterator[tuple[str, bytes]]:
    module, choices = Module(path.read_bytes()), random.Random(f"{seed} {path.name}")
    edits = {kind: found for kind, find in MUTATIONS.items() if (found := list(find(module)))}
    for _ in range(count):
        if edits:
            kind = choices.choice(list(edits))
            yield kind, module.edited(edits[kind].pop(choices.randrange(len(edits[kind]))))
            edits = {kind: found for kind, found in edits.items() if found}


def measure_mutants(paths: list[Path], options: argparse.Namespace) -> bool:
    """A mutant is optimized too, so that the two programs differ as they do after a wrong pass."""
    counts: Counter[tuple[bool, str]] = Counter()
    told_apart: Counter[Path] = Counter()
    for path in paths:
        for kind, data in mutants(path, options.mutants, options.seed):
            try:
                original, mutant = nirpy.load(path), nirpy.loads(data)
                nirpy.optimize(mutant, options.pipeline)
            except nirpy.NirpyError:
                continue
            differs = nirpy.compare(original, mutant).verdict == "different"
            verdict = prove(original, mutant, seconds=options.seconds, trips=0).verdict
            counts[differs, verdict] += 1
            told_apart[next(filter(path.is_relative_to, options.folders))] += differs
            if differs and verdict == "proved":
                print(f"  {path}: a wrong proof, of a mutant of the kind {kind}", flush=True)
    for differs, label in ((True, "tell apart"), (False, "do not tell apart")):
        total = sum([counts[differs, verdict] for verdict in VERDICTS])
        verdicts = ", ".join([f"{counts[differs, v]} {v}" for v in reversed(VERDICTS)])
        print(f"{total} mutants that generated inputs {label}: {verdicts}")
    for folder, count in told_apart.items():
        print(f"  {count} of those told apart come from {folder}")
    return not counts[True, "proved"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--pipeline", default="O")
    parser.add_argument("--spirv-opt", action="store_true", help="prove spirv-opt -O instead")
    parser.add_argument("--mutants", type=int, default=0, metavar="N", help="of each module")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take each Nth module")
    parser.add_argument("--seconds", type=float, default=DEFAULT_SECONDS, help="for each proof")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    paths = [path for folder in options.folders for path in sorted(folder.rglob("*.spv"))]
    measure = measure_mutants if options.mutants else measure_rates
    return 0 if measure(paths[:: options.every], options) else 1


if __name__ == "__main__":
    sys.exit(main())
