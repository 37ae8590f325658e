"""Checks the declarations of a module, each after all that it mentions."""

from __future__ import annotations

from typing import Final

from nirpy.errors import LimitError, UnsupportedError
from nirpy.formats.wgsl import types
from nirpy.formats.wgsl.check import attributes, expressions, interface, statements, type_names
from nirpy.formats.wgsl.check.attributes import PORT_ATTRIBUTES
from nirpy.formats.wgsl.check.context import Context, require_override
from nirpy.formats.wgsl.check.type_names import positive_count
from nirpy.formats.wgsl.source import Fault
from nirpy.formats.wgsl.syntax import Node, Unit
from nirpy.formats.wgsl.tree import CONSTANT, Data, Expr, Module, Routine, Symbol, constant

MAX_PARAMETERS: Final = 255
MAX_MEMBERS: Final = 16383  # SPIR-V's limit

_EXTENSIONS: Final = {
    "enable": (
        "f16",
        "clip_distances",
        "dual_source_blending",
        "primitive_index",
        "subgroups",
        "subgroup_size_control",
    ),
    "requires": (
        "readonly_and_readwrite_storage_textures",
        "packed_4x8_integer_dot_product",
        "unrestricted_pointer_parameters",
        "pointer_composite_access",
        "texture_and_sampler_let",
        "texture_formats_tier1",
        "immediate_address_space",
        "subgroup_id",
        "subgroup_uniformity",
        "linear_indexing",
        "fragment_depth",
        "swizzle_assignment",
        "buffer_view",
        "uniform_buffer_standard_layout",
    ),
}
_STAGES: Final = ("vertex", "fragment", "compute")


def check_module(unit: Unit, budget: int, given: dict[str, Data]) -> Module:
    """`budget` bounds the work of following each entry point through all that it uses.

    `given` has the values that the user gave to overrides, by name.
    """
    context = Context(given, expressions.value)
    _directives(context, unit.directives)
    overrides: dict[int, Symbol] = {}
    for node in _in_dependency_order(context, unit):
        symbol = node.symbol
        context.routine = Routine()
        if symbol is None:
            attributes.gather(node, (), "const_assert")
            statements.check_assertion(context, node)
            continue
        symbol.order = len(context.module.symbols)
        context.module.symbols.append(symbol)
        _declaration(context, node, symbol)
        if symbol.id >= 0 and overrides.setdefault(symbol.id, symbol) is not symbol:
            raise Fault(node.at, f"@id({symbol.id}) is taken by `{overrides[symbol.id].name}`")
        if symbol.routine is not None:
            interface.shorten_mentions(symbol)
        if context.routine.stage:
            budget -= interface.check_uses(symbol, context.routine)
            if budget < 0:
                raise Fault(
                    node.at,
                    "too many entry points share too much code to be checked: split the module",
                    LimitError,
                )
    _number_overrides([symbol for symbol in context.module.symbols if symbol.kind == "override"])
    return context.module


def _number_overrides(symbols: list[Symbol]) -> None:
    """Those without @id get the lowest free numbers, in the order of the text."""
    taken = {symbol.id for symbol in symbols}
    free = 0
    for symbol in sorted(symbols, key=lambda symbol: symbol.at):
        while symbol.id < 0:
            if free not in taken:
                symbol.id = free
            free += 1


def _directives(context: Context, directives: list[Node]) -> None:
    severities: dict[str, str] = {}
    for directive in directives:
        if directive.kind == "diagnostic":
            severity, rule = directive.parts[0].text, directive.parts[1].text
            if severities.setdefault(rule, severity) != severity:
                raise Fault(directive.at, f"conflicting severities for the diagnostic `{rule}`")
            continue
        known = _EXTENSIONS[directive.kind]
        for word in directive.parts:
            if word.text not in known:
                message = f"unsupported extension `{word.text}`: nirpy has {', '.join(known)}"
                raise Fault(word.at, message, UnsupportedError)
            context.module.extensions.add(word.text)


def _in_dependency_order(context: Context, unit: Unit) -> list[Node]:
    nodes: dict[Symbol, Node] = {}
    for node in unit.declarations:
        if node.symbol is not None:
            if context.globals.setdefault(node.text, node.symbol) is not node.symbol:
                raise Fault(node.at, f"`{node.text}` is already declared in this module")
            nodes[node.symbol] = node
    for node, names in zip(unit.declarations, unit.mentions):
        if node.symbol is not None:
            seen: set[Symbol] = set()
            for name in names:
                found = context.globals.get(name.text)
                if found is not None and found not in seen:
                    seen.add(found)
                    node.symbol.mentions.append(found)
    order: list[Node] = []
    visited: dict[Symbol, int] = {}  # how many of its mentions have been followed
    done: set[Symbol] = set()
    for root in nodes:
        path = [] if root in done else [root]
        while path:
            symbol = path[-1]
            index = visited.get(symbol, 0)
            visited[symbol] = index + 1
            if index == len(symbol.mentions):
                done.add(path.pop())
                order.append(nodes[symbol])
            elif symbol.mentions[index] not in visited:
                path.append(symbol.mentions[index])
            elif symbol.mentions[index] not in done:
                raise _cycle(path[path.index(symbol.mentions[index]) :])
    return order + [node for node in unit.declarations if node.symbol is None]


def _cycle(symbols: list[Symbol]) -> Fault:
    first = symbols[0]
    names = [symbol.name for symbol in symbols[:8]] + ["..."] * (len(symbols) > 8) + [first.name]
    what = "is recursive" if first.kind == "fn" else "is defined in terms of itself"
    return Fault(first.at, f"`{first.name}` {what}: {' -> '.join(names)}")


def _declaration(context: Context, node: Node, symbol: Symbol) -> None:
    if node.kind == "fn":
        _function(context, node, symbol)
    elif node.kind == "var":
        _variable(context, node, symbol)
    elif node.kind == "override":
        _override(context, node, symbol)
    else:
        attributes.gather(node, (), f"`{node.kind}`")
        if node.kind == "struct":
            symbol.type = _struct(context, node)
        else:
            statements.initialize(context, node)


def _annotation(context: Context, node: Node) -> types.Type:
    assert node.annotation is not None
    return type_names.resolve_type(context, node.annotation)


def _struct(context: Context, node: Node) -> types.Type:
    if not node.parts:
        raise Fault(node.at, "a struct needs at least one member")
    if len(node.parts) > MAX_MEMBERS:
        raise Fault(node.at, f"a struct is limited to {MAX_MEMBERS} members", LimitError)
    made = types.new_struct(node.text)
    for member in node.parts:
        if member.text in made.field_index:
            raise Fault(member.at, f"`{member.text}` is already a member of {node.text}")
        type = _annotation(context, member)
        if type.is_runtime_array and member is not node.parts[-1]:
            raise Fault(member.at, "a runtime-sized array must be the last member")
        if not type.is_runtime_array and not type.has(types.PLAIN | types.FIXED_SIZE):
            raise Fault(member.at, f"a member must be plain data of a fixed size, not {type.name}")
        _add_member(context, made, member, type)
    types.finish_struct(made)
    return type_names.within_limits(made, node.at)


def _add_member(context: Context, owner: types.Type, node: Node, type: types.Type) -> None:
    found = attributes.gather(node, PORT_ATTRIBUTES + ("align", "size", "blend_src"), "a member")
    align = attributes.number(context, found.get("align"))
    size = attributes.number(context, found.get("size"))
    if align >= 0 and (align < type.align or align & (align - 1)):
        message = f"@align of {type.name} must be a power of two, and at least {type.align}"
        raise Fault(found["align"].at, message)
    if size >= 0 and type.is_runtime_array:
        raise Fault(found["size"].at, "@size is not allowed on a runtime-sized array")
    if 0 <= size < type.size:
        raise Fault(found["size"].at, f"@size of {type.name} must be at least {type.size}")
    field = types.Field(node.text, type, node.at)
    field.port = interface.read_port(context, found, type, node.at)
    types.add_field(owner, field, max(align, type.align), max(size, type.size))


def _override(context: Context, node: Node, symbol: Symbol) -> None:
    found = attributes.gather(node, ("id",), "an override")
    symbol.id = attributes.number(context, found.get("id"), 65535)
    if symbol.name in context.given:
        statements.initialize(context, node)  # for the type alone
        symbol.value = constant(symbol.type, context.given[symbol.name], node.at)
        symbol.is_fixed = True
        return
    symbol.value = context.with_given_values(statements.initialize, node)
    if symbol.type.kind != types.SCALAR:
        raise Fault(node.at, f"an override must be a scalar, not {symbol.type.name}")
    if symbol.value is not None:
        require_override(symbol.value, f"the initializer of `{node.text}`")


def _variable(context: Context, node: Node, symbol: Symbol) -> None:
    found = attributes.gather(node, ("group", "binding"), "a variable")
    symbol.value = statements.initialize(context, node)
    if node.template:
        space, access = type_names.space_and_access(context, node.template[0], node.template[1:])
        symbol.space, symbol.access = space, access
        if space == "function":
            raise Fault(node.at, "the function address space is for variables inside functions")
        type_names.check_storable(symbol.type, space, node.at)
    elif symbol.type.is_handle:
        symbol.space = "handle"
    else:
        raise Fault(node.at, f"`{node.text}` needs an address space, as in var<private>")
    if symbol.space == "uniform" and type_names.needs_standard_layout(context, symbol.type):
        context.module.needs_standard_layout = True
    if symbol.value is not None:
        if symbol.space != "private":
            raise Fault(node.at, f"`{node.text}` cannot have an initializer: it is not private")
        require_override(symbol.value, f"the initializer of `{node.text}`")
    is_resource = symbol.space in ("uniform", "storage", "handle")
    if is_resource and len(found) < 2:
        raise Fault(node.at, f"the resource `{node.text}` needs both @group and @binding")
    if found and not is_resource:
        raise Fault(node.at, f"`{node.text}` takes no @group or @binding: it is {symbol.space}")
    symbol.group = attributes.number(context, found.get("group"))
    symbol.binding = attributes.number(context, found.get("binding"))


def _function(context: Context, node: Node, symbol: Symbol) -> None:
    routine = symbol.routine = context.routine
    allowed = _STAGES + ("workgroup_size", "subgroup_size", "must_use", "diagnostic")
    found = attributes.gather(node, allowed, "a function")
    stages = [stage for stage in _STAGES if stage in found]
    if len(stages) > 1:
        raise Fault(node.at, f"`{node.text}` has more than one stage: {', '.join(stages)}")
    routine.stage, routine.must_use = "".join(stages), "must_use" in found
    if ("compute" in found) != ("workgroup_size" in found):
        raise Fault(node.at, "@compute and @workgroup_size must be used together")
    if "workgroup_size" in found:
        routine.workgroup_size = _workgroup_size(context, found["workgroup_size"])
    if "subgroup_size" in found:
        routine.subgroup_size = _subgroup_size(context, found["subgroup_size"])
    if len(node.parts) - 1 > MAX_PARAMETERS:
        raise Fault(node.at, f"a function is limited to {MAX_PARAMETERS} parameters", LimitError)
    for param in node.parts[:-1]:
        routine.params.append(_parameter(context, param))
    if node.annotation is not None:
        symbol.type = _annotation(context, node)
        if not symbol.type.has(types.CONSTRUCTIBLE):
            message = f"a function cannot return {symbol.type.name}, which is not constructible"
            raise Fault(node.annotation.at, message)
        _read_port(context, node.annotation, symbol, "result")
    elif routine.must_use:
        raise Fault(node.at, "@must_use needs a function that returns a value")
    if routine.stage:
        interface.check_signature(symbol, routine)
    routine.body = statements.check_body(context, symbol, node.parts[-1])


def _parameter(context: Context, node: Node) -> Symbol:
    symbol = node.symbol
    assert symbol is not None
    type = symbol.type = _annotation(context, node)
    if not (type.has(types.CONSTRUCTIBLE) or type.kind == types.POINTER or type.is_handle):
        raise Fault(node.at, f"a parameter cannot be {type.name}, which is not constructible")
    _read_port(context, node, symbol, "parameter")
    return symbol


def _read_port(context: Context, node: Node, symbol: Symbol, what: str) -> None:
    # wgpu lets an ordinary function keep these, as one does that was an entry point before.
    found = attributes.gather(node, PORT_ATTRIBUTES, f"a {what}")
    symbol.port = interface.read_port(context, found, symbol.type, node.at)


def _subgroup_size(context: Context, attribute: Node) -> Expr:
    context.require_extension("subgroup_size_control", "@subgroup_size", attribute.at)
    if context.routine.stage != "compute":
        raise Fault(attribute.at, "@subgroup_size is only for compute entry points")
    size = context.with_given_values(expressions.value, attribute.parts[0])
    size = require_override(size, "a subgroup size")
    if not types.is_integer(size.type):
        raise Fault(size.at, f"a subgroup size must be an integer, not {size.type.name}")
    if size.kind == CONSTANT:
        if size.data <= 0 or size.data & (size.data - 1):
            raise Fault(size.at, f"a subgroup size must be a power of two, not {size.data}")
        width = context.routine.workgroup_size[0]
        if width.kind == CONSTANT and width.data % size.data:
            raise Fault(width.at, f"the workgroup's width must be a multiple of {size.data}")
    return size


def _workgroup_size(context: Context, attribute: Node) -> list[Expr]:
    sizes: list[Expr] = []
    for part in attribute.parts:
        size = positive_count(context, part, "a workgroup size")
        sizes.append(context.convert(size, types.U32) if size.kind == CONSTANT else size)
    return sizes + [constant(types.U32, 1, attribute.at)] * (3 - len(sizes))
