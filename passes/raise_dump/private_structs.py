"""Closes the open structs of memory whose layout nobody can see."""

from __future__ import annotations

from nirpy.ir import Deref, Instr, Intrinsic, Shader, Type, types
from nirpy.ir.instructions import DEREF_CAST
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import PRIVATE_MODES, SHARED
from nirpy.ir.ops.known import COPY_DEREF
from nirpy.manager.protocol import Context

_UNSEEN = PRIVATE_MODES | SHARED


def close_private_structs(shader: Shader, context: Context) -> None:
    """A member that no deref names is never read, unless by a cast or a copy to other memory."""
    variables = shader.variables + [local for f in shader.functions for local in f.locals]
    variables = [v for v in variables if v.mode & _UNSEEN and layout_of(v.type).holds_open_struct]
    if not variables or any(variable.initializer is not None for variable in variables):
        return
    derefs = [
        deref
        for function in shader.functions
        for deref in function.derefs()
        if deref.modes & _UNSEEN and layout_of(deref.pointee).holds_open_struct
    ]
    for deref in derefs:
        if deref.step == DEREF_CAST or not all(_is_plain(user) for user in deref.users()):
            return
    if not context.rewrite("close the private structs"):
        return
    closed: dict[Type, Type] = {}
    for variable in variables:
        variable.type = _closed(variable.type, closed)
    for deref in derefs:
        deref.type = types.pointer(_closed(deref.pointee, closed), deref.type.space)
        deref.touch()


def _is_plain(user: Instr) -> bool:
    if isinstance(user, Deref):
        return user.step != DEREF_CAST
    is_copy = isinstance(user, Intrinsic) and user.op is COPY_DEREF
    return is_copy and not any(src.type.space.modes & ~_UNSEEN for src in user.srcs)


def _closed(type: Type, closed: dict[Type, Type]) -> Type:
    if type.kind == types.ARRAY:
        return types.array(_closed(type.element, closed), type.length, type.stride)
    if type.is_open and type not in closed:
        members = [types.Member(each.name, _closed(each.type, closed)) for each in type.members]
        closed[type] = types.struct(type.name, members)
    return closed.get(type, type)
