"""Turns specialization constants into plain ones, with all that is computed from them.

With id 0 frozen at 8, `$n = spec_constant(4)` and `$twice = imul($n, 2)` go. Their users read 8
and 16, and a `float[$twice]` becomes a `float[16]` in every variable, struct and pointer.

Clones share types and declarations, so those are replaced and never edited.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, final

from nirpy.errors import InputError, LimitError, UnsupportedError
from nirpy.ir import types
from nirpy.ir.clone import OperandMap, clone_declaration
from nirpy.ir.instructions import Alu, Instr, Intrinsic
from nirpy.ir.numbers import to_signed
from nirpy.ir.overrides import Overrides
from nirpy.ir.shader import Function, Shader
from nirpy.ir.specialization import (
    STAGES_WITH_WORKGROUPS,
    WORKGROUP_SIZE,
    Specialization,
    dependencies,
    describe_inputs,
    spec_id,
)
from nirpy.ir.types import ARRAY, INT, OPAQUE, POINTER, STRUCT, VECTOR, Member, Type
from nirpy.ir.values import (
    MODULE_KINDS,
    Const,
    Declaration,
    Operand,
    Undef,
    Value,
    Variable,
)


def apply_overrides(shader: Shader, overrides: Overrides, freeze_rest: bool = False) -> None:
    """Freeze the constants that a user has named."""
    chosen: dict[int, int] = {}
    for declaration in shader.declarations:
        id = spec_id(declaration)
        if id is not None and declaration.type.kind == VECTOR:
            bits = overrides.bits_for(declaration.name, id, declaration.type)
            if bits is not None:
                chosen[id] = bits
    overrides.finish()
    if chosen or freeze_rest:
        freeze_constants(shader, chosen, freeze_rest)


def freeze_constants(shader: Shader, chosen: Mapping[int, int], freeze_rest: bool = False) -> None:
    """`chosen` maps a SpecId to unsigned bits. `freeze_rest` fixes the others at their defaults.

    A value that leaves an array or a workgroup empty raises InputError, and changes nothing.
    """
    freezer = _Freezer(shader)
    freezer.fold(Specialization(shader, chosen), freeze_rest)
    freezer.prepare()
    freezer.commit()


@final
class _Freezer(OperandMap):
    def __init__(self, shader: Shader) -> None:
        super().__init__()
        self.shader = shader
        self.folded: dict[Declaration, tuple[Any, ...]] = {}
        self.values: dict[Value, Value] = {}
        self.types: dict[Type, Type] = {}
        self.opaque_types: dict[object, Type] = {}
        self.unfinished: list[tuple[Type, Type]] = []  # old and new structs behind pointers
        self.sizes: list[tuple[int, ...]] = []  # of each entry point; () where it is not frozen

    def fold(self, constants: Specialization, freeze_rest: bool) -> None:
        """Evaluate each declaration that depends on no constant which the host can still set."""
        for old in self.shader.declarations:
            id = spec_id(old)
            if old.is_debug or not (id is None or freeze_rest or id in constants.overrides):
                continue
            mentioned = self._mentioned_by(old.type)
            if old.type.kind == OPAQUE or any(isinstance(each, Type) for each in mentioned):
                continue  # such as a cooperative matrix, whose constants are always declarations
            needs = [*old.operands, *mentioned]
            if all(n in self.folded for n in needs if isinstance(n, Declaration)):
                try:
                    self.folded[old] = constants.value(old)
                except (UnsupportedError, LimitError):
                    continue  # it stays, with constant operands
        for entry in self.shader.entry_points:
            extents = constants.workgroup_extents(entry)
            inputs = [d for e in extents if isinstance(e, Declaration) for d in dependencies(e, ())]
            is_open = any(spec_id(d) is not None and d not in self.folded for d in inputs)
            is_frozen = entry.stage in STAGES_WITH_WORKGROUPS and not is_open
            self.sizes.append(constants.workgroup_size(entry) if is_frozen else ())
            for extent, size in zip(extents, self.sizes[-1]):
                if isinstance(extent, Declaration):
                    _require_positive("a workgroup size", to_signed(size, 32), extent)

    def prepare(self) -> None:
        """Make every replacement before the first edit, since making one may fail."""
        shader = self.shader
        for old in shader.declarations:
            if old.is_debug or old.op == "record":  # its operands may point forward
                self.values[old] = clone_declaration(old, old.type, old.operands)
        for old in shader.declarations:
            self.value(old)
        for variable in shader.variables:
            self.type(variable.type)
        for function in shader.functions:
            for variable in function.locals:
                self.type(variable.type)
            for instr in function.instructions():
                self.type(instr.type)

    def commit(self) -> None:
        shader = self.shader
        kept = [self.values[old] for old in shader.declarations]
        shader.declarations = [new for new in kept if isinstance(new, Declaration)]
        for new in shader.declarations:
            if new.is_debug or new.op == "record":
                new.operands = self.operands(new.operands)
        for variable in shader.variables:
            self._update_variable(variable)
        for function in shader.functions:
            self._update_function(function)
        for entry, size in zip(shader.entry_points, self.sizes):
            entry.modes = list(self.decorations(tuple(entry.modes)))
            if size and not any(WORKGROUP_SIZE in d.decorations for d in shader.declarations):
                entry.workgroup_size = size
                entry.modes = [m for m in entry.modes if m.name not in ("LocalSize", "LocalSizeId")]
        shader.preamble = list(self.decorations(tuple(shader.preamble)))

    def _update_variable(self, variable: Variable) -> None:
        variable.type = self.type(variable.type)
        variable.decorations = self.decorations(variable.decorations)
        if variable.initializer is not None:
            variable.initializer = self.value(variable.initializer)

    def _update_function(self, function: Function) -> None:
        function.edits += 1
        function.return_type = self.type(function.return_type)
        function.decorations = self.decorations(function.decorations)
        for param in function.params:
            param.type = self.type(param.type)
            param.decorations = self.decorations(param.decorations)
        for variable in function.locals:
            self._update_variable(variable)
        for instr in function.instructions():
            self._update_instruction(instr)

    def _update_instruction(self, instr: Instr) -> None:
        instr.type = self.type(instr.type)
        instr.decorations = self.decorations(instr.decorations)
        for index, src in enumerate(instr.srcs):
            if src.kind & MODULE_KINDS:
                instr.set_src(index, self.value(src))
        if instr.debug_values is not None:
            instr.debug_values = [each.copy(self.values, {}) for each in instr.debug_values]
        instr.source = self.source(instr.source)
        if isinstance(instr, Intrinsic):
            instr.operands = self.operands(instr.operands)
        elif isinstance(instr, Alu) and instr.path and _leaves(instr.srcs[0].type, instr.path):
            # Such code is usually behind a test of the same constant, and never runs.
            is_read = instr.op.name == "extract"
            instr.replace_with(self.shader.undef(instr.type) if is_read else instr.srcs[0])
        elif _copies_to_own_type(instr):
            instr.replace_with(instr.srcs[0])

    def value(self, old: Value) -> Value:
        found = self.values.get(old)
        if found is None:
            found = self.values[old] = self._new_value(old, self.type(old.type))
        return found

    def _new_value(self, old: Value, type: Type) -> Value:
        if isinstance(old, Declaration):
            if old in self.folded:
                return self._constant(type, self.folded[old])
            operands = self.operands(old.operands)
            is_same = type is old.type and operands == old.operands
            return old if is_same else clone_declaration(old, type, operands)
        if type is old.type:
            return old
        if isinstance(old, Undef):
            return self.shader.undef(type)
        assert isinstance(old, Const)
        if old.parts:
            return self.shader.aggregate(type, tuple([self.value(part) for part in old.parts]))
        return self.shader.constant(type, old.lanes)

    def _constant(self, type: Type, data: tuple[Any, ...]) -> Value:
        if type.components:
            return self.shader.constant(type, tuple([lane or 0 for lane in data]))
        if data and len(data) != type.part_count:
            raise InputError(f"a constant of {len(data)} parts does not fit its type, {type!r}")
        parts = [self._constant(type.part(index).value, part) for index, part in enumerate(data)]
        return self.shader.aggregate(type, tuple(parts))

    def operand(self, old: Operand) -> Operand:
        if isinstance(old, Type):
            return self.type(old)
        return self.value(old) if isinstance(old, Value) and old.kind & MODULE_KINDS else old

    def type(self, old: Type) -> Type:
        found = self.types.get(old)
        if found is None:
            found = self._type(old, False)
            while self.unfinished:
                self._add_members(*self.unfinished.pop())
        return found

    def _type(self, old: Type, is_pointee: bool) -> Type:
        found = self.types.get(old)
        if found is not None:
            return found
        found = old
        if old.kind == OPAQUE:
            found = self._opaque(old)
        elif old.kind == POINTER:
            found = types.pointer(self._type(old.element, True), old.space, old.stride)
        elif old.kind == ARRAY:
            found = self._array(old)
        elif old.kind == STRUCT and self._mentioned_by(old):
            found = self.types[old] = types.struct_like(old, [])
            found.label_number = old.label_number
            if is_pointee:  # pointers may form a cycle, or a chain of any length
                self.unfinished.append((old, found))
            else:
                self._add_members(old, found)
        self.types[old] = found
        return found

    def _add_members(self, old: Type, new: Type) -> None:
        new.decorations = self.decorations(old.decorations)
        for member in old.members:
            type, decorations = self._type(member.type, False), self.decorations(member.decorations)
            twin = Member(member.name, type, member.offset, member.access, decorations)
            types.add_member(new, twin)

    def _array(self, old: Type) -> Type:
        element, spec = self._type(old.element, False), old.length_spec
        length = None if spec is None else self.value(spec)
        if spec is None or not isinstance(length, Const):
            twin = length if isinstance(length, Declaration) else None
            return types.array(element, old.length, old.stride, twin)
        bits = length.lanes[0]
        count = to_signed(bits, length.type.bit_size) if length.type.base == INT else bits
        _require_positive("the length of an array", count, spec)
        return types.array(element, count, old.stride)

    def _opaque(self, old: Type) -> Type:
        """Two matrix types whose sizes now agree must become one type."""
        if not old.operands:
            return old
        made = types.opaque(old.name, self.operands(old.operands))
        made.decorations = self.decorations(old.decorations)
        key = (old.name, made.operands, made.decorations)
        return self.opaque_types.setdefault(key, made)

    def _mentioned_by(self, root: Type) -> list[Operand]:
        """The declarations that a type mentions, and the opaque types that may merge."""
        found: list[Operand] = []
        pending, seen = [root], {root}
        while pending:
            type = pending.pop()
            inner: list[Operand] = [type.element, type.length_spec, *type.operands]
            decorations = list(type.decorations)
            for member in type.members:
                inner.append(member.type)
                decorations += member.decorations
            for decoration in decorations:
                inner += decoration.operands
            if type.operands:
                found.append(type)
            for operand in inner:
                if isinstance(operand, Declaration):
                    found.append(operand)
                elif isinstance(operand, Type) and operand not in seen:
                    seen.add(operand)
                    pending.append(operand)
        return found


def _copies_to_own_type(instr: Instr) -> bool:
    is_copy = isinstance(instr, Alu) and instr.op.name == "copy_logical"
    return is_copy and instr.type is instr.srcs[0].type


def _leaves(type: Type, path: tuple[int, ...]) -> bool:
    """Does the path go past the end of an array?"""
    for index in path:
        if type.length_spec is None and index >= type.part_count:
            return True
        type = type.part(index)
    return False


def _require_positive(what: str, number: int, source: Declaration) -> None:
    if number <= 0:
        raise InputError(
            f"{what} must be positive, but {describe_inputs(source)} makes it {number}"
        )
