"""Replace each `memcpy_deref` by a typed copy, or by loads and stores of integers.

    @memcpy_deref (%to, %from, 4)  =>  %x = @load_deref ((uint *)%from)
                                       @store_deref ((uint *)%to, %x)

It becomes a `copy_deref` where both sides are one type of exactly that size with no padding: a
typed copy would leave padding behind. Otherwise the bytes move in the widest chunks, up to 16
bytes, that both addresses are known to be aligned to, and the tail in ever narrower ones. More
than `max_unrolled` chunks, or a size known only at run time, take a loop.

The sides may overlap: unrolled code reads all before it writes, and a loop runs away from the
overlap. Each byte is read and written once, with the qualifiers of its side. The exception is a
loop between two bindings that may overlap, which have no addresses to compare: it first changes
the start of the destination, and runs backward if that changes the source.

A copy stays, with a message, if the target has no pointer casts or no integer narrow enough, or
if that test would add accesses to volatile memory.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.aliasing import are_apart
from nirpy.analysis.cache import cached
from nirpy.analysis.locations import Locations
from nirpy.analysis.offsets import (
    chain_of,
    is_step_known,
    known_alignment,
    power_of_two_in,
    step_offset,
    uncast,
)
from nirpy.ir import Alu, Builder, Const, Deref, Function, Intrinsic, Target, Type, Value
from nirpy.ir.builder import CountedLoop
from nirpy.ir.layout import has_known_bytes, layout_of
from nirpy.ir.modes import GENERIC_MODES, GLOBAL, NON_UNIFORM
from nirpy.ir.ops.known import IMUL, MEMCPY_DEREF, MOV
from nirpy.ir.types import ARRAY, B1, STRUCT, UINT, pointer, vector
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.addresses import ZERO_OFFSET, Offset, remove_if_unused, resized_integer

MAX_CHUNK: Final = 16
MAX_UNROLLED: Final = 32


def lower_memcpy(function: Function, context: Context) -> bool:
    builder, locations = Builder(function), cached(function, Locations)
    max_unrolled = context.options.get("max_unrolled", MAX_UNROLLED)
    progress = False
    for instr in function.instructions():
        if isinstance(instr, Intrinsic) and instr.op is MEMCPY_DEREF:
            progress |= lower_one_memcpy(builder, locations, instr, context, max_unrolled)
    return progress


def lower_one_memcpy(
    builder: Builder, locations: Locations, copy: Intrinsic, context: Context, unrolled: int
) -> bool:
    destination, source = copy.deref(0), copy.deref(1)
    size = _constant_size(copy.srcs[2])
    builder.move_before(copy)
    typed = None if not size else _shared_type(destination, source, size, builder.shader.target)
    if size == 0:
        if not context.rewrite("remove a memcpy of no bytes", copy):
            return False
    elif typed is not None:
        if not context.rewrite("turn a memcpy into a typed copy", copy):
            return False
        _copy_typed(builder, copy, typed)
    else:
        mover = _ByteMover(builder, locations, copy)
        obstacle = mover.obstacle(unrolled)
        if obstacle:
            context.note(f"lower_memcpy left a copy in {builder.function.name}: {obstacle}")
            return False
        if not context.rewrite("turn a memcpy into loads and stores", copy):
            return False
        mover.move(unrolled)
    copy.remove()
    remove_if_unused(destination)
    remove_if_unused(source)
    return True


def _constant_size(size: Value) -> int | None:
    return size.lanes[0] if isinstance(size, Const) else None


def _size_multiple(size: Value) -> int:
    """A power of two that divides the size, as in `count * sizeof(T)`."""
    known = _constant_size(size)
    if known is not None:
        return power_of_two_in(known)
    if isinstance(size, Alu) and (size.op is IMUL or size.op.name == "ishl"):
        left, right = _constant_lane(size, 0), _constant_lane(size, 1)
        if size.op is IMUL:
            return max(power_of_two_in(left or 1), power_of_two_in(right or 1))
        return power_of_two_in(1 << right % size.type.bit_size)
    return 1


def _constant_lane(alu: Alu, index: int) -> int:
    """What a scalar operation reads from a source, or 0 if that is not constant."""
    src = alu.srcs[index]
    return src.lanes[alu.src_lane(index, 0)] if isinstance(src, Const) else 0


# Typed copies


def _views(deref: Deref) -> list[Deref]:
    """The address under each type that it had before its casts, the earliest first."""
    chain = chain_of(deref)
    return chain[chain.index(uncast(deref)) :]


def _leading_types(deref: Deref, target: Target) -> list[Type]:
    """The pointee, its first member or element, and so on: all start at the same address."""
    type = deref.pointee
    if not has_known_bytes(type, deref.modes, target.natural_layout):
        return []
    found = [type]
    while type.kind in (ARRAY, STRUCT) and type.part_count and layout_of(type).offset(0) == 0:
        type = type.part(0)
        found.append(type)
    return found


def _shared_type(one: Deref, other: Deref, size: int, target: Target) -> Type | None:
    candidates = [type for view in _views(other) for type in _leading_types(view, target)]
    for view in _views(one):
        for type in _leading_types(view, target):
            layout = layout_of(type)
            is_gapless = layout.is_dense and layout.extent == layout.size
            if layout.size == size and is_gapless and layout.is_whole and type in candidates:
                return type
    return None


def _view_as(builder: Builder, deref: Deref, type: Type) -> Deref:
    for view in _views(deref):
        if type in _leading_types(view, builder.shader.target):
            while view.pointee is not type:
                view = builder.deref_part(view, 0)
            return view
    raise AssertionError("the type is not at this address")


def _copy_typed(builder: Builder, memcpy: Intrinsic, type: Type) -> None:
    destination, source = memcpy.deref(0), memcpy.deref(1)
    copy = builder.copy(_view_as(builder, destination, type), _view_as(builder, source, type))
    copy.access, copy.src_access, copy.indices = memcpy.access, memcpy.src_access, memcpy.indices
    align = _shared_alignment(memcpy, builder.shader.target)
    # Without a stated alignment, a typed access promises that of its type.
    copy.align = align if memcpy.align or align < layout_of(type).align else 0


def _shared_alignment(copy: Intrinsic, target: Target) -> int:
    one = known_alignment(copy.deref(0), target.natural_layout)
    other = known_alignment(copy.deref(1), target.natural_layout)
    return max(min(one, other), power_of_two_in(copy.align or 1))


# Chunks


@final
class _ByteMover:
    def __init__(self, builder: Builder, locations: Locations, copy: Intrinsic) -> None:
        self.builder = builder
        self.locations = locations
        self.copy = copy
        self.target = target = builder.shader.target
        self.destination, self.source = copy.deref(0), copy.deref(1)
        self.size = size = copy.srcs[2]
        align = min(_shared_alignment(copy, target), MAX_CHUNK)
        # The chunk sizes on offer, widest first, and the narrowest that the size calls for.
        self.widths = [width for width in (16, 8, 4, 2, 1) if width <= align and self._has(width)]
        self.grain = min(_size_multiple(size), align)
        bits = max(self.destination.type.bit_size, self.source.type.bit_size, size.type.bit_size)
        self.index_type = vector(UINT, 64 if bits == 64 and 64 in target.int_sizes else 32)
        self.casts: dict[tuple[Deref, int], Deref] = {}

    def _has(self, width: int) -> bool:
        return width >= 4 or width * 8 in self.target.int_sizes

    def obstacle(self, max_unrolled: int) -> str:
        if not self.target.casts and self.destination.modes | self.source.modes != GLOBAL:
            return "its sides differ in type, and the target has no pointer casts"
        if not self.widths or self.widths[-1] > self.grain:
            return f"the target has no {self.grain * 8}-bit integers"
        size = _constant_size(self.size)
        loops = size is None or size // self.widths[0] > max_unrolled
        if loops and self._must_probe() and self.locations.volatility.is_volatile(self.copy):
            return "its sides are volatile, and may overlap by an unknown distance"
        return ""

    def move(self, max_unrolled: int) -> None:
        size = _constant_size(self.size)
        if size is None:
            self._move_run_time_size()
            return
        wide = self.widths[0]
        looped = size // wide if size // wide > max_unrolled else 0
        chunks: list[tuple[int, Value, Value]] = []
        offset = looped * wide
        for width in self.widths:
            while size - offset >= width:
                index = self._number(offset // width)
                chunks.append((width, index, self._load(width, index)))
                offset += width
        if looped:
            self._loop(wide, None, self._number(looped), self._runs_backward())
        for width, index, value in chunks:
            self._store(width, index, value)

    def _move_run_time_size(self) -> None:
        builder = self.builder
        size = resized_integer(builder, self.size, self.index_type, "u")
        wide = self.widths[0]
        narrow = max([width for width in self.widths if width <= self.grain])
        count = self._divide(size, wide)
        backward = self._runs_backward()
        if narrow == wide:
            self._loop(wide, None, count, backward)
            return
        start = builder.op("imul", count, self._number(wide // narrow))
        rest = builder.op("isub", self._divide(size, narrow), start)
        # Going backward, the tail comes first. One of its two loops then runs no round.
        after: Value = rest
        if backward is not None:
            before = builder.op("bcsel", backward, rest, self._number(0))
            after = builder.op("isub", rest, before)
            self._loop(narrow, start, before, backward)
        self._loop(wide, None, count, backward)
        self._loop(narrow, start, after, None)

    def _loop(self, width: int, start: Value | None, count: Value, backward: Value | None) -> None:
        builder = self.builder
        self._cast(self.source, width)
        self._cast(self.destination, width)
        last = None if backward is None else builder.op("isub", count, self._number(1))
        loop = CountedLoop(builder, count)
        index: Value = loop.index
        if backward is not None and last is not None:
            index = builder.op("bcsel", backward, builder.op("isub", last, index), index)
        if start is not None:
            index = builder.op("iadd", start, index)
        self._store(width, index, self._load(width, index))
        loop.close()

    def _runs_backward(self) -> Value | None:
        """Whether it copies upwards. None where a forward loop is always right."""
        builder, destination, source = self.builder, self.destination, self.source
        if are_apart(self.locations, destination, source):
            return None
        has_one_root = self.locations.of(destination).root is self.locations.of(source).root
        if has_one_root and self._is_fixed(destination) and self._is_fixed(source):
            above = self._offset(destination).constant > self._offset(source).constant
            return builder.shader.integer(1, B1) if above else None
        if self._must_probe():
            return self._starts_within_source()
        modes = destination.modes | source.modes
        if not self._has_addresses():
            low = self._offset(source).value(builder, self.index_type)
            high = self._offset(destination).value(builder, self.index_type)
            return builder.op("ilt", low, high)
        if source.modes != modes:
            source = builder.deref_cast(source, pointer(source.pointee, destination.type.space))
        elif destination.type.space is not source.type.space:
            destination = builder.deref_cast(
                destination, pointer(destination.pointee, source.type.space)
            )
        address = vector(UINT, destination.type.bit_size)
        low, high = builder.alu(MOV, address, [source]), builder.alu(MOV, address, [destination])
        return builder.op("ult", low, high)

    def _has_addresses(self) -> bool:
        modes = self.destination.modes | self.source.modes
        return not modes & ~GENERIC_MODES and self.destination.type.components == 1

    def _must_probe(self) -> bool:
        """A host may bind two ranges of one buffer that start any distance apart."""
        locations, destination, source = self.locations, self.destination, self.source
        if self._has_addresses() or are_apart(locations, destination, source):
            return False
        return locations.of(destination).root is not locations.of(source).root

    def _starts_within_source(self) -> Value:
        """Invert the destination's first chunk, and see whether the source's checksum changes."""
        builder, first = self.builder, self._number(0)
        width = max([width for width in self.widths if width <= min(self.grain, 4)])
        count = self._divide(resized_integer(builder, self.size, self.index_type, "u"), width)
        self._cast(self.source, width)
        chunk = self._cast(self.destination, width).pointee
        body, before = builder.body, builder.before
        branch = builder.open_if(builder.op("ine", count, first))
        old_sum = self._checksum(width, count)
        old = self._load_from(self.destination, self.copy.access, width, first)
        self._store(width, first, builder.op("inot", old))
        change: Value = builder.op("ixor", old_sum, self._checksum(width, count))
        self._store(width, first, old)
        builder.jump(branch.exit)
        builder.body, builder.before = body, before
        zero: Value = builder.shader.zero(chunk)
        changes = [change if edge.body is branch.bodies[0] else zero for edge in branch.exit.edges]
        return builder.op("ine", branch.exit.add_phi(chunk, changes), zero)

    def _checksum(self, width: int, count: Value) -> Value:
        builder, chunk = self.builder, self._cast(self.source, width).pointee
        loop = CountedLoop(builder, count)
        total = loop.loop.head.add_phi(chunk, [builder.shader.zero(chunk)])
        total.add_src(builder.op("ixor", total, self._load(width, loop.index)))
        loop.close()
        return total

    def _is_fixed(self, deref: Deref) -> bool:
        natural = self.target.natural_layout
        return all(is_step_known(s, natural) and not step_offset(s)[1] for s in chain_of(deref))

    def _offset(self, deref: Deref) -> Offset:
        """From the start of its buffer. The steps that pick one of an array move no bytes."""
        offset, root = ZERO_OFFSET, self.locations.of(deref).root
        for step in chain_of(deref):
            parent = step.parent
            if parent is not None and self.locations.of(parent).root is root:
                offset = offset.after(self.builder, step, self.index_type)
        return offset

    def _number(self, number: int) -> Value:
        return self.builder.shader.integer(number, self.index_type)

    def _divide(self, size: Value, width: int) -> Value:
        if width == 1:
            return size
        return self.builder.op("ushr", size, self.builder.shader.integer(width.bit_length() - 1))

    def _cast(self, side: Deref, width: int) -> Deref:
        key = (side, width)
        if key not in self.casts:
            chunk = vector(UINT, min(width * 8, 32), max(width // 4, 1))
            self.casts[key] = self.builder.deref_cast(side, pointer(chunk, side.type.space, width))
            self.casts[key].flags = side.flags & NON_UNIFORM
        return self.casts[key]

    def _chunk(self, side: Deref, width: int, index: Value) -> Deref:
        first = self._cast(side, width)
        if _constant_size(index) == 0:
            return first
        return self.builder.deref_ptr_as_array(first, index)

    def _load(self, width: int, index: Value) -> Value:
        return self._load_from(self.source, self.copy.src_access, width, index)

    def _load_from(self, side: Deref, access: int, width: int, index: Value) -> Value:
        load = self.builder.load(self._chunk(side, width, index), access)
        load.align, load.indices = width, self.copy.indices
        return load

    def _store(self, width: int, index: Value, value: Value) -> None:
        store = self.builder.store(self._chunk(self.destination, width, index), value)
        store.access, store.align, store.indices = self.copy.access, width, self.copy.indices


PASS = function_pass(
    "lower_memcpy",
    "Replace memcpy_deref by a typed copy or by the widest aligned loads and stores",
    lower_memcpy,
    {"max_unrolled": MAX_UNROLLED},
)
