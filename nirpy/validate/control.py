"""Rules about control flow: bodies, jumps, phis, calls and returns."""

from __future__ import annotations

from typing import cast, final

from nirpy.errors import LimitError, ValidationError
from nirpy.ir.control import (
    RETURN,
    Body,
    Construct,
    Exit,
    If,
    Join,
    Jump,
    Loop,
    Phi,
    Switch,
    join_before,
)
from nirpy.ir.instructions import Call, Instr
from nirpy.ir.shader import Function
from nirpy.ir.types import VOID, compatible
from nirpy.ir.unreachable import is_unreachable
from nirpy.ir.values import END_KINDS
from nirpy.limits import MAX_CONTROL_DEPTH
from nirpy.validate.wording import difference, mismatch, shape_text


@final
class ControlRules:
    """Takes the constructs, jumps and exits of a function in program order."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.open_bodies: list[Body] = []  # each at the `depth` of its owner

    def check(self, instr: Instr) -> None:
        if not instr.kind & END_KINDS:
            self._open(cast(Construct, instr))
            return
        if instr.next is not None:
            raise ValidationError("an instruction follows a jump", instr.next)
        if isinstance(instr, Jump):
            self._check_jump(instr)
        elif isinstance(instr, Exit):
            self._check_exit(instr)
        body = instr.body
        assert body is not None
        if body.owner is not None:
            self._close(body, body.owner)

    def _open(self, construct: Construct) -> None:
        if len(self.open_bodies) >= MAX_CONTROL_DEPTH:
            raise LimitError(f"control flow nests deeper than the limit of {MAX_CONTROL_DEPTH}")
        if isinstance(construct, If):
            type = construct.srcs[0].type
            if type.components != 1 or type.bit_size not in (1, 32):
                rule = f"the condition must be one bool, but has {shape_text(type)}"
                raise ValidationError(rule, construct)
        elif isinstance(construct, Switch):
            _check_cases(construct)
        for body in construct.bodies:
            check_body(body)
            if body.entry is not None:
                body.entry.jumps_seen = 0
        construct.exit.jumps_seen = 0
        construct.depth = len(self.open_bodies)
        self.open_bodies.append(construct.bodies[0])

    def _close(self, body: Body, owner: Construct) -> None:
        if isinstance(owner, Loop) and body is owner.bodies[1]:
            self._check_edge_list(owner.head)
        following = body.following
        if following is None:
            self.open_bodies.pop()
            self._check_edge_list(owner.exit)
        else:
            self.open_bodies[-1] = following
            if following.entry is not None:
                self._check_edge_list(following.entry)

    def _check_edge_list(self, join: Join) -> None:
        jumps = 0
        for edge in join.edges:
            if isinstance(edge, Jump) and edge.join is join and edge.body is not None:
                jumps += 1
            elif edge is not join.owner or join.body is None:
                raise ValidationError("a join lists an edge that does not reach it", join.owner)
        if jumps != join.jumps_seen:
            raise ValidationError("a join's edges are not the jumps that reach it", join.owner)
        if not join.edges and not is_unreachable(join.first):
            raise ValidationError("no edge reaches this instruction", join.first)

    def _check_jump(self, jump: Jump) -> None:
        join = jump.join
        owner = join.owner
        inside = self.open_bodies[owner.depth] if owner.depth < len(self.open_bodies) else None
        if inside is None or inside.owner is not owner:
            raise ValidationError("a jump's target does not enclose it", jump)
        if join.body is None:
            if isinstance(owner, If) and jump.body is not inside:
                raise ValidationError(
                    "a jump to the end of an if must stand directly in its arm", jump
                )
        elif isinstance(owner, Loop) and join is owner.head:
            if inside is not owner.bodies[1] or len(join.edges) > 2:
                rule = "only one jump, in the continue list, may go back to a loop's head"
                raise ValidationError(rule, jump)
        elif join.body is not inside.following:
            raise ValidationError("a jump may enter only the next case, or the continue list", jump)
        join.jumps_seen += 1

    def _check_exit(self, exit: Exit) -> None:
        expected = self.function.return_type
        if exit.how != RETURN or expected.kind == VOID:
            if exit.srcs:
                raise ValidationError("a value is returned where none is expected", exit)
        elif len(exit.srcs) != 1 or not compatible(exit.srcs[0].type, expected):
            raise ValidationError(f"the function must return {shape_text(expected)}", exit)


def check_body(body: Body) -> None:
    last = body.last
    if last is None or not last.kind & END_KINDS:
        raise ValidationError("a body must end in a jump, return or halt", last or body.owner)


def check_phi(phi: Phi) -> None:
    prev = phi.prev
    if phi.join is not (prev.join if isinstance(prev, Phi) else join_before(phi)):
        raise ValidationError(
            "a phi must stand where its edges meet, before other instructions", phi
        )
    edges = len(phi.join.edges)
    if len(phi.srcs) != edges:
        raise ValidationError(f"the phi has {len(phi.srcs)} sources for {edges} edges", phi)
    for src in phi.srcs:
        if not compatible(src.type, phi.type):
            rule = mismatch("the phi", phi.type, "a source", src.type)
            raise ValidationError(rule, phi)


def check_call(call: Call) -> None:
    callee = call.callee
    if len(call.srcs) != len(callee.params):
        rule = f"{callee.name} takes {len(callee.params)} arguments, not {len(call.srcs)}"
        raise ValidationError(rule, call)
    for index, param in enumerate(callee.params):
        given = call.srcs[index].type
        if not compatible(given, param.type):
            rule = f"argument {index} has {shape_text(given)}, not {shape_text(param.type)}"
            rule += difference(given, param.type)
            raise ValidationError(rule, call)
    if not compatible(call.type, callee.return_type):
        rule = mismatch("the call", call.type, f"the result of {callee.name}", callee.return_type)
        raise ValidationError(rule, call)


def _check_cases(switch: Switch) -> None:
    type = switch.srcs[0].type
    if type.components != 1 or type.bit_size == 1:
        raise ValidationError(f"the selector must be one integer, not {shape_text(type)}", switch)
    if not 0 <= switch.default < len(switch.bodies):
        raise ValidationError("a switch needs a default case", switch)
    literals = [literal for case in switch.cases for literal in case]
    if len(set(literals)) != len(literals):
        raise ValidationError("two cases have the same value", switch)
    for literal in literals:
        if literal >> type.bit_size:
            raise ValidationError(f"case {literal} does not fit the selector", switch)
