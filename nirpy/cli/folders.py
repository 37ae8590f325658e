"""What the commands share when they work on many files: finding them, and showing progress."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TypeVar

from nirpy.api.engine import run_each, usable_cores
from nirpy.api.formats import InputFormat, input_formats
from nirpy.errors import InputError, NirpyError

_In = TypeVar("_In")
_Out = TypeVar("_Out")

# With this many chunks each, the workers finish within a few percent of each other.
_CHUNKS_PER_JOB = 32
_MAX_CHUNK_SIZE = 16
_BAR_WIDTH = 30


def find_sources(
    inputs: list[str], output: str | None, own: Sequence[InputFormat] = ()
) -> tuple[dict[str, str], list[str]]:
    """Each file, with its name in the output folder, and a message for each unreadable folder.

    The output folder is not searched. Links are followed, unless they lead in a circle.
    """
    suffixes = tuple(dict.fromkeys(format.suffix for format in input_formats(own)))
    found: dict[str, str] = {}
    unreadable: list[str] = []

    def skip(error: OSError) -> None:
        unreadable.append(f"cannot read the folder {error.filename}: {error.strerror}")

    for given in inputs:
        if not os.path.isdir(given):
            found[given] = os.path.basename(given)
            continue
        barred = {given: {os.path.realpath(path) for path in (given, output) if path}}
        for folder, subfolders, names in os.walk(given, onerror=skip, followlinks=True):
            above = barred.pop(folder)
            real = {name: os.path.realpath(os.path.join(folder, name)) for name in subfolders}
            subfolders[:] = sorted(name for name in subfolders if real[name] not in above)
            barred.update({os.path.join(folder, n): above | {real[n]} for n in subfolders})
            inside = os.path.relpath(folder, given)
            for name in sorted(names):
                if name.lower().endswith(suffixes):
                    found[os.path.join(folder, name)] = os.path.normpath(os.path.join(inside, name))
    if not found:
        nothing = f"there is no {', '.join(suffixes)} file in {', '.join(inputs)}"
        raise InputError(unreadable[0] if unreadable else nothing)
    return found, unreadable


@contextmanager
def each_file(
    work: Callable[[_In], _Out],
    files: Sequence[_In],
    args: argparse.Namespace,
    time_limit: float | None = None,
    memory_limit: int | None = None,
) -> Iterator[Iterator[tuple[_In, _Out | NirpyError]]]:
    """`run_each` as `-j` asks. On a terminal, a bar shows whenever the caller is waiting."""
    jobs = min(args.jobs or usable_cores(), len(files))
    size = min(len(files) // (jobs * _CHUNKS_PER_JOB) + 1, _MAX_CHUNK_SIZE)
    results = run_each(
        work, files, jobs=jobs, chunk_size=size, time_limit=time_limit, memory_limit=memory_limit
    )
    has_bar = sys.stderr.isatty() and not args.quiet

    def draw(bar: str) -> None:
        if has_bar:
            print(f"\r\x1b[K{bar}", end="", file=sys.stderr, flush=True)

    def with_bar() -> Iterator[tuple[_In, _Out | NirpyError]]:
        for done, result in enumerate(results, 1):
            draw("")
            yield result
            draw(f"[{'#' * (done * _BAR_WIDTH // len(files)):{_BAR_WIDTH}}] {done}/{len(files)}")

    try:
        with closing(results):
            yield with_bar()
    finally:
        draw("")
