"""The rows of the rarer library functions, most of them OpenCL's."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

from nirpy.ir.numbers import MIN_EXPONENT, bits_to_float, float_to_bits
from nirpy.ir.ops import arithmetic as num
from nirpy.ir.ops import precision_table as precise
from nirpy.ir.ops.alu import INEXACT, AluOp
from nirpy.ir.ops.alu_table import CORE_ROWS
from nirpy.ir.ops.math_table import MATH_ROWS

_INT_MAX = (1 << 31) - 1


def _round_away(a: float) -> int:
    return math.floor(abs(a)) + (abs(a) % 1 >= 0.5)


def _sin_pi(a: float) -> float:
    """Reduced exactly first, so that whole numbers give zero."""
    rest = math.remainder(a, 1.0)
    if rest == 0:
        return math.copysign(0.0, a)
    return math.sin(math.pi * rest) * (-1 if (a - rest) % 2 else 1)


def _cos_pi(a: float) -> float:
    return _sin_pi(0.5 - abs(math.remainder(a, 2.0))) + 0.0


def _gamma(a: float) -> float:
    return math.copysign(math.inf, a) if a == 0 else math.gamma(a)


def _log_gamma(a: float) -> float:
    return math.inf if a <= 0 and (math.isinf(a) or a == int(a)) else math.lgamma(a)


def _gamma_sign(_size: int, a: float) -> int:
    if a > 0 or math.isnan(a):
        return 1
    if math.isinf(a) or a == int(a):
        return 0
    return -1 if math.floor(a) % 2 else 1


def _positive_power(a: float, b: float) -> float:
    is_indeterminate = (b == 0 and a in (0, math.inf)) or (a == 1 and math.isinf(b))
    if a < 0 or is_indeterminate or math.isnan(a) or math.isnan(b):
        return math.nan
    return num.power(abs(a), b)


def _root(a: float, n: int) -> float:
    if n == 0 or (a < 0 and n % 2 == 0):
        return math.nan
    root = num.power(abs(a), 1 / n)
    return math.copysign(root, a) if n % 2 else root


def _next_after(size: int, a: float, b: float) -> float:
    if a == b or math.isnan(a) or math.isnan(b):
        return b if a == b else math.nan
    if a == 0:
        return math.copysign(bits_to_float(1, size), b)
    return bits_to_float(float_to_bits(a, size) + (1 if (b > a) == (a > 0) else -1), size)


def _exponent(_size: int, a: float) -> int:
    if a == 0:
        return -_INT_MAX - 1
    return math.frexp(a)[1] - 1 if math.isfinite(a) else _INT_MAX


def _float_exponent(a: float) -> float:
    if a == 0:
        return -math.inf
    return float(math.frexp(a)[1] - 1) if math.isfinite(a) else abs(a)


def _fraction(size: int, a: float) -> float:
    if not math.isfinite(a) or a == 0:
        return math.copysign(0.0, a) if math.isinf(a) else a
    return min(a - math.floor(a), _next_after(size, 1.0, 0.0))


def _quotient_bits(_size: int, a: float, b: float) -> int:
    if not (math.isfinite(a) and math.isfinite(b) and b):
        return 0
    from fractions import Fraction

    quotient = round(Fraction(a) / Fraction(b))
    return abs(quotient) % 128 * (1 if quotient >= 0 else -1)


def _by_magnitude(pick: Callable[[float, float], float]) -> Callable[..., float]:
    def choose(_size: int, a: float, b: float) -> float:
        if abs(a) < abs(b) or abs(a) > abs(b):
            return a if pick(abs(a), abs(b)) == abs(a) else b
        return pick(a, b)

    return choose


def _shuffle(_size: int, *operands: list[int]) -> list[int]:
    lanes = [lane for vector in operands[:-1] for lane in vector]
    return [lanes[index % len(lanes)] for index in operands[-1]]


_REAL: dict[str, Callable[..., float]] = {
    "acospi": lambda a: math.acos(a) / math.pi,
    "asinpi": lambda a: math.asin(a) / math.pi,
    "atanpi": lambda a: math.atan(a) / math.pi,
    "atan2pi,": lambda a, b: math.atan2(a, b) / math.pi,
    "cbrt": math.cbrt,
    "cospi": _cos_pi,
    "sinpi": _sin_pi,
    "tanpi": lambda a: num.divide(_sin_pi(a), _cos_pi(a)),
    "erf": math.erf,
    "erfc": math.erfc,
    "exp10": lambda a: num.power(10.0, a),
    "expm1": math.expm1,
    "hypot,": math.hypot,
    "lgamma": _log_gamma,
    "tgamma": _gamma,
    "log10": lambda a: -math.inf if a == 0 else math.log10(a),
    "log1p": lambda a: -math.inf if a == -1 else math.log1p(a),
    "powr,": _positive_power,
}


def _approximate(name: str, signature: str, function: Callable[..., Any]) -> AluOp:
    """Devices are up to 16 units in the last place off, or have no bound, so none is folded."""
    return AluOp(name, signature, function, INEXACT, lambda size, operands: False)


def _real_rows() -> Iterator[AluOp]:
    """A comma after a name above stands for a second operand."""
    for name, function in _REAL.items():
        signature = "f,f->f" if name.endswith(",") else "f->f"
        yield _approximate("f" + name.rstrip(","), signature, num.real(function))


def _integer_rows(k: str) -> Iterator[AluOp]:
    signed = k == "i"
    fits = precise.within(lambda n, a, b, *_: all(num.saturate(x, 24, signed) == x for x in (a, b)))
    two, three = f"{k},{k}->{k}", f"{k},{k},{k}->{k}"
    yield AluOp(f"uabs_{k}sub", f"{k},{k}->u", lambda n, a, b: abs(a - b))
    yield AluOp(f"{k}hadd", two, lambda n, a, b: a + b >> 1)
    yield AluOp(f"{k}rhadd", two, lambda n, a, b: a + b + 1 >> 1)
    yield AluOp(f"{k}mul24_relaxed", two, lambda n, a, b: a * b, 0, fits)
    yield AluOp(f"{k}mad24_relaxed", three, lambda n, a, b, c: a * b + c, 0, fits)
    yield AluOp(f"{k}mad_high", three, lambda n, a, b, c: (a * b >> n) + c)
    yield AluOp(f"{k}mad_sat", three, lambda n, a, b, c: num.saturate(a * b + c, n, signed))
    yield AluOp(f"{k}upsample", f"{k},u->{k}*", lambda n, a, b: a << n | b)


def _rows_of_three(k: str) -> Iterator[AluOp]:
    low, high = (num.minimum, num.maximum) if k == "f" else (min, max)
    signature = f"{k},{k},{k}->{k}"
    yield AluOp(f"{k}min3", signature, lambda n, a, b, c: low(a, low(b, c)))
    yield AluOp(f"{k}max3", signature, lambda n, a, b, c: high(a, high(b, c)))
    yield AluOp(f"{k}med3", signature, lambda n, a, b, c: high(low(a, b), low(high(a, b), c)))


_ROWS = [
    *_real_rows(),
    *[row for kind in "iu" for row in _integer_rows(kind)],
    *[row for kind in "fiu" for row in _rows_of_three(kind)],
    _approximate("fpown", "f,i*->f", num.real(num.power)),
    _approximate("frootn", "f,i*->f", num.real(_root)),
    _approximate("fcross4", "4f,4f->4f", lambda n, a, b: [*num.cross(a, b), 0.0]),
    _approximate(
        "fnormalize_or_zero",
        "Nf->Nf",
        lambda n, a: [num.divide(x, math.hypot(*a)) for x in a] if any(a) else a,
    ),
    AluOp("fcopysign", "f,f->f", num.real(math.copysign)),
    AluOp("fremainder", "f,f->f", num.real(math.remainder)),
    AluOp("fdim", "f,f->f", lambda n, a, b: 0.0 if a <= b else a - b),
    AluOp("fround_away", "f->f", lambda n, a: num.integral(_round_away, a)),
    # A tie goes either way.
    AluOp(
        "fround",
        "f->f",
        lambda n, a: num.integral(round, a),
        precise_for=precise.within(lambda n, a: abs(a) % 1 != 0.5),
    ),
    AluOp("fnextafter", "f,f->f", _next_after),
    AluOp("ilogb", "f->i32", _exponent, 0, precise.within(lambda n, a: 0 < abs(a) < math.inf)),
    AluOp("flogb", "f->f", num.real(_float_exponent)),
    AluOp("fmaxmag", "f,f->f", _by_magnitude(num.maximum)),
    AluOp("fminmag", "f,f->f", _by_magnitude(num.minimum)),
    AluOp("fnan", "u->f", lambda n, a: math.nan),
    AluOp("uclz", "u->u", lambda n, a: n - a.bit_length()),
    AluOp("uctz", "u->u", lambda n, a: (a & -a).bit_length() - 1 if a else n),
    AluOp("rotate_left", "u,u->u", lambda n, a, b: a << b % n | a >> n - b % n),
    AluOp("bitselect", "x,x,x->x", lambda n, a, b, c: a & ~c | b & c),
    AluOp("vector_shuffle", "Mx,Nu->Nx", _shuffle),
    AluOp("vector_shuffle2", "Mx,Mx,Nu->Nx", _shuffle),
    # A scalar picks by being nonzero, a vector's lane by its top bit.
    AluOp(
        "vector_select",
        "Nx,Nx,Ni->Nx",
        lambda n, a, b, c: [y if (z < 0 if len(c) > 1 else z) else x for x, y, z in zip(a, b, c)],
    ),
    AluOp("fisnormal", "f->b", lambda n, a: math.ldexp(1, MIN_EXPONENT[n]) <= abs(a) < math.inf),
    AluOp("fsignbit", "f->b", lambda n, a: math.copysign(1, a) < 0),
    AluOp("ford", "f,f->b", lambda n, a, b: not (math.isnan(a) or math.isnan(b))),
    AluOp("funord", "f,f->b", lambda n, a, b: math.isnan(a) or math.isnan(b)),
    # Each of these is one of the two results of an intrinsic.
    AluOp("ffract_below_one", "f->f", _fraction),
    AluOp("fmodf_fraction", "f->f", lambda n, a: math.modf(a)[0]),
    AluOp("fgamma_sign", "f->i32", _gamma_sign),
    AluOp("fquotient_bits", "f,f->i32", _quotient_bits),
]

# OpenCL has these in lower precisions too, as in `fsin_native`.
_QUICK = "fcos fdiv fexp fexp2 fexp10 flog flog2 flog10 fpowr frcp frsq fsin fsqrt ftan".split()
_LOWER_PRECISIONS = {
    **dict.fromkeys(_QUICK, ("half", "native")),
    **dict.fromkeys(("fdistance", "flength", "fnormalize_or_zero"), ("fast",)),
}

LIBRARY_ROWS = _ROWS + [
    _approximate(f"{row.name}_{precision}", row.signature, row.function)
    for row in CORE_ROWS + MATH_ROWS + _ROWS
    for precision in _LOWER_PRECISIONS.get(row.name, ())
    if row.function is not None
]
