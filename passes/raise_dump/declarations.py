"""Variables, the casts of their addresses, and the qualifiers of their accesses."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.offsets import chain_of
from nirpy.analysis.references import mentioned, variable_derefs
from nirpy.ir import Deref, Intrinsic, Shader, Value, Variable, modes
from nirpy.ir.instructions import DEREF_CAST, DEREF_PTR_AS_ARRAY
from nirpy.ir.ops.index_table import BINDING
from nirpy.ir.restrict import restrict_as_declared
from nirpy.ir.types import Space, pointer, space, without_arrays
from nirpy.ir.values import Decoration
from nirpy.manager.protocol import Context

_STAGE_MODES: Final = modes.SHADER_IN | modes.SHADER_OUT | modes.SYSTEM
_RESOURCE_MODES: Final = modes.BLOCK_MODES | modes.UNIFORM | modes.IMAGE
_PATCH: Final = Decoration("Patch")


def remove_idle_cast(cast: Deref, context: Context) -> None:
    """Mesa casts a pointer to its own type when it is passed on, and a texture to its parts."""
    parent = cast.parent
    if cast.step != DEREF_CAST or parent is None or parent.modes != cast.modes:
        return
    if cast.align_mul and cast.modes & modes.GLOBAL:
        return
    users = cast.users()
    if any(isinstance(user, Deref) and user.step == DEREF_PTR_AS_ARRAY for user in users):
        return
    is_idle = parent.pointee is cast.pointee or (
        parent.pointee.is_handle and cast.pointee.is_handle
    )
    if not is_idle and parent.pointee.value is not cast.pointee.value:
        return
    if not is_idle and any(isinstance(user, Deref) for user in users):
        return
    if context.rewrite("remove a cast that changes nothing", cast):
        cast.replace_with(parent)


def mark_non_uniform(address: Value) -> None:
    if isinstance(address, Deref) and address.modes & _RESOURCE_MODES & ~modes.PUSH_CONST:
        for link in chain_of(address)[1:]:
            link.flags |= modes.NON_UNIFORM
            link.touch()


def move_qualifiers(access: Intrinsic, context: Context) -> None:
    derefs = [src for src in access.srcs if isinstance(src, Deref)]
    if access.flags & modes.NON_UNIFORM and context.rewrite("mark an address non-uniform", access):
        access.flags &= ~modes.NON_UNIFORM
        for deref in derefs:
            mark_non_uniform(deref)
    for deref, qualifiers in zip(derefs, (access.access, access.src_access)):
        if not qualifiers & modes.COHERENT or not deref.modes & (modes.SSBO | modes.IMAGE):
            continue
        chain = chain_of(deref)
        variable = chain[0].variable
        if variable is None or variable.access & modes.COHERENT:
            continue
        is_declared = any(link.member_access & modes.COHERENT for link in chain)
        if not is_declared and context.rewrite("declare a variable coherent", access):
            variable.access |= modes.COHERENT


def move_to_space(root: Deref, where: Space) -> None:
    """Give a deref, and all that lead on from it, another mode."""
    old, pending = root.modes, [root]
    while pending:
        deref = pending.pop()
        deref.type = pointer(deref.pointee, where, deref.type.stride)
        deref.touch()
        pending += [u for u in deref.users() if isinstance(u, Deref) and u.modes == old]


def raise_variables(shader: Shader, context: Context) -> None:
    roots: dict[Variable, list[Deref]] = {}
    for function in shader.functions:
        for variable, derefs in variable_derefs(function).items():
            roots.setdefault(variable, []).extend(derefs)
    pinned = mentioned(shader)
    bindings = {
        BINDING.of(instr)
        for instr in shader.instructions()
        if isinstance(instr, Intrinsic) and instr.op.name == "vulkan_resource_index"
    }
    pinned.update([v for v in shader.variables if v.binding in bindings])
    for variable in shader.variables.copy():
        is_unused = variable not in roots and variable not in pinned
        if is_unused and _is_needless(variable):
            if context.rewrite("remove a variable that only Mesa declares"):
                shader.variables.remove(variable)
        elif _has_mesa_form(variable) and context.rewrite("drop Mesa's qualifiers"):
            _raise_variable(variable, roots.get(variable, []))
    for local in [local for function in shader.functions for local in function.locals]:
        if _has_mesa_form(local) and context.rewrite("drop Mesa's qualifiers"):
            _raise_variable(local, [])
    for entry in shader.entry_points:
        # The next stage may read an output that this one never writes.
        outputs = [v for v in shader.variables if v.mode == modes.SHADER_OUT]
        if outputs and not entry.interface and context.rewrite("declare the outputs"):
            entry.interface = outputs


def _is_needless(variable: Variable) -> bool:
    if variable.mode & _STAGE_MODES:
        return variable.location < 0 or variable.mode != modes.SHADER_OUT
    is_bound = variable.descriptor_set >= 0 and not without_arrays(variable.type).is_open
    return bool(variable.mode & _RESOURCE_MODES) and not is_bound and not variable.initializer


def _own_decorations(variable: Variable) -> tuple[Decoration, ...]:
    """A system value is never per patch in SPIR-V's sense, whatever Mesa says."""
    return tuple(
        [
            each
            for each in variable.decorations
            if each.name != "MesaQualifier" and (each != _PATCH or variable.mode != modes.SYSTEM)
        ]
    )


def _has_mesa_form(variable: Variable) -> bool:
    return variable.mode == modes.IMAGE or _own_decorations(variable) != variable.decorations


def _raise_variable(variable: Variable, roots: list[Deref]) -> None:
    variable.decorations = _own_decorations(variable)
    if variable.mode == modes.IMAGE:
        restrict_as_declared(variable)
        variable.space = space(modes.UNIFORM)
        for root in roots:
            move_to_space(root, variable.space)
