"""What two programs share: their inputs, and the memory that others can see.

Every buffer that is not restrict, every raw pointer and every image lies in one memory, the
device's, so any two of them may overlap. Each other variable is a memory of its own.
"""

from __future__ import annotations

from typing import Final

from nirpy.interp import interface
from nirpy.interp.pairing import paired_keys
from nirpy.ir import modes
from nirpy.ir.decorations import has_decoration
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.layout import layout_of
from nirpy.ir.restrict import DECLARED_ALIASED, DECLARED_RESTRICT
from nirpy.ir.shader import EntryPoint, Function, Shader
from nirpy.ir.specialization import Specialization
from nirpy.ir.types import Member, without_arrays
from nirpy.ir.values import Decoration, Variable
from nirpy.prover.budget import UnprovedError
from nirpy.prover.descriptions import decorations, described
from nirpy.prover.memory import Algebra
from nirpy.prover.terms import MEMORY, Term

DEVICE: Final = "device memory"
TRACE_WIDTH: Final = 64
NO_WRAP: Final = modes.NO_SIGNED_WRAP | modes.NO_UNSIGNED_WRAP
RESTRICT_POINTER: Final = Decoration("RestrictPointer")
_PHASE_WIDTH: Final = 40  # no counter of a program is as wide, so none is paired with it
_DEVICE_MODES: Final = modes.BUFFER_MODES | modes.OTHER
_SHAPED_MODES: Final = (
    modes.SHADER_IN
    | modes.SHADER_OUT
    | modes.UNIFORM
    | modes.IMAGE
    | modes.TASK_PAYLOAD
    | modes.SHADER_CALL_DATA
    | modes.RAY_HIT_ATTRIB
)
# A writer adds these to a module that comes from a language without them.
_IMPLIED_MODES: Final = ("OriginUpperLeft", "DepthReplacing")
_SAMPLE_INPUTS: Final = ("SampleId", "SamplePosition")
_SIZE_MODES: Final = ("LocalSize", "LocalSizeId")


class Region:
    """One memory. A private one has a `variable`, and belongs to one of the programs."""

    __slots__ = ("initial", "is_read", "is_restrict", "key", "modes", "variable")

    def __init__(self, key: str, modes: int, initial: Term) -> None:
        self.key = key
        self.modes = modes
        self.initial = initial
        self.variable: Variable | None = None
        self.is_restrict = False
        self.is_read = True  # by other invocations, or by the host


def is_restrict(variable: Variable) -> bool:
    members = without_arrays(variable.type).members
    everywhere = bool(members) and all([member.access & modes.RESTRICT for member in members])
    return bool(variable.access & modes.RESTRICT) or everywhere


def is_non_private(access: Intrinsic) -> bool:
    """In Vulkan's memory model, barriers order only such accesses."""
    return "non_private" in access.indices


def is_own(variable: Variable) -> bool:
    """Is all that the variable ever holds decided by the program itself?"""
    is_table = variable.mode == modes.CONSTANT and variable.initializer is not None
    return is_table or bool(variable.mode & modes.PRIVATE_MODES)


class World:
    def __init__(self, t: Algebra, a: Shader, b: Shader, private_volatile: bool) -> None:
        self.t = t
        self.private_volatile = private_volatile
        self.has_casts = a.target.casts
        self.natural_layout = a.target.natural_layout
        mine = interface.variable_keys(a)
        self.keys = mine, paired_keys(a, mine, b)
        self.loop_numbers: dict[object, int] = {}
        self.trace = Region("events", 0, t.apply("start", TRACE_WIDTH))
        # Parts of the state that are no memory. A phase lasts from one synchronization to the next.
        self.phase = Region("phase", 0, t.const(0, _PHASE_WIDTH))
        self.alive = Region("alive", 0, t.true)
        self.may_write = Region("not demoted", 0, t.true)
        self.has_no_wrap = any([instr.flags & NO_WRAP for instr in b.instructions()])
        self.regions: dict[str, Region] = {}
        self.targets: dict[Term, Region] = {}  # of the pointers that the host passes in
        self.writable: list[Region] = []  # in a fixed order
        self.orders_some_accesses = any(
            [
                isinstance(instr, Intrinsic) and is_non_private(instr)
                for function in a.functions
                for instr in function.actions()
            ]
        )
        self._shapes = [self._interface(side) for side in (0, 1)]
        buffers = [(v, key) for v, key in mine.items() if v.mode == modes.SSBO]
        sharing = {key for v, key in buffers if not is_restrict(v) or interface.is_block_array(v)}
        self.apart = {key for _, key in buffers} - sharing
        self._add(DEVICE, _DEVICE_MODES, True)
        for mode in (modes.SHARED, modes.SHADER_OUT, modes.FUNCTION_TEMP):
            self._add(raw_key(mode), mode, True)
        used = {deref.variable for function in b.functions for deref in function.derefs()}
        for keys in reversed(self.keys):
            for variable, key in keys.items():
                if not is_own(variable) and self.key_of_region(variable, key) not in self.regions:
                    # Nobody can tell what was stored in workgroup memory that B never mentions.
                    is_read = variable.mode != modes.SHARED or self._is_used(key, used, b)
                    self._add(key, variable.mode, is_read).is_restrict = key in self.apart

    def add_arguments(self, function: Function, trusts_restrict: bool) -> None:
        """What a restrict pointer of a kernel leads to is a memory of its own."""
        for index, param in enumerate(function.params):
            mode, key = param.type.space.modes, interface.argument_key(index)
            if mode in (modes.GLOBAL, modes.SHARED) and param.type.components == 1:
                address = self.t.apply((("argument", index), 0), param.type.bit_size)
                self.targets[address] = self.raw(mode)
                if trusts_restrict and param.access & modes.RESTRICT:
                    self.targets[address] = self._add(interface.target_key(key), mode, True)
                    self.targets[address].is_restrict = True

    def _is_used(self, key: str, used: set[Variable | None], b: Shader) -> bool:
        named = [o for d in b.declarations if not d.is_debug for o in d.operands]
        return any([k == key and (v in used or v in named) for v, k in self.keys[1].items()])

    def _add(self, key: str, mode: int, is_read: bool) -> Region:
        region = self.regions[key] = Region(key, mode, self.t.apply(("memory", key), MEMORY))
        region.is_read = is_read
        if mode & ~modes.READ_ONLY_MODES:
            self.writable.append(region)
        return region

    def key_of_region(self, variable: Variable, key: str) -> str:
        return DEVICE if variable.mode & _DEVICE_MODES and key not in self.apart else key

    def raw(self, mode: int) -> Region:
        """The memory behind a pointer that comes from no variable."""
        if not mode & ~_DEVICE_MODES:
            return self.regions[DEVICE]
        if not mode & ~modes.READ_ONLY_MODES:
            return self.regions.get(raw_key(mode)) or self._add(raw_key(mode), mode, False)
        if mode not in (modes.SHARED, modes.FUNCTION_TEMP):
            names = modes.mask_text(mode, modes.MODE_NAMES)
            raise UnprovedError(f"it is not known which variable a pointer into {names} leads to")
        return self.regions[raw_key(mode)]

    def loop_number(self, key: object) -> int:
        """Numbers start at 1, and an inner loop has a higher one than the loops around it."""
        return self.loop_numbers.setdefault(key, len(self.loop_numbers) + 1)

    def _interface(self, side: int) -> dict[str, list[Variable]]:
        shapes: dict[str, list[Variable]] = {}
        for variable, key in self.keys[side].items():
            if not is_own(variable):
                shapes.setdefault(key, []).append(variable)
        for key, variables in shapes.items():
            if variables[1:] and not interface.host_key(variables[0]):
                raise UnprovedError(f"two variables cannot be told apart: {key}")
        return shapes

    def check_variables(self, used: set[Variable]) -> None:
        """B must declare the variables that it uses as A does. Other entry points of A may have
        variables of their own in the same places."""
        for key, variables in self._shapes[1].items():
            originals = self._shapes[0].get(key, [])
            originals = [variable for variable in originals if variable in used] or originals
            for variable in used.intersection(variables):
                if not originals:
                    if variable.binding >= 0:
                        raise UnprovedError(f"B uses {key}, which A does not declare")
                    continue
                if _declaration(variable) not in map(_declaration, originals):
                    raise UnprovedError(f"A and B declare {key} differently")
                if is_restrict(variable) and not any(map(is_restrict, originals)):
                    raise UnprovedError(f"{key} is restrict in B, and not in A")
                if not _limits(variable) <= set().union(*map(_limits, originals)):
                    raise UnprovedError(f"{key} is readonly, writeonly or restrict only in B")
                if all(map(_is_aliased, originals)) and not _is_aliased(variable):
                    raise UnprovedError(f"{key} is declared Aliased in A, and not in B")


def _is_aliased(variable: Variable) -> bool:
    return DECLARED_ALIASED in variable.decorations


def _limits(variable: Variable) -> set[tuple[int, int]]:
    """What a driver may assume of each part of a buffer or image: an offset and a qualifier."""
    if not variable.mode & (modes.SSBO | modes.UNIFORM | modes.IMAGE):
        return set()
    parts = [
        (member.offset, member.access | modes.RESTRICT * (DECLARED_RESTRICT in member.decorations))
        for member in without_arrays(variable.type).members
    ]
    return {
        (offset, qualifier)
        for offset, access in parts or [(0, 0)]
        for qualifier in (modes.READ_ONLY, modes.WRITE_ONLY, modes.RESTRICT)
        if (access | variable.access) & qualifier
    }


def _runs_per_sample(entry: EntryPoint) -> bool:
    """Such an input has this effect even if nothing depends on its value."""
    for variable in entry.interface:
        holders: list[Variable | Member] = [variable, *without_arrays(variable.type).members]
        is_sampled = any([has_decoration(holder.decorations, "Sample") for holder in holders])
        if variable.builtin in _SAMPLE_INPUTS or (is_sampled and variable.mode == modes.SHADER_IN):
            return entry.stage == "fragment"
    return False


def raw_key(mode: int) -> str:
    return f"raw {modes.mask_text(mode, modes.MODE_NAMES)} memory"


def _declaration(variable: Variable) -> object:
    mode = variable.mode
    is_shaped = mode & _SHAPED_MODES and not layout_of(variable.type).holds_open_struct
    shape = described(variable.type) if is_shaped and not variable.builtin else None
    start = None if mode & (modes.SHARED | modes.SHADER_OUT) else described(variable.initializer)
    place = variable.location, variable.binding, variable.space.storage
    is_attribute = mode & (modes.SHADER_IN | modes.SHADER_OUT) and not variable.builtin
    kind = without_arrays(variable.type).base if is_attribute else None  # formats have a sign
    return mode, shape, kind, start, place, decorations(variable.decorations)


def check_entry_points(shaders: tuple[Shader, Shader], entries: tuple[EntryPoint, ...]) -> None:
    """What the two say to the device, apart from their code, must agree."""
    stages = {entry.stage for entry in entries} - {"none"}
    if len(stages) > 1:
        raise UnprovedError("the stages differ")
    sizes = [Specialization(s).workgroup_extents(e) for s, e in zip(shaders, entries)]
    numbers = [
        [described(getattr(extent, "lanes", (extent,))[0]) for extent in size or (1, 1, 1)]
        for size in sizes
    ]
    if numbers[0] != numbers[1] or ("kernel" in stages and bool(sizes[0]) != bool(sizes[1])):
        raise UnprovedError("the workgroup sizes differ")
    ignored = {*_IMPLIED_MODES} - {mode.name for mode in entries[0].modes} | {*_SIZE_MODES}
    mine, theirs = [
        decorations([mode for mode in entry.modes if mode.name not in ignored]) for entry in entries
    ]
    if mine != theirs:
        raise UnprovedError("the execution modes differ")
    if _runs_per_sample(entries[0]) != _runs_per_sample(entries[1]):
        raise UnprovedError("only one of the shaders runs once for each sample")
    if len(entries[0].function.params) != len(entries[1].function.params):
        raise UnprovedError("the entry points take different arguments")
    for one, other in zip(*[entry.function.params for entry in entries]):
        if other.access & ~one.access & modes.RESTRICT:
            raise UnprovedError("an argument is restrict in B, and not in A")
