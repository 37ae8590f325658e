"""Operations that the prover does not look into, float arithmetic above all.

Such an operation is a function of its operands. On constants it has the value that its row gives,
unless devices may disagree with the row. A few identities are applied, each of which holds in IEEE
arithmetic for all values, NaN payloads aside; the tests prove them.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Final

from nirpy.ir.numbers import SIGNIFICAND_BITS, float_to_bits
from nirpy.ir.ops.alu import BOUNDED_IN_KERNELS, COMMUTATIVE, AluOp
from nirpy.ir.ops.known import ALU_OPS
from nirpy.prover.integers import Integers
from nirpy.prover.terms import Term

_OPPOSITES: Final = {"fneu": "feq", "fequ": "fneo", "fltu": "fge", "fgeu": "flt"}


class Floats(Integers):
    rounds_to_nearest = True
    is_kernel = False

    def row(
        self,
        op: AluOp,
        operands: Sequence[Sequence[Term]],
        width: int,
        lane: int = 0,
        precise: bool = False,
    ) -> Term:
        """One lane of the result of `op`. An operation that works by lanes gets just that one.

        A `precise` operation is another function than the one that a device may contract.
        """
        args = tuple([term for operand in operands for term in operand])
        is_known = self.rounds_to_nearest or op.output.kind != "f"
        if is_known and op.can_evaluate and all([arg.op == "const" for arg in args]):
            bits = self._folded(op, operands, width, lane)
            if bits is not None:
                return self.const(bits, width)
        precise = precise and op.name not in ("fneg", "fabs")
        if is_known and (simpler := self._identity(op.name, args, width, precise)):
            return simpler
        if op.flags & COMMUTATIVE:
            first, second = [[term.id for term in operand] for operand in operands[:2]]
            if second < first:
                args = (*operands[1], *operands[0], *args[len(first) + len(second) :])
        return self.make("row", width, args, (op, lane, tuple(map(len, operands)), precise))

    def named(self, name: str, width: int, *args: Term, precise: bool = False) -> Term:
        return self.row(ALU_OPS[name], [(arg,) for arg in args], width, 0, precise)

    def _folded(
        self, op: AluOp, operands: Sequence[Sequence[Term]], width: int, lane: int
    ) -> int | None:
        lanes = [[term.data for term in operand] for operand in operands]
        sizes = [operand[0].width for operand in operands]
        floats = [x for src, row in zip(op.inputs, operands) if src.kind == "f" for x in row]
        if not self.rounds_to_nearest and any(map(_is_denormal, floats)):
            return None
        is_bounded = self.is_kernel and op.flags & BOUNDED_IN_KERNELS
        if op.precise_for and not is_bounded:
            numbers = op.numbers(lanes, sizes)
            is_finite = all([math.isfinite(x) for operand in numbers for x in operand])
            if not is_finite or not op.precise_for(sizes[0], numbers):
                return None
        return op.evaluate(lanes, sizes, width)[lane]

    def _identity(
        self, name: str, args: tuple[Term, ...], width: int, precise: bool
    ) -> Term | None:
        a, b = args[0], args[-1]
        if name in _OPPOSITES:
            return self.negated(self.named(_OPPOSITES[name], 1, a, b))
        if name == "fneg" and _is_row(a, "fneg"):
            return a.args[0]
        if name == "fabs" and (_is_row(a, "fneg") or _is_row(a, "fabs")):
            return self.named("fabs", width, a.args[0])
        if name == "fsub":
            return self.named("fadd", width, a, self.named("fneg", width, b), precise=precise)
        if name == "fadd" and (zero := self.const(1 << width - 1, width)) in args:
            return b if a is zero else a
        if name in ("fmul", "fdiv"):
            return self._product(name, a, b, precise)
        if name in ("fmin", "fmax") and a is b:
            return a
        if name == f"f2f{width}":
            if a.width == width:
                return a
            if a.width > width and _is_row(a, f"f2f{a.width}") and a.args[0].width == width:
                return a.args[0]
        return None

    def _product(self, name: str, a: Term, b: Term, precise: bool) -> Term | None:
        """Signs move out of a product, and up in a quotient. A factor of one goes."""
        width = a.width
        x, y = self._magnitude(a), self._magnitude(b)
        if name == "fdiv" and y is not b:
            return self.named(name, width, self.named("fneg", width, a), y, precise=precise)
        if name == "fmul" and (x is not a or y is not b):
            product = self.named(name, width, x, y, precise=precise)
            return product if x is not a and y is not b else self.named("fneg", width, product)
        one = self.const(float_to_bits(1.0, width), width)
        return a if b is one else b if a is one and name == "fmul" else None

    def _magnitude(self, a: Term) -> Term:
        if a.op == "const":
            return self.const(a.data & (1 << a.width - 1) - 1, a.width)
        return a.args[0] if _is_row(a, "fneg") else a


def _is_denormal(constant: Term) -> bool:
    magnitude: int = constant.data & (1 << constant.width - 1) - 1
    return 0 < magnitude < 1 << SIGNIFICAND_BITS[constant.width] - 1


def _is_row(term: Term, name: str) -> bool:
    return term.op == "row" and bool(term.data[0].name == name)
