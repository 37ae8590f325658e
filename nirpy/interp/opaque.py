"""Operations without a model, for comparisons.

One with a result is a made-up function of its operands. One without is an event that both
programs must reach with the same operands and memory; it then overwrites what it may write.
"""

from __future__ import annotations

from nirpy.interp import access
from nirpy.interp.lanes import BITS, Data, Lanes, mix, mix_text, undefined
from nirpy.interp.machine import Invocation
from nirpy.interp.memory import Pointer
from nirpy.ir import modes
from nirpy.ir.instructions import Instr, Intrinsic
from nirpy.ir.layout import layout_of
from nirpy.ir.numbers import bits_to_float, float_to_bits
from nirpy.ir.ops.known import INTRINSICS
from nirpy.ir.types import POINTER, VOID, Type

_MAX_LEAVES_READ = 4096
_PER_LANE = ("f->f", "x->x", "x,1u*->x")


def flatten(invocation: Invocation, data: Data, type: Type) -> Lanes:
    if not type.is_aggregate:
        return invocation.lanes(data, type)
    lanes: list[int] = []
    invocation.machine.spend(len(data))
    for index, part in enumerate(data):
        lanes.extend(flatten(invocation, part, type.part(index)))
    return tuple(lanes)


def made_up(invocation: Invocation, name: str, digest: int, type: Type) -> Data:
    machine = invocation.machine
    if not type.is_aggregate:
        return machine.inputs.unknown(name, digest, type)
    machine.spend(machine.length(type))
    indices = range(machine.length(type))
    return tuple([made_up(invocation, name, mix(digest, n), type.part(n)) for n in indices])


def function_of(invocation: Invocation, name: str, lanes: Lanes, type: Type) -> Data:
    digest = mix_text(0, name)
    if invocation.machine.inputs.is_generated and max(lanes, default=0) > BITS:
        return invocation.machine.filled(type, False)
    for lane in lanes:
        digest = mix(digest, lane)
    return made_up(invocation, name, digest, type)


def function(invocation: Invocation, name: str, instr: Instr, sources: list[Data]) -> Data:
    """Run an ALU operation, an intrinsic, or a call to a function that is only declared."""
    machine = invocation.machine
    if not machine.inputs.is_generated:
        return machine.inputs.unknown(name, 0, instr.type)
    if isinstance(instr, Intrinsic) and instr.op.signature in _PER_LANE:
        return _lane_by_lane(invocation, instr, sources)
    is_event = instr.type.kind == VOID
    letters, reads, writes = "", modes.ALL_MODES, 0
    if isinstance(instr, Intrinsic):
        name += literals(instr)
        letters, reads, writes = instr.op.srcs or "", instr.op.reads, instr.op.writes
    lanes: list[int] = []
    targets: list[tuple[Pointer, Type]] = []
    for index, (src, source) in enumerate(zip(instr.srcs, sources)):
        if src.type.kind != POINTER or src.type.space.modes & modes.GLOBAL:
            lanes.extend(flatten(invocation, source, src.type))
            continue
        pointer, pointee = invocation.pointer(source, src.type.space.modes), src.type.element
        letter = letters[index : index + 1] or "v"
        if layout_of(pointee).leaves > _MAX_LEAVES_READ:
            continue
        pointer = Pointer(pointer.region, pointer.offset, pointer.state)
        if letter != "w":
            lanes.extend(flatten(invocation, access.load(invocation, pointer, pointee), pointee))
        may_write = letter in "wm" or (letter == "v" and is_event)
        if may_write and not pointer.region.mode & modes.READ_ONLY_MODES:
            targets.append((pointer, pointee))
    if not is_event:
        for index, (pointer, pointee) in enumerate(targets):
            written = function_of(invocation, f"{name} {index}", tuple(lanes), pointee)
            access.store(invocation, pointer, pointee, written)
        return function_of(invocation, name, tuple(lanes), instr.type)
    machine.observe(name, reads & ~modes.SHARED, tuple(lanes))
    if machine.has_rivals:
        machine.let_rivals_write(reads & writes & (modes.SSBO | modes.GLOBAL))
    count = 0 if machine.trace is None else len(machine.trace.points)
    for index, (pointer, pointee) in enumerate(targets):
        access.store(
            invocation, pointer, pointee, function_of(invocation, name, (count, index), pointee)
        )
    return None


def _lane_by_lane(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Lanes:
    """So a derivative or a shuffle of a vector equals those of its lanes, as Mesa splits them."""
    values, *others = [invocation.lanes(x, src.type) for x, src in zip(sources, instr.srcs)]
    type, rest = instr.type.element, tuple([lanes[0] for lanes in others])
    if instr.op.signature == "f->f":
        return tuple([_derivative(instr.op.name, lane, type.bit_size) for lane in values])
    name = instr.op.name + literals(instr)
    return tuple([function_of(invocation, name, (lane, *rest), type)[0] for lane in values])


def _derivative(name: str, lane: int, size: int) -> int:
    """A made-up line for each kind, so that an operand's rounding moves the result as little."""
    if lane > BITS:
        return undefined(size)
    if name.startswith("fwidth"):
        slopes = [_derivative(name.replace("fwidth", axis), lane, size) for axis in ("ddx", "ddy")]
        return float_to_bits(sum([abs(bits_to_float(x, size)) for x in slopes]), size)
    digest = mix_text(0, name)
    slope, offset = (digest % 61 + 32) / 64, (digest % 59 - 29.5) / 32
    return float_to_bits(bits_to_float(lane, size) * slope + offset, size)


def literals(instr: Intrinsic) -> str:
    """What tells one use of an op from another. A row says which of its indices count."""
    words = [str(operand) for operand in instr.operands if isinstance(operand, int | str)]
    if instr.operands or INTRINSICS.get(instr.op.name) is not instr.op:
        words += [f"{name}={value}" for name, value in sorted(instr.indices.items())]
    else:
        words += [f"{index.name}={index.of(instr)}" for index in instr.op.indices]
    return f" ({', '.join(words)})" if words else ""
