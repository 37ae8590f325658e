#!/usr/bin/env python3
"""What ten times the input costs, from reading through the passes to writing, shape by shape.

Machine instructions are counted by callgrind, and memory is the heap at its height. It measures
the nirpy that this Python imports, and exits with 1 if either grows more than 13 times.
"""

from __future__ import annotations

import argparse
import fnmatch
import gc
import os
import re
import sys
import tempfile
from pathlib import Path
from types import FrameType
from typing import Any

from growth_shapes import SHAPES, Shape
from harness import Bench, Failed, Missing, peak_heap, program, run

import nirpy

FACTOR = 10
ALLOWED = 13
_WARM_UP_SIZE = 4
_MARKER = "getloadavg"  # a C function that nothing else calls


def compile_shape(shape: Shape, source: str | bytes) -> int:
    """The bytes written."""
    shader = nirpy.loads(source)
    nirpy.optimize(shader, shape.pipeline)
    return sum(len(nirpy.dumps(shader, format)) for format in shape.formats)


def sources(shape: Shape, size: int | None) -> list[str | bytes]:
    """The small input and the large one, once all that they need has been imported."""
    compile_shape(shape, shape.make(_WARM_UP_SIZE))
    size = size or shape.size
    return [shape.make(size), shape.make(size * FACTOR)]


def peak_bytes(shape: Shape, source: str | bytes) -> int:
    return peak_heap(lambda: compile_shape(shape, source))


def lines_run(shape: Shape, source: str | bytes) -> int:
    count = 0

    def trace(frame: FrameType, event: str, argument: object) -> Any:
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    compile_shape(shape, source)
    sys.settrace(None)
    return count


def run_between_markers(names: list[str], size: int | None) -> None:
    for name in names:
        for source in sources(SHAPES[name], size):
            gc.collect()
            os.getloadavg()
            compile_shape(SHAPES[name], source)
            os.getloadavg()


def machine_instructions(names: list[str], size: int | None) -> list[int]:
    """Two counts for each shape. Callgrind writes a file at each marker, all in one process."""
    with tempfile.TemporaryDirectory() as folder:
        counter = [program("valgrind"), "--tool=callgrind", f"--dump-before={_MARKER}"]
        counter.append(f"--callgrind-out-file={folder}/counts")
        run([*counter, sys.executable, __file__, "--marked", f"--size={size or 0}", *names])
        dumps = [Path(folder, f"counts.{2 * n + 2}").read_text() for n in range(2 * len(names))]
    return [int(re.findall(r"(?m)^totals: (\d+)", dump)[0]) for dump in dumps]


def measure(names: list[str], size: int | None, by_lines: bool) -> int:
    runs = [(SHAPES[name], source) for name in names for source in sources(SHAPES[name], size)]
    if by_lines:
        costs = {"Lines": [lines_run(*each) for each in runs]}
    else:
        heap = [peak_bytes(*each) for each in runs]
        costs = {"Instructions": machine_instructions(names, size), "Heap bytes": heap}
    header = ["Shape", "Larger size"]
    rows: list[list[object]] = [[name, (size or SHAPES[name].size) * FACTOR] for name in names]
    worst = 0.0
    for what, counts in costs.items():
        header += [f"{what}, millions", "Growth"]
        for row, small, large in zip(rows, counts[::2], counts[1::2]):
            row += [large / 1e6, large / small]
            worst = max(worst, large / small)
    Bench(Path(), 1, False, None).table("Ten times the input", header, rows)
    return int(worst > ALLOWED)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="shapes: " + " ".join(SHAPES))
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help="or a pattern; default: all")
    parser.add_argument("--size", type=int, metavar="N", help="the smaller size, for every shape")
    parser.add_argument(
        "--lines", action="store_true", help="only count lines of interpreted Python"
    )
    parser.add_argument("--marked", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    names: list[str] = []
    for pattern in options.shapes or ["*"]:
        names += fnmatch.filter(SHAPES, pattern) or parser.error(f"there is no shape {pattern}")
    if options.marked:
        run_between_markers(names, options.size)
        return 0
    try:
        return measure(names, options.size, options.lines)
    except (Missing, Failed) as why:
        parser.exit(2, f"{why}\n")


if __name__ == "__main__":
    sys.exit(main())
