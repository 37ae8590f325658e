"""What is certain of constants. The pass `constant_folding` says what is not."""

from __future__ import annotations

import math
from typing import Final

from nirpy.ir.instructions import Alu
from nirpy.ir.numbers import MIN_EXPONENT, bits_to_float
from nirpy.ir.ops.alu import BOUNDED_IN_KERNELS, GATHER, INEXACT, REPACK
from nirpy.ir.ops.known import MOV
from nirpy.ir.shader import Shader
from nirpy.ir.types import VECTOR, compatible
from nirpy.ir.values import UNDEF, Const, Value

_OTHER_ROUNDING: Final = ("FPRoundingMode", "SaturatedConversion")


def evaluate(shader: Shader, alu: Alu, srcs: list[Value]) -> Value | None:
    """The result of a vector operation on these constants or undefs, if it is certain."""
    op = alu.op
    if not shader.target.computes_with(alu.type):
        return None  # a type for storage alone has no constants
    if alu.decorations and any(each.name in _OTHER_ROUNDING for each in alu.decorations):
        return None
    moves_bits = op is MOV or bool(op.flags & (GATHER | REPACK))
    if all(src.kind == UNDEF for src in srcs):
        return shader.undef(alu.type) if moves_bits else None
    operands: list[list[int]] = []
    for index, src in enumerate(srcs):
        count = alu.src_components(index)
        if isinstance(src, Const) and src.type.kind == VECTOR:
            operands.append([src.lanes[alu.src_lane(index, lane)] for lane in range(count)])
        elif moves_bits and src.kind == UNDEF:
            operands.append([0] * count)
        else:
            return None
    if op is MOV:
        return shader.constant(alu.type, tuple(operands[0]))
    if op.flags & GATHER:
        return shader.constant(alu.type, tuple([operand[0] for operand in operands]))
    sizes = [src.type.bit_size for src in srcs]
    for index, port in enumerate(op.inputs):
        if port.kind == "f" and not are_ordinary(shader, operands[index], sizes[index], op.flags):
            return None
    if op.precise_for is not None:
        is_kernel = any(entry.stage == "kernel" for entry in shader.entry_points)
        is_bounded = is_kernel and op.flags & BOUNDED_IN_KERNELS != 0
        if not is_bounded and not op.precise_for(sizes[0], op.numbers(operands, sizes)):
            return None
    lanes: list[int] = []
    for lane in op.evaluate(operands, sizes, alu.type.bit_size):
        if lane is None:
            return None
        lanes.append(lane)
    if op.output.kind == "f" and not are_ordinary(shader, lanes, alu.type.bit_size, op.flags):
        return None
    return shader.constant(alu.type, tuple(lanes))


def are_ordinary(shader: Shader, lanes: list[int], bit_size: int, flags: int) -> bool:
    for bits in lanes:
        size = abs(bits_to_float(bits, bit_size))
        if math.isnan(size) or 0 < size < math.ldexp(1.0, MIN_EXPONENT[bit_size]):
            return False
        if flags & INEXACT and math.isinf(size):
            return False
    return shader.target.default_rounding


def is_same_value(one: Value, other: Value) -> bool:
    if one is other:
        return True
    if not isinstance(one, Const) or not isinstance(other, Const) or not one.lanes:
        return False
    return one.lanes == other.lanes and compatible(one.type, other.type)
