"""Shaders whose specialization constants are frozen before they are optimized."""

from __future__ import annotations

import ctypes
import statistics
import time
from pathlib import Path

from harness import ROOT, Bench, Failed, Missing, compile_shader, ratio, spirv_opt_library, tool

import nirpy

# Without the second, spirv-opt leaves all that is computed from the constants unfolded.
_FLAGS = ["--freeze-spec-const", "--fold-spec-const-op-composite", "-O"]


def frozen(bench: Bench) -> None:
    """size and CPU time with specialization constants frozen, on any folder of modules"""
    count = tool("measure_spirv_opt").count
    rows = []
    for path in _modules(bench):
        code, values = path.read_bytes(), path.with_suffix(".constants")
        if not nirpy.reflect(nirpy.loads(code)).specialization_constants:
            continue
        given = [f"--set-spec-const-default-value={values.read_text()}"] if values.exists() else []
        row: list[float] = []
        try:
            for optimize in (_nirpy, _spirv_opt):
                runs = [optimize(code, [*given, *_FLAGS]) for _ in range(bench.repeat)]
                row += [count(runs[0][0]).instructions, min(seconds for _, seconds in runs)]
        except Failed as why:
            bench.skip(path.name, why)
        else:
            rows.append(row)
    if not rows:
        raise Missing("no module has a specialization constant")
    table = []
    for measure, column in (("instructions", 0), ("CPU seconds", 1)):
        ours, theirs = [row[column] for row in rows], [row[column + 2] for row in rows]
        median = statistics.median(mine / other for mine, other in zip(ours, theirs))
        totals = sum(ours), sum(theirs)
        table.append([measure, len(rows), *totals, ratio(*totals), ratio(median, 1)])
    header = ["measure", "modules", "nirpy", "spirv-opt", "ratio", "median ratio"]
    bench.table("Frozen specialization constants", header, table)


def _modules(bench: Bench) -> list[Path]:
    if bench.modules is not None:
        return bench.own_modules()
    return [compile_shader(ROOT / "examples/cmake/box.comp", bench.folder / "box.spv")]


def _nirpy(code: bytes, flags: list[str]) -> tuple[bytes, float]:
    start = time.process_time()
    return nirpy.spirv_opt(code, *flags), time.process_time() - start


def _spirv_opt(code: bytes, flags: list[str]) -> tuple[bytes, float]:
    peer, library = tool("measure_spirv_opt"), ctypes.CDLL(str(spirv_opt_library()))
    library.spvOptimizerRegisterPassFromFlag.restype = ctypes.c_bool

    def register(optimizer: ctypes.c_void_p) -> None:
        if not all(library.spvOptimizerRegisterPassFromFlag(optimizer, f.encode()) for f in flags):
            raise Failed("spirv-opt refused the values")

    library.spvOptimizerRegisterPerformancePasses = register  # the script's call for `-O`
    result = peer.run_library(library, code, validate=True)
    if result.code is None:
        raise Failed("spirv-opt refused the module")
    return result.code, result.seconds
