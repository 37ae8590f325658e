"""Finds the entry point of text that declares none."""

from __future__ import annotations

from typing import final

from nirpy.analysis.calls import called_functions
from nirpy.formats.text.tokens import FORMAT_VERSION
from nirpy.ir.shader import EntryPoint, Function, Shader
from nirpy.ir.types import VOID_TYPE


@final
class Header:
    """What the header lines and the `(entrypoint)` marks say."""

    def __init__(self) -> None:
        self.has_version = False
        self.version = FORMAT_VERSION
        self.has_pointer_bits = False
        self.stage = ""
        self.workgroup_size: tuple[int, ...] = ()
        self.marked: list[Function] = []


def settle_entry_points(shader: Shader, header: Header, is_dump: bool) -> None:
    """Unmarked, it is the only function that nobody calls; otherwise all of those are kept."""
    chosen = header.marked
    if not (chosen or shader.entry_points or header.has_version):
        roots = _uncalled(shader)
        named = [r for r in roots if r.name == "main" or r.name.startswith("__wrapped_")]
        chosen = roots if len(roots) == 1 else named
        chosen = [root for root in chosen if _can_be_entry(root, header.stage)]
        for root in roots:
            root.exported = root.exported or root not in chosen
    for function in chosen:
        stage = header.stage or ("kernel" if function.params else "compute")
        entry = EntryPoint(function.name, stage, function)
        entry.workgroup_size = header.workgroup_size
        if stage == "compute" and not (entry.workgroup_size or header.has_version or is_dump):
            entry.workgroup_size = (1, 1, 1)
        shader.entry_points.append(entry)


def _can_be_entry(function: Function, stage: str) -> bool:
    return function.return_type is VOID_TYPE and (not function.params or stage in ("", "kernel"))


def _uncalled(shader: Shader) -> list[Function]:
    called = called_functions(shader.functions if len(shader.functions) > 1 else [])
    return [f for f in shader.functions if f.is_defined and f not in called]
