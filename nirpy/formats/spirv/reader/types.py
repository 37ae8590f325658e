"""Type declarations. One that the IR has no model for becomes an opaque type."""

from __future__ import annotations

from typing import Final

from nirpy.errors import LimitError
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.grammar import CORE, table
from nirpy.formats.spirv.meanings import (
    ACCESS_DECORATIONS,
    KERNEL_STORAGE,
    NAMED_STORAGE,
    OPAQUE_TYPES,
    SHADER_STORAGE,
)
from nirpy.formats.spirv.reader.module import NO_SPANS, Module
from nirpy.ir import modes, types
from nirpy.ir.types import MATRIX, STRUCT, VECTOR, VOID, Member, Space, Type, without_arrays
from nirpy.ir.values import Declaration, Decoration
from nirpy.limits import MAX_TYPE_DEPTH

_UNIFORM_STORAGE: Final = 2
_WIDTHS: Final = (2, 3, 4, 8, 16)


def read_type(module: Module, opcode: int, at: int, end: int) -> None:
    id = module.words[at + 1]
    if opcode == Op.TypeStruct:
        module.types[id] = _struct(module, id, at, end)
    elif id not in module.types:  # a forward pointer may have called for it already
        module.types[id] = _modelled(module, opcode, at, end) or _opaque(module, opcode, at, end)


def _modelled(module: Module, opcode: int, at: int, end: int) -> Type | None:
    words = module.words
    if opcode == Op.TypePointer:
        pointee = module.type(words[at + 3])
        stride = max(_array_stride(module, words[at + 1]), 0)
        return types.pointer(pointee, _space(module, words[at + 2], pointee), stride)
    if opcode == Op.TypeVector:
        lane, count = module.type(words[at + 2]), words[at + 3]
        is_scalar = lane.kind == VECTOR and lane.components == 1
        return types.resized(lane, count) if is_scalar and count in _WIDTHS else None
    if opcode == Op.TypeInt:
        size = words[at + 2]
        module.has_wide_integers |= size > 32
        base = types.INT if words[at + 3] else types.UINT
        return types.vector(base, size) if size in (8, 16, 32, 64) else None
    if opcode == Op.TypeFloat:
        size = words[at + 2]
        return types.vector(types.FLOAT, size) if size in (16, 32, 64) and end == at + 3 else None
    if opcode == Op.TypeVoid:
        return types.VOID_TYPE
    if opcode == Op.TypeBool:
        return types.B1
    if opcode == Op.TypeArray or opcode == Op.TypeRuntimeArray:
        return _array(module, opcode, at)
    if opcode == Op.TypeMatrix:
        column, count = module.type(words[at + 2]), words[at + 3]
        is_vector = column.kind == VECTOR and column.components > 1
        return types.matrix(column, count) if is_vector and 2 <= count <= 4 else None
    if opcode == Op.TypeImage:
        return _image(module, at, end)
    if opcode == Op.TypeSampledImage:
        image = module.type(words[at + 2])
        return types.sampled_texture(image) if image.kind == types.TEXTURE else None
    return types.SAMPLER_TYPE if opcode == Op.TypeSampler else None


def _opaque(module: Module, opcode: int, at: int, end: int) -> Type:
    row, id = CORE.row(opcode), module.words[at + 1]
    operands = module.operands(row.operands, at + 2, end)
    made = types.opaque(OPAQUE_TYPES.get(row.name, row.name), tuple(operands))
    made.depth = 1 + max([0] + [part.depth for part in operands if isinstance(part, Type)])
    if made.depth > MAX_TYPE_DEPTH:
        raise LimitError(f"types nest deeper than the limit of {MAX_TYPE_DEPTH}")
    spans = module.decorations.get(id, NO_SPANS)
    made.decorations = tuple([module.decoration(start, stop) for start, stop in spans])
    return made


def _array_stride(module: Module, id: int) -> int:
    """The stride, 0 for none, or -1 if it is not a literal."""
    for start, end in module.decorations.get(id, NO_SPANS):
        name = module.decoration_name(start)
        if name == "ArrayStride":
            return module.decoration_number(start, end)
        if name == "ArrayStrideIdEXT":
            return -1
    return 0


def _array(module: Module, opcode: int, at: int) -> Type | None:
    words = module.words
    element, stride = _storable(module, words[at + 2]), _array_stride(module, words[at + 1])
    if stride < 0:
        return None
    if opcode == Op.TypeRuntimeArray:
        return types.array(element, types.UNSIZED, stride)
    spec = module.values.get(words[at + 3])
    if isinstance(spec, Declaration):
        default = spec.operands[0] if spec.op == "spec_constant" else 1
        return types.array(element, default if isinstance(default, int) else 1, stride, spec)
    length = module.constant_bits(words[at + 3])
    if length <= 0:
        raise module.error("an array's length must be a positive constant")
    return types.array(element, length, stride)


def _storable(module: Module, id: int) -> Type:
    type = module.type(id)
    if type.kind == types.VOID:
        raise module.error("void cannot be part of another type")
    return type


def _image(module: Module, at: int, end: int) -> Type | None:
    words = module.words
    texel = module.type(words[at + 2])
    if texel.kind not in (VOID, VECTOR) or texel.components > 1:
        return None
    shape = types.TextureShape(
        table("Dim").row(words[at + 3]).name,
        words[at + 4],
        words[at + 5] != 0,
        words[at + 6] != 0,
        words[at + 7],
        table("ImageFormat").row(words[at + 8]).name,
        table("AccessQualifier").row(words[at + 9]).name if end > at + 9 else "",
    )
    return types.texture(texel, shape)


def _space(module: Module, storage: int, pointee: Type) -> Space:
    if storage == _UNIFORM_STORAGE and module.has_buffer_blocks:
        block = without_arrays(pointee)
        if block in module.buffer_blocks:
            return types.space(modes.SSBO, storage="Uniform")
        if not block.is_block:
            return types.space(modes.UBO | modes.SSBO, storage="Uniform")
    found = module.spaces.get(storage)
    if found is None:
        name = table("StorageClass").row(storage).name
        bits = 64 if name == "PhysicalStorageBuffer" else module.shader.target.pointer_bits
        mode = (KERNEL_STORAGE if module.is_kernel else SHADER_STORAGE).get(name, 0)
        found = types.space(
            mode or NAMED_STORAGE.get(name, modes.OTHER), bits, 1, "" if mode else name
        )
        module.spaces[storage] = found
    return found


def _struct(module: Module, id: int, at: int, end: int) -> Type:
    made = module.types.get(id)
    if made is None:
        made = types.struct("")
    elif made not in module.unfinished_structs:
        raise module.error(f"%{id} is defined twice")
    made.name = module.names.get(id, "")
    for start, stop in module.decorations.get(id, NO_SPANS):
        name = module.decoration_name(start)
        if name == "Block" or name == "BufferBlock":
            made.is_block = True
            if name == "BufferBlock":
                module.buffer_blocks.add(made)
        elif name == "CPacked":
            made.packed = True
        else:
            made.decorations += (module.decoration(start, stop),)
    names, decorations = module.member_names.get(id), module.member_decorations.get(id)
    for index in range(end - at - 2):
        member = Member("", _storable(module, module.words[at + 2 + index]))
        if module.unfinished_structs and without_arrays(member.type) in module.unfinished_structs:
            raise module.error("a struct contains itself, or one that is defined later")
        if names is not None:
            member.name = names.get(index, "")
        if decorations is not None:
            _decorate_member(module, member, decorations.get(index, NO_SPANS))
        types.add_member(made, member)
    module.unfinished_structs.discard(made)
    return made


def _decorate_member(module: Module, member: Member, spans: list[tuple[int, int]]) -> None:
    stride, row_major = 0, False
    for start, end in spans:
        name = module.decoration_name(start)
        if name == "Offset":
            member.offset = module.decoration_number(start, end)
        elif name == "MatrixStride":
            stride = module.decoration_number(start, end)
        elif name == "RowMajor":
            row_major = True
        elif name in ACCESS_DECORATIONS:
            member.access |= ACCESS_DECORATIONS[name]
        elif name != "ColMajor":
            member.decorations += (module.decoration(start, end),)
    if stride or row_major:
        if without_arrays(member.type).kind == MATRIX:
            member.type = _laid_out(member.type, stride, row_major)
        elif without_arrays(member.type).kind == types.OPAQUE:
            order = Decoration("RowMajor" if row_major else "ColMajor")
            member.decorations += (Decoration("MatrixStride", (stride,)), order)


def _laid_out(type: Type, stride: int, row_major: bool) -> Type:
    if type.kind == MATRIX:
        return types.matrix(type.element, type.length, stride, row_major)
    element = _laid_out(type.element, stride, row_major)
    return types.array(element, type.length, type.stride, type.length_spec)


def read_forward_pointer(module: Module, id: int, places: dict[int, int], depth: int = 0) -> None:
    """Make a type ahead of its declaration. A struct on the way gets its members later."""
    if id in module.types:
        return
    at = places.get(id)
    if at is None or depth > MAX_TYPE_DEPTH:
        raise module.error(f"%{id} is never declared as a type, or is declared as part of itself")
    words = module.words
    opcode, end = words[at] & 0xFFFF, at + (words[at] >> 16)
    if opcode == Op.TypeStruct:
        module.types[id] = Type(STRUCT)
        module.unfinished_structs.add(module.types[id])
        return
    if opcode == Op.TypePointer:
        read_forward_pointer(module, words[at + 3], places, depth + 1)
    elif opcode in (Op.TypeArray, Op.TypeRuntimeArray, Op.TypeVector, Op.TypeMatrix):
        read_forward_pointer(module, words[at + 2], places, depth + 1)
    read_type(module, opcode, at, end)
