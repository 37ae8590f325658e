"""Called functions. After its own parameters, each takes the globals that it needs."""

from __future__ import annotations

from nirpy.analysis.texture_uses import is_handle
from nirpy.formats.msl.emitter import Emitter
from nirpy.formats.msl.handles import Handle, handle_types
from nirpy.formats.msl.places import Place
from nirpy.formats.msl.resources import declare_resource
from nirpy.formats.msl.storage import address_space
from nirpy.formats.msl.syntax import SIMPLE, Expr, is_address, refuse, value_type, vector_name
from nirpy.formats.msl.usage import ends_unsized
from nirpy.ir import modes
from nirpy.ir.instructions import Call
from nirpy.ir.types import ARRAY, POINTER, UNSIZED
from nirpy.ir.values import Param, Value, Variable


def declare_parameters(emitter: Emitter) -> list[str]:
    found: list[str] = []
    for param in emitter.function.params:
        found += _declare_param(emitter, param)
    for variable in emitter.needs.variables:
        resource = emitter.module.bindings.resources.get(variable)
        if resource is not None:
            found += [f"{type} {name}" for type, name in declare_resource(emitter, resource)]
        else:
            place = declare_global(emitter, variable)
            is_input = variable.mode in (modes.SHADER_IN, modes.SYSTEM)
            const = "const " if is_input else ""
            found.append(f"{const}{place.space} {place.storage.name}& {place.text}")
    return found + ([f"constant uint* {emitter.sizes}"] if emitter.sizes else [])


def builtin_parameters(emitter: Emitter) -> list[str]:
    """Known only once the body is written."""
    emitter.module.function_builtins[emitter.function] = list(emitter.builtins)
    return [f"{vector_name(expr.type)} {expr.text}" for expr in emitter.builtins.values()]


def declare_global(emitter: Emitter, variable: Variable) -> Place:
    space = address_space(variable.mode)
    table = emitter.table
    storage = table.stored(variable.type) if space == "constant" else table.plain(variable.type)
    name = emitter.names.claim(variable.name or variable.type.name or variable.builtin, "global")
    place = emitter.places[variable] = Place(name, storage, space).accessed(variable.access)
    return place


def _declare_param(emitter: Emitter, param: Param) -> list[str]:
    name = emitter.names.claim(param.name, "arg")
    if is_handle(param.type):
        return _declare_handle(emitter, param, name)
    if param.type.kind != POINTER or is_address(param.type):
        emitter.values[param] = Expr(name, value_type(param.type), SIMPLE)
        return [f"{emitter.table.name(param.type)} {name}"]
    storage = emitter.table.pointee(param.type)
    place = Place(name, storage, address_space(param.type.space.modes)).accessed(param.access)
    emitter.places[param] = place
    found = [f"{place.space} {storage.name}{'*' if storage.is_unsized else '&'} {name}"]
    if ends_unsized(param.type.element):
        place.bytes = emitter.names.claim(f"{name}_bytes")
        found.append(f"uint {place.bytes}")
    return found


def _declare_handle(emitter: Emitter, param: Param, name: str) -> list[str]:
    whole = part = param.type.element if param.type.kind == POINTER else param.type
    count = 1
    while part.kind == ARRAY:
        if part.length == UNSIZED or part.length_spec is not None:
            refuse("an array of textures without a fixed length as an argument")
        count, part = count * part.length, part.element
    types = handle_types(whole, param, emitter.module.usage.textures)
    if whole.kind == ARRAY:
        types = [f"array<{type}, {count}>" for type in types]
    names = [name] + [emitter.names.claim(f"{name}_sampler") for _ in types[1:]]
    emitter.handles[param] = Handle(name, "".join(names[1:]), whole, param)
    return [f"{type} {name}" for type, name in zip(types, names)]


def write_call(emitter: Emitter, call: Call) -> None:
    module, callee = emitter.module, call.callee
    needs = module.usage.needs[callee]
    arguments: list[str] = []
    for param, value in zip(callee.params, call.srcs):
        arguments += _arguments(emitter, param, value)
    for variable in needs.variables:
        handle = emitter.handles.get(variable)
        arguments += handle.arguments() if handle else [emitter.places[variable].text]
    arguments += [emitter.sizes] if needs.measured else []
    arguments += [emitter.builtin(name).text for name in module.function_builtins[callee]]
    text = f"{module.function_names[callee]}({', '.join(arguments)})"
    emitter.perform(call, Expr(text, value_type(call.type)))


def _arguments(emitter: Emitter, param: Param, value: Value) -> list[str]:
    if is_handle(param.type):
        return emitter.handle(value).arguments()
    if param.type.kind != POINTER or is_address(param.type):
        return [emitter.typed(value, param.type).text]
    storage, space = emitter.table.pointee(param.type), address_space(param.type.space.modes)
    place = emitter.place(value)
    if param.type.space.modes == modes.SHADER_IN:
        place = emitter.cast(place, storage, space)  # drops the const
    place = emitter.viewed(place, storage, space)
    if not ends_unsized(param.type.element):
        return [place.lvalue]
    return [
        place.lvalue,
        place.bytes or refuse("a pointer, chosen at run time, to an array without a fixed length"),
    ]
