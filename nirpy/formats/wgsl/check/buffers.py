"""Checks `bufferView`, `bufferArrayView` and `bufferLength`."""

from __future__ import annotations

from typing import Final

from nirpy.formats.wgsl import tree, types
from nirpy.formats.wgsl.check.context import Context, require_count
from nirpy.formats.wgsl.check.type_names import resolve_type
from nirpy.formats.wgsl.source import Fault
from nirpy.formats.wgsl.syntax import Node
from nirpy.formats.wgsl.tree import CONSTANT, Expr
from nirpy.formats.wgsl.types import BUFFER, POINTER, Type

BUFFER_FUNCTIONS: Final = {"bufferLength": 1, "bufferView": 2, "bufferArrayView": 3}  # arguments


def buffer_call(context: Context, callee: Node, args: list[Expr]) -> Expr:
    name, at = callee.text, callee.at
    require_count(name, args, BUFFER_FUNCTIONS[name], at)
    pointer = args[0].type
    if pointer.kind != POINTER or pointer.element.kind != BUFFER:
        raise Fault(args[0].at, f"{name} needs a pointer to a buffer, not {pointer.name}")
    if name == "bufferLength":
        if callee.template:
            raise Fault(at, f"`{name}` takes no template arguments")
        made = Expr(tree.MEMORY_CALL, types.U32, at, args)
        made.name = name
        return made
    viewed = _viewed_type(context, callee)
    numbers = [_bytes(context, arg, what) for arg, what in zip(args[1:], ("offset", "size"))]
    _check_constants(viewed, numbers, pointer.element.count, at)
    if viewed.holds_f16 and pointer.access == "read_write":
        context.module.f16_view_spaces.add(pointer.space)
    result = context.types.view(POINTER, pointer.space, viewed, pointer.access)
    return Expr(tree.BUFFER_VIEW, result, at, args[:1] + numbers)


def converted_argument(arg: Expr, wanted: Type) -> Expr:
    """A pointer to a buffer may be passed as one to a smaller buffer, or to one of no size."""
    have = arg.type
    if have.kind != POINTER or have.element.kind != BUFFER or wanted.element.kind != BUFFER:
        return arg
    if have.space != wanted.space or have.access != wanted.access:
        return arg
    fits = wanted.element.count_override is None and wanted.element.count <= have.element.count
    return Expr(tree.VIEW, wanted, arg.at, [arg]) if fits else arg


def _viewed_type(context: Context, callee: Node) -> Type:
    name = callee.text
    if len(callee.template) != 1:
        raise Fault(callee.at, f"{name} takes one template argument: the type to view")
    at = callee.template[0].at
    type = resolve_type(context, callee.template[0])
    if not type.has(types.VIEWABLE):
        raise Fault(at, f"{name} needs a host-shareable type without atomics, not {type.name}")
    if name == "bufferArrayView" and type.has(types.FIXED_SIZE):
        raise Fault(at, f"{name} needs a type that ends in a runtime-sized array, not {type.name}")
    return type


def _bytes(context: Context, number: Expr, what: str) -> Expr:
    if not types.is_integer(number.type):
        raise Fault(number.at, f"the {what} of a view must be i32 or u32, not {number.type.name}")
    if number.kind != CONSTANT:
        return number
    if number.data < 0:
        raise Fault(number.at, f"the {what} of a view cannot be negative")
    return context.convert(number, types.U32)


def _check_constants(type: Type, numbers: list[Expr], buffer_size: int, at: int) -> None:
    offset = numbers[0].data if numbers[0].kind == CONSTANT else 0
    if offset % type.align:
        message = f"a view of {type.name} must start at a multiple of {type.align}, not {offset}"
        raise Fault(numbers[0].at, message)
    size = type.size
    if not type.has(types.FIXED_SIZE):
        start = type.fields[-1].offset if type.fields else 0
        stride = (type.fields[-1].type if type.fields else type).stride
        size = start + stride
        if len(numbers) == 2 and numbers[1].kind == CONSTANT:
            if numbers[1].data < size or (numbers[1].data - start) % stride:
                sizes = f"{size}, {size + stride}, {size + 2 * stride} or so on"
                raise Fault(numbers[1].at, f"the size of a view of {type.name} must be {sizes}")
            size = numbers[1].data
    if 0 < buffer_size < offset + size:
        raise Fault(at, f"this view needs {offset + size} bytes, but its buffer has {buffer_size}")
