"""Keeps the index into an array of bindings uniform in wgpu's eyes.

wgpu passes a value out of a construct through a variable, and takes whatever it loads from a
variable to differ between invocations. To index an array of bindings with that needs a feature
of the device. So an index that is needed after its construct is written before the construct,
if it depends only on constants, uniforms and earlier values.
"""

from __future__ import annotations

from nirpy.analysis.effects import can_speculate
from nirpy.formats.spirv.writer.images import is_made_at_use
from nirpy.ir.control import Construct
from nirpy.ir.instructions import DEREF_ARRAY, DEREF_STRUCT, DEREF_VAR, Alu, Deref, Instr, Intrinsic
from nirpy.ir.modes import PUSH_CONST, UBO
from nirpy.ir.ops.known import LOAD_DEREF
from nirpy.ir.shader import Function
from nirpy.ir.types import ARRAY
from nirpy.ir.values import constant_int


def with_early_indices(function: Function) -> list[Instr]:
    """The function's instructions, in the order in which to write them."""
    listing = function.instructions()
    named = [deref.variable for deref in function.derefs()]
    arrays = {v for v in named if v is not None and v.binding >= 0 and v.type.kind == ARRAY}
    if not arrays:
        return listing
    places: dict[Instr, int] = {}  # of each instruction that moves, the `order` to go before
    for element in listing:
        if not isinstance(element, Deref) or element.step != DEREF_ARRAY:
            continue
        array, index = element.parent, element.srcs[1]
        if array is None or array.variable not in arrays or not isinstance(index, Instr):
            continue
        construct = _outermost_ended(index, _last_use(element))
        if construct is not None:
            for part in _movable_parts(index, construct):
                places[part] = min(construct.order, places.get(part, construct.order))
    # The sort is stable, so each moved instruction still follows its sources.
    return sorted(listing, key=lambda instr: (places.get(instr, instr.order), instr not in places))


def _last_use(element: Deref) -> int:
    """Addresses and handles are made again where they are used, so their users count too."""
    reached: list[Instr] = [element]
    seen = set(reached)
    for instr in reached:  # which grows
        is_handle = isinstance(instr, Intrinsic) and is_made_at_use(instr)
        is_copy = instr.type.is_handle and isinstance(instr, Alu)
        if isinstance(instr, Deref) or is_handle or is_copy:
            reached += [user for user in instr.users() if user not in seen]
            seen.update(instr.users())
    return max([instr.order for instr in reached])


def _outermost_ended(instr: Instr, order: int) -> Construct | None:
    found, body = None, instr.body
    while body is not None and body.owner is not None and body.owner.last.order < order:
        found, body = body.owner, body.owner.body
    return found


def _movable_parts(index: Instr, construct: Construct) -> list[Instr]:
    """All that computes `index` within the construct, or nothing if any of it must stay."""
    parts, seen = [index], {index}
    for part in parts:  # which grows
        if not _can_move(part):
            return []
        for src in part.srcs:
            if isinstance(src, Instr) and src.order > construct.order and src not in seen:
                parts.append(src)
                seen.add(src)
    return parts


def _can_move(instr: Instr) -> bool:
    if isinstance(instr, Deref):
        return _is_fixed_uniform(instr)
    if isinstance(instr, Intrinsic):
        return instr.op is LOAD_DEREF and not instr.access and _is_fixed_uniform(instr.deref())
    return can_speculate(instr)


def _is_fixed_uniform(deref: Deref) -> bool:
    """Is it within a block that nothing writes, whatever the code before it has tested?"""
    while deref.step != DEREF_VAR:
        parent = deref.parent
        if parent is None or deref.step not in (DEREF_STRUCT, DEREF_ARRAY):
            return False
        if deref.step == DEREF_ARRAY:
            position = constant_int(deref.srcs[1])
            if position is None or not 0 <= position < parent.pointee.part_count:
                return False
        deref = parent
    return deref.modes in (UBO, PUSH_CONST) and deref.pointee.kind != ARRAY
