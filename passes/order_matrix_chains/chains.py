"""Decides, for each product of matrices from the last to the first, whether to take it apart.

Taking one apart hands its vectors on to its factors, whose own turn comes later.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.lanes import lanes_in, lanes_read, lanes_read_by
from nirpy.analysis.loops import loops_around
from nirpy.analysis.rounding import RoundingFreedom
from nirpy.ir import Alu, Builder, Function, Instr, Shader, Value
from nirpy.ir.modes import NON_UNIFORM
from nirpy.ir.ops.alu import GATHER
from nirpy.ir.ops.known import ALU_OPS, EXTRACT, MOV
from nirpy.ir.types import MATRIX, resized
from nirpy.manager.protocol import Context
from nirpy.passes.order_matrix_chains.costs import (
    MATRIX_PRODUCT,
    ZERO,
    Patterns,
    dot_cost,
    known_dot,
    known_lane,
)
from nirpy.passes.order_matrix_chains.inverses import solve
from nirpy.passes.order_matrix_chains.views import View, Views, indices
from nirpy.rewrite.values import forward, remove_if_dead

MAX_FOLLOWED: Final = 200  # instructions that pass one product on; past that, it is shared enough
MAX_SOLVED: Final = 2  # for more vectors, an inverse is worth forming
_SCALE: Final = ALU_OPS["fmat_scale"]
_INVERSE: Final = ALU_OPS["fmat_inverse"]


def order_matrix_chains(shader: Shader, context: Context) -> bool:
    freedom: RoundingFreedom | None = None
    progress = False
    for function in shader.functions if context.options["inexact"] else []:
        matrices = [i for i in function.instructions() if isinstance(i, Alu) and _is_matrix(i)]
        if any(_is_compound(alu) for alu in matrices):
            freedom = freedom or RoundingFreedom(shader)
            progress = _Chains(function, context, freedom).run(matrices) or progress
    return progress


def _is_matrix(value: Value) -> bool:
    return value.type.kind == MATRIX


def _is_compound(alu: Alu) -> bool:
    return alu.op in (MATRIX_PRODUCT, _SCALE) or (alu.op is _INVERSE and alu.type.length > 2)


@final
class _Application:
    """A product of a matrix and a vector, as `view` times a column."""

    def __init__(self, alu: Alu, view: View) -> None:
        self.alu = alu
        self.side = int(_is_matrix(alu.srcs[0]))  # the vector's
        self.view = view if self.side else view.transposed()
        self.wanted = lanes_in(lanes_read(alu))
        vector, width = alu.srcs[self.side], alu.src_components(self.side)
        self.lanes = tuple([alu.src_lane(self.side, lane) for lane in range(width)])
        self.vector = vector
        self.pattern = [known_lane(vector, lane) for lane in self.lanes]


@final
class _Chains:
    def __init__(self, function: Function, context: Context, freedom: RoundingFreedom) -> None:
        self.context = context
        self.freedom = freedom
        self.builder = Builder(function)
        self.views = Views()
        self.patterns = Patterns(function.shader, self.views)

    def run(self, matrices: list[Alu]) -> bool:
        for alu in matrices:
            self.views.add(alu)
            self.patterns.add(alu)
        compounds = [alu for alu in reversed(matrices) if _is_compound(alu)]
        return any([self._visit(alu) for alu in compounds if alu.body is not None])

    def _visit(self, compound: Alu) -> bool:
        context = self.context
        applications, needed = self._uses(compound)
        if not applications:
            return False
        for alu in [compound, *[each.alu for each in applications]]:
            why = self.freedom.obstacle(alu)
            if why or alu.decorations != compound.decorations:
                context.decision(compound, f"left as it is: {why or 'its users have other modes'}")
                return False
        if compound.op is _INVERSE:
            return not needed and self._solve(compound, applications)
        before, after = self._costs(compound, applications, needed)
        if after >= before:
            context.decision(compound, f"left as it is: {before} multiplications, not {after}")
            return False
        if not context.rewrite("apply a product of matrices factor by factor", compound):
            return False
        context.decision(compound, f"taken apart: {after} multiplications, not {before}")
        self._take_apart(compound, applications)
        return True

    def _uses(self, compound: Alu) -> tuple[list[_Application], set[tuple[int, int]]]:
        """Its products with vectors, and the places of the elements that anything else needs."""
        applications: list[_Application] = []
        needed: set[tuple[int, int]] = set()
        loops = loops_around(compound)
        pending: list[Instr] = [compound]
        seen = set(pending)
        while pending:
            value = pending.pop()
            if len(seen) + value.use_count > MAX_FOLLOWED:
                return [], needed
            for user in value.users():
                if self._passes_on(user, compound):
                    pending.extend([] if user in seen else [user])
                elif (
                    isinstance(user, Alu)
                    and user.op is MATRIX_PRODUCT
                    and _is_matrix(value)
                    and not _is_matrix(user)
                    and all(loop in loops for loop in loops_around(user)[:1])
                ):
                    applications.append(_Application(user, self.views.of(value)))
                else:
                    needed.update(self._elements_read(user, value, compound))
                seen.add(user)
        return applications, needed

    def _passes_on(self, user: Instr, compound: Alu) -> bool:
        if _is_matrix(user):
            return self.views.of(user).root is compound
        if not isinstance(user, Alu) or user.flags & NON_UNIFORM:
            return False
        return user.op is EXTRACT or user.op is MOV or user.op.flags & GATHER != 0

    def _elements_read(self, user: Instr, value: Value, compound: Alu) -> list[tuple[int, int]]:
        if _is_matrix(value):
            view = self.views.of(value)
            return [
                view.place(i, j)
                for i, _ in enumerate(view.rows)
                for j, _ in enumerate(view.columns)
            ]
        mask = 0
        for index, src in enumerate(user.srcs):
            mask |= lanes_read_by(user, index, -1) if src is value else 0
        elements = [self.views.element(value, lane) for lane in lanes_in(mask)]
        return [(e[1], e[2]) for e in elements if e is not None and e[0] is compound]

    def _factors(self, compound: Alu, view: View) -> tuple[View, View]:
        """The two matrices whose product is this view of `compound`."""
        left, right = self.views.of(compound.srcs[0]), self.views.of(compound.srcs[1])
        if view.is_transposed:
            left, right = right.transposed(), left.transposed()
        inner = indices(len(left.columns))
        return left.part(view.rows, inner), right.part(inner, view.columns)

    def _costs(
        self, compound: Alu, applications: list[_Application], needed: set[tuple[int, int]]
    ) -> tuple[int, int]:
        """The multiplications as it is and taken apart, without those that stay in any case."""
        before = after = 0
        saved: set[tuple[int, int]] = set()
        shared: set[object] = set()
        for each in applications:
            view, rows = each.view, self.patterns.of(each.view)
            direct = sum([dot_cost(rows[i], each.pattern) for i in each.wanted])
            before += direct
            used = [j for j, known in enumerate(each.pattern) if known != ZERO]
            saved.update([view.place(i, j) for i in each.wanted for j in used])
            if compound.op is _SCALE:
                after += direct + len(each.wanted)
                continue
            outer, inner = [self.patterns.of(factor) for factor in self._factors(compound, view)]
            middle = [known_dot(row, each.pattern) for row in inner]
            after += sum([dot_cost(outer[i], middle) for i in each.wanted])
            key = (each.vector, each.lanes, view.is_transposed, view.columns)
            if key not in shared:  # `cse` makes one of the equal first steps
                shared.add(key)
                after += sum([dot_cost(row, each.pattern) for row in inner])
        if compound.op is _SCALE:
            return before + len(saved - needed), after
        left = self.patterns.of(self.views.of(compound.srcs[0]))
        right = self.patterns.of(self.views.of(compound.srcs[1]).transposed())
        return before + sum([dot_cost(left[i], right[j]) for i, j in saved - needed]), after

    def _take_apart(self, compound: Alu, applications: list[_Application]) -> None:
        for each in applications:
            alu, view, vector = each.alu, each.view, self._start(each)
            if compound.op is _SCALE:
                plain = self.views.of(compound.srcs[0])
                plain = plain.transposed() if view.is_transposed else plain
                vector = self._apply(plain.part(view.rows, view.columns), vector, alu)
                scale = self.builder.swizzle(compound.srcs[1], (compound.src_lane(1, 0),))
                result = self.builder.op("fmul", vector, scale)
                result.decorations = alu.decorations
            else:
                outer, inner = self._factors(compound, view)
                result = self._apply(outer, self._apply(inner, vector, alu), alu)
            self._replace(each, result)

    def _start(self, application: _Application) -> Value:
        """Its vector, read anew since that may be an application that has been replaced."""
        self.builder.move_before(application.alu)
        return self.builder.swizzle(application.alu.srcs[application.side], application.lanes)

    def _replace(self, application: _Application, result: Value) -> None:
        matrix = application.alu.srcs[1 - application.side]
        forward(self.builder, application.alu, result)
        remove_if_dead(matrix)

    def _apply(self, view: View, vector: Value, model: Alu) -> Alu:
        matrix = self.views.build(self.builder, view.transposed() if view.is_transposed else view)
        srcs = [vector, matrix] if view.is_transposed else [matrix, vector]
        type = resized(matrix.type.element, len(view.rows))
        made = self.builder.alu(MATRIX_PRODUCT, type, srcs)
        made.decorations = model.decorations
        return made

    def _solve(self, inverse: Alu, applications: list[_Application]) -> bool:
        has_repeats = any(len(set(e.view.columns)) < len(e.view.columns) for e in applications)
        if len(applications) > MAX_SOLVED or has_repeats or inverse.decorations:
            return False
        if not self.context.rewrite("apply an inverse without forming it", inverse):
            return False
        self.context.decision(inverse, "the inverse is applied without being formed")
        matrix = inverse.srcs[0]
        for each in applications:
            self._replace(each, solve(self.builder, matrix, each.view, self._start(each)))
        return True
