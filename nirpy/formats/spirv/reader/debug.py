"""Line and debug instructions in functions. They become `Source`s, which block no pass.

A record in `Source.debug` is named after its instruction; its first operand names the set.
"""

from __future__ import annotations

from nirpy.formats.spirv.grammar import extended_set
from nirpy.formats.spirv.reader.cursor import Cursor
from nirpy.formats.spirv.reader.declarations import declare_extended, extended_operands
from nirpy.formats.spirv.reader.module import Id
from nirpy.ir.values import (
    MODULE_KINDS,
    Const,
    Declaration,
    Decoration,
    Operand,
    Param,
    Source,
    Value,
)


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
    if cursor.debug_declares and cursor.declared_at != cursor.function.edits:
        cursor.debug_declares = []
    records = [record for record in (cursor.debug_scope, cursor.debug_line) if record is not None]
    records += cursor.debug_declares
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
    record = _record(cursor, name, library, module.split(row.operands, at + 5, end))
    old = cursor.builder.source or Source("", 0)
    if record is None:
        module.note(f"{name} instructions that describe computed values were dropped")
    elif name == "DebugLine":
        cursor.debug_line = record
        old = _position(record)
    elif name == "DebugScope" or name == "DebugNoScope":
        cursor.debug_scope = record if name == "DebugScope" else None
    elif name == "DebugDeclare" or name == "DebugValue":
        if cursor.declared_at != cursor.function.edits:
            cursor.debug_declares = []
        cursor.debug_declares.append(record)
        cursor.declared_at = cursor.function.edits
    else:
        operands = extended_operands(module, at)
        declare_extended(module, at).operands = operands
    _move(cursor, old.file, old.line, old.column)


def _record(cursor: Cursor, name: str, library: str, parts: list[Operand]) -> Decoration | None:
    """A parameter is spelled as its function and its number. None for any other local value."""
    operands: list[Operand] = [library]
    for part in parts:
        if not isinstance(part, Id):
            operands.append(part)
            continue
        if part.id in cursor.module.variables:
            operands.append(cursor.module.variables[part.id])
            continue
        if name == "DebugValue" and part.id not in cursor.values:
            return None
        operand = cursor.module.operand(part.id)
        if isinstance(operand, Param) and operand in cursor.function.params:
            operands += [cursor.function, cursor.function.params.index(operand)]
        elif isinstance(operand, Value) and not operand.kind & MODULE_KINDS:
            return None
        else:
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
