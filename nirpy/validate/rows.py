"""Rules that an intrinsic's row states: its sources, its result and the values of its indices."""

from __future__ import annotations

from nirpy.errors import ValidationError
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.ops.index_table import ATOMIC_OP
from nirpy.ir.ops.intrinsics import ATOMIC
from nirpy.ir.types import VOID
from nirpy.validate.alu import check_signature


def check_row(instr: Intrinsic) -> None:
    op, srcs = instr.op, instr.srcs
    letters = op.srcs
    if letters is not None and len(letters) != len(srcs):
        raise ValidationError(f"{op.name} takes {len(letters)} sources, not {len(srcs)}", instr)
    has_result = op.has_result
    if has_result is not None and has_result == (instr.type.kind == VOID):
        raise ValidationError(
            f"{op.name} {'must' if has_result else 'cannot'} have a result", instr
        )
    if op.signature:
        check_signature(instr, op.name, op.inputs, op.output)
    if op.needs_index or instr.indices:
        for index in op.indices:
            index.of(instr)
        if op.flags & ATOMIC and op.needs_index:
            _check_atomic_op(instr)


def _check_atomic_op(atomic: Intrinsic) -> None:
    """The operation must take the operands that the row has."""
    name: str = ATOMIC_OP.of(atomic)
    own = atomic.op.implied.get(ATOMIC_OP.name, "")
    for special in ("cmpxchg", "load", "store"):
        if name.endswith(special) != (own == special):
            raise ValidationError(f"{atomic.op.name} cannot have atomic_op={name}", atomic)


def fits_row(instr: Intrinsic) -> bool:
    try:
        check_row(instr)
    except ValidationError:
        return False
    return True
