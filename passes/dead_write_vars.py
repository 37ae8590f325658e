"""Remove writes whose every byte is overwritten, or goes out of scope, before anything reads it.

    @store_deref (&a, 1)            =>  @store_deref (&b, 2)
    @store_deref (&b, 2)                if %c { @store_deref (&a, 3) }
    if %c { @store_deref (&a, 3) }      else { @store_deref (&a, 4) }
    else { @store_deref (&a, 4) }

The bytes that stores write are cut into slices, each a bit of one integer. A backward walk keeps
the set of dead slices: a store adds its own; a read takes out all that it may overlap, as do
calls, barriers, releases, emits and discards for their modes; a branch keeps what is dead in all
its arms. A loop's back edge keeps only the locals that nothing in or after the loop reads.

Volatile and coherent writes stay and cover nothing, and as in Mesa a volatile one keeps the write
before it. A write covers nothing either if its extent is only bounded, as that of an array of
specializable length in a block is. With `trim`, a store also loses its dead lanes; `-O` turns that
off, because SPIR-V needs a store for each lane left.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.aliasing import Span, aliasing_modes, roots_may_alias
from nirpy.analysis.cache import cached
from nirpy.analysis.effects import modes_read, reads_stored_handle
from nirpy.analysis.extents import accessed_span, is_span_certain, lane_spans
from nirpy.analysis.lanes import lanes_in
from nirpy.analysis.locations import FAR, Frame, Locations, Root
from nirpy.analysis.loops import loops_around
from nirpy.ir import Construct, Function, Instr, Intrinsic, Jump, Loop
from nirpy.ir.instructions import full_mask
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import FUNCTION_TEMP, PRIVATE_MODES
from nirpy.ir.numbers import count_up_to
from nirpy.ir.ops.known import COPY_DEREF, MEMCPY_DEREF, STORE_DEREF
from nirpy.ir.values import CALL, CONTROL_KINDS, INTRINSIC
from nirpy.manager.protocol import Context, function_pass

MAX_COMPARED: Final = 64  # roots or frames; past that, all of them count as overlapping


def dead_write_vars(function: Function, context: Context) -> bool:
    writes = [
        instr
        for instr in function.actions()
        if isinstance(instr, Intrinsic)
        and (instr.op is STORE_DEREF or instr.op is COPY_DEREF or instr.op is MEMCPY_DEREF)
    ]
    if not writes or (len(writes) == 1 and not writes[0].deref().modes & PRIVATE_MODES):
        return False
    return _Liveness(function, context, writes).run()


@final
class _Write:
    def __init__(self, spans: list[Span], covers: bool) -> None:
        self.spans = spans  # one for each lane of the mask, or one for all
        self.covers = covers  # it writes every byte of them


@final
class _Slices:
    """The slices of one frame: those between neighbouring `cuts`, numbered from `first`."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.cuts: list[int] = []
        self.first = 0
        self.low = FAR
        self.high = -FAR

    def overlapping(self, start: int, end: int) -> int:
        low = max(count_up_to(self.cuts, start) - 1, 0)
        high = min(count_up_to(self.cuts, end - 1), len(self.cuts) - 1)
        return ((1 << high - low) - 1) << self.first + low if low < high else 0


@final
class _Liveness:
    def __init__(self, function: Function, context: Context, writes: list[Intrinsic]) -> None:
        self.function = function
        self.context = context
        self.listing = function.instructions()
        self.actions = function.actions()
        self.locations = cached(function, Locations)
        self.writes: dict[Instr, _Write] = {}
        self.slices: dict[Frame, _Slices] = {}
        self.frames: dict[Root, list[_Slices]] = {}
        self.root_bits: dict[Root, int] = {}  # of the roots that others may reach
        self.aliased_bits: dict[Root, int] = {}
        self.mode_bits: dict[int, int] = {}
        self.local_bits = 0
        self.dead_at: dict[object, int] = {}  # the start of a body, or just after a construct
        self.read_later = 0
        self.indexed_reads = 0  # all the slices of each frame with run-time indices that is read
        self.looked_ahead_to = len(self.listing)
        for write in writes:
            if not self.locations.volatility.is_unstable(write):
                self._add_write(write)
        self._number_slices()

    def _add_write(self, instr: Intrinsic) -> None:
        deref = instr.deref()
        type, location = deref.pointee, self.locations.of(deref)
        layout = layout_of(type)
        spans = [accessed_span(self.locations, instr, 0)]
        covers = not location.has_wildcard and is_span_certain(self.locations, instr, 0)
        if instr.op is STORE_DEREF and type.components > 1:
            if self.context.options["trim"] or instr.write_mask != full_mask(type) or type.stride:
                spans = lane_spans(location, type, instr.write_mask)
        elif instr.op is not MEMCPY_DEREF and not layout.is_dense:
            # Without casts nothing can see padding, except the rows of a row-major matrix.
            hidden = not self.locations.target.casts and not deref.modes & ~PRIVATE_MODES
            covers = covers and hidden and not type.stride
        self.writes[instr] = _Write(spans, covers)
        for span in spans:
            slices = self.slices.get(span.frame)
            if slices is None:
                slices = self.slices[span.frame] = _Slices(span.frame)
                self.frames.setdefault(span.frame.root, []).append(slices)
            slices.cuts.append(span.start)
            slices.cuts.append(span.end)
            slices.low, slices.high = min(slices.low, span.low), max(slices.high, span.high)

    def _number_slices(self) -> None:
        count = 0
        for root, frames in self.frames.items():
            first = count
            for slices in frames:
                slices.cuts = sorted(set(slices.cuts))
                slices.first = count
                count += len(slices.cuts) - 1
            bits = ((1 << count - first) - 1) << first
            if root.variable is not None and root.modes == FUNCTION_TEMP:
                self.local_bits |= bits
            if not root.is_isolated:
                self.root_bits[root] = bits
                self.mode_bits[root.modes] = self.mode_bits.get(root.modes, 0) | bits

    # What an instruction reads

    def _bits_of_modes(self, modes: int) -> int:
        bits = 0
        for written, mode_bits in self.mode_bits.items():
            if aliasing_modes(modes) & written:
                bits |= mode_bits
        return bits

    def _bits_by_other_names(self, root: Root) -> int:
        if root.is_isolated or root.is_read_only:
            return 0
        bits = self.aliased_bits.get(root)
        if bits is None:
            bits = 0
            if len(self.root_bits) > MAX_COMPARED:
                bits = self._bits_of_modes(root.modes)
            else:
                for other, other_bits in self.root_bits.items():
                    if other is not root and roots_may_alias(root, other):
                        bits |= other_bits
            self.aliased_bits[root] = bits
        return bits

    def _bits_in(self, span: Span) -> int:
        root = span.frame.root
        bits = self._bits_by_other_names(root)
        frames = self.frames.get(root)
        if frames is None:
            return bits
        if len(frames) > MAX_COMPARED:
            first, end = frames[0].first, frames[-1].first + len(frames[-1].cuts) - 1
            return bits | ((1 << end - first) - 1) << first
        for slices in frames:
            if slices.frame is span.frame:
                bits |= slices.overlapping(span.start, span.end)
                if span.frame is not root.frame:
                    self.indexed_reads |= slices.overlapping(-FAR, FAR)
            elif slices.frame is root.frame:
                bits |= slices.overlapping(span.low, span.high)
            elif slices.low < span.high and span.low < slices.high:
                bits |= slices.overlapping(slices.cuts[0], slices.cuts[-1])
        return bits

    def _bits_read(self, instr: Instr) -> int:
        modes = modes_read(instr)
        bits = self._bits_of_modes(modes) if modes else 0
        if isinstance(instr, Intrinsic):
            for index in range(len(instr.srcs)):
                if instr.op.read_srcs >> index & 1 or reads_stored_handle(instr, index):
                    bits |= self._bits_in(accessed_span(self.locations, instr, index))
            if instr.op.written_srcs & 1 and self.locations.volatility.is_volatile(instr):
                bits |= self._bits_in(accessed_span(self.locations, instr, 0))
        return bits

    # The walk

    def run(self) -> bool:
        progress = False
        dead = 0
        for instr in reversed(self.actions):
            if instr.kind & CONTROL_KINDS:
                dead = self._dead_before_control(instr, dead)
            else:
                write = self.writes.get(instr)
                if write is not None and isinstance(instr, Intrinsic):
                    progress = self._remove_dead_part(instr, write, dead) or progress
                    if instr.body is None:
                        continue
                    if write.covers:
                        for span in write.spans:
                            dead |= self._bits_of(span)
                read = self._bits_read(instr)
                if read:
                    dead &= ~read
                    self.read_later |= read
        return progress

    def _bits_of(self, span: Span) -> int:
        return self.slices[span.frame].overlapping(span.start, span.end)

    def _dead_before_control(self, instr: Instr, dead_after: int) -> int:
        """`dead_after` belongs to the next point in program order: a body's start or a join."""
        if isinstance(instr, Construct):
            dead = dead_after
            for body in instr.bodies[1:]:
                arm = self.dead_at.pop(body)
                dead &= -1 if isinstance(instr, Loop) else arm
            del self.dead_at[instr]
            return dead
        own = instr.body
        assert own is not None
        if own.owner is not None:
            self.dead_at[own.following or own.owner] = dead_after
        if not isinstance(instr, Jump):
            return self.local_bits
        if not instr.is_back_edge:
            return self.dead_at[instr.join.body or instr.join.owner]
        self._look_ahead(instr)
        # `a[k + 1]` is apart from `a[k]` on this trip, but is the `a[k]` of the next.
        return self.local_bits & ~self.read_later & ~self.indexed_reads

    def _look_ahead(self, back_edge: Jump) -> None:
        """Add the reads of the outermost loop around it, once."""
        if back_edge.order >= self.looked_ahead_to:
            return
        outermost = loops_around(back_edge)[-1]
        for order in range(outermost.order, outermost.last.order):
            instr = self.listing[order]
            if instr.kind in (INTRINSIC, CALL) and instr.body is not None:
                self.read_later |= self._bits_read(instr)
        self.looked_ahead_to = outermost.order

    def _remove_dead_part(self, instr: Intrinsic, write: _Write, dead: int) -> bool:
        if instr.op is not STORE_DEREF and self.locations.volatility.is_unstable(instr, 1):
            return False
        live: list[int] = []
        for index, span in enumerate(write.spans):
            bits = self._bits_of(span)
            if dead & bits != bits:
                live.append(index)
        if not live:
            if not self.context.rewrite("remove a dead write", instr):
                return False
            instr.remove()
            return True
        trims = self.context.options["trim"] or instr.write_mask != full_mask(instr.srcs[1].type)
        if len(live) == len(write.spans) or not trims:
            return False
        if not self.context.rewrite("drop the dead lanes of a store", instr):
            return False
        lanes = lanes_in(instr.write_mask)
        instr.write_mask = sum([1 << lanes[index] for index in live])
        return True


PASS = function_pass(
    "dead_write_vars", "Remove stores that nothing reads", dead_write_vars, {"trim": True}
)
