"""nirpy and spirv-opt as functions from bytes to bytes. Both validate, and both say their CPU time.

As a script, it measures one of them on one module in a process of its own, for the peak memory:

    optimizers.py nirpy|spirv-opt MODULE WARM_UP_MODULE REPEAT
"""

from __future__ import annotations

import ctypes
import functools
import gc
import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

from harness import Failed, peak_heap, spirv_opt_library, tool


def run_nirpy(code: bytes, passes: str = "O") -> tuple[bytes, float]:
    import nirpy  # here, so that it is no part of spirv-opt's memory

    start = time.process_time()
    shader = nirpy.loads(code)
    nirpy.optimize(shader, passes)
    return nirpy.dumps(shader, "spv"), time.process_time() - start


def run_spirv_opt(code: bytes) -> tuple[bytes, float]:
    result = tool("measure_spirv_opt").run_library(_library(), code, validate=True)
    if result.code is None:
        raise Failed("spirv-opt refused the module")
    return result.code, result.seconds


OPTIMIZERS: dict[str, Callable[[bytes], tuple[bytes, float]]] = {
    "nirpy": run_nirpy,
    "spirv-opt": run_spirv_opt,
}


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(spirv_opt_library()))


def _peak_mib() -> float:
    """Not `ru_maxrss`, which starts from the peak of the parent process."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def main(name: str, module: str, warm_up: str, repeat: str) -> None:
    optimize, code = OPTIMIZERS[name], Path(module).read_bytes()
    optimize(Path(warm_up).read_bytes())
    heap = peak_heap(lambda: optimize(code)) / 2**20 if optimize is run_nirpy else 0.0
    seconds = optimize(code)[1]
    peak = _peak_mib()
    for _ in range(int(repeat) - 1):
        gc.collect()
        seconds = min(seconds, optimize(code)[1])
    print(json.dumps({"seconds": seconds, "peak_mib": peak, "heap_mib": heap}))


if __name__ == "__main__":
    main(*sys.argv[1:])
