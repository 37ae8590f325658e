"""Where the parts of a view lie in a `buffer`.

Logical SPIR-V cannot cast a pointer. So a buffer is an array of cells, a pointer into it is a
Window of bytes, and each scalar is read or written by the index of its cell.
"""

from __future__ import annotations

from itertools import pairwise

from nirpy.formats.wgsl import types as wgsl
from nirpy.formats.wgsl.emit.context import Emitter, Reference, Window
from nirpy.ir.types import U32
from nirpy.ir.values import Const, Value


def cell_type(buffer: wgsl.Type, space: str, is_written_as_f16: bool) -> wgsl.Type:
    """To store half of a word would race with an invocation that stores the other half."""
    if is_written_as_f16 or buffer.count % 4:
        return wgsl.F16
    # Any other array in a uniform buffer needs a feature of the device.
    return wgsl.vector(wgsl.U32, 4) if space == "uniform" and buffer.count % 16 == 0 else wgsl.U32


def position(emitter: Emitter, place: Reference, unit: int) -> Value:
    """How far `place` is from the start of its buffer, in units that its alignment allows."""
    assert place.window is not None
    total = scaled_down(emitter, place.window.start, unit)
    fixed = 0
    for outer, step in pairwise(place.path()):
        if outer.type.kind == wgsl.STRUCT:
            fixed += outer.type.fields[step.number].offset
        elif step.index is None:
            fixed += step.number * outer.type.stride
        else:
            steps = emitter.op("imul", U32, step.index, emitter.number(outer.type.stride // unit))
            total = emitter.op("iadd", U32, total, steps)
    return plus(emitter, total, fixed // unit)


def bytes_from(emitter: Emitter, place: Reference) -> Value:
    """From `place` to the end of its window."""
    assert place.window is not None
    end = place.window.end
    return emitter.op("isub", U32, end, emitter.op("umin", U32, position(emitter, place, 1), end))


def view(emitter: Emitter, buffer: Reference, type: wgsl.Type, numbers: list[Value]) -> Reference:
    """`numbers` are the offset and perhaps the size. Checks come later, on each cell's index."""
    assert buffer.window is not None
    start, end = numbers[0], buffer.window.end
    if not isinstance(start, Const):
        start = emitter.op("iand", U32, start, emitter.number(-type.align))
    if len(numbers) == 2:
        end = emitter.op("umin", U32, end, emitter.op("iadd", U32, start, numbers[1]))
    return Window(buffer.window.cells, start, end).as_type(type)


def plus(emitter: Emitter, value: Value, number: int) -> Value:
    if isinstance(value, Const):
        return emitter.number(value.lanes[0] + number)
    return emitter.op("iadd", U32, value, emitter.number(number)) if number else value


def scaled_down(emitter: Emitter, value: Value, divisor: int) -> Value:
    """`divisor` is a power of two."""
    if isinstance(value, Const):
        return emitter.number(value.lanes[0] // divisor)
    shift = divisor.bit_length() - 1
    return emitter.op("ushr", U32, value, emitter.number(shift)) if shift else value
