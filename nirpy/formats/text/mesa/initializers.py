"""Gives a dump's variables their initializers, and marks those that Mesa did not print in full."""

from __future__ import annotations

import re
from typing import final

from nirpy.formats.text.mesa.declarations import variable_name
from nirpy.formats.text.mesa.framing import located
from nirpy.formats.text.tokens import parse_integer, tokenize
from nirpy.ir import types
from nirpy.ir.numbers import float_to_bits
from nirpy.ir.shader import Shader
from nirpy.ir.types import Type
from nirpy.ir.values import Declaration, Decoration, Value, Variable
from nirpy.limits import MAX_TYPE_DEPTH


@final
class _Braces:
    def __init__(self) -> None:
        self.words: list[str] = []
        self.inner: list[_Braces] = []


def set_initializers(shader: Shader, texts: dict[str, tuple[str, int]]) -> None:
    variables = shader.all_variables()
    by_name = {variable.name: variable for variable in variables}
    for variable in variables:
        if variable.name not in texts:
            continue
        text, line = texts[variable.name]
        type = variable.type.value
        pointee = by_name.get(variable_name(text[1:])) if text[0] == "&" else None
        if text == "null":
            variable.initializer = shader.zero(type)
        elif pointee is not None and type.components:
            where = types.space(pointee.mode, type.bit_size, type.components)
            address = Declaration("address_of", types.pointer(pointee.type, where), (pointee,))
            variable.initializer = shader.add_declaration(address)
        elif type.kind in (types.SAMPLER, types.SAMPLED_TEXTURE):
            variable.decorations += (Decoration("MesaSampler", (text,)),)
        else:
            variable.initializer = _constant(shader, variable, type, _parse(text, line))


def _parse(text: str, line: int) -> _Braces:
    root = _Braces()
    open = [root]
    for token in tokenize(text)[:-1]:
        if token == "{":
            inner = _Braces()
            open[-1].inner.append(inner)
            open.append(inner)
        elif token == "}":
            open.pop()
        else:
            open[-1].words.append(token)
        if not 0 < len(open) <= MAX_TYPE_DEPTH:
            break
    if len(open) != 1:
        raise located(line, "the braces of the initializer do not match, or nest too deeply")
    return root.inner[0] if root.inner else root


def _constant(shader: Shader, variable: Variable, type: Type, braces: _Braces) -> Value:
    if type.components:
        return _vector(shader, variable, type, braces.words)
    if type.kind == types.MATRIX:
        rows = type.element.components
        columns = [braces.words[n * rows : (n + 1) * rows] for n in range(type.length)]
        parts = [_vector(shader, variable, type.element, words) for words in columns]
    elif type.kind == types.ARRAY and type.length == len(braces.inner):
        parts = [_constant(shader, variable, type.element, inner) for inner in braces.inner]
    else:
        # A struct has more members than the dump names. Only `field<N>` gives a member's place.
        variable.inexact_initializer = True
        parts = []
        for member in type.members:
            place = parse_integer(member.name.removeprefix("field"))
            is_placed = place is not None and 0 <= place < len(braces.inner)
            inner = braces.inner[place] if place is not None and is_placed else _Braces()
            parts.append(
                _constant(shader, variable, member.type.value, inner)
                if is_placed
                else shader.zero(member.type.value)
            )
    return shader.aggregate(type, tuple(parts))


def _vector(shader: Shader, variable: Variable, type: Type, words: list[str]) -> Value:
    lanes = [0] * type.components
    variable.inexact_initializer |= type.base == types.FLOAT or len(words) != len(lanes)
    for index, word in enumerate(words[: len(lanes)]):
        number = {"true": 1, "false": 0}.get(word, parse_integer(word))
        if type.base == types.FLOAT and re.fullmatch(r"-?(?:\d+\.\d+(?:e[-+]\d+)?|inf|nan)", word):
            number = float_to_bits(float(word), type.bit_size)
        variable.inexact_initializer |= number is None
        lanes[index] = (number or 0) & ((1 << type.bit_size) - 1)
    return shader.constant(type, tuple(lanes))
