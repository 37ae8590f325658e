"""Writes the intrinsics of `forms_table`, and conversions that round or saturate."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import meanings
from nirpy.formats.spirv.forms_table import SOURCE_KINDS, Form, forms_of
from nirpy.formats.spirv.grammar import CORE
from nirpy.formats.spirv.writer.carried import encoded, write_carried
from nirpy.formats.spirv.writer.declarations import decorate, scalar_id
from nirpy.formats.spirv.writer.operands import copied, use, use_as_is
from nirpy.formats.spirv.writer.output import Output, unsupported
from nirpy.formats.spirv.writer.pending import borrow_operand
from nirpy.formats.spirv.writer.values import ARITHMETIC_FLAGS, Values, integer_base, with_base
from nirpy.ir.decorations import ROUNDING_MODES
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.ops import index_table as ix
from nirpy.ir.ops.alu import BASES
from nirpy.ir.ops.known import INTRINSICS
from nirpy.ir.types import FLOAT, POINTER, U32, UINT, VECTOR, Type
from nirpy.ir.values import MODULE_KINDS, Decoration, Operand, Value

_DYNAMIC_BROADCASTS: Final = 0x10500  # the first version that has them


def write_by_form(values: Values, instr: Intrinsic) -> None:
    out, name, srcs = values.out, instr.op.name, instr.srcs
    is_ballot_shaped = instr.type.components == 4 and instr.type.bit_size == 32
    if INTRINSICS.get(name) is not instr.op or (name == "ballot" and not is_ballot_shaped):
        raise unsupported(f"there is no equivalent of the intrinsic {name}")
    if name == "convert_alu_types":
        _write_conversion(values, instr)
        return
    if ix.CLUSTER_SIZE in instr.op.indices and ix.CLUSTER_SIZE.of(instr):
        name, srcs = f"clustered_{name}", [*srcs, out.shader.integer(ix.CLUSTER_SIZE.of(instr))]
    forms = [f for f in forms_of(name.removesuffix("_volatile")) if _fits(out, f, instr)]
    if not forms:
        raise unsupported(f"there is no equivalent of the intrinsic {name}")
    form = ([each for each in forms if _is_enabled(out, each)] or forms)[0]
    if form.keeps_operands:
        write_carried(values, instr, form.instruction)
        return
    if "reduction_op" in form.indices and not form.instruction.endswith("AMD"):
        out.need("GroupNonUniform" + ("Clustered" if "clustered" in name else "Arithmetic"))
    type, pending = _result_type(instr), srcs[::-1]
    operands: list[Operand] = []
    ids: list[int] = []
    for word in form.operands:
        if word in SOURCE_KINDS:
            is_fussy = out.suits_wgpu and form.instruction.startswith("OpGroupNonUniform")
            ids.append(_source(values, pending.pop(), word, type, is_fussy))
        elif word.isdigit():
            ids.append(scalar_id(out, U32, int(word)))
        else:
            operands.append(type.components if word == "N" else word)
            continue
        operands.append(None)
    opcode, words = encoded(out, form.instruction, tuple(operands), ids)
    if CORE.row(opcode).has_type:
        values.define(instr, type, values.emit(opcode, type, words), instr.flags & ARITHMETIC_FLAGS)
    else:
        values.effect(opcode, words)


def _fits(out: Output, form: Form, instr: Intrinsic) -> bool:
    for index in instr.op.indices:
        if index.name in form.indices and index.of(instr) != form.indices[index.name]:
            return False
    if form.instruction.startswith(meanings.GLSL if out.is_kernel else meanings.OPENCL):
        return False
    if form.instruction == "OpGroupNonUniformBroadcast" and not instr.srcs[1].kind & MODULE_KINDS:
        return out.version >= _DYNAMIC_BROADCASTS
    if "PackedVectorFormat4x8Bit" in form.operands:
        return instr.srcs[0].type.components == 1
    if "b" in form.kinds:
        return instr.type.bit_size == 1
    return all(role in instr.roles for role in form.roles)


def _is_enabled(out: Output, form: Form) -> bool:
    row = CORE.named(form.instruction)
    needed = [] if row is None else row.capabilities
    return not needed or any(each in out.capabilities for each in needed)


def _result_type(instr: Intrinsic) -> Type:
    type, kind = instr.type, instr.op.output.kind
    if type.kind != VECTOR:
        return type
    base = BASES.get(kind, type.base)
    if ix.REDUCTION_OP in instr.op.indices:
        op = ix.REDUCTION_OP.of(instr)
        base = BASES[op[0]] if op[0] == "f" or op[1:] in ("min", "max") else integer_base(type)
    return with_base(type, base, type.components)


def _source(values: Values, src: Value, kind: str, result: Type, is_fussy: bool = False) -> int:
    like = result.part(0).value if result.is_aggregate else result
    if src.type.kind != VECTOR:
        if kind == "x" or src.type.kind == POINTER:
            return use(values, src, like if kind == "x" else src.type)
        return use_as_is(values, src)
    base = like.base if kind == "x" else BASES.get(kind, values.type_of(src).base)
    base = UINT if kind == "n" and base == FLOAT else base
    type = with_base(src.type, base, src.type.components)
    id = use(values, src, type)
    return copied(values, type, id) if is_fussy and not borrow_operand(values, src) else id


def _write_conversion(values: Values, instr: Intrinsic) -> None:
    old, new, saturates = ix.SRC_TYPE.of(instr), ix.DEST_TYPE.of(instr), ix.SATURATE.of(instr)
    known = meanings.CONVERSION_OPCODES | (meanings.SATURATING_OPCODES if saturates else {})
    opcodes = [opcode for opcode, name in known.items() if name == f"{old}2{new}"]
    changes = old != new or instr.type.bit_size != instr.srcs[0].type.bit_size
    if not opcodes or not changes or (values.out.is_foreign and not values.out.is_kernel):
        raise unsupported("there is no equivalent of this convert_alu_types")
    base = FLOAT if new == "f" else UINT if new == "u" else integer_base(instr.type)
    type = with_base(instr.type, base, instr.type.components)
    source = _source(values, instr.srcs[0], "f" if old == "f" else "n", type)
    id = values.emit(opcodes[0], type, [source])
    values.define(instr, type, id, instr.flags & ARITHMETIC_FLAGS)
    for word, mode in ROUNDING_MODES.items():
        if mode is ix.ROUNDING_MODE.of(instr):
            decorate(values.out, id, (Decoration("FPRoundingMode", (word,)),))
    if saturates and opcodes[0] not in meanings.SATURATING_OPCODES:
        decorate(values.out, id, (Decoration("SaturatedConversion"),))
