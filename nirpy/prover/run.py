"""The state of one program's symbolic run, and the record that it leaves."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any, Final, NamedTuple, TypeAlias

from nirpy.ir.control import Loop
from nirpy.ir.shader import Shader
from nirpy.ir.values import Value, Variable
from nirpy.prover.memory import Site
from nirpy.prover.terms import Term, atoms_of
from nirpy.prover.world import TRACE_WIDTH, Region, World

RACE: Final = "race"  # starts the name of the hazard that another invocation uses some bytes

Data: TypeAlias = Any
"""A tuple of terms for a vector or a handle, a tuple of values for an aggregate, or a pointer."""

State: TypeAlias = dict[Region, Term]  # what is missing is as it was at the start
Cell: TypeAlias = tuple[Term, Term, int, bool]  # root, offset, width, and whether it holds a bool
Footprint: TypeAlias = dict[Region, set[Cell] | None]  # None: anywhere in the region


class Hazard(NamedTuple):
    """Where `guard` holds, `condition` must not. A is taken to keep to that, and B must."""

    condition: Term
    guard: Term
    what: str  # empty for a fact that needs no proof, such as that a loop has ended
    loop: Recurrence | None


class Promise(NamedTuple):
    """Something that an instruction tells the driver, or could have told it and did not."""

    claim: Term
    guard: Term
    what: str
    is_made: bool


class Carried(NamedTuple):
    """A value that a loop carries round: a lane of a phi, a cell of memory, or a whole memory."""

    symbol: Term
    first: Term
    next: Term


class Recurrence:
    """A loop that was not unrolled. `start` and `end` count the hazards before and through it."""

    def __init__(self, instr: Loop, number: int, guard: Term, start: int) -> None:
        self.instr = instr
        self.number = number
        self.guard = guard
        self.repeats = guard  # the condition for another trip
        self.start = self.end = start
        self.carried: list[Carried] = []
        self.inner: list[Recurrence] = []
        self.counter = guard  # the number of the trip


class Run:
    """Side 0 is the original."""

    def __init__(self, world: World, shader: Shader, side: int, stage: str) -> None:
        self.world = world
        self.t = world.t
        self.shader = shader
        self.side = side
        self.stage = stage
        self.keys = world.keys[side]
        self.guard = self.t.true  # the condition for being here
        self.state: State = {}
        self.written: Footprint = {}
        self.nest: list[Recurrence] = []
        self.constants: dict[Value, Data] = {}
        self.pointers: dict[Variable, Any] = {}
        self.addresses: dict[Term, Any] = {}  # the pointer behind each base that became a number
        self.address_names: Counter[object] = Counter()
        self.raw_modes = 0  # of the pointers that were followed without knowing their variable
        self.checks_reads = False  # for races, as stores always are
        self.companies: list[Term] = []  # the guards of the convergent operations so far
        # The record.
        self.outcome = self.t.undef(TRACE_WIDTH)  # the last event
        self.loops: list[Recurrence] = []
        self.hazards: list[Hazard] = []
        self.promises: list[Promise] = []  # B may make only those that A makes
        self.decisions: list[Hazard] = []  # the conditions that may be undefined
        self.tests: list[Hazard] = []  # of B: each atom that may be undefined, each time it is made
        self.is_cut = False  # some loop was followed only up to a bound

    def get(self, region: Region) -> Term:
        return self.state.get(region) or region.initial

    def replace(self, region: Region, contents: Term) -> None:
        self.state[region] = contents
        self.written[region] = None

    def write(self, region: Region, site: Site, value: Term, is_bool: bool = False) -> None:
        self.state[region] = self.t.store(self.get(region), site, value)
        cells = self.written.setdefault(region, set())
        if cells is not None:
            cells.add((site.root, site.offset, value.width, is_bool))

    def event(self, name: object, *args: Term) -> Term:
        """Add to the trace that both programs must share."""
        trace = self.world.trace
        event = self.t.make("event", TRACE_WIDTH, (self.get(trace), *args), name)
        self.replace(trace, event)
        return event

    @property
    def running(self) -> Term:
        """The condition for being here, and not having been ended by an operation on the way."""
        return self.t.both(self.guard, self.get(self.world.alive))

    def stop(self, ability: Region, condition: Term) -> None:
        """Where the condition holds, the invocation ends, or loses its right to write."""
        self.replace(ability, self.t.both(self.get(ability), self.t.negated(condition)))

    def next_phase(self) -> Term:
        phase = self.world.phase
        self.replace(phase, self.t.through("next", self.get(phase), lambda n: self.t.plus(n, 1)))
        return self.get(phase)

    def avoid(self, condition: Term, what: str, guard: Term | None = None) -> None:
        if condition is not self.t.false:
            self.hazards.append(Hazard(condition, guard or self.running, what, self._loop()))

    def promise(self, what: str, name: object, *args: Term, is_made: bool = True) -> None:
        if is_made or not self.side:
            self.promises.append(Promise(self.t.apply(name, 1, *args), self.guard, what, is_made))

    def tested(self, results: Iterable[Term], operands: Iterable[Term] = ()) -> None:
        """Note the atoms that an instruction makes, and does not merely pass on."""
        for result in results if self.side else ():
            if result.width == 1 and result.tainted:
                for atom in atoms_of(result).difference(*map(atoms_of, operands)):
                    self.tests.append(Hazard(atom, self.guard, "", self._loop()))

    def decide(self, condition: Term) -> None:
        if condition.tainted:
            self.decisions.append(Hazard(condition, self.guard, "", self._loop()))

    def _loop(self) -> Recurrence | None:
        return self.nest[-1] if self.nest else None
