"""Finds, for a deref into a copy's destination, the deref of the same bytes in its source."""

from __future__ import annotations

from typing import final

from nirpy.analysis.locations import Locations
from nirpy.analysis.loops import is_inside, loops_around
from nirpy.analysis.uniformity import has_uniform_index
from nirpy.ir import Builder, Deref, Instr, Intrinsic, Type, Value
from nirpy.ir.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_STRUCT,
    DEREF_WILDCARD,
)
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import BLOCK_MODES, PUSH_CONST
from nirpy.ir.ops.known import COPY_LOGICAL
from nirpy.ir.types import U8, compatible, same_structure
from nirpy.ir.values import MODULE_KINDS, constant_int
from nirpy.passes.copy_prop_vars.facts import Copy
from nirpy.rewrite.addresses import deref_at_byte


@final
class Route:
    """From the copy's source: fill its wildcards, or move by bytes to `view`; then take `steps`."""

    def __init__(self, steps: list[Deref], indices: list[Value]) -> None:
        self.steps = steps  # innermost first, as are `indices`
        self.indices = indices
        self.view: Deref | None = None
        self.distance = 0


def route_to_source(locations: Locations, copy: Copy, deref: Deref) -> Route | None:
    """`deref` must lie within the bytes that still hold the copy."""
    route = None if copy.is_bytewise else _typed_route(locations, copy, deref)
    if route is not None and copy.source.modes & PUSH_CONST and _adds_run_time_index(route):
        return None  # Vulkan wants it the same in all invocations, which the copy does not need
    if route is not None and _picks_scattered_column(copy, route):
        return None  # wgpu refuses that, though it takes the load of the whole matrix
    return route or _byte_route(locations, copy, deref)


def is_readable_by(copy: Copy, access: Instr) -> bool:
    """After a loop, invocations meet again that read different bindings on different trips."""
    if not has_uniform_index(copy.source):
        return True
    loops = loops_around(copy.reader)
    return not loops or is_inside(access, loops[0])


def _adds_run_time_index(route: Route) -> bool:
    indices = route.indices + [step.srcs[1] for step in route.steps if step.step == DEREF_ARRAY]
    return any(not index.kind & MODULE_KINDS for index in indices)


def _picks_scattered_column(copy: Copy, route: Route) -> bool:
    """Would it choose a column of a row-major matrix at run time?"""
    type = copy.source.pointee
    for step in reversed(route.steps):
        if type.row_major and constant_int(step.srcs[1]) is None:
            return True
        type = type.part(step.member)
    return False


def _typed_route(locations: Locations, copy: Copy, deref: Deref) -> Route | None:
    """Members and indices mean the same on both sides, even where the layouts differ."""
    steps: list[Deref] = []
    link: Deref | None = deref
    while link is not None:
        indices = _match(locations, link, copy.destination)
        if indices is not None:
            type = copy.source.pointee
            for step in reversed(steps):
                if type.is_open and type is not step.srcs[0].type.element:
                    return None
                type = type.part(step.member)
            fits = compatible(type, deref.pointee) or _differs_in_layout(type, deref.pointee)
            return Route(steps, indices) if fits else None
        if link.step not in (DEREF_ARRAY, DEREF_STRUCT):
            return None
        steps.append(link)
        link = link.parent
    return None


def _differs_in_layout(one: Type, other: Type) -> bool:
    return one.is_aggregate and layout_of(one).is_whole and same_structure(one, other)


def _match(locations: Locations, link: Deref, destination: Deref) -> list[Value] | None:
    """If `link` is `destination` with its wildcards filled, the indices that fill them."""
    indices: list[Value] = []
    while locations.of(destination).has_wildcard:
        if destination.step == DEREF_WILDCARD and link.step == DEREF_ARRAY:
            indices.append(link.srcs[1])
        elif (
            destination.step != link.step
            or destination.member != link.member
            or (
                destination.step != DEREF_STRUCT
                and not _is_same_index(destination.srcs[-1], link.srcs[-1])
            )
        ):
            return None
        outer_link, outer_target = link.parent, destination.parent
        if outer_link is None or outer_target is None:
            return None
        link, destination = outer_link, outer_target
    one, other = locations.of(link), locations.of(destination)
    same = one.frame is other.frame and one.offset == other.offset
    return indices if same and link.pointee is destination.pointee else None


def _is_same_index(one: Value, other: Value) -> bool:
    number = constant_int(one)
    return one is other or (number is not None and number == constant_int(other))


def _byte_route(locations: Locations, copy: Copy, deref: Deref) -> Route | None:
    destination, source = locations.of(copy.destination), locations.of(copy.source)
    type = copy.destination.pointee
    if not copy.is_bytewise and not (type is copy.source.pointee and layout_of(type).is_dense):
        return None
    if not locations.target.casts or U8.bit_size not in locations.target.int_sizes:
        return None
    if destination.has_wildcard or source.has_wildcard or copy.source.modes & BLOCK_MODES:
        return None
    steps: list[Deref] = []
    link = deref
    while locations.of(link).frame is not destination.frame:
        parent = link.parent
        if parent is None or link.step == DEREF_WILDCARD:
            return None
        steps.append(link)
        link = parent
    if not (
        source.has_known_bytes
        and destination.has_known_bytes
        and locations.of(deref).has_known_bytes
    ):
        return None
    route = Route(steps, [])
    route.view, route.distance = link, locations.of(link).offset - destination.offset
    return route


def follow(builder: Builder, copy: Copy, route: Route) -> Deref:
    view = route.view
    if view is not None:
        deref = deref_at_byte(builder, copy.source, route.distance, view.pointee, view.type.stride)
    else:
        deref = _filled(builder, copy.source, route.indices.copy())
    for step in reversed(route.steps):
        deref = repeat_step(builder, deref, step)
    return deref


def load_in_source_layout(builder: Builder, load: Intrinsic) -> None:
    """Give a redirected load the type of its new deref, and its users the type that they had."""
    type = load.deref().pointee
    if not compatible(type, load.type):
        builder.move_after(load)
        converted = builder.alu(COPY_LOGICAL, load.type, [])
        load.replace_uses(converted)
        converted.add_src(load)
        load.type = type.value


def _filled(builder: Builder, source: Deref, indices: list[Value]) -> Deref:
    steps: list[Deref] = []
    remaining = len(indices)
    while remaining:
        remaining -= source.step == DEREF_WILDCARD
        steps.append(source)
        parent = source.parent
        assert parent is not None
        source = parent
    for step in reversed(steps):
        if step.step == DEREF_WILDCARD:
            source = builder.deref_array(source, indices.pop())
        else:
            source = repeat_step(builder, source, step)
    return source


def repeat_step(builder: Builder, parent: Deref, step: Deref) -> Deref:
    if step.step == DEREF_STRUCT:
        return builder.deref_struct(parent, step.member)
    if step.step == DEREF_PTR_AS_ARRAY:
        return builder.deref_ptr_as_array(parent, step.srcs[1])
    if step.step == DEREF_CAST:
        return deref_at_byte(builder, parent, 0, step.pointee, step.type.stride)
    return builder.deref_array(parent, step.srcs[1])
