"""The walk over a function, with the rules of SSA: dominance and use lists."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, cast, final

from nirpy.analysis.dominance import DominatorWalk
from nirpy.errors import ValidationError
from nirpy.ir.control import Construct, Join, Jump, Phi
from nirpy.ir.instructions import Alu, Call, Deref, Instr, Intrinsic
from nirpy.ir.shader import Function
from nirpy.ir.types import VOID
from nirpy.ir.values import CONTROL_KINDS, INSTR_KINDS, MODULE_KINDS, PHI, Value
from nirpy.validate.alu import check_alu
from nirpy.validate.control import ControlRules, check_body, check_call, check_phi
from nirpy.validate.memory import check_deref, check_intrinsic

if TYPE_CHECKING:
    from nirpy.machine import Small

_SHORT_LIST: Final = 24  # searching one is quicker than indexing it


def validate_function(function: Function) -> None:
    if not function.is_defined:
        return
    try:
        _FunctionRules(function).check()
    except ValidationError as error:
        error.function = function
        raise


@final
class _FunctionRules:
    """`Value.mark` counts the uses that the walk has seen."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.params: set[Value] = {param for param in function.params}
        self.dominance = DominatorWalk()
        self.listed_users: dict[Value, set[Instr]] = {}
        self.edge_indices: dict[Join, dict[Instr, int]] = {}
        # These two tell whether any use count is wrong, without a second walk.
        self.unseen_uses: Small = 0
        self.has_uncounted_use = False

    def check(self) -> None:
        function = self.function
        check_body(function.body)
        control = ControlRules(function)
        listing, target = function.instructions(), function.shader.target
        for param in function.params:
            param.mark = 0
            self.unseen_uses += param.use_count
        for instr in listing:
            instr.mark = 0
            self.unseen_uses += instr.use_count
            if instr.kind != PHI:
                for src in instr.srcs:
                    if not src.kind & MODULE_KINDS:
                        self._check_use(src, instr, instr)
            if isinstance(instr, Alu):
                check_alu(instr, target)
            elif isinstance(instr, Intrinsic):
                check_intrinsic(instr)
            elif isinstance(instr, Deref):
                check_deref(instr)
            elif instr.kind & CONTROL_KINDS:
                control.check(instr)
                self._check_edges(instr)
            elif isinstance(instr, Phi):
                check_phi(instr)
            elif isinstance(instr, Call):
                check_call(instr)
            self.dominance.leave(instr)
        if self.unseen_uses or self.has_uncounted_use:
            self._report_miscount()

    def _report_miscount(self) -> None:
        for instr in self.function.instructions():
            if instr.mark != instr.use_count:
                raise _miscounted(instr, instr)
        for param in self.function.params:
            if param.mark != param.use_count:
                raise _miscounted(param, None)

    def _check_edges(self, instr: Instr) -> None:
        if isinstance(instr, Jump):
            self._check_edge(instr, instr.join)
        elif isinstance(instr, Construct):
            for body in instr.bodies:
                entry = body.entry
                if entry is not None and entry.edges and entry.edges[0] is instr:
                    self._check_edge(instr, entry)

    def _check_edge(self, edge: Instr, join: Join) -> None:
        """A phi uses each source at the end of the edge that brings it."""
        phi = join.first
        if phi is None or phi.kind != PHI:
            return
        index = self._edge_index(edge, join)
        while phi is not None and phi.kind == PHI:
            if index < len(phi.srcs) and not phi.srcs[index].kind & MODULE_KINDS:
                self._check_use(phi.srcs[index], phi, edge)
            phi = phi.next

    def _edge_index(self, edge: Instr, join: Join) -> int:
        """Past the end if the join lacks the edge, which `ControlRules` reports."""
        edges = join.edges
        if len(edges) > _SHORT_LIST:
            if join not in self.edge_indices:
                self.edge_indices[join] = {each: index for index, each in enumerate(edges)}
            return self.edge_indices[join].get(edge, len(edges))
        index = 0
        while index < len(edges) and edges[index] is not edge:
            index += 1
        return index

    def _check_use(self, src: Value, user: Instr, place: Instr) -> None:
        if src.kind & INSTR_KINDS:
            # A cast, since compiled code would check a narrowed type again at each use.
            definition = cast(Instr, src)
            body = definition.body
            if body is None or body.function is not self.function:
                raise ValidationError("a source has been removed from the function", user)
            if definition.order >= place.order or not self.dominance.dominates(definition):
                raise ValidationError("a source's definition does not dominate this use", user)
            if src.type.kind == VOID:
                raise ValidationError("a source is an instruction without a result", user)
        elif src not in self.params:
            raise ValidationError("a source is a parameter of another function", user)
        seen = src.mark = src.mark + 1
        self.unseen_uses -= 1
        if seen > src.use_count:
            self.has_uncounted_use = True
        if src.first_user is not user and not self._is_listed(src, user):
            raise ValidationError(
                "the use list of a source lacks this instruction: use set_src", user
            )

    def _is_listed(self, src: Value, user: Instr) -> bool:
        users = src.more_users
        if users is None:
            return False
        # Uses are mostly listed in program order, which spares the search.
        guess = src.mark - 2
        if 0 <= guess < len(users) and users[guess] is user:
            return True
        if len(users) <= _SHORT_LIST:
            for listed in users:
                if listed is user:
                    return True
            return False
        if src not in self.listed_users:
            self.listed_users[src] = set(users)
        return user in self.listed_users[src]


def _miscounted(value: Value, instr: Instr | None) -> ValidationError:
    rule = f"a use list counts {value.use_count} uses, but the function has {value.mark}"
    return ValidationError(rule, instr)
