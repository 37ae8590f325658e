"""The state of writing one module, and of writing one function in it."""

from __future__ import annotations

from typing import Final, final

from nirpy.formats.msl.bindings import Bindings
from nirpy.formats.msl.constants import Constants
from nirpy.formats.msl.handles import Handle
from nirpy.formats.msl.names import Namer
from nirpy.formats.msl.options import MslOptions
from nirpy.formats.msl.places import Memory, Place, zero_value
from nirpy.formats.msl.schedule import Schedule, Shape
from nirpy.formats.msl.storage import BUFFER_SPACES, Storage, address_space
from nirpy.formats.msl.syntax import (
    SIMPLE,
    UNARY,
    Expr,
    Line,
    is_address,
    refuse,
    reinterpret,
    value_type,
)
from nirpy.formats.msl.usage import Usage
from nirpy.ir import types
from nirpy.ir.instructions import Instr, Intrinsic
from nirpy.ir.shader import EntryPoint, Function, Shader
from nirpy.ir.specialization import Specialization
from nirpy.ir.types import B1, POINTER, U32, U64, UINT, VECTOR, Type
from nirpy.ir.values import MODULE_KINDS, Value, Variable

_U32X3: Final = types.resized(U32, 3)
_VERTEX: Final = ("vertex",)
_FRAGMENT: Final = ("fragment",)
_COMPUTE: Final = ("compute",)

# For each built-in input: its attribute, the type that Metal gives it, and its stages.
BUILTIN_INPUTS: Final[dict[str, tuple[str, Type, tuple[str, ...]]]] = {
    "VertexIndex": ("vertex_id", U32, _VERTEX),
    "InstanceIndex": ("instance_id", U32, _VERTEX),
    "BaseVertex": ("base_vertex", U32, _VERTEX),
    "BaseInstance": ("base_instance", U32, _VERTEX),
    "FragCoord": ("position", types.resized(types.F32, 4), _FRAGMENT),
    "FrontFacing": ("front_facing", B1, _FRAGMENT),
    "PointCoord": ("point_coord", types.resized(types.F32, 2), _FRAGMENT),
    "SampleId": ("sample_id", U32, _FRAGMENT),
    "SampleMask": ("sample_mask", U32, _FRAGMENT),
    "PrimitiveId": ("primitive_id", U32, _FRAGMENT),
    "Layer": ("render_target_array_index", U32, _FRAGMENT),
    "ViewportIndex": ("viewport_array_index", U32, _FRAGMENT),
    "GlobalInvocationId": ("thread_position_in_grid", _U32X3, _COMPUTE),
    "LocalInvocationId": ("thread_position_in_threadgroup", _U32X3, _COMPUTE),
    "LocalInvocationIndex": ("thread_index_in_threadgroup", U32, _COMPUTE),
    "WorkgroupId": ("threadgroup_position_in_grid", _U32X3, _COMPUTE),
    "NumWorkgroups": ("threadgroups_per_grid", _U32X3, _COMPUTE),
    "WorkgroupSize": ("threads_per_threadgroup", _U32X3, _COMPUTE),
    "SubgroupId": ("simdgroup_index_in_threadgroup", U32, _COMPUTE),
    "NumSubgroups": ("simdgroups_per_threadgroup", U32, _COMPUTE),
    "SubgroupSize": ("threads_per_simdgroup", U32, _COMPUTE + _FRAGMENT),
    "SubgroupLocalInvocationId": ("thread_index_in_simdgroup", U32, _COMPUTE + _FRAGMENT),
}


@final
class Module:
    def __init__(self, shader: Shader, entries: list[EntryPoint], options: MslOptions) -> None:
        self.shader = shader
        self.options = options
        self.names = Namer()
        self.definitions: list[str] = []
        self.constants = Constants(self.names, self.definitions)
        self.table = self.constants.table
        # Without entry points, the output is the functions that other MSL may call.
        self.library = [f for f in shader.functions if f.exported and not shader.entry_points]
        roots = [entry.function for entry in entries] + self.library
        self.usage = Usage(shader, roots)
        self.bindings = Bindings(
            shader, entries, [self.usage.needs[root] for root in roots], options
        )
        self.specialization = Specialization(shader)
        self.function_names: dict[Function, str] = {}
        self.function_builtins: dict[Function, list[str]] = {}
        # The struct of each argument buffer, and the member for each of its ids.
        self.argument_structs: dict[int, tuple[str, dict[int, str]]] = {}


@final
class Emitter:
    """Knows the text of each value written so far, and collects statements."""

    def __init__(self, module: Module, function: Function) -> None:
        self.module = module
        self.function = function
        self.table = module.table
        self.needs = module.usage.needs[function]
        self.names = Namer(module.names)
        self.memory = Memory(self.table, self.names)
        self.shape = Shape(function)
        self.schedule = Schedule(function, self.shape)
        self.values: dict[Value, Expr] = {}
        self.places: dict[Value | Variable, Place] = {}
        self.handles: dict[Value | Variable, Handle] = {}
        self.texels: dict[Value, Intrinsic] = {}  # the `image_texel_pointer` behind a deref
        # The parts of each input that is read at a chosen point: the way to each, and its member.
        self.interpolants: dict[Variable, list[tuple[str, str]]] = {}
        self.hoisted: list[Line] = []
        self.builtins: dict[str, Expr] = {}
        self.sizes = self.names.claim("buffer_sizes") if self.needs.measured else ""
        self.entry: EntryPoint | None = None
        self.epilogue = ["return;"]

    def emit(self, *lines: Line) -> None:
        self.memory.lines.extend(lines)

    def take_lines(self, following: list[Line] | None = None) -> list[Line]:
        """The statements so far. Later ones go into `following`, or a new list."""
        lines = self.memory.lines
        self.memory.lines = [] if following is None else following
        return lines

    # Reading values

    def expr(self, value: Value) -> Expr:
        found = self.values.get(value)
        if found is not None:
            return found
        if value.kind & MODULE_KINDS:
            return self.module.constants.expr(value)
        place = self.places.get(value)
        if place is None:
            refuse("a texture or sampler that is kept in a variable or chosen at run time")
        if is_address(value.type):
            return Expr(f"reinterpret_cast<ulong>({place.address()})", U64)
        storage = self.table.pointee(value.type)
        space = address_space(value.type.space.modes)
        return Expr(self.viewed(place, storage, space).address(), value.type, UNARY)

    def typed(self, value: Value, type: Type) -> Expr:
        """The value as it must be to stand where `type` is declared."""
        return reinterpret(self.expr(value), value_type(type).base)

    def unsigned(self, value: Value) -> Expr:
        return reinterpret(self.expr(value), UINT)

    def zero(self, type: Type) -> Expr:
        return zero_value(self.table, type)

    def place(self, pointer: Value) -> Place:
        found = self.places.get(pointer)
        return found if found is not None else self.pointed_at(self.expr(pointer), pointer.type)

    def pointed_at(self, address: Expr, pointer: Type) -> Place:
        storage = self.table.pointee(pointer)
        space = address_space(pointer.space.modes)
        if is_address(pointer):
            number = reinterpret(address, UINT).text
            address = Expr(f"reinterpret_cast<device {storage.name}*>({number})", pointer)
        elif address.type.kind != POINTER:
            refuse(f"a cast of an integer to a pointer into {space} memory")
        text = address.within(UNARY - 1)
        return Place(text if storage.is_unsized else f"(*{text})", storage, space)

    def viewed(self, place: Place, storage: Storage, space: str) -> Place:
        """The same bytes as another type, which must not claim more alignment."""
        if (place.storage.name, place.space) == (storage.name, space) and not place.column:
            return place
        if storage.align > place.storage.align and space in BUFFER_SPACES:
            refuse(f"a pointer to a {storage.type!r} that is not aligned for it")
        return self.cast(place, storage, space)

    def cast(self, place: Place, storage: Storage, space: str) -> Place:
        text = f"({space} {storage.name}*){place.address()}"
        made = place.inner(f"({text})" if storage.is_unsized else f"(*{text})", storage)
        made.space, made.bytes = space, place.bytes
        return made

    def handle(self, value: Value | None) -> Handle:
        found = None if value is None else self.handles.get(value)
        return found or refuse(
            "a texture or sampler that is kept in a variable or chosen at run time"
        )

    def builtin(self, name: str) -> Expr:
        """A built-in input, which becomes a parameter of this function and of its callers."""
        found = self.builtins.get(name)
        if found is None:
            attribute, type, _ = BUILTIN_INPUTS[name]
            wish = attribute.replace("simdgroup_index", "index_of_simdgroup")
            found = self.builtins[name] = Expr(self.names.claim(wish), type, SIMPLE)
        return found

    # Making values

    def named(self, expr: Expr) -> Expr:
        """The expression in a form that is cheap to repeat."""
        return expr if expr.precedence == SIMPLE or expr.lanes else self.snapshot(expr)

    def snapshot(self, expr: Expr) -> Expr:
        name = self.names.claim("t")
        self.emit(f"{self.table.name(expr.type)} {name} = {expr.text};")
        return Expr(name, expr.type, SIMPLE)

    def define(self, instr: Instr, expr: Expr) -> None:
        if not self.schedule.is_inline[instr.order]:
            self.declare(instr, expr)
        elif instr.type.kind == VECTOR and expr.type.kind != VECTOR:
            refuse("a cast of a logical pointer to an integer")
        else:
            self.values[instr] = expr

    def declare(self, instr: Instr, initial: Expr | None = None) -> Expr:
        """Give the instruction's result a variable."""
        type = value_type(instr.type)
        name = self.names.claim(instr.name)
        declaration = f"{self.table.name(type)} {name}"
        text = "" if initial is None else reinterpret(initial, type.base).text
        if self.schedule.is_hoisted[instr.order]:
            self.hoisted.append(f"{declaration} = {{}};")
            if text:
                self.emit(f"{name} = {text};")
        else:
            self.emit(f"{declaration} = {text};" if text else f"{declaration};")
        made = self.values[instr] = Expr(name, type, SIMPLE)
        return made

    def perform(self, instr: Instr, expr: Expr) -> None:
        """Define a value that has a side effect, and may be unused."""
        if self.schedule.user[instr.order] is None:
            self.emit(f"{expr.origin.text if expr.origin else expr.text};")
        else:
            self.define(instr, expr)
