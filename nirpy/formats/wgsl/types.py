"""WGSL's types, with their sizes and alignments. Equal types are one object."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from nirpy.ir.layout import round_up

if TYPE_CHECKING:
    from nirpy.formats.wgsl.tree import Expr, Port

VOID: Final = 0
SCALAR: Final = 1
VECTOR: Final = 2
MATRIX: Final = 3
ARRAY: Final = 4
STRUCT: Final = 5
ATOMIC: Final = 6
POINTER: Final = 7
REFERENCE: Final = 8
TEXTURE: Final = 9
SAMPLER: Final = 10
BUFFER: Final = 11
LANE_KINDS: Final = (SCALAR, VECTOR)
NUMERIC_KINDS: Final = (*LANE_KINDS, MATRIX)

# Properties that a composite has only if all its parts do.
CONSTRUCTIBLE: Final = 1
HOST_SHAREABLE: Final = 2
FIXED_SIZE: Final = 4  # known when the shader is compiled
PLAIN: Final = 8  # may be a member or an element
WITHOUT_ATOMICS: Final = 16
VIEWABLE: Final = PLAIN | HOST_SHAREABLE | WITHOUT_ATOMICS
_NUMERIC: Final = 31


@final
class Field:
    def __init__(self, name: str, type: Type, at: int = 0) -> None:
        self.name = name
        self.type = type
        self.at = at
        self.offset = 0
        self.port: Port | None = None


@final
class Type:
    def __init__(self, kind: int, name: str, element: Type | None = None) -> None:
        self.kind = kind
        self.name = name
        self.traits = 0
        self.size = 0
        self.align = 1
        self.depth: int = 0 if element is None else element.depth + 1
        self.holds_f16: bool = name == "f16" or (element is not None and element.holds_f16)
        # Lanes, columns, elements or a buffer's bytes; 0 if the host or `count_override` sets it.
        self.count = 1
        self.count_override: Expr | None = None
        self.element: Type = self if element is None else element
        # The scalar that automatic conversion changes; the type itself if there is none.
        self.scalar: Type = self
        self.letter = ""  # of a scalar, in the table of built-ins
        self.fields: list[Field] = []
        self.field_index: dict[str, int] = {}
        self.space = ""  # of a pointer or a reference
        self.access = ""  # of those, or of a storage texture
        self.family = ""  # a texture's name between `texture_` and `<`; `modf` or `frexp`
        self.format = ""

    def has(self, traits: int) -> bool:
        return self.traits & traits == traits

    @property
    def is_abstract(self) -> bool:
        return self.scalar is ABSTRACT_INT or self.scalar is ABSTRACT_FLOAT

    @property
    def is_handle(self) -> bool:
        return self.kind in (TEXTURE, SAMPLER)

    @property
    def is_runtime_array(self) -> bool:
        return self.kind == ARRAY and self.count == 0 and self.count_override is None

    @property
    def stride(self) -> int:
        return round_up(self.element.size, self.element.align)

    def part(self, index: int) -> Type:
        return self.fields[index].type if self.kind == STRUCT else self.element


def _scalar(name: str, letter: str, size: int) -> Type:
    made = Type(SCALAR, name)
    made.letter, made.size, made.align = letter, size, size
    made.traits = _NUMERIC & ~HOST_SHAREABLE if letter == "b" else _NUMERIC
    return made


NOTHING: Final = Type(VOID, "no value")
ABSTRACT_INT: Final = _scalar("abstract-int", "I", 4)  # sized as what they become by default
ABSTRACT_FLOAT: Final = _scalar("abstract-float", "F", 4)
BOOL: Final = _scalar("bool", "b", 4)
I32: Final = _scalar("i32", "i", 4)
U32: Final = _scalar("u32", "u", 4)
F32: Final = _scalar("f32", "f", 4)
F16: Final = _scalar("f16", "h", 2)
SCALARS: Final = {t.letter: t for t in (ABSTRACT_INT, ABSTRACT_FLOAT, BOOL, I32, U32, F32, F16)}
PLAIN_SAMPLER: Final = Type(SAMPLER, "sampler")
COMPARISON_SAMPLER: Final = Type(SAMPLER, "sampler_comparison")

# The letters of what each abstract scalar converts to, best first.
CONVERSIONS: Final = {"I": "iuFfh", "F": "fh"}


def _sequence(kind: int, name: str, element: Type, count: int) -> Type:
    made = Type(kind, name, element)
    made.count, made.scalar, made.traits = count, element.scalar, element.traits
    made.size, made.align = count * made.stride, element.align
    return made


def _all_shapes() -> dict[tuple[Type, int, int], Type]:
    shapes: dict[tuple[Type, int, int], Type] = {}
    for scalar in SCALARS.values():
        shapes[scalar, 1, 1] = scalar
        for rows in (2, 3, 4):
            column = _sequence(VECTOR, f"vec{rows}<{scalar.name}>", scalar, rows)
            column.align = scalar.size * (2 if rows == 2 else 4)
            shapes[scalar, 1, rows] = column
            for columns in (2, 3, 4):
                name = f"mat{columns}x{rows}<{scalar.name}>"
                shapes[scalar, columns, rows] = _sequence(MATRIX, name, column, columns)
    return shapes


_SHAPES: Final = _all_shapes()
_VECTORS: Final = {each: [_SHAPES[each, 1, n] for n in (1, 2, 3, 4)] for each in SCALARS.values()}


def vector(scalar: Type, lanes: int) -> Type:
    """With one lane, the scalar itself."""
    return _VECTORS[scalar][lanes - 1]


def matrix(scalar: Type, columns: int, rows: int) -> Type:
    return _SHAPES[scalar, columns, rows]


def is_float(scalar: Type) -> bool:
    return scalar is F32 or scalar is ABSTRACT_FLOAT or scalar is F16


def is_integer(scalar: Type) -> bool:
    return scalar is I32 or scalar is U32 or scalar is ABSTRACT_INT


def converts(scalar: Type, to: Type) -> bool:
    return scalar is to or (to.kind == SCALAR and to.letter in CONVERSIONS.get(scalar.letter, ""))


def common_scalar(one: Type, other: Type) -> Type | None:
    if converts(one, other):
        return other
    return one if converts(other, one) else None


def concrete_scalar(scalar: Type) -> Type:
    return I32 if scalar is ABSTRACT_INT else F32 if scalar is ABSTRACT_FLOAT else scalar


def new_struct(name: str) -> Type:
    made = Type(STRUCT, name)
    made.traits, made.count = _NUMERIC, 0
    return made


def add_field(owner: Type, field: Field, align: int, size: int) -> None:
    """The owner's size lacks its tail padding until `finish_struct`."""
    field.offset = round_up(owner.size, align)
    owner.field_index[field.name] = owner.count
    owner.fields.append(field)
    owner.count += 1
    owner.size, owner.align = field.offset + size, max(owner.align, align)
    owner.traits &= field.type.traits
    owner.holds_f16 = owner.holds_f16 or field.type.holds_f16
    owner.depth = max(owner.depth, field.type.depth + 1)


def finish_struct(owner: Type) -> None:
    owner.size = round_up(owner.size, owner.align)


@final
class TypeTable:
    """Interns the derived types of one module."""

    def __init__(self) -> None:
        self.made: dict[object, Type] = {}

    def array(self, element: Type, count: int) -> Type:
        found = self.made.get((element, count))
        if found is None:
            name = f"array<{element.name}, {count}>" if count else f"array<{element.name}>"
            found = self.made[element, count] = _sequence(ARRAY, name, element, count)
            if count == 0:
                found.traits &= ~(CONSTRUCTIBLE | FIXED_SIZE)
                found.size = found.stride
        return found

    def override_array(self, element: Type, count: Expr) -> Type:
        """Two such arrays are one type only if the same name gives their length."""
        symbol = count.symbol
        name = f"array<{element.name}, {'...' if symbol is None else symbol.name}>"
        made = _sequence(ARRAY, name, element, 0)
        made.count_override, made.size = count, made.stride
        made.traits &= WITHOUT_ATOMICS
        return self.made.setdefault((element, symbol or count), made)

    def buffer(self, size: int, override: Expr | None = None) -> Type:
        """Of `size` bytes, or of as many as `override` says. With neither it is runtime-sized."""
        symbol = None if override is None else override.symbol
        spelled = size if override is None else "..." if symbol is None else symbol.name
        made = Type(BUFFER, f"buffer<{spelled}>" if spelled else "buffer")
        made.count, made.size, made.count_override = size, size, override
        made.traits = WITHOUT_ATOMICS
        return self.made.setdefault(("buffer", symbol or override or size), made)

    def atomic(self, scalar: Type) -> Type:
        made = Type(ATOMIC, f"atomic<{scalar.name}>", scalar)
        made.size = made.align = scalar.size
        made.traits = HOST_SHAREABLE | FIXED_SIZE | PLAIN
        return self.made.setdefault(made.name, made)

    def view(self, kind: int, space: str, stored: Type, access: str) -> Type:
        """A pointer or a reference."""
        key = (kind, space, stored, access)
        found = self.made.get(key)
        if found is None:
            word = "ptr" if kind == POINTER else "ref"
            tail = f", {access}" if space == "storage" else ""
            found = self.made[key] = Type(kind, f"{word}<{space}, {stored.name}{tail}>", stored)
            found.space, found.access = space, access
        return found

    def texture(self, family: str, texel: Type, format: str = "", access: str = "") -> Type:
        arguments = f"<{format}, {access}>" if format else f"<{texel.name}>"
        if family.startswith("depth") or family == "external":
            arguments = ""
        made = Type(TEXTURE, f"texture_{family}{arguments}", texel)
        made.family, made.format, made.access = family, format, access
        return self.made.setdefault(made.name, made)

    def result_struct(self, family: str, first: Type) -> Type:
        """What `modf`, `frexp` or `atomicCompareExchangeWeak` returns."""
        found = self.made.get((family, first))
        if found is not None:
            return found
        if family == "modf":
            fields = [Field("fract", first), Field("whole", first)]
        elif family == "frexp":
            exponent = vector(ABSTRACT_INT if first.is_abstract else I32, first.count)
            fields = [Field("fract", first), Field("exp", exponent)]
        else:
            fields = [Field("old_value", first), Field("exchanged", BOOL)]
        shape = f"vec{first.count}_" if first.kind == VECTOR else ""
        made = new_struct(f"{family}_result_{shape}{first.scalar.name}")
        for field in fields:
            add_field(made, field, field.type.align, field.type.size)
        finish_struct(made)
        made.family, made.scalar = family, first.scalar
        self.made[family, first] = made
        return made

    def with_scalar(self, type: Type, scalar: Type) -> Type:
        """The type of the same shape over another scalar."""
        if type.scalar is scalar:
            return type
        if type.kind == MATRIX:
            return matrix(scalar, type.count, type.element.count)
        if type.kind == ARRAY:
            return self.array(self.with_scalar(type.element, scalar), type.count)
        if type.kind == STRUCT:
            return self.result_struct(type.family, vector(scalar, type.part(0).count))
        return vector(scalar, type.count)
