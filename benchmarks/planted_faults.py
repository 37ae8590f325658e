#!/usr/bin/env python3
"""For each planted fault: time bisection and reduction on a shader of about 1,000 instructions."""

import argparse
import runpy
import time
from itertools import count
from pathlib import Path

from nirpy.api.registry import build_pipeline
from nirpy.debug.reduce_failure import reduce
from nirpy.testing import generate_shader

PLANTED = runpy.run_path(str(Path(__file__).parents[1] / "tests/properties/planted_faults.py"))


def measure(name):
    faulty = PLANTED["plant"](name)
    # A pass of -O is looked for in the whole of it.
    in_preset = faulty.name in [found.name for found in build_pipeline("O").passes]
    pipeline = "O" if in_preset else faulty.name
    for seed in count():
        shader = generate_shader(seed, size=1100)
        is_in_range = 900 <= shader.instruction_count() <= 1200
        if is_in_range and PLANTED["shows"](faulty, shader, pipeline):
            break
    started = time.process_time()
    found = reduce(shader, pipeline, passes=[faulty])
    seconds = time.process_time() - started
    tells = PLANTED["tells_apart"](found, faulty)
    sizes = f"{shader.instruction_count()} -> {found.shader.instruction_count()}"
    rewrite = f"{found.culprit.pass_name}: {found.culprit.what}"
    print(
        f"| {name} | {pipeline} | {seed} | {sizes} | {seconds:.1f} | {tells} | {rewrite} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", default=list(PLANTED["FAULTS"]))
    faults = parser.parse_args().faults
    print(
        "| Fault | Pipeline | Seed | Instructions | CPU seconds | Test tells them apart | Named |"
    )
    print("|---|---|--:|--:|--:|---|---|")
    for name in faults:
        measure(name)


if __name__ == "__main__":
    main()
