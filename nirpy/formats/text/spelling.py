"""Prints the terms that lines are made of: labels, types, constants, operands and attributes."""

from __future__ import annotations

import math
from typing import Final, final

from nirpy.formats.text.defaults import FLAG_NAMES
from nirpy.formats.text.tokens import quote, spell_name
from nirpy.formats.text.type_names import builtin_name, builtin_type, size_text, texture_name
from nirpy.ir import types
from nirpy.ir.modes import ACCESS_NAMES, MODE_NAMES
from nirpy.ir.numbers import bits_to_float, float_to_bits, to_signed
from nirpy.ir.ops.alu import AluOp
from nirpy.ir.ops.intrinsics import IntrinsicOp
from nirpy.ir.ops.known import ALU_OPS, INTRINSICS
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import Space, TextureShape, Type
from nirpy.ir.values import Const, Declaration, Decoration, Operand, Undef, Value, Variable

# A name that is one of these is quoted, lest it be taken for syntax.
_KEYWORDS: Final = frozenset(
    [
        *MODE_NAMES.values(),
        *ACCESS_NAMES.values(),
        *"none ptr params phi call load_const undefined load_param".split(),
        *"if loop switch scope case default block source break continue repeat".split(),
        *"fallthrough return halt unreachable".split(),
    ]
)


def mask_words(mask: int, names: dict[int, str], separator: str = "|") -> str:
    words = [name for bit, name in names.items() if mask & bit]
    unnamed = mask & ~sum(names)
    return separator.join(words + [str(unnamed)] if unnamed else words) or "none"


def access_prefix(access: int) -> str:
    return mask_words(access, ACCESS_NAMES, " ") + " " if access else ""


def word(text: str) -> str:
    """A string, bare if it looks like an enumerant."""
    return text if text.isascii() and text.isidentifier() and text[0].isupper() else quote(text)


def group(items: list[str]) -> str:
    return f" ({', '.join(items)})" if items else ""


def safe_name(name: str) -> str:
    """A name that cannot be taken for a keyword or a type."""
    clashes = name in _KEYWORDS or name.startswith(("INTERP_MODE_", "deref_", "decl_"))
    return quote(name) if clashes or builtin_type(name) is not None else spell_name(name)


def lane_text(bits: int, type: Type) -> str:
    """One lane, in the shortest decimal that reads back exactly; else in hexadecimal."""
    size = type.bit_size
    if size == 1:
        return "true" if bits else "false"
    if bits >> size:
        return hex(bits)
    if type.base == types.INT:
        return str(to_signed(bits, size))
    if type.base == types.UINT:
        return hex(bits) if bits > 0xFFFF else str(bits)
    number = bits_to_float(bits, size)
    if not math.isfinite(number):
        return hex(bits)
    for digits in (3, 6, 7, 8, 9):
        short = float(f"{number:.{digits}g}")
        if float_to_bits(short, size) == bits:
            return repr(short)
    return repr(number)


@final
class Labels:
    """Gives each object a label of its own, in the order in which they are first asked for."""

    def __init__(self) -> None:
        self.given: dict[object, str] = {}
        self.taken: set[str] = {""}
        self.clashes = 0

    def label(self, owner: object, name: str) -> str:
        label = self.given.get(owner)
        if label is None:
            label = name
            if name in self.taken:
                label = f"{name}#{self.clashes}"
                self.clashes += 1
            self.given[owner] = label
            self.taken.add(label)
        return label

    def keep(self, owner: object, name: str, number: int) -> int:
        """Label `owner` with the number that it had, if that is free, and return its number."""
        while (f"{name}#{number}" if number else name) in self.taken:
            self.clashes += 1
            number = self.clashes
        self.label(owner, f"{name}#{number}" if number else name)
        return number


@final
class Speller:
    """It remembers the types and operations that it has named, which the text must declare."""

    def __init__(self, shader: Shader, stable: bool) -> None:
        self.pointer_bits = shader.target.pointer_bits
        self.stable = stable
        self.variables = Labels()
        self.functions = Labels()
        self.declarations = Labels()
        self.type_labels = Labels()
        self.op_labels = Labels()
        self.named_types: list[Type] = []
        self.intrinsics: dict[str, IntrinsicOp] = {}
        self.alu_ops: dict[str, AluOp] = {}
        self.type_texts: dict[Type, str] = {}
        self.member_labels: dict[Type, list[str]] = {}
        variables = shader.all_variables()
        if stable:
            self._label_stably(variables)
        for variable in variables:
            self.variable(variable)
        for function in shader.functions:
            self.function(function)
        for declaration in shader.declarations:
            self.declaration(declaration)
        self.present: set[object] = {*self.variables.given, *self.functions.given}

    # Labels

    def _label_stably(self, variables: list[Variable]) -> None:
        """A variable that once needed a number keeps it, whatever happens to the others."""
        labels = self.variables
        labels.clashes = max([variable.label_number for variable in variables], default=0)
        for variable in variables:
            name = variable.name and spell_name(variable.name)
            variable.label_number = labels.keep(variable, name, variable.label_number)

    def variable(self, variable: Variable) -> str:
        name = variable.name
        return self.variables.given.get(variable) or self.variables.label(
            variable, name and spell_name(name)
        )

    def function(self, function: Function) -> str:
        return self.functions.label(function, function.name and spell_name(function.name))

    def declaration(self, declaration: Declaration) -> str:
        name = declaration.name
        spelled = name if name.isascii() and name.isidentifier() else name and quote(name)
        return "$" + self.declarations.label(declaration, spelled)

    def member(self, owner: Type, index: int) -> str:
        labels = self.member_labels.get(owner)
        if labels is None:
            labels = self.member_labels[owner] = []
            seen = {""}
            for position, member in enumerate(owner.members):
                label = member.name and spell_name(member.name)
                labels.append(f"{label}#{position}" if member.name in seen else label)
                seen.add(member.name)
        return labels[index] if 0 <= index < len(labels) else f"#{index}"

    def intrinsic(self, op: IntrinsicOp) -> str:
        if INTRINSICS.get(op.name) is op:
            return op.name
        row = (op.name, op.srcs, op.flags, op.reads, op.writes, op.has_result)
        label = self._op_label(row, op.name, op.name in INTRINSICS)
        self.intrinsics[label] = op
        return label

    def alu(self, op: AluOp) -> str:
        if ALU_OPS.get(op.name) is op:
            return op.name
        label = self._op_label((op.name, op.signature, op.flags), op.name, op.name in ALU_OPS)
        self.alu_ops[label] = op
        return label

    def _op_label(self, row: object, name: str, shadows: bool) -> str:
        spelled = quote(name) if name in _KEYWORDS else spell_name(name)
        if shadows:
            self.op_labels.taken.add(spelled)
        return self.op_labels.label(row, spelled)

    # Types

    def type(self, type: Type) -> str:
        text = self.type_texts.get(type)
        if text is None:
            text = self.type_texts[type] = self._spell_type(type)
        return text

    def _spell_type(self, type: Type) -> str:
        if type.kind == types.ARRAY:
            sizes = ""
            while type.kind == types.ARRAY:
                sizes += self._array_size(type)
                type = type.element
            return self.type(type) + sizes
        if type.kind == types.POINTER:
            pointee = f"{mask_words(type.space.modes, MODE_NAMES)} {self.type(type.element)}"
            options = self.space_options(type.space)
            options += [f"stride={type.stride}"] if type.stride else []
            return f"ptr<{', '.join([pointee, *options])}>"
        if type.kind in (types.STRUCT, types.OPAQUE):
            self.named_types.append(type)
            name = type.name and safe_name(type.name)
            if self.stable:
                type.label_number = self.type_labels.keep(type, name, type.label_number)
            return self.type_labels.label(type, name)
        shape = type.shape
        return builtin_name(type) if shape is None else self._texture(type, shape)

    def _array_size(self, type: Type) -> str:
        parts = [] if type.length == types.UNSIZED else [str(type.length)]
        if type.length_spec is not None:
            parts = [f"{self.declaration(type.length_spec)}={type.length}"]
        if type.stride:
            parts.append(f"stride={type.stride}")
        return f"[{', '.join(parts)}]"

    def space_options(self, space: Space) -> list[str]:
        options: list[str] = []
        if space.bit_size != self.pointer_bits or space.components != 1:
            options.append(f"address={size_text(types.pointer(types.U8, space))}")
        if space.storage:
            options.append(f"storage={word(space.storage)}")
        return options

    def _texture(self, type: Type, shape: TextureShape) -> str:
        name = texture_name(type, shape)
        named = builtin_type(name)
        assert named is not None and named.shape is not None
        if type.kind == types.SAMPLED_TEXTURE:
            type, named = type.element, named.element
        implied = named.shape
        assert implied is not None
        options = [
            f"texel={self.type(type.element)}" if type.element is not named.element else "",
            f"dim={word(shape.dim)}" if shape.dim != implied.dim else "",
            f"depth={shape.depth}" if shape.depth != implied.depth else "",
            f"sampled={shape.sampled}" if shape.sampled != implied.sampled else "",
            f"format={word(shape.format)}" if shape.format != implied.format else "",
            f"access={word(shape.access)}" if shape.access else "",
        ]
        stated = ", ".join([option for option in options if option])
        return f"{name}<{stated}>" if stated else name

    # Constants and operands

    def constant(self, value: Value, expected: Type | None) -> str:
        """A value from outside any body, where the reader expects the given type."""
        if isinstance(value, Declaration):
            return self.declaration(value)
        attributes = self.attributes(value.decorations, value.flags, value.name)
        if value.type is expected and not attributes:
            return self.constant_body(value)
        return f"const<{self.type(value.type)}{attributes}> {self.constant_body(value)}"

    def constant_body(self, value: Value) -> str:
        if not isinstance(value, Const):
            return "undefined"
        type = value.type
        parts = [lane_text(bits, type) for bits in value.lanes]
        if len(parts) == 1:
            return parts[0]
        for index, part in enumerate(value.parts):
            known = type.kind != types.STRUCT or index < len(type.members)
            parts.append(self.constant(part, type.part(index).value if known else None))
        return f"{{ {', '.join(parts)} }}" if parts else "null"

    def operands(self, operands: tuple[Operand, ...]) -> str:
        return f"({', '.join([self.operand(operand) for operand in operands])})"

    def operand(self, operand: Operand) -> str:
        if operand is None:
            return "_"
        if isinstance(operand, int):
            return str(operand + 0)
        if isinstance(operand, Type):
            return f"type<{self.type(operand)}>"
        if isinstance(operand, (Const, Undef, Declaration)):
            return self.constant(operand, None)
        if isinstance(operand, Variable):
            return "&" + self.variable(operand) if operand in self.present else "removed_variable"
        if isinstance(operand, Function):
            if operand not in self.present:
                return "removed_function"
            return f"function<{self.function(operand)}>"
        return word(str(operand))

    def decoration(self, decoration: Decoration) -> str:
        operands = decoration.operands
        return word(decoration.name) + (self.operands(operands) if operands else "")

    def attributes(
        self, decorations: tuple[Decoration, ...], flags: int = 0, name: str = ""
    ) -> str:
        if not (decorations or flags or name):
            return ""
        items = [f"name={quote(name)}"] if name else []
        items += [mask_words(flags, FLAG_NAMES, ", ")] if flags else []
        items += [self.decoration(decoration) for decoration in decorations]
        return f" #[{', '.join(items)}]"
