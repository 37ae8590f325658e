"""Compute ALU operations whose sources are all constants, by their rows in the op table.

Nothing is folded where devices may disagree with the row: an undefined result such as a
division by zero, a NaN or a denormal, an approximated function that leaves the finite range,
or float arithmetic under a rounding mode other than the default. Nor is an operation folded where
devices use a formula that can be off by more than rounding, as in `mod(1.0, 0.1)`, or promise no
precision, as in a shader's `sin(1000.0)`. A specialization constant is no constant here.
"""

from __future__ import annotations

import math
from typing import Final

from nirpy.ir.builder import Builder
from nirpy.ir.instructions import Alu
from nirpy.ir.numbers import MIN_EXPONENT, bits_to_float
from nirpy.ir.ops.alu import GATHER, INEXACT, REPACK
from nirpy.ir.ops.known import CONSTRUCT, COPY_LOGICAL, MOV
from nirpy.ir.ops.precision_table import CONDITIONAL_OPS, devices_agree
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import VECTOR, Type
from nirpy.ir.values import UNDEF, Const, Value
from nirpy.manager.protocol import Context, function_pass
from nirpy.passes._matrices import fold_matrix_op
from nirpy.passes._values import constant_aggregate, retyped

_OTHER_ROUNDING: Final = ("FPRoundingMode", "SaturatedConversion")


def constant_folding(function: Function, context: Context) -> bool:
    builder = Builder(function)
    progress = False
    for instr in function.instructions():
        if isinstance(instr, Alu):
            progress = fold(builder, context, instr) or progress
    return progress


def fold(builder: Builder, context: Context, alu: Alu) -> bool:
    for src in alu.srcs:
        if src.kind > UNDEF:
            return False
    if alu.type.kind == VECTOR and alu.op.can_evaluate:
        value = evaluate(builder.shader, alu, alu.srcs)
    else:
        value = None if alu.swizzles is not None else _fold_aggregate(builder, alu)
    if value is None or not context.rewrite("fold constants", alu):
        return False
    alu.replace_with(value)
    return True


def evaluate(shader: Shader, alu: Alu, srcs: list[Value]) -> Value | None:
    """The result of a vector operation on these constants or undefs, if it is certain."""
    op = alu.op
    if not shader.target.computes_with(alu.type):
        return None  # a type for storage alone has no constants
    if alu.decorations and any([each.name in _OTHER_ROUNDING for each in alu.decorations]):
        return None
    moves_bits = op is MOV or bool(op.flags & (GATHER | REPACK))
    if all([src.kind == UNDEF for src in srcs]):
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
    if op.name in CONDITIONAL_OPS:
        is_kernel = any([entry.stage == "kernel" for entry in shader.entry_points])
        if not devices_agree(op.name, sizes[0], op.numbers(operands, sizes), is_kernel):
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


def _fold_aggregate(builder: Builder, alu: Alu) -> Value | None:
    if alu.op is CONSTRUCT:
        return constant_aggregate(builder, alu.type, alu.srcs)
    if alu.op is COPY_LOGICAL:
        return _converted(builder, alu.srcs[0], alu.type) if alu.type.is_aggregate else None
    return fold_matrix_op(builder, alu)


def _converted(builder: Builder, constant: Value, type: Type) -> Value:
    if not type.is_aggregate:
        return retyped(builder, constant, type)
    if not isinstance(constant, Const):
        return builder.shader.undef(type)
    parts = [_converted(builder, part, type.part(i).value) for i, part in enumerate(constant.parts)]
    return builder.shader.aggregate(type, tuple(parts))


PASS = function_pass("constant_folding", "Compute operations on constants", constant_folding)
