"""The rows of the math libraries of GLSL, OpenCL and WGSL, under the names that NIR has."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from nirpy.ir.numbers import bits_to_float, float_to_bits, to_signed
from nirpy.ir.ops import arithmetic as num
from nirpy.ir.ops import precision_table as precise
from nirpy.ir.ops.alu import BOUNDED_IN_KERNELS, COMMUTATIVE, INEXACT, AluOp

Vector = list[float]


def _smoothstep(_size: int, low: float, high: float, x: float) -> float | None:
    if low == high:
        return None
    t = num.minimum(num.maximum((x - low) / (high - low), 0.0), 1.0)
    return t * t * (3 - 2 * t)


def _reflect(_size: int, incident: Vector, normal: Vector) -> Vector:
    scale = 2 * num.dot(normal, incident)
    return [i - scale * n for i, n in zip(incident, normal, strict=True)]


def _refract(_size: int, incident: Vector, normal: Vector, eta: float) -> Vector:
    cosine = num.dot(normal, incident)
    k = 1 - eta * eta * (1 - cosine * cosine)
    if k < 0:
        return [0.0] * len(incident)
    scale = eta * cosine + math.sqrt(k)
    return [eta * i - scale * n for i, n in zip(incident, normal, strict=True)]


def _quantize(_size: int, a: float) -> float:
    half = num.narrowed(a, 16)
    return math.copysign(0.0, a) if abs(half) < 2.0**-14 else half


def _normalized_rows() -> Iterator[AluOp]:
    for count, size in ((4, 8), (2, 16)):
        yield from _normalized_pair(f"unorm_{count}x{size}", count, size, False)
        yield from _normalized_pair(f"snorm_{count}x{size}", count, size, True)


def _normalized_pair(name: str, count: int, size: int, signed: bool) -> Iterator[AluOp]:
    mask = (1 << size) - 1
    scale = mask >> signed

    def pack(_size: int, lanes: Vector) -> int:
        limited = [num.minimum(num.maximum(a, -float(signed)), 1.0) for a in lanes]
        return sum((round(a * scale) & mask) << (i * size) for i, a in enumerate(limited))

    def unpack(_size: int, word: int) -> Vector:
        fields = [word >> (i * size) & mask for i in range(count)]
        return [max((to_signed(f, size) if signed else f) / scale, -1.0) for f in fields]

    yield AluOp(f"pack_{name}", f"{count}f32->1u32", pack, INEXACT, precise.packs_alike(scale))
    yield AluOp(f"unpack_{name}", f"1u32->{count}f32", unpack, INEXACT)


def _unary(
    name: str, function: Callable[..., float], precise_for: precise.Condition | None = None
) -> AluOp:
    return AluOp(name, "f->f", function, INEXACT | BOUNDED_IN_KERNELS, precise_for)


def _atanh(a: float) -> float:
    return math.copysign(math.inf, a) if abs(a) == 1 else math.atanh(a)


MATH_ROWS = [
    _unary("fsqrt", num.real(math.sqrt)),
    _unary("frsq", num.real(lambda a: num.divide(1.0, math.sqrt(a)))),
    _unary("fsin", num.real(math.sin), precise.ANGLE),
    _unary("fcos", num.real(math.cos), precise.ANGLE),
    _unary("ftan", num.real(math.tan), precise.TANGENT),
    _unary("fasin", num.real(math.asin), precise.SINE),
    _unary("facos", num.real(math.acos), precise.SINE),
    _unary("fatan", num.real(math.atan)),
    _unary("fsinh", num.real(math.sinh, odd=True), precise.HYPERBOLIC),
    _unary("fcosh", num.real(math.cosh), precise.COSH),
    _unary("ftanh", num.real(math.tanh), precise.HYPERBOLIC),
    _unary("fasinh", num.real(math.asinh), precise.ASINH),
    _unary("facosh", num.real(math.acosh), precise.ACOSH),
    _unary("fatanh", num.real(_atanh), precise.HYPERBOLIC),
    _unary("fexp", num.real(math.exp)),
    _unary("fexp2", num.real(math.exp2)),
    _unary("flog", num.logarithm(math.log), precise.LOGARITHM),
    _unary("flog2", num.logarithm(math.log2), precise.LOGARITHM),
    _unary("fradians", num.real(math.radians)),
    _unary("fdegrees", num.real(math.degrees)),
    AluOp("fatan2", "f,f->f", num.real(math.atan2), INEXACT | BOUNDED_IN_KERNELS, precise.ATAN2),
    AluOp("fpow", "f,f->f", num.real(num.power), INEXACT | BOUNDED_IN_KERNELS, precise.POWER),
    AluOp("ldexp", "f,i*->f", num.real(math.ldexp, odd=True), BOUNDED_IN_KERNELS, precise.LDEXP),
    AluOp("frexp_sig", "f->f", lambda n, a: math.frexp(a)[0], 0, precise.FINITE),
    AluOp("frexp_exp", "f->i32", lambda n, a: math.frexp(a)[1], 0, precise.FINITE),
    AluOp("fquantize2f16", "f->f", _quantize),
    AluOp(
        "fclamp",
        "f,f,f->f",
        lambda n, a, lo, hi: num.minimum(num.maximum(a, lo), hi),
        0,
        precise.CLAMP,
    ),
    AluOp(
        "iclamp",
        "i,i,i->i",
        lambda n, a, lo, hi: num.clamp(a, lo, hi),
        0,
        precise.CLAMP,
        symbolic=lambda t, n, a, lo, hi: t.clamp("s", a, lo, hi),
    ),
    AluOp(
        "uclamp",
        "u,u,u->u",
        lambda n, a, lo, hi: num.clamp(a, lo, hi),
        0,
        precise.CLAMP,
        symbolic=lambda t, n, a, lo, hi: t.clamp("u", a, lo, hi),
    ),
    AluOp("flrp", "f,f,f->f", lambda n, a, b, t: a * (1 - t) + b * t, INEXACT, precise.MIX),
    AluOp("fstep", "f,f->f", lambda n, edge, x: 0.0 if x < edge else 1.0),
    AluOp("fsmoothstep", "f,f,f->f", _smoothstep, INEXACT, precise.SMOOTHSTEP),
    AluOp("flength", "Nf->1f", lambda n, a: math.hypot(*a), INEXACT, precise.LENGTH),
    AluOp(
        "fdistance",
        "Nf,Nf->1f",
        lambda n, a, b: math.dist(a, b),
        COMMUTATIVE | INEXACT,
        precise.DISTANCE,
    ),
    AluOp(
        "fnormalize",
        "Nf->Nf",
        lambda n, a: [num.divide(x, math.hypot(*a)) for x in a],
        INEXACT,
        precise.NORMALIZE,
    ),
    AluOp("fcross", "3f,3f->3f", lambda n, a, b: num.cross(a, b), INEXACT, precise.CROSS),
    AluOp("freflect", "Nf,Nf->Nf", _reflect, INEXACT, precise.REFLECT),
    AluOp("frefract", "Nf,Nf,1f*->Nf", _refract, INEXACT, precise.REFRACT),
    AluOp(
        "ffaceforward",
        "Nf,Nf,Nf->Nf",
        lambda n, a, incident, normal: a if num.dot(normal, incident) < 0 else [-x for x in a],
        0,
        precise.FACEFORWARD,
    ),
    AluOp(
        "pack_half_2x16",
        "2f32->1u32",
        lambda n, a: float_to_bits(a[0], 16) | float_to_bits(a[1], 16) << 16,
        INEXACT,
        precise.HALF,
    ),
    AluOp(
        "unpack_half_2x16",
        "1u32->2f32",
        lambda n, a: [bits_to_float(a & 0xFFFF, 16), bits_to_float(a >> 16, 16)],
        0,
        precise.PACKED_HALVES,
    ),
    *_normalized_rows(),
]
