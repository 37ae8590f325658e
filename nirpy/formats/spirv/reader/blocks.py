"""A function's blocks, and where each goes in the tree.

A block either *follows* a construct, and is reached by jumps to that construct's exit, or is
placed where its only predecessor branches to it. Shaders state their followers in merge
instructions, or most of them. The rest are inferred: a block with several ways in follows its
immediate dominator, or the outermost loop that it leaves (Ramsey, "Beyond Relooper", 2022).
"""

from __future__ import annotations

from typing import Final, final

from nirpy.ir.control import Join


@final
class Block:
    def __init__(self, label: int) -> None:
        self.label = label
        self.phis: list[int] = []  # these four are word offsets
        self.instructions: list[int] = []
        self.merge_at = 0
        self.terminator = 0
        self.successors: list[Block] = []  # for a switch, the default and then each case
        self.literals: list[int] = []
        self.is_loop = False
        self.ways_in = 0  # less the back edge
        self.is_declared = False  # as a merge block, a continue target or a case
        self.continue_block: Block | None = None
        self.followers: list[Block] = []  # of its branch, innermost first
        self.loop_followers: list[Block] = []
        # While the tree is built.
        self.join: Join | None = None  # where a branch to it leads, if it is not placed inline
        self.is_read = False
        # For inference.
        self.order = -1  # in reverse postorder
        self.predecessors: list[Block] = []  # along forward edges, each once
        self.latches: list[Block] = []
        self.dominator: Block = self
        self.size = 1  # how many blocks it dominates
        self.rank = 0  # in a preorder of the dominator tree
        self.loop: Block | None = None  # the innermost header around it, other than itself
        self.top: Block = self  # a header around it, on the way to the outermost one known

    def unlink(self) -> None:
        """Once it is read. Freed by their counts, blocks cost half of what the collector takes."""
        self.successors = self.followers = self.loop_followers = _NO_BLOCKS
        self.predecessors = self.latches = _NO_BLOCKS
        self.dominator = self.top = _NOWHERE
        self.continue_block = self.loop = None


_NO_BLOCKS: Final[list[Block]] = []
_NOWHERE: Final = Block(0)


def reverse_postorder(entry: Block) -> list[Block]:
    found: list[Block] = []
    path, waiting = [entry], [entry.successors.copy()]
    entry.order = 0
    while path:
        if not waiting[-1]:
            waiting.pop()
            found.append(path.pop())
            continue
        block = waiting[-1].pop()
        if block.order < 0:
            block.order = 0
            path.append(block)
            waiting.append(block.successors.copy())
    found.reverse()
    for order in range(len(found)):
        found[order].order = order
    return found


def infer_structure(blocks: list[Block]) -> bool:
    """Give blocks in reverse postorder their followers. False if the flow is irreducible."""
    _find_predecessors(blocks)
    _find_dominators(blocks)
    for header in reversed(blocks):
        for latch in header.latches:
            if not header.rank <= latch.rank < header.rank + header.size:
                return False
        if header.latches:
            _find_loop(header)
    _place(blocks)
    return True


def infer_undeclared_joins(blocks: list[Block]) -> None:
    """A shader's paths may meet before they reach a merge block. `blocks` start with the entry."""
    branches = [block.successors for block in blocks]
    for block in blocks:
        # With these edges a merge block hangs from its header, and so does all that follows it.
        declared = [] if block.continue_block is None else [block.continue_block]
        block.successors = block.successors + declared + block.followers + block.loop_followers
    ordered = reverse_postorder(blocks[0])
    _find_predecessors(ordered)
    _find_dominators(ordered)
    for block, successors in zip(blocks, branches):
        block.successors = successors
    for block in reversed(ordered):
        if len(block.predecessors) > 1 and not block.is_declared:
            block.dominator.followers.insert(0, block)


def _find_predecessors(blocks: list[Block]) -> None:
    for block in blocks:
        for successor in block.successors:
            edges = successor.predecessors if successor.order > block.order else successor.latches
            if not edges or edges[-1] is not block:
                edges.append(block)


def _find_dominators(blocks: list[Block]) -> None:
    """One sweep is enough where back edges lead to dominators, which the caller then checks."""
    depths = [0] * len(blocks)
    leaps = [0] * len(blocks)  # a far dominator of each, so that any is a logarithm of steps away
    for block in blocks[1:]:
        common = block.predecessors[-1]
        for other in reversed(block.predecessors):
            while other is not common:
                if other.order < common.order:
                    other, common = common, other
                leap = leaps[other.order]
                other = blocks[leap] if leap >= common.order else other.dominator
        block.dominator = common
        near = common.order
        far = leaps[near]
        is_even = depths[near] - depths[far] == depths[far] - depths[leaps[far]]
        leaps[block.order] = leaps[far] if is_even else near
        depths[block.order] = depths[near] + 1
    for block in reversed(blocks[1:]):
        block.dominator.size += block.size
    free = [1] * len(blocks)
    for block in blocks[1:]:
        parent = block.dominator
        block.rank = parent.rank + free[parent.order]
        free[parent.order] += block.size


def _find_loop(header: Block) -> None:
    header.is_loop = True
    pending = header.latches.copy()
    while pending:
        block = _outermost(pending.pop())
        if block is not header:
            block.loop = block.top = header
            pending.extend(block.predecessors)
    latch = header.latches[0]
    is_join = len(latch.predecessors) > 1 and len(latch.successors) == 1
    if len(header.latches) == 1 and latch.loop is header and is_join:
        header.continue_block = latch


def _outermost(block: Block) -> Block:
    while block.top is not block:
        block.top = block.top.top
        block = block.top
    return block


def _place(blocks: list[Block]) -> None:
    for block in blocks[1:]:
        parent = block.dominator
        left: Block | None = None
        loop = parent if parent.is_loop else parent.loop
        while loop is not None and loop is not block.loop:
            left, loop = loop, loop.loop
        if left is not None:
            left.loop_followers.append(block)
        elif len(block.predecessors) > 1 and (loop is None or loop.continue_block is not block):
            parent.followers.append(block)
    for header in blocks:
        exits = header.loop_followers
        if len(exits) > 1:
            # Side exits with one way in stay inside the loop, as the code before a `break` does.
            main = exits[0]
            for block in exits:
                if block.size > main.size:
                    main = block
            header.loop_followers = [b for b in exits if b is main or len(b.predecessors) > 1]
