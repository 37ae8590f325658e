"""For which operands all devices give a row's result, apart from rounding.

Vulkan, WGSL and Metal promise of many operations only the precision of a formula, or only a
precision within some range. `mod(1.0, 0.1)` is 0.099999987, but `x - y * floor(x / y)` gives 0.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from nirpy.ir.numbers import MIN_EXPONENT, bits_to_float
from nirpy.ir.ops.arithmetic import narrowed
from nirpy.ir.ops.estimates import Estimate, UncertainError, total

Vector = list[Estimate]


def _dot(a: Vector, b: Vector) -> Estimate:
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


def _smoothstep(low: Estimate, high: Estimate, x: Estimate) -> Vector:
    if low.value >= high.value:
        raise UncertainError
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


# Each gives the results that must be accurate.
_LANE_FORMULAS: dict[str, Callable[..., Vector]] = {
    "fdiv": lambda x, y: [x.over(y)],
    "frcp": lambda x: [x.exactly(1).over(x)],
    "fmod": lambda x, y: [_modulo(x, y)],
    "frem": _remainder,
    "ffma": lambda a, b, c: [a.times(b).plus(c)],
    "ffma_weak": lambda a, b, c: [a.times(b).plus(c)],
    "flrp": _mix,
    "fsmoothstep": _smoothstep,
}
_VECTOR_FORMULAS: dict[str, Callable[..., Vector]] = {
    **{f"fdot{width}": lambda a, b: [_dot(a, b)] for width in (2, 3, 4, 5, 8, 16)},
    "flength": lambda a: [_length(a)],
    "fdistance": lambda a, b: [_length([x.minus(y) for x, y in zip(a, b, strict=True)])],
    "fnormalize": _normalize,
    "fcross": _cross,
    "freflect": _reflect,
    "frefract": _refract,
    "ffaceforward": _faceforward,
}


def _max_exponent(bit_size: int) -> int:
    return 1 - MIN_EXPONENT[bit_size]


def _is_angle(n: int, x: float) -> bool:
    return abs(x) <= max(math.pi, narrowed(math.pi, n))


def _is_hyperbolic_operand(n: int, x: float) -> bool:
    """These go by way of exp(2x) or x * x, and near zero they subtract almost equal numbers."""
    return x == 0 or 1 / 4 <= abs(x) < _max_exponent(n) * math.log(2) / 2


def _is_logarithm_operand(_n: int, x: float) -> bool:
    """Near 1 the promised error is absolute, and larger than the result."""
    return x == 1 or abs(x - 1) >= 1 / 64


def _is_power_operand(_n: int, x: float, y: float) -> bool:
    """It is exp2(y * log2(x)), in which a large y magnifies the logarithm's absolute error."""
    if x <= 0:
        return math.copysign(1, x) > 0 and y > 0
    return x == 1 or not 1 / 2 <= x <= 2 or abs(y) <= 64


def _is_atan2_operand(n: int, y: float, x: float) -> bool:
    """On the negative axis, the sign of a zero chooses between pi and -pi."""
    return (y != 0 or x > 0) and max(abs(x), abs(y)) <= 2.0 ** -MIN_EXPONENT[n]


def _is_ordinary_half(x: float) -> bool:
    return x == 0 or 2.0 ** MIN_EXPONENT[16] <= abs(x) <= 65504


def _packs_alike(scale: int) -> Callable[[int, float], bool]:
    """The product is rounded first, and a tie may then go up, away from zero or to even."""

    def test(_n: int, x: float) -> bool:
        exact = max(-1.0, min(x, 1.0)) * scale
        results = set()
        for y in (exact, narrowed(exact, 32)):
            results |= {round(y), math.floor(y + 0.5), math.copysign(math.floor(abs(y) + 0.5), y)}
        return len(results) == 1

    return test


# Each takes the bit size and one lane of each operand.
_DOMAINS: dict[str, Callable[..., bool]] = {
    "fsin": _is_angle,
    "fcos": _is_angle,
    "ftan": lambda n, x: _is_angle(n, x) and abs(math.cos(x)) >= 1 / 8,
    "facos": lambda n, x: x == 1 or x <= 63 / 64,  # by way of 1 - x * x
    "fatan2": _is_atan2_operand,
    "fsinh": _is_hyperbolic_operand,
    "fcosh": lambda n, x: abs(x) < _max_exponent(n) * math.log(2),
    "ftanh": _is_hyperbolic_operand,
    "fasinh": lambda n, x: x >= -2 and _is_hyperbolic_operand(n, x),
    "facosh": lambda n, x: _is_logarithm_operand(n, x) and x < 2.0 ** (_max_exponent(n) // 2),
    "fatanh": _is_hyperbolic_operand,
    "flog": _is_logarithm_operand,
    "flog2": _is_logarithm_operand,
    "fpow": _is_power_operand,
    "ldexp": lambda n, x, e: (
        MIN_EXPONENT[n] <= e <= _max_exponent(n) and math.frexp(x)[1] + e <= _max_exponent(n) + 1
    ),
    **dict.fromkeys(("frexp_sig", "frexp_exp"), lambda n, x: math.isfinite(x)),
    **dict.fromkeys(("fclamp", "iclamp", "uclamp"), lambda n, x, low, high: low <= high),
    "pack_half_2x16": lambda n, x: _is_ordinary_half(x),
    "unpack_half_2x16": lambda n, word: all(
        _is_ordinary_half(bits_to_float(word >> shift & 0xFFFF, 16)) for shift in (0, 16)
    ),
    "pack_unorm_4x8": _packs_alike(0xFF),
    "pack_snorm_4x8": _packs_alike(0x7F),
    "pack_unorm_2x16": _packs_alike(0xFFFF),
    "pack_snorm_2x16": _packs_alike(0x7FFF),
}

# OpenCL bounds the error of these for all operands.
_ACCURATE_IN_KERNELS = frozenset(
    """
    fdiv frcp frem ffma fsin fcos ftan facos fatan2 fsinh fcosh ftanh fasinh facosh fatanh flog
    flog2 fpow ldexp
    """.split()
)

CONDITIONAL_OPS = frozenset([*_LANE_FORMULAS, *_VECTOR_FORMULAS, *_DOMAINS])


def devices_agree(name: str, bit_size: int, operands: list[list[Any]], is_kernel: bool) -> bool:
    """`name` is one of `CONDITIONAL_OPS`, and `operands` has the numbers in each source's lanes."""
    if is_kernel and name in _ACCURATE_IN_KERNELS:
        return True
    if name in _DOMAINS:
        return all(_DOMAINS[name](bit_size, *lane) for lane in zip(*operands, strict=True))
    if not all(math.isfinite(x) for lanes in operands for x in lanes):
        return False
    try:
        vectors = [[Estimate(bit_size, Fraction(x)) for x in lanes] for lanes in operands]
        if name in _VECTOR_FORMULAS:
            results = _VECTOR_FORMULAS[name](*vectors)
        else:
            results = [
                x for lane in zip(*vectors, strict=True) for x in _LANE_FORMULAS[name](*lane)
            ]
    except UncertainError:
        return False
    return all(result.is_accurate() for result in results)
