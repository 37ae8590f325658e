"""The reducer's ways to make a shader simpler. None keeps its meaning; most keep it valid.

They use no pass, since any pass may be the one at fault.
"""

from __future__ import annotations

from nirpy.analysis.loops import ancestors
from nirpy.analysis.offsets import chain_of
from nirpy.ir import (
    Alu,
    Body,
    Call,
    Construct,
    Deref,
    Exit,
    Function,
    Instr,
    Intrinsic,
    Jump,
    Phi,
    Shader,
    Type,
    Value,
    types,
)
from nirpy.ir.control import nested_instructions
from nirpy.ir.instructions import DEREF_CAST
from nirpy.ir.layout import layout_of
from nirpy.ir.numbers import lane_bits
from nirpy.ir.ops.intrinsics import CAN_ELIMINATE
from nirpy.ir.types import POINTER, VECTOR, VOID


def stand_in(shader: Shader, value: Value) -> Value:
    """A constant for `value`. Each lane of each value differs, so that mix-ups still show."""
    return _pattern(shader, value.type.value, value.serial * 4)


def _pattern(shader: Shader, type: Type, start: int) -> Value:
    if type.kind == VECTOR:
        numbers = [(start + lane) % 251 + 1 for lane in range(type.components)]
        lanes = [1 if type.bit_size == 1 else lane_bits(number, type) for number in numbers]
        return shader.constant(type, tuple(lanes))
    layout = layout_of(type)
    if not type.is_aggregate or not layout.is_numeric or not layout.is_whole:
        return shader.undef(type)
    if layout.leaves > 32:
        return shader.zero(type)
    parts = [_pattern(shader, type.part(i).value, start + 17 * i) for i in range(type.part_count)]
    return shader.aggregate(type, tuple(parts))


def erase(shader: Shader, instr: Instr) -> None:
    """Remove an instruction, or a construct with all that is in it."""
    if isinstance(instr, Construct):
        for phi in instr.exit.phis():
            _detach(shader, phi)
        for inner in nested_instructions(instr):
            if inner.body is not None and inner.use_count:
                _replace_uses(shader, inner)
        instr.remove()
    else:
        _detach(shader, instr)


def _detach(shader: Shader, instr: Instr) -> None:
    _replace_uses(shader, instr)
    instr.remove()


def _replace_uses(shader: Shader, instr: Instr) -> None:
    """No constant can stand for an address, so the accesses through one go with it."""
    pending, doomed = [instr], []
    while pending:
        value = pending.pop()
        accesses: list[Instr] = [*_casts_of(value)]
        if isinstance(value, Deref):
            accesses = [user for user in value.users() if isinstance(user, Deref | Intrinsic)]
        pending += accesses
        doomed += accesses
        if value.use_count:
            value.replace_uses(stand_in(shader, value))
    for access in doomed:
        access.remove()


def _casts_of(value: Value) -> list[Deref]:
    return [user for user in value.users() if isinstance(user, Deref) and user.step == DEREF_CAST]


def flatten(shader: Shader, construct: Construct, body: Body) -> None:
    """Put one run of `body` in the place of its construct."""
    for inner in nested_instructions(construct):
        if isinstance(inner, Jump) and inner.join.owner is construct and inner.body is not None:
            holder = _holder(inner, body)
            if holder is not None and holder is not inner:
                erase(shader, holder)
    if body.entry is not None:
        for phi in body.entry.phis():
            phi.replace_with(_source(shader, phi, construct))
    last, parent = body.last, construct.body
    assert last is not None and parent is not None
    for phi in construct.exit.phis():
        phi.replace_with(_source(shader, phi, last))
    for instr in body.instructions()[:-1]:
        instr.move_to(parent, construct)
    erase(shader, construct)


def _holder(instr: Instr, body: Body) -> Instr | None:
    """The instruction of `body` that is or contains `instr`."""
    return next((outer for outer in ancestors(instr) if outer.body is body), None)


def _source(shader: Shader, phi: Phi, edge: Instr) -> Value:
    edges = phi.join.edges
    return phi.srcs[edges.index(edge)] if edge in edges else stand_in(shader, phi)


def simpler_values(shader: Shader, instr: Instr) -> list[Value]:
    """What might take the place of a result."""
    if instr.type.kind == VOID or not instr.use_count:
        return []
    if isinstance(instr, Deref):
        return _simpler_derefs(instr)
    found = [src for src in instr.srcs if src is not instr and _fits(src.type, instr.type)]
    if _casts_of(instr):
        return found
    if instr.type.kind == VECTOR:
        found = [shader.zero(instr.type), shader.integer(1, instr.type), *found]
    return list(dict.fromkeys([stand_in(shader, instr), *found]))


def _fits(new: Type, old: Type) -> bool:
    """The validator takes a pointer for a number of its size, but no target does."""
    return new is old if POINTER in (new.kind, old.kind) else types.compatible(new, old)


def _simpler_derefs(deref: Deref) -> list[Value]:
    """An ancestor of the same type, or an earlier deref that is spelled the same."""
    found: list[Value] = [link for link in chain_of(deref)[-2::-1] if link.type is deref.type]
    assert deref.body is not None
    spelling = (deref.step, deref.type, deref.variable, deref.member, deref.srcs)
    for other in deref.body.function.instructions()[: deref.order]:
        if isinstance(other, Deref) and other.type is deref.type:
            same = spelling == (other.step, other.type, other.variable, other.member, other.srcs)
            if same or deref.use_count < other.use_count + 2:
                found.insert(0 if same else len(found), other)
    return list(dict.fromkeys(found))[:4]


def shorten_cast(cast: Instr) -> None:
    """Cast the grandparent instead."""
    if isinstance(cast, Deref) and cast.step == DEREF_CAST and cast.parent and cast.parent.parent:
        cast.set_src(0, cast.parent.parent)


def is_erasable(instr: Instr) -> bool:
    """Is it worth a try before its users have gone?"""
    if isinstance(instr, Jump | Exit):
        return False
    return not instr.use_count or isinstance(instr, Intrinsic | Call)


def unused_instructions(shader: Shader) -> set[int]:
    return {instr.serial for instr in shader.instructions() if _is_unused(instr)}


def remove_unused(function: Function, keep: set[int]) -> None:
    """Remove what an edit left unused. What was unused before may be what the failure needs."""
    for instr in reversed(function.instructions()):
        if instr.serial not in keep and _is_unused(instr):
            instr.remove()


def _is_unused(instr: Instr) -> bool:
    if instr.use_count:
        return False
    if isinstance(instr, Intrinsic):
        return bool(instr.op.flags & CAN_ELIMINATE)
    return isinstance(instr, Alu | Deref | Phi)
