"""Dominance, found on the way through a function.

Program order visits a block after all its predecessors but the back edge, which never matters
to dominance. So one walk builds the dominator tree, and keeps the path from its root to the
current block marked: a query is one lookup.
"""

from __future__ import annotations

from typing import final

from nirpy.ir import Construct, Instr, Join
from nirpy.ir.values import CONTROL_KINDS


@final
class DominatorWalk:
    """Call `leave` on each instruction of `function.instructions()` once done with it."""

    def __init__(self) -> None:
        self.current = 0
        self.parents = [0]
        self.on_path = [True]

    def dominates(self, earlier: Instr) -> bool:
        """Does an instruction that the walk has left dominate the current point?"""
        return self.on_path[earlier.block]

    def leave(self, instr: Instr) -> None:
        instr.block = self.current
        if not instr.kind & CONTROL_KINDS:
            return
        if isinstance(instr, Construct):
            self._enter(self.current)
            return
        body = instr.body
        assert body is not None
        if body.owner is not None:
            join = body.next_join()
            self._enter(body.owner.block if join is None else self._common_dominator(join))

    def _common_dominator(self, join: Join) -> int:
        if not join.edges:
            return join.owner.block
        common = join.edges[0].block
        for edge in join.edges:
            other = edge.block
            while other != common:
                if other > common:
                    other = self.parents[other]
                else:
                    common = self.parents[common]
        return common

    def _enter(self, parent: int) -> None:
        old, new = self.current, parent
        while old != new:
            if old > new:
                self.on_path[old] = False
                old = self.parents[old]
            else:
                self.on_path[new] = True
                new = self.parents[new]
        self.current = len(self.parents)
        self.parents.append(parent)
        self.on_path.append(True)
