"""Drops the variables and specialization constants that a shader declares and does not use.

These are no passes, since the host can see the difference when it reflects on the module.
"""

from __future__ import annotations

from collections.abc import Collection

from nirpy.analysis.references import mentioned, variable_derefs, variables_reached
from nirpy.ir import Intrinsic, Shader, Type, Variable
from nirpy.ir.modes import SHADER_OUT
from nirpy.ir.specialization import WORKGROUP_SIZE, spec_id
from nirpy.ir.types import POINTER
from nirpy.ir.values import DECLARATION, Declaration, Decoration
from nirpy.passes.remove_dead_variables import forget_variables, is_linked

# What `--preserve-NAME` keeps.
BINDINGS = "bindings"
INTERFACE = "interface"
SPEC_CONSTANTS = "spec-constants"


def drop_unused(shader: Shader, preserved: Collection[str]) -> None:
    """Outputs always stay, since the next stage may read one that this stage never writes."""
    if not _is_opencl(shader):
        _drop_variables(shader, preserved)
    drop_unused_constants(shader, preserved)


def drop_unlisted_variables(shader: Shader, preserved: Collection[str]) -> None:
    """Only those that no entry point lists either."""
    _drop_variables(shader, [*preserved, INTERFACE])


def prune_interfaces(shader: Shader, preserved: Collection[str]) -> None:
    """Each entry point lists only what it uses, outputs included. The variables stay."""
    if INTERFACE not in preserved:
        named = mentioned(shader)
        for entry in shader.entry_points:
            used = variables_reached(entry.function)
            entry.interface = [v for v in entry.interface if v in used or v in named]


def _drop_variables(shader: Shader, preserved: Collection[str]) -> None:
    kept = {variable for function in shader.functions for variable in variable_derefs(function)}
    for entry in shader.entry_points:
        kept.update(v for v in entry.interface if INTERFACE in preserved or v.mode == SHADER_OUT)
    kept.update(
        variable
        for variable in shader.variables
        if is_linked(variable) or (BINDINGS in preserved and variable.binding >= 0)
    )
    # A variable that goes may be all that names another, as a buffer names its counter.
    while gone := {variable for variable in shader.variables if variable not in kept}:
        gone -= mentioned(shader)
        if not gone:
            break
        forget_variables(shader, gone)


def drop_unused_constants(shader: Shader, preserved: Collection[str]) -> None:
    if SPEC_CONSTANTS in preserved or _is_opencl(shader):
        return
    constants: set[object] = set()
    for declaration in shader.declarations:
        is_derived = declaration.type.kind != POINTER and declaration.op != "OpExtInst"
        is_derived = is_derived and not constants.isdisjoint(declaration.operands)
        is_size = WORKGROUP_SIZE in declaration.decorations
        if not is_size and (spec_id(declaration) is not None or is_derived):
            constants.add(declaration)
    if constants:
        unused = constants - _reached([*_roots(shader), *set(shader.declarations) - constants])
        shader.declarations = [kept for kept in shader.declarations if kept not in unused]


def _is_opencl(shader: Shader) -> bool:
    """Its host gets an error when it sets something that the program lacks."""
    return any(entry.stage == "kernel" for entry in shader.entry_points)


def _roots(shader: Shader) -> set[object]:
    """All that may name a constant, directly or through a type or a decoration."""
    roots: set[object] = {*shader.variables, *shader.preamble}
    for entry in shader.entry_points:
        roots.update(entry.modes)
    for function in shader.functions:
        roots.update([function.return_type, *function.locals, *function.decorations])
        for param in function.params:
            roots.update([param.type, *param.decorations])
        for instr in function.instructions():
            roots.add(instr.type)
            for src in instr.srcs:
                roots.add(src if src.kind == DECLARATION else src.type)
            if instr.decorations:
                roots.update(instr.decorations)
            if instr.source is not None:
                roots.update(instr.source.debug)
            if isinstance(instr, Intrinsic):
                roots.update(instr.operands)
    return roots


def _reached(pending: list[object]) -> set[object]:
    seen = set(pending)
    while pending:
        parts = set(_parts(pending.pop())) - seen
        seen |= parts
        pending += parts
    return seen


def _parts(whole: object) -> list[object]:
    if isinstance(whole, Decoration):
        return list(whole.operands)
    if isinstance(whole, Declaration):
        return [whole.type, *whole.operands, *whole.decorations]
    if isinstance(whole, Variable):
        return [whole.type, whole.initializer, *whole.decorations]
    if isinstance(whole, Type):
        members = [part for member in whole.members for part in (member.type, *member.decorations)]
        return [whole.element, whole.length_spec, *whole.operands, *whole.decorations, *members]
    return []
