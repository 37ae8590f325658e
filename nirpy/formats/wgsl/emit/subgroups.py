"""Subgroup and quad functions."""

from __future__ import annotations

from nirpy.formats.wgsl.emit.context import Emitter
from nirpy.formats.wgsl.tree import Expr
from nirpy.ir.ops.index_table import REDUCTION_OP
from nirpy.ir.ops.known import INTRINSICS
from nirpy.ir.values import Value


def subgroup_call(emitter: Emitter, expr: Expr, args: list[Value]) -> Value:
    """An overload names an intrinsic, or the ALU operation of a reduction."""
    assert expr.overload is not None
    op = expr.overload.op_for((expr.args[0] if args else expr).type.scalar)
    type = emitter.types.plain(expr.type)
    if op in INTRINSICS:
        return emitter.intrinsic(op, type, args)
    scans = [f"{kind}_scan" for kind in ("inclusive", "exclusive") if kind in expr.name.lower()]
    made = emitter.intrinsic(scans[0] if scans else "reduce", type, args)
    made.indices = {REDUCTION_OP.name: op}
    return made
