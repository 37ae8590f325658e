"""What the lowerings need to know of an address: its root, byte offset and alignment."""

from __future__ import annotations

from typing import Final, final

from nirpy.ir.builder import Builder
from nirpy.ir.instructions import (
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_STRUCT,
    DEREF_VAR,
    DEREF_WILDCARD,
    Deref,
)
from nirpy.ir.layout import has_known_bytes, layout_of, pointer_stride
from nirpy.ir.modes import (
    BLOCK_MODES,
)
from nirpy.ir.ops.known import IMUL
from nirpy.ir.types import Type
from nirpy.ir.values import Value, Variable, constant_int

MAX_ALIGN: Final = 1 << 30  # Mesa's `align_mul` for a constant offset


def power_of_two_in(number: int) -> int:
    """The largest power of two that divides `number`, up to MAX_ALIGN."""
    number |= MAX_ALIGN
    return number & -number


def chain_of(deref: Deref) -> list[Deref]:
    """The steps to `deref`, from its variable or from the cast of some other pointer."""
    chain = [deref]
    parent = deref.parent
    while parent is not None:
        chain.append(parent)
        parent = parent.parent
    chain.reverse()
    return chain


def remove_if_unused(deref: Deref) -> None:
    """Remove the steps of an address that nothing reads any more."""
    link: Deref | None = deref
    while link is not None and link.body is not None and link.use_count == 0:
        parent = link.parent
        link.remove()
        link = parent


def index_stride(step: Deref) -> int:
    """The bytes that an array step moves for each index."""
    outer = step.srcs[0].type
    if step.step == DEREF_PTR_AS_ARRAY:
        return pointer_stride(outer)
    return layout_of(outer.element).step


def is_step_known(step: Deref, natural_layout: bool) -> bool:
    """Do the types say how many bytes this step really moves?"""
    if step.step == DEREF_VAR or step.step == DEREF_CAST:
        return True
    outer = step.srcs[0].type
    stated = outer.stride if step.step == DEREF_PTR_AS_ARRAY else outer.element.stride
    return stated != 0 or has_known_bytes(outer.element, step.modes, natural_layout)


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
        known = constant_int(index)
        if known is not None:
            return self.plus(known * stride)
        scaled = resized_integer(builder, index, type, "i")
        if stride != 1:
            scaled = builder.alu(IMUL, type, [scaled, builder.shader.integer(stride, type)])
        if self.dynamic is not None:
            scaled = builder.op("iadd", self.dynamic, scaled)
        return Offset(self.constant, scaled, min(self.multiple, power_of_two_in(stride)))

    def after(self, builder: Builder, step: Deref, type: Type) -> Offset:
        """The offset of `step`, given this one of its parent."""
        if step.step == DEREF_VAR or step.step == DEREF_CAST:
            return self
        if step.step == DEREF_STRUCT:
            return self.plus(layout_of(step.srcs[0].type.element).offsets[step.member])
        return self.plus_index(builder, step.srcs[1], index_stride(step), type)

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


def known_alignment(deref: Deref, natural_layout: bool) -> int:
    """A power of two that the address is certain to be a multiple of.

    A pointer's type promises nothing: only variables and the alignment on casts do.
    """
    multiple, offset = 1, 0
    for step in chain_of(deref):
        variable = step.variable
        if variable is not None:
            multiple = _variable_alignment(variable, natural_layout)
        elif step.step == DEREF_CAST:
            if step.align_mul > multiple:
                multiple, offset = step.align_mul, step.align_offset
        elif not is_step_known(step, natural_layout):
            multiple, offset = 1, 0
        elif step.step == DEREF_STRUCT:
            offset += layout_of(step.srcs[0].type.element).offsets[step.member]
        else:
            index = None if step.step == DEREF_WILDCARD else constant_int(step.srcs[1])
            if index is None:
                multiple = min(multiple, power_of_two_in(index_stride(step)))
            else:
                offset += index * index_stride(step)
    return min(multiple, power_of_two_in(offset))


def _variable_alignment(variable: Variable, natural_layout: bool) -> int:
    for decoration in variable.decorations:
        stated = decoration.operands[0] if decoration.name == "Alignment" else None
        if isinstance(stated, int):
            return power_of_two_in(stated)
    if variable.mode & BLOCK_MODES:
        return 4  # the least that a device asks of a buffer's start
    if has_known_bytes(variable.type, variable.mode, natural_layout):
        return power_of_two_in(layout_of(variable.type).align)
    return 1
