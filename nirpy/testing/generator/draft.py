"""What a statement may use at the point where the generator stands."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import attrs

from nirpy.ir import Builder, Deref, Function, Join, Shader, Type, Value, Variable
from nirpy.testing.generator.choices import Choices
from nirpy.testing.generator.palette import Palette

# How roughly a root is treated. Tame ones keep every pass in work, even in a large program.
TAME = 0  # constant indices only
INDEXED = 1
ESCAPING = 2

Statement: TypeAlias = Callable[["Draft"], object]


@attrs.frozen(eq=False)
class Root:
    """An object whose bytes are all defined, or only its typed parts unless `castable`."""

    deref: Deref
    size: int
    align: int
    storage: object  # equal for roots that may overlap; None may overlap any
    writable: bool = True
    castable: bool = False
    treatment: int = INDEXED


@attrs.frozen(eq=False)
class Address:
    """An address that lies between the byte offsets `low` and `high` of its root."""

    root: Root
    deref: Deref
    low: int
    high: int
    align: int
    is_cast: bool = False

    @property
    def type(self) -> Type:
        return self.deref.pointee

    @property
    def room(self) -> int:
        """The bytes from here that are surely inside the root."""
        return self.root.size - self.high


class Program:
    """What all the functions of a shader share."""

    def __init__(self, choices: Choices, flavour: str) -> None:
        self.choices = choices
        self.flavour = flavour
        self.is_kernel = flavour == "kernel"
        stages = ("compute",) * 6 + ("fragment",) * 3 + ("geometry",)
        self.stage = "kernel" if self.is_kernel else choices.pick(stages)
        self.is_fragment = self.stage == "fragment"
        self.has_workgroup = self.stage in ("kernel", "compute")
        self.invocations = 2 if self.has_workgroup and choices.chance(0.25) else 1
        self.palette = Palette(choices, self.is_kernel)
        self.shader = Shader()
        self.helpers: list[Function] = []
        self.textures: dict[str, Variable] = {}
        self.specializable: Variable | None = None  # the buffer with such arrays
        self.weights: dict[Statement, float] = {}
        self.instructions = 0  # in finished functions
        self._names = 0

    def name(self, prefix: str) -> str:
        self._names += 1
        return f"{prefix}{self._names}"


class Draft:
    """One function in the making. Its pools hold only what dominates the cursor."""

    def __init__(self, program: Program, function: Function, budget: int) -> None:
        self.program = program
        self.choices = program.choices
        self.palette = program.palette
        self.shader = program.shader
        self.function = function
        self.build = Builder(function)
        self.is_entry = False
        self.last_serial = self.shader.last_serial + budget
        # The pools.
        self.values: list[Value] = []  # scalars and vectors, but no bools
        self.aggregates: list[Value] = []
        self.conditions: list[Value] = []
        self.indices: list[tuple[Value, int]] = []  # each is below its bound
        self.roots: list[Root] = []
        self.places: list[Address] = []
        self.registers: list[Variable] = []
        # Locals that stand for SSA values, until the function is finished.
        self.promoted: list[Variable] = []
        self.targets: list[Join] = []  # where a jump may go
        self.may_return = True
        self.depth = 0
        self.loop_depth = 0
        # Set by the function's prologue.
        self.invocation: Value | None = None
        self.inputs: Root
        self.results: Deref
        self.shared_slots: list[Root] = []  # this invocation's now, and after the next barrier

    @property
    def has_budget(self) -> bool:
        return self.shader.last_serial < self.last_serial

    def mark(self) -> list[int]:
        return [len(pool) for pool in self._pools()]

    def forget(self, mark: list[int]) -> None:
        for pool, length in zip(self._pools(), mark):
            del pool[length:]

    def remember(self, value: Value) -> Value:
        if value.type.is_aggregate:
            self.aggregates.append(value)
        elif value.type.bit_size > 1:
            self.values.append(value)
        elif value.type.components == 1:
            self.conditions.append(value)
        return value

    def new_register(self, type: Type, value: Value, promote: bool = True) -> Variable:
        """A local that is only loaded and stored whole. A promoted one turns into phis."""
        variable = self.function.add_local(self.program.name("r"), type)
        if promote:
            self.promoted.append(variable)
        self.write(variable, value)
        return variable

    def read(self, register: Variable) -> Value:
        return self.build.load(self.build.deref_var(register))

    def write(self, register: Variable, value: Value) -> None:
        self.build.store(self.build.deref_var(register), value)

    def _pools(self) -> tuple[list[Any], ...]:
        return (
            self.values,
            self.aggregates,
            self.conditions,
            self.indices,
            self.roots,
            self.places,
            self.registers,
        )
