"""Where variables, constants and built-in values come from, and what derefs lead to."""

from __future__ import annotations

from typing import Any, Final

from nirpy.errors import UnsupportedError
from nirpy.interp import access, interface, opaque
from nirpy.interp.lanes import BITS, Data, Lanes, from_optional, lane_size, mix_text
from nirpy.interp.machine import Invocation, Machine
from nirpy.interp.memory import IN_RANGE, PAST_THE_END, STRAY, Contents, Pointer, Region
from nirpy.ir import modes
from nirpy.ir.instructions import (
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_STRUCT,
    DEREF_WILDCARD,
    Deref,
)
from nirpy.ir.layout import has_known_bytes, layout_of, pointer_stride
from nirpy.ir.numbers import to_signed
from nirpy.ir.shader import Target
from nirpy.ir.types import ARRAY, OPAQUE, UNSIZED, Type, without_arrays
from nirpy.ir.values import CONST, Const, Declaration, Operand, Value, Variable

_BLANK_MODES: Final = modes.PRIVATE_MODES | modes.SHARED | modes.SHADER_OUT
_MAX_ZEROS_STORED: Final = 4096
_OPEN_STRUCT_BYTES: Final = 1 << 18


def constant(invocation: Invocation, value: Value) -> Data:
    """The value of a Const, an Undef or a Declaration."""
    machine = invocation.machine
    found = machine.constants.get(value)
    if found is not None:
        return found
    if isinstance(value, Declaration):
        target = value.operands[0] if value.op == "address_of" else None
        if isinstance(target, Variable):
            return Pointer(region_of(invocation, target))
        found = _declared(invocation, value)
    elif isinstance(value, Const) and value.parts and not value.type.is_aggregate:
        found = _opaque_constant(invocation, value.parts, value.type)
    elif isinstance(value, Const) and value.parts:
        found = tuple([constant(invocation, part) for part in value.parts])
    elif isinstance(value, Const) and value.lanes:
        found = value.lanes
    else:
        found = machine.filled(value.type, isinstance(value, Const))
    machine.constants[value] = found
    return found


def _declared(invocation: Invocation, declaration: Declaration) -> Data:
    machine, type = invocation.machine, declaration.type
    if type.kind == OPAQUE and declaration.op in ("construct", "replicate"):
        return _opaque_constant(invocation, declaration.operands, type)
    if declaration.op == "sampler":
        return (_literal_sampler(machine, declaration.operands),)
    try:
        return _with_lanes(machine.specialization.value(declaration), type)
    except UnsupportedError:
        if type.is_aggregate:
            raise
        return machine.inputs.unknown(declaration.op, mix_text(0, declaration.op), type)


def _literal_sampler(machine: Machine, operands: tuple[Operand, ...]) -> int:
    addressing, is_normalized, filter = operands
    if filter != "Nearest" or addressing not in ("None", "ClampToEdge"):
        machine.forgives(f"a sampler with {filter} and {addressing} ran as Nearest and ClampToEdge")
    handle = mix_text(0, repr(operands))
    if not is_normalized:
        machine.unnormalized.add(handle)
    return handle


def _opaque_constant(invocation: Invocation, parts: tuple[Operand, ...], type: Type) -> Data:
    """Such as a cooperative matrix. It is the value that `construct` would make of these parts."""
    values = [part for part in parts if isinstance(part, Value)]
    lanes = [lane for part in values for lane in constant(invocation, part)]
    return opaque.function_of(invocation, "construct ()", tuple(lanes), type)


def _with_lanes(value: tuple[Any, ...], type: Type) -> Data:
    if not type.is_aggregate:
        return from_optional(value, lane_size(type))
    return tuple([_with_lanes(part, type.part(index)) for index, part in enumerate(value)])


def builtin(invocation: Invocation, name: str) -> Lanes | None:
    """A built-in that follows from the launch. A subgroup has one invocation."""
    machine = invocation.machine
    launch, local, group = machine.launch, invocation.local_id, invocation.group
    position = [g * size + at for g, size, at in zip(group, launch.local_size, local)]
    width, height, _ = launch.global_size
    known: dict[str, Lanes] = {
        "LocalInvocationId": local,
        "LocalInvocationIndex": (invocation.index,),
        "GlobalInvocationId": tuple([a + b for a, b in zip(position, launch.global_offset)]),
        "GlobalLinearId": ((position[2] * height + position[1]) * width + position[0],),
        "WorkgroupId": group,
        "NumWorkgroups": launch.groups,
        "WorkgroupSize": launch.local_size,
        "EnqueuedWorkgroupSize": launch.local_size,
        "GlobalSize": launch.global_size,
        "GlobalOffset": launch.global_offset,
        "WorkDim": (launch.dimensions,),
    }
    if machine.entry.stage == "tess_ctrl":
        known["InvocationId"] = (invocation.index,)
    if name == "HelperInvocation":
        return (int(invocation.is_helper),)
    if not machine.inputs.is_generated:
        count = launch.local_size[0] * launch.local_size[1] * launch.local_size[2]
        known.update(SubgroupId=(invocation.index,), SubgroupLocalInvocationId=(0,))
        known.update(dict.fromkeys(["NumSubgroups", "NumEnqueuedSubgroups"], (count,)))
        known.update(dict.fromkeys(["SubgroupSize", "SubgroupMaxSize"], (1,)))
        for relation, bit in (("Eq", 1), ("Ge", 1), ("Le", 1), ("Gt", 0), ("Lt", 0)):
            known[f"Subgroup{relation}Mask"] = (bit, 0, 0, 0)
    return known.get(name)


def fitted(lanes: Lanes, type: Type) -> Lanes:
    padded = (lanes + (0,) * type.components)[: type.components]
    return tuple([lane & (1 << type.bit_size) - 1 for lane in padded])


def region_of(invocation: Invocation, variable: Variable) -> Region:
    machine = invocation.machine
    key = machine.keys.get(variable)
    if key is None or variable.mode & modes.PRIVATE_MODES:
        owned = invocation.frames[-1].locals if key is None else invocation.private
        region = owned.get(variable)
        if region is None:
            region = owned[variable] = _blank(variable.name, variable)
            _initialize(invocation, variable, region)
        return region
    region = machine.variables.get(variable) or invocation.private.get(variable)
    if region is not None:
        return region
    lanes = builtin(invocation, variable.builtin) if variable.builtin else None
    if lanes is not None and variable.type.components:
        region = invocation.private[variable] = _blank(key, variable)
        access.store(invocation, Pointer(region), variable.type, fitted(lanes, variable.type))
        return region
    region = machine.variables[variable] = _module_region(invocation, variable, key)
    return region


def _blank(key: str, variable: Variable) -> Region:
    layout = layout_of(variable.type)
    # A dump does not say how large its structs are, so no byte copy can overrun one.
    size = _OPEN_STRUCT_BYTES + layout.size if layout.holds_open_struct else layout.size
    region = Region(key, variable.mode, Contents(variable.type, size))
    region.is_volatile = bool(variable.access & modes.VOLATILE)
    return region


def _module_region(invocation: Invocation, variable: Variable, key: str) -> Region:
    machine, mode = invocation.machine, variable.mode
    if interface.is_block_array(variable):
        region = machine.add_region(_blank(f"{key}[]", variable))
        region.is_block_array = True
        return region
    if not mode & _BLANK_MODES and variable.initializer is None:
        return machine.region(key, mode, variable.type)
    if key in machine.regions:  # variables that overlay each other
        region = machine.regions[key]
        region.size = max(region.size, layout_of(variable.type).size)
        return region
    region = _blank(key, variable)
    _initialize(invocation, variable, region)
    if mode != modes.SHADER_OUT:  # there an initializer counts as output
        region.contents.words, region.words, region.dirty = region.words, {}, set()
    return machine.add_region(region)


def _initialize(invocation: Invocation, variable: Variable, region: Region) -> None:
    value = variable.initializer
    if value is None:
        return
    if isinstance(value, Const) and (value.lanes or value.parts):
        is_sparse = False
    else:
        is_sparse = layout_of(variable.type).leaves > _MAX_ZEROS_STORED
    if is_sparse and not isinstance(value, Declaration):
        if isinstance(value, Const):
            region.contents.filler = 0
        return
    # An initializer is no access: it races with nothing, and is not volatile.
    machine = invocation.machine
    watchers, machine.races, machine.trace = (machine.races, machine.trace), None, None
    access.store(invocation, Pointer(region), variable.type, constant(invocation, value))
    machine.races, machine.trace = watchers


def follow(invocation: Invocation, deref: Deref, sources: list[Data]) -> Data:
    """Take one deref step. Below a wildcard, the value is a list of pointers."""
    variable = deref.variable
    if variable is not None:
        starts = invocation.frames[-1].starts
        start = starts.get(variable)
        if start is None:
            is_volatile = variable.access & modes.VOLATILE != 0
            start = Pointer(region_of(invocation, variable), 0, IN_RANGE, is_volatile)
            starts[variable] = start
        return start
    parent = sources[0]
    if isinstance(parent, list):
        steps = [follow(invocation, deref, [each, *sources[1:]]) for each in parent]
        return [p for step in steps for p in (step if isinstance(step, list) else [step])]
    if deref.step == DEREF_CAST:
        pointer = invocation.pointer(parent, deref.modes)
        if pointer.region.is_volatile and not pointer.is_volatile:
            return Pointer(pointer.region, pointer.offset, pointer.state, True)
        return pointer
    whole = deref.srcs[0].type.element
    if deref.step == DEREF_STRUCT:
        return access.part(invocation, parent, whole, deref.member)
    if deref.step != DEREF_WILDCARD:
        return _index(invocation, deref, parent, invocation.lanes(sources[1], deref.srcs[1].type))
    count = invocation.machine.length(whole)
    invocation.machine.spend(count)
    return [access.part(invocation, parent, whole, index) for index in range(count)]


def _index(invocation: Invocation, deref: Deref, parent: Pointer, lanes: Lanes) -> Pointer:
    machine, whole = invocation.machine, deref.srcs[0].type.element
    if lanes[0] > BITS:
        return Pointer(machine.nowhere, 0, STRAY)
    index = to_signed(lanes[0], deref.srcs[1].type.bit_size)
    if deref.step == DEREF_PTR_AS_ARRAY:
        pointer = parent.moved(index * pointer_stride(deref.srcs[0].type))
        if index and pointer.region is not machine.nowhere:
            pointer.state = IN_RANGE  # stepping back from one past the end is fine
        return pointer
    pointer = access.part(invocation, parent, whole, index)
    if 0 <= index < whole.length and whole.length_spec is None:
        return pointer
    is_counted = whole.length != UNSIZED and (whole.is_aggregate or whole.components > 0)
    if index < 0 or (is_counted and index >= machine.length(whole)):
        if _stays_in_region(machine.shader.target, pointer, deref):
            return pointer
        is_private = pointer.region.mode & modes.PRIVATE_MODES
        if is_private and deref.srcs[1].kind == CONST:
            pointer.state = max(pointer.state, PAST_THE_END)
        elif is_private or machine.inputs.is_generated:
            pointer.state = pointer.state or STRAY
    return pointer


def _stays_in_region(target: Target, pointer: Pointer, deref: Deref) -> bool:
    """C lets an index leave an inner array: clang turns `((char *)&s)[i]` into `s.first[i]`."""
    whole = deref.srcs[0].type.element
    if not target.casts or not has_known_bytes(whole, deref.modes, target.natural_layout):
        return False
    is_block = whole.kind == ARRAY and without_arrays(whole).is_block
    return not is_block and 0 <= pointer.offset < pointer.region.size
