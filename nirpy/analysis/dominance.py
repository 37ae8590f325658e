"""Dominance, found on the way through a function.

Program order visits a block after all its predecessors but the back edge, which never matters
to dominance. So one walk builds the dominator tree, and a block's ancestors all have lower numbers
than it has. A query climbs the tree from the current block, in steps that double.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, final

from nirpy.ir import Instr, Join
from nirpy.ir.values import CONTROL_KINDS, END_KINDS

if TYPE_CHECKING:
    from nirpy.machine import Small


@final
class DominatorWalk:
    """Call `leave` on each instruction of `function.instructions()` once done with it."""

    def __init__(self) -> None:
        self.current: Small = 0
        self.parents = [0]
        # An ancestor, chosen so that any other is a logarithmic climb away (Myers, "An applicative
        # random-access stack", 1983), and how many levels up it is.
        self._far = [0]
        self._spans = [0]

    def dominates(self, earlier: Instr) -> bool:
        """Does an instruction that the walk has left dominate the current point?"""
        block = earlier.block
        return block == self.current or block == 0 or self._climb(self.current, block) == block

    def leave(self, instr: Instr) -> None:
        instr.block = self.current
        if instr.kind & CONTROL_KINDS:
            self._leave_block(instr)

    def _leave_block(self, last: Instr) -> None:
        if not last.kind & END_KINDS:
            self._enter(self.current)
            return
        body = last.body
        assert body is not None
        if body.owner is not None:
            join = body.next_join()
            self._enter(body.owner.block if join is None else self._common_dominator(join))

    def _climb(self, block: Small, limit: Small) -> Small:
        """The nearest of the block and its ancestors whose number is at most `limit`."""
        while block > limit:
            far: Small = self._far[block]
            block = far if far >= limit else self.parents[block]
        return block

    def _common_dominator(self, join: Join) -> Small:
        if not join.edges:
            return join.owner.block
        common = join.edges[0].block
        for edge in join.edges:
            other = edge.block
            while other != common:
                if other < common:
                    other, common = common, other
                other = self._climb(other, common)
        return common

    def _enter(self, parent: Small) -> None:
        self.current = len(self.parents)
        self.parents.append(parent)
        far, span = self._far[parent], self._spans[parent]
        doubles = span == self._spans[far]
        self._far.append(self._far[far] if doubles else parent)
        self._spans.append(2 * span + 1 if doubles else 1)
