"""Apply a product of matrices to a vector one factor at a time, where that costs less.

    %pv = fmat_mul %p, %v                  %a = fmat_mul %m, %x
    %pvm = fmat_mul %pv, %m        =>      %b = fmat_mul %v, %a
    %r = fmat_mul %pvm, %x                 %r = fmat_mul %p, %b

That is 48 multiplications instead of 144. The pass looks through transposes, row vectors and
matrices that are cut to a smaller size, also where they are rebuilt lane by lane, as DXC and Slang
do. A scale moves from a matrix to the vector, and an inverse that only meets one or two vectors
is applied to them without being formed.

The cost counts multiplications, without those by a constant 0 or 1 and those of lanes that nothing
reads. A product stays if so many vectors share it that it pays, if something else needs it anyway,
or for a vector in a deeper loop.

Matrix products are associative, but their rounding is not, so only `-Ofast` runs this pass. It
changes only [what may be rearranged](fast.md). With `inexact=false` it changes nothing.
"""

from nirpy.manager.protocol import shader_pass
from nirpy.passes.order_matrix_chains.chains import order_matrix_chains

PASS = shader_pass(
    "order_matrix_chains",
    "Multiply chains of matrices in the cheapest order",
    order_matrix_chains,
    {"inexact": True},
)
