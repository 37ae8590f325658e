"""The array variables that stand for a binding, and the way from a byte offset into them."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.buffer_views import binding_key, block_dimensions
from nirpy.analysis.offsets import power_of_two_in
from nirpy.ir import Builder, Const, Deref, Intrinsic, Shader, Type, Value, Variable, types
from nirpy.ir.layout import lane_bytes, layout_of, round_up
from nirpy.ir.modes import (
    BLOCK_MODES,
    COHERENT,
    NON_TEMPORAL,
    NON_UNIFORM,
    PUSH_CONST,
    READ_ONLY,
    RESTRICT,
    SSBO,
    VOLATILE,
    WRITE_ONLY,
)
from nirpy.ir.restrict import DECLARED_ALIASED
from nirpy.ir.types import STRUCT, UNSIZED, Member, without_arrays

_OFFSET_INDICES: Final = ("align_mul", "align_offset", "base", "range", "range_base")


def bindings_of(shader: Shader) -> dict[tuple[int, int, int], Binding]:
    bindings: dict[tuple[int, int, int], Binding] = {}
    for variable in shader.variables:
        struct = without_arrays(variable.type)
        if variable.mode & BLOCK_MODES and struct.kind == STRUCT and layout_of(struct).is_explicit:
            key = binding_key(variable)
            if key in bindings:
                bindings[key].variables.append(variable)
            else:
                bindings[key] = Binding(shader, variable)
    return bindings


@final
class Binding:
    """The variables that name one buffer, and the views that take their place."""

    def __init__(self, shader: Shader, first: Variable) -> None:
        self.shader = shader
        self.mode = first.mode
        self.variables = [first]
        self.structs: list[Type] = []  # as the variables were declared
        self.template = first.copy()
        self.accesses: list[Intrinsic] = []
        self.still_used: list[Variable] = []  # through derefs that were never lowered
        self.views: dict[tuple[Type, int], Variable] = {}
        self.declared = 0  # the qualifiers that any variable or member has
        self.shared = 0  # those that hold for all of the buffer
        self.start = 0  # the first byte of the push constants: their range need not reach 0

    def begin(self, still_used: set[Variable]) -> None:
        self.still_used = [variable for variable in self.variables if variable in still_used]
        self.structs = [without_arrays(variable.type) for variable in self.variables]
        self.shared = RESTRICT | READ_ONLY | WRITE_ONLY
        for variable, struct in zip(self.variables, self.structs):
            on_all = READ_ONLY | WRITE_ONLY
            for member in struct.members:
                on_all &= member.access
            self.declared |= variable.access | layout_of(struct).access
            self.shared &= variable.access | on_all
        if self.mode == PUSH_CONST:
            offsets = [member.offset for struct in self.structs for member in struct.members]
            self.start = min(offsets or [0]) // 4 * 4

    def extents(self) -> list[int]:
        return [layout_of(struct).extent for struct in self.structs]

    def view(self, element: Type, access: int) -> Variable:
        key = (element, access)
        if key not in self.views:
            first = self.variables[0]
            if self.views or first in self.still_used:
                first = self.template.copy()
                first.name += f"_{element!r}" if first.name and element.kind == types.VECTOR else ""
                self.shader.variables.append(first)
            first.type = self._view_type(element)
            first.access, first.flags = self.shared | access, 0
            self.views[key] = first
        return self.views[key]

    def _view_type(self, element: Type) -> Type:
        stride = lane_bytes(element) * element.components
        length = UNSIZED
        if self.mode != SSBO:
            length = max(1, round_up(max(self.extents()) - self.start, stride) // stride)
        old = self.structs[0]
        data = Member("data", types.array(element, length, stride), self.start)
        made = types.struct(old.name, [data])
        made.is_block, made.decorations = True, old.decorations
        dimensions = block_dimensions(self.template.type)
        if not dimensions:
            return made
        count = 1
        for array in dimensions:
            count *= array.length
        return types.array(made, max(count, UNSIZED), 0, dimensions[0].length_spec)

    def finish(self) -> None:
        """Say that the names for a writable buffer alias, where there are now several."""
        names = list(self.views.values()) + self.still_used
        was_aliased = any(DECLARED_ALIASED in variable.decorations for variable in self.variables)
        if not was_aliased and (self.mode != SSBO or len(names) == 1 or self.shared & READ_ONLY):
            return
        for variable in names:
            kept = [old for old in variable.decorations if old.name not in ("Restrict", "Aliased")]
            variable.decorations = (*kept, DECLARED_ALIASED)
            variable.access &= ~RESTRICT


@final
class Site:
    """One access, with what is known of its offset."""

    def __init__(self, builder: Builder, binding: Binding, access: Intrinsic, source: int) -> None:
        self.builder = builder
        self.binding = binding
        self.access = access
        self.block = access.srcs[source] if source >= 0 else None
        self.non_uniform = 0 if self.block is None else self.block.flags & NON_UNIFORM
        self.offset = access.srcs[source + 1] if len(access.srcs) > source + 1 else self.number(0)
        self.bias = _index(access, "base", 0) - binding.start
        moved = access.srcs[0].type if source == 1 else access.type
        # The offset is `remainder` modulo `multiple`, counted from the start of the view.
        self.multiple = _index(access, "align_mul", 0) or max(1, moved.bit_size >> 3)
        self.remainder = (_index(access, "align_offset", 0) - binding.start) % self.multiple
        self.constant = -1
        offset = self.offset
        if isinstance(offset, Const):
            self.constant = self.remainder = (offset.lanes[0] + self.bias) & 0xFFFFFFFF
            self.multiple = 1 << 32
        elif self.bias:
            self.offset = builder.op("iadd", offset, self.number(self.bias))
        self.shifted: dict[int, Value] = {}
        self.arrays: dict[Type, Deref] = {}

    @property
    def align(self) -> int:
        return min(self.multiple, power_of_two_in(self.remainder))

    def number(self, number: int) -> Value:
        return self.builder.shader.integer(number)

    def within(self, unit: int, distance: int) -> int:
        """Where the byte at `distance` lies in its `unit` bytes, or -1 if only the device knows."""
        return (self.remainder + distance) % unit if self.multiple >= unit else -1

    def byte(self, distance: int) -> Value:
        if distance == 0:
            return self.offset
        return self.builder.op("iadd", self.offset, self.number(distance))

    def index(self, unit: int, distance: int) -> Value:
        """The number of the `unit` bytes that hold the byte at `distance`."""
        if self.constant >= 0:
            return self.number((self.constant + distance) // unit)
        builder, shift = self.builder, self.number(unit.bit_length() - 1)
        if self.multiple < unit:
            return builder.op("ushr", self.byte(distance), shift)
        if unit not in self.shifted:
            self.shifted[unit] = builder.op("ushr", self.offset, shift) if unit > 1 else self.offset
        further = (self.remainder % unit + distance) // unit
        first = self.shifted[unit]
        return builder.op("iadd", first, self.number(further)) if further else first

    def array(self, element: Type) -> Deref:
        if element not in self.arrays:
            builder, binding = self.builder, self.binding
            qualifiers = self.access.access & binding.declared & (COHERENT | VOLATILE)
            deref = builder.deref_var(binding.view(element, qualifiers))
            if deref.pointee.kind != STRUCT and self.block is not None:
                deref = builder.deref_array(deref, self.block)
                deref.flags = self.non_uniform
            self.arrays[element] = builder.deref_struct(deref, 0)
            self.arrays[element].flags = self.non_uniform
        return self.arrays[element]

    def enter(self, parent: Deref, index: Value) -> Deref:
        deref = self.builder.deref_array(parent, index)
        deref.flags = self.non_uniform
        return deref

    def element(self, element: Type, distance: int) -> Deref:
        unit = lane_bytes(element) * element.components
        return self.enter(self.array(element), self.index(unit, distance))

    def describe(self, made: Intrinsic) -> Intrinsic:
        """Give a new access what the old one had, less what its view's variable now says."""
        access = self.access
        made.access = access.access & (COHERENT | VOLATILE | NON_TEMPORAL)
        made.access &= ~(self.binding.declared & (COHERENT | VOLATILE))
        kept = {
            name: value for name, value in access.indices.items() if name not in _OFFSET_INDICES
        }
        if kept:
            made.indices = kept
        if made.type.kind != types.VOID:
            made.flags = self.non_uniform
        return made

    def load(self, deref: Deref) -> Value:
        return self.describe(self.builder.load(deref))

    def yield_value(self, value: Value) -> None:
        value.name = self.access.name
        value.flags |= self.access.flags & NON_UNIFORM
        self.access.replace_with(value)


def _index(access: Intrinsic, name: str, default: int) -> int:
    value = access.indices.get(name)
    return value if isinstance(value, int) else default
