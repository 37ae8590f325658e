"""The blocks of a function being written, and the removal of those that it can do without."""

from __future__ import annotations

from typing import Final, final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.output import Output, put

SKIPPED: Final = 1 << 30  # in the number of a place for debug values: its block was left out


@final
class Edge:
    def __init__(self, source: Block, target: Block) -> None:
        self.source = source
        self.target = target
        self.values: list[int] = []  # for the target's phis
        self.literals: list[list[int]] = []  # of a switch's case, as words
        source.exits.append(self)
        target.entries[self] = None


@final
class Block:
    def __init__(self) -> None:
        self.label = 0
        self.phis: list[tuple[int, int]] = []  # type and result
        self.code: list[int] = []
        self.position_words = 0  # those of `code` that only say where it comes from
        self.skipped: list[int] = []  # the places in blocks left out on the way here
        self.late: dict[int, list[int]] = {}  # words to insert into `code`, by offset
        # Debug instructions too, so that they do not affect the order of the others.
        self.positions: dict[int, list[int]] = {}
        self.places: dict[int, list[int]] = {}
        self.entries: dict[Edge, None] = {}
        self.exits: list[Edge] = []
        self.default = 0  # which of a switch's exits that is
        self.opcode = Op.Unreachable
        self.operands: list[int] = []  # before the labels
        self.merge: Block | None = None
        self.continue_target: Block | None = None
        self.control: list[int] = [0]
        self.construct: Block | None = None  # the header of the innermost one around it
        self.depth = 0  # how many constructs are around it
        self.is_named = False  # by a merge instruction
        self.is_case = False
        self.only_passes_on = False  # its phis feed those of its successor, and nothing else
        self.is_gone = False
        self.has_ended = False  # the walk has left the body that it is in
        self.borrows = False  # wgpu must see a value from an earlier block of its construct here

    def branch(self, target: Block) -> Edge:
        self.opcode = Op.Branch
        return Edge(self, target)

    @property
    def has_code(self) -> bool:
        return len(self.code) > self.position_words

    def skip(self, block: Block) -> None:
        if block.skipped or block.code:
            self.skipped += block.skipped + [-(-word | SKIPPED) for word in block.code if word < 0]

    def unlink(self) -> None:
        """Once it is written, so that it is freed without the cycle collector."""
        self.entries.clear()
        self.exits.clear()
        self.merge = self.continue_target = self.construct = None

    def settle(self) -> None:
        if not (self.late or self.positions or self.places):
            return
        code: list[int] = []
        start = 0
        tables = [each for each in [self.positions, self.late, self.places] if each]
        offsets = [offset for each in tables for offset in each]
        for offset in sorted(offsets if len(tables) == 1 else set(offsets)):
            code.extend(self.code[start:offset])
            for inserted in tables:
                words = inserted.get(offset)
                if words is not None:
                    code.extend(words)
                    self.position_words += 0 if inserted is self.late else len(words)
            start = offset
        code.extend(self.code[start:])
        self.code = code


def simplify(blocks: list[Block], is_structured: bool, suits_wgpu: bool) -> list[Block]:
    for block in blocks:
        block.settle()
    if len(blocks) == 1:
        return blocks
    brought: dict[tuple[Block, Block], list[int]] = {}
    for block in blocks:
        for edge in block.exits:
            if edge.values:
                brought[block, edge.target] = edge.values
    for index in range(len(blocks) - 1, 0, -1):
        block = blocks[index]
        if _is_bypassable(block, is_structured):
            _bypass(block, brought)
    for block in blocks:
        _drop_idle_branch(block)
    for block in blocks:
        while not block.is_gone and block.opcode == Op.Branch and _absorb(block):
            pass
        _continue_early(block)
    if not suits_wgpu:  # which takes the second loop's back edge for a break from the first
        for block in blocks:
            _merge_at_next_loop(block, brought)
    return [b for b in blocks if not b.is_gone and (b.entries or b.is_named or b is blocks[0])]


def _is_bypassable(block: Block, is_structured: bool) -> bool:
    if block.has_code or block.opcode != Op.Branch or block.is_named or block.merge is not None:
        return False
    target = block.exits[0].target
    if target is block or (block.phis and not block.only_passes_on):
        return False
    if not is_structured:
        return True
    if block.is_case:
        return block.construct is not None and target is block.construct.merge
    # A header has one way in, and a case is entered by an unconditional branch.
    is_entry = target.continue_target is not None and block.construct is not target
    return not is_entry and not target.is_case


def _bypass(block: Block, brought: dict[tuple[Block, Block], list[int]]) -> None:
    onward = block.exits[0]
    target = onward.target
    own = {block.phis[index][1]: index for index in range(len(block.phis))}
    for edge in list(block.entries):
        values = [edge.values[own[id]] if id in own else id for id in onward.values]
        if values and brought.setdefault((edge.source, target), values) != values:
            continue  # a phi cannot tell two edges from one block apart
        edge.target, edge.values = target, values
        del block.entries[edge]
        target.entries[edge] = None
    target.skip(block)
    if not block.entries:
        del target.entries[onward]
        block.is_gone = True


def _drop_idle_branch(block: Block) -> None:
    if block.is_gone or block.opcode != Op.BranchConditional:
        return
    target = block.exits[0].target
    if block.exits[1].target is target:
        del target.entries[block.exits.pop()]
        block.opcode, block.operands = Op.Branch, []
        if block.merge is not None:
            block.merge.is_named, block.merge = False, None


def _absorb(block: Block) -> bool:
    """Append the block's only successor, if that has no other predecessor."""
    after = block.exits[0].target
    if len(after.entries) != 1 or after is block or after.phis or after.is_case:
        return False
    is_branch = after.opcode == Op.Branch or after.opcode == Op.BranchConditional
    if block.merge is not None and (after.merge is not None or not is_branch):
        return False
    if after.is_named and not _take_over_continue(block, after):
        return False
    block.code.extend(after.skipped)
    block.position_words += len(after.skipped)
    block.code.extend(after.code)
    block.position_words += after.position_words
    block.borrows = block.borrows or after.borrows
    block.opcode, block.operands, block.exits = after.opcode, after.operands, after.exits
    block.default = after.default
    if after.merge is not None:
        block.merge, block.control = after.merge, after.control
    for edge in after.exits:
        edge.source = block
    after.is_gone = True
    return True


def _take_over_continue(block: Block, target: Block) -> bool:
    """Make `block` the continue target, if `target` is one, with only `block` leading to it."""
    header = target.construct
    if header is None or header.continue_target is not target:
        return False
    if block is header:
        if not any(edge.target is header for edge in target.exits):
            return False
    elif block.construct is not header or block.is_named or block.merge is not None:
        return False
    if block is not header and block.borrows:  # wgpu shows a continue target only part of the body
        return False
    header.continue_target, block.is_named = block, True
    return True


def _continue_early(block: Block) -> None:
    """A block that either leaves its loop or reaches an empty continue target can be the latter."""
    if block.is_gone or block.opcode != Op.BranchConditional:
        return
    for side in (0, 1):
        edge, other = block.exits[side], block.exits[1 - side]
        target = edge.target
        header = target.construct
        if header is None or other.target is not header.merge or len(target.entries) != 1:
            continue
        if target.has_code or target.phis or target.opcode != Op.Branch:
            continue
        if target.exits[0].target is not header:
            continue
        if _take_over_continue(block, target):
            header.skip(target)
            back = target.exits[0]
            back.source, block.exits[side], target.is_gone = block, back, True
            return


def _merge_at_next_loop(header: Block, brought: dict[tuple[Block, Block], list[int]]) -> None:
    """Of two loops in a row, the second one's header can be the merge block of the first."""
    merge = header.merge
    if header.is_gone or header.continue_target is None or merge is None or merge.merge is not None:
        return
    if merge.has_code or merge.phis or merge.opcode != Op.Branch or len(merge.entries) != 1:
        return
    target = merge.exits[0].target
    if target.continue_target is None or target.construct is not merge.construct:
        return
    _bypass(merge, brought)
    if merge.is_gone:
        header.merge, target.is_named = target, True


def write_blocks(out: Output, blocks: list[Block], prologue: list[int]) -> None:
    code = out.code
    for block in blocks:
        block.label = out.new_id()
    for block in blocks:
        put(code, Op.Label, [block.label])
        if block is blocks[0]:
            code.extend(prologue)
        if block.phis:
            _write_phis(code, block)
        code.extend(block.code)
        if block.merge is not None:
            if block.continue_target is None:
                put(code, Op.SelectionMerge, [block.merge.label] + block.control)
            else:
                labels = [block.merge.label, block.continue_target.label]
                put(code, Op.LoopMerge, labels + block.control)
        put(code, block.opcode, block.operands + _labels(block))


def _write_phis(code: list[int], block: Block) -> None:
    edges = {edge.source.label: edge for edge in block.entries}
    for index, (type, id) in enumerate(block.phis):
        words = [type, id]
        for label, edge in edges.items():
            words.append(edge.values[index])
            words.append(label)
        put(code, Op.Phi, words)


def _labels(block: Block) -> list[int]:
    if block.opcode != Op.Switch:
        return [edge.target.label for edge in block.exits]
    words = [block.exits[block.default].target.label]
    for edge in block.exits:
        for literal in edge.literals:
            words.extend(literal)
            words.append(edge.target.label)
    return words
