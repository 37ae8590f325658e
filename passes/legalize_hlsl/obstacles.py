"""Finds what a Vulkan driver would refuse."""

from __future__ import annotations

from typing import Final, final

from nirpy.ir import (
    Alu,
    Call,
    Deref,
    Function,
    Instr,
    Intrinsic,
    Phi,
    Shader,
    Type,
    Value,
    Variable,
    modes,
)
from nirpy.ir.instructions import DEREF_CAST, DEREF_VAR
from nirpy.ir.ops.known import COPY_LOGICAL, INTRINSICS, LOAD_DEREF
from nirpy.ir.types import ARRAY, OPAQUE, POINTER, STRUCT, UNSIZED, VECTOR, without_arrays
from nirpy.ir.values import MODULE_KINDS

# Each interpolation of a value, and that of an input which must take its place.
INTERPOLATIONS: Final = {
    INTRINSICS[f"interp_at_{where}"]: INTRINSICS[f"interp_deref_at_{where}"]
    for where in ("centroid", "sample", "offset")
}
_LOGICAL_MODES: Final = modes.ALL_MODES & ~(modes.GLOBAL | modes.OTHER)
_NEVER_PASSED: Final = modes.BLOCK_MODES | modes.SHADER_IN | modes.SHADER_OUT
_PASSED_WHOLE: Final = modes.PRIVATE_MODES | modes.SHARED
_CONST_OFFSETS: Final = 0x20  # in the operand mask that a gather with four offsets keeps

_CHOSEN: Final = "a resource is chosen at run time; use each one in its own branch"
_STORED: Final = "a variable that holds resources is indexed at run time, or cannot be removed"
_NESTED: Final = "a global struct holds resources, which need a binding each"
_PASSED: Final = "a resource or an address is passed to a function that cannot be inlined"
_OFFSET: Final = "a texel offset is not a constant"
_INTERPOLATED: Final = "what is interpolated is not an input of the shader"


@final
class Obstacle:
    """`instr` is invalid, and might not be if more were known of the `causes`."""

    def __init__(self, instr: Instr, why: str, causes: list[Value]) -> None:
        self.instr = instr
        self.why = why
        self.causes = causes


@final
class Legality:
    """The rules for one module, which its capabilities and its language relax."""

    def __init__(self, shader: Shader, is_hlsl: bool = False) -> None:
        self.shader = shader
        facts = [(fact.name, fact.operands[0]) for fact in shader.preamble if fact.operands]
        has = {value for name, value in facts if name == "Capability"}
        languages = {value for name, value in facts if name == "Source"}
        self.applies = bool(has) and "Kernel" not in has and not shader.target.casts
        self.is_library = "Linkage" in has
        # Other languages have an extension for it, which leaves no trace in the module.
        self.has_variable_offsets = bool(languages - {"HLSL", "Unknown"})
        self.is_hlsl = "HLSL" in languages or (is_hlsl and not self.has_variable_offsets)
        self.has_handle_values = "BindlessTextureNV" in has
        self.variable_pointers = 0
        if "VariablePointers" in has:
            self.variable_pointers = modes.SSBO | modes.SHARED
        elif "VariablePointersStorageBuffer" in has:
            self.variable_pointers = modes.SSBO
        self.known: dict[Type, bool] = {}

    def holds_resource(self, type: Type) -> bool:
        """Is there anything in the type that no variable, phi or select may hold?"""
        if type.kind == VECTOR:
            return False
        found = self.known.get(type)
        if found is None:
            found = self.known[type] = self._holds_resource(type)
        return found

    def _holds_resource(self, type: Type) -> bool:
        if type.kind == STRUCT:
            return any([self.holds_resource(member.type) for member in type.members])
        if type.kind == ARRAY:
            return type.length == UNSIZED or self.holds_resource(type.element)
        if type.kind == POINTER:
            return bool(type.space.modes & _LOGICAL_MODES) and not self._may_vary(type)
        if type.kind == OPAQUE:
            return "AccelerationStructure" in type.name
        return type.is_handle and not self.has_handle_values

    def _may_vary(self, pointer: Type) -> bool:
        space = pointer.space
        return bool(space.modes & self.variable_pointers) and space.storage != "Uniform"

    def is_surely_invalid(self, obstacle: Obstacle) -> bool:
        """A module that was stripped of its language may have variable offsets by right."""
        return not self.is_library and (self.is_hlsl or obstacle.why != _OFFSET)

    def nested_bindings(self) -> list[Variable]:
        """OpenGL allows arrays of arrays, so only HLSL's are known to be meant for Vulkan."""
        arrays = [v for v in self.shader.variables if v.binding >= 0 and v.type.kind == ARRAY]
        return [v for v in arrays if v.type.element.kind == ARRAY and self.is_hlsl]

    def obstacles(self) -> list[Obstacle]:
        found: list[Obstacle] = []
        for function in self.shader.functions:
            self._find_in(function, found)
        return found

    def _find_in(self, function: Function, found: list[Obstacle]) -> None:
        for instr in function.instructions():
            if isinstance(instr, Deref):
                self._check_address(instr, found)
            elif isinstance(instr, Intrinsic):
                self._check_intrinsic(instr, found)
            elif isinstance(instr, Call):
                if self._cannot_return(instr.type) or any(
                    [self._cannot_pass(src) for src in instr.srcs]
                ):
                    found.append(Obstacle(instr, _PASSED, []))
            elif instr.type.kind != VECTOR and self.is_made_of_resources(instr):
                found.append(Obstacle(instr, _CHOSEN, [instr]))

    def is_made_of_resources(self, instr: Instr) -> bool:
        if not isinstance(instr, (Alu, Phi)) or not self.holds_resource(instr.type):
            return False
        # Such a copy only says that a handle is not uniform.
        return not (isinstance(instr, Alu) and instr.op is COPY_LOGICAL and instr.type.is_handle)

    def _check_address(self, deref: Deref, found: list[Obstacle]) -> None:
        if deref.step == DEREF_VAR and deref.use_count and self.holds_resource(deref.pointee):
            if deref.modes & modes.PRIVATE_MODES:
                found.append(Obstacle(deref, _STORED, [deref]))
            elif self.is_hlsl and deref.modes == modes.UNIFORM and _is_struct(deref.pointee):
                found.append(Obstacle(deref, _NESTED, []))

    def _check_intrinsic(self, instr: Intrinsic, found: list[Obstacle]) -> None:
        if instr.op in INTERPOLATIONS:
            found.append(Obstacle(instr, _INTERPOLATED, instr.srcs[:1]))
        elif instr.roles:
            for src, role in zip(instr.srcs, instr.roles):
                if not src.kind & MODULE_KINDS and self._must_be_constant(instr, role):
                    found.append(Obstacle(instr, _OFFSET, [src]))
        elif self.is_hlsl and instr.op is LOAD_DEREF and self._is_whole_buffer(instr):
            found.append(Obstacle(instr, _STORED, []))

    def _is_whole_buffer(self, load: Intrinsic) -> bool:
        """glslang assigns a structured buffer by loading all of it."""
        return bool(load.deref().modes & modes.BLOCK_MODES) and self.holds_resource(load.type)

    def _must_be_constant(self, instr: Intrinsic, role: str) -> bool:
        if role == "offsets":
            return any(isinstance(m, int) and m & _CONST_OFFSETS != 0 for m in instr.operands)
        return role == "offset" and not self.has_variable_offsets and "tg4" not in instr.op.name

    def _cannot_return(self, type: Type) -> bool:
        return not type.is_handle and self.holds_resource(type)

    def _cannot_pass(self, argument: Value) -> bool:
        type = argument.type
        if type.kind != POINTER:
            return self._cannot_return(type)
        if self._may_vary(type):
            return False
        is_part = isinstance(argument, Deref) and argument.step not in (DEREF_VAR, DEREF_CAST)
        return bool(type.space.modes & (_NEVER_PASSED | (_PASSED_WHOLE if is_part else 0)))


def _is_struct(type: Type) -> bool:
    return without_arrays(type).kind == STRUCT
