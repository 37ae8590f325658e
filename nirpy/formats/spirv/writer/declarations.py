"""Types, constants and decorations, each written when it is first asked for."""

from __future__ import annotations

from typing import Final

from nirpy.errors import LimitError
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.declared import spelled
from nirpy.formats.spirv.grammar import CORE, Row, extended_set, table
from nirpy.formats.spirv.meanings import ACCESS_DECORATIONS, FLAG_DECORATIONS, OPAQUE_TYPES
from nirpy.formats.spirv.writer.output import Output, enumerant, put, string_words, unsupported
from nirpy.formats.spirv.writer.storage import memory_type, storage_class
from nirpy.ir import modes, types
from nirpy.ir.layout import layout_of
from nirpy.ir.shader import Function
from nirpy.ir.types import ARRAY, MATRIX, POINTER, STRUCT, VECTOR, Type, without_arrays
from nirpy.ir.values import Const, Declaration, Decoration, Operand, Value, Variable
from nirpy.limits import MAX_TYPE_DEPTH

_MAX_NESTING: Final = MAX_TYPE_DEPTH + 32
_POINTER_NESTING: Final = 16  # past this, a pointer's struct is put off, to keep the stack short
_ARRAYED_IMAGES: Final = {"Cube": "CubeArray", "1D": "1D", "Buffer": "Buffer", "Rect": "Rect"}


def type_id(out: Output, type: Type) -> int:
    found = out.type_ids.get(type)
    if found is not None:
        return found
    _descend(out)
    if type.kind == STRUCT:
        found = _struct(out, type)
    elif type.kind == POINTER:
        found = _pointer(out, type)
    else:
        found = _plain_type(out, type)
    out.type_ids[type] = found
    while out.forward_pointers and out.nesting == 1:
        pointer = out.forward_pointers.pop()
        _finish_pointer(out, pointer, type_id(out, pointer.element), out.type_ids[pointer])
    out.nesting -= 1
    return found


def _descend(out: Output) -> None:
    out.nesting += 1
    if out.nesting > _MAX_NESTING:
        raise LimitError(f"types and constants nest deeper than the limit of {MAX_TYPE_DEPTH}")


def intern_type(out: Output, opcode: int, operands: list[int], stride: int = 0) -> int:
    key = (opcode, tuple(operands), stride)
    found = out.interned.get(key)
    if found is None:
        found = out.interned[key] = out.new_id()
        put(out.globals, opcode, [found] + operands)
        if stride:
            out.decorate(found, "ArrayStride", stride)
    return found


def _plain_type(out: Output, type: Type) -> int:
    kind = type.kind
    if kind == VECTOR:
        return _vector(out, type)
    if kind == types.VOID:
        return intern_type(out, Op.TypeVoid, [])
    if kind == types.SAMPLER:
        return intern_type(out, Op.TypeSampler, [])
    if kind == types.OPAQUE:
        return _opaque(out, type)
    element = type_id(out, type.element)
    if kind == MATRIX:
        return intern_type(out, Op.TypeMatrix, [element, type.length])
    if kind == types.TEXTURE:
        return _image(out, type, element)
    if kind != ARRAY:
        return intern_type(out, Op.TypeSampledImage, [element])
    stride = type.stride
    if stride and out.is_kernel and "Shader" not in out.capabilities:
        if stride != layout_of(type.element).size:
            raise unsupported(f"a kernel cannot give {type!r} a stride of {stride}")
        stride = 0
    if type.length_spec is not None:
        length = declaration_id(out, type.length_spec)
    elif type.length == types.UNSIZED:
        return intern_type(out, Op.TypeRuntimeArray, [element], stride)
    else:
        length = scalar_id(out, types.U64 if type.length >> 32 else types.U32, type.length)
    return intern_type(out, Op.TypeArray, [element, length], stride)


def _vector(out: Output, type: Type) -> int:
    count, size = type.components, type.bit_size
    if count > 1:
        if count > 4 and out.is_foreign:
            if count == 5 or not out.is_kernel:
                raise unsupported(f"there are no vectors of {count} components")
            out.need("Vector16")
        return intern_type(out, Op.TypeVector, [type_id(out, type.element), count])
    if type.base == types.BOOL:
        return intern_type(out, Op.TypeBool, [])
    if size == 64 or (size != 32 and out.is_foreign):
        out.need(f"{'Float' if type.base == types.FLOAT else 'Int'}{size}")
    if type.base == types.FLOAT:
        return intern_type(out, Op.TypeFloat, [size])
    return intern_type(out, Op.TypeInt, [size, int(type.base == types.INT and not out.is_kernel)])


def _image(out: Output, type: Type, texel: int) -> int:
    shape = type.shape
    assert shape is not None
    words = [texel, enumerant("Dim", shape.dim).number, shape.depth, int(shape.arrayed)]
    words += [int(shape.multisampled), shape.sampled]
    words.append(out.infer(enumerant("ImageFormat", shape.format)))
    if shape.access:
        words.append(enumerant("AccessQualifier", shape.access).number)
    if out.is_foreign:
        _infer_image(out, shape)
    return intern_type(out, Op.TypeImage, words)


def _infer_image(out: Output, shape: types.TextureShape) -> None:
    if shape.dim == "SubpassData":
        out.need("InputAttachment")
    elif shape.dim in _ARRAYED_IMAGES and (shape.arrayed or shape.dim != "Cube"):
        out.need(("Image" if shape.sampled == 2 else "Sampled") + _ARRAYED_IMAGES[shape.dim])
    elif shape.multisampled and shape.sampled == 2:
        out.need("StorageImageMultisample")
        if shape.arrayed:
            out.need("ImageMSArray")


def _opaque(out: Output, type: Type) -> int:
    names = [name for name, ours in OPAQUE_TYPES.items() if ours == type.name]
    row = CORE.named(names[0] if names else type.name)
    if row is None or not (names or type.name.startswith("OpType")):
        raise unsupported(f"there is no equivalent of the type {type!r}")
    words = encode(out, row.operands, type.operands, [])
    if not type.decorations:
        return intern_type(out, out.infer(row), words)
    id = out.new_id()
    put(out.globals, out.infer(row), [id] + words)
    decorate(out, id, type.decorations)
    return id


def _pointer(out: Output, type: Type) -> int:
    target = without_arrays(type.element)
    if target in out.open_types or _is_put_off(out, type):
        id = out.new_id()
        put(out.globals, Op.TypeForwardPointer, [id, storage_class(out, type.space)])
        out.forward_pointers.append(type)
        return id
    pointee = type_id(out, memory_type(out, type.element, type.space))
    found = out.type_ids.get(type)  # set if the pointee led back here
    if found is not None:
        return found
    words = [storage_class(out, type.space), pointee]
    return intern_type(out, Op.TypePointer, words, 0 if out.is_kernel else type.stride)


def _is_put_off(out: Output, type: Type) -> bool:
    if type.space.modes != modes.GLOBAL or type.element.kind != STRUCT:
        return False
    if out.nesting > _POINTER_NESTING and type.element not in out.type_ids:
        return True
    # spirv-val holds any other pointer to the limits on the storage-only types behind it.
    return out.has_storage_only_types


def _finish_pointer(out: Output, type: Type, pointee: int, id: int) -> None:
    words = [storage_class(out, type.space), pointee]
    stride = 0 if out.is_kernel else type.stride
    out.interned.setdefault((Op.TypePointer, tuple(words), stride), id)
    put(out.globals, Op.TypePointer, [id] + words)
    if stride:
        out.decorate(id, "ArrayStride", stride)


def _struct(out: Output, type: Type) -> int:
    if type.is_open:
        raise unsupported(
            f"the dump does not show all members of {type!r}: give them with --types-from"
        )
    out.open_types[type] = None
    words = [0]
    for member in type.members:
        words.append(type_id(out, member.type))
    del out.open_types[type]
    id = words[0] = out.new_id()
    put(out.globals, Op.TypeStruct, words)
    out.name(id, type.name)
    if type.is_block:
        out.decorate(id, "BufferBlock" if type in out.buffer_blocks else "Block")
    if type.packed and out.is_kernel:
        out.decorate(id, "CPacked")
    decorate(out, id, type.decorations)
    for index, member in enumerate(type.members):
        _describe_member(out, id, index, member)
    return id


def _describe_member(out: Output, id: int, index: int, member: types.Member) -> None:
    if member.name:
        put(out.names, Op.MemberName, [id, index] + string_words(member.name))
    if member.offset != types.NO_OFFSET and not (out.is_kernel and out.is_foreign):
        out.decorate(id, "Offset", member.offset, index)
    matrix = without_arrays(member.type)
    if matrix.kind == MATRIX and (matrix.stride or matrix.row_major):
        out.decorate(id, "RowMajor" if matrix.row_major else "ColMajor", -1, index)
        if matrix.stride:
            out.decorate(id, "MatrixStride", matrix.stride, index)
    decorate_access(out, id, member.access, index)
    decorate(out, id, member.decorations, index)


def scalar_id(out: Output, type: Type, bits: int) -> int:
    type_word = type_id(out, type)
    known = out.scalar_ids.setdefault(type_word, {})
    found = known.get(bits)
    if found is None:
        if type is types.I32 or type is types.U32:
            found = out.open_indices.pop(bits, 0) or out.new_id()
            out.index_ids.setdefault(bits, found)
        else:
            found = out.new_id()
        known[bits] = found
        if type.base == types.BOOL:
            put(out.globals, Op.ConstantTrue if bits else Op.ConstantFalse, [type_word, found])
        else:
            put(out.globals, Op.Constant, [type_word, found] + literal_words(out, type, bits))
    return found


def index_id(out: Output, number: int) -> int:
    """A 32-bit constant for an instruction that takes either signedness, shared if it can be."""
    found = out.index_ids.get(number)
    if found is None:
        found = out.index_ids[number] = out.open_indices[number] = out.new_id()
    return found


def close_indices(out: Output) -> None:
    type = types.I32 if types.I32 in out.type_ids else types.U32
    for number in list(out.open_indices):
        scalar_id(out, type, number)


def literal_words(out: Output, type: Type, bits: int) -> list[int]:
    size = type.bit_size
    if size == 64:
        return [bits & 0xFFFFFFFF, bits >> 32]
    if size < 32 and type.base == types.INT and not out.is_kernel and bits >> (size - 1):
        return [bits | 0xFFFFFFFF >> size << size]
    return [bits]


def lanes_id(out: Output, type: Type, lanes: tuple[int, ...]) -> int:
    if len(lanes) == 1:
        return scalar_id(out, type, lanes[0])
    if not any(bits != 0 for bits in lanes):
        return null_id(out, type)
    parts = [scalar_id(out, type.element, bits) for bits in lanes]
    return _intern_value(out, Op.ConstantComposite, type, parts)


def null_id(out: Output, type: Type) -> int:
    return _intern_value(out, Op.ConstantNull, type, [])


def _intern_value(out: Output, opcode: int, type: Type, operands: list[int]) -> int:
    type_word = type_id(out, type)
    key = (opcode, type_word, tuple(operands))
    found = out.interned.get(key)
    if found is None:
        found = out.interned[key] = out.new_id()
        put(out.globals, opcode, [type_word, found] + operands)
    return found


def constant_id(out: Output, value: Value, type: Type) -> int:
    """A Const or an Undef, as `type`: any that is compatible, or differs in layout alone."""
    if isinstance(value, Declaration):
        return declaration_id(out, value)
    if not isinstance(value, Const):
        return _intern_value(out, Op.Undef, type, [])
    if type.kind == VECTOR:
        return lanes_id(out, type, value.lanes)
    if any(value.lanes):
        raise unsupported("a pointer in a constant must be null")
    if not value.parts:
        return null_id(out, type)
    found = out.interned.get((value, type))
    if found is None:
        parts: list[int] = []
        for part in value.parts:
            parts.append(constant_id(out, part, type.part(len(parts))))
        found = out.interned[value, type] = _intern_value(out, Op.ConstantComposite, type, parts)
    return found


def declaration_id(out: Output, declaration: Declaration) -> int:
    found = out.value_ids.get(declaration)
    if found is not None:
        return found
    name, operands = spelled(declaration)
    if name == "address_of":
        return operand_id(out, operands[0] if operands else None)
    _descend(out)
    row = CORE.named(name)
    if row is None or not row.has_type or row.number == Op.ExtInst:
        raise unsupported(f"{declaration.op} cannot declare this value")
    first = operands[0] if operands else None
    if row.number == Op.SpecConstant and declaration.type.kind == VECTOR and isinstance(first, int):
        words = literal_words(out, declaration.type, first)
    elif row.number == Op.SpecConstantOp:
        inner = enumerant("Op", f"Op{first}")
        words = [inner.number] + encode(out, inner.operands, operands[1:], [])
    else:
        words = encode(out, row.operands, operands, [])
    type_word = type_id(out, declaration.type)
    id = out.value_ids[declaration] = out.new_id()
    put(out.globals, row.number, [type_word, id] + words)
    describe(out, id, declaration)
    out.nesting -= 1
    return id


def operand_id(out: Output, operand: Operand) -> int:
    if isinstance(operand, Value):
        return constant_id(out, operand, operand.type)
    if isinstance(operand, Type):
        return type_id(out, operand)
    if isinstance(operand, str):
        return out.string_id(operand)
    if isinstance(operand, Variable):
        found = out.variable_ids.get(operand)
        if found is None:
            found = out.variable_ids[operand] = out.new_id()
        return found
    if isinstance(operand, Function) and operand in out.function_ids:
        return out.function_ids[operand]
    raise unsupported(f"an id is needed in place of {operand!r}")


def encode(
    out: Output, shape: list[str], operands: tuple[Operand, ...], ids: list[int]
) -> list[int]:
    """The words of carried operands. Each None stands for the next of `ids`."""
    words: list[int] = []
    _encode_all(out, shape, operands, ids[::-1] if ids else ids, words)
    return words


def _encode_all(
    out: Output, shape: list[str], operands: tuple[Operand, ...], ids: list[int], words: list[int]
) -> None:
    if _encode(out, shape, operands, 0, ids, words) != len(operands):
        raise unsupported("a carried instruction or decoration has too many operands")


def _encode(
    out: Output,
    shape: list[str],
    operands: tuple[Operand, ...],
    at: int,
    ids: list[int],
    words: list[int],
) -> int:
    for token in shape:
        kind = token.rstrip("?*")
        if at >= len(operands) and kind == token:
            raise unsupported("a carried instruction or decoration has too few operands")
        while at < len(operands):
            parameters = _encode_one(out, kind, operands[at], ids, words)
            at = _encode(out, parameters, operands, at + 1, ids, words) if parameters else at + 1
            if not token.endswith("*"):
                break
    return at


def _encode_one(
    out: Output, kind: str, operand: Operand, ids: list[int], words: list[int]
) -> list[str]:
    """Returns the shape of the parameters that follow."""
    if kind == "i":
        words.append(ids.pop() if operand is None and ids else operand_id(out, operand))
    elif kind == "s" and isinstance(operand, str):
        words.extend(string_words(operand))
    elif kind != "n" and kind != "s" and not table(kind).is_mask:
        row = enumerant(kind, operand)
        words.append(out.infer(row))
        return row.operands
    elif kind != "s" and isinstance(operand, int) and 0 <= operand < 1 << 32:
        words.append(operand)
        if kind != "n":
            bits = [1 << shift for shift in range(operand.bit_length()) if operand >> shift & 1]
            return [token for bit in bits for token in table(kind).row(bit).operands]
    else:
        raise unsupported(f"{operand!r} is not a {'string' if kind == 's' else '32-bit number'}")
    return []


def extended_row(library: Operand, name: Operand) -> Row:
    row = extended_set(str(library)).named(str(name))
    if row is None:
        raise unsupported(f"{library} has no instruction {name}")
    return row


def decorate(out: Output, id: int, decorations: tuple[Decoration, ...], member: int = -1) -> None:
    for decoration in decorations:
        row = enumerant("Decoration", decoration.name)
        words = [id, out.infer(row)] if member < 0 else [id, member, out.infer(row)]
        _encode_all(out, row.operands, decoration.operands, [], words)
        opcode = Op.Decorate if member < 0 else Op.MemberDecorate
        if any(token == "i" for token in row.operands):
            opcode = Op.DecorateId if member < 0 else Op.MemberDecorateIdEXT
        elif row.takes_one_string and not decoration.name.endswith(("INTEL", "ALTERA")):
            opcode = Op.DecorateString if member < 0 else Op.MemberDecorateString
        put(out.annotations, opcode, words)


def decorate_access(out: Output, id: int, access: int, member: int = -1) -> None:
    if access & ~modes.RESTRICT:
        for name, bit in ACCESS_DECORATIONS.items():
            if access & bit:
                out.decorate(id, name, -1, member)


def decorate_flags(out: Output, id: int, flags: int) -> None:
    if out.is_foreign:
        flags &= ~(modes.NO_SIGNED_WRAP | modes.NO_UNSIGNED_WRAP)
    if out.is_kernel:
        flags &= ~modes.EXACT
    if flags & ~modes.IN_BOUNDS:
        for name, bit in FLAG_DECORATIONS.items():
            if flags & bit:
                out.decorate(id, name)


def describe(out: Output, id: int, value: Value) -> None:
    out.name(id, value.name)
    decorate_flags(out, id, value.flags)
    decorate(out, id, value.decorations)
