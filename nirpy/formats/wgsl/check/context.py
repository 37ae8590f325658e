"""What the checker knows while it works through a module, and automatic conversions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar, final

from nirpy.formats.wgsl import constants
from nirpy.formats.wgsl.source import Fault
from nirpy.formats.wgsl.syntax import Node
from nirpy.formats.wgsl.tree import (
    AT_PIPELINE,
    CONSTANT,
    Data,
    Expr,
    Module,
    Routine,
    Symbol,
    constant,
)
from nirpy.formats.wgsl.types import (
    NUMERIC_KINDS,
    POINTER,
    SCALAR,
    Type,
    TypeTable,
    concrete_scalar,
    converts,
)

T = TypeVar("T")


@final
class Context:
    def __init__(
        self, given: dict[str, Data], check_value: Callable[[Context, Node], Expr]
    ) -> None:
        # Expressions spell types, and an array type holds an expression. This is the way back.
        self.check_value = check_value
        self.given = given  # the values of overrides, by name
        self.reads_given = False  # a given override is a constant here
        self.module = Module()
        self.types = TypeTable()
        self.globals: dict[str, Symbol] = {}
        self.routine = Routine()
        # The right side of `false && e` is not evaluated, so it cannot overflow.
        self.unevaluated = 0
        # Inside continuing blocks: the stretches of their loops that a `continue` may skip.
        self.skipped: list[tuple[int, int]] = []
        # By the identity of the original, which is kept. Constants share their parts, so one
        # that is small in memory may be vast when written out.
        self.conversions: dict[tuple[int, Type, Type], tuple[Data, Data]] = {}
        self.seen_in_uniform: set[Type] = set()

    def lookup(self, name: Node) -> Symbol | None:
        return name.symbol or self.globals.get(name.text)

    def with_given_values(self, check: Callable[[Context, Node], T], node: Node) -> T:
        """For sizes and defaults, which must fold. Code keeps its run-time guards instead."""
        outer, self.reads_given = self.reads_given, True
        try:
            return check(self, node)
        finally:
            self.reads_given = outer

    def require_extension(self, extension: str, what: str, at: int) -> None:
        if extension not in self.module.extensions:
            raise Fault(at, f"{what} needs `enable {extension};` at the top of the file")

    def require_stage(self, stage: str, what: str, at: int) -> None:
        self.routine.stage_needs.setdefault(stage, (what, at))

    def failed(self, error: ArithmeticError, what: str, type: Type, at: int) -> Expr:
        """Report a constant that has no value, unless nothing needs it."""
        if not self.unevaluated:
            raise Fault(at, f"{what}: {error}") from None
        return constant(type, constants.zero(type), at)

    def coerce(self, expr: Expr, type: Type, what: str) -> Expr:
        """`expr` as a value of `type`, to which it must convert by itself."""
        have = expr.type
        if have is type:
            return expr
        if converts(have.scalar, type.scalar) and self.types.with_scalar(have, type.scalar) is type:
            return self.convert(expr, type)
        hint = ""
        if have.kind == POINTER and have.element is type:
            hint = " (read through the pointer with `*`)"
        elif type.kind == POINTER and type.element is have:
            hint = " (take the address with `&`)"
        raise Fault(expr.at, f"{what} must be {type.name}, not {have.name}{hint}")

    def with_scalar(self, expr: Expr, scalar: Type) -> Expr:
        if expr.type.scalar is scalar:
            return expr
        return self.convert(expr, self.types.with_scalar(expr.type, scalar))

    def concrete(self, expr: Expr) -> Expr:
        return self.with_scalar(expr, concrete_scalar(expr.type.scalar))

    def convert(self, expr: Expr, type: Type) -> Expr:
        """A constant as another type of its shape."""
        try:
            return constant(type, self._converted(expr.data, expr.type, type), expr.at)
        except ArithmeticError as error:
            return self.failed(error, "cannot convert", type, expr.at)

    def _converted(self, data: Data, source: Type, target: Type) -> Data:
        if source.kind == SCALAR:
            return constants.convert_scalar(data, source, target)
        key = (id(data), source, target)
        if key in self.conversions:
            return self.conversions[key][1]
        parts: list[Data] = []
        for index, part in enumerate(data):
            parts.append(self._converted(part, source.part(index), target.part(index)))
        result: Data = tuple(parts)
        if source.kind not in NUMERIC_KINDS:
            self.conversions[key] = (data, result)
        return result


def require_constant(expr: Expr, what: str) -> Expr:
    if expr.kind != CONSTANT:
        raise Fault(expr.at, f"{what} must be a const-expression")
    return expr


def require_override(expr: Expr, what: str) -> Expr:
    if expr.phase > AT_PIPELINE:
        raise Fault(expr.at, f"{what} must be a const-expression or an override-expression")
    return expr


def require_count(name: str, args: list[Expr], count: int, at: int) -> None:
    if len(args) != count:
        noun = "argument" if count == 1 else "arguments"
        raise Fault(at, f"{name} takes {count} {noun}, not {len(args)}")


def spell(args: list[Expr]) -> str:
    return "(" + ", ".join([arg.type.name for arg in args[:20]]) + ")"
