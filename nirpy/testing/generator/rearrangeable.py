"""Float arithmetic that `-Ofast` regroups, on numbers so small that every order is exact."""

from __future__ import annotations

from nirpy.ir import ALU_OPS, Value, modes, types
from nirpy.ir.numbers import float_to_bits
from nirpy.ir.types import F32, U32
from nirpy.testing.generator.aggregates import matrix_type
from nirpy.testing.generator.draft import Draft
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import vector_of


def matrix_chain(draft: Draft) -> None:
    """One or two vectors times a product, whose factors may be transposed, cut or scaled."""
    choices = draft.choices
    rows, columns = choices.between(2, 4), choices.between(2, 4)
    product = _product(draft, rows, columns, choices.between(1, 2))
    for _ in range(choices.between(1, 2)):
        if choices.chance(0.5):
            srcs, count = [product, _numbers(draft, columns)], rows
        else:
            srcs, count = [_numbers(draft, rows), product], columns
        result = draft.build.alu(ALU_OPS["fmat_mul"], types.resized(F32, count), srcs)
        result.flags = modes.EXACT if choices.chance(0.1) else 0
        observe(draft, result)


def _product(draft: Draft, rows: int, columns: int, depth: int) -> Value:
    choices, build, type = draft.choices, draft.build, matrix_type(rows, columns)
    if depth == 0:
        column = _numbers(draft, 4)
        picks = [tuple(choices.below(4) for _ in range(rows)) for _ in range(columns)]
        return build.construct(type, [build.swizzle(column, lanes) for lanes in picks])
    form = choices.below(6)
    if form == 0:
        return build.alu(ALU_OPS["transpose"], type, [_product(draft, columns, rows, depth)])
    if form == 1 and (rows, columns) != (4, 4):
        whole = _product(draft, 4, 4, depth)
        parts = [build.extract(whole, (index,)) for index in range(columns)]
        return build.construct(type, [build.swizzle(part, tuple(range(rows))) for part in parts])
    if form == 2:
        srcs = [_product(draft, rows, columns, depth - 1), _numbers(draft, 1)]
        return build.alu(ALU_OPS["fmat_scale"], type, srcs)
    inner = choices.between(2, 4)
    srcs = [_product(draft, rows, inner, depth - 1), _product(draft, inner, columns, 0)]
    return build.alu(ALU_OPS["fmat_mul"], type, srcs)


def scaled_vector(draft: Draft) -> None:
    """A vector times scalars, other vectors and constants, which may end in a dot product."""
    choices, op = draft.choices, draft.build.op
    count = choices.between(2, 4)
    two = draft.shader.integer(float_to_bits(2.0, 32), F32)
    value = op("fmul", _numbers(draft, count), _numbers(draft, 1))
    for _ in range(choices.between(1, 3)):
        form = choices.below(5)
        if form == 0:
            value = op("fneg", value)
        else:
            factor = two if form == 1 else _numbers(draft, count if form == 2 else 1)
            value = op("fmul", *[value, factor][:: choices.pick((1, -1))])
            value.flags = modes.EXACT if choices.chance(0.1) else 0
    if choices.chance(0.3):
        value = op(f"fdot{count}", value, _numbers(draft, count))
    observe(draft, value)


def _numbers(draft: Draft, count: int) -> Value:
    """Run-time floats from 1 to 4."""
    op, type = draft.build.op, types.resized(U32, count)
    low = op("iand", vector_of(draft, type), draft.shader.integer(3, type))
    return op("u2f32", op("iadd", low, draft.shader.integer(1, type)))
