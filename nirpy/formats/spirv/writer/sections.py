"""Writes a module section by section."""

from __future__ import annotations

import struct
from typing import Final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.grammar import CORE, MAGIC
from nirpy.formats.spirv.writer.blocks import write_blocks
from nirpy.formats.spirv.writer.constants import is_initialized_by_code
from nirpy.formats.spirv.writer.control import BodyWriter
from nirpy.formats.spirv.writer.debug import write_extended_declarations
from nirpy.formats.spirv.writer.declarations import (
    close_indices,
    declaration_id,
    decorate,
    encode,
    intern_type,
    operand_id,
    type_id,
)
from nirpy.formats.spirv.writer.entry_points import write_entry_points
from nirpy.formats.spirv.writer.groups import regroup_decorations
from nirpy.formats.spirv.writer.limits import check_module
from nirpy.formats.spirv.writer.output import Output, enumerant, put, string_words, unsupported
from nirpy.formats.spirv.writer.values import Values
from nirpy.formats.spirv.writer.variables import write_variable
from nirpy.ir.modes import SSBO
from nirpy.ir.shader import Function, Shader
from nirpy.ir.specialization import require_defaults
from nirpy.ir.types import without_arrays
from nirpy.ir.values import Declaration, Decoration, Variable

_DONT_INLINE: Final = 2
_SOURCES: Final = ("Source", "SourceContinued", "SourceExtension")


def write_spirv(shader: Shader) -> bytes:
    """Write a valid shader on which `required_passes` have run. Messages go to `shader.notes`."""
    require_defaults(shader)
    out = Output(shader)
    if out.is_foreign:
        for capability in ("Addresses", "Kernel") if out.is_kernel else ("Shader", "Matrix"):
            out.need(capability)
    if not shader.entry_points:
        out.need("Linkage")
    for function in shader.functions:
        out.function_ids[function] = out.new_id()
    _write_globals(out)
    out.globals_set_by_code = [v for v in shader.variables if is_initialized_by_code(out, v)]
    last: list[int] = []
    definitions = write_extended_declarations(out, last)
    written: dict[Function, Values] = {}
    for is_defined in (False, True):
        for function in shader.functions:
            if function.is_defined == is_defined:
                written[function] = _write_function(out, function, definitions.get(function))
    while out.unwritten_helpers:
        _write_function(out, out.unwritten_helpers.pop(), None)
    close_indices(out)
    entry_points = write_entry_points(out, written)
    sources, processes = _facts(out, _SOURCES), _facts(out, ("ModuleProcessed",))
    model = _facts(out, ("MemoryModel", "SamplerImageAddressingModeNV")) or _inferred_model(out)
    regroup_decorations(out)
    check_module(out)

    words = [MAGIC, out.version, 0, out.bound, 0]
    for name in out.capabilities:
        put(words, Op.Capability, [enumerant("Capability", name).number])
    for name in out.extensions:
        put(words, Op.Extension, string_words(name))
    for section in (out.imports, model, entry_points, out.strings, sources, out.names, processes):
        words.extend(section)
    for section in (out.annotations, out.globals, out.code, last):
        words.extend(section)
    try:
        return struct.pack(f"<{len(words)}I", *words)
    except struct.error:
        raise unsupported("an offset, binding or other number does not fit in 32 bits") from None


def _write_globals(out: Output) -> None:
    shader = out.shader
    for variable in shader.variables:
        if variable.mode == SSBO and variable.space.storage == "Uniform":
            out.buffer_blocks.add(without_arrays(variable.type))
    _write_workgroup_sizes(out)
    late: list[Declaration] = []
    for declaration in shader.declarations:
        if declaration.op == "record" or declaration.op == "address_of":
            continue
        if late or _names_variable(declaration):
            late.append(declaration)
        else:
            declaration_id(out, declaration)
    for variable in shader.variables:
        write_variable(out, variable, out.globals)
    for declaration in late:
        declaration_id(out, declaration)


def _write_workgroup_sizes(out: Output) -> None:
    """They must come before any cooperative matrix type that is spread over a workgroup."""
    for entry in out.shader.entry_points:
        for mode in entry.modes:
            if mode.name == "LocalSizeId":
                for size in mode.operands:
                    operand_id(out, size)


def _names_variable(declaration: Declaration) -> bool:
    return any(isinstance(operand, Variable) for operand in declaration.operands)


def _facts(out: Output, names: tuple[str, ...]) -> list[int]:
    words: list[int] = []
    for fact in out.shader.preamble:
        if any(fact.name == name for name in names):
            row = enumerant("Op", "Op" + fact.name)
            put(words, row.number, encode(out, row.operands, fact.operands, []))
    return words


def _inferred_model(out: Output) -> list[int]:
    addressing = "Logical"
    if out.is_kernel:
        addressing = f"Physical{out.shader.target.pointer_bits}"
    elif "PhysicalStorageBufferAddresses" in out.capabilities:
        addressing = "PhysicalStorageBuffer64"
    memory = enumerant("MemoryModel", "OpenCL" if out.is_kernel else "GLSL450")
    words: list[int] = []
    put(words, Op.MemoryModel, [enumerant("AddressingModel", addressing).number, memory.number])
    return words


def _write_function(out: Output, function: Function, definition: Declaration | None) -> Values:
    values, id = Values(out, function), out.function_ids[function]
    signature = [type_id(out, function.return_type)]
    signature += [type_id(out, param.type) for param in function.params]
    control = _describe_function(out, function)
    put(
        out.code,
        Op.Function,
        [signature[0], id, control, intern_type(out, Op.TypeFunction, signature)],
    )
    for index, param in enumerate(function.params):
        result = values.record(param, param.type, out.new_id())
        put(out.code, Op.FunctionParameter, [signature[index + 1], result.id])
        values.describe(param, param.type, result.id, 0)
    if function.is_defined:
        for variable in function.locals:
            write_variable(out, variable, values.prologue)
        writer = BodyWriter(values)
        if definition is not None:
            writer.lines.write_definition(definition)
        write_blocks(out, writer.write(), values.prologue)
        for block in writer.blocks:
            block.unlink()
    put(out.code, Op.FunctionEnd, [])
    return values


def _describe_function(out: Output, function: Function) -> int:
    """Write its name, position and decorations, and return its function control."""
    id, control = out.function_ids[function], _DONT_INLINE if function.dont_inline else 0
    out.name(id, function.name)
    decorations: list[Decoration] = []
    for decoration in function.decorations:
        if decoration.name == "FunctionControl":
            control |= sum([bits for bits in decoration.operands if isinstance(bits, int)])
        elif decoration.name == "Line":
            put(out.code, Op.Line, encode(out, CORE.row(Op.Line).operands, decoration.operands, []))
        elif decoration.name != "LinkageAttributes" or _is_linked(function):
            decorations.append(decoration)
    has_linkage = any(decoration.name == "LinkageAttributes" for decoration in decorations)
    if _is_linked(function) and not has_linkage and function not in out.entry_functions:
        linkage = "Export" if function.is_defined else "Import"
        decorations.append(Decoration("LinkageAttributes", (function.name, linkage)))
    decorate(out, id, tuple(decorations))
    return control


def _is_linked(function: Function) -> bool:
    return function.exported or not function.is_defined
