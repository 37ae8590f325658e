"""`--strip-debug`, for a shader that is in the IR.

It is no pass, since it renames types, which a shader shares with its clones.
"""

from __future__ import annotations

from nirpy.ir import Shader, Type, Value
from nirpy.ir.types import STRUCT

_DEBUG_PREAMBLE = ("Source", "SourceContinued", "SourceExtension", "ModuleProcessed")


def strip_debug(shader: Shader) -> None:
    """Drop names, source positions and debug records. Names that a linker or host needs stay."""
    shader.preamble = [fact for fact in shader.preamble if fact.name not in _DEBUG_PREAMBLE]
    shader.declarations = [kept for kept in shader.declarations if not kept.is_debug]
    values: list[Value] = [*shader.declarations, *shader.pool.values()]
    for function in shader.functions:
        if function.is_defined and not function.exported:
            function.name = ""
        function.decorations = tuple([d for d in function.decorations if d.name != "Line"])
        values += [*function.params, *function.instructions()]
    for instr in shader.instructions():
        instr.source = instr.debug_values = None
    for value in values:
        value.name = ""
    for variable in shader.all_variables():
        variable.name = ""
    types = {value.type for value in values} | {
        variable.type for variable in shader.all_variables()
    }
    _strip_types(types | {function.return_type for function in shader.functions})


def _strip_types(seen: set[Type]) -> None:
    pending = list(seen)
    while pending:
        type = pending.pop()
        if type.kind == STRUCT:
            type.name = ""
        for member in type.members:
            member.name = ""
        parts = {type.element, *(member.type for member in type.members)} - seen
        seen |= parts
        pending += parts
