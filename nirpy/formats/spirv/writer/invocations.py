"""NIR's system values and subgroup operations. SPIR-V's own are variables, or are carried."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.declarations import operand_id, scalar_id
from nirpy.formats.spirv.writer.operands import use, use_as_is
from nirpy.formats.spirv.writer.ordering import scope_id
from nirpy.formats.spirv.writer.output import enumerant, unsupported
from nirpy.formats.spirv.writer.values import Values, with_base
from nirpy.formats.spirv.writer.variables import write_variable
from nirpy.ir import types
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.modes import SHADER_IN
from nirpy.ir.ops.index_table import SyncScope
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
_SUBGROUP: Final = {
    "elect": Op.GroupNonUniformElect,
    "ballot": Op.GroupNonUniformBallot,
    "vote_all": Op.GroupNonUniformAll,
    "vote_any": Op.GroupNonUniformAny,
    "read_first_invocation": Op.GroupNonUniformBroadcastFirst,
    "read_invocation": Op.GroupNonUniformShuffle,
    "shuffle": Op.GroupNonUniformShuffle,
}
_SCANS: Final = ("reduce", "inclusive_scan", "exclusive_scan")
_CLUSTERED_REDUCE: Final = 3
_REDUCTIONS: Final = {
    "iadd": "IAdd",
    "fadd": "FAdd",
    "imul": "IMul",
    "fmul": "FMul",
    "imin": "SMin",
    "umin": "UMin",
    "fmin": "FMin",
    "imax": "SMax",
    "umax": "UMax",
    "fmax": "FMax",
    "iand": "BitwiseAnd",
    "ior": "BitwiseOr",
    "ixor": "BitwiseXor",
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


def write_subgroup(values: Values, instr: Intrinsic) -> None:
    name, type = instr.op.name, instr.type
    if name in _SCANS:
        _write_scan(values, instr)
        return
    if name not in _SUBGROUP or (name == "ballot" and (type.components, type.bit_size) != (4, 32)):
        raise unsupported(f"it has no intrinsic {name}")
    ids = [scope_id(values, SyncScope.SUBGROUP)] + [
        use_as_is(values, src) for src in instr.srcs[:1]
    ]
    ids += [use(values, src, with_base(src.type, UINT, 1)) for src in instr.srcs[1:]]
    if name == "ballot":
        type = with_base(type, UINT, 4)
    elif instr.srcs:
        type = values.type_of(instr.srcs[0])
    values.define(instr, type, values.emit(_SUBGROUP[name], type, ids))


def _write_scan(values: Values, instr: Intrinsic) -> None:
    reduction = _REDUCTIONS.get(str(instr.indices.get("reduction_op")))
    if reduction is None:
        raise unsupported(f"{instr.op.name} has no known reduction_op")
    type = with_base(instr.type, FLOAT if reduction[0] == "F" else UINT, instr.type.components)
    if type.bit_size == 1:
        reduction = reduction.replace("Bitwise", "Logical")
    ids = [
        scope_id(values, SyncScope.SUBGROUP),
        _SCANS.index(instr.op.name),
        use(values, instr.srcs[0], type),
    ]
    cluster = instr.indices.get("cluster_size", 0)
    if isinstance(cluster, int) and cluster:
        ids[1] = _CLUSTERED_REDUCE
        ids.append(scalar_id(values.out, types.U32, cluster))
    values.out.need("GroupNonUniformClustered" if cluster else "GroupNonUniformArithmetic")
    opcode = enumerant("Op", "OpGroupNonUniform" + reduction).number
    values.define(instr, type, values.emit(opcode, type, ids))
