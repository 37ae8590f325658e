"""Line information and debug instructions, as far as what they describe is still there."""

from __future__ import annotations

from typing import final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.blocks import Block
from nirpy.formats.spirv.writer.declarations import encode, extended_row, type_id
from nirpy.formats.spirv.writer.output import Output, put, unsupported
from nirpy.formats.spirv.writer.values import Values
from nirpy.ir.debug_values import inlined_at, scope_of
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import VOID_TYPE
from nirpy.ir.values import Declaration, Decoration, Operand, Source, Variable


def _put_extended(
    out: Output,
    section: list[int],
    id: int,
    names: tuple[Operand, ...],
    operands: tuple[Operand, ...],
    ids: list[int],
    opcode: int = Op.ExtInst,
) -> None:
    row = extended_row(names[0], names[1])
    words = encode(out, row.operands, operands, ids)
    put(
        section,
        opcode,
        [type_id(out, VOID_TYPE), id, out.set_id(str(names[0])), row.number] + words,
    )


def put_record(out: Output, code: list[int], record: Decoration, ids: list[int]) -> None:
    """`ids` stand for the operands that are None."""
    names = (*record.operands[:1], record.name)
    _put_extended(out, code, out.new_id(), names, record.operands[1:], ids)


def write_extended_declarations(out: Output, last: list[int]) -> dict[Function, Declaration]:
    """Those that are no debug records may name functions, so they go in `last`, after them.

    Returns each function's DebugFunctionDefinition, which belongs in its first block.
    """
    declarations = [d for d in out.shader.declarations if d.op == "record"]
    declarations = _without_unused_calls(out.shader, declarations)
    definitions: dict[Function, Declaration] = {}
    alive = set(out.shader.variables) if declarations else set()
    unwritten = set(declarations)
    for declaration in declarations:
        out.value_ids[declaration] = out.new_id()
    for declaration in declarations:
        if len(declaration.operands) < 2:
            raise unsupported("a record needs the names of a set and of an instruction")
        names, operands = declaration.operands[:2], declaration.operands[2:]
        if names[1] == "DebugFunctionDefinition":
            definitions.update({f: declaration for f in operands if isinstance(f, Function)})
            continue
        gone = [_is_gone(out, operand, alive) for operand in operands]
        ids = [_nothing(out, names[0]) for is_gone in gone if is_gone]
        operands = tuple([None if is_gone else o for o, is_gone in zip(operands, gone)])
        opcode = Op.ExtInst
        if str(names[0]).startswith("NonSemantic") and not unwritten.isdisjoint(operands):
            opcode = Op.ExtInstWithForwardRefsKHR
        section = out.globals if declaration.is_debug else last
        _put_extended(out, section, out.value_ids[declaration], names, operands, ids, opcode)
        unwritten.discard(declaration)
    return definitions


def _without_unused_calls(shader: Shader, records: list[Declaration]) -> list[Declaration]:
    """Inlining a function that has inlined calls gives each a new record, and leaves the old."""
    calls = {record for record in records if record.operands[1:2] == ("DebugInlinedAt",)}
    if not calls:
        return records
    used = {operand for record in records if record not in calls for operand in record.operands}
    for instr in shader.instructions():
        used.add(inlined_at(scope_of(instr.source)))
        used.update([inlined_at(each.scope) for each in instr.debug_values or []])
    for record in reversed(records):
        if record in calls and record in used:
            used.update(record.operands)
    return [record for record in records if record not in calls or record in used]


def _is_gone(out: Output, operand: Operand, alive: set[Variable]) -> bool:
    if isinstance(operand, Function):
        return operand not in out.function_ids
    return isinstance(operand, Variable) and operand not in alive


def _nothing(out: Output, library: Operand) -> int:
    found = out.interned.get(("DebugInfoNone", library))
    if found is None:
        found = out.interned["DebugInfoNone", library] = out.new_id()
        _put_extended(out, out.globals, found, (library, "DebugInfoNone"), (), [])
    return found


@final
class Lines:
    """What is in force in the block being written. Nothing outlasts its block."""

    def __init__(self, values: Values) -> None:
        self.values = values
        self.source: Source | None = None
        self.position = ("", 0, 0)
        self.records: dict[str, Decoration] = {}
        self.scopes: dict[tuple[Block, int], Decoration] = {}  # the last to start at each offset

    def start_block(self) -> None:
        if self.source is not None:
            self.source, self.position, self.records = None, ("", 0, 0), {}

    def write_definition(self, definition: Declaration) -> None:
        out, operands = self.values.out, definition.operands
        id = out.value_ids[definition]
        words = self.values.block.positions.setdefault(0, [])
        _put_extended(out, words, id, operands[:2], operands[2:], [])

    def move_to(self, source: Source) -> None:
        out, block = self.values.out, self.values.block
        self.source = source
        words, has_own_line = block.positions.setdefault(len(block.code), []), False
        for record in source.debug:
            has_own_line = has_own_line or record.name == "DebugLine"
            if self.records.get(record.name) != record:
                self.records[record.name] = record
                put_record(out, words, record, [])
                if record.name == "DebugScope":
                    self.scopes[block, len(block.code)] = record
        position = (source.file, source.line, source.column)
        if position != self.position and (source.file or source.line) and not has_own_line:
            self.position = position
            put(words, Op.Line, [out.string_id(source.file), source.line, source.column])
