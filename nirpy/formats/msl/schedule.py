"""Decides, before a function is printed, where each value and each jump will stand.

A value with one use is written inside that use, if both are in one straight run of code and no
side effect comes between a read and the statement that it ends up in. Any other value gets a
variable, at the top of the function if a use lies outside the braces around its definition.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.effects import can_remove
from nirpy.analysis.volatility import Volatility
from nirpy.ir.control import Body, Construct, Exit, If, Join, Jump, Loop, Phi, Scope
from nirpy.ir.instructions import Alu, Call, Deref, Instr, Intrinsic, full_mask
from nirpy.ir.modes import PRIVATE_MODES, READ_ONLY_MODES, SHADER_OUT
from nirpy.ir.ops.intrinsics import CAN_REORDER, CONVERGENT
from nirpy.ir.ops.known import LOAD_DEREF, STORE_DEREF, is_address_or_handle
from nirpy.ir.shader import Function
from nirpy.ir.types import VECTOR
from nirpy.ir.values import CONTROL_KINDS, Value

MAX_INLINE_DEPTH: Final = 6

_THREAD_MODES: Final = PRIVATE_MODES | SHADER_OUT


@final
class Shape:
    """Which jumps need no statement, because the end of their block leads there anyway."""

    def __init__(self, function: Function) -> None:
        self.falls_to: dict[Body, Join | None] = {function.body: None}
        # Arms written after their `if`, whose other arm always leaves.
        self.unnested: set[Body] = set()
        # Loops whose continue list is written first, behind a flag, for `continue` to reach.
        self.gated: set[Construct] = set()
        for instr in function.instructions():
            if isinstance(instr, If):
                self._plan_if(instr)
            elif isinstance(instr, Construct):
                for body in instr.bodies:
                    self.falls_to[body] = body.following.entry if body.following else None
                if isinstance(instr, (Loop, Scope)):
                    last = instr.head if isinstance(instr, Loop) else instr.exit
                    self.falls_to[instr.bodies[-1]] = last
            elif isinstance(instr, Jump) and not self.is_implicit(instr):
                loop = instr.join.owner
                is_continue = isinstance(loop, Loop) and instr.join is loop.latch
                if is_continue and not only_jumps_back(loop):
                    self.gated.add(loop)

    def is_implicit(self, jump: Jump) -> bool:
        assert jump.body is not None
        return self.falls_to[jump.body] is jump.join

    def _plan_if(self, branch: If) -> None:
        assert branch.body is not None
        edges = branch.exit.edges
        after = branch.exit if edges else self.falls_to[branch.body]
        guard: Body | None = None
        for arm in reversed(branch.bodies):
            self.falls_to[arm] = after
            if (len(edges) == 1 and edges[0].body is not arm) or (not edges and _just_leaves(arm)):
                guard = arm
        if guard is not None:
            self.falls_to[guard] = None
            self.unnested.update([arm for arm in branch.bodies if arm is not guard])


def _just_leaves(arm: Body) -> bool:
    *straight, last = arm.instructions()
    leaves = isinstance(last, Exit) or (isinstance(last, Jump) and last.join.body is None)
    return leaves and not any([instr.kind & CONTROL_KINDS for instr in straight])


def only_jumps_back(loop: Construct) -> bool:
    first = loop.bodies[1].first
    return isinstance(first, Jump) and first.join is loop.entry(0)


@final
class Schedule:
    """Lists are indexed by `Instr.order`."""

    def __init__(self, function: Function, shape: Shape) -> None:
        listing = function.instructions()
        count = len(listing)
        self.moves: dict[Instr, list[tuple[Phi, Value]]] = {}  # for each edge
        self.is_dead = [False] * count
        self.is_inline = [False] * count
        self.is_hoisted = [False] * count
        self.uses = [0] * count
        self.user: list[Instr | None] = [None] * count
        self.last_use = [0] * count
        self.statement = list(range(count))  # the instruction whose statement holds this one
        self.depth = [0] * count
        self.run: list[int] = []
        self.effects_before: list[int] = []
        self.has_effect: list[bool] = []
        self.volatility = Volatility(function)
        self._survey(listing)
        for instr in reversed(listing):
            if not isinstance(instr, Phi):
                self._place(instr)
        self._find_hoisted(function, shape)

    def _survey(self, listing: list[Instr]) -> None:
        run = effects = 0
        for instr in listing:
            has_effect = bool(instr.kind & CONTROL_KINDS) or isinstance(instr, Call)
            if isinstance(instr, Phi):
                for edge, src in zip(instr.join.edges, instr.srcs):
                    self.moves.setdefault(edge, []).append((instr, src))
                    self._note_use(src, edge, edge.order, 1)
            elif isinstance(instr, Intrinsic) and not is_address_or_handle(instr):
                has_effect = not can_remove(instr, self.volatility)
            self.run.append(run)
            self.effects_before.append(effects)
            self.has_effect.append(has_effect)
            run += bool(instr.kind & CONTROL_KINDS)
            effects += has_effect

    def _note_use(self, value: Value, user: Instr, position: int, weight: int) -> None:
        if isinstance(value, Instr):
            order = value.order
            self.uses[order] += weight
            self.user[order] = user
            self.last_use[order] = max(self.last_use[order], position)

    def _place(self, instr: Instr) -> None:
        order = instr.order
        user = self.user[order]
        if user is None and not self.has_effect[order]:
            self.is_dead[order] = True
            return
        # Addresses and handles have no variable: their text is repeated at each use.
        transparent = is_address_or_handle(instr)
        if user is not None and self.uses[order] == 1 and self._fits_in(instr, user):
            self.is_inline[order] = True
            self.statement[order] = self.statement[user.order]
            self.depth[order] = self.depth[user.order] + (not transparent)
        is_repeated = transparent and not self.is_inline[order]
        position = self.last_use[order] if is_repeated else self.statement[order]
        weight = 2 if is_repeated or _takes_several_statements(instr) else 1
        for src in instr.srcs:
            self._note_use(src, instr, position, weight)

    def _fits_in(self, instr: Instr, user: Instr) -> bool:
        order = instr.order
        if self.run[order] != self.run[user.order] or self.depth[user.order] >= MAX_INLINE_DEPTH:
            return False
        if is_address_or_handle(instr):
            return True
        if isinstance(instr, Alu):
            return not instr.name
        # What must run exactly here may not end up behind `&&` or `?:`.
        is_direct = isinstance(user, Exit) or (
            isinstance(user, Intrinsic) and user.op is STORE_DEREF
        )
        if self.has_effect[order]:
            following = instr.next
            while isinstance(following, Deref):
                following = following.next
            return isinstance(instr, Call) and is_direct and user is following
        assert isinstance(instr, Intrinsic)
        if instr.op.flags & CONVERGENT:
            if not is_direct:
                return False
        elif instr.op.flags & CAN_REORDER or _reads_constant_memory(instr):
            return not instr.name
        unchanged = self.effects_before[order] == self.effects_before[self.statement[user.order]]
        return unchanged and not instr.name

    def _find_hoisted(self, function: Function, shape: Shape) -> None:
        listing = function.instructions()
        ends = {function.body: len(listing)}
        for instr in listing:
            body = instr.body
            assert body is not None
            if isinstance(instr, Construct):
                for inner in instr.bodies:
                    assert inner.last is not None
                    ends[inner] = ends[body] if inner in shape.unnested else inner.last.order
                if isinstance(instr, Loop) and instr not in shape.gated:
                    ends[instr.bodies[0]] = ends[instr.bodies[1]]
            elif isinstance(instr, Phi):
                body = instr.join.owner.body
                assert body is not None
            self.is_hoisted[instr.order] = self.last_use[instr.order] > ends[body]


def _reads_constant_memory(instr: Intrinsic) -> bool:
    return instr.op is LOAD_DEREF and not instr.deref().modes & ~READ_ONLY_MODES


def _takes_several_statements(instr: Instr) -> bool:
    """Might it write memory, and then look at its sources again?"""
    if not isinstance(instr, Intrinsic) or instr.op is not STORE_DEREF:
        return isinstance(instr, Intrinsic) and instr.op.name in ("copy_deref", "deref_atomic_swap")
    destination = instr.deref()
    if not destination.modes & ~_THREAD_MODES:
        return False
    return destination.pointee.kind != VECTOR or instr.write_mask != full_mask(destination.pointee)
