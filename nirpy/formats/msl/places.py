"""Locations in memory as MSL lvalues, and the reads, writes and copies of them."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.lanes import lanes_in
from nirpy.errors import LimitError
from nirpy.formats.msl.names import Namer
from nirpy.formats.msl.storage import BUFFER_SPACES, Storage, TypeTable
from nirpy.formats.msl.syntax import (
    LANE_NAMES,
    POSTFIX,
    SIMPLE,
    Expr,
    Line,
    braced,
    literal,
    refuse,
    reinterpret,
    swizzle,
    vector_name,
)
from nirpy.ir import types
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import COHERENT, VOLATILE
from nirpy.ir.types import ARRAY, BOOL, MATRIX, STRUCT, UINT, VECTOR, Type

MAX_COPY_STATEMENTS: Final = 1 << 16


@final
class Place:
    def __init__(self, text: str, storage: Storage, space: str) -> None:
        self.text = text
        self.storage = storage
        self.space = space
        self.is_volatile = False
        self.is_past_end = False  # a constant index is out of range
        self.lvalue = text  # differs for a lane, whose address `text` cannot give
        self.column = ""  # if set, `text` is a row-major matrix, and this is one column of it
        self.rows_suffix = ""
        self.bytes = ""  # from here to the end of the buffer, where that is known

    @property
    def type(self) -> Type:
        return self.storage.type

    @property
    def is_shared(self) -> bool:
        return self.space != "thread"

    def inner(self, text: str, storage: Storage) -> Place:
        made = Place(text, storage, self.space)
        made.is_volatile, made.is_past_end = self.is_volatile, self.is_past_end
        return made

    def accessed(self, access: int) -> Place:
        """The place as an access with these qualifiers sees it."""
        if self.is_volatile or not access & (VOLATILE | COHERENT) or not self.is_shared:
            return self
        made = self.inner(self.text, self.storage)
        made.lvalue, made.bytes, made.is_volatile = self.lvalue, self.bytes, True
        made.column, made.rows_suffix = self.column, self.rows_suffix
        return made

    def address(self) -> str:
        if self.column:
            refuse("a pointer to a column of a row-major matrix")
        if self.storage.is_unsized:
            return self.text
        return f"&{self.lvalue}"


@final
class Memory:
    """Writes accesses as statements into `lines`."""

    def __init__(self, table: TypeTable, names: Namer) -> None:
        self.table = table
        self.names = names
        self.lines: list[Line] = []
        self.budget = 0

    def local(self, text: str, type: Type) -> Place:
        return Place(text, self.table.plain(type), "thread")

    def member(self, place: Place, index: int) -> Place:
        storage = place.storage
        text = place.text if storage.is_wrapper else f"{place.text}.{storage.fields[index]}"
        made = place.inner(text, storage.parts[index])
        if place.bytes:
            offset = layout_of(storage.type).offsets[index]
            made.bytes = f"({place.bytes} - {offset}u)" if offset else place.bytes
        return made.accessed(storage.type.members[index].access)

    def element(self, place: Place, index: str) -> Place:
        """An array element, a column or a lane."""
        storage = place.storage
        if storage.type.kind == VECTOR:
            return self._lane(place, index)
        if storage.type.row_major and not storage.is_native:
            made = place.inner(place.text, self.table.plain(storage.type.element))
            made.column, made.rows_suffix = index, storage.suffix
            return made
        return place.inner(f"{place.text}[{index}]{storage.suffix}", storage.parts[0])

    def _lane(self, place: Place, index: str) -> Place:
        lane = place.type.element
        storage = (
            self.table.stored(lane) if place.space in BUFFER_SPACES else self.table.plain(lane)
        )
        if place.type.components == 1:
            return place
        whole = place.text
        if place.column:
            whole, index = f"{whole}[{index}]{place.rows_suffix}", place.column
        named = index in ("0", "1", "2", "3") and place.storage.is_plain and not place.column
        made = place.inner(
            f"{whole}.{LANE_NAMES[int(index)]}" if named else f"{whole}[{index}]", storage
        )
        made.lvalue = f"(({place.space} {storage.name}*)&{whole})[{index}]"
        return made

    def is_one_expression(self, place: Place) -> bool:
        """Can `read` give the value?"""
        return place.type.kind not in (ARRAY, STRUCT) or (
            place.storage.is_plain and not place.is_volatile
        )

    def read(self, place: Place) -> Expr:
        type, storage = place.type.value, place.storage
        text = place.text
        if type.kind == MATRIX and (not storage.is_native or place.is_volatile):
            return self._gathered(place, type.length)
        if place.column or (place.is_volatile and type.components > 1):
            return self._gathered(place, type.components)
        if place.is_volatile:
            text = f"({self._volatile(place)})"
        if storage.is_plain:
            return Expr(text, type, POSTFIX if "[" in text or "(" in text else SIMPLE)
        if type.base == BOOL and type.components > 1:
            text = f"uint{type.components}({text})"
        return Expr(f"{vector_name(type)}({text})", type)

    def _gathered(self, place: Place, count: int) -> Expr:
        parts = [self.read(self.element(place, str(index))).text for index in range(count)]
        return Expr(f"{self.table.name(place.type)}({', '.join(parts)})", place.type.value)

    def _volatile(self, place: Place) -> str:
        return f"*(volatile {place.space} {place.storage.name}*){place.address()}"

    def is_one_assignment(self, place: Place) -> bool:
        """Will `write` evaluate the place and the value just once?"""
        if place.column or (place.is_volatile and place.type.components != 1):
            return False
        if place.space not in BUFFER_SPACES:
            return True
        return place.storage.is_dense and (place.storage.is_plain or place.type.kind == VECTOR)

    def write(self, place: Place, value: Expr) -> None:
        """Unless the place `is_one_assignment`, `value` must be cheap and apart from it."""
        self.budget = MAX_COPY_STATEMENTS
        if place.type.kind == VECTOR:
            self.write_lanes(place, value, (1 << place.type.components) - 1)
        else:
            self._copy(place, self.local(value.within(POSTFIX), value.type), value.text)

    def write_lanes(self, place: Place, value: Expr, mask: int) -> None:
        type = place.type
        value = reinterpret(value, type.base)
        lanes = tuple(lanes_in(mask))
        if len(lanes) == type.components and self.is_one_assignment(place):
            text = value.text
            if type.base == BOOL and not place.storage.is_plain:
                text = f"{vector_name(types.vector(UINT, 32, type.components))}({text})"
            self.lines.append(f"{self._target(place)} = {text};")
        elif not place.is_shared:
            letters = "".join([LANE_NAMES[lane] for lane in lanes])
            self.lines.append(f"{place.text}.{letters} = {swizzle(value, lanes).text};")
        else:
            for lane in lanes:
                self.write_lanes(self.element(place, str(lane)), swizzle(value, (lane,)), 1)

    def _target(self, place: Place) -> str:
        if place.is_volatile:
            return self._volatile(place)
        # Assigning to `v.x` loads and stores all of `v`, which would race with other threads.
        return place.lvalue if place.is_shared else place.text

    def copy(self, target: Place, source: Place) -> None:
        """Copy between types of the same structure, and leave the target's padding alone."""
        self.budget = MAX_COPY_STATEMENTS
        self._copy(target, source, "")

    def _copy(self, target: Place, source: Place, whole: str) -> None:
        self.budget -= 1
        if self.budget < 0:
            raise LimitError(f"a copy takes more than {MAX_COPY_STATEMENTS} statements of MSL")
        kind = target.type.kind
        if kind == VECTOR:
            self.write_lanes(target, self.read(source), (1 << target.type.components) - 1)
        elif self.is_one_assignment(target) and self._gives(source, target):
            self.lines.append(f"{target.text} = {whole or self.read(source).text};")
        elif kind == STRUCT:
            for index in range(len(target.storage.parts)):
                self._copy(self.member(target, index), self.member(source, index), "")
        elif kind == MATRIX:
            for column in map(str, range(target.type.length)):
                self._copy(self.element(target, column), self.element(source, column), "")
        else:
            if target.storage.is_unsized:
                refuse("a copy of a whole run-time array")
            counter = self.names.claim("i")
            outer, self.lines = self.lines, []
            self._copy(self.element(target, counter), self.element(source, counter), "")
            head = f"for (int {counter} = 0; {counter} < int({target.storage.length}); {counter}++)"
            if target.type.length_spec is None:
                head = f"for (uint {counter} = 0; {counter} < {target.type.length}; {counter}++)"
            outer += braced(head, self.lines)
            self.lines = outer

    def _gives(self, source: Place, target: Place) -> bool:
        if not self.is_one_expression(source):
            return False
        return self.table.name(source.type) == target.storage.name


def zero_value(table: TypeTable, type: Type) -> Expr:
    storage = table.plain(type)
    type = storage.type
    if type.kind == VECTOR:
        return literal(type, (0,) * type.components)
    if type.kind == types.POINTER:
        return Expr("nullptr", type, SIMPLE)
    if type.kind == MATRIX:
        return Expr(f"{storage.name}({literal(type.element.element, (0,)).text})", type)
    return Expr(storage.name + "{}", type)
