#!/usr/bin/env python3
"""Have Mesa print each module of some folders, and count the dumps that nirpy can take back.

A dump is read with its module's types. It is then lowered by `lower_ubo_reference`, written as
SPIR-V and validated, and compared with its module by the interpreter. With --out, the folders
`before` and `after` there get the pairs of modules, for a comparison on a real driver.
The job `blame` makes a log of Mesa's usual passes, first as it is and then with one operation
changed in one dump, and asks which pass is at fault. It reads the log without types.
The exit status is 1 if any dump is called different from its module, or the wrong pass is blamed.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from harness import mesa_library, program, tool

import nirpy
from nirpy.debug.history import follow
from nirpy.formats.text import read_logs
from nirpy.ir import Deref
from nirpy.ir.modes import BLOCK_MODES

JOBS = ("lower", "write", "check", "blame")
FAULTS = {"= fadd ": "= fsub ", "= fmul ": "= fadd ", "= iadd ": "= isub ", "= ieq ": "= ine "}


def _print_module(mesa: Any, code: bytes, setup: str, passes: str, pipe: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    peer = tool("mesa_peer")
    entry, model = next(iter(peer.entry_points(code).items()))
    shader, _ = mesa.translate(code, entry, peer.STAGES[model])
    mesa.run(shader, setup, peer.STAGES[model] == peer.KERNEL, loop=False)
    dumps = [("spirv_to_nir", mesa.text(shader))]
    for name in filter(None, passes.split(",")):
        mesa.run(shader, name, peer.STAGES[model] == peer.KERNEL, loop=False)
        if (text := mesa.text(shader)) != dumps[-1][1]:
            dumps.append((f"nir_{name}", text))
    pipe.send(dumps)


def dumps_of(mesa: Any, code: bytes, setup: str, passes: str = "") -> list[tuple[str, str]]:
    """The dump after the setup, and one after each pass that changes it, by the name of the pass.

    There are none if Mesa cannot read the module. It may crash, so it has a process of its own.
    """
    forking = multiprocessing.get_context("fork")
    ours, theirs = forking.Pipe(duplex=False)
    child = forking.Process(target=_print_module, args=(mesa, code, setup, passes, theirs))
    child.start()
    theirs.close()
    try:
        return list(ours.recv())
    except EOFError:
        return []
    finally:
        child.join()


def has_block_derefs(shader: nirpy.Shader) -> bool:
    return any(isinstance(i, Deref) and i.modes & BLOCK_MODES for i in shader.instructions())


def complaint(code: bytes, environment: str) -> str:
    layout = ["--scalar-block-layout"] if environment.startswith("vulkan") else []
    command = [program("spirv-val"), "--target-env", environment, *layout, "-"]
    result = subprocess.run(command, input=code, capture_output=True, check=False)
    return result.stderr.decode(errors="replace").partition("\n")[0] if result.returncode else ""


def write(shader: nirpy.Shader, code: bytes, name: Path, out: Path | None) -> tuple[str, str]:
    """The result must be valid for Vulkan if the module is."""
    written = nirpy.dumps(shader, "spv")
    problem = complaint(written, "vulkan1.3")
    if problem and complaint(code, "vulkan1.3"):
        problem = complaint(written, "spv1.6")
    for side, content in (("before", code), ("after", written)) if out and not problem else ():
        assert out is not None
        (out / side / name).parent.mkdir(parents=True, exist_ok=True)
        (out / side / name).write_bytes(content)
    return ("invalid" if problem else "valid"), problem


def blamed(dumps: list[tuple[str, str]], rounds: int) -> tuple[str, str]:
    log = "".join(f"{name}\n{text}" for name, text in dumps)
    (snapshots,) = read_logs([("log", log)], None)
    for step in follow(snapshots, partial(nirpy.compare, rounds=rounds)):
        if step.verdict == "different":
            return step.snapshot.pass_name, step.text
    return "", ""


def blame(dumps: list[tuple[str, str]], rounds: int) -> Iterator[tuple[str, str, str]]:
    name, reason = blamed(dumps, rounds)
    if name:
        yield "blame", "different", f"with no fault planted, {name}: {reason}"
        return
    place = random.Random(dumps[0][1]).randrange(1, len(dumps)) if len(dumps) > 1 else 0
    culprit, text = dumps[place]
    old = max(FAULTS, key=text.rfind)
    if not place or old not in text:
        yield "blame", "quiet, with no place for a fault", ""
        return
    before, _, after = text.rpartition(old)
    planted = [*dumps[:place], (culprit, before + FAULTS[old] + after), *dumps[place + 1 :]]
    name, reason = blamed(planted, rounds)
    outcome = "found" if name == culprit else "different" if name else "unnoticed"
    yield "blame", outcome, f"planted after {culprit}; {name}: {reason}"


def measure(
    dump: str, code: bytes, name: Path, options: argparse.Namespace
) -> Iterator[tuple[str, str, str]]:
    """The outcome of each job, and its reason."""
    module, jobs = nirpy.loads(code), [job for job in options.jobs if job != "blame"]
    try:
        shader = nirpy.loads(dump, types_from=module)
    except nirpy.NirpyError as error:
        yield from ((job, "unread", str(error)) for job in jobs)
        return
    for job in jobs:
        try:
            if job == "write":
                yield job, *write(shader, code, name, options.out)
            elif job == "check":
                result = nirpy.compare(module, shader, rounds=options.rounds)
                yield job, result.verdict, result.describe()
            elif has_block_derefs(shader):
                lowered = nirpy.clone(shader)
                notes = nirpy.optimize(lowered, "lower_ubo_reference").notes
                yield job, "left" if has_block_derefs(lowered) else "lowered", " ".join(notes)
        except nirpy.NirpyError as error:
            yield job, "refused", str(error)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--setup", default="inline", help="Mesa's passes (default: inline)")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS[:3])
    parser.add_argument("--rounds", type=int, default=24, help="of each comparison")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take each Nth module")
    parser.add_argument("--out", type=Path, metavar="FOLDER")
    parser.add_argument("-v", "--verbose", action="store_true", help="explain each miss")
    options = parser.parse_args()
    mesa = tool("mesa_peer").Mesa(mesa_library())
    alarms = 0
    for folder in options.folders:
        totals: dict[str, Counter[str]] = {job: Counter() for job in options.jobs}
        for path in sorted(folder.rglob("*.spv"))[:: options.every]:
            code, name = path.read_bytes(), folder.name / path.relative_to(folder)
            passes = tool("mesa_peer").GROUPS["usual"] if "blame" in options.jobs else ""
            dumps = dumps_of(mesa, code, options.setup, passes)
            results = list(measure(dumps[0][1], code, name, options)) if dumps else []
            results += blame(dumps, options.rounds) if dumps and passes else []
            for job, outcome, reason in results:
                totals[job][outcome] += 1
                is_miss = outcome not in ("lowered", "valid", "same", "found")
                if outcome == "different" or (is_miss and options.verbose):
                    print(f"{name}: {job}: {outcome}: {' '.join(reason.split())}", flush=True)
        for job, counts in totals.items():
            listed = ", ".join([f"{count} {outcome}" for outcome, count in counts.most_common()])
            print(f"{folder.name}, {job}: of {counts.total()} dumps, {listed}", flush=True)
        alarms += sum(counts["different"] for counts in totals.values())
    return 1 if alarms else 0


if __name__ == "__main__":
    sys.exit(main())
