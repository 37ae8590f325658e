"""The sources of a texture operation by role."""

from __future__ import annotations

from typing import Final

from nirpy.ir import Const, Intrinsic, Type, Value, types
from nirpy.ir.types import ARRAY, POINTER

COORDINATE_LANES: Final = {
    "1D": 1,
    "Buffer": 1,
    "2D": 2,
    "Rect": 2,
    "SubpassData": 2,
    "3D": 3,
    "Cube": 3,
}
_TEXEL_OPS: Final = ("txf", "txf_ms", "image_load", "image_store")
LEVEL_ROLES: Final = ("lod", "bias", "min_lod", "ddx", "ddy")


def texture_sources(instr: Intrinsic) -> dict[str, Value]:
    """Empty for any other intrinsic. Handles and derefs alike are `texture` and `sampler`."""
    return {
        role.removesuffix("_handle").removesuffix("_deref"): src
        for role, src in zip(instr.roles, instr.srcs)
    }


def is_projective(instr: Intrinsic) -> bool:
    return "projector" in instr.roles or instr.op.name in ("tex_proj", "txl_proj")


def innermost(type: Type) -> Type:
    """What is left of a type behind pointers and arrays."""
    while type.kind in (POINTER, ARRAY):
        type = type.element
    return type


def has_1d_level(instr: Intrinsic) -> bool:
    """Does it choose a level of a 1D texture, other than by a constant zero?"""
    sources = texture_sources(instr)
    shape = innermost(sources["texture"].type).shape if "texture" in sources else None
    if shape is None or shape.dim != "1D":
        return False
    level = sources.get("lod")
    if isinstance(level, Const) and not any(level.lanes):
        del sources["lod"]
    return any(role in sources for role in LEVEL_ROLES)


def has_signed_coordinate(instr: Intrinsic) -> bool:
    """Does it name a texel by anything but one coordinate of 32-bit unsigned lanes?"""
    coordinate = instr.src_for("coord")
    if coordinate is None or instr.op.name not in _TEXEL_OPS:
        return False
    return "offset" in instr.roles or coordinate.type.element is not types.U32
