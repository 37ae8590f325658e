"""SSA construction in one forward walk over the tree.

A Slot holds the current value of some piece of state. Each open construct keeps the values that its
arm has overwritten, so a branch is undone, not copied, and a Join looks only at the slots that
changed since its construct began. A slot gets no phi where nothing will read it any more, nor at
the head of a loop that sets it before each read, as an outer loop does an inner one's counter.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.ir.control import Body, Construct, Join, Jump, Loop, Phi
from nirpy.ir.instructions import Instr, Intrinsic
from nirpy.ir.layout import layout_of
from nirpy.ir.ops.known import LOAD_DEREF, STORE_DEREF
from nirpy.ir.shader import Function
from nirpy.ir.types import Type
from nirpy.ir.values import CONTROL_KINDS, INSTR_KINDS, UNDEF, Value, Variable

_NO_LOOP: Final = 1 << 30
_NEAR_LEVELS: Final = 8

# A switch with a variable for each of 1,000 cases would get 1,000 phis of 1,000 sources each. Such
# variables stay in memory, where each costs one store.
SOURCES_PER_ACCESS: Final = 16  # a variable that needs no more is always promoted
SOURCES_PER_INSTRUCTION: Final = 2  # the others are if they fit in these two together
SPARE_SOURCES: Final = 4096


@final
class Slot:
    def __init__(self, type: Type, value: Value) -> None:
        self.type = type
        self.value = value
        self.name = ""  # for its phis, like the flags
        self.flags = 0
        self.last_read = -1  # past this `order` nothing reads the slot, so it needs no phi
        self.written_in: list[Body] = []
        # A write settles the value for the rest of its body, whatever the loops around that did.
        self.settled_until = -1
        self.settled_depth = 0
        self.outermost_loop = _NO_LOOP  # the depth of that which may carry a value to a read

    def phi_sources(self, limit: int) -> int:
        """About how many sources its phis will have, once surveyed. Counting stops past `limit`."""
        count = 0
        seen: set[Construct] = set()
        for start in self.written_in:
            body: Body | None = start
            while body is not None and count <= limit and _end_of(body) < self.last_read:
                owner = body.owner
                if owner is None or owner in seen:
                    break
                seen.add(owner)
                count += max(len(owner.exit.edges), len(owner.bodies))
                if isinstance(owner, Loop):
                    count += len(owner.latch.edges)
                body = owner.body
        return count


@final
class PhiBudget:
    """Keeps the phis in proportion to the function. Give it each variable after the survey."""

    def __init__(self, function: Function) -> None:
        self.left = SOURCES_PER_INSTRUCTION * len(function.instructions()) + SPARE_SOURCES
        self.costly: set[Variable] = set()

    def count(self, variable: Variable, slots: list[Slot], accesses: int) -> None:
        free = SOURCES_PER_ACCESS * accesses
        limit, sources = max(free, self.left), 0
        for slot in slots:
            sources += slot.phi_sources(limit - sources)
        if sources > free:
            self.costly.add(variable)
            self.left -= sources

    def allows(self, variable: Variable) -> bool:
        """All of the costly ones or none, so that a second run decides as the first did."""
        return self.left >= 0 or variable not in self.costly


def _end_of(body: Body) -> int:
    assert body.last is not None
    return body.last.order


@final
class _SurveyedLoop:
    def __init__(self, loop: Loop, outer: _SurveyedLoop | None) -> None:
        self.outer = outer
        self.depth: int = 0 if outer is None else outer.depth + 1
        self.end = loop.last.order
        self.writes: dict[Slot, None] = {}


@final
class SsaWalk:
    """Use it in two rounds over `function.actions()`.

    First call `survey` on each instruction, then `note_read` and `note_write`, in that order, for
    its accesses. Then call `step` on each, then read `Slot.value` and `assign`.
    """

    def __init__(self, function: Function) -> None:
        self.function = function
        self.loops: dict[Loop, _SurveyedLoop] = {}
        self.open_loops: list[_SurveyedLoop] = []
        self.loop_writes: list[tuple[Slot, _SurveyedLoop]] = []  # with the innermost loop
        self.overwritten: list[dict[Slot, Value]] = []  # for each open construct
        self.written_depths: list[int] = []  # where those are not empty
        self.opened_at: list[int] = []  # the `order` at which each one's present arm began
        self.far_jumps: dict[Construct, tuple[int, dict[Slot, Value]]] = {}  # the latest to each
        self.depths: dict[Construct, int] = {}
        self.changes: dict[Instr, dict[Slot, Value]] = {}  # for each jump
        self.head_phis: dict[Construct, list[tuple[Slot, Phi]]] = {}

    def survey(self, instr: Instr) -> None:
        loops = self.open_loops
        if isinstance(instr, Loop):
            self.loops[instr] = _SurveyedLoop(instr, loops[-1] if loops else None)
            loops.append(self.loops[instr])
        elif loops and instr.order == loops[-1].end:
            loops.pop()

    def note_read(self, slot: Slot, instr: Instr) -> None:
        depth = slot.settled_depth if instr.order <= slot.settled_until else 0
        loops = self.open_loops
        after = loops[depth].end + 1 if depth < len(loops) else instr.order
        slot.last_read = max(slot.last_read, after)
        slot.outermost_loop = min(slot.outermost_loop, depth)

    def note_write(self, slot: Slot, instr: Instr) -> None:
        body = instr.body
        assert body is not None
        if instr.order > slot.settled_until:
            slot.settled_until, slot.settled_depth = _end_of(body), len(self.open_loops)
        if not slot.written_in or slot.written_in[-1] is not body:
            slot.written_in.append(body)
            if self.open_loops:
                self.loop_writes.append((slot, self.open_loops[-1]))

    def assign(self, slot: Slot, value: Value) -> None:
        if self.overwritten and slot not in self.overwritten[-1]:
            self.overwritten[-1][slot] = slot.value
            depth = len(self.overwritten) - 1
            if not self.written_depths or self.written_depths[-1] != depth:
                self.written_depths.append(depth)
        slot.value = value

    def step(self, instr: Instr) -> None:
        """Follow control to `instr`. Its predecessor in the listing may since have been removed."""
        if not instr.kind & CONTROL_KINDS:
            return
        if isinstance(instr, Construct):
            self.depths[instr] = len(self.overwritten)
            self._open_arm(instr)
            if isinstance(instr, Loop):
                self._open_loop(instr)
            return
        if isinstance(instr, Jump):
            self._leave(instr)
        body = instr.body
        assert body is not None
        if body.owner is None:
            return
        for slot, value in self.overwritten.pop().items():
            slot.value = value
        self.opened_at.pop()
        if self.written_depths and self.written_depths[-1] == len(self.overwritten):
            self.written_depths.pop()
        if body.following is not None:
            self._open_arm(instr)
        join = body.next_join()
        if join is not None:
            self._merge(join, instr.order)

    def _open_arm(self, before: Instr) -> None:
        self.overwritten.append({})
        self.opened_at.append(before.order)

    def _spread_loop_writes(self) -> None:
        for slot, innermost in self.loop_writes:
            loop: _SurveyedLoop | None = innermost
            while loop is not None and slot not in loop.writes:
                if loop.depth < slot.outermost_loop or loop.end >= slot.last_read:
                    break
                loop.writes[slot] = None
                loop = loop.outer
        self.loop_writes = []

    def _open_loop(self, loop: Loop) -> None:
        self._spread_loop_writes()
        phis: list[tuple[Slot, Phi]] = []
        if len(loop.head.edges) > 1:
            for slot in self.loops[loop].writes:
                phi = self._phi(loop.head, slot, [slot.value])
                phis.append((slot, phi))
                self.assign(slot, phi)
        self.head_phis[loop] = phis

    def _leave(self, jump: Jump) -> None:
        owner = jump.join.owner
        if jump.is_back_edge:
            for slot, phi in self.head_phis[owner]:
                phi.add_src(slot.value)
            return
        changed: dict[Slot, Value] = {}
        outermost, depths = self.depths[owner], self.written_depths
        since = -1
        if len(self.overwritten) - outermost > _NEAR_LEVELS:
            # The outer arms that have stayed open since the last such jump have not changed.
            since, earlier = self.far_jumps.get(owner, (-1, {}))
            changed = {slot: slot.value for slot in earlier if slot.last_read > jump.order}
            self.far_jumps[owner] = (jump.order, changed)
        first = len(depths)
        while first and depths[first - 1] >= outermost:
            inner = depths[first - 1] + 1
            if inner < len(self.opened_at) and self.opened_at[inner] < since:
                break
            first -= 1
        for index in range(first, len(depths)):
            overwritten = self.overwritten[depths[index]]
            for slot in list(overwritten):
                if slot.last_read > jump.order:
                    changed[slot] = slot.value
                else:
                    del overwritten[slot]  # so that the next jump need not pass over it
        if changed:
            self.changes[jump] = changed

    def _merge(self, join: Join, order: int) -> None:
        changes = [self.changes.pop(edge, None) for edge in join.edges]
        slots: dict[Slot, Value] = {}
        for changed in changes:
            if changed is not None:
                slots.update(changed)
        for slot in slots:
            if slot.last_read <= order:
                continue
            before = slot.value
            values = [before if seen is None else seen.get(slot, before) for seen in changes]
            self.assign(slot, sole_value(values) or self._phi(join, slot, values))

    def _phi(self, join: Join, slot: Slot, values: list[Value]) -> Phi:
        phi = join.add_phi(slot.type, values)
        phi.name, phi.flags = slot.name, slot.flags
        return phi


def sole_value(values: list[Value]) -> Value | None:
    """The one value that all edges bring. Undef agrees with any that is defined everywhere."""
    sole = values[0]
    saw_undef = False
    for value in values:
        if value.kind == UNDEF:
            saw_undef = True
        elif sole.kind == UNDEF:
            sole = value
        elif value is not sole:
            return None
    return None if saw_undef and sole.kind & INSTR_KINDS else sole


def promote_variables(
    function: Function, variables: list[Variable], may_stay: bool = False
) -> None:
    """Turn locals that are only loaded and stored whole into SSA values, and delete them.

    Readers and lowerings keep state in such locals where phis would be hard to place. With
    `may_stay`, those that can be in memory remain there if their phis are past the budget.
    """
    slots: dict[Variable, Slot] = {}
    for variable in variables:
        type = variable.type.value
        slots[variable] = Slot(type, variable.initializer or function.shader.undef(type))
        slots[variable].name = variable.name
    walk = SsaWalk(function)
    accesses: dict[Slot, int] = {}
    actions, derefs = function.actions(), function.derefs()
    for instr in actions:
        walk.survey(instr)
        slot = _accessed_slot(instr, slots)
        if slot is not None and len(instr.srcs) == 1:
            walk.note_read(slot, instr)
        elif slot is not None:
            walk.note_write(slot, instr)
        if slot is not None:
            accesses[slot] = accesses.get(slot, 0) + 1
    if may_stay:
        _leave_costly(function, slots, accesses)
    for instr in actions:
        walk.step(instr)
        slot = _accessed_slot(instr, slots)
        if slot is not None and len(instr.srcs) == 1:
            instr.replace_with(slot.value)
        elif slot is not None:
            walk.assign(slot, instr.srcs[1])
            instr.remove()
    for deref in derefs:
        if deref.variable in slots:
            deref.remove()
    function.locals = [variable for variable in function.locals if variable not in slots]


def _leave_costly(
    function: Function, slots: dict[Variable, Slot], accesses: dict[Slot, int]
) -> None:
    budget = PhiBudget(function)
    for variable, slot in slots.items():
        if layout_of(slot.type).is_numeric or function.shader.target.casts:
            budget.count(variable, [slot], accesses.get(slot, 0))
    for variable in list(slots):
        if not budget.allows(variable):
            slots.pop(variable).last_read = -1


def _accessed_slot(instr: Instr, slots: dict[Variable, Slot]) -> Slot | None:
    if not isinstance(instr, Intrinsic) or not (instr.op is LOAD_DEREF or instr.op is STORE_DEREF):
        return None
    variable = instr.deref().variable
    return None if variable is None else slots.get(variable)
