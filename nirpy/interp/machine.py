"""The state of one run: what all invocations share, and what each has to itself."""

from __future__ import annotations

from typing import Final, final

from nirpy.errors import UnsupportedError
from nirpy.interp import interface
from nirpy.interp.faults import StepLimitError
from nirpy.interp.inputs import Inputs, Launch
from nirpy.interp.lanes import BITS, Data, Lanes, lane_size, mix_text, undefined, undefined_lanes
from nirpy.interp.leeway import Leeway
from nirpy.interp.memory import ENDLESS, STRAY, Contents, Pointer, Region
from nirpy.interp.races import RaceDetector
from nirpy.interp.steering import Coverage, Steering
from nirpy.interp.trace import Change, Point, Trace
from nirpy.ir import modes
from nirpy.ir.instructions import Instr
from nirpy.ir.layout import layout_of
from nirpy.ir.shader import EntryPoint, Shader
from nirpy.ir.specialization import Specialization
from nirpy.ir.types import STRUCT, UNSIZED, Type
from nirpy.ir.values import Value, Variable

_UNSEEN_MODES: Final = modes.PRIVATE_MODES | modes.SHARED | modes.READ_ONLY_MODES


@final
class Machine:
    def __init__(
        self,
        shader: Shader,
        entry: EntryPoint,
        inputs: Inputs,
        steps: int,
        keys: dict[Variable, str] | None = None,
    ) -> None:
        self.shader = shader
        self.entry = entry
        self.inputs = inputs
        self.budget = steps
        self.steps_left = steps
        self.launch = Launch()
        self.specialization = Specialization(shader, inputs.specialization)
        self.keys = interface.variable_keys(shader) if keys is None else keys
        self.constants: dict[Value, Data] = {}
        self.regions: dict[str, Region] = {}
        self.variables: dict[Variable, Region] = {}
        self.combined: dict[int, int] = {}  # the texture in each sampled texture
        self.unnormalized: set[int] = set()  # samplers, also combined, that count in texels
        self.nowhere = Region("no memory", 0, Contents(None, 0))
        self.fenced = 0  # the modes that a fence has ordered since the last workgroup barrier
        # If it is a list, accesses past the end of a given buffer are forgiven, and noted here.
        self.warnings: list[str] | None = None
        # The rest serves comparisons.
        self.trace: Trace | None = None
        self.races: RaceDetector | None = None
        self.leeway: Leeway | None = None
        self.coverage: Coverage | None = None
        self.steering: Steering | None = None
        self.has_rivals = False  # unseen invocations rewrite memory wherever they legally may
        self.settled: set[str] = set()  # the memory that they leave alone
        self.epochs: dict[int, int] = {}  # how often they have, for each mode

    def spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise StepLimitError(f"still running after {self.budget:,} steps")

    def forgives(self, what: str) -> bool:
        if self.warnings is not None and what not in self.warnings:
            self.warnings.append(what)
        return self.warnings is not None

    def region(self, key: str, mode: int, type: Type | None) -> Region:
        """Memory that the host provides."""
        key = self.inputs.memory_of(key)
        found = self.regions.get(key)
        if found is None:
            found = self.add_region(Region(key, mode, self.inputs.contents(key, type)))
        return found

    def add_region(self, region: Region) -> Region:
        region.is_visible = not region.mode & _UNSEEN_MODES
        region.address_key = region.key
        self.regions[region.key] = region
        if region.mode in self.epochs:
            self._rewrite(region)
        return region

    def scratch(self, key: str, mode: int) -> Region:
        """Untyped memory that starts undefined."""
        return self.regions.get(key) or self.add_region(Region(key, mode, Contents(None, ENDLESS)))

    def length(self, type: Type) -> int:
        """How many parts a value of this type has."""
        if type.length_spec is not None:
            return self.specialization.length(type)
        if type.length == UNSIZED:
            raise UnsupportedError("the interpreter cannot hold a whole unsized array")
        return type.part_count

    def filled(self, type: Type, is_zero: bool) -> Data:
        """A value that is all zero or all undefined."""
        if not type.is_aggregate:
            return (0,) * (type.components or 1) if is_zero else undefined_lanes(type)
        if type.kind == STRUCT:
            return tuple([self.filled(member.type, is_zero) for member in type.members])
        self.spend(self.length(type) >> 4)
        return (self.filled(type.element, is_zero),) * self.length(type)

    def observe(self, name: str, seen_modes: int, operands: Lanes = ()) -> None:
        """Record that the outside may now look at memory of these modes."""
        if self.trace is None:
            return
        changes: list[Change] = []
        for region in self.regions.values():
            is_shared = region.mode == modes.SHARED
            if region.dirty and region.mode & seen_modes and (region.is_visible or is_shared):
                words = {index: region.words[index] for index in region.dirty}
                region.dirty = set()
                for change in _split_outputs(region, words):
                    change.epoch, change.is_shared = region.epoch, is_shared
                    changes.append(change)
        self.trace.points.append(Point(name, operands, changes))

    def let_rivals_write(self, written_modes: int) -> None:
        """Replace what these modes hold. The trace must have seen them since the last store."""
        for mode in (modes.SSBO, modes.GLOBAL, modes.SHARED, modes.SHADER_OUT):
            if mode & written_modes:
                self.epochs[mode] = self.epochs.get(mode, 0) + 1
        for region in self.regions.values():
            if region.mode & written_modes and region.mode in self.epochs:
                self._rewrite(region)

    def _rewrite(self, region: Region) -> None:
        if region.key in self.settled:
            return
        epoch, name = self.epochs[region.mode], region.key
        if region.mode == modes.SHARED:  # its name is no part of the interface, and may be stripped
            name = "workgroup memory" + (
                f" of {region.size} bytes" if region.size < ENDLESS else ""
            )
        key = f"{name} after barrier {epoch}"
        region.reset(self.inputs.contents(key, region.contents.type))
        region.epoch = epoch


@final
class Activation:
    """A call in progress."""

    def __init__(self, next: Instr | None) -> None:
        self.next = next  # while it is suspended: where to go on, or the call that it waits for
        self.values: dict[Value, Data] = {}
        self.locals: dict[Variable, Region] = {}
        self.starts: dict[Variable, Pointer] = {}  # of every variable that it has used


@final
class Invocation:
    def __init__(self, machine: Machine, group: Lanes, local_id: Lanes) -> None:
        self.machine = machine
        self.group = group
        self.local_id = local_id
        width, height, _ = machine.launch.local_size
        self.index = (local_id[2] * height + local_id[1]) * width + local_id[0]
        self.frames = [Activation(machine.entry.function.body.first)]
        self.private: dict[Variable, Region] = {}
        self.addressed: dict[str, Region] = {}  # private regions whose address became a number
        self.scratch: Region | None = None
        self.is_waiting = False  # at a barrier
        self.is_helper = False  # discarded or demoted: nobody sees what it writes
        self.is_done = False
        self.result: Data = None

    def lanes(self, data: Data, type: Type) -> Lanes:
        """The lanes of a vector, handle or pointer."""
        if not isinstance(data, Pointer):
            lanes: Lanes = data
            return lanes
        region, machine, size = data.region, self.machine, lane_size(type)
        if region is machine.nowhere and data.state == STRAY:
            return (undefined(size),) * type.components
        if region is machine.nowhere or region.key == interface.RAW_MEMORY:
            address = data.offset % (1 << size)
        else:
            key = region.address_key or self._name_private(region)
            address = machine.inputs.addresses.address(key, data.offset, size)
        return (address,) + (0,) * (type.components - 1)

    def pointer(self, data: Data, mode: int) -> Pointer:
        """What an address leads to. A second lane is an offset, as in Mesa's (index, offset)."""
        if isinstance(data, Pointer):
            return data
        machine = self.machine
        if max(data) > BITS:
            return Pointer(machine.nowhere, 0, STRAY)
        extra = data[1] if len(data) > 1 else 0
        found = machine.inputs.addresses.locate(data[0])
        if found is None:
            if mode & (modes.GLOBAL | modes.SSBO | modes.CONSTANT | modes.UBO | modes.OTHER):
                region = machine.region(interface.RAW_MEMORY, modes.GLOBAL, None)
                return Pointer(region, data[0] + (extra << 32))
            return Pointer(machine.nowhere, data[0])
        key, offset = found
        known = self.addressed.get(key) or machine.regions.get(key)
        if known is None and key.startswith("*"):
            known = self._pointee(key, mode)
        return Pointer(known or machine.nowhere, offset + extra)

    def _pointee(self, key: str, mode: int) -> Region:
        """The memory behind a pointer that the host passed in."""
        machine = self.machine
        if mode != modes.SHARED:
            return machine.region(key, modes.GLOBAL, None)
        given = machine.inputs.contents(key, None)
        return machine.add_region(Region(key, mode, Contents(given.type, given.size)))

    def _name_private(self, region: Region) -> str:
        leeway = self.machine.leeway
        key = f"private {region.key}"
        if leeway is not None:
            key += leeway.relocation()
        # A region of size zero belonged to a call that has returned.
        while key in self.addressed and self.addressed[key].size:
            key = f"private {mix_text(0, key)}"
        self.addressed[key], region.address_key = region, key
        return key


def _split_outputs(region: Region, words: dict[int, int]) -> list[Change]:
    """One language puts built-in outputs in a block, another does not: compare them one by one."""
    block = region.contents.type
    if block is None or block.kind != STRUCT or not region.key.endswith(" block"):
        return [Change(region.key, region.contents, words)]
    changes: list[Change] = []
    for member, offset in zip(block.members, layout_of(block).offsets):
        size = layout_of(member.type).extent
        key = interface.member_key("output", member.decorations)
        if not key or offset & 3 or region.epoch:
            return [Change(region.key, region.contents, words)]
        own = {i - offset // 4: w for i, w in words.items() if 0 <= i * 4 - offset < size}
        changes.append(Change(key, Contents(member.type, size), own))
    return changes
