"""A checked builder over `ir.Builder`.

Each call is checked as it is made: a misuse raises `UsageError`, and leaves the builder usable.
There are no phis here: keep what changes in locals, and `optimize` turns those into SSA values.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from typing import Concatenate, ParamSpec, TypeAlias, TypeVar

from nirpy.analysis.offsets import chain_of
from nirpy.building import rules
from nirpy.errors import UsageError, ValidationError
from nirpy.ir import (
    INTRINSICS,
    Body,
    Builder,
    Const,
    Decoration,
    Deref,
    EntryPoint,
    Function,
    If,
    Instr,
    IntrinsicOp,
    Join,
    Loop,
    Shader,
    Type,
    Value,
    Variable,
    modes,
    types,
)
from nirpy.ir.block_layout import with_layout
from nirpy.ir.control import HALT, RETURN
from nirpy.ir.ops.known import COPY_LOGICAL, MOV
from nirpy.ir.restrict import DECLARED_RESTRICT, restrict_as_declared
from nirpy.ir.types import ARRAY, STRUCT, U32, UNSIZED, VOID, VOID_TYPE, Member
from nirpy.ir.unreachable import prune_unreachable, remove_from
from nirpy.ir.values import END_KINDS
from nirpy.validate import validate_shader
from nirpy.validate.alu import check_alu
from nirpy.validate.memory import check_intrinsic
from nirpy.validate.target import admit

Operand: TypeAlias = Value | bool | int | float
"""A Python number takes its type from where it is used."""

Address: TypeAlias = Variable | Deref

_I = TypeVar("_I", bound=Instr)
_T = TypeVar("_T")
_P = ParamSpec("_P")


def _with_block(
    method: Callable[Concatenate[ShaderBuilder, _P], Iterator[_T]],
) -> Callable[Concatenate[ShaderBuilder, _P], AbstractContextManager[_T]]:
    """Like `contextmanager`, but a forgotten `with` is reported instead of doing nothing."""

    @contextmanager
    def entered(builder: ShaderBuilder, block: Iterator[_T]) -> Iterator[_T]:
        builder._unentered = ""
        yield from block

    @wraps(method)
    def called(
        builder: ShaderBuilder, /, *args: _P.args, **options: _P.kwargs
    ) -> AbstractContextManager[_T]:
        builder._check_open()
        block = method(builder, *args, **options)
        builder._unentered = method.__name__
        return entered(builder, block)

    return called


class ShaderBuilder:
    """Declare variables, write functions in `with` blocks, then call `finish`."""

    def __init__(self) -> None:
        self._shader = Shader()
        target = self._shader.target
        target.casts = target.natural_layout = False
        target.int_sizes = target.float_sizes = (32,)
        target.max_components = 4
        self._cursor: Builder | None = None
        self._stage = ""  # of the open function, if it is an entry point
        self._bodies: list[Body] = []  # open ones, outermost first
        self._last_if: If | None = None  # the one that may still get an else
        self._wrapped: set[Variable] = set()  # blocks made to hold one thing that is no struct
        self._needs: dict[Function, dict[tuple[str, ...], str]] = {}  # stages, and what for
        self._unentered = ""  # a block that was asked for, and that no `with` has entered
        self._is_finished = False

    # Variables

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
        variable = self._block(name, type, modes.SSBO, binding, set)
        variable.access |= modes.READ_ONLY if read_only else 0
        if restrict:
            variable.decorations += (DECLARED_RESTRICT,)
            restrict_as_declared(variable)
        return variable

    def uniform(self, name: str, type: Type, *, binding: int, set: int = 0) -> Variable:
        """A uniform buffer, laid out by std140."""
        return self._block(name, type, modes.UBO, binding, set)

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
        return self._code().function.add_local(name, rules.sized(type, f"local {name}"))

    # Functions

    @_with_block
    def function(
        self, name: str, params: Mapping[str, Type] | None = None, returns: Type | None = None
    ) -> Iterator[Function]:
        """Write a function. What it yields has the values `params`, and is given to `call`."""
        if self._cursor is not None:
            raise UsageError(f"function {name} starts inside {self._cursor.function.name}")
        self._check_open()
        result = VOID_TYPE if returns is None else rules.sized(returns, f"the result of {name}")
        function = Function(self._shader, name, result)
        for param, type in (params or {}).items():
            function.add_param(rules.sized(type, f"parameter {param}"), param)
        self._cursor, self._bodies = Builder(function), [function.body]
        try:
            yield function
            end = self._code().exit(RETURN, None if returns is None else self._shader.undef(result))
            _drop_dead_tail(function.body)
            prune_unreachable(function)
            if returns is not None and end.body is not None:
                raise UsageError(f"function {name} can reach its end without returning a value")
            self._shader.functions.append(function)
        finally:
            self._cursor, self._bodies = None, []

    @_with_block
    def entry_point(
        self, name: str = "main", stage: str = "compute", workgroup_size: Sequence[int] = ()
    ) -> Iterator[None]:
        """Write the function of a "compute", "vertex" or "fragment" entry point."""
        size = rules.workgroup_size(stage, workgroup_size)
        if any(entry.name == name for entry in self._shader.entry_points):
            raise UsageError(f"there already is an entry point {name}")
        with self.function(name) as function:
            self._stage = stage
            try:
                yield
            finally:
                self._stage = ""
        entry = EntryPoint(name, stage, function)
        entry.workgroup_size = size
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
        validate_shader(self._shader)
        self._is_finished = True
        return self._shader

    # Values

    def constant(self, value: float | Sequence[float], type: Type) -> Value:
        """A scalar or a vector. One number fills every lane."""
        return self._shader.constant(type, rules.lanes(value, type))

    def op(self, name: str, *operands: Operand) -> Value:
        """An ALU operation by its NIR name. A scalar among vectors fills every lane."""
        op = rules.alu_op(name, len(operands))
        given = [o if isinstance(o, int | float) else self._checked(o) for o in operands]
        values = [
            o if isinstance(o, Value) else self.constant(o, rules.number_type(op, index, given))
            for index, o in enumerate(given)
        ]
        rules.check_kinds(op, values)
        made, target = self._code().op(name, *values), self._shader.target
        admit(made, target)
        return self._valid(made, lambda alu: check_alu(alu, target))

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

    def intrinsic(self, op: IntrinsicOp, *operands: Value, type: Type | None = None) -> Value:
        """An operation of your own. `type` is that of its result."""
        if not isinstance(op, IntrinsicOp):
            raise UsageError(f"expected a nirpy.IntrinsicOp, not {op!r}")
        result = VOID_TYPE if type is None else rules.sized(type, f"the result of {op.name}")
        srcs = [self._checked(operand, allow_address=True) for operand in operands]
        return self._valid(self._code().intrinsic(op, result, srcs), check_intrinsic)

    # Memory

    def at(self, start: Address, *steps: str | int | Value) -> Deref:
        """The address of a part: each step is a member's name or an index."""
        code, deref = self._code(), self._address(start)
        for step in steps:
            type = deref.pointee
            if type.kind == STRUCT:
                deref = code.deref_struct(deref, rules.member(type, step))
            else:
                index = step if isinstance(step, str | int) else self._checked(step)
                deref = code.deref_array(deref, rules.index(self._shader, type, index))
        return deref

    def load(self, address: Address) -> Value:
        deref = self._address(address)
        rules.sized(deref.pointee, "a loaded value")
        return self._code().load(deref)

    def store(self, address: Address, value: Operand) -> None:
        deref = self._writable(address)
        self._code().store(deref, self._fitted(value, deref.pointee.value, "the address"))

    def length(self, address: Address) -> Value:
        """The number of elements of an array, as an unsigned integer."""
        deref = self._address(address)
        if deref.pointee.kind != ARRAY:
            raise UsageError(f"only an array has a length, not {deref.pointee!r}")
        if deref.pointee.length != UNSIZED:
            return self._shader.integer(deref.pointee.length)
        return self._code().intrinsic(INTRINSICS["deref_buffer_array_length"], U32, [deref])

    def atomic(self, operation: str, address: Address, value: Operand) -> Value:
        """Update an integer in a buffer or in shared memory, and give what it was before."""
        deref = self._writable(address)
        rules.check_atomic(operation, deref)
        srcs = [deref, self._fitted(value, deref.pointee, "the address")]
        made = self._code().intrinsic(INTRINSICS["deref_atomic"], deref.pointee, srcs)
        scope = "WORKGROUP" if deref.modes == modes.SHARED else "DEVICE"
        made.indices = {"atomic_op": operation, "memory_scope": scope}
        return made

    def barrier(self) -> None:
        """Wait for the workgroup, and see what it wrote to shared memory and to buffers."""
        self._need(("compute",), "a barrier")
        self._code().intrinsic(INTRINSICS["barrier"], VOID_TYPE, []).indices = {
            "execution_scope": "WORKGROUP",
            "memory_scope": "WORKGROUP",
            "mem_semantics": "ACQ|REL",
            "mem_modes": "ssbo|shared",
        }

    # Control. Code after a jump is checked, and then dropped.

    @_with_block
    def if_(self, condition: Value | bool) -> Iterator[None]:
        rules.check_depth(len(self._bodies))
        made = self._code().add_if(self._fitted(condition, types.B1, "a condition"))
        with self._block_of(made.bodies[1], made.exit):
            pass
        with self._block_of(made.bodies[0], made.exit):
            yield
        self._last_if = made

    @_with_block
    def else_(self) -> Iterator[None]:
        made = self._last_if
        if made is None or self._code().body.last is not made:
            raise UsageError("else_ must come directly after an if_ block, and only once")
        self._last_if = None
        remove_from(made.bodies[1].instructions()[0])
        with self._block_of(made.bodies[1], made.exit):
            yield

    @_with_block
    def loop(self) -> Iterator[None]:
        """Repeat the block until `break_` or `return_`."""
        rules.check_depth(len(self._bodies))
        made = self._code().add_loop()
        with self._block_of(made.bodies[1], made.head):
            pass
        with self._block_of(made.bodies[0], made.latch):
            yield

    def break_(self) -> None:
        self._code().jump(self._innermost_loop("break_").exit)

    def continue_(self) -> None:
        self._code().jump(self._innermost_loop("continue_").latch)

    def return_(self, value: Operand | None = None) -> None:
        code = self._code()
        name, type = code.function.name, code.function.return_type
        if (value is None) != (type.kind == VOID):
            raise UsageError(f"function {name} returns {'nothing' if value is not None else type}")
        code.exit(
            RETURN, None if value is None else self._fitted(value, type, f"the result of {name}")
        )

    def discard(self) -> None:
        """End the invocation, and drop its fragment."""
        self._need(("fragment",), "discard")
        self._code().intrinsic(INTRINSICS["terminate"], VOID_TYPE, [])
        self._code().exit(HALT)

    # What the calls above share

    def _check_open(self) -> None:
        if self._is_finished:
            raise UsageError("the builder has been finished")
        if name := self._unentered:
            self._unentered = ""
            raise UsageError(f"{name} was called without `with`")

    def _code(self) -> Builder:
        self._check_open()
        if self._cursor is None:
            raise UsageError("code must be inside a `with` block of function or entry_point")
        return self._cursor

    @contextmanager
    def _block_of(self, body: Body, end: Join) -> Iterator[None]:
        code = self._code()
        self._bodies.append(body)
        code.move_to_end(body)
        try:
            yield
        finally:
            code.jump(end)
            _drop_dead_tail(self._bodies.pop())
            code.move_to_end(self._bodies[-1])

    def _need(self, stages: tuple[str, ...], what: str) -> None:
        """A plain function has no stage, so what it needs is held against its callers."""
        if self._stage and self._stage not in stages:
            raise UsageError(f"a {self._stage} shader cannot use {what}")
        self._needs.setdefault(self._code().function, {}).setdefault(stages, what)

    def _innermost_loop(self, call: str) -> Loop:
        for body in reversed(self._bodies):
            if isinstance(body.owner, Loop):
                return body.owner
        raise UsageError(f"{call} is outside a loop")

    def _global(self, name: str, type: Type, mode: int) -> Variable:
        self._check_open()
        variable = Variable(name, type, types.space(mode))
        self._shader.variables.append(variable)
        return variable

    def _block(self, name: str, type: Type, mode: int, binding: int, set: int) -> Variable:
        rules.check_binding(self._shader, binding, set)
        rules.check_block(type, name, may_be_unsized=mode == modes.SSBO)
        members = type.members if type.kind == STRUCT else [Member(name, type)]
        block = with_layout(types.struct(f"{name}_block", members), rules.LAYOUTS[mode])
        block.is_block = True
        variable = self._global(name, block, mode)
        variable.binding, variable.descriptor_set = binding, set
        if type.kind != STRUCT:
            self._wrapped.add(variable)
        return variable

    def _located(self, name: str, type: Type, mode: int, location: int) -> Variable:
        rules.check_varying(type, name, location)
        variable = self._global(name, type, mode)
        variable.location = location
        return variable

    def _address(self, address: Address) -> Deref:
        code = self._code()
        if isinstance(address, Deref):
            self._checked(address, allow_address=True)
            return address
        if not isinstance(address, Variable):
            raise UsageError("expected a variable, or an address made by `at`")
        if address not in self._shader.variables and address not in code.function.locals:
            raise UsageError(f"variable {address.name} belongs to another function or builder")
        self._need(rules.stages_of(address), address.name)
        deref = code.deref_var(address)
        return code.deref_struct(deref, 0) if address in self._wrapped else deref

    def _writable(self, address: Address) -> Deref:
        deref = self._address(address)
        variable = chain_of(deref)[0].variable
        assert variable is not None
        if variable.mode & modes.READ_ONLY_MODES or variable.access & modes.READ_ONLY:
            raise UsageError(f"{variable.name} is read-only")
        return deref

    def _checked(self, value: Value, allow_address: bool = False) -> Value:
        function = self._code().function
        if isinstance(value, Variable) or (isinstance(value, Deref) and not allow_address):
            raise UsageError("expected a value, not an address: `load` it first")
        if not isinstance(value, Value):
            raise UsageError(f"expected a value of this builder, not {type(value).__name__}")
        if value.type.kind == VOID:
            raise UsageError("that call has no result")
        if isinstance(value, Const):
            return self._shader.constant(value.type, value.lanes)
        if isinstance(value, Instr) and value.body not in self._bodies:
            raise UsageError("a value is used outside the block that made it: keep it in a local")
        if not isinstance(value, Instr) and value not in function.params:
            raise UsageError(f"parameter {value.name} belongs to another function")
        return value

    def _fitted(self, operand: Operand, type: Type, taker: str) -> Value:
        if isinstance(operand, int | float):
            return self.constant(operand, type)
        value = self._checked(operand)
        if not rules.fits(value.type, type):
            raise UsageError(f"{taker} needs {type!r}, not {value.type!r}")
        if types.compatible(value.type, type):
            return value
        return self._code().alu(COPY_LOGICAL, type, [value])

    def _valid(self, instr: _I, check: Callable[[_I], None]) -> _I:
        try:
            check(instr)
        except ValidationError as error:
            instr.remove()
            raise UsageError(error.rule) from None
        return instr


def _drop_dead_tail(body: Body) -> None:
    end = next(instr for instr in body.instructions() if instr.kind & END_KINDS)
    if end.next is not None:
        remove_from(end.next)
