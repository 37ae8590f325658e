"""Turns the intrinsics of `nir_lower_system_values` back into loads of a shader's built-ins."""

from __future__ import annotations

from typing import Final

from nirpy.ir import Builder, Intrinsic, Type, Value, Variable, modes, types
from nirpy.manager.protocol import Context
from nirpy.rewrite.control import builder_before

# Beside those that have a row, which the writers know.
_INTEGERS: Final = {
    "load_first_vertex": "BaseVertex",
    "load_draw_id": "DrawIndex",
    "load_view_index": "ViewIndex",
    "load_invocation_id": "InvocationId",
    "load_primitive_id": "PrimitiveId",
    "load_patch_vertices_in": "PatchVertices",
    "load_sample_id": "SampleId",
    "load_layer_id": "Layer",
    "load_num_subgroups": "NumSubgroups",
    "load_subgroup_id": "SubgroupId",
    "load_subgroup_size": "SubgroupSize",
    "load_subgroup_invocation": "SubgroupLocalInvocationId",
}
_FLOATS: Final = {
    "load_tess_coord": "TessCoord",
    "load_point_coord": "PointCoord",
    "load_sample_pos": "SamplePosition",
}
_DIFFERENCES: Final = {
    "load_instance_id": ("InstanceIndex", "BaseInstance"),
    "load_vertex_id_zero_base": ("VertexIndex", "BaseVertex"),
}
# SPIR-V's ids already count from the base of the dispatch.
_BASES: Final = ("load_base_global_invocation_id", "load_base_workgroup_id")


def raise_system_value(load: Intrinsic, context: Context) -> None:
    name, type = load.op.name, load.type
    is_known = name in _INTEGERS or name in _FLOATS or name in _DIFFERENCES or name in _BASES
    if not is_known or load.srcs or (type.bit_size != 32 and name not in _BASES):
        return
    if not context.rewrite("read a built-in variable", load):
        return
    builder = builder_before(load)
    value: Value
    if name in _BASES:
        value = builder.shader.zero(type)
    elif name in _DIFFERENCES:
        value = builder.op("isub", *[_read(builder, each, type) for each in _DIFFERENCES[name]])
    elif name in _FLOATS:
        value = _read(builder, _FLOATS[name], types.resized(types.F32, type.components))
    else:
        value = _read(builder, _INTEGERS[name], types.U32)
    load.replace_with(value)


def _read(builder: Builder, builtin: str, type: Type) -> Value:
    variables = builder.shader.variables
    inputs = [v for v in variables if v.mode & (modes.SYSTEM | modes.SHADER_IN)]
    variable = next(iter([v for v in inputs if v.builtin == builtin]), None)
    if variable is None:
        variable = Variable("", type, types.space(modes.SYSTEM))
        variable.builtin = builtin
        variables.append(variable)
    return builder.load(builder.deref_var(variable))
