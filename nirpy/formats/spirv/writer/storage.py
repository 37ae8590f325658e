"""Storage classes, and the types that memory has in them."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv.meanings import KERNEL_STORAGE, SHADER_STORAGE
from nirpy.formats.spirv.writer.output import Output, enumerant, unsupported
from nirpy.ir import modes
from nirpy.ir.block_layout import without_layout
from nirpy.ir.types import Space, Type

_SHADER_CLASSES: Final = {mode: name for name, mode in SHADER_STORAGE.items()}
_SHADER_CLASSES.update({modes.SYSTEM: "Input", modes.CONSTANT: "Private"})
_KERNEL_CLASSES: Final = {mode: name for name, mode in KERNEL_STORAGE.items()}
_KERNEL_CLASSES.update({modes.SYSTEM: "Input", modes.UNIFORM: "UniformConstant"})


def storage_class(out: Output, space: Space) -> int:
    found = out.storage_classes.get(space)
    if found is None:
        name = space.storage or (_KERNEL_CLASSES if out.is_kernel else _SHADER_CLASSES).get(
            space.modes
        )
        if name is None or (name == "Private" and out.is_kernel and out.is_foreign):
            mode = modes.mask_text(space.modes, modes.MODE_NAMES)
            raise unsupported(f"a {'kernel' if out.is_kernel else 'shader'} has no {mode} memory")
        row = enumerant("StorageClass", name)
        found = out.storage_classes[space] = out.infer(row)
        if name == "StorageBuffer":
            out.need_extension(row)
    return found


def is_physical(out: Output, space: Space) -> bool:
    return out.is_kernel or space.modes == modes.GLOBAL


def memory_type(out: Output, type: Type, space: Space) -> Type:
    """Vulkan forbids offsets and strides in workgroup memory, which other languages give it."""
    if out.is_foreign and space.modes == modes.SHARED and not out.is_kernel:
        return without_layout(type, out.bare_types)
    return type
