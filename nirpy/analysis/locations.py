"""Resolves a deref chain to bytes: `root + offset + sum of index * stride`.

A cast only changes the view. Where a step's effect on the address is unknown (a cast or pointer
arithmetic over a layout that is not known), the step itself becomes a term of the sum: the
address then equals only itself, and may overlap anything in its root.
"""

from __future__ import annotations

from typing import Final, TypeAlias, cast, final

from nirpy.analysis.cache import cached
from nirpy.analysis.offsets import chain_of, step_offset, steps_after
from nirpy.analysis.references import escaped_locals
from nirpy.analysis.volatility import Volatility
from nirpy.ir import Alu, Deref, Function, Param, Type, Undef, Value, Variable
from nirpy.ir.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_STRUCT,
    DEREF_VAR,
    DEREF_WILDCARD,
)
from nirpy.ir.layout import has_known_bytes, layout_of
from nirpy.ir.modes import BLOCK_MODES, FUNCTION_TEMP, READ_ONLY_MODES, RESTRICT, SSBO
from nirpy.ir.ops.known import IADD
from nirpy.ir.types import ARRAY, UNSIZED, without_arrays
from nirpy.ir.values import DEREF, constant_int

FAR: Final = 1 << 60  # beyond every offset

Terms: TypeAlias = tuple[tuple[Value, int], ...]


class Frame:
    """A root plus run-time terms. Within one frame, addresses differ by known bytes."""

    def __init__(self, root: Root | None, terms: Terms) -> None:
        self._root = root
        self.terms = terms

    @property
    def root(self) -> Root:
        root = self._root
        return cast(Root, self) if root is None else root


@final
class Root(Frame):
    """Where addresses start: a variable, one buffer of a binding array, or a pointer value.

    It is its own frame without terms. Two objects would make a cycle, which is slow to free.
    """

    def __init__(self, modes: int, variable: Variable | None, pointer: Value | None) -> None:
        self.modes = modes
        self.variable = variable
        self.pointer = pointer  # for one buffer of an array: its index
        self.is_restrict = False
        self.is_read_only = not modes & ~READ_ONLY_MODES
        self.is_isolated = False  # a local that nothing but its own derefs can reach
        super().__init__(None, ())

    @property
    def frame(self) -> Frame:
        return self


@final
class Location:
    def __init__(self, frame: Frame, offset: int) -> None:
        self.frame = frame
        self.offset = offset
        # With run-time terms: the bytes of the root that the address stays within.
        self.low = -FAR
        self.high = FAR
        self.has_known_bytes = False
        self.is_punned = False  # the path is not that of the root's own type
        self.has_wildcard = False

    def moved(self, frame: Frame, offset: int) -> Location:
        made = Location(frame, offset)
        made.low, made.high = self.low, self.high
        made.has_known_bytes, made.is_punned = self.has_known_bytes, self.is_punned
        made.has_wildcard = self.has_wildcard
        return made

    @property
    def root(self) -> Root:
        return self.frame.root

    @property
    def is_direct(self) -> bool:
        return not self.frame.terms


@final
class Locations:
    """The locations of one function's derefs, each resolved once."""

    def __init__(self, function: Function) -> None:
        self.target = function.shader.target
        self.escaped = escaped_locals(function)
        self.resolved: dict[Deref, Location] = {}
        self.starts: dict[object, Location] = {}
        self.pointer_roots: dict[Value, Root] = {}
        self.indexed_frames: dict[tuple[Frame, Value, int], Frame] = {}
        self.volatility = cached(function, Volatility)

    def of(self, deref: Deref) -> Location:
        location = self.resolved.get(deref)
        if location is not None:
            return location
        if deref.step == DEREF_VAR:
            location = self.resolved[deref] = self._start(deref)
            return location
        chain = steps_after(self.resolved, deref)
        parent = chain[0].parent
        location = None if parent is None else self.resolved[parent]
        for link in chain:
            location = self._start(link) if location is None else self._step(location, link)
            self.resolved[link] = location
        assert location is not None
        return location

    def of_variable(self, variable: Variable) -> Location:
        location = self.starts.get(variable)
        if location is None:
            root = Root(variable.mode, variable, None)
            root.is_restrict = bool(variable.access & RESTRICT)
            root.is_isolated = variable.mode == FUNCTION_TEMP and variable not in self.escaped
            location = self.starts[variable] = Location(root.frame, 0)
            location.has_known_bytes = self._is_known(variable.type, variable.mode)
        return location

    def _start(self, deref: Deref) -> Location:
        if deref.variable is not None:
            return self.of_variable(deref.variable)
        pointer, modes = deref.srcs[0], deref.modes
        key = (pointer, deref.type)
        location = self.starts.get(key)
        if location is not None:
            return location
        root = self.pointer_roots.get(pointer)
        if root is None or root.modes != modes:
            root = self.pointer_roots[pointer] = Root(modes, None, pointer)
            root.is_restrict = isinstance(pointer, Param) and bool(pointer.access & RESTRICT)
        known = self._is_known(deref.pointee, modes)
        location = Location(root.frame if known else self._frame(root.frame, deref, 1), 0)
        location.has_known_bytes, location.is_punned = known, True
        self.starts[key] = location
        return location

    def _step(self, base: Location, deref: Deref) -> Location:
        outer = deref.srcs[0].type
        if deref.step == DEREF_STRUCT:
            return base.moved(base.frame, base.offset + step_offset(deref)[0])
        if deref.step == DEREF_CAST:
            return self._cast(base, deref, outer.element)
        if deref.step == DEREF_PTR_AS_ARRAY:
            return self._pointer_step(base, deref)
        return self._element(base, deref, outer.element)

    def _cast(self, base: Location, view: Deref, old: Type) -> Location:
        if view.pointee is old and is_same_view(old, view.modes):
            return base
        known = self._is_known(view.pointee, view.modes)
        location = self._unbounded(base, view, 0 if known and base.has_known_bytes else 1)
        location.has_known_bytes = known
        return location

    def _pointer_step(self, base: Location, deref: Deref) -> Location:
        if constant_int(deref.srcs[1]) == 0:
            return base
        if not base.has_known_bytes:
            return self._unbounded(base, deref, 1)
        location = self._unbounded(base, deref, 0)
        distance, stride = step_offset(deref)
        location.offset += distance
        if stride:
            self._add_index(location, deref.srcs[1], stride)
        return location

    def _element(self, base: Location, deref: Deref, outer: Type) -> Location:
        layout = layout_of(outer)
        index = deref.srcs[1] if deref.step == DEREF_ARRAY else deref
        if base.root.modes == SSBO and _is_binding_array(deref.parent):
            return self._buffer(base, index)
        number = constant_int(index)
        if number is not None:
            if not is_past_end(number, outer):
                return base.moved(base.frame, base.offset + step_offset(deref)[0])
            return self._unbounded(base, deref, 1)
        location = base.moved(base.frame, base.offset)
        # C lets a run-time index leave an inner array; the graphics languages do not.
        if base.is_direct and (deref.step != DEREF_ARRAY or not self.target.casts):
            location.low, location.high = base.offset, base.offset + layout.extent
        elif self.target.casts and deref.step == DEREF_ARRAY:
            location.low, location.high = -FAR, FAR
        location.has_wildcard = base.has_wildcard or deref.step != DEREF_ARRAY
        self._add_index(location, index, layout.step)
        return location

    def _buffer(self, base: Location, index: Value) -> Location:
        """Two elements of a binding array may be one buffer, so each is a root of its own."""
        key = (base.root, index)
        location = self.starts.get(key)
        if location is None:
            root = Root(SSBO, base.root.variable, index)
            root.is_restrict = base.root.is_restrict and base.root.pointer is None
            location = self.starts[key] = base.moved(root.frame, 0)
            location.has_wildcard = base.has_wildcard or index.kind == DEREF
        return location

    def _frame(self, base: Frame, index: Value, stride: int) -> Frame:
        terms = base.terms + ((index, stride),)
        if len(terms) > 16:  # keeps a long walk of a pointer linear; equal to nothing but itself
            return Frame(base.root, ((Undef(index.type), 1),))
        key = (base, index, stride)
        frame = self.indexed_frames.get(key)
        if frame is None:
            frame = self.indexed_frames[key] = Frame(base.root, terms)
        return frame

    def _unbounded(self, base: Location, step: Deref, stride: int) -> Location:
        """A view that may reach anywhere in the root. With a stride, `step` moves it unknowably."""
        location = base.moved(
            self._frame(base.frame, step, stride) if stride else base.frame, base.offset
        )
        location.low, location.high, location.is_punned = -FAR, FAR, True
        return location

    def _add_index(self, location: Location, index: Value, stride: int) -> None:
        # `i + 1` is a neighbour of `i`: had the sum wrapped, one of the two would be out of bounds.
        if isinstance(index, Alu) and index.op is IADD and index.type.bit_size >= 32:
            addend = constant_int(index.srcs[1])
            if addend is not None and index.srcs[0].type.components == 1 and abs(addend) < 1 << 16:
                location.offset += addend * stride
                index = index.srcs[0]
        location.frame = self._frame(location.frame, index, stride)

    def _is_known(self, type: Type, modes: int) -> bool:
        return has_known_bytes(type, modes, self.target.natural_layout)


def _is_binding_array(array: Deref | None) -> bool:
    """A dump does not say which structs are blocks, but one within a member is none."""
    if array is None or array.pointee.kind != ARRAY or array.pointee.stride:
        return False
    if any(link.step not in (DEREF_VAR, DEREF_ARRAY, DEREF_WILDCARD) for link in chain_of(array)):
        return False
    type = without_arrays(array.pointee)
    return type.is_block or type.is_open


def is_past_end(index: int, outer: Type) -> bool:
    count = outer.part_count
    return index < 0 or (index >= count and count != UNSIZED and outer.length_spec is None)


def is_same_view(type: Type, modes: int) -> bool:
    """Does a cast from `type` to `type` change nothing? A dump prints unequal layouts alike."""
    layout = layout_of(type)
    return not layout.holds_open_struct and (layout.is_explicit or not modes & BLOCK_MODES)
