"""Small expression trees over one or two values, in the shapes that algebraic rules match."""

from __future__ import annotations

from nirpy.ir import Value, modes, types
from nirpy.ir.numbers import float_to_bits
from nirpy.ir.ops.known import MOV
from nirpy.ir.types import FLOAT, UINT
from nirpy.testing.generator.draft import Draft
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import (
    COMPARISONS,
    condition,
    constant,
    index_below,
    special_constant,
    vector_of,
)

_BINARY = "iadd iadd isub isub imul iand iand ior ixor imin imax umin umax".split()
_UNARY = "ineg inot inot iabs".split()
SHIFTS = "ishl ishr ushr".split()
DIVISIONS = "udiv umod idiv irem imod".split()
_FLOAT_BINARY = "fadd fadd fsub fmul fmul fmin fmax".split()
_FLOAT_UNARY = "fneg fneg fabs fsat ffloor ftrunc".split()
_FLOAT_COMPARISONS = "feq fneu flt fge".split()
_HARD_FLOATS = (0.0, -0.0, float("inf"), float("-inf"), float("nan"))


class _Tree:
    def __init__(self, draft: Draft, leaves: list[Value]) -> None:
        self.draft = draft
        self.choices = draft.choices
        self.op = draft.build.op
        self.leaves = leaves
        self.type = leaves[0].type

    def leaf(self) -> Value:
        if self.choices.chance(0.35):
            return special_constant(self.draft, self.type)
        return self.choices.pick(self.leaves)

    def integer(self, depth: int) -> Value:
        choices, op = self.choices, self.op
        if depth == 0 or choices.chance(0.2):
            return self.leaf()
        form, operand = choices.below(12), self.integer(depth - 1)
        if form < 2:
            return op(choices.pick(_UNARY), operand)
        if form < 4:
            return op(choices.pick(SHIFTS), operand, self._shift_count())
        if form == 4:
            return op(choices.pick(DIVISIONS), operand, self._divisor())
        if form == 5:
            return op("bcsel", self.test(depth - 1), operand, self.leaf())
        if form == 6:
            return self._there_and_back(operand)
        operands = [operand, self.integer(choices.below(depth))]
        return op(choices.pick(_BINARY), *operands[:: choices.pick((1, -1))])

    def test(self, depth: int) -> Value:
        choices, op = self.choices, self.op
        form = choices.below(6) if depth else 5
        if form == 0:
            return op("inot", self.test(depth - 1))
        if form == 1:
            first = self.test(depth - 1)
            other = choices.pick((first, constant(self.draft, first.type), None)) or self.test(0)
            return op(choices.pick(("iand", "ior", "ixor", "ieq", "ine")), first, other)
        if self.type.base == FLOAT:
            return op(choices.pick(_FLOAT_COMPARISONS), self.real(depth), self.leaf())
        return op(choices.pick(COMPARISONS), self.integer(depth), self.leaf())

    def real(self, depth: int) -> Value:
        choices, op = self.choices, self.op
        if depth == 0 or choices.chance(0.2):
            return self.leaf()
        form, operand = choices.below(8), self.real(depth - 1)
        if form < 3:
            return op(choices.pick(_FLOAT_UNARY), operand)
        if form == 3:
            return op("bcsel", self.test(depth - 1), operand, self.leaf())
        operands = [operand, self.real(choices.below(depth))]
        result = op(choices.pick(_FLOAT_BINARY), *operands[:: choices.pick((1, -1))])
        result.flags = modes.EXACT if choices.chance(0.2) else 0
        return result

    def _shift_count(self) -> Value:
        size, integer = self.type.bit_size, self.draft.shader.integer
        if self.choices.chance(0.7):
            type = types.resized(types.U32, self.type.components)
            return integer(self.choices.pick((0, 1, 8 % size, size // 2, size - 1)), type)
        return self.op("iand", self.choices.pick(self.leaves), integer(size - 1, self.type))

    def _divisor(self) -> Value:
        """Positive under either reading."""
        integer = self.draft.shader.integer
        if self.choices.chance(0.75):
            return integer(self.choices.pick((1, 2, 3, 4, 7, 16)), self.type)
        small = self.op("iand", self.choices.pick(self.leaves), integer(7, self.type))
        return self.op("ior", small, integer(1, self.type))

    def _there_and_back(self, value: Value) -> Value:
        pick, size = self.choices.pick, self.type.bit_size
        other = pick(self.draft.palette.bit_sizes)
        if other == size:
            return self.op(f"b2i{size}", self.test(0))
        there = self.op(f"{pick(('u2u', 'i2i'))}{other}", value)
        return self.op(f"{pick(('u2u', 'i2i'))}{size}", there)


def integer_expression(draft: Draft) -> None:
    choices = draft.choices
    type = types.vector(UINT, choices.pick(draft.palette.bit_sizes), choices.pick((1, 1, 2, 3, 4)))
    leaves = [_hinted(draft, vector_of(draft, type), type) for _ in range(choices.between(1, 2))]
    tree = _Tree(draft, leaves)
    result = tree.test(2) if choices.chance(0.2) else tree.integer(choices.between(1, 3))
    observe(draft, draft.remember(result))


def float_expression(draft: Draft) -> None:
    choices = draft.choices
    mixed, numbers = float_operands(draft)
    tree = _Tree(draft, [mixed, choices.pick((mixed, numbers))])
    result = tree.test(2) if choices.chance(0.25) else tree.real(choices.between(1, 3))
    draft.remember(observe_float(draft, result))


def float_operands(draft: Draft) -> list[Value]:
    """A run-time value that may be NaN, an infinity or either zero, and one that is no NaN."""
    choices, op = draft.choices, draft.build.op
    size = max(16, choices.pick(draft.palette.bit_sizes))
    type = types.vector(FLOAT, size, choices.pick((1, 1, 2, 3, 4)))
    small = types.resized(types.I32, type.components)
    numbers = op(f"i2f{size}", op("ishr", vector_of(draft, small), draft.shader.integer(1)))
    if choices.chance(0.5):
        numbers = op("fmul", numbers, draft.shader.integer(float_to_bits(0.25, size), type))
    hard = [float_to_bits(choices.pick(_HARD_FLOATS), size) for _ in range(type.components)]
    mixed = op("bcsel", condition(draft), draft.shader.constant(type, tuple(hard)), numbers)
    return [mixed, numbers]


def observe_float(draft: Draft, result: Value) -> Value:
    """A number stands in for NaN, whose bits are not defined. Return what was observed."""
    op, size = draft.build.op, result.type.bit_size
    if size > 1:
        type = types.vector(FLOAT, size, result.type.components)
        stand_in = draft.shader.integer(float_to_bits(7.0, size), type)
        result = op("bcsel", op("fneu", result, result), stand_in, result)
    observe(draft, result)
    return result


def lane_expression(draft: Draft) -> None:
    """Pick or replace a lane, by a constant or a run-time index."""
    choices, op = draft.choices, draft.build.op
    type = types.vector(UINT, choices.pick(draft.palette.bit_sizes), choices.between(2, 4))
    whole = vector_of(draft, type)
    lane: Value = draft.shader.integer(choices.below(type.components))
    if choices.chance(0.5):
        lane = index_below(draft, type.components)
    if choices.chance(0.6):
        whole = op("vector_insert", whole, vector_of(draft, type.element), lane)
    result = op("vector_extract", whole, lane) if choices.chance(0.5) else whole
    observe(draft, draft.remember(result))


def _hinted(draft: Draft, value: Value, type: types.Type) -> Value:
    """A tree takes its kind of constant from its first leaf."""
    return draft.build.alu(MOV, type, [value]) if value.type.base == FLOAT else value
