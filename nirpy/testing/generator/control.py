"""Sequences of statements, and the branches and scopes that hold them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nirpy.ir import Body, Join, Value, types
from nirpy.ir.control import RETURN
from nirpy.ir.types import U32, VOID
from nirpy.testing.generator.draft import Draft
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import condition, index_below, value_of

MAX_DEPTH = 4


def statements(draft: Draft, count: int) -> None:
    choices = draft.choices
    for _ in range(count):
        if not draft.has_budget or not choices.next_statement():
            return
        choices.weighted(draft.program.weights)(draft)


def leave_function(draft: Draft) -> None:
    type = draft.function.return_type
    draft.build.exit(RETURN, None if type.kind == VOID else value_of(draft, type))


@contextmanager
def inside(draft: Draft, body: Body, *targets: Join) -> Iterator[None]:
    """Stand in `body`, then after its construct. The caller drops what no longer dominates."""
    draft.build.move_to_end(body)
    draft.depth += 1
    draft.targets += targets
    yield
    del draft.targets[len(draft.targets) - len(targets) :]
    draft.depth -= 1
    assert body.owner is not None
    draft.build.move_after(body.owner)


def fill_arm(
    draft: Draft,
    body: Body,
    count: int,
    end: Join | None,
    *targets: Join,
    opening: Callable[[Draft], None] | None = None,
) -> None:
    """Fill a body that does not dominate what follows. Without `end`, it jumps far away."""
    mark = draft.mark()
    with inside(draft, body, *targets):
        if opening is not None:
            opening(draft)
        statements(draft, count)
        if end is not None:
            draft.build.jump(end)
        elif draft.targets and (not draft.may_return or draft.choices.chance(0.8)):
            draft.build.jump(draft.choices.recent(draft.targets))
        else:
            leave_function(draft)
    draft.forget(mark)


def _can_leave(draft: Draft) -> bool:
    return bool(draft.targets) or draft.may_return


def branch(draft: Draft) -> None:
    if draft.depth >= MAX_DEPTH:
        return
    choices = draft.choices
    made = draft.build.add_if(condition(draft))
    fill_arm(draft, made.bodies[0], choices.between(0, 3), made.exit)
    fill_arm(draft, made.bodies[1], choices.pick((0, 0, 1, 2)), made.exit)


def choose_values(draft: Draft) -> None:
    """An if that does no more than a select could, on a division that only its test makes safe."""
    choices, build, integer = draft.choices, draft.build, draft.shader.integer
    type = types.resized(U32, choices.between(1, 3))
    value, divisor = value_of(draft, type), index_below(draft, 3)
    is_zero = build.op("ieq", divisor, integer(0, divisor.type))
    is_negated = choices.chance(0.5)
    made = build.add_if(build.op("inot", is_zero) if is_negated else is_zero)
    results: list[Value] = []
    for index, body in enumerate(made.bodies):
        with inside(draft, body):
            may_divide = index != is_negated and divisor.type.bit_size == 32
            if may_divide and choices.chance(0.3):
                results.append(build.op("udiv", value, divisor))
            else:
                changed = build.op(choices.pick(("iadd", "ixor")), value, integer(index + 5))
                results.append(changed if choices.chance(0.7) else value)
            build.jump(made.exit)
    observe(draft, draft.remember(made.exit.add_phi(type, results)))


def early_exit(draft: Draft) -> None:
    """A break, continue or return in one arm. What the other arm makes stays in use."""
    if not _can_leave(draft) or draft.depth > MAX_DEPTH:
        return
    choices = draft.choices
    made = draft.build.add_if(condition(draft))
    leaving, staying = made.bodies[:: choices.pick((1, -1))]
    fill_arm(draft, leaving, choices.below(3), None)
    with inside(draft, staying):
        statements(draft, choices.below(2))
        draft.build.jump(made.exit)


def switch(draft: Draft) -> None:
    if draft.depth >= MAX_DEPTH:
        return
    choices = draft.choices
    constant = choices.chance(0.15)
    selector = draft.shader.integer(choices.below(5)) if constant else index_below(draft, 5)
    made = draft.build.add_switch(selector)
    count = choices.between(1, 4)
    made.default = choices.below(count)
    for index in range(count):
        literals = (index, count) if index == 1 else (index,)
        made.add_case(draft.function, () if index == made.default else literals)
    for index, body in enumerate(made.bodies):
        end: Join | None = made.exit
        if index < count - 1 and choices.chance(0.45):
            end = made.entry(index + 1) if choices.chance(0.7) or not _can_leave(draft) else None
        if end not in (None, made.exit) and choices.chance(0.3):
            # It falls through in its middle too.
            fill_arm(draft, body, 0, end, made.exit, made.entry(index + 1), opening=early_exit)
        else:
            fill_arm(draft, body, choices.between(0, 2), end, made.exit)


def scope(draft: Draft) -> None:
    if draft.depth >= MAX_DEPTH:
        return
    made = draft.build.add_scope()
    mark = draft.mark()
    with inside(draft, made.bodies[0], made.exit):
        statements(draft, draft.choices.between(0, 2))
        early_exit(draft)
        statements(draft, draft.choices.between(1, 2))
        draft.build.jump(made.exit)
    draft.forget(mark)


def assign_register(draft: Draft) -> None:
    """Assignments in branches and loops become phis."""
    if draft.registers and draft.depth:
        register = draft.choices.recent(draft.registers)
        if draft.choices.chance(0.5):
            draft.remember(draft.read(register))
        draft.write(register, value_of(draft, register.type))
    else:
        type = draft.palette.any() if draft.choices.chance(0.3) else draft.palette.vector()
        draft.registers.append(draft.new_register(type, value_of(draft, type)))
