"""ALU operations."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer import pending, wgpu
from nirpy.formats.spirv.writer.composites import write_select, write_structural
from nirpy.formats.spirv.writer.declarations import lanes_id
from nirpy.formats.spirv.writer.operands import use, use_lanes, use_src
from nirpy.formats.spirv.writer.operations import (
    CONVERSIONS,
    direct_opcode,
    emit_library,
    emit_operation,
)
from nirpy.formats.spirv.writer.values import ARITHMETIC_FLAGS, Values, integer_base, with_base
from nirpy.ir import modes
from nirpy.ir.decorations import has_decoration
from nirpy.ir.instructions import Alu
from nirpy.ir.numbers import lane_bits
from nirpy.ir.ops.alu import GATHER, REPACK
from nirpy.ir.ops.known import ALU_OPS, BCSEL, EXTRACT, MOV
from nirpy.ir.types import BOOL, F64, FLOAT, INT, POINTER, UINT, Type, vector
from nirpy.ir.values import LITERAL_KINDS, Const, Value

_FMUL: Final = ALU_OPS["fmul"]
_SHIFTS: Final = ("ishl", "ishr", "ushr")
_BIT_FIELDS: Final = ("ubitfield_extract", "ibitfield_extract", "bitfield_insert")
_WORD_PAIR: Final = vector(UINT, 32, 2)
_KEEP_INFINITIES: Final = ("SignedZeroInfNanPreserve", "FloatControls2")
_WRAPPING: Final = (Op.IAdd, Op.ISub, Op.IMul, Op.ShiftLeftLogical, Op.SNegate)
# Integer instructions that take operands of either signedness, whatever their result's.
_ANY_SIGNEDNESS: Final = frozenset(
    """
    iadd isub imul ineg idiv irem imod iand ior ixor inot ishl ishr ushr ieq ine ilt ige ult uge
    bit_count ldexp find_lsb ifind_msb ufind_msb imin imax umin umax iclamp uclamp iabs isign
    vector_extract vector_insert
    """.split()
)


def write_alu(values: Values, instr: Alu) -> None:
    op = instr.op
    if op is MOV:
        pending.defer_move(values, instr)
    elif op.flags & GATHER:
        pending.defer_gather(values, instr)
    elif op is EXTRACT:
        pending.defer_extract(values, instr)
    elif op.flags & REPACK:
        _repack(values, instr)
    elif op.is_structural:
        write_structural(values, instr)
    elif op is BCSEL or op.name == "b32csel":
        write_select(values, instr)
    elif op.name in CONVERSIONS:
        _conversion(values, instr)
    elif op.name in _BIT_FIELDS:
        _bit_field(values, instr)
    elif op is not _FMUL or not _scale(values, instr):
        _operation(values, instr)


def _exactness(instr: Alu) -> int:
    """FPFastMathMode says it all, and may not be joined by NoContraction."""
    return 0 if has_decoration(instr.decorations, "FPFastMathMode") else instr.flags & modes.EXACT


def _operation(values: Values, instr: Alu) -> None:
    op, type = instr.op, instr.type
    kind = op.output.kind
    if kind == "f":
        type = with_base(type, FLOAT, type.components)
    elif kind == "x":
        moved = [src for src, port in zip(instr.srcs, op.inputs) if port.kind == "x"]
        base = values.type_of(instr.srcs[0]).base
        if pending.can_hold(values, instr, base, moved):
            type = with_base(type, base, type.components)
    elif type.bit_size != 1:
        type = _integer_result(values, instr)
    ids: list[int] = []
    for index in range(len(instr.srcs)):
        kind = op.inputs[index].kind
        if kind == "f":
            base = FLOAT
        elif kind == "x" or (
            index == 0 and values.out.suits_wgpu and op.name in wgpu.TYPED_BY_OPERAND
        ):
            base = type.base
        elif op.name in _ANY_SIGNEDNESS or type.base == FLOAT:
            base = _integer_source(values, instr, index)
        else:
            base = type.base if type.base in (INT, UINT) else UINT
        if index == 1 and op.name in _SHIFTS:
            ids.append(_shift_count(values, instr, base))
        else:
            ids.append(use_src(values, instr, index, base))
    source = with_base(
        instr.srcs[0].type,
        FLOAT if op.inputs[0].kind == "f" else type.base,
        instr.src_components(0),
    )
    first_new = values.out.bound
    id = emit_operation(values, op.name, type, source, ids, instr.flags & modes.EXACT != 0)
    if id < first_new:
        values.record(instr, type, id)
    else:
        values.define(
            instr, type, id, _flags(values, instr, source) if instr.flags & ARITHMETIC_FLAGS else 0
        )


def _integer_source(values: Values, instr: Alu, index: int) -> int:
    """The signedness for a source where SPIR-V takes either."""
    base = wgpu.operand_base(instr, index) if values.out.suits_wgpu else -1
    return base if base >= 0 else integer_base(values.type_of(instr.srcs[index]))


def _integer_result(values: Values, instr: Alu) -> Type:
    name, type = instr.op.name, pending.wanted_integer(values, instr)
    base = type.base if name in _ANY_SIGNEDNESS or name in CONVERSIONS else _strict_base(instr)
    if values.out.suits_wgpu:
        if name not in wgpu.TYPED_BY_OPERAND:
            base = wgpu.RESULT_BASES.get(name, base)
        elif not instr.srcs[0].kind & LITERAL_KINDS or wgpu.operand_base(instr, 0) >= 0:
            base = _integer_source(values, instr, 0)
    return type if base == type.base else with_base(type, base, type.components)


def _strict_base(instr: Alu) -> int:
    name = instr.op.name
    if name == "bitfield_reverse" or instr.op.inputs[0].kind == "f":
        return integer_base(instr.type)
    return INT if instr.op.output.kind == "i" else UINT


def _flags(values: Values, instr: Alu, source: Type) -> int:
    opcode = direct_opcode(values, instr.op.name, source)
    flags = 0 if instr.op.name in ("fmin", "fmax", "fclamp") else _exactness(instr)
    if opcode in _WRAPPING:
        flags |= instr.flags & modes.NO_SIGNED_WRAP
        flags |= instr.flags & modes.NO_UNSIGNED_WRAP if opcode != Op.SNegate else 0
    return flags


def _shift_count(values: Values, instr: Alu, base: int) -> int:
    """The IR wraps the count. SPIR-V does not, so it is masked unless it is known to fit."""
    count, limit = values.result(instr.srcs[1]).value, instr.type.bit_size - 1
    type = with_base(count.type, base, instr.type.components)
    # The LLVM translator, which OpenCL drivers read with, needs a count as wide as the value.
    wanted = with_base(instr.type, base, type.components) if values.out.is_kernel else type
    if isinstance(count, Const):
        lanes = [count.lanes[instr.src_lane(1, lane)] & limit for lane in range(type.components)]
        return lanes_id(values.out, wanted, tuple(lanes))
    id = use_src(values, instr, 1, base)
    if not (instr.flags & modes.IN_BOUNDS or _is_masked(count, limit)):
        mask = lanes_id(values.out, type, (limit,) * type.components)
        id = values.emit(Op.BitwiseAnd, type, [id, mask])
    return id if wanted is type else values.emit(Op.UConvert, wanted, [id])


def _is_masked(count: Value, limit: int) -> bool:
    if not isinstance(count, Alu) or count.op.name != "iand":
        return False
    return any(isinstance(src, Const) and max(src.lanes) <= limit for src in count.srcs)


def splat_lane(instr: Alu, index: int) -> int:
    """The one lane of a source that fills all of the operation's, or -1."""
    swizzle = instr.swizzle(index)
    if not swizzle:
        return -1
    first: int = swizzle[0]
    return first if swizzle.count(first) == len(swizzle) else -1


def _scalar_of(values: Values, instr: Alu, index: int) -> tuple[Value, int]:
    """The value and lane that a source repeats; the lane is -1 if it does not."""
    src, lane = instr.srcs[index], splat_lane(instr, index)
    move = values.result(src).value
    if lane < 0 and isinstance(move, Alu) and move.op is MOV and splat_lane(move, 0) >= 0:
        return move.srcs[0], splat_lane(move, 0)
    if lane < 0 and isinstance(move, Const) and len(set(move.lanes)) == 1:
        return move, 0
    return src, lane


def _scale(values: Values, instr: Alu) -> bool:
    if instr.type.components == 1:
        return False
    for index in (1, 0):
        scalar, lane = _scalar_of(values, instr, index)
        if lane >= 0:
            type = with_base(instr.type, FLOAT, instr.type.components)
            ids = [
                use_src(values, instr, 1 - index, FLOAT),
                use_lanes(values, scalar, (lane,), type.element),
            ]
            values.define(
                instr, type, values.emit(Op.VectorTimesScalar, type, ids), _exactness(instr)
            )
            return True
    return False


def _bit_field(values: Values, instr: Alu) -> None:
    """SPIR-V takes one offset and count for all lanes."""
    type = with_base(instr.type, _integer_source(values, instr, 0), instr.type.components)
    opcode, first = direct_opcode(values, instr.op.name, type), len(instr.srcs) - 2
    limits = [_scalar_of(values, instr, index) for index in (first, first + 1)]
    if type.components > 1 and all(lane >= 0 for _, lane in limits):
        ids = [use_src(values, instr, index, type.base) for index in range(first)]
        ids += [_integer_lane(values, value, lane) for value, lane in limits]
        values.define(instr, type, values.emit(opcode, type, ids))
        return
    parts: list[int] = []
    for lane in range(type.components):
        picks = [(src, instr.src_lane(index, lane)) for index, src in enumerate(instr.srcs)]
        ids = [use_lanes(values, src, (pick,), type.element) for src, pick in picks[:first]]
        ids += [_integer_lane(values, src, pick) for src, pick in picks[first:]]
        parts.append(values.emit(opcode, type.element, ids))
    whole = parts[0] if len(parts) == 1 else values.emit(Op.CompositeConstruct, type, parts)
    values.define(instr, type, whole)


def _integer_lane(values: Values, value: Value, lane: int) -> int:
    type = values.type_of(value)
    return use_lanes(values, value, (lane,), with_base(type, integer_base(type), 1))


def _conversion(values: Values, instr: Alu) -> None:
    op, source = instr.op, values.type_of(instr.srcs[0])
    opcode, count = CONVERSIONS[op.name], instr.type.components
    type = with_base(instr.type, FLOAT, count)
    if op.output.kind != "f":
        type = _integer_result(values, instr)
    base = FLOAT if op.inputs[0].kind == "f" else _integer_source(values, instr, 0)
    if opcode in (Op.UConvert, Op.SConvert, Op.FConvert) and source.bit_size == type.bit_size:
        values.record(instr, with_base(source, base, count), use_src(values, instr, 0, base))
        return
    if opcode == Op.UConvert and type.base == INT and type.bit_size < source.bit_size:
        opcode = Op.SConvert  # narrowing is the same either way, and this one may give an int
    elif opcode in (Op.UConvert, Op.ConvertFToU):
        type = with_base(type, UINT, count)
    ids = [use_src(values, instr, 0, base)]
    if opcode == Op.Select:
        if source.bit_size != 1:
            zero = lanes_id(values.out, with_base(source, base, count), (0,) * count)
            ids = [values.emit(Op.INotEqual, vector(BOOL, 1, count), ids + [zero])]
        ids += [lanes_id(values.out, type, (bits,) * count) for bits in (lane_bits(1, type), 0)]
    values.define(instr, type, values.emit(opcode, type, ids))


def _repack(values: Values, instr: Alu) -> None:
    source, type = values.type_of(instr.srcs[0]), instr.type
    if source.bit_size == type.bit_size:
        values.record(instr, type, use_lanes(values, instr.srcs[0], instr.swizzle(0), type))
        return
    if source.kind == POINTER:
        id = use(values, instr.srcs[0], source)
        type = with_base(type, integer_base(type), type.components)
    else:
        base = integer_base(source) if type.kind == POINTER else source.base
        if type.kind != POINTER and not values.out.is_kernel:
            source, type = _as_glsl_packs(values, source, type)
            base = source.base
        id = use_src(values, instr, 0, base)
        function = _double_packing(values, source, type)
        if function:
            values.define(instr, type, emit_library(values, function, type, [id]))
            return
    values.define(instr, type, values.emit(Op.Bitcast, type, [id]))


def _double_packing(values: Values, source: Type, result: Type) -> str:
    """The library's function for a double's two words, which SPIRV-Cross knows; or nothing."""
    if values.out.is_kernel:
        return ""
    if source is F64 and result is _WORD_PAIR:
        return "UnpackDouble2x32"
    # This one need not make an infinity or a NaN, so not in a module that can ask for those.
    asks = any(name in values.out.capabilities for name in _KEEP_INFINITIES)
    return "PackDouble2x32" if source is _WORD_PAIR and result is F64 and not asks else ""


def _as_glsl_packs(values: Values, source: Type, result: Type) -> tuple[Type, Type]:
    """The types between which to change the width of lanes, where the target has them.

    SPIRV-Cross leaves out a bitcast for which GLSL has no function, such as from a float to two
    16-bit integers, or from an `int` to two halves.
    """
    wide, narrow = (source, result) if source.bit_size > result.bit_size else (result, source)
    is_half_pair = narrow.base == FLOAT and wide.bit_size == 32
    if is_half_pair and wide.base == FLOAT:  # the one such cast that it knows how to spell
        return source, result
    base = UINT if narrow.bit_size == 32 else integer_base(narrow)
    target = values.out.shader.target
    new_wide = with_base(wide, base, wide.components)
    new_narrow = narrow if is_half_pair else with_base(narrow, base, narrow.components)
    if target.computes_with(wide) and target.computes_with(new_wide):
        wide = new_wide
    if target.computes_with(narrow) and target.computes_with(new_narrow):
        narrow = new_narrow
    return (wide, narrow) if source.bit_size > result.bit_size else (narrow, wide)
