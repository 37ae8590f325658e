"""Instructions without a model keep their operands, under the best row that is known to be true."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.grammar import CORE, Row, extended_set
from nirpy.formats.spirv.meanings import GLSL, HINT_LETTERS, OPENCL, TRINARY, VOLATILE_TEXEL
from nirpy.formats.spirv.reader.cursor import Cursor
from nirpy.formats.spirv.reader.declarations import set_name
from nirpy.formats.spirv.reader.module import Id
from nirpy.ir.modes import ALL_MODES, BUFFER_MODES
from nirpy.ir.ops.intrinsics import (
    CAN_ELIMINATE,
    CAN_REORDER,
    CARRIED,
    CONVERGENT,
    PURE,
    IntrinsicOp,
    unknown_intrinsic,
)
from nirpy.ir.types import POINTER, VECTOR, VOID_TYPE
from nirpy.ir.values import Operand, Value

_STRUCTURE: Final = (Op.FunctionParameter, Op.Phi, Op.LoopMerge, Op.SelectionMerge)
_PURE_GROUPS: Final = ("Arithmetic", "Bit", "Relational_and_Logical", "Conversion", "Composite")
_PURE_NAMES: Final = frozenset(
    """
    OpPtrEqual OpPtrNotEqual OpPtrDiff OpSizeOf OpArrayLength OpUntypedArrayLengthKHR
    OpCooperativeMatrixLengthKHR OpCooperativeMatrixLengthNV OpTensorQuerySizeARM
    OpConvertUToAccelerationStructureKHR OpFragmentMaskFetchAMD OpFragmentFetchAMD
    OpGenericPtrMemSemantics OpBufferPointerEXT OpUntypedImageTexelPointerEXT
    """.split()
)


def carry(cursor: Cursor, opcode: int, at: int, end: int) -> None:
    from nirpy.formats.spirv.lifting import lift  # most modules never need its table

    module, words = cursor.module, cursor.words
    row = CORE.row(opcode)
    if row.group in ("Annotation", "Debug", "Mode-Setting", "Extension"):
        if opcode != Op.ExtInst:
            raise module.error("this instruction is not allowed inside a function")
    elif row.has_result != row.has_type or opcode in _STRUCTURE:
        raise module.error("this instruction is not allowed inside a function")
    type = module.type(words[at + 1]) if row.has_type else VOID_TYPE
    id = words[at + 2] if row.has_type else 0
    start, library = at + 3 if row.has_type else at + 1, ""
    if opcode == Op.ExtInst:
        library = set_name(module, words[at + 3])
        start, row = at + 5, extended_set(library).row(words[at + 4])

    srcs: list[Value] = []
    operands: list[Operand] = []
    for part in module.split(row.operands, start, end):
        if not isinstance(part, Id):
            operands.append(part)
        elif part.id in module.values or part.id in module.variables:
            src = cursor.value(part.id)
            srcs.append(cursor.deref(src) if src.type.kind == POINTER else src)
            operands.append(None)
        else:
            operands.append(module.operand(part.id))

    op = _extended_row(library, row.name, srcs) if library else _core_row(row, srcs, operands)
    if id in module.decorations:
        op.flags &= ~CAN_REORDER  # a decoration may make equal operands give another result
    op = module.carried_rows.setdefault((op.name, op.srcs, op.flags, op.reads, op.writes), op)
    instr = cursor.builder.intrinsic(op, type, srcs)
    instr.operands = tuple(operands)
    kinds = [HINT_LETTERS[src.type.base] if src.type.kind == VECTOR else "x" for src in srcs]
    if kinds:
        instr.indices = {"src_kinds": "".join(kinds)}
    if id:
        cursor.define(id, instr)
    made = lift(cursor.function, instr)
    if id:
        cursor.values[id] = made


def _core_row(row: Row, srcs: list[Value], operands: list[Operand]) -> IntrinsicOp:
    name, full_name = row.name, CARRIED + row.name
    has_pointer = any(src.type.kind == POINTER for src in srcs)
    if name in _PURE_NAMES or "AccessChain" in name:
        return IntrinsicOp(full_name, None, PURE)
    if row.group in _PURE_GROUPS and row.has_result:
        if "Cooperative" in name:
            return IntrinsicOp(full_name, None, CAN_ELIMINATE | CONVERGENT)
        return IntrinsicOp(full_name, None, PURE)
    if row.group == "Derivative":
        return IntrinsicOp(full_name, None, PURE | CONVERGENT)
    if row.group == "Image" and not has_pointer:
        return _image_row(full_name, operands)
    is_collective = row.group == "Non-Uniform" or (row.group == "Group" and "INTEL" not in name)
    if is_collective and row.has_result and not has_pointer and "Async" not in name:
        return IntrinsicOp(full_name, None, CAN_ELIMINATE | CONVERGENT)
    if name.startswith("OpRayQuery") and srcs and srcs[0].type.kind == POINTER:
        rest = "v" * (len(srcs) - 1)
        if name.startswith("OpRayQueryGet"):
            return IntrinsicOp(full_name, "r" + rest, CAN_ELIMINATE)
        return IntrinsicOp(full_name, "m" + rest)
    return unknown_intrinsic(full_name)


def _image_row(name: str, operands: list[Operand]) -> IntrinsicOp:
    if any(isinstance(mask, int) and mask & VOLATILE_TEXEL != 0 for mask in operands):
        return IntrinsicOp(name, None, CONVERGENT, BUFFER_MODES, BUFFER_MODES)
    if "Write" in name:
        return IntrinsicOp(name, None, 0, 0, BUFFER_MODES)
    if "Read" in name:
        return IntrinsicOp(name, None, CAN_ELIMINATE, BUFFER_MODES)
    is_local = "Explicit" in name or "Fetch" in name or "QuerySize" in name
    return IntrinsicOp(name, None, PURE if is_local else PURE | CONVERGENT)


def _extended_row(library: str, name: str, srcs: list[Value]) -> IntrinsicOp:
    full_name = f"{CARRIED}{library}.{name}"
    has_pointer = any(src.type.kind == POINTER for src in srcs)
    if library == "NonSemantic.DebugPrintf" or (library == OPENCL and name == "printf"):
        return IntrinsicOp(full_name, None, 0, ALL_MODES if has_pointer else 0)
    if library == "SPV_AMD_shader_ballot":
        return IntrinsicOp(full_name, None, CAN_ELIMINATE | CONVERGENT)
    if library not in (GLSL, OPENCL, TRINARY) or "Unknown" in name:
        return unknown_intrinsic(full_name)
    if any(src.type.kind != VECTOR for src in srcs):
        return unknown_intrinsic(full_name)
    return IntrinsicOp(full_name, None, PURE)
