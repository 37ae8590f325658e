"""The rules in a form that is quick to match."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final, final

from nirpy.errors import UsageError
from nirpy.ir.numbers import float_to_bits
from nirpy.ir.ops.alu import AluOp
from nirpy.ir.ops.known import ALU_OPS

OPERATION: Final = 0
NAME: Final = 1
CONSTANT_NAME: Final = 2
INTEGER: Final = 3
REAL: Final = 4

NAMES: Final = "abcd"
Pairs = Iterable[tuple[object, object]]


@final
class Pattern:
    def __init__(self, expression: object) -> None:
        self.op: AluOp | None = None
        self.srcs: list[Pattern] = []
        self.number = 0  # an integer, or which name
        self.real = 0.0
        if isinstance(expression, tuple) and expression[0] in ALU_OPS:
            self.kind, self.op = OPERATION, ALU_OPS[expression[0]]
            self.srcs = [Pattern(src) for src in expression[1:]]
        elif isinstance(expression, str) and expression.removeprefix("#") in list(NAMES):
            self.kind = CONSTANT_NAME if expression[0] == "#" else NAME
            self.number = NAMES.index(expression[-1])
        elif isinstance(expression, int):
            self.kind, self.number = INTEGER, expression
        elif isinstance(expression, float):
            self.kind, self.real = REAL, expression
        else:
            raise UsageError(f"{expression!r} in a rule is no ALU operation, number or name a to d")
        if self.op is not None and len(self.srcs) != len(self.op.inputs):
            raise UsageError(f"{expression!r} in a rule needs {len(self.op.inputs)} sources")
        self.is_literal = self.kind in (INTEGER, REAL)

    def bits(self, bit_size: int) -> int:
        if self.kind == REAL:
            return float_to_bits(self.real, bit_size)
        return self.number if self.number >= 0 else self.number + (1 << bit_size)


@final
class Rule:
    def __init__(self, pattern: object, replacement: object, is_exact: bool) -> None:
        self.pattern = Pattern(pattern)
        self.replacement = Pattern(replacement)
        self.is_exact = is_exact
        self.is_single_use = False
        # What rules out most instructions without a match.
        srcs = self.pattern.srcs
        self.needs_constant = any([src.kind not in (OPERATION, NAME) for src in srcs])
        self.needs_twins = [(src.kind, src.number) for src in srcs] == [(NAME, 0), (NAME, 0)]
        self.literals = [src for src in srcs if src.is_literal]
        self.inner_ops = [src.op for src in srcs if src.op is not None]


@final
class Rules:
    """Pairs of a pattern and its replacement. The `inexact` ones may change a float's bits.

    Those that are also in `single_use` match only inner operations that nothing else uses.
    """

    def __init__(self, exact: Pairs, inexact: Pairs = (), single_use: Pairs = ()) -> None:
        limited = list(single_use)
        self.by_op: dict[AluOp, list[Rule]] = {}
        for pairs, is_exact in ((exact, True), (inexact, False)):
            for pattern, replacement in pairs:
                rule = Rule(pattern, replacement, is_exact)
                rule.is_single_use = (pattern, replacement) in limited
                if rule.pattern.op is None:
                    raise UsageError(f"the pattern {pattern!r} in a rule must be an operation")
                self.by_op.setdefault(rule.pattern.op, []).append(rule)
