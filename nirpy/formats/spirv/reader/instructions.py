"""Reads the instructions inside a block, sending each to the function for its kind."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import meanings
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.grammar import extended_set, is_debug_set
from nirpy.formats.spirv.meanings import ATOMIC_OPCODES, PLAIN_OPCODES, SWAPPED_OPCODES
from nirpy.formats.spirv.reader import debug, memory
from nirpy.formats.spirv.reader.arithmetic import (
    ALU_BY_OPCODE,
    read_alu,
    read_composite,
    read_pointer_cast,
    read_special,
)
from nirpy.formats.spirv.reader.carried import carry
from nirpy.formats.spirv.reader.cursor import Cursor
from nirpy.formats.spirv.reader.declarations import decorate_variable, read_variable, set_name
from nirpy.formats.spirv.reader.images import IMAGE_OPCODES, read_image
from nirpy.ir.instructions import Instr
from nirpy.ir.modes import EXACT, IN_BOUNDS, NON_UNIFORM, PRIVATE_MODES
from nirpy.ir.ops.known import ALU_OPS, INTRINSICS
from nirpy.ir.types import OPAQUE, POINTER, VECTOR, VOID_TYPE, compatible
from nirpy.ir.values import MODULE_KINDS, Value

_SPECIAL: Final = frozenset(
    [Op.VectorTimesScalar, Op.Bitcast, Op.Select, Op.CopyLogical, Op.Dot]
    + list(meanings.CONVERSION_OPCODES)
)
_POINTER_CASTS: Final = (
    Op.ConvertPtrToU,
    Op.ConvertUToPtr,
    Op.PtrCastToGeneric,
    Op.GenericCastToPtr,
)


def read_instruction(cursor: Cursor, at: int) -> None:
    word = cursor.words[at]
    opcode, end = word & 0xFFFF, at + (word >> 16)
    cursor.visit(at)
    if not _read_common(cursor, opcode, at, end):
        carry(cursor, opcode, at, end)


def _read_common(cursor: Cursor, opcode: int, at: int, end: int) -> bool:
    if opcode == Op.Load:
        return memory.read_load(cursor, at, end)
    if opcode == Op.Store:
        return memory.read_store(cursor, at, end)
    if Op.AccessChain <= opcode <= Op.PtrAccessChain or opcode == Op.InBoundsPtrAccessChain:
        return memory.read_access_chain(cursor, opcode, at, end)
    module, words = cursor.module, cursor.words
    if opcode == Op.Variable:
        variable = read_variable(module, at, end)
        decorate_variable(module, variable, words[at + 2])
        cursor.function.locals.append(variable)
        return True
    made: Instr | None
    op = ALU_BY_OPCODE.get(opcode)
    if op is not None:
        srcs = cursor.values_in(at + 3, end)
        if opcode in SWAPPED_OPCODES:
            srcs.reverse()
        made = read_alu(cursor, op, module.type(words[at + 1]), srcs)
        if made is not None and Op.ShiftRightLogical <= opcode <= Op.ShiftLeftLogical:
            made.flags |= IN_BOUNDS  # SPIR-V leaves a count past the width undefined
    elif Op.VectorShuffle <= opcode <= Op.CompositeInsert:
        made = read_composite(cursor, opcode, module.type(words[at + 1]), at, end)
    elif opcode in _SPECIAL:
        made = read_special(cursor, opcode, module.type(words[at + 1]), at, end)
    elif opcode == Op.FunctionCall:
        callee = module.functions.get(words[at + 3])
        if callee is None:
            raise module.error(f"%{words[at + 3]} is not a function")
        module.calls.append(cursor.builder.call(callee, cursor.values_in(at + 4, end)))
        made = module.calls[-1]
    elif opcode == Op.ExtInst:
        return _read_extended(cursor, at, end)
    else:
        return _read_rare(cursor, opcode, at, end)
    return _define(cursor, at, made)


def _define(cursor: Cursor, at: int, made: Instr | None) -> bool:
    if made is not None:
        cursor.define(cursor.words[at + 2], made)
    return made is not None


def _read_rare(cursor: Cursor, opcode: int, at: int, end: int) -> bool:
    module, words = cursor.module, cursor.words
    if opcode == Op.Line:
        debug.read_line(cursor, at)
    elif opcode == Op.NoLine:
        debug.end_line(cursor)
    elif opcode == Op.Undef:
        cursor.values[words[at + 2]] = module.shader.undef(module.type(words[at + 1]))
    elif opcode == Op.CopyObject:
        value = cursor.values[words[at + 2]] = cursor.value(words[at + 3])
        if not value.kind & MODULE_KINDS and module.has_decoration(words[at + 2], "NonUniform"):
            value.flags |= NON_UNIFORM
    elif opcode in IMAGE_OPCODES:
        return read_image(cursor, opcode, at, end)
    elif opcode in PLAIN_OPCODES:
        return _read_plain(cursor, PLAIN_OPCODES[opcode], at, at + 3, end)
    elif opcode in _POINTER_CASTS:
        type = module.type(words[at + 1])
        return _define(cursor, at, read_pointer_cast(cursor, type, cursor.value(words[at + 3])))
    elif opcode == Op.ImageTexelPointer:
        return _read_plain(cursor, "image_texel_pointer", at, at + 3, end)
    elif opcode == Op.EmitStreamVertex or opcode == Op.EndStreamPrimitive:
        stream = module.constant_bits(words[at + 1])
        if stream < 0:
            return False
        op = INTRINSICS["emit_vertex" if opcode == Op.EmitStreamVertex else "end_primitive"]
        cursor.builder.intrinsic(op, VOID_TYPE, []).indices = {"stream_id": stream}
    else:
        return opcode == Op.Nop or _read_rare_memory(cursor, opcode, at, end)
    return True


def _read_rare_memory(cursor: Cursor, opcode: int, at: int, end: int) -> bool:
    if opcode in ATOMIC_OPCODES or opcode == Op.AtomicLoad or opcode == Op.AtomicStore:
        return memory.read_atomic(cursor, opcode, at, end)
    if opcode == Op.ControlBarrier or opcode == Op.MemoryBarrier:
        return memory.read_barrier(cursor, opcode, at)
    if opcode == Op.CopyMemory or opcode == Op.CopyMemorySized:
        return memory.read_copy(cursor, opcode, at, end)
    if opcode == Op.LifetimeStart or opcode == Op.LifetimeStop:
        return memory.read_lifetime(cursor, opcode, at)
    return opcode == Op.ArrayLength and memory.read_array_length(cursor, at)


def _read_plain(cursor: Cursor, name: str, at: int, first: int, end: int) -> bool:
    op = INTRINSICS[name]
    if not op.has_result:
        cursor.builder.intrinsic(op, VOID_TYPE, [])
        return True
    type = cursor.module.type(cursor.words[at + 1])
    srcs: list[Value] = cursor.values_in(first, end)
    if type.kind == OPAQUE or len(srcs) != len(op.srcs or ""):
        return False
    if op.deref_srcs:
        if srcs[0].type.kind != POINTER:
            return False
        srcs[0] = cursor.deref(srcs[0])
    made = cursor.builder.intrinsic(op, type, srcs)
    if type.is_handle:
        cursor.define_handle(cursor.words[at + 2], made)
        return True
    return _define(cursor, at, made)


def _read_interpolation(cursor: Cursor, name: str, at: int, end: int) -> bool:
    """HLSL's front ends name a copy of the input, or a local that holds one."""
    op, srcs = INTRINSICS[name.replace("_deref", "")], cursor.values_in(at + 5, end)
    if len(srcs) != len(op.srcs or ""):
        return False
    if srcs[0].type.kind == POINTER:
        if not srcs[0].type.space.modes & PRIVATE_MODES:
            return _read_plain(cursor, name, at, at + 5, end)
        srcs[0] = cursor.builder.load(cursor.deref(srcs[0]))
    type = cursor.module.type(cursor.words[at + 1])
    if type.kind != VECTOR or not compatible(type, srcs[0].type):
        return False
    return _define(cursor, at, cursor.builder.intrinsic(op, type, srcs))


def _read_extended(cursor: Cursor, at: int, end: int) -> bool:
    module, words = cursor.module, cursor.words
    library = set_name(module, words[at + 3])
    name = extended_set(library).row(words[at + 4]).name
    type = module.type(words[at + 1])
    if library == meanings.GLSL and name in meanings.GLSL_INTERPOLATION:
        return _read_interpolation(cursor, meanings.GLSL_INTERPOLATION[name], at, end)
    if library == meanings.OPENCL and (name == "vloadn" or name == "vstoren"):
        return memory.read_vector_access(cursor, name == "vloadn", at, end)
    ours = meanings.library_function(library, name, type.components)
    if not ours:
        if is_debug_set(library):
            debug.read_debug(cursor, library, at, end)
        return is_debug_set(library)
    made = read_alu(cursor, ALU_OPS[ours], type, cursor.values_in(at + 5, end))
    if made is not None and name in meanings.GLSL_NAN_AWARE:
        made.flags |= EXACT
    return _define(cursor, at, made)
