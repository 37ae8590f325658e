"""Checks assignments, increments and `_ = e`, and reduces them to plain stores."""

from __future__ import annotations

from nirpy.formats.wgsl import tree, types
from nirpy.formats.wgsl.check import expressions
from nirpy.formats.wgsl.check.context import Context
from nirpy.formats.wgsl.check.overloads import operation
from nirpy.formats.wgsl.source import Fault
from nirpy.formats.wgsl.syntax import Node
from nirpy.formats.wgsl.tree import Expr, Stmt, Symbol, constant


def assignment(context: Context, node: Node, out: list[Stmt]) -> None:
    operator, at = node.text, node.at
    if len(node.parts) == 1:
        dropped = context.concrete(expressions.value(context, node.parts[0]))
        out.append(Stmt("evaluate", at, [dropped]))
        return
    target = expressions.expression(context, node.parts[0])
    lanes: tuple[int, ...] = ()
    if target.type.kind != types.REFERENCE and not _starts_with_call(node.parts[0]):
        target, lanes = _through_swizzles(context, target, at)
    _check_writable(target, at)
    stored = target.type.element
    if lanes:
        stored = types.vector(stored.scalar, len(lanes))
    value = expressions.value(context, node.parts[1])
    if (operator == "++" or operator == "--") and not types.is_integer(stored):
        raise Fault(at, f"`{operator}` needs an integer, not {stored.name}")
    if operator != "=" or lanes:
        target = _evaluated_once(target, out)
    if operator != "=":
        old = expressions.swizzle(target, lanes) if lanes else expressions.loaded(target)
        value = operation(context, operator[:-1], [old, value], at)
    value = context.coerce(value, stored, "the assigned value")
    if not lanes:
        out.append(Stmt("assign", at, [target, value]))
        return
    value = _evaluated_once(value, out)
    for index, lane in enumerate(lanes):
        place = expressions.part(context, target, lane)
        out.append(Stmt("assign", at, [place, expressions.part(context, value, index)]))


def _evaluated_once(expr: Expr, out: list[Stmt]) -> Expr:
    once = Stmt("let", expr.at, [expr])
    once.symbol = Symbol("let", "", expr.at)
    out.append(once)
    return expressions.named(once.symbol, expr.type, expr.at)


def _starts_with_call(node: Node) -> bool:
    while node.kind == "member" or node.kind == "index":
        node = node.parts[0]
    return node.kind == "call"


def _through_swizzles(context: Context, target: Expr, at: int) -> tuple[Expr, tuple[int, ...]]:
    """The vector and the lanes that `v.zyx.xy` means, or the one lane that `v.zyx[i]` does."""
    is_lane = target.kind == tree.PART or target.kind == tree.INDEX
    base = target.args[0] if is_lane else target
    if base.kind != tree.SWIZZLE:
        return target, ()
    lanes = tuple(range(base.type.count))
    while base.kind == tree.SWIZZLE:
        lanes, base = tuple([base.numbers[lane] for lane in lanes]), base.args[0]
    if base.kind != tree.LOAD:
        return target, ()
    vector = base.args[0]
    if target.kind == tree.PART:
        return expressions.part(context, vector, lanes[target.numbers[0]]), ()
    if target.kind == tree.INDEX:
        table = constant(types.vector(types.U32, len(lanes)), lanes, at)
        lane = expressions.element(context, table, target.args[1])
        return expressions.element(context, vector, lane), ()
    if len(set(lanes)) < len(lanes):
        raise Fault(at, "cannot assign to a swizzle that repeats a component")
    return vector, lanes


def _check_writable(target: Expr, at: int) -> None:
    type = target.type
    if type.kind == types.POINTER:
        raise Fault(at, "cannot assign to a pointer: write through it with `*`")
    if type.kind != types.REFERENCE:
        raise Fault(at, f"cannot assign to {expressions.describe_value(target)}")
    if type.access == "read":
        raise Fault(at, f"cannot assign to read-only {type.space} memory")
    if not type.element.has(types.WITHOUT_ATOMICS):
        raise Fault(at, f"{type.element.name} cannot be assigned directly: use atomicStore")
    if not type.element.has(types.CONSTRUCTIBLE):
        raise Fault(at, f"{type.element.name} cannot be assigned whole: its size is not fixed")
