"""SSA construction in one forward walk over the tree.

A Slot holds the current value of some piece of state. Assignments go on a trail, so a branch
is undone, not copied, and a Join looks only at the slots that changed since its construct began.
"""

from __future__ import annotations

from typing import final

from nirpy.ir.control import Construct, Join, Jump, Loop, Phi
from nirpy.ir.instructions import Instr, Intrinsic
from nirpy.ir.ops.known import LOAD_DEREF, STORE_DEREF
from nirpy.ir.shader import Function
from nirpy.ir.types import Type
from nirpy.ir.values import CONTROL_KINDS, INSTR_KINDS, UNDEF, Value, Variable


@final
class Slot:
    def __init__(self, type: Type, value: Value) -> None:
        self.type = type
        self.value = value
        self.name = ""  # for its phis, like the flags
        self.flags = 0
        self.last_read = -1  # past this `order` nothing reads the slot, so it needs no phi


@final
class SsaWalk:
    """Use it in two rounds over `function.actions()`.

    First call `survey` on each instruction, then `note_read` and `note_write` for its accesses.
    Then call `step` on each, then read `Slot.value` and `assign`.
    """

    def __init__(self, function: Function) -> None:
        self.function = function
        self.open_loops: list[Loop] = []
        self.loop_writes: dict[Loop, dict[Slot, None]] = {}
        self.trail: list[Slot] = []
        self.old_values: list[Value] = []
        self.marks: dict[Construct, int] = {}
        self.changes: dict[Instr, dict[Slot, Value]] = {}  # for each jump
        self.head_phis: dict[Construct, list[tuple[Slot, Phi]]] = {}

    def survey(self, instr: Instr) -> None:
        loops = self.open_loops
        if isinstance(instr, Loop):
            loops.append(instr)
            self.loop_writes[instr] = {}
        elif loops and instr is loops[-1].bodies[1].last:
            writes = self.loop_writes[loops.pop()]
            if loops:
                self.loop_writes[loops[-1]].update(writes)

    def note_read(self, slot: Slot, instr: Instr) -> None:
        after = self.open_loops[0].next if self.open_loops else instr
        assert after is not None
        slot.last_read = after.order

    def note_write(self, slot: Slot) -> None:
        if self.open_loops:
            self.loop_writes[self.open_loops[-1]][slot] = None

    def assign(self, slot: Slot, value: Value) -> None:
        if self.marks:
            self.trail.append(slot)
            self.old_values.append(slot.value)
        slot.value = value

    def step(self, instr: Instr) -> None:
        """Follow control to `instr`. Its predecessor in the listing may since have been removed."""
        if not instr.kind & CONTROL_KINDS:
            return
        if isinstance(instr, Construct):
            self.marks[instr] = len(self.trail)
            if isinstance(instr, Loop):
                self._open_loop(instr)
            return
        if isinstance(instr, Jump):
            self._leave(instr)
        body = instr.body
        assert body is not None
        owner = body.owner
        if owner is None:
            return
        self._undo(self.marks[owner])
        if body.following is None:
            del self.marks[owner]
        join = body.next_join()
        if join is not None:
            self._merge(join, instr.order)

    def _open_loop(self, loop: Loop) -> None:
        phis: list[tuple[Slot, Phi]] = []
        if len(loop.head.edges) > 1:
            for slot in self.loop_writes[loop]:
                if slot.last_read > loop.order:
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
        for index in range(self.marks[owner], len(self.trail)):
            slot = self.trail[index]
            if slot.last_read > jump.order:
                changed[slot] = slot.value
        if changed:
            self.changes[jump] = changed

    def _undo(self, mark: int) -> None:
        while len(self.trail) > mark:
            self.trail.pop().value = self.old_values.pop()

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


def promote_variables(function: Function, variables: list[Variable]) -> None:
    """Turn locals that are only loaded and stored whole into SSA values, and delete them.

    Readers and lowerings keep state in such locals where phis would be hard to place.
    """
    slots: dict[Variable, Slot] = {}
    for variable in variables:
        type = variable.type.value
        slots[variable] = Slot(type, variable.initializer or function.shader.undef(type))
        slots[variable].name = variable.name
    walk = SsaWalk(function)
    actions, derefs = function.actions(), function.derefs()
    for instr in actions:
        walk.survey(instr)
        slot = _accessed_slot(instr, slots)
        if slot is not None and len(instr.srcs) == 1:
            walk.note_read(slot, instr)
        elif slot is not None:
            walk.note_write(slot)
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


def _accessed_slot(instr: Instr, slots: dict[Variable, Slot]) -> Slot | None:
    if not isinstance(instr, Intrinsic) or not (instr.op is LOAD_DEREF or instr.op is STORE_DEREF):
        return None
    variable = instr.deref().variable
    return None if variable is None else slots.get(variable)
