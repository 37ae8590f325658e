"""Statements that let an address escape, and bring it back as a root of unknown origin."""

from __future__ import annotations

from math import gcd

import attrs

from nirpy.ir import Jump, Value
from nirpy.ir.layout import layout_of
from nirpy.ir.ops.known import BCSEL, IADD
from nirpy.ir.types import U64
from nirpy.testing.generator import memory, places
from nirpy.testing.generator.draft import ESCAPING, Address, Draft, Root
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import condition


def escape(draft: Draft) -> None:
    choices, build = draft.choices, draft.build
    one = escaping_place(draft)
    form = choices.below(4)
    if form == 0:  # through memory
        holder = draft.new_register(one.deref.type, one.deref, promote=False)
        _adopt(draft, draft.read(holder), [one])
    elif form == 1:  # through an integer
        distance = choices.below(one.room - layout_of(one.type).extent + 1) & ~3
        address = build.alu(IADD, U64, [one.deref, draft.shader.integer(distance, U64)])
        _adopt(draft, address, [one], distance)
    else:
        other = _partner(draft, one)
        test = condition(draft)
        if form == 2:
            merged: Value = build.alu(BCSEL, one.deref.type, [test, one.deref, other.deref])
        else:
            branch = build.add_if(test)
            for body in branch.bodies:
                body.insert(Jump(branch.exit))
            merged = branch.exit.add_phi(one.deref.type, [one.deref, other.deref])
        _adopt(draft, merged, [one, other])
    names = [one, places.start_of(draft, draft.roots[-1])][:: choices.pick((1, -1))]
    draft.places += names
    if choices.chance(0.8):
        path = places.fixed_path(draft, one.type)
        first, second = (places.follow(draft, name, path) for name in names)
        memory.touch(draft, first)
        memory.overwrite(draft, second)
        observe(draft, memory.load_from(draft, first))


def escaping_place(draft: Draft) -> Address:
    roots = [root for root in draft.roots if root.treatment == ESCAPING and root.writable]
    root = draft.choices.recent(roots) if roots else memory.declare_local(draft, None, ESCAPING)
    while not root.writable:
        root = memory.declare_local(draft, None, ESCAPING)
    return places.descend(draft, places.start_of(draft, root), 0.4)


def _partner(draft: Draft, one: Address) -> Address:
    """A second address that can have the pointer type of `one`."""
    other = escaping_place(draft)
    fits = other.room >= layout_of(one.type).extent
    if not fits or other.deref.type.space is not one.deref.type.space:
        return places.pointer_step(draft, one)
    if other.deref.type is one.deref.type:
        return other
    return attrs.evolve(other, deref=draft.build.deref_cast(other.deref, one.deref.type))


def _adopt(draft: Draft, address: Value, origins: list[Address], distance: int = 0) -> None:
    deref = draft.build.deref_cast(address, origins[0].deref.type)
    size = min(place.room for place in origins) - distance
    align = gcd(distance, *(place.align for place in origins))
    draft.roots.append(Root(deref, size, align, None, True, True, ESCAPING))
