"""The rows of the core ALU operations, under NIR's names."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from nirpy.ir.ops import arithmetic as num
from nirpy.ir.ops import precision_table as precise
from nirpy.ir.ops.alu import (
    ASSOCIATIVE,
    BOUNDED_IN_KERNELS,
    COMMUTATIVE,
    GATHER,
    HARMLESS,
    INEXACT,
    MAY_FAULT,
    REPACK,
    AluOp,
)

_FREE = COMMUTATIVE | ASSOCIATIVE
_WIDTHS = (2, 3, 4, 5, 8, 16)

# Their results follow from the types of their sources, not from a signature.
_STRUCTURAL = [
    AluOp("construct", flags=HARMLESS),  # (parts...) -> matrix, array or struct
    AluOp("extract", flags=HARMLESS),  # (aggregate) -> the part at `path`
    AluOp(
        "insert", flags=HARMLESS
    ),  # (aggregate, part) -> the aggregate with the part at `path` replaced
    AluOp(
        "copy_logical", flags=HARMLESS
    ),  # (value) -> the same value in a type of the same structure
    AluOp("select", flags=HARMLESS),  # (bool, a, b) for values without lanes
    AluOp("bitcast", flags=REPACK),
    AluOp("transpose", flags=HARMLESS),
    AluOp("fmat_mul", flags=HARMLESS),  # matrix by matrix or vector, or vector by matrix
    AluOp("fmat_scale", flags=HARMLESS),  # (matrix, scalar)
    AluOp("fouter_product", flags=HARMLESS),  # (column, row)
    AluOp("fdeterminant", flags=HARMLESS),
    AluOp("fmat_inverse", flags=HARMLESS),
]

_MOVES = [
    AluOp("mov", "x->x", lambda n, a: a, symbolic=lambda t, n, a: a),
    AluOp(
        "bcsel",
        "b,x,x->x",
        lambda n, c, a, b: a if c else b,
        symbolic=lambda t, n, c, a, b: t.ite(c, a, b),
    ),
    AluOp(
        "b32csel",
        "b32,x,x->x",
        lambda n, c, a, b: a if c else b,
        symbolic=lambda t, n, c, a, b: t.ite(t.nonzero(c), a, b),
    ),
    AluOp("vector_extract", "Nx,1u*->1x", lambda n, v, i: v[i] if i < len(v) else None, MAY_FAULT),
    AluOp(
        "vector_insert",
        "Nx,1x,1u*->Nx",
        lambda n, v, a, i: [*v[:i], a, *v[i + 1 :]] if i < len(v) else [None] * len(v),
        MAY_FAULT,
    ),
    AluOp(
        "pack_64_2x32_split",
        "u32,u32->u64",
        lambda n, a, b: a | b << 32,
        symbolic=lambda t, n, a, b: t.concat(a, b),
    ),
    AluOp(
        "pack_32_2x16_split",
        "u16,u16->u32",
        lambda n, a, b: a | b << 16,
        symbolic=lambda t, n, a, b: t.concat(a, b),
    ),
    AluOp(
        "unpack_64_2x32_split_x",
        "u64->u32",
        lambda n, a: a,
        symbolic=lambda t, n, a: t.slice(a, 0, n),
    ),
    AluOp(
        "unpack_64_2x32_split_y",
        "u64->u32",
        lambda n, a: a >> 32,
        symbolic=lambda t, n, a: t.slice(a, n, n),
    ),
    AluOp(
        "unpack_32_2x16_split_x",
        "u32->u16",
        lambda n, a: a,
        symbolic=lambda t, n, a: t.slice(a, 0, n),
    ),
    AluOp(
        "unpack_32_2x16_split_y",
        "u32->u16",
        lambda n, a: a >> 16,
        symbolic=lambda t, n, a: t.slice(a, n, n),
    ),
]

_INTEGER = [
    AluOp("iadd", "u,u->u", lambda n, a, b: a + b, _FREE, symbolic=lambda t, n, a, b: t.add(a, b)),
    AluOp("isub", "u,u->u", lambda n, a, b: a - b, symbolic=lambda t, n, a, b: t.sub(a, b)),
    AluOp("imul", "u,u->u", lambda n, a, b: a * b, _FREE, symbolic=lambda t, n, a, b: t.mul(a, b)),
    AluOp("ineg", "i->i", lambda n, a: -a, symbolic=lambda t, n, a: t.neg(a)),
    AluOp(
        "iabs", "i->i", lambda n, a: abs(a), symbolic=lambda t, n, a: t.extreme("smax", a, t.neg(a))
    ),
    AluOp(
        "isign",
        "i->i",
        lambda n, a: (a > 0) - (a < 0),
        symbolic=lambda t, n, a: t.clamp("s", a, t.const(-1, n), t.const(1, n)),
    ),
    AluOp(
        "udiv",
        "u,u->u",
        lambda n, a, b: a // b if b else None,
        MAY_FAULT,
        symbolic=lambda t, n, a, b: t.divide("udiv", a, b),
    ),
    AluOp(
        "umod",
        "u,u->u",
        lambda n, a, b: a % b if b else None,
        MAY_FAULT,
        symbolic=lambda t, n, a, b: t.divide("urem", a, b),
    ),
    AluOp(
        "idiv",
        "i,i->i",
        lambda n, a, b: num.truncated_quotient(a, b) if b else None,
        MAY_FAULT,
        symbolic=lambda t, n, a, b: t.divide("sdiv", a, b),
    ),
    AluOp(
        "imod",
        "i,i->i",
        lambda n, a, b: a % b if b else None,
        MAY_FAULT,
        symbolic=lambda t, n, a, b: t.divide("smod", a, b),
    ),
    AluOp(
        "irem",
        "i,i->i",
        lambda n, a, b: a - b * num.truncated_quotient(a, b) if b else None,
        MAY_FAULT,
        symbolic=lambda t, n, a, b: t.divide("srem", a, b),
    ),
    AluOp(
        "imin",
        "i,i->i",
        lambda n, a, b: min(a, b),
        _FREE,
        symbolic=lambda t, n, a, b: t.extreme("smin", a, b),
    ),
    AluOp(
        "imax",
        "i,i->i",
        lambda n, a, b: max(a, b),
        _FREE,
        symbolic=lambda t, n, a, b: t.extreme("smax", a, b),
    ),
    AluOp(
        "umin",
        "u,u->u",
        lambda n, a, b: min(a, b),
        _FREE,
        symbolic=lambda t, n, a, b: t.extreme("umin", a, b),
    ),
    AluOp(
        "umax",
        "u,u->u",
        lambda n, a, b: max(a, b),
        _FREE,
        symbolic=lambda t, n, a, b: t.extreme("umax", a, b),
    ),
    AluOp(
        "imul_high",
        "i,i->i",
        lambda n, a, b: a * b >> n,
        COMMUTATIVE,
        symbolic=lambda t, n, a, b: t.high_half(a, b, True),
    ),
    AluOp(
        "umul_high",
        "u,u->u",
        lambda n, a, b: a * b >> n,
        COMMUTATIVE,
        symbolic=lambda t, n, a, b: t.high_half(a, b, False),
    ),
    AluOp(
        "uadd_carry",
        "u,u->u",
        lambda n, a, b: (a + b) >> n,
        COMMUTATIVE,
        symbolic=lambda t, n, a, b: t.resize(t.ult(t.add(a, b), a), n),
    ),
    AluOp(
        "usub_borrow",
        "u,u->u",
        lambda n, a, b: a < b,
        symbolic=lambda t, n, a, b: t.resize(t.ult(a, b), n),
    ),
    AluOp(
        "iadd_sat",
        "i,i->i",
        lambda n, a, b: num.saturate(a + b, n, True),
        COMMUTATIVE,
        symbolic=lambda t, n, a, b: t.saturated_sum(a, b, 1, True),
    ),
    AluOp(
        "uadd_sat",
        "u,u->u",
        lambda n, a, b: num.saturate(a + b, n, False),
        COMMUTATIVE,
        symbolic=lambda t, n, a, b: t.saturated_sum(a, b, 1, False),
    ),
    AluOp(
        "isub_sat",
        "i,i->i",
        lambda n, a, b: num.saturate(a - b, n, True),
        symbolic=lambda t, n, a, b: t.saturated_sum(a, b, -1, True),
    ),
    AluOp(
        "usub_sat",
        "u,u->u",
        lambda n, a, b: num.saturate(a - b, n, False),
        symbolic=lambda t, n, a, b: t.saturated_sum(a, b, -1, False),
    ),
    # These four, and `ieq` and `ine`, serve bools too.
    AluOp("iand", "u,u->u", lambda n, a, b: a & b, _FREE, symbolic=lambda t, n, a, b: t.and_(a, b)),
    AluOp("ior", "u,u->u", lambda n, a, b: a | b, _FREE, symbolic=lambda t, n, a, b: t.or_(a, b)),
    AluOp("ixor", "u,u->u", lambda n, a, b: a ^ b, _FREE, symbolic=lambda t, n, a, b: t.xor(a, b)),
    AluOp("inot", "u->u", lambda n, a: ~a, symbolic=lambda t, n, a: t.not_(a)),
    # NIR wraps the count. With the flag `in_bounds`, one past the width is undefined.
    AluOp(
        "ishl",
        "u,u*->u",
        lambda n, a, b: a << b % n,
        symbolic=lambda t, n, a, b: t.wrapping_shift("shl", a, b),
    ),
    AluOp(
        "ishr",
        "i,u*->i",
        lambda n, a, b: a >> b % n,
        symbolic=lambda t, n, a, b: t.wrapping_shift("ashr", a, b),
    ),
    AluOp(
        "ushr",
        "u,u*->u",
        lambda n, a, b: a >> b % n,
        symbolic=lambda t, n, a, b: t.wrapping_shift("lshr", a, b),
    ),
    AluOp("bit_count", "u->u*", lambda n, a: a.bit_count()),
    AluOp("bitfield_reverse", "u->u", lambda n, a: int(f"{a:0{n}b}"[::-1], 2)),
    AluOp("find_lsb", "u->i*", lambda n, a: (a & -a).bit_length() - 1),
    AluOp("ufind_msb", "u->i*", lambda n, a: a.bit_length() - 1),
    AluOp("ifind_msb", "i->i*", lambda n, a: (~a if a < 0 else a).bit_length() - 1),
    AluOp(
        "ubitfield_extract",
        "u,u*,u*->u",
        lambda n, a, o, c: num.bit_field(a, o, c, n, False),
        symbolic=lambda t, n, a, o, c: t.field(a, o, c, False),
    ),
    AluOp(
        "ibitfield_extract",
        "i,u*,u*->i",
        lambda n, a, o, c: num.bit_field(a, o, c, n, True),
        symbolic=lambda t, n, a, o, c: t.field(a, o, c, True),
    ),
    AluOp(
        "bitfield_insert",
        "u,u,u*,u*->u",
        num.insert_bit_field,
        symbolic=lambda t, n, a, b, o, c: t.with_field(a, b, o, c),
    ),
    AluOp(
        "extract_u8",
        "u,u->u",
        lambda n, a, i: num.bit_field(a, 8 * i, 8, n, False),
        symbolic=lambda t, n, a, i: t.element(a, i, 8, False),
    ),
    AluOp(
        "extract_i8",
        "i,u->i",
        lambda n, a, i: num.bit_field(a, 8 * i, 8, n, True),
        symbolic=lambda t, n, a, i: t.element(a, i, 8, True),
    ),
    AluOp(
        "extract_u16",
        "u,u->u",
        lambda n, a, i: num.bit_field(a, 16 * i, 16, n, False),
        symbolic=lambda t, n, a, i: t.element(a, i, 16, False),
    ),
    AluOp(
        "extract_i16",
        "i,u->i",
        lambda n, a, i: num.bit_field(a, 16 * i, 16, n, True),
        symbolic=lambda t, n, a, i: t.element(a, i, 16, True),
    ),
]

_FLOAT = [
    AluOp("fadd", "f,f->f", lambda n, a, b: a + b, COMMUTATIVE),
    AluOp("fsub", "f,f->f", lambda n, a, b: a - b),
    AluOp("fmul", "f,f->f", lambda n, a, b: a * b, COMMUTATIVE),
    AluOp(
        "fdiv",
        "f,f->f",
        lambda n, a, b: num.divide(a, b),
        INEXACT | BOUNDED_IN_KERNELS,
        precise.QUOTIENT,
    ),
    AluOp(
        "frcp",
        "f->f",
        lambda n, a: num.divide(1.0, a),
        INEXACT | BOUNDED_IN_KERNELS,
        precise.RECIPROCAL,
    ),
    AluOp(
        "ffma",
        "f,f,f->f",
        lambda n, a, b, c: num.fused_multiply_add(a, b, c),
        COMMUTATIVE | BOUNDED_IN_KERNELS,
        precise.MULTIPLY_ADD,
    ),
    # Fused or not, as the device likes: OpenCL's `mad`.
    AluOp(
        "ffma_weak",
        "f,f,f->f",
        lambda n, a, b, c: num.narrowed(a * b, n) + c,
        COMMUTATIVE,
        precise.MULTIPLY_ADD,
    ),
    AluOp("fneg", "f->f", lambda n, a: -a),
    AluOp("fabs", "f->f", lambda n, a: abs(a)),
    AluOp("fsign", "f->f", lambda n, a: 0.0 if math.isnan(a) else a and math.copysign(1.0, a)),
    AluOp("fmin", "f,f->f", lambda n, a, b: num.minimum(a, b)),
    AluOp("fmax", "f,f->f", lambda n, a, b: num.maximum(a, b)),
    AluOp("fsat", "f->f", lambda n, a: num.minimum(num.maximum(a, 0.0), 1.0)),
    AluOp("ffloor", "f->f", lambda n, a: num.integral(math.floor, a)),
    AluOp("fceil", "f->f", lambda n, a: num.integral(math.ceil, a)),
    AluOp("ftrunc", "f->f", lambda n, a: num.integral(math.trunc, a)),
    AluOp("fround_even", "f->f", lambda n, a: num.integral(round, a)),
    AluOp("ffract", "f->f", lambda n, a: a - num.integral(math.floor, a)),
    AluOp("fmod", "f,f->f", lambda n, a, b: a % b if b else None, INEXACT, precise.MODULO),
    AluOp("frem", "f,f->f", num.real(math.fmod), INEXACT | BOUNDED_IN_KERNELS, precise.REMAINDER),
    AluOp("fisnan", "f->b", lambda n, a: math.isnan(a)),
    AluOp("fisinf", "f->b", lambda n, a: math.isinf(a)),
    AluOp("fisfinite", "f->b", lambda n, a: math.isfinite(a)),
]

# There is no greater-than: swap the sources. A float test ending in `u` is true for NaN.
_COMPARISONS: list[tuple[str, str, Callable[[Any, Any], bool], int]] = [
    ("ieq", "u", operator.eq, COMMUTATIVE),
    ("ine", "u", operator.ne, COMMUTATIVE),
    ("ilt", "i", operator.lt, 0),
    ("ige", "i", operator.ge, 0),
    ("ult", "u", operator.lt, 0),
    ("uge", "u", operator.ge, 0),
    ("feq", "f", operator.eq, COMMUTATIVE),
    ("fneu", "f", operator.ne, COMMUTATIVE),
    ("flt", "f", operator.lt, 0),
    ("fge", "f", operator.ge, 0),
    ("fequ", "f", lambda a, b: not (a < b or a > b), COMMUTATIVE),
    ("fneo", "f", lambda a, b: a < b or a > b, COMMUTATIVE),
    ("fltu", "f", lambda a, b: not a >= b, 0),
    ("fgeu", "f", lambda a, b: not a < b, 0),
]
_INTEGER_TESTS: dict[str, Callable[..., Any]] = {
    "ieq": lambda t, n, a, b: t.eq(a, b),
    "ine": lambda t, n, a, b: t.negated(t.eq(a, b)),
    "ilt": lambda t, n, a, b: t.slt(a, b),
    "ige": lambda t, n, a, b: t.negated(t.slt(a, b)),
    "ult": lambda t, n, a, b: t.ult(a, b),
    "uge": lambda t, n, a, b: t.negated(t.ult(a, b)),
}


def _comparisons() -> Iterator[AluOp]:
    for name, kind, test, flags in _COMPARISONS:
        for suffix in ("", "32"):  # drivers without 1-bit bools print `flt32`
            signature = f"{kind},{kind}->b{suffix}"
            yield AluOp(
                name + suffix,
                signature,
                lambda n, a, b, test=test: test(a, b),
                flags,
                symbolic=None if suffix else _INTEGER_TESTS.get(name),
            )


def _conversions() -> Iterator[AluOp]:
    for size in (8, 16, 32, 64):
        for kind in "iu":
            yield AluOp(
                f"{kind}2{kind}{size}",
                f"{kind}->{kind}{size}",
                lambda n, a: a,
                symbolic=lambda t, n, a, kind=kind: t.resize(a, n, kind == "i"),
            )
            yield AluOp(
                f"f2{kind}{size}",
                f"f->{kind}{size}",
                lambda n, a, size=size, kind=kind: num.float_to_integer(a, size, kind == "i"),
                MAY_FAULT,
            )
        yield AluOp(
            f"b2i{size}",
            f"b*->u{size}",
            lambda n, a: a != 0,
            symbolic=lambda t, n, a: t.resize(t.nonzero(a), n),
        )
    for size in (16, 32, 64):
        for kind in "iuf":
            yield AluOp(f"{kind}2f{size}", f"{kind}->f{size}", lambda n, a: a)
        yield AluOp(f"b2f{size}", f"b*->f{size}", lambda n, a: float(a != 0))


def _vector_rows() -> Iterator[AluOp]:
    for w in _WIDTHS:
        yield AluOp(f"vec{w}", ",".join(["1x"] * w) + f"->{w}x", lambda n, *a: list(a), GATHER)
        yield AluOp(
            f"fdot{w}",
            f"{w}f,{w}f->1f",
            lambda n, a, b: num.dot(a, b),
            COMMUTATIVE | INEXACT,
            precise.DOT,
        )
        yield AluOp(f"ball_iequal{w}", f"{w}u,{w}u->1b", lambda n, a, b: a == b, COMMUTATIVE)
        yield AluOp(f"bany_inequal{w}", f"{w}u,{w}u->1b", lambda n, a, b: a != b, COMMUTATIVE)
    yield AluOp("ball", "Nb->1b", lambda n, a: all(a))
    yield AluOp("bany", "Nb->1b", lambda n, a: any(a))
    for whole, count, part in ((64, 2, 32), (64, 4, 16), (32, 2, 16), (32, 4, 8)):
        yield AluOp(f"pack_{whole}_{count}x{part}", f"{count}x{part}->1x{whole}", flags=REPACK)
        yield AluOp(f"unpack_{whole}_{count}x{part}", f"1x{whole}->{count}x{part}", flags=REPACK)


CORE_ROWS = [
    *_STRUCTURAL,
    *_MOVES,
    *_INTEGER,
    *_FLOAT,
    *_comparisons(),
    *_conversions(),
    *_vector_rows(),
]
