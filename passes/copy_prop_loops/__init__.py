"""See a loop that fills a local array from other memory as a copy, and read the original.

    for %k in 0 .. 24 {
        %x = @load_deref (&table[%k])
        @store_deref (&mine[%k], %x)
    }
    %r = @load_deref (&mine[%i])      =>      %r = @load_deref (&table[%i])

The stores go, and with them the array. The source's address may be any short formula of the
counter, and the value may be converted on the way. A loop may count up or down. Nested loops may
fill an array of arrays, or a flat one at `row * 8 + k`, and several stores the members of one of
structs. If a loop fills only the first `n` elements, a read tests its index against `n`, to touch
nothing that the loop did not.

Every read of the array must come after the loop, nothing else may write the array from then on,
and no store, call or barrier up to the last read may change the source. An array whose indices
all become constants once counted loops are unrolled is left alone: it is a cache in registers.
Push constants and arrays of buffers are never given an index that may differ between invocations.
"""

from nirpy.manager.protocol import function_pass
from nirpy.passes.copy_prop_loops.reads import copy_prop_loops

PASS = function_pass(
    "copy_prop_loops", "Read the original of an array that a loop has copied", copy_prop_loops
)
