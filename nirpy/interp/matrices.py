"""Matrix arithmetic, with one rounding for each element of the result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from nirpy.interp.lanes import BITS, Data, Lanes, undefined
from nirpy.interp.leeway import Leeway
from nirpy.ir.instructions import Alu
from nirpy.ir.numbers import bits_to_float, float_to_bits
from nirpy.ir.ops import matrices
from nirpy.ir.ops.arithmetic import dot
from nirpy.ir.types import MATRIX

OPERATIONS: Final = (*matrices.PRODUCTS, "fdeterminant", "fmat_inverse")


def evaluate(instr: Alu, sources: list[Data], leeway: Leeway | None) -> Data:
    name, size = instr.op.name, instr.type.element.bit_size
    given = [x if src.type.kind == MATRIX else [x] for src, x in zip(instr.srcs, sources)]
    if name in matrices.PRODUCTS:
        result = matrices.product(name, given[0], given[-1], lambda a, b: _dot(a, b, size))
    else:
        result = _by_cofactors(name, given[0], size)
    columns = [tuple(column) for column in result]
    if leeway is not None and name != "transpose":
        operands = [column for matrix in given for column in matrix]
        columns = [leeway.adjust(instr.op, instr.flags, operands, each, size) for each in columns]
    return tuple(columns) if instr.type.kind == MATRIX else columns[0]


def _by_cofactors(name: str, matrix: list[Lanes], size: int) -> matrices.Columns:
    order = 1 if name == "fdeterminant" else len(matrix)
    if max([max(column) for column in matrix]) <= BITS:
        numbers = [[bits_to_float(lane, size) for lane in column] for column in matrix]
        result = [[matrices.determinant(numbers)]] if order == 1 else matrices.inverse(numbers)
        if result:
            return [[float_to_bits(x, size) for x in column] for column in result]
    return [[undefined(size)] * order] * order


def _dot(left: Sequence[int], right: Sequence[int], size: int) -> int:
    if max(*left, *right) > BITS:
        return undefined(size)
    total = dot([bits_to_float(x, size) for x in left], [bits_to_float(x, size) for x in right])
    return float_to_bits(total, size)
