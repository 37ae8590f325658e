"""Literals, and the evaluation of const-expressions.

Concrete integers wrap. Whatever else leaves the range of its type raises `ArithmeticError`.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Final

from nirpy.formats.wgsl.source import Fault
from nirpy.formats.wgsl.tree import Data, Expr, constant
from nirpy.formats.wgsl.types import (
    ABSTRACT_FLOAT,
    ABSTRACT_INT,
    BOOL,
    F16,
    F32,
    I32,
    MATRIX,
    SCALAR,
    SCALARS,
    U32,
    VECTOR,
    Type,
    is_float,
)
from nirpy.ir.numbers import bits_to_float, float_to_bits, round_exactly, to_signed
from nirpy.ir.ops import matrices
from nirpy.ir.ops.alu import repack
from nirpy.ir.ops.arithmetic import truncated_quotient
from nirpy.ir.ops.known import ALU_OPS

_INTEGER: Final = re.compile("(0[xX][0-9a-fA-F]+|0|[1-9][0-9]*)([iu]?)")
_DECIMAL: Final = re.compile(
    r"((?:[0-9]++\.[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?|[0-9]++[eE][+-]?[0-9]++|0|[1-9][0-9]*+)"
    "([fh]?)"
)
_HEXADECIMAL: Final = re.compile(
    r"(0[xX](?:[0-9a-fA-F]++\.?[0-9a-fA-F]*+|\.[0-9a-fA-F]++)(?:[pP][+-]?[0-9]++)?)([fh]?)"
)

_RANGES: Final = {
    ABSTRACT_INT: (-(1 << 63), (1 << 63) - 1),
    I32: (-(1 << 31), (1 << 31) - 1),
    U32: (0, (1 << 32) - 1),
}


def literal(text: str, at: int) -> Expr:
    if text == "true" or text == "false":
        return constant(BOOL, text == "true", at)
    digits, type = _plain_parts(text) or _parts(text, at)
    is_hex = "x" in digits or "X" in digits
    try:
        if not is_float(type):
            return constant(type, _in_range(int(digits, 16) if is_hex else int(digits), type), at)
        number = float.fromhex(digits) if is_hex else float(digits)
        rounded = _fit(number, type)
    except (ArithmeticError, ValueError):
        raise Fault(at, f"`{text[:40]}` does not fit in {type.name}") from None
    if is_hex and rounded != number:
        raise Fault(at, f"`{text[:40]}` cannot be represented exactly in {type.name}")
    return constant(type, rounded, at)


def _parts(text: str, at: int) -> tuple[str, Type]:
    """A number without its suffix, and its type."""
    if found := _INTEGER.fullmatch(text):
        return found[1], SCALARS[found[2] or "I"]
    if found := _DECIMAL.fullmatch(text) or _HEXADECIMAL.fullmatch(text):
        return found[1], SCALARS[found[2] or "F"]
    raise Fault(at, f"`{text[:40]}` is not a valid number")


def _plain_parts(text: str) -> tuple[str, Type] | None:
    """Nearly all numbers are like `12`, `1u` or `0.5f`, and need no regular expression."""
    suffix = text[-1] if text[-1] in "iufh" else ""
    digits = text.removesuffix(suffix)
    if not digits.isascii():
        return None
    if digits.isdigit() and suffix in "iu" and (len(digits) == 1 or digits[0] != "0"):
        return digits, SCALARS[suffix or "I"]
    if suffix in "fh" and "." in digits and digits.replace(".", "", 1).isdigit():
        return digits, SCALARS[suffix or "F"]
    return None


def bit_size(scalar: Type) -> int:
    return 64 if scalar.is_abstract else 1 if scalar is BOOL else scalar.size * 8


def to_bits(number: Data, scalar: Type) -> int:
    if is_float(scalar):
        return float_to_bits(number, bit_size(scalar))
    return int(number) & 0xFFFFFFFF


def from_bits(bits: int, scalar: Type) -> Data:
    """The result may be an infinity or a NaN."""
    return bits_to_float(bits, bit_size(scalar)) if is_float(scalar) else _fit(bits, scalar)


def zero(type: Type) -> Data:
    if type.kind == SCALAR:
        return _fit(0, type)
    return (zero(type.element),) * type.count if type.kind in (VECTOR, MATRIX) else ()


def part(whole: Data, type: Type, index: int) -> Data:
    return whole[index] if whole else zero(type.part(index))


def lanes(data: Data) -> list[Data]:
    return list(data) if isinstance(data, tuple) else [data]


def integer_limits(source: Type, target: Type) -> tuple[int, int]:
    """The least and greatest integers of `target` that the float type `source` holds exactly."""
    low, high = _RANGES[target]
    if source is F16:
        return max(low, -65504), 65504
    return (low, high - (high >> 24)) if source is F32 else (low, high)


def convert_scalar(number: Data, source: Type, target: Type) -> Data:
    if target is I32 or target is U32:
        if source is ABSTRACT_INT:
            return _in_range(number, target)
        if is_float(source):
            low, high = integer_limits(source, target)
            return min(max(int(number), low), high)
    return number != 0 if target is BOOL else _fit(number, target)


def bitcast(data: Data, source: Type, target: Type) -> Data:
    """The result may be an infinity or a NaN."""
    size = bit_size(target.scalar)
    words = [to_bits(lane, source.scalar) for lane in lanes(data)]
    results = [from_bits(n, target.scalar) for n in repack(words, bit_size(source.scalar), size)]
    return tuple(results) if target.kind == VECTOR else results[0]


def evaluate(op: str, type: Type, args: list[Expr]) -> Data:
    """Apply an operation of the built-in table to constants."""
    scalar = args[0].type.scalar
    data = [arg.data for arg in args]
    if op in WHOLE_FOLDS:
        return _fit_all(WHOLE_FOLDS[op](type, *data), type)
    row = ALU_OPS.get(op)
    if row is not None and not row.is_per_lane:
        assert row.function is not None
        whole = [d if port.width == 1 else lanes(d) for port, d in zip(row.inputs, data)]
        return _fit_all(row.function(bit_size(scalar), *whole), type)
    columns = [d if isinstance(d, tuple) else (d,) * type.count for d in data]
    results = [_fit(_fold_lane(op, scalar, list(lane)), type.scalar) for lane in zip(*columns)]
    return tuple(results) if type.kind == VECTOR else results[0]


def _fold_lane(op: str, scalar: Type, numbers: list[Data]) -> Data:
    if op in LANE_FOLDS:
        return LANE_FOLDS[op](scalar, *numbers)
    row = ALU_OPS[op]
    assert row.function is not None
    if scalar is I32 or scalar is BOOL:
        numbers = [n & 0xFFFFFFFF if p.kind == "u" else n for p, n in zip(row.inputs, numbers)]
    if "bitfield_extract" in op or op == "bitfield_insert":
        end = numbers[-2] + numbers[-1]
        if end > 32:
            raise ArithmeticError(f"the offset and the count reach bit {end}, of 32")
    return row.function(bit_size(scalar), *numbers)


def _in_range(number: int, scalar: Type) -> int:
    low, high = _RANGES[scalar]
    if not low <= number <= high:
        shown = number if number.bit_length() < 130 else "the value"
        raise ArithmeticError(f"{shown} does not fit in {scalar.name}")
    return number


def _fit(number: Data, scalar: Type) -> Data:
    if number is None:
        raise ArithmeticError("the result is undefined for these arguments")
    if scalar is BOOL:
        return bool(number & 1)
    if scalar is ABSTRACT_INT:
        return _in_range(int(number), scalar)
    if scalar is I32 or scalar is U32:
        bits = int(number) & 0xFFFFFFFF
        return to_signed(bits, 32) if scalar is I32 else bits
    size = bit_size(scalar)
    if isinstance(number, int) and -2048 <= number <= 2048:  # every float type holds these
        return float(number)
    exact: float = number if isinstance(number, float) else round_exactly(number, size)
    rounded = exact if scalar is ABSTRACT_FLOAT else bits_to_float(float_to_bits(exact, size), size)
    if math.isnan(rounded):
        raise ArithmeticError("the result is not a number: an argument is outside the domain")
    if math.isinf(rounded):
        raise ArithmeticError(f"{exact:g} does not fit in {scalar.name}")
    return rounded


def _fit_all(data: Data, type: Type) -> Data:
    if type.kind == SCALAR:
        return _fit(data, type)
    return tuple([_fit_all(data[index], type.part(index)) for index in range(type.count)])


def _divide(scalar: Type, a: Data, b: Data) -> Data:
    if b == 0:
        raise ArithmeticError("division by zero")
    return a / b if is_float(scalar) else _in_range(truncated_quotient(a, b), scalar)


def _remainder(scalar: Type, a: Data, b: Data) -> Data:
    quotient = _divide(scalar, a, b)
    return math.fmod(a, b) if is_float(scalar) else a - b * quotient


def _shift_left(scalar: Type, a: int, count: int) -> int:
    return _in_range(a << min(count, 200), scalar)


def _clamp(_scalar: Type, a: Data, low: Data, high: Data) -> Data:
    if low > high:
        raise ArithmeticError(f"the lower bound {low} is above the upper bound {high}")
    return min(max(a, low), high)


def _sum_of_products(a: Data, b: Data, scalar: Type) -> Data:
    total = _fit(a[0] * b[0], scalar)
    for x, y in zip(a[1:], b[1:]):
        total = _fit(total + _fit(x * y, scalar), scalar)
    return total


def _product(name: str) -> Callable[..., Data]:
    def fold(type: Type, *args: Data) -> Data:
        lanes = [arg if isinstance(arg, tuple) else (arg,) for arg in args]
        given = [arg if isinstance(arg[0], tuple) else (arg,) for arg in lanes]
        made = matrices.product(
            name, given[0], given[-1], lambda a, b: _sum_of_products(a, b, type.scalar)
        )
        return made if type.kind == MATRIX else made[0]

    return fold


def _split(function: Callable[[float], Data], data: Data) -> Data:
    return list(zip(*[function(a) for a in data])) if isinstance(data, tuple) else function(data)


def _bytes(type: Type, word: int) -> list[int]:
    fields = repack([word], 32, 8)
    return [to_signed(field, 8) for field in fields] if type.scalar is I32 else fields


def _pack(data: Data, low: int, high: int) -> int:
    return repack([min(max(lane, low), high) & 255 for lane in data], 8, 32)[0]


def _pack_normalized(data: Data, is_signed: bool) -> int:
    """WGSL rounds a tie upwards, where the IR's ops may round it either way."""
    size = 32 // len(data)
    scale, low = (1 << (size - is_signed)) - 1, -int(is_signed)
    fields = [math.floor(0.5 + scale * min(1.0, max(float(low), lane))) for lane in data]
    return repack([field & ((1 << size) - 1) for field in fields], size, 32)[0]


def _pack_half(_type: Type, data: Data) -> int:
    return repack([to_bits(_fit(lane, F16), F16) for lane in data], 16, 32)[0]


LANE_FOLDS: Final[dict[str, Callable[..., Data]]] = {
    "idiv": _divide,
    "udiv": _divide,
    "fdiv": _divide,
    "irem": _remainder,
    "umod": _remainder,
    "frem": _remainder,
    "ishl": _shift_left,
    "ishr": lambda scalar, a, count: a >> count,
    "iabs": lambda scalar, a: a if a == -(1 << 63) else abs(a),
    "fclamp": _clamp,
    "iclamp": _clamp,
    "uclamp": _clamp,
    "choose": lambda scalar, no, yes, condition: yes if condition else no,
}

WHOLE_FOLDS: Final[dict[str, Callable[..., Data]]] = {
    "matrix_add": lambda type, a, b: [[x + y for x, y in zip(*c)] for c in zip(a, b)],
    "matrix_subtract": lambda type, a, b: [[x - y for x, y in zip(*c)] for c in zip(a, b)],
    **{name: _product(name) for name in matrices.PRODUCTS},
    "fdeterminant": lambda type, m: matrices.determinant(m),
    "dot": lambda type, a, b: _sum_of_products(a, b, type),
    "modf": lambda type, a: _split(math.modf, a),
    "frexp": lambda type, a: _split(math.frexp, a),
    "dot_bytes": lambda type, a, b: _sum_of_products(_bytes(type, a), _bytes(type, b), type),
    "pack_bytes": lambda type, a: _pack(a, -(1 << 32), 1 << 32),
    "pack_signed_bytes": lambda type, a: _pack(a, -128, 127),
    "pack_unsigned_bytes": lambda type, a: _pack(a, 0, 255),
    "unpack_bytes": _bytes,
    **dict.fromkeys(("pack_snorm_4x8", "pack_snorm_2x16"), lambda _, a: _pack_normalized(a, True)),
    **dict.fromkeys(("pack_unorm_4x8", "pack_unorm_2x16"), lambda _, a: _pack_normalized(a, False)),
    "pack_half_2x16": _pack_half,
}
