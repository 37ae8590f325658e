#!/usr/bin/env python3
"""Compare the machine code of folders of SPIR-V with no optimizer, spirv-opt -O and nirpy.

Mesa's AMD compiler gives the figures, and needs no GPU. Each is a geometric mean, over modules, of
the ratio to no optimizer. A module is hurt if fewer subgroups fit on the GPU at once, or if it has
over 2% more instructions together with a higher estimated cost.
"""

from __future__ import annotations

import argparse
import functools
import hashlib
import json
import os
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from harness import Bench, Failed, Missing, program, run, tool
from optimizers import run_nirpy, run_spirv_opt

import nirpy

Stats = dict[str, int]
Optimizer = Callable[[bytes], bytes]

INSTRUCTIONS, COST, OCCUPANCY = "Instructions", "Inverse Throughput", "Subgroups per SIMD"
MEANS = {"instructions": INSTRUCTIONS, "cost": COST, "registers": "VGPRs"}
DETAILS = {**MEANS, "occupancy": OCCUPANCY, "scratch": "Scratch size"}
NOISE = 1.02
COMPILE_SECONDS = 120


class Change(NamedTuple):
    """One module's statistics without and with an optimizer."""

    name: str
    before: Stats
    after: Stats

    def ratio(self, stat: str) -> float:
        return max(self.after[stat], 1) / max(self.before[stat], 1)

    def is_hurt(self) -> bool:
        return self.ratio(OCCUPANCY) < 1 or (
            self.ratio(INSTRUCTIONS) > NOISE and self.ratio(COST) > 1
        )

    def is_helped(self) -> bool:
        return not self.is_hurt() and Change(self.name, self.after, self.before).is_hurt()


class Cache:
    """Results of the driver and of spirv-opt, in files named by a hash of their input."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def file(self, kind: str, code: bytes, make: Callable[[], bytes]) -> Path:
        path = self.folder / hashlib.sha256(kind.encode() + code).hexdigest()
        if not path.exists():
            partial = path.with_suffix(f".{os.getpid()}")  # other runs may share the folder
            partial.write_bytes(make())
            partial.replace(path)
        return path


class Gpu:
    """The driver's statistics for a module, or its reason for giving none."""

    def __init__(self, family: str, cache: Cache) -> None:
        self.stats, self.cache = tool("gpu_stats"), cache
        self.driver = self.stats.Driver(family)
        vk = self.stats.vk
        instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(), None)
        devices = map(vk.vkGetPhysicalDeviceProperties, vk.vkEnumeratePhysicalDevices(instance))
        self.identity = f"{family} {sorted(device.driverVersion for device in devices)}"

    def measure(self, code: bytes) -> Stats | str:
        def compile_module() -> bytes:
            module = self.cache.file("module", code, lambda: code)
            result = self.stats.measure(self.driver, [module], 1, COMPILE_SECONDS)
            module.unlink(missing_ok=True)
            return json.dumps(result).encode()

        found: Stats | str = json.loads(
            self.cache.file(self.identity, code, compile_module).read_bytes()
        )
        return found


def optimizers(options: argparse.Namespace, cache: Cache) -> dict[str, Optimizer]:
    def ours(passes: str, code: bytes) -> bytes:
        return run_nirpy(code, passes)[0]

    def theirs(version: str, code: bytes) -> bytes:
        return cache.file(version, code, lambda: run_spirv_opt(code)[0]).read_bytes()

    found: dict[str, Optimizer] = {}
    if not options.no_peer:
        found["spirv-opt -O"] = functools.partial(theirs, run([program("spirv-val"), "--version"]))
    for passes in options.passes or ["O", "Ofast"]:
        found[f"nirpy {passes}"] = functools.partial(ours, passes)
    return found


def compare_folder(
    bench: Bench, gpu: Gpu, folder: Path, tools: dict[str, Optimizer], options: argparse.Namespace
) -> int:
    """Print a folder's tables. Returns how many of nirpy's results the driver did not compile."""
    changes: dict[str, list[Change]] = {label: [] for label in tools}
    skipped: Counter[str] = Counter()
    failures = 0
    for path in sorted(folder.rglob(options.match))[:: options.every]:
        name, code = str(path.relative_to(folder)), path.read_bytes()
        before = gpu.measure(code)
        if isinstance(before, str):
            skipped[before] += 1
            continue
        for label, optimize in tools.items():
            try:
                after = gpu.measure(optimize(code))
            except (Failed, nirpy.NirpyError) as error:
                after = str(error)
            if isinstance(after, str):
                print(f"{label} fails on {name}: {after}", file=sys.stderr)
                failures += label.startswith("nirpy")
            else:
                changes[label].append(Change(name, before, after))
    header = ["optimizer", "modules", *MEANS, "helped", "hurt"]
    rows = [summary(label, found) for label, found in changes.items() if found]
    bench.table(f"{folder.name} on {options.family}, against no optimizer", header, rows)
    for reason, count in skipped.most_common():
        print(f"\nSkipped {count}: {reason}")
    for label, found in changes.items():
        if label.startswith("nirpy"):
            list_worst(bench, f"{folder.name}: the most hurt by {label}", found, options.worst)
    return failures


def summary(label: str, changes: list[Change]) -> list[object]:
    means = (geometric_mean(change.ratio(stat) for change in changes) for stat in MEANS.values())
    hurt, helped = sum(map(Change.is_hurt, changes)), sum(map(Change.is_helped, changes))
    share = f"{hurt} ({hurt / len(changes):.1%})"
    return [label, len(changes), *(f"{mean:.4f}" for mean in means), helped, share]


def list_worst(bench: Bench, title: str, changes: list[Change], count: int) -> None:
    """The hurt modules first, then those that only grew."""
    grown = [change for change in changes if change.is_hurt() or change.ratio(INSTRUCTIONS) > 1]
    grown.sort(key=lambda change: (not change.is_hurt(), -change.ratio(INSTRUCTIONS)))
    rows = [
        [
            change.name,
            *(f"{change.before[stat]} → {change.after[stat]}" for stat in DETAILS.values()),
            "yes" if change.is_hurt() else "no",
        ]
        for change in grown[:count]
    ]
    if rows:
        bench.table(title, ["module", *DETAILS, "hurt"], rows)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER")
    add("-p", "--passes", action="append", help="a preset or a pipeline; default: O and Ofast")
    add("--family", default="navi21", help="the GPU, such as navi31; default: navi21")
    add("--match", default="*.spv", metavar="GLOB", help="only these files; default: *.spv")
    add("--every", type=int, default=1, metavar="N", help="only every Nth module")
    add("--worst", type=int, default=10, metavar="N", help="list this many; default: 10")
    add("--no-peer", action="store_true", help="leave spirv-opt out")
    add("--cache", type=Path, default=Path("build/machine-code"), metavar="DIR")
    add("--json", type=Path, metavar="FILE", help="also write the tables here")
    options = parser.parse_args()
    if options.every < 1 or not all(folder.is_dir() for folder in options.folders):
        parser.error("expected folders, and an --every of 1 or more")
    cache = Cache(options.cache)
    bench = Bench(options.cache, repeat=1, quick=False, plot=None)
    try:
        gpu, tools = Gpu(options.family, cache), optimizers(options, cache)
        failures = sum(compare_folder(bench, gpu, f, tools, options) for f in options.folders)
    except Missing as why:
        sys.exit(f"cannot measure: {why}")
    if options.json:
        options.json.write_text(json.dumps(bench.tables, indent=1) + "\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
