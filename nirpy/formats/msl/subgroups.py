"""Subgroup operations, as Metal's SIMD functions."""

from __future__ import annotations

from typing import Final

from nirpy.formats.msl.emitter import Emitter
from nirpy.formats.msl.syntax import (
    OPERATORS,
    POSTFIX,
    Expr,
    Line,
    braced,
    convert,
    literal,
    operand_base,
    refuse,
    reinterpret,
    vector_name,
)
from nirpy.ir import types
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.ops.arithmetic import identity
from nirpy.ir.ops.index_table import CLUSTER_SIZE, REDUCTION_OP
from nirpy.ir.types import BOOL, FLOAT, UINT

_BALLOT: Final = types.resized(types.U32, 4)

# {0} and {1} are the sources; {lane} and {size} are the built-in inputs.
_QUERIES: Final = {
    "elect": "simd_is_first()",
    "vote_all": "simd_all({0})",
    "vote_any": "simd_any({0})",
    "quad_vote_all": "quad_all({0})",
    "quad_vote_any": "quad_any({0})",
    "ballot": "nirpy::ballot({0})",
    "inverse_ballot": "nirpy::has_lane({0}, {lane})",
    "ballot_bitfield_extract": "nirpy::has_lane({0}, uint({1}))",
    "ballot_find_lsb": "nirpy::lowest_lane({0} & nirpy::lanes_below({size}))",
    "ballot_find_msb": "nirpy::highest_lane({0} & nirpy::lanes_below({size}))",
    "ballot_bit_count_reduce": "nirpy::count_lanes({0} & nirpy::lanes_below({size}))",
    "ballot_bit_count_inclusive": "nirpy::count_lanes({0} & nirpy::lanes_below({lane} + 1u))",
    "ballot_bit_count_exclusive": "nirpy::count_lanes({0} & nirpy::lanes_below({lane}))",
}
_MOVES: Final = {
    "read_invocation": "simd_broadcast({0}, ushort({1}))",
    "read_first_invocation": "simd_broadcast_first({0})",
    "shuffle": "simd_shuffle({0}, ushort({1}))",
    "shuffle_xor": "simd_shuffle_xor({0}, ushort({1}))",
    "shuffle_up": "simd_shuffle_up({0}, ushort({1}))",
    "shuffle_down": "simd_shuffle_down({0}, ushort({1}))",
    "quad_broadcast": "quad_broadcast({0}, ushort({1}))",
    "quad_swap_horizontal": "quad_shuffle_xor({0}, ushort(1))",
    "quad_swap_vertical": "quad_shuffle_xor({0}, ushort(2))",
    "quad_swap_diagonal": "quad_shuffle_xor({0}, ushort(3))",
    "rotate": "simd_shuffle({0}, ushort(({lane} + {1}) % {size}))",
    "clustered_rotate": "simd_shuffle({0}, ushort({lane} / {2} * {2} + ({lane} + {1}) % {2}))",
}
# Metal's names for reductions, where they are not the operation's without its first letter.
_REDUCTIONS: Final = {"add": "sum", "mul": "product"}
# Which lanes' values count, where Metal has no function for it.
_SCANS: Final = {
    "inclusive_scan": "{0} <= {lane}",
    "exclusive_scan": "{0} < {lane}",
    "clustered_reduce": "{0} / {1} == {lane} / {1}",
}
SUBGROUP_OPS: Final = [*_QUERIES, *_MOVES, *_SCANS, "reduce", "vote_ieq", "vote_feq"]


def write_subgroup_op(emitter: Emitter, instr: Intrinsic) -> None:
    name, operands = instr.op.name, [emitter.expr(src) for src in instr.srcs]
    if CLUSTER_SIZE in instr.op.indices and CLUSTER_SIZE.of(instr):
        name = f"clustered_{name}"
        operands.append(literal(types.U32, (CLUSTER_SIZE.of(instr),)))
    operands[1:] = [reinterpret(operand, UINT) for operand in operands[1:]]
    query = _QUERIES.get(name)
    if query is not None:
        operands = [reinterpret(operand, UINT) for operand in operands]
        text = _filled(emitter, query, operands)
        type = (
            instr.type
            if instr.type.base == BOOL
            else types.resized(types.U32, instr.type.components)
        )
        made = Expr(text, type)
    elif name in ("vote_ieq", "vote_feq"):
        value = emitter.named(_sendable(reinterpret(operands[0], FLOAT if "f" in name else UINT)))
        test = f"{value.text} == simd_broadcast_first({value.text})"
        made = Expr(f"simd_all({f'all({test})' if value.type.components > 1 else test})", types.B1)
    elif name in _MOVES:
        operands[0] = _sendable(operands[0])
        made = Expr(_filled(emitter, _MOVES[name], operands), operands[0].type)
    else:
        op = REDUCTION_OP.of(instr)
        value = _sendable(reinterpret(operands[0], operand_base(op)))
        made = _arithmetic(emitter, op, name, value, operands[1:])
    is_resized = made.type.bit_size != instr.type.bit_size
    emitter.define(instr, convert(made, instr.type) if is_resized else made)


def _sendable(value: Expr) -> Expr:
    """SIMD functions take no bools, and nothing of 64 bits."""
    if value.type.kind != types.VECTOR or value.type.bit_size == 64:
        refuse(f"a subgroup operation on a {value.type!r}")
    if value.type.base == BOOL:
        return convert(value, types.resized(types.U32, value.type.components))
    return value


def _filled(emitter: Emitter, template: str, operands: list[Expr]) -> str:
    builtins = {"lane": "SubgroupLocalInvocationId", "size": "SubgroupSize"}
    named = {
        key: emitter.builtin(name).text
        for key, name in builtins.items()
        if f"{{{key}}}" in template
    }
    return template.format(*[operand.within(POSTFIX) for operand in operands], **named)


def _arithmetic(emitter: Emitter, name: str, how: str, value: Expr, cluster: list[Expr]) -> Expr:
    reduction = _REDUCTIONS.get(name[1:], name[1:])
    if how == "reduce":
        return Expr(f"simd_{reduction}({value.text})", value.type)
    if how.endswith("_scan") and reduction in ("sum", "product"):
        scan = how.removesuffix("_scan")
        return Expr(f"simd_prefix_{scan}_{reduction}({value.text})", value.type)
    if how == "clustered_reduce" and cluster[0].lanes == (4,):
        return Expr(f"quad_{reduction}({value.text})", value.type)
    # Metal has nothing for the rest: every lane looks at the value of each active one.
    value, name_of_type = emitter.named(value), vector_name(value.type)
    total = emitter.snapshot(
        literal(value.type, (identity(name, value.type.bit_size),) * value.type.components)
    )
    active = emitter.snapshot(Expr("nirpy::ballot(true)", _BALLOT)).text
    lane, other = Expr(emitter.names.claim("lane"), types.U32), emitter.names.claim("other")
    step = f"{reduction}({total.text}, {other})"
    if name in OPERATORS:
        step = f"{total.text} {OPERATORS[name][0]} {other}"
    update = f"{total.text} = {name_of_type}({step});"
    visit: list[Line] = [
        f"{name_of_type} {other} = simd_broadcast({value.text}, ushort({lane.text}));",
        *braced(f"if ({_filled(emitter, _SCANS[how], [lane, *cluster])})", [update]),
    ]
    head = _filled(emitter, "for (uint {0} = 0; {0} < {size}; {0}++)", [lane])
    emitter.emit(*braced(head, braced(f"if (nirpy::has_lane({active}, {lane.text}))", visit)))
    return total
