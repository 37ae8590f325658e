"""Operations on whole matrices, arrays and structs, and selection."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.declarations import lanes_id
from nirpy.formats.spirv.writer.gathers import plan_inserts
from nirpy.formats.spirv.writer.helpers import needs_helper, selector
from nirpy.formats.spirv.writer.images import copy_handle
from nirpy.formats.spirv.writer.operands import lanes_of, use, use_lanes, use_src
from nirpy.formats.spirv.writer.operations import emit_operation
from nirpy.formats.spirv.writer.output import V1_4
from nirpy.formats.spirv.writer.pending import can_hold, wanted_type
from nirpy.formats.spirv.writer.values import Values, with_base
from nirpy.ir.instructions import Alu
from nirpy.ir.modes import EXACT
from nirpy.ir.ops.alu import GATHER
from nirpy.ir.ops.known import CONSTRUCT, COPY_LOGICAL, EXTRACT, INSERT, SELECT
from nirpy.ir.types import B1, BOOL, FLOAT, MATRIX, UINT, VECTOR, Type, part_type, vector
from nirpy.ir.values import LITERAL_KINDS

_PRODUCTS: Final = {
    (True, True): Op.MatrixTimesMatrix,
    (True, False): Op.MatrixTimesVector,
    (False, True): Op.VectorTimesMatrix,
}


def write_structural(values: Values, instr: Alu) -> None:
    op, type, srcs = instr.op, instr.type, instr.srcs
    if op is CONSTRUCT:
        ids = [_source(values, instr, index, type.part(index)) for index in range(len(srcs))]
        values.define(instr, type, values.emit(Op.CompositeConstruct, type, ids))
    elif op is INSERT:
        values.define(instr, type, values.emit(Op.CompositeInsert, type, _insertion(values, instr)))
    elif op is COPY_LOGICAL:
        if not copy_handle(values, instr):
            values.record(instr, type, use(values, srcs[0], type))
    elif op is SELECT:
        write_select(values, instr)
    else:
        ids = [use_src(values, instr, index, FLOAT) for index in range(len(srcs))]
        if type.kind == VECTOR:
            type = with_base(type, FLOAT, type.components)
        if op.name == "fmat_mul":
            opcode = _PRODUCTS[srcs[0].type.kind == MATRIX, srcs[1].type.kind == MATRIX]
            id = values.emit(opcode, type, ids)
        else:
            id = emit_operation(values, op.name, type, type, ids or [0])
        values.define(instr, type, id, instr.flags & EXACT)


def _source(values: Values, instr: Alu, index: int, type: Type) -> int:
    return use_lanes(values, instr.srcs[index], instr.swizzle(index), type.value)


def _insertion(values: Values, instr: Alu) -> list[int]:
    """Replacing a vector by itself with one new lane is the insertion of that lane."""
    whole, path = instr.srcs[0], list(instr.path)
    type, part = part_type(instr.type, instr.path), values.result(instr.srcs[1])
    gather = part.value
    if (
        not part.id
        and not instr.swizzle(1)
        and isinstance(gather, Alu)
        and gather.op.flags & GATHER
    ):
        plan = plan_inserts(lanes_of(values, gather))
        if plan is not None and len(plan.positions) == 1:
            old, (lane, swizzle) = plan.pieces[0][0], plan.pieces[1]
            if (
                isinstance(old, Alu)
                and old.op is EXTRACT
                and (old.srcs[0], old.path) == (whole, instr.path)
            ):
                id = use_lanes(values, lane, swizzle, type.element)
                return [id, use(values, whole, instr.type)] + path + plan.positions
    return [_source(values, instr, 1, type), use(values, whole, instr.type)] + path


def write_select(values: Values, instr: Alu) -> None:
    type = instr.type
    if type.kind == VECTOR:
        arms = [values.result(src) for src in instr.srcs[1:]]
        bases = {arm.type.base for arm in arms if not arm.value.kind & LITERAL_KINDS}
        base = bases.pop() if len(bases) == 1 else wanted_type(values, instr).base
        if can_hold(values, instr, base, instr.srcs[1:]):
            type = with_base(type, base, type.components)
    ids = [_source(values, instr, 1, type), _source(values, instr, 2, type)]
    condition = _condition(values, instr)
    if type.is_aggregate and values.out.version < V1_4:
        id = _select_parts(values, type, condition, ids)
    else:
        id = values.emit(Op.Select, type, [condition] + ids)
    values.define(instr, type, id)


def _condition(values: Values, instr: Alu) -> int:
    src, swizzle = instr.srcs[0], instr.swizzle(0)
    if src.type.bit_size != 1:
        count = instr.src_components(0)
        zero = lanes_id(values.out, with_base(src.type, UINT, count), (0,) * count)
        ids = [use_src(values, instr, 0, UINT), zero]
        return values.emit(Op.INotEqual, vector(BOOL, 1, count), ids)
    if values.out.version >= V1_4 and len(set(swizzle)) == 1:
        return use_lanes(values, src, swizzle[:1], B1)
    return use_src(values, instr, 0, BOOL)


def _select_parts(values: Values, type: Type, condition: int, arms: list[int]) -> int:
    """Before version 1.4, OpSelect takes only vectors and pointers, and a condition a lane."""
    if not type.is_aggregate:
        if type.components > 1:
            bools = vector(BOOL, 1, type.components)
            condition = values.emit(Op.CompositeConstruct, bools, [condition] * type.components)
        return values.emit(Op.Select, type, [condition] + arms)
    if needs_helper(type):
        return values.emit(Op.FunctionCall, type, [selector(values.out, type), condition] + arms)
    parts: list[int] = []
    for index in range(type.part_count):
        inner = [values.emit(Op.CompositeExtract, type.part(index), [arm, index]) for arm in arms]
        parts.append(_select_parts(values, type.part(index), condition, inner))
    return values.emit(Op.CompositeConstruct, type, parts)
