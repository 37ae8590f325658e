"""Which jumps a structured language can express, and how it spells each scope.

In SPIR-V a jump may leave or continue the innermost loop, or leave the innermost switch inside
that loop. With C's rules (`c_breaks`) it cannot leave the loop from inside a switch; nor can it
without `switch_breaks`, for wgpu reads that SPIR-V as a break from the switch. In all, a case
falls through only at its end, and a continue list is left only at its end: by the back edge, with
at most an `if (c) break` just before it.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.ir.control import Body, Construct, If, Join, Jump, Loop, Scope, Switch
from nirpy.ir.instructions import Instr
from nirpy.ir.shader import Function
from nirpy.ir.values import IF

# How a scope is spelled.
AS_NOTHING: Final = 0  # it is left only at its end
AS_SELECTION: Final = 1  # its exit is the merge block of an if at its top level
AS_SWITCH: Final = 2
AS_LOOP: Final = 3

_MAX_CLIMB: Final = 32


@final
class Frame:
    """A construct, and what surrounds the instructions in it."""

    def __init__(self, construct: Construct, parent: Frame | None) -> None:
        self.construct = construct
        self.parent = parent
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.loop: Frame | None = None if parent is None else parent.loop
        self.breakable: Frame | None = None if parent is None else parent.breakable
        self.continuing: Frame | None = None if parent is None else parent.continuing
        self.reach = self.depth  # of the outermost construct that a jump inside it targets
        self.form = AS_SWITCH


@final
class JumpPlan:
    def __init__(
        self, function: Function, c_breaks: bool = False, switch_breaks: bool = True
    ) -> None:
        self.c_breaks = c_breaks
        self.switch_breaks = switch_breaks and not c_breaks
        self.frames: dict[Construct, Frame] = {}
        self.selections: dict[If, Scope] = {}  # each if whose merge block is a scope's exit
        self.far_jumps: list[Jump] = []
        self.early_fallthroughs: dict[Body, None] = {}
        self.irregular_loops: dict[Loop, None] = {}
        frame: Frame | None = None
        for instr in function.instructions():
            if instr.kind < IF:
                continue
            if isinstance(instr, Construct):
                frame = self._open(instr, frame)
            elif frame is not None:
                self._check(instr, frame)
                frame = _after_body(instr, frame)
        if self.switch_breaks:
            self.far_jumps = [jump for jump in self.far_jumps if not self._use_loop(jump)]

    @property
    def is_legal(self) -> bool:
        return not (self.far_jumps or self.early_fallthroughs or self.irregular_loops)

    def frame_of(self, instr: Instr) -> Frame:
        assert instr.body is not None and instr.body.owner is not None
        return self.frames[instr.body.owner]

    def obstacle(self, frame: Frame, target: Join) -> Frame | None:
        """The construct that a jump from inside `frame` must leave first, if any."""
        goal = self.frames[target.owner]
        loop, breakable = frame.loop, frame.breakable
        is_in_inner_loop = loop is not None and loop.depth > goal.depth
        if isinstance(target.owner, Loop) and (target.body is not None or self.switch_breaks):
            if not is_in_inner_loop:
                return None
        elif breakable is None or breakable.depth <= goal.depth:
            return None
        return loop if is_in_inner_loop and self.switch_breaks else breakable

    def _open(self, construct: Construct, parent: Frame | None) -> Frame:
        frame = self.frames[construct] = Frame(construct, parent)
        if isinstance(construct, Loop):
            frame.loop = frame.breakable = frame
        elif isinstance(construct, Switch):
            frame.breakable = frame
        elif isinstance(construct, Scope):
            if not self.c_breaks:
                frame.form = self._cheap_form(construct)
            if frame.form == AS_SWITCH:
                frame.breakable = frame
        return frame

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
        if not all([top is head or needs_no_merge(top) for top in tops]):
            return AS_SWITCH
        self.selections[head] = scope
        return AS_SELECTION

    def _check(self, end: Instr, frame: Frame) -> None:
        continuing = frame.continuing
        target = end.target if isinstance(end, Jump) else None
        depth = -1 if target is None else self.frames[target.owner].depth
        if continuing is not None and depth <= continuing.depth:
            loop = continuing.construct
            assert isinstance(loop, Loop)
            if not _is_regular_end(end, loop):
                self.irregular_loops[loop] = None
        if not isinstance(end, Jump):
            return
        frame.reach = min(frame.reach, depth)
        if end.target.owner is frame.construct:
            return
        case = end.target.body
        if case is not None and isinstance(end.target.owner, Switch):
            self.early_fallthroughs[case] = None
        elif self.obstacle(frame, end.target) is not None:
            self.far_jumps.append(end)

    def _use_loop(self, jump: Jump) -> bool:
        """A loop that runs once can be left from a switch, but nothing can be reached past it."""
        goal, loop = self.frames[jump.target.owner], self.frame_of(jump).loop
        if not isinstance(goal.construct, Scope) or goal.reach < goal.depth:
            return False
        if loop is not None and loop.depth > goal.depth:
            return False
        goal.form = AS_LOOP
        return True


def _after_body(end: Instr, frame: Frame) -> Frame | None:
    assert end.body is not None
    if end.body.following is not None:
        if isinstance(frame.construct, Loop):
            frame.continuing = frame
        return frame
    if frame.parent is not None:
        frame.parent.reach = min(frame.parent.reach, frame.reach)
    return frame.parent


def needs_no_merge(construct: If) -> bool:
    """Is one arm just a jump away? Then nothing reconverges after the if."""
    for body in construct.bodies:
        first = body.first
        if isinstance(first, Jump) and first.target is not construct.exit:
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
        return end.target is loop.head
    test = None if end.body is None else end.body.owner
    if not isinstance(test, If) or test.next is not tail.last or end.target is not loop.exit:
        return False
    arms_are_jumps = all([body.first is body.last for body in test.bodies])
    return arms_are_jumps and len(test.exit.edges) == 1
