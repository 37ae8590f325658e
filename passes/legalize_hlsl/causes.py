"""Traces obstacles back to the loops and the locals that hide a value."""

from __future__ import annotations

from typing import final

from nirpy.analysis.loops import ancestors
from nirpy.analysis.references import Uses, variable_derefs
from nirpy.ir import Construct, Deref, Function, Instr, Intrinsic, Loop, Phi, Value, Variable
from nirpy.ir.modes import FUNCTION_TEMP


@final
class Causes:
    """All that some values depend on: through sources, through locals, and through branches."""

    def __init__(self, function: Function, values: list[Value]) -> None:
        self.loops: list[Loop] = []
        self.locals: dict[Variable, None] = {}
        self.roots = variable_derefs(function)
        self.pending = values.copy()
        seen: set[Value] = set()
        while self.pending:
            value = self.pending.pop()
            if isinstance(value, Instr) and value.body is not None and value not in seen:
                seen.add(value)
                self._follow(value)

    def _follow(self, instr: Instr) -> None:
        self.pending.extend(instr.srcs)
        if isinstance(instr, Phi):
            for edge in instr.join.edges:
                self._follow_branches(edge, instr.join.owner)
            owner = instr.join.owner
            if isinstance(owner, Loop) and instr.join is owner.head and owner not in self.loops:
                self.loops.append(owner)
        elif isinstance(instr, Deref) and instr.modes == FUNCTION_TEMP:
            variable = instr.variable
            if variable is not None and variable not in self.locals:
                self.locals[variable] = None
                uses = Uses(self.roots[variable])
                self.pending.extend(uses.derefs)
                self.pending.extend(uses.writes)
        elif isinstance(instr, Intrinsic) and instr.op.written_srcs:
            self._follow_branches(instr, None)

    def _follow_branches(self, instr: Instr, outermost: Construct | None) -> None:
        for around in ancestors(instr):
            if isinstance(around, Construct):
                self.pending.extend(around.srcs)
            if around is outermost:
                break
