"""Which accesses at a byte offset a target without pointer casts can express.

`lower_ubo_reference` asks before it lowers a block, so that `raise_buffer_access` never fails.
"""

from __future__ import annotations

from typing import Final

from nirpy.ir import Deref, Intrinsic, Shader, Target, Type, Variable
from nirpy.ir.layout import lane_bytes
from nirpy.ir.modes import PUSH_CONST, SSBO, UBO
from nirpy.ir.types import ARRAY, FLOAT, POINTER, VECTOR

DESCRIPTOR_TYPES: Final = {UBO: "UBO", SSBO: "SSBO"}


def block_dimensions(type: Type) -> list[Type]:
    """The arrays round a variable's block, outermost first."""
    found: list[Type] = []
    while type.kind == ARRAY:
        found.append(type)
        type = type.element
    return found


def binding_key(variable: Variable) -> tuple[int, int, int]:
    """Equal for the variables that name the same memory."""
    if variable.mode == PUSH_CONST:
        return (PUSH_CONST, -1, -1)
    return (variable.mode, variable.descriptor_set, variable.binding)


def resource_index_of(cast: Deref) -> Intrinsic | None:
    """Mesa starts a chain at a cast of the descriptor, not at a variable."""
    src = cast.srcs[0]
    if isinstance(src, Intrinsic) and src.op.name == "load_vulkan_descriptor":
        src = src.srcs[0]
    return src if isinstance(src, Intrinsic) and src.op.name == "vulkan_resource_index" else None


def is_storage_only(type: Type, target: Target) -> bool:
    """May such lanes only be loaded, stored and converted, never taken apart or put together?"""
    if type.kind != VECTOR or type.bit_size not in (8, 16):
        return False
    return type.bit_size not in (target.float_sizes if type.base == FLOAT else target.int_sizes)


def access_obstacle(type: Type, mode: int, align: int, shader: Shader) -> str:
    """Why a vector, pointer or handle at this alignment has no view to go through, or ""."""
    if type.kind not in (VECTOR, POINTER):
        return "the target has no handles made from numbers"
    lane = lane_bytes(type)
    if align < min(lane, 4) or (mode == SSBO and align < lane):
        return f"a {type!r} in it is aligned to only {align} bytes"
    if type.kind == POINTER and mode != SSBO and not _makes_pointers_from_words(shader):
        return "the target cannot make its pointers from 32-bit words"
    if not is_storage_only(type, shader.target):
        return ""
    if mode != SSBO:
        if type.base == FLOAT:
            return "the target cannot make its 16-bit floats from 32-bit words"
    elif type.components == 3 or align < lane * type.components or type.stride:
        return f"the target cannot put its {type.value!r} together from single components"
    return ""


def _makes_pointers_from_words(shader: Shader) -> bool:
    """The first SPIR-V extension for buffer addresses makes them only from 64-bit integers."""
    if 64 in shader.target.int_sizes:
        return True
    names = [fact.operands for fact in shader.preamble if fact.name == "Extension"]
    is_old = ("SPV_EXT_physical_storage_buffer",) in names
    return not is_old or ("SPV_KHR_physical_storage_buffer",) in names
