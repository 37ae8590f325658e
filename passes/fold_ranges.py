"""Remove the tests, clamps and masks that cannot act, given the ranges of their operands.

    if (ult %i, 4) {                    =>  if (ult %i, 4) {
        %safe = umin %i, 7                      @use (%i, true)
        @use (%safe, (ine %i, 9))           }
    }

A comparison with a known result becomes a constant, which also removes WGSL's guard on a division.
A minimum, a maximum or a clamp that always picks one source becomes that source, and a shift loses
a mask that its count already fits.

`nirpy.analysis.Ranges` relies on nothing that is undefined, so what goes could never have acted.
A vector operation changes only if all its lanes agree. Ranges are not followed through memory,
calls or floats. The test that opens a loop is left to `loop_unroll`.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.cache import cached
from nirpy.analysis.conditions import RELATIONS, source_lane
from nirpy.analysis.induction import entry_test
from nirpy.analysis.loops import enclosing
from nirpy.analysis.ranges import Ranges
from nirpy.ir import ALU_OPS, Alu, Builder, Const, Function, If, Loop, Phi, Value
from nirpy.ir.modes import IN_BOUNDS, RELAXED_PRECISION
from nirpy.ir.ops.known import MOV
from nirpy.ir.values import ALU
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.values import forward

_CHOICES: Final = ("umin", "umax", "imin", "imax", "uclamp", "iclamp")
_SHIFTS: Final = ("ishl", "ishr", "ushr")
_CANDIDATES: Final = {ALU_OPS[name] for name in [*RELATIONS, *_CHOICES, *_SHIFTS]}


def fold_ranges(function: Function, context: Context) -> bool:
    folder = _Folder(function, context)
    progress = False
    for instr in function.instructions():
        if instr.kind == ALU and isinstance(instr, Alu) and instr.op in _CANDIDATES:
            progress = (not instr.flags & RELAXED_PRECISION and folder.fold(instr)) or progress
    return progress


@final
class _Folder:
    def __init__(self, function: Function, context: Context) -> None:
        self.context = context
        self.builder = Builder(function)
        self.ranges = cached(function, Ranges)

    def fold(self, alu: Alu) -> bool:
        name = alu.op.name
        if name in RELATIONS:
            return not _is_loop_test(alu) and self._decide(alu)
        return self._drop_mask(alu) if name in _SHIFTS else self._choose(alu)

    def _decide(self, test: Alu) -> bool:
        lanes: list[int] = []
        for lane in range(test.type.components):
            truth = self.ranges.of(test, test, lane).constant
            if truth is None:
                return False
            lanes.append(truth)
        if not self.context.rewrite("decide a comparison by ranges", test):
            return False
        test.replace_with(self.builder.shader.constant(test.type, tuple(lanes)))
        return True

    def _choose(self, alu: Alu) -> bool:
        name = alu.op.name
        if name.endswith("clamp"):
            picked = 0 if self._is_at_most(alu, 1, 0) and self._is_at_most(alu, 0, 2) else -1
        else:
            lesser = 0 if self._is_at_most(alu, 0, 1) else 1 if self._is_at_most(alu, 1, 0) else -1
            picked = lesser if lesser < 0 or name.endswith("min") else 1 - lesser
        if picked < 0 or not self.context.rewrite("drop a clamp that cannot act", alu):
            return False
        forward(self.builder, alu, self._source(alu, picked))
        return True

    def _source(self, alu: Alu, index: int) -> Value:
        if not alu.swizzle(index):
            return alu.srcs[index]
        self.builder.move_before(alu)
        return self.builder.alu(MOV, alu.type, [alu.srcs[index]], [alu.swizzle(index)])

    def _is_at_most(self, alu: Alu, first: int, second: int) -> bool:
        is_signed = alu.op.name[0] == "i"
        for lane in range(alu.type.components):
            left, right = source_lane(alu, first, lane), source_lane(alu, second, lane)
            if not self.ranges.holds(left, "<=", right, is_signed, alu):
                return False
        return True

    def _drop_mask(self, shift: Alu) -> bool:
        masked, limit = shift.srcs[1], shift.type.bit_size - 1
        if not isinstance(masked, Alu) or masked.op.name != "iand":
            return False
        index = 1 if isinstance(masked.srcs[0], Const) else 0
        count, mask = masked.srcs[index], masked.srcs[1 - index]
        if not isinstance(mask, Const) or any(bits & limit != limit for bits in mask.lanes):
            return False
        width = shift.type.components
        lanes = [masked.src_lane(index, shift.src_lane(1, lane)) for lane in range(width)]
        if any([self.ranges.of(count, shift, lane).read_as(False).high > limit for lane in lanes]):
            return False
        if not self.context.rewrite("drop a shift's mask that cannot act", shift):
            return False
        shift.set_swizzled_src(1, count, tuple(lanes))
        shift.flags |= IN_BOUNDS  # or a writer would mask the count again
        return True


def _is_loop_test(test: Alu) -> bool:
    """Such tests are many, dear to look into, and nearly never decided."""
    loop, branch = enclosing(test), test.next
    if not isinstance(loop, Loop) or not isinstance(branch, If):
        return False
    if not any(isinstance(src, Phi) and src.join is loop.head for src in test.srcs):
        return False
    opening = entry_test(loop)
    return opening is not None and opening.branch is branch


PASS = function_pass(
    "fold_ranges", "Remove comparisons, clamps and masks that ranges make idle", fold_ranges
)
