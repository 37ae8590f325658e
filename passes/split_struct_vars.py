"""Give each member of a local struct a variable of its own, if some member is indexed at run time.

    @store_deref (&s.count, %n)      =>  @store_deref (&count, %n)
    %x = @load_deref (&s.items[%i])      %x = @load_deref (&items[%i])

The indexed member must stay in memory, but `vars_to_ssa` can now promote the others. Members do not
overlap, and nobody else sees a local's layout. Only members that are used get a variable, and a
load or store of the whole goes member by member. A struct whose address escapes or is cast, or that
takes part in a copy or a volatile access, is left alone. C lets an index run on into the next
member, so on a target with casts each index must visibly stay in its array.
"""

from __future__ import annotations

from typing import Final

from nirpy.analysis.cache import cached
from nirpy.analysis.references import Uses, variable_derefs
from nirpy.ir import Alu, Builder, Deref, Function, Instr, Intrinsic, Value, Variable
from nirpy.ir.instructions import DEREF_ARRAY, DEREF_STRUCT, DEREF_VAR
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import FUNCTION_TEMP, VOLATILE
from nirpy.ir.ops.known import LOAD_DEREF, MEMCPY_DEREF, STORE_DEREF
from nirpy.ir.types import STRUCT
from nirpy.ir.values import CONST, LITERAL_KINDS, constant_int
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.values import forward, part_of

MAX_MEMBERS_MOVED: Final = 64  # by one load or store of the whole


def split_struct_vars(function: Function, context: Context) -> bool:
    pending = [variable for variable in function.locals if variable.type.kind == STRUCT]
    if not pending:
        return False
    roots = cached(function, variable_derefs).copy()
    split: set[Variable] = set()
    for variable in pending:
        derefs = roots.get(variable, [])
        wanted = _should_split(variable, derefs, function.shader.target.casts)
        if wanted and context.rewrite("split a struct", derefs[0]):
            split.add(variable)
            members = _split(function, variable, derefs, roots)
            pending.extend([member for member in members if member.type.kind == STRUCT])
    if split:
        function.locals = [variable for variable in function.locals if variable not in split]
    return bool(split)


def _should_split(variable: Variable, roots: list[Deref], is_c: bool) -> bool:
    if variable.mode != FUNCTION_TEMP or variable.inexact_initializer or variable.access:
        return False
    if variable.initializer is not None and not variable.initializer.kind & LITERAL_KINDS:
        return False
    uses = Uses(roots)
    if uses.escapes or any(
        d.step not in (DEREF_VAR, DEREF_STRUCT, DEREF_ARRAY) for d in uses.derefs
    ):
        return False
    if any((access.access | access.src_access) & VOLATILE for access in uses.accesses):
        return False  # a volatile member is no obstacle, since its variable is volatile too
    elements = [deref for deref in uses.derefs if deref.step == DEREF_ARRAY]
    if all(element.srcs[1].kind == CONST for element in elements):
        return False
    if is_c and not all(_stays_inside(element) for element in elements):
        return False
    if any(access.op is MEMCPY_DEREF for access in uses.accesses):
        return False  # it may run on into the next member
    return all(_can_follow(user, root) for root in roots for user in root.users())


def _stays_inside(element: Deref) -> bool:
    index = element.srcs[1]
    if isinstance(index, Alu) and index.op.name in ("iand", "umin", "umod"):
        bound = constant_int(index.srcs[1])
        highest = bound - 1 if bound is not None and index.op.name == "umod" else bound
    else:
        highest = constant_int(index)
    outer = element.srcs[0].type.element
    least_count = outer.part_count if outer.length_spec is None else 1
    return highest is not None and 0 <= highest < least_count


def _can_follow(user: Instr, root: Deref) -> bool:
    if not isinstance(user, Intrinsic):
        return True
    type = root.pointee
    if user.access or not layout_of(type).is_whole or len(type.members) > MAX_MEMBERS_MOVED:
        return False
    return user.op is LOAD_DEREF or user.op is STORE_DEREF


def _split(
    function: Function, variable: Variable, derefs: list[Deref], roots: dict[Variable, list[Deref]]
) -> list[Variable]:
    builder = Builder(function)
    members: dict[int, Variable] = {}

    def member_deref(index: int) -> Deref:
        if index not in members:
            members[index] = _member_variable(function, variable, index)
        deref = builder.deref_var(members[index])
        roots.setdefault(members[index], []).append(deref)
        return deref

    count = len(variable.type.members)
    for root in derefs:
        for user in root.users():
            builder.move_before(user)
            if isinstance(user, Deref):
                user.replace_with(member_deref(user.member))
            elif len(user.srcs) == 1:
                parts: list[Value] = [builder.load(member_deref(index)) for index in range(count)]
                forward(builder, user, builder.construct(user.type, parts))
            else:
                for index in range(count):
                    builder.store(member_deref(index), part_of(builder, user.srcs[1], (index,)))
                user.remove()
        root.remove()
    return list(members.values())


def _member_variable(function: Function, whole: Variable, index: int) -> Variable:
    member = whole.type.members[index]
    name = f"{whole.name}_{member.name or index}" if whole.name else ""
    variable = Variable(name, member.type, whole.space)
    variable.access = member.access
    if whole.initializer is not None:
        variable.initializer = function.shader.constant_part(whole.initializer, index)
    function.locals.append(variable)
    return variable


PASS = function_pass(
    "split_struct_vars", "Split local structs that are indexed at run time", split_struct_vars
)
