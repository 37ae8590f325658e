"""Folds products and transposes of constant matrices, where no step of them rounds."""

from __future__ import annotations

from nirpy.ir.builder import Builder
from nirpy.ir.instructions import Alu
from nirpy.ir.numbers import SIGNIFICAND_BITS, bits_to_float, float_to_bits
from nirpy.ir.ops.arithmetic import dot
from nirpy.ir.ops.matrices import PRODUCTS, Columns, product
from nirpy.ir.types import MATRIX, Type
from nirpy.ir.values import Const, Value


def fold_matrix_op(builder: Builder, alu: Alu) -> Value | None:
    name = alu.op.name
    if name not in PRODUCTS:
        return None
    operands = [_columns(builder, src) for src in alu.srcs]
    if not all(operands):
        return None
    return _constant(builder, alu.type, product(name, operands[0], operands[-1], dot))


def _columns(builder: Builder, value: Value) -> Columns:
    """A vector is one column. Empty unless every number has under half the significand's bits."""
    parts = [value]
    if value.type.kind == MATRIX:
        parts = [builder.shader.constant_part(value, index) for index in range(value.type.length)]
    columns: list[list[float]] = []
    for part in parts:
        if not isinstance(part, Const):
            return []
        size = part.type.bit_size
        columns.append([bits_to_float(bits, size) for bits in part.lanes])
        if not all(_is_short(number, size) for number in columns[-1]):
            return []
    return columns


def _is_short(number: float, bit_size: int) -> bool:
    """Sums of four products of such numbers are exact, in any order and whether fused or not."""
    bits = SIGNIFICAND_BITS[bit_size] // 2 - 1
    scaled = number * (1 << bits // 2)
    return scaled.is_integer() and abs(scaled) < 1 << bits


def _constant(builder: Builder, type: Type, columns: Columns) -> Value:
    column_type = type.element if type.kind == MATRIX else type
    size = column_type.bit_size
    parts: list[Value] = [
        builder.shader.constant(column_type, tuple([float_to_bits(x, size) for x in column]))
        for column in columns
    ]
    return builder.shader.aggregate(type, tuple(parts)) if type.kind == MATRIX else parts[0]
