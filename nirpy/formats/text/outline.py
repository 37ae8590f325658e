"""A function's control flow as the text shows it: in blocks, with the obvious jumps left out.

It walks the tree by itself and trusts little, since broken IR must print too.
"""

from __future__ import annotations

from typing import final

from nirpy.ir.control import (
    RETURN,
    UNREACHABLE,
    Body,
    Construct,
    Exit,
    Join,
    Jump,
    Loop,
    Phi,
    Switch,
    join_before,
)
from nirpy.ir.instructions import Instr
from nirpy.ir.shader import Function
from nirpy.ir.values import CONTROL_KINDS, Source, Value


@final
class Targets:
    """What a jump without a label goes to, at some depth."""

    def __init__(self, outer: Targets | None, construct: Construct | None) -> None:
        self.loop: Construct | None = None if outer is None else outer.loop
        self.switch: Construct | None = None if outer is None else outer.switch
        self.breakable: Construct | None = None if outer is None else outer.breakable
        if isinstance(construct, Loop):
            self.loop = self.breakable = construct
        elif isinstance(construct, Switch):
            self.switch = self.breakable = construct

    def bare_target(self, keyword: str) -> Construct | None:
        if keyword == "break":
            return self.breakable
        return self.switch if keyword == "fallthrough" else self.loop


def fall_through_target(body: Body) -> Join | None:
    """Where control goes from the end of `body` if nothing is written. None is a return."""
    owner = body.owner
    if isinstance(owner, Loop):
        return owner.latch if body is owner.bodies[0] else owner.head
    return None if owner is None else owner.exit


def same_source(one: Source | None, other: Source | None) -> bool:
    if one is other or one is None or other is None:
        return one is other
    position = (one.file, one.line, one.column)
    return position == (other.file, other.line, other.column) and one.debug == other.debug


@final
class Outline:
    """`items` lists each instruction, each body where it opens, and each exit where it closes."""

    def __init__(self, function: Function, stable: bool) -> None:
        self.stable = stable
        self.items: list[Instr | Body | Join] = []
        self.edge_order: dict[Instr, int] = {}
        self.block_starts: dict[Instr, str] = {}  # labels, by a block's first instruction
        self.block_ends: dict[Instr, str] = {}  # and by its last
        self.construct_labels: dict[Construct, str] = {}
        self.jumps: dict[Instr, str] = {}
        self.implicit: set[Instr] = set()
        self.short_loops: set[Construct] = set()  # whose continue list goes without saying
        self._walk(function)

    def _walk(self, function: Function) -> None:
        pending: list[Instr | Body | Join] = [function.body]
        targets = [Targets(None, None)]
        while pending:
            item = pending.pop()
            self.items.append(item)
            if isinstance(item, Join):
                targets.pop()
            first = item.first if isinstance(item, Body) else None
            if isinstance(item, Instr):
                first = item
                self.items.pop()
            last = self._block(first, targets[-1])
            if isinstance(last, Construct):
                targets.append(Targets(targets[-1], last))
                if last.next is not None:
                    pending.append(last.next)
                pending.append(last.exit)
                is_short = isinstance(last, Loop) and _has_trivial_continue(last)
                if is_short:
                    self.short_loops.add(last)
                pending.extend(reversed(last.bodies[:1] if is_short else last.bodies))

    def _block(self, first: Instr | None, targets: Targets) -> Instr | None:
        """Take in the run of instructions up to the next construct, and return its last."""
        if first is None:
            return None
        instr = first
        while True:
            self.items.append(instr)
            if instr.kind & CONTROL_KINDS:
                self.edge_order[instr] = len(self.edge_order)
                if isinstance(instr, Construct):
                    break
                self._end(instr, targets)
            if instr.next is None:
                break
            instr = instr.next
        label = f"b{instr.serial if self.stable else len(self.block_starts)}"
        self.block_starts[first] = self.block_ends[instr] = label
        return instr

    def _end(self, instr: Instr, targets: Targets) -> None:
        if _goes_without_saying(instr):
            self.implicit.add(instr)
        elif isinstance(instr, Jump):
            keyword, owner = jump_keyword(instr), instr.join.owner
            if targets.bare_target(keyword) is not owner:
                number = owner.serial if self.stable else len(self.construct_labels)
                keyword += " " + self.construct_labels.setdefault(owner, f"L{number}")
            self.jumps[instr] = keyword

    def phi_sources(self, phi: Phi) -> list[tuple[str, Value]]:
        """Each source with its block's label, in the order of the text."""
        join = phi.join
        if len(join.edges) != len(phi.srcs):
            return [("", src) for src in phi.srcs]
        arrivals: list[tuple[int, int, str]] = []
        owner = join.owner
        for index, edge in enumerate(join.edges):
            edges = [edge]
            if owner in self.short_loops and edge.body is owner.bodies[1]:
                edges = owner.entry(1).edges
            for shown in edges:
                label = self.block_ends.get(shown, "nowhere")
                arrivals.append((self.edge_order.get(shown, -1), index, label))
        return [(label, phi.srcs[index]) for _, index, label in sorted(arrivals)]


def jump_keyword(jump: Jump) -> str:
    join = jump.join
    owner = join.owner
    if join.body is None:
        return "break"
    if isinstance(owner, Loop):
        return "repeat" if join is owner.head else "continue"
    return "fallthrough"


def _is_plain(instr: Instr) -> bool:
    return instr.next is None and not (instr.decorations or instr.flags or instr.name)


def _goes_without_saying(instr: Instr) -> bool:
    body, join = instr.body, join_before(instr)
    if body is None or not _is_plain(instr) or (join is not None and not join.edges):
        return False
    if isinstance(instr, Jump):
        return instr.join is fall_through_target(body) and not isinstance(body.owner, Switch)
    is_return = isinstance(instr, Exit) and instr.how == RETURN
    return is_return and body.owner is None and not instr.srcs


def _has_trivial_continue(loop: Loop) -> bool:
    only, before = loop.bodies[1].first, loop.bodies[0].last
    if only is None or before is None or not same_source(only.source, before.source):
        return False
    if only.debug_values:
        return False
    if loop.latch.edges:
        return _goes_without_saying(only)
    return isinstance(only, Exit) and only.how == UNREACHABLE and _is_plain(only)
