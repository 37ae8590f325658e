"""Moves the scalar factor of a vector on to where it costs less.

One step turns each user `f(v * s)` into `f(v) * s`, or merges `s` into it. A result of the first
kind is a scaled vector again, and takes the next step.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.constants import evaluate
from nirpy.analysis.lanes import lane_origin
from nirpy.analysis.rounding import RoundingFreedom
from nirpy.analysis.texture_uses import used_texture
from nirpy.analysis.textures import innermost
from nirpy.ir import Alu, Body, Builder, Const, Function, Instr, Intrinsic, Loop, Value
from nirpy.ir.modes import NON_UNIFORM
from nirpy.ir.numbers import bits_to_float, float_to_bits
from nirpy.ir.types import FLOAT, VECTOR, vector
from nirpy.manager.protocol import Context
from nirpy.rewrite.values import forward, remove_if_dead

MAX_STEPS: Final = 5  # that the estimate looks ahead
MAX_USERS: Final = 4
_NEVER: Final = 100  # the cost of a user that cannot take the factor
_LINEAR: Final = ("fneg", "fmul", "fcross", "fmat_mul")
_LOOKUPS: Final = ("tex", "txb", "txl", "tg4")


@final
class _Scaled:
    """An operation that scales source `index`: by its other source, or to a length of one."""

    def __init__(self, alu: Alu, index: int) -> None:
        self.alu = alu
        self.index = index
        factor = alu.srcs[-1 - index]
        is_unit = alu.op.name == "fnormalize"
        self.is_constant = isinstance(factor, Const) and not is_unit
        self.is_positive = is_unit or (isinstance(factor, Alu) and factor.op.name == "frsq")
        if isinstance(factor, Const) and not is_unit:
            bits = factor.lanes[alu.src_lane(1 - index, 0)]
            self.is_positive = bits_to_float(bits, factor.type.bit_size) > 0


@final
class Scales:
    def __init__(
        self,
        function: Function,
        context: Context,
        freedom: RoundingFreedom,
        loops: dict[Body, Loop],
    ) -> None:
        self.function = function
        self.context = context
        self.freedom = freedom
        self.loops = loops
        self.builder = Builder(function)
        self.splats: set[Value] = set()  # vectors whose lanes are equal, which drivers compute once
        self.opens_reflections = False
        self.model: Alu | None = None  # whose decorations new operations get

    def run(self) -> bool:
        listing = [instr for instr in self.function.instructions() if isinstance(instr, Alu)]
        for alu in listing:
            self._note_splat(alu)
        progress = self._visit_all(listing)
        # A reflection that is written out for its normal no longer passes on its other factor.
        self.opens_reflections = True
        listing = [instr for instr in self.function.instructions() if isinstance(instr, Alu)]
        return self._visit_all([alu for alu in listing if alu.op.name == "fnormalize"]) or progress

    def _visit_all(self, listing: list[Alu]) -> bool:
        progress = False
        pending = listing[::-1]
        while pending:
            scaled = self._as_scaled(pending.pop())
            if scaled is not None and self._should_move(scaled):
                pending.extend(self._move(scaled))
                progress = True
        return progress

    def _note_splat(self, alu: Alu) -> None:
        if alu.op.is_per_lane and all(self._is_splat(alu, i) for i in range(len(alu.srcs))):
            self.splats.add(alu)

    def _is_splat(self, alu: Alu, index: int) -> bool:
        src = alu.srcs[index]
        lanes = [alu.src_lane(index, lane) for lane in range(alu.src_components(index))]
        if isinstance(src, Const):
            return len({src.lanes[lane] for lane in lanes}) == 1
        return src in self.splats or len({lane_origin(src, lane) for lane in lanes}) == 1

    def _width(self, alu: Alu) -> int:
        return 1 if alu in self.splats else alu.type.components

    def _as_scaled(self, alu: Alu) -> _Scaled | None:
        name = alu.op.name
        if alu.body is None or alu.flags & NON_UNIFORM:
            return None
        if name == "fnormalize":
            return _Scaled(alu, 0) if alu.type.components > 1 else None
        for index in (0, 1) if name == "fmul" else (0,) if name == "fdiv" else ():
            is_worthwhile = self._width(alu) > 1 or isinstance(alu.srcs[1 - index], Const)
            if is_worthwhile and self._is_splat(alu, 1 - index):
                return _Scaled(alu, index)
        return None

    # Deciding

    def _should_move(self, scaled: _Scaled) -> bool:
        alu = scaled.alu
        if not alu.use_count:
            return False
        before, after = self._width(alu), self._cost_in_users(scaled, alu, MAX_STEPS)
        if after >= before:
            return False
        why = self.freedom.obstacle(alu)
        if why:
            self.context.decision(alu, f"its scalar factor stays: {why}")
            return False
        if not self.context.rewrite("move a scalar factor on", alu):
            return False
        self.context.decision(alu, f"its factor moves on: {after} multiplications, not {before}")
        return True

    def _cost_in_users(self, scaled: _Scaled, value: Alu, steps: int) -> int:
        """The multiplications that it takes to apply the factor in the users of `value` instead."""
        if steps == 0 or value.use_count > MAX_USERS or len(value.users()) != value.use_count:
            return _NEVER
        total = 0
        for user in value.users():
            total += self._cost_in(scaled, user, user.srcs.index(value), steps)
            if total >= _NEVER:
                break
        return total

    def _cost_in(self, scaled: _Scaled, user: Instr, index: int, steps: int) -> int:
        origin = scaled.alu
        if isinstance(user, Intrinsic):
            return 0 if scaled.is_positive and _is_cube_direction(user, index) else _NEVER
        if not isinstance(user, Alu) or user.swizzle(index) or not self._is_alike(user, origin):
            return _NEVER
        name = user.op.name
        if name == "fnormalize":
            return 0 if scaled.is_positive else _NEVER
        other = user.srcs[-1 - index]
        if name.startswith("fdot"):  # which needs fewer lanes if the other vector has zeros
            return _NEVER if isinstance(other, Const) and 0 in other.lanes else 1
        if name == "freflect" and index == 1:
            return 1 if self.opens_reflections else _NEVER
        if self._merges(user, index, self._width(origin), scaled.is_constant):
            if not isinstance(other, Const):
                return 1
            # Drivers merge a constant into each of several users, which they then could not.
            return 0 if scaled.is_constant else 1 if user.use_count == 1 else _NEVER
        passes_on = name in _LINEAR or (index == 0 and name in ("freflect", "fdiv"))
        if not passes_on or user.type.kind != VECTOR or self._width(user) > self._width(origin):
            return _NEVER
        return self._cost_in_users(scaled, user, steps - 1)

    def _merges(self, user: Alu, index: int, width: int, is_constant: bool) -> bool:
        """Does the user scale this source again? A scalar gains only by two constants meeting."""
        if user.op.name != "fmul" and (user.op.name != "fdiv" or index == 1):
            return False
        if width == 1 and not (is_constant and isinstance(user.srcs[1 - index], Const)):
            return False
        return self._is_splat(user, 1 - index)

    def _is_alike(self, user: Alu, origin: Alu) -> bool:
        assert user.body is not None and origin.body is not None
        if self.loops.get(user.body) is not self.loops.get(origin.body):
            return False
        return user.flags == origin.flags and user.decorations == origin.decorations

    # Rewriting

    def _move(self, scaled: _Scaled) -> list[Alu]:
        """Returns the scaled vectors that it makes."""
        alu, builder = scaled.alu, self.builder
        self.model = alu
        builder.move_before(alu)
        base = self._source(alu, scaled.index)
        factor = self._factor(scaled, base)
        made: list[Alu] = []
        for user in alu.users():
            index = user.srcs.index(alu)
            user.set_src(index, base)
            if isinstance(user, Alu) and user.op.name != "fnormalize":
                made.append(self._scale_user(scaled, user, index, factor))
        remove_if_dead(alu)
        remove_if_dead(factor)
        return made

    def _factor(self, scaled: _Scaled, base: Value) -> Value:
        alu = scaled.alu
        if alu.op.name == "fnormalize":
            return self._op("frsq", self._dot(base, base))
        factor = self._scalar(alu, 1 - scaled.index)
        if alu.op.name == "fmul":
            return factor
        return self._folded(self._op("fdiv", self._number(1.0), factor))

    def _scale_user(self, scaled: _Scaled, user: Alu, index: int, factor: Value) -> Alu:
        """The user reads the vector without its factor already. Returns what stands for it."""
        builder, name = self.builder, user.op.name
        builder.move_before(user)
        if name == "freflect" and index == 1:
            result = self._reflection(user, factor)
        elif self._merges(user, index, self._width(scaled.alu), scaled.is_constant):
            both = self._folded(self._op(name, factor, self._scalar(user, 1 - index)))
            result = self._op("fmul", user.srcs[index], both)
        else:
            plain = builder.alu(user.op, user.type, user.srcs.copy())
            plain.swizzles = None if user.swizzles is None else user.swizzles.copy()
            plain.decorations = user.decorations
            self._note_splat(plain)
            result = self._op("fmul", plain, factor)
        forward(builder, user, result)
        return result

    def _reflection(self, reflect: Alu, factor: Value) -> Alu:
        """The dot product is written as a lighting model has it anyway, so that `cse` shares it."""
        incident, normal = self._source(reflect, 0), reflect.srcs[1]
        light, twice = incident, -2.0
        if isinstance(incident, Alu) and incident.op.name == "fneg":
            light, twice = self._source(incident, 0), 2.0
        cosine = self._op("fmul", self._dot(normal, light), factor)
        along = self._op("fmul", self._op("fmul", cosine, factor), self._number(twice))
        return self._op("fadd", self._op("fmul", normal, along), incident)

    def _op(self, name: str, *srcs: Value) -> Alu:
        made = self.builder.op(name, *srcs)
        assert self.model is not None
        made.decorations = self.model.decorations
        self._note_splat(made)
        return made

    def _folded(self, alu: Alu) -> Value:
        """So that a constant factor is still seen as one on its next step."""
        is_constant = all(isinstance(src, Const) for src in alu.srcs)
        constant = evaluate(self.builder.shader, alu, alu.srcs) if is_constant else None
        if constant is None:
            return alu
        alu.remove()
        return constant

    def _dot(self, left: Value, right: Value) -> Alu:
        count = left.type.components
        return self._op(f"fdot{count}" if count > 1 else "fmul", left, right)

    def _number(self, number: float) -> Value:
        assert self.model is not None
        size = self.model.type.bit_size
        return self.builder.shader.integer(float_to_bits(number, size), vector(FLOAT, size))

    def _source(self, alu: Alu, index: int) -> Value:
        src, swizzle = alu.srcs[index], alu.swizzle(index)
        if not swizzle:
            return src
        value = self.builder.swizzle(src, swizzle)
        if self._is_splat(alu, index):
            self.splats.add(value)
        return value

    def _scalar(self, alu: Alu, index: int) -> Value:
        src, lane = alu.srcs[index], alu.src_lane(index, 0)
        if isinstance(src, Const):
            return self.builder.shader.constant(
                vector(FLOAT, src.type.bit_size), (src.lanes[lane],)
            )
        return self.builder.swizzle(src, (lane,))


def _is_cube_direction(lookup: Intrinsic, index: int) -> bool:
    """Given gradients are those of the vector as it is, so they tie its length."""
    if lookup.op.name not in _LOOKUPS or lookup.roles[index : index + 1] != ("coord",):
        return False
    shape = innermost(used_texture(lookup).type).shape
    return shape is not None and shape.dim == "Cube" and lookup.srcs[index].type.components == 3
