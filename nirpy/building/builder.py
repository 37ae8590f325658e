"""A checked builder over `ir.Builder`.

Each call is checked as it is made: a misuse raises `UsageError`, and leaves the builder usable.
There are no phis here: keep what changes in locals, and `optimize` turns those into SSA values.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from nirpy.arguments import wrong
from nirpy.building import rules
from nirpy.building.control import Control
from nirpy.building.core import Operand, drop_dead_tail, with_block
from nirpy.building.memory import Memory
from nirpy.building.subgroups import Subgroups
from nirpy.building.textures import Textures
from nirpy.building.variables import Variables
from nirpy.errors import UsageError
from nirpy.ir import (
    Builder,
    Decoration,
    Deref,
    EntryPoint,
    Function,
    IntrinsicOp,
    Shader,
    Type,
    Value,
    Variable,
)
from nirpy.ir.control import RETURN
from nirpy.ir.ops.known import MOV
from nirpy.ir.specialization import set_workgroup_size
from nirpy.ir.types import U32, VOID_TYPE
from nirpy.ir.unreachable import prune_unreachable
from nirpy.validate import validate_shader
from nirpy.validate.memory import check_intrinsic


class ShaderBuilder(Variables, Memory, Control, Subgroups, Textures):
    """Declare variables, write functions in `with` blocks, then call `finish`."""

    @with_block
    def function(
        self, name: str, params: Mapping[str, Type] | None = None, returns: Type | None = None
    ) -> Iterator[Function]:
        """Write a function. What it yields has the values `params`, and is given to `call`."""
        if self._cursor is not None:
            raise UsageError(f"function {name} starts inside {self._cursor.function.name}")
        self._check_open()
        result = VOID_TYPE if returns is None else rules.sized(returns, f"the result of {name}")
        function = Function(self._shader, rules.name(name), result)
        if not isinstance(params, Mapping | None):
            raise wrong(f"the parameters of {name}", "a dict from names to types", params)
        for param, type in (params or {}).items():
            function.add_param(rules.sized(type, f"parameter {param}"), param)
        self._cursor, self._bodies = Builder(function), [function.body]
        try:
            yield function
            end = self._code().exit(RETURN, None if returns is None else self._shader.undef(result))
            drop_dead_tail(function.body)
            prune_unreachable(function)
            if returns is not None and end.body is not None:
                raise UsageError(f"function {name} can reach its end without returning a value")
            self._shader.functions.append(function)
        finally:
            self._cursor, self._bodies = None, []

    @with_block
    def entry_point(
        self, name: str = "main", stage: str = "compute", workgroup_size: Sequence[Operand] = ()
    ) -> Iterator[None]:
        """Write the function of a "compute", "vertex" or "fragment" entry point."""
        extents = rules.workgroup_extents(stage, workgroup_size)
        size = [self._size(extent, "a workgroup size") for extent in extents]
        if any(extent.type is not U32 for extent in size):
            raise UsageError("a specialization constant in a workgroup size must be a U32")
        if any(entry.name == name for entry in self._shader.entry_points):
            raise UsageError(f"there already is an entry point {name}")
        with self.function(name) as function:
            self._stage = stage
            try:
                yield
            finally:
                self._stage = ""
        entry = EntryPoint(name, stage, function)
        if size:
            self._sizes[entry] = size
        if stage == "fragment":
            entry.modes.append(Decoration("OriginUpperLeft"))
        self._shader.entry_points.append(entry)

    def call(self, function: Function, *args: Operand) -> Value:
        if function not in self._shader.functions:
            raise UsageError("only a finished function of this builder can be called")
        if any(entry.function is function for entry in self._shader.entry_points):
            raise UsageError(f"entry point {function.name} cannot be called")
        if len(args) != len(function.params):
            raise UsageError(
                f"{function.name} takes {len(function.params)} arguments, not {len(args)}"
            )
        values = [
            self._fitted(arg, param.type, f"parameter {param.name}")
            for arg, param in zip(args, function.params)
        ]
        for stages, what in self._needs.get(function, {}).items():
            self._need(stages, what)
        return self._code().call(function, values)

    def finish(self) -> Shader:
        """The shader. The builder cannot be used after this."""
        self._check_open()
        if self._cursor is not None:
            raise UsageError(f"function {self._cursor.function.name} is still open")
        if not self._shader.entry_points:
            raise UsageError("the shader has no entry point")
        rules.settle_interfaces(self._shader)
        for entry, size in self._sizes.items():
            set_workgroup_size(self._shader, entry, size, len(self._sizes) == 1)
        validate_shader(self._shader)
        self._is_finished = True
        return self._shader

    def swizzle(self, vector: Value, lanes: str) -> Value:
        """Lanes by their letters, as in "x" or "zyx"."""
        picked = rules.swizzle(self._checked(vector).type, lanes)
        return self._code().swizzle(vector, picked)

    def bitcast(self, value: Value, type: Type) -> Value:
        """The same bits as another type."""
        old = self._checked(value).type
        rules.check_bitcast(old, type)
        if old.bit_size == type.bit_size:
            return self._code().alu(MOV, type, [value])
        return self._code().bitcast(value, type)

    def derivative(self, name: str, value: Value) -> Value:
        """The name is "ddx", "ddy" or "fwidth", with or without "_fine" or "_coarse"."""
        op = rules.derivative(name, self._checked(value).type)
        self._need(("fragment",), name)
        return self._code().intrinsic(op, value.type, [value])

    def intrinsic(
        self, op: IntrinsicOp, *operands: Value | Variable, type: Type | None = None
    ) -> Value:
        """An operation of your own. `type` is that of its result."""
        if not isinstance(op, IntrinsicOp):
            raise UsageError(f"expected a nirpy.IntrinsicOp, not {op!r}")
        result = VOID_TYPE if type is None else rules.sized(type, f"the result of {op.name}")
        srcs = [
            self._source_of(operand, (op.srcs or "")[index : index + 1])
            for index, operand in enumerate(operands)
        ]
        return self._valid(self._code().intrinsic(op, result, srcs), check_intrinsic)

    def _source_of(self, operand: Value | Variable, letter: str) -> Value:
        if letter in ("", "v") or not isinstance(operand, Variable | Deref):
            return self._checked(operand, allow_address=True)
        return self._writable(operand) if letter in "wm" else self._address(operand)
