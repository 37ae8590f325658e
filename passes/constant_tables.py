"""Turn the stores to a local, if all store one constant aggregate whole, into its initializer.

    decl_var uint[3] t            =>  decl_var uint[3] t = {1, 4, 9}
    @store_deref (&t, {1, 4, 9})      %x = @load_deref (&t[%i])
    %x = @load_deref (&t[%i])

A load that runs before those stores reads an undefined value, which may as well be the constant.
Front ends emit such a store each time a constant table is indexed; as an initializer the table
costs nothing at run time. Locals that hold the same table and are never written become one.

A local stays as it is if its address escapes, if it is volatile, or if anything else is written to
it or to a part of it.
"""

from __future__ import annotations

from nirpy.analysis.cache import cached
from nirpy.analysis.references import Uses, variable_derefs
from nirpy.analysis.volatility import of_variable
from nirpy.ir import Function, Intrinsic, Value, Variable
from nirpy.ir.ops.known import LIFETIME_END, LIFETIME_START, STORE_DEREF
from nirpy.ir.values import CONST
from nirpy.manager.protocol import Context, function_pass


def constant_tables(function: Function, context: Context) -> bool:
    candidates = [v for v in function.locals if v.type.is_aggregate and not of_variable(v)]
    if not candidates:
        return False
    roots = cached(function, variable_derefs)
    tables: dict[Value, Variable] = {}
    merged: set[Variable] = set()
    progress = False
    for variable in candidates:
        uses = Uses(roots.get(variable, []))
        if uses.escapes or variable.inexact_initializer:
            continue
        table = _table_in(variable, uses)
        if table is None or (_lifetimes(uses) and not uses.writes):
            continue
        if uses.writes:
            if not context.rewrite("turn a store into an initializer", uses.writes[0]):
                continue
            for access in uses.writes + _lifetimes(uses):
                access.remove()
            variable.initializer = table
            progress = True
        first = tables.setdefault(table, variable)
        alike = first.pointer_type is variable.pointer_type and first.flags == variable.flags
        if first is not variable and alike and context.rewrite("share a constant table"):
            merged.add(variable)
            for deref in roots.get(variable, []):
                deref.variable = first
    if merged:
        function.locals = [variable for variable in function.locals if variable not in merged]
    return progress or bool(merged)


def _lifetimes(uses: Uses) -> list[Intrinsic]:
    """The markers after which the variable would no longer hold its initializer."""
    return [access for access in uses.accesses if access.op in (LIFETIME_START, LIFETIME_END)]


def _table_in(variable: Variable, uses: Uses) -> Value | None:
    """The one constant that the variable ever holds."""
    table = variable.initializer
    for write in uses.writes:
        if write.op is not STORE_DEREF or write.access or write.deref().variable is None:
            return None
        value = write.srcs[1]
        if value.kind != CONST or (table is not None and table is not value):
            return None
        table = value
    return table


PASS = function_pass("constant_tables", "Make constant local arrays initializers", constant_tables)
