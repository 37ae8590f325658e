"""Give each function a single return, for tools that need one.

    if %c { return %a }        =>      scope { if %c { leave }; ...; leave }
    ...                                %r = phi %a, %b
    return %b                          return %r

The body goes into a scope, and each return becomes a jump to its end, so the same code runs. A
function keeps its returns if the target has no phi for their type, as for textures in Vulkan.
"""

from __future__ import annotations

from nirpy.ir import Builder, Exit, Function
from nirpy.ir.control import RETURN
from nirpy.ir.types import VOID
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.control import move_range


def can_merge(function: Function) -> bool:
    type = function.return_type
    return type.kind == VOID or function.shader.target.computes_with(type)


def merge(function: Function, context: Context) -> bool:
    returns = [i for i in function.actions() if isinstance(i, Exit) and i.how == RETURN]
    if len(returns) < 2 or not context.rewrite("merge the returns of a function", returns[0]):
        return False
    builder, first = Builder(function), function.body.first
    scope = builder.add_scope()
    move_range(first, scope, scope.bodies[0], None)
    results = [exit.srcs[0] for exit in returns if exit.srcs]
    for exit in returns:
        builder.move_after(exit)
        builder.jump(scope.exit)
        exit.remove()
    builder.move_to_end(function.body)
    builder.exit(RETURN, scope.exit.add_phi(function.return_type, results) if results else None)
    return True


def merge_returns(function: Function, context: Context) -> bool:
    return can_merge(function) and merge(function, context)


PASS = function_pass("merge_returns", "Give each function a single return", merge_returns)
