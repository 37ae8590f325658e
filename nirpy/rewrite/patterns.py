"""The rules in a form that is quick to match."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Final, final

from nirpy.arguments import op_advice, wrong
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
Pairs = Iterable[object]


@final
class Pattern:
    def __init__(self, expression: object, read_as: str = "x") -> None:
        """`read_as` is the kind of operand that it stands for: a float rule may say 2 for 2.0."""
        self.op: AluOp | None = None
        self.srcs: list[Pattern] = []
        self.number = 0  # an integer, or which name
        self.real = 0.0
        self._real_bits: dict[int, int] = {}  # by bit size
        if isinstance(expression, tuple) and expression:
            op = _operation(expression)
            self.kind, self.op = OPERATION, op
            for port, src in zip(op.inputs, expression[1:]):
                self.srcs.append(Pattern(src, read_as if port.kind == "x" else port.kind))
        elif isinstance(expression, str) and expression.removeprefix("#") in list(NAMES):
            self.kind = CONSTANT_NAME if expression[0] == "#" else NAME
            self.number = NAMES.index(expression[-1])
        elif isinstance(expression, int) and read_as != "f":
            self.kind, self.number = INTEGER, expression
        elif isinstance(expression, int | float):
            if read_as not in "fx":
                raise wrong("an integer operand in a rule", "a whole number", expression)
            self.kind, self.real = REAL, float(expression)
        else:
            raise wrong("an operand in a rule", "a tuple, a number or a name a to d", expression)
        self.is_literal = self.kind in (INTEGER, REAL)

    def names(self) -> set[str]:
        if self.kind in (NAME, CONSTANT_NAME):
            return {NAMES[self.number]}
        return {name for src in self.srcs for name in src.names()}

    def bits(self, bit_size: int) -> int:
        if self.kind == REAL:
            if bit_size not in self._real_bits:
                self._real_bits[bit_size] = float_to_bits(self.real, bit_size)
            return self._real_bits[bit_size]
        return self.number if self.number >= 0 else self.number + (1 << bit_size)


def _operation(expression: tuple[object, ...]) -> AluOp:
    name = str(expression[0])
    op = ALU_OPS.get(name)
    if op is None:
        raise UsageError(f"{name!r} in a rule is not an ALU operation{op_advice(name, ALU_OPS)}")
    if len(expression) - 1 != len(op.inputs):
        raise UsageError(f"{expression!r} in a rule needs {len(op.inputs)} sources")
    return op


@final
class Rule:
    def __init__(self, pair: object, is_exact: bool) -> None:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise wrong("each item in a rule list", "a pair (pattern, replacement)", pair)
        self.pattern = Pattern(pair[0])
        op = self.pattern.op
        if op is None:
            raise UsageError(f"the pattern {pair[0]!r} in a rule must be an operation")
        self.op = op
        self.replacement = Pattern(pair[1], op.output.kind)
        unbound = self.replacement.names() - self.pattern.names()
        if unbound:
            raise UsageError(f"{min(unbound)!r} in a rule's replacement is not in its pattern")
        self.is_exact = is_exact
        self.is_single_use = False
        # What rules out most instructions without a match.
        srcs = self.pattern.srcs
        self.needs_constant = any(src.kind not in (OPERATION, NAME) for src in srcs)
        self.needs_twins = [(src.kind, src.number) for src in srcs] == [(NAME, 0), (NAME, 0)]
        self.literals = [src for src in srcs if src.is_literal]
        self.inner_ops = [src.op for src in srcs if src.op is not None]


@final
class Rules:
    """Pairs of a pattern and its replacement. The `inexact` ones may change a float's bits.

    Those that are also in `single_use` match only inner operations that nothing else uses.
    """

    def __init__(self, exact: Pairs, inexact: Pairs = (), single_use: Pairs = ()) -> None:
        self.by_op: dict[AluOp, list[Rule]] = {}  # a list stays empty until `parse` is asked
        self._pairs: dict[AluOp, list[tuple[object, bool]]] = {}
        self._single_use = list(single_use)
        for pairs, is_exact in ((exact, True), (inexact, False)):
            for pair in pairs:
                self._add(Rule(pair, is_exact).op, pair, is_exact)

    @staticmethod
    def trusted(exact: list[Any], inexact: list[Any], single_use: Pairs) -> Rules:
        """For rules that tests have checked. A shader has few operations, so most stay unread."""
        rules = Rules((), (), single_use)
        for pairs, is_exact in ((exact, True), (inexact, False)):
            for pair in pairs:
                rules._add(ALU_OPS[pair[0][0]], pair, is_exact)
        return rules

    def _add(self, op: AluOp, pair: object, is_exact: bool) -> None:
        self.by_op[op] = []
        self._pairs.setdefault(op, []).append((pair, is_exact))

    def parse(self, op: AluOp) -> list[Rule]:
        rules: list[Rule] = []
        for pair, is_exact in self._pairs[op]:
            rules.append(Rule(pair, is_exact))
            rules[-1].is_single_use = pair in self._single_use
        self.by_op[op] = rules
        return rules
