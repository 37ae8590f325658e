"""Instructions that become ALU operations. Each function returns None to have one carried."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.meanings import (
    ALU_NAMES,
    CONVERSION_OPCODES,
    UNDEFINED_LANE,
)
from nirpy.formats.spirv.reader.cursor import Cursor
from nirpy.ir.instructions import Instr, Swizzle
from nirpy.ir.ops.alu import AluOp
from nirpy.ir.ops.known import ALU_OPS, BCSEL, COPY_LOGICAL, MOV, SELECT
from nirpy.ir.types import MATRIX, OPAQUE, POINTER, VECTOR, Type, part_type
from nirpy.ir.values import Value
from nirpy.validate.target import admit

ALU_BY_OPCODE: Final = {opcode: ALU_OPS[name] for opcode, name in ALU_NAMES.items()}
_FMUL: Final = ALU_OPS["fmul"]


def read_alu(cursor: Cursor, op: AluOp, type: Type, srcs: list[Value]) -> Instr | None:
    """A scalar among vectors fills every lane."""
    if type.kind != VECTOR and type.kind != MATRIX:
        return None
    if not op.is_structural and len(srcs) != len(op.inputs):
        raise cursor.module.error(f"it takes {len(op.inputs)} operands, not {len(srcs)}")
    swizzles: list[Swizzle] | None = None
    for index in range(len(srcs)):
        src_type = srcs[index].type
        if src_type.kind != VECTOR and src_type.kind != MATRIX:
            return None
        if src_type.components == 1 and type.components > 1 and op.is_per_lane:
            if swizzles is None:
                swizzles = [() for _ in srcs]
            swizzles[index] = (0,) * type.components
    made = cursor.builder.alu(op, type, srcs, swizzles)
    admit(made, cursor.module.shader.target)  # an extension may stand for a capability
    return made


def read_special(cursor: Cursor, opcode: int, type: Type, at: int, end: int) -> Instr | None:
    """Those whose row depends on their types."""
    srcs = cursor.values_in(at + 3, end)
    if opcode == Op.VectorTimesScalar:
        return read_alu(cursor, _FMUL, type, srcs)
    if opcode == Op.Bitcast:
        return _bitcast(cursor, type, srcs[0])
    if opcode == Op.Select:
        if type.kind == VECTOR:
            return read_alu(cursor, BCSEL, type, srcs)
        if type.kind == OPAQUE:
            return None
        return cursor.builder.alu(BCSEL if type.kind == POINTER else SELECT, type, srcs)
    if opcode == Op.CopyLogical:
        return cursor.builder.alu(COPY_LOGICAL, type, srcs)
    if opcode == Op.Dot:
        op = ALU_OPS.get(f"fdot{srcs[0].type.components}")
    elif _changes_rounding(cursor, cursor.words[at + 2]):
        return None
    else:
        op = ALU_OPS.get(f"{CONVERSION_OPCODES[opcode]}{type.bit_size}")
    return None if op is None else read_alu(cursor, op, type, srcs)


def _changes_rounding(cursor: Cursor, id: int) -> bool:
    module = cursor.module
    return id in module.decorations and (
        module.has_decoration(id, "FPRoundingMode")
        or module.has_decoration(id, "SaturatedConversion")
    )


def _bitcast(cursor: Cursor, type: Type, src: Value) -> Instr | None:
    old = src.type
    if old.kind == POINTER or type.kind == POINTER:
        return read_pointer_cast(cursor, type, src)
    if old.kind != VECTOR or type.kind != VECTOR:
        return None
    if old.bit_size == type.bit_size:
        return cursor.builder.alu(MOV, type, [src])
    made = cursor.builder.bitcast(src, type)
    assert isinstance(made, Instr)
    return made


def read_pointer_cast(cursor: Cursor, type: Type, src: Value) -> Instr | None:
    """Between pointers, or a pointer and an integer of its size."""
    if type.components != 1 or src.type.components != 1 or type.bit_size != src.type.bit_size:
        return None
    if type.kind != POINTER:
        return cursor.builder.alu(MOV, type, [src])
    return cursor.builder.deref_cast(cursor.deref(src) if src.type.kind == POINTER else src, type)


def read_composite(cursor: Cursor, opcode: int, type: Type, at: int, end: int) -> Instr | None:
    words = cursor.words
    if opcode == Op.CompositeExtract:
        return _extract(cursor, type, cursor.value(words[at + 3]), words[at + 4 : end])
    if opcode == Op.CompositeConstruct:
        return _construct(cursor, type, cursor.values_in(at + 3, end))
    first, second = cursor.value(words[at + 3]), cursor.value(words[at + 4])
    if opcode == Op.CompositeInsert:
        return _insert(cursor, first, second, words[at + 5 : end])
    if first.type.kind != VECTOR or second.type.kind != VECTOR or type.kind != VECTOR:
        return None
    split = first.type.components
    values: list[Value] = []
    lanes: list[int] = []
    for lane in words[at + 5 : end]:
        if lane == UNDEFINED_LANE:
            values.append(cursor.module.shader.undef(type.element))
            lanes.append(0)
        else:
            values.append(first if lane < split else second)
            lanes.append(lane if lane < split else lane - split)
    return _gather(cursor, type, values, lanes)


def _gather(cursor: Cursor, type: Type, values: list[Value], lanes: list[int]) -> Instr:
    if len(lanes) != type.components:
        raise cursor.module.error(f"{type!r} has {type.components} components, not {len(lanes)}")
    swizzles: list[Swizzle] = []
    is_one_value = True
    for index in range(len(lanes)):
        width = values[index].type.components
        if lanes[index] >= width:
            raise cursor.module.error(f"{values[index].type!r} has no component {lanes[index]}")
        swizzles.append(() if width == 1 else (lanes[index],))
        is_one_value = is_one_value and values[index] is values[0]
    if is_one_value:
        return cursor.builder.alu(MOV, type, [values[0]], [tuple(lanes)])
    return cursor.builder.alu(ALU_OPS[f"vec{len(lanes)}"], type, values, swizzles)


def _construct(cursor: Cursor, type: Type, parts: list[Value]) -> Instr | None:
    if type.kind != VECTOR:
        is_modelled = type.is_aggregate and type.length_spec is None
        return cursor.builder.construct(type, parts) if is_modelled else None
    values: list[Value] = []
    lanes: list[int] = []
    for part in parts:
        if part.type.kind != VECTOR:
            return None
        for lane in range(part.type.components):
            values.append(part)
            lanes.append(lane)
    return _gather(cursor, type, values, lanes)


def _path_length(cursor: Cursor, type: Type, indices: list[int]) -> int:
    """How many of the indices come before a vector's lane; -1 if they leave what is modelled."""
    for position in range(len(indices)):
        if type.kind == OPAQUE or type.length_spec is not None:
            return -1
        is_lane = type.kind == VECTOR and type.components > 1 and position == len(indices) - 1
        if not (is_lane or type.is_aggregate) or indices[position] >= type.part_count:
            raise cursor.module.error(f"{type!r} has no part {indices[position]}")
        if is_lane:
            return position
        type = type.part(indices[position])
    return len(indices) if indices else -1


def _extract(cursor: Cursor, type: Type, whole: Value, indices: list[int]) -> Instr | None:
    length = _path_length(cursor, whole.type, indices)
    if length < 0:
        return None
    if length:
        whole = part = cursor.builder.extract(whole, tuple(indices[:length]))
        if length == len(indices):
            return part
    return cursor.builder.alu(MOV, type, [whole], [(indices[length],)])


def _insert(cursor: Cursor, part: Value, whole: Value, indices: list[int]) -> Instr | None:
    length = _path_length(cursor, whole.type, indices)
    if length < 0:
        return None
    path = tuple(indices[:length])
    if length < len(indices):
        old = cursor.builder.extract(whole, path) if length else whole
        type = part_type(whole.type, path)
        values, lanes = [old] * type.components, list(range(type.components))
        values[indices[length]], lanes[indices[length]] = part, 0
        part = vector = _gather(cursor, type, values, lanes)
        if not length:
            return vector
    return cursor.builder.insert(whole, part, path)
