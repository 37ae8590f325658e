"""Expressions as text that knows its type and precedence; literals; casts between hints."""

from __future__ import annotations

import math
from typing import Final, NoReturn, TypeAlias, final

from nirpy.errors import UnsupportedError
from nirpy.ir.instructions import is_identity
from nirpy.ir.modes import GLOBAL
from nirpy.ir.numbers import MIN_EXPONENT, bits_to_float, float_to_bits, round_exactly, to_signed
from nirpy.ir.ops.alu import BASES
from nirpy.ir.ops.known import ALU_OPS
from nirpy.ir.types import BOOL, FLOAT, INT, POINTER, U64, UINT, VECTOR, Type, resized, vector

# Precedence, tightest first.
SIMPLE: Final = 0  # a name or literal, cheap to repeat
POSTFIX: Final = 1
UNARY: Final = 2
PRODUCT: Final = 3
SUM: Final = 4
COMPARISON: Final = 5
LOOSE: Final = 6  # shifts, bitwise and logical operators, `?:`


OPERATORS: Final = {
    "iadd": ("+", SUM),
    "isub": ("-", SUM),
    "imul": ("*", PRODUCT),
    "fadd": ("+", SUM),
    "fsub": ("-", SUM),
    "fmul": ("*", PRODUCT),
    "fdiv": ("/", PRODUCT),
    "iand": ("&", LOOSE),
    "ior": ("|", LOOSE),
    "ixor": ("^", LOOSE),
    "ieq": ("==", COMPARISON),
    "ine": ("!=", COMPARISON),
    "ilt": ("<", COMPARISON),
    "ige": (">=", COMPARISON),
    "ult": ("<", COMPARISON),
    "uge": (">=", COMPARISON),
    "feq": ("==", COMPARISON),
    "fneu": ("!=", COMPARISON),
    "flt": ("<", COMPARISON),
    "fge": (">=", COMPARISON),
}
SHIFTS: Final = {"ishl": "<<", "ishr": ">>", "ushr": ">>"}

LANE_NAMES: Final = "xyzw"
INDENT: Final = "    "
_MAX_MARGIN: Final = 20 * len(INDENT)  # keeps the text linear in the depth of nesting

_INTEGER_NAMES: Final = {8: "char", 16: "short", 32: "int", 64: "long"}


def refuse(what: str) -> NoReturn:
    raise UnsupportedError(f"cannot write MSL for {what}")


@final
class Expr:
    """`type` is the type that the text really has, whatever the hint on the value."""

    def __init__(self, text: str, type: Type, precedence: int = POSTFIX) -> None:
        self.text = text
        self.type = type
        self.precedence = precedence
        self.lanes: tuple[int, ...] = ()  # of a literal
        self.parts: list[Expr] = []  # of a constructor, one for each member, column or lane
        self.origin: Expr | None = None  # the same bits before a cast
        self.opposite: Expr | None = None  # of a condition, if `!` is not the best way to it

    def within(self, precedence: int) -> str:
        """The text, in parentheses if it binds more loosely than `precedence`."""
        return self.text if self.precedence <= precedence else f"({self.text})"


def is_address(type: Type) -> bool:
    """Physical pointers are written as `ulong`, so that a struct may point to its own kind."""
    return type.kind == POINTER and type.space.modes == GLOBAL


def value_type(type: Type) -> Type:
    return U64 if is_address(type) else type.value


def with_base(type: Type, base: int) -> Type:
    return vector(base, type.bit_size, type.components)


def operand_base(op: str) -> int:
    """How this ALU operation reads its first operand."""
    return BASES[ALU_OPS[op].inputs[0].kind]


def vector_name(type: Type) -> str:
    if type.components > 4:
        refuse(f"a vector of {type.components} components")
    if type.base == BOOL:
        name = "bool"
    elif type.base != FLOAT:
        name = ("u" if type.base == UINT else "") + _INTEGER_NAMES[type.bit_size]
    elif type.bit_size == 64:
        refuse("64-bit floats (double)")
    else:
        name = "float" if type.bit_size == 32 else "half"
    return name if type.components == 1 else f"{name}{type.components}"


def literal(type: Type, lanes: tuple[int, ...]) -> Expr:
    name = vector_name(type)
    texts = [_lane_literal(type.element, bits) for bits in lanes]
    if type.components == 1:
        made = Expr(texts[0], type, UNARY if texts[0][0] == "-" else SIMPLE)
    else:
        made = Expr(f"{name}({', '.join(texts if len(set(texts)) > 1 else texts[:1])})", type)
    made.lanes = lanes
    return made


def _lane_literal(type: Type, bits: int) -> str:
    size = type.bit_size
    if type.base == BOOL:
        return "true" if bits else "false"
    if type.base == FLOAT:
        return _float_literal(type, bits)
    number = to_signed(bits, size) if type.base == INT else bits
    if size < 32:
        return f"{vector_name(type)}({number})"
    suffix = ("u" if type.base == UINT else "") + ("l" if size == 64 else "")
    if number == -(1 << (size - 1)):
        return f"({number + 1}{suffix} - 1)"  # its magnitude alone would have a wider type
    return f"{number:#x}{suffix}" if type.base == UINT and number >> 24 else f"{number}{suffix}"


def _float_literal(type: Type, bits: int) -> str:
    size = type.bit_size
    number = bits_to_float(bits, size)
    if math.isnan(number) or 0 < abs(number) < 2.0 ** MIN_EXPONENT[size]:
        return f"as_type<{vector_name(type)}>({_lane_literal(with_base(type, UINT), bits)})"
    if math.isinf(number):
        text = "INFINITY" if number > 0 else "-INFINITY"
    else:
        text = _shortest_digits(number) + "f"
    return text if size == 32 else f"half({text})"


def _shortest_digits(number: float) -> str:
    if len(text := repr(number)) <= 7:
        return text
    for digits in (6, 7, 8):
        text = f"{number:.{digits}g}"
        if _as_float32(text) == number:
            return repr(float(text))
    return repr(float(f"{number:.9g}"))


def _as_float32(text: str) -> float:
    """Rounding by way of a double is right, unless the double lies halfway between two floats."""
    number = float(text)
    if float_to_bits(number, 64) & 0x1FFFFFFF != 0x10000000:
        return bits_to_float(float_to_bits(number, 32), 32)
    from fractions import Fraction

    return round_exactly(Fraction(text), 32)


def reinterpret(expr: Expr, base: int) -> Expr:
    """The same bits as int, uint or float. Bools and aggregates stay as they are."""
    old = expr.type
    if old.kind != VECTOR or old.base in (base, BOOL):
        return expr
    if expr.origin is not None:
        return reinterpret(expr.origin, base)
    new = with_base(old, base)
    if expr.lanes:
        return literal(new, expr.lanes)
    name = vector_name(new)
    made = Expr(f"{f'as_type<{name}>' if FLOAT in (base, old.base) else name}({expr.text})", new)
    made.origin = expr
    return made


def convert(expr: Expr, type: Type) -> Expr:
    """The same number in another type."""
    if expr.type is type:
        return expr
    if expr.type.bit_size == type.bit_size and FLOAT not in (expr.type.base, type.base):
        return reinterpret(expr, type.base)
    return Expr(f"{vector_name(type)}({expr.text})", type)


def swizzle(expr: Expr, lanes: tuple[int, ...]) -> Expr:
    old = expr.type
    if not lanes or is_identity(lanes, old.components):
        return expr
    new = resized(old, len(lanes))
    if expr.lanes:
        return literal(new, tuple([expr.lanes[lane] for lane in lanes]))
    if old.components == 1:
        return Expr(f"{vector_name(new)}({expr.text})", new)
    letters = "".join([LANE_NAMES[lane] for lane in lanes])
    return Expr(f"{expr.within(POSTFIX)}.{letters}", new, min(expr.precedence, POSTFIX))


def binary(left: Expr, operator: str, right: Expr, type: Type, precedence: int) -> Expr:
    if operator in ("&&", "||"):
        first = second = COMPARISON
    elif precedence == LOOSE:
        first = second = UNARY
    else:
        first, second = min(precedence, SUM), precedence - 1
    made = Expr(f"{left.within(first)} {operator} {right.within(second)}", type, precedence)
    return unpromoted(made)


def unpromoted(expr: Expr) -> Expr:
    """Undo C's promotion of a narrow scalar to int."""
    type = expr.type
    if type.components == 1 and type.base in (INT, UINT) and type.bit_size < 32:
        return Expr(f"{vector_name(type)}({expr.text})", type)
    return expr


def truth(expr: Expr) -> Expr:
    """A bool, from a bool of any size."""
    if expr.type.base == BOOL:
        return expr
    word = reinterpret(expr, UINT)
    zero = literal(word.type, (0,) * word.type.components)
    return binary(word, "!=", zero, vector(BOOL, 1, word.type.components), COMPARISON)


def negated(condition: Expr) -> Expr:
    other = condition.opposite or Expr("!" + condition.within(UNARY), condition.type, UNARY)
    made = Expr(other.text, other.type, other.precedence)
    made.opposite = condition
    return made


@final
class Indented:
    """Lines one level further in. They get their spaces at the end, so that nesting is cheap."""

    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines


Line: TypeAlias = str | Indented


def braced(head: str, lines: list[Line], tail: str = "") -> list[Line]:
    return [head + " {", Indented(lines), "}" + tail]


def text_of(lines: list[Line]) -> str:
    texts: list[str] = []
    _add_texts(lines, "", texts)
    return "\n".join(texts)


def _add_texts(lines: list[Line], margin: str, texts: list[str]) -> None:
    for line in lines:
        if isinstance(line, Indented):
            _add_texts(line.lines, (margin + INDENT)[:_MAX_MARGIN], texts)
        else:
            texts.append(margin + line)
