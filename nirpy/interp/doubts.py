"""Why a difference that involves one of Mesa's dumps may be the interpreter's own.

An operation without a model is a made-up function, and memory without a layout gets a made-up one.
Both are fair only while the two programs use the same ones.
"""

from __future__ import annotations

from typing import Final

from nirpy.interp import opaque
from nirpy.interp.intrinsics import has_model
from nirpy.ir import modes
from nirpy.ir.clone import clone_shader
from nirpy.ir.freezing import freeze_constants
from nirpy.ir.instructions import Alu, Call, Deref, Instr, Intrinsic
from nirpy.ir.ops.index_table import ATOMIC_OP, MEM_SEMANTICS, MEMORY_SCOPE, Combiner
from nirpy.ir.ops.intrinsics import ATOMIC, CAN_ELIMINATE, TEXTURE_OP
from nirpy.ir.ops.known import ALU_OPS, STORE_DEREF
from nirpy.ir.restrict import restrict_bindings
from nirpy.ir.shader import Shader
from nirpy.ir.specialization import spec_id
from nirpy.ir.types import without_arrays
from nirpy.ir.values import UNDEF, Variable

# The ends of the names of accesses by offset, to memory that the interpreter keeps apart from any
# variable.
_OWN_MEMORIES: Final = ("shared", "output")
_BUFFERS: Final = ("ubo", "ssbo", "push_constant", "global")
_HOST_MODES: Final = modes.ALL_MODES & ~modes.PRIVATE_MODES & ~modes.SHARED & ~modes.CONSTANT
_APPROXIMATED: Final = ("fasin", "facos", "fatan", "fatan2")  # by polynomials, to four digits
_FROZEN: Final = "frozen_constant"
_QUERIES: Final = {"image_deref_size": "txs", "image_deref_samples": "texture_samples"}


def as_mesa_reads(shader: Shader, other: Shader) -> Shader:
    """A module that is compared with a dump, as Mesa takes it. Any other shader stays as it is."""
    if shader.is_dump or not other.is_dump:
        return shader
    module = clone_shader(shader)
    restrict_bindings(module)
    ids = [id for id in map(spec_id, module.declarations) if id is not None]
    if ids:
        module.info[_FROZEN] = str(ids[0])
    freeze_constants(module, {}, True)
    dumped = [(entry.name, entry.stage) for entry in other.entry_points]
    entries = [entry for entry in module.entry_points if (entry.name, entry.stage) in dumped]
    module.entry_points = entries or module.entry_points
    return module


def doubt(a: Shader, b: Shader, a_keys: dict[Variable, str], b_keys: dict[Variable, str]) -> str:
    """The reason, or "" if the difference is real."""
    is_mesa = a.is_dump or b.is_dump
    if one_sided := _unknown(a, is_mesa) ^ _unknown(b, is_mesa):
        return f"only one program uses {min(one_sided)}, which nirpy cannot evaluate"
    mine, theirs = _open_structs(a), _open_structs(b)
    for name in sorted(mine.keys() & theirs.keys()):
        if mine[name] != theirs[name]:
            return f"the programs show different members of {name}, whose layout is lost"
    if not is_mesa:
        return ""
    for lost, one, other in ((mine, a, b), (theirs, b, a)):
        if lost and (not other.is_dump or _by_offset(other, _BUFFERS) - _by_offset(one, _BUFFERS)):
            return f"the layout of {min(lost)} is lost: give the module with --types-from"
    if lowered := _by_offset(a, _OWN_MEMORIES) ^ _by_offset(b, _OWN_MEMORIES):
        return f"only one program reaches {min(lowered)} memory by offsets, which no variable has"
    for shader, keys, others in ((a, a_keys, b_keys), (b, b_keys, a_keys)):
        if unmatched := _used_keys(shader, keys) - set(others.values()):
            return f"{min(unmatched)} has no counterpart in the other program"
    if a.is_dump != b.is_dump and (respelled := _respelled(*((b, a) if a.is_dump else (a, b)))):
        return f"Mesa has another form for {respelled}"
    for shader in (a, b):
        if _FROZEN in shader.info:  # a pipeline may have set it
            advice = "give the value that the dump has with --override"
            return f"specialization constant {shader.info[_FROZEN]} has its default: {advice}"
        for variable in shader.variables + [v for f in shader.functions for v in f.locals]:
            if variable.inexact_initializer and not _both_round(a, b, variable):
                return f"a dump shows only some digits of the initializer of {variable.name}"
    return ""


def _respelled(module: Shader, dump: Shader) -> str:
    """What Mesa's reader turns into code that means the same, and that runs otherwise here."""
    for instr in module.instructions():
        if isinstance(instr, Alu) and instr.op.name in _APPROXIMATED:
            return f"{instr.op.name}, which it approximates"
        if not isinstance(instr, Intrinsic):
            continue
        if "interlock" in instr.op.name:
            return "an interlock"
        if instr.op.flags & ATOMIC:
            if MEM_SEMANTICS.of(instr) or ATOMIC_OP.of(instr) in (Combiner.LOAD, Combiner.STORE):
                return "an atomic that orders memory, loads or stores"
        elif instr.op.deref_srcs and MEMORY_SCOPE.name in instr.indices:
            return "an access that makes memory available or visible"
    for instr in dump.instructions():
        value = instr.srcs[1] if isinstance(instr, Intrinsic) and instr.op is STORE_DEREF else None
        if isinstance(value, Alu) and any([src.kind == UNDEF for src in value.srcs]):
            return "the lanes that a shuffle leaves undefined"
    return ""


def _both_round(a: Shader, b: Shader, variable: Variable) -> bool:
    """Do both programs read the rounded values as often, so that neither has the exact ones?"""
    counts = [
        sum(
            [
                isinstance(instr, Deref)
                and instr.variable is not None
                and instr.variable.inexact_initializer
                and instr.variable.type.value.part_count == variable.type.value.part_count
                for instr in shader.instructions()
            ]
        )
        for shader in (a, b)
    ]
    return counts[0] == counts[1]


def _unknown(shader: Shader, is_mesa: bool) -> set[str]:
    names = {_unknown_name(instr, is_mesa) for instr in shader.instructions()}
    return names - {""}


def _unknown_name(instr: Instr, is_mesa: bool) -> str:
    if isinstance(instr, Alu):
        return instr.op.name if instr.op.name not in ALU_OPS and instr.use_count else ""
    if is_mesa and isinstance(instr, Call) and not instr.callee.is_defined:
        return f"the function {instr.callee.name} without its body"
    if not is_mesa or not isinstance(instr, Intrinsic):
        return ""
    op = instr.op
    if op.flags & CAN_ELIMINATE and not instr.use_count:
        return ""
    if op.name.startswith(("ddx", "ddy", "fwidth")):  # these are modelled by each other
        return "a derivative" + "".join(op.name.partition("_")[1:]).replace("_", " that is ")
    if op.name in _QUERIES:
        return _QUERIES[op.name]
    if op.flags & TEXTURE_OP and not op.name.startswith("image_"):
        roles = sorted([role for role in instr.roles if not role.endswith(("_deref", "_handle"))])
        return f"{op.name} with {', '.join(roles)}" if roles else op.name
    return "" if has_model(op) else op.name + opaque.literals(instr)


def _by_offset(shader: Shader, memories: tuple[str, ...]) -> set[str]:
    names = {instr.op.name for instr in shader.instructions() if isinstance(instr, Intrinsic)}
    return {memory for memory in memories if any([memory in name for name in names])}


def _used_keys(shader: Shader, keys: dict[Variable, str]) -> set[str]:
    used = [instr.variable for instr in shader.instructions() if isinstance(instr, Deref)]
    return {
        keys[variable]
        for variable in used
        if variable in keys
        and variable is not None
        and variable.mode & _HOST_MODES
        and variable.initializer is None
        and not keys[variable].startswith("argument ")
    }


def _open_structs(shader: Shader) -> dict[str, set[tuple[str, ...]]]:
    """The lists of members that go by each name, in memory that the host can see."""
    found: dict[str, set[tuple[str, ...]]] = {}
    pending = [v.type for v in shader.variables if not v.mode & modes.PRIVATE_MODES]
    for function in shader.functions:
        derefs = [instr for instr in function.instructions() if isinstance(instr, Deref)]
        pending += [deref.type.element for deref in derefs if deref.modes & ~modes.PRIVATE_MODES]
    seen = set()
    while pending:
        type = without_arrays(pending.pop())
        if type not in seen:
            seen.add(type)
            pending += [member.type for member in type.members]
            if type.is_open:
                found.setdefault(type.name, set()).add(tuple([m.name for m in type.members]))
    return found
