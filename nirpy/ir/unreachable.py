"""Restores the rule that there is no dead code, after a reader or a pass has dropped edges."""

from __future__ import annotations

from nirpy.ir.control import UNREACHABLE, Exit, join_before
from nirpy.ir.instructions import Instr
from nirpy.ir.shader import Function


def prune_unreachable(function: Function) -> None:
    """Cut off what follows each Join without edges. Program order makes one walk enough."""
    for instr in function.instructions():
        if instr.body is None:
            continue
        join = join_before(instr)
        if join is not None and not join.edges and not is_unreachable(instr):
            cut_off(instr)


def is_unreachable(instr: Instr | None) -> bool:
    return isinstance(instr, Exit) and instr.how == UNREACHABLE


def cut_off(first: Instr) -> None:
    """Replace `first` and the rest of its body with `unreachable`."""
    body = first.body
    assert body is not None
    remove_from(first)
    body.insert(Exit(UNREACHABLE, []))


def remove_from(first: Instr) -> None:
    """Remove `first` and the rest of its body, which is left without an end."""
    body = first.body
    assert body is not None
    while first.body is not None and body.last is not None:
        body.last.remove()
    body.debug_values = None  # what never runs assigns nothing
