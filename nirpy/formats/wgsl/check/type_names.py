"""Turns the spelling of a type into a Type, and says where each type may be stored."""

from __future__ import annotations

from typing import Final

from nirpy.errors import LimitError
from nirpy.formats.wgsl import types
from nirpy.formats.wgsl.check.context import Context, require_override
from nirpy.formats.wgsl.source import Fault
from nirpy.formats.wgsl.syntax import Node
from nirpy.formats.wgsl.texture_table import FAMILIES, FORMATS
from nirpy.formats.wgsl.tree import CONSTANT, Expr
from nirpy.formats.wgsl.types import ARRAY, F16, F32, SCALAR, SCALARS, STRUCT, Type
from nirpy.ir.layout import round_up
from nirpy.limits import MAX_TYPE_DEPTH

MAX_TYPE_BYTES: Final = (1 << 31) - 1


SHAPES: Final = {
    (f"vec{rows}" if columns == 1 else f"mat{columns}x{rows}"): (columns, rows)
    for columns in (1, 2, 3, 4)
    for rows in (2, 3, 4)
}


def _simple_types() -> dict[str, Type]:
    named = [SCALARS[letter] for letter in "biufh"]
    table = {type.name: type for type in named + [types.PLAIN_SAMPLER, types.COMPARISON_SAMPLER]}
    for name, (columns, rows) in SHAPES.items():
        for letter in "iufh" if columns == 1 else "fh":
            table[name + letter] = types.matrix(SCALARS[letter], columns, rows)
    return table


_SIMPLE: Final = _simple_types()
TYPE_NAMES: Final = frozenset(
    [*_SIMPLE, *SHAPES, "array", "atomic", "buffer", "ptr"]
    + [f"texture_{name}" for name in FAMILIES]
)
_HOST_SPACES: Final = ("uniform", "storage", "immediate")
_BUFFER_SPACES: Final = ("storage", "uniform", "workgroup")
_SPACES: Final = ("function", "private", "workgroup", *_HOST_SPACES)
_ACCESSES: Final = ("read", "write", "read_write")


def resolve_type(context: Context, node: Node) -> Type:
    if node.kind != "name":
        raise Fault(node.at, "expected a type")
    name, symbol = node.text, context.lookup(node)
    if symbol is not None:
        if symbol.kind != "struct" and symbol.kind != "alias":
            raise Fault(node.at, f"`{name}` is a {symbol.kind}, not a type")
        _arguments(node, 0, 0)
        return symbol.type
    if name in _SIMPLE:
        _arguments(node, 0, 0)
        if _SIMPLE[name].scalar is F16:
            context.require_extension("f16", name, node.at)
        return _SIMPLE[name]
    if name in SHAPES:
        columns, rows = SHAPES[name]
        scalar = _scalar_argument(context, node, "biufh" if columns == 1 else "fh")
        return types.matrix(scalar, columns, rows)
    if name == "array":
        return _array(context, node)
    if name == "buffer":
        return _buffer(context, node)
    if name == "atomic":
        return context.types.atomic(_scalar_argument(context, node, "iu"))
    if name == "ptr":
        return _pointer(context, node)
    if name in TYPE_NAMES:
        return _texture(context, node)
    raise Fault(node.at, f"unknown type `{name}`")


def _arguments(node: Node, least: int, most: int) -> list[Node]:
    if not least <= len(node.template) <= most:
        count = f"{least} or {most}" if least < most else str(most or "no")
        raise Fault(node.at, f"`{node.text}` takes {count} template argument{'s' * (most != 1)}")
    return node.template


def _scalar_argument(context: Context, node: Node, letters: str) -> Type:
    argument = _arguments(node, 1, 1)[0]
    scalar = resolve_type(context, argument)
    if scalar.kind != SCALAR or scalar.letter not in letters:
        choices = " or ".join([SCALARS[letter].name for letter in letters])
        raise Fault(argument.at, f"`{node.text}` holds {choices}, not {scalar.name}")
    return scalar


def _enumerant(context: Context, node: Node, what: str, choices: tuple[str, ...]) -> str:
    if node.kind != "name" or node.template or node.text not in choices:
        raise Fault(node.at, f"expected {what}: {', '.join(choices)}")
    if context.lookup(node) is not None:
        raise Fault(node.at, f"expected {what}, but a declaration hides `{node.text}`")
    return node.text


def space_and_access(context: Context, space: Node, rest: list[Node]) -> tuple[str, str]:
    name = _enumerant(context, space, "an address space", _SPACES)
    if not rest:
        return name, "read" if name in _HOST_SPACES else "read_write"
    if name != "storage":
        raise Fault(rest[0].at, "only the storage address space takes an access mode")
    if len(rest) > 1:
        raise Fault(rest[1].at, "nothing may follow the access mode")
    return name, _enumerant(context, rest[0], "an access mode", ("read", "read_write"))


def _pointer(context: Context, node: Node) -> Type:
    arguments = _arguments(node, 2, 3)
    space, access = space_and_access(context, arguments[0], arguments[2:])
    stored = resolve_type(context, arguments[1])
    # A view, or a buffer that has lost its size, can be where no such variable can.
    may_be_view = stored.kind == types.BUFFER or stored.has(types.VIEWABLE)
    if not (may_be_view and space in _BUFFER_SPACES and stored.count_override is None):
        check_storable(stored, space, arguments[1].at)
    return context.types.view(types.POINTER, space, stored, access)


def _texture(context: Context, node: Node) -> Type:
    name = node.text.removeprefix("texture_")
    if FAMILIES[name].is_storage:
        arguments = _arguments(node, 2, 2)
        format = _enumerant(context, arguments[0], "a texel format", tuple(FORMATS))
        access = _enumerant(context, arguments[1], "an access mode", _ACCESSES)
        return context.types.texture(name, SCALARS[FORMATS[format][0]], format, access)
    if FAMILIES[name].is_depth or name == "external":
        _arguments(node, 0, 0)
        return context.types.texture(name, F32)
    return context.types.texture(name, _scalar_argument(context, node, "fiu"))


def _array(context: Context, node: Node) -> Type:
    arguments = _arguments(node, 1, 2)
    element = resolve_type(context, arguments[0])
    if not element.has(types.PLAIN | types.FIXED_SIZE):
        message = f"an array element must be plain data of a fixed size, not {element.name}"
        raise Fault(arguments[0].at, message)
    if len(arguments) == 1:
        return within_limits(context.types.array(element, 0), node.at)
    count = positive_count(context, arguments[1], "the length of an array")
    if count.kind != CONSTANT:
        return within_limits(context.types.override_array(element, count), node.at)
    return within_limits(context.types.array(element, count.data), node.at)


def _buffer(context: Context, node: Node) -> Type:
    if not _arguments(node, 0, 1):
        return context.types.buffer(0)
    size = positive_count(context, node.template[0], "the size of a buffer")
    if size.kind != CONSTANT:
        return context.types.buffer(0, size)
    unit = 2 if "f16" in context.module.extensions else 4
    if size.data % unit:
        raise Fault(size.at, f"the size of a buffer must be a multiple of {unit}, not {size.data}")
    return within_limits(context.types.buffer(size.data), node.at)


def positive_count(context: Context, node: Node, what: str) -> Expr:
    count = require_override(context.with_given_values(context.check_value, node), what)
    if not types.is_integer(count.type):
        raise Fault(count.at, f"{what} must be an integer, not {count.type.name}")
    if count.kind == CONSTANT and count.data <= 0:
        raise Fault(count.at, f"{what} must be positive, not {count.data}")
    return count


def within_limits(type: Type, at: int) -> Type:
    # The block around a buffer adds a level in the IR.
    if type.depth > MAX_TYPE_DEPTH - 1:
        raise Fault(at, f"types nest deeper than the limit of {MAX_TYPE_DEPTH - 1}", LimitError)
    if type.size > MAX_TYPE_BYTES:
        raise Fault(at, f"this type takes {type.size} bytes, past the limit of 2 GiB", LimitError)
    return type


def check_storable(type: Type, space: str, at: int) -> None:
    reason = ""
    if type.is_handle:
        reason = "textures and samplers are declared at module scope, with no address space"
    elif type.kind == types.BUFFER:
        if space not in _BUFFER_SPACES:
            reason = "a buffer belongs in storage, uniform or workgroup memory"
        elif type.count_override is not None and space != "workgroup":
            reason = "an override may size only a workgroup buffer"
        elif type.count_override is None and not type.count and space != "storage":
            reason = "it needs a size there, as in buffer<256>"
    elif not type.has(types.PLAIN) and type.count_override is None:
        reason = "a pointer cannot be stored"
    elif type.count_override is not None and space != "workgroup":
        reason = "an override may size only a workgroup array"
    elif not type.has(types.WITHOUT_ATOMICS) and space != "workgroup" and space != "storage":
        reason = "atomics belong in workgroup or storage memory"
    elif not type.has(types.FIXED_SIZE) and type.count_override is None and space != "storage":
        reason = "a runtime-sized array belongs in a storage buffer"
    elif space in _HOST_SPACES and not type.has(types.HOST_SHAREABLE):
        reason = "bool is not host-shareable"
    if reason:
        raise Fault(at, f"{type.name} cannot be in the {space} address space: {reason}")


def needs_standard_layout(context: Context, type: Type) -> bool:
    """Does it break the older rule for uniform buffers, where arrays and structs start, and step,
    at multiples of 16 bytes? A type that was asked about before gives False.
    """
    if type in context.seen_in_uniform:
        return False
    context.seen_in_uniform.add(type)
    if type.kind == ARRAY:
        return type.stride % 16 != 0 or needs_standard_layout(context, type.element)
    free = 0
    for field in type.fields:
        is_nested = field.type.kind == ARRAY or field.type.kind == STRUCT
        if field.offset < free or (is_nested and field.offset % 16):
            return True
        if field.type.kind == STRUCT:
            free = field.offset + round_up(field.type.size, 16)
        if needs_standard_layout(context, field.type):
            return True
    return False
