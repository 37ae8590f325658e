"""Joins stores to lanes of one vector into a store with a write mask, in any memory."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.aliasing import Span, may_overlap, span_at
from nirpy.analysis.effects import modes_read, modes_released, modes_written
from nirpy.analysis.extents import accessed_span
from nirpy.analysis.lanes import lanes_in
from nirpy.analysis.locations import Locations
from nirpy.ir import Deref, Function, Intrinsic, Value
from nirpy.ir.instructions import DEREF_ARRAY, full_mask
from nirpy.ir.layout import lane_bytes, layout_of
from nirpy.ir.ops.known import STORE_DEREF
from nirpy.ir.types import VECTOR
from nirpy.ir.values import TRANSFER_KINDS, constant_int
from nirpy.manager.protocol import Context
from nirpy.rewrite.control import builder_before

MAX_OPEN_VECTORS: Final = 16  # each access is compared with all of them


@final
class _Run:
    """The stores to one vector that nothing has looked at yet."""

    def __init__(self, vector: Deref, span: Span) -> None:
        self.vector = vector
        self.span = span
        self.stores: list[Intrinsic] = []
        self.lanes: dict[int, tuple[Value, int]] = {}  # the value and its lane that each gets


def combine_lanes(function: Function, context: Context) -> bool:
    locations = Locations(function)
    runs: list[_Run] = []
    open_runs: list[_Run] = []
    for instr in function.actions():
        if instr.kind & TRANSFER_KINDS:
            open_runs = []
        if not isinstance(instr, Intrinsic):
            continue
        run = _extended_run(locations, instr, open_runs)
        open_runs = [r for r in open_runs if r is run or not _is_touched(locations, r, instr)]
        if run is not None and len(run.stores) == 1:
            runs.append(run)
            open_runs = [*open_runs[1 - MAX_OPEN_VECTORS :], run]
    progress = False
    for run in runs:
        if len(run.stores) > 1 and context.rewrite("combine stores", run.stores[-1]):
            _join(run)
            progress = True
    return progress


def _extended_run(locations: Locations, store: Intrinsic, open_runs: list[_Run]) -> _Run | None:
    """Add a plain store to some lanes to the run of its vector, which may be new."""
    if store.op is not STORE_DEREF or store.access or store.indices or store.flags:
        return None
    vector, value = store.deref(), store.srcs[1]
    lanes = {lane: (value, lane) for lane in lanes_in(store.write_mask)}
    parent = vector.parent
    if vector.step == DEREF_ARRAY and parent is not None and parent.pointee.kind == VECTOR:
        index = constant_int(vector.srcs[1])
        if index is None or not 0 <= index < parent.pointee.components:
            return None
        vector, lanes = parent, {index: (value, 0)}
    elif store.write_mask == full_mask(value.type):
        return None
    type = vector.pointee
    if type.kind != VECTOR or locations.volatility.is_unstable(store):
        return None
    if not locations.target.computes_with(type):
        return None
    location = locations.of(vector)
    span = span_at(location, layout_of(type).extent)
    found = _Run(vector, span)
    for run in open_runs:
        if run.span.frame is span.frame and run.span.start == span.start:
            found = run if run.vector.type is vector.type else found
    found.vector = vector
    found.stores.append(store)
    found.lanes.update(lanes)
    return found


def _is_touched(locations: Locations, run: _Run, instr: Intrinsic) -> bool:
    if (modes_read(instr) | modes_written(instr) | modes_released(instr)) & run.vector.modes:
        return True
    for index, src in enumerate(instr.srcs):
        if isinstance(src, Deref):
            is_access = (instr.op.read_srcs | instr.op.written_srcs) >> index & 1
            if not is_access or may_overlap(run.span, accessed_span(locations, instr, index)):
                return True
    return False


def _join(run: _Run) -> None:
    builder, type = builder_before(run.stores[-1]), run.vector.pointee.value
    filler = (builder.shader.undef(type.element), 0)
    sources = [run.lanes.get(lane, filler) for lane in range(type.components)]
    value = builder.gather(type, [value for value, _ in sources], [lane for _, lane in sources])
    joined = builder.store(run.vector, value, sum([1 << lane for lane in run.lanes]))
    promised = [store.align for store in run.stores if store.align]
    if promised:
        joined.align = min(lane_bytes(type), *promised)
    for store in run.stores:
        store.remove()
