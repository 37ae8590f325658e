"""Chooses the row of the built-in table that fits the arguments, and folds it if it can."""

from __future__ import annotations

from typing import Final

from nirpy.formats.wgsl import constants, types
from nirpy.formats.wgsl.builtin_table import DERIVATIVES, OVERLOADS, SUBGROUP_FUNCTIONS, Overload
from nirpy.formats.wgsl.check.context import Context, require_constant, spell
from nirpy.formats.wgsl.source import Fault
from nirpy.formats.wgsl.tree import AT_RUN, CONSTANT, OPERATION, SUBGROUP_CALL, Expr, constant
from nirpy.formats.wgsl.types import CONVERSIONS, MATRIX, SCALAR, SCALARS, VECTOR, Type

_SHAPE_SPELLINGS: Final = ("{}", "vec{1}<{0}>", "mat{1}x{2}<{0}>")


def operation(context: Context, name: str, args: list[Expr], at: int) -> Expr:
    is_constant = name not in DERIVATIVES and name not in SUBGROUP_FUNCTIONS
    for arg in args:
        is_constant = is_constant and arg.kind == CONSTANT
    for overload in OVERLOADS[name]:
        sizes: dict[str, int] = {}
        scalar = _match(overload, args, sizes, is_constant)
        if scalar is not None:
            converted: list[Expr] = []
            for param, arg in zip(overload.params, args):
                converted.append(context.with_scalar(arg, SCALARS.get(param[0], scalar)))
            type = _result(context, overload.result, scalar, sizes)
            if name in SUBGROUP_FUNCTIONS:
                return _subgroup_call(context, overload, type, converted, at)
            return _apply(context, overload, type, converted, at, is_constant)
    raise _mismatch(name, args, at)


def _match(
    overload: Overload, args: list[Expr], sizes: dict[str, int], is_constant: bool
) -> Type | None:
    """What T stands for, if the row fits. Only a const-expression may stay abstract."""
    if len(args) != len(overload.params):
        return None
    scalar: Type | None = None
    for param, arg in zip(overload.params, args):
        have = arg.type.scalar
        if not _has_shape(arg.type, param, sizes):
            return None
        if param[0] != "T":
            if not types.converts(have, SCALARS[param[0]]):
                return None
            continue
        scalar = have if scalar is None else types.common_scalar(scalar, have)
        if scalar is None:
            return None
    scalar = scalar or SCALARS[overload.scalars[0]]
    if overload.name == "ldexp" and not args[1].type.is_abstract:
        is_constant = False
    for letter in scalar.letter + CONVERSIONS.get(scalar.letter, ""):
        if letter in overload.scalars and (is_constant or letter not in CONVERSIONS):
            return SCALARS[letter]
    return None


def _has_shape(type: Type, param: str, sizes: dict[str, int]) -> bool:
    if len(param) == 1:
        return type.kind == SCALAR
    if param[1] == "*":
        return type.kind in types.LANE_KINDS and _has_size("N", type.count, sizes)
    if len(param) == 2:
        return type.kind == VECTOR and _has_size(param[1], type.count, sizes)
    if type.kind != MATRIX or not _has_size(param[1], type.count, sizes):
        return False
    return _has_size(param[2], type.element.count, sizes)


def _has_size(size: str, count: int, sizes: dict[str, int]) -> bool:
    return count == (int(size) if size.isdigit() else sizes.setdefault(size, count))


def _result(context: Context, pattern: str, scalar: Type, sizes: dict[str, int]) -> Type:
    if pattern == "modf" or pattern == "frexp":
        return context.types.result_struct(pattern, types.vector(scalar, sizes["N"]))
    scalar = SCALARS.get(pattern[0], scalar)
    if len(pattern) == 1:
        return scalar
    if len(pattern) == 3:
        return types.matrix(scalar, sizes[pattern[1]], sizes[pattern[2]])
    size = "N" if pattern[1] == "*" else pattern[1]
    return types.vector(scalar, sizes.get(size) or int(size))


def _apply(
    context: Context, overload: Overload, type: Type, args: list[Expr], at: int, is_constant: bool
) -> Expr:
    name = overload.name
    if (name == "<<" or name == ">>") and args[1].kind == CONSTANT and not type.is_abstract:
        count = max(constants.lanes(args[1].data))
        if count >= 32 and not context.unevaluated:
            raise Fault(args[1].at, f"cannot shift by {count}: {type.scalar.name} has 32 bits")
    if is_constant:
        op = overload.op_for(args[0].type.scalar)
        try:
            data = constants.evaluate(op, type, args[::-1] if overload.swapped else args)
        except ArithmeticError as error:
            return context.failed(error, f"cannot evaluate `{name}`", type, at)
        return constant(type, data, at)
    made = Expr(OPERATION, type, at, args)
    made.overload, made.name = overload, name
    if name in DERIVATIVES:
        context.require_stage("fragment", name, at)
        made.phase = AT_RUN
    return made


def _subgroup_call(
    context: Context, overload: Overload, type: Type, args: list[Expr], at: int
) -> Expr:
    name = overload.name
    context.require_stage("compute or fragment", name, at)
    if name.endswith("Broadcast"):
        last = 3 if name == "quadBroadcast" else 127
        if not 0 <= require_constant(args[1], f"the id of {name}").data <= last:
            raise Fault(args[1].at, f"the id of {name} must be from 0 to {last}")
    made = Expr(SUBGROUP_CALL, type, at, args)
    made.overload, made.name = overload, name
    return made


def _mismatch(name: str, args: list[Expr], at: int) -> Fault:
    if not name.isidentifier():
        operands = " and ".join([arg.type.name for arg in args])
        return Fault(at, f"operator `{name}` cannot be applied to {operands}")
    forms = " or ".join([_spell_params(overload) for overload in OVERLOADS[name]])
    letters = [letter for letter in OVERLOADS[name][0].scalars if letter not in CONVERSIONS]
    scalars = ", ".join([SCALARS[letter].name for letter in letters])
    return Fault(at, f"{name} cannot take {spell(args)}: it takes {forms}, with T in {scalars}")


def _spell_params(overload: Overload) -> str:
    spellings: list[str] = []
    for param in overload.params:
        scalar = "T" if param[0] == "T" else SCALARS[param[0]].name
        if param.endswith("*"):
            spellings.append(f"{scalar} or vecN<{scalar}>")
        else:
            spellings.append(_SHAPE_SPELLINGS[len(param) - 1].format(scalar, *param[1:]))
    return "(" + ", ".join(spellings) + ")"
