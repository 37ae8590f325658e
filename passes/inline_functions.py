"""Replace calls by the callee's body, which lets its pointer arguments become SSA values.

    impl bump (p) { *p += 1 }     =>  impl main { n += 1 }
    impl main { call bump &n }

The same instructions run in the same order as before. Callees are dealt with before their callers.
Early returns become exits from a scope, and a callee's locals become the caller's, with their
initializers run at each call.

The last call of a function takes its body. Other calls take copies, as long as the shader stays
within `growth` times its size plus `slack` instructions. A call stays if the callee takes an
aggregate by value through a pointer, has a volatile or coherent parameter, or may end the
invocation inside a continue list. Without `force`, so does a call of a function marked DontInline,
or of an exported one that is not tiny and is given no local's address.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.calls import callees_first, calls_in
from nirpy.analysis.loops import is_in_continue_list
from nirpy.analysis.references import pinned_functions, written_variables
from nirpy.analysis.volatility import of_parameters
from nirpy.ir.builder import Builder
from nirpy.ir.clone import Cloner
from nirpy.ir.control import RETURN, Body, Construct, Exit, Jump, Scope
from nirpy.ir.debug_records import mark_inlined
from nirpy.ir.instructions import Call, Deref, Instr, Intrinsic
from nirpy.ir.modes import FUNCTION_TEMP
from nirpy.ir.ops.intrinsics import MAY_EXIT
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import VOID
from nirpy.ir.unreachable import prune_unreachable
from nirpy.ir.values import CONTROL_KINDS, Value, Variable
from nirpy.manager.protocol import Context, shader_pass
from nirpy.rewrite.control import builder_before, move_range
from nirpy.rewrite.values import forward

MAX_NESTING: Final = 500  # well inside SPIR-V's 1,023, as writers add levels of their own
SMALL_BODY: Final = 8
# In a chain of calls each body moves again with its caller's. So a round joins only this many
# links at a time, and the next round joins those runs.
MAX_MOVES: Final = 8


def inline_functions(shader: Shader, context: Context) -> bool:
    return len(shader.functions) > 1 and _Inliner(shader, context).run()


@final
class _Callee:
    def __init__(self, function: Function) -> None:
        self.listing = function.instructions()
        self.returns: list[Exit] = []
        self.may_stop = False
        self.depth = depth = 0
        for instr in self.listing:
            if isinstance(instr, Intrinsic):
                self.may_stop = self.may_stop or bool(instr.op.flags & MAY_EXIT)
            elif instr.kind & CONTROL_KINDS:
                depth += _depth_change(instr)
                self.depth = max(self.depth, depth)
                if isinstance(instr, Exit) and instr.how == RETURN:
                    self.returns.append(instr)
                elif isinstance(instr, Exit):
                    self.may_stop = True
        self.needs_scope = self.returns != [function.body.last]
        initialized = [local for local in function.locals if local.initializer is not None]
        # Nothing changes these, so their initializers need not run again.
        self.tables = set(initialized) - set(written_variables(function) if initialized else ())


@final
class _Inliner:
    def __init__(self, shader: Shader, context: Context) -> None:
        self.shader = shader
        self.context = context
        self.callees: dict[Function, _Callee] = {}
        self.calls_left: dict[Function, int] = {}
        self.moves: dict[Function, int] = {}  # the most that any of its code made in this round
        self.needs_another_round = False
        self.kept = pinned_functions(shader)
        size = shader.instruction_count()
        self.budget = size * (context.options["growth"] - 1) + context.options["slack"]

    def run(self) -> bool:
        progress = self._run_round()
        while self.needs_another_round:
            self._run_round()
        return progress

    def _run_round(self) -> bool:
        self.callees, self.calls_left, self.moves = {}, {}, {}
        self.needs_another_round = False
        order = callees_first(self.shader)
        for function in order:
            for call in calls_in(function):
                self.calls_left[call.callee] = self.calls_left.get(call.callee, 0) + 1
        progress = False
        for function in order:
            progress = self._inline_into(function) or progress
        if progress:
            self.shader.functions = [
                function
                for function in self.shader.functions
                if function.is_defined or function not in self.callees
            ]
        return progress

    def _inline_into(self, caller: Function) -> bool:
        progress = may_have_dead_code = False
        depth = 0
        for instr in caller.actions():
            if instr.kind & CONTROL_KINDS:
                depth += _depth_change(instr)
            elif isinstance(instr, Call) and self._should_inline(instr, depth):
                callee = self.callees[instr.callee]
                self._inline(caller, instr, callee)
                progress, may_have_dead_code = True, may_have_dead_code or not callee.returns
        if may_have_dead_code:
            prune_unreachable(caller)
        return progress

    def _is_last_use(self, function: Function) -> bool:
        return self.calls_left[function] == 1 and function not in self.kept

    def _is_worth_a_copy(self, call: Call, callee: _Callee) -> bool:
        """An exported body stays, as llvm-spirv has each kernel's do beside its entry point."""
        if len(callee.listing) <= SMALL_BODY or self.context.options["force"]:
            return True
        return any(isinstance(src, Deref) and src.modes & FUNCTION_TEMP for src in call.srcs)

    def _should_inline(self, call: Call, depth: int) -> bool:
        function = call.callee
        if not function.is_defined or (function.dont_inline and not self.context.options["force"]):
            return False
        if of_parameters(function):
            return False
        for param in function.params:
            if any("ByVal" in decoration.operands for decoration in param.decorations):
                return False
        if function not in self.callees:
            self.callees[function] = _Callee(function)
        callee = self.callees[function]
        if function.exported and not self._is_worth_a_copy(call, callee):
            return False
        if len(callee.returns) > 1 and not _can_merge(self.shader, call):
            return False
        if any(v.inexact_initializer and v not in callee.tables for v in function.locals):
            return False
        cost = 0 if self._is_last_use(function) else len(callee.listing) - 1
        if cost > self.budget or (callee.depth and depth + callee.depth > MAX_NESTING):
            return False
        if callee.may_stop and is_in_continue_list(call):
            return False
        if self.moves.get(function, 0) >= MAX_MOVES and self._is_last_use(function):
            self.needs_another_round = True
            return False
        if not self.context.rewrite("inline a call", call):
            return False
        self.budget -= cost
        return True

    def _inline(self, caller: Function, call: Call, callee: _Callee) -> None:
        function = call.callee
        builder = builder_before(call)
        previous, debug_values = call.prev, call.debug_values
        body, before = builder.body, builder.before
        is_last = self._is_last_use(function)
        self.calls_left[function] -= 1
        variables = function.locals if is_last else [local.copy() for local in function.locals]
        for index, variable in enumerate(variables):
            if function.locals[index] not in callee.tables:
                _initialize_here(builder, variable)
        caller.locals.extend(variables)
        scope = builder.add_scope() if callee.needs_scope else None
        if scope is not None:
            body, before = scope.bodies[0], None
        if is_last:
            for index, param in enumerate(function.params):
                param.replace_uses(call.srcs[index])
            for instr in callee.listing:
                if isinstance(instr, Construct):
                    for inner in instr.bodies:
                        inner.function = caller
            move_range(function.body.first, None, body, before)
            self.moves[caller] = max(self.moves.get(caller, 0), self.moves.get(function, 0) + 1)
            returns = callee.returns
        else:
            returns = self._copy_body(call, callee, variables, body, before)
        mark_inlined(call, previous, debug_values)
        result = _turn_returns_into_jumps(call, returns, scope)
        if result is None:
            call.remove()
        else:
            forward(builder, call, result)

    def _copy_body(
        self,
        call: Call,
        callee: _Callee,
        variables: list[Variable],
        body: Body,
        before: Instr | None,
    ) -> list[Exit]:
        cloner = Cloner(body.function)
        for index, param in enumerate(call.callee.params):
            cloner.values[param] = call.srcs[index]
        cloner.variables = dict(zip(call.callee.locals, variables))
        returns: list[Exit] = []
        for instr in callee.listing:
            copy = cloner.copy(instr, body, before)
            if isinstance(copy, Call):
                self.calls_left[copy.callee] += 1
            elif isinstance(copy, Exit) and copy.how == RETURN:
                returns.append(copy)
        cloner.finish()
        return returns


def _can_merge(shader: Shader, call: Call) -> bool:
    return call.type.kind == VOID or shader.target.computes_with(call.type)


def _initialize_here(builder: Builder, variable: Variable) -> None:
    value = variable.initializer
    if value is not None:
        builder.store(builder.deref_var(variable), value)
        variable.initializer = None


def _turn_returns_into_jumps(call: Call, returns: list[Exit], scope: Scope | None) -> Value | None:
    results = [exit.srcs[0] for exit in returns if exit.srcs]
    for exit in returns:
        body = exit.body
        assert body is not None
        if scope is not None:
            body.insert(Jump(scope.exit))
        exit.remove()
    if call.type.kind == VOID:
        return None
    if scope is None or len(results) == 1:
        return results[0]
    if not results:
        return call.callee.shader.undef(call.type)
    return scope.exit.add_phi(call.type, results)


def _depth_change(instr: Instr) -> int:
    """How a construct, jump or exit changes the nesting depth of the walk."""
    if isinstance(instr, Construct):
        return 1
    body = instr.body
    return -1 if body is not None and body.following is None else 0


PASS = shader_pass(
    "inline_functions",
    "Inline calls, within a budget",
    inline_functions,
    {"growth": 4, "slack": 5000, "force": False},
)
