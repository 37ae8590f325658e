"""Addresses, accesses, atomics and barriers. A function returns False to have one carried."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import meanings
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.meanings import ATOMIC_OPCODES, ORDERED_MODES, ORDERINGS, SCOPES
from nirpy.formats.spirv.reader.cursor import Cursor
from nirpy.ir import modes, types
from nirpy.ir.instructions import Deref, Intrinsic
from nirpy.ir.ops.known import INTRINSICS, LIFETIME_END, LIFETIME_START
from nirpy.ir.types import ARRAY, MATRIX, OPAQUE, POINTER, STRUCT, VECTOR, VOID_TYPE, Type
from nirpy.ir.values import Value, constant_int

_PLAIN_ACCESS: Final = meanings.VOLATILE_ACCESS | meanings.ALIGNED | meanings.NONTEMPORAL
_SCOPED_ACCESS: Final = meanings.MAKE_AVAILABLE | meanings.MAKE_VISIBLE
_GLSLANG: Final = 8


def read_access_chain(cursor: Cursor, opcode: int, at: int, end: int) -> bool:
    words, builder = cursor.words, cursor.builder
    base, declared = cursor.value(words[at + 3]), cursor.module.type(words[at + 1])
    steps = opcode == Op.PtrAccessChain or opcode == Op.InBoundsPtrAccessChain
    first = at + 5 if steps else at + 4
    if base.type.kind != POINTER or not _stays_modelled(cursor, base.type.element, first, end):
        return False
    in_bounds = opcode == Op.InBoundsAccessChain or opcode == Op.InBoundsPtrAccessChain
    flags = modes.IN_BOUNDS if in_bounds else 0
    deref = start = cursor.deref(base)
    if steps and cursor.module.constant_bits(words[at + 4]) != 0:
        stride = cursor.strides.get(deref, deref.type.stride)
        if stride != deref.type.stride:
            deref = builder.deref_cast(
                deref, types.pointer(deref.pointee, deref.type.space, stride)
            )
        deref = builder.deref_ptr_as_array(deref, cursor.value(words[at + 4]))
        deref.flags = flags
    for position in range(first, end):
        if deref.pointee.kind == STRUCT:
            deref = builder.deref_struct(deref, cursor.module.constant_bits(words[position]))
        else:
            index = cursor.value(words[position])
            deref = builder.deref_array(deref, index)
            flags |= index.flags & modes.NON_UNIFORM
        deref.flags = flags
    if deref is start:
        if declared.stride == cursor.strides.get(deref, deref.type.stride):
            cursor.values[words[at + 2]] = deref
            return True
        view = types.pointer(deref.pointee, deref.type.space, declared.stride)
        deref = builder.deref_cast(deref, view)
    if declared.stride != deref.type.stride:
        cursor.strides[deref] = declared.stride
    cursor.define(words[at + 2], deref)
    return True


def _stays_modelled(cursor: Cursor, type: Type, start: int, end: int) -> bool:
    for position in range(start, end):
        if type.kind == STRUCT:
            member = cursor.module.constant_bits(cursor.words[position])
            if not 0 <= member < len(type.members):
                raise cursor.module.error(f"%{cursor.words[position]} names no member of {type!r}")
            type = type.members[member].type
        elif type.kind in (ARRAY, MATRIX) or (type.kind == VECTOR and type.components > 1):
            type = type.element
        elif type.kind == OPAQUE:
            return False
        else:
            raise cursor.module.error(f"{type!r} cannot be indexed")
    return True


def read_load(cursor: Cursor, at: int, end: int) -> bool:
    pointer = cursor.value(cursor.words[at + 3])
    if pointer.type.kind == OPAQUE or not _is_modelled_access(cursor, at + 4, end):
        return False
    load = cursor.builder.load(cursor.deref(pointer))
    if end > at + 4:
        _read_access(cursor, load, at + 4)
    if load.type.is_handle:
        cursor.define_handle(cursor.words[at + 2], load)
    else:
        cursor.define(cursor.words[at + 2], load)
    return True


def read_store(cursor: Cursor, at: int, end: int) -> bool:
    pointer = cursor.value(cursor.words[at + 1])
    if pointer.type.kind == OPAQUE or not _is_modelled_access(cursor, at + 3, end):
        return False
    value = cursor.value(cursor.words[at + 2])
    store = cursor.builder.store(cursor.deref(pointer), value)
    if end > at + 3:
        _read_access(cursor, store, at + 3)
    return True


def _is_modelled_access(cursor: Cursor, at: int, end: int) -> bool:
    if at == end:
        return True
    mask = cursor.words[at]
    count = 1 + (1 if mask & meanings.ALIGNED else 0)
    if mask & _SCOPED_ACCESS:
        count += 1
        if not _scope(cursor, cursor.words[end - 1]):
            return False
    return at + count == end and not mask & ~(_PLAIN_ACCESS | _SCOPED_ACCESS | meanings.NON_PRIVATE)


def _qualifiers(mask: int) -> int:
    volatile = modes.VOLATILE if mask & meanings.VOLATILE_ACCESS else 0
    return volatile | (modes.NON_TEMPORAL if mask & meanings.NONTEMPORAL else 0)


def _read_access(cursor: Cursor, instr: Intrinsic, at: int) -> None:
    mask = cursor.words[at]
    instr.access = _qualifiers(mask)
    if mask & meanings.ALIGNED:
        at += 1
        instr.align = cursor.words[at]
    if mask & _SCOPED_ACCESS:
        instr.access |= modes.COHERENT
        instr.indices = {"memory_scope": _scope(cursor, cursor.words[at + 1])}
    elif mask & meanings.NON_PRIVATE:
        instr.indices = {"non_private": 1}


def read_copy(cursor: Cursor, opcode: int, at: int, end: int) -> bool:
    words = cursor.words
    target, source = cursor.value(words[at + 1]), cursor.value(words[at + 2])
    position = at + 3 if opcode == Op.CopyMemory else at + 4
    masks: list[int] = []
    aligns: list[int] = []
    while position < end:
        mask = words[position]
        position += 2 if mask & meanings.ALIGNED else 1
        if mask & ~_PLAIN_ACCESS or position > end:
            return False
        masks.append(mask)
        aligns.append(words[position - 1] if mask & meanings.ALIGNED else 0)
    if target.type.kind == OPAQUE or source.type.kind == OPAQUE:
        return False
    if opcode == Op.CopyMemory:
        copy = cursor.builder.copy(cursor.deref(target), cursor.deref(source))
    else:
        size = cursor.value(words[at + 3])
        copy = cursor.builder.memcpy(cursor.deref(target), cursor.deref(source), size)
    if masks:
        copy.access, copy.src_access = _qualifiers(masks[0]), _qualifiers(masks[-1])
        copy.align = min(aligns)
    return True


def read_vector_access(cursor: Cursor, is_load: bool, at: int, end: int) -> bool:
    """vloadn and vstoren: plain accesses through a cast, aligned as one lane is."""
    words, builder = cursor.words, cursor.builder
    if end != at + 8:
        return False
    stored = None if is_load else cursor.value(words[at + 5])
    type = cursor.module.type(words[at + 1]) if stored is None else stored.type
    first = at + 5 if is_load else at + 6
    offset, pointer = cursor.value(words[first]), cursor.value(words[first + 1])
    if type.kind != VECTOR or pointer.type.kind != POINTER:
        return False
    lane = type.bit_size >> 3
    is_offset = constant_int(offset) != 0
    stride = 3 * lane if type.components == 3 and is_offset else 0
    view = types.pointer(type, pointer.type.space, stride)
    deref: Deref = builder.deref_cast(cursor.deref(pointer), view)
    if is_offset:
        deref = builder.deref_ptr_as_array(deref, offset)
    access = builder.load(deref) if stored is None else builder.store(deref, stored)
    access.align = lane
    if is_load:
        cursor.define(words[at + 2], access)
    return True


def read_lifetime(cursor: Cursor, opcode: int, at: int) -> bool:
    pointer = cursor.value(cursor.words[at + 1])
    if pointer.type.kind != POINTER:
        return False
    op = LIFETIME_START if opcode == Op.LifetimeStart else LIFETIME_END
    marker = cursor.builder.intrinsic(op, VOID_TYPE, [cursor.deref(pointer)])
    if cursor.words[at + 2]:
        marker.indices = {"size": cursor.words[at + 2]}
    return True


def read_array_length(cursor: Cursor, at: int) -> bool:
    words = cursor.words
    block, member = cursor.value(words[at + 3]), words[at + 4]
    if block.type.kind != POINTER or member >= len(block.type.element.members):
        return False
    srcs: list[Value] = [cursor.builder.deref_struct(cursor.deref(block), member)]
    op, type = INTRINSICS["deref_buffer_array_length"], cursor.module.type(words[at + 1])
    cursor.define(words[at + 2], cursor.builder.intrinsic(op, type, srcs))
    return True


def _scope(cursor: Cursor, id: int) -> str:
    """Its name, or "" if it is no plain constant."""
    scope = cursor.module.constant_bits(id)
    return SCOPES[scope].value if 0 <= scope < len(SCOPES) else ""


def _ordering(cursor: Cursor, scope: str, semantics: int) -> dict[str, int | str]:
    ordered = 0
    for bit, mask in ORDERED_MODES.items():
        if semantics & bit:
            ordered |= mask
    if not any(entry.stage == "task" for entry in cursor.module.shader.entry_points):
        ordered &= ~modes.TASK_PAYLOAD
    order = "|".join([str(each.name) for each, bits in ORDERINGS.items() if semantics & bits])
    return {
        "memory_scope": scope,
        "mem_semantics": order or "NONE",
        "mem_modes": modes.mask_text(ordered, modes.MODE_NAMES),
    }


def read_atomic(cursor: Cursor, opcode: int, at: int, end: int) -> bool:
    module, words = cursor.module, cursor.words
    first = at + 1 if opcode == Op.AtomicStore else at + 3
    pointer, scope = cursor.value(words[first]), _scope(cursor, words[first + 1])
    semantics = module.constant_bits(words[first + 2])
    is_swap = opcode == Op.AtomicCompareExchange
    unequal = module.constant_bits(words[first + 3]) if is_swap else 0
    if pointer.type.element.kind != VECTOR or not scope or semantics < 0 or unequal < 0:
        return False
    indices = _ordering(cursor, scope, semantics)
    type = VOID_TYPE if opcode == Op.AtomicStore else module.type(words[at + 1])
    operands = cursor.values_in(first + 4 if is_swap else first + 3, end)
    if opcode == Op.AtomicLoad or opcode == Op.AtomicStore:
        name = "deref_atomic_load" if opcode == Op.AtomicLoad else "deref_atomic_store"
    else:
        name = "deref_atomic_swap" if is_swap else "deref_atomic"
        indices["atomic_op"] = ATOMIC_OPCODES[opcode]
    if is_swap:
        operands.reverse()
        if unequal:
            indices["unequal_semantics"] = unequal
    elif opcode == Op.AtomicIIncrement or opcode == Op.AtomicIDecrement:
        operands = [module.shader.integer(1, pointer.type.element)]
        indices["implicit_one"] = 1
    srcs: list[Value] = [cursor.deref(pointer)]
    atomic = cursor.builder.intrinsic(INTRINSICS[name], type, srcs + operands)
    atomic.indices = indices
    if opcode != Op.AtomicStore:
        cursor.define(words[at + 2], atomic)
    return True


def read_barrier(cursor: Cursor, opcode: int, at: int) -> bool:
    module, words = cursor.module, cursor.words
    is_control = opcode == Op.ControlBarrier
    execution = _scope(cursor, words[at + 1]) if is_control else "NONE"
    first = at + 2 if is_control else at + 1
    scope, semantics = _scope(cursor, words[first]), module.constant_bits(words[first + 1])
    if not execution or not scope or semantics < 0:
        return False
    if is_control:
        stages = [entry.stage for entry in module.shader.entry_points]
        # In these stages it orders outputs, whatever its operands say.
        if "tess_ctrl" in stages or "mesh" in stages or "task" in stages:
            semantics |= meanings.OUTPUT_MEMORY
            if not semantics & meanings.ORDER_BITS:
                semantics |= meanings.ACQUIRE_RELEASE
        # Early glslang wrote GLSL's barrier() without semantics, and drivers know it.
        elif semantics == 0 and words[2] >> 16 == _GLSLANG and words[2] & 0xFFFF < 3:
            scope, semantics = "WORKGROUP", meanings.ACQUIRE_RELEASE | meanings.WORKGROUP_MEMORY
    barrier = cursor.builder.intrinsic(INTRINSICS["barrier"], VOID_TYPE, [])
    indices: dict[str, int | str] = {"execution_scope": execution}
    indices.update(_ordering(cursor, scope, semantics))
    barrier.indices = indices
    return True
