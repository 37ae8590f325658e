"""Who refers to each variable and function."""

from __future__ import annotations

from typing import final

from nirpy.analysis.cache import cached
from nirpy.analysis.calls import reached_from
from nirpy.ir import Decoration, Deref, Function, Instr, Intrinsic, Shader, Variable
from nirpy.ir.instructions import DEREF_VAR
from nirpy.ir.values import DEREF, Operand


def mentioned(shader: Shader) -> set[object]:
    """What carried declarations, decorations and execution modes name. No pass may remove it."""
    found: set[object] = set()
    decorations: list[Decoration] = shader.preamble.copy()
    for declaration in shader.declarations:
        if not declaration.is_debug:
            _add_named(found, declaration.operands)
    for entry in shader.entry_points:
        decorations.extend(entry.modes)
    for variable in shader.variables:
        decorations.extend(variable.decorations)
    for function in shader.functions:
        decorations.extend(function.decorations)
        for instr in function.actions():
            if isinstance(instr, Intrinsic) and instr.operands:
                _add_named(found, instr.operands)
    for decoration in decorations:
        _add_named(found, decoration.operands)
    return found


def _add_named(found: set[object], operands: tuple[Operand, ...]) -> None:
    for operand in operands:
        if not isinstance(operand, (int, str)):
            found.add(operand)


def pinned_functions(shader: Shader) -> set[Function]:
    """The functions that may run although no call in the shader names them."""
    if not shader.entry_points and not any(function.exported for function in shader.functions):
        return set(shader.functions)
    named = mentioned(shader)
    pinned = {function for function in shader.functions if function.exported or function in named}
    pinned.update([entry.function for entry in shader.entry_points])
    return pinned


def variable_derefs(function: Function) -> dict[Variable, list[Deref]]:
    found: dict[Variable, list[Deref]] = {}
    for deref in function.derefs():
        if deref.variable is not None:
            found.setdefault(deref.variable, []).append(deref)
    return found


@final
class Uses:
    """Everything that is done with one variable's address."""

    def __init__(self, roots: list[Deref]) -> None:
        self.derefs = roots.copy()  # parents before children
        self.writes: list[Intrinsic] = []
        self.is_read = False
        self.escapes = False
        self.accesses: list[Intrinsic] = []
        for deref in self.derefs:
            for user in deref.users():
                self._add(deref, user)

    def _add(self, deref: Deref, user: Instr) -> None:
        if isinstance(user, Deref) and user.srcs[0] is deref:
            self.derefs.append(user)
        elif not isinstance(user, Intrinsic):
            self.escapes = True
        else:
            self.accesses.append(user)
            for index, src in enumerate(user.srcs):
                if src is deref:
                    self.escapes = self.escapes or not user.op.deref_srcs >> index & 1
                    self.is_read = self.is_read or bool(user.op.read_srcs >> index & 1)
                    if user.op.written_srcs >> index & 1:
                        self.writes.append(user)


def written_variables(function: Function) -> list[Variable]:
    """The variables that the function may write, itself or through an address that it hands on."""
    uses = {variable: Uses(roots) for variable, roots in variable_derefs(function).items()}
    return [variable for variable, its in uses.items() if its.escapes or its.writes]


def escaped_locals(function: Function) -> set[Variable]:
    """The locals whose address is stored, passed, merged or computed with."""
    if not function.locals or _only_accesses_use_derefs(function):
        return set()
    roots = cached(function, variable_derefs)
    return {local for local in function.locals if local in roots and Uses(roots[local]).escapes}


def _only_accesses_use_derefs(function: Function) -> bool:
    """The usual case, told by counting, with no look at the other instructions."""
    other_uses = 0
    for deref in function.derefs():
        other_uses += deref.use_count
        if deref.step != DEREF_VAR and deref.srcs[0].kind == DEREF:
            other_uses -= 1
    for instr in function.actions():
        accessed = instr.op.deref_srcs if isinstance(instr, Intrinsic) else 0
        while accessed:
            other_uses -= accessed & 1
            accessed >>= 1
    return other_uses == 0


def variables_reached(root: Function) -> dict[Variable, None]:
    """The variables that `root` names, and then those of all that it may run."""
    return {each: None for function in reached_from([root]) for each in variable_derefs(function)}
