"""Reads logs in which Mesa prints each shader again after every pass that changed it."""

from __future__ import annotations

import re
from typing import Final

from nirpy.errors import InputError
from nirpy.formats.text.mesa.framing import find_dumps
from nirpy.formats.text.mesa.known_types import KnownTypes
from nirpy.formats.text.mesa.reading import Dump
from nirpy.formats.text.mesa.snapshot import Snapshot
from nirpy.formats.text.mesa.struct_lines import take_struct_lines
from nirpy.formats.text.read_deref import SeenMembers
from nirpy.formats.text.tokens import Lines

# NIR_PASS prints its argument on a line of its own, before the pass runs.
_PASS_NAME: Final = re.compile(r"(?:^|[\s>\]:])([a-z]\w*_\w+(?:,\w+)*)\s*$")
_IDENTITY: Final = ("shader:", "source_sha1:", "source_blake3:", "name:", "label:")
_NAME_REACH: Final = 4  # lines above a dump


def read_snapshots(
    files: list[tuple[str, list[str]]], known: KnownTypes | None
) -> list[list[Snapshot]]:
    """The dumps of one shader share their open structs, so all lay those out alike.

    `known` applies to the shaders of the stages that it has.
    """
    logs: list[list[Snapshot]] = []
    unfinished: list[tuple[Snapshot, Dump, KnownTypes | None]] = []
    seen: dict[str, SeenMembers] = {}
    stripped = [take_struct_lines(file) for _, file in files]
    added = next(iter([defined for _, defined in stripped if defined is not None]), None)
    framed = [find_dumps(file) for file, _ in stripped]
    is_one_shader = all([len(dumps) == 1 for dumps in framed])
    for (name, file), dumps in zip(files, framed):
        if not dumps:
            raise InputError(f"{name}: no Mesa dump was found in this file")
        snapshots: list[Snapshot] = []
        logs.append(snapshots)
        for found in dumps:
            if not isinstance(found, Lines):
                snapshots.append(Snapshot(name, 0, "", snapshots[-1].identity if snapshots else ""))
                snapshots[-1].shader = found
                continue
            header = [text for text in found.texts if text.startswith(_IDENTITY)]
            identity = "" if is_one_shader else "\n".join(header)
            line = found.numbers[0]
            snapshot = Snapshot(name, line, _pass_name(file, line), identity)
            snapshots.append(snapshot)
            try:
                dump = Dump(found, seen.setdefault(identity, SeenMembers()))
            except InputError as error:
                snapshot.shader = error
            else:
                is_for_it = known is not None and (is_one_shader or known.has_stage(dump.stage))
                unfinished.append((snapshot, dump, known if is_for_it else added))
    for snapshot, dump, types in unfinished:
        try:
            snapshot.is_mismatch = True
            dump.complete(types)
            snapshot.is_mismatch = False
            snapshot.shader = dump.finish()
        except InputError as error:
            snapshot.shader = error
    return logs


def _pass_name(file: list[str], line: int) -> str:
    for text in reversed(file[max(0, line - 1 - _NAME_REACH) : line - 1]):
        match = _PASS_NAME.search(text[-2000:])
        if match is not None:
            return match[1]
        if text.strip("> \t") == "}":
            break
    return ""
