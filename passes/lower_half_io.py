"""Declare each 16-bit float input and output of relaxed precision with 32 bits.

    %h = @load_deref (&colour)    =>    %wide = @load_deref (&colour)
                                        %h = f2f16 %wide

Many devices that compute in 16 bits cannot pass them between stages, and wgpu reads no SPIR-V
that does. Every 16-bit value has an exact 32-bit form, so nothing is lost. Both stages of a
pipeline must agree on the width, and `relaxed_precision` says that they may choose it: the WGSL
reader marks its `f16` inputs and outputs so. A variable stays if it is used other than by whole
loads and stores.
"""

from __future__ import annotations

from nirpy.ir import ALU_OPS, Deref, Instr, Intrinsic, Shader, Variable, types
from nirpy.ir.modes import RELAXED_PRECISION, SHADER_IN, SHADER_OUT
from nirpy.ir.ops.known import LOAD_DEREF, STORE_DEREF
from nirpy.manager.protocol import Context, shader_pass
from nirpy.rewrite.control import builder_before


def lower_half_io(shader: Shader, context: Context) -> bool:
    derefs: dict[Variable, list[Deref]] = {v: [] for v in shader.variables if _is_relaxed_half(v)}
    for instr in shader.instructions():
        if isinstance(instr, Deref) and instr.variable is not None and instr.variable in derefs:
            derefs[instr.variable].append(instr)
    progress = False
    for variable, own in derefs.items():
        accesses = [user for deref in own for user in deref.users()]
        if not all(_is_load_or_store(access) for access in accesses):
            continue
        if context.rewrite(f"widen {variable.name} to 32 bits"):
            variable.type = types.resized(types.F32, variable.type.components)
            variable.flags &= ~RELAXED_PRECISION  # which would allow a smaller range than f16's
            for deref in own:
                deref.type = variable.pointer_type
            for access in accesses:
                _convert(access, variable.type)
            progress = True
    return progress


def _is_relaxed_half(variable: Variable) -> bool:
    if not variable.mode & (SHADER_IN | SHADER_OUT) or not variable.flags & RELAXED_PRECISION:
        return False
    type = variable.type
    is_half = type.kind == types.VECTOR and type.base == types.FLOAT and type.bit_size == 16
    return is_half and variable.initializer is None


def _is_load_or_store(instr: Instr) -> bool:
    return isinstance(instr, Intrinsic) and (instr.op is LOAD_DEREF or instr.op is STORE_DEREF)


def _convert(access: Instr, wide: types.Type) -> None:
    assert isinstance(access, Intrinsic)
    builder = builder_before(access)
    if access.op is STORE_DEREF:
        access.set_src(1, builder.alu(ALU_OPS["f2f32"], wide, [access.srcs[1]]))
    else:
        loaded = builder.load(access.deref(), access.access)
        access.replace_with(builder.alu(ALU_OPS["f2f16"], access.type, [loaded]))


PASS = shader_pass(
    "lower_half_io", "Pass 16-bit floats of relaxed precision between stages in 32", lower_half_io
)
