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
sure to happen. Volatile and coherent memory, and outputs, are left alone.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.cache import cached
from nirpy.analysis.extents import accessed_span
from nirpy.analysis.footprints import Footprint
from nirpy.analysis.locations import Frame, Locations
from nirpy.analysis.loop_bodies import ALWAYS, NEVER, LoopBody, loops_of, sources_in
from nirpy.ir import Function, Instr, Intrinsic, Loop, Value, Variable
from nirpy.ir.instructions import NO_INDICES, full_mask
from nirpy.ir.modes import GLOBAL, PRIVATE_MODES, SHARED, SSBO
from nirpy.ir.ops.known import LOAD_DEREF, STORE_DEREF
from nirpy.ir.spills import Spills
from nirpy.ir.types import BOOL, VECTOR, vector
from nirpy.ir.values import PHI, TRANSFER_KINDS
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.loops import hoist_from

MAX_LANES: Final = 16  # kept in registers across one loop
MAX_WAYS_OUT: Final = 4  # besides the loop's own exit; each gets a store
MAX_ADDRESS: Final = 32  # instructions of the loop that compute one address
LOOK_BACK: Final = 64  # instructions, for the store ahead of the loop
_MODES: Final = SSBO | GLOBAL | SHARED | PRIVATE_MODES


@final
class _Cell:
    """The loads and stores that a loop makes of one location."""

    def __init__(self) -> None:
        self.loads: list[Intrinsic] = []
        self.stores: list[Intrinsic] = []
        self.address: list[Instr] = []  # what must move ahead of the loop
        self.when = ALWAYS  # that and the first load can run there
        self.earlier_store: Intrinsic | None = None
        self.needs_flag = False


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
            if cell.earlier_store is not None and when == ALWAYS:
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
            for loop in reversed(around):
                address = sources_in(loop.order, instr.srcs[0], MAX_ADDRESS)
                if address is None or any([step.kind == PHI for step in address]):
                    break
                found.add(loop)
    return [loop for loop in loops if loop in found]


def _choose(body: LoopBody, promoted: set[Instr], context: Context) -> list[_Cell]:
    if not body.loop.exit.edges or len(body.ways_out) > MAX_WAYS_OUT:
        return []
    invariants = body.invariants()
    footprint = Footprint(body.locations, body.contents, True)
    chosen: list[_Cell] = []
    lanes = 0
    for cell in _cells(body, promoted):
        store = cell.stores[0]
        if body.holds(store.srcs[0]) and store.deref() not in invariants:
            continue
        span = accessed_span(body.locations, store, 0)
        obstacle = footprint.touching(span, {*cell.loads, *cell.stores})
        why = "" if obstacle is None else "{} may use the same memory while the loop runs"
        if not why and not _plan(body, cell, invariants):
            why = "the loop is not sure to access it, so it cannot be read ahead of the loop"
        if not why and lanes + store.srcs[1].type.components > MAX_LANES:
            why = "too many other locations are kept in registers across the loop"
        if why or context.rewrite("keep a location in a register", store):
            for load in cell.loads:
                context.remark(load, not why, why or "a register holds it in the loop", obstacle)
            if not why:
                lanes += store.srcs[1].type.components
                chosen.append(cell)
    return chosen


def _cells(body: LoopBody, promoted: set[Instr]) -> list[_Cell]:
    """The locations that are stored to. An access of another shape is left out, as an obstacle."""
    cells: dict[tuple[Frame, int], _Cell] = {}
    for instr in body.contents:
        if isinstance(instr, Intrinsic) and _is_plain(body, instr) and instr not in promoted:
            location = body.locations.of(instr.deref())
            cell = cells.setdefault((location.frame, location.offset), _Cell())
            others = cell.loads or cell.stores
            if not others or _are_alike(others[0], instr):
                (cell.loads if instr.op is LOAD_DEREF else cell.stores).append(instr)
    return [cell for cell in cells.values() if cell.stores]


def _is_plain(body: LoopBody, access: Intrinsic) -> bool:
    if access.op is not LOAD_DEREF and access.op is not STORE_DEREF:
        return False
    deref, locations = access.deref(), body.locations
    type = deref.pointee
    if deref.modes & ~_MODES or type.kind != VECTOR or type.bit_size == 1:
        return False
    if access.op is STORE_DEREF and access.write_mask != full_mask(type):
        return False
    return locations.target.computes_with(type) and not locations.volatility.is_unstable(access)


def _are_alike(one: Intrinsic, other: Intrinsic) -> bool:
    same_type = one.deref().pointee is other.deref().pointee
    return same_type and one.access == other.access and one.indices == other.indices


def _plan(body: LoopBody, cell: _Cell, invariants: dict[Instr, int]) -> bool:
    """Decide how the location is read and written without a new access. False if it cannot be."""
    deref = cell.stores[0].deref()
    address = sources_in(body.start, deref, MAX_ADDRESS)
    if address is None:
        return False
    cell.address, cell.when = address, invariants.get(deref, ALWAYS)
    cell.earlier_store = _store_ahead(body, cell.stores[0])
    if cell.earlier_store is None:
        stored = max([body.runs(store) for store in cell.stores])
        cell.needs_flag = stored == NEVER
        if not cell.needs_flag:
            cell.when = min(cell.when, stored)
        elif cell.loads:
            cell.when = min(cell.when, max([body.runs(load) for load in cell.loads]))
    if deref.modes & PRIVATE_MODES:  # a driver may have it in registers already
        return cell.when == ALWAYS and not cell.needs_flag
    return cell.when != NEVER


def _store_ahead(body: LoopBody, like: Intrinsic) -> Intrinsic | None:
    """A store to the same location that leads straight to the loop, and that nothing reads."""
    locations = body.locations
    wanted = locations.of(like.deref())
    between: list[Instr] = []
    instr = body.loop.prev
    while instr is not None and not instr.kind & TRANSFER_KINDS and len(between) < LOOK_BACK:
        if isinstance(instr, Intrinsic) and instr.op is STORE_DEREF and _is_plain(body, instr):
            at = locations.of(instr.deref())
            if at.frame is wanted.frame and at.offset == wanted.offset and _are_alike(like, instr):
                span = accessed_span(locations, like, 0)
                return instr if Footprint(locations, between, True).touching(span) is None else None
        between.append(instr)
        instr = instr.prev
    return None


def _promote(body: LoopBody, cell: _Cell, spills: Spills) -> None:
    loop, builder, model = body.loop, spills.builder, cell.stores[0]
    deref = model.deref()
    register = spills.local("", deref.pointee.value)
    if cell.earlier_store is not None:
        spills.store(register, cell.earlier_store.srcs[1], loop)
    elif cell.loads:
        builder.move_before(loop)
        spills.store(register, _like(builder.load(deref), cell), loop)
    flag: Variable | None = None
    if cell.needs_flag:
        flag = spills.local("stored", vector(BOOL, 1))
        spills.store(flag, builder.shader.zero(flag.type), loop)
        for store in cell.stores:
            spills.store(flag, builder.shader.integer(1, flag.type), store)

    builder.move_after(loop)
    assert builder.before is not None
    for way_out in [builder.before, *body.ways_out]:
        value = spills.load(register, way_out)
        branch = None if flag is None else builder.open_if(spills.load(flag, way_out))
        builder.source, builder.line = model.source, model.line
        _like(builder.store(deref, value), cell)
        if branch is not None:
            builder.jump(branch.exit)

    builder.move_before(loop)
    home = builder.deref_var(register)
    for access in cell.loads + cell.stores:
        access.set_src(0, home)
        access.access, access.align, access.indices = 0, 0, NO_INDICES


def _like(access: Intrinsic, cell: _Cell) -> Value:
    """Give a new access the memory operands of those that it stands for."""
    model = cell.stores[0]
    access.access, access.indices = model.access, model.indices
    access.align = min([each.align or model.align for each in cell.loads + cell.stores])
    return access


PASS = function_pass(
    "promote_in_loops",
    "Keep a location that a loop updates in a register, and store it once",
    promote_in_loops,
)
