"""Entry points, with their interfaces and execution modes."""

from __future__ import annotations

from typing import Final, TypeAlias

from nirpy.analysis.calls import callees_first, looked_through
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.meanings import STAGES
from nirpy.formats.spirv.writer.declarations import declaration_id, encode, operand_id
from nirpy.formats.spirv.writer.output import (
    V1_4,
    Output,
    enumerant,
    put,
    string_words,
    unsupported,
)
from nirpy.formats.spirv.writer.values import Values
from nirpy.formats.spirv.writer.variables import INTERFACE_MODES
from nirpy.ir.shader import EntryPoint, Function
from nirpy.ir.values import Declaration, Decoration, Operand, Variable

_MODELS: Final = {stage: model for model, stage in reversed(STAGES.items())}
_Mentions: TypeAlias = dict[Variable | Function, list[Variable | Function]]  # of each function


def write_entry_points(out: Output, written: dict[Function, Values]) -> list[int]:
    words: list[int] = []
    modes: dict[tuple[Function, Decoration], None] = {}
    alive = set(out.shader.variables)
    mentions = _mentions(out, written)
    for entry in out.shader.entry_points:
        variables = _interface(out, entry, mentions, alive)
        ids = [operand_id(out, variable) for variable in variables] + _untyped_variables(out)
        head = [_model(out, entry), operand_id(out, entry.function)]
        put(words, Op.EntryPoint, head + string_words(entry.name) + ids)
        for mode in _modes(out, entry, variables):
            modes[entry.function, mode] = None
    for function, mode in modes:
        row = enumerant("ExecutionMode", mode.name)
        operands = [operand_id(out, function), out.infer(row)]
        operands += encode(out, row.operands, mode.operands, [])
        put(words, Op.ExecutionModeId if "i" in row.operands else Op.ExecutionMode, operands)
    return words


def _model(out: Output, entry: EntryPoint) -> int:
    model = _MODELS.get(entry.stage)
    if model is None or (entry.stage == "kernel") != out.is_kernel:
        raise unsupported(f"this module cannot have an entry point of stage {entry.stage}")
    if entry.function.params and not out.is_kernel:
        raise unsupported(
            f"the entry point {entry.name} has parameters, which only a kernel may have"
        )
    if "MeshShadingNV" in out.capabilities and "MeshShadingEXT" not in out.capabilities:
        model = model.replace("EXT", "NV")
    return out.infer(enumerant("ExecutionModel", model))


def _mentions(out: Output, written: dict[Function, Values]) -> _Mentions:
    mentions: _Mentions = {}
    for function, values in written.items():
        own: list[Variable | Function] = [*values.globals_used]
        for variable in function.locals + list(values.globals_used):
            if isinstance(variable.initializer, Declaration):
                own += [v for v in variable.initializer.operands if isinstance(v, Variable)]
        mentions[function] = own + list(values.callees)
    for function in callees_first(out.shader) if len(out.shader.entry_points) > 1 else []:
        if function in written and written[function].callees:
            mentions[function] = looked_through(mentions[function], mentions.get)
    return mentions


def _interface(
    out: Output, entry: EntryPoint, mentions: _Mentions, alive: set[Variable]
) -> list[Variable]:
    """What was declared and still exists, then what else is used. Before 1.4, only stage I/O."""
    found = {variable: None for variable in entry.interface if variable in alive}
    seen, pending = {entry.function}, [entry.function]
    while pending:
        for each in mentions[pending.pop()]:
            if isinstance(each, Variable):
                found[each] = None
            elif each not in seen:
                seen.add(each)
                pending.append(each)
    return [v for v in found if out.version >= V1_4 or v.space.modes & INTERFACE_MODES]


def _untyped_variables(out: Output) -> list[int]:
    untyped = [d for d in out.shader.declarations if d.op == "OpUntypedVariableKHR"]
    if out.version < V1_4:
        untyped = [d for d in untyped if d.operands[0] in ("Input", "Output")]
    return [declaration_id(out, declaration) for declaration in untyped]


def _modes(out: Output, entry: EntryPoint, variables: list[Variable]) -> list[Decoration]:
    modes = entry.modes.copy()
    names = [mode.name for mode in modes]
    size: tuple[Operand, ...] = (entry.workgroup_size + (1, 1, 1))[:3]
    is_sized = "LocalSize" in names or "LocalSizeId" in names
    is_wanted = bool(entry.workgroup_size) or (out.is_foreign and entry.stage == "compute")
    if is_wanted and not is_sized and 0 not in size:  # Mesa's 0 leaves the size to the host
        modes.append(Decoration("LocalSize", size))
    if out.is_foreign and entry.stage == "fragment":
        if "OriginUpperLeft" not in names and "OriginLowerLeft" not in names:
            modes.append(Decoration("OriginUpperLeft"))
        if any(variable.builtin == "FragDepth" for variable in variables):
            modes.append(Decoration("DepthReplacing"))
    return modes
