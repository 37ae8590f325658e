"""Turns a carried instruction into an op of the IR, where one has its meaning.

The reader carries each rare instruction first, and text of version 1 has them all carried.
"""

from __future__ import annotations

from typing import Final

from nirpy.errors import ValidationError
from nirpy.formats.spirv import meanings
from nirpy.formats.spirv.forms_table import SOURCE_KINDS, Form, forms_of
from nirpy.formats.spirv.grammar import CORE
from nirpy.ir.builder import Builder
from nirpy.ir.decorations import ROUNDING_MODES
from nirpy.ir.instructions import Instr, Intrinsic
from nirpy.ir.ops import index_table as ix
from nirpy.ir.ops.intrinsics import CARRIED
from nirpy.ir.ops.known import ALU_OPS, INTRINSICS
from nirpy.ir.shader import Function
from nirpy.ir.types import FLOAT, OPAQUE, VECTOR
from nirpy.ir.values import Const, Value
from nirpy.validate.alu import check_signature
from nirpy.validate.rows import fits_row
from nirpy.validate.target import admit

_KIND_NAMES: Final = {"f": "float", "i": "int", "u": "uint"}


def lift(function: Function, instr: Intrinsic) -> Instr:
    """What stands for `instr` afterwards. That is `instr` itself if it stays carried."""
    name = instr.op.name.removeprefix(CARRIED)
    for form in forms_of(name):
        if (made := _by_form(form, instr)) is not None and fits_row(made):
            return _replace(instr, made)
        if made is not None:
            made.remove()
    if not instr.srcs or any(value.type.kind != VECTOR for value in [instr, *instr.srcs]):
        return instr
    library, _, name = name.rpartition(".")
    opcode = -1 if library else CORE.numbers.get(name, -1)
    kinds = meanings.CONVERSION_OPCODES.get(opcode) or meanings.SATURATING_OPCODES.get(opcode)
    if kinds:
        return _replace(instr, _conversion(instr, kinds, opcode in meanings.SATURATING_OPCODES))
    ours = meanings.library_function(library, name, instr.type.components)
    op = ALU_OPS.get(ours or meanings.ALU_OPCODES.get(opcode, ""))
    if op is None or len(op.inputs) != len(instr.srcs):
        return instr
    builder = Builder(function)
    builder.move_before(instr)
    alu = builder.op(op.name, *instr.srcs)
    alu.type = instr.type
    try:
        check_signature(alu, op.name, op.inputs, op.output)
    except ValidationError:
        alu.remove()
        return instr
    admit(alu, function.shader.target)
    return _replace(instr, alu)


def _replace(old: Intrinsic, new: Instr) -> Instr:
    if new.body is None and old.body is not None:
        old.body.insert(new, old)
    new.name, new.serial, new.flags = old.name, old.serial, old.flags
    new.decorations, new.source, new.line = old.decorations, old.source, old.line
    old.replace_with(new)
    return new


def _by_form(form: Form, instr: Intrinsic) -> Intrinsic | None:
    if form.keeps_operands:
        return _with_operands(form, instr)
    operands = list(instr.operands) or [None] * len(instr.srcs)
    if len(operands) != len(form.operands) or operands.count(None) != len(instr.srcs):
        return None
    if any(value.type.kind == OPAQUE for value in [instr, *instr.srcs]):
        return None
    hints = str(instr.indices.get("src_kinds", ""))
    srcs: list[Value] = []
    taken = 0
    for wanted, operand in zip(form.operands, operands):
        if operand is not None:
            if operand != (instr.type.components if wanted == "N" else wanted):
                return None
            continue
        src, hint = instr.srcs[taken], hints[taken : taken + 1]
        taken += 1
        if wanted in SOURCE_KINDS:
            if wanted == "f" and not (hint == "f" if hint else src.type.base == FLOAT):
                return None
            srcs.append(src)
        elif not (isinstance(src, Const) and src.lanes and str(src.lanes[0]) == wanted):
            return None
    made = Intrinsic(INTRINSICS[form.intrinsic], instr.type, srcs)
    made.indices = {key: value for key, value in form.indices.items()}
    return made


def _with_operands(form: Form, instr: Intrinsic) -> Intrinsic | None:
    name = form.intrinsic
    roles: list[str] = []
    if form.instruction.startswith("OpImage"):
        mask = sum([operand for operand in instr.operands if isinstance(operand, int)])
        roles = ["texture_handle", *form.roles]
        roles += [role for bit, role in meanings.IMAGE_OPERANDS if mask & bit]
        name += "_volatile" if mask & meanings.VOLATILE_TEXEL else ""
        if name not in INTRINSICS or len(roles) != len(instr.srcs):
            return None
    made = Intrinsic(INTRINSICS[name], instr.type, instr.srcs.copy())
    made.operands, made.indices, made.roles = instr.operands, instr.indices, tuple(roles)
    return made


def _conversion(instr: Intrinsic, kinds: str, saturates: bool) -> Intrinsic:
    """`kinds` is as in `f2i`. The decorations that change the result become indices."""
    made = Intrinsic(INTRINSICS["convert_alu_types"], instr.type, instr.srcs[:1])
    made.indices = {
        ix.SRC_TYPE.name: f"{_KIND_NAMES[kinds[0]]}{instr.srcs[0].type.bit_size}",
        ix.DEST_TYPE.name: f"{_KIND_NAMES[kinds[2]]}{instr.type.bit_size}",
    }
    for each in instr.decorations:
        word = str(each.operands[0]) if each.name == "FPRoundingMode" and each.operands else ""
        if word in ROUNDING_MODES:
            made.indices[ix.ROUNDING_MODE.name] = ROUNDING_MODES[word].value
        elif each.name == "SaturatedConversion":
            saturates = True
        else:
            continue
        instr.decorations = tuple([other for other in instr.decorations if other is not each])
    if saturates:
        made.indices[ix.SATURATE.name] = 1
    return made
