"""The loop nest, and what is the same on each trip of a loop.

The answers come from the tree as it is now, so a pass may ask again after each edit.
"""

from __future__ import annotations

from nirpy.ir import Alu, Construct, Deref, Function, Instr, Loop, Value


def enclosing(instr: Instr) -> Construct | None:
    body = instr.body
    return None if body is None else body.owner


def ancestors(instr: Instr) -> list[Instr]:
    """`instr`, and then each construct around it, from the inside out."""
    found = [instr]
    owner = enclosing(instr)
    while owner is not None:
        found.append(owner)
        owner = enclosing(owner)
    return found


def loops_around(instr: Instr) -> list[Loop]:
    """From the inside out."""
    return [outer for outer in ancestors(instr)[1:] if isinstance(outer, Loop)]


def is_inside(value: Value, construct: Construct) -> bool:
    return isinstance(value, Instr) and construct in ancestors(value)[1:]


def is_invariant(value: Value, loop: Loop) -> bool:
    """Is it made outside the loop, or is it arithmetic or an address on values that are?"""
    if isinstance(value, (Alu, Deref)):
        return not any(is_inside(src, loop) for src in value.srcs) or not is_inside(value, loop)
    return not is_inside(value, loop)


def is_in_continue_list(instr: Instr) -> bool:
    for inner in ancestors(instr):
        owner = enclosing(inner)
        if isinstance(owner, Loop) and inner.body is owner.bodies[1]:
            return True
    return False


def earliest_after(function: Function, events: list[Instr]) -> int:
    """The lowest `order` of an instruction that may run after one of the function's `events`."""
    listing = function.instructions()
    if not events:
        return len(listing)
    first = min(events, key=lambda event: event.order)
    loops = loops_around(first)
    return (loops[-1].order if loops else first.order) + 1
