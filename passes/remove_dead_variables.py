"""Remove private and shared variables that nothing reads, with the stores to them.

    decl_var shared uint unread  =>  @store_deref (&out, %x)
    @store_deref (&unread, %x)
    @store_deref (&out, %x)

The host cannot see such a variable, so without a read its contents affect nothing. A variable stays
if its address escapes, if it is accessed as volatile or atomically, or if it is a workgroup block,
which others overlay. Bindings and the entry points' inputs and outputs always stay, used or not,
since the host and the neighbouring stages rely on them.
"""

from __future__ import annotations

from nirpy.analysis.aliasing import may_overlay
from nirpy.analysis.references import Uses, mentioned, variable_derefs
from nirpy.analysis.volatility import Volatility
from nirpy.ir import Deref, Function, Shader, Variable
from nirpy.ir.modes import CONSTANT, PRIVATE_MODES, SHARED
from nirpy.ir.ops.known import COPY_DEREF, LIFETIME_END, LIFETIME_START, MEMCPY_DEREF, STORE_DEREF
from nirpy.manager.protocol import Context, shader_pass

_REMOVABLE = (STORE_DEREF, COPY_DEREF, MEMCPY_DEREF, LIFETIME_START, LIFETIME_END)


def remove_dead_variables(shader: Shader, context: Context) -> bool:
    candidates = [variable for variable in shader.variables if _is_internal(variable)]
    for function in shader.functions:
        candidates.extend(function.locals)
    if not candidates:
        return False
    roots: dict[Variable, list[Deref]] = {}
    for function in shader.functions:
        for variable, derefs in variable_derefs(function).items():
            roots.setdefault(variable, []).extend(derefs)
    named = mentioned(shader)
    volatilities = {function: Volatility(function) for function in shader.functions}
    dead: set[Variable] = set()
    for variable in candidates:
        uses = Uses(roots.get(variable, []))
        if variable in named or not _is_dead(uses, volatilities):
            continue
        if context.rewrite("remove a variable that nothing reads"):
            dead.add(variable)
            for access in uses.accesses:
                access.remove()
            for deref in reversed(uses.derefs):
                deref.remove()
    if dead:
        forget_variables(shader, dead)
    return bool(dead)


def forget_variables(shader: Shader, gone: set[Variable]) -> None:
    shader.variables = [variable for variable in shader.variables if variable not in gone]
    for function in shader.functions:
        function.locals = [variable for variable in function.locals if variable not in gone]
    for entry in shader.entry_points:
        entry.interface = [variable for variable in entry.interface if variable not in gone]


def is_linked(variable: Variable) -> bool:
    return any(decoration.name == "LinkageAttributes" for decoration in variable.decorations)


def _is_internal(variable: Variable) -> bool:
    if not variable.mode & (PRIVATE_MODES | SHARED | CONSTANT) or variable.binding >= 0:
        return False
    is_shader_record = variable.mode == CONSTANT and variable.type.is_block
    return not is_shader_record and not may_overlay(variable) and not is_linked(variable)


def _is_dead(uses: Uses, volatilities: dict[Function, Volatility]) -> bool:
    if uses.escapes or uses.is_read:
        return False
    for access in uses.accesses:
        assert access.body is not None
        if access.op not in _REMOVABLE or volatilities[access.body.function].is_volatile(access):
            return False
    return True


PASS = shader_pass(
    "remove_dead_variables", "Remove variables that nothing reads", remove_dead_variables
)
