"""Names for what a program shares with its host, alike in any two programs that share it."""

from __future__ import annotations

from typing import Final

from nirpy.ir import modes
from nirpy.ir.decorations import decoration, has_decoration
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.ops.index_table import BINDING, DESC_SET
from nirpy.ir.shader import Shader
from nirpy.ir.types import ARRAY, STRUCT, without_arrays
from nirpy.ir.values import Decoration, Variable

PUSH_CONSTANTS: Final = "push constants"
RAW_MEMORY: Final = "global memory"


def binding_key(mode: int, descriptor_set: int, binding: int) -> str:
    kind = {modes.UBO: "uniform buffer", modes.SSBO: "buffer"}.get(mode, "handle")
    return f"{kind} {descriptor_set}.{binding}"


def is_buffer_key(key: str) -> bool:
    return key.startswith(("buffer ", "uniform buffer "))


def element_key(key: str, element: int) -> str:
    return f"{key}[{element}]" if element else key


def every_element_key(key: str) -> str:
    """Stands for all the elements of the array of blocks that `key` names, or is an element of."""
    return key.partition("[")[0] + "[*]"


def argument_key(index: int) -> str:
    return f"argument {index}"


def target_key(key: str) -> str:
    """The memory that the pointer named `key` leads to."""
    return f"*{key}"


def is_block_array(variable: Variable) -> bool:
    if variable.type.kind != ARRAY or not variable.mode & (modes.UBO | modes.SSBO):
        return False
    block = without_arrays(variable.type)
    return block.kind == STRUCT and (block.is_block or block.is_open)


def argument_variables(shader: Shader) -> list[Variable]:
    """The variables in which Mesa keeps a kernel's arguments."""
    if not any([entry.stage == "kernel" for entry in shader.entry_points]):
        return []
    return [
        variable
        for variable in shader.variables
        if variable.mode & (modes.SHADER_IN | modes.UNIFORM)
        and not variable.builtin
        and variable.initializer is None
    ]


def variable_keys(shader: Shader) -> dict[Variable, str]:
    keys: dict[Variable, str] = {}
    for position, variable in enumerate(argument_variables(shader)):
        keys[variable] = argument_key(variable.location if variable.location >= 0 else position)
    keys.update(_keys_from_descriptors(shader))
    uses: dict[str, int] = {}
    for variable in shader.variables:
        if variable in keys:
            continue
        key = host_key(variable)
        if not key:
            key = f"{modes.mask_text(variable.mode, modes.MODE_NAMES)} {variable.name}".strip()
            uses[key] = uses.get(key, 0) + 1
            key += f" #{uses[key]}" if uses[key] > 1 else ""
        keys[variable] = key
    return keys


def _keys_from_descriptors(shader: Shader) -> dict[Variable, str]:
    """A dump shows the set of a buffer only where it takes the descriptor."""
    unplaced = [
        variable
        for variable in shader.variables
        if variable.mode in (modes.UBO, modes.SSBO) and variable.descriptor_set < 0
    ]
    keys: dict[Variable, str] = {}
    for index in shader.instructions() if unplaced else []:
        if not isinstance(index, Intrinsic) or index.op.name != "vulkan_resource_index":
            continue
        mode, binding = descriptor_mode(index), BINDING.of(index)
        key = binding_key(mode, DESC_SET.of(index), binding)
        if key in keys.values():
            continue
        free = [v for v in unplaced if (v.mode, v.binding) == (mode, binding) and v not in keys]
        blocks = [cast.type.element for user in index.users() for cast in user.users()]
        for variable in ([v for v in free if without_arrays(v.type) in blocks] or free)[:1]:
            keys[variable] = key
    return keys


def descriptor_mode(index: Intrinsic) -> int:
    """Old dumps give the type of a descriptor by Vulkan's number."""
    is_uniform = str(index.indices.get("desc_type")).startswith(("UBO", "6", "8"))
    return modes.UBO if is_uniform else modes.SSBO


def member_key(direction: str, decorations: tuple[Decoration, ...]) -> str:
    """The name of a block member that is an input or output in its own right, or ""."""
    builtin, location = decoration(decorations, "BuiltIn"), decoration(decorations, "Location")
    if builtin is not None:
        return f"{direction} {builtin}"
    return "" if location is None else location_key(direction, location, decorations)


def location_key(direction: str, location: object, decorations: tuple[Decoration, ...] = ()) -> str:
    key = f"{direction} location {location}"
    for name in ("Component", "Index"):
        if number := decoration(decorations, name):
            key += f" {name.lower()} {number}"
    return key + (" per patch" if has_decoration(decorations, "Patch") else "")


def host_key(variable: Variable) -> str:
    """Empty for a variable that only its own name identifies."""
    mode, block = variable.mode, without_arrays(variable.type)
    if mode == modes.PUSH_CONST:
        return PUSH_CONSTANTS
    if mode == modes.SHARED and block.is_block:
        return "shared blocks"
    if variable.binding >= 0 and variable.descriptor_set >= 0:
        if mode & (modes.UBO | modes.SSBO) or not block.components:
            return binding_key(mode, variable.descriptor_set, variable.binding)
        return ""
    if mode & (modes.SHADER_IN | modes.SHADER_OUT | modes.SYSTEM):
        direction = "output" if mode == modes.SHADER_OUT else "input"
        if variable.builtin:
            return f"{direction} {variable.builtin}"
        if variable.location >= 0:
            return location_key(direction, variable.location, variable.decorations)
        if block.members and (key := member_key(direction, block.members[0].decorations)):
            return f"{key} block"
    return ""
