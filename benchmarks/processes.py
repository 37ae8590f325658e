"""The time of `nirpy opt` as a whole process."""

from __future__ import annotations

import os
import resource
import shutil
import sys
import time
from collections.abc import Sequence

from harness import (
    SHADER_SUITES,
    Bench,
    Failed,
    Missing,
    compile_shader,
    nirpy_command,
    program,
    ratio,
    run,
)

_SMALL_SHADER = """\
#version 450
layout(binding = 0) uniform Tint { vec4 tint; };
layout(binding = 1) uniform sampler2D picture;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
void main() {
    vec4 texel = texture(picture, uv);
    if (texel.a < 0.5) discard;
    colour = texel * tint;
}
"""


def _seconds(command: Sequence[object]) -> tuple[float, float]:
    """CPU time and elapsed time."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    run(command)
    elapsed, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, elapsed


def _best_in_turns(commands: Sequence[Sequence[object]], rounds: int) -> list[list[float]]:
    """Taking turns lets a busy spell of the machine fall on all the commands alike."""
    times = [[_seconds(command) for command in commands] for _ in range(rounds)]
    return [[min(clock) for clock in zip(*runs)] for runs in zip(*times)]


def _drop_in() -> list[str]:
    return nirpy_command("nirpy-spirv-opt", "nirpy.cli.spirv_opt")


def startup(bench: Bench) -> None:
    """both commands on a small module, beside an empty Python program"""
    source = bench.folder / "small.frag"
    source.write_text(_SMALL_SHADER)
    module = compile_shader(source, source.with_suffix(".spv"))
    arguments = ["-O", module, "-o", bench.folder / "small.out.spv"]
    commands = {
        "an empty program": [sys.executable, "-c", "pass"],
        "nirpy opt": [*nirpy_command(), "opt", *arguments],
        "nirpy-spirv-opt": [*_drop_in(), *arguments],
    }
    best = _best_in_turns(list(commands.values()), bench.repeat * (1 if bench.quick else 5))
    rows = [
        [name, cpu * 1e3, ratio(cpu, best[0][0]), elapsed * 1e3, ratio(elapsed, best[0][1])]
        for name, (cpu, elapsed) in zip(commands, best)
    ]
    bench.table("Start-up", ["command", "CPU ms", "CPU ratio", "elapsed ms", "elapsed ratio"], rows)


def builds(bench: Bench) -> None:
    """one process for each module of --modules, as in a build, beside spirv-opt"""
    commands = {
        "spirv-opt": [program("spirv-opt")],
        "nirpy opt": [*nirpy_command(), "opt"],
        "nirpy-spirv-opt": _drop_in(),
    }
    times = []
    for module in bench.own_modules() if bench.modules else bench.applications():
        arguments = ["-O", module, "-o", bench.folder / "build.out.spv"]
        lines = [[*command, *arguments] for command in commands.values()]
        try:
            times.append([cpu for cpu, _ in _best_in_turns(lines, bench.repeat)])
        except Failed as why:
            bench.skip(module.name, why)
    totals = [sum(column) for column in zip(*times)]
    rows = [[name, len(times), cpu, ratio(cpu, totals[0])] for name, cpu in zip(commands, totals)]
    bench.table("One process for each module", ["command", "modules", "CPU s", "ratio"], rows)


def jobs(bench: Bench) -> None:
    """nirpy opt -j 2 beside -j 1, over the corpus"""
    if (os.cpu_count() or 1) < 2:
        raise Missing("this machine has one core")
    inputs = bench.folder / "batch"
    shutil.rmtree(inputs, ignore_errors=True)
    count = 0
    for suite in (*SHADER_SUITES, "piglit-cl"):
        (inputs / suite).mkdir(parents=True)
        for module in bench.corpus(suite):
            (inputs / suite / module.name).write_bytes(module.read_bytes())
            count += 1
    command = [*nirpy_command(), "opt", inputs, "-q", "--emit", "spv", "-o", f"{inputs}-out"]
    best = _best_in_turns([[*command, "-j", 1], [*command, "-j", 2]], bench.repeat)
    rows = [
        [f"-j {number}", count, elapsed, cpu, ratio(best[0][1], elapsed)]
        for number, (cpu, elapsed) in enumerate(best, 1)
    ]
    bench.table("Parallel jobs", ["jobs", "modules", "elapsed s", "CPU s", "speed-up"], rows)
