"""NIR's system values, which are variables in SPIR-V."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.declarations import operand_id
from nirpy.formats.spirv.writer.output import unsupported
from nirpy.formats.spirv.writer.values import Values, with_base
from nirpy.formats.spirv.writer.variables import write_variable
from nirpy.ir import types
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.modes import SHADER_IN
from nirpy.ir.types import FLOAT, UINT
from nirpy.ir.values import Variable

SYSTEM_VALUES: Final = {
    "load_local_invocation_index": "LocalInvocationIndex",
    "load_local_invocation_id": "LocalInvocationId",
    "load_workgroup_id": "WorkgroupId",
    "load_global_invocation_id": "GlobalInvocationId",
    "load_num_workgroups": "NumWorkgroups",
    "load_vertex_id": "VertexIndex",
    "load_base_instance": "BaseInstance",
    "load_frag_coord": "FragCoord",
    "load_front_face": "FrontFacing",
}


def write_system_value(values: Values, load: Intrinsic) -> None:
    out, builtin = values.out, SYSTEM_VALUES[load.op.name]
    variable = out.system_values.get(builtin)
    if variable is None:
        declared = [v for v in out.shader.variables if v.builtin == builtin]
        type = with_base(load.type, FLOAT if builtin == "FragCoord" else UINT, load.type.components)
        variable = declared[0] if declared else Variable("", type, types.space(SHADER_IN))
        out.system_values[builtin] = variable
        if not declared:
            variable.builtin = builtin
            write_variable(out, variable, out.globals)
    if not types.compatible(variable.type, load.type):
        raise unsupported(f"{builtin} is read both as {variable.type!r} and as {load.type!r}")
    values.globals_used[variable] = None
    values.define(
        load, variable.type, values.emit(Op.Load, variable.type, [operand_id(out, variable)])
    )
