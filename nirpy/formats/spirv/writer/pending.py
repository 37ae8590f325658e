"""Records the values that are written only on demand, and settles the type of each."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv.writer import wgpu
from nirpy.formats.spirv.writer.operands import materialize
from nirpy.formats.spirv.writer.storage import is_physical
from nirpy.formats.spirv.writer.values import Result, Values, with_base
from nirpy.ir.instructions import DEREF_VAR, Alu, Deref, Instr, Intrinsic, is_identity
from nirpy.ir.modes import NON_UNIFORM, RELAXED_PRECISION
from nirpy.ir.ops.alu import GATHER
from nirpy.ir.ops.known import MOV, STORE_DEREF
from nirpy.ir.types import FLOAT, UINT, VECTOR, Type, part_type
from nirpy.ir.values import CONST, LITERAL_KINDS, PHI, UNDEF, Const, Undef, Value

_MAX_DEPTH: Final = 40  # writing a pending value recurses through those that it is made from


def defer(values: Values, instr: Instr, type: Type) -> Result:
    result = values.record(instr, type, 0)
    result.is_non_uniform = instr.flags & NON_UNIFORM != 0
    for src in instr.srcs:
        if not src.kind & LITERAL_KINDS:
            inner = values.result(src)
            if not inner.id and inner.depth >= result.depth:
                result.depth = inner.depth + 1
    if result.depth > _MAX_DEPTH:
        materialize(values, result)
    return result


def defer_deref(values: Values, deref: Deref) -> None:
    """NonUniform passes from an index, or an earlier step, to the address that is used."""
    result = defer(values, deref, deref.type)
    if deref.step != DEREF_VAR and not result.is_non_uniform:
        for src in deref.srcs:
            if src.flags & NON_UNIFORM or (
                not src.kind & LITERAL_KINDS and values.result(src).is_non_uniform
            ):
                result.is_non_uniform = True


def borrow(values: Values, value: Value) -> bool:
    """Is the value in scope here, as wgpu sees it? Then keep it so when blocks are simplified."""
    block = values.result(value).block
    if block is not values.block and block.construct is values.block.construct:
        values.block.borrows = True
    return not block.has_ended


def borrow_operand(values: Values, value: Value) -> bool:
    """Like `borrow`, but lanes that were picked from a vector may be written beside that vector."""
    lane = 0
    while borrow(values, value):
        value = values.result(value).value
        if not isinstance(value, Alu) or not (value.op is MOV or value.op.flags & GATHER):
            return True
        index = 0 if value.op is MOV else lane
        lane, value = value.src_lane(index, lane - index), value.srcs[index]
        if value.kind & LITERAL_KINDS:
            return True
    return False


def bring_into_scope(values: Values, address: Value) -> None:
    """Have an address made again here if the construct that made it has ended.

    wgpu passes a value out of a construct through a variable, which cannot hold a pointer.
    """
    stale: list[Deref] = []
    while isinstance(address, Deref) and address.step != DEREF_VAR:
        if is_physical(values.out, address.type.space):
            break
        if borrow(values, address):
            break
        stale.append(address)
        address = address.srcs[0]
    for deref in reversed(stale):
        defer_deref(values, deref)


def defer_extract(values: Values, extract: Alu) -> None:
    defer(values, extract, part_type(values.type_of(extract.srcs[0]), extract.path))


def defer_move(values: Values, move: Alu) -> None:
    source = values.result(move.srcs[0])
    value, type, swizzle = source.value, move.type, move.swizzle(0)
    if isinstance(value, Const):
        lanes = tuple([value.lanes[lane] for lane in swizzle]) or value.lanes
        values.results[move] = values.result(Const(type, lanes, ()))
    elif value.kind == UNDEF:
        values.results[move] = values.result(Undef(type))
    elif swizzle and not is_identity(swizzle, value.type.components):
        defer(values, move, with_base(type, source.type.base, type.components))
    elif _is_alias(move, source.type):
        values.results[move] = source
    else:
        defer(values, move, type)


def _is_alias(move: Alu, source: Type) -> bool:
    """A vector's cast stays where its lanes may be used one by one: it casts them all at once."""
    if move.flags & NON_UNIFORM:
        return False
    return source is move.type or source.components == 1 or move.use_count == 1


def defer_gather(values: Values, gather: Alu) -> None:
    """Its type is the one that needs the fewest casts."""
    votes = [0, 0, 0, 0]
    for src in dict.fromkeys(gather.srcs):
        source = values.result(src)
        if not source.value.kind & LITERAL_KINDS:
            votes[source.type.base] += 2
    votes[wanted_type(values, gather).base] += 3
    base, type = votes.index(max(votes)), gather.type
    if can_hold(values, gather, base, gather.srcs):
        type = with_base(type, base, type.components)
    defer(values, gather, type)


def can_hold(values: Values, instr: Instr, base: int, srcs: list[Value]) -> bool:
    """May a phi, select or vecN of `srcs` have lanes of this kind in place of its own?

    Vulkan lets a device assume that no float is a NaN, an infinity or a negative zero, even in
    these. So an integer travels as a float only if it was one before.
    """
    if base == instr.type.base:
        return True
    if instr.flags & RELAXED_PRECISION:
        return False
    for src in srcs if base == FLOAT else []:
        known = values.results.get(src)
        value, type = (src, src.type) if known is None else (known.value, known.type)
        if value.kind != UNDEF and (type.base != FLOAT or value.kind == CONST):
            return False
    return True


def wanted_type(values: Values, instr: Instr) -> Type:
    """The type to give a vector where any kind will do: its user's, if that is fixed."""
    users = instr.users() if instr.use_count <= 4 and not instr.flags & RELAXED_PRECISION else []
    for user in users:
        if isinstance(user, Intrinsic) and user.op is STORE_DEREF and user.srcs[1] is instr:
            type = user.srcs[0].type.element
        elif user.kind == PHI:
            known = values.results.get(user)
            type = user.type if known is None else known.type
        elif values.out.suits_wgpu and isinstance(user, Alu) and instr.type.kind == VECTOR:
            base = wgpu.operand_base(user, user.srcs.index(instr))
            if base < 0 or instr.type.base == FLOAT:
                continue
            type = with_base(instr.type, base, instr.type.components)
        else:
            continue
        if type.kind == VECTOR:
            return type.value
    return instr.type


def wanted_integer(values: Values, instr: Instr) -> Type:
    type = instr.type if values.out.is_kernel else wanted_type(values, instr)
    if type.kind == VECTOR and type.base != FLOAT:
        return type
    is_integer = instr.type.kind == VECTOR and instr.type.base != FLOAT
    return instr.type if is_integer else with_base(type, UINT, type.components)
