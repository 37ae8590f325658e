"""Dominance, found on the way through a function.

Program order visits a block after all its predecessors but the back edge, which never matters
to dominance. So one walk builds the dominator tree, and keeps a path from its root marked
that passes through the current block's parent: a query is one lookup. The marks below that parent
stay until they are in the way, because the walk often comes back to them after a short other arm.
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
        self._parent = 0  # of the current block
        self._tip = 0  # of the marked path
        self._on_path = [True]
        # An ancestor, chosen so that any other is a logarithmic climb away (Myers, "An applicative
        # random-access stack", 1983), and how many levels up it is.
        self._far = [0]
        self._spans = [0]

    def dominates(self, earlier: Instr) -> bool:
        """Does an instruction that the walk has left dominate the current point?"""
        block = earlier.block
        return block == self.current or (block <= self._parent and self._on_path[block])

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
                if other < common:
                    other, common = common, other
                far = self._far[other]
                other = far if far >= common else self.parents[other]
        return common

    def _enter(self, parent: int) -> None:
        if not self._on_path[parent]:
            old, new = self._tip, parent
            self._tip = parent
            while old != new:
                if old > new:
                    self._on_path[old] = False
                    old = self.parents[old]
                else:
                    self._on_path[new] = True
                    new = self.parents[new]
        self.current, self._parent = len(self.parents), parent
        self.parents.append(parent)
        self._on_path.append(False)
        far, span = self._far[parent], self._spans[parent]
        doubles = span == self._spans[far]
        self._far.append(self._far[far] if doubles else parent)
        self._spans.append(2 * span + 1 if doubles else 1)
