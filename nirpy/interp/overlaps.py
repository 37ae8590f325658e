"""Which names a comparison binds to one memory, in the rounds that try overlapping bindings.

These rules restate the alias analysis on purpose, since they exist to check it.
"""

from __future__ import annotations

from nirpy.interp import interface
from nirpy.ir import modes
from nirpy.ir.decorations import has_decoration
from nirpy.ir.layout import layout_of
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import POINTER, TEXTURE, Type, without_arrays
from nirpy.ir.values import Variable


def bindings(keys: dict[Variable, str], types: dict[str, Type]) -> dict[str, str]:
    """One buffer for all that are not restrict, and one storage image for those of each type."""
    apart = {key for variable, key in keys.items() if _is_restrict(variable)}
    groups: dict[Type | None, list[str]] = {}
    arrays: set[str] = set()
    for variable, key in keys.items():
        if key in apart:
            continue
        if variable.mode == modes.SSBO:
            groups.setdefault(None, []).append(key)
            if interface.is_block_array(variable):
                arrays.add(key)
        elif _is_storage_image(variable):
            groups.setdefault(variable.type, []).append(key)
    aliases: dict[str, str] = {}
    for names in groups.values():
        largest = max(names, key=lambda key: layout_of(types[key]).extent)
        for name in names:
            if name in arrays:
                aliases[interface.every_element_key(name)] = largest
            elif name != largest:
                aliases[name] = largest
    return aliases


def arguments(function: Function) -> dict[str, str]:
    """One buffer for all of a kernel's global pointers that are not restrict."""
    names = [
        interface.target_key(interface.argument_key(index))
        for index, param in enumerate(function.params)
        if param.type.space.modes & modes.GLOBAL and not param.access & modes.RESTRICT
    ]
    return {name: names[0] for name in names[1:]}


def pointers_may_overlap(shader: Shader) -> bool:
    """A promise about a pointer cannot be traced to the host, so any one keeps all apart."""
    variables = shader.all_variables()
    params = [param for function in shader.functions for param in function.params]
    decorations = [v.decorations for v in variables] + [param.decorations for param in params]
    if any([has_decoration(each, "RestrictPointer") for each in decorations]):
        return False
    return not any([param.access & modes.RESTRICT for param in params])


def is_bound_pointer(key: str, type: Type) -> bool:
    """Is it a device address in a block? Those behind other pointers stay apart, so lists end."""
    in_block = key.startswith((interface.PUSH_CONSTANTS, "uniform buffer", "buffer"))
    return in_block and type.kind == POINTER and type.space.modes == modes.GLOBAL


def _is_restrict(variable: Variable) -> bool:
    return bool((variable.access | layout_of(variable.type).access) & modes.RESTRICT)


def _is_storage_image(variable: Variable) -> bool:
    image = without_arrays(variable.type)
    return image.kind == TEXTURE and image.shape is not None and image.shape.sampled == 2
