"""The memory that a stretch of code may read or write."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.aliasing import Span, aliasing_modes, may_overlap, roots_may_alias
from nirpy.analysis.effects import modes_read, modes_written
from nirpy.analysis.extents import accessed_span
from nirpy.analysis.locations import Locations, Root
from nirpy.ir import Instr, Intrinsic
from nirpy.ir.ops.known import LIFETIME_END, LIFETIME_START
from nirpy.ir.values import CALL, INTRINSIC

MAX_COMPARED: Final = 64  # roots, and accesses to one root; beyond that an overlap is assumed


@final
class Footprint:
    """What some instructions write and, if `with_reads`, read. Barriers and calls count."""

    def __init__(self, locations: Locations, instrs: list[Instr], with_reads: bool) -> None:
        self.by_modes: dict[int, Instr] = {}
        self.accesses: dict[Root, list[tuple[Span, Instr]]] = {}
        self.aliasable: list[Root] = []
        for instr in instrs:
            if not instr.kind & (INTRINSIC | CALL) or instr.body is None:
                continue
            modes = modes_written(instr) | (modes_read(instr) if with_reads else 0)
            if modes:
                self.by_modes.setdefault(aliasing_modes(modes), instr)
            if isinstance(instr, Intrinsic):
                self._add_derefs(locations, instr, with_reads)

    def _add_derefs(self, locations: Locations, instr: Intrinsic, with_reads: bool) -> None:
        op = instr.op
        touched, index = op.written_srcs | (op.read_srcs if with_reads else 0), 0
        if op is LIFETIME_START or op is LIFETIME_END:
            touched = 1
        while touched:
            if touched & 1:
                span = accessed_span(locations, instr, index)
                root = span.frame.root
                if root not in self.accesses and not (root.is_isolated or root.is_read_only):
                    self.aliasable.append(root)
                self.accesses.setdefault(root, []).append((span, instr))
            touched >>= 1
            index += 1

    def touching(self, span: Span, besides: set[Instr] | None = None) -> Instr | None:
        """An instruction that may touch `span`. Those `besides` must have the same root."""
        root = span.frame.root
        if root.is_read_only:
            return None
        compared = 0
        for other, instr in self.accesses.get(root, []):
            if besides is None or instr not in besides:
                compared += 1
                if compared > MAX_COMPARED or may_overlap(span, other):
                    return instr
        if root.is_isolated:
            return None
        for modes, instr in self.by_modes.items():
            if modes & root.modes:
                return instr
        for count, alias in enumerate(self.aliasable):
            if alias is not root and (count > MAX_COMPARED or roots_may_alias(root, alias)):
                return self.accesses[alias][0][1]
        return None
