"""Gives a freshly read dump the types, bindings and execution modes that Mesa does not print."""

from __future__ import annotations

from nirpy.formats.text.defaults import unsigned
from nirpy.formats.text.mesa import resources
from nirpy.formats.text.mesa.known_types import KnownTypes
from nirpy.formats.text.mesa.retyping import Chains
from nirpy.formats.text.mesa.split_blocks import join_opengl_blocks
from nirpy.formats.text.mesa.stage_io import match_stage_io
from nirpy.formats.text.mesa.structs import close_structs
from nirpy.ir.shader import EntryPoint, Shader
from nirpy.ir.types import POINTER, without_arrays
from nirpy.ir.values import DEREF, Value


def complete(shader: Shader, known: KnownTypes, stage: str) -> None:
    chains, entry = Chains(shader), _entry_in_module(shader, known, stage)
    if stage != "kernel":
        if not known.is_module:
            join_opengl_blocks(shader, known, chains)
        resources.match_resources(shader, known, entry, chains)
        resources.match_descriptors(shader, known, chains)
    if entry is not None and stage == "kernel":
        resources.match_arguments(shader, known, entry, chains)
    elif entry is not None:
        match_stage_io(shader, known, entry, chains)
    close_structs(shader, known, chains, stage == "kernel")
    _forget_open_pointees(shader)
    resources.declare_descriptors(shader, chains)
    resources.bind_opengl_blocks(shader, chains)
    for own in shader.entry_points:
        if entry is not None:
            own.name = entry.name
            # The dump has the size that the shader was specialized to.
            own.modes = [mode for mode in entry.modes if not mode.name.startswith("LocalSize")]


def _forget_open_pointees(shader: Shader) -> None:
    """A phi or a parameter took its type from a deref that has another by now."""
    for function in shader.functions:
        values: list[Value] = [*function.params, *function.instructions()]
        for value in values:
            type = value.type
            if (
                value.kind != DEREF
                and type.kind == POINTER
                and without_arrays(type.element).is_open
            ):
                value.type = unsigned(type.bit_size, type.components)


def _entry_in_module(shader: Shader, known: KnownTypes, stage: str) -> EntryPoint | None:
    entries = known.shader.entry_points
    if not known.has_stage(stage):
        stages = " and ".join(sorted({entry.stage for entry in entries}))
        raise known.mismatch(f"the stage {stage}", f"only {stages}")
    entries = [entry for entry in entries if entry.stage == stage]
    if len(entries) < 2 or len(shader.entry_points) != 1:
        return entries[0] if len(entries) == 1 else None
    name = shader.entry_points[0].name.removeprefix("__wrapped_")
    named = [entry for entry in entries if entry.name == name]
    named = named or [entry for entry in entries if entry.function.name == name]
    if len(named) != 1:
        listed = ", ".join([entry.name for entry in entries])
        raise known.mismatch(f"the entry point {name}", listed)
    return named[0]
