"""Mends calls whose pointers have the wrong type, as DXC writes for `inout` parameters.

Such a parameter says Function, whatever is passed. The callee is copied for each set of types that
it is really given, so that no pass meets an address in the wrong mode.
"""

from __future__ import annotations

from nirpy.analysis.calls import callees_first, calls_in
from nirpy.ir.builder import Builder
from nirpy.ir.clone import Cloner
from nirpy.ir.instructions import Call
from nirpy.ir.retyping import inherit_types
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import POINTER, Type, same_structure


def mend_calls(shader: Shader, calls: list[Call]) -> None:
    pending = [call for call in calls if _real_types(call) is not None]
    if not pending:
        return
    callees_first(shader)  # refuses recursion
    copies: dict[tuple[Function, tuple[Type, ...]], Function] = {}
    for call in pending:
        types = _real_types(call)
        if types is None:
            continue
        key = (call.callee, types)
        if key not in copies:
            copies[key] = _copy_for(call.callee, types)
            pending.extend(calls_in(copies[key]))
        call.callee = copies[key]


def _real_types(call: Call) -> tuple[Type, ...] | None:
    """The types that the callee's parameters should have, or None if they have them."""
    params = call.callee.params
    if len(params) != len(call.srcs) or not call.callee.is_defined:
        return None
    types = [
        src.type if _differs(src.type, p.type) else p.type for src, p in zip(call.srcs, params)
    ]
    return None if types == [param.type for param in params] else tuple(types)


def _differs(given: Type, declared: Type) -> bool:
    if given.kind != POINTER or declared.kind != POINTER:
        return False
    if given.space is declared.space:
        return False
    return same_structure(given.element, declared.element)


def _copy_for(function: Function, types: tuple[Type, ...]) -> Function:
    twin = function.shader.add_function(function.name, function.return_type)
    twin.dont_inline = function.dont_inline
    twin.locals = [local.copy() for local in function.locals]
    cloner = Cloner(twin)
    cloner.variables = dict(zip(function.locals, twin.locals))
    for param, type in zip(function.params, types):
        cloner.values[param] = made = twin.add_param(type, param.name)
        made.flags, made.access, made.decorations = param.flags, param.access, param.decorations
    for instr in function.instructions():
        cloner.copy(instr, twin.body, None)
    cloner.finish()
    for param in twin.params:
        if param.type.kind == POINTER:
            inherit_types(Builder(twin), param)
    return twin
