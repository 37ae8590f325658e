"""Loops. Each ends after a few trips."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from nirpy.ir import Decoration, Deref, Loop, Value, Variable, types
from nirpy.ir.types import I32, U32
from nirpy.testing.generator import memory
from nirpy.testing.generator.control import (
    MAX_DEPTH,
    assign_register,
    early_exit,
    fill_arm,
    inside,
    statements,
)
from nirpy.testing.generator.draft import Draft
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import condition, index_below, value_of

MAX_LOOP_DEPTH = 2
MAX_TRIPS = 4


class _Counter:
    """Counts the trips of a loop, up or down, in SSA or in memory."""

    def __init__(self, draft: Draft, trips: int, is_plain: bool = False) -> None:
        choices, integer = draft.choices, draft.shader.integer
        self.draft = draft
        self.type = choices.pick((U32, I32))
        self.trips = trips
        self.step = choices.pick((1, 1, 1, 1, 2, -1))
        start = 0 if self.step == 1 else choices.between(MAX_TRIPS + 1, 9)
        self.end: Value = integer(start + self.trips * self.step, self.type)
        if self.step == 1 and not is_plain and choices.chance(0.4):
            self.end = draft.build.op("u2u32", index_below(draft, self.trips + 1))
        self.variable: Variable = draft.new_register(
            self.type, integer(start, self.type), is_plain or choices.chance(0.6)
        )

    def test(self, loop: Loop, at_top: bool) -> None:
        """Leave `loop` if the count is full."""
        draft, build = self.draft, self.draft.build
        count = draft.read(self.variable)
        low, high = (count, self.end) if self.step > 0 else (self.end, count)
        name = draft.choices.pick(("ult", "ilt", "uge", "ige") + ("ine", "ieq") * at_top)
        made = build.add_if(build.op(name, low, high))
        goes_on = name in ("ult", "ilt", "ine")
        for body, stays in zip(made.bodies, (goes_on, not goes_on)):
            mark = draft.mark()
            build.move_to_end(body)
            if draft.choices.chance(0.1):
                draft.choices.pick((memory.update, assign_register))(draft)
            build.jump(made.exit if stays else loop.exit)
            draft.forget(mark)
        build.move_after(made)

    def publish(self) -> None:
        count = self.draft.remember(self.draft.read(self.variable))
        if self.step == 1:
            self.draft.indices.append((count, max(self.trips, 1)))

    def advance(self) -> None:
        draft = self.draft
        step = draft.shader.integer(self.step, self.type)
        draft.write(self.variable, draft.build.op("iadd", draft.read(self.variable), step))


def loop(draft: Draft, array: Deref | None = None) -> None:
    """With `array`, each trip also updates the element that its count leads to."""
    if draft.depth >= MAX_DEPTH or draft.loop_depth >= MAX_LOOP_DEPTH:
        return
    choices, build = draft.choices, draft.build
    counter = _Counter(draft, choices.pick((0, 1, 2, 2, 3, 3, MAX_TRIPS)), array is not None)
    tests_first = choices.chance(0.7)
    made = build.add_loop()
    if choices.chance(0.3 if array is None else 0.6):
        made.decorations = (Decoration(choices.pick(("Unroll",) * 5 + ("DontUnroll",))),)
    draft.loop_depth += 1
    with inside(draft, made.bodies[0]):
        # No way out of the loop misses this part, so its values may be used after the loop.
        statements(draft, choices.below(2))
        mark = draft.mark()
        if tests_first:
            counter.test(made, True)
        counter.publish()
        if array is not None:
            _update_element(draft, array, draft.read(counter.variable))
        outside = draft.targets, draft.may_return
        if array is not None and choices.chance(0.7):  # a second way out stops unrolling
            draft.targets, draft.may_return = [made.latch], False
        else:
            draft.targets = [*draft.targets, made.latch, made.exit]
        statements(draft, choices.between(1, 4))
        if choices.chance(0.3):
            early_exit(draft)
            choices.pick((assign_register, memory.update, memory.load))(draft)
        draft.targets, draft.may_return = outside
        build.jump(made.exit if choices.chance(0.03) else made.latch)
    draft.forget(mark)
    with inside(draft, made.bodies[1]):
        if choices.chance(0.2):
            choices.pick((memory.store, memory.update, assign_register))(draft)
        counter.advance()
        if not tests_first:
            counter.test(made, False)
            if choices.chance(0.2):
                memory.update(draft)
        build.jump(made.head)
    draft.forget(mark)
    draft.loop_depth -= 1
    if choices.chance(0.2):
        observe(draft, draft.remember(draft.read(counter.variable)))


def loop_over_array(draft: Draft) -> None:
    """Nothing but the loop indexes the array at run time, so unrolling can free it."""
    build, type = draft.build, types.array(U32, draft.choices.between(2, MAX_TRIPS))
    array = build.deref_var(draft.function.add_local(draft.program.name("a"), type))
    build.store(array, value_of(draft, type))
    register = draft.new_register(U32, value_of(draft, U32))
    draft.registers.append(register)
    for _ in range(draft.choices.pick((1, 1, 2))):
        loop(draft, array)
    observe(draft, build.load(array))
    observe(draft, draft.read(register))


def _update_element(draft: Draft, array: Deref, count: Value) -> None:
    build, integer = draft.build, draft.shader.integer
    source, target = (
        build.deref_array(array, build.op("umod", position, integer(array.pointee.length)))
        for position in (build.op("iadd", count, integer(draft.choices.below(2))), count)
    )
    build.store(target, build.op("iadd", draft.remember(build.load(source)), value_of(draft, U32)))


def far_exit(draft: Draft) -> None:
    """Leave a scope from inside a loop in it, as an inlined `return` does."""
    if draft.depth >= MAX_DEPTH - 1 or draft.loop_depth >= MAX_LOOP_DEPTH:
        return
    build, mark = draft.build, draft.mark()
    made = build.add_scope()
    with inside(draft, made.bodies[0], made.exit), twice(draft):
        statements(draft, draft.choices.between(1, 2))
        test = build.add_if(condition(draft))
        for body, end in zip(test.bodies, (made.exit, test.exit)):
            fill_arm(draft, body, draft.choices.below(2), end)
    draft.forget(mark)
    with inside(draft, made.bodies[0]):
        statements(draft, 1)
        build.jump(made.exit)
    draft.forget(mark)


@contextmanager
def twice(draft: Draft) -> Iterator[None]:
    counter = _Counter(draft, 2)
    made, mark = draft.build.add_loop(), draft.mark()
    draft.loop_depth += 1
    with inside(draft, made.bodies[0]):
        counter.test(made, True)
        yield
        draft.build.jump(made.latch)
    with inside(draft, made.bodies[1]):
        counter.advance()
        draft.build.jump(made.head)
    draft.loop_depth -= 1
    draft.forget(mark)
