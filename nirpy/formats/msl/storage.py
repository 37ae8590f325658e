"""The MSL types that stand for IR types.

Values, and variables outside buffers, get the plain type that a Metal programmer would write. In
a buffer the offsets and strides decide: there a type may get packed vectors, padding, or rows in
place of columns. A struct that needs both forms is declared twice, and `places` converts.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from nirpy.formats.msl.names import Namer, member_namer
from nirpy.formats.msl.syntax import (
    Line,
    braced,
    is_address,
    refuse,
    text_of,
    value_type,
    vector_name,
)
from nirpy.ir import modes, types
from nirpy.ir.layout import lane_bytes, layout_of, round_up
from nirpy.ir.types import ARRAY, BOOL, MATRIX, POINTER, STRUCT, UNSIZED, VECTOR, VOID, Type
from nirpy.ir.values import Declaration

NO_LIMIT: Final = 1 << 62
BUFFER_SPACES: Final = ("device", "const device", "constant")

_SPACES: Final = {
    modes.FUNCTION_TEMP: "thread",
    modes.SHADER_TEMP: "thread",
    modes.SHADER_IN: "thread",
    modes.SYSTEM: "thread",
    modes.SHADER_OUT: "thread",
    modes.SHARED: "threadgroup",
    modes.UBO: "constant",
    modes.PUSH_CONST: "constant",
    modes.SSBO: "device",
    modes.GLOBAL: "device",
}


def address_space(mask: int) -> str:
    return _SPACES.get(mask) or refuse(f"{modes.mask_text(mask, modes.MODE_NAMES)} memory")


def _is_vec3(type: Type) -> bool:
    """In a buffer these are packed, since a store to a `float3` writes a fourth lane."""
    return type.kind == VECTOR and type.components == 3


def _is_wrapper(type: Type) -> bool:
    """The WGSL reader puts a buffer that is no struct in a block. Metal needs none."""
    if not type.is_block or len(type.members) != 1 or layout_of(type).offsets[0]:
        return False
    return type.name == f"{type.members[0].name}_block"


@final
class Storage:
    """An MSL type, and how the parts of an IR type are found in it."""

    def __init__(self, name: str, type: Type, size: int, align: int) -> None:
        self.name = name  # of an unsized array: that of its elements
        self.type = type
        self.size = size
        self.align = align
        self.is_plain = True  # values have this very type
        self.is_dense = True  # assigning it whole touches no padding
        self.is_native = True  # of a matrix: it is no array of columns or rows
        self.parts: list[Storage] = []  # one for each member, or one for all elements
        self.fields: list[str] = []
        self.suffix = ""  # leads from an element to its value
        self.length = ""
        self.is_wrapper = False  # a block that is written as its only member

    @property
    def is_unsized(self) -> bool:
        if self.is_wrapper:
            return self.parts[0].is_unsized
        return self.type.kind == ARRAY and self.type.length == UNSIZED


def _field_names(type: Type, parts: list[Storage]) -> tuple[list[str], Namer]:
    names = member_namer([part.name for part in parts])
    return [names.claim(m.name, f"m{index}") for index, m in enumerate(type.members)], names


@final
class TypeTable:
    """Declares each struct in `definitions` when it is first needed, after its parts."""

    def __init__(
        self, names: Namer, definitions: list[str], length_name: Callable[[Declaration], str]
    ) -> None:
        self.names = names
        self.definitions = definitions
        self.length_name = length_name
        self.plains: dict[Type, Storage] = {}
        self.laid_out: dict[tuple[Type, bool], Storage] = {}
        self.struct_names: dict[tuple[Line, ...], str] = {}
        self.stored_apart: set[str] = set()  # structs whose form in a buffer is not the plain one

    def name(self, type: Type) -> str:
        return "void" if type.kind == VOID else self.plain(type).name

    def plain(self, type: Type) -> Storage:
        type = value_type(type)
        found = self.plains.get(type)
        if found is None:
            found = self.plains[type] = self._plain(type)
        return found

    def pointee(self, pointer: Type) -> Storage:
        """What a pointer that is passed around points to. It may promise little alignment."""
        if address_space(pointer.space.modes) not in BUFFER_SPACES:
            return self.plain(pointer.element)
        return self.stored(pointer.element, is_address(pointer) or pointer.element.kind == VECTOR)

    def stored(self, type: Type, tight: bool = False) -> Storage:
        """The type in a buffer. A tight one has only the alignment of its scalars."""
        found = self.laid_out.get((type, tight))
        if found is None:
            if type.kind == STRUCT:
                found = self._stored_struct(type, tight)
            elif type.kind == ARRAY:
                found = self._stored_array(type, type.element, layout_of(type).step, tight)
            elif type.kind == MATRIX:
                found = self._stored_matrix(type, tight)
            else:
                found = self._stored_vector(type, tight)
            self.laid_out[type, tight] = found
        return found

    def _plain(self, type: Type) -> Storage:
        if type.kind == VECTOR:
            size = layout_of(type).size
            made = Storage(vector_name(type), type, size, size)
            made.is_dense = type.components != 3
            return made
        if type.kind == POINTER:
            name = f"{address_space(type.space.modes)} {self.pointee(type).name}*"
            return Storage(name, type, 8, 8)
        if type.kind == STRUCT:
            return self._plain_struct(type)
        if type.kind == types.OPAQUE:
            refuse(f"the type {type.name}")
        if type.kind not in (MATRIX, ARRAY):
            refuse("a texture or sampler that is kept in a variable or chosen at run time")
        if type.length == UNSIZED:
            refuse("a run-time array outside a buffer")
        element = self.plain(type.element)
        length = self._length(type)
        name = f"array<{element.name}, {length}>"
        if type.kind == MATRIX:
            name = f"{vector_name(type.element.element)}{length}x{type.element.components}"
        made = Storage(name, type, element.size * type.length, element.align)
        made.parts, made.length, made.is_dense = [element], length, element.is_dense
        return made

    def _length(self, type: Type) -> str:
        return str(type.length) if type.length_spec is None else self.length_name(type.length_spec)

    def _plain_struct(self, type: Type) -> Storage:
        parts = [self.plain(member.type) for member in type.members]
        fields = _field_names(type, parts)[0]
        lines: list[Line] = [f"{part.name} {field};" for part, field in zip(parts, fields)]
        # IR types that differ only in their offsets have the same values.
        key = (type.name, *lines)
        name = self.struct_names.get(key)
        if name is None:
            wish = f"{type.name}_value" if type.name in self.stored_apart else type.name
            name = self.struct_names[key] = self.names.claim(wish, "Struct")
            self.definitions.append(text_of(braced(f"struct {name}", lines, ";")))
        made = Storage(name, type, 0, max([part.align for part in parts], default=1))
        made.parts, made.fields = parts, fields
        return made

    def _stored_vector(self, type: Type, tight: bool) -> Storage:
        if type.kind != VECTOR and not is_address(type):
            refuse(f"a {type!r} inside a buffer")
        if type.kind == VECTOR and type.stride:
            refuse("a pointer to a column of a row-major matrix")
        type = value_type(type)
        if type.base != BOOL and not (tight and type.components > 1):
            return self.plain(type)
        word = types.vector(types.UINT, 32, type.components) if type.base == BOOL else type
        name = ("packed_" if type.components > 1 else "") + vector_name(word)
        made = Storage(name, type, lane_bytes(word) * word.components, lane_bytes(word))
        made.is_plain = False
        return made

    def _stored_matrix(self, type: Type, tight: bool) -> Storage:
        plain = self.plain(type)
        stride = type.stride or plain.parts[0].size
        if not tight and not type.row_major and stride == plain.parts[0].size:
            return plain
        line = type.element.value
        count = line.components if type.row_major else type.length
        if type.row_major:
            line = types.resized(line, type.length)
        made = self._stored_array(types.array(line, count), line, stride, tight)
        made.type, made.is_plain, made.is_native = type, False, False
        return made

    def _stored_array(self, type: Type, element: Type, stride: int, tight: bool) -> Storage:
        part = self._fitted(element, stride, stride, tight)
        is_padded = part.size < stride
        name = f"nirpy::padded<{part.name}, {stride}>" if is_padded else part.name
        length = "1" if type.length == UNSIZED else self._length(type)
        if type.length != UNSIZED:
            name = f"array<{name}, {length}>"
        made = Storage(name, type, stride * max(type.length, 1), part.align)
        made.parts, made.length, made.suffix = [part], length, ".value" if is_padded else ""
        made.is_plain = part.is_plain and not is_padded and type.length != UNSIZED
        made.is_dense = part.is_dense and not is_padded
        return made

    def _fitted(self, type: Type, offset: int, room: int, tight: bool) -> Storage:
        for attempt in (tight, True):
            made = self.stored(type, attempt)
            if offset % made.align == 0 and made.size <= room:
                return made
        refuse(f"a {type!r} that is misaligned, or overlaps what follows it in a buffer")

    def _stored_struct(self, type: Type, tight: bool) -> Storage:
        if type.is_open:
            refuse(f"struct {type!r}, whose members are not all known")
        offsets = layout_of(type).offsets
        if _is_wrapper(type):
            only = type.members[0].type
            part = self.stored(only, tight or _is_vec3(only))
            made = Storage(part.name, type, part.size, part.align)
            made.parts, made.is_wrapper, made.is_plain = [part], True, False
            return made
        order = sorted(range(len(offsets)), key=offsets.__getitem__)
        limits = [offsets[index] for index in order[1:]] + [NO_LIMIT]
        fitted: dict[int, Storage] = {}
        for index, limit in zip(order, limits):
            member = type.members[index].type
            fitted[index] = self._fitted(
                member, offsets[index], limit - offsets[index], tight or _is_vec3(member)
            )
        parts = [fitted[index] for index in range(len(order))]
        align = max([part.align for part in parts], default=1)
        end = offsets[order[-1]] + parts[order[-1]].size if parts else 1
        is_sized = layout_of(type).is_whole
        size = round_up(end, max(align, layout_of(type).align if is_sized and not tight else 1))

        twin = self.laid_out.get((type, not tight))
        if twin and twin.size == size and [p.name for p in twin.parts] == [p.name for p in parts]:
            return twin
        made = Storage("", type, size, align)
        made.parts = parts
        self._declare_stored(made, order, is_sized)
        return made

    def _declare_stored(self, made: Storage, order: list[int], is_sized: bool) -> None:
        type, parts = made.type, made.parts
        offsets = layout_of(type).offsets
        made.fields, names = _field_names(type, parts)
        lines: list[Line] = []
        end = 0
        for index in order:
            part = parts[index]
            if offsets[index] > end:
                lines.append(f"char {names.claim('padding')}[{offsets[index] - end}];")
            lines.append(f"{part.name} {made.fields[index]}{'[1]' if part.is_unsized else ''};")
            end = offsets[index] + part.size
        if made.size > end and is_sized:
            lines.append(f"char {names.claim('padding')}[{made.size - end}];")
        has_gaps = len(lines) > len(parts)
        made.is_dense = not has_gaps and all([part.is_dense for part in parts])
        made.is_plain = (
            not has_gaps and order == sorted(order) and all([part.is_plain for part in parts])
        )
        if made.is_plain:
            made.name, lines = self.plain(type).name, []
        else:
            made.name = self.names.claim(type.name, "Struct")
            self.stored_apart.add(made.name)
            lines = braced(f"struct {made.name}", lines, ";")
        for index in order:
            position = f"__builtin_offsetof({made.name}, {made.fields[index]})"
            lines.append(f'static_assert({position} == {offsets[index]}, "layout");')
        if is_sized:
            lines.append(f'static_assert(sizeof({made.name}) == {made.size}, "layout");')
        self.definitions.append(text_of(lines))
