"""Control flow as a tree.

A construct (if, loop, switch, scope) is an instruction that owns bodies. Every body ends in one
Jump or Exit, so each edge is an instruction. Edges meet at a Join, whose phis come first after
it, with one source for each edge. There is no dead code: after a Join without edges stands only
`unreachable`. Values follow dominance, not nesting: one made in a loop may be used after it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from nirpy.ir.instructions import Deref, Instr
from nirpy.ir.types import VOID_TYPE, Type
from nirpy.ir.values import (
    ACTION_KINDS,
    CONTROL_KINDS,
    EXIT,
    IF,
    JUMP,
    LOOP,
    PHI,
    SCOPE,
    SWITCH,
    Value,
)

if TYPE_CHECKING:
    from nirpy.ir.debug_values import DebugValue
    from nirpy.ir.shader import Function
    from nirpy.machine import Small

# Ways to leave a function.
RETURN: Final = 0
HALT: Final = 1  # ends the invocation
UNREACHABLE: Final = 2


@final
class Body:
    """A list of instructions: a function's own, or one arm of a construct."""

    def __init__(self, function: Function, owner: Construct | None) -> None:
        self.function = function
        self.owner = owner
        self.entry: Join | None = None  # in loops and switches, whose bodies can be jumped to
        self.first: Instr | None = None
        self.last: Instr | None = None
        self.following: Body | None = None  # the owner's next body
        self.debug_values: list[DebugValue] | None = None  # at its end, while that is being made

    def next_join(self) -> Join | None:
        """The join that comes after this body in program order, if one does."""
        if self.following is not None:
            return self.following.entry
        return None if self.owner is None else self.owner.exit

    def insert(self, instr: Instr, before: Instr | None = None) -> None:
        """Link `instr` in ahead of `before`, or at the end."""
        after = self.last if before is None else before.prev
        instr.body, instr.prev, instr.next = self, after, before
        if after is None:
            self.first = instr
        else:
            after.next = instr
        if before is None:
            self.last = instr
        else:
            before.prev = instr
        if (self.debug_values if before is None else before.debug_values) is not None:
            self._pass_debug_values(instr, before)
        function = self.function
        function.edits += 1
        function.listing = None
        if instr.serial == 0:
            instr.serial = function.shader.new_serial()

    def _pass_debug_values(self, new: Instr, before: Instr | None) -> None:
        """New code does the work of what follows it, so it comes after what was said there."""
        if new.kind == PHI:
            return
        if before is None:
            earlier, self.debug_values = self.debug_values, None
        else:
            earlier, before.debug_values = before.debug_values, None
        new.debug_values = (earlier or []) + (new.debug_values or [])

    def _leave_debug_values(self, old: Instr) -> None:
        left, after = old.debug_values or [], old.next
        old.debug_values = None
        if after is None:
            self.debug_values = left + (self.debug_values or [])
        elif after.debug_values is not None and len(after.debug_values) > len(left):
            after.debug_values[:0] = left  # so that removing a long run backwards stays cheap
        else:
            left.extend(after.debug_values or [])
            after.debug_values = left

    def unlink(self, instr: Instr) -> None:
        """Take `instr` out with its uses intact, to insert it elsewhere."""
        if instr.kind & CONTROL_KINDS and isinstance(instr, Construct):
            for inner in instr.bodies:
                if inner.debug_values is not None and inner.first is None:
                    instr.take_debug_values(inner.debug_values, instr.kind == SCOPE)
                    inner.debug_values = None
        if instr.debug_values is not None:
            self._leave_debug_values(instr)
        before, after = instr.prev, instr.next
        if before is None:
            self.first = after
        else:
            before.next = after
        if after is None:
            self.last = before
        else:
            after.prev = before
        instr.body = instr.prev = instr.next = None
        self.function.edits += 1
        self.function.listing = None

    def instructions(self) -> list[Instr]:
        """This body's own instructions, without those nested in its constructs."""
        found: list[Instr] = []
        instr = self.first
        while instr is not None:
            found.append(instr)
            instr = instr.next
        return found


@final
class Join:
    """Where edges meet: the start of `body`, or the point after `owner` if that is None.

    An edge is a Jump, or the loop or switch itself where it enters a body. Code that must run on
    an edge goes just before that instruction.
    """

    def __init__(self, owner: Construct, body: Body | None) -> None:
        self.owner = owner
        self.body = body
        self.edges: list[Instr] = []
        self.jumps_seen: Small = 0  # scratch for the validator
        self._last_found = 0

    @property
    def first(self) -> Instr | None:
        body = self.body
        return self.owner.next if body is None else body.first

    def phis(self) -> list[Phi]:
        found: list[Phi] = []
        instr = self.first
        while isinstance(instr, Phi):
            found.append(instr)
            instr = instr.next
        return found

    def add_phi(self, type: Type, srcs: list[Value]) -> Phi:
        """Add a phi ahead of the others. `srcs` follows `edges`, and may be completed later."""
        phi = Phi(self, type, srcs)
        body = self.body or self.owner.body
        assert body is not None
        body.insert(phi, self.first)
        return phi

    def index_of(self, edge: Instr) -> int:
        """Its place in `edges`. Passes take edges in turn, so the search starts at the last one."""
        edges = self.edges
        start = min(self._last_found, len(edges) - 1)
        for distance in range(len(edges)):
            index = start + distance
            if index >= len(edges) or edges[index] is not edge:
                index = start - distance
            if index >= 0 and edges[index] is edge:
                self._last_found = index
                return index
        raise ValueError("the edge does not lead to this join")

    def remove_edge(self, edge: Instr) -> None:
        index = self.index_of(edge)
        del self.edges[index]
        for phi in self.phis():
            phi.remove_src(index)


@final
class Phi(Instr):
    def __init__(self, join: Join, type: Type, srcs: list[Value]) -> None:
        self.join = join
        super().__init__(PHI, type, srcs)


class Construct(Instr):
    """Hints such as Unroll or Flatten are among its `decorations`."""

    def __init__(self, kind: int, srcs: list[Value]) -> None:
        self.bodies: list[Body] = []
        self.depth: Small = 0  # scratch for the validator
        super().__init__(kind, VOID_TYPE, srcs)
        self.exit = Join(self, None)

    def add_body(self, function: Function, joined: bool = False) -> Body:
        body = Body(function, self)
        if joined:
            body.entry = Join(self, body)
        if self.bodies:
            self.bodies[-1].following = body
        self.bodies.append(body)
        return body

    @property
    def last(self) -> Instr:
        """The last of its contents in program order."""
        last = self.bodies[-1].last
        assert last is not None
        return last

    def entry(self, index: int) -> Join:
        join = self.bodies[index].entry
        assert join is not None
        return join

    def take_debug_values(self, inside: list[DebugValue], always_ran: bool) -> None:
        """Keep what is still true of them once the construct is gone."""
        said = [each if always_ran else each.as_skipped() for each in inside]
        self.debug_values = self.debug_values or []
        self.debug_values.extend([each for each in said if each is not None])

    def remove(self) -> None:
        """Remove the construct and all that is in it."""
        contents = nested_instructions(self)
        for instr in contents:
            if instr.debug_values is not None:
                self.take_debug_values(instr.debug_values, False)
                instr.debug_values = None
        for instr in reversed(contents):
            if isinstance(instr, Construct):
                Instr.remove(instr)
            else:
                instr.remove()
        super().remove()


@final
class If(Construct):
    """Bodies: then, else. Only their own last instructions may jump to `exit`."""

    def __init__(self, function: Function, condition: Value) -> None:
        super().__init__(IF, [condition])
        self.add_body(function)
        self.add_body(function)


@final
class Loop(Construct):
    """Bodies: the loop proper, then the continue list, which alone jumps back to `head`."""

    def __init__(self, function: Function) -> None:
        super().__init__(LOOP, [])
        self.add_body(function, True)
        self.add_body(function, True)
        self.head.edges.append(self)

    @property
    def head(self) -> Join:
        return self.entry(0)

    @property
    def latch(self) -> Join:
        """Where `continue` goes."""
        return self.entry(1)


@final
class Switch(Construct):
    """One body for each case. A case falls through by jumping to the entry of the next."""

    def __init__(self, selector: Value) -> None:
        self.cases: list[tuple[int, ...]] = []  # unsigned literals, for each body
        self.default = 0  # the body for all other values; there always is one
        super().__init__(SWITCH, [selector])

    def add_case(self, function: Function, literals: tuple[int, ...]) -> Body:
        body = self.add_body(function, True)
        self.cases.append(literals)
        self.entry(len(self.cases) - 1).edges.append(self)
        return body


@final
class Scope(Construct):
    """A labelled block: its one body runs once, and may be left from any depth."""

    def __init__(self, function: Function) -> None:
        super().__init__(SCOPE, [])
        self.add_body(function)


@final
class Jump(Instr):
    """An edge to a Join of an enclosing construct. Its maker extends the join's phis."""

    def __init__(self, join: Join) -> None:
        self.join = join
        super().__init__(JUMP, VOID_TYPE, [])
        join.edges.append(self)

    @property
    def is_back_edge(self) -> bool:
        owner = self.join.owner
        return isinstance(owner, Loop) and self.join is owner.head

    def remove(self) -> None:
        self.join.remove_edge(self)
        super().remove()


@final
class Exit(Instr):
    """`return`, with the result if there is one; `halt`; or `unreachable`."""

    def __init__(self, how: int, srcs: list[Value]) -> None:
        self.how = how
        super().__init__(EXIT, VOID_TYPE, srcs)


def join_before(instr: Instr) -> Join | None:
    """The Join that `instr` is the first instruction after, if any."""
    prev = instr.prev
    if prev is None:
        body = instr.body
        return None if body is None else body.entry
    return prev.exit if prev.kind & CONTROL_KINDS and isinstance(prev, Construct) else None


def successor(instr: Instr, stop: Instr | None) -> Instr | None:
    """The next instruction in program order, or None once `stop` or the function is complete.

    A construct comes before its contents. The tree's links serve as the stack.
    """
    if instr.kind & CONTROL_KINDS and isinstance(instr, Construct):
        return instr.bodies[0].first
    if instr.next is not None:
        return instr.next
    body = instr.body
    assert body is not None
    following, owner = body.following, body.owner
    if following is not None:
        return following.first
    return None if owner is None or owner is stop else owner.next


def walk(first: Instr | None, stop: Instr | None) -> list[Instr]:
    """List `first` and all its successors."""
    found: list[Instr] = []
    instr = first
    while instr is not None:
        found.append(instr)
        instr = successor(instr, stop)
    return found


@final
class Listing:
    """A function's instructions in program order, and the two sorts that many passes want alone."""

    def __init__(self, body: Body) -> None:
        instructions: list[Instr] = []
        derefs: list[Deref] = []
        actions: list[Instr] = []
        instr = body.first
        order: Small = 0
        while instr is not None:
            instr.order = order
            order += 1
            instructions.append(instr)
            kind, following = instr.kind, instr.next
            if kind & ACTION_KINDS:
                actions.append(instr)
            elif isinstance(instr, Deref):
                derefs.append(instr)
            is_plain = following is not None and not kind & CONTROL_KINDS
            instr = following if is_plain else successor(instr, None)
        self.instructions, self.derefs, self.actions = instructions, derefs, actions


def nested_instructions(construct: Construct) -> list[Instr]:
    return walk(construct.bodies[0].first, construct)
