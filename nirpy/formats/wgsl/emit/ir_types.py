"""The IR's types and constants for WGSL's.

A type has up to three forms: with no layout, with WGSL's offsets for a storage buffer, and for a
uniform buffer. The last differs where a matrix's columns are under 16 bytes apart, which Vulkan
forbids there. Each column of such a *split* matrix is a member of the struct around it.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.formats.wgsl import constants
from nirpy.formats.wgsl import types as wgsl
from nirpy.formats.wgsl.texture_table import FAMILIES, FORMATS
from nirpy.formats.wgsl.tree import Data
from nirpy.ir import types
from nirpy.ir.shader import Shader
from nirpy.ir.types import Member, Type
from nirpy.ir.values import Const, Value

_SCALARS: Final = {"b": types.B1, "i": types.I32, "u": types.U32, "f": types.F32, "h": types.F16}


def is_split(type: wgsl.Type, space: str) -> bool:
    return space == "uniform" and type.kind == wgsl.MATRIX and type.stride < 16


@final
class IrTypes:
    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self.plain_types: dict[wgsl.Type, Type] = {wgsl.NOTHING: types.VOID_TYPE}
        self.buffer_types: dict[tuple[wgsl.Type, str], Type] = {}
        self.splits: dict[wgsl.Type, bool] = {}
        self.member_numbers: dict[wgsl.Type, list[int]] = {}  # in uniform buffers
        self.aggregates: dict[tuple[int, wgsl.Type], tuple[Data, Const]] = {}

    def plain(self, type: wgsl.Type) -> Type:
        found = self.plain_types.get(type)
        if found is None:
            found = self.plain_types[type] = self._plain(type)
        return found

    def _plain(self, type: wgsl.Type) -> Type:
        kind = type.kind
        if kind in wgsl.LANE_KINDS:
            return types.resized(_SCALARS[type.scalar.letter], type.count)
        if kind == wgsl.SAMPLER:
            return types.SAMPLER_TYPE
        if kind == wgsl.STRUCT:
            made = types.struct(type.name)
            for field in type.fields:
                types.add_member(made, Member(field.name, self.plain(field.type)))
            return made
        element = self.plain(type.element)
        if kind == wgsl.MATRIX:
            return types.matrix(element, type.count)
        if kind == wgsl.ARRAY:
            return types.array(element, type.count)
        return element if kind == wgsl.ATOMIC else types.texture(element, _texture_shape(type))

    def holds_split(self, type: wgsl.Type) -> bool:
        found = self.splits.get(type)
        if found is None:
            found = is_split(type, "uniform")
            if type.kind == wgsl.ARRAY:
                found = self.holds_split(type.element)
            for field in type.fields:
                found = self.holds_split(field.type) or found
            self.splits[type] = found
        return found

    def block(self, type: wgsl.Type, space: str) -> Type:
        """A struct as a whole buffer. A block may not be nested, so it is a type of its own."""
        found = self.buffer_types.get((type, "block " + space))
        if found is None:
            found = types.struct(type.name, self._in_buffer(type, space).members)
            found.is_block = True
            self.buffer_types[type, "block " + space] = found
        return found

    def _in_buffer(self, type: wgsl.Type, space: str) -> Type:
        if type.kind in wgsl.LANE_KINDS or type.kind == wgsl.ATOMIC:
            return self.plain(type)
        if space != "uniform" or not self.holds_split(type):
            space = "storage"
        found = self.buffer_types.get((type, space))
        if found is not None:
            return found
        if type.kind == wgsl.ARRAY:
            element = self._in_buffer(type.element, space)
            found = types.array(element, type.count or types.UNSIZED, type.stride)
        elif type.kind == wgsl.STRUCT:
            found = self._struct_in_buffer(type, space)
        elif is_split(type, space):
            name = f"mat{type.count}x{type.element.count}_columns"
            found = types.struct(name, self._columns("column", type, 0))
        else:
            found = types.matrix(self.plain(type.element), type.count, type.stride)
        self.buffer_types[type, space] = found
        return found

    def _struct_in_buffer(self, type: wgsl.Type, space: str) -> Type:
        members: list[Member] = []
        numbers: list[int] = []
        for field in type.fields:
            numbers.append(len(members))
            if is_split(field.type, space):
                members += self._columns(field.name, field.type, field.offset)
            else:
                members.append(Member(field.name, self._in_buffer(field.type, space), field.offset))
        if space == "uniform":
            self.member_numbers[type] = numbers
        return types.struct(type.name, members)

    def _columns(self, name: str, matrix: wgsl.Type, offset: int) -> list[Member]:
        column, stride = self.plain(matrix.element), matrix.stride
        return [Member(f"{name}_{i}", column, offset + i * stride) for i in range(matrix.count)]

    def member_number(self, struct: wgsl.Type, field: int, space: str) -> int:
        numbers = self.member_numbers.get(struct) if space == "uniform" else None
        return field if numbers is None else numbers[field]

    def constant(self, type: wgsl.Type, data: Data) -> Const:
        if type.kind in wgsl.LANE_KINDS:
            bits = [constants.to_bits(lane, type.scalar) for lane in constants.lanes(data)]
            return self.shader.constant(self.plain(type), tuple(bits))
        key = (id(data), type)  # constants share their parts
        if key not in self.aggregates:
            parts: list[Value] = []
            for index, part in enumerate(data):
                parts.append(self.constant(type.part(index), part))
            self.aggregates[key] = (data, self.shader.aggregate(self.plain(type), tuple(parts)))
        return self.aggregates[key][1]


def _texture_shape(type: wgsl.Type) -> types.TextureShape:
    family = FAMILIES[type.family]
    shape = types.TextureShape(
        family.dim, int(family.is_depth), family.arrayed, family.multisampled
    )
    if family.is_storage:
        shape.sampled, shape.format = 2, FORMATS[type.format][1]
    return shape
