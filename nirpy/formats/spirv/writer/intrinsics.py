"""Sends each intrinsic to its writer, and writes the small families itself."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import meanings
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer import images, memory, ordering
from nirpy.formats.spirv.writer.carried import write_carried
from nirpy.formats.spirv.writer.declarations import index_id
from nirpy.formats.spirv.writer.invocations import write_system_value
from nirpy.formats.spirv.writer.operands import use_as_is, use_float, use_integer
from nirpy.formats.spirv.writer.operations import emit_library
from nirpy.formats.spirv.writer.output import unsupported
from nirpy.formats.spirv.writer.values import Values, with_base
from nirpy.ir import modes, types
from nirpy.ir.instructions import DEREF_STRUCT, Intrinsic
from nirpy.ir.ops.index_table import SIZE, STREAM_ID
from nirpy.ir.ops.intrinsic_table import SYSTEM_VALUES
from nirpy.ir.ops.intrinsics import ATOMIC, TEXTURE_OP
from nirpy.ir.ops.known import COPY_DEREF, INTRINSICS, LOAD_DEREF, MEMCPY_DEREF, STORE_DEREF
from nirpy.ir.types import FLOAT, VOID

_PLAIN: Final = {name: opcode for opcode, name in meanings.PLAIN_OPCODES.items()}
_INTERPOLATION: Final = {ours: name for name, ours in meanings.GLSL_INTERPOLATION.items()}
_INTERPOLATION.update({ours.replace("_deref", ""): name for ours, name in _INTERPOLATION.items()})


def write_intrinsic(values: Values, instr: Intrinsic) -> None:
    op = instr.op
    if instr.type.is_handle and images.is_made_at_use(instr):
        images.defer_handle(values, instr)
    elif op is LOAD_DEREF:
        memory.write_load(values, instr)
    elif op is STORE_DEREF:
        memory.write_store(values, instr)
    elif op.is_carried:
        write_carried(values, instr, op.name)
    elif op.flags & TEXTURE_OP:
        images.write_texture(values, instr)
    elif op is COPY_DEREF:
        memory.write_copy(values, instr)
    elif op is MEMCPY_DEREF:
        memory.write_memcpy(values, instr)
    elif op.flags & ATOMIC and op.name.startswith("deref_"):
        ordering.write_atomic(values, instr)
    else:
        _write_rare(values, instr, op.name)


def _write_rare(values: Values, instr: Intrinsic, name: str) -> None:
    if "barrier" in name and name in INTRINSICS:
        ordering.write_barrier(values, instr)
    elif name in _PLAIN:
        _write_plain(values, instr, _PLAIN[name])
    elif name in ("lifetime_start", "lifetime_end"):
        _write_lifetime(values, instr)
    elif name == "deref_buffer_array_length":
        member = instr.deref()
        if member.step != DEREF_STRUCT:
            raise unsupported("only a block's last member has a run-time length")
        ids = [use_as_is(values, member.srcs[0]), member.member]
        type = with_base(instr.type, types.UINT, 1)
        values.define(instr, type, values.emit(Op.ArrayLength, type, ids))
    elif name == "image_texel_pointer":
        ids = [use_as_is(values, instr.srcs[0])] + [use_integer(values, s) for s in instr.srcs[1:]]
        flags = modes.NON_UNIFORM if values.result(instr.srcs[0]).is_non_uniform else 0
        values.define(instr, instr.type, values.emit(Op.ImageTexelPointer, instr.type, ids), flags)
    elif name in _INTERPOLATION:
        values.out.need("InterpolationFunction")
        subject = instr.srcs[0]
        ids = [use_as_is(values, subject) if instr.op.deref_srcs else use_float(values, subject)]
        for src in instr.srcs[1:]:
            ids.append(
                use_integer(values, src) if name.endswith("sample") else use_float(values, src)
            )
        type = instr.deref().pointee if instr.op.deref_srcs else instr.type
        values.define(instr, type, emit_library(values, _INTERPOLATION[name], type, ids))
    elif name in SYSTEM_VALUES:
        write_system_value(values, instr)
    else:
        from nirpy.formats.spirv.writer.forms import write_by_form  # with a table of its own

        write_by_form(values, instr)


def _write_plain(values: Values, instr: Intrinsic, opcode: int) -> None:
    stream = STREAM_ID.of(instr)
    has_streams = "GeometryStreams" in values.out.capabilities
    if STREAM_ID.name in instr.indices and (stream or has_streams):
        opcode = Op.EmitStreamVertex if opcode == Op.EmitVertex else Op.EndStreamPrimitive
        values.effect(opcode, [index_id(values.out, stream & 0xFFFFFFFF)])
    elif instr.type.kind == VOID:
        values.effect(opcode, [])
    else:
        type = with_base(instr.type, FLOAT, instr.type.components)
        ids = [use_float(values, src) for src in instr.srcs]
        values.define(instr, type, values.emit(opcode, type, ids))


def _write_lifetime(values: Values, marker: Intrinsic) -> None:
    """A marker is a hint, so one that SPIR-V would not take is left out."""
    deref, size = marker.deref(), SIZE.of(marker)
    if values.out.is_kernel and deref.modes == modes.FUNCTION_TEMP:
        opcode = Op.LifetimeStart if marker.op.name == "lifetime_start" else Op.LifetimeStop
        values.effect(opcode, [use_as_is(values, deref), size if deref.pointee is types.U8 else 0])
