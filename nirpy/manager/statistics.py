"""Count what is in a shader, and what each pass does to it."""

from __future__ import annotations

from collections import Counter
from time import perf_counter

import attrs

from nirpy.ir import Instr, Intrinsic, Shader
from nirpy.ir.modes import SHADER_TEMP
from nirpy.manager.observer import Observer
from nirpy.manager.protocol import Context
from nirpy.manager.results import Counts, PassStatistics, Statistics

_MEMORIES = "deref ubo ssbo push_constant shared global global_constant scratch constant".split()
_LOADS = frozenset(f"load_{memory}" for memory in _MEMORIES)
_STORES = frozenset(f"store_{memory}" for memory in _MEMORIES)


def is_load(instr: Instr) -> bool:
    return isinstance(instr, Intrinsic) and instr.op.name in _LOADS


def count(shader: Shader) -> Counts:
    ops = Counter(instr.op.name for instr in shader.instructions() if isinstance(instr, Intrinsic))
    private = [variable for variable in shader.variables if variable.mode == SHADER_TEMP]
    return Counts(
        instructions=shader.instruction_count(),
        loads=sum(ops[name] for name in _LOADS),
        stores=sum(ops[name] for name in _STORES),
        copies=ops["copy_deref"] + ops["memcpy_deref"],
        temporaries=len(private) + sum(len(function.locals) for function in shader.functions),
        functions=len(shader.functions),
    )


class StatisticsCollector(Observer):
    """It must be the last observer, or it would time the others too."""

    def __init__(self) -> None:
        self._passes: dict[str, PassStatistics] = {}
        self._started = self._seconds = 0.0
        self._size = self._rewrites = 0

    def start(self, context: Context) -> None:
        self._before = count(context.shader)
        self._size = self._before.instructions

    def before(self, name: str, context: Context) -> None:
        self._rewrites = context.rewrites
        self._started = perf_counter()

    def ran(self, name: str, context: Context, progress: bool) -> None:
        self._seconds = perf_counter() - self._started

    def after(self, name: str, context: Context, changed: bool) -> None:
        size = context.shader.instruction_count() if changed else self._size
        total = self._passes.get(name) or PassStatistics(name, 0, 0, 0, 0, 0.0)
        self._passes[name] = attrs.evolve(
            total,
            runs=total.runs + 1,
            changes=total.changes + changed,
            rewrites=total.rewrites + context.rewrites - self._rewrites,
            growth=total.growth + size - self._size,
            seconds=total.seconds + self._seconds,
        )
        self._size = size

    def statistics(self, shader: Shader, validation_seconds: float) -> Statistics:
        passes = tuple(self._passes.values())
        return Statistics(self._before, count(shader), passes, validation_seconds)
