"""The state of reading one function."""

from __future__ import annotations

from typing import final

from nirpy.formats.spirv.reader.module import Module
from nirpy.ir.builder import Builder
from nirpy.ir.instructions import DEREF_VAR, Deref, Instr
from nirpy.ir.modes import AS_UNIFORM, NON_UNIFORM
from nirpy.ir.shader import Function
from nirpy.ir.types import POINTER
from nirpy.ir.values import Decoration, Value


@final
class Cursor:
    def __init__(self, module: Module, function: Function) -> None:
        self.module = module
        self.words = module.words
        self.values = module.values
        self.function = function
        self.builder = Builder(function)
        self.root_ids: list[int] = []
        self.last_root: Deref | None = None
        self.strides: dict[Deref, int] = {}  # of access chains whose declared type has another
        # The debug records in force.
        self.debug_scope: Decoration | None = None
        self.debug_line: Decoration | None = None
        self.has_debug_values = False

    def visit(self, at: int) -> None:
        self.module.at = at
        if self.module.is_traced:
            self.builder.line = at

    def value(self, id: int) -> Value:
        found = self.values.get(id)
        return self._root(id) if found is None else found

    def values_in(self, start: int, end: int) -> list[Value]:
        return [self.value(self.words[at]) for at in range(start, end)]

    def _root(self, id: int) -> Deref:
        """A variable's deref. There is one for the function, at its top."""
        variable = self.module.variables.get(id)
        if variable is None:
            raise self.module.error(f"%{id} is not a value defined before this point")
        if variable in self.module.stray_tables:
            variable = variable.copy()
            self.function.locals.append(variable)
        root = Deref(DEREF_VAR, variable.pointer_type, [])
        root.variable = variable
        body, last = self.function.body, self.last_root
        body.insert(root, body.first if last is None else last.next)
        self.values[id] = self.last_root = root
        self.root_ids.append(id)
        return root

    def deref(self, pointer: Value) -> Deref:
        if isinstance(pointer, Deref):
            return pointer
        if pointer.type.kind != POINTER:
            raise self.module.error(f"a pointer is needed, not a value of type {pointer.type!r}")
        return self.builder.deref_cast(pointer, pointer.type)

    def define(self, id: int, instr: Instr) -> None:
        self.values[id] = instr
        self.module.decorate(instr, id)

    def define_handle(self, id: int, instr: Instr) -> None:
        """The writer passes NonUniform on to handles, which costs code where the module did not."""
        self.define(id, instr)
        if not instr.flags & NON_UNIFORM and any(src.flags & NON_UNIFORM for src in instr.srcs):
            instr.flags |= AS_UNIFORM
