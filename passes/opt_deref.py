"""Simplify deref chains, and the accesses whose deref alone decides them.

    %p = deref_cast (uint *)&a[1]  =>  %x = @load_deref (&a[3])
    %x = @load_deref (&%p[2])

A cast goes only if type, mode, stride and alignment all survive without it. Pointer arithmetic
by zero goes, and constant steps add up. A copy of all elements becomes a copy of the array.

In private memory of a language without casts, a constant index past the end makes a load
undefined and a store nothing, and a run-time lane of a vector variable is reached through the
whole vector, which frees that for promotion. Neither is done to memory that others can see.
"""

from __future__ import annotations

from nirpy.analysis.cache import cached
from nirpy.analysis.locations import is_past_end, is_same_view
from nirpy.analysis.volatility import Volatility
from nirpy.ir import Builder, Deref, Function, Intrinsic, Value
from nirpy.ir.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_STRUCT,
    DEREF_WILDCARD,
)
from nirpy.ir.layout import has_known_bytes, layout_of, pointer_stride
from nirpy.ir.modes import NON_UNIFORM, PRIVATE_MODES
from nirpy.ir.ops.known import ALU_OPS, COPY_DEREF, LOAD_DEREF, STORE_DEREF
from nirpy.ir.types import ARRAY, VECTOR, same_structure
from nirpy.ir.values import CONST, constant_int
from nirpy.manager.protocol import Context, function_pass


def opt_deref(function: Function, context: Context) -> bool:
    builder = Builder(function)
    progress = False
    for instr in function.instructions():
        if instr.body is None:
            continue
        if isinstance(instr, Deref):
            progress = simplify_deref(builder, context, instr) or progress
        elif isinstance(instr, Intrinsic) and instr.op is COPY_DEREF:
            progress = copy_whole_arrays(context, instr) or progress
    return progress


def simplify_deref(builder: Builder, context: Context, deref: Deref) -> bool:
    """May also remove later instructions that access `deref`."""
    if deref.step == DEREF_ARRAY:
        if builder.shader.target.casts or deref.modes & ~PRIVATE_MODES:
            return False
        return _simplify_private_element(builder, context, deref)
    if deref.flags & NON_UNIFORM or deref.decorations:
        return False
    if deref.step == DEREF_CAST:
        progress = _skip_inner_cast(context, deref)
        return _drop_cast(context, deref) or progress
    return deref.step == DEREF_PTR_AS_ARRAY and _fold_pointer_step(builder, context, deref)


def _skip_inner_cast(context: Context, cast: Deref) -> bool:
    inner = cast.parent
    if inner is None or inner.step != DEREF_CAST or inner.flags & NON_UNIFORM:
        return False
    if inner.align_mul > cast.align_mul or inner.decorations:
        return False
    address = inner.srcs[0]
    keeps_space = inner.type.space is cast.type.space or inner.type.space is address.type.space
    if not keeps_space or (isinstance(address, Deref) and not address.modes & cast.modes):
        return False
    if not context.rewrite("skip a cast of a cast", cast):
        return False
    cast.set_src(0, address)
    return True


def _drop_cast(context: Context, cast: Deref) -> bool:
    parent = cast.parent
    if parent is None or parent.pointee is not cast.pointee:
        return False
    if parent.type.space is not cast.type.space or not is_same_view(cast.pointee, cast.modes):
        return False
    if cast.align_mul and (cast.align_mul, cast.align_offset) != (
        parent.align_mul,
        parent.align_offset,
    ):
        return False
    if parent.type is not cast.type and not _is_stride_unused(cast):
        return False
    if not context.rewrite("remove a cast that changes nothing", cast):
        return False
    cast.replace_with(parent)
    return True


def _is_stride_unused(cast: Deref) -> bool:
    for user in cast.users():
        if isinstance(user, Deref):
            if user.step == DEREF_PTR_AS_ARRAY:
                return False
        elif not isinstance(user, Intrinsic) or not _only_accesses(user, cast):
            return False
    return True


def _only_accesses(user: Intrinsic, deref: Deref) -> bool:
    return all(src is not deref or user.op.deref_srcs >> i & 1 for i, src in enumerate(user.srcs))


def _fold_pointer_step(builder: Builder, context: Context, step: Deref) -> bool:
    parent, count = step.parent, constant_int(step.srcs[1])
    if parent is None or count is None:
        return False
    if count == 0 and parent.type is step.type:
        if not context.rewrite("remove a step of zero", step):
            return False
        step.replace_with(parent)
        return True
    outer = parent.parent
    if outer is None or parent.step not in (DEREF_ARRAY, DEREF_PTR_AS_ARRAY):
        return False
    start = constant_int(parent.srcs[1])
    if start is None or parent.type is not step.type:
        return False
    index = builder.shader.integer(start + count, parent.srcs[1].type)
    if constant_int(index) != start + count:
        return False
    if parent.step == DEREF_ARRAY and not _steps_like_elements(builder, step, outer, start + count):
        return False
    if not context.rewrite("add two constant steps", step):
        return False
    builder.move_before(step)
    joined = builder.deref(parent.step, step.type, [outer, index])
    joined.flags = step.flags & parent.flags
    step.replace_with(joined)
    return True


def _steps_like_elements(builder: Builder, step: Deref, array: Deref, index: int) -> bool:
    type = array.pointee
    if type.kind != ARRAY or is_past_end(index, type):
        return False
    known = has_known_bytes(type, array.modes, builder.shader.target.natural_layout)
    return known and layout_of(type).step == pointer_stride(step.type)


def copy_whole_arrays(context: Context, copy: Intrinsic) -> bool:
    progress = False
    while copy.deref(0).step == DEREF_WILDCARD and copy.deref(1).step == DEREF_WILDCARD:
        destination, source = copy.deref(0).srcs[0], copy.deref(1).srcs[0]
        if not same_structure(destination.type.element, source.type.element):
            break
        if not context.rewrite("copy an array whole", copy):
            break
        copy.set_src(0, destination)
        copy.set_src(1, source)
        progress = True
    return progress


def _simplify_private_element(builder: Builder, context: Context, element: Deref) -> bool:
    parent, index = element.parent, element.srcs[1]
    if parent is None:
        return False
    if index.kind == CONST:
        if not is_past_end(constant_int(index) or 0, parent.pointee):
            return False
        return _drop_accesses(builder, context, element)
    variable = parent.variable
    if variable is None or variable.type.kind != VECTOR:
        return False
    progress = False
    volatility = cached(builder.function, Volatility)
    for user in element.users():
        is_plain = _is_plain_access(user, element, volatility)
        if is_plain and context.rewrite("access a whole vector", user):
            assert isinstance(user, Intrinsic)
            _access_whole_vector(builder, user, parent, index)
            progress = True
    return progress


def _is_plain_access(user: Value, deref: Deref, volatility: Volatility) -> bool:
    if not isinstance(user, Intrinsic) or user.srcs[0] is not deref:
        return False
    return (user.op is LOAD_DEREF or user.op is STORE_DEREF) and not volatility.is_unstable(user)


def _drop_accesses(builder: Builder, context: Context, outside: Deref) -> bool:
    progress = False
    volatility = cached(builder.function, Volatility)
    pending = [outside]
    while pending:
        deref = pending.pop()
        for user in deref.users():
            if isinstance(user, Deref) and user.step in (DEREF_ARRAY, DEREF_STRUCT):
                pending.append(user)
            elif _is_plain_access(user, deref, volatility) and context.rewrite(
                "drop an access past the end", user
            ):
                if user.use_count:
                    user.replace_uses(builder.shader.undef(user.type))
                user.remove()
                progress = True
    return progress


def _access_whole_vector(builder: Builder, access: Intrinsic, vector: Deref, lane: Value) -> None:
    builder.move_before(access)
    whole = builder.load(vector)
    if access.op is LOAD_DEREF:
        picked = builder.alu(ALU_OPS["vector_extract"], access.type, [whole, lane])
        picked.flags = access.flags
        access.replace_with(picked)
    else:
        srcs = [whole, access.srcs[1], lane]
        builder.store(vector, builder.alu(ALU_OPS["vector_insert"], whole.type, srcs))
        access.remove()


PASS = function_pass("opt_deref", "Simplify casts, pointer arithmetic and wildcards", opt_deref)
