"""Sees a matrix as some rows and columns of another one, perhaps transposed."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.lanes import lane_origin
from nirpy.ir import Alu, Builder, Value
from nirpy.ir.modes import NON_UNIFORM
from nirpy.ir.ops.known import ALU_OPS, CONSTRUCT, COPY_LOGICAL, EXTRACT
from nirpy.ir.types import MATRIX, matrix, resized

TRANSPOSE: Final = ALU_OPS["transpose"]


@final
class View:
    """Element (i, j) is at (`rows[i]`, `columns[j]`) in `root`, or in its transpose."""

    def __init__(
        self, root: Value, is_transposed: bool, rows: tuple[int, ...], columns: tuple[int, ...]
    ) -> None:
        self.root = root
        self.is_transposed = is_transposed
        self.rows = rows
        self.columns = columns

    def transposed(self) -> View:
        return View(self.root, not self.is_transposed, self.columns, self.rows)

    def part(self, rows: tuple[int, ...], columns: tuple[int, ...]) -> View:
        picked = tuple([self.rows[row] for row in rows])
        return View(
            self.root, self.is_transposed, picked, tuple([self.columns[j] for j in columns])
        )

    def place(self, row: int, column: int) -> tuple[int, int]:
        """The row and column of `root` that hold an element."""
        if self.is_transposed:
            return self.columns[column], self.rows[row]
        return self.rows[row], self.columns[column]


def indices(count: int) -> tuple[int, ...]:
    return tuple(range(count))


def whole(value: Value) -> View:
    return View(value, False, indices(value.type.element.components), indices(value.type.length))


@final
class Views:
    """Call `add` on the matrices of a function in program order."""

    def __init__(self) -> None:
        self.known: dict[Value, View] = {}

    def of(self, value: Value) -> View:
        return self.known.get(value) or whole(value)

    def add(self, alu: Alu) -> None:
        if alu.flags & NON_UNIFORM:
            return
        if alu.op is TRANSPOSE:
            self.known[alu] = self.of(alu.srcs[0]).transposed()
        elif alu.op is COPY_LOGICAL:
            self.known[alu] = self.of(alu.srcs[0])
        elif alu.op is CONSTRUCT:
            view = self._rebuilt(alu)
            if view is not None:
                self.known[alu] = view

    def element(self, vector: Value, lane: int) -> tuple[Value, int, int] | None:
        """The root, row and column that a lane was taken from."""
        column, row = lane_origin(vector, lane)
        if not isinstance(column, Alu) or column.op is not EXTRACT:
            return None
        if column.srcs[0].type.kind != MATRIX:
            return None
        view = self.of(column.srcs[0])
        row, index = view.place(row, column.path[0])
        return view.root, row, index

    def _rebuilt(self, construct: Alu) -> View | None:
        height, width = construct.type.element.components, construct.type.length
        places: list[tuple[int, int]] = []  # column by column
        root: Value | None = None
        for index, column in enumerate(construct.srcs):
            for row in range(height):
                found = self.element(column, construct.src_lane(index, row))
                if found is None or (root is not None and found[0] is not root):
                    return None
                root = found[0]
                places.append((found[1], found[2]))
        assert root is not None
        for is_transposed in (False, True):
            seen = [(j, i) for i, j in places] if is_transposed else places
            rows = tuple([i for i, _ in seen[:height]])
            columns = tuple([seen[index * height][1] for index in range(width)])
            if seen == [(i, j) for j in columns for i in rows]:
                return View(root, is_transposed, rows, columns)
        return None

    def build(self, builder: Builder, view: View) -> Value:
        """The matrix of a view that is not transposed."""
        root = view.root
        full = whole(root)
        if view.rows == full.rows and view.columns == full.columns:
            return root
        parts = [builder.swizzle(builder.extract(root, (j,)), view.rows) for j in view.columns]
        type = matrix(resized(root.type.element, len(view.rows)), len(view.columns))
        made = builder.construct(type, parts)
        self.known[made] = view
        return made
