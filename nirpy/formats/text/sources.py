"""The values of one function by label, and the reading of an instruction's sources."""

from __future__ import annotations

from typing import Final, final

from nirpy.formats.text.terms import Terms, is_float_literal, is_literal
from nirpy.ir import types
from nirpy.ir.instructions import Swizzle, is_identity
from nirpy.ir.shader import Function
from nirpy.ir.types import Type
from nirpy.ir.values import CONST, Param, Value

_LANES: Final = {
    letter: lane for letters in ("xyzw", "abcdefghijklmnop") for lane, letter in enumerate(letters)
}


def lanes_of(letters: str) -> Swizzle | None:
    lanes = tuple([_LANES.get(letter, -1) for letter in letters])
    return None if not lanes or -1 in lanes or len(lanes) > 16 else lanes


def starts_value(token: str) -> bool:
    return token.startswith(("%", "$")) or token == "const" or is_literal(token)


def literal_type(token: str) -> Type:
    if token in ("true", "false"):
        return types.B1
    return types.F32 if is_float_literal(token) else types.U32


@final
class Literal(Value):
    """A number written as a source. It becomes a constant once its place gives it a type."""

    def __init__(self, token: str) -> None:
        super().__init__(CONST, literal_type(token))
        self.token = token


@final
class Sources:
    def __init__(self, terms: Terms, function: Function) -> None:
        self.terms = terms
        self.cursor = terms.cursor
        self.values: dict[str, Value] = {}
        self.params = {f"%{param.name}": param for param in function.params if param.name}
        # A use ahead of its definition reads, so that the validator can say what is wrong.
        self.early: dict[str, tuple[Value, int, int]] = {}
        self.swizzles: dict[str, Swizzle] = {}
        self.swizzle: Swizzle = ()  # of the latest source
        self.saw_literal = False

    def define(self, label: str, value: Value) -> None:
        if label in self.values:
            self.cursor.seek(self.cursor.tokens.index(label))
            raise self.cursor.error(f"{label[:60]} is defined twice")
        self.values[label] = value

    def swizzled(self) -> Value:
        """The next source, which may be a Literal; its swizzle is left in `swizzle`."""
        cursor = self.cursor
        value = self.values.get(cursor.token)
        self.swizzle = ()
        if value is None:
            value = self._uncommon()
        else:
            cursor.take()
        if cursor.token == "(" and is_literal(cursor.ahead()):  # Mesa's reading of a constant
            while cursor.take("`)`") != ")":
                pass
            if cursor.token.startswith("."):
                self._swizzle(value, cursor.take()[1:])
        return value

    def _swizzle(self, value: Value, letters: str) -> None:
        swizzle = self.swizzles.get(letters) or lanes_of(letters)
        if swizzle is None:
            raise self.cursor.rejected(f"`.{letters[:60]}` is not a swizzle")
        self.swizzles[letters] = swizzle
        self.swizzle = () if is_identity(swizzle, value.type.components) else swizzle

    def loose(self) -> Value:
        """The next source, which may be a Literal."""
        value = self.swizzled()
        if self.swizzle:
            raise self.cursor.rejected("only ALU sources take a swizzle; use a `mov`")
        return value

    def value(self, expected: Type | None = None) -> Value:
        return self.settle(self.loose(), expected)

    def settle(self, value: Value, expected: Type | None) -> Value:
        if not isinstance(value, Literal):
            return value
        fits = expected is not None and expected.components > 0
        return self.terms.lanes([value.token], expected if expected and fits else value.type)

    def _uncommon(self) -> Value:
        cursor = self.cursor
        token = cursor.token
        if not starts_value(token):
            raise cursor.expected("a value")
        if token == "const":
            return self.terms.constant(types.U32)
        cursor.take()
        if is_literal(token):
            self.saw_literal = True
            return Literal(token)
        label, letters = token, ""
        dot = token.rfind(".")
        if dot > token.rfind('"'):
            label, letters = token[:dot], token[dot + 1 :]
        value = self._lookup(label)
        if len(label) < len(token):
            self._swizzle(value, letters)
        return value

    def _lookup(self, label: str) -> Value:
        value = self.values.get(label) or self.params.get(label)
        if value is not None:
            return value
        cursor = self.cursor
        if label.startswith("$"):
            if label not in self.terms.declarations:
                raise cursor.rejected(f"`{label[:60]}` is not declared")
            return self.terms.declarations[label]
        if label not in self.early:
            self.early[label] = (Param(types.U32), cursor.row, cursor.position - 1)
        return self.early[label][0]

    def require_defined(self, value: Value) -> None:
        """For a source whose type is needed now."""
        for label, (stand_in, _, position) in self.early.items():
            if stand_in is value:
                self.cursor.seek(min(position, len(self.cursor.tokens) - 1))
                raise self.cursor.error(f"{label[:60]} is not defined before this line")

    def finish(self) -> None:
        for label, (stand_in, row, position) in self.early.items():
            value = self.values.get(label)
            if value is None:
                self.cursor.open(row)
                self.cursor.seek(position)
                raise self.cursor.error(f"{label[:60]} is never defined")
            stand_in.replace_uses(value)
