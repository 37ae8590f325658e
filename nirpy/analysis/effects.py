"""What an instruction does to memory, and what it orders. No pass keeps a list of its own.

An intrinsic has the effects in its op's row. One with a function operand, such as a reduction
with a callback, also has those of a call.
"""

from __future__ import annotations

from typing import Final

from nirpy.analysis.aliasing import aliasing_modes
from nirpy.analysis.calls import runs_function
from nirpy.analysis.volatility import Volatility
from nirpy.ir.instructions import Alu, Deref, Instr, Intrinsic
from nirpy.ir.modes import ALL_MODES, IMAGE, READ_ONLY_MODES, VISIBLE_MODES, VOLATILE
from nirpy.ir.ops import index_table as ix
from nirpy.ir.ops.index_table import Ordering, SyncScope
from nirpy.ir.ops.intrinsics import ATOMIC, CAN_ELIMINATE, CAN_REORDER, FENCE, MAY_EXIT
from nirpy.ir.types import SAMPLED_TEXTURE, SAMPLER, TEXTURE

# Looking a member up in its enumeration is slow.
_RELAXED: Final = Ordering.NONE
_ACQUIRE: Final = Ordering.ACQ
_RELEASE: Final = Ordering.REL
_VOLATILE_ONLY: Final = Ordering.VOLATILE
_NO_SCOPE: Final = SyncScope.NONE


def modes_written(instr: Instr) -> int:
    """The modes whose contents may differ after `instr`, besides the derefs that it writes."""
    if runs_function(instr):
        return ALL_MODES & ~READ_ONLY_MODES
    return instr.op.writes | modes_acquired(instr) if isinstance(instr, Intrinsic) else 0


def modes_read(instr: Instr) -> int:
    """The modes whose earlier stores `instr` may observe, besides the derefs that it reads."""
    if runs_function(instr):
        return ALL_MODES
    if not isinstance(instr, Intrinsic):
        return 0
    op = instr.op
    modes = op.reads | VISIBLE_MODES if op.flags & MAY_EXIT else op.reads
    return modes | modes_released(instr)


def modes_acquired(instr: Intrinsic) -> int:
    """The modes that `instr` takes from other invocations. No access may move up past it."""
    return _fenced_modes(instr, _ACQUIRE) if instr.op.flags & FENCE else 0


def modes_released(instr: Intrinsic) -> int:
    """The modes that `instr` hands to other invocations. No access may move down past it."""
    return _fenced_modes(instr, _RELEASE) if instr.op.flags & FENCE else 0


def can_remove(instr: Intrinsic, volatility: Volatility) -> bool:
    """May `instr` go if nothing uses its result?"""
    if not instr.op.flags & CAN_ELIMINATE or runs_function(instr):
        return False
    return not volatility.is_volatile(instr)


def can_reorder(instr: Intrinsic) -> bool:
    """Do equal sources give an equal result, whatever is stored meanwhile?"""
    if not instr.op.flags & CAN_REORDER or instr.access & VOLATILE or runs_function(instr):
        return False
    return not any(reads_stored_handle(instr, index) for index in range(len(instr.srcs)))


def can_speculate(instr: Instr) -> bool:
    """May it run on a path where it did not, whatever its sources are there?"""
    return isinstance(instr, (Alu, Intrinsic)) and instr.op.can_speculate


def is_ordered_like(earlier: Instr | None, access: Intrinsic) -> bool:
    """Do barriers order `earlier` wherever they order `access`, so that it can stand for it?

    In Vulkan's memory model they order only the accesses that are marked as not private.
    """
    if "non_private" not in access.indices:
        return True
    return isinstance(earlier, Intrinsic) and "non_private" in earlier.indices


def reads_stored_handle(instr: Intrinsic, index: int) -> bool:
    """Is source `index` the place of a bindless handle, which a store may change?"""
    deref = instr.srcs[index]
    if not isinstance(deref, Deref) or instr.op.written_srcs >> index & 1:
        return False
    is_handle = deref.pointee.kind in (TEXTURE, SAMPLER, SAMPLED_TEXTURE)
    return is_handle and bool(deref.modes & ~READ_ONLY_MODES & ~IMAGE)


def _fenced_modes(instr: Intrinsic, direction: Ordering) -> int:
    """What a barrier or an atomic acquires or releases. What is not spelled out counts as all."""
    indices, op = instr.indices, instr.op
    is_atomic = bool(op.flags & ATOMIC)
    # Programs count on a control barrier for buffers too, though `barrier()` names only shared.
    if not is_atomic and indices.get(ix.EXECUTION_SCOPE.name) != _NO_SCOPE:
        return VISIBLE_MODES
    if direction is _ACQUIRE and ix.UNEQUAL_SEMANTICS.of(instr):
        return VISIBLE_MODES
    opposite = _RELEASE if direction is _ACQUIRE else _ACQUIRE
    is_stated = is_atomic or ix.MEM_SEMANTICS.name in indices
    if is_stated and ix.MEM_SEMANTICS.of(instr) in (_RELAXED, _VOLATILE_ONLY, opposite):
        return 0
    modes = ix.MEM_MODES.of(instr)
    if not modes:  # llvm-spirv names no storage class, and means all of them
        return VISIBLE_MODES
    if is_atomic:  # its own memory need not be named
        modes |= instr.deref().modes if op.written_srcs & 1 else op.writes
    return aliasing_modes(modes) & VISIBLE_MODES
