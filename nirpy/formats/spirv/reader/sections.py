"""Reads a module section by section."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from nirpy.errors import InputError, LimitError
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.grammar import CORE, HEADER_WORDS, MAGIC, table
from nirpy.formats.spirv.meanings import STAGES
from nirpy.formats.spirv.reader.arguments import mend_calls
from nirpy.formats.spirv.reader.declarations import (
    declare_extended,
    decorate_variable,
    extended_operands,
    read_constant,
    read_variable,
)
from nirpy.formats.spirv.reader.functions import declare_function, read_function
from nirpy.formats.spirv.reader.module import Module, open_module
from nirpy.formats.spirv.reader.types import read_forward_pointer, read_type
from nirpy.ir.instructions import Instr
from nirpy.ir.modes import FUNCTION_TEMP
from nirpy.ir.shader import EntryPoint, Function, Shader
from nirpy.ir.values import Const, Declaration, Decoration, Variable
from nirpy.limits import MAX_ID_BOUND, MAX_INPUT_BYTES

if TYPE_CHECKING:
    from nirpy.machine import Small

_BUFFER_BLOCK: Final = 3
_PREAMBLE: Final = frozenset(
    [
        Op.Capability,
        Op.Extension,
        Op.MemoryModel,
        Op.Source,
        Op.SourceContinued,
        Op.SourceExtension,
        Op.ModuleProcessed,
        Op.SamplerImageAddressingModeNV,
    ]
)
_MIN_WORDS: Final = [0] * 512  # a cache of the grammar, for the commoner opcodes


def read_spirv(data: bytes) -> Shader:
    """Read a module of either byte order. Raises InputError, with the place, if it is malformed."""
    if len(data) > MAX_INPUT_BYTES:
        raise LimitError(f"the module is past the limit of {MAX_INPUT_BYTES} bytes")
    module = open_module(data)
    _read(module, len(data))
    module.shader.spirv = data
    return module.shader


def check_header(data: bytes) -> None:
    _check_header(open_module(data[: 4 * (HEADER_WORDS + 1)]), len(data))


def locate_in_spirv(data: bytes, instr: Instr) -> str:
    """The word and opcode that gave rise to an instruction of `read_spirv(data)`, or ""."""
    module = open_module(data)
    module.is_traced = True
    _read(module, len(data))
    for function in module.shader.functions:
        for twin in function.instructions():
            if twin.serial == instr.serial and twin.line:
                module.at = twin.line
                return module.place()
    return ""


def _read(module: Module, size: int) -> None:
    _check_header(module, size)
    try:
        _Sections(module, size).read()
    except LimitError as error:
        raise LimitError(f"{module.place()}: {error}") from None


def _check_header(module: Module, size: int) -> None:
    words = module.words
    if not words or words[0] != MAGIC:
        raise InputError("word 0: this is not SPIR-V, whose magic number is 0x07230203")
    if len(words) <= HEADER_WORDS:
        raise InputError(f"word {len(words)}: the module is cut short after {size} bytes")
    major, minor = words[1] >> 16, words[1] >> 8 & 0xFF
    if major != 1 or minor > 6:
        raise InputError(f"word 1: SPIR-V {major}.{minor} is not one of 1.0 to 1.6")
    if words[3] > MAX_ID_BOUND:
        raise LimitError(f"word 3: the id bound {words[3]} is past the limit of {MAX_ID_BOUND}")
    module.shader.preamble.append(Decoration("Version", (major, minor)))


@final
class _Sections:
    def __init__(self, module: Module, size: int) -> None:
        self.module = module
        self.size = size  # in bytes
        self.entry_points: list[int] = []
        self.modes: list[int] = []
        self.functions: list[list[int]] = []  # where each instruction of each starts
        self.extended: list[tuple[Declaration, int]] = []
        self.variables: list[int] = []
        self.lines: dict[int, int] = {}  # each OpLine, by the instruction that follows it
        self.type_places: dict[int, int] = {}
        self.capabilities: set[object] = set()
        self.has_memory_model = False

    def read(self) -> None:
        module, words = self.module, self.module.words
        places = self._cut()
        for at in places:
            module.at = at
            self._read_global(words[at] & 0xFFFF, at, at + (words[at] >> 16), places)
        if not self.has_memory_model:
            raise module.error("the module ends without OpMemoryModel")
        if not self.entry_points and "Linkage" not in self.capabilities:
            raise module.error("the module ends with no entry point, and has no Linkage capability")
        functions = [declare_function(module, listing[0]) for listing in self.functions]
        for function, listing in zip(functions, self.functions):
            if listing[0] in self.lines:
                module.at = self.lines[listing[0]]
                place = module.operands(CORE.row(Op.Line).operands, module.at + 1, listing[0])
                function.decorations += (Decoration("Line", tuple(place)),)
        for at in self.variables:
            module.at = at
            decorate_variable(module, module.variables[words[at + 2]], words[at + 2])
        for declaration, at in self.extended:
            module.at = at
            declaration.operands = extended_operands(module, at)
        self._read_entry_points()
        for function, listing in zip(functions, self.functions):
            read_function(module, function, listing)
        if not module.shader.target.casts:
            mend_calls(module.shader, module.calls)

    def _cut(self) -> list[int]:
        """Check each instruction's length. Return those outside functions; file the others."""
        module, words = self.module, self.module.words
        outside: list[int] = []
        current = outside
        at: Small = HEADER_WORDS
        size: Small = len(words)
        while at < size:
            word: Small = words[at]
            opcode, count = word & 0xFFFF, word >> 16
            module.at = at
            least = _MIN_WORDS[opcode] if opcode < len(_MIN_WORDS) else 0
            if not 0 < least <= count or at + count > size:
                self._check_length(opcode, count, size - at)
            if opcode == Op.Function:
                if current is not outside:
                    raise module.error("the previous function has no OpFunctionEnd")
                current = []
                self.functions.append(current)
            current.append(at)
            if opcode == Op.FunctionEnd:
                current = outside
            at += count
        if current is not outside:
            raise module.error("the module is cut short inside a function")
        if self.size % 4:
            raise module.error("the module is cut short inside the word after this instruction")
        return outside

    def _check_length(self, opcode: int, count: int, left: int) -> None:
        if opcode not in CORE.lines:
            raise self.module.error("nirpy's SPIR-V grammar has no such instruction")
        least = CORE.row(opcode).min_words
        if opcode < len(_MIN_WORDS):
            _MIN_WORDS[opcode] = least
        if count < least:
            raise self.module.error(f"it has {count} words, and needs at least {least}")
        if count > left:
            raise self.module.error(f"the module is cut short: {left} of {count} words are left")

    def _read_global(self, opcode: int, at: int, end: int, places: list[int]) -> None:
        module, words = self.module, self.module.words
        if opcode == Op.Name:
            module.names[words[at + 1]] = module.string(at + 2, end)
        elif opcode == Op.Decorate or opcode == Op.DecorateId or opcode == Op.DecorateString:
            module.decorations.setdefault(words[at + 1], []).append((at + 2, end))
            module.has_buffer_blocks |= words[at + 2] == _BUFFER_BLOCK
        elif opcode == Op.MemberName:
            names = module.member_names.setdefault(words[at + 1], {})
            names[words[at + 2]] = module.string(at + 3, end)
        elif opcode in (Op.MemberDecorate, Op.MemberDecorateString, Op.MemberDecorateIdEXT):
            self._member_spans(words[at + 1], words[at + 2]).append((at + 3, end))
        elif opcode == Op.TypeFunction:
            pass  # a function's own result and parameters say it all
        elif Op.TypeVoid <= opcode <= Op.TypePipe:
            read_type(module, opcode, at, end)
        elif Op.ConstantTrue <= opcode <= Op.SpecConstantOp:
            read_constant(module, opcode, at, end)
        elif opcode == Op.Variable:
            variable = read_variable(module, at, end)
            if variable.mode == FUNCTION_TEMP and variable.initializer is not None:
                module.stray_tables.add(variable)
            else:
                module.shader.variables.append(variable)
            self.variables.append(at)
        elif opcode in _PREAMBLE:
            self._read_preamble(opcode, at, end)
        elif opcode == Op.EntryPoint:
            self.entry_points.append(at)
        elif opcode == Op.ExecutionMode or opcode == Op.ExecutionModeId:
            self.modes.append(at)
        elif opcode == Op.ExtInstImport:
            module.sets[words[at + 1]] = module.string(at + 2, end)
        else:
            self._read_rare(opcode, at, end, places)

    def _read_rare(self, opcode: int, at: int, end: int, places: list[int]) -> None:
        module, words = self.module, self.module.words
        row = CORE.row(opcode)
        if opcode == Op.String:
            module.strings[words[at + 1]] = module.string(at + 2, end)
        elif opcode == Op.ExtInst or opcode == Op.ExtInstWithForwardRefsKHR:
            self.extended.append((declare_extended(module, at), at))
        elif opcode == Op.TypeForwardPointer:
            if not self.type_places:
                self.type_places = {words[p + 1]: p for p in places if _is_type(words[p] & 0xFFFF)}
            read_forward_pointer(module, words[at + 1], self.type_places)
        elif opcode == Op.GroupDecorate:
            spans = self._group(words[at + 1])
            for target in words[at + 2 : end]:
                _extend_once(module.decorations.setdefault(target, []), spans)
        elif opcode == Op.GroupMemberDecorate:
            spans = self._group(words[at + 1])
            for index in range(at + 2, end - 1, 2):
                _extend_once(self._member_spans(words[index], words[index + 1]), spans)
        elif _is_type(opcode):
            read_type(module, opcode, at, end)
        elif row.has_type and (opcode in (Op.Undef, Op.UntypedVariableKHR) or "Const" in row.name):
            read_constant(module, opcode, at, end)
        elif opcode == Op.Line:
            self.lines[end] = at
        elif opcode not in (Op.NoLine, Op.Nop, Op.DecorationGroup):
            raise module.error("this instruction is not supported outside a function")

    def _group(self, id: int) -> list[tuple[int, int]]:
        """A group's decorations. The preamble gets their names, for the writer to group again."""
        module = self.module
        spans = module.decorations.get(id, []).copy()
        names = sorted({module.decoration_name(start) for start, _ in spans})
        fact = Decoration("DecorationGroup", tuple(names))
        if names and fact not in module.shader.preamble:
            module.shader.preamble.append(fact)
        return spans

    def _member_spans(self, struct: int, member: int) -> list[tuple[int, int]]:
        return self.module.member_decorations.setdefault(struct, {}).setdefault(member, [])

    def _read_preamble(self, opcode: int, at: int, end: int) -> None:
        module, row = self.module, CORE.row(opcode)
        operands = module.operands(row.operands, at + 1, end)
        module.shader.preamble.append(Decoration(row.name[2:], tuple(operands)))
        if opcode == Op.Capability:
            self.capabilities.add(operands[0])
        elif opcode == Op.MemoryModel:
            self._set_target(
                operands[0] in ("Physical32", "Physical64"), operands[0] == "Physical64"
            )
            module.is_kernel = operands[1] == "OpenCL"

    def _set_target(self, is_physical: bool, is_wide: bool) -> None:
        target, has = self.module.shader.target, self.capabilities
        self.has_memory_model = True
        target.casts = target.natural_layout = is_physical
        target.pointer_bits = 64 if is_wide else 32
        target.int_sizes = tuple([n for n in (8, 16, 32, 64) if n == 32 or f"Int{n}" in has])
        target.float_sizes = tuple([n for n in (16, 32, 64) if n == 32 or f"Float{n}" in has])
        target.max_components = 16 if "Vector16" in has else 4

    def _read_entry_points(self) -> None:
        module, words = self.module, self.module.words
        entries: dict[Function, list[EntryPoint]] = {}
        for at in self.entry_points:
            module.at = at
            entry = self._entry_point(at, at + (words[at] >> 16))
            module.shader.entry_points.append(entry)
            entries.setdefault(entry.function, []).append(entry)
        for at in self.modes:
            module.at = at
            row = table("ExecutionMode").row(words[at + 2])
            operands = module.operands(row.operands, at + 3, at + (words[at] >> 16))
            if row.name in ("RoundingModeRTZ", "DenormFlushToZero"):
                module.shader.target.default_rounding = False
            for entry in entries.get(self._function(words[at + 1]), []):
                self._add_mode(entry, Decoration(row.name, tuple(operands)))

    def _function(self, id: int) -> Function:
        function = self.module.functions.get(id)
        if function is None:
            raise self.module.error(f"%{id} is not a function")
        return function

    def _entry_point(self, at: int, end: int) -> EntryPoint:
        module, words = self.module, self.module.words
        stage = STAGES.get(table("ExecutionModel").row(words[at + 1]).name)
        if stage is None:
            raise module.error(f"execution model {words[at + 1]} is unknown")
        entry = EntryPoint(module.string(at + 3, end), stage, self._function(words[at + 2]))
        for id in dict.fromkeys(words[module.after_string(at + 3) : end]):
            variable = module.operand(id)
            # The writer finds untyped ones itself.
            if isinstance(variable, Variable) and variable not in module.stray_tables:
                entry.interface.append(variable)
        if stage in ("compute", "task", "mesh", "kernel"):
            entry.workgroup_size = module.fixed_workgroup_size
        return entry

    def _add_mode(self, entry: EntryPoint, mode: Decoration) -> None:
        """A constant decorated WorkgroupSize overrides the execution mode."""
        if mode.name in ("LocalSize", "LocalSizeId"):
            if self.module.fixed_workgroup_size:
                return
            sizes = [n.lanes[0] if isinstance(n, Const) and n.lanes else n for n in mode.operands]
            numbers = [size for size in sizes if isinstance(size, int)]
            if len(numbers) == 3 and not self.module.has_workgroup_size_constant:
                entry.workgroup_size = tuple(numbers)
                return
        entry.modes.append(mode)


def _is_type(opcode: int) -> bool:
    row = CORE.row(opcode)
    return row.has_result and row.name.startswith("OpType")


def _extend_once(spans: list[tuple[int, int]], more: list[tuple[int, int]]) -> None:
    spans[:] = list(dict.fromkeys(spans + more))
