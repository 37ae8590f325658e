"""The `precise_for` of rows: for which operands all devices give the result, apart from rounding.

Vulkan, WGSL and Metal promise of many operations only the precision of a formula, or only a
precision within some range. `mod(1.0, 0.1)` is 0.099999987, but `x - y * floor(x / y)` gives 0.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from nirpy.ir.numbers import MIN_EXPONENT, bits_to_float
from nirpy.ir.ops.arithmetic import narrowed

if TYPE_CHECKING:  # it needs `fractions`, which is slow to import
    from nirpy.ir.ops.estimates import Estimate

Vector: TypeAlias = "list[Estimate]"
Condition: TypeAlias = Callable[[int, list[list[Any]]], bool]


def within(domain: Callable[..., bool]) -> Condition:
    """`domain` takes the bit size and one lane of each operand."""
    return lambda size, operands: all(domain(size, *lane) for lane in zip(*operands, strict=True))


def _by_vector(formula: Callable[..., Vector | None]) -> Condition:
    """`formula` gives the results that must be accurate, or None if it promises nothing."""

    def condition(bit_size: int, operands: list[list[Any]]) -> bool:
        from fractions import Fraction

        from nirpy.ir.ops.estimates import Estimate, UncertainError

        if not all(math.isfinite(x) for lanes in operands for x in lanes):
            return False
        try:
            results = formula(*[[Estimate(bit_size, Fraction(x)) for x in xs] for xs in operands])
        except UncertainError:
            return False
        return results is not None and all(result.is_accurate() for result in results)

    return condition


def _by_lane(formula: Callable[..., Vector | None]) -> Condition:
    whole = _by_vector(lambda *vectors: formula(*[vector[0] for vector in vectors]))
    return within(lambda size, *lane: whole(size, [[x] for x in lane]))


def _dot(a: Vector, b: Vector) -> Estimate:
    from nirpy.ir.ops.estimates import total

    return total([x.times(y) for x, y in zip(a, b, strict=True)])


def _length(a: Vector) -> Estimate:
    return _dot(a, a).root()


def _modulo(x: Estimate, y: Estimate) -> Estimate:
    return x.minus(y.times(x.over(y).floor()))


def _remainder(x: Estimate, y: Estimate) -> Vector:
    return [_modulo(x.negated() if x.value * y.value < 0 else x, y)]


def _mix(x: Estimate, y: Estimate, t: Estimate) -> Vector:
    """Devices use both forms."""
    return [x.times(t.exactly(1).minus(t)).plus(y.times(t)), x.plus(y.minus(x).times(t))]


def _smoothstep(low: Estimate, high: Estimate, x: Estimate) -> Vector | None:
    if low.value >= high.value:
        return None
    t = x.minus(low).over(high.minus(low))
    if t.value + t.error <= 0 or t.value - t.error >= 1:
        return []
    return [t.times(t).times(t.exactly(3).minus(t.plus(t)))]


def _normalize(a: Vector) -> Vector:
    length = _length(a)
    return [x.over(length) for x in a]


def _cross(a: Vector, b: Vector) -> Vector:
    return [a[i].times(b[j]).minus(a[j].times(b[i])) for i, j in ((1, 2), (2, 0), (0, 1))]


def _reflect(incident: Vector, normal: Vector) -> Vector:
    cosine = _dot(normal, incident)
    return [i.minus(cosine.plus(cosine).times(n)) for i, n in zip(incident, normal, strict=True)]


def _refract(incident: Vector, normal: Vector, ratio: Vector) -> Vector:
    cosine, eta = _dot(normal, incident), ratio[0]
    one = cosine.exactly(1)
    k = one.minus(eta.times(eta).times(one.minus(cosine.times(cosine))))
    if k.is_negative():
        return []
    scale = eta.times(cosine).plus(k.root())
    return [eta.times(i).minus(scale.times(n)) for i, n in zip(incident, normal, strict=True)]


def _faceforward(_a: Vector, incident: Vector, normal: Vector) -> Vector:
    _dot(normal, incident).is_negative()
    return []


def _max_exponent(bit_size: int) -> int:
    return 1 - MIN_EXPONENT[bit_size]


def _is_angle(n: int, x: float) -> bool:
    return abs(x) <= max(math.pi, narrowed(math.pi, n))


def _is_hyperbolic_operand(n: int, x: float) -> bool:
    """These go by way of exp(2x) or x * x, and near zero they subtract almost equal numbers."""
    return x == 0 or 1 / 4 <= abs(x) < _max_exponent(n) * math.log(2) / 2


def _is_logarithm_operand(n: int, x: float) -> bool:
    """From 1/2 to 2 the promised error is absolute: 2**-21, and for halves 2**-7."""
    return x == 1 or not 1 / 2 <= x <= 2 or (n > 16 and abs(x - 1) >= 1 / 64)


def _is_power_operand(n: int, x: float, y: float) -> bool:
    """It is exp2(y * log2(x)), in which a large y magnifies the logarithm's absolute error."""
    if x <= 0:
        return math.copysign(1, x) > 0 and y > 0
    return x == 1 or not 1 / 2 <= x <= 2 or (n > 16 and abs(y) <= 64)


def _is_atan2_operand(n: int, y: float, x: float) -> bool:
    """On the negative axis, the sign of a zero chooses between pi and -pi."""
    return (y != 0 or x > 0) and max(abs(x), abs(y)) <= 2.0 ** -MIN_EXPONENT[n]


def _is_ordinary_half(x: float) -> bool:
    return x == 0 or 2.0 ** MIN_EXPONENT[16] <= abs(x) <= 65504


def packs_alike(scale: int) -> Condition:
    """The product is rounded first, and a tie may then go up, away from zero or to even."""

    def test(_n: int, x: float) -> bool:
        exact = max(-1.0, min(x, 1.0)) * scale
        results = set()
        for y in (exact, narrowed(exact, 32)):
            results |= {round(y), math.floor(y + 0.5), math.copysign(math.floor(abs(y) + 0.5), y)}
        return len(results) == 1

    return within(test)


QUOTIENT = _by_lane(lambda x, y: [x.over(y)])
RECIPROCAL = _by_lane(lambda x: [x.exactly(1).over(x)])
MODULO = _by_lane(lambda x, y: [_modulo(x, y)])
REMAINDER = _by_lane(_remainder)
MULTIPLY_ADD = _by_lane(lambda a, b, c: [a.times(b).plus(c)])
MIX = _by_lane(_mix)
SMOOTHSTEP = _by_lane(_smoothstep)
DOT = _by_vector(lambda a, b: [_dot(a, b)])
LENGTH = _by_vector(lambda a: [_length(a)])
DISTANCE = _by_vector(lambda a, b: [_length([x.minus(y) for x, y in zip(a, b, strict=True)])])
NORMALIZE = _by_vector(_normalize)
CROSS = _by_vector(_cross)
REFLECT = _by_vector(_reflect)
REFRACT = _by_vector(_refract)
FACEFORWARD = _by_vector(_faceforward)

ANGLE = within(_is_angle)
TANGENT = within(lambda n, x: _is_angle(n, x) and abs(math.cos(x)) >= 1 / 8)
SINE = within(lambda n, x: abs(x) == 1 or abs(x) <= 63 / 64)  # its angle goes by way of 1 - x * x
ATAN2 = within(_is_atan2_operand)
HYPERBOLIC = within(_is_hyperbolic_operand)
COSH = within(lambda n, x: abs(x) < _max_exponent(n) * math.log(2))
ASINH = within(lambda n, x: x >= -2 and _is_hyperbolic_operand(n, x))
ACOSH = within(lambda n, x: _is_logarithm_operand(n, x) and x < 2.0 ** (_max_exponent(n) // 2))
LOGARITHM = within(_is_logarithm_operand)
POWER = within(_is_power_operand)
LDEXP = within(
    lambda n, x, e: (
        MIN_EXPONENT[n] <= e <= _max_exponent(n) and math.frexp(x)[1] + e <= _max_exponent(n) + 1
    )
)
FINITE = within(lambda n, x: math.isfinite(x))
CLAMP = within(lambda n, x, low, high: low <= high)
HALF = within(lambda n, x: _is_ordinary_half(x))
PACKED_HALVES = within(
    lambda n, word: all(_is_ordinary_half(bits_to_float(word >> s & 0xFFFF, 16)) for s in (0, 16))
)
