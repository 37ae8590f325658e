"""Keep a demoted fragment from writing to buffers and images.

    if %c { @demote }          =>  if %c { discarded = true; @demote }
    @store_deref (&out, 1)         if !discarded { @store_deref (&out, 1) }

A demoted fragment runs on as a helper, for the sake of its neighbours' derivatives. The IR says
that nobody sees a helper's writes, but some Metal devices carry them out after
`discard_fragment()`. Each demote now also sets a private flag, and each store or atomic that may
follow one runs only while the flag is clear. A skipped atomic gives zero, where a helper's result
is undefined. A test for being a helper reads the flag too. A `terminate` needs none of this: it
returns.
"""

from __future__ import annotations

from nirpy.analysis.calls import called_functions, functions_run_by, reached_from
from nirpy.analysis.loops import earliest_after, enclosing
from nirpy.analysis.texture_uses import STORED, texture_use
from nirpy.ir import (
    Alu,
    Builder,
    Call,
    Deref,
    Function,
    If,
    Instr,
    Intrinsic,
    IntrinsicOp,
    Shader,
    Value,
    Variable,
)
from nirpy.ir.modes import BUFFER_MODES, SHADER_TEMP, VOLATILE
from nirpy.ir.ops.known import LOAD_DEREF, STORE_DEREF
from nirpy.ir.types import B1, space
from nirpy.ir.values import constant_int
from nirpy.manager.protocol import Context, shader_pass
from nirpy.rewrite.control import add_jump, builder_before

_EXPLICIT_WRITES = ("store_ssbo", "store_global", "ssbo_atomic", "global_atomic")


def lower_discard_stores(shader: Shader, context: Context) -> bool:
    demoting = functions_that_demote(shader)
    roots = [entry.function for entry in shader.entry_points if entry.function in demoting]
    functions = reached_from(roots)
    affected, demotes = affected_by_demotes(functions), demotes_in(functions)
    if _is_lowered(functions, demotes, affected) or not context.rewrite(
        "guard stores after demote"
    ):
        return False
    guard(shader, demotes, affected)
    return True


def functions_that_demote(shader: Shader) -> set[Function]:
    """Themselves, or through any function that they run."""
    callers: dict[Function, list[Function]] = {}
    for function in shader.functions:
        for callee in functions_run_by(function):
            callers.setdefault(callee, []).append(function)
    found: set[Function] = set()
    pending = [function for function in shader.functions if demotes_in([function])]
    while pending:
        function = pending.pop()
        found.add(function)
        pending += callers.pop(function, [])
    return found


def affected_by_demotes(functions: list[Function]) -> list[Intrinsic]:
    """The writes and helper tests that may follow a demote."""
    called = called_functions(functions)
    affected: list[Intrinsic] = []
    for function in functions:
        listing = function.instructions()
        events: list[Instr] = [i for i in listing if isinstance(i, Call) or _is_demote(i)]
        for instr in listing[0 if function in called else earliest_after(function, events) :]:
            if isinstance(instr, Intrinsic) and (_writes_outside(instr) or tests_helper(instr)):
                affected.append(instr)
    return affected


def guard(shader: Shader, demotes: list[Instr], affected: list[Intrinsic]) -> Variable:
    """Make a flag that `demotes` set and `affected` heed."""
    flag = Variable("discarded", B1, space(SHADER_TEMP, shader.target.pointer_bits))
    flag.initializer = shader.zero(B1)
    shader.variables.append(flag)
    for demote in demotes:
        _set_flag(builder_before(demote), demote, flag)
    for instr in affected:
        (_include_flag if tests_helper(instr) else _guard)(builder_before(instr), instr, flag)
    return flag


def _is_demote(instr: Instr) -> bool:
    return isinstance(instr, Intrinsic) and instr.op.name in ("demote", "demote_if")


def demotes_in(functions: list[Function]) -> list[Instr]:
    return [i for function in functions for i in function.instructions() if _is_demote(i)]


def _writes_outside(instr: Intrinsic) -> bool:
    if instr.op.written_srcs and instr.op.name != "deref_atomic_load":
        written = [s for n, s in enumerate(instr.srcs) if instr.op.written_srcs >> n & 1]
        return any(src.type.space.modes & BUFFER_MODES for src in written)
    return bool(texture_use(instr) & STORED) or instr.op.name.startswith(_EXPLICIT_WRITES)


def tests_helper(instr: Intrinsic) -> bool:
    variable = instr.deref().variable if instr.op is LOAD_DEREF else None
    if variable is not None:
        return variable.builtin == "HelperInvocation" and bool(
            (variable.access | instr.access) & VOLATILE
        )
    return instr.op.name == "is_helper_invocation"


def _is_lowered(functions: list[Function], demotes: list[Instr], affected: list[Intrinsic]) -> bool:
    """Is there nothing to do, or is the code already as this pass leaves it?"""
    if not affected:
        return True
    setters = [demote.prev for demote in demotes]
    flag = _accessed(setters[0], STORE_DEREF)
    if flag is None or flag.mode != SHADER_TEMP or not all(_sets(s, flag) for s in setters):
        return False
    listing = [instr for function in functions for instr in function.instructions()]
    others = [u for i in listing if isinstance(i, Deref) and i.variable is flag for u in i.users()]
    if not {user for user in others if _accessed(user, LOAD_DEREF) is None} <= set(setters):
        return False
    return all(_heeds(instr, flag) for instr in affected)


def _accessed(access: Value | None, op: IntrinsicOp) -> Variable | None:
    return access.deref().variable if isinstance(access, Intrinsic) and access.op is op else None


def _sets(store: Instr | None, flag: Variable) -> bool:
    if store is None or store.next is None or _accessed(store, STORE_DEREF) is not flag:
        return False
    value = store.srcs[1]
    return constant_int(value) == 1 or any(_merges(value, flag, s) for s in store.next.srcs)


def _merges(value: Value, flag: Variable, other: Value) -> bool:
    if not isinstance(value, Alu) or value.op.name != "ior" or not value.reads(other):
        return False
    return _accessed(value.prev, LOAD_DEREF) is flag and value.prev in value.srcs


def _heeds(instr: Intrinsic, flag: Variable) -> bool:
    if tests_helper(instr):
        return all(_merges(user, flag, instr) for user in instr.users())
    branch = enclosing(instr) if instr.prev is None else None
    if not isinstance(branch, If) or instr.body is not branch.bodies[1]:
        return False
    return branch.srcs[0] is branch.prev and _accessed(branch.prev, LOAD_DEREF) is flag


def _set_flag(builder: Builder, demote: Instr, flag: Variable) -> None:
    address = builder.deref_var(flag)
    if demote.srcs:
        condition = demote.srcs[0]
        if condition.type.bit_size != 1:
            condition = builder.op("ine", condition, builder.shader.zero(condition.type))
        builder.store(address, builder.op("ior", builder.load(address), condition))
    else:
        builder.store(address, builder.shader.integer(1, B1))


def _include_flag(builder: Builder, test: Intrinsic, flag: Variable) -> None:
    users = test.users()
    builder.move_after(test)
    either = builder.op("ior", test, builder.load(builder.deref_var(flag)))
    for user in users:
        user.replace_src(test, either)


def _guard(builder: Builder, write: Intrinsic, flag: Variable) -> None:
    users = write.users()
    branch = builder.add_if(builder.load(builder.deref_var(flag)))
    write.move_to(branch.bodies[1])
    for arm in branch.bodies:
        add_jump(arm, branch.exit, [])
    if users:
        result = branch.exit.add_phi(write.type, [builder.shader.zero(write.type), write])
        for user in users:
            user.replace_src(write, result)


PASS = shader_pass(
    "lower_discard_stores",
    "Skip stores and atomics once a fragment is demoted",
    lower_discard_stores,
)
