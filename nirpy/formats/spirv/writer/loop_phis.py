"""Orders a loop's phis so that SPIRV-Cross translates them rightly.

SPIRV-Cross makes a variable of each phi, and assigns them one after another at the back edge. It
also delays each expression until its use. When a variable changes it saves the expressions that
read it, but it overlooks an access chain that has the phi itself as an operand, and whatever some
rarer instructions read. With the counter's phi first, `sum += v[i]` becomes `i++; sum += v[i];`.

So a phi goes before the phis that its next value reads in such a hidden way. Where two read each
other, no order will do, and the loop reads a copy of the earlier one.
"""

from __future__ import annotations

from typing import Final

from nirpy.ir.control import Construct, Phi
from nirpy.ir.instructions import Alu, Instr, Intrinsic
from nirpy.ir.ops.known import LOAD_DEREF, MOV
from nirpy.ir.values import DEREF, PHI

# Which reads of a phi SPIRV-Cross overlooks, in a value and in all that it is computed from.
_NONE: Final = 0
_DIRECT: Final = 1  # only the value itself, if it is the phi
_ALL: Final = 2
# It keeps no track of the operands of these, in at least one of its languages.
_UNTRACKED: Final = frozenset("bitfield_insert fquantize2f16 fasinh facosh fatanh".split())


def order_phis(loop: Construct, phis: list[Phi]) -> tuple[list[Phi], list[Phi]]:
    """The phis of a loop's header in a safe order, and those that need `evaluate_now`.

    An order that is already safe is kept, so that writing a module again does not change it.
    """
    if len(phis) < 2 or len(phis[0].srcs) < 2:
        return phis, []
    reads, bits = _hidden_reads(loop, phis)
    if not bits:
        return phis, []
    assigned = stale = 0
    for phi in phis:
        stale |= reads[phi] & assigned
        assigned |= bits.get(phi, 0)
    if not stale:
        return phis, []
    ordered = _readers_first(phis, reads, bits)
    if ordered is not None:
        return ordered, []
    return phis, [phi for phi in phis if bits.get(phi, 0) & stale]


def _hidden_reads(loop: Construct, phis: list[Phi]) -> tuple[dict[Instr, int], dict[Phi, int]]:
    """The phis that each one's next value reads unnoticed, as a mask; and the bit of each."""
    head = phis[0].join
    bits: dict[Phi, int] = {}
    masks: list[dict[Instr, int]] = [{}, {}, {}]  # by what is overlooked
    reads: dict[Instr, int] = {}
    for root in phis:
        stack: list[tuple[Instr, int]] = [(root, _NONE)]
        while stack:
            instr, overlooked = stack[-1]
            inner, mask, height = _overlooked_in_sources(instr, overlooked), 0, len(stack)
            for src in instr.srcs:
                if not isinstance(src, Instr) or src.order < loop.order:
                    continue
                if isinstance(src, Phi) and len(src.srcs) > 1:  # a variable: the expression ends
                    if inner != _NONE and src.join is head:
                        mask |= bits.setdefault(src, 1 << len(bits))
                elif src in masks[inner]:
                    mask |= masks[inner][src]
                else:
                    stack.append((src, inner))
            if len(stack) == height:
                stack.pop()
                (reads if instr is root else masks[overlooked])[instr] = mask
    return reads, bits


def _overlooked_in_sources(instr: Instr, overlooked: int) -> int:
    if overlooked == _ALL or instr.kind == PHI:
        return overlooked
    if isinstance(instr, Alu):
        if instr.op is MOV:  # which may need no instruction
            return overlooked
        return _ALL if instr.op.name in _UNTRACKED else _NONE
    if instr.kind == DEREF:
        return _DIRECT
    return _NONE if isinstance(instr, Intrinsic) and instr.op is LOAD_DEREF else _ALL


def _readers_first(
    phis: list[Phi], reads: dict[Instr, int], bits: dict[Phi, int]
) -> list[Phi] | None:
    """A topological order, built from its end. None if there is a cycle of two or more."""
    by_position = list(bits)
    placed: dict[Phi, None] = {}
    placed_bits = open_bits = 0
    for last in reversed(phis):
        path = [] if last in placed else [last]
        while path:
            phi = path[-1]
            own = bits.get(phi, 0)
            open_bits |= own
            waiting = reads[phi] & ~(placed_bits | own)
            if waiting & open_bits:
                return None
            if waiting:
                path.append(by_position[waiting.bit_length() - 1])
            else:
                placed[path.pop()] = None
                placed_bits |= own
    return list(placed)[::-1]
