"""ALU operations. Nothing here is undefined in C++ for operands that the IR gives a meaning:
sums and products wrap in unsigned types, and shift counts and divisors are guarded unless their
ranges make that needless.
"""

from __future__ import annotations

from typing import Final

from nirpy.analysis.cache import cached
from nirpy.analysis.ranges import Ranges
from nirpy.formats.msl.emitter import Emitter
from nirpy.formats.msl.syntax import (
    COMPARISON,
    LOOSE,
    OPERATORS,
    POSTFIX,
    PRODUCT,
    SHIFTS,
    SUM,
    UNARY,
    Expr,
    binary,
    convert,
    literal,
    negated,
    refuse,
    reinterpret,
    swizzle,
    truth,
    unpromoted,
    value_type,
    vector_name,
    with_base,
)
from nirpy.ir import types
from nirpy.ir.instructions import Alu
from nirpy.ir.modes import EXACT, NO_SIGNED_WRAP
from nirpy.ir.numbers import lane_number
from nirpy.ir.ops.alu import BASES, GATHER, REPACK
from nirpy.ir.ops.known import INTEGER_DIVISIONS
from nirpy.ir.types import BOOL, FLOAT, INT, MATRIX, UINT, VECTOR, Type

_LOGICAL: Final = {"&": ("&&", LOOSE), "|": ("||", LOOSE), "^": ("!=", COMPARISON)}
_OPPOSITES: Final = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_EITHER_SIGN: Final = ("iand", "ior", "ixor", "inot", "ieq", "ine")

# Operations that are one call with their operands in order.
_FUNCTIONS: Final = {
    **{
        f"f{name}": name
        for name in """
        abs sign floor ceil trunc fract sqrt sin cos tan asin acos atan sinh cosh asinh acosh atanh
        exp exp2 log log2 pow step length distance normalize cross faceforward
        isnan isinf isfinite
        """.split()
    },
    **{
        f"{way}_{kind}_{shape}": f"pack_float_to_{kind}{shape}"
        if way == "pack"
        else f"unpack_{kind}{shape}_to_float"
        for way in ("pack", "unpack")
        for kind in ("unorm", "snorm")
        for shape in ("4x8", "2x16")
    },
    **dict.fromkeys(("imin", "umin"), "min"),
    **dict.fromkeys(("imax", "umax"), "max"),
    **dict.fromkeys(("imul_high", "umul_high"), "mulhi"),
    **dict.fromkeys(("iadd_sat", "uadd_sat"), "addsat"),
    **dict.fromkeys(("isub_sat", "usub_sat"), "subsat"),
    **dict.fromkeys(("ffma", "ffma_weak"), "fma"),
    **dict.fromkeys(("fdot2", "fdot3", "fdot4"), "dot"),
    "bitfield_reverse": "reverse_bits",
    "fmin": "fmin",
    "fmax": "fmax",
    "fsat": "saturate",
    "fround_even": "rint",
    "fround": "round",
    "fround_away": "round",
    **{f"{kind}{name}3": f"{name}3" for kind in "fiu" for name in ("min", "max")},
    **{f"{kind}med3": "median3" for kind in "fiu"},
    "frem": "fmod",
    "frsq": "rsqrt",
    "flrp": "nirpy::lerp",
    "freflect": "nirpy::mirror",
    "fsmoothstep": "nirpy::smooth_step",
    "ball": "all",
    "bany": "any",
}

# a, b and c are the operands. T is the type of a, R that of the result, and U, I, F and H those
# of as many unsigned, int, float and half lanes as a has. N is its bit size.
_TEMPLATES: Final = {
    "iabs": "{R}(select({U}({U}(0) - {U}({a})), {U}({a}), {a} >= {T}(0)))",
    "isign": "clamp({a}, {T}(-1), {T}(1))",
    "uadd_carry": "{T}({T}({a} + {b}) < {a})",
    "usub_borrow": "{T}({a} < {b})",
    "bit_count": "{R}(popcount({a}))",
    "find_lsb": "select({R}(ctz({a})), {R}(-1), {a} == {T}(0))",
    "ufind_msb": "{R}({R}({N} - 1) - {R}(clz({a})))",
    "ifind_msb": "{R}({R}({N} - 1) - {R}(clz(select({a}, {T}(~{a}), {a} < {T}(0)))))",
    "extract_u8": "{T}(({a} >> {T}({b} * {T}(8))) & {T}(0xff))",
    "extract_u16": "{T}(({a} >> {T}({b} * {T}(16))) & {T}(0xffff))",
    "extract_i8": "{T}(char{W}({a} >> {T}({T}({b}) * {T}(8))))",
    "extract_i16": "{T}(short{W}({a} >> {T}({T}({b}) * {T}(16))))",
    "frcp": "({T}(1) / {a})",
    "fmod": "({a} - {b} * floor({a} / {b}))",
    "fradians": "({a} * {T}(0.017453292519943295f))",
    "fdegrees": "({a} * {T}(57.29577951308232f))",
    # The fast forms give NaN for large operands, and at the origin.
    "ftanh": "{T}(precise::tanh({F}({a})))",
    "fatan2": "{T}(precise::atan2({F}({a}), {F}({b})))",
    "ldexp": "ldexp({a}, {I}({b}))",
    "frexp_sig": "nirpy::significand<{I}>({a})",
    "frexp_exp": "nirpy::exponent<{I}>({a})",
    "fquantize2f16": "nirpy::quantize<{H}>({a})",
    "frefract": "refract({a}, {b}, {E}({c}))",
    "fequ": "(!({a} < {b} || {a} > {b}))",
    "fneo": "({a} < {b} || {a} > {b})",
    "fltu": "(!({a} >= {b}))",
    "fgeu": "(!({a} < {b}))",
    "pack_half_2x16": "as_type<uint>(half2({a}))",
    "unpack_half_2x16": "float2(as_type<half2>({a}))",
    "pack_64_2x32_split": "({R}({a}) | {R}({b}) << {R}(32))",
    "pack_32_2x16_split": "({R}({a}) | {R}({b}) << {R}(16))",
    "unpack_64_2x32_split_x": "{R}({a})",
    "unpack_64_2x32_split_y": "{R}({a} >> {T}(32))",
    "unpack_32_2x16_split_x": "{R}({a})",
    "unpack_32_2x16_split_y": "{R}({a} >> {T}(16))",
    **{f"ball_iequal{width}": "all({a} == {b})" for width in (2, 3, 4)},
    **{f"bany_inequal{width}": "any({a} != {b})" for width in (2, 3, 4)},
}

# Metal has these for vectors only.
_SCALAR_TEMPLATES: Final = {
    "flength": "abs({a})",
    "fdistance": "abs({a} - {b})",
    "fnormalize": "sign({a})",
    "freflect": "({a} - {T}(2) * {b} * {a} * {b})",
    "frefract": "refract({T}2({a}, {T}(0)), {T}2({b}, {T}(0)), {T}({c})).x",
    "ffaceforward": "({c} * {b} < {T}(0) ? {a} : {T}(-{a}))",
    "ball": "{a}",
    "bany": "{a}",
}
_BIT_FIELDS: Final = {
    "ubitfield_extract": "extract_bits",
    "ibitfield_extract": "extract_bits",
    "bitfield_insert": "insert_bits",
}
_EXACT_HELPERS: Final = {
    "fadd": "exact_sum",
    "fsub": "exact_difference",
    "fdiv": "exact_quotient",
    **dict.fromkeys(("fmul", "fmat_mul", "fmat_scale"), "exact_product"),
    **dict.fromkeys(("fdot2", "fdot3", "fdot4"), "exact_dot"),
}


def write_alu(emitter: Emitter, alu: Alu) -> None:
    if alu.op.flags & GATHER:
        made: Expr | None = _gather(emitter, alu)
    elif alu.flags & EXACT and alu.op.name in _EXACT_HELPERS:
        made = _exact(emitter, alu)
    elif alu.op.is_structural or alu.op.flags & REPACK or alu.op.output.kind == "x":
        made = _move(emitter, alu)
    else:
        made = _compute(emitter, alu)
    if made is not None:
        emitter.define(alu, made)


def _exact(emitter: Emitter, alu: Alu) -> Expr:
    """Compilers before Metal 3.2 have no pragma against fast math, but cannot see into these."""
    type = value_type(alu.type)
    type = type if type.kind == MATRIX else with_base(type, FLOAT)
    srcs = [reinterpret(_source(emitter, alu, index), FLOAT).text for index in range(len(alu.srcs))]
    helper = f"nirpy::{_EXACT_HELPERS[alu.op.name]}<{emitter.table.name(type)}>"
    return Expr(f"{helper}({', '.join(srcs)})", type)


def _source(emitter: Emitter, alu: Alu, index: int) -> Expr:
    return swizzle(emitter.expr(alu.srcs[index]), alu.swizzle(index))


def _unsplatted(emitter: Emitter, alu: Alu, index: int) -> Expr:
    """The source, as a scalar if all its lanes are the same."""
    lanes = alu.swizzle(index)
    made = swizzle(emitter.expr(alu.srcs[index]), lanes[:1] if len(set(lanes)) == 1 else lanes)
    return swizzle(made, (0,)) if len(set(made.lanes)) == 1 else made


def _gather(emitter: Emitter, alu: Alu) -> Expr:
    runs: list[tuple[int, list[int]]] = []
    for index, src in enumerate(alu.srcs):
        if not runs or alu.srcs[runs[-1][0]] is not src or src.type.components == 1:
            runs.append((index, []))
        runs[-1][1].append(alu.src_lane(index, 0))
    parts = [swizzle(emitter.expr(alu.srcs[index]), tuple(lanes)) for index, lanes in runs]
    texts = [reinterpret(part, alu.type.base).text for part in parts]
    return Expr(f"{vector_name(alu.type)}({', '.join(texts)})", alu.type)


def _move(emitter: Emitter, alu: Alu) -> Expr | None:
    """Operations that rearrange values. Some declare their result, and give None."""
    name, type = alu.op.name, value_type(alu.type)
    if name in ("bcsel", "b32csel", "select"):
        condition = truth(_unsplatted(emitter, alu, 0))
        a, b = [reinterpret(_source(emitter, alu, index), type.base) for index in (1, 2)]
        if condition.type.components > 1:
            return Expr(f"select({b.text}, {a.text}, {condition.text})", type)
        text = f"{condition.within(COMPARISON)} ? {a.within(SUM)} : {b.within(SUM)}"
        return Expr(text, type, LOOSE)
    srcs = [_source(emitter, alu, index) for index in range(len(alu.srcs))]
    if name == "mov":
        return srcs[0]
    if alu.op.flags & REPACK:
        return Expr(f"as_type<{vector_name(type)}>({srcs[0].text})", type)
    if name == "construct":
        return emitter.module.constants.composite(type, srcs)
    if name == "extract":
        return _part(emitter, srcs[0], alu.path)
    if name == "vector_extract":
        index = reinterpret(srcs[1], UINT).text
        return Expr(f"{emitter.named(srcs[0]).within(POSTFIX)}[{index}]", srcs[0].type.element)
    if name in ("insert", "vector_insert"):
        whole = emitter.declare(alu, srcs[0])
        if name == "insert":
            part = _part(emitter, whole, alu.path)
        else:
            part = Expr(f"{whole.text}[{reinterpret(srcs[2], UINT).text}]", type.element)
        emitter.emit(f"{part.text} = {reinterpret(srcs[1], part.type.base).text};")
        return None
    if name == "copy_logical":
        if emitter.table.name(srcs[0].type) == emitter.table.name(type):
            return Expr(srcs[0].text, type, srcs[0].precedence)
        source = emitter.memory.local(emitter.named(srcs[0]).text, srcs[0].type)
        emitter.memory.copy(emitter.memory.local(emitter.declare(alu).text, type), source)
        return None
    return _matrix(emitter, name, type, [reinterpret(src, FLOAT) for src in srcs])


def _part(emitter: Emitter, whole: Expr, path: tuple[int, ...]) -> Expr:
    place = emitter.memory.local(whole.within(POSTFIX), whole.type)
    for index in path:
        if place.type.kind == types.STRUCT:
            place = emitter.memory.member(place, index)
        else:
            place = emitter.memory.element(place, str(index))
    return Expr(place.text, place.type, min(whole.precedence, POSTFIX))


def _matrix(emitter: Emitter, name: str, type: Type, srcs: list[Expr]) -> Expr:
    type = type if type.kind == MATRIX else with_base(type, FLOAT)
    if name in ("fmat_mul", "fmat_scale"):
        return binary(srcs[0], "*", srcs[1], type, PRODUCT)
    if name == "fouter_product":
        column, row = emitter.named(srcs[0]), emitter.named(srcs[1])
        columns = [
            binary(column, "*", swizzle(row, (lane,)), column.type, PRODUCT)
            for lane in range(type.length)
        ]
        return emitter.module.constants.composite(type, columns)
    functions = {
        "transpose": "transpose",
        "fdeterminant": "determinant",
        "fmat_inverse": f"nirpy::inverse{type.length}",
    }
    function = functions.get(name) or refuse(f"the operation {name}")
    return Expr(f"{function}({srcs[0].text})", type)


def _compute(emitter: Emitter, alu: Alu) -> Expr:
    op, type = alu.op, value_type(alu.type)
    if op.output.kind != "b":
        return _operation(emitter, alu, op.name, with_kind(type, op.output.kind))
    name = op.name if type.bit_size == 1 else op.name.removesuffix("32")
    made = _operation(emitter, alu, name, types.vector(BOOL, 1, type.components))
    if type.bit_size == 1:
        return made
    word = with_base(type, UINT)
    return Expr(f"-{convert(made, word).text}", word, UNARY)


def with_kind(type: Type, kind: str) -> Type:
    return type if type.base == BOOL else with_base(type, BASES[kind])


def _operation(emitter: Emitter, alu: Alu, name: str, type: Type) -> Expr:
    srcs = [_source(emitter, alu, index) for index in range(len(alu.srcs))]
    if srcs[0].type.kind != VECTOR:
        if name not in ("ieq", "ine"):
            refuse(f"{name} on a logical pointer")
        return binary(srcs[0], OPERATORS[name][0], srcs[1], type, COMPARISON)
    ports = alu.op.inputs
    as_signed = (
        ports[0].kind == "u"
        and any(src.type.base == INT and not src.lanes for src in srcs)
        and (name in _EITHER_SIGN or (name in OPERATORS and alu.flags & NO_SIGNED_WRAP != 0))
    )
    if as_signed:
        type = with_kind(type, "i")
    for index, src in enumerate(srcs):
        kind = "i" if as_signed else ports[index].kind
        srcs[index] = truth(src) if kind == "b" else reinterpret(src, BASES[kind])
    first = srcs[0]
    if name in OPERATORS:
        return _operator(emitter, alu, name, type, srcs)
    if name in ("inot", "fneg", "ineg"):
        if first.type.base == BOOL:
            return negated(first)
        first = reinterpret(first, UINT) if name == "ineg" else first
        text = ("~" if name == "inot" else "-") + first.within(POSTFIX)
        return unpromoted(Expr(text, first.type, UNARY))
    if name in SHIFTS:
        count = _shift_count(emitter, alu, srcs[1], first.type)
        return binary(first, SHIFTS[name], count, type, LOOSE)
    if name in INTEGER_DIVISIONS:
        return _division(emitter, alu, first, srcs[1])
    if name in _BIT_FIELDS:
        return _bit_field(emitter, alu, srcs)
    if name in ("fclamp", "iclamp", "uclamp"):
        return _clamp(first, srcs[1], srcs[2])
    if name[1] == "2" and name[0] in "iufb":
        return convert(first, type)
    template = _SCALAR_TEMPLATES.get(name) if first.type.components == 1 else None
    if template is None and name in _FUNCTIONS:
        return Expr(f"{_FUNCTIONS[name]}({', '.join([src.text for src in srcs])})", type)
    template = template or _TEMPLATES.get(name) or refuse(f"the operation {name}")
    return _filled(emitter, template, type, srcs)


def _operator(emitter: Emitter, alu: Alu, name: str, type: Type, srcs: list[Expr]) -> Expr:
    operator, precedence = OPERATORS[name]
    left, right = srcs
    if left.type.base == BOOL:
        operator, precedence = _LOGICAL.get(operator, (operator, precedence))
    elif operator in ("<", ">=") and left.lanes:
        left, operator, right = right, ">" if operator == "<" else "<=", left
    elif name == "imul" and type.components == 1 and type.bit_size == 16:
        # Promoted to int, the product of two ushorts could overflow.
        left = convert(left, types.U32)
    elif name in ("fmul", "fdiv") and type.components > 1:
        right = reinterpret(_unsplatted(emitter, alu, 1), FLOAT)
        if right.type.components > 1:
            left = reinterpret(_unsplatted(emitter, alu, 0), FLOAT)
    made = binary(left, operator, right, type, precedence)
    if operator in ("==", "!=") or (operator in _OPPOSITES and left.type.base != FLOAT):
        made.opposite = binary(left, _OPPOSITES[operator], right, type, precedence)
    return made


def _is_within(emitter: Emitter, alu: Alu, index: int, low: int, high: int) -> bool:
    """Is each lane of a source, read as unsigned, known to lie between two numbers?"""
    ranges = cached(emitter.function, Ranges)
    for lane in range(alu.type.components):
        found = ranges.of_source(alu, index, lane).read_as(False)
        if found.low < low or found.high > high:
            return False
    return True


def _shift_count(emitter: Emitter, alu: Alu, count: Expr, shifted: Type) -> Expr:
    mask = shifted.bit_size - 1
    if count.lanes:
        return literal(shifted, tuple([lane & mask for lane in count.lanes]))
    if _is_within(emitter, alu, 1, 0, mask):
        return convert(count, shifted)
    masks = literal(shifted, (mask,) * shifted.components)
    return binary(convert(count, shifted), "&", masks, shifted, LOOSE)


def _division(emitter: Emitter, alu: Alu, a: Expr, b: Expr) -> Expr:
    name, type = alu.op.name, a.type
    minus_one = (1 << type.bit_size) - 1
    is_safe = _is_within(emitter, alu, 1, 1, minus_one if type.base == UINT else minus_one - 1)
    if name in ("irem", "imod"):
        helper = "remainder" if name == "irem" else "modulo"
        return Expr(f"nirpy::{helper}({a.text}, {b.text})", type)
    if name == "idiv" and not is_safe:
        lowest = literal(type, (1 << (type.bit_size - 1),) * type.components)
        return Expr(f"nirpy::quotient({a.text}, {b.text}, {lowest.text})", type)
    divisor = b if is_safe else Expr(f"nirpy::divisor({b.text})", type)
    return binary(a, "%" if name == "umod" else "/", divisor, type, PRODUCT)


def _bit_field(emitter: Emitter, alu: Alu, srcs: list[Expr]) -> Expr:
    """Metal takes one offset and one count for all lanes."""
    type = srcs[0].type
    field = [reinterpret(_unsplatted(emitter, alu, len(srcs) + n), UINT) for n in (-2, -1)]

    def call(values: list[Expr], field: list[Expr]) -> Expr:
        texts = [value.text for value in values] + [convert(n, types.U32).text for n in field]
        return Expr(f"{_BIT_FIELDS[alu.op.name]}({', '.join(texts)})", values[0].type)

    if all([number.type.components == 1 for number in field]):
        return call(srcs[:-2], field)
    srcs = [emitter.named(src) for src in srcs]
    lanes = [[swizzle(src, (lane,)) for src in srcs] for lane in range(type.components)]
    return emitter.module.constants.composite(type, [call(n[:-2], n[-2:]) for n in lanes])


def _clamp(x: Expr, low: Expr, high: Expr) -> Expr:
    """Metal's `clamp` is undefined where low > high."""
    type = x.type
    ordered = [lane_number(a, type) <= lane_number(b, type) for a, b in zip(low.lanes, high.lanes)]
    if ordered and all(ordered):
        return Expr(f"clamp({x.text}, {low.text}, {high.text})", type)
    prefix = "f" if type.base == FLOAT else ""
    return Expr(f"{prefix}min({prefix}max({x.text}, {low.text}), {high.text})", type)


def _filled(emitter: Emitter, template: str, type: Type, srcs: list[Expr]) -> Expr:
    first = srcs[0].type
    width = str(first.components) if first.components > 1 else ""
    fields = {
        "T": vector_name(first),
        "R": vector_name(type),
        "E": vector_name(first.element),
        "U": "" if first.base == BOOL else vector_name(with_base(first, UINT)),
        "I": f"int{width}",
        "F": f"float{width}",
        "H": f"half{width}",
        "N": str(first.bit_size),
        "W": width,
    }
    for letter, src in zip("abc", srcs):
        is_repeated = template.count(f"{{{letter}}}") > 1
        fields[letter] = (emitter.named(src) if is_repeated else src).within(POSTFIX)
    return Expr(template.format(**fields), type)
