"""Derefs, and the intrinsics that read, write and order memory."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.effects import modes_acquired, modes_released
from nirpy.formats.msl.emitter import Emitter
from nirpy.formats.msl.handles import Handle
from nirpy.formats.msl.places import Place
from nirpy.formats.msl.resources import buffer_place
from nirpy.formats.msl.storage import BUFFER_SPACES
from nirpy.formats.msl.syntax import (
    PRODUCT,
    SIMPLE,
    Expr,
    braced,
    convert,
    refuse,
    reinterpret,
    value_type,
    vector_name,
)
from nirpy.formats.msl.textures import texel_atomic
from nirpy.ir import types
from nirpy.ir.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_STRUCT,
    Deref,
    Intrinsic,
    full_mask,
)
from nirpy.ir.layout import layout_of, pointer_stride
from nirpy.ir.modes import MODES_BY_NAME, SHADER_IN, SYSTEM
from nirpy.ir.ops import index_table as ix
from nirpy.ir.ops.index_table import Ordering, SyncScope
from nirpy.ir.types import ARRAY, FLOAT, INT, STRUCT, UINT, UNSIZED, VECTOR
from nirpy.ir.values import Value, Variable, constant_int

# Metal's name for each atomic operation, and the kind that it needs, if any.
_ATOMICS: Final[dict[str, tuple[str, int | None]]] = {
    "iadd": ("fetch_add", None),
    "isub": ("fetch_sub", None),
    "imin": ("fetch_min", INT),
    "umin": ("fetch_min", UINT),
    "imax": ("fetch_max", INT),
    "umax": ("fetch_max", UINT),
    "iand": ("fetch_and", None),
    "ior": ("fetch_or", None),
    "ixor": ("fetch_xor", None),
    "xchg": ("exchange", None),
    "fadd": ("fetch_add", FLOAT),
    "fmin": ("fmin", FLOAT),
    "fmax": ("fmax", FLOAT),
    "cmpxchg": ("compare_exchange_weak", None),
    "load": ("load", None),
    "store": ("store", None),
}
_MEMORY_FLAGS: Final = {
    "ssbo": "mem_device",
    "global": "mem_device",
    "shared": "mem_threadgroup",
    "image": "mem_texture",
}
_THREAD_SCOPES: Final = {
    SyncScope.INVOCATION: "thread",
    SyncScope.SUBGROUP: "simdgroup",
    SyncScope.WORKGROUP: "threadgroup",
}
_RELAXED: Final = "memory_order_relaxed"


def write_deref(emitter: Emitter, deref: Deref) -> None:
    source: Value | Variable = deref.variable or deref.srcs[0]
    handle = emitter.handles.get(source)
    if handle is not None:
        _step_into_resources(emitter, deref, handle)
    elif isinstance(source, Variable):
        emitter.places[deref] = emitter.places[source]
    elif source in emitter.texels:
        emitter.texels[deref] = emitter.texels[source]
    elif deref.step == DEREF_CAST:
        access = emitter.schedule.volatility.of_address(deref)
        emitter.places[deref] = _cast(emitter, deref).accessed(access)
    elif deref.step == DEREF_STRUCT:
        emitter.places[deref] = emitter.memory.member(emitter.place(source), deref.member)
    elif deref.step == DEREF_ARRAY:
        emitter.places[deref] = _element(emitter, emitter.place(source), deref.srcs[1])
    elif deref.step == DEREF_PTR_AS_ARRAY:
        emitter.places[deref] = _neighbour(emitter, emitter.place(source), deref)
    else:
        refuse("a wildcard: run lower_var_copies first")


def _index(emitter: Emitter, value: Value) -> Expr:
    number = constant_int(value)
    if number is not None and 0 <= number < 1 << 31:
        return Expr(str(number), types.I32, SIMPLE)
    index = emitter.expr(value)
    if index.type.base == FLOAT or index.type.bit_size < 32:
        return reinterpret(index, INT)
    return index


def _step_into_resources(emitter: Emitter, deref: Deref, handle: Handle) -> None:
    if deref.step == DEREF_ARRAY:
        handle = handle.element(_index(emitter, deref.srcs[1]))
    elif deref.pointee is not handle.type:
        refuse("a cast of a texture, a sampler or an array of buffers")
    if handle.type.kind == STRUCT and isinstance(handle.root, Variable):
        is_pointer = emitter.table.stored(handle.type).is_unsized
        text = handle.text if is_pointer else f"(*{handle.text})"
        emitter.places[deref] = buffer_place(emitter, handle.root, text, handle.index)
    else:
        emitter.handles[deref] = handle


def _element(emitter: Emitter, whole: Place, index: Value) -> Place:
    made = emitter.memory.element(whole, _index(emitter, index).text)
    number, type = constant_int(index), whole.type
    is_counted = type.length != UNSIZED and type.length_spec is None
    if number is not None and is_counted and not 0 <= number < type.part_count:
        made = emitter.memory.element(whole, "0")
        made = made.inner(made.text, made.storage)
        made.is_past_end = True
    return made


def _neighbour(emitter: Emitter, place: Place, deref: Deref) -> Place:
    index = reinterpret(emitter.expr(deref.srcs[1]), INT)
    if place.space not in BUFFER_SPACES:
        return place.inner(f"({place.address()})[{index.text}]", place.storage)
    offset = f"{convert(index, types.vector(INT, 64)).within(PRODUCT)} * "
    address = f"({place.space} char*){place.address()} + {offset}{pointer_stride(deref.type)}"
    return place.inner(f"(*({place.space} {place.storage.name}*)({address}))", place.storage)


def _cast(emitter: Emitter, cast: Deref) -> Place:
    source = cast.srcs[0]
    place = emitter.places.get(source)
    if place is None:
        address = emitter.expr(source)
        if address.type.kind == VECTOR:
            return emitter.pointed_at(_as_one_number(address), cast.type)
        place = emitter.place(source)
    if source.type.element is cast.pointee:
        return place
    if place.space not in BUFFER_SPACES:
        refuse(f"a pointer cast in {place.space} memory")
    made = emitter.cast(place, emitter.table.stored(cast.pointee, True), place.space)
    made.is_volatile = True  # C++ would take accesses of different types to be apart
    return made


def _as_one_number(address: Expr) -> Expr:
    if address.type.components == 2:
        return Expr(f"as_type<ulong>({address.text})", types.U64)
    return address


def load(emitter: Emitter, instr: Intrinsic) -> None:
    source = instr.srcs[0]
    if source in emitter.handles:
        emitter.handles[instr] = emitter.handles[source]
        return
    memory = emitter.memory
    place = emitter.place(source).accessed(instr.access)
    if place.is_past_end:
        emitter.define(instr, emitter.zero(instr.type))
    elif memory.is_one_expression(place):
        value = memory.read(place)
        is_input = instr.deref().modes in (SHADER_IN, SYSTEM)
        if is_input and value.precedence == SIMPLE and not instr.name:
            emitter.values[instr] = value  # it never changes, and has a name already
        else:
            emitter.define(instr, value)
    else:
        memory.copy(memory.local(emitter.declare(instr).text, instr.type), place)


def store(emitter: Emitter, instr: Intrinsic) -> None:
    memory = emitter.memory
    place = emitter.place(instr.srcs[0]).accessed(instr.access)
    value = emitter.typed(instr.srcs[1], place.type)
    is_partial = place.type.kind == VECTOR and instr.write_mask != full_mask(place.type)
    if place.is_past_end:
        emitter.snapshot(value)  # it may hold a call
        return
    if place.is_shared and (is_partial or not memory.is_one_assignment(place)):
        if place.type.kind == VECTOR and not value.lanes and value.text not in emitter.names.taken:
            value = emitter.snapshot(value)
        place, value = _pinned(emitter, place), emitter.named(value)
    if is_partial:
        memory.write_lanes(place, value, instr.write_mask)
    else:
        memory.write(place, value)


def _pinned(emitter: Emitter, place: Place) -> Place:
    """The place behind a reference, since a write may change what its indices read."""
    if "[" not in place.text or place.type.kind != VECTOR:
        return place
    name = emitter.names.claim("target")
    emitter.emit(f"{place.space} auto& {name} = {place.text};")
    made = place.inner(name, place.storage)
    if place.column:
        made.column = emitter.snapshot(Expr(f"uint({place.column})", types.U32)).text
        made.rows_suffix = place.rows_suffix
    return made


def copy(emitter: Emitter, instr: Intrinsic) -> None:
    target = emitter.place(instr.srcs[0]).accessed(instr.access)
    source = emitter.place(instr.srcs[1]).accessed(instr.src_access)
    if not target.is_past_end and not source.is_past_end:
        emitter.memory.copy(target, source)


def array_length(emitter: Emitter, instr: Intrinsic) -> None:
    place = emitter.place(instr.srcs[0])
    while place.type.kind == STRUCT:
        place = emitter.memory.member(place, len(place.type.members) - 1)
    if not place.bytes or place.type.kind != ARRAY:
        refuse("the length of a run-time array that is reached through a select or a phi")
    length = Expr(f"{place.bytes} / {layout_of(place.type).step}u", types.U32, PRODUCT)
    emitter.define(instr, convert(length, value_type(instr.type)))


def atomic(emitter: Emitter, instr: Intrinsic) -> None:
    name = ix.ATOMIC_OP.of(instr)
    function, base = _ATOMICS.get(name) or refuse(f"the atomic operation {name}")
    if instr.deref().pointee.bit_size != 32 or instr.deref().pointee.components != 1:
        refuse(f"an atomic operation on a {instr.deref().pointee!r}")
    semantics = ix.MEM_SEMANTICS.of(instr)
    if Ordering.REL in semantics:
        _fence(emitter, instr)
    if instr.srcs[0] in emitter.texels:
        texel_atomic(emitter, instr, function, base)
    else:
        _memory_atomic(emitter, instr, function, base)
    if Ordering.ACQ in semantics:
        _fence(emitter, instr)


def _memory_atomic(emitter: Emitter, instr: Intrinsic, function: str, base: int | None) -> None:
    place = emitter.place(instr.srcs[0])
    space = place.space.removeprefix("const ")
    if space not in ("device", "threadgroup"):
        refuse(f"an atomic operation in {space} memory")
    if base == FLOAT and (space, function) != ("device", "fetch_add"):
        _retried_atomic(emitter, instr, f"({space} atomic_uint*){place.address()}", function)
        return
    if base is None:
        base = INT if place.type.base == INT else UINT
    type = types.vector(base, 32)
    address = f"({space} atomic_{vector_name(type)}*){place.address()}"
    operands = [emitter.typed(src, type) for src in instr.srcs[1:]]
    call = f"atomic_{function}_explicit({address}, "
    if function != "compare_exchange_weak":
        text = call + "".join([f"{operand.text}, " for operand in operands]) + f"{_RELAXED})"
        emitter.perform(instr, Expr(text, type))
        return
    # Metal's exchange may fail though the values are equal. The IR's may not.
    expected, new = emitter.named(operands[0]), emitter.named(operands[1])
    old = emitter.snapshot(expected)
    attempt = f"{call}&{old.text}, {new.text}, {_RELAXED}, {_RELAXED})"
    emitter.emit(*braced(f"while (!{attempt} && {old.text} == {expected.text})", []))
    if instr.use_count:
        emitter.define(instr, old)


def _retried_atomic(emitter: Emitter, instr: Intrinsic, address: str, function: str) -> None:
    """An operation on floats that Metal lacks, as an exchange that is tried until it holds."""
    operand = emitter.snapshot(emitter.typed(instr.srcs[1], types.F32)).text
    target = emitter.names.claim("target")
    emitter.emit(f"auto {target} = {address};")
    bits = emitter.snapshot(Expr(f"atomic_load_explicit({target}, {_RELAXED})", types.U32))
    old = reinterpret(bits, FLOAT).text
    new = f"{old} + {operand}" if function == "fetch_add" else f"{function}({old}, {operand})"
    arguments = f"{target}, &{bits.text}, as_type<uint>({new}), {_RELAXED}, {_RELAXED}"
    emitter.emit(*braced(f"while (!atomic_compare_exchange_weak_explicit({arguments}))", []))
    if instr.use_count:
        emitter.define(instr, bits)


def _flags_of(instr: Intrinsic) -> list[str]:
    """An ordering that names no storage orders all of it. Without either, a barrier only waits."""
    ordered = ix.MEM_MODES.of(instr)
    only_waits = ix.EXECUTION_SCOPE.of(instr) is not SyncScope.NONE and not (
        ix.MEM_SEMANTICS.of(instr) & (Ordering.ACQ | Ordering.REL)
    )
    if not ordered and not only_waits:
        ordered = modes_acquired(instr) | modes_released(instr)
    chosen = [flag for mode, flag in _MEMORY_FLAGS.items() if MODES_BY_NAME[mode] & ordered]
    return list(dict.fromkeys(chosen))


def _flags_text(flags: list[str]) -> str:
    return " | ".join([f"mem_flags::{flag}" for flag in flags or ["mem_none"]])


def _fence(emitter: Emitter, instr: Intrinsic) -> None:
    flags = _flags_of(instr)
    scope = _THREAD_SCOPES.get(ix.MEMORY_SCOPE.of(instr), "device")
    if flags == ["mem_threadgroup"] and scope == "device":
        scope = "threadgroup"
    if flags:
        arguments = f"{_flags_text(flags)}, memory_order_seq_cst, thread_scope_{scope}"
        emitter.emit(f"atomic_thread_fence({arguments});")


def barrier(emitter: Emitter, instr: Intrinsic) -> None:
    execution = ix.EXECUTION_SCOPE.of(instr)
    if execution in (SyncScope.NONE, SyncScope.INVOCATION):
        _fence(emitter, instr)
        return
    if execution not in (SyncScope.SUBGROUP, SyncScope.WORKGROUP):
        refuse(f"a barrier across the scope {execution}")
    flags = _flags_of(instr)
    scope = ix.MEMORY_SCOPE.of(instr)
    reaches_further = scope != SyncScope.NONE and scope not in _THREAD_SCOPES
    needs_fence = reaches_further and flags != ["mem_threadgroup"]
    if needs_fence:
        _fence(emitter, instr)
    emitter.emit(f"{_THREAD_SCOPES[execution]}_barrier({_flags_text(flags)});")
    if needs_fence:
        _fence(emitter, instr)
