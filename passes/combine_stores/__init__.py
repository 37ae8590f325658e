"""Join the stores that fill a vector, array or struct part by part into one store.

    @store_deref (&v[0], %x)  =>  %both = vec2 %x, %y
    @store_deref (&v[1], %y)      @store_deref (&v, %both)

The earlier stores move down to the last, so nothing between them may touch their bytes, branch, or
have an effect that could observe them. No store is ever widened to bytes that the program did not
write. Arrays and structs are joined once they are complete, and only in memory that no other
invocation sees: private variables, and outputs outside tessellation control and mesh shaders.

With `masks`, as in Mesa, the lanes of a vector are joined in any memory, even if some stay
unwritten. `-O` turns that off, because SPIR-V needs a store for each lane of such a mask.
"""

from __future__ import annotations

from nirpy.ir import Function
from nirpy.manager.protocol import Context, function_pass
from nirpy.passes.combine_stores.lanes import combine_lanes
from nirpy.passes.combine_stores.parts import combine_parts


def combine_stores(function: Function, context: Context) -> bool:
    progress = combine_parts(function, context)
    return (bool(context.options.get("masks")) and combine_lanes(function, context)) or progress


PASS = function_pass(
    "combine_stores", "Join stores of parts into one store", combine_stores, {"masks": True}
)
