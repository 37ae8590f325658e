"""Keep in a register a location that a loop updates, and store it once when the loop is left.

    @store_deref (&total[%id], 0)             loop {
    loop {                                        %t = phi 0, %sum
        ...                                       ...
        %t = @load_deref (&total[%id])    =>      %sum = fadd %t, %x
        %sum = fadd %t, %x                    }
        @store_deref (&total[%id], %sum)      @store_deref (&total[%id], %t)
    }

The address must be the same on each trip, and nothing else in the loop may read, write or order
those bytes: no access that may alias, no call, barrier or discard. Then only another invocation
could see the stores that go, and it would be racing with them.

No access is invented, since that could fault, or race with an invocation that owns the location.
The store after the loop is unconditional if one stood just ahead of the loop, or if the first trip
is sure to make one; if there may be no trip, a copy of the loop's test guards it all. Otherwise a
flag says whether anything was stored. The load ahead of the loop likewise needs an access that was
sure to happen. A vector that is written in part goes through a new local, for `vars_to_ssa` to
promote. Volatile and coherent memory, outputs and locals are left alone, and so is a loop with
more than 32 breaks and continues, or with stores to more than 128 locations.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.cache import cached
from nirpy.analysis.extents import accessed_span
from nirpy.analysis.footprints import Footprint
from nirpy.analysis.locations import Frame, Locations
from nirpy.analysis.loop_bodies import ALWAYS, NEVER, LoopBody, loops_of, sources_in
from nirpy.analysis.loops import enclosing
from nirpy.analysis.uniformity import has_uniform_index
from nirpy.ir import Deref, Function, If, Instr, Intrinsic, Loop, Type, Value, Variable
from nirpy.ir.instructions import DEREF_ARRAY, NO_INDICES, full_mask
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import GLOBAL, SHARED, SSBO
from nirpy.ir.ops.known import LOAD_DEREF, STORE_DEREF
from nirpy.ir.spills import Spills
from nirpy.ir.types import B1, VECTOR
from nirpy.ir.values import PHI, TRANSFER_KINDS, constant_int
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.loops import hoist_from

MAX_LANES: Final = 16  # kept in registers across one loop
MAX_WAYS_OUT: Final = 4  # besides the loop's own exit; each gets a store
MAX_EDGES: Final = 32  # breaks and continues; each gives each register's phis a source
MAX_CELLS: Final = 128  # in a loop with more, every round would promote a few of them
MAX_ADDRESS: Final = 32  # instructions of the loop that compute one address
LOOK_BACK: Final = 64  # instructions, for the store ahead of the loop
_MODES: Final = SSBO | GLOBAL | SHARED


@final
class _Cell:
    """The loads and stores that a loop makes of one scalar or vector, or of its lanes."""

    def __init__(self, first: Intrinsic) -> None:
        self.model = first  # an access to the whole
        self.deref = first.deref()
        self.mask = 0  # the lanes to store in the end
        self.loads: list[Intrinsic] = []
        self.stores: list[Intrinsic] = []
        self.address: list[Instr] = []  # what must move ahead of the loop
        self.when = ALWAYS  # that and the first load can run there
        self.earlier_store: Intrinsic | None = None
        self.replaces_it = False  # every path from that store leads to the loop
        self.needs_flag = False

    def is_lane(self, access: Intrinsic) -> bool:
        return access.deref().pointee is not self.deref.pointee

    def lanes_of(self, store: Intrinsic) -> int:
        return 1 << _lane_of(store.deref()) if self.is_lane(store) else store.write_mask


def promote_in_loops(function: Function, context: Context) -> bool:
    loops = _loops_with_fixed_stores(function)
    if not loops:
        return False
    listing, locations = function.instructions(), cached(function, Locations)
    spills = Spills(function)
    promoted: set[Instr] = set()
    for loop in loops:
        body = LoopBody(loop, listing, locations)
        cells = _choose(body, promoted, context)
        if not cells:
            continue
        when = min([cell.when for cell in cells])
        hoist_from(body, list({instr: None for c in cells for instr in c.address}), when)
        for cell in cells:
            promoted.update(cell.loads, cell.stores)
            _promote(body, cell, spills)
            if cell.earlier_store is not None and cell.replaces_it and when == ALWAYS:
                cell.earlier_store.remove()
    if promoted:
        spills.finish()
    return bool(promoted)


def _loops_with_fixed_stores(function: Function) -> list[Loop]:
    """A quick first look: the loops around a store whose address no phi of theirs changes."""
    loops = loops_of(function)
    if not loops:
        return loops
    offered = set(loops)
    found: set[Loop] = set()
    around: list[Loop] = []
    for instr in function.actions():
        while around and around[-1].last.order < instr.order:
            around.pop()
        if isinstance(instr, Loop) and instr in offered:
            around.append(instr)
        elif around and isinstance(instr, Intrinsic) and instr.op is STORE_DEREF:
            for loop in reversed(around) if instr.deref().modes & _MODES else []:
                address = sources_in(loop.order, instr.srcs[0], MAX_ADDRESS)
                if address is None or any(step.kind == PHI for step in address):
                    break
                found.add(loop)
    return [loop for loop in loops if loop in found]


def _choose(body: LoopBody, promoted: set[Instr], context: Context) -> list[_Cell]:
    if not body.loop.exit.edges or len(body.ways_out) > MAX_WAYS_OUT:
        return []
    cells = _cells(body, promoted)
    if len(cells) > MAX_CELLS or len(body.loop.exit.edges) + len(body.loop.latch.edges) > MAX_EDGES:
        return []
    invariants = body.invariants()
    footprint = Footprint(body.locations, body.contents, True)
    chosen: list[_Cell] = []
    lanes = 0
    for cell in cells:
        store = cell.stores[0]
        if body.holds(cell.deref) and cell.deref not in invariants:
            continue
        span = accessed_span(body.locations, cell.model, 0)
        obstacle = footprint.touching(span, {*cell.loads, *cell.stores})
        why = "" if obstacle is None else "{} may use the same memory while the loop runs"
        if not why and not _plan(body, cell, invariants):
            why = "the loop is not sure to access it, so it cannot be read ahead of the loop"
        if not why and lanes + cell.deref.pointee.components > MAX_LANES:
            why = "too many other locations are kept in registers across the loop"
        if why or context.rewrite("keep a location in a register", store):
            for load in cell.loads:
                context.remark(load, not why, why or "a register holds it in the loop", obstacle)
            if not why:
                lanes += cell.deref.pointee.components
                chosen.append(cell)
    return chosen


def _cells(body: LoopBody, promoted: set[Instr]) -> list[_Cell]:
    """The locations that are stored to. An access of another shape is left out, as an obstacle."""
    accesses = [
        instr
        for instr in body.contents
        if isinstance(instr, Intrinsic) and _is_plain(body, instr) and instr not in promoted
    ]
    cells: dict[tuple[Frame, int, Type], _Cell] = {}
    for access in sorted(accesses, key=lambda each: each.deref().pointee.components == 1):
        deref = access.deref()
        vector = deref.parent if _lane_of(deref) >= 0 else None
        cell = None if vector is None else cells.get(_key(body, vector))
        cell = cell or cells.setdefault(_key(body, deref), _Cell(access))
        if _are_alike(cell.model, access):
            (cell.loads if access.op is LOAD_DEREF else cell.stores).append(access)
    return [cell for cell in cells.values() if cell.stores]


def _key(body: LoopBody, deref: Deref) -> tuple[Frame, int, Type]:
    location = body.locations.of(deref)
    return location.frame, location.offset, deref.pointee


def _lane_of(deref: Deref) -> int:
    """Which lane of a vector it is, or -1."""
    if deref.step != DEREF_ARRAY:
        return -1
    lane, outer = constant_int(deref.srcs[1]), deref.srcs[0].type.element
    return lane if lane is not None and outer.kind == VECTOR and lane < outer.components else -1


def _is_plain(body: LoopBody, access: Intrinsic) -> bool:
    if access.op is not LOAD_DEREF and access.op is not STORE_DEREF:
        return False
    deref, locations = access.deref(), body.locations
    type = deref.pointee
    if deref.modes & ~_MODES or type.kind != VECTOR or type.bit_size == 1:
        return False
    return locations.target.computes_with(type) and not locations.volatility.is_unstable(access)


def _are_alike(one: Intrinsic, other: Intrinsic) -> bool:
    return one.access == other.access and one.indices == other.indices


def _plan(body: LoopBody, cell: _Cell, invariants: dict[Instr, int]) -> bool:
    """Decide how the location is read and written without a new access. False if it cannot be."""
    deref = cell.deref
    address = sources_in(body.start, deref, MAX_ADDRESS)
    if address is None:
        return False
    cell.address, cell.when = address, invariants.get(deref, ALWAYS)
    _find_store_ahead(body, cell)
    if cell.earlier_store is None:
        cell.when = min(cell.when, _plan_accesses(body, cell))
    return cell.when != NEVER and not (cell.needs_flag and has_uniform_index(deref))


def _plan_accesses(body: LoopBody, cell: _Cell) -> int:
    """When the first trip is sure to make accesses that cover the new ones."""
    lanes = [0, 0, 0]  # that are stored: NEVER for sure, UNDER_GUARD and ALWAYS
    for store in cell.stores:
        for when in range(body.runs(store) + 1):
            lanes[when] |= cell.lanes_of(store)
    cell.mask = lanes[NEVER]
    stored = max([when for when in range(ALWAYS + 1) if lanes[when] == cell.mask])
    cell.needs_flag = stored == NEVER
    if cell.needs_flag and any(cell.lanes_of(store) != cell.mask for store in cell.stores):
        return NEVER
    if cell.needs_flag:
        stored = ALWAYS
    if not cell.loads or (not cell.needs_flag and cell.mask == full_mask(cell.deref.pointee)):
        return stored
    loaded = [body.runs(load) for load in cell.loads if not cell.is_lane(load)]
    return min(stored, max(loaded, default=NEVER))


def _find_store_ahead(body: LoopBody, cell: _Cell) -> None:
    """Look for a store of the whole that each path to the loop makes, and that nothing reads."""
    wanted, whole = _key(body, cell.deref), full_mask(cell.deref.pointee)
    between: list[Instr] = []
    instr: Instr = body.loop
    while len(between) < LOOK_BACK:
        previous = instr.prev or enclosing(instr)
        is_branch_around = instr.prev is None and isinstance(previous, If)
        if previous is None or (previous.kind & TRANSFER_KINDS and not is_branch_around):
            return
        instr = previous
        if (
            isinstance(instr, Intrinsic)
            and instr.op is STORE_DEREF
            and _key(body, instr.deref()) == wanted
            and _is_plain(body, instr)
            and _are_alike(cell.model, instr)
            and instr.write_mask == whole
        ):
            span = accessed_span(body.locations, instr, 0)
            if Footprint(body.locations, between, True).touching(span) is None:
                cell.earlier_store, cell.mask = instr, whole
                cell.replaces_it = instr.body is body.loop.body
            return
        between.append(instr)


def _promote(body: LoopBody, cell: _Cell, spills: Spills) -> None:
    loop, builder, deref = body.loop, spills.builder, cell.deref
    accesses, type = cell.loads + cell.stores, deref.pointee.value
    is_in_parts = any(cell.is_lane(access) for access in accesses) or any(
        store.write_mask != full_mask(type) for store in cell.stores
    )
    register = builder.function.add_local("", type) if is_in_parts else spills.local("", type)
    if cell.earlier_store is not None:
        spills.store(register, cell.earlier_store.srcs[1], loop)
    elif cell.loads:
        builder.move_before(loop)
        spills.store(register, _like(builder.load(deref), cell), loop)
    flag: Variable | None = None
    if cell.needs_flag:
        flag = spills.local("stored", B1)
        spills.store(flag, builder.shader.zero(B1), loop)
        for store in cell.stores:
            spills.store(flag, builder.shader.integer(1, B1), store)

    builder.move_after(loop)
    assert builder.before is not None
    for way_out in [builder.before, *body.ways_out]:
        value = spills.load(register, way_out)
        branch = None if flag is None else builder.open_if(spills.load(flag, way_out))
        builder.source, builder.line = cell.stores[0].source, cell.stores[0].line
        _like(builder.store(deref, value, cell.mask), cell)
        if branch is not None:
            builder.jump(branch.exit)

    builder.move_before(loop)
    home = builder.deref_var(register)
    for access in accesses:
        is_lane = cell.is_lane(access)
        access.set_src(0, builder.deref_part(home, _lane_of(access.deref())) if is_lane else home)
        access.access, access.align, access.indices = 0, 0, NO_INDICES


def _like(access: Intrinsic, cell: _Cell) -> Value:
    """Give a new access the memory operands of those that it stands for."""
    model = cell.model
    access.access, access.indices = model.access, model.indices
    wholes = [each for each in cell.loads + cell.stores if not cell.is_lane(each)]
    wholes += [] if cell.earlier_store is None else [cell.earlier_store]
    if any(each.align for each in wholes):
        natural = layout_of(cell.deref.pointee).align
        access.align = min([each.align or natural for each in wholes])
    return access


PASS = function_pass(
    "promote_in_loops",
    "Keep a location that a loop updates in a register, and store it once",
    promote_in_loops,
)
