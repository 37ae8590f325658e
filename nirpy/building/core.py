"""The state of a `ShaderBuilder`, and the checks that all its parts share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from typing import (
    Any,
    Concatenate,
    NoReturn,
    ParamSpec,
    SupportsFloat,
    SupportsIndex,
    TypeAlias,
    TypeVar,
)

from nirpy.analysis.offsets import chain_of
from nirpy.arguments import plain, whole_number, wrong
from nirpy.building import rules
from nirpy.errors import UsageError, ValidationError
from nirpy.ir import (
    Body,
    Builder,
    Const,
    Declaration,
    Deref,
    EntryPoint,
    Function,
    If,
    Instr,
    Loop,
    Shader,
    Source,
    Switch,
    Type,
    Value,
    Variable,
    modes,
    types,
)
from nirpy.ir.ops.known import COPY_LOGICAL
from nirpy.ir.types import VOID
from nirpy.ir.unreachable import remove_from
from nirpy.ir.values import END_KINDS
from nirpy.validate.alu import check_alu
from nirpy.validate.target import admit
from nirpy.validate.wording import difference

Operand: TypeAlias = Value | SupportsFloat
"""A Python or NumPy number takes its type from where it is used."""

Address: TypeAlias = Variable | Deref

_I = TypeVar("_I", bound=Instr)
_B = TypeVar("_B", bound="Core")
_T = TypeVar("_T")
_P = ParamSpec("_P")


class _Block(AbstractContextManager[_T]):
    def __init__(self, builder: Core, steps: Iterator[_T], name: str) -> None:
        self._builder, self._name = builder, name
        self._manager = contextmanager(lambda: steps)()

    def __enter__(self) -> _T:
        self._builder._unentered = ""
        return self._manager.__enter__()

    def __exit__(self, *error: Any) -> bool | None:
        return self._manager.__exit__(*error)

    def __iter__(self) -> NoReturn:
        self._builder._unentered = ""
        raise UsageError(f"{self._name} is a block: write `with b.{self._name}(...) as i:`")


def with_block(
    method: Callable[Concatenate[_B, _P], Iterator[_T]],
) -> Callable[Concatenate[_B, _P], AbstractContextManager[_T]]:
    """Like `contextmanager`, but a forgotten `with` is reported instead of doing nothing."""

    @wraps(method)
    def called(builder: _B, /, *args: _P.args, **options: _P.kwargs) -> AbstractContextManager[_T]:
        builder._check_open()
        block = method(builder, *args, **options)
        builder._unentered = method.__name__
        return _Block(builder, block, method.__name__)

    return called


class Core:
    def __init__(self) -> None:
        self._shader = Shader()
        self._shader.target.limit_to_vulkan()
        self._cursor: Builder | None = None
        self._stage = ""  # of the open function, if it is an entry point
        self._bodies: list[Body] = []  # open ones, outermost first
        self._last_if: If | None = None  # the one that may still get an else
        self._wrapped: set[Variable] = set()  # blocks made to hold one thing that is no struct
        self._needs: dict[Function, dict[tuple[str, ...], str]] = {}  # stages, and what for
        self._unentered = ""  # a block that was asked for, and that no `with` has entered
        self._is_finished = False
        self._source: Source | None = None  # of the code that is being written
        self._between_cases = False  # in a switch, where no code can stand
        self._continued: set[Loop] = set()  # those that have a continue part
        self._defaulted: set[Switch] = set()
        # Each function that reads a table gets a local for it, which is how passes know tables.
        self._tables: dict[Variable, dict[Function, Variable]] = {}
        self._sizes: dict[EntryPoint, list[Value]] = {}  # of workgroups

    def constant(self, value: object, type: Type) -> Value:
        """One number fills every lane of a vector. Anything else takes a sequence of its parts."""
        return rules.constant(self._shader, value, rules.sized(type, "a constant"))

    def position(self, file: str, line: SupportsIndex, column: SupportsIndex = 0) -> None:
        """Say where in your source the code from here on comes from."""
        place = whole_number(line, "a line"), whole_number(column, "a column")
        self._source = Source(str(file), *place)

    def op(self, name: str, *operands: Operand, exact: bool = False) -> Value:
        """An ALU operation by its NIR name. A scalar among vectors fills every lane.

        An `exact` one is never fused or reassociated, by nirpy or by the driver.
        """
        op = rules.alu_op(name, len(operands))
        values = rules.typed_operands(self._shader, op, [self._operand(o) for o in operands])
        made, target = self._code().op(name, *values), self._shader.target
        if exact and any(value.type.is_float for value in values):
            made.flags |= modes.EXACT
        admit(made, target)
        return self._valid(made, lambda alu: check_alu(alu, target))

    def _check_open(self) -> None:
        if self._is_finished:
            raise UsageError("the builder has been finished: make a new one for another shader")
        if name := self._unentered:
            self._unentered = ""
            raise UsageError(f"{name} was called without `with`")

    def _code(self) -> Builder:
        self._check_open()
        if self._cursor is None:
            raise UsageError("code must be inside a `with` block of function or entry_point")
        if self._between_cases:
            raise UsageError("code in a switch must be inside a `with` block of case or default")
        self._cursor.source = self._source
        return self._cursor

    def _need(self, stages: tuple[str, ...], what: str) -> None:
        """A plain function has no stage, so what it needs is held against its callers."""
        if self._stage and self._stage not in stages:
            raise UsageError(f"a {self._stage} shader cannot use {what}")
        self._needs.setdefault(self._code().function, {}).setdefault(stages, what)

    def _global(self, name: str, type: Type, mode: int) -> Variable:
        self._check_open()
        variable = Variable(rules.name(name), type, types.space(mode))
        self._shader.variables.append(variable)
        return variable

    def _address(self, address: Address) -> Deref:
        code = self._code()
        if isinstance(address, Deref):
            self._checked(address, allow_address=True)
            return address
        if not isinstance(address, Variable):
            raise UsageError(f"expected a variable, or an address made by `at`, not {address!r}")
        if address.type.is_handle:
            raise UsageError(f"{address.name} has no address: use sample, load_texel and the like")
        deref = self._deref_of(address)
        return code.deref_struct(deref, 0) if address in self._wrapped else deref

    def _deref_of(self, variable: Variable) -> Deref:
        code = self._code()
        if variable in self._tables:
            copies = self._tables[variable]
            if code.function not in copies:
                copies[code.function] = variable.copy()
                code.function.locals.append(copies[code.function])
            return code.deref_var(copies[code.function])
        if variable not in self._shader.variables and variable not in code.function.locals:
            raise UsageError(f"variable {variable.name} belongs to another function or builder")
        self._need(rules.stages_of(variable), variable.name)
        return code.deref_var(variable)

    def _writable(self, address: Address) -> Deref:
        deref = self._address(address)
        variable = chain_of(deref)[0].variable
        assert variable is not None
        is_table = variable.initializer is not None
        if variable.mode & modes.READ_ONLY_MODES or variable.access & modes.READ_ONLY or is_table:
            raise UsageError(f"{variable.name} is read-only")
        return deref

    def _checked(self, value: object, allow_address: bool = False) -> Value:
        function = self._code().function
        if isinstance(value, Variable) or (isinstance(value, Deref) and not allow_address):
            raise UsageError("expected a value, not an address: `load` it first")
        if isinstance(plain(value), int | float | list | tuple):
            raise wrong("this operand", "a value", value, "`constant` gives it a type")
        if not isinstance(value, Value):
            raise UsageError(f"expected a value of this builder, not {type(value).__name__}")
        if value.type.kind == VOID:
            raise UsageError("expected a value, but that call has no result")
        if isinstance(value, Const):
            return rules.interned(self._shader, value)
        if isinstance(value, Declaration):
            return self._own(value)
        if isinstance(value, Instr) and value.body not in self._bodies:
            raise UsageError("a value is used outside the block that made it: keep it in a local")
        if not isinstance(value, Instr) and value not in function.params:
            raise UsageError(f"parameter {value.name} belongs to another function")
        return value

    def _own(self, constant: Declaration) -> Declaration:
        if constant not in self._shader.declarations:
            raise UsageError(f"{constant!r} belongs to another builder")
        return constant

    def _operand(self, operand: Operand) -> Value | float:
        """A value that may be used here, or a Python number."""
        given = plain(operand)
        return given if isinstance(given, int | float) else self._checked(given)

    def _fitted(self, operand: object, type: Type, taker: str) -> Value:
        if isinstance(plain(operand), int | float | list | tuple):
            return self.constant(operand, type)
        value = self._checked(operand)
        if not rules.fits(value.type, type):
            detail = difference(type, value.type)
            raise UsageError(f"{taker} needs {type!r}, not {value.type!r}{detail}")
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


def drop_dead_tail(body: Body) -> None:
    end = next(instr for instr in body.instructions() if instr.kind & END_KINDS)
    if end.next is not None:
        remove_from(end.next)
