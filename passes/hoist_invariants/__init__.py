"""Compute ahead of a loop what is the same on each of its trips, as far as registers allow.

    loop {                                 if 0 < %n {
        if %k >= %n { break }                  %t = @load_deref (&u.turn)
        %t = @load_deref (&u.turn)    =>       %d = fmat_mul %t, %p
        %d = fmat_mul %t, %p                   loop {
        ...                                        if %k >= %n { break }

Arithmetic moves from anywhere in the loop, and so does a load that cannot fault, such as one of a
push constant. A division, a texture fetch or a load from a buffer moves only if the first trip was
sure to run it. If the loop may make no trip, a copy of its test then guards both. A load stays if
it is volatile or coherent, or if a store, call or barrier in the loop may change what it reads.
Nothing moves that depends on other invocations.

A hoisted value holds a register all through the loop, and a shader with more registers runs fewer
invocations at once. So the pass estimates the registers in use. It hoists what saves most first,
and stops where the loop would need more than `registers`, or than the function needs elsewhere if
that is more. Values that are the same in all invocations count against `scalars` instead.
Operations that a GPU does for free, such as a negation, move only with their users.

With `regroup`, integer sums are first put in an order that brings their invariant terms together:
`(base + k) + row` becomes `(base + row) + k`. That drops their promises not to wrap.
"""

from nirpy.manager.protocol import function_pass
from nirpy.passes.hoist_invariants.choice import hoist_invariants

PASS = function_pass(
    "hoist_invariants",
    "Move invariant arithmetic and loads out of loops",
    hoist_invariants,
    {"registers": 28, "scalars": 64, "regroup": True},
)
