#!/usr/bin/env python3
"""Measure nirpy and its peers on the same inputs, and print the figures as Markdown tables.

It measures the nirpy that this Python imports. Times are CPU time, the best of --repeat runs.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import platform
import sys
import tempfile
from pathlib import Path

import processes
import quality
import speed
import stages
import variants
import versions
from harness import Bench, Failed, Missing, nirpy_command, program, run

import nirpy

SECTIONS = {
    section.__name__: section
    for section in (
        quality.quality,
        speed.suites,
        speed.shapes,
        variants.frozen,
        stages.forwarding,
        stages.text,
        stages.wgsl,
        versions.versions,
        processes.startup,
        processes.builds,
        processes.jobs,
    )
}


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:12}{section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"sections:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="default: all")
    parser.add_argument("--repeat", type=int, default=3, metavar="N", help="default: 3")
    parser.add_argument("--quick", action="store_true", help="tiny inputs, to see that it all runs")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw time against size here")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the tables here")
    parser.add_argument("--work", type=Path, metavar="DIR", help="keep the built inputs here")
    parser.add_argument("--modules", type=Path, metavar="DIR", help="SPIR-V of your own")
    parser.add_argument("--peer", type=Path, metavar="PYTHON", help="one with another nirpy")
    parser.set_defaults(plot=Path("build/time-against-size.svg"))
    options = parser.parse_intermixed_args()
    for name in options.sections:
        if name not in SECTIONS:
            parser.error(f"there is no section {name}; choose from {', '.join(SECTIONS)}")
    if options.repeat < 1:
        parser.error("--repeat must be at least 1")
    return options


def describe_setup() -> str:
    parts = [run([*nirpy_command(), "--version"]).strip(), f"Python {platform.python_version()}"]
    with contextlib.suppress(Missing):
        parts.append(" ".join(run([program("spirv-val"), "--version"]).split()[:2]))
    return ", ".join([*parts, f"{os.cpu_count()} {platform.machine()} cores"])


def main() -> int:
    options = parse_arguments()
    setup = describe_setup()
    print(f"# {setup}")
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.work or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        bench = Bench(folder, options.repeat, options.quick, options.plot, options.modules)
        bench.peer = options.peer
        for name in options.sections or SECTIONS:
            try:
                SECTIONS[name](bench)
            except Missing as why:
                bench.skip(name, why)
            except (Failed, nirpy.NirpyError) as error:
                print(f"\n{name} failed: {error}", file=sys.stderr)
                failures += 1
    if options.json:
        report = {"setup": setup, "tables": bench.tables, "skipped": bench.skipped}
        options.json.write_text(json.dumps(report, indent=1) + "\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
