"""What each intrinsic does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, TypeAlias

from nirpy.interp import (
    access,
    atomics,
    conversions,
    interface,
    library,
    models,
    opaque,
    subgroups,
    textures,
    variables,
)
from nirpy.interp.faults import UndefinedBehaviourError
from nirpy.interp.lanes import BITS, Data, Lanes, undefined_lanes
from nirpy.interp.machine import Invocation
from nirpy.interp.memory import ENDLESS, STRAY, UNDEFINED_WORD, Contents, Pointer, Region
from nirpy.ir import modes
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.layout import layout_of
from nirpy.ir.ops import index_table as ix
from nirpy.ir.ops.intrinsic_table import SYSTEM_VALUES
from nirpy.ir.ops.intrinsics import ATOMIC, TEXTURE_OP, IntrinsicOp
from nirpy.ir.ops.known import INTRINSICS
from nirpy.ir.types import STRUCT, without_arrays

Handler: TypeAlias = Callable[[Invocation, Intrinsic, list[Data]], Data]

# Those that follow from the launch.
_BUILTINS: Final = {
    **{
        name: each
        for name, each in SYSTEM_VALUES.items()
        if "invocation" in name or "group" in name
    },
    "is_helper_invocation": "HelperInvocation",
}


def run(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Data:
    op = instr.op
    if op.evaluate is not None or op.model is not None:  # a custom op may have any name
        return models.run(invocation, instr, sources)
    handler = _HANDLERS.get(op.name)
    if handler is not None:
        return handler(invocation, instr, sources)
    if not invocation.machine.inputs.is_generated and (alone := subgroups.alone(instr, sources)):
        return alone
    return opaque.function(invocation, op.name, instr, sources)


def has_model(op: IntrinsicOp) -> bool:
    return op.name in _HANDLERS or op.evaluate is not None


def _begin(invocation: Invocation) -> None:
    """Start the record of this instruction's volatile accesses."""
    trace = invocation.machine.trace
    if trace is not None and trace.ordered[-1]:
        trace.ordered.append({})


def _qualified(pointer: Pointer, qualifiers: int) -> Pointer:
    if qualifiers & modes.VOLATILE:
        return Pointer(pointer.region, pointer.offset, pointer.state, True)
    return pointer


def _defined(lanes: Lanes, what: str) -> int:
    if lanes[0] > BITS:
        raise UndefinedBehaviourError(f"{what} is undefined")
    return lanes[0]


def _load_deref(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Data:
    pointer: Pointer = sources[0]
    if instr.access or pointer.is_volatile or not instr.type.components:
        _begin(invocation)
        pointer = _qualified(pointer, instr.access)
    if pointer.region.key == "input HelperInvocation":
        return _builtin_value(invocation, instr, "HelperInvocation")
    return access.load(invocation, pointer, instr.srcs[0].type.element)


def _store_deref(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> None:
    pointer: Pointer = sources[0]
    type = instr.srcs[0].type.element
    if instr.access or pointer.is_volatile or not type.components:
        _begin(invocation)
        pointer = _qualified(pointer, instr.access)
    access.store(invocation, pointer, type, sources[1], instr.write_mask)


def _copy_deref(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> None:
    _begin(invocation)
    targets, origins = [each if isinstance(each, list) else [each] for each in sources]
    target_type, origin_type = [src.type.element for src in instr.srcs]
    values = [
        access.load(invocation, _qualified(p, instr.src_access), origin_type) for p in origins
    ]
    for target, value in zip(targets, values):
        access.store(invocation, _qualified(target, instr.access), target_type, value)


def _memcpy_deref(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> None:
    _begin(invocation)
    target, origin = _qualified(sources[0], instr.access), _qualified(sources[1], instr.src_access)
    access.copy_bytes(invocation, target, origin, _defined(sources[2], "the size of a copy"))


def _deref_atomic(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Data:
    operands = [invocation.lanes(x, src.type) for x, src in zip(sources[1:], instr.srcs[1:])]
    return atomics.atomic(invocation, instr, sources[0], operands)


def _array_length(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Lanes:
    pointer, type = sources[0], instr.srcs[0].type.element
    while type.kind == STRUCT:
        last = len(type.members) - 1
        pointer, type = access.part(invocation, pointer, type, last), type.part(last)
    if pointer.state:
        return undefined_lanes(instr.type)
    length = max(0, pointer.region.size - pointer.offset) // max(layout_of(type).step, 1)
    return variables.fitted((length,), instr.type)


def _mode_is(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Lanes:
    spelled = instr.indices.get("memory_modes", instr.indices.get("modes"))  # by Mesa's version
    asked = ix.MEM_MODES.of(instr) if spelled is None else ix.MEM_MODES.parse(str(spelled))
    return (int(bool(sources[0].region.mode & asked)),)


def _resource_index(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Pointer:
    machine, element = invocation.machine, sources[0][0]
    if element > BITS:
        return Pointer(machine.nowhere, 0, STRAY)
    mode = interface.descriptor_mode(instr)
    descriptor_set, binding = ix.DESC_SET.of(instr), ix.BINDING.of(instr)
    key, type = interface.binding_key(mode, descriptor_set, binding), None
    for variable in machine.shader.variables:
        if machine.keys.get(variable) == key:
            type = without_arrays(variable.type)
            break
    return Pointer(machine.region(interface.element_key(key, element), mode, type))


def _block(invocation: Invocation, index: Data, mode: int) -> Pointer:
    """A block by descriptor, or in OpenGL by its number."""
    machine = invocation.machine
    is_number = not isinstance(index, Pointer) and index[0] <= BITS
    if is_number and machine.inputs.addresses.locate(index[0]) is None:
        return Pointer(machine.region(interface.binding_key(mode, 0, index[0]), mode, None))
    return invocation.pointer(index, mode)


def _address(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Pointer:
    """What an intrinsic with a byte offset reaches. `sources` start at its address."""
    name, machine, scale = instr.op.name, invocation.machine, 1
    extra = ix.BASE.of(instr)
    if "global" in name:
        return _qualified(invocation.pointer(sources[0], modes.GLOBAL).moved(extra), instr.access)
    if "ubo" in name or "ssbo" in name:
        start = _block(invocation, sources[0], modes.UBO if "ubo" in name else modes.SSBO)
        sources = sources[1:]
    elif "push_constant" in name:
        start = Pointer(machine.region(interface.PUSH_CONSTANTS, modes.PUSH_CONST, None))
    elif "shared" in name:
        start = Pointer(machine.scratch("shared memory", modes.SHARED))
    elif "output" in name:
        start, scale = Pointer(machine.scratch("output slots", modes.SHADER_OUT)), 16
        extra = extra * 16 + ix.COMPONENT.of(instr) * 4
    else:
        if invocation.scratch is None:
            invocation.scratch = Region("scratch", modes.FUNCTION_TEMP, Contents(None, ENDLESS))
        start = Pointer(invocation.scratch)
    if sources[0][0] > BITS:
        return Pointer(machine.nowhere, 0, STRAY)
    return _qualified(start.moved(sources[0][0] * scale + extra), instr.access)


def _load_at(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Data:
    _begin(invocation)
    return access.load(invocation, _address(invocation, instr, sources), instr.type)


def _store_at(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> None:
    _begin(invocation)
    pointer = _address(invocation, instr, sources[1:])
    access.store(invocation, pointer, instr.srcs[0].type, sources[0], instr.write_mask or -1)


def _atomic_at(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Data:
    operands = sources[2 if "ssbo" in instr.op.name else 1 :]
    return atomics.atomic(invocation, instr, _address(invocation, instr, sources), operands)


def _ssbo_size(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Lanes:
    block = _block(invocation, sources[0], modes.SSBO)
    return variables.fitted((min(block.region.size, 1 << 30),), instr.type)


def _emit(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> None:
    machine, is_vertex = invocation.machine, instr.op.name == "emit_vertex"
    name = f"{instr.op.name} on stream {ix.STREAM_ID.of(instr)}"
    machine.observe(name, modes.SHADER_OUT if is_vertex else 0)
    for region in machine.regions.values():
        if is_vertex and region.mode == modes.SHADER_OUT:
            for index in list(region.words):
                region.write(index * 4, 4, UNDEFINED_WORD)


def _discard(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> None:
    if not sources or _defined(sources[0], "the condition of a discard"):
        invocation.is_helper = True
        invocation.is_done = not instr.op.name.startswith("demote")


def _builtin_value(invocation: Invocation, instr: Intrinsic, name: str) -> Lanes:
    return variables.fitted(variables.builtin(invocation, name) or (), instr.type)


def _builtin(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Lanes:
    return _builtin_value(invocation, instr, _BUILTINS[instr.op.name])


def _convert(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Lanes:
    kinds, rounding = ix.SRC_TYPE.of(instr) + ix.DEST_TYPE.of(instr), ix.ROUNDING_MODE.of(instr)
    sizes = instr.srcs[0].type.bit_size, instr.type.bit_size
    return conversions.convert(sources[0], kinds, sizes, rounding, ix.SATURATE.of(instr))


def _handlers() -> dict[str, Handler]:
    table: dict[str, Handler] = dict(library.HANDLERS)
    for name, op in INTRINSICS.items():
        if name.startswith(("image_deref_", "bindless_image_")):
            table[name] = textures.mesa_image_op
        elif op.flags & ATOMIC:
            table[name] = _deref_atomic if name.startswith("deref") else _atomic_at
        elif op.flags & TEXTURE_OP:
            table[name] = textures.texture_op
        elif "barrier" in name or "interlock" in name:
            table[name] = atomics.barrier
        elif name.startswith(("discard", "terminate", "demote")):
            table[name] = _discard
    for space in ("ubo", "ssbo", "push_constant", "global", "shared", "scratch"):
        table[f"load_{space}"] = _load_at
    for space in ("ssbo", "global", "shared", "scratch", "output"):
        table[f"store_{space}"] = _store_at
    table.update(dict.fromkeys(_BUILTINS, _builtin))
    table.update(
        load_deref=_load_deref,
        store_deref=_store_deref,
        copy_deref=_copy_deref,
        memcpy_deref=_memcpy_deref,
        deref_buffer_array_length=_array_length,
        deref_mode_is=_mode_is,
        lifetime_start=lambda invocation, instr, sources: None,
        image_fence=lambda invocation, instr, sources: None,
        lifetime_end=lambda invocation, instr, sources: None,
        vulkan_resource_index=_resource_index,
        load_vulkan_descriptor=lambda invocation, instr, sources: sources[0],
        get_ssbo_size=_ssbo_size,
        emit_vertex=_emit,
        end_primitive=_emit,
        convert_alu_types=_convert,
        combine_sampler=textures.combine_sampler,
        texture_of=textures.texture_of,
        image_texel_pointer=textures.texel_pointer,
    )
    return table


_HANDLERS: Final = _handlers()
