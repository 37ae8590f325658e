"""Calls of helper functions."""

from __future__ import annotations

from nirpy.ir import Function, Type, Value, modes
from nirpy.ir.layout import layout_of
from nirpy.ir.types import POINTER, VOID
from nirpy.testing.generator import memory, places
from nirpy.testing.generator.draft import ESCAPING, Draft
from nirpy.testing.generator.loops import twice
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import value_of


def any_call(draft: Draft) -> None:
    if draft.program.helpers and draft.loop_depth <= draft.is_entry:
        call(draft, draft.choices.pick(draft.program.helpers))


def call_in_loop(draft: Draft, callee: Function) -> None:
    with twice(draft):
        call(draft, callee)


def call(draft: Draft, callee: Function) -> None:
    args: list[Value] = []
    for param in callee.params:
        if param.type.kind != POINTER:
            args.append(value_of(draft, param.type))
        elif param.type.space.modes == modes.GLOBAL:
            args.append(draft.inputs.deref if param.access & modes.READ_ONLY else draft.results)
        else:
            args.append(_local_argument(draft, param.type.element))
    shared = [root for root in draft.roots if root.deref.modes == modes.SHADER_TEMP]
    shared += [place.root for place in draft.places[-2:] if place.deref in args]
    watched = [places.start_of(draft, root) for root in shared if draft.choices.chance(0.5)]
    for place in watched:
        memory.touch(draft, place)
    result = draft.build.call(callee, args)
    for place in watched:
        observe(draft, memory.load_from(draft, place))
    if result.type.kind != VOID:
        observe(draft, draft.remember(result))


def _local_argument(draft: Draft, type: Type) -> Value:
    """Two arguments may well be the same variable."""
    roots = [
        root
        for root in draft.roots
        if root.deref.pointee is type and root.deref.modes == modes.FUNCTION_TEMP
        if root.writable and root.treatment == ESCAPING and root.align >= layout_of(type).align
    ]
    if not roots or draft.choices.chance(0.15):
        roots = [memory.declare_local(draft, type, ESCAPING)]
    place = places.start_of(draft, draft.choices.recent(roots))
    draft.places.append(place)
    return place.deref
