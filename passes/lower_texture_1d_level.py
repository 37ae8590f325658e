"""Make every operation on a 1D texture use level zero, given as a constant.

    txf %t, %x (coord), %level (lod)    =>  txf %t, %x (coord), 0 (lod)

Metal's 1D textures have one level, and its compiler rejects any other argument for it, whatever
the type. With one level, a bias, a gradient or a clamp cannot change the result, and any other
level is out of range, where WGSL allows any texel. A host cannot make a 1D texture with more
levels. Only the use goes: what computed the level stays, so its side effects still run.
"""

from __future__ import annotations

from nirpy.analysis.textures import LEVEL_ROLES, has_1d_level
from nirpy.ir import INTRINSICS, Function, Intrinsic, types
from nirpy.manager.protocol import Context, function_pass


def lower_texture_1d_level(function: Function, context: Context) -> bool:
    progress = False
    for instr in function.instructions():
        if not isinstance(instr, Intrinsic) or instr.operands or not has_1d_level(instr):
            continue
        if context.rewrite("use level zero of a 1D texture", instr):
            _use_level_zero(function, instr)
            progress = True
    return progress


def _use_level_zero(function: Function, instr: Intrinsic) -> None:
    level = instr.src_for("lod")
    for index in reversed(range(len(instr.roles))):
        if instr.roles[index] in LEVEL_ROLES:
            instr.remove_src(index)
    instr.roles = tuple([role for role in instr.roles if role not in LEVEL_ROLES])
    if level is not None or instr.op.name == "txd":
        instr.add_src(function.shader.zero(types.F32 if level is None else level.type))
        instr.roles += ("lod",)
    instr.op = INTRINSICS[{"txb": "tex", "txd": "txl"}.get(instr.op.name, instr.op.name)]


PASS = function_pass(
    "lower_texture_1d_level", "Use a constant level zero on 1D textures", lower_texture_1d_level
)
