"""The walk: what each instruction teaches about memory, and what that makes of each load."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.aliasing import UNKNOWN_SIZE, Span, are_apart, span_at
from nirpy.analysis.cache import cached
from nirpy.analysis.effects import is_ordered_like, modes_released, modes_written
from nirpy.analysis.extents import (
    accessed_span,
    has_overlapping_bounds,
    is_span_certain,
    lane_spans,
    memcpy_size,
)
from nirpy.analysis.lanes import lane_origin, lanes_read
from nirpy.analysis.locations import Location, Locations
from nirpy.analysis.loops import ancestors
from nirpy.analysis.offsets import alignment_at, chain_of, parts_at
from nirpy.ir.builder import Builder
from nirpy.ir.control import Construct, Jump, Loop
from nirpy.ir.decorations import has_decoration
from nirpy.ir.instructions import DEREF_STRUCT, Alu, Deref, Instr, Intrinsic, full_mask
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import ALL_MODES, CONSTANT, NON_UNIFORM, PRIVATE_MODES, RELAXED_PRECISION
from nirpy.ir.ops.known import (
    COPY_DEREF,
    COPY_LOGICAL,
    LIFETIME_END,
    LIFETIME_START,
    LOAD_DEREF,
    MEMCPY_DEREF,
    STORE_DEREF,
)
from nirpy.ir.shader import Function
from nirpy.ir.types import POINTER, STRUCT, Type
from nirpy.ir.values import CALL, CONTROL_KINDS, INTRINSIC, UNDEF, Const, Value, Variable
from nirpy.manager.protocol import Context
from nirpy.passes.copy_prop_vars import explain
from nirpy.passes.copy_prop_vars.copies import (
    follow,
    is_readable_by,
    load_in_source_layout,
    route_to_source,
)
from nirpy.passes.copy_prop_vars.facts import Contents, Copy, Fact
from nirpy.passes.copy_prop_vars.joins import JoinBudget, build_from, merge, plan_from
from nirpy.passes.copy_prop_vars.members import split_load
from nirpy.passes.copy_prop_vars.memory import Changes, Memory
from nirpy.rewrite.values import forward

MAX_PIECES: Final = 64  # facts that one load is rebuilt from, or one copy takes along
MAX_COPY_CHAIN: Final = 8
MAX_SCANNED_LOOP_DEPTH: Final = 16  # each level scans its body again; deeper ones forget all


def copy_prop_vars(function: Function, context: Context) -> bool:
    forwarder = _Forwarder(function, context)
    progress = forwarder.run()
    for table in forwarder.memory.tables.values():
        table.cells.clear()  # so that the facts are freed without the cycle collector
    return progress


@final
class _Forwarder:
    def __init__(self, function: Function, context: Context) -> None:
        self.function = function
        self.context = context
        self.target = function.shader.target
        self.listing = function.instructions()
        self.builder = Builder(function)
        self.locations = cached(function, Locations)
        self.memory = Memory()
        self.marks: dict[Construct, tuple[int, int]] = {}
        self.edge_changes: dict[Instr, Changes] = {}
        self.budget = JoinBudget(len(self.listing))
        self.loop_depth = 0
        self.load_times: dict[Value, int] = {}  # of aggregates, whose store is a copy
        self.has_copies = False
        self.progress = False

    def run(self) -> bool:
        for variable in self.function.locals:
            self._learn_initializer(variable)
        trace = self.context.on_trace
        for instr in self.function.actions():
            if instr.kind & CONTROL_KINDS:
                self._control(instr)
            elif not isinstance(instr, Intrinsic):
                self._write(instr)
            elif instr.op is LOAD_DEREF:
                self._load(instr)
            elif instr.op is STORE_DEREF:
                self._store(instr)
            elif instr.op is COPY_DEREF or instr.op is MEMCPY_DEREF:
                self._copy(instr)
            else:
                self._write(instr)
            if trace is not None:
                trace(instr, explain.known_facts(self.memory))
        return self.progress

    def _learn_initializer(self, variable: Variable) -> None:
        value = variable.initializer
        if value is None or variable.inexact_initializer:
            return
        if not has_overlapping_bounds(variable.type):
            span = span_at(self.locations.of_variable(variable), layout_of(variable.type).extent)
            self.memory.learn(span, Contents(variable.type, 0, value, None))

    # Control

    def _control(self, instr: Instr) -> None:
        memory = self.memory
        if isinstance(instr, Construct):
            if isinstance(instr, Loop):
                self._enter_loop(instr)
            self.marks[instr] = memory.mark()
            memory.open_constructs += 1
            return
        if isinstance(instr, Jump) and not instr.is_back_edge:
            mark = self.marks[instr.join.owner]
            if self.budget.allows(memory.count_since(mark)):
                self.edge_changes[instr] = memory.changes_since(mark)
        body = instr.body
        assert body is not None
        owner, join = body.owner, body.next_join()
        if owner is None:
            return
        memory.undo(self.marks[owner])
        if body.following is None:
            memory.open_constructs -= 1
            self.loop_depth -= isinstance(owner, Loop)
        if join is not None and join.edges:
            taken = [self._take_changes(edge) for edge in join.edges]
            edges = [changes for changes in taken if changes is not None]
            if len(edges) < len(taken) or not merge(memory, join, edges, self.budget):
                memory.write_everything(owner)
                memory.release(ALL_MODES, owner)

    def _take_changes(self, edge: Instr) -> Changes | None:
        return self.edge_changes.pop(edge, None) if isinstance(edge, Jump) else Changes()

    def _enter_loop(self, loop: Loop) -> None:
        """What any iteration may write is unknown at the head."""
        self.loop_depth += 1
        if len(loop.head.edges) == 1:
            return
        if self.loop_depth > MAX_SCANNED_LOOP_DEPTH:
            self.memory.write_everything(loop)
            return
        for order in range(loop.order, loop.last.order):
            instr = self.listing[order]
            if instr.kind in (INTRINSIC, CALL):
                self._write(instr)

    def _write(self, instr: Instr) -> None:
        """Apply all that `instr` may write, and learn nothing."""
        modes = modes_written(instr)
        if modes:
            self.memory.write_modes(modes, instr)
        if not isinstance(instr, Intrinsic):
            return
        if instr.op is STORE_DEREF:
            for span in self._stored_spans(instr):
                self.memory.write(span, instr)
            return
        released = modes_released(instr)
        if released:
            self.memory.release(released, instr)
        written, index = instr.op.written_srcs, 0
        if instr.op is LIFETIME_START or instr.op is LIFETIME_END:
            written = 1  # a device may give the bytes to another variable
        while written:
            if written & 1:
                self.memory.write(accessed_span(self.locations, instr, index), instr)
            written >>= 1
            index += 1

    # Loads

    def _load(self, load: Intrinsic) -> None:
        if self.locations.volatility.is_unstable(load):
            self.context.remark(load, False, "it is volatile or coherent")
            return
        for _ in range(MAX_COPY_CHAIN):
            if self._forward(load):
                return
            if not self._redirect(load):
                break
        parts = split_load(self.builder, self.context, load) if load.type.kind == STRUCT else []
        for part in parts:
            self.progress = True
            self._load(part)
        if parts:
            return
        deref = load.deref()
        location = self.locations.of(deref)
        if self.context.on_remark is not None:
            explain.remark_on_kept(self.context, self.memory, self.locations, load)
        if is_span_certain(self.locations, load, 0) and not _loses_precision(load):
            contents = Contents(deref.pointee, location.offset, load, load)
            for span in _spans(location, deref.pointee, full_mask(load.type)):
                self.memory.learn(span, contents)
        if load.type.is_aggregate:
            self.load_times[load] = self.memory.time

    def _valid_facts(self, span: Span) -> list[Fact]:
        memory = self.memory
        variable = span.frame.root.variable
        if variable is not None and variable.mode == CONSTANT and not memory.overlapping(span, 1):
            self._learn_initializer(variable)
        facts = memory.overlapping(span, MAX_PIECES)
        return [fact for fact in facts if memory.ended_by(fact) is None] if facts else facts

    def _facts_for(self, access: Intrinsic, span: Span) -> list[Fact]:
        """The valid facts that can take the place of a load or a store."""
        facts = self._valid_facts(span)
        if not access.indices:
            return facts
        return [fact for fact in facts if is_ordered_like(fact.contents.instr, access)]

    def _forward(self, load: Intrinsic) -> bool:
        deref = load.deref()
        type, location = deref.pointee, self.locations.of(deref)
        facts = self._facts_for(load, span_at(location, layout_of(type).extent))
        if not facts or not (self.target.computes_with(type) or _stay_in_scope(facts, load)):
            return False
        made, pieces = plan_from(self.target, type, location.offset, facts)
        if made is None and type.components > 1:
            made, pieces = plan_from(self.target, type, location.offset, facts, lanes_read(load))
        if made is None or not self.context.rewrite("forward a load", load):
            return False
        if self.context.on_remark is not None:
            explain.remark_on_forwarded(self.context, load, facts)
        self.builder.move_before(load)
        forward(self.builder, load, build_from(self.builder, made, pieces))
        self.progress = True
        return True

    def _redirect(self, load: Intrinsic) -> bool:
        """Make a load from a copy read the original."""
        deref = load.deref()
        copy = self._copy_behind(deref)
        route = None if copy is None else route_to_source(self.locations, copy, deref)
        if copy is None or route is None or not is_readable_by(copy, load):
            return False
        if not self.context.rewrite("read the source of a copy", load):
            return False
        self.builder.move_before(load)
        source = follow(self.builder, copy, route)
        source.flags |= copy.source.flags & NON_UNIFORM
        load.set_src(0, source)
        load_in_source_layout(self.builder, load)
        if route.view is not None or copy.align:
            location = self.locations.of(deref)
            distance = location.offset - self.locations.of(copy.destination).offset
            for term in location.frame.terms:
                distance |= term[1]
            natural = layout_of(deref.pointee).align
            load.align = min(natural, alignment_at(copy.source, copy.align, distance))
        else:
            load.align = 0
        load.access, load.indices = copy.access, copy.indices
        self.progress = True
        return True

    def _copy_behind(self, deref: Deref) -> Copy | None:
        """The copy that supplies every byte that `deref` may reach, if its source is unchanged."""
        if not self.has_copies:
            return None
        location = self.locations.of(deref)
        span = span_at(location, layout_of(deref.pointee).extent)
        facts = self.memory.overlapping(span, 2)
        variable = location.root.variable
        if not facts and not location.is_direct:
            low, high = span.low, span.high
            if variable is not None and location.root.pointer is None:
                whole = layout_of(variable.type)  # a cast can reach its tail padding
                low, high = (
                    max(low, 0),
                    min(high, whole.size if location.is_punned else whole.extent),
                )
            span = Span(location.root.frame, low, high, low, high)
            facts = self.memory.overlapping(span, 2)
        if len(facts) != 1 or facts[0].span.start > span.start or facts[0].span.end < span.end:
            return None
        copy = facts[0].contents.copy
        if copy is None or self.memory.ended_by(facts[0]) or self.memory.source_ended_by(copy):
            return None
        return copy

    # Stores

    def _stored_spans(self, store: Intrinsic) -> list[Span]:
        deref = store.deref()
        return _spans(self.locations.of(deref), deref.pointee, store.write_mask)

    def _store(self, store: Intrinsic) -> None:
        deref, value = store.deref(), store.srcs[1]
        spans = self._stored_spans(store)
        is_stable = not self.locations.volatility.is_unstable(store)
        teaches = is_stable and is_span_certain(self.locations, store, 0)
        if teaches and self._is_redundant(store, spans) and self._remove(store):
            return
        contents = Contents(deref.pointee, self.locations.of(deref).offset, value, store)
        if value.type.is_aggregate and not deref.modes & ~PRIVATE_MODES:
            contents.copy = self._as_copy(deref, value)
        for span in spans:
            self.memory.write(span, store)
            if teaches:
                self.memory.learn(span, contents)

    def _remove(self, write: Intrinsic) -> bool:
        if not self.context.rewrite("remove a write of what is already there", write):
            return False
        write.remove()
        self.progress = True
        return True

    def _as_copy(self, destination: Deref, value: Value) -> Copy | None:
        """SPIR-V copies an aggregate by loading and storing it."""
        if isinstance(value, Alu) and value.op is COPY_LOGICAL:
            value = value.srcs[0]
        time = self.load_times.get(value)
        if time is None or not isinstance(value, Intrinsic):
            return None
        copy = Copy(
            destination, value.deref(), accessed_span(self.locations, value, 0), value, time
        )
        self.has_copies = True
        copy.align, copy.access, copy.indices = value.align, value.access, value.indices
        return copy

    def _is_redundant(self, store: Intrinsic, spans: list[Span]) -> bool:
        deref, value = store.deref(), store.srcs[1]
        type, offset = deref.pointee, self.locations.of(deref).offset
        # Storing a bool back into a block turns any true word into 1.
        if deref.modes & ~PRIVATE_MODES and not layout_of(type).is_concrete:
            return False
        for span in spans:
            covered = span.start
            for fact in self._facts_for(store, span):
                end = min(fact.span.end, span.end)
                if fact.span.start > covered or not _holds(fact, value, type, offset, covered, end):
                    return False
                covered = end
            if covered < span.end:
                return False
        return True

    # Copies

    def _copy(self, instr: Intrinsic) -> None:
        locations, memory = self.locations, self.memory
        bytewise = instr.op is MEMCPY_DEREF
        unstable = locations.volatility.of_instruction(instr) != 0
        if not (bytewise or unstable):
            self._redirect_copy(instr)
        destination, source = instr.deref(0), instr.deref(1)
        to, origin = locations.of(destination), locations.of(source)
        if not unstable and self._copies_nothing(instr) and self._remove(instr):
            return
        written, read = accessed_span(locations, instr, 0), accessed_span(locations, instr, 1)
        sized = is_span_certain(locations, instr, 0) and is_span_certain(locations, instr, 1)
        if unstable or not sized:
            memory.write(written, instr)
            return
        same_bytes = bytewise or (
            destination.pointee is source.pointee and not (to.has_wildcard or origin.has_wildcard)
        )
        carried = self._valid_facts(read) if same_bytes else []
        copy = Copy(destination, source, read, instr, memory.time)
        copy.is_bytewise, copy.align, copy.access = bytewise, instr.align, instr.src_access
        copy.indices, self.has_copies = instr.indices, True
        memory.write(written, instr)
        contents = Contents(destination.pointee, to.offset, None, instr)
        contents.copy = copy
        memory.learn(written, contents)
        for fact in carried:
            self._carry(fact, read, to, contents, bytewise)

    def _redirect_copy(self, instr: Intrinsic) -> None:
        """Make a copy from a copy read the original, unless it could then overlap its target."""
        destination, deref = instr.deref(0), instr.deref(1)
        if instr.align or instr.indices or self.locations.of(deref).has_wildcard:
            return
        copy = self._copy_behind(deref)
        if copy is None or copy.align or copy.indices or not is_readable_by(copy, instr):
            return
        route = route_to_source(self.locations, copy, deref)
        if route is None or route.view is not None:
            return
        if not are_apart(self.locations, destination, copy.source):
            return
        if self.context.rewrite("read the source of a copy", instr):
            self.builder.move_before(instr)
            source = follow(self.builder, copy, route)
            source.flags |= copy.source.flags & NON_UNIFORM
            instr.set_src(1, source)
            instr.src_access = copy.access
            self.progress = True

    def _carry(
        self, fact: Fact, read: Span, to: Location, copied: Contents, bytewise: bool
    ) -> None:
        """Know at the destination what was known at the source, which may change afterwards."""
        old = fact.contents
        start, end = max(fact.span.start, read.start), min(fact.span.end, read.end)
        if old.value is None or not (
            bytewise or _moves(copied.type, start - read.start, end - start)
        ):
            return
        shift = to.offset - read.start
        contents = Contents(old.type, old.origin + shift, old.value, old.instr)
        contents.copy = copied.copy
        span = span_at(to.moved(to.frame, start + shift), end - start)
        if bytewise and not to.is_direct:
            span.low, span.high = -UNKNOWN_SIZE, UNKNOWN_SIZE
        self.memory.learn(span, contents)

    def _copies_nothing(self, instr: Intrinsic) -> bool:
        destination, source = instr.deref(0), instr.deref(1)
        to, origin = self.locations.of(destination), self.locations.of(source)
        same_place = to.frame is origin.frame and to.offset == origin.offset
        if instr.op is MEMCPY_DEREF:
            return same_place or memcpy_size(instr) == 0
        converts = destination.modes & ~PRIVATE_MODES and _holds_bools(destination.pointee)
        return same_place and destination.pointee is source.pointee and not converts


def _stay_in_scope(facts: list[Fact], load: Intrinsic) -> bool:
    """A number that can only be stored must not leave its construct: that may take a phi."""
    if load.type.is_handle or load.type.kind == POINTER:
        return True
    bodies = [outer.body for outer in ancestors(load)]
    writers = [fact.contents.instr for fact in facts]
    return all([writer is None or writer.body in bodies for writer in writers])


def _loses_precision(load: Intrinsic) -> bool:
    """Is it relaxed, though its memory is not? A later load may want all the bits."""
    if not load.flags & RELAXED_PRECISION:
        return False
    for step in chain_of(load.deref()):
        if step.variable is not None and step.variable.flags & RELAXED_PRECISION:
            return False
        if step.step == DEREF_STRUCT:
            member = step.srcs[0].type.element.members[step.member]
            if has_decoration(member.decorations, "RelaxedPrecision"):
                return False
    return True


def _spans(location: Location, type: Type, mask: int) -> list[Span]:
    """The bytes of the lanes in `mask`: one span, unless lanes are left out or lie apart."""
    layout = layout_of(type)
    if not type.components or (mask == full_mask(type) and layout.is_dense):
        return [span_at(location, layout.extent)]
    return lane_spans(location, type, mask)


def _holds(fact: Fact, value: Value, type: Type, offset: int, start: int, end: int) -> bool:
    """Are bytes `start` to `end` of the fact those of `value` laid out as `type` at `offset`?"""
    contents = fact.contents
    known = contents.value
    if known is None or known.kind == UNDEF:
        return False
    if known is value and contents.origin == offset and contents.type is type:
        return True
    if not type.components or contents.type.bit_size != type.bit_size:
        return False
    step, known_step = layout_of(type).step, layout_of(contents.type).step
    for position in range(start, end, step):
        if (position - offset) % step or (position - contents.origin) % known_step:
            return False
        one, lane = lane_origin(value, (position - offset) // step)
        other, other_lane = lane_origin(known, (position - contents.origin) // known_step)
        if isinstance(one, Const) and isinstance(other, Const):
            if one.lanes[lane] != other.lanes[other_lane]:
                return False
        elif one is not other or lane != other_lane:
            return False
    return True


def _moves(type: Type, offset: int, size: int) -> bool:
    """Does a typed copy move all these bytes unchanged? It skips padding and converts bools."""
    for part, inner, _ in parts_at(type, offset):
        layout = layout_of(part)
        if layout.is_dense and inner + size <= layout.extent:
            return not _holds_bools(part)
    return False


def _holds_bools(type: Type) -> bool:
    return any(leaf.bit_size == 1 for leaf in layout_of(type).leaf_types)
