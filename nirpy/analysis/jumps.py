"""Which jumps a structured language can express, and how it spells each scope.

In SPIR-V a jump may leave or continue the innermost loop, or leave the innermost switch inside
that loop. With C's rules (`c_breaks`) it cannot leave the loop from inside a switch; nor can it
without `switch_breaks`, for wgpu reads that SPIR-V as a break from the switch. In all, a case
falls through only at its end, and a continue list is left only at its end: by the back edge, with
at most an `if (c) break` just before it.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.ir import Body, Construct, Function, If, Instr, Join, Jump, Loop, Scope, Switch
from nirpy.ir.values import CONTROL_KINDS

# How a scope is spelled.
AS_NOTHING: Final = 0  # it is left only at its end
AS_SELECTION: Final = 1  # its exit is the merge block of an if at its top level
AS_SWITCH: Final = 2
AS_LOOP: Final = 3

_MAX_CLIMB: Final = 32


@final
class Nesting:
    """A construct, and what surrounds the instructions in it."""

    def __init__(self, construct: Construct, parent: Nesting | None) -> None:
        self.construct = construct
        self.parent = parent
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.loop: Nesting | None = None if parent is None else parent.loop
        self.breakable: Nesting | None = None if parent is None else parent.breakable
        self.continuing: Nesting | None = None if parent is None else parent.continuing
        self.reach = self.depth  # of the outermost construct that a jump inside it targets
        self.form = AS_SWITCH


@final
class JumpPlan:
    def __init__(
        self, function: Function, c_breaks: bool = False, switch_breaks: bool = True
    ) -> None:
        self.c_breaks = c_breaks
        self.switch_breaks = switch_breaks and not c_breaks
        self.nestings: dict[Construct, Nesting] = {}
        self.selections: dict[If, Scope] = {}  # each if whose merge block is a scope's exit
        self.far_jumps: list[Jump] = []
        self.early_fallthroughs: dict[Body, None] = {}
        self.irregular_loops: dict[Loop, None] = {}
        nesting: Nesting | None = None
        for instr in function.instructions():
            if not instr.kind & CONTROL_KINDS:
                continue
            if isinstance(instr, Construct):
                nesting = self._open(instr, nesting)
            elif nesting is not None:
                self._check(instr, nesting)
                nesting = _after_body(instr, nesting)
        if self.switch_breaks:
            self.far_jumps = [jump for jump in self.far_jumps if not self._use_loop(jump)]

    @property
    def is_legal(self) -> bool:
        return not (self.far_jumps or self.early_fallthroughs or self.irregular_loops)

    def nesting_of(self, instr: Instr) -> Nesting:
        assert instr.body is not None and instr.body.owner is not None
        return self.nestings[instr.body.owner]

    def obstacle(self, nesting: Nesting, join: Join) -> Nesting | None:
        """The construct that a jump from inside `nesting` must leave first, if any."""
        goal = self.nestings[join.owner]
        loop, breakable = nesting.loop, nesting.breakable
        is_in_inner_loop = loop is not None and loop.depth > goal.depth
        if isinstance(join.owner, Loop) and (join.body is not None or self.switch_breaks):
            if not is_in_inner_loop:
                return None
        elif breakable is None or breakable.depth <= goal.depth:
            return None
        return loop if is_in_inner_loop and self.switch_breaks else breakable

    def _open(self, construct: Construct, parent: Nesting | None) -> Nesting:
        nesting = self.nestings[construct] = Nesting(construct, parent)
        if isinstance(construct, Loop):
            nesting.loop = nesting.breakable = nesting
        elif isinstance(construct, Switch):
            nesting.breakable = nesting
        elif isinstance(construct, Scope):
            if not self.c_breaks:
                nesting.form = self._cheap_form(construct)
            if nesting.form == AS_SWITCH:
                nesting.breakable = nesting
        return nesting

    def _cheap_form(self, scope: Scope) -> int:
        body = scope.bodies[0]
        early = [edge for edge in scope.exit.edges if edge.body is not body]
        if not early:
            return AS_NOTHING
        head: If | None = None
        tops: list[If] = []
        for edge in early:
            top = _top_if(edge, body)
            if top is None:
                return AS_SWITCH
            tops.append(top)
            if head is None or top.order < head.order:
                head = top
        if head is None or len(head.exit.edges) > 1:
            return AS_SWITCH
        if not all(top is head or needs_no_merge(top) for top in tops):
            return AS_SWITCH
        self.selections[head] = scope
        return AS_SELECTION

    def _check(self, end: Instr, nesting: Nesting) -> None:
        continuing = nesting.continuing
        join = end.join if isinstance(end, Jump) else None
        depth = -1 if join is None else self.nestings[join.owner].depth
        if continuing is not None and depth <= continuing.depth:
            loop = continuing.construct
            assert isinstance(loop, Loop)
            if not _is_regular_end(end, loop):
                self.irregular_loops[loop] = None
        if not isinstance(end, Jump):
            return
        nesting.reach = min(nesting.reach, depth)
        if end.join.owner is nesting.construct:
            return
        case = end.join.body
        if case is not None and isinstance(end.join.owner, Switch):
            self.early_fallthroughs[case] = None
        elif self.obstacle(nesting, end.join) is not None:
            self.far_jumps.append(end)

    def _use_loop(self, jump: Jump) -> bool:
        """A loop that runs once can be left from a switch, but nothing can be reached past it."""
        goal, loop = self.nestings[jump.join.owner], self.nesting_of(jump).loop
        if not isinstance(goal.construct, Scope) or goal.reach < goal.depth:
            return False
        if loop is not None and loop.depth > goal.depth:
            return False
        goal.form = AS_LOOP
        return True


def _after_body(end: Instr, nesting: Nesting) -> Nesting | None:
    assert end.body is not None
    if end.body.following is not None:
        if isinstance(nesting.construct, Loop):
            nesting.continuing = nesting
        return nesting
    if nesting.parent is not None:
        nesting.parent.reach = min(nesting.parent.reach, nesting.reach)
    return nesting.parent


def needs_no_merge(construct: If) -> bool:
    """Is one arm just a jump away? Then nothing reconverges after the if."""
    for body in construct.bodies:
        first = body.first
        if isinstance(first, Jump) and first.join is not construct.exit:
            return True
    return False


def _top_if(jump: Instr, top: Body) -> If | None:
    """The if in `top` that holds `jump`, provided that only ifs without a merge lie between."""
    instr = jump
    for _ in range(_MAX_CLIMB):
        owner = None if instr.body is None else instr.body.owner
        if not isinstance(owner, If):
            return None
        if owner.body is top:
            return owner
        if not needs_no_merge(owner):
            return None
        instr = owner
    return None


def _is_regular_end(end: Instr, loop: Loop) -> bool:
    tail = loop.bodies[1]
    if not isinstance(end, Jump):
        return end.body is tail and not loop.latch.edges
    if end.body is tail:
        return end.join is loop.head
    test = None if end.body is None else end.body.owner
    if not isinstance(test, If) or test.next is not tail.last or end.join is not loop.exit:
        return False
    arms_are_jumps = all(body.first is body.last for body in test.bodies)
    return arms_are_jumps and len(test.exit.edges) == 1
