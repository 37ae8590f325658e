"""The reducer's edits to declarations: functions, parameters, variables and struct members."""

from __future__ import annotations

from nirpy.analysis.calls import called_functions, reached_from
from nirpy.ir import Call, Deref, Function, Instr, Intrinsic, Shader, Type, Variable, types
from nirpy.ir.clone import Cloner
from nirpy.ir.control import RETURN, Exit
from nirpy.ir.instructions import DEREF_STRUCT
from nirpy.ir.ops.known import LOAD_DEREF, STORE_DEREF
from nirpy.ir.types import ARRAY, POINTER, STRUCT, Member


def remove_unused_functions(shader: Shader) -> None:
    reached = set(reached_from([entry.function for entry in shader.entry_points]))
    if reached:
        shader.functions = [function for function in shader.functions if function in reached]


def uncalled_functions(shader: Shader) -> list[Function]:
    used = called_functions(shader.functions) | {entry.function for entry in shader.entry_points}
    return [function for function in shader.functions if function not in used]


def remove_unused_variables(shader: Shader) -> None:
    used = {instr.variable for instr in shader.instructions() if isinstance(instr, Deref)}
    used |= {
        operand
        for declaration in shader.declarations
        for operand in declaration.operands
        if isinstance(operand, Variable) and not declaration.is_debug
    }
    shader.variables = [variable for variable in shader.variables if variable in used]
    for entry in shader.entry_points:
        entry.interface = [variable for variable in entry.interface if variable in used]
    for function in shader.functions:
        function.locals = [variable for variable in function.locals if variable in used]


def remove_unused_params(shader: Shader) -> None:
    calls = [instr for instr in shader.instructions() if isinstance(instr, Call)]
    for function in shader.functions:
        for index in reversed(range(len(function.params))):
            if function.is_defined and not function.params[index].use_count:
                del function.params[index]
                for call in calls:
                    if call.callee is function:
                        call.remove_src(index)


def remove_positions(shader: Shader) -> None:
    """Drop source positions and debug records."""
    shader.declarations = [kept for kept in shader.declarations if not kept.is_debug]
    for instr in shader.instructions():
        instr.source, instr.debug_values, instr.line = None, None, 0


def plain_locals(shader: Shader) -> list[tuple[Function, Variable]]:
    """Those that are only loaded and stored whole, such as the counter of a loop."""
    others = {
        instr.variable
        for instr in shader.instructions()
        if isinstance(instr, Deref) and not all(_accesses(user, instr) for user in instr.users())
    }
    return [(f, local) for f in shader.functions for local in f.locals if local not in others]


def _accesses(user: Instr, deref: Deref) -> bool:
    is_access = isinstance(user, Intrinsic) and user.op in (LOAD_DEREF, STORE_DEREF)
    return is_access and deref not in user.srcs[1:]


def inline(call: Instr) -> None:
    """Replace a call by the body of a callee that returns only at its end."""
    if not isinstance(call, Call) or call.body is None or not _returns_last(call.callee):
        return
    caller, callee = call.body.function, call.callee
    cloner = Cloner(caller)
    cloner.values.update(zip(callee.params, call.srcs))
    for local in callee.locals:
        caller.locals.append(cloner.variables.setdefault(local, local.copy()))
    *body, last = callee.instructions()
    for instr in body:
        cloner.copy(instr, call.body, call)
    cloner.finish()
    if last.srcs:
        call.replace_uses(cloner.value(last.srcs[0]))
    call.remove()


def _returns_last(function: Function) -> bool:
    returns = [i for i in function.instructions() if isinstance(i, Exit) and i.how == RETURN]
    return returns == [function.body.last]


def structs_with_unused_members(shader: Shader) -> dict[Type, list[int]]:
    """For each such struct, the members that derefs reach."""
    used: dict[Type, set[int]] = {}
    for instr in shader.instructions():
        if isinstance(instr, Deref) and (owner := _owner_of_member(instr)):
            used.setdefault(owner, set()).add(instr.member)
    return {type: sorted(kept) for type, kept in used.items() if len(kept) < len(type.members)}


def keep_members(shader: Shader, old: Type, kept: list[int]) -> None:
    """Narrow a struct. The result is invalid if whole values of it are in use."""
    swap = _TypeSwap(old, types.struct_like(old, [old.members[index] for index in kept]))
    for instr in shader.instructions():
        # A parent comes first, so it has its new type already.
        if isinstance(instr, Deref) and _owner_of_member(instr) is swap.new:
            instr.member = kept.index(instr.member)
        instr.type = swap(instr.type)
    for function in shader.functions:
        for param in function.params:
            param.type = swap(param.type)
    for variable in shader.all_variables():
        variable.type = swap(variable.type)


def _owner_of_member(deref: Deref) -> Type | None:
    return deref.srcs[0].type.element if deref.step == DEREF_STRUCT else None


class _TypeSwap:
    """Maps each type that holds `old` to one that holds `new`."""

    def __init__(self, old: Type, new: Type) -> None:
        self.new = new
        self._known = {old: new}

    def __call__(self, type: Type) -> Type:
        if type not in self._known:
            self._known[type] = type  # a struct may point to itself
            self._known[type] = self._rebuild(type)
        return self._known[type]

    def _rebuild(self, type: Type) -> Type:
        if type.kind == POINTER:
            return types.pointer(self(type.element), type.space, type.stride)
        if type.kind == ARRAY:
            return types.array(self(type.element), type.length, type.stride, type.length_spec)
        if type.kind == STRUCT and any(self(m.type) is not m.type for m in type.members):
            members = [
                Member(m.name, self(m.type), m.offset, m.access, m.decorations)
                for m in type.members
            ]
            return types.struct_like(type, members)
        return type
