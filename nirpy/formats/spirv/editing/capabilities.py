"""Removes the capabilities and extensions that a module declares and does not use.

The grammar says which capabilities most instructions and enumerants need. Other needs are stated
only in prose, such as Float64 for a type of 64 bits. So a capability is removed only if it is
listed here, which says that the grammar and `_needs_beyond_grammar` know all of its uses.
"""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.editing.binary import Binary, Instruction
from nirpy.formats.spirv.grammar import Row, table

_UNDERSTOOD: Final = frozenset(
    """
    Float16 Float64 Int8 Int16 Int64 Geometry Groups MinLod ImageMSArray ImageQuery
    InterpolationFunction DerivativeControl StorageImageReadWithoutFormat
    StorageImageWriteWithoutFormat StorageBuffer16BitAccess UniformAndStorageBuffer16BitAccess
    StoragePushConstant16 StorageInputOutput16 StorageBuffer8BitAccess
    UniformAndStorageBuffer8BitAccess StoragePushConstant8 GroupNonUniform GroupNonUniformVote
    GroupNonUniformArithmetic GroupNonUniformBallot GroupNonUniformShuffle
    GroupNonUniformShuffleRelative GroupNonUniformClustered GroupNonUniformQuad
    GroupNonUniformPartitionedEXT QuadControlKHR ComputeDerivativeGroupLinearKHR
    ComputeDerivativeGroupQuadsKHR FragmentShaderPixelInterlockEXT FragmentShaderSampleInterlockEXT
    FragmentShaderShadingRateInterlockEXT PhysicalStorageBufferAddresses RayQueryKHR RayTracingKHR
    RayTraversalPrimitiveCullingKHR ShaderClockKHR DemoteToHelperInvocation
    VulkanMemoryModelDeviceScope
    """.split()
)
# What lets each storage class hold narrow numbers. `#` is their width.
_NARROW_STORAGE: Final = {
    "Input": "StorageInputOutput#",
    "Output": "StorageInputOutput#",
    "PushConstant": "StoragePushConstant#",
    "Uniform": "UniformAndStorageBuffer#BitAccess",
    "StorageBuffer": "StorageBuffer#BitAccess",
    "PhysicalStorageBuffer": "StorageBuffer#BitAccess",
    "ShaderRecordBufferKHR": "StorageBuffer#BitAccess",
}
_AGGREGATES: Final = (
    Op.TypeVector,
    Op.TypeMatrix,
    Op.TypeArray,
    Op.TypeRuntimeArray,
    Op.TypeStruct,
)


def trim_capabilities(module: Binary) -> None:
    declared = {instr.mentions[0].name: instr for instr in module.all_of(Op.Capability)}
    # Other modules may need a library's, and an untyped pointer hides what its storage holds.
    if "Linkage" in declared or "UntypedPointersKHR" in declared:
        return
    rows = [row for instr in module.instructions for row in _rows(instr)]
    wanted = {name for row in rows for name in row.capabilities}
    wanted.update(_needs_beyond_grammar(module, set(declared)))
    kept = [name for name in declared if name in wanted or name not in _UNDERSTOOD]
    # One that is unused may stand for another that it implies, and that is used.
    implied = (wanted & _with_implied(list(declared))) - _with_implied(kept)
    gone = {instr for instr in module.all_of(Op.Capability) if instr.mentions[0].name not in kept}
    module.remove(gone)
    stand_ins = [_capability(name) for name in sorted(implied)]
    module.instructions[:0] = [Instruction(Op.Capability, [row.number]) for row in stand_ins]
    rows += [_capability(name) for name in _with_implied(kept + sorted(implied))]
    needless = {_feature(_capability(name).extension) for name in _UNDERSTOOD}
    needless -= {_feature(row.extension) for row in rows if row.version > module.header[1]}
    module.remove({i for i in module.all_of(Op.Extension) if _feature(i.text(0)) in needless})


def _feature(extension: str) -> str:
    """The name without its vendor, since the grammar has one of an EXT and a KHR extension."""
    return extension.split("_", 2)[-1]


def _capability(name: str) -> Row:
    row = table("Capability").named(name)
    assert row is not None
    return row


def _with_implied(names: list[str]) -> set[str]:
    found, pending = set(names), names.copy()
    while pending:
        more = [name for name in _capability(pending.pop()).capabilities if name not in found]
        found.update(more)
        pending += more
    return found


def _rows(instr: Instruction) -> list[Row]:
    """Those that say what the instruction needs."""
    if instr.opcode == Op.Capability:
        return []
    # These accept any of several capabilities, and an operand or an execution mode says which.
    is_vague = len(instr.row.capabilities) > 1 and (
        "GroupNonUniformClustered" in instr.row.capabilities or "Interlock" in instr.row.name
    )
    return instr.mentions if is_vague else [instr.row] + instr.mentions


def _needs_beyond_grammar(module: Binary, declared: set[str]) -> list[str]:
    needs: list[str] = []
    widths: dict[int, set[int]] = {}  # of the numbers in each type
    for instr in module.instructions:
        opcode, operands = instr.opcode, instr.operands
        if opcode == Op.TypeInt or opcode == Op.TypeFloat:
            widths[instr.result] = {operands[1]}
            needs.append(("Int" if opcode == Op.TypeInt else "Float") + str(operands[1]))
            if needs[-1] not in declared:  # then only a storage capability allows the type
                needs += _storage_capabilities(list(_NARROW_STORAGE), {operands[1]})
        elif opcode in _AGGREGATES or instr.row.name.startswith("OpTypeCooperative"):
            parts = instr.used_ids()
            widths[instr.result] = {width for id in parts for width in widths.get(id, set())}
        elif opcode == Op.TypePointer:
            needs += _storage_capabilities([instr.mentions[0].name], widths.get(operands[2], set()))
        elif opcode == Op.TypeImage and operands[4:7] == [1, 1, 2]:  # arrayed, MS, storage
            needs.append("ImageMSArray")
        elif opcode == Op.ImageWrite and _lacks_format(module, operands[0]):
            needs.append("StorageImageWriteWithoutFormat")
        elif instr.row.name in ("OpImageRead", "OpImageSparseRead"):
            needs += ["StorageImageReadWithoutFormat"] * _lacks_format(module, operands[2])
        elif _may_name_a_scope(instr):
            needs.append("VulkanMemoryModelDeviceScope")
    return needs


def _storage_capabilities(classes: list[str], widths: set[int]) -> list[str]:
    patterns = [_NARROW_STORAGE[name] for name in classes if name in _NARROW_STORAGE]
    if "Uniform" in classes:  # which is also the class of a BufferBlock
        patterns.append(_NARROW_STORAGE["StorageBuffer"])
    return [pattern.replace("#", str(width)) for pattern in patterns for width in widths]


def _lacks_format(module: Binary, image: int) -> bool:
    type = module.type_of(image)
    return type is None or (type.has("Unknown") and not type.has("SubpassData"))


def _may_name_a_scope(instr: Instruction) -> bool:
    """The grammar shows a scope as any other id."""
    name = instr.row.name
    if "Atomic" in name or "Barrier" in name or "Clock" in name:
        return True
    return any(row.name.startswith("Make") for row in instr.mentions)
