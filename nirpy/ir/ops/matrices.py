"""The matrix operations, on lists of columns. A vector is one column, and a scalar one element.

The folder, the interpreter and WGSL's constants each have their own numbers, and so give their own
`dot`, which sums the products of two equally long sequences.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Final, TypeAlias

from nirpy.ir.ops import arithmetic

Columns: TypeAlias = Sequence[Sequence[Any]]

PRODUCTS: Final = ("transpose", "fmat_mul", "fmat_scale", "fouter_product")


def product(name: str, left: Columns, right: Columns, dot: Callable[[Any, Any], Any]) -> Columns:
    """One of `PRODUCTS`. A transpose ignores `right`."""
    if name == "transpose":
        return _transposed(left)
    if name == "fmat_scale":
        return [[dot([x], right[0]) for x in column] for column in left]
    if name == "fouter_product":
        right = _transposed(right)
    elif len(left) == 1:  # a vector on the left is a row
        return [[dot(left[0], column) for column in right]]
    rows = _transposed(left)
    return [[dot(row, column) for row in rows] for column in right]


def _transposed(columns: Columns) -> Columns:
    return [[column[row] for column in columns] for row in range(len(columns[0]))]


def determinant(matrix: Columns) -> float:
    if len(matrix) == 1:
        return float(matrix[0][0])
    cofactors = [_cofactor(matrix, 0, row) for row in range(len(matrix))]
    return arithmetic.dot(list(matrix[0]), cofactors)


def _cofactor(matrix: Columns, column: int, row: int) -> float:
    minor = [[*c[:row], *c[row + 1 :]] for index, c in enumerate(matrix) if index != column]
    return -determinant(minor) if column + row & 1 else determinant(minor)


def inverse(matrix: Columns) -> Columns:
    """Empty for a singular matrix, whose inverse is undefined."""
    scale = determinant(matrix)
    order = list(range(len(matrix) if scale else 0))
    return [[_cofactor(matrix, row, column) / scale for row in order] for column in order]
