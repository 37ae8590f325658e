"""Operands: a value of any type, a condition, or an index in range."""

from __future__ import annotations

from nirpy.ir import ALU_OPS, Type, Value, types
from nirpy.ir.numbers import float_to_bits
from nirpy.ir.ops.known import MOV
from nirpy.ir.types import BOOL, FLOAT, I32, U32, UINT
from nirpy.testing.generator.draft import Draft

_FLOATS = (0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 4.0, -0.25, 3.0, -2.5, 0.1, 1000.0)
COMPARISONS = ("ieq", "ine", "ilt", "ige", "ult", "uge")


def value_of(draft: Draft, type: Type) -> Value:
    choices = draft.choices
    if choices.chance(0.15):
        return constant(draft, type)
    if type.is_aggregate:
        return _aggregate(draft, type.value)
    if type.bit_size == 1:
        word = vector_of(draft, types.resized(U32, type.components))
        bit = draft.build.op("iand", word, draft.shader.integer(1, word.type))
        return draft.build.op("ine", bit, draft.shader.zero(word.type))
    return vector_of(draft, type.value)


def vector_of(draft: Draft, type: Type) -> Value:
    """A run-time value, put together from recent ones."""
    choices, build = draft.choices, draft.build
    source = choices.recent(draft.values)
    if source.type.bit_size != type.bit_size:
        return _converted(draft, source, type)
    if source.type.components == type.components and choices.chance(0.85):
        return source
    sources = [source]
    if choices.chance(0.6):
        sources += [value for value in draft.values[-6:] if value.type.bit_size == type.bit_size]
    picked = [choices.pick(sources) for _ in range(type.components)]
    return build.gather(type, picked, [choices.below(value.type.components) for value in picked])


def _converted(draft: Draft, source: Value, type: Type) -> Value:
    choices, old = draft.choices, source.type
    if old.bit_size * old.components == type.bit_size * type.components and choices.chance(0.7):
        return draft.build.bitcast(source, type)
    lanes = tuple(choices.below(old.components) for _ in range(type.components))
    op = ALU_OPS[f"{choices.pick(('u2u', 'i2i'))}{type.bit_size}"]
    whole = lanes == tuple(range(old.components))
    result = types.vector(UINT, type.bit_size, type.components)
    return draft.build.alu(op, result, [source], None if whole else [lanes])


def _aggregate(draft: Draft, type: Type) -> Value:
    choices, build = draft.choices, draft.build
    known = [value for value in draft.aggregates if value.type is type]
    if known and choices.chance(0.5):
        return choices.recent(known)
    if known or choices.chance(0.4):
        whole = choices.recent(known) if known else constant(draft, type)
        path, part = part_path(draft, type)
        return draft.remember(build.insert(whole, value_of(draft, part), path))
    parts = [value_of(draft, type.part(index)) for index in range(type.part_count)]
    return draft.remember(build.construct(type, parts))


def part_path(draft: Draft, type: Type, to_leaf: bool = False) -> tuple[tuple[int, ...], Type]:
    """A path for `extract` or `insert`, and the type at its end."""
    path: list[int] = []
    while type.is_aggregate and (to_leaf or not path or draft.choices.chance(0.7)):
        path.append(draft.choices.below(type.part_count))
        type = type.part(path[-1])
    return tuple(path), type.value


def constant(draft: Draft, type: Type) -> Value:
    choices, shader = draft.choices, draft.shader
    type = type.value
    if choices.chance(0.1):
        return shader.zero(type)
    if type.is_aggregate:
        parts = [constant(draft, type.part(index)) for index in range(type.part_count)]
        return shader.aggregate(type, tuple(parts))
    return shader.constant(type, tuple(_lane(draft, type) for _ in range(type.components)))


def special_constant(draft: Draft, type: Type) -> Value:
    """The same number in every lane: one of those that algebraic rules look for."""
    choices, size = draft.choices, type.bit_size
    if type.base == FLOAT:
        return draft.shader.integer(float_to_bits(choices.pick(_FLOATS), size), type)
    power = 1 << choices.below(size)
    numbers = (0, 0, 1, 1, -1, -1, 2, 3, power, power, power - 1, -power, 1 << size - 1, 0xFF)
    return draft.shader.integer(choices.pick(numbers), type)


def _lane(draft: Draft, type: Type) -> int:
    choices = draft.choices
    if type.base == BOOL:
        return choices.below(2)
    if type.base == FLOAT:
        return float_to_bits(choices.between(-64, 64) / 4, type.bit_size)
    return choices.bits(type.bit_size) if choices.chance(0.5) else choices.below(16)


def word(draft: Draft) -> Value:
    """A run-time scalar of 32 bits."""
    return vector_of(draft, U32)


def condition(draft: Draft) -> Value:
    choices, build, shader = draft.choices, draft.build, draft.shader
    if draft.conditions and choices.chance(0.3):
        known = choices.recent(draft.conditions)
        return known if choices.chance(0.7) else build.op("inot", known)
    if choices.chance(0.08):
        return shader.integer(choices.below(2), types.B1)
    if choices.chance(0.3):
        return draft.remember(build.op(choices.pick(COMPARISONS), word(draft), word(draft)))
    bit = build.op("iand", word(draft), shader.integer(1 << choices.below(2)))
    return draft.remember(build.op(choices.pick(("ieq", "ine")), bit, shader.integer(0)))


def index_below(draft: Draft, bound: int) -> Value:
    """A run-time index. Often it is an earlier one, or lies at a known distance from one."""
    choices, build, shader = draft.choices, draft.build, draft.shader
    known = [entry for entry in draft.indices if entry[1] <= bound]
    if not known or choices.chance(0.25):
        return _fresh_index(draft, choices.pick((bound, bound, max(2, bound - 1), 2)), bound)
    index, limit = choices.recent(known)
    form = choices.below(10)
    if form < 2 and limit < bound:
        step = choices.between(1, bound - limit)
        index, limit = build.op("iadd", index, shader.integer(step, index.type)), limit + step
    elif form == 2 and 2 * limit <= bound:
        name, operand = choices.pick((("imul", 2), ("ishl", 1)))
        index, limit = build.op(name, index, shader.integer(operand, index.type)), 2 * limit - 1
    elif form == 3:
        index = build.op("isub", shader.integer(limit - 1, index.type), index)
    elif form == 4:
        index = _same_number(draft, index)
    else:
        return index
    draft.indices.append((index, limit))
    return index


def _fresh_index(draft: Draft, limit: int, bound: int) -> Value:
    limit = min(limit, bound)
    build, integer = draft.build, draft.shader.integer
    if limit & (limit - 1) == 0:
        index = build.op("iand", word(draft), integer(limit - 1))
    else:
        index = build.op("umod", word(draft), integer(limit))
    draft.indices.append((index, limit))
    return index


def _same_number(draft: Draft, index: Value) -> Value:
    """The index again, by a detour that wraps around or changes its width."""
    build, integer = draft.build, draft.shader.integer
    size = draft.choices.pick(draft.palette.bit_sizes)
    if size == index.type.bit_size and draft.choices.chance(0.3):
        return build.alu(MOV, I32 if size == 32 else index.type, [index])
    if size != index.type.bit_size:
        index = build.op(f"{draft.choices.pick(('u2u', 'i2i'))}{size}", index)
    far = draft.choices.pick((-1, (1 << size - 1) - 1, 0))
    if far == 0:
        return index
    away = build.op("iadd", index, integer(far, index.type))
    return build.op("iadd", away, integer(-far, index.type))
