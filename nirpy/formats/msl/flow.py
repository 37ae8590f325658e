"""Control flow as C's statements, and phis as assignments on the edges."""

from __future__ import annotations

import re
from typing import Final, final

from nirpy.formats.msl.accesses import write_deref
from nirpy.formats.msl.alu import write_alu
from nirpy.formats.msl.calls import write_call
from nirpy.formats.msl.emitter import Emitter
from nirpy.formats.msl.intrinsics import write_intrinsic
from nirpy.formats.msl.schedule import only_jumps_back
from nirpy.formats.msl.syntax import (
    Expr,
    Indented,
    Line,
    braced,
    literal,
    negated,
    refuse,
    reinterpret,
    truth,
)
from nirpy.ir.control import HALT, Body, Construct, Exit, If, Jump, Loop, Scope, Switch
from nirpy.ir.instructions import Alu, Call, Deref, Instr, Intrinsic
from nirpy.ir.types import FLOAT, UINT, VOID

MAX_NESTING: Final = 200
"""Clang, and so Metal's compiler, accepts 256 levels of brackets. Expressions need some too."""

_WORD: Final = re.compile(r"\w+")
_LOWER_JUMPS: Final = "a jump out of several loops or switches: run lower_jumps(c_breaks=1) first"


def _is_one_if(lines: list[Line]) -> bool:
    """With any `else` that it has."""
    if not lines or not isinstance(first := lines[0], str) or not first.startswith("if ("):
        return False
    return len([n for n in lines if isinstance(n, str) and not n.startswith("} else")]) == 2


def _starts_with_break(lines: list[Line]) -> bool:
    inside = lines[1] if len(lines) > 2 and lines[2] == "}" else None
    return isinstance(inside, Indented) and inside.lines == ["break;"]


@final
class FlowWriter:
    def __init__(self, emitter: Emitter) -> None:
        self.emitter = emitter
        self.shape = emitter.shape
        self.depth = 0
        self.breakable: list[Construct] = []
        self.broken: set[Construct] = set()  # left by a `break`
        self.crossed: set[Construct] = set()  # left by a `continue`
        self.gates: dict[Construct, str] = {}
        self.conditions: dict[Line, Expr] = {}  # by the line that tests them

    def block(self, body: Body) -> list[Line]:
        emitter = self.emitter
        self.depth += 1
        if self.depth > MAX_NESTING:
            refuse(f"control flow that nests deeper than {MAX_NESTING} levels")
        outer = emitter.take_lines()
        resume: list[Instr] = []  # where to go on after each arm that is written unnested
        instr = body.first
        while instr is not None:
            following = instr.next
            if isinstance(instr, If):
                unnested = self._if(instr)
                following = following if instr.exit.edges else None
                if unnested is not None:
                    resume += [following] if following else []
                    following = unnested.first
            elif not emitter.schedule.is_dead[instr.order]:
                self._statement(instr)
            instr = resume.pop() if following is None and resume else following
        self.depth -= 1
        return emitter.take_lines(outer)

    def _statement(self, instr: Instr) -> None:
        emitter = self.emitter
        if isinstance(instr, Alu):
            write_alu(emitter, instr)
        elif isinstance(instr, Deref):
            write_deref(emitter, instr)
        elif isinstance(instr, Intrinsic):
            write_intrinsic(emitter, instr)
        elif isinstance(instr, Call):
            write_call(emitter, instr)
        elif isinstance(instr, Jump):
            self._jump(instr)
        elif isinstance(instr, Exit):
            self._exit(instr)
        elif isinstance(instr, Construct):
            self._declare_phis(instr)
            self.breakable.append(instr)
            if isinstance(instr, Loop):
                self._loop(instr)
            elif isinstance(instr, Switch):
                self._switch(instr)
            elif isinstance(instr, Scope):
                self._scope(instr)
            self.breakable.pop()

    def _declare_phis(self, construct: Construct) -> None:
        emitter = self.emitter
        entering = dict(emitter.schedule.moves.get(construct, []))
        for join in [body.entry for body in construct.bodies] + [construct.exit]:
            for phi in join.phis() if join else []:
                emitter.declare(phi, emitter.expr(entering[phi]) if phi in entering else None)

    def _moves(self, edge: Instr) -> None:
        """All phis take their values at once, so a source that reads an earlier one goes first."""
        emitter = self.emitter
        assigned: set[str] = set()
        pairs: list[tuple[str, Expr]] = []
        for phi, src in emitter.schedule.moves.get(edge, []):
            if src is not phi:
                value = emitter.typed(src, phi.type)
                if assigned and not assigned.isdisjoint(_WORD.findall(value.text)):
                    value = emitter.snapshot(value)
                pairs.append((emitter.values[phi].text, value))
                assigned.add(pairs[-1][0])
        emitter.emit(*[f"{name} = {value.text};" for name, value in pairs])

    def _if(self, branch: If) -> Body | None:
        """Gives the arm that is still to be written, after the `if`."""
        emitter = self.emitter
        self._declare_phis(branch)
        condition = truth(emitter.expr(branch.srcs[0]))
        first, second = branch.bodies
        if first in self.shape.unnested:
            first, second, condition = second, first, negated(condition)
        taken = self.block(first)
        if second in self.shape.unnested:
            lines = braced(f"if ({condition.text})", taken)
            self.conditions[lines[0]] = condition
            emitter.emit(*lines)
            return second
        other = self.block(second)
        if not taken:
            taken, other, condition = other, taken, negated(condition)
        lines = braced(f"if ({condition.text})", taken)
        if _is_one_if(other):
            lines[-1:] = [f"}} else {other[0]}", *other[1:]]
        elif other:
            lines[-1:] = braced("} else", other)
        emitter.emit(*lines)
        return None

    def _loop(self, loop: Loop) -> None:
        emitter = self.emitter
        gate = ""
        if loop in self.shape.gated:
            gate = self.gates[loop] = emitter.names.claim("continuing")
            emitter.emit(f"bool {gate} = false;")
        lines = self.block(loop.bodies[0])
        continuing = self.block(loop.bodies[1]) if loop.latch.edges else []
        if gate:
            lines = [*braced(f"if ({gate})", continuing), f"{gate} = true;", *lines]
        else:
            lines += continuing
        test = "true"
        if _starts_with_break(lines) and lines[0] in self.conditions:
            test, lines = negated(self.conditions[lines[0]]).text, lines[3:]
        emitter.emit(*braced(f"while ({test})", lines))

    def _switch(self, switch: Switch) -> None:
        selector = self.emitter.expr(switch.srcs[0])
        selector = reinterpret(selector, UINT) if selector.type.base == FLOAT else selector
        lines: list[Line] = []
        for index, body in enumerate(switch.bodies):
            labels = [f"case {literal(selector.type, (n,)).text}:" for n in switch.cases[index]]
            labels += ["default:"] if index == switch.default else []
            lines += labels[:-1]
            lines += braced("".join(labels[-1:]), self.block(body))
        self.emitter.emit(*braced(f"switch ({selector.text})", lines))

    def _scope(self, scope: Scope) -> None:
        lines = self.block(scope.bodies[0])
        if scope not in self.broken:
            self.emitter.emit(*lines)
        elif scope in self.crossed:
            self.emitter.emit("switch (0) { default: {", Indented(lines), "} }")
        else:
            self.emitter.emit(*braced("do", lines, " while (false);"))

    def _jump(self, jump: Jump) -> None:
        emitter, owner = self.emitter, jump.join.owner
        self._moves(jump)
        if self.shape.is_implicit(jump):
            return
        if jump.join.body is None:
            if owner is not self.breakable[-1]:
                refuse(_LOWER_JUMPS)
            self.broken.add(owner)
            emitter.emit("break;")
            return
        if not isinstance(owner, Loop):
            refuse(_LOWER_JUMPS)
        for inner in reversed(self.breakable):
            if inner is owner:
                break
            if isinstance(inner, Loop):
                refuse(_LOWER_JUMPS)
            self.crossed.add(inner)
        if jump.join is owner.head and owner in self.gates:
            emitter.emit(f"{self.gates[owner]} = false;")
        elif jump.join is owner.latch and only_jumps_back(owner):
            assert owner.bodies[1].first is not None
            self._moves(owner.bodies[1].first)
        emitter.emit("continue;")

    def _exit(self, exit: Exit) -> None:
        emitter = self.emitter
        type = emitter.function.return_type
        if exit.how == HALT and emitter.entry is None:
            refuse("an invocation that ends in a called function: run lower_halt first")
        if type.kind == VOID:
            emitter.emit(*emitter.epilogue)
        else:
            value = emitter.typed(exit.srcs[0], type) if exit.srcs else emitter.zero(type)
            emitter.emit(f"return {value.text};")
