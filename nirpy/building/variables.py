"""The builder's variables and specialization constants."""

from __future__ import annotations

from nirpy.arguments import one_of, plain, whole_number, wrong
from nirpy.building import rules
from nirpy.building.core import Core, Operand
from nirpy.errors import UsageError
from nirpy.ir import (
    Const,
    Declaration,
    Decoration,
    Type,
    Value,
    Variable,
    modes,
    types,
)
from nirpy.ir.block_layout import with_layout
from nirpy.ir.numbers import to_signed
from nirpy.ir.restrict import DECLARED_RESTRICT, restrict_as_declared
from nirpy.ir.specialization import Specialization, spec_id
from nirpy.ir.types import STRUCT, U32, Member
from nirpy.ir.values import constant_int

_SPEC_OPS = "iadd isub imul udiv idiv umod ishl ushr ishr iand ior ixor".split()


class Variables(Core):
    def buffer(
        self,
        name: str,
        type: Type,
        *,
        binding: int,
        set: int = 0,
        read_only: bool = False,
        restrict: bool = False,
    ) -> Variable:
        """A storage buffer, laid out by std430. `restrict` promises that it overlaps no other."""
        variable = self._bound_block(name, type, modes.SSBO, binding, set)
        variable.access |= modes.READ_ONLY if read_only else 0
        if restrict:
            variable.decorations += (DECLARED_RESTRICT,)
            restrict_as_declared(variable)
        return variable

    def uniform(self, name: str, type: Type, *, binding: int, set: int = 0) -> Variable:
        """A uniform buffer, laid out by std140."""
        return self._bound_block(name, type, modes.UBO, binding, set)

    def push_constants(self, name: str, type: Type) -> Variable:
        """The shader's one block of push constants, laid out by std430."""
        for other in self._shader.variables:
            if other.mode == modes.PUSH_CONST:
                raise UsageError(f"{other.name} already holds the push constants: use one struct")
        return self._block(name, type, modes.PUSH_CONST)

    def table(self, name: str, type: Type, values: object) -> Variable:
        """Constants that code can index at run time. `values` is as for `constant`."""
        self._check_open()
        contents = self.constant(values, type)
        table = Variable(rules.name(name), type, types.space(modes.FUNCTION_TEMP))
        table.initializer = contents
        self._tables[table] = {}
        return table

    def spec_constant(self, name: str, type: Type, default: Operand, *, id: int) -> Value:
        """A scalar that the host may set, by `id`, when it makes the pipeline."""
        self._check_open()
        number = whole_number(id, "the id of a specialization constant")
        if rules.sized(type, name).components != 1:
            raise wrong(f"the type of {name}", "a scalar", type)
        for other in self._shader.declarations:
            if spec_id(other) == number:
                raise UsageError(f"id {number} is taken by {other.name}")
        made = Declaration("spec_constant", type, rules.lanes(default, type))
        made.name, made.decorations = rules.name(name), (Decoration("SpecId", (number,)),)
        return self._shader.add_declaration(made)

    def spec_op(self, name: str, *operands: Operand) -> Value:
        """Integer arithmetic on specialization constants, which gives another, as for a size."""
        self._check_open()
        op = rules.alu_op(one_of(name, _SPEC_OPS, "operation for spec_op"), len(operands))
        given = [self._settled(operand, f"an operand of spec_op {name}") for operand in operands]
        values = rules.typed_operands(self._shader, op, given)
        if name in ("udiv", "umod") and any(value.type is not U32 for value in values):
            raise UsageError(f"spec_op {name} takes specialization constants of type U32")
        if name in ("udiv", "umod", "idiv") and constant_int(values[1]) == 0:
            raise UsageError(f"spec_op {name} divides by zero")
        return self._shader.add_declaration(Declaration(name, values[0].type, tuple(values)))

    def array(self, element: Type, length: Operand) -> Type:
        """An array type whose length may be a specialization constant."""
        size = self._size(length, "the length of an array")
        default = Specialization(self._shader).integer(size)
        spec = size if isinstance(size, Declaration) else None
        return types.array(rules.sized(element, "an array"), default, 0, spec)

    def shared(self, name: str, type: Type) -> Variable:
        """Memory of the workgroup. It starts undefined."""
        return self._global(name, rules.sized(type, f"shared variable {name}"), modes.SHARED)

    def input(self, name: str, type: Type, *, location: int) -> Variable:
        return self._located(name, type, modes.SHADER_IN, location)

    def output(self, name: str, type: Type, *, location: int) -> Variable:
        return self._located(name, type, modes.SHADER_OUT, location)

    def builtin(self, name: str) -> Variable:
        """The variable of a SPIR-V built-in, such as GlobalInvocationId or Position."""
        type, mode, _ = rules.builtin(name)
        variable = next((v for v in self._shader.variables if v.builtin == name), None)
        if variable is None:
            variable = self._global(name, type, mode)
            variable.builtin = name
        return variable

    def local(self, name: str, type: Type) -> Variable:
        """A variable of the open function, wherever in it this is called. It starts undefined."""
        return self._code().function.add_local(rules.name(name), rules.sized(type, f"local {name}"))

    def _settled(self, operand: Operand, what: str) -> Value | int:
        """An integer that is known before the shader runs."""
        given = plain(operand)
        if isinstance(given, int) and not isinstance(given, bool):
            return given
        if not isinstance(given, Const | Declaration) or given.type not in (U32, types.I32):
            raise wrong(what, "a whole number or a 32-bit integer from spec_constant", operand)
        return self._own(given) if isinstance(given, Declaration) else constant_int(given) or 0

    def _size(self, operand: Operand, what: str) -> Value:
        size = self._settled(operand, what)
        if isinstance(size, int):
            return self.constant(whole_number(size, what, 1), U32)
        default = to_signed(Specialization(self._shader).integer(size), 32)
        whole_number(default, f"the default of {what}", 1)
        return size

    def _bound_block(self, name: str, type: Type, mode: int, binding: int, set: int) -> Variable:
        place = rules.free_binding(self._shader, binding, set)
        variable = self._block(name, type, mode)
        variable.descriptor_set, variable.binding = place
        return variable

    def _block(self, name: str, type: Type, mode: int) -> Variable:
        rules.check_block(type, name, may_be_unsized=mode == modes.SSBO)
        members = type.members if type.kind == STRUCT else [Member(name, type)]
        block = with_layout(types.struct(f"{name}_block", members), rules.LAYOUTS[mode])
        block.is_block = True
        variable = self._global(name, block, mode)
        if type.kind != STRUCT:
            self._wrapped.add(variable)
        return variable

    def _located(self, name: str, type: Type, mode: int, location: int) -> Variable:
        rules.check_varying(type, name)
        location = whole_number(location, "a location")
        variable = self._global(name, type, mode)
        variable.location = location
        return variable
