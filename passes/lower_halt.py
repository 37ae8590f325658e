"""Make a called function that ends the invocation return instead, and its callers after it.

    impl f { if %c { halt }; X }    =>  impl f { if %c { halted = true; return }; X }
    impl main { call f; Y }             impl main { call f; if halted { return }; Y }

Metal can end a thread only by returning from the entry point, and its discard only demotes. So a
`halt` or `terminate` in a callee sets a private flag and returns, and each call that may do so is
followed by a test of the flag. Nothing runs between the old end and the new.

A halt in a function that nothing calls stays, since it can be written as a return.
"""

from __future__ import annotations

from nirpy.analysis.calls import called_functions, callees_first, calls_in
from nirpy.analysis.termination import ends_invocation
from nirpy.ir import INTRINSICS, Builder, Function, Instr, Intrinsic, Shader, Variable
from nirpy.ir.control import RETURN
from nirpy.ir.modes import SHADER_TEMP
from nirpy.ir.types import B1, VOID, VOID_TYPE, space
from nirpy.ir.unreachable import prune_unreachable, remove_from
from nirpy.manager.protocol import Context, shader_pass


def lower_halt(shader: Shader, context: Context) -> bool:
    called = called_functions(shader.functions)
    halting: set[Function] = set()
    for function in callees_first(shader):
        halts = any(ends_invocation(instr) for instr in function.instructions())
        if function in called and (halts or any(c.callee in halting for c in calls_in(function))):
            halting.add(function)
    if not halting or not context.rewrite("return instead of halting"):
        return False

    flag = Variable("halted", B1, space(SHADER_TEMP, shader.target.pointer_bits))
    flag.initializer = shader.zero(B1)
    shader.variables.append(flag)
    for function in shader.functions:
        builder = Builder(function)
        if function in halting:
            for instr in function.instructions():
                if instr.body is not None and ends_invocation(instr):
                    _replace_end(builder, instr, flag)
            prune_unreachable(function)
        for call in calls_in(function):
            if call.callee in halting:
                builder.move_after(call)
                builder.open_if(builder.load(builder.deref_var(flag)))
                _return(builder)
    return True


def _replace_end(builder: Builder, end: Instr, flag: Variable) -> None:
    builder.move_before(end)
    if end.srcs:
        builder.open_if(end.srcs[0])
        end.remove()
    else:
        remove_from(end)
        builder.move_to_end(builder.body)
    if isinstance(end, Intrinsic):
        builder.intrinsic(INTRINSICS["demote"], VOID_TYPE, [])
    builder.store(builder.deref_var(flag), builder.shader.integer(1, B1))
    _return(builder)


def _return(builder: Builder) -> None:
    type = builder.function.return_type
    builder.exit(RETURN, None if type.kind == VOID else builder.shader.undef(type))


PASS = shader_pass("lower_halt", "Turn halts in called functions into returns", lower_halt)
