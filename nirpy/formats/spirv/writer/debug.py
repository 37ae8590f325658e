"""Line information and debug instructions, as far as what they describe is still there."""

from __future__ import annotations

from typing import final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.declarations import encode, extended_row, type_id
from nirpy.formats.spirv.writer.output import Output, put, unsupported
from nirpy.formats.spirv.writer.values import Values
from nirpy.ir.shader import Function
from nirpy.ir.types import VOID_TYPE
from nirpy.ir.values import Declaration, Decoration, Operand, Source, Variable

_DROPPED = "debug instructions about variables and functions that were optimized away were dropped"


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


def write_extended_declarations(out: Output, last: list[int]) -> dict[Function, Declaration]:
    """Those that are no debug records may name functions, so they go in `last`, after them.

    Returns each function's DebugFunctionDefinition, which belongs in its first block.
    """
    declarations = [d for d in out.shader.declarations if d.op == "record"]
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


def _is_gone(out: Output, operand: Operand, alive: set[Variable]) -> bool:
    if isinstance(operand, Function):
        return operand not in out.function_ids
    return isinstance(operand, Variable) and operand not in alive


def _nothing(out: Output, library: Operand) -> int:
    out.note(_DROPPED)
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
        self.declared: set[Decoration] = set()
        self.locals: set[Variable] | None = None

    def start_block(self) -> None:
        if self.source is not None:
            self.source, self.position, self.records = None, ("", 0, 0), {}

    def write_definition(self, definition: Declaration) -> None:
        out, operands = self.values.out, definition.operands
        id = out.value_ids[definition]
        _put_extended(out, self.values.block.code, id, operands[:2], operands[2:], [])

    def move_to(self, source: Source) -> None:
        out, block = self.values.out, self.values.block
        self.source = source
        has_own_line = False
        for record in source.debug:
            has_own_line = has_own_line or record.name == "DebugLine"
            if record.name in ("DebugScope", "DebugLine"):
                if self.records.get(record.name) != record:
                    self.records[record.name], start = record, len(block.code)
                    self._write(record)
                    block.position_words += len(block.code) - start
            elif record not in self.declared:
                self.declared.add(record)
                self._write(record)
        position = (source.file, source.line, source.column)
        if position != self.position and (source.file or source.line) and not has_own_line:
            self.position = position
            put(block.code, Op.Line, [out.string_id(source.file), source.line, source.column])
            block.position_words += 4

    def _write(self, record: Decoration) -> None:
        values, out = self.values, self.values.out
        if self.locals is None:
            self.locals = set(values.function.locals + out.shader.variables)
        operands, ids = list(record.operands[1:]), []
        for index, operand in enumerate(operands):
            if isinstance(operand, Function):
                number = operands.pop(index + 1) if operands[index + 1 :] else None
                if (
                    operand is not values.function
                    or not isinstance(number, int)
                    or number >= len(operand.params)
                ):
                    out.note(_DROPPED)
                    return
                operands[index] = None
                ids.append(values.result(operand.params[number]).id)
            elif isinstance(operand, Variable) and operand not in self.locals:
                out.note(_DROPPED)
                return
        names = record.operands[:1] + (record.name,)
        _put_extended(out, values.block.code, out.new_id(), names, tuple(operands), ids)
