"""Buffers, textures and samplers as parameters: of an entry point, and of what it calls."""

from __future__ import annotations

from nirpy.analysis.texture_uses import WRITTEN
from nirpy.formats.msl.bindings import Resource
from nirpy.formats.msl.emitter import Emitter, Module
from nirpy.formats.msl.handles import Handle, handle_types
from nirpy.formats.msl.names import member_namer
from nirpy.formats.msl.places import Place
from nirpy.formats.msl.syntax import SUM, Expr, Line, braced, text_of
from nirpy.ir import modes
from nirpy.ir.types import without_arrays
from nirpy.ir.values import Variable


def buffer_space(variable: Variable) -> str:
    if variable.mode != modes.SSBO:
        return "constant"
    block = without_arrays(variable.type)
    accesses = [variable.access | member.access for member in block.members] or [variable.access]
    return "const device" if all([access & modes.READ_ONLY for access in accesses]) else "device"


def element_types(module: Module, resource: Resource) -> list[str]:
    """The MSL type behind each of a resource's slots; for a buffer, a pointer."""
    if not resource.is_buffer:
        return handle_types(resource.type, resource.variable, module.usage.textures)
    return [f"{buffer_space(resource.variable)} {module.table.stored(resource.type).name}*"]


def _whole_type(resource: Resource, element: str) -> str:
    if resource.is_table:
        return f"const device nirpy::descriptor<{element}>*"
    return f"array<{element}, {resource.count}>" if resource.is_array else element


def buffer_place(emitter: Emitter, variable: Variable, text: str, index: Expr | None) -> Place:
    resource = emitter.module.bindings.resources[variable]
    place = Place(text, emitter.table.stored(resource.type), buffer_space(variable))
    size = resource.first_view.size
    if size is not None and variable in emitter.needs.measured:
        step = "" if index is None else f" + {index.within(SUM - 1)}"
        place.bytes = f"{emitter.sizes}[{size.index}{step}]"
    # Metal takes buffer arguments to be apart, but keeps volatile accesses in order.
    return place.accessed(variable.access | (modes.VOLATILE if resource.may_alias else 0))


def declare_resource(emitter: Emitter, resource: Resource) -> list[tuple[str, str]]:
    """Name a resource in a function. Gives the type and name of each parameter that passes it."""
    module, variable = emitter.module, resource.variable
    elements = element_types(module, resource)
    name = emitter.names.claim(resource.name, "resource")
    if resource.is_buffer and not resource.is_array:
        place = emitter.places[variable] = buffer_place(emitter, variable, name, None)
        return [(elements[0] if place.storage.is_unsized else elements[0][:-1] + "&", name)]
    names = [name] + [emitter.names.claim(f"{name}_sampler") for _ in elements[1:]]
    handle = Handle(name, "".join(names[1:]), variable.type, variable)
    handle.suffix = ".value" if resource.is_table else ""
    emitter.handles[variable] = handle
    wholes = [_whole_type(resource, element) for element in elements]
    if resource.is_array and not resource.is_table:
        holder = "constant" if module.bindings.argument_buffers else "thread const"
        wholes = [f"{holder} {whole}&" for whole in wholes]
    return list(zip(wholes, names))


def bind_resources(emitter: Emitter, is_ordered: bool) -> list[str]:
    """The resource parameters of an entry point. Statements give the names that are not those.

    `is_ordered` puts what can be written into a raster order group.
    """
    bindings = emitter.module.bindings
    parameters: list[str] = []
    groups: dict[int, str] = {}
    views: dict[Resource, str] = {}
    for variable, resource in bindings.resources.items():
        if variable not in emitter.needs.variables:
            continue
        declared = declare_resource(emitter, resource)
        if bindings.argument_buffers:
            if resource.group not in groups:
                struct = _argument_struct(emitter.module, resource.group, is_ordered)[0]
                name = groups[resource.group] = emitter.names.claim(f"group{resource.group}")
                index = bindings.groups[resource.group].index
                parameters.append(f"constant {struct}& {name} [[buffer({index})]]")
            _bind_members(emitter, resource, declared, groups[resource.group])
        elif resource.first_view in views:
            _bind_view(emitter, declared[0], views[resource.first_view])
        else:
            parameters += _bind_directly(emitter, resource, declared, is_ordered)
            views[resource.first_view] = ("&" if declared[0][0][-1] == "&" else "") + declared[0][1]
    return parameters


def _bind_view(emitter: Emitter, declared: tuple[str, str], pointer: str) -> None:
    type, name = declared
    emitter.emit(f"{type} {name} = {'*' if type[-1] == '&' else ''}({type[:-1]}*){pointer};")


def _order(module: Module, resource: Resource, is_ordered: bool) -> str:
    variable = resource.variable
    is_shared = variable.mode == modes.SSBO or module.usage.textures.of(variable) & WRITTEN
    return ", raster_order_group(0)" if is_ordered and is_shared else ""


def _bind_directly(
    emitter: Emitter, resource: Resource, declared: list[tuple[str, str]], is_ordered: bool
) -> list[str]:
    parameters: list[str] = []
    order = _order(emitter.module, resource, is_ordered)
    elements = element_types(emitter.module, resource)
    for slot, element, (type, name) in zip(resource.first_view.slots, elements, declared):
        if resource.is_array:
            type = _whole_type(resource, element)
        if resource.is_buffer and resource.is_array and not resource.is_table:
            parts = [emitter.names.claim(f"{name}_{n}") for n in range(resource.count)]
            for index, part in enumerate(parts, slot.index):
                parameters.append(f"{element} {part} [[buffer({index}){order}]]")
            emitter.emit(f"{type} {name} = {{{', '.join(parts)}}};")
        else:
            parameters.append(f"{type} {name} [[{slot.table}({slot.index}){order}]]")
    return parameters


def _bind_members(
    emitter: Emitter, resource: Resource, declared: list[tuple[str, str]], group: str
) -> None:
    members = emitter.module.argument_structs[resource.group][1]
    for slot, (type, name) in zip(resource.first_view.slots, declared):
        member = f"{group}.{members[slot.index]}"
        if resource.first_view is not resource:
            _bind_view(emitter, (type, name), member)
        else:
            is_pointer = resource.is_buffer and not resource.is_array and type[-1] == "&"
            emitter.emit(f"{type} {name} = {'*' if is_pointer else ''}{member};")


def _argument_struct(module: Module, group: int, is_ordered: bool) -> tuple[str, dict[int, str]]:
    found = module.argument_structs.get(group)
    if found is not None:
        return found
    resources = [r for r in module.bindings.resources.values() if r.group == group]
    names = member_namer([module.table.stored(r.type).name for r in resources if r.is_buffer])
    members: dict[int, str] = {}
    lines: dict[int, str] = {}
    for resource in resources:
        for slot, element in zip(resource.slots, element_types(module, resource)):
            suffix = "_sampler" if slot.key == "sampler_id" else ""
            name = members[slot.index] = names.claim(resource.name + suffix, "resource")
            attributes = f"id({slot.index}){_order(module, resource, is_ordered)}"
            lines[slot.index] = f"{_whole_type(resource, element)} {name} [[{attributes}]];"
    struct = module.names.claim(f"Group{group}")
    ordered: list[Line] = [lines[index] for index in sorted(lines)]
    module.definitions.append(text_of(braced(f"struct {struct}", ordered, ";")))
    found = module.argument_structs[group] = (struct, members)
    return found
