"""Join neighbouring loads, or stores, of private memory into one vector access.

    %x = @load_deref (&a[0])  =>  %both = @load_deref ((uvec2 *)&a[0])
    %y = @load_deref (&a[1])      %x = mov %both.x
                                  %y = mov %both.y

This is for what promotion had to leave in memory, where each access is a trip to scratch. The
accesses must follow each other in straight code, at rising addresses without a gap, with lanes of
one type and no other access to private memory between them. Loads move up to the first and stores
down to the last, which no other invocation can see. No byte is touched that was not before.

It needs a target with pointer casts. Volatile accesses stay as they are.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.cache import cached
from nirpy.analysis.effects import modes_read, modes_written
from nirpy.analysis.locations import Frame, Locations
from nirpy.ir import Builder, Deref, Function, Intrinsic, Type, Value
from nirpy.ir.instructions import full_mask
from nirpy.ir.layout import lane_bytes, layout_of
from nirpy.ir.modes import PRIVATE_MODES
from nirpy.ir.ops.known import LOAD_DEREF, STORE_DEREF
from nirpy.ir.types import VECTOR, resized
from nirpy.ir.values import TRANSFER_KINDS
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.addresses import deref_at_byte
from nirpy.rewrite.values import forward

_WIDTHS: Final = (2, 3, 4, 8, 16)


def vectorize_private(function: Function, context: Context) -> bool:
    if not function.shader.target.casts:
        return False
    for instr in function.actions():
        if isinstance(instr, Intrinsic) and _touches_private(instr):
            return _Vectorizer(function, context).run()
    return False


@final
class _Run:
    """Accesses that cover `widths[i]` lanes from `offset` on, up to the one at index `i`."""

    def __init__(self, first: Intrinsic, frame: Frame, offset: int) -> None:
        self.frame = frame
        self.offset = offset
        self.lane = resized(first.deref().pointee, 1)
        self.accesses = [first]
        self.starts = [0]
        self.widths = [first.deref().pointee.components]

    def extend(self, access: Intrinsic, frame: Frame, offset: int) -> bool:
        first, type = self.accesses[0], access.deref().pointee
        if access.op is not first.op or frame is not self.frame or access.access != first.access:
            return False
        start, misfit = divmod(offset - self.offset, lane_bytes(type))
        width = max(self.widths[-1], start + type.components)
        if resized(type, 1) is not self.lane or misfit or not 0 <= start <= self.widths[-1]:
            return False
        if width > _WIDTHS[-1]:
            return False
        self.accesses.append(access)
        self.starts.append(start)
        self.widths.append(width)
        return True


@final
class _Vectorizer:
    def __init__(self, function: Function, context: Context) -> None:
        self.function = function
        self.context = context
        self.builder = Builder(function)
        self.locations = cached(function, Locations)
        self.current: _Run | None = None
        self.progress = False

    def run(self) -> bool:
        for instr in self.function.instructions():
            if not isinstance(instr, Intrinsic):
                if instr.kind & TRANSFER_KINDS:
                    self._finish_run()
            elif _touches_private(instr):
                self._add(instr)
            elif modes_read(instr) | modes_written(instr):
                self._finish_run()
        return self.progress

    def _add(self, access: Intrinsic) -> None:
        if not self._is_plain(access):
            self._finish_run()
            return
        location = self.locations.of(access.deref())
        if self.current is None or not self.current.extend(access, location.frame, location.offset):
            self._finish_run()
            self.current = _Run(access, location.frame, location.offset)

    def _is_plain(self, access: Intrinsic) -> bool:
        if access.op is not LOAD_DEREF and access.op is not STORE_DEREF:
            return False
        deref = access.deref()
        type = deref.pointee
        if type.kind != VECTOR or type.bit_size == 1 or not layout_of(type).is_dense:
            return False
        if deref.modes & ~PRIVATE_MODES or access.write_mask not in (0, full_mask(type)):
            return False
        if access.decorations or self.locations.volatility.is_unstable(access):
            return False
        known = self.locations.of(deref).has_known_bytes
        return known and self.function.shader.target.computes_with(type)

    def _finish_run(self) -> None:
        run, self.current = self.current, None
        if run is None:
            return
        widest = self.function.shader.target.max_components
        for count in range(len(run.accesses), 1, -1):
            width = run.widths[count - 1]
            if width in _WIDTHS and width <= widest:
                if self.context.rewrite("join neighbouring accesses", run.accesses[0]):
                    self._join(run, count, resized(run.lane, width))
                return

    def _join(self, run: _Run, count: int, type: Type) -> None:
        builder, first = self.builder, run.accesses[0]
        align = first.align or layout_of(first.deref().pointee).align
        builder.move_before(first if first.op is LOAD_DEREF else run.accesses[count - 1])
        deref = deref_at_byte(builder, first.deref(), 0, type)
        if first.op is LOAD_DEREF:
            whole = builder.load(deref, first.access)
            for index in range(count):
                load, start = run.accesses[index], run.starts[index]
                builder.move_before(load)
                lanes = tuple(range(start, start + load.type.components))
                forward(builder, load, builder.swizzle(whole, lanes))
        else:
            whole = builder.store(deref, self._stored(run, count, type), 0, first.access)
            for store in run.accesses[:count]:
                store.remove()
        whole.align = align
        self.progress = True

    def _stored(self, run: _Run, count: int, type: Type) -> Value:
        values = [run.accesses[0].srcs[1]] * type.components
        lanes = [0] * type.components
        for index in range(count):
            value, start = run.accesses[index].srcs[1], run.starts[index]
            for lane in range(value.type.components):
                values[start + lane], lanes[start + lane] = value, lane
        return self.builder.gather(type, values, lanes)


def _touches_private(instr: Intrinsic) -> bool:
    for src in instr.srcs:
        if isinstance(src, Deref) and src.modes & PRIVATE_MODES:
            return True
    return False


PASS = function_pass(
    "vectorize_private", "Join neighbouring accesses to a kernel's scratch", vectorize_private
)
