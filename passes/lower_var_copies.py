"""Replace each `copy_deref` by loads and stores of its vectors.

    @copy_deref (&a, &b)  =>  %x = @load_deref (&b.x)
                              @store_deref (&a.x, %x)
                              %y = @load_deref (&b.y)
                              @store_deref (&a.y, %y)

Wildcards are filled in order, and the two sides are walked member by member, so their layouts may
differ and padding is not touched. An array of more than `max_unrolled` vectors, or of
specializable length, is copied by a loop. Where the sides may overlap in part, everything is read
before anything is written.

A copy of an open struct or of an unsized array stays, since its parts are not known.
"""

from __future__ import annotations

from nirpy.analysis.cache import cached
from nirpy.analysis.locations import Locations
from nirpy.ir import Builder, Function, Intrinsic
from nirpy.ir.ops.known import COPY_DEREF
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.copies import MAX_UNROLLED, can_split, split_copy


def lower_var_copies(function: Function, context: Context) -> bool:
    builder, locations = Builder(function), cached(function, Locations)
    progress = False
    for instr in function.instructions():
        if not isinstance(instr, Intrinsic) or instr.op is not COPY_DEREF:
            continue
        if can_split(instr) and context.rewrite("split a copy into loads and stores", instr):
            split_copy(builder, locations, instr, context.options.get("max_unrolled", MAX_UNROLLED))
            progress = True
    return progress


PASS = function_pass(
    "lower_var_copies",
    "Replace copy_deref by loads and stores, with loops over large arrays",
    lower_var_copies,
    {"max_unrolled": MAX_UNROLLED},
)
