"""Read values from where they were made, past moves, vecN, aggregates and phis of one value.

    %v = vec2 %x, %y        =>  %s = fadd %y, %x
    %s = fadd %v.y, %v.x

Each of these only renames or rearranges bits, so its users can read its sources through a swizzle
or a shorter path. `dce` then removes what is left unused. A move that marks its value as
non-uniform stays.
"""

from __future__ import annotations

from nirpy.analysis.lanes import lane_origin, lanes_read
from nirpy.ir import Alu, Builder, Function, Instr, Phi, Value
from nirpy.ir.instructions import is_identity
from nirpy.ir.modes import NON_UNIFORM
from nirpy.ir.ops.alu import GATHER, REPACK
from nirpy.ir.ops.known import CONSTRUCT, COPY_LOGICAL, EXTRACT, INSERT, MOV
from nirpy.ir.ssa import sole_value
from nirpy.ir.types import compatible, part_type, same_structure
from nirpy.ir.values import ALU, LITERAL_KINDS, UNDEF
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.values import can_stand_for, forward, peel


def copy_prop(function: Function, context: Context) -> bool:
    builder = Builder(function)
    progress = False
    for instr in function.instructions():
        if isinstance(instr, Alu):
            progress = propagate_into_alu(builder, context, instr) or progress
        elif isinstance(instr, Phi):
            progress = remove_trivial_phi(context, instr) or progress
    return progress


def remove_trivial_phi(context: Context, phi: Phi) -> bool:
    others = [src for src in phi.srcs if src is not phi]
    value = sole_value(others) if others else None
    return value is not None and _replace(context, phi, value)


def _replace(context: Context, instr: Instr, value: Value) -> bool:
    if not can_stand_for(value, instr) or not context.rewrite("bypass a copy", instr):
        return False
    instr.replace_with(value)
    return True


def propagate_into_alu(builder: Builder, context: Context, alu: Alu) -> bool:
    op = alu.op
    if op.flags & REPACK and _undo_repack(builder, context, alu):
        return True
    if op.is_structural:
        return _shorten_aggregate_op(builder, context, alu)
    progress = False
    for index in range(len(alu.srcs)):
        src = alu.srcs[index]
        if src.kind == ALU and isinstance(src, Alu) and (src.op is MOV or src.op.flags & GATHER):
            progress = _read_past(context, alu, index) or progress
    if op is MOV:
        swizzle, src = alu.swizzle(0), alu.srcs[0]
        if not swizzle or is_identity(swizzle, src.type.components):
            return _replace(context, alu, src) or progress
    elif op.flags & GATHER:
        return _gather_to_move(builder, context, alu) or progress
    return progress


def _read_past(context: Context, alu: Alu, index: int) -> bool:
    """Swizzle the source's own source instead, if all lanes that are read come from one."""
    src = alu.srcs[index]
    origin, first = lane_origin(src, alu.src_lane(index, 0))
    lanes = [first]
    for lane in range(1, alu.src_components(index)):
        other, picked = lane_origin(src, alu.src_lane(index, lane))
        if other is not origin:
            return _read_past_move(context, alu, index)
        lanes.append(picked)
    if origin is src or not context.rewrite("read past a move", alu):
        return False
    alu.set_swizzled_src(index, origin, tuple(lanes))
    return True


def _read_past_move(context: Context, alu: Alu, index: int) -> bool:
    move = alu.srcs[index]
    if not isinstance(move, Alu) or move.op is not MOV or move.flags & NON_UNIFORM:
        return False
    if not context.rewrite("read past a move", alu):
        return False
    lanes = [move.src_lane(0, alu.src_lane(index, i)) for i in range(alu.src_components(index))]
    alu.set_swizzled_src(index, move.srcs[0], tuple(lanes))
    return True


def _gather_to_move(builder: Builder, context: Context, gather: Alu) -> bool:
    """A vecN of one value is a swizzle.

    An undefined lane that is read stays undefined, as the device would have to compute any other.
    """
    origin: Value | None = None
    undefined = 0
    for lane, src in enumerate(gather.srcs):
        if src.kind == UNDEF:
            undefined |= 1 << lane
        elif origin is not None and src is not origin:
            return False
        else:
            origin = src
    if origin is None or (undefined and undefined & lanes_read(gather)):
        return False
    if not context.rewrite("turn a vecN into a swizzle", gather):
        return False
    last = origin.type.components - 1
    lanes = [
        gather.src_lane(lane, 0) if src is origin else min(lane, last)
        for lane, src in enumerate(gather.srcs)
    ]
    builder.move_before(gather)
    forward(builder, gather, builder.swizzle(origin, tuple(lanes)))
    return True


def _undo_repack(builder: Builder, context: Context, outer: Alu) -> bool:
    inner = outer.srcs[0]
    if outer.swizzle(0):
        return False
    if compatible(inner.type, outer.type):
        return _replace(context, outer, inner)
    if not isinstance(inner, Alu) or not inner.op.flags & REPACK:
        return False
    original = inner.srcs[0]
    if original.type.bit_size != outer.type.bit_size or not context.rewrite("undo a pack", outer):
        return False
    builder.move_before(outer)
    swizzle = inner.swizzle(0)
    forward(builder, outer, builder.swizzle(original, swizzle) if swizzle else original)
    return True


def _shorten_aggregate_op(builder: Builder, context: Context, alu: Alu) -> bool:
    if alu.swizzles is not None:
        return False
    if alu.op is EXTRACT:
        whole, path = peel(builder, alu.srcs[0], alu.path)
        if not path:
            return _replace(context, alu, whole)
        if whole is alu.srcs[0] or not context.rewrite("extract from further back", alu):
            return False
        alu.set_src(0, whole)
        alu.path = path
        return True
    if alu.op is COPY_LOGICAL:
        return _shorten_logical_copy(builder, context, alu)
    if alu.op is INSERT:
        return _absorb_insert(builder, context, alu)
    return alu.op is CONSTRUCT and _reuse_whole(builder, context, alu)


def _shorten_logical_copy(builder: Builder, context: Context, copy: Alu) -> bool:
    src = copy.srcs[0]
    if compatible(src.type, copy.type):
        return _replace(context, copy, src)
    if not isinstance(src, Alu) or src.swizzles is not None or src.flags & NON_UNIFORM:
        return False
    if src.op is COPY_LOGICAL and context.rewrite("join two logical copies", copy):
        copy.set_src(0, src.srcs[0])
        return True
    if src.op is not CONSTRUCT or not _parts_fit(src.srcs, copy):
        return False
    if not context.rewrite("construct in the final type", copy):
        return False
    builder.move_before(copy)
    forward(builder, copy, builder.construct(copy.type, src.srcs.copy()))
    return True


def _parts_fit(parts: list[Value], whole: Value) -> bool:
    return all(compatible(part.type, whole.type.part(i)) for i, part in enumerate(parts))


def _absorb_insert(builder: Builder, context: Context, insert: Alu) -> bool:
    """Insert into what a construct, a small undef or an insert of the same part started from."""
    base, part, path = insert.srcs[0], insert.srcs[1], insert.path
    if isinstance(part, Alu) and part.op is EXTRACT and part.srcs[0] is base and part.path == path:
        return _replace(context, insert, base)
    if isinstance(base, Alu) and base.op is INSERT and base.path[: len(path)] == path:
        if not context.rewrite("skip an overwritten insert", insert):
            return False
        insert.set_src(0, base.srcs[0])
        return True
    if len(path) != 1 or not 0 < base.type.part_count <= 16 or base.type.length_spec is not None:
        return False
    if base.kind & LITERAL_KINDS:
        parts = [builder.shader.constant_part(base, i) for i in range(base.type.part_count)]
    elif isinstance(base, Alu) and base.op is CONSTRUCT and base.swizzles is None:
        parts = base.srcs.copy()
    else:
        return False
    if not context.rewrite("turn an insert into a construct", insert):
        return False
    parts[path[0]] = part
    builder.move_before(insert)
    forward(builder, insert, builder.construct(insert.type, parts))
    return True


def _reuse_whole(builder: Builder, context: Context, construct: Alu) -> bool:
    """Parts that were extracted from one aggregate, in order, are it, but for one at most."""
    parts = construct.srcs
    if not parts:
        return False
    model = _extract_of_part(parts[0], 0) or _extract_of_part(parts[-1], len(parts) - 1)
    if model is None:
        return False
    outer, path = model.srcs[0], model.path[:-1]
    odd: list[int] = []
    for index, part in enumerate(parts):
        extract = _extract_of_part(part, index)
        if extract is None or extract.srcs[0] is not outer or extract.path[:-1] != path:
            odd.append(index)
    type = part_type(outer.type, path)
    is_same = compatible(type, construct.type)
    if odd and not (is_same and len(odd) == 1 and len(parts) > 2):
        return False
    if not is_same and not same_structure(type, construct.type):
        return False
    if not context.rewrite("reuse an aggregate whole", construct):
        return False
    builder.move_before(construct)
    whole: Value = builder.extract(outer, path) if path else outer
    if odd:
        whole = builder.insert(whole, parts[odd[0]], (odd[0],))
    elif not is_same:
        whole = builder.alu(COPY_LOGICAL, construct.type, [whole])
    forward(builder, construct, whole)
    return True


def _extract_of_part(part: Value, index: int) -> Alu | None:
    if isinstance(part, Alu) and part.op is COPY_LOGICAL:
        part = part.srcs[0]
    if isinstance(part, Alu) and part.op is EXTRACT and part.path[-1] == index:
        return part
    return None


PASS = function_pass("copy_prop", "Read past moves, vecN, aggregates and trivial phis", copy_prop)
