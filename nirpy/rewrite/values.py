"""Small rewrites of values that several passes share."""

from __future__ import annotations

from nirpy.ir import Alu, Builder, Const, Deref, Instr, Type, Value
from nirpy.ir.instructions import DEREF_CAST
from nirpy.ir.modes import AS_UNIFORM, NON_UNIFORM
from nirpy.ir.ops.known import CONSTRUCT, COPY_LOGICAL, EXTRACT, INSERT, MOV
from nirpy.ir.types import compatible, part_type
from nirpy.ir.values import LITERAL_KINDS, UNDEF


def can_stand_for(new: Value, old: Instr) -> bool:
    """May the users of `old` read the equal value `new` directly?"""
    if old.flags & NON_UNIFORM and not new.flags & NON_UNIFORM and not new.kind & LITERAL_KINDS:
        return False
    if isinstance(new, Deref) and new.type is not old.type:
        # An address that went through an integer may come back in another mode.
        for user in old.users():
            if isinstance(user, Deref) and user.step == DEREF_CAST and not user.modes & new.modes:
                return False
    return True


def forward(builder: Builder, old: Instr, new: Value) -> None:
    """Replace `old` by the equal value `new`, through a move where the two differ in more."""
    if new.flags & ~old.flags & AS_UNIFORM:  # the users of `old` may count on what it inherits
        new.flags &= ~AS_UNIFORM
    if not can_stand_for(new, old):
        builder.move_after(old)
        new = builder.alu(MOV if old.type.components else COPY_LOGICAL, old.type, [new])
        new.flags = old.flags
    old.replace_with(new)


def remove_if_dead(value: Value) -> None:
    """Remove arithmetic that nothing reads any more, and the arithmetic that only it read."""
    pending = [value]
    while pending:
        alu = pending.pop()
        if isinstance(alu, Alu) and alu.body is not None and alu.use_count == 0:
            pending.extend(alu.srcs)
            alu.remove()


def peel(builder: Builder, whole: Value, path: tuple[int, ...]) -> tuple[Value, tuple[int, ...]]:
    """Follow `path` into the makers of an aggregate, as far as needs no new instruction."""
    for _ in range(64):  # a bound keeps long chains of inserts linear
        if not path:
            break
        if whole.kind & LITERAL_KINDS:
            whole, path = builder.shader.constant_part(whole, path[0]), path[1:]
        elif not isinstance(whole, Alu) or whole.swizzles is not None or whole.flags & NON_UNIFORM:
            break
        elif whole.op is CONSTRUCT:
            whole, path = whole.srcs[path[0]], path[1:]
        elif whole.op is EXTRACT:
            path, whole = whole.path + path, whole.srcs[0]
        elif whole.op is INSERT:
            shared = min(len(path), len(whole.path))
            if path[:shared] != whole.path[:shared]:
                whole = whole.srcs[0]
            elif shared == len(whole.path):
                whole, path = whole.srcs[1], path[shared:]
            else:
                break
        elif whole.op is COPY_LOGICAL and compatible(
            part_type(whole.type, path), part_type(whole.srcs[0].type, path)
        ):
            whole = whole.srcs[0]
        else:
            break
    return whole, path


def part_of(builder: Builder, whole: Value, path: tuple[int, ...]) -> Value:
    whole, path = peel(builder, whole, path)
    return builder.extract(whole, path) if path else whole


def aggregate_of(builder: Builder, type: Type, parts: list[Value]) -> Value:
    return constant_aggregate(builder, type, parts) or builder.construct(type, parts)


def constant_aggregate(builder: Builder, type: Type, parts: list[Value]) -> Value | None:
    """The constant or undef made of these parts, if they all are such."""
    for part in parts:
        if not part.kind & LITERAL_KINDS or not (part.type.is_aggregate or part.type.components):
            return None
    if all(part.kind == UNDEF for part in parts):
        return builder.shader.undef(type)
    typed = [retyped(builder, part, type.part(index).value) for index, part in enumerate(parts)]
    return builder.shader.aggregate(type, tuple(typed))


def retyped(builder: Builder, constant: Value, type: Type) -> Value:
    """A constant or undef with the hint of `type`."""
    if constant.type is type or not type.components:
        return constant
    if isinstance(constant, Const):
        return builder.shader.constant(type, constant.lanes)
    return builder.shader.undef(type)


def in_layout(builder: Builder, value: Value, type: Type) -> Value:
    """An aggregate as `type`, which has the same structure but may have other offsets."""
    return value if compatible(value.type, type) else builder.alu(COPY_LOGICAL, type, [value])
