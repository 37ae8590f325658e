"""Resolves a deref into a block to the block's index and a byte offset."""

from __future__ import annotations

from typing import final

from nirpy.analysis.buffer_views import DESCRIPTOR_TYPES, resource_index_of
from nirpy.analysis.offsets import chain_of
from nirpy.ir import Builder, Deref, Function, Target, Type, Value, Variable
from nirpy.ir.instructions import DEREF_ARRAY
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import NON_UNIFORM, PUSH_CONST
from nirpy.ir.ops.known import INTRINSICS
from nirpy.ir.types import ARRAY, STRUCT, U32, UNSIZED
from nirpy.ir.values import constant_int
from nirpy.rewrite.addresses import ZERO_OFFSET, Offset, resized_integer


def array_length_offset(deref: Deref) -> int | None:
    """How far past `deref` the unsized array starts: it is that array, or a struct ending in it."""
    type = deref.pointee
    if type.kind == STRUCT and type.members:
        last = type.members[-1]
        return last.offset if last.type.length == UNSIZED else None
    return 0 if type.length == UNSIZED else None


def needs_uniform_index(step: Deref, target: Target) -> bool:
    """Is this a run-time index into a vector or matrix that an array of words could not take?

    Vulkan allows any index there, but only a uniform one into an array of push constants.
    """
    if step.step != DEREF_ARRAY or step.modes != PUSH_CONST or target.casts:
        return False
    return step.srcs[0].type.element.kind != ARRAY and constant_int(step.srcs[1]) is None


@final
class BlockAddress:
    """Bytes in a block. Push constants have no `block`."""

    def __init__(self, mode: int, block: Value | None, offset: Offset, access: int) -> None:
        self.mode = mode
        self.block = block
        self.offset = offset
        self.access = access

    def moved(self, offset: Offset, access: int = 0) -> BlockAddress:
        return BlockAddress(self.mode, self.block, offset, self.access | access)

    def part(self, type: Type, index: int) -> BlockAddress:
        """A member, element, column or lane of the `type` that lies here."""
        access = type.members[index].access if type.kind == STRUCT else 0
        return self.moved(self.offset.plus(layout_of(type).offset(index)), access)


@final
class Places:
    """The code for each step goes just ahead of that step, where it serves all of its users."""

    def __init__(self, function: Function, clamp: bool) -> None:
        self.builder = Builder(function)
        self.clamp = clamp
        self.known: dict[Deref, BlockAddress] = {}

    def of(self, deref: Deref) -> BlockAddress:
        steps: list[Deref] = []
        link = deref
        while link not in self.known:
            parent = link.parent
            variable = _selected_variable(link)
            if variable is not None or parent is None:
                self.known[link] = self._block(link, variable)
            else:
                steps.append(link)
                link = parent
        place = self.known[link]
        for step in reversed(steps):
            self.builder.move_before(step)
            place = place.moved(place.offset.after(self.builder, step, U32), step.member_access)
            self.known[step] = place
        return place

    def _block(self, deref: Deref, variable: Variable | None) -> BlockAddress:
        if variable is None:
            return BlockAddress(deref.modes, resource_index_of(deref), ZERO_OFFSET, 0)
        if variable.mode == PUSH_CONST:
            return BlockAddress(PUSH_CONST, None, ZERO_OFFSET, variable.access)
        builder = self.builder
        builder.move_before(deref)
        selections = [link for link in chain_of(deref) if link.step == DEREF_ARRAY]
        element = self._element(selections)
        index = builder.intrinsic(INTRINSICS["vulkan_resource_index"], U32, [element])
        index.indices = {
            "desc_set": variable.descriptor_set,
            "binding": variable.binding,
            "desc_type": DESCRIPTOR_TYPES[variable.mode],
        }
        for step in selections:
            index.flags |= (step.flags | step.srcs[1].flags) & NON_UNIFORM
        return BlockAddress(variable.mode, index, ZERO_OFFSET, variable.access)

    def _element(self, selections: list[Deref]) -> Value:
        """The number of a block in its array, counted row by row."""
        builder, shader = self.builder, self.builder.shader
        element: Value | None = None
        for step in selections:
            array = step.srcs[0].type.element
            length = resized_integer(
                builder, array.length_spec or shader.integer(array.length), U32, "u"
            )
            index = self._index(step.srcs[1], array, length)
            if element is not None:
                index = builder.op("iadd", builder.op("imul", element, length), index)
            element = index
        return element or shader.integer(0)

    def _index(self, index: Value, array: Type, length: Value) -> Value:
        builder, shader = self.builder, self.builder.shader
        known = constant_int(index)
        index = (
            resized_integer(builder, index, U32, "i") if known is None else shader.integer(known)
        )
        if not self.clamp or array.length == UNSIZED:
            return index
        if array.length_spec is not None:
            return builder.op("umin", index, builder.op("isub", length, shader.integer(1)))
        if known is not None:
            return index if 0 <= known < array.length else shader.integer(array.length - 1)
        return builder.op("umin", index, shader.integer(array.length - 1))


def _selected_variable(deref: Deref) -> Variable | None:
    """The variable, if `deref` is one whole block of it: no step so far has entered a block."""
    chain = chain_of(deref)
    return chain[0].variable if all(link.pointee.kind == ARRAY for link in chain[:-1]) else None
