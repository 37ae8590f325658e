"""Gives text of an earlier format version the meaning that it has today."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, TypeAlias

from nirpy.ir.debug_values import (
    ADDRESS,
    ASSIGNED,
    DebugValue,
    add_before,
    scope_of,
    track_accesses,
)
from nirpy.ir.instructions import Alu, Intrinsic
from nirpy.ir.ops.intrinsics import unknown_intrinsic
from nirpy.ir.restrict import restrict_as_declared
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import Type
from nirpy.ir.values import Declaration, Decoration, Source, Value, Variable
from nirpy.ir.watches import watch
from nirpy.validate.rows import fits_row
from nirpy.validate.target import admit

Lift: TypeAlias = Callable[[Shader, list[Type]], None]
"""Renames what old or hand-written text has under another format's names, given its named types."""

_DEBUG_KINDS: Final = {"DebugDeclare": ADDRESS, "DebugValue": ASSIGNED}


def migrate(shader: Shader, version: int) -> None:
    if version < 2:
        _drop_assumed_restrict(shader)
        _excuse_unchecked(shader)
        for function in shader.functions:
            _lift_debug_values(function)


def _lift_debug_values(function: Function) -> None:
    """Version 1 has them in `source` lines, and a parameter as its function and its number."""
    seen: set[Decoration] = set()
    for instr in function.instructions():
        source = instr.source
        records = [r for r in source.debug if r.name in _DEBUG_KINDS] if source else []
        if source is None or not records:
            continue
        rest = tuple([record for record in source.debug if record not in records])
        instr.source = Source(source.file, source.line, source.column, rest)
        for record in records:
            if record not in seen:
                seen.add(record)
                add_before(instr, _debug_values(function, record, scope_of(source)))
    if seen:
        track_accesses(function)


def _debug_values(
    function: Function, record: Decoration, scope: Decoration | None
) -> list[DebugValue]:
    operands = list(record.operands[1:])
    if operands[1:2] == [function] and operands[2:3] and isinstance(operands[2], int):
        operands[1:3] = function.params[operands[2] : operands[2] + 1]
    if len(operands) < 3:
        return []
    variable, subject, expression = operands[:3]
    if not (isinstance(variable, Declaration) and isinstance(expression, Declaration)):
        return []
    said = DebugValue(_DEBUG_KINDS[record.name], variable, expression, scope)
    said.path = [watch(index) for index in operands[3:] if isinstance(index, Value)]
    if isinstance(subject, Value):
        said.set_value(subject)
    elif isinstance(subject, Variable):
        said.set_storage(subject)
    return [said]


def _excuse_unchecked(shader: Shader) -> None:
    """Version 1 checked neither the target nor an intrinsic's shapes and indices.

    An intrinsic that does not fit its row stays as it is written, with the worst effects.
    """
    for function in shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Alu):
                admit(instr, shader.target)
            elif isinstance(instr, Intrinsic) and not fits_row(instr):
                instr.op = unknown_intrinsic(instr.op.name)


def _drop_assumed_restrict(shader: Shader) -> None:
    """Version 1 says `restrict` of each binding from SPIR-V that is not `Aliased`.

    What the module really promised is still there, as decorations.
    """
    if any([fact.name == "MemoryModel" for fact in shader.preamble]):
        for variable in shader.variables:
            restrict_as_declared(variable)
