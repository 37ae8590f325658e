"""Keeps values in locals while edges are rerouted, then gives them their phis back."""

from __future__ import annotations

from typing import Final, final

from nirpy.ir.builder import Builder
from nirpy.ir.clone import Cloner
from nirpy.ir.control import Join, Phi
from nirpy.ir.instructions import Alu, Instr, Intrinsic
from nirpy.ir.ops.intrinsics import CAN_REORDER, CONVERGENT
from nirpy.ir.ops.known import is_address_or_handle
from nirpy.ir.shader import Function
from nirpy.ir.ssa import promote_variables
from nirpy.ir.types import OPAQUE, Type
from nirpy.ir.values import PHI, Value, Variable

_OPAQUE_HANDLES: Final = ("OpTypeAccelerationStructure", "OpTypeUntypedPointer")


@final
class Spills:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.builder = Builder(function)
        self.locals: list[Variable] = []
        self.homes: dict[Instr, Variable] = {}

    def local(self, name: str, type: Type) -> Variable:
        """A local, to be loaded and stored whole, that `finish` turns into values."""
        variable = self.function.add_local(name, type)
        self.locals.append(variable)
        return variable

    def store(self, variable: Variable, value: Value, before: Instr) -> None:
        self.builder.move_before(before)
        self.builder.store(self.builder.deref_var(variable), value)

    def load(self, variable: Variable, before: Instr) -> Value:
        self.builder.move_before(before)
        return self.builder.load(self.builder.deref_var(variable))

    def phis(self, join: Join) -> None:
        """Replace the phis of `join`, so that it may gain and lose edges."""
        for phi in reversed(join.phis()):
            variable = self.local(phi.name, phi.type)
            for edge, src in zip(join.edges, phi.srcs):
                self.store(variable, src, edge)
            phi.replace_with(self.load(variable, phi))

    def value(self, instr: Instr, users: list[Instr]) -> None:
        """Let `users` read `instr` where it may no longer dominate them."""
        for user in users:
            for index in user.places_of(instr):
                place = user.join.edges[index] if isinstance(user, Phi) else user
                user.set_src(index, self._recall(instr, place))

    def _recall(self, instr: Instr, place: Instr) -> Value:
        if not self._is_made_again(instr):
            return self.load(self._home(instr), place)
        first = Cloner(self.function).duplicate(instr)
        pending = [(first, place)]
        while pending:
            twin, before = pending.pop()
            assert before.body is not None
            before.body.insert(twin, before)
            for index, src in enumerate(twin.srcs):
                if isinstance(src, Instr) and self._is_made_again(src):
                    inner = Cloner(self.function).duplicate(src)
                    twin.set_src(index, inner)
                    pending.append((inner, twin))
                elif isinstance(src, Instr):
                    twin.set_src(index, self.load(self._home(src), twin))
        return first

    def _is_made_again(self, instr: Instr) -> bool:
        """Addresses, handles and numbers that can only be stored may not pass through a phi."""
        if is_address_or_handle(instr):
            return True
        type = instr.type
        if type.is_aggregate or self.function.shader.target.computes_with(type):
            return False
        if type.kind == OPAQUE and not type.name.startswith(_OPAQUE_HANDLES):
            return False
        if isinstance(instr, Intrinsic):
            return instr.op.flags & (CAN_REORDER | CONVERGENT) == CAN_REORDER
        return isinstance(instr, Alu)

    def _home(self, instr: Instr) -> Variable:
        variable = self.homes.get(instr)
        if variable is None:
            variable = self.homes[instr] = self.local(instr.name, instr.type)
            self.builder.move_after(instr)
            self.builder.store(self.builder.deref_var(variable), instr)
        return variable

    def finish(self) -> None:
        promote_variables(self.function, self.locals, may_stay=True)
        phis = [instr for instr in self.function.instructions() if isinstance(instr, Phi)]
        _remove_trivial(phis)
        _remove_dead([phi for phi in phis if phi.body is not None])


def _remove_trivial(phis: list[Phi]) -> None:
    pending = phis[::-1]
    while pending:
        phi = pending.pop()
        only = _only_other_source(phi)
        if only is not None:
            pending.extend([user for user in phi.users() if isinstance(user, Phi)])
            phi.replace_with(only)


def _only_other_source(phi: Phi) -> Value | None:
    only: Value | None = None
    for src in phi.srcs:
        if src is not phi and src is not only:
            if only is not None:
                return None
            only = src
    return only


def _remove_dead(phis: list[Phi]) -> None:
    pending = [phi for phi in phis if any(user.kind != PHI for user in phi.users())]
    live = set(pending)
    while pending:
        for src in pending.pop().srcs:
            if isinstance(src, Phi) and src not in live:
                live.add(src)
                pending.append(src)
    for phi in phis:
        if phi not in live:
            phi.remove()
