"""Replace a load by what is already known to be in memory, and drop stores that change nothing.

One walk keeps, for each root, the byte ranges whose contents are known: part of an SSA value
(stored there or loaded from there), or a copy of another range. A load that these cover is
rebuilt from them at its own width and lane count, so a cast cannot make the result the wrong
shape. A load from a copy reads the original instead. Where branches meet and disagree, a phi is
made if a later load asks for it.

A fact is used only if no write since it was learned may touch its bytes: a store through an
aliasing root or index, an atomic, a call, a barrier that acquires or waits, an unknown operation.
Entering a loop counts as every write inside it. Volatile and coherent accesses write like any
other, but teach nothing and are never changed. The read of a copy's source keeps its memory
operands, and never moves past a release or a control barrier.

Values that a loop itself changes are left to `vars_to_ssa`. A fact is given up once more than
64 unrelated writes separate it from the load, or it has been merged at more than four joins.
"""

from nirpy.manager.protocol import function_pass
from nirpy.passes.copy_prop_vars.forwarding import copy_prop_vars

PASS = function_pass(
    "copy_prop_vars",
    "Forward stores, loads and copies to later loads, by byte range",
    copy_prop_vars,
)
