"""Hands a texture or image operation a 64-bit handle in place of a deref into a block."""

from __future__ import annotations

from nirpy.ir import Deref, Instr, Intrinsic, Type, Value
from nirpy.ir.ops.known import INTRINSICS
from nirpy.ir.types import SAMPLED_TEXTURE, SAMPLER, TEXTURE


def is_handle(type: Type) -> bool:
    return type.kind in (TEXTURE, SAMPLER, SAMPLED_TEXTURE)


def takes_handle_deref(user: Intrinsic, deref: Deref) -> bool:
    if not is_handle(deref.pointee):
        return False
    if user.op.name.startswith("image_deref_"):
        return _bindless_name(user) in INTRINSICS and user.srcs[0] is deref
    return _has_roles(user, deref, "_deref")


def takes_handle(user: Instr, handle: Value) -> bool:
    return isinstance(user, Intrinsic) and _has_roles(user, handle, "_handle")


def _has_roles(user: Intrinsic, value: Value, suffix: str) -> bool:
    roles = [role for role, src in zip(user.roles, user.srcs) if src is value]
    if user.operands:  # its format describes its sources, so they cannot change
        return False
    return bool(roles) and all(role in ("texture" + suffix, "sampler" + suffix) for role in roles)


def _bindless_name(user: Intrinsic) -> str:
    return user.op.name.replace("image_deref_", "bindless_image_")


def use_handle(user: Intrinsic, old: Value, handle: Value, type: Type, access: int) -> None:
    """A number has no type and no qualifiers, so the operation takes them over from `type`."""
    if user.op.name.startswith("image_deref_"):
        user.op = INTRINSICS[_bindless_name(user)]
    user.roles = tuple(
        [
            role.replace("_deref", "_handle") if src is old else role
            for role, src in zip(user.roles, user.srcs)
        ]
    )
    user.replace_src(old, handle)
    shape = type.shape
    if shape is None:
        return
    indices = user.indices.copy()
    indices["image_dim"] = shape.dim
    indices["image_array"] = "true" if shape.arrayed else "false"
    if shape.multisampled:
        indices["image_multisampled"] = "true"
    if shape.format != "Unknown":
        indices["format"] = shape.format
    user.indices = indices
    if type.kind == TEXTURE and shape.sampled != 1:
        user.access |= access
