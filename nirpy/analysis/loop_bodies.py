"""What a loop is sure to run, and which of its values can be made ahead of it.

An instruction that may fault can move ahead of a loop only if the first trip would have run it.
Most loops start with a test, so that holds only once the test has been passed: such an instruction
needs a guard, which is a copy of the test around it and the loop.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.effects import can_reorder, can_speculate
from nirpy.analysis.extents import accessed_span
from nirpy.analysis.footprints import Footprint
from nirpy.analysis.induction import entry_test, passes_first_time
from nirpy.analysis.locations import Locations
from nirpy.ir import Alu, Const, Deref, Function, Instr, Intrinsic, Jump, Loop, Phi, Value
from nirpy.ir.control import UNREACHABLE, Exit
from nirpy.ir.instructions import DEREF_ARRAY, DEREF_STRUCT, DEREF_VAR
from nirpy.ir.modes import PRIVATE_MODES, PUSH_CONST, SHADER_IN, SYSTEM
from nirpy.ir.ops.alu import MAY_FAULT
from nirpy.ir.ops.intrinsics import CONVERGENT, MAY_EXIT
from nirpy.ir.ops.known import INTEGER_DIVISIONS, LOAD_DEREF
from nirpy.ir.types import OPAQUE, UNSIZED
from nirpy.ir.values import CALL, CONTROL_KINDS, DEREF, EXIT, constant_int

# When an instruction can run ahead of the loop. The least of several is true of them together.
NEVER: Final = 0
UNDER_GUARD: Final = 1
ALWAYS: Final = 2

MAX_NEST_HEIGHT: Final = 6  # each loop looks at all that it holds, so taller nests are not offered
MAX_GUARD_SIZE: Final = 16  # instructions that a guard may repeat
_ALWAYS_BOUND: Final = PRIVATE_MODES | PUSH_CONST | SHADER_IN | SYSTEM


def loops_of(function: Function) -> list[Loop]:
    """The loops that repeat, outer ones first, without those that top a very tall nest."""
    found: list[Loop] = []
    around: list[Loop] = []
    too_tall: set[Loop] = set()
    for instr in function.actions():
        if isinstance(instr, Loop):
            while around and around[-1].last.order < instr.order:
                around.pop()
            if len(around) >= MAX_NEST_HEIGHT:
                too_tall.add(around[-MAX_NEST_HEIGHT])
            around.append(instr)
            found.append(instr)
    return [loop for loop in found if loop not in too_tall and len(loop.head.edges) == 2]


def sources_in(start: int, value: Value, most: int) -> list[Instr] | None:
    """All that `value` is computed with after order `start`, back to phis, itself included.

    They come in program order. The answer is None if there are more than `most`.
    """
    found: list[Instr] = []
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, Instr) and value.order > start and value not in found:
            if len(found) == most:
                return None
            found.append(value)
            if not isinstance(value, Phi):
                pending.extend(value.srcs)
    return sorted(found, key=lambda instr: instr.order)


def cannot_fault(instr: Instr) -> bool:
    """Like `can_speculate`, but it also looks at the sources."""
    if isinstance(instr, Deref):
        return instr.step != DEREF_ARRAY or _is_in_bounds(instr)
    if can_speculate(instr):
        return True
    if isinstance(instr, Alu):
        divisor = instr.srcs[-1]
        if instr.op.name not in INTEGER_DIVISIONS or not isinstance(divisor, Const):
            return False
        return 0 not in divisor.lanes and (1 << divisor.type.bit_size) - 1 not in divisor.lanes
    return isinstance(instr, Intrinsic) and instr.op is LOAD_DEREF and _exists(instr.deref())


def _is_in_bounds(element: Deref) -> bool:
    index, outer = constant_int(element.srcs[1]), element.srcs[0].type.element
    if index is None or outer.part_count == UNSIZED:
        return False
    return 0 <= index < (outer.part_count if outer.length_spec is None else 1)


def _exists(deref: Deref) -> bool:
    """A buffer need not be bound, or be as long as its type, unless it is really accessed.

    Shared memory is always there, but a read that the program did not make could be a race.
    """
    while deref.step != DEREF_VAR:
        parent = deref.parent
        if parent is None or deref.step not in (DEREF_STRUCT, DEREF_ARRAY):
            return False
        if deref.step == DEREF_ARRAY and not _is_in_bounds(deref):
            return False
        deref = parent
    return not deref.modes & ~_ALWAYS_BOUND


@final
class LoopBody:
    """One loop, as it stands in `listing`, which is `function.instructions()`.

    A pass may work through all the loops of one listing, outer ones first, if it gives whatever it
    adds or moves the `order` of the instruction that this now stands ahead of.
    """

    def __init__(self, loop: Loop, listing: list[Instr], locations: Locations) -> None:
        self.loop = loop
        self.locations = locations
        self.start = loop.order
        self.end = loop.last.order
        self.contents = [
            instr
            for instr in listing[self.start + 1 : self.end + 1]
            if instr.order > self.start and instr.body is not None
        ]
        self.test = entry_test(loop)
        self.ways_out: list[Instr] = []  # jumps past the loop's exit, returns and halts
        self.sure_until = self.end  # nothing before this, the entry test aside, ends a trip
        self._find_ways_out()
        self._entered = -1
        self._writes: Footprint | None = None

    def _find_ways_out(self) -> None:
        way_out = None if self.test is None else self.test.way_out
        for instr in self.contents:
            if isinstance(instr, Jump):
                target = instr.join.owner.order
                ends_trip = target <= self.start and instr.body is not way_out
                if target < self.start:
                    self.ways_out.append(instr)
            elif isinstance(instr, Intrinsic):
                ends_trip = bool(instr.op.flags & MAY_EXIT)
            else:
                ends_trip = bool(instr.kind & (CALL | EXIT))
                if isinstance(instr, Exit) and instr.how != UNREACHABLE:
                    self.ways_out.append(instr)
            if ends_trip and instr.order < self.sure_until:
                self.sure_until = instr.order

    def holds(self, value: Value) -> bool:
        return isinstance(value, Instr) and self.start < value.order <= self.end

    def is_on_each_trip(self, instr: Instr) -> bool:
        """Does every trip that passes the entry test run it?"""
        test, body = self.test, instr.body
        is_on_top = body is self.loop.bodies[0] or (test is not None and body is test.way_on)
        return is_on_top and instr.order <= self.sure_until

    def runs(self, instr: Instr) -> int:
        """Is the first trip sure to run it: ALWAYS, UNDER_GUARD, or for all we know NEVER?"""
        test = self.test
        if not self.is_on_each_trip(instr):
            return NEVER
        if test is None or instr.order < test.branch.order:
            return ALWAYS
        if self._entered < 0:
            guarded = UNDER_GUARD if self._can_guard() else NEVER
            self._entered = ALWAYS if passes_first_time(test) else guarded
        return self._entered

    def _can_guard(self) -> bool:
        test, loop = self.test, self.loop
        assert test is not None
        if any(isinstance(way, Jump) for way in self.ways_out):
            return False
        if len([instr for instr in test.header if not isinstance(instr, Phi)]) > MAX_GUARD_SIZE:
            return False
        target = self.locations.target
        for instr in [*test.header, *loop.exit.phis()]:
            if not isinstance(instr, (Phi, Alu, Deref)) and not self._is_plain_read(instr):
                return False
            needs_phi = instr.order > self.end or bool(self.users_after(instr))
            if needs_phi and (instr.kind == DEREF or not target.computes_with(instr.type)):
                return False
        return True

    def users_after(self, value: Instr) -> list[Instr]:
        """The users of one of the loop's values that are neither in it nor phis of its exit."""
        return [
            user
            for user in value.users()
            if not self.holds(user) and not (isinstance(user, Phi) and user.join is self.loop.exit)
        ]

    def _is_plain_read(self, instr: Instr) -> bool:
        if not isinstance(instr, Intrinsic) or instr.type.kind == OPAQUE:
            return False
        if instr.op is LOAD_DEREF:
            return not self.locations.volatility.is_unstable(instr)
        return can_reorder(instr) and not instr.op.flags & CONVERGENT

    def writer_of(self, load: Intrinsic) -> Instr | None:
        """An instruction in the loop that may change what `load` reads."""
        if self.locations.of(load.deref()).root.is_read_only:
            return None
        if self._writes is None:
            self._writes = Footprint(self.locations, self.contents, False)
        return self._writes.touching(accessed_span(self.locations, load, 0))

    def invariants(self) -> dict[Instr, int]:
        """What is the same on each trip and can run ahead of the loop, in order, and when."""
        found: dict[Instr, int] = {}
        start = self.start
        for instr in self.contents:
            if instr.kind & (CONTROL_KINDS | CALL) or isinstance(instr, Phi):
                continue
            when = ALWAYS
            for src in instr.srcs:
                if when != NEVER and isinstance(src, Instr) and src.order > start:
                    when = min(when, found.get(src, NEVER))
            if when == NEVER or not self._gives_one_result(instr):
                continue
            if not cannot_fault(instr):
                when = min(when, self.runs(instr))
            if when != NEVER:
                found[instr] = when
        return found

    def _gives_one_result(self, instr: Instr) -> bool:
        if isinstance(instr, Alu):
            return bool(instr.op.flags & MAY_FAULT) or can_speculate(instr)
        if not isinstance(instr, Intrinsic):
            return True
        if not self._is_plain_read(instr):
            return False
        return instr.op is not LOAD_DEREF or self.writer_of(instr) is None
