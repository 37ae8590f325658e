"""Line and debug instructions in functions. They become `Source`s and `DebugValue`s.

A record in `Source.debug` is named after its instruction; its first operand names the set.
"""

from __future__ import annotations

from nirpy.formats.spirv.grammar import extended_set
from nirpy.formats.spirv.reader.cursor import Cursor
from nirpy.formats.spirv.reader.declarations import declare_extended, extended_operands
from nirpy.formats.spirv.reader.module import Id
from nirpy.ir.debug_values import ADDRESS, ASSIGNED, DebugValue
from nirpy.ir.values import (
    MODULE_KINDS,
    Const,
    Declaration,
    Decoration,
    Operand,
    Source,
    Value,
)
from nirpy.ir.watches import Watch, watch


def read_line(cursor: Cursor, at: int) -> None:
    words = cursor.words
    file = cursor.module.strings.get(words[at + 1])
    if file is None:
        raise cursor.module.error(f"%{words[at + 1]} is not a string")
    _move(cursor, file, words[at + 2], words[at + 3])


def end_line(cursor: Cursor) -> None:
    cursor.debug_line = None
    _move(cursor, "", 0, 0)


def end_block(cursor: Cursor) -> None:
    cursor.debug_scope = None
    end_line(cursor)


def _move(cursor: Cursor, file: str, line: int, column: int) -> None:
    records = [record for record in (cursor.debug_scope, cursor.debug_line) if record is not None]
    has_place = bool(file or line or records)
    cursor.builder.source = Source(file, line, column, tuple(records)) if has_place else None


def read_debug(cursor: Cursor, library: str, at: int, end: int) -> None:
    module = cursor.module
    row = extended_set(library).row(cursor.words[at + 4])
    name = row.name
    if name == "DebugNoLine":
        end_line(cursor)
        return
    if name == "DebugFunctionDefinition":
        operands = extended_operands(module, at)
        declare_extended(module, at).operands = operands
        return
    parts = module.split(row.operands, at + 5, end)
    if name == "DebugDeclare" or name == "DebugValue":
        _read_value(cursor, ADDRESS if name == "DebugDeclare" else ASSIGNED, parts)
        return
    record = _record(cursor, name, library, parts)
    old = cursor.builder.source or Source("", 0)
    if record is None:
        module.note(
            f"{name} debug instructions were dropped, since their operands are computed at run time"
        )
    elif name == "DebugLine":
        cursor.debug_line = record
        old = _position(record)
    elif name == "DebugScope" or name == "DebugNoScope":
        cursor.debug_scope = record if name == "DebugScope" else None
    else:
        operands = extended_operands(module, at)
        declare_extended(module, at).operands = operands
    _move(cursor, old.file, old.line, old.column)


def _read_value(cursor: Cursor, kind: int, parts: list[Operand]) -> None:
    """The operands are the variable, its value or address, an expression, and any indices."""
    ids = [part.id for part in parts if isinstance(part, Id)]
    found = [cursor.values.get(id) for id in ids]
    variable, expression = (found[0], found[2]) if len(found) > 2 else (None, None)
    if not (
        isinstance(variable, Declaration)
        and variable.is_debug
        and isinstance(expression, Declaration)
    ):
        raise cursor.module.error("it needs the records of a variable and of an expression")
    said = DebugValue(kind, variable, expression, cursor.debug_scope)
    said.path = [Watch() if index is None else watch(index) for index in found[3:]]
    said.set_storage(cursor.module.variables.get(ids[1]))
    value = found[1]
    if said.storage is None and value is not None:
        said.set_value(value)
    body = cursor.builder.body
    body.debug_values = (body.debug_values or []) + [said]
    cursor.has_debug_values = True


def _record(cursor: Cursor, name: str, library: str, parts: list[Operand]) -> Decoration | None:
    """None if it names a value of the function."""
    operands: list[Operand] = [library]
    for part in parts:
        operand = cursor.module.operand(part.id) if isinstance(part, Id) else part
        if isinstance(operand, Value) and not operand.kind & MODULE_KINDS:
            return None
        operands.append(operand)
    return Decoration(name, tuple(operands))


def _position(line: Decoration) -> Source:
    """DebugLine has a DebugSource, the first and last line, and the first and last column."""
    numbers = [n.lanes[0] for n in line.operands if isinstance(n, Const) and n.lanes]
    if len(numbers) != 4:
        return Source("", 0)
    source = line.operands[1]
    file = source.operands[2] if isinstance(source, Declaration) and source.operands[2:] else ""
    return Source(file if isinstance(file, str) else "", numbers[0], numbers[2])
