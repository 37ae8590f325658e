"""Intrinsics with two results, and those that stand for OpenCL's library."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from nirpy.interp import access, alu, conversions, opaque, textures
from nirpy.interp.lanes import BITS, Data, Lanes, lane_size, undefined_lanes
from nirpy.interp.machine import Invocation
from nirpy.interp.memory import STRAY, Pointer
from nirpy.ir import modes
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.layout import HANDLE_BYTES, layout_of, pointer_stride
from nirpy.ir.numbers import to_signed
from nirpy.ir.ops.index_table import ROUNDING_MODE
from nirpy.ir.ops.intrinsic_table import RESULT_PAIRS
from nirpy.ir.ops.known import ALU_OPS, INTRINSICS
from nirpy.ir.types import OPAQUE, POINTER, STRUCT


def _pointer(invocation: Invocation, instr: Intrinsic, sources: list[Data], index: int) -> Pointer:
    return invocation.pointer(sources[index], instr.srcs[index].type.space.modes or modes.GLOBAL)


def _two_results(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Data:
    rows = [ALU_OPS[name] for name in RESULT_PAIRS[instr.op.name.removesuffix("_deref")]]
    operands: list[Lanes] = sources[: len(rows[0].inputs)]
    if instr.type.kind == STRUCT:
        sizes = [member.type.bit_size for member in instr.type.members]
        return tuple([alu.apply(invocation, r, instr, operands, n) for r, n in zip(rows, sizes)])
    type = instr.srcs[-1].type.element
    second = alu.apply(invocation, rows[1], instr, operands, type.bit_size)
    access.store(invocation, _pointer(invocation, instr, sources, -1), type, second)
    return alu.apply(invocation, rows[0], instr, operands, instr.type.bit_size)


def _halves(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Data:
    is_store = instr.op.name.startswith("store")
    type = instr.srcs[0].type if is_store else instr.type
    room = 4 if type.components == 3 and "aligned" in instr.op.name else type.components
    index = sources[-2][0]
    pointer = _pointer(invocation, instr, sources, -1)
    pointer = pointer.moved(to_signed(index & BITS, instr.srcs[-2].type.bit_size) * room * 2)
    if index > BITS:
        pointer.state = STRAY
    if not is_store:
        lanes = access.read(invocation, pointer, 2, type.components, 2)
        return conversions.convert(lanes, "ff", (16, type.bit_size))
    lanes = conversions.convert(sources[0], "ff", (type.bit_size, 16), ROUNDING_MODE.of(instr))
    access.write(invocation, pointer, 2, lanes, 2, access.ALL_LANES)
    return None


def _bitcast(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Data:
    """Between a pointer and a vector."""
    type = instr.srcs[0].type
    lanes = invocation.lanes(sources[0], type)
    return alu.repacked(lanes, lane_size(type), lane_size(instr.type))


def _opaque_element(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Data:
    """An element of a cooperative matrix is some bytes of the handle that stands for it."""
    whole = instr.srcs[0].type.element
    if whole.kind != OPAQUE or not invocation.machine.inputs.is_generated:
        return opaque.function(invocation, instr.op.name, instr, sources)
    pointer, index = _pointer(invocation, instr, sources, 0), sources[-1][0]
    if index > BITS:
        return Pointer(invocation.machine.nowhere, 0, STRAY)
    return pointer.moved(index * layout_of(instr.type.element).size % HANDLE_BYTES)


def _address(invocation: Invocation, instr: Intrinsic, sources: list[Data], index: int) -> int:
    return invocation.lanes(sources[index], instr.srcs[index].type)[0]


def _pointer_test(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Lanes:
    left, right = [_address(invocation, instr, sources, index) for index in (0, 1)]
    if max(left, right) > BITS:
        return undefined_lanes(instr.type)
    if instr.op.name != "ptr_diff":
        return (int((left == right) == (instr.op.name == "ptr_equal")),)
    return ((left - right) // pointer_stride(instr.srcs[0].type) % (1 << instr.type.bit_size),)


def _cast_from_generic(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Data:
    pointer = _pointer(invocation, instr, sources, 0)
    return pointer if pointer.region.mode & instr.type.space.modes else (0,)


def _group_copy(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Data:
    """All invocations ask for the same copy, and the first one makes it."""
    *_, count, stride, event = sources
    at = next(index for index, src in enumerate(instr.srcs) if src.type.kind == POINTER)
    target, origin = [_pointer(invocation, instr, sources, index) for index in (at, at + 1)]
    size = layout_of(instr.srcs[at].type.element).size
    steps = (
        (size, size * stride[0]) if target.region.mode == modes.SHARED else (size * stride[0], size)
    )
    if invocation.index == 0:
        invocation.machine.spend(count[0])
        for n in range(count[0]):
            access.copy_bytes(
                invocation, target.moved(n * steps[0]), origin.moved(n * steps[1]), size
            )
    return event


def _group_wait(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> None:
    invocation.is_waiting = True
    invocation.machine.fenced |= modes.SHARED | modes.GLOBAL


HANDLERS: Final[dict[str, Callable[[Invocation, Intrinsic, list[Data]], Data]]] = {
    **dict.fromkeys(("prefetch", "assume"), lambda invocation, instr, sources: None),
    "expect": lambda invocation, instr, sources: sources[0],
    "deref_into_opaque": _opaque_element,
    "address_bitcast": _bitcast,
    "cast_from_generic": _cast_from_generic,
    "group_async_copy": _group_copy,
    "group_wait_events": _group_wait,
    **dict.fromkeys(("ptr_equal", "ptr_not_equal", "ptr_diff"), _pointer_test),
    **{f"image_{name}": textures.kernel_image_op for name in ("sample", "read", "write", "extent")},
    **{name: _halves for name in INTRINSICS if name.endswith(("_half", "_halves"))},
    **{name: _two_results for name in INTRINSICS if name.removesuffix("_deref") in RESULT_PAIRS},
}
