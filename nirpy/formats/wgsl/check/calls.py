"""Finds what a call means: a function, a constructor or a built-in."""

from __future__ import annotations

from nirpy.formats.wgsl import tree, types
from nirpy.formats.wgsl.builtin_table import ATOMICS, BARRIERS, OVERLOADS
from nirpy.formats.wgsl.check import constructors, type_names
from nirpy.formats.wgsl.check.buffers import BUFFER_FUNCTIONS, buffer_call, converted_argument
from nirpy.formats.wgsl.check.context import Context, require_count
from nirpy.formats.wgsl.check.overloads import operation
from nirpy.formats.wgsl.check.textures import texture_call
from nirpy.formats.wgsl.source import Fault
from nirpy.formats.wgsl.syntax import Node
from nirpy.formats.wgsl.texture_table import TEXTURE_FUNCTIONS
from nirpy.formats.wgsl.tree import Expr, Symbol
from nirpy.formats.wgsl.types import ATOMIC, NOTHING, POINTER, Type


def is_builtin(name: str) -> bool:
    if name in OVERLOADS or name in TEXTURE_FUNCTIONS or name in ATOMICS or name in BARRIERS:
        return True
    return name in BUFFER_FUNCTIONS or name in ("bitcast", "arrayLength", "workgroupUniformLoad")


def call(context: Context, callee: Node, args: list[Expr]) -> Expr:
    name, at, symbol = callee.text, callee.at, context.lookup(callee)
    if symbol is None and name in type_names.TYPE_NAMES:
        return constructors.construct(context, _constructed(context, callee, args), args, at)
    if symbol is not None and (symbol.kind == "struct" or symbol.kind == "alias"):
        return constructors.construct(context, type_names.resolve_type(context, callee), args, at)
    if symbol is None and name == "bitcast":
        if len(callee.template) != 1:
            raise Fault(at, "bitcast takes one template argument: the type of its result")
        type = type_names.resolve_type(context, callee.template[0])
        return constructors.bitcast(context, type, args, at)
    if symbol is None and name in BUFFER_FUNCTIONS:
        return buffer_call(context, callee, args)
    if symbol is None and not is_builtin(name):
        raise Fault(at, f"unknown function `{name}`")
    if callee.template:
        raise Fault(at, f"`{name}` takes no template arguments")
    if symbol is not None:
        made = _function_call(context, symbol, args, at)
    elif name in OVERLOADS:
        return operation(context, name, args, at)
    elif name in TEXTURE_FUNCTIONS:
        made = texture_call(context, name, args, at)
    elif name in ATOMICS:
        made = _atomic(context, name, args, at)
    else:
        made = Expr(tree.MEMORY_CALL, _memory_result(context, name, args, at), at, args)
    made.name = name
    return made


def _constructed(context: Context, callee: Node, args: list[Expr]) -> Type:
    name, at = callee.text, callee.at
    if not callee.template and name in type_names.SHAPES:
        columns, rows = type_names.SHAPES[name]
        return constructors.inferred_shape(name, columns, rows, args, at)
    if not callee.template and name == "array":
        return type_names.within_limits(constructors.inferred_array(context, args, at), at)
    return type_names.resolve_type(context, callee)


def _function_call(context: Context, symbol: Symbol, args: list[Expr], at: int) -> Expr:
    routine = symbol.routine
    if routine is None:
        raise Fault(at, f"`{symbol.name}` is a {symbol.kind}, not a function")
    if routine.stage:
        raise Fault(at, f"the entry point `{symbol.name}` cannot be called")
    require_count(f"`{symbol.name}`", args, len(routine.params), at)
    passed: list[Expr] = []
    for param, arg in zip(routine.params, args):
        given = converted_argument(arg, param.type)
        passed.append(context.coerce(given, param.type, f"argument `{param.name}`"))
    made = Expr(tree.CALL, symbol.type, at, passed)
    made.symbol = symbol
    return made


def _atomic(context: Context, name: str, args: list[Expr], at: int) -> Expr:
    count = 1 if name == "atomicLoad" else 3 if name == "atomicCompareExchangeWeak" else 2
    require_count(name, args, count, at)
    pointer = args[0].type
    if pointer.kind != POINTER or pointer.element.kind != ATOMIC:
        raise Fault(args[0].at, f"{name} needs a pointer to an atomic, not {pointer.name}")
    if pointer.access != "read_write" and name != "atomicLoad":
        raise Fault(args[0].at, f"{name} needs read_write memory, but this is read-only")
    type = pointer.element.element
    operands = [context.coerce(arg, type, f"the operand of {name}") for arg in args[1:]]
    if count == 3:
        type = context.types.result_struct("atomic_compare_exchange", type)
    return Expr(
        tree.MEMORY_CALL, NOTHING if name == "atomicStore" else type, at, args[:1] + operands
    )


def _memory_result(context: Context, name: str, args: list[Expr], at: int) -> Type:
    require_count(name, args, 0 if name in BARRIERS else 1, at)
    if name != "arrayLength":
        context.require_stage("compute", name, at)
    if name in BARRIERS:
        context.module.barriers.add(name)
        return NOTHING
    pointer = args[0].type
    stored = pointer.element
    if name == "arrayLength":
        if pointer.kind != POINTER or not stored.is_runtime_array:
            raise Fault(at, f"{name} needs a pointer to a runtime-sized array, not {pointer.name}")
        return types.U32
    if pointer.kind != POINTER or pointer.space != "workgroup":
        raise Fault(at, f"{name} needs a pointer to workgroup memory, not {pointer.name}")
    if stored.kind != ATOMIC and not stored.has(types.CONSTRUCTIBLE):
        raise Fault(at, f"{name} cannot load {stored.name}, which is not constructible")
    return stored.element if stored.kind == ATOMIC else stored
