"""The state of emission: for the module, and for the function being written."""

from __future__ import annotations

from typing import TypeAlias, final

from nirpy.errors import LimitError
from nirpy.formats.wgsl import types as wgsl
from nirpy.formats.wgsl.emit.ir_types import IrTypes
from nirpy.formats.wgsl.source import Fault, SourceText
from nirpy.formats.wgsl.tree import Symbol
from nirpy.ir.builder import Builder
from nirpy.ir.control import Join
from nirpy.ir.instructions import Intrinsic, Swizzle
from nirpy.ir.numbers import lane_bits
from nirpy.ir.ops.known import ALU_OPS, INTRINSICS
from nirpy.ir.shader import Function, Shader
from nirpy.ir.specialization import Specialization
from nirpy.ir.types import B1, U32, Type, resized
from nirpy.ir.values import Declaration, Param, Value, Variable


@final
class Reference:
    """What a reference, a pointer or a texture stands for: a path from a variable.

    It becomes derefs only where it is used, so no pointer is ever a value in the IR, except that
    to a whole local which is passed to a function.
    """

    def __init__(self, root: Variable | Param, space: str, type: wgsl.Type) -> None:
        self.root = root
        self.space = space
        self.type = type
        self.parent: Reference | None = None
        self.number = -1  # which part of the parent, unless `index` says
        self.index: Value | None = None  # already within bounds
        self.window: Window | None = None  # of a `buffer`, or of a place in a view of one

    def part(self, number: int, index: Value | None = None) -> Reference:
        made = Reference(self.root, self.space, self.type.part(number))
        made.parent, made.number, made.index = self, number, index
        made.window = self.window
        return made

    def path(self) -> list[Reference]:
        """From the whole variable down to this place."""
        path, step = [self], self.parent
        while step is not None:
            path.append(step)
            step = step.parent
        path.reverse()
        return path


@final
class Window:
    """The bytes from `start` to `end` of a `buffer`, which is stored as the array `cells`."""

    def __init__(self, cells: Reference, start: Value, end: Value) -> None:
        self.cells = cells
        self.start = start
        self.end = end

    def as_type(self, type: wgsl.Type) -> Reference:
        made = Reference(self.cells.root, self.cells.space, type)
        made.window = self
        return made


PointerShape: TypeAlias = tuple[Variable | None, str, wgsl.Type, tuple[int, ...]]
"""The variable (None for a local), its space and type, and the path: members, or -1 to index.

Into a `buffer` there is no path, and the type is the one that is pointed to.
"""


@final
class ModuleState:
    def __init__(
        self, source: SourceText, bounds_checks: bool, robust_access: bool, budget: int
    ) -> None:
        self.source = source
        self.bounds_checks = bounds_checks
        self.robust_access = robust_access
        self.budget = budget
        self.shader = Shader()
        self.types = IrTypes(self.shader)
        self.places: dict[Symbol, Reference] = {}
        self.cells: dict[Variable | Param, Reference] = {}  # of each `buffer`
        self.buffer_sizes: dict[Symbol, Value] = {}  # in bytes, unless the host sets it
        self.overrides: dict[Symbol, Value] = {}  # those that are constants of either kind
        self.twins: dict[Symbol, tuple[Value, Value]] = {}  # of each that is derived from others
        self.defaults = Specialization(self.shader)
        self.set_at_entry: set[Symbol] = set()  # private variables that an entry point initializes
        # A function is written once for each way in which pointers and textures are passed to it.
        self.instances: dict[tuple[Symbol, tuple[PointerShape, ...]], Function] = {}
        self.unwritten: list[tuple[Symbol, tuple[PointerShape, ...]]] = []

    def declare(self, declaration: Declaration) -> Declaration:
        self.defaults.add(declaration)
        return self.shader.add_declaration(declaration)

    def instance(self, symbol: Symbol, shapes: tuple[PointerShape, ...]) -> Function:
        found = self.instances.get((symbol, shapes))
        if found is None:
            found = self.shader.add_function(symbol.name, self.types.plain(symbol.type))
            self.instances[symbol, shapes] = found
            self.unwritten.append((symbol, shapes))
        return found


@final
class Emitter:
    def __init__(self, module: ModuleState, function: Function, at: int) -> None:
        self.module = module
        self.shader = module.shader
        self.types = module.types
        self.function = function
        self.builder = Builder(function)
        self.values: dict[Symbol, Value] = {}
        self.places: dict[Symbol, Reference] = {}
        self.spills: dict[Value, Variable] = {}
        self.breaks: list[Join] = []
        self.continues: list[Join] = []
        self.outputs: list[Variable] = []  # of an entry point: where `return` stores
        self.at = at
        self.move_to(at)

    def move_to(self, at: int) -> None:
        """Set the source position of what follows."""
        self.at = at
        source = self.builder.source = self.module.source.position(at)
        self.builder.line = source.line
        self.spend(1)

    def spend(self, work: int) -> None:
        self.module.budget -= work
        if self.shader.last_serial > self.module.budget:
            message = "the shader expands past the limit on instructions for an input of its size"
            raise Fault(self.at, message, LimitError)

    def op(self, name: str, type: Type, *srcs: Value) -> Value:
        return self.op_on(name, type, list(srcs))

    def op_on(self, name: str, type: Type, srcs: list[Value]) -> Value:
        """A scalar among vectors fills every lane."""
        op = ALU_OPS[name]
        swizzles: list[Swizzle] | None = None
        is_wide = op.is_per_lane and type.components > 1
        if is_wide and any(src.type.components == 1 for src in srcs):
            splat = (0,) * type.components
            swizzles = [splat if src.type.components == 1 else () for src in srcs]
        return self.builder.alu(op, type, srcs, swizzles)

    def test(self, name: str, left: Value, right: Value) -> Value:
        lanes = max(left.type.components, right.type.components)
        return self.op(name, resized(B1, lanes), left, right)

    def number(self, number: int | float, type: Type = U32) -> Value:
        """The constant with `number` in every lane."""
        return self.shader.integer(lane_bits(number, type), type)

    def vector(self, type: Type, parts: list[Value]) -> Value:
        """All the lanes of `parts`, in order."""
        values: list[Value] = []
        lanes: list[int] = []
        for part in parts:
            values += [part] * part.type.components
            lanes += range(part.type.components)
        return self.builder.gather(type, values, lanes)

    def intrinsic(self, name: str, type: Type, srcs: list[Value]) -> Intrinsic:
        return self.builder.intrinsic(INTRINSICS[name], type, srcs)

    def open_if(self, condition: Value) -> Join:
        """Start code that runs only on `condition`. `close` ends it."""
        return self.builder.open_if(condition).exit

    def close(self, target: Join) -> None:
        """End the current body with a jump, and go on after the construct."""
        self.builder.jump(target)
        outer = target.owner.body
        assert outer is not None
        self.builder.move_to_end(outer)
