"""Turns Mesa's locations into the IR's: a number, or a SPIR-V built-in."""

from __future__ import annotations

import re
from typing import Final

from nirpy.ir import modes
from nirpy.ir.types import STRUCT, without_arrays
from nirpy.ir.values import Decoration, Variable

_BOUND_MODES: Final = modes.UNIFORM | modes.UBO | modes.SSBO | modes.IMAGE
_NUMBERED: Final = re.compile(
    "(?:VARYING_SLOT_VAR|VERT_ATTRIB_GENERIC|VARYING_SLOT_PATCH|FRAG_RESULT_DATA)?([0-9]{1,9})"
)
_BUILTINS: Final = {
    "VARYING_SLOT_PSIZ": "PointSize",
    "VARYING_SLOT_CLIP_DIST0": "ClipDistance",
    "VARYING_SLOT_CULL_DIST0": "CullDistance",
    "VARYING_SLOT_LAYER": "Layer",
    "VARYING_SLOT_VIEWPORT": "ViewportIndex",
    "VARYING_SLOT_PRIMITIVE_ID": "PrimitiveId",
    "VARYING_SLOT_PNTC": "PointCoord",
    "VARYING_SLOT_POS": "Position",
    "VARYING_SLOT_TESS_LEVEL_OUTER": "TessLevelOuter",
    "VARYING_SLOT_TESS_LEVEL_INNER": "TessLevelInner",
    "VARYING_SLOT_FACE": "FrontFacing",
    "VARYING_SLOT_PRIMITIVE_SHADING_RATE": "PrimitiveShadingRateKHR",
    "VARYING_SLOT_CULL_PRIMITIVE": "CullPrimitiveEXT",
    "FRAG_RESULT_STENCIL": "FragStencilRefEXT",
    "FRAG_RESULT_DEPTH": "FragDepth",
    "FRAG_RESULT_SAMPLE_MASK": "SampleMask",
    "SYSTEM_VALUE_FRAG_COORD": "FragCoord",
    "SYSTEM_VALUE_FRONT_FACE": "FrontFacing",
    "SYSTEM_VALUE_HELPER_INVOCATION": "HelperInvocation",
    "SYSTEM_VALUE_SAMPLE_ID": "SampleId",
    "SYSTEM_VALUE_VERTEX_ID": "VertexIndex",
    "SYSTEM_VALUE_INSTANCE_INDEX": "InstanceIndex",
    "SYSTEM_VALUE_INVOCATION_ID": "InvocationId",
    "SYSTEM_VALUE_GLOBAL_INVOCATION_ID": "GlobalInvocationId",
    "SYSTEM_VALUE_LOCAL_INVOCATION_ID": "LocalInvocationId",
    "SYSTEM_VALUE_LOCAL_INVOCATION_INDEX": "LocalInvocationIndex",
    "SYSTEM_VALUE_WORKGROUP_ID": "WorkgroupId",
    "SYSTEM_VALUE_NUM_WORKGROUPS": "NumWorkgroups",
    "SYSTEM_VALUE_WORKGROUP_SIZE": "WorkgroupSize",
    "SYSTEM_VALUE_GLOBAL_GROUP_SIZE": "GlobalSize",
    "SYSTEM_VALUE_BASE_GLOBAL_INVOCATION_ID": "GlobalOffset",
    "SYSTEM_VALUE_GLOBAL_INVOCATION_INDEX": "GlobalLinearId",
    "SYSTEM_VALUE_WORK_DIM": "WorkDim",
    "SYSTEM_VALUE_BASE_INSTANCE": "BaseInstance",
    "SYSTEM_VALUE_FIRST_VERTEX": "BaseVertex",
    "SYSTEM_VALUE_DRAW_ID": "DrawIndex",
    "SYSTEM_VALUE_VIEW_INDEX": "ViewIndex",
    "SYSTEM_VALUE_DEVICE_INDEX": "DeviceIndex",
    "SYSTEM_VALUE_PRIMITIVE_ID": "PrimitiveId",
    "SYSTEM_VALUE_VERTICES_IN": "PatchVertices",
    "SYSTEM_VALUE_TESS_COORD": "TessCoord",
    "SYSTEM_VALUE_TESS_LEVEL_OUTER": "TessLevelOuter",
    "SYSTEM_VALUE_TESS_LEVEL_INNER": "TessLevelInner",
    "SYSTEM_VALUE_POINT_COORD": "PointCoord",
    "SYSTEM_VALUE_LAYER_ID": "Layer",
    "SYSTEM_VALUE_SAMPLE_POS": "SamplePosition",
    "SYSTEM_VALUE_SAMPLE_MASK_IN": "SampleMask",
    "SYSTEM_VALUE_FRAG_SIZE": "FragSizeEXT",
    "SYSTEM_VALUE_FRAG_INVOCATION_COUNT": "FragInvocationCountEXT",
    "SYSTEM_VALUE_FRAG_SHADING_RATE": "ShadingRateKHR",
    "SYSTEM_VALUE_FULLY_COVERED": "FullyCoveredEXT",
    "SYSTEM_VALUE_NUM_SUBGROUPS": "NumSubgroups",
    "SYSTEM_VALUE_SUBGROUP_ID": "SubgroupId",
    "SYSTEM_VALUE_SUBGROUP_SIZE": "SubgroupSize",
    "SYSTEM_VALUE_SUBGROUP_INVOCATION": "SubgroupLocalInvocationId",
    "SYSTEM_VALUE_SUBGROUP_EQ_MASK": "SubgroupEqMask",
    "SYSTEM_VALUE_SUBGROUP_GE_MASK": "SubgroupGeMask",
    "SYSTEM_VALUE_SUBGROUP_GT_MASK": "SubgroupGtMask",
    "SYSTEM_VALUE_SUBGROUP_LE_MASK": "SubgroupLeMask",
    "SYSTEM_VALUE_SUBGROUP_LT_MASK": "SubgroupLtMask",
}
# Old dumps show no location for a system value, but GLSL and OpenCL reserve these names.
_RESERVED_NAMES: Final = {
    prefix + builtin.lower(): builtin
    for location, builtin in _BUILTINS.items()
    if location.startswith("SYSTEM")
    for prefix in ("gl_", "__spirv_builtin")
}


def apply_location(variable: Variable, location: str, driver_location: int, binding: int) -> None:
    """What has no field of its own is kept in a `MesaLocation` decoration."""
    slot, _, lanes = location.partition(".")
    numbered = _NUMBERED.fullmatch(slot)
    if variable.mode & _BOUND_MODES and (binding or not numbered):
        variable.binding = binding
    if numbered:
        variable.location = int(numbered[1])
        if lanes[:1] in ("y", "z", "w"):
            variable.decorations += (Decoration("Component", ("xyzw".index(lanes[0]),)),)
    # The members of a block have their own locations, and the block's means nothing.
    variable.builtin = (
        "" if without_arrays(variable.type).kind == STRUCT else _BUILTINS.get(slot, "")
    )
    if variable.builtin == "Position" and variable.mode == modes.SHADER_IN:
        variable.builtin = "FragCoord" if variable.type.components else "Position"
    if not slot and variable.mode == modes.SYSTEM:
        variable.builtin = _RESERVED_NAMES.get(variable.name.lower(), "")
    if driver_location or not (numbered or variable.builtin or slot in ("", "~0")):
        variable.decorations += (Decoration("MesaLocation", (slot, driver_location)),)
