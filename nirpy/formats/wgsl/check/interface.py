"""The rules for entry points: their inputs and outputs, and what they may use."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.calls import looked_through
from nirpy.formats.wgsl import types
from nirpy.formats.wgsl.check import attributes
from nirpy.formats.wgsl.check.context import Context
from nirpy.formats.wgsl.source import Fault
from nirpy.formats.wgsl.stage_table import (
    BUILTIN_EXTENSIONS,
    BUILTIN_TYPES,
    DEPTH_MODES,
    STAGE_BUILTINS,
)
from nirpy.formats.wgsl.syntax import Node
from nirpy.formats.wgsl.tree import Port, Routine, Symbol
from nirpy.formats.wgsl.types import Type

MAX_LOCATION: Final = 4095

_SAMPLINGS: Final = {
    "perspective": ("center", "centroid", "sample"),
    "linear": ("center", "centroid", "sample"),
    "flat": ("first", "either"),
}


def read_port(context: Context, found: dict[str, Node], type: Type, at: int) -> Port | None:
    for name in ("interpolate", "blend_src"):
        if name in found and "location" not in found:
            raise Fault(found[name].at, f"@{name} needs @location")
    builtin = found["builtin"].parts[0].text if "builtin" in found else ""
    if "invariant" in found and builtin != "position":
        raise Fault(found["invariant"].at, "@invariant needs @builtin(position)")
    port = Port(at)
    if builtin:
        if "location" in found:
            raise Fault(at, "@builtin and @location cannot be used together")
        _check_builtin(context, found["builtin"].parts[0], type)
        port.builtin, port.invariant = builtin, "invariant" in found
        for mode in found["builtin"].parts[1:]:
            if builtin != "frag_depth" or mode.text not in DEPTH_MODES:
                message = "only @builtin(frag_depth) takes a second argument: `less` or `greater`"
                raise Fault(mode.at, message)
            port.depth_mode = mode.text
        return port
    if "location" not in found:
        return None
    if type.kind not in types.LANE_KINDS or type.scalar is types.BOOL:
        raise Fault(at, f"@location needs a numeric scalar or vector, not {type.name}")
    port.location = attributes.number(context, found["location"], MAX_LOCATION)
    if "blend_src" in found:
        context.require_extension("dual_source_blending", "@blend_src", found["blend_src"].at)
        port.blend_src = attributes.number(context, found["blend_src"], 1)
    port.interpolation = "perspective" if types.is_float(type.scalar) else "flat"
    if "interpolate" in found:
        _read_interpolation(port, found["interpolate"].parts)
    return port


def _check_builtin(context: Context, word: Node, type: Type) -> None:
    name = word.text
    if name not in BUILTIN_TYPES:
        raise Fault(word.at, f"unknown built-in value `{name}`")
    if name in BUILTIN_EXTENSIONS:
        context.require_extension(BUILTIN_EXTENSIONS[name], f"@builtin({name})", word.at)
    fits = type.kind in types.LANE_KINDS and type.name == BUILTIN_TYPES[name]
    if name == "clip_distances":
        fits = type.kind == types.ARRAY and type.element is types.F32 and 1 <= type.count <= 8
    if not fits:
        raise Fault(word.at, f"@builtin({name}) must be {BUILTIN_TYPES[name]}, not {type.name}")


def _read_interpolation(port: Port, words: list[Node]) -> None:
    kind = words[0].text
    if kind not in _SAMPLINGS:
        raise Fault(words[0].at, f"unknown interpolation `{kind}`: use {', '.join(_SAMPLINGS)}")
    if port.interpolation == "flat" and kind != "flat":
        raise Fault(words[0].at, "the interpolation of an integer must be flat")
    port.interpolation = kind
    if len(words) > 1:
        port.sampling = words[1].text
        if port.sampling not in _SAMPLINGS[kind]:
            choices = ", ".join(_SAMPLINGS[kind])
            raise Fault(words[1].at, f"the sampling of {kind} interpolation is one of {choices}")


def check_signature(entry: Symbol, routine: Routine) -> None:
    inputs: list[Port] = []
    for param in routine.params:
        inputs += _ports(param, f"parameter `{param.name}`")
    _check_ports(inputs, routine.stage, "input")
    outputs: list[Port] = []
    if entry.type is not types.NOTHING:
        if routine.stage == "compute":
            raise Fault(entry.at, "a compute entry point cannot return a value")
        outputs = _ports(entry, f"the result of `{entry.name}`")
    _check_ports(outputs, routine.stage, "output")
    if routine.stage == "vertex" and "position" not in [port.builtin for port in outputs]:
        raise Fault(entry.at, "a vertex entry point must return @builtin(position)")
    blending = [port for port in outputs if port.blend_src >= 0]
    places = sorted([(port.location, port.blend_src) for port in outputs if not port.builtin])
    if blending and places != [(0, 0), (0, 1)]:
        message = "@blend_src needs exactly two outputs, both at @location(0), as 0 and 1"
        raise Fault(blending[0].at, message)


def _ports(symbol: Symbol, what: str) -> list[Port]:
    if symbol.port is not None:
        return [symbol.port]
    if symbol.type.kind != types.STRUCT:
        raise Fault(symbol.at, f"{what} of an entry point needs @location or @builtin")
    ports: list[Port] = []
    for field in symbol.type.fields:
        if field.port is None:
            message = f"member `{field.name}` is in {what}, so it needs @location or @builtin"
            raise Fault(field.at, message)
        ports.append(field.port)
    return ports


def _check_ports(ports: list[Port], stage: str, direction: str) -> None:
    seen: set[tuple[str, int]] = set()
    for port in ports:
        what = f"@builtin({port.builtin})" if port.builtin else f"@location({port.location})"
        if (what, port.blend_src) in seen:
            raise Fault(port.at, f"{what} is used twice among the {direction}s")
        seen.add((what, port.blend_src))
        fits = stage != "compute"
        if port.builtin:
            fits = (port.builtin, stage, direction) in STAGE_BUILTINS
        elif port.blend_src >= 0:
            what, fits = "@blend_src", stage == "fragment" and direction == "output"
        if not fits:
            raise Fault(port.at, f"{what} cannot be an {direction} of a {stage} shader")


def shorten_mentions(symbol: Symbol) -> None:
    symbol.mentions = looked_through(symbol.mentions, _mentions_if_idle)


def _mentions_if_idle(symbol: Symbol) -> list[Symbol] | None:
    """A function that needs no particular stage matters only for what it mentions."""
    is_idle = symbol.routine is not None and not symbol.routine.stage_needs
    return symbol.mentions if is_idle else None


def check_uses(entry: Symbol, routine: Routine) -> int:
    """Fill in and check what an entry point reaches. Returns the work that took."""
    reached, pending, work = {entry}, [entry], 0
    while pending:
        for symbol in pending.pop().mentions:
            work += 1
            if symbol not in reached:
                reached.add(symbol)
                pending.append(symbol)
    routine.reaches = sorted(reached, key=lambda symbol: symbol.order)
    bound: dict[tuple[int, int], Symbol] = {}
    for symbol in routine.reaches:
        if symbol.routine is not None:
            for stage, (what, at) in symbol.routine.stage_needs.items():
                if routine.stage not in stage:
                    user = f"the {routine.stage} entry point `{entry.name}`"
                    raise Fault(at, f"{what} is only for {stage} shaders, but {user} uses it")
        elif symbol.space == "immediate":
            other = bound.setdefault((-1, -1), symbol)
            if other is not symbol:
                raise Fault(symbol.at, f"`{entry.name}` uses more than one immediate variable")
        elif symbol.binding >= 0:
            other = bound.setdefault((symbol.group, symbol.binding), symbol)
            if other is not symbol:
                raise Fault(
                    symbol.at,
                    f"`{entry.name}` uses both `{other.name}` and `{symbol.name}`, which share "
                    f"@group({symbol.group}) @binding({symbol.binding})",
                )
    return work
