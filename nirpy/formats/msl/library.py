"""Intrinsics with two results, integer dot products, and other small families."""

from __future__ import annotations

from typing import Final

from nirpy.formats.msl.emitter import Emitter
from nirpy.formats.msl.syntax import (
    COMPARISON,
    PRODUCT,
    SUM,
    Expr,
    binary,
    convert,
    refuse,
    reinterpret,
    swizzle,
    truth,
    value_type,
    vector_name,
    with_base,
)
from nirpy.ir import types
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.types import FLOAT, INT, UINT

# The kind of the operands, and the text of each result. T is the type of the first operand.
_MODF: Final = (FLOAT, ["({0} - trunc({0}))", "trunc({0})"])
_FREXP: Final = (FLOAT, ["nirpy::significand<{I}>({0})", "nirpy::exponent<{I}>({0})"])
FORMULAS: Final[dict[str, tuple[int, list[str]]]] = {
    **dict.fromkeys(("modf", "modf_deref"), _MODF),
    **dict.fromkeys(("frexp", "frexp_deref"), _FREXP),
    "uadd_with_carry": (UINT, ["{T}({0} + {1})", "{T}({T}({0} + {1}) < {0})"]),
    "usub_with_borrow": (UINT, ["{T}({0} - {1})", "{T}({0} < {1})"]),
    "umul_extended": (UINT, ["{T}({0} * {1})", "mulhi({0}, {1})"]),
    "imul_extended": (INT, ["{T}({U}({0}) * {U}({1}))", "mulhi({0}, {1})"]),
}
DOT_PRODUCTS: Final = {
    f"{name}dot{suffix}": signs
    for name, signs in (("s", (INT, INT)), ("u", (UINT, UINT)), ("su", (INT, UINT)))
    for suffix in ("", "_sat")
}


def write_formula(emitter: Emitter, instr: Intrinsic) -> None:
    """A second result is the second member of a struct, or is stored through the last operand."""
    base, templates = FORMULAS[instr.op.name]
    numbers = [src for src in instr.srcs if src.type.kind == types.VECTOR]
    operands = [emitter.snapshot(reinterpret(emitter.expr(src), base)) for src in numbers]
    type = operands[0].type
    exponent = types.resized(types.I32, type.components)
    names = {
        "T": vector_name(type),
        "U": vector_name(with_base(type, UINT)),
        "I": vector_name(exponent),
    }
    results = [
        Expr(
            text.format(*[o.text for o in operands], **names),
            exponent if "exponent" in text else type,
        )
        for text in templates
    ]
    if instr.type.kind == types.STRUCT:
        results[1] = _resized(results[1], instr.type.part(1))
        emitter.define(instr, emitter.module.constants.composite(instr.type, results))
    else:
        place = emitter.place(instr.srcs[-1])
        emitter.memory.write(place, emitter.snapshot(_resized(results[1], place.type)))
        if instr.use_count:
            emitter.define(instr, results[0])


def _resized(number: Expr, like: types.Type) -> Expr:
    return convert(number, with_base(like, number.type.base))


def integer_dot(emitter: Emitter, instr: Intrinsic) -> None:
    """Lanes are extended to the size of the result, in which the products and their sum wrap."""
    signs = DOT_PRODUCTS[instr.op.name]
    word = types.vector(UINT, max(instr.type.bit_size, 32))
    vectors: list[Expr] = []
    for src, base in zip(instr.srcs, signs):
        operand = reinterpret(emitter.expr(src), base)
        if operand.type.components == 1:
            packed = types.vector(base, 8, 4)
            operand = Expr(f"as_type<{vector_name(packed)}>({operand.text})", packed)
        vectors.append(convert(operand, types.resized(word, operand.type.components)))
    products = emitter.snapshot(binary(vectors[0], "*", vectors[1], vectors[0].type, PRODUCT))
    lanes = [swizzle(products, (lane,)).text for lane in range(products.type.components)]
    total = convert(Expr(" + ".join(lanes), word, SUM), with_base(instr.type, signs[0]))
    if len(instr.srcs) == 3:
        start = reinterpret(emitter.expr(instr.srcs[2]), signs[0])
        total = Expr(f"addsat({total.text}, {start.text})", total.type)
    emitter.define(instr, total)


def expect(emitter: Emitter, instr: Intrinsic) -> None:
    emitter.define(instr, emitter.expr(instr.srcs[0]))


def compare_pointers(emitter: Emitter, instr: Intrinsic) -> None:
    left, right = [emitter.unsigned(src) for src in instr.srcs]
    operator = "==" if instr.op.name == "ptr_equal" else "!="
    emitter.define(instr, binary(left, operator, right, types.B1, COMPARISON))


def cast_address(emitter: Emitter, instr: Intrinsic) -> None:
    """A physical pointer to or from two words."""
    source, type = emitter.expr(instr.srcs[0]), value_type(instr.type)
    if source.type.kind != types.VECTOR or type.kind != types.VECTOR:
        refuse("a bitcast of a logical pointer")
    emitter.define(instr, Expr(f"as_type<{vector_name(type)}>({source.text})", type))


def replicate(emitter: Emitter, instr: Intrinsic) -> None:
    part = emitter.named(emitter.expr(instr.srcs[0]))
    emitter.define(instr, emitter.module.constants.replicated(value_type(instr.type), part))


def is_resident(emitter: Emitter, instr: Intrinsic) -> None:
    emitter.define(instr, truth(emitter.expr(instr.srcs[0])))


def drop_printf(emitter: Emitter, instr: Intrinsic) -> None:
    note = "debug printf calls are left out of MSL"
    if note not in emitter.module.shader.notes:
        emitter.module.shader.notes.append(note)
