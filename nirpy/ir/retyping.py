"""Passes an address's mode and layout on to what is derived from it."""

from __future__ import annotations

from nirpy.ir.builder import Builder
from nirpy.ir.instructions import DEREF_CAST, DEREF_PTR_AS_ARRAY, DEREF_STRUCT, Deref, Intrinsic
from nirpy.ir.ops.known import COPY_LOGICAL, LOAD_DEREF, STORE_DEREF
from nirpy.ir.types import Type, compatible, pointer, same_structure
from nirpy.ir.values import Value


def inherit_types(builder: Builder, address: Value) -> None:
    """`address` has taken the place of one to the same structure in another mode or layout."""
    pending = [address]
    while pending:
        parent = pending.pop()
        for user in parent.users():
            if isinstance(user, Deref):
                user.type = _type_after(parent.type, user)
                user.touch()
                pending.append(user)
            elif isinstance(user, Intrinsic) and user.srcs[0] is parent:
                _convert_access(builder, user, parent.type.element.value)


def _type_after(outer: Type, step: Deref) -> Type:
    pointee = outer.element
    if step.step == DEREF_STRUCT:
        pointee = pointee.members[step.member].type
    elif step.step == DEREF_CAST:
        pointee = pointee if same_structure(pointee, step.pointee) else step.pointee
    elif step.step != DEREF_PTR_AS_ARRAY:
        pointee = pointee.element
    return pointer(pointee, outer.space, step.type.stride)


def _convert_access(builder: Builder, access: Intrinsic, stored: Type) -> None:
    builder.move_before(access)
    if access.op is STORE_DEREF and not compatible(access.srcs[1].type, stored):
        access.set_src(1, builder.alu(COPY_LOGICAL, stored, [access.srcs[1]]))
    elif access.op is LOAD_DEREF and not compatible(access.type, stored):
        load = builder.load(access.deref(), access.access)
        access.replace_with(builder.alu(COPY_LOGICAL, access.type, [load]))
