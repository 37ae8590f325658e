"""Rough figures for a GPU: the time that an instruction takes, and the registers in use."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.uniformity import STATIC, VARYING, uniformity_in
from nirpy.ir import Alu, Deref, Instr, Loop, Phi, Type, Value, Variable
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import PRIVATE_MODES
from nirpy.ir.numbers import count_up_to
from nirpy.ir.ops.alu import GATHER, INEXACT, REPACK
from nirpy.ir.ops.known import IADD, IMUL, INTEGER_DIVISIONS
from nirpy.ir.types import ARRAY, FLOAT, MATRIX, STRUCT, VECTOR, resized
from nirpy.ir.values import CONST, DEREF, MODULE_KINDS

_FREE: Final = ("mov", "fneg", "fabs", "extract", "insert", "construct", "copy_logical")
_MANY: Final = 1 << 20
MAX_ARRAY_REGISTERS: Final = 64  # a longer local array is taken to live in memory


def words_in(type: Type) -> int:
    """The 32-bit registers that hold a value. A specializable array has its default length."""
    count = 1
    while type.kind == ARRAY or type.kind == MATRIX:
        count, type = min(count * type.length, _MANY), type.element
    if type.kind == STRUCT:
        return count * (min(layout_of(type).extent, _MANY) >> 2)
    return count * ((type.components * type.bit_size + 31) >> 5)


def time_of(instr: Instr) -> int:
    """In simple operations. It is 0 for what a GPU folds into the user."""
    if not isinstance(instr, Alu):
        return 0 if instr.kind == DEREF or instr.type.is_handle else 4
    op = instr.op
    if op.name in _FREE or op.flags & (GATHER | REPACK):
        return 0
    by_constant = instr.srcs[-1].kind == CONST
    if op is IADD and by_constant:
        return 0
    read = instr.srcs[0].type
    if read.kind == VECTOR:  # a swizzle may take only some of it
        read = resized(read, instr.src_components(0))
    lanes = max(words_in(instr.type), words_in(read))
    if op.name in INTEGER_DIVISIONS:
        return lanes * (2 if instr.srcs[-1].kind & MODULE_KINDS else 24)
    return lanes * 4 if op.flags & INEXACT or (op is IMUL and not by_constant) else lanes


@final
class Registers:
    """How many vector and scalar registers are in use at each instruction of a function.

    A value is taken to live from where it is made to its last use, or to the end of a loop that
    uses it and does not make it.
    """

    def __init__(self, listing: list[Instr], spreads: dict[Value, int]) -> None:
        self.spreads = spreads
        self.last_use: dict[Value, int] = {}
        self.vectors = [0] * (len(listing) + 1)  # at first the changes, and then their sums
        self.scalars = [0] * (len(listing) + 1)
        self._find_last_uses(listing)
        for value, last in self.last_use.items():
            vectors, scalars = self.size_of(value)
            first = value.order if isinstance(value, Instr) else 0
            _occupy(self.vectors, first, last, vectors)
            _occupy(self.scalars, first, last, scalars)
        vectors = scalars = 0
        for order in range(len(listing)):
            vectors += self.vectors[order]
            scalars += self.scalars[order]
            self.vectors[order], self.scalars[order] = vectors, scalars
        self.peak = max(self.vectors[:-1])

    def size_of(self, value: Value) -> tuple[int, int]:
        """Its vector and its scalar registers. An address stands for its last index."""
        spread = uniformity_in(self.spreads, value)
        if isinstance(value, Deref):
            spread = uniformity_in(self.spreads, value.srcs[1]) if len(value.srcs) == 2 else STATIC
            return int(spread == VARYING), 0
        if spread == STATIC:
            return 0, 0
        type = value.type
        if type.bit_size == 1:
            return 0, 2 * type.components
        is_float = type.kind == MATRIX or type.base == FLOAT  # only vector units compute these
        is_scalar = spread != VARYING and not (is_float and isinstance(value, Alu))
        return (0, words_in(type)) if is_scalar else (words_in(type), 0)

    def _find_last_uses(self, listing: list[Instr]) -> None:
        starts: list[int] = []  # of the loops around the instruction
        ends: list[int] = []
        arrays: dict[Variable, tuple[int, int]] = {}
        owners: dict[Value, Variable] = {}
        latest = [-1] * len(listing)  # the last use of each instruction, by its order
        for instr in listing:
            order = instr.order
            while ends and ends[-1] < order:
                starts.pop()
                ends.pop()
            if isinstance(instr, Loop):
                starts.append(order)
                ends.append(instr.last.order)
            elif isinstance(instr, Deref):
                local = instr.variable or owners.get(instr.srcs[0])
                if local is not None and instr.modes & PRIVATE_MODES:
                    owners[instr] = local
                    if instr.variable is None:
                        first = arrays[local][0] if local in arrays else order
                        arrays[local] = (first, order)
            innermost = starts[-1] if starts else -1
            for index, src in enumerate(instr.srcs):
                if src.kind & MODULE_KINDS:
                    continue
                last, made = order, src.order if isinstance(src, Instr) else -1
                if isinstance(instr, Phi):
                    last = instr.join.edges[index].order
                elif made < innermost:
                    last = ends[count_up_to(starts, made)]
                if made < 0:
                    self.last_use[src] = max(last, self.last_use.get(src, -1))
                elif last > latest[made]:
                    latest[made] = last
        for instr in listing:
            if latest[instr.order] >= 0:
                self.last_use[instr] = latest[instr.order]
        for local, (first, last) in arrays.items():
            words = words_in(local.type)
            if words <= MAX_ARRAY_REGISTERS:
                _occupy(self.vectors, first, last, words)


def _occupy(changes: list[int], first: int, last: int, count: int) -> None:
    if count:
        changes[first] = changes[first] + count
        changes[last] = changes[last] - count
