"""Which instructions may run after which, as far as program order tells."""

from __future__ import annotations

from nirpy.ir.control import Construct, Loop
from nirpy.ir.instructions import Instr
from nirpy.ir.shader import Function


def earliest_after(function: Function, events: list[Instr]) -> int:
    """The lowest `order` of an instruction that may run after one of the function's `events`."""
    listing = function.instructions()
    if not events:
        return len(listing)
    earliest = first = min(events, key=lambda event: event.order)
    body = first.body
    while body is not None and body.owner is not None:
        earliest = body.owner if isinstance(body.owner, Loop) else earliest
        body = body.owner.body
    return earliest.order + 1


def is_in_continue_list(instr: Instr) -> bool:
    body = instr.body
    while body is not None and body.owner is not None:
        if isinstance(body.owner, Loop) and body is body.owner.bodies[1]:
            return True
        body = body.owner.body
    return False


def enclosing(instr: Instr) -> Construct | None:
    body = instr.body
    return None if body is None else body.owner
