#!/usr/bin/env python3
"""Have Mesa print each module of some folders, and count the dumps that nirpy can take back.

A dump is read with its module's types. It is then lowered by `lower_ubo_reference`, written as
SPIR-V and validated, and compared with its module by the interpreter. With --out, the folders
`before` and `after` there get the pairs of modules, for a comparison on a real driver.
The exit status is 1 if any dump is called different from its module.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from harness import mesa_library, program, tool

import nirpy
from nirpy.ir import Deref
from nirpy.ir.modes import BLOCK_MODES

JOBS = ("lower", "write", "check")


def _print_module(mesa: Any, code: bytes, setup: str, pipe: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    peer = tool("mesa_peer")
    entry, model = next(iter(peer.entry_points(code).items()))
    shader, _ = mesa.translate(code, entry, peer.STAGES[model])
    mesa.run(shader, setup, peer.STAGES[model] == peer.KERNEL, loop=False)
    pipe.send(mesa.text(shader))


def dump_of(mesa: Any, code: bytes, setup: str) -> str:
    """Empty if Mesa cannot read the module. It may crash, so it runs in a process of its own."""
    forking = multiprocessing.get_context("fork")
    ours, theirs = forking.Pipe(duplex=False)
    child = forking.Process(target=_print_module, args=(mesa, code, setup, theirs))
    child.start()
    theirs.close()
    try:
        return str(ours.recv())
    except EOFError:
        return ""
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


def measure(
    dump: str, code: bytes, name: Path, options: argparse.Namespace
) -> Iterator[tuple[str, str, str]]:
    """The outcome of each job, and its reason."""
    module = nirpy.loads(code)
    try:
        shader = nirpy.loads(dump, types_from=module)
    except nirpy.NirpyError as error:
        yield from ((job, "unread", str(error)) for job in options.jobs)
        return
    for job in options.jobs:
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
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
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
            dump = dump_of(mesa, code, options.setup)
            for job, outcome, reason in measure(dump, code, name, options) if dump else ():
                totals[job][outcome] += 1
                is_miss = outcome not in ("lowered", "valid", "same")
                if outcome == "different" or (is_miss and options.verbose):
                    print(f"{name}: {job}: {outcome}: {' '.join(reason.split())}", flush=True)
        for job, counts in totals.items():
            listed = ", ".join([f"{count} {outcome}" for outcome, count in counts.most_common()])
            print(f"{folder.name}, {job}: of {counts.total()} dumps, {listed}", flush=True)
        alarms += totals.get("check", Counter())["different"]
    return 1 if alarms else 0


if __name__ == "__main__":
    sys.exit(main())
