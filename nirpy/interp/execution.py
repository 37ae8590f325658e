"""Run one entry point on inputs that the caller gives."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Final, final

from nirpy.arguments import plain, whole_number, wrong
from nirpy.buffers import Buffer, bytes_of
from nirpy.errors import InputError, UsageError
from nirpy.interp import interface, texels, textures
from nirpy.interp.engine import run_workgroup
from nirpy.interp.inputs import Inputs, Launch
from nirpy.interp.lanes import BITS, Lanes, grid
from nirpy.interp.machine import Machine
from nirpy.interp.memory import ENDLESS, Contents, Region, contents_of
from nirpy.ir import modes
from nirpy.ir.decorations import decoration
from nirpy.ir.layout import HANDLE_BYTES, layout_of
from nirpy.ir.numbers import bits_to_float, float_to_bits
from nirpy.ir.overrides import GivenValues, Overrides
from nirpy.ir.shader import EntryPoint, Shader
from nirpy.ir.specialization import Specialization, spec_id
from nirpy.ir.types import FLOAT, VECTOR, Type

DEFAULT_STEPS: Final = 20_000_000
_MAX_WORKGROUP: Final = 1 << 16


@final
class Memory:
    """The bytes of a buffer or an output after a run. Undefined values read as None."""

    def __init__(self, region: Region) -> None:
        self._region = region

    def __repr__(self) -> str:
        return f"<Memory of {self._region.key}: {len(self)} bytes>"

    def __len__(self) -> int:
        return self._region.size

    def __bytes__(self) -> bytes:
        """Undefined bytes are zero here."""
        return bytes([self._region.read(at, 1) & 0xFF for at in range(len(self))])

    def integers(self, bit_size: int = 32) -> list[int | None]:
        if bit_size not in (8, 16, 32, 64):
            raise wrong("bit_size", "8, 16, 32 or 64", bit_size)
        size = bit_size // 8
        lanes = [self._region.read(at, size) for at in range(0, len(self) - size + 1, size)]
        return [None if lane > BITS else lane for lane in lanes]

    def floats(self, bit_size: int = 32) -> list[float | None]:
        if bit_size not in (16, 32, 64):
            raise wrong("the bit_size of floats", "16, 32 or 64", bit_size)
        return [None if x is None else bits_to_float(x, bit_size) for x in self.integers(bit_size)]


@final
class Execution:
    """What a run left behind."""

    def __init__(self, machine: Machine, discarded: bool) -> None:
        self._machine = machine
        self.discarded = discarded
        self.steps = machine.budget - machine.steps_left

    def __repr__(self) -> str:
        return f"<Execution of {self._machine.entry.name}: {self.steps} steps>"

    def argument(self, index: int) -> Memory:
        """The buffer that was passed as a kernel's argument."""
        return self.memory(interface.target_key(interface.argument_key(index)))

    def buffer(self, binding: int, descriptor_set: int = 0, element: int = 0) -> Memory:
        key = interface.binding_key(modes.SSBO, descriptor_set, binding)
        return self.memory(interface.element_key(key, element))

    def image(self, binding: int, descriptor_set: int = 0, element: int = 0) -> Memory:
        """The texels row by row, each as four channels of 32 bits."""
        given = self._machine.inputs
        handles = given.memory.get(interface.binding_key(modes.UNIFORM, descriptor_set, binding))
        key = textures.image_key(handles.word(element * HANDLE_BYTES // 4) if handles else 0)
        if key not in given.image_sizes:
            raise InputError(f"image {descriptor_set}.{binding} was not given")
        region = self._machine.region(key, modes.IMAGE, None)
        return Memory(texels.packed(region, given.image_sizes[key]))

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
    images: Mapping[int | tuple[int, ...], Buffer] | None = None,
    specialization: GivenValues | None = None,
    entry: str = "",
    groups: Sequence[int] = (1,),
    local_size: Sequence[int] = (),
    steps: int = DEFAULT_STEPS,
) -> Execution:
    """Run an entry point. Raises a `RunError` on undefined behaviour or after `steps` steps.

    A kernel's `arguments` are numbers, or bytes for a buffer. `buffers` go by binding, by
    (set, binding) or by (set, binding, array element), and `inputs` by location or built-in.
    `images` go as buffers do, each an array of rows of texels of channels. `specialization` has
    values by name or bits by id. Any buffer object, such as a NumPy array, stands for its
    bytes, and is left as it is.
    """
    if not isinstance(shader, Shader):
        raise wrong("the first argument of execute", "a Shader", shader, "nirpy.load reads one")
    if not isinstance(arguments, list | tuple):
        advice = "a shader's buffers go in `buffers=`"
        raise wrong("arguments", "a list, for a kernel's parameters", arguments, advice)
    point, given = find_entry(shader, entry), Inputs()
    given.specialization = _specialization(shader, specialization)
    types = argument_types(shader, point)
    for index, argument in enumerate(arguments):
        type = types.get(index)
        if not isinstance(argument, int | float | Real):
            contents = _contents(argument, f"argument {index}")
            if type is not None and _is_no_address(type):
                given.memory[interface.argument_key(index)] = contents
            else:
                bind_pointer(given, index, type, contents)
        elif type is not None:
            is_float = not isinstance(argument, Integral) or type.base == FLOAT
            bits = (
                float_to_bits(float(argument), type.bit_size)
                if is_float
                else int(plain(argument)) & BITS
            )
            given.memory[interface.argument_key(index)] = contents_of(bits.to_bytes(8, "little"))
    if arguments and not types and point.stage != "kernel":
        raise UsageError(f"{point.name} has no parameters: a shader's buffers go in `buffers=`")
    for where, data in _items(buffers, "buffers"):
        bind_buffer(given, shader, *_descriptor(where), _contents(data, f"buffer {where}"))
    for where, data in _items(images, "images"):
        descriptor_set, binding, element = _descriptor(where)
        key = interface.binding_key(modes.UNIFORM, descriptor_set, binding)
        bind_image(given, key, element, *texels.from_array(data, f"image {where}"))
    for name, data in _items(inputs, "inputs"):
        key = f"input {name}" if isinstance(name, str) else interface.location_key("input", name)
        given.memory[key] = _contents(data, f"input {name}")
    given.memory[interface.PUSH_CONSTANTS] = _contents(push_constants, "push_constants")
    machine = Machine(shader, point, given, whole_number(steps, "steps"))
    size = _extents(local_size, "local_size", 1) or fixed_size(
        machine.specialization, machine.entry
    )
    machine.launch = Launch(three(size), three(_extents(groups, "groups", 0)))
    return dispatch(machine)


def _items(given: Mapping[Any, Any] | None, what: str) -> list[tuple[Any, Any]]:
    if not isinstance(given, Mapping | None):
        raise wrong(what, "a dict, such as {0: data}", given)
    return list((given or {}).items())


def _descriptor(where: object) -> tuple[int, int, int]:
    """The set, the binding and the element."""
    parts = where if isinstance(where, tuple) and len(where) in (2, 3) else (0, where)
    numbers = [whole_number(part, "a binding, or each of (set, binding),") for part in (*parts, 0)]
    return numbers[0], numbers[1], numbers[2]


def _extents(given: Sequence[int], what: str, least: int) -> list[int]:
    numbers = plain(given)
    if not isinstance(numbers, Sequence) or len(numbers) > 3:
        raise wrong(what, "up to three numbers, such as (4,)", given)
    return [whole_number(number, f"each of {what}", least) for number in numbers]


def _specialization(shader: Shader, values: GivenValues | None) -> dict[int, int]:
    """An integer under an id is bits, as in Vulkan, which also ignores ids that a shader lacks."""
    given = {plain(key): plain(value) for key, value in _items(values, "specialization")}
    chosen = {
        id: bits for id, bits in given.items() if isinstance(id, int) and isinstance(bits, int)
    }
    overrides = Overrides({key: value for key, value in given.items() if key not in chosen})
    for constant in shader.declarations:
        id = spec_id(constant)
        bits = None if id is None else overrides.bits_for(constant.name, id, constant.type)
        if id is not None and bits is not None:
            chosen[id] = bits
    overrides.finish()
    return chosen


def _contents(data: Buffer, what: str) -> Contents:
    return contents_of(bytes_of(data, what))


def three(numbers: Sequence[int], filler: int = 1) -> Lanes:
    return (*numbers, filler, filler, filler)[:3]


def fixed_size(constants: Specialization, entry: EntryPoint) -> Lanes:
    """The invocations that the shader itself puts in a workgroup or patch, or ()."""
    vertices = decoration(entry.modes, "OutputVertices")
    if entry.stage == "tess_ctrl" and isinstance(vertices, int):
        return three([max(vertices, 1)])
    size = constants.workgroup_size(entry)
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


def _is_no_address(type: Type) -> bool:
    """Is an argument passed by value? In a dump, a pointer looks like a single integer."""
    if type.kind != VECTOR:
        return type.is_aggregate
    return type.components > 1 or type.base == FLOAT or type.bit_size < 32


def bind_pointer(given: Inputs, index: int, type: Type | None, contents: Contents) -> None:
    key = interface.argument_key(index)
    target = interface.target_key(key)
    address = given.addresses.address(target, 0, 64 if type is None else type.bit_size)
    given.memory[key], given.memory[target] = contents_of(address.to_bytes(8, "little")), contents


def bind_buffer(
    given: Inputs, shader: Shader, descriptor_set: int, binding: int, element: int, data: Contents
) -> None:
    """Bind under every name that the shader may have for it. A block of OpenGL has no set."""
    names = [interface.binding_key(m, descriptor_set, binding) for m in (modes.SSBO, modes.UBO)]
    for variable, key in interface.variable_keys(shader).items():
        is_block = variable.mode & (modes.UBO | modes.SSBO)
        if is_block and variable.binding == binding and not interface.is_buffer_key(key):
            names.append(key)
    first, *others = [interface.element_key(name, element) for name in names]
    given.memory[first] = data
    given.aliases.update(dict.fromkeys(others, first))


def bind_image(given: Inputs, handles_key: str, element: int, size: Lanes, data: Contents) -> str:
    """Returns the name of the image's memory."""
    handle = len(given.image_sizes) + 1
    handles = given.memory.setdefault(handles_key, Contents(None, ENDLESS))
    word = element * HANDLE_BYTES // 4
    handles.words.update({word: handle, word + 1: 0})
    key = textures.image_key(handle)
    given.memory[key], given.image_sizes[key] = data, size
    return key


def dispatch(machine: Machine) -> Execution:
    launch, discarded = machine.launch, False
    if math.prod(launch.local_size) > _MAX_WORKGROUP:
        raise InputError(f"a workgroup may have at most {_MAX_WORKGROUP:,} invocations")
    width, height, depth = launch.groups
    machine.spend(width * height * depth)
    for z, y, x in itertools.product(range(depth), range(height), range(width)):
        # The last workgroup of a kernel may be cut short.
        sizes = zip((x, y, z), launch.local_size, launch.global_size)
        local_ids = grid([min(size, total - at * size) for at, size, total in sizes])
        discarded = run_workgroup(machine, (x, y, z), local_ids)[0].is_helper
    return Execution(machine, discarded)
