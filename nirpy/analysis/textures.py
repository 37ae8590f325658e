"""The sources of a texture operation by role, also where the IR only carries the operation."""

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

_SAMPLES: Final = {
    f"Sample{projective}{compared}{level}Lod": ("coord", "comparator")[: 1 + bool(compared)]
    for projective in ("", "Proj")
    for compared in ("", "Dref")
    for level in ("Implicit", "Explicit")
}
# The roles of the operands between the image and the mask of optional ones.
CARRIED_TEXTURE_OPS: Final[dict[str, tuple[str, ...]]] = {
    **{f"spv.OpImage{name}": roles for name, roles in _SAMPLES.items() if "Proj" in name},
    **{f"spv.OpImageSparse{name}": roles for name, roles in _SAMPLES.items() if "Proj" not in name},
    "spv.OpImageSparseFetch": ("coord",),
    "spv.OpImageSparseRead": ("coord",),
    "spv.OpImageSparseGather": ("coord", "component"),
    "spv.OpImageSparseDrefGather": ("coord", "comparator"),
    "spv.OpImageGather": ("coord", "component"),
    "spv.OpImageDrefGather": ("coord", "comparator"),
    "spv.OpImageRead": ("coord",),
    "spv.OpImageWrite": ("coord", "value"),
}
_OPTIONAL: Final = (
    (0x1, "bias"),
    (0x2, "lod"),
    (0x4, "ddx"),
    (0x4, "ddy"),
    (0x18, "offset"),
    (0x20, "offsets"),
    (0x40, "ms_index"),
    (0x80, "min_lod"),
    (0x100, "available_scope"),
    (0x200, "visible_scope"),
    (0x10000, "offsets"),
)


def texture_sources(instr: Intrinsic) -> dict[str, Value]:
    """Empty for any other intrinsic. Handles and derefs alike are `texture` and `sampler`."""
    roles = [role.removesuffix("_handle").removesuffix("_deref") for role in instr.roles]
    fixed = CARRIED_TEXTURE_OPS.get(instr.op.name)
    if fixed is not None:
        mask = sum([operand for operand in instr.operands if isinstance(operand, int)])
        roles = ["texture", *fixed, *[role for bit, role in _OPTIONAL if mask & bit]]
    return dict(zip(roles, instr.srcs))


def is_projective(instr: Intrinsic) -> bool:
    name = instr.op.name
    return "projector" in instr.roles or ("Proj" in name and name in CARRIED_TEXTURE_OPS)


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
    return any([role in sources for role in LEVEL_ROLES])


def has_signed_coordinate(instr: Intrinsic) -> bool:
    """Does it name a texel by anything but one coordinate of 32-bit unsigned lanes?"""
    coordinate = instr.src_for("coord")
    if coordinate is None or instr.op.name not in _TEXEL_OPS:
        return False
    return "offset" in instr.roles or coordinate.type.element is not types.U32
