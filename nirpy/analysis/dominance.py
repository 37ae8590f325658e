"""Dominance, found on the way through a function.

Program order visits a block after all its predecessors but the back edge, which never matters
to dominance. So one walk builds the dominator tree, and keeps the path from its root to the
current block in a list by depth: a query is two lookups. Deeper entries stay until they are
overwritten, because the walk often comes back to them after a shorter arm.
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
        self._depths = [0]
        self._depth = 0  # of the current block
        self._path = [0]
        # The depths, deepest first, at which an entry may not be a child of the one before it.
        self._seams: list[int] = []
        # An ancestor, chosen so that any other is a logarithmic climb away (Myers, "An applicative
        # random-access stack", 1983), and how many levels up it is.
        self._far = [0]
        self._spans = [0]

    def dominates(self, earlier: Instr) -> bool:
        """Does an instruction that the walk has left dominate the current point?"""
        depth = self._depths[earlier.block]
        return depth <= self._depth and self._path[depth] == earlier.block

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
        self.current, self._depth = len(self.parents), self._depths[parent] + 1
        self.parents.append(parent)
        self._depths.append(self._depth)
        self._mend_path()
        far, span = self._far[parent], self._spans[parent]
        doubles = span == self._spans[far]
        self._far.append(self._far[far] if doubles else parent)
        self._spans.append(2 * span + 1 if doubles else 1)

    def _mend_path(self) -> None:
        path, seams, depth = self._path, self._seams, self._depth
        if depth == len(path):
            path.append(-1)
        end = len(seams)
        while end and seams[end - 1] <= depth:
            end -= 1
        right_from = self._write_path(self.current, depth)
        for index in range(end, len(seams)):
            seam = seams[index]
            if seam <= right_from:
                right_from = self._write_path(self.parents[path[seam]], seam - 1)
        while len(seams) > end:
            seams.pop()
        if not seams or seams[-1] > depth + 1:
            seams.append(depth + 1)

    def _write_path(self, block: int, depth: int) -> int:
        """Enter `block` and its ancestors, up to one that is there already. Gives its depth."""
        while self._path[depth] != block:
            self._path[depth] = block
            block, depth = self.parents[block], depth - 1
        return depth
