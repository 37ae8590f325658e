"""Turns the variables in which Mesa keeps a kernel's arguments into parameters."""

from __future__ import annotations

from nirpy.analysis.references import variable_derefs
from nirpy.ir import Alu, Builder, Deref, EntryPoint, Intrinsic, Phi, Shader, Type, Value, Variable
from nirpy.ir.instructions import DEREF_CAST
from nirpy.ir.modes import CONSTANT, FUNCTION_TEMP, GLOBAL, SHADER_IN, SHARED, UNIFORM
from nirpy.ir.ops.known import BCSEL, LOAD_DEREF, MOV, STORE_DEREF
from nirpy.ir.types import POINTER, pointer, space
from nirpy.ir.values import Decoration
from nirpy.manager.protocol import Context
from nirpy.passes.raise_dump.declarations import move_to_space


def raise_arguments(shader: Shader, entry: EntryPoint, context: Context) -> None:
    function = entry.function
    variables = [v for v in shader.variables if v.mode & (SHADER_IN | UNIFORM) and v.location >= 0]
    variables.sort(key=lambda variable: variable.location)
    is_complete = [variable.location for variable in variables] == list(range(len(variables)))
    if function.params or not is_complete or any(v.type.is_handle for v in variables):
        return
    if not variables and not entry.name.startswith("__wrapped_"):
        return
    others = [variable_derefs(other) for other in shader.functions if other is not function]
    if any(variable in derefs for derefs in others for variable in variables):
        return
    if not context.rewrite("turn a kernel's arguments into parameters"):
        return
    entry.name = entry.name.removeprefix("__wrapped_")
    roots = variable_derefs(function)
    for variable in variables:
        if variable.type.is_aggregate:
            _pass_by_value(entry, variable, roots.get(variable, []))
        else:
            _pass_directly(entry, variable, roots)
        shader.variables.remove(variable)


def _pass_by_value(entry: EntryPoint, variable: Variable, roots: list[Deref]) -> None:
    builder = Builder(entry.function)
    where = space(FUNCTION_TEMP, builder.shader.target.pointer_bits)
    param = entry.function.add_param(pointer(variable.type, where), variable.name)
    param.decorations = (Decoration("FuncParamAttr", ("ByVal",)),)
    for root in roots:
        move_to_space(root, where)
        builder.move_before(root)
        root.replace_with(builder.deref_cast(param, param.type))


def _pass_directly(
    entry: EntryPoint, variable: Variable, roots: dict[Variable, list[Deref]]
) -> None:
    """The variable becomes a local that starts with the parameter's value."""
    function = entry.function
    param = function.add_param(_parameter_type(variable, roots), variable.name)
    if variable not in roots:
        return
    builder, first = Builder(function), function.body.first
    assert first is not None
    builder.move_before(first)
    local = function.add_local(variable.name, variable.type)
    builder.store(builder.deref_var(local), param)
    for root in roots[variable]:
        root.variable = local
        move_to_space(root, local.space)


def _parameter_type(variable: Variable, roots: dict[Variable, list[Deref]]) -> Type:
    """Without the module, an argument is a pointer if its value is cast to one, unchanged."""
    if variable.type.kind == POINTER or variable.type.components != 1:
        return variable.type
    pending = _loads(roots.get(variable, []))
    seen: set[Value] = set()
    while pending:
        value = pending.pop()
        if value in seen:
            continue
        seen.add(value)
        for user in value.users():
            if isinstance(user, Deref):
                is_cast = user.step == DEREF_CAST and user.modes in (GLOBAL, CONSTANT, SHARED)
                if is_cast and user.type.bit_size == variable.type.bit_size:
                    return user.type
            elif isinstance(user, Phi) or (isinstance(user, Alu) and user.op in (MOV, BCSEL)):
                pending.append(user)
            elif isinstance(user, Intrinsic) and user.op is STORE_DEREF:
                holder = user.deref().variable
                pending += [] if holder is None else _loads(roots.get(holder, []))
    return variable.type


def _loads(derefs: list[Deref]) -> list[Value]:
    users = [user for deref in derefs for user in deref.users()]
    return [user for user in users if isinstance(user, Intrinsic) and user.op is LOAD_DEREF]
