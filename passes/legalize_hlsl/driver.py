"""Tries the cheapest remedy that helps, until no obstacle is left or nothing helps."""

from __future__ import annotations

from typing import Any, Final

from nirpy.errors import InputError
from nirpy.ir import Function, Instr, Intrinsic, Shader
from nirpy.ir.instructions import Deref
from nirpy.ir.types import VECTOR
from nirpy.ir.values import PHI
from nirpy.manager.protocol import Context, Pass
from nirpy.passes import (
    copy_prop_vars,
    dce,
    dead_cf,
    inline_functions,
    lower_global_vars_to_local,
    remove_dead_functions,
    remove_dead_variables,
    simplify,
    vars_to_ssa,
)
from nirpy.passes.legalize_hlsl.arrays import flatten_bindings
from nirpy.passes.legalize_hlsl.causes import Causes
from nirpy.passes.legalize_hlsl.control import merge_returns, unroll_one
from nirpy.passes.legalize_hlsl.obstacles import INTERPOLATIONS, Legality, Obstacle
from nirpy.passes.legalize_hlsl.resources import interpolate_input, resolve
from nirpy.passes.legalize_hlsl.variables import dissolve_locals

_NO_BUDGET: Final = 1 << 40


def remove_obstacles(shader: Shader, legality: Legality, context: Context) -> bool:
    rewrites = context.rewrites
    _run(remove_dead_functions.PASS, context)
    for function in shader.functions:
        merge_returns(function, context)
    _run(inline_functions.PASS, context, {"force": True, "slack": _NO_BUDGET})
    _run(remove_dead_functions.PASS, context)
    _run(lower_global_vars_to_local.PASS, context)
    while True:
        _clean_up(context)
        obstacles = legality.obstacles()
        nested = legality.nested_bindings()
        if not (
            any([_mend(function, obstacles, legality, context) for function in shader.functions])
            or any([flatten_bindings(shader, variable, context) for variable in nested])
        ):
            break
    if context.rewrites != context.rewrite_limit:
        for obstacle in obstacles:
            if legality.is_surely_invalid(obstacle):
                raise _refusal(obstacle)
        if nested and not legality.is_library:
            raise InputError(f"the arrays of bindings in `{nested[0].name}` cannot be made one")
    return context.rewrites != rewrites


def _run(helper: Pass, context: Context, options: dict[str, Any] | None = None) -> bool:
    shader, own_options = context.shader, context.options
    context.options = {**helper.options, **(options or {})}
    # The runner dates the results of analyses only between whole passes.
    shader.analyses = None
    if helper.on_function is not None:
        progress = any([helper.on_function(f, context) for f in shader.functions if f.is_defined])
    else:
        progress = helper.on_shader is not None and helper.on_shader(shader, context)
    context.options = own_options
    return progress


def _clean_up(context: Context) -> None:
    helpers = [vars_to_ssa.PASS, simplify.PASS, dead_cf.PASS, dce.PASS, remove_dead_variables.PASS]
    while any([_run(helper, context) for helper in helpers]):
        pass


def _mend(
    function: Function, obstacles: list[Obstacle], legality: Legality, context: Context
) -> bool:
    own = [each for each in obstacles if _function_of(each.instr) is function]
    if not own:
        return False
    if any([_mend_in_place(each.instr, legality, context) for each in own]):
        return True
    causes = Causes(function, [value for each in own for value in each.causes])
    rewrites = context.rewrites
    dissolve_locals(function, list(causes.locals), legality, context)
    return (
        context.rewrites != rewrites
        or unroll_one(function, causes.loops, context)
        or _run(copy_prop_vars.PASS, context)
    )


def _mend_in_place(instr: Instr, legality: Legality, context: Context) -> bool:
    if instr.body is None:
        return False
    if isinstance(instr, Intrinsic):
        return instr.op in INTERPOLATIONS and interpolate_input(instr, context)
    return legality.is_made_of_resources(instr) and resolve(instr, context)


def _function_of(instr: Instr) -> Function | None:
    return None if instr.body is None else instr.body.function


def _refusal(obstacle: Obstacle) -> InputError:
    """Phis and the addresses of variables have no position, so that of a user is given."""
    reached = [obstacle.instr]
    seen = set(reached)
    name = where = ""
    for instr in reached:
        variable = instr.variable if isinstance(instr, Deref) else None
        name = name or (instr.name if variable is None else variable.name)
        source = instr.source
        if source is not None and source.line and instr.kind != PHI and variable is None:
            where = f"{source.file}:{source.line}" if source.file else f"line {source.line}"
            break
        fresh = [user for user in instr.users() if user not in seen]
        seen.update(fresh)
        reached.extend(fresh if instr.type.kind != VECTOR else [])
    function = _function_of(obstacle.instr)
    if not where and function is not None:
        where = f"in function {function.name or '(unnamed)'} (compile with -g or -Zi for the line)"
    subject = f" (`{name}`)" if name else ""
    return InputError(f"{where}: cannot be made valid for Vulkan: {obstacle.why}{subject}")
