"""Builds the control-flow tree from blocks that know their followers.

Pending work lies on an explicit stack. Each edge remembers its origin, so that phis can be given
their sources at the end, when every value has been read.
"""

from __future__ import annotations

from typing import Final, TypeAlias, final

from nirpy.analysis.loops import ancestors
from nirpy.errors import LimitError
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.grammar import table
from nirpy.formats.spirv.reader.blocks import Block
from nirpy.formats.spirv.reader.cursor import Cursor
from nirpy.formats.spirv.reader.terminators import (
    add_switch,
    phi_operands,
    phi_value,
    read_contents,
)
from nirpy.ir.control import UNREACHABLE, Body, Exit, If, Join, Jump, Loop, Phi, Scope, Switch
from nirpy.ir.instructions import Instr
from nirpy.ir.types import Type
from nirpy.ir.values import Decoration, Value
from nirpy.limits import MAX_CONTROL_DEPTH

Origin: TypeAlias = "Block | Join"
"""Where control comes from: a block, or all the edges of a Join that only passes them on."""

# What a task does.
_BRANCH: Final = 0  # end `body` with the branch from `origin` to `block`
_FOLLOW: Final = 1  # go on at `block`, whose construct is complete
_CASE: Final = 2  # read `block` at `join`, its case's entry
_CLOSE_LOOP: Final = 3  # give the header `block` its earlier join again
_CLOSE_SWITCH: Final = 4


@final
class _Task:
    def __init__(self, kind: int, block: Block, origin: Block, body: Body, depth: int) -> None:
        self.kind = kind
        self.block = block
        self.origin = origin
        self.body = body
        self.depth = depth
        self.saved: Join | None = None  # the block's join in the enclosing construct


@final
class TreeBuilder:
    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self.builder = cursor.builder
        self.tasks: list[_Task] = []
        self.depth = 0
        self.origins: dict[Instr, Origin] = {}
        self.phis: list[tuple[Phi, int]] = []

    def read(self, entry: Block) -> None:
        self._enter(entry, entry)
        while self.tasks:
            task = self.tasks.pop()
            self.depth = task.depth
            self.builder.move_to_end(task.body)
            if task.kind == _BRANCH:
                self._branch(task.origin, task.block)
            elif task.kind == _FOLLOW:
                self._follow(task)
            elif task.kind == _CASE:
                assert task.body.entry is not None
                self._enter(task.block, task.body.entry)
            elif task.kind == _CLOSE_LOOP:
                self._close_loop(task)
            else:
                self._close_switch(task)
        for phi, at in self.phis:
            operands = phi_operands(self.cursor, at)
            for edge in phi.join.edges:
                phi.add_src(self._incoming(phi.type, at, operands, self.origins[edge]))

    def _push(self, kind: int, block: Block, origin: Block, body: Body) -> _Task:
        task = _Task(kind, block, origin, body, self.depth)
        self.tasks.append(task)
        return task

    def _descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_CONTROL_DEPTH:
            raise LimitError(f"control flow nests past the limit of {MAX_CONTROL_DEPTH} levels")

    def _claim(self, block: Block, join: Join) -> None:
        """Until its construct is complete, branches to `block` lead to `join`."""
        self._push(_FOLLOW, block, block, join.body or self.builder.body).saved = block.join
        block.join = join

    def _claim_exit(self, followers: list[Block], join: Join) -> None:
        if followers:
            self._claim(followers[0], join)
        else:
            self.builder.exit(UNREACHABLE)

    def _open_scopes(self, followers: list[Block], first: int) -> None:
        for index in range(len(followers) - 1, first - 1, -1):
            scope = self.builder.add_scope()
            self._claim(followers[index], scope.exit)
            self._descend()
            self.builder.move_to_end(scope.bodies[0])

    def _follow(self, task: _Task) -> None:
        block = task.block
        join, block.join = block.join, task.saved
        assert join is not None
        if not join.edges:
            self.builder.exit(UNREACHABLE)
        elif task.saved is not None:
            self._jump(join, block)
        else:
            self._enter(block, join)

    def _branch(self, origin: Block, target: Block) -> None:
        if target.join is None:
            self._enter(target, origin)
        else:
            self._jump(origin, target)

    def _jump(self, origin: Origin, target: Block) -> None:
        join = target.join
        assert join is not None
        owner = join.owner
        if isinstance(owner, If) and self.builder.body.owner is not owner:
            join = target.join = _wrap_in_scope(owner)
        self.origins[self.builder.jump(join)] = origin

    def _enter(self, block: Block, origin: Origin) -> None:
        cursor = self.cursor
        if block.is_read:
            cursor.module.at = block.terminator
            raise cursor.module.error(f"the branches to %{block.label} are not structured")
        block.is_read = True
        if block.is_loop:
            origin = self._open_loop(block, origin)
        if block.phis:
            self._read_phis(block, origin)
        read_contents(cursor, block)
        successors = block.successors
        if not successors:
            return
        if cursor.words[block.terminator] & 0xFFFF == Op.Switch:
            self._open_switch(block)
        elif len(successors) == 2 and successors[0] is not successors[1]:
            self._open_if(block)
        else:
            self._open_scopes(block.followers, 0)
            self._push(_BRANCH, successors[0], block, self.builder.body)

    def _open_if(self, block: Block) -> None:
        self._open_scopes(block.followers, 1)
        construct = self.builder.add_if(self.cursor.value(self.cursor.words[block.terminator + 1]))
        construct.decorations = self._hints(block, Op.SelectionMerge)
        after = -1
        if block.followers:
            self._claim(block.followers[0], construct.exit)
        else:
            # Without a merge, the side that carries on stands after the if.
            after = 0 if _reach(block.successors[0]) > _reach(block.successors[1]) else 1
            construct.bodies[after].insert(Jump(construct.exit))
            self._push(_BRANCH, block.successors[after], block, self.builder.body)
        self._descend()
        for side in (1, 0):
            if side != after:
                self._push(_BRANCH, block.successors[side], block, construct.bodies[side])

    def _open_loop(self, header: Block, origin: Origin) -> Join:
        self._open_scopes(header.loop_followers, 1)
        loop = self.builder.add_loop()
        loop.decorations = self._hints(header, Op.LoopMerge)
        self.origins[loop] = origin
        self._claim_exit(header.loop_followers, loop.exit)
        self._descend()
        self._push(_CLOSE_LOOP, header, header, loop.bodies[1]).saved = header.join
        if header.continue_block is None:
            header.join = loop.latch
        else:
            header.join = loop.head
            self._claim(header.continue_block, loop.latch)
        self.builder.move_to_end(loop.bodies[0])
        return loop.head

    def _close_loop(self, task: _Task) -> None:
        loop = task.body.owner
        assert isinstance(loop, Loop)
        task.block.join = task.saved
        if task.block.continue_block is not None:
            return
        if loop.latch.edges:
            self.origins[self.builder.jump(loop.head)] = loop.latch
        else:
            self.builder.exit(UNREACHABLE)

    def _open_switch(self, block: Block) -> None:
        self._open_scopes(block.followers, 1)
        switch, targets = add_switch(self.cursor, block)
        switch.decorations = self._hints(block, Op.SelectionMerge)
        self.origins[switch] = block
        self._claim_exit(block.followers, switch.exit)
        self._descend()
        self._push(_CLOSE_SWITCH, block, block, switch.bodies[0])
        for index in range(len(targets) - 1, -1, -1):
            target, body = targets[index], switch.bodies[index]
            if target.join is None:
                target.join = body.entry
                self._push(_CASE, target, block, body)
            else:
                self._push(_BRANCH, target, block, body)

    def _close_switch(self, task: _Task) -> None:
        switch = task.body.owner
        assert isinstance(switch, Switch)
        for target in task.block.successors:
            if target.join is not None and target.join.owner is switch and target.join.body:
                target.join = None
        if not _order_cases(switch):
            self.cursor.module.at = task.block.terminator
            raise self.cursor.module.error(
                "no order of the switch's cases lets each fall through to the next"
            )

    def _hints(self, block: Block, opcode: int) -> tuple[Decoration, ...]:
        words, at = self.cursor.words, block.merge_at
        if not at or words[at] & 0xFFFF != opcode:
            return ()
        kind, start = (
            ("LoopControl", at + 3) if opcode == Op.LoopMerge else ("SelectionControl", at + 2)
        )
        mask = words[start]
        if not mask:
            return ()
        numbers = self.cursor.module.split([kind], start, at + (words[at] >> 16))[1:]
        hints: list[Decoration] = []
        for shift in range(32):
            if mask >> shift & 1:
                row = table(kind).row(1 << shift)
                hints.append(Decoration(row.name, tuple(numbers[: len(row.operands)])))
                del numbers[: len(row.operands)]
        return tuple(hints)

    def _read_phis(self, block: Block, origin: Origin) -> None:
        cursor, words = self.cursor, self.cursor.words
        if isinstance(origin, Join) and len(origin.edges) == 1 and origin.body is None:
            inner = self.origins[origin.edges[0]]
            if isinstance(inner, Block):
                origin = inner
        for at in block.phis:
            cursor.visit(at)
            if isinstance(origin, Block):
                cursor.values[words[at + 2]] = phi_value(
                    cursor, at, phi_operands(cursor, at), origin
                )
            else:
                phi = Phi(origin, cursor.module.type(words[at + 1]), [])
                self.builder.add(phi)
                cursor.define(words[at + 2], phi)
                self.phis.append((phi, at))

    def _incoming(self, type: Type, at: int, operands: dict[int, int], origin: Origin) -> Value:
        if isinstance(origin, Block):
            return phi_value(self.cursor, at, operands, origin)
        values: list[Value] = []
        for edge in origin.edges:
            inner = self.origins[edge]
            if isinstance(inner, Block):
                values.append(phi_value(self.cursor, at, operands, inner))
                continue
            # Another Join on the way: the list of phis to fill grows, instead of the stack.
            phi = inner.add_phi(type, [])
            self.phis.append((phi, at))
            values.append(phi)
        if all(value is values[0] for value in values):
            return values[0]
        return origin.add_phi(type, values)


def _reach(target: Block) -> int:
    """How much comes after a branch to `target`. A break counts for less than a continue."""
    join = target.join
    if join is None:
        return 1 + target.size
    return 0 if join.body is None and not isinstance(join.owner, If) else 1


def _wrap_in_scope(construct: If) -> Join:
    """Only an if's own arms may jump to its exit; a scope around it takes jumps from deeper."""
    body = construct.body
    assert body is not None
    scope = Scope(body.function)
    body.insert(scope, construct)
    construct.move_to(scope.bodies[0])
    scope.bodies[0].insert(Exit(UNREACHABLE, []))
    for edge in construct.exit.edges:
        assert isinstance(edge, Jump)
        edge.join = scope.exit
    scope.exit.edges, construct.exit.edges = construct.exit.edges, []
    return scope.exit


def _order_cases(switch: Switch) -> bool:
    """Put each case right before the one that it falls into."""
    numbers = {body: index for index, body in enumerate(switch.bodies)}
    falls_into: dict[int, int] = {}
    for index in range(len(switch.bodies)):
        for edge in switch.entry(index).edges[1:]:
            inside = [outer.body for outer in ancestors(edge) if outer.body in numbers]
            body = inside[0] if inside else None
            if body not in numbers or falls_into.setdefault(numbers[body], index) != index:
                return False
    if not falls_into:
        return True
    entered = set(falls_into.values())
    if len(entered) != len(falls_into):
        return False
    order: list[int] = []
    for first in range(len(switch.bodies)):
        index = -1 if first in entered else first
        while index >= 0:
            order.append(index)
            index = falls_into.get(index, -1)
    if len(order) != len(switch.bodies):
        return False
    switch.default = order.index(switch.default)
    switch.cases = [switch.cases[index] for index in order]
    bodies = switch.bodies = [switch.bodies[index] for index in order]
    for index in range(len(bodies)):
        bodies[index].following = bodies[index + 1] if index + 1 < len(bodies) else None
    return True
