"""Variables, with their bindings and locations."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.constants import is_initialized_by_code
from nirpy.formats.spirv.writer.declarations import (
    constant_id,
    decorate,
    decorate_access,
    decorate_flags,
    null_id,
    operand_id,
    type_id,
)
from nirpy.formats.spirv.writer.output import Output, enumerant, put, string_words, unsupported
from nirpy.formats.spirv.writer.storage import memory_type, storage_class
from nirpy.ir import modes, types
from nirpy.ir.layout import layout_of
from nirpy.ir.restrict import DECLARED_ALIASED, DECLARED_RESTRICT
from nirpy.ir.types import STRUCT, VECTOR, without_arrays
from nirpy.ir.values import Decoration, Value, Variable

INTERFACE_MODES: Final = modes.SHADER_IN | modes.SHADER_OUT | modes.SYSTEM
_RESOURCE_MODES: Final = modes.UBO | modes.SSBO | modes.UNIFORM
_FLAT: Final = Decoration("Flat")
_POINTER_ALIASING: Final = (Decoration("AliasedPointer"), Decoration("RestrictPointer"))
# The grammar gives each of these several capabilities, most of which enable whole stages.
_BUILTIN_CAPABILITIES: Final = {
    "SubgroupSize": "GroupNonUniform",
    "SubgroupLocalInvocationId": "GroupNonUniform",
    "NumSubgroups": "GroupNonUniform",
    "SubgroupId": "GroupNonUniform",
    "DrawIndex": "DrawParameters",
    "Layer": "Geometry",
    "PrimitiveId": "Geometry",
}
_SMALL_STORAGE: Final = {
    (modes.SSBO, 16): "StorageBuffer16BitAccess",
    (modes.UBO, 16): "UniformAndStorageBuffer16BitAccess",
    (modes.PUSH_CONST, 16): "StoragePushConstant16",
    (modes.SHADER_IN, 16): "StorageInputOutput16",
    (modes.SHADER_OUT, 16): "StorageInputOutput16",
    (modes.SSBO, 8): "StorageBuffer8BitAccess",
    (modes.UBO, 8): "UniformAndStorageBuffer8BitAccess",
    (modes.PUSH_CONST, 8): "StoragePushConstant8",
}


def write_variable(out: Output, variable: Variable, section: list[int]) -> None:
    if out.is_foreign and out.is_kernel:
        _refuse_argument(variable)
    elif out.is_foreign:
        _infer(out, variable)
    space = variable.space
    words = [
        type_id(out, variable.pointer_type),
        operand_id(out, variable),
        storage_class(out, space),
    ]
    if variable.initializer is not None and not is_initialized_by_code(out, variable):
        if variable.inexact_initializer:
            out.note(
                f"the initializer of {variable.name} may be inexact: Mesa rounded it in the dump"
            )
        words.append(_initializer(out, variable.initializer, variable))
    put(section, Op.Variable, words)
    id = words[1]
    out.name(id, variable.name)
    if not variable.name and len(words) > 3 and space.modes == modes.SHADER_OUT:
        # Without even an empty name, SPIRV-Cross drops the first clip and cull distances.
        put(out.names, Op.Name, [id] + string_words(""))
    decorate_flags(out, id, variable.flags)
    if variable.builtin:
        if out.is_foreign and _picks_layer_early(out, variable):
            out.need("ShaderViewportIndexLayerEXT")
        if out.is_foreign and not out.is_kernel and variable.builtin in _BUILTIN_CAPABILITIES:
            out.need(_BUILTIN_CAPABILITIES[variable.builtin])
        out.decorate(id, "BuiltIn", out.infer(enumerant("BuiltIn", variable.builtin)))
    elif variable.location >= 0 and (not out.is_foreign or not space.modes & _RESOURCE_MODES):
        out.decorate(id, "Location", variable.location)
    if variable.descriptor_set >= 0:
        out.decorate(id, "DescriptorSet", variable.descriptor_set)
    if variable.binding >= 0:
        out.decorate(id, "Binding", variable.binding)
    if not out.is_foreign or _takes_access(variable):
        decorate_access(out, id, _access_left_by_members(out, variable))
    decorate(out, id, _decorations(out, variable))


def _picks_layer_early(out: Output, variable: Variable) -> bool:
    return variable.builtin in ("Layer", "ViewportIndex") and not out.stages.isdisjoint(
        ("vertex", "tess_eval")
    )


def _refuse_argument(variable: Variable) -> None:
    """Mesa keeps a kernel's arguments in variables, and forgets which of them are pointers."""
    is_given = variable.builtin != "" or variable.initializer is not None
    if variable.mode & (modes.SHADER_IN | modes.UNIFORM) and not is_given:
        raise unsupported(
            f"the kernel's argument {variable.name} is a variable; make it a parameter"
        )


def _initializer(out: Output, value: Value, variable: Variable) -> int:
    type = memory_type(out, variable.type, variable.space)
    if variable.mode == modes.SHARED and value is out.shader.zero(value.type):
        return null_id(out, type)  # the only initializer that Vulkan allows there
    return constant_id(out, value, type)


def _access_left_by_members(out: Output, variable: Variable) -> int:
    """wgpu refuses Coherent on a variable. On each member of its block, that means the same."""
    block = without_arrays(variable.type)
    if not (out.is_foreign and variable.access & modes.COHERENT and block.kind == STRUCT):
        return variable.access
    if block not in out.coherent_blocks:
        out.coherent_blocks.add(block)
        for index, member in enumerate(block.members):
            decorate_access(out, type_id(out, block), modes.COHERENT & ~member.access, index)
    return variable.access & ~modes.COHERENT


def _takes_access(variable: Variable) -> bool:
    shape = without_arrays(variable.type).shape
    return variable.mode == modes.SSBO or (shape is not None and shape.sampled == 2)


def _decorations(out: Output, variable: Variable) -> tuple[Decoration, ...]:
    found = variable.decorations
    if out.is_foreign:
        found = tuple([d for d in found if d.name != "MesaLocation"])  # a driver's own numbering
    if out.is_kernel:
        return found
    if out.is_foreign and variable.mode == modes.SSBO and not variable.access & modes.RESTRICT:
        others = [d for d in found if d not in (DECLARED_ALIASED, DECLARED_RESTRICT)]
        return (*others, DECLARED_ALIASED)
    if out.is_foreign and _must_be_flat(out, variable) and _FLAT not in found:
        return found + (_FLAT,)
    if without_arrays(variable.type).space.modes == modes.GLOBAL:
        return (
            found if any(d in _POINTER_ALIASING for d in found) else found + _POINTER_ALIASING[:1]
        )
    return found


def _must_be_flat(out: Output, variable: Variable) -> bool:
    type = without_arrays(variable.type)
    if not variable.mode & (modes.SHADER_IN | modes.SYSTEM) or type.kind != VECTOR:
        return False
    if type.base == types.BOOL or (type.base == types.FLOAT and type.bit_size < 64):
        return False
    return out.stages_using.get(variable, out.stages) <= {"fragment"}


def _infer(out: Output, variable: Variable) -> None:
    mode, inner = variable.mode, without_arrays(variable.type)
    what = f"{modes.mask_text(mode, modes.MODE_NAMES)} variable {variable.name}".rstrip()
    if mode & modes.BLOCK_MODES and not (inner.is_block and layout_of(inner).is_explicit):
        raise unsupported(
            f"{what} is not a block with offsets and strides"
            + (": give the dump its types with --types-from" if inner.is_open else "")
        )
    if mode == modes.IMAGE or (mode == modes.UNIFORM and not inner.is_handle):
        raise unsupported(f"{what} is neither in a block nor a handle of mode uniform")
    if mode & _RESOURCE_MODES and variable.binding < 0:
        raise unsupported(f"{what} has no binding")
    if mode & _RESOURCE_MODES and variable.descriptor_set < 0:
        raise unsupported(
            f"{what} has no descriptor set. A Mesa dump shows none: give its module, or NIR text "
            "that declares the variable, with --types-from"
        )
    is_placed = variable.location >= 0 or variable.builtin != "" or inner.kind == STRUCT
    if mode & INTERFACE_MODES and not is_placed:
        raise unsupported(f"{what} has neither a location nor a built-in")
    if mode & _RESOURCE_MODES and variable.type.length == types.UNSIZED:
        out.need("RuntimeDescriptorArray")
    if mode & (modes.BLOCK_MODES | INTERFACE_MODES):
        for size in sorted({leaf.bit_size for leaf in layout_of(inner).leaf_types}):
            if (mode, size) in _SMALL_STORAGE:
                out.need(_SMALL_STORAGE[mode, size])
            elif size == 1 and mode & modes.BLOCK_MODES:
                raise unsupported(f"{what} holds a bool")
