"""The built-in inputs and outputs of the stages."""

from __future__ import annotations

from typing import Final

# The type, and SPIR-V's name for each (built-in, stage, direction) that exists. One without a
# name is computed from others.
STAGE_BUILTINS: Final = {
    ("vertex_index", "vertex", "input"): ("u32", "VertexIndex"),
    ("instance_index", "vertex", "input"): ("u32", "InstanceIndex"),
    ("position", "vertex", "output"): ("vec4<f32>", "Position"),
    ("clip_distances", "vertex", "output"): ("array<f32, 1 to 8>", "ClipDistance"),
    ("position", "fragment", "input"): ("vec4<f32>", "FragCoord"),
    ("front_facing", "fragment", "input"): ("bool", "FrontFacing"),
    ("primitive_index", "fragment", "input"): ("u32", "PrimitiveId"),
    ("sample_index", "fragment", "input"): ("u32", "SampleId"),
    ("sample_mask", "fragment", "input"): ("u32", "SampleMask"),
    ("sample_mask", "fragment", "output"): ("u32", "SampleMask"),
    ("frag_depth", "fragment", "output"): ("f32", "FragDepth"),
    ("local_invocation_id", "compute", "input"): ("vec3<u32>", "LocalInvocationId"),
    ("local_invocation_index", "compute", "input"): ("u32", "LocalInvocationIndex"),
    ("global_invocation_id", "compute", "input"): ("vec3<u32>", "GlobalInvocationId"),
    ("workgroup_id", "compute", "input"): ("vec3<u32>", "WorkgroupId"),
    ("num_workgroups", "compute", "input"): ("vec3<u32>", "NumWorkgroups"),
    ("workgroup_index", "compute", "input"): ("u32", ""),
    ("global_invocation_index", "compute", "input"): ("u32", ""),
    ("subgroup_id", "compute", "input"): ("u32", "SubgroupId"),
    ("num_subgroups", "compute", "input"): ("u32", "NumSubgroups"),
    ("subgroup_size", "compute", "input"): ("u32", "SubgroupSize"),
    ("subgroup_size", "fragment", "input"): ("u32", "SubgroupSize"),
    ("subgroup_invocation_id", "compute", "input"): ("u32", "SubgroupLocalInvocationId"),
    ("subgroup_invocation_id", "fragment", "input"): ("u32", "SubgroupLocalInvocationId"),
}

DEPTH_MODES: Final = {"less": "DepthLess", "greater": "DepthGreater"}

BUILTIN_TYPES: Final = {key[0]: row[0] for key, row in STAGE_BUILTINS.items()}

BUILTIN_EXTENSIONS: Final = {
    "clip_distances": "clip_distances",
    "primitive_index": "primitive_index",
}
