"""Functions, entry points and the shader that holds them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final, final

from nirpy.arguments import Mistaken, plain, wrong
from nirpy.ir.control import Body, Listing
from nirpy.ir.instructions import Deref, Instr
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import FUNCTION_TEMP, GLOBAL
from nirpy.ir.types import FLOAT, POINTER, U32, VECTOR, VOID_TYPE, Type, checked, space
from nirpy.ir.values import Const, Declaration, Decoration, Param, Undef, Value, Variable

if TYPE_CHECKING:
    from nirpy.machine import Small

# Mesa's stage names, in lower case.
STAGES: Final = (
    "vertex",
    "tess_ctrl",
    "tess_eval",
    "geometry",
    "fragment",
    "compute",
    "task",
    "mesh",
    "raygen",
    "any_hit",
    "closest_hit",
    "miss",
    "intersection",
    "callable",
    "kernel",
    "none",
)
_NOTEBOOK_LINES: Final = 2000

# Every header that Mesa prints has one of these.
_DUMP_KEYS: Final = ("name", "inputs", "source_sha1", "source_blake3")


@final
class Target:
    """What the shader's consumer accepts. No pass creates anything else."""

    def __init__(self) -> None:
        self.casts = True  # pointer casts, and phis and selects of pointers, in any mode
        self.natural_layout = True  # memory outside blocks really has OpenCL's layout
        self.pointer_bits = 32  # of a new local's address
        self.int_sizes: tuple[int, ...] = (8, 16, 32, 64)  # for arithmetic, not storage alone
        self.float_sizes: tuple[int, ...] = (16, 32, 64)
        self.max_components = 16
        self.default_rounding = True  # floats round to nearest even

    def limit_to_vulkan(self) -> None:
        """Keep to what every Vulkan device has."""
        self.casts = self.natural_layout = False
        self.int_sizes = self.float_sizes = (32,)
        self.max_components = 4

    def computes_with(self, type: Type) -> bool:
        """May a value of this type be taken apart, put together or merged by a phi?"""
        if type.kind == VECTOR:
            sizes = self.float_sizes if type.base == FLOAT else self.int_sizes
            return type.bit_size in (1, 32) or type.bit_size in sizes
        if type.kind == POINTER:
            return self.casts or type.space.modes == GLOBAL
        if not type.is_aggregate:
            return False
        return all(self.computes_with(leaf) for leaf in layout_of(type).leaf_types)

    def copy(self) -> Target:
        twin = Target()
        twin.casts, twin.natural_layout = self.casts, self.natural_layout
        twin.pointer_bits, twin.max_components = self.pointer_bits, self.max_components
        twin.int_sizes, twin.float_sizes = self.int_sizes, self.float_sizes
        twin.default_rounding = self.default_rounding
        return twin


@final
class Function:
    """A function. One with an empty body is only declared, and may do anything when called."""

    def __init__(self, shader: Shader, name: str, return_type: Type = VOID_TYPE) -> None:
        self.shader = shader
        self.name = name
        self.return_type = return_type
        self.params: list[Param] = []
        self.locals: list[Variable] = []
        self.exported = False  # callable from outside the shader
        self.dont_inline = False
        self.decorations: tuple[Decoration, ...] = ()
        self.edits: Small = 0  # grows with every change
        self.listing: Listing | None = None
        self.body = Body(self, None)

    def __repr__(self) -> str:
        from nirpy.ir.reprs import function_repr

        return function_repr(self)

    @property
    def is_defined(self) -> bool:
        return self.body.first is not None

    def instructions(self) -> list[Instr]:
        """All instructions in program order, each with its `order` set. Do not edit the list.

        It is a snapshot, so a pass may edit the function while looping over it; an instruction
        removed meanwhile has no `body`.
        """
        return self._listed().instructions

    def derefs(self) -> list[Deref]:
        """The derefs among `instructions()`."""
        return self._listed().derefs

    def actions(self) -> list[Instr]:
        """The intrinsics, calls, constructs, jumps and exits among `instructions()`."""
        return self._listed().actions

    def _listed(self) -> Listing:
        listing = self.listing
        if listing is None:
            listing = self.listing = Listing(self.body)
        return listing

    def add_param(self, type: Type, name: str = "") -> Param:
        param = Param(type)
        param.name, param.serial = name, self.shader.new_serial()
        self.params.append(param)
        return param

    def add_local(self, name: str, type: Type) -> Variable:
        variable = Variable(name, type, space(FUNCTION_TEMP, self.shader.target.pointer_bits))
        self.locals.append(variable)
        return variable


@final
class EntryPoint:
    def __init__(self, name: str, stage: str, function: Function) -> None:
        self.name = name
        self.stage = stage
        self.function = function
        self.interface: list[Variable] = []  # as declared; a writer adds what else is used
        self.workgroup_size: tuple[int, ...] = ()  # empty if not fixed by literals
        self.modes: list[Decoration] = []  # other execution modes, by their SPIR-V names

    def __repr__(self) -> str:
        return f"<EntryPoint {self.stage} {self.name}>"


@final
class Shader:
    """A module: any number of entry points over shared variables and functions."""

    def __init__(self) -> None:
        self.target = Target()
        self.entry_points: list[EntryPoint] = []
        self.variables: list[Variable] = []
        self.functions: list[Function] = []
        self.declarations: list[Declaration] = []
        self.info: dict[str, str] = {}  # the header of a Mesa dump
        self.preamble: list[Decoration] = []  # SPIR-V's version, capabilities and the like
        self.notes: list[str] = []  # what a reader assumed or dropped, for the user
        self.spirv = b""  # the module that it was read from, for the places in messages
        self.last_serial = 0
        self.pool: dict[object, Value] = {}
        self.analyses: dict[object, Any] | None = None  # see `analysis.cache`

    def __repr__(self) -> str:
        from nirpy.ir.reprs import shader_repr

        return shader_repr(self)

    def __str__(self) -> str:
        """Its NIR text. The printer lies above the IR, so it is found only now."""
        from importlib import import_module

        return str(import_module("nirpy").dumps(self))

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        from html import escape

        lines = str(self).split("\n")
        if len(lines) > _NOTEBOOK_LINES:
            lines[_NOTEBOOK_LINES:] = ["// and so on: print(shader) shows all"]
        return "<pre>" + escape("\n".join(lines)) + "</pre>"

    @property
    def is_dump(self) -> bool:
        """Did Mesa print it? It then has Mesa's forms for resources, images and arguments."""
        return any(key in self.info for key in _DUMP_KEYS)

    def instructions(self) -> list[Instr]:
        """Those of all the functions, in order."""
        return [instr for function in self.functions for instr in function.instructions()]

    def all_variables(self) -> list[Variable]:
        """The module's, and then the locals of each function."""
        return self.variables + [local for function in self.functions for local in function.locals]

    def instruction_count(self) -> int:
        return sum([len(function.instructions()) for function in self.functions])

    def new_serial(self) -> int:
        self.last_serial += 1
        return self.last_serial

    def add_function(self, name: str, return_type: Type = VOID_TYPE) -> Function:
        function = Function(self, name, return_type)
        self.functions.append(function)
        return function

    def add_declaration(self, declaration: Declaration) -> Declaration:
        declaration.serial = self.new_serial()
        self.declarations.append(declaration)
        return declaration

    def constant(self, type: Type | Mistaken, lanes: tuple[int, ...] | Mistaken) -> Const:
        """A vector or pointer constant, from the unsigned bits of each lane."""
        type = checked(type, "the first argument of constant")
        if not isinstance(lanes, tuple):
            raise wrong("the lanes of a constant", "a tuple of each lane's bits", lanes)
        given: tuple[object, ...] = lanes
        for lane in given:
            _check_lane(lane)
        return self._intern(type, lanes, ())

    def integer(self, number: int | Mistaken, type: Type | Mistaken = U32) -> Const:
        """`number`, wrapped to the type's width, in every lane."""
        type = checked(type, "the second argument of integer")
        bits = number if isinstance(number, int) else _check_lane(plain(number))
        return self._intern(type, (bits & ((1 << type.bit_size) - 1),) * type.components, ())

    def aggregate(self, type: Type, parts: tuple[Value, ...]) -> Const:
        return self._intern(type, (), parts)

    def zero(self, type: Type | Mistaken) -> Const:
        type = checked(type, "the argument of zero")
        return self._intern(type, (0,) * type.components, ())

    def undef(self, type: Type | Mistaken) -> Value:
        type = checked(type, "the argument of undef")
        found = self.pool.get(type)
        if found is None:
            found = self.pool[type] = Undef(type)
            found.serial = self.new_serial()
        return found

    def constant_part(self, whole: Value, index: int) -> Value:
        """One part of an aggregate that is a Const or an Undef."""
        type = whole.type.part(index).value
        if not isinstance(whole, Const):
            return self.undef(type)
        return whole.parts[index] if whole.parts else self.zero(type)

    def _intern(self, type: Type, lanes: tuple[int, ...], parts: tuple[Value, ...]) -> Const:
        key: object = (type, lanes or parts)
        found = self.pool.get(key)
        if isinstance(found, Const):
            return found
        made = Const(type, lanes, parts)
        made.serial = self.new_serial()
        self.pool[key] = made
        return made


def _check_lane(lane: object) -> int:
    if not isinstance(lane, int):
        advice = "nirpy.ir.numbers.float_to_bits gives the bits of a float"
        raise wrong("a lane of a constant", "a Python integer", lane, advice)
    return lane
