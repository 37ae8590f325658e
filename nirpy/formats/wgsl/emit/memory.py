"""Loads, stores, indexing and atomics."""

from __future__ import annotations

from typing import Final

from nirpy.formats.wgsl import types as wgsl
from nirpy.formats.wgsl.builtin_table import ATOMICS
from nirpy.formats.wgsl.emit import windows
from nirpy.formats.wgsl.emit.context import Emitter, Reference
from nirpy.formats.wgsl.emit.ir_types import is_split
from nirpy.formats.wgsl.emit.operations import bitcast
from nirpy.ir.builder import Builder, CountedLoop
from nirpy.ir.host import ask_for_robust_access
from nirpy.ir.instructions import Deref, Instr
from nirpy.ir.types import F16, U32, Type, compatible, resized
from nirpy.ir.values import Const, Value, Variable

_UNROLLED_ELEMENTS: Final = 4


def root_deref(emitter: Emitter, place: Reference) -> Deref:
    root = place.root
    if isinstance(root, Variable):
        return emitter.builder.deref_var(root)
    return emitter.builder.deref_cast(root, root.type)


def address(emitter: Emitter, place: Reference) -> Deref:
    """Not for a place within a split matrix."""
    deref = root_deref(emitter, place)
    for step in place.path()[1:]:
        deref = _step(emitter, deref, step)
    return deref


def _step(emitter: Emitter, deref: Deref, step: Reference) -> Deref:
    """A split matrix that is a member has no address: it gets that of its struct."""
    if step.index is not None:
        return emitter.builder.deref_array(deref, step.index)
    if _is_inline(step):
        return deref
    return emitter.builder.deref_part(deref, _member_number(emitter, step))


def _is_inline(place: Reference) -> bool:
    parent = place.parent
    return (
        parent is not None and parent.type.kind == wgsl.STRUCT and is_split(place.type, place.space)
    )


def _member_number(emitter: Emitter, place: Reference) -> int:
    assert place.parent is not None
    return emitter.types.member_number(place.parent.type, place.number, place.space)


def load(emitter: Emitter, place: Reference) -> Value:
    if place.window is not None and place.type.kind == wgsl.SCALAR:
        return _load_from_cells(emitter, place, place.window.cells)
    if place.window is not None:
        return _load_by_parts(emitter, place)
    path = place.path()
    deref = root_deref(emitter, place)
    for depth in range(1, len(path)):
        deref = _step(emitter, deref, path[depth])
        if is_split(path[depth].type, place.space):
            return _load_split(emitter, deref, path[depth:])
    if place.space == "uniform" and emitter.types.holds_split(place.type):
        return _load_by_parts(emitter, place)
    return _as_type(emitter, emitter.builder.load(deref), emitter.types.plain(place.type))


def store(emitter: Emitter, place: Reference, value: Value) -> None:
    if place.window is None:
        deref = address(emitter, place)
        emitter.builder.store(deref, _as_type(emitter, value, deref.pointee.value))
    elif place.type.kind == wgsl.SCALAR:
        _store_in_cells(emitter, place, place.window.cells, value)
    else:
        _store_by_parts(emitter, place, value)


def _load_from_cells(emitter: Emitter, place: Reference, cells: Reference) -> Value:
    type, size, cell = emitter.types.plain(place.type), place.type.size, cells.type.element
    index = windows.position(emitter, place, min(size, cell.size))
    if cell is wgsl.F16:
        indices = [windows.plus(emitter, index, half) for half in range(size // 2)]
        halves = [load(emitter, element(emitter, cells, each)) for each in indices]
        if size == 2:
            return halves[0]
        return bitcast(emitter, emitter.vector(resized(F16, 2), halves), type)
    holder = element(emitter, cells, windows.scaled_down(emitter, index, cell.size // size))
    word = load(emitter, holder)
    if cell.kind == wgsl.VECTOR:
        word = _lane(emitter, word, windows.scaled_down(emitter, index, 4 // size))
    if size == 2:
        return _lane(emitter, bitcast(emitter, word, resized(F16, 2)), index)
    return bitcast(emitter, word, type)


def _lane(emitter: Emitter, vector: Value, index: Value) -> Value:
    """The index wraps round."""
    last = vector.type.components - 1
    if isinstance(index, Const):
        return emitter.builder.swizzle(vector, (index.lanes[0] & last,))
    lane = emitter.op("iand", U32, index, emitter.number(last))
    return emitter.op("vector_extract", vector.type.element, vector, lane)


def _store_in_cells(emitter: Emitter, place: Reference, cells: Reference, value: Value) -> None:
    cell = cells.type.element
    count = place.type.size // cell.size
    index = windows.position(emitter, place, cell.size)
    bits = bitcast(emitter, value, resized(emitter.types.plain(cell), count))
    for number in range(count):
        target = element(emitter, cells, windows.plus(emitter, index, number))
        store(emitter, target, emitter.builder.swizzle(bits, (number,)) if count > 1 else bits)


def _store_by_parts(emitter: Emitter, place: Reference, value: Value) -> None:
    builder, type = emitter.builder, place.type
    emitter.spend(1)
    if type.kind == wgsl.VECTOR:
        for number in range(type.count):
            store(emitter, place.part(number), builder.swizzle(value, (number,)))
    elif type.kind == wgsl.STRUCT or type.count <= _UNROLLED_ELEMENTS:
        for number in range(type.count):
            store(emitter, place.part(number), builder.extract(value, (number,)))
    else:
        copy = spill(emitter, value, type)
        loop = CountedLoop(builder, emitter.number(type.count))
        store(emitter, place.part(-1, loop.index), load(emitter, copy.part(-1, loop.index)))
        loop.close()


def _as_type(emitter: Emitter, value: Value, type: Type) -> Value:
    return value if compatible(value.type, type) else emitter.op("copy_logical", type, value)


def _load_split(emitter: Emitter, holder: Deref, path: list[Reference]) -> Value:
    """`path` is the matrix, and perhaps a column and a lane."""
    builder, matrix = emitter.builder, path[0]
    first = _member_number(emitter, matrix) if _is_inline(matrix) else 0
    numbers = list(range(matrix.type.count))
    if len(path) > 1 and path[1].index is None:
        numbers = [path[1].number]
    columns: list[Value] = [builder.load(builder.deref_struct(holder, first + n)) for n in numbers]
    if len(path) == 1:
        return builder.construct(emitter.types.plain(matrix.type), columns)
    column, index = columns[0], path[1].index
    for number in numbers[1:]:
        assert index is not None
        chosen = emitter.test("ieq", index, emitter.number(number))
        column = emitter.op("bcsel", column.type, chosen, columns[number], column)
    if len(path) == 2:
        return column
    if path[2].index is None:
        return builder.swizzle(column, (path[2].number,))
    return emitter.op("vector_extract", column.type.element, column, path[2].index)


def _load_by_parts(emitter: Emitter, place: Reference) -> Value:
    type, count = emitter.types.plain(place.type), place.type.count
    emitter.spend(1)
    if place.type.kind == wgsl.STRUCT or count <= _UNROLLED_ELEMENTS:
        parts: list[Value] = []
        for number in range(count):
            parts.append(load(emitter, place.part(number)))
        if place.type.kind == wgsl.VECTOR:
            return emitter.vector(type, parts)
        return emitter.builder.construct(type, parts)
    copy = Reference(emitter.function.add_local("", type), "function", place.type)
    loop = CountedLoop(emitter.builder, emitter.number(count))
    store(emitter, copy.part(-1, loop.index), load(emitter, place.part(-1, loop.index)))
    loop.close()
    return load(emitter, copy)


def spill(emitter: Emitter, value: Value, type: wgsl.Type) -> Reference:
    """A copy in memory, for a run-time index. It is made once, where the value is."""
    variable = emitter.spills.get(value)
    if variable is None:
        variable = emitter.spills[value] = emitter.function.add_local(value.name, value.type)
        if isinstance(value, Const):
            variable.initializer = value
        else:
            builder = Builder(emitter.function)
            builder.before = emitter.function.body.first
            if isinstance(value, Instr):
                builder.move_after(value)
            builder.store(builder.deref_var(variable), value)
    return Reference(variable, "function", type)


def length(emitter: Emitter, place: Reference) -> Value:
    """How many elements, columns or lanes there are."""
    if place.type.count:
        return emitter.number(place.type.count)
    if place.window is not None:
        stride = emitter.number(place.type.stride)
        return emitter.op("udiv", U32, windows.bytes_from(emitter, place), stride)
    if place.type.is_runtime_array:
        return emitter.intrinsic("deref_buffer_array_length", U32, [address(emitter, place)])
    declared = place.root.type.length_spec
    assert declared is not None
    return declared


def below(emitter: Emitter, index: Value, count: Value) -> Value:
    """Clamp to `count - 1`. As unsigned, a negative index is past the end too."""
    if isinstance(count, Const):
        last = emitter.number(count.lanes[0] - 1)
    else:
        last = emitter.op("isub", count.type, count, emitter.number(1, count.type))
    return emitter.op("umin", last.type, index, last)


def element(emitter: Emitter, place: Reference, index: Value) -> Reference:
    if emitter.module.bounds_checks and not (isinstance(index, Const) and index.lanes[0] == 0):
        if emitter.module.robust_access and place.type.is_runtime_array and place.window is None:
            ask_for_robust_access(emitter.shader)
        else:
            index = below(emitter, index, length(emitter, place))
    return place.part(-1, index)


def atomic(
    emitter: Emitter, name: str, type: Type, place: Reference, operands: list[Value]
) -> Value:
    operation = ATOMICS[name][0 if place.type.element is wgsl.I32 else 1]
    old = emitter.builder.atomic(operation, address(emitter, place), operands)
    if operation == "cmpxchg":
        return emitter.builder.construct(type, [old, emitter.test("ieq", old, operands[0])])
    return old


def uniform_load(emitter: Emitter, type: Type, place: Reference) -> Value:
    emitter.builder.barrier("shared")
    is_atomic = place.type.kind == wgsl.ATOMIC
    value = atomic(emitter, "atomicLoad", type, place, []) if is_atomic else load(emitter, place)
    emitter.builder.barrier("shared")
    return value
