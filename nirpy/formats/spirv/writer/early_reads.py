"""Keeps SPIRV-Cross from delaying a read of memory past a write.

SPIRV-Cross writes a load into the expression that uses it, unless it sees that the memory may
change in between. It does not see that for some memory, and turns a swap through a physical
pointer into `p.a = p.b; p.b = p.a;`. A front end's output is safe, as it stores each value in a
variable at once. SPIRV-Cross does evaluate a copy where it stands, so such a read gets one.

| Memory | What SPIRV-Cross overlooks |
|---|---|
| A physical storage buffer, or a `Restrict` image | Every write and barrier |
| A `Restrict` buffer, a ray's payload or its hit attributes | All but a plain store |
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.aliasing import aliasing_modes
from nirpy.analysis.effects import modes_written
from nirpy.analysis.texture_uses import root_of
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.operands import copied
from nirpy.formats.spirv.writer.values import Values
from nirpy.ir.control import Loop, Phi
from nirpy.ir.instructions import Alu, Instr, Intrinsic, full_mask
from nirpy.ir.modes import GLOBAL, IMAGE, RAY_HIT_ATTRIB, READ_ONLY, SHADER_CALL_DATA, SSBO
from nirpy.ir.ops.intrinsics import TEXTURE_OP
from nirpy.ir.ops.known import BCSEL, COPY_DEREF, INSERT, INTRINSICS, LOAD_DEREF, STORE_DEREF
from nirpy.ir.restrict import is_declared_restrict
from nirpy.ir.shader import Function
from nirpy.ir.types import ARRAY, POINTER, without_arrays
from nirpy.ir.values import Value, Variable

_IMAGE_LOAD: Final = INTRINSICS["image_load"]
_ALWAYS_OVERLOOKED: Final = GLOBAL | SHADER_CALL_DATA | RAY_HIT_ATTRIB
_MODES: Final = (GLOBAL, IMAGE, SSBO, SHADER_CALL_DATA, RAY_HIT_ATTRIB)


def evaluate_now(values: Values, instr: Instr) -> None:
    """Have the users of a value that was just written read a copy of it.

    SPIRV-Cross delays the copy of a pointer too, but not a select that is read twice. Its copy of
    a buffer's array is not valid Metal, so one element is put back in its place instead.
    """
    result = values.results[instr]
    type = result.type
    if type.kind == POINTER:
        id = copied(values, type, copied(values, type, result.id))
    elif type.kind == ARRAY and values.out.shader.target.computes_with(type):
        first = values.emit(Op.CompositeExtract, type.part(0), [result.id, 0])
        id = values.emit(Op.CompositeInsert, type, [first, result.id, 0])
    else:
        id = values.emit(Op.CopyObject, type, [result.id])
    values.record(instr, type, id).is_non_uniform = result.is_non_uniform


@final
class EarlyReads:
    """Says which reads of a function need `evaluate_now`. Most functions are never searched."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.changed_before_use: dict[Instr, int] | None = None
        self.restrict_variables: dict[Variable, bool] = {}

    def needs_copy(self, instr: Intrinsic) -> bool:
        if instr.op is LOAD_DEREF and not instr.type.is_handle:
            modes = instr.deref().modes & (_ALWAYS_OVERLOOKED | SSBO)
        else:
            modes = IMAGE if instr.op is _IMAGE_LOAD else 0
        if not modes or not (modes & _ALWAYS_OVERLOOKED or self._is_restrict(instr.srcs[0])):
            return False
        if self.changed_before_use is None:
            self.changed_before_use = _changed_before_use(self.function)
        return self.changed_before_use.get(instr, 0) & modes != 0

    def _is_restrict(self, place: Value) -> bool:
        """Is it in a binding that is declared `Restrict`, and may be written?"""
        variable = root_of(place)
        if not isinstance(variable, Variable):
            return False
        found = self.restrict_variables.get(variable)
        if found is None:
            members = without_arrays(variable.type).members
            on_members = bool(members) and all(m.access & READ_ONLY for m in members)
            is_read_only = on_members or variable.access & READ_ONLY != 0
            found = is_declared_restrict(variable) and not is_read_only
            self.restrict_variables[variable] = found
        return found


def _changed_before_use(function: Function) -> dict[Instr, int]:
    """For each read, the modes that change unnoticed while it may still wait in an expression."""
    listing = function.instructions()
    needed_until: dict[Value, int] = {}
    for instr in listing:
        if isinstance(instr, Phi):
            for src, edge in zip(instr.srcs, instr.join.edges):
                needed_until[src] = max(needed_until.get(src, 0), edge.order)
    found: dict[Instr, int] = {}
    next_change: dict[int, int] = {}  # for each mode, by `order`
    for instr in reversed(listing):
        if isinstance(instr, Phi):
            continue
        until = needed_until.get(instr, instr.order)
        if isinstance(instr, Intrinsic) and (instr.op is LOAD_DEREF or instr.op is _IMAGE_LOAD):
            found[instr] = sum([mode for mode, order in next_change.items() if order < until])
        changed = _overlooked_changes(instr)
        if isinstance(instr, Loop):  # its second trip follows all the changes in it
            end = instr.last.order
            changed = sum([mode for mode, order in next_change.items() if order <= end])
        if changed:
            for mode in _MODES:
                if changed & mode:
                    next_change[mode] = instr.order
        if isinstance(instr, Alu):
            if instr.op is INSERT or (instr.op is BCSEL and instr.use_count > 1):
                until = instr.order  # SPIRV-Cross does not delay these
        elif _stores_lane_by_lane(instr):
            until += 1
        for src in instr.srcs:
            needed_until[src] = max(needed_until.get(src, 0), until)
    return found


def _stores_lane_by_lane(instr: Instr) -> bool:
    if not isinstance(instr, Intrinsic) or instr.op is not STORE_DEREF:
        return False
    return instr.write_mask != full_mask(instr.srcs[1].type)


def _overlooked_changes(instr: Instr) -> int:
    modes = modes_written(instr)
    if not isinstance(instr, Intrinsic):
        return modes
    op = instr.op
    if op is STORE_DEREF or op is COPY_DEREF:
        return aliasing_modes(instr.deref().modes) & GLOBAL
    for index in range(len(instr.srcs) if op.written_srcs else 0):
        if op.written_srcs >> index & 1:
            modes |= aliasing_modes(instr.deref(index).modes)
    return modes & ~SSBO if op.flags & TEXTURE_OP else modes
