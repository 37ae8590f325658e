"""Addresses: walks into a root that stay inside it, through indices, casts and pointer steps."""

from __future__ import annotations

from math import gcd

import attrs

from nirpy.ir import Deref, Type, Value, modes, types
from nirpy.ir.instructions import DEREF_VAR
from nirpy.ir.layout import layout_of, pointer_stride
from nirpy.ir.types import STRUCT, VECTOR
from nirpy.testing.generator.draft import TAME, Address, Draft, Root
from nirpy.testing.generator.palette import ELEMENT, Path
from nirpy.testing.generator.values import index_below


def start_of(draft: Draft, root: Root) -> Address:
    deref = root.deref
    if deref.step == DEREF_VAR and draft.choices.chance(0.3):
        deref = respelled(draft, deref)
    return Address(root, deref, 0, 0, root.align)


def any_root(draft: Draft, writable: bool) -> Root:
    """A writable one always exists: every function starts with a local."""
    if draft.places and draft.choices.chance(0.5):
        root = draft.choices.recent(draft.places).root
        if root.writable or not writable:
            return root
    roots = [root for root in draft.roots if root.writable or not writable]
    return draft.choices.recent(roots) if draft.choices.chance(0.5) else draft.choices.pick(roots)


def any_place(draft: Draft, writable: bool, whole: float = 0.15) -> Address:
    """Mostly on or near a recent access. `whole` is the chance to stop at each aggregate."""
    choices = draft.choices
    known = [place for place in draft.places[-12:] if place.root.writable or not writable]
    if known and choices.chance(0.45):
        place = choices.recent(known)
        if choices.chance(0.3):
            place = attrs.evolve(place, deref=respelled(draft, place.deref))
    else:
        place = start_of(draft, any_root(draft, writable))
    place = descend(draft, place, whole)
    for _ in range(2):
        if place.root.castable and choices.chance(0.3):
            place = descend(draft, reinterpret(draft, place), whole)
    draft.places.append(place)
    return place


def descend(draft: Draft, place: Address, whole: float) -> Address:
    choices = draft.choices
    while place.type.is_aggregate and not choices.chance(whole):
        is_struct = place.type.kind == STRUCT
        place = step(draft, place, choices.below(place.type.part_count) if is_struct else ELEMENT)
    if place.type.kind == VECTOR and place.type.components > 1 and choices.chance(0.2):
        place = step(draft, place, ELEMENT)
    return place


def follow(draft: Draft, place: Address, path: Path) -> Address:
    for index in path:
        place = step(draft, place, index)
    return place


def fixed_path(draft: Draft, type: Type) -> Path:
    """A way to a vector by constant steps, to take in more than one root."""
    path: list[int] = []
    while type.is_aggregate:
        path.append(draft.choices.below(type.part_count))
        type = type.part(path[-1])
    return tuple(path)


def step(draft: Draft, place: Address, part: int) -> Address:
    """Go to a part by its number, or to any element by a constant or run-time index."""
    layout, count = layout_of(place.type), place.type.part_count
    if part == ELEMENT and count > 1 and _indexes(draft, place):
        deref = draft.build.deref_array(place.deref, index_below(draft, count))
        return _moved(place, deref, 0, layout.offset(count - 1), layout.step)
    if part == ELEMENT:
        part = draft.choices.below(count)
    offset = layout.offset(part)
    return _moved(place, draft.build.deref_part(place.deref, part), offset, offset, offset)


def reinterpret(draft: Draft, place: Address) -> Address:
    """View the bytes from `place` on as another type, and perhaps step over objects of it."""
    choices = draft.choices
    if choices.chance(0.8):
        options = [draft.palette.vector() for _ in range(3)] + [draft.palette.any(), place.type]
        fitting = [type for type in options if layout_of(type).extent <= place.room]
        type = choices.pick(fitting)
        type = place.type if choices.chance(0.15) else type
        stride = layout_of(type).size * choices.pick((0, 0, 1, 2))
        place = cast(draft, place, type, stride)
        if choices.chance(0.2 if stride else 0.7):
            return place
    return pointer_step(draft, place)


def cast(draft: Draft, place: Address, type: Type, stride: int = 0) -> Address:
    space = place.deref.type.space
    if space.modes & modes.GENERIC_MODES and draft.choices.chance(0.03):
        space = types.space(modes.GENERIC_MODES, space.bit_size)
    deref = draft.build.deref_cast(place.deref, types.pointer(type, space, stride))
    if place.low == place.high and draft.choices.chance(0.2):
        deref.align_mul = place.root.align
        deref.align_offset = place.low % place.root.align
    return attrs.evolve(place, deref=deref, is_cast=True)


def pointer_step(draft: Draft, place: Address) -> Address:
    stride = pointer_stride(place.deref.type)
    ahead = (place.room - layout_of(place.type).extent) // stride
    index: Value
    if ahead and _indexes(draft, place):
        low, high = 0, min(ahead, 7)
        index = index_below(draft, high + 1)
    else:
        low = high = draft.choices.between(-min(place.low // stride, 4), min(ahead, 4))
        index = draft.shader.integer(low, types.vector(types.INT, draft.choices.pick((32, 64))))
    deref = draft.build.deref_ptr_as_array(place.deref, index)
    moved = _moved(place, deref, low * stride, high * stride, stride)
    return attrs.evolve(moved, is_cast=True)


def respelled(draft: Draft, deref: Deref) -> Deref:
    """The same address by new instructions, as a front end gives it."""
    srcs, parent = list(deref.srcs), deref.parent
    if parent is not None and draft.choices.chance(0.7):
        srcs[0] = respelled(draft, parent)
    twin = draft.build.deref(deref.step, deref.type, srcs)
    twin.variable, twin.member = deref.variable, deref.member
    return twin


def are_apart(one: Address, other: Address, size: int) -> bool:
    """Is it certain that `size` bytes from each share none?"""
    if one.root is other.root:
        return one.high + size <= other.low or other.high + size <= one.low
    return roots_are_apart(one.root, other.root)


def roots_are_apart(one: Root, other: Root) -> bool:
    if not one.deref.modes & other.deref.modes:
        return True
    return None not in (one.storage, other.storage) and one.storage != other.storage


def promised_alignment(*places: Address) -> int:
    """What an access must declare where an address is less aligned than its type, else 0."""
    if any(place.root.castable and place.align < layout_of(place.type).align for place in places):
        return min(place.align for place in places)
    return 0


def _indexes(draft: Draft, place: Address) -> bool:
    return place.root.treatment != TAME and draft.choices.chance(0.4)


def _moved(place: Address, deref: Deref, low: int, high: int, multiple: int) -> Address:
    align = gcd(place.align, multiple)
    return Address(place.root, deref, place.low + low, place.high + high, align, place.is_cast)
