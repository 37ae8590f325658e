"""Make a private variable a local of each entry point that uses it, so that it can be promoted.

    decl_var shader_temp uint n  =>  impl main {
    impl main { ... }                    decl_var uint n ... }

That is sound only where the function runs once for each invocation: an entry point that nothing
calls. A variable that any other function uses, or whose address escapes, stays. So does a table
that is never written and is indexed at run time, which a device can keep in constant memory.
"""

from __future__ import annotations

from nirpy.analysis.calls import functions_run_by
from nirpy.analysis.references import Uses, mentioned, variable_derefs
from nirpy.ir import Deref, Function, Shader, Variable
from nirpy.ir.debug_records import mark_made_local
from nirpy.ir.instructions import DEREF_ARRAY, DEREF_CAST
from nirpy.ir.modes import FUNCTION_TEMP, SHADER_TEMP
from nirpy.ir.types import pointer, space
from nirpy.ir.values import CONST
from nirpy.manager.protocol import Context, shader_pass
from nirpy.passes.remove_dead_variables import forget_variables, is_linked


def lower_global_vars_to_local(shader: Shader, context: Context) -> bool:
    candidates = [v for v in shader.variables if v.mode == SHADER_TEMP and not is_linked(v)]
    if not candidates:
        return False
    run_once = _functions_run_once(shader)
    users: dict[Variable, list[tuple[Function, Uses]]] = {variable: [] for variable in candidates}
    for function in shader.functions:
        for variable, roots in variable_derefs(function).items():
            if variable in users:
                users[variable].append((function, Uses(roots)))
    named = mentioned(shader)
    moved: set[Variable] = set()
    made: dict[Function, dict[Variable, Variable]] = {}
    for variable, found in users.items():
        if not found or variable in named:
            continue
        if not all(user in run_once and _can_move(variable, uses) for user, uses in found):
            continue
        if context.rewrite("make a private variable local"):
            moved.add(variable)
            for user, uses in found:
                made.setdefault(user, {})[variable] = _move(variable, user, uses)
    for function, its_locals in made.items():
        mark_made_local(function, its_locals)
    if moved:
        forget_variables(shader, moved)
    return bool(moved)


def _functions_run_once(shader: Shader) -> set[Function]:
    found = {entry.function for entry in shader.entry_points if not entry.function.exported}
    for function in shader.functions:
        found.difference_update(functions_run_by(function))
    return found


def _can_move(variable: Variable, uses: Uses) -> bool:
    if uses.escapes or any(_changes_space(deref, variable) for deref in uses.derefs):
        return False
    indexed = any(d.step == DEREF_ARRAY and d.srcs[1].kind != CONST for d in uses.derefs)
    return bool(uses.writes) or not indexed


def _changes_space(deref: Deref, variable: Variable) -> bool:
    return deref.step == DEREF_CAST and deref.type.space is not variable.space


def _move(variable: Variable, function: Function, uses: Uses) -> Variable:
    local = variable.copy()
    local.space = space(FUNCTION_TEMP, variable.space.bit_size, variable.space.components)
    function.locals.append(local)
    for deref in uses.derefs:
        deref.type = pointer(deref.pointee, local.space, deref.type.stride)
        if deref.variable is not None:
            deref.variable = local
        deref.touch()
    return local


PASS = shader_pass(
    "lower_global_vars_to_local",
    "Make private variables locals of the entry point",
    lower_global_vars_to_local,
)
