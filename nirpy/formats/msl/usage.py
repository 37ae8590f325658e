"""What each function needs from outside, and how each texture is used.

Metal has no mutable globals and puts a texture's access and depth in its type, so both must be
known before anything is declared.
"""

from __future__ import annotations

from typing import Final, TypeAlias, final

from nirpy.analysis.calls import called_functions, callees_first, reached_from
from nirpy.formats.msl.texture_sources import texture_sources
from nirpy.ir import modes, types
from nirpy.ir.instructions import DEREF_STRUCT, Alu, Call, Deref, Instr, Intrinsic
from nirpy.ir.ops.known import LOAD_DEREF
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import ARRAY, POINTER, STRUCT, UNSIZED, Type
from nirpy.ir.values import Param, Value, Variable

Root: TypeAlias = Variable | Param

COMPARED: Final = 1
READ: Final = 2
WRITTEN: Final = 4
STORED: Final = 8  # written, and not by an atomic

_PASS_THROUGH: Final = ("combine_sampler", "texture_of", "image_texel_pointer")
_IMAGE_USES: Final = {
    **dict.fromkeys(("image_load", "spv.OpImageRead", "spv.OpImageSparseRead"), READ),
    **dict.fromkeys(("image_store", "spv.OpImageWrite"), WRITTEN | STORED),
    **dict.fromkeys(("image_fence", "image_texel_pointer"), READ | WRITTEN),
}


def root_of(value: Value) -> Root | None:
    """The variable or parameter that an address or a handle comes from."""
    while True:
        if isinstance(value, Param):
            return value
        if isinstance(value, Deref):
            if value.variable is not None:
                return value.variable
        elif not isinstance(value, Intrinsic) or not (
            value.op.name in _PASS_THROUGH
            or (value.op is LOAD_DEREF and value.deref().modes == modes.UNIFORM)
        ):
            return None
        value = value.srcs[0]


def texture_use(instr: Intrinsic) -> int:
    if (instr.roles or instr.operands) and "comparator" in texture_sources(instr):
        return COMPARED
    return _IMAGE_USES.get(instr.op.name, 0)


def used_texture(instr: Intrinsic) -> Value:
    return texture_sources(instr).get("texture") or instr.srcs[0]


def innermost(type: Type) -> Type:
    """What is left of a type behind pointers and arrays."""
    while type.kind in (POINTER, ARRAY):
        type = type.element
    return type


def is_handle(type: Type) -> bool:
    return innermost(type).kind in (types.TEXTURE, types.SAMPLER, types.SAMPLED_TEXTURE)


def ends_unsized(type: Type) -> bool:
    while type.kind == STRUCT and type.members:
        type = type.members[-1].type
    return type.kind == ARRAY and type.length == UNSIZED


@final
class TextureUses:
    """A texture and the parameters that it is passed to form one group, with one Metal type."""

    def __init__(self, functions: list[Function]) -> None:
        self.leaders: dict[Root, Root] = {}
        self.uses: dict[Root, int] = {}
        for function in functions:
            for instr in function.instructions():
                if isinstance(instr, Call):
                    for argument, param in zip(instr.srcs, instr.callee.params):
                        root = root_of(argument) if is_handle(param.type) else None
                        if root is not None:
                            self._join(root, param)
                elif isinstance(instr, Intrinsic):
                    self._note(instr)

    def group(self, root: Root) -> Root:
        leader = root
        while leader in self.leaders:
            leader = self.leaders[leader]
        while root is not leader:
            following = self.leaders[root]
            self.leaders[root] = leader
            root = following
        return leader

    def of(self, root: Root) -> int:
        return self.uses.get(self.group(root), 0)

    def _join(self, one: Root, other: Root) -> None:
        one, other = self.group(one), self.group(other)
        if one is not other:
            self.leaders[other] = one
            self.uses[one] = self.uses.get(one, 0) | self.uses.get(other, 0)

    def _note(self, instr: Intrinsic) -> None:
        use = texture_use(instr)
        root = root_of(used_texture(instr)) if use else None
        if root is not None:
            self.uses[self.group(root)] = self.of(root) | use


@final
class Needs:
    """What one function needs, with all that it calls."""

    def __init__(self) -> None:
        self.variables: dict[Variable, None] = {}
        self.measured: set[Variable] = set()  # buffers whose size it asks for
        self.is_exact = False

    def include(self, other: Needs) -> None:
        self.variables.update(other.variables)
        self.measured.update(other.measured)
        self.is_exact = self.is_exact or other.is_exact


@final
class Usage:
    def __init__(self, shader: Shader, entries: list[Function]) -> None:
        reached = set(reached_from(entries))
        self.functions = [function for function in callees_first(shader) if function in reached]
        self.called = called_functions(self.functions)
        self.textures = TextureUses(self.functions)
        self.members: dict[Variable, set[int]] = {}  # of input and output structs
        self.interpolated: set[Root | None] = set()  # inputs that are read at a chosen point
        self.tests_specials = False  # for NaN or infinity, which fast math would assume away
        self.needs: dict[Function, Needs] = {}
        for function in self.functions:
            needs = self.needs[function] = Needs()
            for instr in function.instructions():
                self._note(instr, needs)

    def _note(self, instr: Instr, needs: Needs) -> None:
        needs.is_exact = needs.is_exact or bool(instr.flags & modes.EXACT)
        measured: list[Value] = []
        if isinstance(instr, Deref):
            variable = instr.variable
            if variable is not None and variable.mode != modes.FUNCTION_TEMP and instr.use_count:
                needs.variables[variable] = None
                if variable.type.kind == STRUCT:
                    self._note_members(variable, instr)
        elif isinstance(instr, Alu) and instr.op.name in ("fisnan", "fisinf", "fisfinite"):
            self.tests_specials = True
        elif isinstance(instr, Call):
            needs.include(self.needs[instr.callee])
            measured = [
                src
                for src in instr.srcs
                if src.type.kind == POINTER and ends_unsized(src.type.element)
            ]
        elif isinstance(instr, Intrinsic) and instr.op.name == "deref_buffer_array_length":
            measured = instr.srcs
        elif isinstance(instr, Intrinsic) and instr.op.name.startswith("interp_deref_at_"):
            self.interpolated.add(root_of(instr.srcs[0]))
        for address in measured:
            root = root_of(address)
            if isinstance(root, Variable) and root.mode == modes.SSBO:
                needs.measured.add(root)

    def _note_members(self, variable: Variable, whole: Deref) -> None:
        if variable.mode in (modes.SHADER_IN, modes.SHADER_OUT):
            used = self.members.setdefault(variable, set())
            for user in whole.users():
                if isinstance(user, Deref) and user.step == DEREF_STRUCT:
                    used.add(user.member)
                else:
                    used.update(range(len(variable.type.members)))
