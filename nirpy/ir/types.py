"""Types. Structs and opaque types are nominal; all others are interned, so `is` compares them.

A derived type is cached on the type that it derives from, and is freed with it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from nirpy.arguments import Mistaken, whole_number, wrong
from nirpy.errors import LimitError
from nirpy.limits import MAX_ARRAY_LENGTH, MAX_TYPE_DEPTH

if TYPE_CHECKING:
    from nirpy.ir.layout import Layout
    from nirpy.ir.values import Declaration, Decoration, Operand
    from nirpy.machine import Small

# Kinds.
VOID: Final = 0
VECTOR: Final = 1  # scalars are vectors of one component
POINTER: Final = 2
MATRIX: Final = 3
ARRAY: Final = 4
STRUCT: Final = 5
TEXTURE: Final = 6  # any image without a sampler, storage images included
SAMPLER: Final = 7
SAMPLED_TEXTURE: Final = 8
OPAQUE: Final = 9

# Scalar kinds. On a value, the choice among the last three is only a hint for writers.
BOOL: Final = 0
UINT: Final = 1
INT: Final = 2
FLOAT: Final = 3

VECTOR_WIDTHS: Final = (1, 2, 3, 4, 5, 8, 16)  # Mesa uses 5 for sparse texture results
UNSIZED: Final = -1
NO_OFFSET: Final = -1


@final
class Space:
    """Where a pointer points, and the shape of its address. Get one from `space`."""

    def __init__(self, modes: int, bit_size: int, components: int, storage: str) -> None:
        self.modes: Small = modes
        self.bit_size = bit_size
        self.components = components
        # The SPIR-V storage class, where the modes do not imply it.
        self.storage = storage


@final
class Member:
    def __init__(
        self,
        name: str | Mistaken,
        type: Type | Mistaken,
        offset: int = NO_OFFSET,
        access: int = 0,
        decorations: tuple[Decoration, ...] = (),
    ) -> None:
        if not isinstance(name, str):
            raise wrong("the first argument of Member", "a name", name)
        self.name: str = name
        self.type: Type = checked(type, "the type of a member")
        self.offset = offset
        self.access = access
        self.decorations = decorations

    def __repr__(self) -> str:
        place = "" if self.offset == NO_OFFSET else f" at offset {self.offset}"
        return f"<Member {self.type!r} {self.name}{place}>"


@final
class TextureShape:
    """The fields of SPIR-V's OpTypeImage, with its enumerants by name."""

    def __init__(
        self,
        dim: str,
        depth: int = 0,
        arrayed: bool = False,
        multisampled: bool = False,
        sampled: int = 1,
        format: str = "Unknown",
        access: str = "",
    ) -> None:
        self.dim = dim  # 1D, 2D, 3D, Cube, Rect, Buffer, SubpassData
        self.depth = depth  # 0 no, 1 yes, 2 not said
        self.arrayed = arrayed
        self.multisampled = multisampled
        self.sampled = sampled  # 1 sampled, 2 storage, 0 not said
        self.format = format
        self.access = access  # kernels only: ReadOnly, WriteOnly, ReadWrite


@final
class Type:
    """Any type. Build one with the functions below, never directly."""

    def __init__(self, kind: int, element: Type | None = None) -> None:
        self.kind: Small = kind
        # Vectors and pointers have a shape; other types have 0 components.
        self.base: Small = UINT
        self.bit_size = 0
        self.components = 0
        # Array elements or matrix columns. `length_spec` makes `length` a mere default.
        self.length = 0
        self.length_spec: Declaration | None = None
        # Explicit stride in bytes, or 0: between elements, matrix columns (rows if row major),
        # the lanes of a row-major column, or the objects that a pointer steps over.
        self.stride = 0
        self.row_major = False
        self.name = ""
        self.members: list[Member] = []
        self.packed = False
        self.is_block = False
        # A struct from a Mesa dump: it may have more members, in any order.
        self.is_open = False
        self.space = NO_SPACE
        self.shape: TextureShape | None = None
        self.operands: tuple[Operand, ...] = ()
        self.decorations: tuple[Decoration, ...] = ()
        self.depth: int = 0 if element is None or kind == POINTER else element.depth + 1
        self.label_number = 0  # kept by the printer, so that dumps of one shader diff well
        self.cached_layout: Layout | None = None
        self.derived: dict[object, Type] = {}
        # The lane, column, element, pointee or texel type; the type itself if it has none.
        self.element: Type = self if element is None else element
        # The type of a value loaded from here: matrix and vector strides are left behind.
        self.value: Type = self

    @property
    def is_aggregate(self) -> bool:
        return self.kind in (MATRIX, ARRAY, STRUCT)

    @property
    def is_float(self) -> bool:
        """Is this a scalar or a vector of floats? The next two ask likewise."""
        return self.kind == VECTOR and self.base == FLOAT

    @property
    def is_integer(self) -> bool:
        return self.kind == VECTOR and self.base in (INT, UINT)

    @property
    def is_bool(self) -> bool:
        return self.kind == VECTOR and self.base == BOOL

    @property
    def is_handle(self) -> bool:
        return self.kind in (TEXTURE, SAMPLER, SAMPLED_TEXTURE, OPAQUE)

    @property
    def part_count(self) -> int:
        """How many members, elements, columns or lanes there are."""
        if self.kind == STRUCT:
            return len(self.members)
        return self.components if self.kind == VECTOR else self.length

    def part(self, index: int) -> Type:
        return self.members[index].type if self.kind == STRUCT else self.element

    def __repr__(self) -> str:
        """A short spelling for messages."""
        if self.kind == VECTOR:
            name = ("bool", "uint", "int", "float")[self.base]
            name += "" if self.bit_size in (1, 32) else str(self.bit_size)
            return name if self.components == 1 else f"{name}x{self.components}"
        if self.kind == POINTER:
            return f"{self.element!r}*"
        if self.kind in (MATRIX, ARRAY):
            return f"{self.element!r}[{'' if self.length == UNSIZED else self.length}]"
        shape = self.shape
        if shape is not None:
            kind = "image" if shape.sampled == 2 else "texture"
            kind = "sampler" if self.kind == SAMPLED_TEXTURE else kind
            return f"{kind}{shape.dim}{'Array' if shape.arrayed else ''}"
        kinds = {VOID: "void", STRUCT: "struct", SAMPLER: "sampler"}
        return self.name or kinds.get(self.kind, "texture")


NO_SPACE: Final = Space(0, 32, 1, "")
_SPACES: Final[dict[tuple[int, int, int, str], Space]] = {}


def space(modes: int, bit_size: int = 32, components: int = 1, storage: str = "") -> Space:
    key = (modes, bit_size, components, storage)
    return _SPACES.get(key) or _SPACES.setdefault(key, Space(modes, bit_size, components, storage))


def _vector_key(base: int, bit_size: int, components: int) -> int:
    return (bit_size * 4 + base) * 32 + components


def _all_vectors() -> dict[int, Type]:
    vectors: dict[int, Type] = {}
    sizes = {BOOL: [1], UINT: [8, 16, 32, 64], INT: [8, 16, 32, 64], FLOAT: [16, 32, 64]}
    for base, bit_sizes in sizes.items():
        for bit_size in bit_sizes:
            for components in VECTOR_WIDTHS:
                made = Type(VECTOR, vectors.get(_vector_key(base, bit_size, 1)))
                made.base, made.bit_size, made.components = base, bit_size, components
                made.depth = 0
                vectors[_vector_key(base, bit_size, components)] = made
    return vectors


_VECTORS: Final = _all_vectors()


def vector(base: int, bit_size: int, components: int = 1) -> Type:
    found = _VECTORS.get(_vector_key(base, bit_size, components)) if components < 32 else None
    if found is None:
        raise LimitError(f"there is no vector of {components} components of {bit_size} bits")
    return found


def checked(type: Type | Mistaken, what: str) -> Type:
    if not isinstance(type, Type):
        raise wrong(what, "a type from nirpy.ir.types, such as U32", type)
    return type


def resized(like: Type | Mistaken, components: int | Mistaken) -> Type:
    """The vector with the lanes of `like` and another width."""
    lanes = checked(like, "the first argument of resized")
    count = components if isinstance(components, int) else whole_number(components, "a width")
    return vector(lanes.base, lanes.bit_size, count)


def strided_vector(plain: Type, stride: int) -> Type:
    """A column of a row-major matrix: its lanes lie `stride` bytes apart."""
    key = ("strided", stride)
    found = plain.derived.get(key)
    if found is None:
        made = Type(VECTOR, plain.element)
        made.base, made.bit_size, made.components = plain.base, plain.bit_size, plain.components
        made.stride, made.value = stride, plain
        found = plain.derived.setdefault(key, made)
    return found


def matrix(
    column: Type | Mistaken, columns: int | Mistaken, stride: int = 0, row_major: bool = False
) -> Type:
    column = checked(column, "the column of a matrix")
    if not isinstance(columns, int):
        columns = whole_number(columns, "the number of columns")
    key = ("matrix", columns, stride, row_major)
    found = column.derived.get(key)
    if found is None:
        made = Type(MATRIX, strided_vector(column, stride) if row_major and stride else column)
        made.length, made.stride, made.row_major = columns, stride, row_major
        if stride or row_major:
            made.value = matrix(column, columns)
        found = column.derived.setdefault(key, made)
    return found


def array(
    element: Type | Mistaken,
    length: int | Mistaken,
    stride: int = 0,
    length_spec: Declaration | None = None,
) -> Type:
    element = checked(element, "the element of an array")
    if not isinstance(length, int):
        if hasattr(length, "sized_arrays"):
            raise wrong("this length", "a number", length, "`ShaderBuilder.array` takes one")
        length = whole_number(length, "the length of an array", UNSIZED)
    cache = element.derived if length_spec is None else length_spec.sized_arrays
    key = (length, stride, element)
    found = cache.get(key)
    if found is None:
        if length > MAX_ARRAY_LENGTH:
            raise LimitError(f"an array of {length} elements is past the limit of 2^32")
        made = Type(ARRAY, element)
        _check_depth(made)
        made.length, made.stride, made.length_spec = length, stride, length_spec
        if element.value is not element:
            made.value = array(element.value, length, stride, length_spec)
        found = cache.setdefault(key, made)
    return found


def struct(name: str, members: list[Member] | Mistaken | None = None) -> Type:
    """A new struct. Set its flags and add its members before anything asks for its layout."""
    made = Type(STRUCT)
    made.name = name
    given: object = members
    if given is not None and not isinstance(given, (list, tuple)):
        raise wrong(f"the members of {name}", "a list of Member(name, type)", given)
    for member in given or []:
        if not isinstance(member, Member):
            raise wrong(f"a member of {name}", "a Member(name, type)", member)
        add_member(made, member)
    return made


def struct_like(old: Type, members: list[Member]) -> Type:
    """A new struct with the name, flags and decorations of `old`."""
    made = struct(old.name, members)
    made.packed, made.is_block, made.is_open = old.packed, old.is_block, old.is_open
    made.decorations = old.decorations
    return made


def add_member(owner: Type, member: Member) -> None:
    owner.members.append(member)
    owner.depth = max(owner.depth, member.type.depth + 1)
    _check_depth(owner)


def pointer(pointee: Type, where: Space, stride: int = 0) -> Type:
    key: object = (where, stride) if stride else where
    found = pointee.derived.get(key)
    if found is None:
        made = Type(POINTER, pointee)
        made.space, made.stride = where, stride
        made.bit_size, made.components = where.bit_size, where.components
        found = pointee.derived.setdefault(key, made)
    return found


def texture(texel: Type, shape: TextureShape) -> Type:
    """An image type; `texel` is a scalar, or void in kernels."""
    key = (shape.dim, shape.depth, shape.arrayed, shape.multisampled, shape.sampled)
    full_key = (key, shape.format, shape.access)
    found = texel.derived.get(full_key)
    if found is None:
        made = Type(TEXTURE, texel)
        made.shape = shape
        found = texel.derived.setdefault(full_key, made)
    return found


def sampled_texture(image: Type) -> Type:
    found = image.derived.get("sampled")
    if found is None:
        made = Type(SAMPLED_TEXTURE, image)
        made.shape = image.shape
        found = image.derived.setdefault("sampled", made)
    return found


def opaque(name: str, operands: tuple[Operand, ...] = ()) -> Type:
    """A new type that is carried without being understood, such as `OpTypeRayQueryKHR`."""
    made = Type(OPAQUE)
    made.name, made.operands = name, operands
    return made


def without_arrays(type: Type) -> Type:
    while type.kind == ARRAY:
        type = type.element
    return type


def compatible(left: Type, right: Type) -> bool:
    """May a value of one type stand where the other is expected? Hints do not count."""
    if left is right:
        return True
    if left.components:
        return left.components == right.components and left.bit_size == right.bit_size
    return left.value is right.value


def same_structure(left: Type, right: Type) -> bool:
    """Do the types differ in layout alone, so that one can be copied to the other by members?"""
    layout, compared = left.cached_layout, 0
    if layout is not None and right in layout.alike:
        return True
    pending = [(left, right)]
    seen: set[tuple[Type, Type]] = set()
    while pending:
        pair = pending.pop()
        one, other = pair
        if compatible(one, other) or pair in seen:
            continue
        seen.add(pair)
        if one.kind != other.kind or not one.is_aggregate or one.part_count != other.part_count:
            return False
        distinct = one.part_count if one.kind == STRUCT else 1
        pending.extend([(one.part(index), other.part(index)) for index in range(distinct)])
        compared += len(one.members)
    if compared > 16 and layout is not None and layout.is_whole and not right.is_open:
        layout.alike.add(right)
    return True


def _check_depth(made: Type) -> None:
    if made.depth > MAX_TYPE_DEPTH:
        raise LimitError(f"types nest deeper than the limit of {MAX_TYPE_DEPTH}")


VOID_TYPE: Final = Type(VOID)
SAMPLER_TYPE: Final = Type(SAMPLER)
B1: Final = vector(BOOL, 1)
U8: Final = vector(UINT, 8)
U16: Final = vector(UINT, 16)
U32: Final = vector(UINT, 32)
U64: Final = vector(UINT, 64)
I8: Final = vector(INT, 8)
I16: Final = vector(INT, 16)
I32: Final = vector(INT, 32)
I64: Final = vector(INT, 64)
F16: Final = vector(FLOAT, 16)
F32: Final = vector(FLOAT, 32)
F64: Final = vector(FLOAT, 64)


def part_type(type: Type, path: tuple[int, ...]) -> Type:
    for index in path:
        type = type.part(index)
    return type.value
