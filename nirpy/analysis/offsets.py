"""Byte offsets: how far each step of an address moves, and how the address is aligned."""

from __future__ import annotations

from typing import Any, Final

from nirpy.ir import Deref, Type, Variable
from nirpy.ir.decorations import decorated_number
from nirpy.ir.instructions import (
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_STRUCT,
    DEREF_VAR,
    DEREF_WILDCARD,
)
from nirpy.ir.layout import has_known_bytes, layout_of, pointer_stride
from nirpy.ir.modes import BLOCK_MODES
from nirpy.ir.types import STRUCT
from nirpy.ir.values import constant_int

MAX_ALIGN: Final = 1 << 30  # Mesa's `align_mul` for a constant offset


def power_of_two_in(number: int) -> int:
    """The largest power of two that divides `number`, up to MAX_ALIGN."""
    number |= MAX_ALIGN
    return number & -number


def chain_of(deref: Deref) -> list[Deref]:
    """The steps to `deref`, from its variable or from the cast of some other pointer."""
    return steps_after({}, deref)


def steps_after(known: dict[Deref, Any], deref: Deref) -> list[Deref]:
    """The end of the chain, from just after its last step that is `known`."""
    chain = [deref]
    parent = deref.parent
    while parent is not None and parent not in known:
        chain.append(parent)
        parent = parent.parent
    if len(chain) > 1:
        chain.reverse()
    return chain


def step_offset(step: Deref) -> tuple[int, int]:
    """The constant bytes that a step adds, and the stride of its run-time index or else 0."""
    if step.step == DEREF_VAR or step.step == DEREF_CAST:
        return 0, 0
    outer = step.srcs[0].type
    if step.step == DEREF_STRUCT:
        return layout_of(outer.element).offsets[step.member], 0
    is_pointer_step = step.step == DEREF_PTR_AS_ARRAY
    stride = pointer_stride(outer) if is_pointer_step else layout_of(outer.element).step
    index = None if step.step == DEREF_WILDCARD else constant_int(step.srcs[1])
    return (0, stride) if index is None else (index * stride, 0)


def is_step_known(step: Deref, natural_layout: bool) -> bool:
    """Do the types say how many bytes this step really moves?"""
    if step.step == DEREF_VAR or step.step == DEREF_CAST:
        return True
    outer = step.srcs[0].type
    stated = outer.stride if step.step == DEREF_PTR_AS_ARRAY else outer.element.stride
    return stated != 0 or has_known_bytes(outer.element, step.modes, natural_layout)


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
        else:
            distance, stride = step_offset(step)
            multiple, offset = min(multiple, power_of_two_in(stride)), offset + distance
    return min(multiple, power_of_two_in(offset))


def _variable_alignment(variable: Variable, natural_layout: bool) -> int:
    if stated := decorated_number(variable.decorations, "Alignment", 0):
        return power_of_two_in(stated)
    if variable.mode & BLOCK_MODES:
        return 4  # the least that a device asks of a buffer's start
    if has_known_bytes(variable.type, variable.mode, natural_layout):
        return power_of_two_in(layout_of(variable.type).align)
    return 1


def uncast(deref: Deref) -> Deref:
    """The same address, in the type that it had before any casts."""
    parent = deref.parent
    while deref.step == DEREF_CAST and parent is not None:
        deref, parent = parent, parent.parent
    return deref


def alignment_at(base: Deref, promised: int, offset: int) -> int:
    """What is certain of the address `offset` past `base`, where a memcpy `promised` this much."""
    origin = uncast(base)
    if origin.variable is not None:
        promised = max(promised, layout_of(origin.pointee).align)
    return power_of_two_in(max(promised, 1) | offset)


def part_at(type: Type, offset: int) -> int:
    """The member, element or column of an aggregate that holds the byte at `offset`, or -1."""
    layout = layout_of(type)
    if type.kind == STRUCT:
        offsets = layout.offsets
        first, end = 0, len(offsets)
        while layout.is_ascending and end - first > 1:
            middle = (first + end) >> 1
            if offsets[middle] <= offset:
                first = middle
            else:
                end = middle
        for index in range(first, end):
            start = offsets[index]
            if start <= offset < start + layout_of(type.members[index].type).extent:
                return index
        return -1
    if layout.step == 0 or offset < 0:
        return -1
    if type.row_major and type.stride:
        offset %= type.stride
    index = offset // layout.step
    return index if index < type.length and type.length_spec is None else -1


def parts_at(type: Type, offset: int) -> list[tuple[Type, int, tuple[int, ...]]]:
    """`type` and each ever smaller part that holds the byte: its type, offset in it, and path."""
    path: tuple[int, ...] = ()
    found = [(type, offset, path)]
    while type.is_aggregate and (index := part_at(type, offset)) >= 0:
        type, offset, path = (
            type.part(index),
            offset - layout_of(type).offset(index),
            (*path, index),
        )
        found.append((type, offset, path))
    return found
