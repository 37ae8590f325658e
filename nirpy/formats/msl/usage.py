"""What each function needs from outside.

Metal has no mutable globals and puts a texture's access and depth in its type, so both must be
known before anything is declared.
"""

from __future__ import annotations

from typing import final

from nirpy.analysis.calls import called_functions, callees_first, reached_from
from nirpy.analysis.texture_uses import TextureRoot, TextureUses, root_of
from nirpy.ir import modes
from nirpy.ir.instructions import DEREF_STRUCT, Alu, Call, Deref, Instr, Intrinsic
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import ARRAY, POINTER, STRUCT, UNSIZED, Type
from nirpy.ir.values import Value, Variable


def ends_unsized(type: Type) -> bool:
    while type.kind == STRUCT and type.members:
        type = type.members[-1].type
    return type.kind == ARRAY and type.length == UNSIZED


@final
class Needs:
    """What one function needs, with all that it calls."""

    def __init__(self) -> None:
        self.variables: dict[Variable, None] = {}
        self.measured: set[Variable] = set()  # buffers whose size it asks for
        self.is_exact = False

    def include(self, other: Needs) -> None:
        self.variables.update(other.variables)
        self.measured.update(other.measured)
        self.is_exact = self.is_exact or other.is_exact


@final
class Usage:
    def __init__(self, shader: Shader, entries: list[Function]) -> None:
        reached = set(reached_from(entries))
        self.functions = [function for function in callees_first(shader) if function in reached]
        self.called = called_functions(self.functions)
        self.textures = TextureUses(self.functions)
        self.members: dict[Variable, set[int]] = {}  # of input and output structs
        self.interpolated: set[TextureRoot | None] = set()  # inputs that are read at a chosen point
        self.tests_specials = False  # for NaN or infinity, which fast math would assume away
        self.needs: dict[Function, Needs] = {}
        for function in self.functions:
            needs = self.needs[function] = Needs()
            for instr in function.instructions():
                self._note(instr, needs)

    def _note(self, instr: Instr, needs: Needs) -> None:
        needs.is_exact = needs.is_exact or bool(instr.flags & modes.EXACT)
        measured: list[Value] = []
        if isinstance(instr, Deref):
            variable = instr.variable
            if variable is not None and variable.mode != modes.FUNCTION_TEMP and instr.use_count:
                needs.variables[variable] = None
                if variable.type.kind == STRUCT:
                    self._note_members(variable, instr)
        elif isinstance(instr, Alu) and instr.op.name in ("fisnan", "fisinf", "fisfinite"):
            self.tests_specials = True
        elif isinstance(instr, Call):
            needs.include(self.needs[instr.callee])
            measured = [
                src
                for src in instr.srcs
                if src.type.kind == POINTER and ends_unsized(src.type.element)
            ]
        elif isinstance(instr, Intrinsic) and instr.op.name == "deref_buffer_array_length":
            measured = instr.srcs
        elif isinstance(instr, Intrinsic) and instr.op.name.startswith("interp_deref_at_"):
            self.interpolated.add(root_of(instr.srcs[0]))
        for address in measured:
            root = root_of(address)
            if isinstance(root, Variable) and root.mode == modes.SSBO:
                needs.measured.add(root)

    def _note_members(self, variable: Variable, whole: Deref) -> None:
        if variable.mode in (modes.SHADER_IN, modes.SHADER_OUT):
            used = self.members.setdefault(variable, set())
            for user in whole.users():
                if isinstance(user, Deref) and user.step == DEREF_STRUCT:
                    used.add(user.member)
                else:
                    used.update(range(len(variable.type.members)))
