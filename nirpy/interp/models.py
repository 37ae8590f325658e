"""Run an intrinsic of the user's own, by the `evaluate` or the `model` of its row."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, final

from nirpy.arguments import plain, whole_number, wrong
from nirpy.errors import UnsupportedError, UsageError
from nirpy.interp import access, interface, opaque
from nirpy.interp.lanes import BITS, Data, undefined, undefined_lanes
from nirpy.interp.machine import Invocation
from nirpy.interp.memory import ENDLESS, STRAY, Pointer
from nirpy.ir import modes
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.ops.intrinsics import IntrinsicOp
from nirpy.ir.types import STRUCT, U32, UNSIZED, VOID, Type, array


@final
class ModelMemory:
    """Memory that a model may touch, and only as far as its row declares.

    Passes trust the row, so a model that did more would hide their being misled.
    """

    def __init__(
        self, invocation: Invocation, op: IntrinsicOp, pointer: Pointer, type: Type, letter: str
    ) -> None:
        self._invocation, self._op, self._pointer, self._letter = invocation, op, pointer, letter
        self.type = type

    def __repr__(self) -> str:
        return f"<ModelMemory {self.type!r} in {self._pointer.region.key}>"

    def at(self, step: int | str) -> ModelMemory:
        """An element, a lane or a member. A load out of range is undefined, and a store a fault."""
        type, names = self.type, [member.name for member in self.type.members]
        if not type.is_aggregate and type.components < 2:
            raise UsageError(f"the model of {self._op.name} asks for a part of {type!r}")
        index = names.index(step) if step in names else whole_number(step, f"a step into {type!r}")
        is_inside = type.length == UNSIZED or index < self._invocation.machine.length(type)
        if not is_inside and type.kind == STRUCT:
            raise UsageError(f"{type!r} has no member {step}")
        pointer = Pointer(self._pointer.region, 0, STRAY)
        if is_inside:
            pointer = access.part(self._invocation, self._pointer, type, index)
        return ModelMemory(self._invocation, self._op, pointer, type.part(index), self._letter)

    def load(self) -> list[int | None]:
        """The unsigned bits of all its lanes, or None for an undefined one."""
        self._require("rm", "reads")
        data = access.load(self._invocation, self._pointer, self.type)
        return _optional(self._invocation, data, self.type)

    def store(self, lanes: list[int | None]) -> None:
        self._require("wm", "writes")
        data = _shaped(self._invocation, lanes, self.type, f"a store by {self._op.name}")
        access.store(self._invocation, self._pointer, self.type, data)

    def _require(self, letters: str, verb: str) -> None:
        if self._letter not in letters:
            raise UsageError(
                f"the model of {self._op.name} {verb} {self._pointer.region.key}, but its row does "
                f"not say so: use the letter {' or '.join(letters)} for a source, or `{verb}=`"
            )


@final
class OtherMemory:
    """A model's way to the memory that its row names in `reads` and `writes`."""

    def __init__(self, invocation: Invocation, op: IntrinsicOp) -> None:
        self._invocation, self._op = invocation, op

    def buffer(self, binding: int, descriptor_set: int = 0) -> ModelMemory:
        """A storage buffer, as an array of 32-bit words."""
        machine = self._invocation.machine
        key = interface.binding_key(modes.SSBO, descriptor_set, binding)
        type = next((v.type for v, name in machine.keys.items() if name == key), None)
        region = machine.region(interface.element_key(key, 0), modes.SSBO, type)
        return self._place(Pointer(region), array(U32, UNSIZED, 4), modes.SSBO)

    def shared(self, name: str) -> ModelMemory:
        """Words of workgroup memory that only models reach. They start undefined."""
        region = self._invocation.machine.scratch(f"shared words {name}", modes.SHARED)
        return self._place(Pointer(region), array(U32, min(ENDLESS // 4, 1 << 30), 4), modes.SHARED)

    def _place(self, pointer: Pointer, type: Type, mode: int) -> ModelMemory:
        letter = "arwm"[bool(self._op.reads & mode) + 2 * bool(self._op.writes & mode)]
        return ModelMemory(self._invocation, self._op, pointer, type, letter)


def run(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Data:
    op = instr.op
    if op.model is not None:
        arguments: list[object] = []
        for index, (src, data) in enumerate(zip(instr.srcs, sources)):
            letter = (op.srcs or "")[index : index + 1]
            if letter in ("r", "w", "m"):
                arguments.append(ModelMemory(invocation, op, data, src.type.element, letter))
            else:
                arguments.append(_optional(invocation, data, src.type))
        return _result(invocation, instr, op.model(OtherMemory(invocation, op), *arguments))
    if op.evaluate is None or op.writes or op.read_srcs or op.written_srcs:
        if not invocation.machine.inputs.is_generated:
            raise UnsupportedError(
                f"the interpreter cannot run {op.name}: it touches memory, which `evaluate` does "
                "not see, so its IntrinsicOp needs a `model`"
            )
        return opaque.function(invocation, op.name, instr, sources)
    operands = [_optional(invocation, data, src.type) for src, data in zip(instr.srcs, sources)]
    if any(None in lanes for lanes in operands):
        is_whole = instr.type.is_aggregate
        return (
            invocation.machine.filled(instr.type, False)
            if is_whole
            else undefined_lanes(instr.type)
        )
    return _result(invocation, instr, op.evaluate(*operands))


def _optional(invocation: Invocation, data: Data, type: Type) -> list[int | None]:
    return [None if lane > BITS else lane for lane in opaque.flatten(invocation, data, type)]


def _result(invocation: Invocation, instr: Intrinsic, given: object) -> Data:
    if instr.type.kind == VOID:
        return None
    return _shaped(invocation, given, instr.type, f"the result of {instr.op.name}")


def _shaped(invocation: Invocation, given: object, type: Type, what: str) -> Data:
    """A value of `type` from a flat list of lanes."""
    lanes = list(given) if isinstance(given, Iterable) else None
    count = len(opaque.flatten(invocation, invocation.machine.filled(type, True), type))
    if lanes is None or len(lanes) != count:
        raise wrong(what, f"a list of {count} lane{'' if count == 1 else 's'}", given)
    return _take(invocation, iter(lanes), type, what)


def _take(invocation: Invocation, lanes: Iterator[Any], type: Type, what: str) -> Data:
    if type.is_aggregate:
        indices = range(invocation.machine.length(type))
        return tuple([_take(invocation, lanes, type.part(index), what) for index in indices])
    taken = [plain(next(lanes)) for _ in range(type.components)]
    for lane in taken:
        if not isinstance(lane, int | None):
            advice = "nirpy.ir.numbers.float_to_bits gives those of a float"
            raise wrong(f"a lane of {what}", "its bits as an integer, or None", lane, advice)
    size = type.bit_size
    return tuple([undefined(size) if lane is None else lane & (1 << size) - 1 for lane in taken])
