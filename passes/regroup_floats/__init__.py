"""Regroup float arithmetic, so that less of it is done for each lane and on each trip of a loop.

    %a = fmul %v, %s.xxx              %st = fmul %s, %t
    %r = fmul %a, %t.xxx       =>     %r = fmul %v, %st.xxx

A GPU runs one instruction for each lane. So a scalar factor of a vector moves on through products,
negations and reflections until it meets a dot product, another scalar, or a use that ignores
length, such as a lookup in a cube map. `normalize` counts as such a factor. It moves only if all
users of the vector take it, and if that saves multiplications.

In a loop, `(x + a) + b` becomes `x + (a + b)` where `a` and `b` are invariant, and likewise for
products, so that `hoist_invariants` can move the inner operation out.

These are identities of real numbers that change rounding, so only `-Ofast` runs this pass. It
changes only [what may be rearranged](fast.md). With `inexact=false` it changes nothing.
"""

from nirpy.manager.protocol import shader_pass
from nirpy.passes.regroup_floats.regrouping import regroup_floats

PASS = shader_pass(
    "regroup_floats",
    "Gather the scalar and invariant parts of float arithmetic",
    regroup_floats,
    {"inexact": True},
)
