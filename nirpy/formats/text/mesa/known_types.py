"""The definitions that a dump lacks, and the test of whether one fits what the dump shows."""

from __future__ import annotations

from typing import Final, final

from nirpy.errors import InputError
from nirpy.formats.text.type_names import builtin_name, texture_name
from nirpy.ir import types
from nirpy.ir.modes import GLOBAL
from nirpy.ir.shader import Shader
from nirpy.ir.types import ARRAY, MATRIX, OPAQUE, POINTER, STRUCT, UNSIZED, VECTOR, Type
from nirpy.ir.values import Decoration

# What Mesa calls a struct or a block that has no name.
_NAMELESS: Final = ("", "struct", "block")


@final
class KnownTypes:
    """A module that dumps came from, or NIR text with structs and perhaps variables in it."""

    def __init__(self, shader: Shader, name: str, structs: list[Type] | None = None) -> None:
        if shader.declarations:  # Mesa has fixed the specialization constants
            from nirpy.ir.clone import clone_shader
            from nirpy.ir.freezing import freeze_constants

            shader = clone_shader(shader)
            freeze_constants(shader, {}, True)
        self.shader = shader
        self.name = name
        self.is_module = bool(shader.entry_points)
        used = _types_in(shader, structs or [])
        self.structs = [type for type in used if type.kind == STRUCT and not type.is_open]
        self.targets = [t.element for t in used if t.kind == POINTER and t.space.modes == GLOBAL]

    def has_stage(self, stage: str) -> bool:
        stages = [entry.stage for entry in self.shader.entry_points]
        return not stages or stage in ("", "none") or stage in stages

    def mismatch(self, in_dump: str, here: str, line: int = 0) -> InputError:
        place = f"line {line}, column 1: " if line else ""
        return InputError(f"{place}the dump has {in_dump}, but {self.name} has {here}")


def _types_in(shader: Shader, defined: list[Type]) -> list[Type]:
    pending = defined + [variable.type for variable in shader.variables]
    for function in shader.functions:
        pending += [local.type for local in function.locals]
        pending += [param.type for param in function.params]
        pending += [instr.type for instr in function.instructions()]
    seen = dict.fromkeys(pending)
    pending = list(seen)
    while pending:
        type = pending.pop()
        for part in [type.element, *[member.type for member in type.members]]:
            if part not in seen:
                seen[part] = None
                pending.append(part)
    return list(seen)


def source_name(name: str) -> str:
    """A variable's name without the number that Mesa adds to tell it from another."""
    stem, mark, number = name.rpartition("@")
    return stem if mark and number.isdigit() else name


def plain_decorations(decorations: tuple[Decoration, ...]) -> tuple[Decoration, ...]:
    """Those that can leave their module, since they name none of its variables or values."""
    return tuple([d for d in decorations if all([isinstance(o, (int, str)) for o in d.operands])])


def names_agree(one: str, other: str) -> bool:
    return one == other or one in _NAMELESS or other in _NAMELESS


def fits(seen: Type, known: Type) -> bool:
    """Could Mesa have printed `known` as `seen`? The members of a struct are not looked at."""
    while seen.kind == ARRAY and known.kind == ARRAY:
        if seen.length != known.length:
            return False
        seen, known = seen.element, known.element
    if known.kind == POINTER:
        return seen.kind == VECTOR and seen.bit_size * seen.components in (32, 64)
    if known.kind == OPAQUE:
        return False
    if seen.shape is not None and known.shape is not None:
        one, other = seen.shape, known.shape
        return (one.dim, one.arrayed, one.multisampled) == (
            other.dim,
            other.arrayed,
            other.multisampled,
        )
    if seen.kind != known.kind:
        return False
    if seen.kind == STRUCT:
        return names_agree(seen.name, known.name)
    if seen.kind == MATRIX and seen.stride:
        return seen is known
    # A kernel's integers have no sign, and Mesa takes its own view of them.
    return seen.value is known.value or (
        seen.kind == VECTOR
        and types.compatible(seen, known)
        and types.FLOAT not in (seen.base, known.base)
    )


def members_named(owner: Type, name: str) -> list[int]:
    """The members that a deref may mean. Mesa calls one without a name `field<N>`."""
    found = [index for index, member in enumerate(owner.members) if member.name == name]
    number = name.removeprefix("field")
    if found or number == name or not number.isdecimal() or len(number) > 9:
        return found
    return [int(number)] if int(number) < len(owner.members) else []


def spelled(type: Type) -> str:
    """A type as a dump would show it."""
    sizes = ""
    while type.kind == ARRAY:
        sizes += "[]" if type.length == UNSIZED else f"[{type.length}]"
        type = type.element
    if type.kind in (VECTOR, MATRIX):
        return builtin_name(type) + sizes
    return (repr(type) if type.shape is None else texture_name(type, type.shape)) + sizes


def around(seen: Type, inner: Type) -> Type:
    """The arrays of `seen` around another type."""
    if seen.kind != ARRAY:
        return inner
    return types.array(around(seen.element, inner), seen.length, seen.stride)
