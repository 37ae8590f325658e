"""Rules about the shader as a whole: variables, entry points and calls."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.calls import callees_first
from nirpy.errors import ValidationError
from nirpy.ir.modes import FUNCTION_TEMP
from nirpy.ir.ops.known import ALU_OPS
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import compatible
from nirpy.ir.values import MODULE_KINDS, Declaration, Value, Variable
from nirpy.validate.functions import validate_function

_SOURCE_COUNTS: Final = {"replicate": 1, "extract": 1, "bitcast": 1, "insert": 2, "shuffle": 2}


def validate_shader(shader: Shader) -> None:
    for declaration in shader.declarations:
        _check_expression(declaration)
    for function in shader.functions:
        validate_function(function)
    validate_module(shader)


def validate_module(shader: Shader) -> None:
    """The rules that span functions, each of which must be valid already."""
    functions = set(shader.functions)
    for entry in shader.entry_points:
        if entry.function not in functions or not entry.function.is_defined:
            raise ValidationError(f"entry point {entry.name} has no function with a body")
    declared: set[Variable] = set()
    for variable in shader.variables:
        if variable.mode == FUNCTION_TEMP:
            raise ValidationError(f"function_temp variable {variable.name} is outside a function")
        _declare(variable, declared)
    for function in shader.functions:
        _check_variables(function, declared)
    callees_first(shader)


def _check_expression(declaration: Declaration) -> None:
    row = ALU_OPS.get(declaration.op)
    count = _SOURCE_COUNTS.get(declaration.op, 0 if row is None else len(row.inputs))
    sources = [each for each in declaration.operands if isinstance(each, Value)]
    if count and len(sources) != count:
        rule = f"{declaration.op} takes {count} sources, not {len(sources)}"
        raise ValidationError(f"in the value ${declaration.name}, {rule}")


def _declare(variable: Variable, declared: set[Variable]) -> None:
    if variable in declared:
        raise ValidationError(f"variable {variable.name} is declared twice")
    declared.add(variable)
    value = variable.initializer
    if value is not None and (
        not value.kind & MODULE_KINDS or not compatible(value.type, variable.type)
    ):
        raise ValidationError(f"the initializer of {variable.name} is not a constant of its type")


def _check_variables(function: Function, declared: set[Variable]) -> None:
    for local in function.locals:
        if local.mode != FUNCTION_TEMP:
            raise ValidationError(f"local {local.name} is not function_temp", None, function)
        _declare(local, declared)
    for deref in function.derefs():
        variable = deref.variable
        if variable is not None and variable not in declared:
            raise ValidationError(f"variable {variable.name} is not declared", deref, function)
    for local in function.locals:
        declared.remove(local)
