"""Builds addresses and byte offsets, and clears away those that nothing uses."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.offsets import MAX_ALIGN, power_of_two_in, step_offset
from nirpy.ir import Builder, Deref, Type, Value
from nirpy.ir.layout import pointer_stride
from nirpy.ir.ops.known import IMUL
from nirpy.ir.types import U8, U32, U64, pointer


def remove_if_unused(deref: Deref) -> None:
    """Remove the steps of an address that nothing reads any more."""
    link: Deref | None = deref
    while link is not None and link.body is not None and link.use_count == 0:
        parent = link.parent
        link.remove()
        link = parent


@final
class Offset:
    """`dynamic + constant` bytes, where `dynamic` is absent or a multiple of `multiple`."""

    def __init__(self, constant: int, dynamic: Value | None, multiple: int) -> None:
        self.constant = constant
        self.dynamic = dynamic
        self.multiple = multiple

    def plus(self, distance: int) -> Offset:
        return Offset(self.constant + distance, self.dynamic, self.multiple)

    def plus_index(self, builder: Builder, index: Value, stride: int, type: Type) -> Offset:
        scaled = resized_integer(builder, index, type, "i")
        if stride != 1:
            scaled = builder.alu(IMUL, type, [scaled, builder.shader.integer(stride, type)])
        if self.dynamic is not None:
            scaled = builder.op("iadd", self.dynamic, scaled)
        return Offset(self.constant, scaled, min(self.multiple, power_of_two_in(stride)))

    def after(self, builder: Builder, step: Deref, type: Type) -> Offset:
        """The offset of `step`, given this one of its parent."""
        distance, stride = step_offset(step)
        return (
            self.plus_index(builder, step.srcs[1], stride, type) if stride else self.plus(distance)
        )

    def value(self, builder: Builder, type: Type) -> Value:
        constant = builder.shader.integer(self.constant, type)
        if self.dynamic is None:
            return constant
        return builder.op("iadd", self.dynamic, constant) if self.constant else self.dynamic


ZERO_OFFSET: Final = Offset(0, None, MAX_ALIGN)


def resized_integer(builder: Builder, value: Value, type: Type, kind: str) -> Value:
    """A scalar at the width of `type`; `kind` is "i" to extend its sign, else "u"."""
    if value.type.bit_size == type.bit_size:
        return value
    return builder.op(f"{kind}2{kind}{type.bit_size}", value)


def deref_at_byte(builder: Builder, base: Deref, offset: int, type: Type, stride: int = 0) -> Deref:
    """A deref of the `type` that lies `offset` bytes past `base`."""
    space = base.type.space
    wanted = pointer(type, space, stride)
    if offset:
        # Stepping in the wanted type itself saves a second cast.
        unit = wanted if offset % pointer_stride(wanted) == 0 else pointer(U8, space)
        index = builder.shader.integer(
            offset // pointer_stride(unit), U64 if space.bit_size == 64 else U32
        )
        base = builder.deref_ptr_as_array(_viewed_as(builder, base, unit), index)
    return _viewed_as(builder, base, wanted)


def _viewed_as(builder: Builder, base: Deref, type: Type) -> Deref:
    return base if base.type is type else builder.deref_cast(base, type)
