"""The builder's subgroup operations."""

from __future__ import annotations

from typing import TypeAlias

from nirpy.arguments import one_of, whole_number
from nirpy.building import rules
from nirpy.building.core import Core, Operand
from nirpy.errors import UsageError
from nirpy.ir import (
    INTRINSICS,
    Type,
    Value,
    types,
)
from nirpy.ir.types import B1, U32
from nirpy.validate.memory import check_intrinsic

_BALLOT = types.resized(U32, 4)
_COMBINING = ("reduce", "inclusive_scan", "exclusive_scan")
_REDUCTIONS = "iadd imul imin umin imax umax iand ior ixor fadd fmul fmin fmax".split()
# The types of the operands and of the result. None is any scalar or vector, the same for both.
_Signature: TypeAlias = tuple[list[Type | None], Type | None]
_GROUPS: dict[str, _Signature] = {
    "reduce inclusive_scan exclusive_scan read_first_invocation": ([None], None),
    "quad_swap_horizontal quad_swap_vertical quad_swap_diagonal": ([None], None),
    "read_invocation shuffle shuffle_xor shuffle_up shuffle_down": ([None, U32], None),
    "elect": ([], B1),
    "vote_all vote_any": ([B1], B1),
    "vote_ieq vote_feq": ([None], B1),
    "ballot": ([B1], _BALLOT),
    "inverse_ballot": ([_BALLOT], B1),
    "ballot_bitfield_extract": ([_BALLOT, U32], B1),
    "ballot_bit_count_reduce ballot_find_lsb ballot_find_msb": ([_BALLOT], U32),
    "ballot_bit_count_inclusive ballot_bit_count_exclusive": ([_BALLOT], U32),
}
_SIGNATURES = {name: signature for names, signature in _GROUPS.items() for name in names.split()}


class Subgroups(Core):
    def subgroup(self, name: str, *operands: Operand, op: str = "", cluster_size: int = 0) -> Value:
        """A subgroup operation by its NIR name. `op` says how a reduction or a scan combines."""
        wanted, result = _SIGNATURES[one_of(name, _SIGNATURES, "subgroup operation")]
        if len(operands) != len(wanted):
            raise UsageError(f"{name} takes {len(wanted)} operands, not {len(operands)}")
        indices = _indices(name, op, whole_number(cluster_size, "cluster_size"))
        kind_from = op or {"vote_ieq": "ieq", "vote_feq": "feq"}.get(name, "")
        srcs = [
            self._fitted(operand, type, name) if type else self._exchanged(operand, kind_from, name)
            for operand, type in zip(operands, wanted)
        ]
        self._need(("compute", "fragment"), name)
        made = self._code().intrinsic(INTRINSICS[name], result or srcs[0].type, srcs)
        made.indices = indices
        return self._valid(made, check_intrinsic)

    def _exchanged(self, operand: Operand, alu_name: str, taker: str) -> Value:
        """What the invocations exchange. It must suit the ALU operation, if there is one."""
        given = self._operand(operand)
        op = rules.alu_op(alu_name, 2) if alu_name else rules.alu_op("mov", 1)
        try:
            return rules.typed_operands(self._shader, op, [given] * len(op.inputs))[0]
        except UsageError as error:
            raise UsageError(f"{taker}: {error}") from None


def _indices(name: str, op: str, cluster_size: int) -> dict[str, int | str]:
    indices: dict[str, int | str] = {}
    if name in _COMBINING:
        if not op:
            raise UsageError(f'{name} needs to know how to combine, as in op="fadd"')
        indices["reduction_op"] = one_of(op, _REDUCTIONS, "reduction")
    elif op:
        raise UsageError(f"{name} takes no op: only {', '.join(_COMBINING)} do")
    if cluster_size:
        if name != "reduce" or cluster_size.bit_count() != 1:
            raise UsageError("only reduce takes a cluster_size, which is a power of two")
        indices["cluster_size"] = cluster_size
    return indices
