"""What wgpu asks of a module beyond the specification.

wgpu translates SPIR-V into the IR of naga, which is typed and scoped like WGSL. It refuses some
valid modules, and gives others another meaning: `OpShiftRightLogical` of an `int` shifts the sign
in. Staying clear of that costs a few casts and branches, so the writer does it only for a module
that wgpu might take at all.
"""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv.declared import spelled
from nirpy.ir.instructions import Alu
from nirpy.ir.shader import Shader
from nirpy.ir.types import INT, SAMPLED_TEXTURE, UINT, without_arrays

_STAGES: Final = ("vertex", "fragment", "compute")
_REFUSED_CAPABILITIES: Final = frozenset(
    """
    Kernel Linkage PhysicalStorageBufferAddresses VariablePointers VariablePointersStorageBuffer
    StorageBuffer8BitAccess UniformAndStorageBuffer8BitAccess DemoteToHelperInvocation
    CooperativeMatrixKHR CooperativeMatrixNV
    """.split()
)


def _each(base: int, names: str) -> dict[str, int]:
    return {name: base for name in names.split()}


# naga takes the meaning of these from the type of their operands, and not from the opcode.
_OPERAND_BASES: Final = {
    **_each(INT, "imin imax iclamp iabs isign imod ishr ifind_msb ibitfield_extract ldexp"),
    **_each(INT, "i2f16 i2f32 i2f64 i2i16 i2i32 i2i64"),
    **_each(UINT, "umin umax uclamp udiv umod ushr ufind_msb ubitfield_extract"),
    **_each(UINT, "u2f16 u2f32 u2f64 u2u16 u2u32 u2u64"),
    **_each(UINT, "unpack_half_2x16 unpack_unorm_2x16 unpack_snorm_2x16"),
    **_each(UINT, "unpack_unorm_4x8 unpack_snorm_4x8"),
}
# For these it casts the operands to the type of the result, or has only one type of result.
RESULT_BASES: Final = {
    **_each(INT, "ineg idiv irem f2i16 f2i32 f2i64"),
    **_each(UINT, "pack_half_2x16 pack_unorm_2x16 pack_snorm_2x16 pack_unorm_4x8 pack_snorm_4x8"),
}
# And it gives these the type of their first operand, whatever the module says.
TYPED_BY_OPERAND: Final = frozenset(
    """
    imin imax iclamp iabs isign imod ishr ifind_msb umin umax uclamp ushr ufind_msb
    ishl bit_count find_lsb bitfield_reverse
    """.split()
)


def may_reach_wgpu(shader: Shader) -> bool:
    """False for a kernel, and for SPIR-V that wgpu refuses whatever its code looks like."""
    if any(entry.stage not in _STAGES for entry in shader.entry_points):
        return False
    if not shader.preamble:
        return True
    for fact in shader.preamble:
        if fact.name == "Capability" and not _REFUSED_CAPABILITIES.isdisjoint(fact.operands):
            return False
    if any(spelled(d)[0] == "OpSpecConstantOp" for d in shader.declarations if not d.is_debug):
        return False
    combined = {v for v in shader.variables if without_arrays(v.type).kind == SAMPLED_TEXTURE}
    for function in shader.functions if combined else []:  # wgpu minds only one that is used
        if any(deref.variable in combined for deref in function.derefs()):
            return False
    return True


def operand_base(instr: Alu, index: int) -> int:
    """The signedness that an integer source must have, or -1 if either will do."""
    name = instr.op.name
    if index and (name in ("ishr", "ushr") or name.endswith("bitfield_extract")):
        return -1
    if name.startswith(("i2i", "u2u")) and instr.type.bit_size <= instr.srcs[0].type.bit_size:
        return -1
    return _OPERAND_BASES.get(name, -1)
