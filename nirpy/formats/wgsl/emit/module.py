"""Emits the variables and functions of a module."""

from __future__ import annotations

from typing import Final

from nirpy.formats.wgsl import types as wgsl
from nirpy.formats.wgsl.emit import overrides, windows
from nirpy.formats.wgsl.emit.context import Emitter, ModuleState, PointerShape, Reference, Window
from nirpy.formats.wgsl.emit.entry_points import emit_entry_point
from nirpy.formats.wgsl.emit.expressions import is_place
from nirpy.formats.wgsl.emit.statements import function_body
from nirpy.formats.wgsl.source import SourceText
from nirpy.formats.wgsl.tree import CONSTANT, Module, Symbol
from nirpy.ir import host, modes, types
from nirpy.ir.shader import Shader
from nirpy.ir.values import Declaration, Value, Variable

_MODES: Final = {
    "private": modes.SHADER_TEMP,
    "workgroup": modes.SHARED,
    "uniform": modes.UBO,
    "storage": modes.SSBO,
    "immediate": modes.PUSH_CONST,
    "handle": modes.UNIFORM,
}
_ACCESS: Final = {"read": modes.READ_ONLY, "write": modes.WRITE_ONLY}


def emit_module(
    module: Module, source: SourceText, bounds_checks: bool, robust_access: bool, budget: int
) -> Shader:
    state = ModuleState(source, bounds_checks, robust_access, budget)
    shader = state.shader
    shader.target.limit_to_vulkan()
    if "f16" in module.extensions:
        shader.target.float_sizes = (16, 32)
    if bounds_checks:
        host.ask_for_loop_guards(shader)
    if module.needs_standard_layout:
        host.ask_for_standard_layout(shader)
    stages = [symbol.routine.stage for symbol in module.symbols if symbol.routine is not None]
    is_sole_compute = stages.count("compute") == 1
    is_library = not any(stages)
    used = {s for user in module.symbols if user.routine is not None for s in user.routine.reaches}
    for symbol in module.symbols:
        if symbol.kind == "var" and symbol.type.kind == wgsl.BUFFER:
            _buffer(state, symbol, module)
        elif symbol.kind == "var":
            _variable(state, symbol, symbol.type, module.barriers)
        elif symbol.kind == "override":
            _override(state, symbol, is_library or symbol in used, is_library)
        elif symbol.routine is not None and symbol.routine.stage:
            emit_entry_point(state, symbol, is_sole_compute)
        elif symbol.routine is not None:
            _request_plain_instance(state, symbol)
        while state.unwritten:
            _function(state, *state.unwritten.pop())
    _order_functions(state)
    return shader


def _override(state: ModuleState, symbol: Symbol, is_used: bool, is_library: bool) -> None:
    overrides.declare_override(state, symbol, is_used)
    # A library has no entry point that could compute a derived override.
    if symbol in state.twins and not (is_library and overrides.declare_derived(state, symbol)):
        _private(state, symbol)


def _add_variable(
    state: ModuleState, symbol: Symbol, space: str, type: types.Type, stored: wgsl.Type
) -> Variable:
    made = Variable(symbol.name, type, types.space(_MODES[space]))
    state.shader.variables.append(made)
    state.places[symbol] = Reference(made, space, stored)
    return made


def _private(state: ModuleState, symbol: Symbol) -> None:
    type, first = state.types.plain(symbol.type), symbol.value
    made = _add_variable(state, symbol, "private", type, symbol.type)
    if first is None:
        made.initializer = state.shader.zero(type)
    elif first.kind == CONSTANT:
        made.initializer = state.types.constant(symbol.type, first.data)
    else:
        state.set_at_entry.add(symbol)


def _array_of(state: ModuleState, element: wgsl.Type, length: Value) -> types.Type:
    default = state.defaults.value(length)[0] if state.defaults.is_known(length) else None
    declared = length if isinstance(length, Declaration) else None
    return types.array(state.types.plain(element), default or 1, 0, declared)


def _buffer(state: ModuleState, symbol: Symbol, module: Module) -> None:
    space, type, table = symbol.space, symbol.type, wgsl.TypeTable()
    is_written_as_f16 = symbol.access == "read_write" and space in module.f16_view_spaces
    cell = windows.cell_type(type, space, is_written_as_f16)
    if type.count_override is None:
        _variable(state, symbol, table.array(cell, type.count // cell.size), module.barriers)
    else:
        size = state.buffer_sizes[symbol] = overrides.size(state, type.count_override)
        stored = _array_of(state, cell, overrides.quotient(state, size, cell.size))
        _add_variable(state, symbol, space, stored, table.override_array(cell, type.count_override))
    if type.count:
        state.buffer_sizes[symbol] = state.shader.integer(type.count, types.U32)
    if space == "uniform" and cell.kind == wgsl.SCALAR and not module.needs_standard_layout:
        module.needs_standard_layout = True
        host.ask_for_standard_layout(state.shader)
    state.cells[state.places[symbol].root] = state.places[symbol]


def _variable(state: ModuleState, symbol: Symbol, type: wgsl.Type, barriers: set[str]) -> None:
    space = symbol.space
    if space == "private":
        _private(state, symbol)
        return
    if space == "workgroup":
        if type.count_override is None:
            stored = state.types.plain(type)
        else:
            stored = _array_of(state, type.element, overrides.size(state, type.count_override))
        _add_variable(state, symbol, space, stored, type)
        return
    if space == "handle":
        made = _add_variable(state, symbol, space, state.types.plain(type), type)
    elif type.kind == wgsl.STRUCT:
        made = _add_variable(state, symbol, space, state.types.block(type, space), type)
    else:
        block = wgsl.new_struct(f"{symbol.name}_block")
        wgsl.add_field(block, wgsl.Field(symbol.name, type), type.align, type.size)
        made = _add_variable(state, symbol, space, state.types.block(block, space), block)
        state.places[symbol] = state.places[symbol].part(0)
    access = symbol.access if space == "storage" else type.access
    made.descriptor_set, made.binding = symbol.group, symbol.binding
    made.access = modes.RESTRICT | _ACCESS.get(access, 0)
    # Under Vulkan's older memory model, a barrier shows other invocations only coherent writes.
    barrier = "storageBarrier" if space == "storage" else "textureBarrier"
    if access == "read_write" and barrier in barriers:
        made.access |= modes.COHERENT


def _request_plain_instance(state: ModuleState, symbol: Symbol) -> None:
    """Keep a function that nothing calls, unless it must know a variable of the module."""
    assert symbol.routine is not None
    shapes: list[PointerShape] = []
    for param in symbol.routine.params:
        if is_place(param.type):
            if param.type.space != "function":
                return
            shapes.append((None, "function", param.type.element, ()))
    state.instance(symbol, tuple(shapes))


def _function(state: ModuleState, symbol: Symbol, shapes: tuple[PointerShape, ...]) -> None:
    routine = symbol.routine
    assert routine is not None
    function = state.instances[symbol, shapes]
    emitter = Emitter(state, function, symbol.at)
    remaining = list(reversed(shapes))
    for param in routine.params:
        if is_place(param.type):
            emitter.places[param] = _pointer_parameter(emitter, param.name, remaining.pop())
        else:
            emitter.values[param] = function.add_param(state.types.plain(param.type), param.name)
    function_body(emitter, routine.body)


def _pointer_parameter(emitter: Emitter, name: str, shape: PointerShape) -> Reference:
    variable, space, type, steps = shape
    function = emitter.function
    if variable is not None and variable in emitter.module.cells:
        start = function.add_param(types.U32, f"{name}_start")
        end: Value = function.add_param(types.U32, f"{name}_end")
        if type.kind == wgsl.BUFFER and type.count:  # it may be smaller than the caller's
            end = emitter.number(type.count)
        return Window(emitter.module.cells[variable], start, end).as_type(type)
    if variable is not None:
        place = Reference(variable, space, type)
    else:
        pointer = types.pointer(emitter.types.plain(type), types.space(modes.FUNCTION_TEMP))
        place = Reference(function.add_param(pointer, name), space, type)
    for step in steps:
        place = place.part(
            step, function.add_param(types.U32, f"{name}_index") if step < 0 else None
        )
    return place


def _order_functions(state: ModuleState) -> None:
    """Put callees first. A module without entry points is a library, and exports them all."""
    shader = state.shader
    keys = sorted(state.instances, key=lambda key: key[0].order)
    shader.functions = [state.instances[key] for key in keys]
    shader.functions += [entry.function for entry in shader.entry_points]
    if not shader.entry_points and not state.set_at_entry:
        exported: set[Symbol] = set()
        for key in keys:
            state.instances[key].exported = key[0] not in exported
            exported.add(key[0])
