"""Replace a load by what is already known to be in memory, and drop stores that change nothing.

    1  @store_deref (&a[0], %x)
    2  if %c {
    3      @store_deref (&a[0], %y)
       }
    4  @copy_deref (&b, &a)
    5  %r = @load_deref (&b[0])        =>    %r = phi %y, %x    (placed after the if)

The pass walks the function once and keeps facts. A fact says what a range of bytes holds. Line 1
teaches it that bytes 0 to 4 of `a` hold `%x`. In the branch, line 3 replaces that with `%y`, and
the old fact is put back before the other arm is walked. Where the arms join they disagree, so the
new fact is that the bytes hold `%y` or `%x`, depending on the edge. No phi is made yet. Line 4
teaches it that `b` is a copy of `a`. Line 5 asks for bytes 0 to 4 of `b`, and the copy leads to the
fact about `a`. Only now is the phi made, and it replaces the load. Had nothing been known of `a`,
the load would have read `a[0]` instead of `b[0]`, which may leave the copy unused. A copy from `b`
is redirected in the same way.

A load also teaches a fact. A value is always rebuilt from the facts at the load's own width and
lane count, so a cast cannot give it the wrong shape. A struct that is loaded only to take an array
out of it is loaded member by member, so that a store of that array counts as a copy.

A fact is used only if no write since it was learned may touch its bytes: a store through an
aliasing root or index, an atomic, a call, a barrier that acquires or waits, an unknown operation.
Entering a loop counts as every write inside it. Volatile and coherent accesses write like any
other, but teach nothing and are never changed. The read of a copy's source keeps its memory
operands, and never moves past a release or a control barrier. Mesa lets it, but another invocation
may by then have been allowed to overwrite the source.

Values that a loop itself changes are left to `vars_to_ssa` and `promote_in_loops`. A fact is given
up once more than 64 unrelated writes separate it from the load, or it has been merged at more
than four joins. The edges of a function may carry one changed fact for each of its instructions,
and a join past that budget forgets everything.
"""

from nirpy.manager.protocol import function_pass
from nirpy.passes.copy_prop_vars.forwarding import copy_prop_vars

PASS = function_pass(
    "copy_prop_vars",
    "Forward stores, loads and copies to later loads, by byte range",
    copy_prop_vars,
)
