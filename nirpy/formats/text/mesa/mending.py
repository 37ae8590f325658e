"""Brings a freshly read dump under the rules of the IR, assuming only what the dump shows."""

from __future__ import annotations

from typing import Final

from nirpy.errors import InputError
from nirpy.formats.text.defaults import unsigned
from nirpy.formats.text.mesa.initializers import set_initializers
from nirpy.formats.text.mesa.registers import lower_registers
from nirpy.formats.text.tokens import parse_integer
from nirpy.ir import instructions, modes, types
from nirpy.ir.builder import Builder
from nirpy.ir.control import If, Phi
from nirpy.ir.instructions import Alu, Deref, Instr, Intrinsic
from nirpy.ir.ops.alu import AluOp
from nirpy.ir.ops.intrinsics import IntrinsicOp, unknown_intrinsic
from nirpy.ir.ops.known import ALU_OPS, COPY_DEREF, INTRINSICS, LOAD_DEREF, MOV, STORE_DEREF
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import Type, without_arrays
from nirpy.ir.unreachable import prune_unreachable
from nirpy.ir.values import END_KINDS, Value
from nirpy.validate.rows import fits_row
from nirpy.validate.target import admit

_TEMPORARIES: Final = modes.FUNCTION_TEMP | modes.SHADER_TEMP
_FLOAT_TESTS: Final = {"slt": "flt", "sge": "fge", "seq": "feq", "sne": "fneu"}
_FLOAT_VOTES: Final = {
    "ball_fequal": ("feq", "ball_iequal", 1),
    "bany_fnequal": ("fneu", "bany_inequal", 0),
}
_CONTROLS: Final = "float_controls_execution_mode"
_MAX_MEMBERS: Final = 4096


def mend(shader: Shader, initializers: dict[str, tuple[str, int]], stage: str) -> None:
    if shader.info.get("ptr_size") in ("32", "64") and stage == "kernel":
        shader.target.pointer_bits = int(shader.info["ptr_size"])
    if not shader.is_dump:  # the header is what marks a dump
        shader.info["name"] = ""
    unknown: dict[str, IntrinsicOp] = {}
    namesakes: dict[Type, bool] = {}
    for function in shader.functions:
        _check_shape(function)
        prune_unreachable(function)
        _check_uses(function)
        builder = Builder(function)
        for instr in function.instructions():
            if isinstance(instr, Intrinsic):
                _mend_intrinsic(builder, instr, unknown)
                if instr.op is COPY_DEREF and _may_change_layout(instr, namesakes):
                    instr.op = unknown.setdefault(instr.op.name, unknown_intrinsic(instr.op.name))
            elif isinstance(instr, Deref):
                _mend_deref(builder, instr)
            elif isinstance(instr, Alu):
                if instr.op.name in _FLOAT_TESTS and len(instr.srcs) == 2:
                    _mend_float_test(builder, instr)
                elif instr.op.name.startswith("fdd") and len(instr.srcs) == 1:
                    _mend_derivative(builder, instr)
                elif instr.op.name == "fcanonicalize" and _CONTROLS not in shader.info:
                    instr.op = MOV  # with no float controls, flushing a denormal is optional
                elif instr.op.name[:-1] in _FLOAT_VOTES and len(instr.srcs) == 2:
                    _mend_float_vote(builder, instr)
                elif not instr.op.is_structural and len(instr.op.inputs) != len(instr.srcs):
                    instr.op = AluOp(instr.op.name)
            elif isinstance(instr, If) and instr.srcs[0].type.bit_size > 1:
                builder.move_before(instr)
                condition = instr.srcs[0]
                instr.set_src(0, builder.op("ine", condition, shader.zero(condition.type)))
        lower_registers(function)
    if initializers:
        set_initializers(shader, initializers)
    _mark_blocks(shader)
    if not stage:
        shader.notes.append("the dump has no `shader:` line, so its stage is a guess: add one")
    _set_target(shader, stage)


def _check_shape(function: Function) -> None:
    """Mending edits control flow, so it cannot leave these faults to the validator."""
    for instr in function.instructions():
        cause = ""
        if instr.kind & END_KINDS and instr.next is not None:
            cause = "nothing can follow this jump in its block"
        elif isinstance(instr, Phi):
            if instr.join.first is not instr and not isinstance(instr.prev, Phi):
                cause = "a phi must come first in its block"
            elif len(instr.srcs) != len(instr.join.edges):
                cause = "the phi needs one source for each block that leads to it"
        if cause:
            raise InputError(f"line {instr.line}, column 1: {cause}")


def _check_uses(function: Function) -> None:
    """Replace what only dead code defined: in Mesa, that counts as dominating other dead code."""
    for instr in function.instructions():
        for index, src in enumerate(instr.srcs):
            if isinstance(src, Instr) and src.body is None:
                instr.set_src(index, function.shader.undef(src.type))


def _mend_intrinsic(builder: Builder, instr: Intrinsic, unknown: dict[str, IntrinsicOp]) -> None:
    op = instr.op
    if not fits_row(instr):
        instr.op = unknown.setdefault(op.name, unknown_intrinsic(op.name))
        return
    data = instr.srcs[1].type if op is STORE_DEREF else instr.type
    for index, src in enumerate(instr.srcs):
        if op.deref_srcs >> index & 1 and not isinstance(src, Deref):
            is_pointer = src.type.kind == types.POINTER
            _cast(
                builder,
                instr,
                index,
                src.type.element if is_pointer else data if data.components else types.U8,
            )
    if op is LOAD_DEREF or op is STORE_DEREF:
        # Drivers load bools as 32 bits, and handles as numbers.
        pointee = instr.srcs[0].type.element
        if pointee.bit_size <= 1 and data.components and not types.compatible(pointee, data):
            _cast(builder, instr, 0, unsigned(data.bit_size, data.components))


def _mend_derivative(builder: Builder, old: Alu) -> None:
    """Derivatives were ALU operations until 24.3."""
    op = INTRINSICS.get(old.op.name[1:])
    if op is not None:
        builder.move_before(old)
        source = builder.swizzle(old.srcs[0], old.swizzle(0)) if old.swizzle(0) else old.srcs[0]
        old.replace_with(builder.intrinsic(op, old.type, [source]))


def _mend_float_test(builder: Builder, test: Alu) -> None:
    """A comparison that gives 1.0 or 0.0, of which Mesa makes `step`."""
    type, conversion = test.type, f"b2f{test.type.bit_size}"
    if conversion in ALU_OPS and type.components:
        test.op = ALU_OPS[_FLOAT_TESTS[test.op.name]]
        test.type = types.resized(types.B1, type.components)
        builder.move_after(test)
        result = types.vector(types.FLOAT, type.bit_size, type.components)
        number = builder.alu(ALU_OPS[conversion], result, [])
        test.replace_uses(number)
        number.add_src(test)


def _mend_float_vote(builder: Builder, vote: Alu) -> None:
    """Compare the floats lane by lane, and vote on the bools."""
    test, name, neutral = _FLOAT_VOTES[vote.op.name[:-1]]
    op, width = ALU_OPS.get(name + vote.op.name[-1]), vote.src_components(0)
    if op is not None and width in types.VECTOR_WIDTHS and vote.type is types.B1:
        builder.move_before(vote)
        type = types.resized(types.B1, width)
        lanes = builder.alu(ALU_OPS[test], type, vote.srcs.copy(), vote.swizzles)
        lanes.flags, vote.op, vote.swizzles = vote.flags, op, None
        vote.set_src(0, lanes)
        vote.set_src(1, builder.shader.integer(neutral, type))


def _may_change_layout(copy: Intrinsic, namesakes: dict[Type, bool]) -> bool:
    """A member seen in two layouts is two members here, and a pass would not pair them up."""
    destination, source = copy.srcs[0].type, copy.srcs[1].type
    ends = [types.without_arrays(destination.element), types.without_arrays(source.element)]
    if ends[0].is_open != ends[1].is_open:  # only one of the two has found its definition
        return True
    if not (destination.space.modes | source.space.modes) & ~_TEMPORARIES:
        return False
    if destination.element not in namesakes:
        namesakes[destination.element] = _has_namesake_members(destination.element)
    return namesakes[destination.element]


def _has_namesake_members(type: Type) -> bool:
    """Past a size that no real struct has, it is taken for granted, to keep the time linear."""
    pending, steps = [without_arrays(type)], 0
    while pending:
        members = pending.pop().members
        steps += len(members)
        if steps > _MAX_MEMBERS or len({member.name for member in members}) < len(members):
            return True
        pending += [without_arrays(member.type) for member in members]
    return False


def _mend_deref(builder: Builder, deref: Deref) -> None:
    step = deref.step
    if step in (instructions.DEREF_VAR, instructions.DEREF_CAST):
        return
    parent = deref.srcs[0]
    outer = parent.type.element
    is_pointer = parent.type.kind == types.POINTER
    if step == instructions.DEREF_PTR_AS_ARRAY:
        outer = deref.pointee
    elif step != instructions.DEREF_STRUCT and not (
        is_pointer and outer.element is deref.pointee is not outer
    ):
        outer = types.array(deref.pointee, types.UNSIZED)
    if not isinstance(parent, Deref) or outer is not parent.pointee:
        builder.move_before(deref)
        deref.set_src(0, builder.deref_cast(parent, types.pointer(outer, deref.type.space)))


def _cast(builder: Builder, user: Instr, index: int, pointee: Type) -> None:
    address: Value = user.srcs[index]
    shape = address.type
    where = shape.space
    if shape.kind != types.POINTER:
        where = types.space(modes.ALL_MODES, shape.bit_size or 32, shape.components or 1)
    builder.move_before(user)
    user.set_src(index, builder.deref_cast(address, types.pointer(pointee, where)))


def _mark_blocks(shader: Shader) -> None:
    for variable in shader.variables:
        type = without_arrays(variable.type)
        type.is_block |= type.is_open and bool(variable.mode & modes.BLOCK_MODES)


def _set_target(shader: Shader, stage: str) -> None:
    target = shader.target
    controls = shader.info.get(_CONTROLS, "0")
    target.default_rounding = parse_integer(controls) == 0
    if stage == "kernel":
        return  # A dump has no strides. The target's default, OpenCL's layout, stands for them.
    target.casts = target.natural_layout = False
    target.int_sizes = target.float_sizes = (32,)
    target.max_components = widest = 4
    for function in shader.functions:
        for instr in function.instructions():
            widest = max(widest, instr.type.components)
            if isinstance(instr, Alu):
                admit(instr, target)
    if widest in (8, 16):
        target.max_components = widest
