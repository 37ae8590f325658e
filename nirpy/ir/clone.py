"""Copies of instructions and of whole shaders. Types and constants are immutable, so shared."""

from __future__ import annotations

from typing import final

from nirpy.ir.control import Body, Construct, Exit, If, Join, Jump, Loop, Phi, Scope, Switch
from nirpy.ir.debug_values import add_before
from nirpy.ir.instructions import Alu, Call, Deref, Instr, Intrinsic
from nirpy.ir.shader import EntryPoint, Function, Shader
from nirpy.ir.types import Type
from nirpy.ir.values import Declaration, Decoration, Operand, Source, Value, Variable


@final
class Cloner:
    """Copies instructions into `function`, in program order.

    Whatever the maps lack stands for itself. Call `finish` after the last instruction.
    """

    def __init__(self, function: Function) -> None:
        self.function = function
        self.values: dict[Value, Value] = {}
        self.variables: dict[Variable, Variable] = {}
        self.functions: dict[Function, Function] = {}
        self.bodies: dict[Body, Body] = {}
        self.joins: dict[Join, Join] = {}
        self.originals: dict[Instr, Instr] = {}  # of each new edge
        self.phis: list[tuple[Phi, Phi]] = []
        self.described: list[tuple[Instr, Instr]] = []  # old ones with debug values, and copies
        self.has_exit = False

    def value(self, old: Value) -> Value:
        return self.values.get(old, old)

    def copy(self, old: Instr, body: Body, before: Instr | None) -> Instr:
        """Copy `old` to the given place, or into the copy of its body if there is one."""
        new = self.duplicate(old)
        inner = None if old.body is None else self.bodies.get(old.body)
        if inner is None:
            body.insert(new, before)
        else:
            inner.insert(new)
        if old.debug_values is not None:
            self.described.append((old, new))
        return new

    def finish(self) -> None:
        """Give phis their sources, which may have been defined after them."""
        positions: dict[Join, list[int]] = {}
        for old, new in self.phis:
            if new.join not in positions:
                numbered = {edge: index for index, edge in enumerate(old.join.edges)}
                positions[new.join] = [numbered[self.originals[edge]] for edge in new.join.edges]
            for index in positions[new.join]:
                new.add_src(self.value(old.srcs[index]))
        self.phis = []
        # Code with control flow is a copy of a stretch of the program. Less is only a computation.
        for described, copy in self.described if self.originals or self.has_exit else []:
            said = described.debug_values or []
            add_before(copy, [each.copy(self.values, self.variables) for each in said])
        self.described = []

    def duplicate(self, old: Instr) -> Instr:
        new = self._bare_copy(old, [] if isinstance(old, Phi) else self._srcs(old))
        new.name, new.flags, new.decorations = old.name, old.flags, old.decorations
        new.source, new.line = old.source, old.line
        self.values[old] = new
        return new

    def _srcs(self, old: Instr) -> list[Value]:
        values = self.values
        return [values.get(src, src) for src in old.srcs]

    def _bare_copy(self, old: Instr, srcs: list[Value]) -> Instr:
        if isinstance(old, Alu):
            swizzles = old.swizzles
            alu = Alu(old.op, old.type, srcs, None if swizzles is None else swizzles.copy())
            alu.path = old.path
            return alu
        if isinstance(old, Deref):
            deref = Deref(old.step, old.type, srcs)
            variable = old.variable
            deref.variable = None if variable is None else self.variables.get(variable, variable)
            deref.member = old.member
            deref.align_mul, deref.align_offset = old.align_mul, old.align_offset
            return deref
        if isinstance(old, Intrinsic):
            made = Intrinsic(old.op, old.type, srcs)
            made.write_mask, made.align = old.write_mask, old.align
            made.access, made.src_access = old.access, old.src_access
            made.indices, made.roles, made.operands = old.indices, old.roles, old.operands
            return made
        if isinstance(old, Call):
            return Call(self.functions.get(old.callee, old.callee), srcs)
        if isinstance(old, Phi):
            phi = Phi(self.joins[old.join], old.type, srcs)
            self.phis.append((old, phi))
            return phi
        if isinstance(old, Exit):
            self.has_exit = True
            return Exit(old.how, srcs)
        edge: Instr
        if isinstance(old, Jump):
            edge = Jump(self.joins.get(old.join, old.join))
        else:
            assert isinstance(old, Construct)
            edge = self._construct(old, srcs)
        self.originals[edge] = old
        return edge

    def _construct(self, old: Construct, srcs: list[Value]) -> Construct:
        new: Construct
        if isinstance(old, If):
            new = If(self.function, srcs[0])
        elif isinstance(old, Loop):
            new = Loop(self.function)
        elif isinstance(old, Switch):
            switch = Switch(srcs[0])
            switch.default = old.default
            for literals in old.cases:
                switch.add_case(self.function, literals)
            new = switch
        else:
            new = Scope(self.function)
        self.joins[old.exit] = new.exit
        for index, body in enumerate(old.bodies):
            self.bodies[body] = new.bodies[index]
            if body.entry is not None:
                self.joins[body.entry] = new.entry(index)
        return new


def clone_shader(shader: Shader) -> Shader:
    """An independent copy, with the same serial numbers."""
    return _ShaderCloner(shader).run()


class OperandMap:
    """Rewrites all that holds operands. A subclass says what becomes of each `operand`."""

    def __init__(self) -> None:
        self.sources: dict[Source, Source] = {}

    def operand(self, old: Operand) -> Operand:
        raise NotImplementedError

    def operands(self, old: tuple[Operand, ...]) -> tuple[Operand, ...]:
        return tuple([self.operand(operand) for operand in old]) if old else old

    def decorations(self, old: tuple[Decoration, ...]) -> tuple[Decoration, ...]:
        return tuple([Decoration(d.name, self.operands(d.operands)) for d in old]) if old else old

    def source(self, old: Source | None) -> Source | None:
        if old is None or not old.debug:
            return old
        if old not in self.sources:
            self.sources[old] = Source(old.file, old.line, old.column, self.decorations(old.debug))
        return self.sources[old]


def clone_declaration(old: Declaration, type: Type, operands: tuple[Operand, ...]) -> Declaration:
    made = Declaration(old.op, type, operands, old.is_debug)
    made.name, made.serial, made.flags = old.name, old.serial, old.flags
    made.decorations = old.decorations
    return made


@final
class _ShaderCloner(OperandMap):
    def __init__(self, old: Shader) -> None:
        super().__init__()
        self.old = old
        self.new = Shader()
        self.values: dict[Value, Value] = {}
        self.variables: dict[Variable, Variable] = {}
        self.functions: dict[Function, Function] = {}

    def run(self) -> Shader:
        old, new = self.old, self.new
        new.target, new.pool = old.target.copy(), old.pool.copy()
        new.info, new.notes = old.info.copy(), old.notes.copy()
        new.variables = self._copy_variables(old.variables)
        for function in old.functions:
            twin = self.functions[function] = new.add_function(function.name, function.return_type)
            twin.locals = self._copy_variables(function.locals)
        self._copy_declarations()
        for variable in self.variables.values():
            variable.decorations = self.decorations(variable.decorations)
            if variable.initializer is not None:
                variable.initializer = self.values.get(variable.initializer, variable.initializer)
        for function in old.functions:
            self._copy_function(function, self.functions[function])
        for entry in old.entry_points:
            copy = EntryPoint(entry.name, entry.stage, self.functions[entry.function])
            copy.interface = [self.variables[variable] for variable in entry.interface]
            copy.workgroup_size = entry.workgroup_size
            copy.modes = list(self.decorations(tuple(entry.modes)))
            new.entry_points.append(copy)
        new.preamble = list(self.decorations(tuple(old.preamble)))
        new.last_serial = old.last_serial
        return new

    def _copy_variables(self, variables: list[Variable]) -> list[Variable]:
        for variable in variables:
            self.variables[variable] = variable.copy()
        return [self.variables[variable] for variable in variables]

    def _copy_declarations(self) -> None:
        """Share the declarations that reach nothing mutable, since types may refer to them."""
        twins: list[Declaration] = []
        for old in self.old.declarations:
            twin = old
            if old.is_debug or self.operands(old.operands) != old.operands:
                twin = self.values[old] = clone_declaration(old, old.type, old.operands)
                twins.append(twin)
            self.new.declarations.append(twin)
        for twin in twins:
            twin.operands = self.operands(twin.operands)

    def _copy_function(self, old: Function, new: Function) -> None:
        new.exported, new.dont_inline = old.exported, old.dont_inline
        new.decorations = self.decorations(old.decorations)
        cloner = Cloner(new)
        cloner.values, cloner.variables = self.values, self.variables
        cloner.functions = self.functions
        for param in old.params:
            twin = cloner.values[param] = made = new.add_param(param.type, param.name)
            twin.serial, twin.flags, made.access = param.serial, param.flags, param.access
            twin.decorations = self.decorations(param.decorations)
        for instr in old.instructions():
            copy = cloner.copy(instr, new.body, None)
            copy.serial = instr.serial
            copy.decorations = self.decorations(instr.decorations)
            copy.source = self.source(instr.source)
            if isinstance(copy, Intrinsic) and copy.operands:
                copy.operands = self.operands(copy.operands)
        cloner.finish()

    def operand(self, old: Operand) -> Operand:
        if isinstance(old, Variable):
            return self.variables.get(old, old)
        if isinstance(old, Function):
            return self.functions.get(old, old)
        return self.values.get(old, old) if isinstance(old, Value) else old
