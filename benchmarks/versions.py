"""The readers of text and the Metal writer, beside another version of nirpy.

As a script, it times one job on some files with the nirpy that its Python imports:

    versions.py metal|dumps FILE...
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from harness import QUICK_MODULES, SHARED, Bench, Missing, ratio, run

import nirpy


def _to_metal(data: bytes) -> object:
    shader = nirpy.loads(data)
    nirpy.optimize(shader)
    return nirpy.dumps(shader, "msl")


_JOBS: dict[str, tuple[str, str, Callable[[bytes], object]]] = {
    "metal": ("WGSL to Metal, with -O", "corpus/wgsl/*.wgsl", _to_metal),
    "dumps": ("reading Mesa's dumps", "corpus/nir/*/*.nir", nirpy.loads_all),
}


def versions(bench: Bench) -> None:
    """WGSL to Metal and reading Mesa's dumps, beside the nirpy of --peer"""
    if bench.peer is None:
        raise Missing("--peer names no other Python with nirpy")
    # Isolated, so that PYTHONPATH cannot give the peer our nirpy. So it needs telling of `harness`.
    script = Path(__file__).resolve()
    start = f"import sys; sys.path.append({str(script.parent)!r}); import versions; versions.main()"
    pythons = [[sys.executable, script], [bench.peer, "-I", "-c", start]]
    rows = []
    for job, (title, pattern, _) in _JOBS.items():
        paths = sorted(SHARED.glob(pattern))[: QUICK_MODULES if bench.quick else None]
        if not paths:
            raise Missing(f"there is no {SHARED / pattern}")
        rounds = [
            [json.loads(run([*python, job, *paths])) for python in pythons]
            for _ in range(bench.repeat)
        ]
        both = [path for path in rounds[0][0] if path in rounds[0][1]]
        ours, theirs = (
            sum(min(times[path] for times in side) for path in both) for side in zip(*rounds)
        )
        rows.append([title, len(both), ours * 1e3, theirs * 1e3, ratio(theirs, ours)])
    bench.table("Beside another version", ["work", "files", "ms", "peer ms", "speed-up"], rows)


def main() -> None:
    """The second round counts, as the first imports. A file that is refused is left out."""
    job, *paths = sys.argv[1:]
    seconds = {}
    for path in paths * 2:
        data, start = Path(path).read_bytes(), time.process_time()
        try:
            _JOBS[job][2](data)
        except nirpy.NirpyError:
            continue
        seconds[path] = time.process_time() - start
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
