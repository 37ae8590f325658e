"""Follows a value for a debugger, without being one of its uses."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from nirpy.ir.instructions import Alu, Instr
from nirpy.ir.ops.alu import GATHER
from nirpy.ir.ops.known import CONSTRUCT, COPY_LOGICAL, EXTRACT, INSERT, MOV
from nirpy.ir.values import MODULE_KINDS, UNDEF, Value

MAX_PARTS: Final = 64  # of an aggregate that is followed through an `insert`


@final
class Watch:
    """What has become of a value. It is one of these, or else the value is gone:

    - `value`, which is still there;
    - the part `picks` of what `origin` watches, or all of that if there are no picks;
    - put together from `parts`, which are members, elements, columns or lanes.
    """

    def __init__(self, value: Value | None = None) -> None:
        self.value = value
        self.origin: Watch | None = None
        self.picks: tuple[int, ...] = ()
        self.parts: list[Watch] = []
        # A pass that narrows an instruction in place has made another value of it.
        self.shape = 0 if value is None else _shape(value)

    def follow(self, heir: Value) -> None:
        self.value, self.origin = None, watch(heir)

    def release(self, removed: Instr) -> None:
        """A move or a constructor is removed for being idle, but its sources may stay."""
        self.origin = taken_apart(removed) if self.held() is not None else None
        self.value = None

    def held(self) -> Value | None:
        value = self.value
        return value if value is not None and _shape(value) == self.shape else None

    def settled(self) -> tuple[Watch, tuple[int, ...]]:
        """The end of the trail, and the part of it that is meant. Only a value has parts left."""
        end = self
        rest: tuple[int, ...] = ()
        while True:
            if end.origin is not None:
                rest = end.picks + rest
                end = end.origin
            elif rest and rest[0] < len(end.parts):
                end, rest = end.parts[rest[0]], rest[1:]
            else:
                break
        if end is not self:
            self.origin, self.picks = end, rest  # keeps long trails linear
        return end, rest

    def mapped(self, replace: Callable[[Value], Value | None]) -> Watch:
        """A watch on what `replace` gives for each value in this one."""
        end, picks = self.settled()
        if end.parts and not picks:
            return composite([part.mapped(replace) for part in end.parts])
        old = end.held()
        new = None if old is None else replace(old)
        return Watch() if new is None else part_of(watch(new), picks)


def _shape(value: Value) -> int:
    return value.type.components * 128 + value.type.bit_size


def watch(value: Value) -> Watch:
    if value.kind & MODULE_KINDS:  # shaders share these, and never replace them
        return Watch(None if value.kind == UNDEF else value)
    found = value.watch
    if found is None or found.held() is None:
        found = value.watch = Watch(value)
    return found


def part_of(whole: Watch, picks: tuple[int, ...]) -> Watch:
    if not picks:
        return whole
    part = Watch()
    part.origin, part.picks = whole, picks
    return part


def composite(parts: list[Watch]) -> Watch:
    whole = Watch()
    whole.parts = parts
    return whole


def taken_apart(value: Value) -> Watch | None:
    """The same value in terms of its sources, if it only arranges them."""
    if not isinstance(value, Alu) or not value.srcs:
        return None
    op, count = value.op, value.type.components
    if op is COPY_LOGICAL or (op is MOV and not value.swizzle(0)):
        return watch(value.srcs[0])
    if op is MOV:
        lanes = [_lane(value, 0, lane) for lane in range(count)]
        return lanes[0] if count == 1 else composite(lanes)
    if op.flags & GATHER:
        return composite([_lane(value, index, 0) for index in range(count)])
    if op is EXTRACT:
        return part_of(watch(value.srcs[0]), value.path)
    if value.swizzles is not None:
        return None
    if op is CONSTRUCT:
        return composite([watch(src) for src in value.srcs])
    return _inserted(value) if op is INSERT else None


def _lane(alu: Alu, index: int, lane: int) -> Watch:
    src = alu.srcs[index]
    return part_of(watch(src), (alu.src_lane(index, lane),) if src.type.components > 1 else ())


def _inserted(insert: Alu) -> Watch | None:
    whole, type = watch(insert.srcs[0]), insert.type
    result = inner = Watch()
    for depth, step in enumerate(insert.path):
        if not step < type.part_count <= MAX_PARTS:
            return None
        inner.parts = [part_of(whole, (*insert.path[:depth], n)) for n in range(type.part_count)]
        inner, type = inner.parts[step], type.part(step)
    inner.origin, inner.picks = watch(insert.srcs[1]), ()
    return result


def forget_lanes(value: Value, kept: int) -> None:
    """Say that a vector no longer computes what the source did, outside the mask `kept`."""
    old = value.watch
    if old is not None and old.held() is not None:
        value.watch = None
        whole, lanes = watch(value), range(value.type.components)
        old.value = None
        old.parts = [part_of(whole, (lane,)) if kept >> lane & 1 else Watch() for lane in lanes]
