"""The new debug records that an inlined call needs, and a global that becomes a local."""

from __future__ import annotations

from typing import Final, final

from nirpy.ir.control import successor
from nirpy.ir.debug_values import (
    ADDRESS,
    ASSIGNED,
    DebugValue,
    add_before,
    inlined_at,
    scope_of,
    track_accesses,
)
from nirpy.ir.instructions import DEREF_CAST, Call, Deref, Instr, Intrinsic
from nirpy.ir.ops.known import STORE_DEREF
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import POINTER, VOID_TYPE
from nirpy.ir.values import CONTROL_KINDS, Declaration, Decoration, Operand, Source, Value, Variable
from nirpy.ir.watches import watch

_ARGUMENT_DISTANCE: Final = 256  # instructions between the store of an argument and its call


def mark_inlined(call: Call, before: Instr | None, earlier: list[DebugValue] | None) -> None:
    """Call it once the callee's body stands ahead of the call, and before the call is removed.

    `before` and `earlier` are the `prev` and the `debug_values` that the call had.
    """
    scope = scope_of(call.source)
    if call.body is None or scope is None:
        return
    site = _CallSite(call, scope, earlier or [])
    instr = call.body.first if before is None else before.next
    while instr is not None:
        if instr is not call and instr.source is not call.source:
            instr.source = site.source(instr.source)
        if instr.debug_values is not None:
            instr.debug_values = [
                new for old in instr.debug_values for new in site.debug_values(old, before)
            ]
        instr = None if instr is call else successor(instr, None)


def mark_made_local(function: Function, locals: dict[Variable, Variable]) -> None:
    """Call it once the function uses these locals in place of those globals."""
    shader, first = function.shader, function.body.first
    records = [each for each in shader.declarations if each.is_debug and len(each.operands) > 2]
    if not records or first is None:
        return
    declared: list[DebugValue] = []
    for instr in function.instructions():
        for said in instr.debug_values or []:
            if said.storage is not None:
                said.storage = locals.get(said.storage, said.storage)
    # A function's scope is named by its definition, or else names the function itself.
    for owner in [record for record in records if function in record.operands][:1]:
        library, is_definition = owner.operands[0], owner.operands[1] == "DebugFunctionDefinition"
        scope = Decoration("DebugScope", (library, owner.operands[2] if is_definition else owner))
        expression: Declaration | None = None
        for record in records:
            operands = record.operands
            old = operands[9] if operands[1] == "DebugGlobalVariable" and operands[10:] else None
            if isinstance(old, Variable) and old in locals:
                fields = (*operands[2:7], scope.operands[1], operands[10])
                variable = _record(shader, (library, "DebugLocalVariable", *fields))
                expression = expression or _record(shader, (library, "DebugExpression"))
                declared.append(DebugValue(ADDRESS, variable, expression, scope))
                declared[-1].set_storage(locals[old])
    if declared:
        add_before(first, declared)
        track_accesses(function, declared)


def _record(shader: Shader, operands: tuple[Operand, ...]) -> Declaration:
    return shader.add_declaration(Declaration("record", VOID_TYPE, operands, True))


@final
class _CallSite:
    def __init__(self, call: Call, scope: Decoration, earlier: list[DebugValue]) -> None:
        self.shader = call.callee.shader
        self.sources: dict[Source, Source] = {}
        line = 0 if call.source is None else call.source.line
        library = scope.operands[0]
        number: Operand = self.shader.integer(line) if "NonSemantic" in str(library) else line
        outermost = _record(self.shader, (library, "DebugInlinedAt", number, *scope.operands[1:3]))
        self.chains: dict[object, Declaration] = {None: outermost}
        self.earlier = set(earlier)

    def _chain(self, innermost: object) -> Declaration:
        """The calls that were inlined into the callee, with this one at their outer end."""
        links: list[Declaration] = []
        while innermost not in self.chains and isinstance(innermost, Declaration):
            self.chains[innermost] = self.chains[None]  # ends a chain that is a circle
            links.append(innermost)
            innermost = innermost.operands[4] if len(innermost.operands) > 4 else None
        outer = self.chains.get(innermost, self.chains[None])
        for link in reversed(links):
            outer = self.chains[link] = _record(self.shader, (*link.operands[:4], outer))
        return outer

    def scope(self, old: Decoration) -> Decoration:
        return Decoration(old.name, (*old.operands[:2], self._chain(inlined_at(old))))

    def source(self, old: Source | None) -> Source | None:
        scope = scope_of(old)
        if old is None or scope is None:
            return old
        if old not in self.sources:
            debug = tuple([self.scope(each) if each is scope else each for each in old.debug])
            self.sources[old] = Source(old.file, old.line, old.column, debug)
        return self.sources[old]

    def debug_values(self, said: DebugValue, before: Instr | None) -> list[DebugValue]:
        if said in self.earlier:
            return [said]
        said.scope = None if said.scope is None else self.scope(said.scope)
        argument = said.value.settled()[0].held()
        if said.kind != ADDRESS or argument is None:
            return [said]
        if argument.type.kind != POINTER:
            said.kind = ASSIGNED
            return [said]
        store = _store_to(argument, before)
        while isinstance(argument, Deref) and argument.step == DEREF_CAST:
            argument = argument.srcs[0]
        said.value = watch(argument)
        said.set_storage(argument.variable if isinstance(argument, Deref) else None)
        if store is None:
            return [said]
        initial = said.like(ASSIGNED)
        initial.set_value(store.srcs[1])
        initial.store = watch(store)
        return [said, initial]


def _store_to(address: Value, instr: Instr | None) -> Intrinsic | None:
    """Front ends pass a value by storing it in a temporary just ahead of the call."""
    for _ in range(_ARGUMENT_DISTANCE):
        if instr is None or instr.kind & CONTROL_KINDS:
            break
        if instr.reads(address):
            return instr if isinstance(instr, Intrinsic) and instr.op is STORE_DEREF else None
        instr = instr.prev
    return None
