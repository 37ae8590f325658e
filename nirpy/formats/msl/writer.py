"""Puts a module together: its entry points, the functions that they call, and its binding map."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.cache import caching
from nirpy.errors import UsageError
from nirpy.formats.msl.calls import builtin_parameters, declare_global, declare_parameters
from nirpy.formats.msl.constants import ids_behind
from nirpy.formats.msl.emitter import Emitter, Module
from nirpy.formats.msl.flow import FlowWriter
from nirpy.formats.msl.helpers import helpers_for
from nirpy.formats.msl.options import MslOptions
from nirpy.formats.msl.resources import bind_resources, element_types
from nirpy.formats.msl.stage_io import StageIo
from nirpy.formats.msl.syntax import INDENT, Expr, Line, braced, refuse, text_of
from nirpy.ir import modes, types
from nirpy.ir.host import has_invariant_position, needs_robust_access, required_subgroup_size
from nirpy.ir.instructions import Deref
from nirpy.ir.shader import EntryPoint, Function, Shader
from nirpy.ir.specialization import dependencies, formula, spec_id
from nirpy.ir.values import Const, Declaration, Value, Variable

MAX_LINE: Final = 100

_QUALIFIERS: Final = {"compute": "kernel", "vertex": "vertex", "fragment": "fragment"}
_STAGE_NAMES: Final = {
    "tess_ctrl": "a tessellation control shader",
    "tess_eval": "a tessellation evaluation shader",
    "kernel": "an OpenCL kernel",
}
_KNOWN_MODES: Final = """
    OriginUpperLeft LocalSize LocalSizeId DepthReplacing DepthGreater DepthLess DepthUnchanged
    EarlyFragmentTests PostDepthCoverage StencilRefReplacingEXT RequireFullQuadsKHR
    QuadDerivativesKHR SignedZeroInfNanPreserve RoundingModeRTE PixelInterlockOrderedEXT
    PixelInterlockUnorderedEXT SampleInterlockOrderedEXT SampleInterlockUnorderedEXT
    """.split()


def write_msl(shader: Shader, options: MslOptions | None = None) -> str:
    """The shader as MSL. What Metal cannot express raises `UnsupportedError`."""
    return _write(shader, options)[0]


def binding_map(shader: Shader, options: MslOptions | None = None) -> dict[str, object]:
    """What a host must know to run the output of `write_msl`, ready for `json.dumps`."""
    _, module, entries, described = _write(shader, options)
    return _describe(module, entries, described)


def _write(
    shader: Shader, options: MslOptions | None
) -> tuple[str, Module, list[EntryPoint], list[dict[str, object]]]:
    options = MslOptions() if options is None else options
    if not isinstance(options, MslOptions):
        raise UsageError(f"the options for MSL must be an MslOptions, not {type(options).__name__}")
    if needs_robust_access(shader):
        refuse("a shader that was read with --robust-access: Metal does not check buffer bounds")
    entries = _chosen_entries(shader, options)
    module = Module(shader, entries, options)
    # Entry points and buffer structs are what a host sees, so they get their names first.
    names = [module.names.claim(entry.name, "entry") for entry in entries]
    for resource in module.bindings.resources.values():
        element_types(module, resource)
    called = [f for f in module.usage.functions if f in module.usage.called or f in module.library]
    for function in called:
        module.function_names[function] = module.names.claim(function.name.partition("(")[0], "f")
    with caching(shader):
        functions = [_called_function(module, function) for function in called]
        functions += [_entry_point(module, entry, name) for entry, name in zip(entries, names)]
    described = [_describe_entry(module, entry, name) for entry, name in zip(entries, names)]
    module.constants.finish()

    head = "#include <metal_stdlib>\nusing namespace metal;"
    keeps_specials = any([m.name == "SignedZeroInfNanPreserve" for e in entries for m in e.modes])
    is_exact = any([needs.is_exact for needs in module.usage.needs.values()])
    if is_exact or keeps_specials or module.usage.tests_specials:
        head += "\n#pragma METAL fp math_mode(safe)"
    if is_exact:
        head += "\n#pragma METAL fp contract(off)"
    code = "\n\n".join([part for part in module.definitions if part] + functions)
    functions.clear()  # or the whole text would be in memory three times
    if helpers := helpers_for(code):
        head += "\n\n" + helpers
    text = f"{head}\n\n{code}\n" if code else f"{head}\n"
    return text, module, entries, described


def _chosen_entries(shader: Shader, options: MslOptions) -> list[EntryPoint]:
    wanted = options.entry_point
    entries = [entry for entry in shader.entry_points if wanted in (None, entry.name)]
    if wanted is not None and not entries:
        known = ", ".join([entry.name for entry in shader.entry_points]) or "none"
        raise UsageError(f"there is no entry point '{wanted}': the shader has {known}")
    for entry in entries:
        if entry.stage not in _QUALIFIERS:
            refuse(_STAGE_NAMES.get(entry.stage, f"a {entry.stage} shader"))
        if required_subgroup_size(shader, entry) is not None:
            refuse(f"the required subgroup size of '{entry.name}'")
        for mode in entry.modes:
            keeps_half_denormals = mode.name == "DenormPreserve" and mode.operands == (16,)
            if mode.name not in _KNOWN_MODES and not keeps_half_denormals:
                refuse(f"the execution mode {mode.name}")
    return entries


def _called_function(module: Module, function: Function) -> str:
    if not function.is_defined:
        refuse(f"a call to '{function.name}', which has no body")
    emitter = Emitter(module, function)
    parameters = declare_parameters(emitter)
    lines = _body(emitter)
    head = f"{module.table.name(function.return_type)} {module.function_names[function]}"
    return _function_text(head, parameters + builtin_parameters(emitter), lines)


def _entry_point(module: Module, entry: EntryPoint, name: str) -> str:
    emitter = Emitter(module, entry.function)
    emitter.entry = entry
    mode_names = [mode.name for mode in entry.modes]
    parameters = bind_resources(emitter, any(["Interlock" in mode for mode in mode_names]))
    io = StageIo(emitter, entry, name)
    parameters += _declare_globals(emitter)
    if emitter.sizes:
        index = module.bindings.special["sizes_buffer"].index
        parameters.append(f"constant uint* {emitter.sizes} [[buffer({index})]]")
    lines = _body(emitter)
    result = io.return_type()
    if result != "void":
        lines.insert(0, f"{result} {io.outputs.variable} = {{}};")
    head = f"{_QUALIFIERS[entry.stage]} {result} {name}"
    if "EarlyFragmentTests" in mode_names:
        head = "[[early_fragment_tests]]\n" + head
    size = _workgroup_size(module, entry)
    if size and all([isinstance(extent, int) for extent in size]):
        threads = " * ".join([str(extent) for extent in size if extent != 1]) or "1"
        head = f"[[max_total_threads_per_threadgroup({threads})]]\n" + head
    return _function_text(head, io.parameters() + parameters, lines)


def _declare_globals(emitter: Emitter) -> list[str]:
    """Declare what is neither a resource nor an input or output, and initialize everything."""
    parameters: list[str] = []
    shared: list[Variable] = []
    for variable in emitter.needs.variables:
        if variable in emitter.places or variable in emitter.handles:
            if variable.initializer is not None:
                emitter.memory.write(emitter.places[variable], _initial(emitter, variable))
        elif variable.mode == modes.PUSH_CONST:
            place = declare_global(emitter, variable)
            index = emitter.module.bindings.special["push_constants_buffer"].index
            if parameters:
                refuse("two push constant blocks in one entry point")
            parameters.append(f"constant {place.storage.name}& {place.text} [[buffer({index})]]")
        elif variable.mode == modes.SHARED:
            place = declare_global(emitter, variable)
            emitter.emit(f"threadgroup {place.storage.name} {place.text};")
            shared.append(variable)
        else:
            _declare_local(emitter, variable, declare_global(emitter, variable).text)
    if len([variable for variable in shared if variable.type.is_block]) > 1:
        refuse("workgroup blocks that overlay each other")
    _initialize_shared(emitter, [v for v in shared if v.initializer is not None])
    return parameters


def _initialize_shared(emitter: Emitter, variables: list[Variable]) -> None:
    """The threads of a group share the zeroing of each array; the first does the rest."""
    for variable in variables:
        place, initializer = emitter.places[variable], variable.initializer
        thread = emitter.builtin("LocalInvocationIndex").text
        outer = emitter.take_lines()
        is_zero = isinstance(initializer, Const) and not initializer.parts
        if place.type.kind == types.ARRAY and is_zero:
            size, i = emitter.builtin("WorkgroupSize").text, emitter.names.claim("i")
            step = f"{i} += {size}.x * {size}.y * {size}.z"
            head = f"for (uint {i} = {thread}; {i} < uint({place.storage.length}); {step})"
            emitter.memory.write(emitter.memory.element(place, i), emitter.zero(place.type.element))
        else:
            head = f"if ({thread} == 0u)"
            emitter.memory.write(place, _initial(emitter, variable))
        lines = emitter.take_lines(outer)
        emitter.emit(*braced(head, lines))
    if variables:
        emitter.emit("threadgroup_barrier(mem_flags::mem_threadgroup);")


def _initial(emitter: Emitter, variable: Variable) -> Expr:
    assert variable.initializer is not None
    return emitter.typed(variable.initializer, variable.type)


def _declare_local(emitter: Emitter, variable: Variable, name: str) -> None:
    """C++ leaves a read of a variable without a value undefined, so each has one."""
    place = emitter.places[variable] = emitter.memory.local(name, variable.type)
    text = "{}" if variable.initializer is None else _initial(emitter, variable).text
    text = "{}" if text == place.storage.name + "{}" else text
    emitter.emit(f"{place.storage.name} {name} = {text};")


def _body(emitter: Emitter) -> list[Line]:
    function = emitter.function
    live = [i for i in function.instructions() if not emitter.schedule.is_dead[i.order]]
    used = {instr.variable for instr in live if isinstance(instr, Deref)}
    for variable in function.locals:
        if variable in used:
            _declare_local(emitter, variable, emitter.names.claim(variable.name, "local"))
    lines = FlowWriter(emitter).block(function.body)
    if lines[-1:] == ["return;"]:
        lines.pop()
    return emitter.take_lines() + emitter.hoisted + lines


def _function_text(head: str, parameters: list[str], lines: list[Line]) -> str:
    signature = f"{head}({', '.join(parameters)})"
    if len(signature.rpartition("\n")[2]) + 2 > MAX_LINE:
        signature = f"{head}(\n{INDENT}" + f",\n{INDENT}".join(parameters) + "\n)"
    return text_of(braced(signature, lines))


def _workgroup_size(module: Module, entry: EntryPoint) -> list[int | Declaration]:
    extents = module.specialization.workgroup_extents(entry) if entry.stage == "compute" else ()
    numbers = [extent.lanes[0] if isinstance(extent, Const) else extent for extent in extents]
    return [number for number in numbers if isinstance(number, (int, Declaration))]


def _describe_entry(module: Module, entry: EntryPoint, name: str) -> dict[str, object]:
    made: dict[str, object] = {"name": entry.name, "msl_name": name, "stage": entry.stage}
    size, constants = _workgroup_size(module, entry), module.specialization
    if size:
        made["workgroup_size"] = [
            constants.integer(e) if constants.is_known(e) else None for e in size
        ]
    if any([isinstance(extent, Value) for extent in size]):
        made["workgroup_size_constants"] = [
            ids_behind(extent) if isinstance(extent, Declaration) else [] for extent in size
        ]
        made["workgroup_size_formulas"] = [formula(extent) for extent in size]
        for extent in size:
            for needed in dependencies(extent, ()) if isinstance(extent, Declaration) else []:
                if spec_id(needed) is not None:
                    module.constants.expr(needed)  # so that the map lists it
    return made


def _describe(
    module: Module, entries: list[EntryPoint], described: list[dict[str, object]]
) -> dict[str, object]:
    bindings = module.bindings
    listed: list[dict[str, object]] = []
    for variable, resource in bindings.resources.items():
        first = resource.first_view
        group = None if resource.is_group_lost else resource.group
        made: dict[str, object] = {"group": group, "binding": variable.binding}
        made |= {"name": resource.name, "type": element_types(module, resource)[0]}
        if resource.is_array:
            made["count"] = None if resource.is_table else resource.count
        made |= {
            slot.key: slot.index for slot in first.slots + ([first.size] if first.size else [])
        }
        listed.append(made)
    whole: dict[str, object] = {"argument_buffers": bindings.argument_buffers, "bindings": listed}
    if bindings.argument_buffers:
        whole["groups"] = [
            {"group": n, "buffer": slot.index} for n, slot in bindings.groups.items()
        ]
    whole |= {key: slot.index for key, slot in bindings.special.items()}
    whole["constants"] = [settable.describe() for settable in module.constants.settable.values()]
    if any([has_invariant_position(entry) for entry in entries]):
        whole["compile_options"] = {"preserveInvariance": True}
    whole["entry_points"] = described
    return whole
