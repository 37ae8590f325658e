"""Prints single values and instructions, under the labels that the whole shader's text has."""

from __future__ import annotations

from typing import Final, final

from nirpy.formats.text import defaults
from nirpy.formats.text.outline import Outline, jump_keyword
from nirpy.formats.text.spelling import Speller, group, lane_text, mask_words, word
from nirpy.formats.text.tokens import parse_integer, quote, spell_name, tokenize
from nirpy.formats.text.type_names import KIND_NAMES, size_text
from nirpy.ir import instructions, modes, types
from nirpy.ir.control import Construct, Exit, If, Jump, Loop, Phi, Switch
from nirpy.ir.instructions import Alu, Call, Deref, Instr, Intrinsic, is_identity
from nirpy.ir.numbers import bits_to_float
from nirpy.ir.ops.intrinsics import TEXTURE_OP
from nirpy.ir.ops.known import COPY_DEREF, INTRINSICS, MEMCPY_DEREF
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import Type
from nirpy.ir.values import (
    INSTR_KINDS,
    MODULE_KINDS,
    PARAM,
    Const,
    Declaration,
    Param,
    Value,
    Variable,
    constant_int,
)

_DEFINITION_WIDTH: Final = 9
_ALU_SUFFIXES: Final = {
    modes.EXACT: "!",
    modes.NO_SIGNED_WRAP: ".nsw",
    modes.NO_UNSIGNED_WRAP: ".nuw",
}
_INTEGERS: Final = (types.UINT, types.INT)
_FIELD_INDICES: Final = ("wrmask", "access", "dst_access", "src_access", "align", "operands")


@final
class Namer:
    """With `stable`, values are numbered by serial, so that two states of a shader diff well.

    With `bare`, value names and scalar-kind hints are left out, which suits comparisons.
    """

    def __init__(self, shader: Shader, stable: bool = False, bare: bool = False) -> None:
        self.speller = Speller(shader, stable)
        self.stable = stable
        self.bare = bare
        self.function: Function | None = None
        self.outline = Outline(Function(shader, ""), stable)
        self.labels: dict[Value, str] = {}
        self.outside: list[Value] = []  # the constants, undefs and parameters in use
        self.param_numbers: dict[Value, int] = {}
        self.readings: dict[Value, str] = {}

    def enter(self, function: Function) -> None:
        """Number the values of `function`. Do it again after editing the function."""
        self.function = function
        self.outline = Outline(function, self.stable)
        self.param_numbers = {param: number for number, param in enumerate(function.params)}
        used: dict[Value, None] = {}
        defined: list[Value] = []
        for item in self.outline.items:
            if isinstance(item, Instr):
                for src in self._shown_sources(item):
                    if not src.kind & INSTR_KINDS and not isinstance(src, Declaration):
                        used[src] = None
                if item.type.kind != types.VOID or item.use_count:
                    defined.append(item)
        params: list[Value] = [param for param in function.params if param in used]
        self.outside = params + [value for value in used if value.kind != PARAM]
        twins = self._merge_twins() if self.bare else {}
        if self.stable:
            self.outside.sort(key=_serial)
        self._number(self.outside + defined)
        for twin, kept in twins.items():
            self.labels[twin] = self.labels[kept]

    def _shown_sources(self, instr: Instr) -> list[Value]:
        if isinstance(instr, Phi):
            return [src for _, src in self.outline.phi_sources(instr)]
        if isinstance(instr, Deref) and len(instr.srcs) == 2 and _is_inline(instr.srcs[1]):
            return instr.srcs[:1]
        return instr.srcs

    def _merge_twins(self) -> dict[Value, Value]:
        """Keep one of each set of constants that differ only in their hint."""
        firsts: dict[object, Value] = {}
        twins: dict[Value, Value] = {}
        for value in self.outside:
            if value.kind != PARAM and value.type.components:
                key = (size_text(value.type), value.lanes if isinstance(value, Const) else None)
                if firsts.setdefault(key, value) is not value:
                    twins[value] = firsts[key]
        self.outside = [value for value in self.outside if value not in twins]
        return twins

    def _number(self, values: list[Value]) -> None:
        self.labels = {}
        counts: dict[str, int] = {}
        for value in values:
            if value.name:
                counts[value.name] = counts.get(value.name, 0) + 1
        for position, value in enumerate(values):
            number = value.serial if self.stable else position
            name = "" if self.bare or value.kind & MODULE_KINDS else value.name
            if not name:
                self.labels[value] = f"%{number}"
                continue
            label = name if name.isascii() and name.isidentifier() else quote(name)
            is_alone = counts[name] == 1 and not self.stable
            self.labels[value] = f"%{label}" if is_alone else f"%{label}#{number}"

    # Terms

    def type(self, type: Type) -> str:
        return self.speller.type(type)

    def variable(self, variable: Variable) -> str:
        return self.speller.variable(variable)

    def value(self, value: Value) -> str:
        """The label of a value. A constant that the function does not use is spelled out."""
        label = self.labels.get(value)
        if label is None and isinstance(value, Instr):
            self._enter_around(value)
            label = self.labels.get(value)
        if label is not None:
            return label
        if value.kind & MODULE_KINDS:
            return self.speller.constant(value, None)
        return f"%{value.serial}" if self.stable else f"%missing#{value.serial}"

    def _enter_around(self, instr: Instr) -> None:
        body = instr.body
        if body is not None and body.function is not self.function:
            self.enter(body.function)

    def _source(self, value: Value, swizzle: tuple[int, ...] = ()) -> str:
        text = self.labels.get(value)
        if text is None:
            text = self.value(value) if value.kind & MODULE_KINDS else f"%missing#{value.serial}"
        if isinstance(value, Const) and value.lanes and value in self.labels:
            text += self._reading(value)
        if swizzle and not is_identity(swizzle, value.type.components):
            text += "." + _letters(swizzle, value.type.components)
        return text

    def _reading(self, value: Const) -> str:
        reading = self.readings.get(value)
        if reading is None:
            is_float = value.type.base == types.FLOAT and not self.bare
            lanes = [_short_lane(bits, value.type.bit_size, is_float) for bits in value.lanes]
            reading = self.readings[value] = group(lanes)
        return reading

    def _sources(self, instr: Instr) -> str:
        return ", ".join([self._source(src) for src in instr.srcs])

    def _definition(self, value: Value, natural: Type | None) -> str:
        label, type = self.labels.get(value), value.type
        if label is None:
            if type.kind == types.VOID:
                return " " * (_DEFINITION_WIDTH + 3)
            label = f"%{value.serial}"
        head = ""
        if type.components and type.components in types.VECTOR_WIDTHS:
            size = defaults.unsigned(type.bit_size, type.components)
            if self.bare or defaults.sized_like(natural, size) is type:
                head = size_text(type)
        head = head or self.speller.type(type)
        return f"{head} {label.rjust(_DEFINITION_WIDTH - 1 - len(head))} = "

    # Lines

    def outside_value(self, value: Value) -> str:
        """The line that brings a constant, an undef or a parameter into the function."""
        if isinstance(value, Param):
            index = self.param_numbers.get(value, -1)
            return f"{self._definition(value, value.type)}@load_param (param_idx={index})"
        type = value.type
        tail = self.speller.attributes(value.decorations, value.flags, value.name)
        if not isinstance(value, Const):
            return f"{self._definition(value, None)}undefined{tail}"
        if not value.lanes:
            body = self.speller.constant_body(value)
            return f"{self._definition(value, None)}load_const {body}{tail}"
        is_float = type.base == types.FLOAT and not self.bare
        digits = type.bit_size // 4
        bits = [f"0x{lane:0{digits}x}" for lane in value.lanes]
        readings = [_short_lane(lane, type.bit_size, is_float) for lane in value.lanes]
        if type.bit_size == 1:
            bits, readings = readings, []
        elif not is_float:
            small = self.bare or all([lane < 10 for lane in value.lanes])
            readings = [] if small else [_decimal(lane, type) for lane in value.lanes]
        if len(bits) == 1:
            body = f" ({' = '.join(bits + readings)})"
        else:
            body = group(bits) + (" =" + group(readings) if readings else "")
        return f"{self._definition(value, type if is_float else None)}load_const{body}{tail}"

    def instr(self, instr: Instr) -> str:
        """One instruction on one line; of a construct, the line that opens it."""
        self._enter_around(instr)
        return self.line(instr).strip()

    def line(self, instr: Instr) -> str:
        flags, natural = instr.flags, defaults.natural_type(instr)
        if isinstance(instr, Alu):
            text = self._alu(instr)
            flags &= ~sum(_ALU_SUFFIXES) if instr.op.name.isidentifier() else -1
        elif isinstance(instr, Deref):
            natural = instr.type
            text = self._deref(instr)
            flags &= ~modes.IN_BOUNDS
        elif isinstance(instr, Intrinsic):
            natural = instr.type if _has_texture_form(instr) else natural
            text = self._texture(instr) if _has_texture_form(instr) else self._intrinsic(instr)
        elif isinstance(instr, Phi):
            sources = self.outline.phi_sources(instr)
            natural = sources[0][1].type if sources else None
            pairs = [f"{label and label + ': '}{self._source(src)}" for label, src in sources]
            text = f"phi {', '.join(pairs)}".rstrip()
        elif isinstance(instr, Call):
            text = f"call {self.speller.function(instr.callee)} {self._sources(instr)}".rstrip()
        else:
            text = self._control(instr)
            text += self.speller.attributes(instr.decorations, flags, instr.name)
            return text + " {" if isinstance(instr, Construct) else text
        name = "" if instr in self.labels else instr.name
        attributes = self.speller.attributes(instr.decorations, flags, name)
        return self._definition(instr, natural) + text + attributes

    def _control(self, instr: Instr) -> str:
        if isinstance(instr, Jump):
            return self.outline.jumps.get(instr) or jump_keyword(instr)
        if isinstance(instr, Exit):
            return f"{defaults.EXIT_NAMES[instr.how]} {self._sources(instr)}".rstrip()
        assert isinstance(instr, Construct)
        label = self.outline.construct_labels.get(instr)
        keyword = "loop" if isinstance(instr, Loop) else "scope"
        if isinstance(instr, (If, Switch)):
            keyword = f"{'if' if isinstance(instr, If) else 'switch'} {self._sources(instr)}"
        return keyword if label is None else f"{label}: {keyword}"

    def _alu(self, alu: Alu) -> str:
        text = self.speller.alu(alu.op)
        if alu.flags and alu.op.name.isidentifier():
            text += "".join([suffix for flag, suffix in _ALU_SUFFIXES.items() if alu.flags & flag])
        swizzles = alu.swizzles or []
        sources = [
            self._source(src, swizzles[index] if index < len(swizzles) else ())
            for index, src in enumerate(alu.srcs)
        ]
        text = f"{text} {', '.join(sources)}".rstrip()
        return f"{text} [{', '.join([str(index) for index in alu.path])}]" if alu.path else text

    def _deref(self, deref: Deref) -> str:
        type, step, variable = deref.type, deref.step, deref.variable
        pointee = self.speller.type(type.element)
        parent = deref.srcs[0] if deref.srcs else deref
        base = self._source(parent) if deref.srcs else "%missing"
        options: list[str] = []
        derived = defaults.derived_pointer(deref)
        storage = defaults.cast_storage(derived or parent.type, type.space.modes)
        if step == instructions.DEREF_VAR:
            path = "&" + ("missing" if variable is None else self.speller.variable(variable))
        elif step == instructions.DEREF_CAST:
            path = f"({pointee} *){base}"
        elif step == instructions.DEREF_STRUCT:
            path = f"&{base}->{self.speller.member(parent.type.element, deref.member)}"
        else:
            path = f"&(*{base})[{self._index(deref)}]"
        if type.stride != (0 if derived is None else derived.stride):
            options.append(f"ptr_stride={type.stride}")
        if deref.align_mul or deref.align_offset:
            options.append(f"align_mul={deref.align_mul}, align_offset={deref.align_offset}")
        if type.space.storage != storage:
            options.append(f"storage={word(type.space.storage)}")
        view = f"({mask_words(type.space.modes, modes.MODE_NAMES)} {pointee})"
        bounds = " (in bounds)" if deref.flags & modes.IN_BOUNDS else ""
        return f"{defaults.DEREF_NAMES[step]} {path} {view}{group(options)}{bounds}"

    def _index(self, deref: Deref) -> str:
        if len(deref.srcs) < 2:
            return "*"
        index = deref.srcs[1]
        if not _is_inline(index):
            return self._source(index)
        if self.bare or index.type is defaults.index_type(deref.srcs[0].type):
            return str(constant_int(index))
        return f"{self.speller.type(index.type)} {constant_int(index)}"

    def _role_sources(self, instr: Intrinsic) -> list[str]:
        roles = instr.roles
        return [
            self._source(src) + (f" ({spell_name(roles[index])})" if index < len(roles) else "")
            for index, src in enumerate(instr.srcs)
        ]

    def _texture(self, instr: Intrinsic) -> str:
        parts = self._role_sources(instr)
        parts += [f"{number} ({name})" for name, number in instr.indices.items()]
        lane = f"{KIND_NAMES[instr.type.base]}{instr.type.bit_size}"
        return f"({lane}){instr.op.name} {', '.join(parts)}"

    def _intrinsic(self, instr: Intrinsic) -> str:
        indices: list[str] = []
        if instr.write_mask or defaults.default_write_mask(instr):
            indices.append(f"wrmask={_mask_letters(instr.write_mask)}")
        if instr.access:
            is_copy = instr.op is COPY_DEREF or instr.op is MEMCPY_DEREF
            access = mask_words(instr.access, modes.ACCESS_NAMES)
            indices.append(f"{'dst_access' if is_copy else 'access'}={access}")
        if instr.src_access:
            indices.append(f"src_access={mask_words(instr.src_access, modes.ACCESS_NAMES)}")
        if instr.align:
            indices.append(f"align={instr.align}")
        for key, value in instr.indices.items():
            name = quote(key) if key in _FIELD_INDICES else spell_name(key)
            indices.append(f"{name}={index_text(value)}")
        if instr.operands:
            indices.append(f"operands={self.speller.operands(instr.operands)}")
        op = self.speller.intrinsic(instr.op)
        return f"@{op}{group(self._role_sources(instr))}{group(indices)}"


def index_text(value: int | str) -> str:
    if isinstance(value, int):
        return str(value + 0)
    is_word = value[:1].isalnum() and tokenize(value) == [value, ""] and value.isascii()
    plain = is_word and parse_integer(value) is None and not any([c in value for c in "#%$!"])
    return value if plain else quote(value)


def _serial(value: Value) -> int:
    return value.serial


def _is_inline(index: Value) -> bool:
    type = index.type
    if not isinstance(index, Const) or index.decorations or index.flags or index.name:
        return False
    return type.kind == types.VECTOR and type.components == 1 and type.base in _INTEGERS


def _has_texture_form(instr: Intrinsic) -> bool:
    op = instr.op
    if not op.flags & TEXTURE_OP or INTRINSICS.get(op.name) is not op:
        return False
    if instr.type.kind != types.VECTOR or not instr.roles or len(instr.roles) != len(instr.srcs):
        return False
    for key, value in instr.indices.items():
        if key not in defaults.TEXTURE_INDICES or not isinstance(value, int):
            return False
    fields = instr.write_mask | instr.access | instr.src_access | instr.align
    return not fields and not instr.operands


def _letters(lanes: tuple[int, ...], components: int) -> str:
    letters = "xyzw" if components <= 4 and max(lanes) < 4 else "abcdefghijklmnop"
    return "".join([letters[lane] if 0 <= lane < len(letters) else "?" for lane in lanes])


def _mask_letters(mask: int) -> str:
    if not 0 < mask < 1 << 16:
        return str(mask)
    return _letters(tuple([lane for lane in range(16) if mask >> lane & 1]), 1)


def _short_lane(bits: int, bit_size: int, is_float: bool) -> str:
    if bit_size == 1:
        return "true" if bits else "false"
    if not is_float or bits >> bit_size:
        return hex(bits)
    number = bits_to_float(bits, bit_size)
    return f"{number:f}" if number == 0 or 1e-4 <= abs(number) < 1e15 else f"{number:e}"


def _decimal(bits: int, type: Type) -> str:
    return lane_text(bits, type) if type.base == types.INT else str(bits)
