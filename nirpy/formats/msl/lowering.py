"""Finds which passes a shader needs before it can be printed as MSL."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.jumps import JumpPlan
from nirpy.formats.msl.texture_sources import is_projective, texture_sources
from nirpy.formats.msl.usage import READ, WRITTEN, TextureUses, innermost
from nirpy.ir import types
from nirpy.ir.control import HALT, Exit
from nirpy.ir.instructions import DEREF_WILDCARD, Deref, Instr, Intrinsic
from nirpy.ir.shader import Shader
from nirpy.ir.values import Const

# In the order in which they run.
_PASSES: Final = (
    "raise_buffer_access",
    "lower_memcpy",
    "lower_var_copies",
    "lower_tex_projector",
    "lower_texture_1d_level",
    "lower_signed_coordinates",
    "lower_texture_fences",
    "lower_discard_stores",
    "lower_halt",
    "lower_jumps(c_breaks=1)",
)
_OFFSET_ACCESSES: Final = (
    "load_ubo",
    "load_ssbo",
    "store_ssbo",
    "get_ssbo_size",
    "load_push_constant",
)

TERMINATIONS: Final = ("discard", "terminate", "discard_if", "terminate_if")
TEXEL_OPS: Final = ("txf", "txf_ms", "image_load", "image_store")
LEVEL_ROLES: Final = ("lod", "bias", "min_lod", "ddx", "ddy")


def required_passes(shader: Shader) -> str:
    """The pipeline to run, once, on a clone that `write_msl` is to print. It may be empty."""
    needed: set[str] = set()
    entries = [entry.function for entry in shader.entry_points]
    for function in shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Intrinsic):
                needed.update(_passes_for(instr))
            elif isinstance(instr, Deref) and instr.step == DEREF_WILDCARD:
                needed.add("lower_var_copies")
            if ends_invocation(instr) and function not in entries:
                needed.add("lower_halt")
        if function.is_defined and not JumpPlan(function, c_breaks=True).is_legal:
            needed.add("lower_jumps(c_breaks=1)")
    uses = TextureUses(shader.functions).uses.values()
    if any([use & READ for use in uses]) and any([use & WRITTEN for use in uses]):
        needed.add("lower_texture_fences")
    return ",".join([name for name in _PASSES if name in needed])


def _passes_for(instr: Intrinsic) -> list[str]:
    name = instr.op.name
    if name in _OFFSET_ACCESSES or name.startswith("ssbo_atomic"):
        return ["raise_buffer_access"]
    if name == "memcpy_deref":
        return ["lower_memcpy"]
    if name in ("demote", "demote_if"):
        return ["lower_discard_stores"]
    tests = {
        "lower_tex_projector": is_projective,
        "lower_texture_1d_level": has_1d_level,
        "lower_signed_coordinates": has_signed_coordinate,
    }
    return [name for name, test in tests.items() if test(instr)] if texture_sources(instr) else []


def ends_invocation(instr: Instr) -> bool:
    if isinstance(instr, Intrinsic):
        return instr.op.name in TERMINATIONS
    return isinstance(instr, Exit) and instr.how == HALT


def has_1d_level(instr: Intrinsic) -> bool:
    """Does it choose a level of a 1D texture, other than by a constant zero?"""
    sources = texture_sources(instr)
    shape = innermost(sources["texture"].type).shape if "texture" in sources else None
    if shape is None or shape.dim != "1D":
        return False
    level = sources.get("lod")
    if isinstance(level, Const) and not any(level.lanes):
        del sources["lod"]
    return any([role in sources for role in LEVEL_ROLES])


def has_signed_coordinate(instr: Intrinsic) -> bool:
    """Does it name a texel by anything but one coordinate of 32-bit unsigned lanes?"""
    coordinate = instr.src_for("coord")
    if coordinate is None or instr.op.name not in TEXEL_OPS:
        return False
    return "offset" in instr.roles or coordinate.type.element is not types.U32
