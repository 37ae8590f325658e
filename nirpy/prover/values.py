"""The shapes of values, and constants."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count, takewhile
from typing import Final

from nirpy.ir.layout import layout_of
from nirpy.ir.ops.known import ALU_OPS
from nirpy.ir.specialization import spec_id
from nirpy.ir.types import ARRAY, POINTER, UNSIZED, Type
from nirpy.ir.values import Const, Declaration, Undef, Value
from nirpy.prover.budget import UnprovedError
from nirpy.prover.descriptions import described
from nirpy.prover.run import Data, Run
from nirpy.prover.terms import MEMORY, Term

_MAX_LEAVES: Final = 1 << 14


def lane_width(type: Type) -> int:
    """A handle, or any other value without lanes, is one term as wide as its place in memory."""
    return type.bit_size or layout_of(type).size * 8


def is_elastic(type: Type) -> bool:
    """An array of a specializable length has no fixed parts. Its value is one term: the memory of
    a variable that holds it."""
    return type.kind == ARRAY and (type.length_spec is not None or is_elastic(type.element))


def part_count(type: Type) -> int:
    if type.length_spec is not None or type.length == UNSIZED:
        raise UnprovedError("an array whose length is not fixed is used whole")
    if type.is_open:
        raise UnprovedError(f"the struct {type.name}, whose members are not known, is used whole")
    if type.part_count > _MAX_LEAVES:
        raise UnprovedError(f"an array of more than {_MAX_LEAVES:,} elements is used whole")
    return type.part_count


def shaped(type: Type, lane: Callable[[int, int], Term]) -> Data:
    """A value whose lanes are `lane(number, width)`."""
    numbers = count()

    def build(type: Type) -> Data:
        if is_elastic(type):
            return (lane(next(numbers), MEMORY),)
        if type.is_aggregate:
            return tuple([build(type.part(index)) for index in range(part_count(type))])
        return tuple([lane(next(numbers), lane_width(type)) for _ in range(type.components or 1)])

    return build(type)


def flattened(data: Data) -> list[Term]:
    if not data or isinstance(data[0], Term):
        return list(data)
    return [lane for part in data for lane in flattened(part)]


def function_of(run: Run, name: object, type: Type, args: list[Term]) -> Data:
    return shaped(type, lambda number, width: run.t.apply((name, number), width, *args))


def constant(run: Run, value: Value) -> Data:
    """The value of a Const, an Undef or a Declaration."""
    found = run.constants.get(value)
    if found is None:
        found = run.constants[value] = _constant(run, value)
    if isinstance(value, Undef):
        run.tested(flattened(found))
    return found


def _constant(run: Run, value: Value) -> Data:
    t, type = run.t, value.type
    if isinstance(value, Declaration):
        return _declared(run, value)
    if not isinstance(value, Const):
        if not isinstance(value, Undef):
            raise UnprovedError("a value is used where it was never computed")
        return shaped(type, lambda _, width: t.undef(width))
    if is_elastic(type) and not value.parts:
        return (t.zeros(),)
    if value.parts:
        return composite(run, type, [constant(run, part) for part in value.parts])
    if value.lanes:
        return tuple([t.const(lane, type.bit_size) for lane in value.lanes])
    return shaped(type, lambda _, width: t.const(0, width))


def composite(run: Run, type: Type, parts: list[Data]) -> Data:
    if is_elastic(type):
        raise UnprovedError("an array whose length is not fixed is built from parts")
    if type.is_aggregate:
        return tuple(parts)
    lanes = flattened(parts)
    if len(lanes) == type.components:
        return tuple(lanes)
    return function_of(run, ("construct", described(type)), type, lanes)


def _declared(run: Run, declaration: Declaration) -> Data:
    type, number = declaration.type, spec_id(declaration)
    if declaration.op == "address_of":
        raise UnprovedError("a constant holds the address of a variable")
    sources = [constant(run, src) for src in declaration.operands if isinstance(src, Value)]
    if declaration.op == "construct":
        return composite(run, type, sources)
    row = ALU_OPS.get(declaration.op)
    if row and row.symbolic and {len(source) for source in sources} == {type.components}:
        return tuple([row.symbolic(run.t, type.bit_size, *lane) for lane in zip(*sources)])
    # The description holds the default, which is the value wherever the host sets none.
    name = described(declaration)
    if number is not None and type.components == 1:
        return (run.t.apply(("specialization", number, name), type.bit_size),)
    twins = []
    if type.kind == POINTER:  # a carried variable, which is no other however alike they look
        earlier = takewhile(lambda other: other is not declaration, run.shader.declarations)
        twins = [d for d in earlier if d.op == declaration.op and described(d) == name]
    return function_of(run, (name, len(twins)), type, [])
