"""Applies the inverse of a 3x3 or 4x4 matrix to a vector by Cramer's rule, without forming it."""

from __future__ import annotations

from nirpy.ir import Builder, Value
from nirpy.ir.numbers import float_to_bits
from nirpy.ir.types import resized
from nirpy.passes.order_matrix_chains.views import TRANSPOSE, View


def solve(builder: Builder, matrix: Value, view: View, vector: Value) -> Value:
    """A view of the inverse of `matrix`, times a vector. No column is in the view twice."""
    if view.is_transposed:
        matrix = builder.alu(TRANSPOSE, matrix.type, [matrix])
    columns: list[Value] = [builder.extract(matrix, (j,)) for j in range(matrix.type.length)]
    scalar = resized(columns[0].type, 1)
    lanes: list[Value] = [builder.shader.zero(scalar)] * len(columns)
    for lane, column in enumerate(view.columns):
        lanes[column] = builder.swizzle(vector, (lane,))
    head = builder.gather(resized(scalar, 3), lanes[:3], [0, 0, 0])
    if len(columns) == 3:
        results, determinant = _of_three(builder, columns, head)
    else:
        last = lanes[3] if 3 in view.columns else None
        results, determinant = _of_four(builder, columns, head, last)
    wanted = [results[row] for row in view.rows]
    unscaled = builder.gather(resized(scalar, len(wanted)), wanted, [0] * len(wanted))
    one = builder.shader.integer(float_to_bits(1.0, scalar.bit_size), scalar)
    return builder.op("fmul", unscaled, builder.op("fdiv", one, determinant))


def _of_three(builder: Builder, columns: list[Value], p: Value) -> tuple[list[Value], Value]:
    """The adjugate times `p`, lane by lane, and the determinant."""
    op = builder.op
    a, b, c = columns
    s, q = op("fcross", b, c), op("fcross", a, p)
    return [op("fdot3", s, p), op("fdot3", c, q), op("fneg", op("fdot3", b, q))], op("fdot3", a, s)


def _of_four(
    builder: Builder, columns: list[Value], p: Value, last: Value | None
) -> tuple[list[Value], Value]:
    """The same for the vector (p, last). In this order, few values are alive at once."""
    op = builder.op
    a, b, c, d = columns
    t, v = _minors(builder, c, d)
    results = _two_lanes(builder, a, b, t, v, p, last)
    s, u = _minors(builder, a, b)
    determinant = op("fadd", op("fdot3", s, v), op("fdot3", t, u))
    return results + _two_lanes(builder, c, d, s, u, p, last), determinant


def _minors(builder: Builder, first: Value, second: Value) -> tuple[Value, Value]:
    """The six 2x2 minors of two columns: those without the last row, and those with it."""
    op = builder.op
    a, b = [builder.swizzle(column, (0, 1, 2)) for column in (first, second)]
    x, y = [builder.swizzle(column, (3,)) for column in (first, second)]
    return op("fcross", a, b), op("fsub", op("fmul", a, y), op("fmul", b, x))


def _two_lanes(
    builder: Builder, a: Value, b: Value, upper: Value, lower: Value, p: Value, last: Value | None
) -> list[Value]:
    """The lanes that belong to the columns `a` and `b`, from the minors of the other two."""
    op = builder.op
    q = op("fcross", lower, p)
    if last is not None:
        q = op("fsub", q, op("fmul", upper, last))
    whole = builder.gather(a.type, [q, q, q, op("fdot3", upper, p)], [0, 1, 2, 0])
    return [op("fdot4", b, whole), op("fneg", op("fdot4", a, whole))]
