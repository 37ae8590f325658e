"""Remove control flow that decides nothing.

    if true { X } else { Y }         =>  X
    scope { if %c { leave }; Z }         if %c { } else { Z }

An if or a switch on a constant becomes the code that it picks. A loop that never repeats becomes a
scope, and a scope that is left only at its end dissolves. Where an if leaves a scope early, as an
inlined early return does, the rest moves into its other arm, which ends the need for the scope.
Invocations meet again at the same points as before, so subgroup operations keep their meaning.
Constructs that merely have no effect are left to `dce`.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.loops import ancestors, enclosing
from nirpy.ir.builder import Builder
from nirpy.ir.control import UNREACHABLE, Body, Construct, Exit, If, Join, Jump, Loop, Scope, Switch
from nirpy.ir.instructions import Instr
from nirpy.ir.shader import Function
from nirpy.ir.ssa import sole_value
from nirpy.ir.unreachable import cut_off, prune_unreachable, remove_from
from nirpy.ir.values import CONTROL_KINDS, LITERAL_KINDS, Const, Value
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.control import (
    add_jump,
    ends_with_jump_to,
    move_range,
    resolve_phis,
    values_on_edge,
)

# Each early exit that is folded away nests the rest one level deeper.
MAX_EARLY_EXITS: Final = 8


def dead_cf(function: Function, context: Context) -> bool:
    constructs = _constructs(function)
    if not constructs:
        return False
    cleaner = _Cleaner(function, context)
    progress = False
    for construct in constructs:
        if construct.body is not None and construct.srcs and construct.srcs[0].kind & LITERAL_KINDS:
            progress = cleaner.take_known_branch(construct) or progress
    if progress:
        prune_unreachable(function)
        constructs = _constructs(function)
    for construct in constructs:
        if construct.body is not None:
            progress = cleaner.simplify(construct) or progress
    return progress


def _constructs(function: Function) -> list[Construct]:
    return [i for i in function.actions() if i.kind & CONTROL_KINDS and isinstance(i, Construct)]


@final
class _Cleaner:
    def __init__(self, function: Function, context: Context) -> None:
        self.function = function
        self.context = context
        self.builder = Builder(function)

    def take_known_branch(self, construct: Construct) -> bool:
        """A branch on undef may go either way. This may leave dead code to prune."""
        condition = construct.srcs[0]
        bits = condition.lanes[0] if isinstance(condition, Const) else 0
        index = 0 if bits else 1
        if isinstance(construct, Switch):
            matching = [i for i, literals in enumerate(construct.cases) if bits in literals]
            index = matching[0] if matching else construct.default
            if not _falls_through_at_ends(construct, index):
                return False
        if not self.context.rewrite("take a constant branch", construct):
            return False
        scope = self._keep_only(construct, index)
        if isinstance(construct, If):
            self._dissolve(scope)
        return True

    def _keep_only(self, construct: Construct, index: int) -> Scope:
        """Replace the construct by a scope round one body and those that it falls through to."""
        bodies = construct.bodies
        count = 1
        if isinstance(construct, Switch):
            count = _fallthrough_run(construct, index)
        for number in range(len(bodies) - 1, -1, -1):
            first = bodies[number].first
            if first is not None and not index <= number < index + count:
                cut_off(first)
        self.builder.move_before(construct)
        scope = self.builder.add_scope()
        inner = scope.bodies[0]
        for number in range(index, index + count):
            entry, last = bodies[number].entry, inner.last
            if entry is not None:
                if last is not None:
                    entry.remove_edge(construct)
                resolve_phis(self.builder, entry)
            if last is not None:
                last.remove()
            move_range(bodies[number].first, None, inner, None)
        scope.exit = construct.exit
        scope.exit.owner = scope
        Instr.remove(construct)
        return scope

    def simplify(self, construct: Construct) -> bool:
        if isinstance(construct, Scope):
            return self._simplify_scope(construct)
        if isinstance(construct, Loop):
            if len(construct.head.edges) > 1:
                return False
            if construct.latch.edges:
                return self._absorb_continue_list(construct)
        elif not isinstance(construct, Switch) or len(construct.bodies) > 1:
            return False
        # Such a construct is how SPIR-V spells a scope: keep it unless the scope will dissolve.
        if not exits_are_tails(construct.exit) or not self.context.rewrite(
            "remove a one-way construct", construct
        ):
            return False
        self._simplify_scope(self._keep_only(construct, 0))
        return True

    def _absorb_continue_list(self, loop: Loop) -> bool:
        """In a loop that never repeats, the continue list is only what comes next."""
        edges, tail = loop.latch.edges, loop.bodies[1]
        jump, body = edges[0], edges[0].body
        # Invocations that come from different trips or cases meet again only at the continue list.
        around = next(outer for outer in ancestors(jump) if isinstance(outer, Loop | Switch))
        if len(edges) > 1 or body is None or around is not loop:
            return False
        if not self.context.rewrite("straighten a loop", loop):
            return False
        resolve_phis(self.builder, loop.latch)
        jump.remove()
        move_range(tail.first, None, body, None)
        tail.insert(Exit(UNREACHABLE, []))
        self.simplify(loop)
        return True

    def _simplify_scope(self, scope: Scope) -> bool:
        edges = scope.exit.edges
        if len(edges) > 1 or (edges and edges[0] is not scope.bodies[0].last):
            if not exits_are_tails(scope.exit) or not self.context.rewrite(
                "fold early exits", scope
            ):
                return False
            self._fold_exits(scope.bodies[0], scope.exit)
        elif not self.context.rewrite("dissolve a scope", scope):
            return False
        self._dissolve(scope)
        return True

    def _dissolve(self, scope: Scope) -> None:
        """The scope is left at most by its last instruction."""
        inner, outer = scope.bodies[0], scope.body
        last, after = inner.last, scope.next
        assert last is not None and outer is not None and after is not None
        if scope.exit.edges:
            resolve_phis(self.builder, scope.exit)
            last.remove()
        else:
            remove_from(after)
        move_range(inner.first, None, outer, scope)
        Instr.remove(scope)

    def _fold_exits(self, body: Body, exit: Join) -> None:
        """Make the end of `body` its only way to `exit`. `exits_are_tails` has agreed."""
        branch = _first_if_leaving(body, exit)
        if branch is None:
            return
        if branch.exit.edges:
            resolve_phis(self.builder, branch.exit)
            falling = branch.exit.edges[0]
            arm = falling.body
            assert arm is not None
            falling.remove()
            move_range(branch.next, None, arm, None)
        elif branch.next is not None:
            remove_from(branch.next)
        brought: list[list[Value]] = []
        for arm in branch.bodies:
            self._fold_exits(arm, exit)
            jump = arm.last
            if isinstance(jump, Jump) and jump.join is exit:
                brought.append(values_on_edge(jump))
                jump.remove()
                add_jump(arm, branch.exit, [])
        merged: list[Value] = []
        for index, phi in enumerate(exit.phis()):
            values = [each[index] for each in brought]
            merged.append(sole_value(values) or branch.exit.add_phi(phi.type, values))
        add_jump(body, exit, merged)


def _fallthrough_run(switch: Switch, index: int) -> int:
    count = 1
    while index + count < len(switch.bodies) and len(switch.entry(index + count).edges) > 1:
        count += 1
    return count


def _falls_through_at_ends(switch: Switch, index: int) -> bool:
    for number in range(index + 1, index + _fallthrough_run(switch, index)):
        entry = switch.entry(number)
        if len(entry.edges) != 2 or not ends_with_jump_to(switch.bodies[number - 1], entry):
            return False
    return True


def exits_are_tails(join: Join) -> bool:
    """Do all its edges sit under ifs alone, each of which only one arm falls out of?"""
    edges, construct = join.edges, join.owner
    if len(edges) > MAX_EARLY_EXITS:
        return False
    for edge in edges:
        owner = enclosing(edge)
        for _ in range(MAX_EARLY_EXITS):
            if owner is construct:
                break
            if not isinstance(owner, If) or len(owner.exit.edges) > 1:
                return False
            owner = enclosing(owner)
        if owner is not construct:
            return False
    return True


def _first_if_leaving(body: Body, exit: Join) -> If | None:
    leaving: set[Instr] = set()
    for edge in exit.edges:
        owner = enclosing(edge)
        while isinstance(owner, If):
            leaving.add(owner)
            owner = enclosing(owner)
    instr = body.first if leaving else None
    while instr is not None and instr not in leaving:
        instr = instr.next
    return instr if isinstance(instr, If) else None


PASS = function_pass("dead_cf", "Remove constant branches and needless scopes", dead_cf)
