"""Finds which passes a shader needs before it can be printed as MSL."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.jumps import JumpPlan
from nirpy.analysis.termination import ends_invocation, may_not_end
from nirpy.analysis.texture_uses import READ, WRITTEN, TextureUses
from nirpy.analysis.textures import (
    has_1d_level,
    has_signed_coordinate,
    is_projective,
)
from nirpy.ir.control import If, Phi
from nirpy.ir.instructions import DEREF_WILDCARD, Deref, Instr, Intrinsic
from nirpy.ir.ops.known import OFFSET_ACCESSES
from nirpy.ir.shader import Shader

# In the order in which they run.
_PASSES: Final = (
    "guard_loops",
    "raise_buffer_access",
    "lower_memcpy",
    "lower_var_copies",
    "lower_tex_projector",
    "lower_texture_1d_level",
    "lower_signed_coordinates",
    "lower_texture_fences",
    "lower_discard_stores",
    "lower_halt",
    "flatten_else_if(length=8)",
    "lower_jumps(c_breaks=1)",
)
_TEXTURE_TESTS: Final = [
    ("lower_tex_projector", is_projective),
    ("lower_texture_1d_level", has_1d_level),
    ("lower_signed_coordinates", has_signed_coordinate),
]
_DEEP: Final = 32  # levels, past which the indentation of an else-if chain outweighs its code


def required_passes(shader: Shader) -> str:
    """The pipeline to run, once, on a clone that `write_msl` is to print. It may be empty."""
    needed: set[str] = set()
    entries = {entry.function for entry in shader.entry_points}
    for function in shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Intrinsic):
                for name in _passes_for(instr):
                    needed.add(name)
            elif isinstance(instr, Deref) and instr.step == DEREF_WILDCARD:
                needed.add("lower_var_copies")
            if ends_invocation(instr) and function not in entries:
                needed.add("lower_halt")
        if may_not_end(function):
            needed.add("guard_loops")
        plan = JumpPlan(function, c_breaks=True)
        is_deep = any(nesting.depth > _DEEP for nesting in plan.nestings.values())
        is_chain = is_deep and any(_is_else_if(instr) for instr in function.actions())
        if is_chain:
            needed.add("flatten_else_if(length=8)")
        if is_chain or not plan.is_legal:
            needed.add("lower_jumps(c_breaks=1)")
    uses = TextureUses(shader.functions).uses.values()
    if any([use & READ for use in uses]) and any([use & WRITTEN for use in uses]):
        needed.add("lower_texture_fences")
    return ",".join([name for name in _PASSES if name in needed])


def _is_else_if(instr: Instr) -> bool:
    """Is it an if with which an arm of another ends?"""
    if not isinstance(instr, If) or instr.body is None or not isinstance(instr.body.owner, If):
        return False
    after = instr.next
    while isinstance(after, Phi):
        after = after.next
    return after is instr.body.last


def _passes_for(instr: Intrinsic) -> list[str]:
    name = instr.op.name
    if instr.op in OFFSET_ACCESSES:
        return ["raise_buffer_access"]
    if name == "memcpy_deref":
        return ["lower_memcpy"]
    if name in ("demote", "demote_if"):
        return ["lower_discard_stores"]
    return [name for name, test in _TEXTURE_TESTS if test(instr)] if instr.roles else []
