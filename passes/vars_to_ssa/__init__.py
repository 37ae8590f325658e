"""Turn local variables into SSA values, through casts, unions and copies too.

    @store_deref (&v, 1)            =>  if %c { }
    if %c { @store_deref (&v, 2) }      %x = phi 2, 1
    %x = @load_deref (&v)

A local whose address never escapes, and whose every access is at a constant offset, is cut into
slots: as coarse as its accesses allow, and only where it is accessed. Each slot becomes an SSA
value, with phis at joins and round loops. An access that is not exactly one slot is put together
from those that it overlaps, or taken apart into them.

That is sound because nothing but these accesses can reach the variable. One run-time index or
volatile access keeps its own variable in memory, and no other; `split_struct_vars` first moves
the indexed member out of a struct. A variable stays too where promotion would take a large array
apart, merge handles or logical pointers in a phi, or give the function's phis several times as many
sources as it has instructions.
"""

from nirpy.manager.protocol import function_pass
from nirpy.passes.vars_to_ssa.promotion import vars_to_ssa

PASS = function_pass(
    "vars_to_ssa", "Promote locals to SSA values, by byte range, even through casts", vars_to_ssa
)
