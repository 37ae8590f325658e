"""The sections of the module being written, and what it requires of its consumer."""

from __future__ import annotations

from typing import Final, final

from nirpy.errors import UnsupportedError
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.grammar import CORE, Row, table
from nirpy.formats.spirv.writer.wgpu import may_reach_wgpu
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import Space, Type
from nirpy.ir.values import Decoration, Operand, Value, Variable

V1_3: Final = 0x10300
V1_4: Final = 0x10400
MAX_WORDS: Final = 0xFFFF
DECORATIONS: Final = table("Decoration")
_PER_PRIMITIVE: Final = Decoration("PerPrimitiveEXT")
_LATE_STAGES: Final = (
    "task",
    "mesh",
    "raygen",
    "any_hit",
    "closest_hit",
    "miss",
    "intersection",
    "callable",
)


def is_kernel(shader: Shader) -> bool:
    for fact in shader.preamble:
        if fact.name == "MemoryModel":
            return fact.operands[1:] == ("OpenCL",)
    return any(entry.stage == "kernel" for entry in shader.entry_points)


def has_sized_copies(shader: Shader) -> bool:
    """May the module use OpCopyMemorySized?"""
    enabling = (("Addresses",), ("UntypedPointersKHR",))
    return is_kernel(shader) or any(fact.operands in enabling for fact in shader.preamble)


def unsupported(what: str) -> UnsupportedError:
    return UnsupportedError(f"cannot write SPIR-V: {what}")


def put(section: list[int], opcode: int, operands: list[int]) -> None:
    section.append(_first_word(opcode, len(operands)))
    section.extend(operands)


def put_result(section: list[int], opcode: int, type: int, id: int, operands: list[int]) -> None:
    section.append(_first_word(opcode, len(operands) + 2))
    section.append(type)
    section.append(id)
    section.extend(operands)


def _first_word(opcode: int, operands: int) -> int:
    if operands >= MAX_WORDS:
        raise unsupported(f"{CORE.row(opcode).name} would have more than {MAX_WORDS} words")
    return (operands + 1) << 16 | opcode


def string_words(text: str) -> list[int]:
    data = text.partition("\0")[0].encode("utf-8", "surrogateescape") + b"\0\0\0\0"
    return [
        data[at] | data[at + 1] << 8 | data[at + 2] << 16 | data[at + 3] << 24
        for at in range(0, len(data) - 3, 4)
    ]


def enumerant(kind: str, name: Operand) -> Row:
    row = table(kind).named(name) if isinstance(name, str) else None
    if row is None:
        raise unsupported(f"it has no {kind} called {name}")
    return row


@final
class Output:
    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self.is_kernel = is_kernel(shader)
        self.suits_wgpu = may_reach_wgpu(shader)
        self.version = 0
        self.capabilities: dict[str, None] = {}
        self.extensions: dict[str, None] = {}
        self.has_vulkan_model = False
        self._read_preamble()
        # A shader that never was SPIR-V has its requirements inferred.
        self.is_foreign = self.version == 0
        if self.is_foreign:
            is_late = any(entry.stage in _LATE_STAGES for entry in shader.entry_points)
            is_late = is_late or any(_PER_PRIMITIVE in v.decorations for v in shader.variables)
            self.version = 0x10000 if self.is_kernel else V1_4 if is_late else V1_3
        self.has_storage_only_types = self._has_storage_only_types()
        self.bound = 1
        self.imports: list[int] = []
        self.strings: list[int] = []
        self.names: list[int] = []
        self.annotations: list[int] = []
        self.globals: list[int] = []
        self.code: list[int] = []
        self.set_ids: dict[str, int] = {}
        self.string_ids: dict[str, int] = {}
        self.type_ids: dict[Type, int] = {}
        self.interned: dict[object, int] = {}
        self.scalar_ids: dict[int, dict[int, int]] = {}  # by the id of the type, and the bits
        self.index_ids: dict[int, int] = {}
        self.open_indices: dict[int, int] = {}  # constants whose signedness is still to be chosen
        self.value_ids: dict[Value, int] = {}
        self.variable_ids: dict[Variable, int] = {}
        self.function_ids: dict[Function, int] = {}
        self.entry_functions = {entry.function for entry in shader.entry_points}
        self.stages = {entry.stage for entry in shader.entry_points}
        self.stages_using: dict[Variable, set[str]] = {}  # by the declared interfaces
        for entry in shader.entry_points:
            for variable in entry.interface:
                self.stages_using.setdefault(variable, set()).add(entry.stage)
        self.helpers: dict[tuple[Type, Type], int] = {}
        self.unwritten_helpers: list[Function] = []
        self.globals_set_by_code: list[Variable] = []
        self.storage_classes: dict[Space, int] = {}
        self.buffer_blocks: set[Type] = set()
        self.coherent_blocks: set[Type] = set()
        self.bare_types: dict[Type, Type] = {}
        self.pair_types: dict[tuple[Type, Type], Type] = {}
        self.open_types: dict[Type, None] = {}
        self.forward_pointers: list[Type] = []
        self.system_values: dict[str, Variable] = {}
        self.nesting = 0

    def _read_preamble(self) -> None:
        for fact in self.shader.preamble:
            operands = fact.operands
            if fact.name == "Capability" and operands:
                self.capabilities[str(operands[0])] = None
            elif fact.name == "Extension" and operands:
                self.extensions[str(operands[0])] = None
            elif fact.name == "MemoryModel":
                self.has_vulkan_model = operands[1:] == ("Vulkan",)
            elif fact.name == "Version":
                minor = operands[1] if len(operands) == 2 and operands[0] == 1 else None
                if not isinstance(minor, int) or not 0 <= minor <= 6:
                    raise unsupported("its version must be one of 1.0 to 1.6")
                self.version = 1 << 16 | minor << 8

    def _has_storage_only_types(self) -> bool:
        has = self.capabilities
        for name in has:
            if "8BitAccess" in name and "Int8" not in has:
                return True
            if "16BitAccess" in name and not ("Int16" in has and "Float16" in has):
                return True
        return False

    def new_id(self) -> int:
        self.bound += 1
        return self.bound - 1

    def note(self, message: str) -> None:
        if message not in self.shader.notes:
            self.shader.notes.append(message)

    def need(self, capability: str) -> None:
        if capability not in self.capabilities:
            self.capabilities[capability] = None
            self.need_extension(enumerant("Capability", capability))

    def need_extension(self, row: Row) -> None:
        if row.version > self.version and row.extension:
            self.extensions[row.extension] = None

    def infer(self, row: Row) -> int:
        """The number of an instruction or enumerant, with whatever it needs enabled."""
        if self.is_foreign:
            options = row.capabilities
            if not options:
                self.need_extension(row)
            elif not any(option in self.capabilities for option in options):
                if not self.is_kernel:
                    options = [option for option in options if option != "Kernel"] or options
                standard = [option for option in options if option.endswith(("KHR", "EXT"))]
                self.need((standard or options)[0])
        return row.number

    def set_id(self, name: str) -> int:
        found = self.set_ids.get(name)
        if found is None:
            found = self.set_ids[name] = self.new_id()
            put(self.imports, Op.ExtInstImport, [found] + string_words(name))
            if name.startswith("NonSemantic.") and self.version < 0x10600:
                self.extensions["SPV_KHR_non_semantic_info"] = None
        return found

    def string_id(self, text: str) -> int:
        found = self.string_ids.get(text)
        if found is None:
            found = self.string_ids[text] = self.new_id()
            put(self.strings, Op.String, [found] + string_words(text))
        return found

    def name(self, id: int, name: str) -> None:
        if name:
            put(self.names, Op.Name, [id] + string_words(name))

    def decorate(self, id: int, name: str, number: int = -1, member: int = -1) -> None:
        """Add a decoration that has at most one number."""
        words = [id] if member < 0 else [id, member]
        words.append(self.infer(DECORATIONS.row(DECORATIONS.numbers[name])))
        if number >= 0:
            words.append(number)
        put(self.annotations, Op.Decorate if member < 0 else Op.MemberDecorate, words)
