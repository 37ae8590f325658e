"""Turns one `copy_deref` into loads and stores of vectors, with loops over large arrays."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.aliasing import are_apart
from nirpy.analysis.cache import cached
from nirpy.analysis.locations import Locations
from nirpy.analysis.offsets import chain_of, power_of_two_in, step_offset
from nirpy.ir import Builder, Deref, Intrinsic, Type, Value, types
from nirpy.ir.block_layout import without_layout
from nirpy.ir.builder import CountedLoop
from nirpy.ir.instructions import DEREF_CAST, DEREF_PTR_AS_ARRAY, DEREF_STRUCT, DEREF_WILDCARD
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import NON_UNIFORM
from nirpy.ir.types import ARRAY, STRUCT, UNSIZED
from nirpy.rewrite.addresses import remove_if_unused

MAX_UNROLLED: Final = 64
"""The vectors in an array up to which it is copied without a loop, by default."""

MAX_MEMBERS: Final = 1 << 16
"""Structs that hold each other twice over have more members than any loop can save."""


def can_split(copy: Intrinsic) -> bool:
    """False where parts are unknown, as in an open struct. Wildcards over those still go."""
    destination, source = copy.deref(0), copy.deref(1)
    levels = _wildcards(destination)
    if any(level.srcs[0].type.element.length == UNSIZED for level in levels):
        return False
    if is_splittable(destination.pointee) and is_splittable(source.pointee):
        return True
    assert copy.body is not None
    return bool(levels) and not _may_overlap_partly(
        cached(copy.body.function, Locations), destination, source
    )


def is_splittable(type: Type, members: int = MAX_MEMBERS) -> bool:
    return _member_count(type, {}) <= members


def _member_count(type: Type, counts: dict[Type, int]) -> int:
    """The vectors in a type, taking one element for each array. Past the limit if not known."""
    while type.kind == ARRAY and type.length != UNSIZED:
        type = type.element
    if type.kind == ARRAY or type.is_open:
        return MAX_MEMBERS + 1
    if type.kind != STRUCT:
        return 1
    if type not in counts:
        counts[type] = sum([_member_count(member.type, counts) for member in type.members])
    return counts[type]


def split_copy(builder: Builder, locations: Locations, copy: Intrinsic, max_unrolled: int) -> None:
    """Replace a copy that `can_split` accepts. All is read before it can be overwritten."""
    to, origin = copy.deref(0), copy.deref(1)
    builder.move_before(copy)
    destination = _Side.of(to, copy.access, copy.align)
    source = _Side.of(origin, copy.src_access, copy.align)
    splitter = _Splitter(builder, copy, max_unrolled)
    if not _may_overlap_partly(locations, to, origin):
        splitter.copy(destination, source)
    elif not splitter.holds_loop(source):
        splitter.deferred = []
        splitter.copy(destination, source)
        splitter.store_deferred()
    else:
        staging = _staging(builder, origin)
        splitter.copy(staging, source)
        splitter.copy(destination, staging)
        for deref in reversed([staging.deref, *staging.rest]):
            remove_if_unused(deref)
    copy.remove()
    remove_if_unused(to)
    remove_if_unused(origin)


def _wildcards(deref: Deref) -> list[Deref]:
    return [step for step in chain_of(deref) if step.step == DEREF_WILDCARD]


def _may_overlap_partly(locations: Locations, destination: Deref, source: Deref) -> bool:
    """Plain paths into one variable, to parts of one structure, are equal or disjoint."""
    if are_apart(locations, destination, source):
        return False
    root = locations.of(destination).root
    if root is not locations.of(source).root or root.variable is None:
        return True
    steps = chain_of(destination) + chain_of(source)
    return any(step.step in (DEREF_CAST, DEREF_PTR_AS_ARRAY, DEREF_WILDCARD) for step in steps)


def _staging(builder: Builder, source: Deref) -> _Side:
    """A local with room for all that `source` names."""
    type = without_layout(source.pointee)
    levels = _wildcards(source)
    for level in reversed(levels):
        outer = level.srcs[0].type.element
        type = types.array(type, outer.part_count, 0, outer.length_spec)
    deref = builder.deref_var(builder.function.add_local("staging", type))
    for _ in levels:
        deref = builder.deref_wildcard(deref)
    return _Side.of(deref, 0, 0)


@final
class _Side:
    """One end of a copy: `deref`, then the steps in `rest`, of which the first is a wildcard."""

    def __init__(self, deref: Deref, rest: list[Deref], access: int, align: int) -> None:
        self.deref = deref
        self.rest = rest
        self.access = access
        self.align = align  # promised for the end of the path, or 0

    @staticmethod
    def of(deref: Deref, access: int, align: int) -> _Side:
        chain = chain_of(deref)
        for position, step in enumerate(chain):
            if step.step == DEREF_WILDCARD:
                for later in chain[position:]:
                    if align and later.step == DEREF_WILDCARD:
                        align = min(align, power_of_two_in(step_offset(later)[1]))
                return _Side(chain[position - 1], chain[position:], access, align)
        return _Side(deref, [], access, align)

    def part(self, builder: Builder, index: Value | int) -> _Side:
        """Fill the next wildcard and follow the path to the one after, or enter the pointee."""
        parent, align = self.deref, self.align
        if isinstance(index, int):
            deref = builder.deref_part(parent, index)
        else:
            deref = builder.deref_array(parent, index)
        deref.flags = parent.flags & NON_UNIFORM
        if align and not self.rest:
            layout = layout_of(parent.pointee)
            distance = layout.offset(index) if isinstance(index, int) else layout.step
            align = min(align, power_of_two_in(distance))
        rest = self.rest[1:]
        while rest and rest[0].step != DEREF_WILDCARD:
            step = rest.pop(0)
            deref = builder.deref(step.step, step.type, [deref, *step.srcs[1:]])
            deref.flags = step.flags
            if step.step == DEREF_STRUCT:
                deref.member = step.member
        return _Side(deref, rest, self.access, align)

    def leaves(self) -> int:
        """How many vectors are copied. An array of specializable length counts as huge."""
        count = layout_of((self.rest[-1] if self.rest else self.deref).pointee).leaves
        for step in self.rest:
            if step.step == DEREF_WILDCARD:
                outer = step.srcs[0].type.element
                count *= outer.part_count if outer.length_spec is None else 1 << 32
        return count


@final
class _Splitter:
    def __init__(self, builder: Builder, original: Intrinsic, max_unrolled: int) -> None:
        self.builder = builder
        self.original = original
        self.max_unrolled = max_unrolled
        self.deferred: list[tuple[_Side, Value]] | None = None
        self.splits_pointee = is_splittable(original.deref(0).pointee) and is_splittable(
            original.deref(1).pointee
        )

    def holds_loop(self, side: _Side) -> bool:
        return side.leaves() > self.max_unrolled

    def copy(self, destination: _Side, source: _Side) -> None:
        builder, type = self.builder, source.deref.pointee
        if not source.rest and not self.splits_pointee:
            whole = builder.copy(destination.deref, source.deref)
            whole.src_access = source.access
            self._describe(whole, destination)
            whole.align = min(destination.align, source.align)
        elif not source.rest and not type.is_aggregate:
            value = builder.load(source.deref)
            self._describe(value, source)
            if self.deferred is None:
                self._describe(builder.store(destination.deref, value), destination)
            else:
                self.deferred.append((destination, value))
        elif type.kind == ARRAY and (type.length_spec is not None or self._is_large(source)):
            loop = CountedLoop(builder, type.length_spec or builder.shader.integer(type.length))
            self.copy(destination.part(builder, loop.index), source.part(builder, loop.index))
            loop.close()
        else:
            for index in range(type.part_count):
                self.copy(destination.part(builder, index), source.part(builder, index))

    def store_deferred(self) -> None:
        for destination, value in self.deferred or []:
            self._describe(self.builder.store(destination.deref, value), destination)

    def _is_large(self, side: _Side) -> bool:
        return self.deferred is None and side.leaves() > self.max_unrolled

    def _describe(self, access: Intrinsic, side: _Side) -> None:
        access.access, access.align = side.access, side.align
        access.indices = self.original.indices
        if access.type.kind != types.VOID:
            access.flags = side.deref.flags & NON_UNIFORM
