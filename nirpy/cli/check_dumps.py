"""The part of `nirpy check` that reads Mesa's dumps, alone or beside the module they came from."""

from __future__ import annotations

import argparse

from nirpy.api.dump_types import known_types
from nirpy.api.formats import give_rows
from nirpy.api.recognition import decode
from nirpy.cli.options import overrides_from, types_from
from nirpy.cli.streams import name_of
from nirpy.debug.history import Judge, follow, histories
from nirpy.errors import InputError
from nirpy.formats.text import Snapshot, read_logs
from nirpy.interp.report import count
from nirpy.ir import Shader


def read_snapshots(
    logs: list[tuple[str, bytes]], module: tuple[str, Shader] | None, args: argparse.Namespace
) -> list[list[Snapshot]]:
    """A module among the inputs gives the dumps their types, unless an option names another."""
    known = types_from(args, overrides_from(args))
    if known is None and module is not None:
        known = known_types(module[1], name_of(module[0]))
    found = read_logs([(name_of(path), decode(data)) for path, data in logs], known)
    give_rows([snapshot.shader for log in found for snapshot in log])
    return found


def find_faulty_pass(
    snapshots: list[Snapshot],
    module: tuple[str, Shader] | None,
    compare: Judge,
) -> set[str]:
    """Print a line for each step of each shader, and return the verdicts."""
    found = histories(snapshots)
    if module is not None:
        stages = {entry.stage for entry in module[1].entry_points}
        own = [history for history in found if _stage(history) in stages]
        if len(own) == 1:
            own[0].insert(0, Snapshot(name_of(module[0]), 0, "", ""))
            own[0][0].shader = module[1]
    if all(len(history) < 2 for history in found):
        raise InputError(
            f"there is nothing to compare in {count(len(snapshots), 'dump')}: no shader is printed "
            "twice. Give a second file, or a log made with NIR_DEBUG=print"
        )
    verdicts = set()
    for number, history in enumerate(found):
        if len(found) > 1:
            print(f"shader {number} ({_stage(history)}), {count(len(history), 'dump')}:")
        for step in follow(history, compare):
            dump = step.snapshot
            place = f"{dump.file}:{dump.line}" if dump.line else dump.file
            subject = f"pass {dump.pass_name}" if dump.pass_name else "this dump"
            print(f"{place}: {subject}: {step.text}", flush=True)
            verdicts.add(step.verdict)
    return verdicts


def _stage(history: list[Snapshot]) -> str:
    shaders = [dump.shader for dump in history if isinstance(dump.shader, Shader)]
    stages = [entry.stage for shader in shaders for entry in shader.entry_points]
    return stages[0] if stages else "none"
