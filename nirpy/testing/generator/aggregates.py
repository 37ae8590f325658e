"""Statements on whole values: taken apart and put together, moved between layouts, multiplied."""

from __future__ import annotations

from nirpy.ir import ALU_OPS, Type, Value, types
from nirpy.ir.numbers import float_to_bits
from nirpy.ir.ops.known import COPY_LOGICAL
from nirpy.ir.types import ARRAY, F32, MATRIX, STRUCT, UINT, Member
from nirpy.testing.generator.draft import Draft
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import condition, part_path, value_of, vector_of


def reshape(draft: Draft) -> None:
    """A chain of the steps that front ends use for aggregates, many of which undo each other."""
    choices = draft.choices
    palette = draft.palette
    type = choices.pick([type for type in palette.types if type.is_aggregate])
    if choices.chance(0.5):
        type = palette.struct([palette.vector(), type, palette.any()])
    value = value_of(draft, type)
    for _ in range(choices.between(1, 4)):
        value = choices.pick((_rebuilt, _rebuilt, _in_twin_type, _reinserted, _selected))(
            draft, value
        )
    observe(draft, value)


def _rebuilt(draft: Draft, whole: Value) -> Value:
    choices, build, type = draft.choices, draft.build, whole.type
    parts: list[Value] = [build.extract(whole, (index,)) for index in range(type.part_count)]
    if choices.chance(0.5):
        index = choices.below(len(parts))
        siblings = [part for part in parts if part.type is parts[index].type]
        is_mixed_up = choices.chance(0.5)
        parts[index] = choices.pick(siblings) if is_mixed_up else value_of(draft, type.part(index))
    return build.construct(_twin(type) if choices.chance(0.3) else type, parts)


def _in_twin_type(draft: Draft, whole: Value) -> Value:
    twin = _twin(whole.type)
    return whole if twin is whole.type else draft.build.alu(COPY_LOGICAL, twin, [whole])


def _twin(type: Type) -> Type:
    """Another type with the same parts, where there can be one."""
    if type.kind != STRUCT:
        return type
    return types.struct(type.name, [Member(member.name, member.type) for member in type.members])


def _reinserted(draft: Draft, whole: Value) -> Value:
    build, (path, type) = draft.build, part_path(draft, whole.type)
    old = build.extract(whole, path)
    if draft.choices.chance(0.6):
        whole = build.insert(whole, value_of(draft, type), path)
    return build.insert(whole, old if draft.choices.chance(0.5) else value_of(draft, type), path)


def _selected(draft: Draft, whole: Value) -> Value:
    if draft.program.is_kernel or whole.type.kind not in (ARRAY, STRUCT):
        return whole
    srcs = [condition(draft), whole, value_of(draft, whole.type)]
    return draft.build.alu(ALU_OPS["select"], whole.type, srcs)


def repack(draft: Draft) -> None:
    """The same bits through lanes of other sizes, perhaps shuffled on the way."""
    choices, build = draft.choices, draft.build
    total = choices.pick((32, 64, 64, 128))
    shapes = [types.vector(UINT, size, total // size) for size in (8, 16, 32, 64) if size <= total]
    value = vector_of(draft, choices.pick(shapes))
    for _ in range(choices.between(2, 3)):
        count = value.type.components
        if choices.chance(0.3):
            value = build.swizzle(value, tuple(choices.below(count) for _ in range(count)))
        value = build.bitcast(value, choices.pick(shapes))
    observe(draft, draft.remember(value))


def matrix_expression(draft: Draft) -> None:
    """On small integers, so that no order of summing rounds."""
    choices, build = draft.choices, draft.build
    rows, inner, columns = (choices.between(2, 4) for _ in range(3))
    name, result, operands = choices.pick(
        (
            ("transpose", (rows, columns), [(columns, rows)]),
            ("fmat_scale", (rows, columns), [(rows, columns), (1, 1)]),
            ("fouter_product", (rows, columns), [(rows, 1), (columns, 1)]),
            ("fmat_mul", (rows, columns), [(rows, inner), (inner, columns)]),
            ("fmat_mul", (rows, 1), [(rows, inner), (inner, 1)]),
            ("fmat_mul", (columns, 1), [(inner, 1), (inner, columns)]),
        )
    )
    srcs = [_small_floats(draft, matrix_type(*shape)) for shape in operands]
    observe(draft, build.alu(ALU_OPS[name], matrix_type(*result), srcs))


def matrix_type(rows: int, columns: int) -> Type:
    column = types.resized(F32, rows)
    return column if columns == 1 else types.matrix(column, columns)


def _small_floats(draft: Draft, type: Type) -> Value:
    if type.kind == MATRIX:
        columns = [_small_floats(draft, type.element) for _ in range(type.length)]
        return draft.build.construct(type, columns)
    numbers = [float(draft.choices.between(1, 9)) for _ in range(type.components)]
    return draft.shader.constant(type, tuple(float_to_bits(number, 32) for number in numbers))
