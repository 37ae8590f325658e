"""Counts the multiplications in products of matrices, which may hold constant zeros and ones."""

from __future__ import annotations

from typing import Final, TypeAlias, final

from nirpy.analysis.lanes import lane_origin
from nirpy.ir import Alu, Const, Shader, Value
from nirpy.ir.numbers import bits_to_float
from nirpy.ir.ops.known import ALU_OPS, CONSTRUCT
from nirpy.passes.order_matrix_chains.views import View, Views

MATRIX_PRODUCT: Final = ALU_OPS["fmat_mul"]

# What is known of one element.
ZERO: Final = 0
ONE: Final = 1
ANY: Final = 2

Pattern: TypeAlias = list[list[int]]  # row by row


def known_lane(vector: Value, lane: int) -> int:
    origin, index = lane_origin(vector, lane)
    if not isinstance(origin, Const):
        return ANY
    number = bits_to_float(origin.lanes[index], origin.type.bit_size)
    return ZERO if number == 0 else ONE if number == 1 else ANY


def dot_cost(left: list[int], right: list[int]) -> int:
    """One fused operation for each term, but a term that is no product can start the sum."""
    terms = [min(a, b) for a, b in zip(left, right) if a != ZERO and b != ZERO]
    return len(terms) - (ONE in terms)


def known_dot(left: list[int], right: list[int]) -> int:
    terms = [max(a, b) for a, b in zip(left, right) if a != ZERO and b != ZERO]
    return ZERO if not terms else terms[0] if len(terms) == 1 else ANY


@final
class Patterns:
    """Call `add` on the matrices of a function in program order."""

    def __init__(self, shader: Shader, views: Views) -> None:
        self.shader = shader
        self.views = views
        self.known: dict[Value, Pattern] = {}

    def add(self, alu: Alu) -> None:
        if alu.op is CONSTRUCT:
            self.known[alu] = [
                [known_lane(column, alu.src_lane(j, i)) for j, column in enumerate(alu.srcs)]
                for i in range(alu.type.element.components)
            ]
        elif alu.op is MATRIX_PRODUCT:
            rows = self.of(self.views.of(alu.srcs[0]))
            columns = self.of(self.views.of(alu.srcs[1]).transposed())
            self.known[alu] = [[known_dot(row, column) for column in columns] for row in rows]

    def of(self, view: View) -> Pattern:
        width = len(view.columns)
        return [[self._at(view, i, j) for j in range(width)] for i in range(len(view.rows))]

    def _at(self, view: View, i: int, j: int) -> int:
        row, column = view.place(i, j)
        if isinstance(view.root, Const):
            return known_lane(self.shader.constant_part(view.root, column), row)
        pattern = self.known.get(view.root)
        return ANY if pattern is None else pattern[row][column]
