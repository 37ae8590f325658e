"""Gives each expression its type."""

from __future__ import annotations

from typing import Final

from nirpy.formats.wgsl import constants, tree, types
from nirpy.formats.wgsl.check import calls, type_names
from nirpy.formats.wgsl.check.context import Context
from nirpy.formats.wgsl.check.overloads import operation
from nirpy.formats.wgsl.source import Fault
from nirpy.formats.wgsl.syntax import Node
from nirpy.formats.wgsl.tree import CONSTANT, Expr, Symbol, constant
from nirpy.formats.wgsl.types import BOOL, POINTER, REFERENCE, STRUCT, VECTOR, Type

_LANE_NAMES: Final = ("xyzw", "rgba")


def value(context: Context, node: Node) -> Expr:
    return loaded(expression(context, node))


def loaded(expr: Expr) -> Expr:
    """Where a value is wanted, a reference is read."""
    type = expr.type
    if type.kind == types.VOID:
        raise Fault(expr.at, f"`{expr.name}` returns no value")
    if type.kind != REFERENCE:
        return expr
    if not type.element.has(types.WITHOUT_ATOMICS):
        raise Fault(expr.at, f"{type.element.name} cannot be read directly: use atomicLoad")
    if not type.element.has(types.CONSTRUCTIBLE):
        raise Fault(expr.at, f"{type.element.name} cannot be read whole: its size is not fixed")
    return Expr(tree.LOAD, type.element, expr.at, [expr])


def expression(context: Context, node: Node) -> Expr:
    """The result may be a reference, or the call of a function that returns nothing."""
    kind = node.kind
    if kind == "name":
        return _name(context, node)
    if kind == "literal":
        made = constants.literal(node.text, node.at)
        if made.type is types.F16:
            context.require_extension("f16", "an f16 literal", node.at)
        return made
    if kind == "binary":
        return _chain(context, node)
    if kind == "call":
        args: list[Expr] = []
        for index in range(1, len(node.parts)):
            args.append(loaded(expression(context, node.parts[index])))
        return calls.call(context, node.parts[0], args)
    operand = expression(context, node.parts[0])
    if kind == "unary":
        return _unary(context, node, operand)
    if operand.type.kind == POINTER:
        operand = _view(context, REFERENCE, operand, operand.at)
    elif operand.type.kind != REFERENCE:
        operand = loaded(operand)
    if kind == "member":
        return _member(context, node, operand)
    return element(context, operand, loaded(expression(context, node.parts[1])))


def named(symbol: Symbol, type: Type, at: int) -> Expr:
    made = Expr(tree.NAMED, type, at)
    made.symbol = symbol
    made.phase = tree.AT_PIPELINE if symbol.kind == "override" else tree.AT_RUN
    return made


def _name(context: Context, node: Node) -> Expr:
    symbol = context.lookup(node)
    if symbol is not None and symbol.is_fixed and context.reads_given:
        return constant(symbol.type, context.given[symbol.name], node.at)
    if symbol is None:
        if node.text in type_names.TYPE_NAMES:
            raise Fault(node.at, f"`{node.text}` is a type, not a value")
        if calls.is_builtin(node.text):
            raise Fault(node.at, f"`{node.text}` is a function, not a value")
        raise Fault(node.at, f"unknown name `{node.text}`")
    kind = symbol.kind
    if kind == "fn" or kind == "struct" or kind == "alias":
        what = "function" if kind == "fn" else "type"
        raise Fault(node.at, f"`{node.text}` is a {what}, not a value")
    if node.template:
        raise Fault(node.at, f"`{node.text}` takes no template arguments")
    if kind == "const":
        assert symbol.value is not None
        return constant(symbol.type, symbol.value.data, node.at)
    for start, end in context.skipped:
        if start < symbol.at < end:
            raise Fault(node.at, f"a `continue` skips the declaration of `{node.text}`")
    if kind != "var" or symbol.type.is_handle:
        return named(symbol, symbol.type, node.at)
    if symbol.space == "workgroup":
        context.require_stage("compute", f"the workgroup variable `{symbol.name}`", node.at)
    type = context.types.view(REFERENCE, symbol.space, symbol.type, symbol.access)
    return named(symbol, type, node.at)


def _chain(context: Context, node: Node) -> Expr:
    """A loop over `a + b + c`, which generated code makes thousands of terms long."""
    links: list[Node] = []
    while node.kind == "binary":
        links.append(node)
        node = node.parts[0]
    left = loaded(expression(context, node))
    while links:
        link = links.pop()
        if link.text == "&&" or link.text == "||":
            left = _logical(context, link, left)
        else:
            right = loaded(expression(context, link.parts[1]))
            left = operation(context, link.text, [left, right], link.at)
    return left


def _logical(context: Context, node: Node, left: Expr) -> Expr:
    what = f"an operand of `{node.text}`"
    context.coerce(left, BOOL, what)
    is_decided = left.kind == CONSTANT and left.data == (node.text == "||")
    context.unevaluated += int(is_decided)
    right = context.coerce(loaded(expression(context, node.parts[1])), BOOL, what)
    context.unevaluated -= int(is_decided)
    if left.kind == CONSTANT and right.kind == CONSTANT:
        return left if is_decided else right
    made = Expr(tree.LOGICAL, BOOL, node.at, [left, right])
    made.name = node.text
    return made


def _unary(context: Context, node: Node, operand: Expr) -> Expr:
    if node.text == "*":
        operand = loaded(operand)
        if operand.type.kind != POINTER:
            raise Fault(node.at, f"`*` needs a pointer, not {operand.type.name}")
        return _view(context, REFERENCE, operand, node.at)
    if node.text != "&":
        return operation(context, node.text, [loaded(operand)], node.at)
    if operand.type.kind != REFERENCE:
        raise Fault(node.at, f"cannot take the address of {describe_value(operand)}")
    is_part = operand.kind == tree.PART or operand.kind == tree.INDEX
    if is_part and operand.args[0].type.element.kind == VECTOR:
        raise Fault(node.at, "cannot take the address of a vector's component")
    return _view(context, POINTER, operand, node.at)


def describe_value(expr: Expr) -> str:
    """Why something is no reference."""
    if expr.kind == tree.SWIZZLE:
        return "a swizzle of several components"
    while expr.kind == tree.PART or expr.kind == tree.INDEX:
        expr = expr.args[0]
    symbol = expr.symbol
    if expr.kind != tree.NAMED or symbol is None:
        return "a constant" if expr.kind == CONSTANT else "a value that is not a variable"
    if symbol.type.is_handle:
        return f"the texture or sampler `{symbol.name}`"
    return f"the immutable {'parameter' if symbol.kind == 'param' else symbol.kind} `{symbol.name}`"


def _view(context: Context, kind: int, operand: Expr, at: int) -> Expr:
    old = operand.type
    type = context.types.view(kind, old.space, old.element, old.access)
    return Expr(tree.VIEW, type, at, [operand])


def _stored(base: Expr) -> Type:
    return base.type.element if base.type.kind == REFERENCE else base.type


def _part_type(context: Context, base: Expr, index: int) -> Type:
    type = _stored(base).part(index)
    if base.type.kind != REFERENCE:
        return type
    return context.types.view(REFERENCE, base.type.space, type, base.type.access)


def part(context: Context, base: Expr, index: int) -> Expr:
    type = _part_type(context, base, index)
    if base.kind == CONSTANT:
        return constant(type, constants.part(base.data, base.type, index), base.at)
    made = Expr(tree.PART, type, base.at, [base])
    made.numbers = (index,)
    return made


def _member(context: Context, node: Node, base: Expr) -> Expr:
    type, name = _stored(base), node.text
    if type.kind == STRUCT and name in type.field_index:
        return part(context, base, type.field_index[name])
    if type.kind != VECTOR:
        raise Fault(node.at, f"{type.name} has no member `{name}`")
    letters = _LANE_NAMES[0 if name[0] in _LANE_NAMES[0] else 1]
    lanes = tuple([letters.find(letter) for letter in name])
    if len(lanes) > 4 or min(lanes) < 0 or max(lanes) >= type.count:
        choices = " or of ".join([names[: type.count] for names in _LANE_NAMES])
        raise Fault(
            node.at, f"`{name}` is not a swizzle of {type.name}: use up to four of {choices}"
        )
    return part(context, base, lanes[0]) if len(lanes) == 1 else swizzle(base, lanes)


def swizzle(base: Expr, lanes: tuple[int, ...]) -> Expr:
    result = types.vector(_stored(base).scalar, len(lanes))
    if base.kind == CONSTANT:
        return constant(result, tuple([base.data[lane] for lane in lanes]), base.at)
    made = Expr(tree.SWIZZLE, result, base.at, [loaded(base)])
    made.numbers = lanes
    return made


def element(context: Context, base: Expr, index: Expr) -> Expr:
    type = _stored(base)
    if type.kind not in (VECTOR, types.MATRIX, types.ARRAY):
        raise Fault(base.at, f"{type.name} cannot be indexed")
    if not types.is_integer(index.type):
        raise Fault(index.at, f"an index must be i32 or u32, not {index.type.name}")
    if index.kind == CONSTANT:
        if index.data < 0 or (type.count and index.data >= type.count):
            if not context.unevaluated:
                raise Fault(index.at, f"index {index.data} is out of bounds for {type.name}")
            index = constant(index.type, 0, index.at)
        if type.count:
            return part(context, base, index.data)
        index = context.convert(index, types.U32)
    base = context.concrete(base)
    return Expr(tree.INDEX, _part_type(context, base, 0), base.at, [base, index])
