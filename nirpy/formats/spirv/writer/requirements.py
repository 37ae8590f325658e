"""The lowering that a shader needs before it can be written."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.jumps import JumpPlan
from nirpy.analysis.termination import may_not_end
from nirpy.formats.spirv.writer.helpers import MAX_INLINE_LEAVES
from nirpy.formats.spirv.writer.limits import MAX_NESTING
from nirpy.formats.spirv.writer.output import V1_4, Output, has_sized_copies, is_kernel
from nirpy.formats.spirv.writer.wgpu import may_reach_wgpu
from nirpy.ir.control import Construct
from nirpy.ir.host import needs_loop_guards
from nirpy.ir.instructions import DEREF_WILDCARD, Alu, Deref, Intrinsic
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import RELAXED_PRECISION
from nirpy.ir.ops.known import (
    COPY_DEREF,
    COPY_LOGICAL,
    INTRINSICS,
    MEMCPY_DEREF,
    OFFSET_ACCESSES,
    STORE_DEREF,
)
from nirpy.ir.shader import Shader
from nirpy.ir.values import CONTROL_KINDS, DEREF, IF, INTRINSIC

_DEEP: Final = MAX_NESTING - 16  # the other lowerings add levels
_DEMOTES: Final = (INTRINSICS["demote"], INTRINSICS["demote_if"])
_HELPER_TEST: Final = INTRINSICS["is_helper_invocation"]
_BY_OFFSET: Final = OFFSET_ACCESSES | {op for name, op in INTRINSICS.items() if "vulkan" in name}


def required_passes(shader: Shader, has_demote: bool = False) -> str:
    """The pipeline to run, on a clone, before `write_spirv`. It is usually empty.

    `has_demote` says that the consumer is known to have the capability DemoteToHelperInvocation.
    """
    is_structured = not is_kernel(shader)
    switch_breaks = not may_reach_wgpu(shader)
    memcpy = offsets = wildcards = jumps = demotes = is_deep = converts = False
    is_spirv = any(fact.name == "Version" for fact in shader.preamble)
    # SPIR-V that demotes has declared the capability, and a helper test needs it in any case.
    has_demote = has_demote or is_spirv
    for function in shader.functions:
        constructs = depth = 0
        for instr in function.instructions():
            kind = instr.kind
            if kind == DEREF and isinstance(instr, Deref):
                wildcards = wildcards or instr.step == DEREF_WILDCARD
            elif kind == INTRINSIC and isinstance(instr, Intrinsic):
                memcpy = memcpy or instr.op is MEMCPY_DEREF
                offsets = offsets or instr.op in _BY_OFFSET
                demotes = demotes or instr.op in _DEMOTES
                has_demote = has_demote or instr.op is _HELPER_TEST
                if instr.op is COPY_DEREF or instr.op is STORE_DEREF:
                    converts = converts or _converts_much(instr)
            elif kind & CONTROL_KINDS:
                constructs += kind != IF
                if isinstance(instr, Construct):
                    depth += 1
                    is_deep = is_deep or depth > _DEEP
                elif instr.body is not None and instr.body.following is None:
                    depth -= 1
        if is_structured and constructs > 1 and not jumps:
            jumps = not JumpPlan(function, switch_breaks=switch_breaks).is_legal
    is_endless = needs_loop_guards(shader) and any(may_not_end(f) for f in shader.functions)
    passes = ["guard_loops"] if is_endless else []
    passes += ["lower_memcpy"] if memcpy and not has_sized_copies(shader) else []
    passes += ["lower_var_copies"] if wildcards else []
    passes += ["raise_buffer_access"] if offsets else []
    passes += ["lower_large_copies"] if converts and Output(shader).version < V1_4 else []
    if not is_spirv and any(v.flags & RELAXED_PRECISION for v in shader.variables):
        passes.append("lower_half_io")
    reshaping = ["lower_demote"] if demotes and not has_demote else []
    reshaping += ["flatten_else_if(length=8)"] if is_deep and is_structured else []
    passes += reshaping
    passes += [f"lower_jumps(switch_breaks={int(switch_breaks)})"] if jumps or reshaping else []
    return ",".join(passes)


def _converts_much(write: Intrinsic) -> bool:
    """Does this store or copy bring a large aggregate from another layout?"""
    source, type = write.srcs[1], write.deref().pointee
    if write.op is COPY_DEREF:
        converts = write.deref(1).pointee is not type
    else:
        converts = isinstance(source, Alu) and source.op is COPY_LOGICAL
    return converts and layout_of(type).leaves > MAX_INLINE_LEAVES
