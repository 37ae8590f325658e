"""What a debugger is told about the source's variables. No pass needs to know of it.

A `DebugValue` stands between two instructions, and is held by the second. It is no instruction and
no use, so it cannot change what a pass decides. The basic edits keep it true: it stays in its place
when instructions come and go, it is copied with the code around it, and it watches its value.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from nirpy.ir.instructions import DEREF_CAST, DEREF_STRUCT, Call, Deref, Instr, Intrinsic, full_mask
from nirpy.ir.modes import FUNCTION_TEMP
from nirpy.ir.ops.known import LOAD_DEREF, STORE_DEREF
from nirpy.ir.types import VECTOR, Type, without_arrays
from nirpy.ir.values import PARAM, Declaration, Decoration, Source, Value, Variable
from nirpy.ir.watches import Watch, watch

if TYPE_CHECKING:
    from nirpy.ir.shader import Function

# What a DebugValue says of its variable.
ADDRESS: Final = 0  # it lives in `storage`, or where the parameter `value` points
ASSIGNED: Final = 1  # it is now `value`; if that is gone, so is what it was before
READ: Final = 2  # it is `value`, as it has been; if that is gone, this says nothing

NO_HINT: Final = -1


@final
class DebugValue:
    """`variable`, `expression` and `scope` are the records of the format that it came from."""

    def __init__(
        self, kind: int, variable: Declaration, expression: Declaration, scope: Decoration | None
    ) -> None:
        self.kind = kind
        self.variable = variable
        self.expression = expression
        self.scope = scope
        self.path: list[Watch] = []  # the indices of the part that is meant
        self.value = Watch()
        self.hint = NO_HINT  # the scalar kind that the source gave the value
        self.storage: Variable | None = None
        self.outline = (0, 0)  # of the storage's type, when the source's variable had it
        self.store: Watch | None = None  # what puts the value in the variable's memory too
        self.is_skipped = False  # it came from `as_skipped`, and has no value to lose

    @property
    def instance(self) -> tuple[object, ...]:
        """Each inlined call has variables of its own."""
        return (self.variable, inlined_at(self.scope))

    def like(self, kind: int) -> DebugValue:
        """Another about the same part, with no value."""
        made = DebugValue(kind, self.variable, self.expression, self.scope)
        made.path = self.path
        return made

    def set_value(self, value: Value) -> None:
        self.value = watch(value)
        self.hint = value.type.base if value.type.kind == VECTOR else NO_HINT

    def set_storage(self, storage: Variable | None) -> None:
        self.storage = storage
        self.outline = (0, 0) if storage is None else _outline(storage.type)

    def copy(self, values: dict[Value, Value], variables: dict[Variable, Variable]) -> DebugValue:
        """Whatever the maps lack stands for itself."""

        def replace(old: Value) -> Value:
            return values.get(old, old)

        variable, expression, scope = replace(self.variable), replace(self.expression), self.scope
        assert isinstance(variable, Declaration) and isinstance(expression, Declaration)
        if scope is not None and variable is not self.variable:
            operands = [replace(o) if isinstance(o, Value) else o for o in scope.operands]
            scope = Decoration(scope.name, tuple(operands))
        made = DebugValue(self.kind, variable, expression, scope)
        made.path = [index.mapped(replace) for index in self.path]
        made.value, made.hint = self.value.mapped(replace), self.hint
        made.storage = None if self.storage is None else variables.get(self.storage, self.storage)
        made.outline = self.outline
        made.store = None if self.store is None else self.store.mapped(replace)
        return made

    def as_skipped(self) -> DebugValue | None:
        """What is left to say once the branch or loop that this stood in is gone."""
        if self.kind != ASSIGNED:
            return self if self.kind == ADDRESS else None
        if self.is_skipped:
            return self
        made = self.like(ASSIGNED)
        made.store, made.is_skipped = self.store, True
        return made


def scope_of(source: Source | None) -> Decoration | None:
    for record in () if source is None else source.debug:
        if record.name == "DebugScope":
            return record
    return None


def inlined_at(scope: Decoration | None) -> object:
    return scope.operands[2] if scope is not None and len(scope.operands) > 2 else None


def add_before(instr: Instr, said: list[DebugValue]) -> None:
    instr.debug_values = (instr.debug_values or []) + said


def track_accesses(function: Function, only: list[DebugValue] | None = None) -> None:
    """Have each access to a declared variable state its value, for when the memory is gone."""
    declared: dict[object, list[DebugValue]] = {}
    for each in only or [said for i in function.instructions() for said in i.debug_values or []]:
        if each.kind == ADDRESS:
            declared.setdefault(each.storage or each.value.held(), []).append(each)
    for instr in function.actions() if declared else []:
        for index, src in enumerate(instr.srcs):
            if src.type.space.modes != FUNCTION_TEMP or instr.next is None:
                continue
            root, path = _place(function, src)
            for declaration in declared.get(root, []):
                said = _effect(instr, index, declaration)
                if said is not None:
                    said.path = declaration.path + [watch(step) for step in path]
                    instr.next.debug_values = [said] + (instr.next.debug_values or [])


def _place(function: Function, address: Value) -> tuple[object, list[Value]]:
    """The variable or parameter that an address starts from, and its indices."""
    path: list[Value] = []
    while isinstance(address, Deref) and address.variable is None:
        if address.step == DEREF_STRUCT:
            path.append(function.shader.integer(address.member))
        elif address.step != DEREF_CAST:
            path.extend(address.srcs[1:])
        elif address.pointee is not address.srcs[0].type.element:
            path = [function.shader.undef(address.type)]  # some part of it
        address = address.srcs[0]
    return (address.variable if isinstance(address, Deref) else address), path[::-1]


def _effect(instr: Instr, index: int, declaration: DebugValue) -> DebugValue | None:
    said = declaration.like(ASSIGNED)
    scope = scope_of(instr.source)
    if scope is not None and inlined_at(scope) is inlined_at(said.scope):
        said.scope = scope
    if not isinstance(instr, Intrinsic):
        return said if isinstance(instr, Call) else None
    if instr.op is LOAD_DEREF:
        said.kind = READ
        said.set_value(instr)
    elif instr.op is STORE_DEREF and index == 0:
        said.store = watch(instr)
        if instr.write_mask == full_mask(instr.srcs[1].type):
            said.set_value(instr.srcs[1])
    elif instr.op.deref_srcs >> index & 1 and not instr.op.written_srcs >> index & 1:
        return None
    return said


def debug_values_shown(function: Function) -> dict[Instr, list[DebugValue]]:
    """For each variable, either its address or its values, by the instruction that they precede.

    The address will do while the memory exists and has lost none of its stores.
    """
    holders = [instr for instr in function.instructions() if instr.debug_values is not None]
    if not holders:
        return {}
    alive = {*function.locals, *function.shader.variables}
    said = [each for instr in holders for each in instr.debug_values or []]
    addresses = {each for each in said if each.kind == ADDRESS and _has_home(each, alive)}
    in_memory = {each.instance for each in addresses}
    for each in said:
        if each.store is not None and each.store.settled()[0].value is None:
            in_memory.discard(each.instance)
    shown: dict[Instr, list[DebugValue]] = {}
    for instr in holders:
        shown[instr] = [
            each
            for each in instr.debug_values or []
            if (each in addresses if each.instance in in_memory else each.kind != ADDRESS)
        ]
    return shown


def _has_home(address: DebugValue, alive: set[Variable]) -> bool:
    storage, pointer = address.storage, address.value.settled()[0].held()
    if storage is not None:
        return storage in alive and _outline(storage.type) == address.outline
    return pointer is not None and pointer.kind == PARAM


def _outline(type: Type) -> tuple[int, int]:
    """It changes when a pass rearranges a variable, but not when an array's length is frozen."""
    return type.depth, without_arrays(type).part_count
