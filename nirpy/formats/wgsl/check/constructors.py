"""Value constructors, conversions and `bitcast`."""

from __future__ import annotations

import math

from nirpy.formats.wgsl import constants, tree, types
from nirpy.formats.wgsl.check.context import Context, require_count, spell
from nirpy.formats.wgsl.source import Fault
from nirpy.formats.wgsl.tree import CONSTANT, Data, Expr, constant
from nirpy.formats.wgsl.types import ARRAY, MATRIX, SCALAR, STRUCT, VECTOR, Type


def common_scalar(name: str, args: list[Expr]) -> Type:
    """For a constructor that leaves out its template list, such as `vec2(1, 2.0)`."""
    scalar = args[0].type.scalar if args else types.ABSTRACT_INT
    for arg in args:
        found = types.common_scalar(scalar, arg.type.scalar)
        if found is None:
            message = f"the arguments of {name} mix {scalar.name} and {arg.type.scalar.name}"
            raise Fault(arg.at, message)
        scalar = found
    return scalar


def inferred_shape(name: str, columns: int, rows: int, args: list[Expr], at: int) -> Type:
    scalar = common_scalar(name, args)
    if columns > 1 and args and scalar is types.ABSTRACT_INT:
        scalar = types.ABSTRACT_FLOAT
    if scalar.kind != SCALAR or (columns > 1 and not types.is_float(scalar)):
        raise Fault(at, f"cannot construct {name} from {spell(args)}")
    return types.matrix(scalar, columns, rows)


def inferred_array(context: Context, args: list[Expr], at: int) -> Type:
    if not args:
        raise Fault(at, "array() needs arguments, or an element type and a length")
    element = context.types.with_scalar(args[0].type, common_scalar("array", args))
    return context.types.array(element, len(args))


def construct(context: Context, type: Type, args: list[Expr], at: int) -> Expr:
    if not type.has(types.CONSTRUCTIBLE):
        raise Fault(at, f"{type.name} is not constructible")
    if not args:
        return constant(type, constants.zero(type), at)
    have = args[0].type
    if type.kind in types.NUMERIC_KINDS and len(args) == 1 and have.kind == type.kind:
        if context.types.with_scalar(have, type.scalar) is type:
            return _convert(context, type, args[0], at)
        raise Fault(at, f"cannot convert {have.name} to {type.name}")
    if type.kind == VECTOR:
        return _vector(context, type, args, at)
    if type.kind == SCALAR:
        raise Fault(at, f"cannot convert {spell(args)} to {type.name}")
    if type.kind == MATRIX and have.kind == SCALAR:
        rows = type.element.count
        require_count(type.name, args, type.count * rows, at)
        scalars = [context.coerce(arg, type.scalar, f"an element of {type.name}") for arg in args]
        starts = range(0, len(args), rows)
        args = [_compose(type.element, scalars[start : start + rows], at) for start in starts]
    require_count(type.name, args, type.count, at)
    parts: list[Expr] = []
    what = f"{'an element' if type.kind == ARRAY else 'a column'} of {type.name}"
    for index, arg in enumerate(args):
        if type.kind == STRUCT:
            what = f"member `{type.fields[index].name}` of {type.name}"
        parts.append(context.coerce(arg, type.part(index), what))
    return _compose(type, parts, at)


def _convert(context: Context, type: Type, arg: Expr, at: int) -> Expr:
    if arg.type is type:
        return arg
    return (
        context.convert(arg, type) if arg.kind == CONSTANT else Expr(tree.CONVERT, type, at, [arg])
    )


def _vector(context: Context, type: Type, args: list[Expr], at: int) -> Expr:
    parts: list[Expr] = []
    count = 0
    for arg in args:
        if arg.type.kind not in types.LANE_KINDS:
            raise Fault(arg.at, f"cannot construct {type.name} from {arg.type.name}")
        wanted = types.vector(type.scalar, arg.type.count)
        parts.append(context.coerce(arg, wanted, f"a component of {type.name}"))
        count += wanted.count
    if count != 1 and count != type.count:
        raise Fault(at, f"{type.name} has {type.count} components, but the arguments give {count}")
    return _compose(type, parts, at)


def _compose(type: Type, parts: list[Expr], at: int) -> Expr:
    data: list[Data] = []
    for part in parts:
        if part.kind != CONSTANT:
            return Expr(tree.CONSTRUCT, type, at, parts)
        data += constants.lanes(part.data) if type.kind == VECTOR else [part.data]
    return constant(type, tuple(data * (type.count // len(data))), at)


def bitcast(context: Context, type: Type, args: list[Expr], at: int) -> Expr:
    require_count("bitcast", args, 1, at)
    arg = args[0]
    if arg.type.scalar is types.ABSTRACT_INT and arg.type.kind in types.LANE_KINDS:
        is_large = max(constants.lanes(arg.data)) >= 1 << 31
        arg = context.with_scalar(arg, types.U32 if is_large else types.I32)
    arg = context.concrete(arg)
    for side in (type, arg.type):
        if side.kind not in types.LANE_KINDS or side.scalar is types.BOOL:
            raise Fault(at, f"bitcast works on numeric scalars and vectors, not {side.name}")
    if type.size != arg.type.size:
        raise Fault(at, f"cannot bitcast {arg.type.name} to {type.name}: their sizes differ")
    made = Expr(tree.BITCAST, type, at, [arg])
    if arg.kind == CONSTANT:
        data = constants.bitcast(arg.data, arg.type, type)
        if all([math.isfinite(lane) for lane in constants.lanes(data)]):
            return constant(type, data, at)
        made.phase = tree.AT_RUN  # the usual way to write infinity, which no constant may be
    return made
