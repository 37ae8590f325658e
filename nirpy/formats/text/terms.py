"""Reads the terms that lines are made of: types, constants, operands and attributes."""

from __future__ import annotations

import math
from typing import Final, final

from nirpy.errors import LimitError
from nirpy.formats.text.defaults import FLAG_NAMES
from nirpy.formats.text.tokens import Cursor, parse_integer
from nirpy.formats.text.type_names import SIZES, builtin_type
from nirpy.ir import types
from nirpy.ir.modes import ACCESS_NAMES, MODE_NAMES, MODES_BY_NAME, SHADER_TEMP
from nirpy.ir.numbers import float_to_bits
from nirpy.ir.ops.alu import AluOp
from nirpy.ir.ops.intrinsics import IntrinsicOp
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import Space, TextureShape, Type
from nirpy.ir.values import Declaration, Decoration, Operand, Param, Value, Variable
from nirpy.limits import MAX_TYPE_DEPTH

_ACCESS_BY_NAME: Final = {name: bit for bit, name in ACCESS_NAMES.items()}
_NAMED_NUMBERS: Final = ("true", "false", "inf", "nan")


def is_literal(token: str) -> bool:
    return bool(token) and (token[0] in "0123456789-+" or token in _NAMED_NUMBERS) and token != "->"


def is_float_literal(token: str) -> bool:
    return is_literal(token) and parse_integer(token) is None and token not in ("true", "false")


@final
class Attributes:
    def __init__(self) -> None:
        self.name = ""
        self.flags = 0
        self.decorations: tuple[Decoration, ...] = ()


@final
class Terms:
    """Holds what the labels of one shader stand for."""

    def __init__(self, cursor: Cursor, is_dump: bool) -> None:
        self.cursor = cursor
        self.is_dump = is_dump
        self.shader = Shader()
        self.types: dict[str, Type] = {}
        self.open_structs: dict[str, Type] = {}  # which several dumps may share
        self.members: dict[Type, dict[str, int]] = {}  # of each struct whose definition is read
        self.declarations: dict[str, Declaration] = {}
        self.functions: dict[str, Function] = {}
        self.intrinsics: dict[str, IntrinsicOp] = {}
        self.alu_ops: dict[str, AluOp] = {}
        self.globals: dict[str, Variable] = {}
        self.locals: dict[str, Variable] = {}
        self.all_locals: dict[str, Variable] = {}
        self.awaited: dict[str, tuple[Variable, int]] = {}  # mentioned on a row, not yet declared
        # Sizes that the text may leave to the first use.
        self.unsized_variables: set[Variable] = set()
        self.unsized_params: set[Param] = set()
        self.depth = 0

    def _descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_TYPE_DEPTH + 1:
            raise LimitError(f"terms nest deeper than the limit of {MAX_TYPE_DEPTH}")

    # Types

    def size(self) -> Type:
        size = SIZES.get(self.cursor.token)
        if size is None:
            raise self.cursor.expected("a size such as `32` or `32x4`")
        self.cursor.take()
        return size

    def size_or_type(self) -> Type:
        return self.size() if self.cursor.token[:1].isdigit() else self.type()

    def type(self) -> Type:
        cursor = self.cursor
        label = cursor.take("a type")
        type = self.types.get(label) or self._first_mention(label)
        if cursor.token == "<":
            self._descend()
            cursor.take()
            type = self._pointer() if label == "ptr" else self._texture(type)
            self.depth -= 1
        return self._arrays(type) if cursor.token == "[" else type

    def _first_mention(self, label: str) -> Type:
        if label == "ptr" and self.cursor.token == "<":
            return types.VOID_TYPE
        type = builtin_type(label)
        if type is None:
            if not self.is_dump:
                raise self.cursor.rejected(f"there is no type `{label[:60]}`")
            type = types.struct(self.cursor.name_in(label))
            type.is_open = True
            if '"#0' not in label:  # such a view of a nameless struct is known to one dump only
                type = self.open_structs.setdefault(label, type)
        self.types[label] = type
        return type

    def _arrays(self, element: Type) -> Type:
        cursor = self.cursor
        sizes: list[tuple[int, int, Declaration | None]] = []
        while cursor.accept("["):
            length, stride = types.UNSIZED, 0
            spec: Declaration | None = None
            if cursor.token.startswith("$"):
                spec = self.declaration()
                cursor.expect("=")
                length = cursor.integer()
            elif cursor.token not in ("]", "stride"):
                length = cursor.count()
            if cursor.accept("stride"):
                cursor.expect("=")
                stride = cursor.count()
            cursor.expect("]")
            sizes.append((max(length, types.UNSIZED), stride, spec))
        for length, stride, spec in reversed(sizes):
            element = types.array(element, length, stride, spec)
        return element

    def _pointer(self) -> Type:
        cursor = self.cursor
        where = self.default_space(self.modes())
        pointee = self.type()
        stride = 0
        while not cursor.accept(">"):
            key = cursor.key()
            if key == "stride":
                stride = cursor.count()
            else:
                where = self.space_option(key, where)
        return types.pointer(pointee, where, stride)

    def default_space(self, modes: int) -> Space:
        return types.space(modes, self.shader.target.pointer_bits)

    def space_option(self, key: str, where: Space) -> Space:
        if key == "address":
            size = self.size()
            return types.space(where.modes, size.bit_size, size.components, where.storage)
        if key != "storage":
            raise self.cursor.rejected(f"there is no option `{key[:60]}` here")
        return types.space(where.modes, where.bit_size, where.components, self.cursor.name())

    def _texture(self, named: Type) -> Type:
        cursor = self.cursor
        image = named.element if named.kind == types.SAMPLED_TEXTURE else named
        old, texel = image.shape, image.element
        if old is None:
            raise cursor.rejected("only pointers and textures take options in `<>`")
        shape = TextureShape(old.dim, old.depth, old.arrayed, old.multisampled, old.sampled)
        while not cursor.accept(">"):
            key = cursor.key()
            if key == "texel":
                texel = self.type()
            elif key == "dim":
                shape.dim = cursor.name()
            elif key == "depth":
                shape.depth = cursor.count()
            elif key == "sampled":
                shape.sampled = cursor.count()
            elif key == "format":
                shape.format = cursor.name()
            elif key == "access":
                shape.access = cursor.name()
            else:
                raise cursor.rejected(f"a texture has no option `{key[:60]}`")
        changed = types.texture(texel, shape)
        return changed if image is named else types.sampled_texture(changed)

    def modes(self) -> int:
        modes = MODES_BY_NAME.get(self.cursor.token)
        if modes is None:
            return self.cursor.mask(MODE_NAMES)
        self.cursor.take()
        return modes

    def access_words(self) -> int:
        cursor, access = self.cursor, 0
        while cursor.token in _ACCESS_BY_NAME or cursor.token == "none":
            access |= _ACCESS_BY_NAME.get(cursor.take(), 0)
        return access

    # Labels

    def declaration(self) -> Declaration:
        label = self.cursor.take()
        found = self.declarations.get(label)
        if found is None:
            raise self.cursor.rejected(f"`{label[:60]}` is not declared")
        return found

    def function(self) -> Function:
        label = self.cursor.take("a function")
        found = self.functions.get(label)
        if found is None:
            raise self.cursor.rejected(f"there is no function `{label[:60]}`")
        return found

    def _mentioned_variable(self) -> Variable:
        label = self.cursor.take("a variable")
        found = self.locals.get(label) or self.globals.get(label) or self.all_locals.get(label)
        if found is not None:
            return found
        if label not in self.awaited:
            self.awaited[label] = (_placeholder_variable(), self.cursor.row)
        return self.awaited[label][0]

    # Constants

    def lane(self, token: str, type: Type) -> int:
        """The bits of a literal. Hexadecimal digits are bits in any type."""
        size = type.bit_size
        is_float = type.base == types.FLOAT and "x" not in token
        number = {"true": -1, "false": 0}[token] if token in ("true", "false") else None
        if number is None and not is_float:
            number = parse_integer(token)
        if number is not None:
            if not -(1 << size - 1) <= number < 1 << size:
                raise self.cursor.rejected(f"{token[:60]} does not fit in {size} bits")
            return number & ((1 << size) - 1)
        try:
            real = float(token)
        except ValueError:
            raise self.cursor.rejected(f"expected a number, found `{token[:60]}`") from None
        if token.lstrip("+-").isdigit() and math.isinf(real):
            raise self.cursor.rejected(f"{token[:60]} does not fit in {size} bits")
        if size < 16:
            raise self.cursor.rejected(f"there is no float of {size} bits")
        return float_to_bits(real, size)

    def lanes(self, tokens: list[str], type: Type) -> Value:
        """A vector constant. A single literal fills every lane."""
        if not type.components or len(tokens) not in (1, type.components):
            raise self.cursor.rejected(
                f"a constant of type {type!r} cannot have {len(tokens)} lanes"
            )
        lanes = tuple([self.lane(token, type) for token in tokens])
        return self.shader.constant(type, lanes * type.components if len(lanes) == 1 else lanes)

    def constant(self, type: Type) -> Value:
        """A value from outside any body, of `type` unless it names its own."""
        cursor = self.cursor
        if cursor.token.startswith("$"):
            return self.declaration()
        attributes: Attributes | None = None
        self._descend()
        if cursor.accept("const"):
            cursor.expect("<")
            type = self.type()
            attributes = self.attributes() if cursor.token == "#[" else None
            cursor.expect(">")
        value: Value
        if cursor.accept("null"):
            value = self.shader.zero(type)
        elif cursor.accept("undefined"):
            value = self.shader.undef(type)
        elif not cursor.accept("{"):
            value = self.lanes([cursor.take("a constant")], type)
        elif type.components:
            tokens: list[str] = []
            while not cursor.accept("}"):
                tokens.append(cursor.take("`}`"))
            value = self.lanes(tokens, type)
        else:
            parts: list[Value] = []
            while not cursor.accept("}"):
                if not type.is_aggregate or len(parts) == type.part_count:
                    raise cursor.expected("`}`, since the type has no more parts")
                parts.append(self.constant(type.part(len(parts)).value))
            if len(parts) != type.part_count and type.length != types.UNSIZED:
                raise cursor.rejected(f"{type!r} has {type.part_count} parts, not {len(parts)}")
            value = self.shader.aggregate(type, tuple(parts))
        self.depth -= 1
        if attributes is not None:
            _apply(attributes, value)
        return value

    # Carried data

    def operands(self) -> tuple[Operand, ...]:
        self.cursor.expect("(")
        operands: list[Operand] = []
        while not self.cursor.accept(")"):
            operands.append(self.operand())
        return tuple(operands)

    def operand(self) -> Operand:
        cursor = self.cursor
        token = cursor.token
        if token == "const" or token.startswith("$"):
            return self.constant(types.U32)
        if parse_integer(token) is not None:
            return cursor.integer()
        if cursor.accept("_"):
            return None
        if cursor.accept("&"):
            return self._mentioned_variable()
        if cursor.accept("removed_variable"):
            return _placeholder_variable()
        if cursor.accept("removed_function"):
            return Function(self.shader, "")
        if cursor.ahead() != "<" or token not in ("type", "function"):
            return cursor.name()
        cursor.seek(cursor.position + 2)
        operand: Operand = self.type() if token == "type" else self.function()
        cursor.expect(">")
        return operand

    def decoration(self) -> Decoration:
        name = self.cursor.name()
        return Decoration(name, self.operands() if self.cursor.token == "(" else ())

    def attributes(self) -> Attributes:
        """An optional `#[...]`."""
        cursor = self.cursor
        found = Attributes()
        if not cursor.accept("#["):
            return found
        self._descend()
        self.depth += 1  # this path takes more stack than the others
        decorations: list[Decoration] = []
        while not cursor.accept("]"):
            token = cursor.token
            if token == "name":
                cursor.key()
                found.name = cursor.name()
            elif token[:1].islower() or token[:1].isdigit():
                found.flags |= cursor.mask(FLAG_NAMES)
            else:
                decorations.append(self.decoration())
        self.depth -= 2
        found.decorations = tuple(decorations)
        return found

    def annotate(self, value: Value) -> None:
        if self.cursor.token == "#[":
            _apply(self.attributes(), value)


def _apply(attributes: Attributes, value: Value) -> None:
    value.name = attributes.name or value.name
    value.flags |= attributes.flags
    value.decorations = attributes.decorations


def _placeholder_variable() -> Variable:
    return Variable("", types.U32, types.space(SHADER_TEMP))
