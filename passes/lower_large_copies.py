"""Copy a large array between two layouts with a loop.

    %a = @load_deref (&buffer.words)         loop {
    %b = copy_logical %a               =>        ...
    @store_deref (&tile, %b)                     %x = @load_deref (&buffer.words[%i])
                                                 @store_deref (&tile[%i], %x)
                                             }

Before version 1.4, SPIR-V has no instruction for the conversion. Its writer can convert any value,
but through private memory. The loop reads the same bytes because nothing but arithmetic stands
between the load and the store, and it goes through a local where the two sides may overlap. A
`copy_deref` between two layouts becomes the same loop. Copies of up to `max_unrolled` vectors stay,
and so do those of a struct with more than 64 members.
"""

from __future__ import annotations

from typing import Final

from nirpy.analysis.cache import cached
from nirpy.analysis.locations import Locations
from nirpy.ir import Alu, Builder, Function, Instr, Intrinsic
from nirpy.ir.layout import layout_of
from nirpy.ir.ops.known import COPY_DEREF, COPY_LOGICAL, LOAD_DEREF, STORE_DEREF
from nirpy.ir.types import compatible
from nirpy.ir.values import ALU, DEREF
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.copies import MAX_UNROLLED, is_splittable, split_copy

MAX_DISTANCE: Final = 32  # instructions from the load to the store
MAX_MEMBERS: Final = 64
_UNROLLED_VECTORS: Final = 4


def lower_large_copies(function: Function, context: Context) -> bool:
    builder, locations = Builder(function), cached(function, Locations)
    progress, max_unrolled = False, context.options["max_unrolled"]
    for instr in function.actions():
        if not isinstance(instr, Intrinsic):
            continue
        source = instr if instr.op is COPY_DEREF else _load_stored_by(instr)
        if source is None:
            continue
        to, origin = instr.deref(0).pointee, source.deref(len(source.srcs) - 1).pointee
        if layout_of(to).leaves <= max_unrolled or compatible(to, origin):
            continue
        is_narrow = is_splittable(to, MAX_MEMBERS) and is_splittable(origin, MAX_MEMBERS)
        if is_narrow and context.rewrite("copy with a loop", instr):
            copy = instr if source is instr else _as_copy(builder, source, instr)
            split_copy(builder, locations, copy, min(max_unrolled, _UNROLLED_VECTORS))
            progress = True
    return progress


def _load_stored_by(store: Intrinsic) -> Intrinsic | None:
    """The load whose value it converts and stores, if the two are just a copy."""
    value = store.srcs[1] if store.op is STORE_DEREF else None
    if not isinstance(value, Alu) or value.op is not COPY_LOGICAL or value.use_count > 1:
        return None
    load = value.srcs[0]
    if not isinstance(load, Intrinsic) or load.op is not LOAD_DEREF or load.use_count > 1:
        return None
    if load.align != store.align or load.indices != store.indices:
        return None
    between: Instr | None = load.next
    for _ in range(MAX_DISTANCE):
        if between is None or not between.kind & (ALU | DEREF):
            break
        between = between.next
    return load if between is store else None


def _as_copy(builder: Builder, load: Intrinsic, store: Intrinsic) -> Intrinsic:
    builder.move_before(store)
    copy = builder.copy(store.deref(), load.deref())
    copy.access, copy.src_access = store.access, load.access
    copy.align, copy.indices = store.align, store.indices
    conversion = store.srcs[1]
    assert isinstance(conversion, Alu)
    for instr in (store, conversion, load):
        instr.remove()
    return copy


PASS = function_pass(
    "lower_large_copies",
    "Copy large arrays between layouts with a loop",
    lower_large_copies,
    {"max_unrolled": MAX_UNROLLED},
)
