"""Compute ALU operations whose sources are all constants, by their rows in the op table.

    %a = imul 6, 7       =>  %b = iadd %x, 42
    %b = iadd %x, %a

The row is the operation's definition, which the interpreter uses too. Nothing is folded where
devices may disagree with it: an undefined result such as a division by zero, a NaN or a denormal,
an approximated function that leaves the finite range, or float arithmetic under a rounding mode
other than the default. Nor is an operation folded where devices use a formula that can be off by
more than rounding, as in `mod(1.0, 0.1)`, or promise no precision, as in a shader's `sin(1000.0)`.
A specialization constant does not count as a constant, since the host may change it.
"""

from __future__ import annotations

from nirpy.analysis.constants import evaluate
from nirpy.ir import Alu, Builder, Const, Function, Type, Value
from nirpy.ir.ops.known import CONSTRUCT, COPY_LOGICAL
from nirpy.ir.types import VECTOR
from nirpy.ir.values import LITERAL_KINDS
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.matrices import fold_matrix_op
from nirpy.rewrite.values import constant_aggregate, retyped


def constant_folding(function: Function, context: Context) -> bool:
    builder = Builder(function)
    return any([fold(builder, context, i) for i in function.instructions() if isinstance(i, Alu)])


def fold(builder: Builder, context: Context, alu: Alu) -> bool:
    for src in alu.srcs:
        if not src.kind & LITERAL_KINDS:
            return False
    if alu.type.kind == VECTOR and alu.op.can_evaluate:
        value = evaluate(builder.shader, alu, alu.srcs)
    else:
        value = None if alu.swizzles is not None else _fold_aggregate(builder, alu)
    if value is None or not context.rewrite("fold constants", alu):
        return False
    alu.replace_with(value)
    return True


def _fold_aggregate(builder: Builder, alu: Alu) -> Value | None:
    if alu.op is CONSTRUCT:
        return constant_aggregate(builder, alu.type, alu.srcs)
    if alu.op is COPY_LOGICAL:
        return _converted(builder, alu.srcs[0], alu.type) if alu.type.is_aggregate else None
    return fold_matrix_op(builder, alu)


def _converted(builder: Builder, constant: Value, type: Type) -> Value:
    if not type.is_aggregate:
        return retyped(builder, constant, type)
    if not isinstance(constant, Const):
        return builder.shader.undef(type)
    parts = [_converted(builder, part, type.part(i).value) for i, part in enumerate(constant.parts)]
    return builder.shader.aggregate(type, tuple(parts))


PASS = function_pass("constant_folding", "Compute operations on constants", constant_folding)
