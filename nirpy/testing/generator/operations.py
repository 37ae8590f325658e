"""Single ALU operations on run-time values and edge constants, each with its result in view.

A tree hides much of what its inner operations do, and these hide nothing.
"""

from __future__ import annotations

from nirpy.ir import ALU_OPS, Type, Value, types
from nirpy.ir.numbers import float_to_bits
from nirpy.ir.types import UINT
from nirpy.testing.generator.arithmetic import DIVISIONS, SHIFTS, float_operands, observe_float
from nirpy.testing.generator.draft import Draft
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import COMPARISONS, special_constant, vector_of

_COMMON = [*"iadd isub imul imul iand ior ixor".split(), *SHIFTS, *DIVISIONS]
_OTHERS = [*"ineg inot iabs imin imax umin umax imul_high umul_high".split(), *COMPARISONS]
_FLOAT = (
    "fadd fadd fsub fmul fmul fmin fmax fneg fabs fsat ffloor fceil ftrunc fround_even "
    "feq fneu flt fge"
).split()


def integer_operations(draft: Draft) -> None:
    choices = draft.choices
    type = types.vector(UINT, choices.pick(draft.palette.bit_sizes), choices.pick((1, 1, 2, 3, 4)))
    values = [_spread(draft, vector_of(draft, type), type), vector_of(draft, type)]
    for _ in range(6):
        name = choices.pick(_COMMON if choices.chance(0.75) else _OTHERS)
        if name in SHIFTS:
            operands = [values[0], _shift_count(draft, values[1])]
        elif name in DIVISIONS:
            operands = [values[0], _divisor(draft, values[1], type)]
        else:
            operands = _operands(draft, name, values, type)
        observe(draft, draft.build.op(name, *operands))


def float_operations(draft: Draft) -> None:
    choices, op = draft.choices, draft.build.op
    values = float_operands(draft)
    type = values[0].type
    for name in [choices.pick(_FLOAT) for _ in range(4)]:
        result = op(name, *_operands(draft, name, values, type))
        # A clamp of -0.0 may give either zero.
        observe_float(draft, op("fabs", result) if name == "fsat" else result)
    if choices.chance(0.3):
        # A conversion is defined only for a number that fits.
        name, low = choices.pick((("f2i32", -1000.5), ("f2u32", 0.0)))
        least, most = [
            draft.shader.integer(float_to_bits(end, type.bit_size), type) for end in (low, 1000.5)
        ]
        observe(draft, op(name, op("fmin", op("fmax", values[1], least), most)))


def _spread(draft: Draft, value: Value, type: Type) -> Value:
    """Most values are small, and signed operations differ only on those with the top bit set."""
    far = draft.choices.bits(type.bit_size) | 1 << type.bit_size - 1
    return draft.build.op("ixor", value, draft.shader.integer(draft.choices.pick((-1, far)), type))


def _operands(draft: Draft, name: str, values: list[Value], type: Type) -> list[Value]:
    choices = draft.choices
    first = values[choices.chance(0.25)]
    if len(ALU_OPS[name].inputs) == 1:
        return [first]
    other = special_constant(draft, type) if choices.chance(0.75) else choices.pick(values)
    return [other, first] if choices.chance(0.25) else [first, other]


def _shift_count(draft: Draft, value: Value) -> Value:
    """Below the width, where all targets agree."""
    choices, size = draft.choices, value.type.bit_size
    if choices.chance(0.25):
        return draft.build.op("iand", value, draft.shader.integer(size - 1, value.type))
    counts = (0, 1, size - 1, choices.below(size), choices.below(size))
    return _lanes_from(draft, counts, types.resized(types.U32, value.type.components))


def _divisor(draft: Draft, value: Value, type: Type) -> Value:
    """Never 0, nor -1, by which the least integer cannot be divided."""
    choices, op, integer = draft.choices, draft.build.op, draft.shader.integer
    if choices.chance(0.15):
        return op("ior", op("iand", value, integer(~2, type)), integer(1, type))
    top, power = 1 << type.bit_size - 1, 2 << choices.below(type.bit_size - 2)
    divisors = (1, 2, 4, 8, power, power, power, -power, top, top - 1, 3, 7, -3)
    return _lanes_from(draft, divisors, type)


def _lanes_from(draft: Draft, numbers: tuple[int, ...], type: Type) -> Value:
    if draft.choices.chance(0.7):
        return draft.shader.integer(draft.choices.pick(numbers), type)
    lanes = [draft.choices.pick(numbers) % (1 << type.bit_size) for _ in range(type.components)]
    return draft.shader.constant(type, tuple(lanes))
