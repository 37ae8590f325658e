"""Run one entry point on inputs that the caller gives."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Final, final

from nirpy.buffers import Buffer, bytes_of
from nirpy.errors import InputError
from nirpy.interp import interface
from nirpy.interp.engine import run_workgroup
from nirpy.interp.inputs import Inputs, Launch
from nirpy.interp.lanes import BITS, Lanes
from nirpy.interp.machine import Machine
from nirpy.interp.memory import Contents, Region, contents_of
from nirpy.ir import modes
from nirpy.ir.layout import layout_of
from nirpy.ir.numbers import bits_to_float, float_to_bits
from nirpy.ir.shader import EntryPoint, Shader
from nirpy.ir.types import FLOAT, Type

DEFAULT_STEPS: Final = 20_000_000
_MAX_WORKGROUP: Final = 1 << 16


@final
class Memory:
    """The bytes of a buffer or an output after a run. Undefined values read as None."""

    def __init__(self, region: Region) -> None:
        self._region = region

    def __len__(self) -> int:
        return self._region.size

    def __bytes__(self) -> bytes:
        """Undefined bytes are zero here."""
        return bytes([self._region.read(at, 1) & 0xFF for at in range(len(self))])

    def integers(self, bit_size: int = 32) -> list[int | None]:
        size = bit_size // 8
        lanes = [self._region.read(at, size) for at in range(0, len(self) - size + 1, size)]
        return [None if lane > BITS else lane for lane in lanes]

    def floats(self, bit_size: int = 32) -> list[float | None]:
        return [None if x is None else bits_to_float(x, bit_size) for x in self.integers(bit_size)]


@final
class Execution:
    """What a run left behind."""

    def __init__(self, machine: Machine, discarded: bool) -> None:
        self._machine = machine
        self.discarded = discarded
        self.steps = machine.budget - machine.steps_left

    def argument(self, index: int) -> Memory:
        """The buffer that was passed as a kernel's argument."""
        return self.memory(interface.target_key(interface.argument_key(index)))

    def buffer(self, binding: int, descriptor_set: int = 0, element: int = 0) -> Memory:
        key = interface.binding_key(modes.SSBO, descriptor_set, binding)
        return self.memory(interface.element_key(key, element))

    def output(self, where: int | str) -> Memory:
        """A stage output, by location or by the name of its built-in or variable."""
        machine = self._machine
        for variable, key in machine.keys.items():
            names = (variable.location, variable.builtin, variable.name)
            if variable.mode == modes.SHADER_OUT and where in names:
                blank = Contents(variable.type, layout_of(variable.type).extent)
                return Memory(machine.regions.get(key) or Region(key, variable.mode, blank))
        raise InputError(f"the shader has no output {where!r}")

    def memory(self, key: str) -> Memory:
        machine = self._machine
        if key not in machine.inputs.memory and key not in machine.inputs.aliases:
            raise InputError(f"{key} was not given")
        return Memory(machine.region(key, modes.SSBO, None))


def execute(
    shader: Shader,
    arguments: Sequence[Buffer | int | float] = (),
    *,
    buffers: Mapping[int | tuple[int, ...], Buffer] | None = None,
    inputs: Mapping[int | str, Buffer] | None = None,
    push_constants: Buffer = b"",
    specialization: Mapping[int, int] | None = None,
    entry: str = "",
    groups: Sequence[int] = (1,),
    local_size: Sequence[int] = (),
    steps: int = DEFAULT_STEPS,
) -> Execution:
    """Run an entry point. Raises a `RunError` on undefined behaviour or after `steps` steps.

    A kernel's `arguments` are numbers, or bytes for a buffer. `buffers` go by binding, by
    (set, binding) or by (set, binding, array element), and `inputs` by location or built-in.
    `specialization` maps a SpecId to unsigned bits. Any buffer object, such as a NumPy array,
    stands for its bytes, and is left as it is.
    """
    point, given = find_entry(shader, entry), Inputs()
    given.specialization = dict(specialization or {})
    types = argument_types(shader, point)
    for index, argument in enumerate(arguments):
        type = types.get(index)
        if not isinstance(argument, int | float | Real):
            bind_pointer(given, index, type, _contents(argument, f"argument {index}"))
        elif type is not None:
            is_float = not isinstance(argument, Integral) or type.base == FLOAT
            bits = (
                float_to_bits(float(argument), type.bit_size) if is_float else int(argument) & BITS
            )
            given.memory[interface.argument_key(index)] = contents_of(bits.to_bytes(8, "little"))
    for where, data in (buffers or {}).items():
        place = (0, where, 0) if isinstance(where, int) else (*where, 0)
        bind_buffer(given, shader, place[0], place[1], place[2], _contents(data, f"buffer {where}"))
    for name, data in (inputs or {}).items():
        key = f"input {name}" if isinstance(name, str) else interface.location_key("input", name)
        given.memory[key] = _contents(data, f"input {name}")
    given.memory[interface.PUSH_CONSTANTS] = _contents(push_constants, "push_constants")
    machine = Machine(shader, point, given, steps)
    machine.launch = Launch(three(local_size or fixed_size(machine)), three(groups))
    return dispatch(machine)


def _contents(data: Buffer, what: str) -> Contents:
    return contents_of(bytes_of(data, what))


def three(numbers: Sequence[int], filler: int = 1) -> Lanes:
    return (*numbers, filler, filler, filler)[:3]


def fixed_size(machine: Machine) -> Lanes:
    """The invocations that the shader itself puts in a workgroup or patch, or ()."""
    entry = machine.entry
    vertices = interface.decoration(tuple(entry.modes), "OutputVertices")
    if entry.stage == "tess_ctrl" and isinstance(vertices, int):
        return three([max(vertices, 1)])
    size = machine.specialization.workgroup_size(entry)
    return three(size) if size and all(size) else ()


def find_entry(shader: Shader, name: str) -> EntryPoint:
    entries = shader.entry_points or [
        EntryPoint(function.name, "none", function) for function in shader.functions
    ]
    entries = [entry for entry in entries if entry.function.is_defined]
    # Mesa wraps a kernel in a function with a longer name.
    found = [entry for entry in entries if entry.name in (name, f"__wrapped_{name}") or not name]
    if len(found) == 1 or (found and name):
        return found[0]
    names = ", ".join([entry.name for entry in entries]) or "none"
    problem = f"there is no entry point {name!r}" if name else "name the entry point to run"
    raise InputError(f"{problem}; the shader has: {names}")


def argument_types(shader: Shader, entry: EntryPoint) -> dict[int, Type]:
    if entry.function.params:
        return {index: param.type for index, param in enumerate(entry.function.params)}
    keys = interface.variable_keys(shader)
    return {int(keys[v].split()[1]): v.type for v in interface.argument_variables(shader)}


def bind_pointer(given: Inputs, index: int, type: Type | None, contents: Contents) -> None:
    key = interface.argument_key(index)
    target = interface.target_key(key)
    address = given.addresses.address(target, 0, 64 if type is None else type.bit_size)
    given.memory[key], given.memory[target] = contents_of(address.to_bytes(8, "little")), contents


def bind_buffer(
    given: Inputs, shader: Shader, descriptor_set: int, binding: int, element: int, data: Contents
) -> None:
    """Bind under every name that the shader may have for it. A dump has lost the set."""
    names = [interface.binding_key(m, descriptor_set, binding) for m in (modes.SSBO, modes.UBO)]
    for variable, key in interface.variable_keys(shader).items():
        is_block = variable.mode & (modes.UBO | modes.SSBO)
        if is_block and variable.binding == binding and variable.descriptor_set < 0:
            names.append(key)
    first, *others = [interface.element_key(name, element) for name in names]
    given.memory[first] = data
    given.aliases.update(dict.fromkeys(others, first))


def dispatch(machine: Machine) -> Execution:
    launch, discarded = machine.launch, False
    if math.prod(launch.local_size) > _MAX_WORKGROUP:
        raise InputError(f"a workgroup may have at most {_MAX_WORKGROUP:,} invocations")
    width, height, depth = launch.groups
    machine.spend(width * height * depth)
    for z, y, x in itertools.product(range(depth), range(height), range(width)):
        # The last workgroup of a kernel may be cut short.
        sizes = zip((x, y, z), launch.local_size, launch.global_size)
        ranges = [range(min(size, total - at * size)) for at, size, total in sizes]
        local_ids = [ids[::-1] for ids in itertools.product(*reversed(ranges))]
        discarded = run_workgroup(machine, (x, y, z), local_ids)[0].is_helper
    return Execution(machine, discarded)
