"""Matches each read of a filled array with its fill, and makes it read the source."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.aliasing import on_any_trip
from nirpy.analysis.cache import cached
from nirpy.analysis.effects import modes_released
from nirpy.analysis.extents import accessed_span
from nirpy.analysis.footprints import Footprint
from nirpy.analysis.locations import Locations
from nirpy.analysis.loops import loops_around
from nirpy.analysis.offsets import chain_of
from nirpy.analysis.references import Uses, variable_derefs
from nirpy.analysis.uniformity import STATIC, needs_uniform_index, uniformities, uniformity_in
from nirpy.ir import Alu, Builder, Const, Deref, Function, Instr, Intrinsic, Loop, Value, Variable
from nirpy.ir.clone import Cloner
from nirpy.ir.instructions import DEREF_ARRAY, DEREF_STRUCT, DEREF_VAR
from nirpy.ir.modes import FUNCTION_TEMP
from nirpy.ir.ops.known import COPY_LOGICAL, LOAD_DEREF, STORE_DEREF
from nirpy.ir.values import CONST, UNDEF, constant_int
from nirpy.manager.protocol import Context
from nirpy.passes.copy_prop_loops.fills import Fill, copied_load, fill_by, joined
from nirpy.passes.copy_prop_vars.copies import repeat_step
from nirpy.rewrite.addresses import resized_integer
from nirpy.rewrite.values import forward, in_layout

MAX_FILLS: Final = 64  # of one array
MAX_SCANNED: Final = 4096  # instructions in which a source that can be written must not change


def copy_prop_loops(function: Function, context: Context) -> bool:
    arrays = _copied_into(function) if function.locals else []
    if not arrays:
        return False
    reader = _Reader(function, context)
    plans = [plan for plan in [reader.plan(variable) for variable in arrays] if plan]
    # An array that is filled from another of these waits for the next run.
    reads: set[Value] = {read for plan in plans for read in plan}
    plans = [plan for plan in plans if not any([_needs(fill, reads) for fill in plan.values()])]
    return any([reader.apply(plan) for plan in plans])


def _needs(fill: Fill, reads: set[Value]) -> bool:
    if fill.partial is not None and fill.partial.bound in reads:
        return True
    return any(instr in reads for instr in fill.formula + fill.limit)


def _copied_into(function: Function) -> list[Variable]:
    """A quick first look: the locals to which a loop stores what it has loaded."""
    found: dict[Variable, None] = {}
    loops_end = -1
    for instr in function.actions():
        if isinstance(instr, Loop):
            loops_end = max(loops_end, instr.last.order)
        elif instr.order < loops_end and isinstance(instr, Intrinsic) and instr.op is STORE_DEREF:
            root = instr.deref()
            if root.modes != FUNCTION_TEMP or copied_load(instr.srcs[1]) is None:
                continue
            while root.step in (DEREF_ARRAY, DEREF_STRUCT) and root.parent is not None:
                root = root.parent
            if root.variable is not None:
                found[root.variable] = None
    return list(found)


@final
class _Reader:
    def __init__(self, function: Function, context: Context) -> None:
        self.function = function
        self.context = context
        self.listing = function.instructions()
        self.locations = cached(function, Locations)
        self.roots = cached(function, variable_derefs)
        self.spreads: dict[Value, int] | None = None
        self.builder = Builder(function)

    def plan(self, variable: Variable) -> dict[Intrinsic, Fill]:
        """The fill that supplies each read of the array, or nothing if one has none."""
        uses = Uses(self.roots[variable])
        if uses.escapes or not self._is_plain(uses):
            return {}
        reads = [access for access in uses.accesses if access.op is LOAD_DEREF]
        fills = self._fills(variable, uses.writes) if reads else []
        if not fills or not self._is_indexed_at_run_time(reads):
            return {}
        plan: dict[Intrinsic, Fill] = {}
        for read in reads:
            fill = self._fill_for(read, fills)
            if fill is None:
                self.context.remark(read, False, "no one copying loop ahead of it supplies it")
                return {}
            plan[read] = fill
        obstacle = self._source_changed_by(fills, max(reads, key=lambda read: read.order))
        if obstacle is None:
            return plan
        for read in reads:
            self.context.remark(read, False, "{} may change what the loop copied", obstacle)
        return {}

    def apply(self, plan: dict[Intrinsic, Fill]) -> bool:
        if not self.context.rewrite("read the source of a copying loop", next(iter(plan))):
            return False
        for read, fill in plan.items():
            self.context.remark(read, True, "it reads the original of what {} copied", fill.loop)
            self._redirect(read, fill)
        for fill in dict.fromkeys(plan.values()):
            for store in fill.stores:
                store.remove()
        return True

    def _is_plain(self, uses: Uses) -> bool:
        for deref in uses.derefs:
            if deref.step not in (DEREF_VAR, DEREF_STRUCT, DEREF_ARRAY):
                return False
            parent = deref.parent
            is_inner = parent is not None and parent.step != DEREF_VAR and deref.step == DEREF_ARRAY
            if is_inner and self.locations.target.casts and deref.srcs[1].kind != CONST:
                return False  # C lets an index leave an inner array
        for access in uses.accesses:
            if access.op.read_srcs and access.op is not LOAD_DEREF:
                return False
            if self.locations.volatility.of_instruction(access):
                return False
        return True

    def _fills(self, variable: Variable, writes: list[Intrinsic]) -> list[Fill]:
        """The fills, if all other writes come ahead of them."""
        fills: list[Fill] = []
        for write in sorted(writes, key=lambda each: -each.order)[: MAX_FILLS + 1]:
            fill = fill_by(write, self.listing, self.locations)
            if fill is None:
                if any(write.order > each.loop.order for each in fills):
                    return []
                break
            fills.append(fill)
        if len(fills) > MAX_FILLS:
            return []
        for fill in fills:
            # What a partial fill leaves must be known: the array's first contents, zero or none.
            if fill.partial is not None and (
                len(fills) < len(writes) or loops_around(fill.loop) or not _starts_blank(variable)
            ):
                return []
        return joined(fills)

    def _is_indexed_at_run_time(self, reads: list[Intrinsic]) -> bool:
        if self.spreads is None:
            self.spreads = uniformities(self.function)
        return any(uniformity_in(self.spreads, read.srcs[0]) != STATIC for read in reads)

    def _fill_for(self, read: Intrinsic, fills: list[Fill]) -> Fill | None:
        steps = chain_of(read.deref())[1:]
        found = [fill for fill in fills if not _are_apart(fill.steps, steps)]
        if len(found) != 1 or len(steps) < len(found[0].steps):
            return None
        fill = found[0]
        body = fill.loop.body
        assert body is not None
        assert body.last is not None
        if not fill.loop.last.order < read.order < body.last.order:
            return None
        for position, step in enumerate(fill.steps):
            is_fixed = step.step == DEREF_ARRAY and position not in fill.counted
            if is_fixed and steps[position].srcs[1].kind != CONST:
                return None
        if fill.partial is not None and not self.locations.target.computes_with(read.type):
            return None
        rest = steps[len(fill.steps) :]
        if not rest:
            return fill
        load = _whole_load(fill)
        if load is None or load.align:
            return None
        indices = [step.srcs[1] for step in rest if step.step == DEREF_ARRAY]
        return None if any(needs_uniform_index(load.deref(), i) for i in indices) else fill

    def _source_changed_by(self, fills: list[Fill], last_read: Instr) -> Instr | None:
        locations = self.locations
        loads = [
            instr
            for fill in fills
            for instr in fill.formula + fill.limit
            if isinstance(instr, Intrinsic) and not locations.of(instr.deref()).root.is_read_only
        ]
        if not loads:
            return None
        start, end = min([fill.loop.order for fill in fills]), last_read.order
        for loop in loops_around(last_read):
            end = loop.last.order if loop.order > start else end
        if end - start > MAX_SCANNED:
            return self.listing[start + MAX_SCANNED]
        between = self.listing[start:end]
        writes = Footprint(locations, between, False)
        releases = [i for i in between if isinstance(i, Intrinsic) and modes_released(i)]
        for load in loads:
            for release in releases:  # after which other invocations may write the source
                if modes_released(release) & load.deref().modes:
                    return release
            writer = writes.touching(on_any_trip(accessed_span(locations, load, 0)))
            if writer is not None:
                return writer
        return None

    def _redirect(self, read: Intrinsic, fill: Fill) -> None:
        builder, shader = self.builder, self.function.shader
        builder.move_before(read)
        chain = chain_of(read.deref())
        cloner = Cloner(self.function)
        for digit in fill.digits:
            step, type = fill.steps[digit.position], digit.counter.type
            index = resized_integer(builder, chain[digit.position + 1].srcs[1], type, "i")
            if digit.dimension is not step.srcs[0].type.element:
                if step.srcs[1].type.bit_size == type.bit_size:  # the source may use it too
                    cloner.values[step.srcs[1]] = index
                if digit.weight > 1:
                    index = builder.op("udiv", index, shader.integer(digit.weight, type))
                else:
                    index = builder.op("umod", index, shader.integer(digit.dimension.length, type))
            cloner.values[digit.counter] = index
        counting = fill.partial
        if counting is None:
            forward(builder, read, self._read_source(cloner, fill, chain, read))
            return
        for instr in fill.limit:
            cloner.copy(instr, builder.body, builder.before)
        below = "ilt" if counting.comparison == "ilt" else "ult"
        index, bound = cloner.value(counting.counter.phi), cloner.value(counting.bound)
        branch = builder.open_if(builder.op(below, index, bound))
        value = self._read_source(cloner, fill, chain, read)
        builder.jump(branch.exit)
        variable = chain[0].variable
        is_zero = variable is not None and isinstance(variable.initializer, Const)
        blank = shader.zero(read.type) if is_zero else shader.undef(read.type)
        srcs = [blank if edge.body is branch.bodies[1] else value for edge in branch.exit.edges]
        forward(builder, read, branch.exit.add_phi(read.type, srcs))

    def _read_source(self, cloner: Cloner, fill: Fill, chain: list[Deref], read: Instr) -> Value:
        builder = self.builder
        for instr in fill.formula:
            if instr not in cloner.values:
                cloner.copy(instr, builder.body, builder.before)
        rest, whole = chain[len(fill.steps) + 1 :], _whole_load(fill)
        if not rest or whole is None:
            return in_layout(builder, cloner.value(fill.value), read.type)
        deref = cloner.value(whole.deref())
        assert isinstance(deref, Deref)
        for step in rest:
            deref = repeat_step(builder, deref, step)
            deref.flags |= whole.deref().flags
        load = builder.load(deref, whole.access)
        load.indices = whole.indices
        return in_layout(builder, load, read.type)


def _starts_blank(variable: Variable) -> bool:
    first = variable.initializer
    if isinstance(first, Const):
        return not first.parts and not variable.inexact_initializer
    return first is None or first.kind == UNDEF


def _whole_load(fill: Fill) -> Intrinsic | None:
    """The load whose value is stored as it is, but for its layout."""
    value = fill.value
    if isinstance(value, Alu) and value.op is COPY_LOGICAL:
        value = value.srcs[0]
    return value if isinstance(value, Intrinsic) else None


def _are_apart(one: list[Deref], other: list[Deref]) -> bool:
    for left, right in zip(one, other):
        if left.step == DEREF_STRUCT:
            if left.member != right.member:
                return True
        else:
            first, second = constant_int(left.srcs[1]), constant_int(right.srcs[1])
            if first is not None and second is not None and first != second:
                return True
    return False
