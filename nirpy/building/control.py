"""The builder's branches, loops and jumps. Code after a jump is checked, and then dropped."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import SupportsIndex, TypeVar

from nirpy.arguments import plain, wrong
from nirpy.building import rules
from nirpy.building.core import Core, Operand, drop_dead_tail, with_block
from nirpy.errors import UsageError
from nirpy.ir import (
    INTRINSICS,
    Body,
    Const,
    Construct,
    Decoration,
    Join,
    Loop,
    Switch,
    Type,
    Value,
    types,
)
from nirpy.ir.control import HALT, RETURN
from nirpy.ir.ops.known import MOV
from nirpy.ir.types import U32, VOID, VOID_TYPE
from nirpy.ir.unreachable import remove_from
from nirpy.ir.values import constant_int

_C = TypeVar("_C", bound=Construct)


class Control(Core):
    @with_block
    def if_(self, condition: Operand) -> Iterator[None]:
        rules.check_depth(len(self._bodies))
        made = self._code().add_if(self._fitted(condition, types.B1, "a condition"))
        with self._block_of(made.bodies[1], made.exit):
            pass
        with self._block_of(made.bodies[0], made.exit):
            yield
        self._last_if = made

    @with_block
    def else_(self) -> Iterator[None]:
        made = self._last_if
        if made is None or self._code().body.last is not made:
            raise UsageError("else_ must come directly after an if_ block, and only once")
        self._last_if = None
        remove_from(made.bodies[1].instructions()[0])
        with self._block_of(made.bodies[1], made.exit):
            yield

    @with_block
    def loop(self, *, unroll: bool | None = None) -> Iterator[None]:
        """Repeat the block until `break_` or `return_`. `unroll` asks for that, or forbids it."""
        with self._loop(unroll):
            yield

    @with_block
    def while_(self, test: Callable[[], Operand], *, unroll: bool | None = None) -> Iterator[None]:
        """Repeat the block while a condition holds. `test` is called once, to write its code."""
        if not callable(test):
            advice = "it is computed anew for each trip, so write `lambda: b.op(...)`"
            raise wrong("the test of while_", "a function", test, advice)
        with self._loop(unroll):
            self._break_unless(test())
            yield

    @with_block
    def for_(self, *bounds: Operand, unroll: bool | None = None) -> Iterator[Value]:
        """Count as Python's `range` does, and yield the counter.

        A step that is known only at run time must be positive.
        """
        if not 1 <= len(bounds) <= 3:
            raise UsageError("for_ takes a stop, a start and a stop, or those and a step")
        if isinstance(bounds[0], range):
            raise UsageError("for_ takes the arguments of a range, as in `for_(0, 8)`")
        given = [self._operand(bound) for bound in bounds]
        start, stop, step = ([0, *given] if len(given) == 1 else given)[:2] + (given[2:] or [1])
        type = _counter_type(start, stop, step)
        first, end = (self._fitted(bound, type, "a bound of for_") for bound in (start, stop))
        if isinstance(step, Const):
            step = (constant_int(step) or 0) if step.type.base == types.INT else step.lanes[0]
        if step == 0 or isinstance(step, float):
            raise wrong("the step of for_", "a whole number other than zero", step)
        is_down = isinstance(step, int) and step < 0
        less = "ilt" if type.base == types.INT else "ult"
        if step in (1, -1):
            with self._counting(first, end, type, less, is_down, unroll) as counter:
                yield counter
            return
        # A longer step could wrap round past the end, so the trips are counted instead.
        stride = self._fitted(abs(step) if isinstance(step, int) else step, type, "the step")
        low, high = (end, first) if is_down else (first, end)
        steps = self.op("udiv", self.op("isub", self.op("isub", high, low), 1), stride)
        trips = self.op("bcsel", self.op(less, low, high), self.op("iadd", steps, 1), 0)
        with self._counting(self.constant(0, type), trips, type, "ult", False, unroll) as trip:
            distance = self.op("imul", trip, stride)
            counter = self.op("isub" if is_down else "iadd", first, distance)
            yield self._code().alu(MOV, type, [counter])

    @with_block
    def continuing(self) -> Iterator[None]:
        """The loop's continue part, which runs after each trip and after `continue_`."""
        self._code()
        body = self._bodies[-1]
        loop = body.owner
        if not isinstance(loop, Loop) or loop in self._continued:
            raise UsageError("continuing must stand directly in a block of loop or while_, once")
        self._continued.add(loop)
        remove_from(loop.bodies[1].instructions()[0])
        self._bodies.pop()  # `continue_` may skip the code that makes its values
        try:
            with self._block_of(loop.bodies[1], loop.head):
                yield
        finally:
            self._bodies.append(body)
            self._code().move_to_end(body)

    @with_block
    def switch(self, selector: Operand) -> Iterator[None]:
        """Holds blocks of `case`, and at most one of `default`. None falls through."""
        rules.check_depth(len(self._bodies))
        given = self._operand(selector)
        type = given.type if isinstance(given, Value) else types.I32
        if type not in (U32, types.I32):
            raise wrong("the selector of a switch", "a 32-bit integer", type)
        made = self._code().add_switch(self._fitted(given, type, "a switch"))
        self._between_cases = True
        try:
            yield
        finally:
            if made not in self._defaulted:
                with self._case_of(made, ()):
                    pass
            self._between_cases = False

    @with_block
    def case(self, *numbers: SupportsIndex) -> Iterator[None]:
        switch = self._open_switch("case")
        literals = tuple(rules.lanes(number, switch.srcs[0].type)[0] for number in numbers)
        if not literals:
            raise UsageError("a case needs a number: use default for all the others")
        taken = {literal for case in switch.cases for literal in case}
        for number, literal in zip(numbers, literals):
            if literal in taken:
                raise UsageError(f"the switch already has a case for {number}")
            taken.add(literal)
        with self._case_of(switch, literals):
            yield

    @with_block
    def default(self) -> Iterator[None]:
        switch = self._open_switch("default")
        if switch in self._defaulted:
            raise UsageError("the switch already has a default")
        with self._case_of(switch, ()):
            yield

    def break_(self) -> None:
        """Leave the innermost loop, also from a case of a switch."""
        self._code().jump(self._jump_target(Loop, "break_").exit)

    def continue_(self) -> None:
        self._code().jump(self._jump_target(Loop, "continue_").latch)

    def break_switch(self) -> None:
        """Leave the innermost switch."""
        self._code().jump(self._jump_target(Switch, "break_switch").exit)

    def return_(self, value: Operand | None = None) -> None:
        code = self._code()
        _check_can_leave(self._bodies, "return_")
        name, type = code.function.name, code.function.return_type
        if (value is None) != (type.kind == VOID):
            raise UsageError(f"function {name} returns {'nothing' if value is not None else type}")
        code.exit(
            RETURN, None if value is None else self._fitted(value, type, f"the result of {name}")
        )

    def discard(self) -> None:
        """End the invocation, and drop its fragment."""
        self._need(("fragment",), "discard")
        _check_can_leave(self._bodies, "discard")
        self._code().intrinsic(INTRINSICS["terminate"], VOID_TYPE, [])
        self._code().exit(HALT)

    @contextmanager
    def _block_of(self, body: Body, end: Join) -> Iterator[None]:
        code = self._code()
        self._bodies.append(body)
        code.move_to_end(body)
        try:
            yield
        finally:
            code.jump(end)
            drop_dead_tail(self._bodies.pop())
            code.move_to_end(self._bodies[-1])

    @contextmanager
    def _loop(self, unroll: bool | None) -> Iterator[None]:
        rules.check_depth(len(self._bodies))
        if not isinstance(plain(unroll), bool | None):
            raise wrong("unroll", "True, False or None", unroll)
        made = self._code().add_loop()
        if unroll is not None:
            made.decorations = (Decoration("Unroll" if unroll else "DontUnroll"),)
        with self._block_of(made.bodies[1], made.head):
            pass
        with self._block_of(made.bodies[0], made.latch):
            yield

    def _break_unless(self, condition: Operand) -> None:
        with self.if_(condition):
            pass
        with self.else_():
            self.break_()

    @contextmanager
    def _counting(
        self, first: Value, end: Value, type: Type, less: str, is_down: bool, unroll: bool | None
    ) -> Iterator[Value]:
        code = self._code()
        counter = code.function.add_local("counter", type)
        code.store(code.deref_var(counter), first)
        with self._loop(unroll):
            with self.continuing():
                address = code.deref_var(counter)
                code.store(address, self.op("isub" if is_down else "iadd", code.load(address), 1))
            now = code.load(code.deref_var(counter))
            self._break_unless(self.op(less, end, now) if is_down else self.op(less, now, end))
            yield now

    def _open_switch(self, call: str) -> Switch:
        switch = self._bodies[-1].last if self._between_cases else None
        if not isinstance(switch, Switch):
            raise UsageError(f"{call} must stand directly in a block of switch")
        return switch

    @contextmanager
    def _case_of(self, switch: Switch, literals: tuple[int, ...]) -> Iterator[None]:
        """Without literals, this is the default."""
        if not literals:
            switch.default = len(switch.cases)
            self._defaulted.add(switch)
        self._between_cases = False
        try:
            with self._block_of(switch.add_case(self._code().function, literals), switch.exit):
                yield
        finally:
            self._between_cases = True

    def _jump_target(self, kind: type[_C], call: str) -> _C:
        for depth in reversed(range(len(self._bodies))):
            owner = self._bodies[depth].owner
            if isinstance(owner, kind):
                _check_can_leave(self._bodies[depth:], call)
                return owner
        raise UsageError(f"{call} is outside a {kind.__name__.lower()}")


def _check_can_leave(bodies: list[Body], call: str) -> None:
    if any(isinstance(body.owner, Loop) and body is body.owner.bodies[1] for body in bodies):
        raise UsageError(f"{call} cannot leave the continue part of a loop")


def _counter_type(start: Value | float, stop: Value | float, step: Value | float) -> Type:
    """That of the values among the bounds, but signed if either bound is."""
    values = [bound for bound in (start, stop, step) if isinstance(bound, Value)]
    for value in values:
        if not value.type.is_integer or value.type.components != 1:
            raise wrong("a bound of for_", "one integer", value.type)
    if not values:
        return types.I32
    is_signed = any(
        bound.type.base == types.INT if isinstance(bound, Value) else bound < 0
        for bound in (start, stop)
    )
    return types.vector(types.INT if is_signed else types.UINT, values[0].type.bit_size)
