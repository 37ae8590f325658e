"""Turns Mesa's locations into the IR's: a number, or a SPIR-V built-in."""

from __future__ import annotations

import re
from typing import Final

from nirpy.ir import modes
from nirpy.ir.types import STRUCT, without_arrays
from nirpy.ir.values import Decoration, Variable

_BOUND_MODES: Final = modes.UNIFORM | modes.UBO | modes.SSBO | modes.IMAGE
_NUMBERED: Final = re.compile(
    "(?:VARYING_SLOT_VAR|VERT_ATTRIB_GENERIC|FRAG_RESULT_DATA)?([0-9]{1,9})"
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
