"""Chooses the variables, then replaces their loads and stores in one walk."""

from __future__ import annotations

from typing import final

from nirpy.analysis.cache import cached
from nirpy.analysis.extents import has_overlapping_bounds
from nirpy.analysis.lanes import lanes_in
from nirpy.analysis.locations import Locations
from nirpy.ir.builder import Builder
from nirpy.ir.control import Construct, Phi
from nirpy.ir.instructions import Deref, Instr, Intrinsic, full_mask
from nirpy.ir.layout import lane_bytes, layout_of
from nirpy.ir.modes import FUNCTION_TEMP
from nirpy.ir.ops.known import (
    COPY_DEREF,
    LIFETIME_END,
    LIFETIME_START,
    LOAD_DEREF,
    MEMCPY_DEREF,
    STORE_DEREF,
)
from nirpy.ir.shader import Function
from nirpy.ir.ssa import PhiBudget, SsaWalk
from nirpy.ir.types import OPAQUE, Type
from nirpy.ir.values import UNDEF, Value, Variable
from nirpy.manager.protocol import Context
from nirpy.passes.vars_to_ssa.copies import expand, plan_moves
from nirpy.passes.vars_to_ssa.slots import Access, Candidate, Carver, Cell
from nirpy.rewrite.reassembly import Piece, Plan, build_value, plan_value
from nirpy.rewrite.values import forward


def vars_to_ssa(function: Function, context: Context) -> bool:
    if not function.locals:
        return False
    promoter = _Promoter(function, context)
    expanded = promoter.expand_copies()
    if expanded:
        promoter = _Promoter(function, context)
    return promoter.promote() or expanded


@final
class _Promoter:
    def __init__(self, function: Function, context: Context) -> None:
        self.function = function
        self.context = context
        self.target = function.shader.target
        self.builder = Builder(function)
        self.locations = cached(function, Locations)
        self.size = len(function.instructions())
        self.actions = function.actions()
        self.derefs = function.derefs()
        self.candidates: dict[Variable, Candidate] = {}
        self.stores: dict[tuple[Cell, Value], Intrinsic] = {}  # who set a value, for remarks
        for variable in function.locals:
            if variable in self.locations.escaped or variable.inexact_initializer:
                continue
            if not has_overlapping_bounds(variable.type):
                self.candidates[variable] = Candidate(variable)
        for instr in self.actions:
            if isinstance(instr, Intrinsic) and instr.op.deref_srcs:
                self._survey(instr)

    # Choosing

    def _survey(self, instr: Intrinsic) -> None:
        op = instr.op
        for index in range(len(instr.srcs)):
            deref = instr.srcs[index]
            if not op.deref_srcs >> index & 1 or not isinstance(deref, Deref):
                continue
            candidate = self._candidate_behind(deref)
            if candidate is None:
                continue
            location = self.locations.of(deref)
            if op is LIFETIME_START or op is LIFETIME_END:
                candidate.hints.append(instr)
            elif not location.is_direct or self.locations.volatility.is_unstable(instr, index):
                candidate.is_promotable = False
            elif op is LOAD_DEREF or op is STORE_DEREF:
                access = Access(instr, deref.pointee, location.offset, location.is_punned)
                candidate.accesses.append(access)
            elif op is COPY_DEREF or op is MEMCPY_DEREF:
                candidate.copies.append(instr)
            else:
                candidate.is_promotable = False

    def _candidate_behind(self, deref: Deref) -> Candidate | None:
        if not deref.modes & FUNCTION_TEMP:
            return None
        variable = self.locations.of(deref).root.variable
        return None if variable is None else self.candidates.get(variable)

    def expand_copies(self) -> bool:
        copied = [each for each in self.candidates.values() if each.copies and each.is_promotable]
        return any([self._expand_copies_of(candidate) for candidate in copied])

    def _expand_copies_of(self, candidate: Candidate) -> bool:
        planned: dict[Intrinsic, list[tuple[int, Type]]] = {}
        for copy in candidate.copies:
            if copy.body is None:
                continue
            side = 0 if self._candidate_behind(copy.deref(0)) is candidate else 1
            moves = plan_moves(self.locations, copy, side)
            if moves is None or self.locations.volatility.is_unstable(copy, 1 - side):
                return False
            planned[copy] = moves
        expanded = False
        for copy, moves in planned.items():
            if self.context.rewrite("turn a copy into loads and stores", copy):
                expand(self.builder, copy, moves)
                expanded = True
        return expanded

    def _cut(self, candidate: Candidate) -> bool:
        """Make the candidate's cells, and say whether every access can be done on them."""
        variable, accesses = candidate.variable, candidate.accesses
        if not accesses:
            return True
        size = layout_of(variable.type).size
        punned = False
        for access in accesses:
            if access.start < 0 or access.end > size or access.start == access.end:
                return False
            punned = punned or access.is_punned
        carver = Carver(candidate, self.function.shader)
        carver.carve(variable.type, 0, accesses, variable.initializer)
        if carver.fits and (punned or len(candidate.cells) > 1):
            carver.fill_padding()
        if not carver.fits:
            return False
        if not all(self._can_merge(cell.type) for cell in candidate.cells):
            return False
        return all(_is_one_cell(access) or self._can_rebuild(access) for access in accesses)

    def _can_merge(self, type: Type) -> bool:
        is_matrix = type.kind == OPAQUE and type.name == "cooperative_matrix"
        return is_matrix or self.target.computes_with(type)

    def _can_rebuild(self, access: Access) -> bool:
        if access.instr.op is LOAD_DEREF:
            return self._plan_load(access) is not None
        # The cell of a padding byte holds on to it through a typed store.
        if access.is_punned and not layout_of(access.type).is_dense:
            return False
        return all(self._plan_store(access, cell) is not None for cell in access.cells)

    def _plan_load(self, access: Access) -> Plan | None:
        pieces = [_piece_of(cell, cell.start, cell.end) for cell in access.cells]
        return plan_value(self.target, access.type, access.start, pieces)

    def _plan_store(self, access: Access, cell: Cell) -> Plan | None:
        """The cell's next value: the stored bytes, and around them its own."""
        pieces: list[Piece] = []
        position = cell.start
        for start, end in _stored_ranges(access):
            start, end = max(start, cell.start), min(end, cell.end)
            if start < end:
                if position < start:
                    pieces.append(_piece_of(cell, position, start))
                pieces.append(Piece(start, end, access.type, access.start, access.instr.srcs[1]))
                position = end
        if position < cell.end:
            pieces.append(_piece_of(cell, position, cell.end))
        return plan_value(self.target, cell.type, cell.start, pieces)

    # Rewriting

    def promote(self) -> bool:
        candidates = [
            candidate
            for candidate in self.candidates.values()
            if candidate.is_promotable and not candidate.copies and self._cut(candidate)
        ]
        if not candidates:
            return False
        walk = self._surveyed(self._by_order(candidates))
        budget = PhiBudget(self.function)
        for candidate in candidates:
            slots = [cell.slot for cell in candidate.cells]
            budget.count(candidate.variable, slots, len(candidate.accesses))
        promoted: list[Candidate] = []
        for candidate in candidates:
            first = candidate.accesses[0].instr if candidate.accesses else None
            is_allowed = budget.allows(candidate.variable)
            if is_allowed and self.context.rewrite("promote a variable to SSA", first):
                promoted.append(candidate)
            else:
                for cell in candidate.cells:
                    cell.slot.last_read = -1
        if not promoted:
            return False
        self._rewrite(walk, self._by_order(promoted))
        self._remove({candidate.variable for candidate in promoted})
        return True

    def _by_order(self, candidates: list[Candidate]) -> list[Access | None]:
        accesses: list[Access | None] = [None] * self.size
        for candidate in candidates:
            for access in candidate.accesses:
                accesses[access.instr.order] = access
        return accesses

    def _surveyed(self, accesses: list[Access | None]) -> SsaWalk:
        walk = SsaWalk(self.function)
        for instr in self.actions:
            walk.survey(instr)
            access = accesses[instr.order]
            if access is not None:
                is_store = access.instr.op is STORE_DEREF
                for cell in access.cells:
                    if not is_store or not _overwrites(access, cell):
                        walk.note_read(cell.slot, instr)
                    if is_store:
                        walk.note_write(cell.slot, instr)
        return walk

    def _rewrite(self, walk: SsaWalk, accesses: list[Access | None]) -> None:
        for instr in self.actions:
            access = accesses[instr.order]
            if access is None:
                walk.step(instr)
            elif access.instr.op is LOAD_DEREF:
                self._load(access)
            else:
                self._store(access, walk)

    def _load(self, access: Access) -> None:
        load = access.instr
        if _is_one_cell(access):
            value = access.cells[0].slot.value
        else:
            value = self._build(self._plan_load(access), load)
        if self.context.on_remark is not None:
            self._remark(access, value)
        forward(self.builder, load, value)

    def _store(self, access: Access, walk: SsaWalk) -> None:
        store = access.instr
        if _is_one_cell(access):
            walk.assign(access.cells[0].slot, store.srcs[1])
        else:
            for cell in access.cells:
                walk.assign(cell.slot, self._build(self._plan_store(access, cell), store))
        if self.context.on_remark is not None:
            for cell in access.cells:
                self.stores[cell, cell.slot.value] = store
        store.remove()

    def _build(self, made: Plan | None, place: Instr) -> Value:
        assert made is not None
        self.builder.move_before(place)
        return build_value(self.builder, made)

    def _remark(self, access: Access, value: Value) -> None:
        if value.kind == UNDEF:
            self.context.remark(access.instr, True, "it reads a variable that nothing has set")
            return
        origins = [self._origin(cell) for cell in access.cells if cell.slot.value.kind != UNDEF]
        cause = origins[0] if origins else None
        if cause is None:
            why = "forwarded from the initializer"
        elif isinstance(cause, Construct):
            why = "forwarded through a phi of {}"
        else:
            why = "forwarded from {}"
        more = "" if all(origin is cause for origin in origins) else " and others"
        self.context.remark(access.instr, True, why + more, cause)

    def _origin(self, cell: Cell) -> Instr | None:
        """The store that set the cell's present value, or the construct that merged several."""
        value = cell.slot.value
        store = self.stores.get((cell, value))
        return value.join.owner if store is None and isinstance(value, Phi) else store

    def _remove(self, promoted: set[Variable]) -> None:
        for variable in promoted:
            for hint in self.candidates[variable].hints:
                hint.remove()
        for deref in reversed(self.derefs):
            if deref.use_count == 0:
                candidate = self._candidate_behind(deref)
                if candidate is not None and candidate.variable in promoted:
                    deref.remove()
        function = self.function
        function.locals = [variable for variable in function.locals if variable not in promoted]


def _piece_of(cell: Cell, start: int, end: int) -> Piece:
    return Piece(start, end, cell.type, cell.start, cell.slot.value)


def _is_one_cell(access: Access) -> bool:
    if len(access.cells) != 1 or access.cells[0].type is not access.type:
        return False
    mask = access.instr.write_mask
    return access.cells[0].start == access.start and mask in (0, full_mask(access.type))


def _overwrites(store: Access, cell: Cell) -> bool:
    covers = store.start <= cell.start and cell.end <= store.end
    return covers and store.instr.write_mask == full_mask(store.type)


def _stored_ranges(store: Access) -> list[tuple[int, int]]:
    type, mask = store.type, store.instr.write_mask
    if mask == full_mask(type):
        return [(store.start, store.end)]
    size = lane_bytes(type)
    starts = [store.start + lane * size for lane in lanes_in(mask)]
    return [(start, start + size) for start in starts]
