"""Unroll small loops with a constant trip count, where that frees a local array.

    for %k in 0 .. 2 {               =>  @store_deref (&a[0], 0)
        @store_deref (&a[%k], %k)        @store_deref (&a[1], 1)
    }

An array is freed if every run-time index into it follows from the counters of such loops: the
indices become constants, and `vars_to_ssa` can promote it. Each trip but the last is copied ahead
of the loop, and the loop is left at its first test; `simplify` and `dead_cf` clear up. The trip
count comes from running the counters by the op table, so wrapping and odd steps are exact.
A loop that its first test leaves is dealt with in the same way, array or not.

A loop stays if it has a second way out, is marked DontUnroll, or would grow past `size`
instructions (16 times that if it or a loop around it is marked Unroll). For a register tile,
an array of up to 256 bytes, a nest may also grow to `per_element` instructions for each element.
A remark on the array's loads says when a budget stopped it. A table that is never written is worth
unrolling for only in a loop marked Unroll: reading it costs no stores.
"""

from nirpy.manager.protocol import function_pass
from nirpy.passes.loop_unroll.choice import loop_unroll

PASS = function_pass(
    "loop_unroll",
    "Unroll small constant loops that index a local array",
    loop_unroll,
    {"size": 128, "per_element": 64},
)
