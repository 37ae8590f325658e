"""Emits expressions, left to right."""

from __future__ import annotations

from itertools import pairwise

from nirpy.formats.wgsl import tree
from nirpy.formats.wgsl import types as wgsl
from nirpy.formats.wgsl.builtin_table import ATOMICS, BARRIERS
from nirpy.formats.wgsl.emit import memory, operations, windows
from nirpy.formats.wgsl.emit.context import Emitter, PointerShape, Reference, Window
from nirpy.formats.wgsl.emit.subgroups import subgroup_call
from nirpy.formats.wgsl.emit.textures import texture_call
from nirpy.formats.wgsl.tree import LOGICAL, OPERATION, Expr, Symbol
from nirpy.ir.types import B1, U32, VECTOR
from nirpy.ir.values import Param, Value, Variable


def is_place(type: wgsl.Type) -> bool:
    return type.kind in (wgsl.POINTER, wgsl.REFERENCE) or type.is_handle


def place(emitter: Emitter, expr: Expr) -> Reference:
    found = _access(emitter, expr)
    assert isinstance(found, Reference)
    return found


def value(emitter: Emitter, expr: Expr) -> Value:
    kind = expr.kind
    if kind == tree.CONSTANT:
        return emitter.types.constant(expr.type, expr.data)
    if kind == tree.LOAD:
        return memory.load(emitter, place(emitter, expr.args[0]))
    if kind == tree.NAMED or kind == tree.PART or kind == tree.INDEX:
        found = _access(emitter, expr)
        return memory.load(emitter, found) if isinstance(found, Reference) else found
    if kind in (OPERATION, LOGICAL):
        return _chain(emitter, expr)
    if kind == tree.CALL:
        return _call(emitter, expr)
    if kind == tree.MEMORY_CALL:
        return _memory_call(emitter, expr)
    args: list[Value] = []
    for arg in expr.args:
        args.append(value(emitter, arg))
    return _combine(emitter, expr, args)


def _combine(emitter: Emitter, expr: Expr, args: list[Value]) -> Value:
    kind, type = expr.kind, emitter.types.plain(expr.type)
    if kind == tree.SWIZZLE:
        return emitter.builder.swizzle(args[0], expr.numbers)
    if kind == tree.CONVERT:
        return operations.convert(emitter, args[0], expr.args[0].type, expr.type)
    if kind == tree.BITCAST:
        return operations.bitcast(emitter, args[0], type)
    if kind == tree.SUBGROUP_CALL:
        return subgroup_call(emitter, expr, args)
    if kind == tree.TEXTURE_CALL:
        return texture_call(emitter, expr, args)
    if type.kind != VECTOR:
        return emitter.builder.construct(type, args)
    return emitter.vector(type, args * type.components if len(args) == 1 else args)


def _access(emitter: Emitter, expr: Expr) -> Value | Reference:
    """A part of a value is a Reference too, once a run-time index has put that value in memory."""
    kind = expr.kind
    if kind == tree.NAMED:
        symbol = expr.symbol
        assert symbol is not None
        if symbol.type.kind == wgsl.BUFFER:
            return _whole_buffer(emitter, symbol)
        found = emitter.values.get(symbol) or emitter.places.get(symbol)
        return found or emitter.module.places.get(symbol) or emitter.module.overrides[symbol]
    if kind == tree.BUFFER_VIEW:
        buffer = place(emitter, expr.args[0])
        numbers = [value(emitter, arg) for arg in expr.args[1:]]
        return windows.view(emitter, buffer, expr.type.element, numbers)
    if kind != tree.VIEW and kind != tree.PART and kind != tree.INDEX:
        return value(emitter, expr)
    base = _access(emitter, expr.args[0])
    if kind == tree.VIEW:
        return base
    if kind == tree.PART:
        if isinstance(base, Reference):
            return base.part(expr.numbers[0])
        if base.type.kind == VECTOR:
            return emitter.builder.swizzle(base, expr.numbers)
        return emitter.builder.extract(base, expr.numbers)
    index = value(emitter, expr.args[1])
    if isinstance(base, Reference):
        return memory.element(emitter, base, index)
    if base.type.kind != VECTOR:
        return memory.element(emitter, memory.spill(emitter, base, expr.args[0].type), index)
    if emitter.module.bounds_checks:
        index = memory.below(emitter, index, emitter.number(base.type.components))
    return emitter.op("vector_extract", base.type.element, base, index)


def _whole_buffer(emitter: Emitter, symbol: Symbol) -> Reference:
    cells, size = emitter.module.places[symbol], emitter.module.buffer_sizes.get(symbol)
    if size is None:
        stride = emitter.number(cells.type.stride)
        size = emitter.op("imul", U32, memory.length(emitter, cells), stride)
    return Window(cells, emitter.number(0), size).as_type(symbol.type)


def _chain(emitter: Emitter, expr: Expr) -> Value:
    """A loop down the first operands, as a long sum would overflow the stack."""
    links: list[Expr] = []
    while expr.kind == OPERATION or expr.kind == LOGICAL:
        links.append(expr)
        expr = expr.args[0]
    result = value(emitter, expr)
    while links:
        link = links.pop()
        if link.kind == LOGICAL:
            result = _logical(emitter, link, result)
            continue
        args = [result]
        for index in range(1, len(link.args)):
            args.append(value(emitter, link.args[index]))
        result = operations.operation(emitter, link, args)
    return result


def _logical(emitter: Emitter, expr: Expr, left: Value) -> Value:
    builder, right, is_or = emitter.builder, expr.args[1], expr.name == "||"
    if right.phase < tree.AT_RUN or right.kind == tree.NAMED:
        return emitter.op("ior" if is_or else "iand", B1, left, value(emitter, right))
    branch = builder.add_if(left)
    builder.move_to_end(branch.bodies[0 if is_or else 1])
    builder.jump(branch.exit)
    builder.move_to_end(branch.bodies[1 if is_or else 0])
    srcs = [emitter.number(int(is_or), B1), value(emitter, right)]
    emitter.close(branch.exit)
    return branch.exit.add_phi(B1, srcs)


def _call(emitter: Emitter, expr: Expr) -> Value:
    args: list[Value] = []
    shapes: list[PointerShape] = []
    for arg in expr.args:
        if is_place(arg.type):
            shapes.append(_pass_pointer(emitter, place(emitter, arg), arg.type.element, args))
        else:
            args.append(value(emitter, arg))
    assert expr.symbol is not None
    return emitter.builder.call(emitter.module.instance(expr.symbol, tuple(shapes)), args)


def _pass_pointer(
    emitter: Emitter, target: Reference, pointee: wgsl.Type, args: list[Value]
) -> PointerShape:
    """Logical SPIR-V passes only whole variables: the callee is given the indices as well."""
    path, root = target.path(), target.root
    if target.window is not None and isinstance(root, Variable):
        args += [windows.position(emitter, target, 1), target.window.end]
        return root, target.space, pointee, ()
    if target.space == "function":
        args.append(root if isinstance(root, Param) else emitter.builder.deref_var(root))
    steps: list[int] = []
    for outer, step in pairwise(path):
        steps.append(step.number if outer.type.kind == wgsl.STRUCT else -1)
        if outer.type.kind != wgsl.STRUCT:
            args.append(step.index or emitter.number(step.number))
    fixed = None if target.space == "function" or isinstance(root, Param) else root
    return fixed, target.space, path[0].type, tuple(steps)


def _memory_call(emitter: Emitter, expr: Expr) -> Value:
    name, type = expr.name, emitter.types.plain(expr.type)
    if name in BARRIERS:
        return emitter.builder.barrier(BARRIERS[name])
    target = place(emitter, expr.args[0])
    if name in ATOMICS:
        operands = [value(emitter, arg) for arg in expr.args[1:]]
        return memory.atomic(emitter, name, type, target, operands)
    if name == "bufferLength" and target.window is not None:
        return target.window.end
    if name == "arrayLength":
        return memory.length(emitter, target)
    return memory.uniform_load(emitter, type, target)
