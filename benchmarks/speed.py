"""The time and memory of whole compilations, from SPIR-V bytes to SPIR-V bytes."""

from __future__ import annotations

import itertools
import math
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness import (
    SHADER_SUITES,
    Bench,
    Failed,
    Missing,
    ratio,
    run_script,
    spirv_opt_library,
    tool,
)
from optimizers import OPTIMIZERS

from nirpy import NirpyError

SIZES = {
    "mixed": (1000, 10000, 100000),
    "stores": (1000, 10000),
    "elements": (1000, 10000),
    "nested": (100, 1000),
    "loops": (100, 1000),
}
QUICK_SIZES = {"mixed": (200, 2000), **dict.fromkeys(list(SIZES)[1:], (5, 50))}


class Cost(NamedTuple):
    seconds: float
    peak_mib: float
    heap_mib: float  # nirpy only


class Point(NamedTuple):
    name: str
    instructions: int
    costs: dict[str, Cost]


def suites(bench: Bench) -> None:
    """CPU time on the test suites, the application shaders and the modules of --modules"""
    count = tool("measure_spirv_opt").count
    rows = []
    own = ["your modules"] * (bench.modules is not None)
    for name, paths in bench.suites(*SHADER_SUITES, "piglit-cl", "applications", *own).items():
        modules = [path.read_bytes() for path in paths]
        if name in own:
            modules = _taken_by_both(bench, modules)
        seconds = dict.fromkeys(OPTIMIZERS, 0.0)
        for code, (who, optimize) in itertools.product(modules, OPTIMIZERS.items()):
            seconds[who] += min(optimize(code)[1] for _ in range(bench.repeat))
        rows.append([name, sum(count(code).instructions for code in modules), *seconds.values()])
    shaders = [row[1:] for row in rows if row[0] in SHADER_SUITES]
    if len(shaders) == len(SHADER_SUITES):
        rows.insert(0, ["the three shader suites", *map(sum, zip(*shaders))])
    header = ["input", "instructions", "nirpy s", "spirv-opt s", "ratio"]
    bench.table("CPU time on small modules", header, [[*row, ratio(*row[2:])] for row in rows])


def _taken_by_both(bench: Bench, modules: list[bytes]) -> list[bytes]:
    taken = []
    for code in modules:
        with suppress(Failed, NirpyError):
            for optimize in OPTIMIZERS.values():
                optimize(code)
            taken.append(code)
    if len(taken) < len(modules):
        bench.skip(f"{len(modules) - len(taken)} modules", Failed("an optimizer refuses them"))
    return taken


def shapes(bench: Bench) -> None:
    """CPU time and peak memory on generated shaders, their growth, and the plot"""
    spirv_opt_library()
    sizes = QUICK_SIZES if bench.quick else SIZES
    series = {shape: [_point(bench, f"{shape}:{n}") for n in sizes[shape]] for shape in sizes}
    rows = []
    for point in itertools.chain(*series.values()):
        ours, theirs = point.costs.values()
        times = [ours.seconds, theirs.seconds, ratio(ours.seconds, theirs.seconds)]
        rows.append([point.name, point.instructions, *times, ours.peak_mib, theirs.peak_mib])
    largest = [points[-1] for shape, points in series.items() if shape != "mixed"]
    totals = [sum(point.costs[who].seconds for point in largest) for who in OPTIMIZERS]
    size = sum(point.instructions for point in largest)
    rows.append(["the largest but mixed, together", size, *totals, ratio(*totals), "-", "-"])
    header = ["input", "instructions", "nirpy s", "spirv-opt s", "ratio"]
    bench.table("Generated shaders", [*header, "nirpy MiB", "spirv-opt MiB"], rows)
    _growth(bench, series)
    if bench.plot is not None:
        try:
            _draw(series, bench.plot)
        except Missing as why:
            bench.skip("the plot", why)


def _point(bench: Bench, name: str) -> Point:
    module, warm_up = bench.generated(name), bench.generated("mixed:150")
    worker = Path(__file__).with_name("optimizers.py")
    costs = {}
    for who in OPTIMIZERS:
        try:
            costs[who] = Cost(**run_script(worker, who, module, warm_up, bench.repeat))
        except Failed as why:
            if who == "nirpy":
                raise
            bench.skip(f"{who} on {name}", why)  # it can run out of memory
            costs[who] = Cost(math.nan, math.nan, math.nan)
    return Point(name, tool("measure_spirv_opt").count(module.read_bytes()).instructions, costs)


def _growth(bench: Bench, series: dict[str, list[Point]]) -> None:
    rows = []
    for points in series.values():
        for small, large in itertools.pairwise(points):
            row = [f"{small.name} to {large.name}", ratio(large.instructions, small.instructions)]
            ours, theirs = (map(ratio, large.costs[who], small.costs[who]) for who in OPTIMIZERS)
            rows.append([*row, *ours, *list(theirs)[:2]])
    header = ["nirpy time", "nirpy peak", "nirpy heap", "spirv-opt time", "spirv-opt peak"]
    bench.table("Growth for ten times the input", ["step", "instructions", *header], rows)


def _draw(series: dict[str, list[Point]], path: Path) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise Missing("matplotlib is not installed") from error
    figure = Figure(figsize=(2.3 * len(series), 3.2), layout="constrained")
    panels = figure.subplots(1, len(series), sharex=True, sharey=True)
    for panel, (shape, points) in zip(panels, series.items()):
        sizes = [point.instructions for point in points]
        for who, style in zip(OPTIMIZERS, ("o-", "s--")):
            panel.loglog(sizes, [point.costs[who].seconds for point in points], style, label=who)
        panel.set_title(shape)
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("CPU seconds")
    panels[0].legend()
    figure.supxlabel("SPIR-V instructions in the input", fontsize="medium")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)
    print(f"\nDrew {path}")
