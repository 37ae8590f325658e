"""Gives the derefs of a dump other types, from the root of each chain down."""

from __future__ import annotations

from typing import final

from nirpy.errors import InputError
from nirpy.formats.text.mesa.known_types import (
    KnownTypes,
    fits,
    members_named,
    spelled,
)
from nirpy.ir import types
from nirpy.ir.instructions import DEREF_CAST, DEREF_PTR_AS_ARRAY, DEREF_STRUCT, Deref
from nirpy.ir.shader import Shader
from nirpy.ir.values import Variable


@final
class Chains:
    """Where a shader's chains of derefs start."""

    def __init__(self, shader: Shader) -> None:
        self.of_variable: dict[Variable, list[Deref]] = {}
        self.casts: list[Deref] = []
        for function in shader.functions:
            for deref in function.derefs():
                if deref.variable is not None:
                    self.of_variable.setdefault(deref.variable, []).append(deref)
                elif deref.step == DEREF_CAST and not _keeps_view(deref):
                    self.casts.append(deref)

    def roots(self, variable: Variable) -> list[Deref]:
        return self.of_variable.get(variable, [])


def _keeps_view(cast: Deref) -> bool:
    parent = cast.parent
    return parent is not None and parent.pointee is cast.pointee


@final
class Retyping:
    """What the chains from `roots` would be if those pointed to `type`.

    Nothing changes until `apply`, so several types can be tried. `problem` says why one cannot be.
    """

    def __init__(self, known: KnownTypes, roots: list[Deref], type: types.Type) -> None:
        self.known = known
        self.type = type
        self.pointees: dict[Deref, types.Type] = dict.fromkeys(roots, type)
        self.members: dict[Deref, int] = {}
        self.problem: InputError | None = None
        self._follow(roots.copy())

    def _follow(self, pending: list[Deref]) -> None:
        # Not in `__init__`, where compiled code would take `problem` to be None for good.
        while pending and self.problem is None:
            parent = pending.pop()
            for user in parent.users():
                is_step = isinstance(user, Deref) and user.srcs[0] is parent
                if is_step and isinstance(user, Deref) and self._step(parent, user):
                    pending.append(user)

    def _step(self, parent: Deref, step: Deref) -> bool:
        outer = self.pointees[parent]
        if step.step == DEREF_CAST and not _keeps_view(step):
            return False
        if step.step in (DEREF_CAST, DEREF_PTR_AS_ARRAY):
            self.pointees[step] = outer
        elif step.step != DEREF_STRUCT:
            if parent.pointee.element is not step.pointee:
                return False  # mending puts a cast here
            self.pointees[step] = outer.element
        elif parent.pointee.kind != types.STRUCT:
            return False
        else:
            return self._member(outer, parent.pointee.members[step.member].name, step)
        return True

    def _member(self, owner: types.Type, name: str, step: Deref) -> bool:
        named = members_named(owner, name)
        if not named or owner.members[named[0]].type.kind != types.OPAQUE:
            fitting = [index for index in named if fits(step.pointee, owner.members[index].type)]
        else:
            fitting = named
        if len(fitting) == 1:
            self.members[step], self.pointees[step] = fitting[0], owner.members[fitting[0]].type
            return True
        shown = [owner.members[index] for index in named] or owner.members[:12]
        listed = "; ".join([f"{spelled(m.type)} {m.name}".rstrip() for m in shown])
        self.problem = self.known.mismatch(
            f"the member `{spelled(step.pointee)} {name}`",
            f"`{listed}` in struct {owner.name}".rstrip(),
            step.line,
        )
        return False

    def apply(self) -> None:
        for deref, pointee in self.pointees.items():
            deref.type = types.pointer(pointee, deref.type.space, deref.type.stride)
        for deref, member in self.members.items():
            deref.member = member


def same_layout(one: types.Type, other: types.Type) -> bool:
    """Do two types have the same members, by name, type and place?"""
    if one is other:
        return True
    if one.kind != other.kind or one.stride != other.stride or one.packed != other.packed:
        return False
    if one.kind == types.POINTER:
        return one.space is other.space
    if one.kind == types.ARRAY:
        return one.length == other.length and same_layout(one.element, other.element)
    return (
        one.kind == types.STRUCT
        and len(one.members) == len(other.members)
        and all(
            [
                (a.name, a.offset) == (b.name, b.offset) and same_layout(a.type, b.type)
                for a, b in zip(one.members, other.members)
            ]
        )
    )
