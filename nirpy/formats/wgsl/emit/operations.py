"""Operators, pure built-in functions and conversions.

Most are one IR op. The rest are here: those that the IR lacks, and those that WGSL defines for
arguments where SPIR-V and Metal do not.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from nirpy.formats.wgsl import types as wgsl
from nirpy.formats.wgsl.builtin_table import DERIVATIVES
from nirpy.formats.wgsl.constants import integer_limits
from nirpy.formats.wgsl.emit.context import Emitter
from nirpy.formats.wgsl.tree import Expr
from nirpy.ir.numbers import lane_number
from nirpy.ir.types import B1, FLOAT, INT, MATRIX, U32, Type, resized
from nirpy.ir.values import Const, Value


def operation(emitter: Emitter, expr: Expr, args: list[Value]) -> Value:
    overload = expr.overload
    assert overload is not None
    op, type = overload.op_for(expr.args[0].type.scalar), emitter.types.plain(expr.type)
    if overload.swapped:
        args = args[::-1]
    if expr.name in DERIVATIVES:
        return emitter.intrinsic(op, type, args)
    lowering = _LOWERINGS.get(op)
    return emitter.op_on(op, type, args) if lowering is None else lowering(emitter, op, type, args)


def convert(emitter: Emitter, value: Value, source: wgsl.Type, target: wgsl.Type) -> Value:
    type, old, new = emitter.types.plain(target), source.scalar, target.scalar
    if type.kind == MATRIX:
        columns = [_part(emitter, value, index) for index in range(target.count)]
        columns = [convert(emitter, column, source.element, target.element) for column in columns]
        return emitter.builder.construct(type, columns)
    if new is wgsl.BOOL:
        zero = emitter.number(0, emitter.types.plain(source))
        return emitter.op("fneu" if wgsl.is_float(old) else "ine", type, value, zero)
    letter = "f" if old is wgsl.F16 else old.letter
    if wgsl.is_float(new):
        return emitter.op(f"{letter}2f{type.bit_size}", type, value)
    if letter != "f":
        return emitter.op("b2i32" if old is wgsl.BOOL else "mov", type, value)
    low, high = [emitter.number(limit, value.type) for limit in integer_limits(old, new)]
    return emitter.op(f"f2{new.letter}32", type, emitter.op("fclamp", value.type, value, low, high))


def bitcast(emitter: Emitter, value: Value, type: Type) -> Value:
    if value.type.bit_size == type.bit_size:
        return emitter.op("mov", type, value)
    return emitter.builder.bitcast(value, type)


def _part(emitter: Emitter, whole: Value, index: int) -> Value:
    if whole.type.kind == MATRIX:
        return emitter.builder.extract(whole, (index,))
    return emitter.builder.swizzle(whole, (index,))


def _divide(emitter: Emitter, op: str, type: Type, args: list[Value]) -> Value:
    """Where the quotient would be undefined, dividing by 1 gives what WGSL asks for."""
    a, b = args
    is_signed = op == "idiv" or op == "irem"
    if not isinstance(b, Const) or 0 in b.lanes or (is_signed and 0xFFFFFFFF in b.lanes):
        bad = emitter.test("ieq", b, emitter.number(0, b.type))
        if is_signed:
            bools = resized(B1, type.components)
            is_least = emitter.test("ieq", a, emitter.number(-(1 << 31), a.type))
            is_minus_one = emitter.test("ieq", b, emitter.number(-1, b.type))
            bad = emitter.op("ior", bools, bad, emitter.op("iand", bools, is_least, is_minus_one))
        divisor = resized(type, bad.type.components)
        b = emitter.op("bcsel", divisor, bad, emitter.number(1, divisor), b)
    if op != "irem":
        return emitter.op(op, type, a, b)
    # Vulkan leaves OpSRem undefined for negative operands.
    multiple = emitter.op("imul", type, emitter.op("idiv", type, a, b), b)
    return emitter.op("isub", type, a, multiple)


def _shift(emitter: Emitter, op: str, type: Type, args: list[Value]) -> Value:
    count = args[1]
    if not isinstance(count, Const) or max(count.lanes) > 31:
        count = emitter.op("iand", count.type, count, emitter.number(31, count.type))
    return emitter.op(op, type, args[0], count)


def _ascend(low: Value, high: Value) -> bool:
    """Are both constant floats, with `low` the lesser in each lane?"""
    if not isinstance(low, Const) or not isinstance(high, Const) or low.type.base != FLOAT:
        return False
    pairs = zip(low.lanes, high.lanes)
    return all([lane_number(a, low.type) < lane_number(b, low.type) for a, b in pairs])


def _clamp(emitter: Emitter, op: str, type: Type, args: list[Value]) -> Value:
    if _ascend(args[1], args[2]):
        return emitter.op(op, type, *args)
    raised = emitter.op(op[0] + "max", type, args[0], args[1])
    return emitter.op(op[0] + "min", type, raised, args[2])


def _smoothstep(emitter: Emitter, op: str, type: Type, args: list[Value]) -> Value:
    """WGSL allows edges in descending order, which GLSL and Metal do not."""
    low, high, x = args
    if _ascend(low, high):
        return emitter.op(op, type, *args)
    offset, width = emitter.op("fsub", type, x, low), emitter.op("fsub", type, high, low)
    t = emitter.op("fsat", type, emitter.op("fdiv", type, offset, width))
    rest = emitter.op("fsub", type, emitter.number(3, type), emitter.op("fadd", type, t, t))
    return emitter.op("fmul", type, emitter.op("fmul", type, t, t), rest)


def _by_columns(emitter: Emitter, op: str, type: Type, args: list[Value]) -> Value:
    name = "fadd" if op == "matrix_add" else "fsub"
    columns: list[Value] = []
    for index in range(type.length):
        parts = [_part(emitter, matrix, index) for matrix in args]
        columns.append(emitter.op(name, type.element, *parts))
    return emitter.builder.construct(type, columns)


def _choose(emitter: Emitter, op: str, type: Type, args: list[Value]) -> Value:
    return emitter.op("bcsel", type, args[2], args[1], args[0])


def _any_or_all(emitter: Emitter, op: str, type: Type, args: list[Value]) -> Value:
    return args[0] if args[0].type.components == 1 else emitter.op(op, type, args[0])


def _reduce(emitter: Emitter, op: str, type: Type, lanes: Value) -> Value:
    total = _part(emitter, lanes, 0)
    for index in range(1, lanes.type.components):
        total = emitter.op(op, type, total, _part(emitter, lanes, index))
    return total


def _dot(emitter: Emitter, op: str, type: Type, args: list[Value]) -> Value:
    count = args[0].type.components
    if type.base == FLOAT:
        return emitter.op(f"fdot{count}", type, *args)
    return _reduce(emitter, "iadd", type, emitter.op("imul", resized(type, count), *args))


def _modf(emitter: Emitter, op: str, type: Type, args: list[Value]) -> Value:
    whole = emitter.op("ftrunc", type.part(1), args[0])
    return emitter.builder.construct(type, [emitter.op("fsub", whole.type, args[0], whole), whole])


def _frexp(emitter: Emitter, op: str, type: Type, args: list[Value]) -> Value:
    fraction = emitter.op("frexp_sig", type.part(0), args[0])
    return emitter.builder.construct(
        type, [fraction, emitter.op("frexp_exp", type.part(1), args[0])]
    )


def _leading_zeros(emitter: Emitter, op: str, type: Type, args: list[Value]) -> Value:
    highest = emitter.op("ufind_msb", type, args[0])
    return emitter.op("isub", type, emitter.number(31, type), highest)


def _trailing_zeros(emitter: Emitter, op: str, type: Type, args: list[Value]) -> Value:
    lowest = emitter.op("find_lsb", type, args[0])
    return emitter.op("umin", type, lowest, emitter.number(32, type))


def _bit_field(emitter: Emitter, op: str, type: Type, args: list[Value]) -> Value:
    offset, count = args[-2:]
    if sum([bits.lanes[0] if isinstance(bits, Const) else 33 for bits in args[-2:]]) > 32:
        offset = emitter.op("umin", U32, offset, emitter.number(32))
        count = emitter.op("umin", U32, count, emitter.op("isub", U32, emitter.number(32), offset))
    return emitter.op(op, type, *args[:-2], offset, count)


def _unpack_bytes(emitter: Emitter, op: str, type: Type, args: list[Value]) -> Value:
    shifts = emitter.shader.constant(resized(U32, 4), (24, 16, 8, 0))
    raised = emitter.op("ishl", type, args[0], shifts)
    shift_back = "ishr" if type.base == INT else "ushr"
    return emitter.op(shift_back, type, raised, emitter.number(24, shifts.type))


def _dot_bytes(emitter: Emitter, op: str, type: Type, args: list[Value]) -> Value:
    vectors = [_unpack_bytes(emitter, op, resized(type, 4), [word]) for word in args]
    return _dot(emitter, op, type, vectors)


def _pack_bytes(emitter: Emitter, op: str, type: Type, args: list[Value]) -> Value:
    lanes, words = args[0], resized(U32, 4)
    if op == "pack_signed_bytes":
        low, high = emitter.number(-128, lanes.type), emitter.number(127, lanes.type)
        lanes = emitter.op("iclamp", lanes.type, lanes, low, high)
    limit = "umin" if op == "pack_unsigned_bytes" else "iand"
    lanes = emitter.op(limit, words, lanes, emitter.number(255, words))
    placed = emitter.op("ishl", words, lanes, emitter.shader.constant(words, (0, 8, 16, 24)))
    return _reduce(emitter, "ior", type, placed)


_LOWERINGS: Final[dict[str, Callable[[Emitter, str, Type, list[Value]], Value]]] = {
    op: lowering
    for ops, lowering in [
        ("idiv udiv irem umod", _divide),
        ("ishl ishr ushr", _shift),
        ("fclamp iclamp uclamp", _clamp),
        ("fsmoothstep", _smoothstep),
        ("matrix_add matrix_subtract", _by_columns),
        ("choose", _choose),
        ("ball bany", _any_or_all),
        ("dot", _dot),
        ("modf", _modf),
        ("frexp", _frexp),
        ("uclz", _leading_zeros),
        ("uctz", _trailing_zeros),
        ("ibitfield_extract ubitfield_extract bitfield_insert", _bit_field),
        ("unpack_bytes", _unpack_bytes),
        ("dot_bytes", _dot_bytes),
        ("pack_bytes pack_signed_bytes pack_unsigned_bytes", _pack_bytes),
    ]
    for op in ops.split()
}
