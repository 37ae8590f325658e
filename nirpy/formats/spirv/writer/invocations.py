"""NIR's system values, which are variables in SPIR-V."""

from __future__ import annotations

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.declarations import operand_id
from nirpy.formats.spirv.writer.output import unsupported
from nirpy.formats.spirv.writer.values import Values, with_base
from nirpy.formats.spirv.writer.variables import write_variable
from nirpy.ir import types
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.modes import SHADER_IN
from nirpy.ir.ops.intrinsic_table import SYSTEM_VALUES
from nirpy.ir.types import FLOAT, UINT
from nirpy.ir.values import Variable


def write_system_value(values: Values, load: Intrinsic) -> None:
    out, builtin = values.out, SYSTEM_VALUES[load.op.name]
    if builtin in ("WorkgroupSize", "GlobalOffset") and not out.is_kernel:
        raise unsupported(f"a shader has no variable for {load.op.name}")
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
