"""Matches the rules and builds their replacements."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.constants import evaluate, is_same_value
from nirpy.ir import Alu, Builder, Const, Function, Type, Value
from nirpy.ir.instructions import Swizzle
from nirpy.ir.modes import EXACT, NON_UNIFORM, RELAXED_PRECISION
from nirpy.ir.ops.alu import COMMUTATIVE, SHARED_SIZE, AluOp, Port
from nirpy.ir.types import BOOL, FLOAT, INT, UINT, VECTOR, vector
from nirpy.ir.values import CONST
from nirpy.manager.protocol import Context
from nirpy.rewrite.patterns import NAME, NAMES, Pattern, Rule, Rules
from nirpy.rewrite.values import forward

_DEFAULT_SIZE: Final = 32  # of a literal that may have any size, such as a shift count


def apply_rules(rules: Rules, function: Function, context: Context) -> bool:
    rewriter = Rewriter(Builder(function), context, rules)
    return any([rewriter.rewrite(alu) for alu in function.instructions() if isinstance(alu, Alu)])


@final
class Rewriter:
    def __init__(self, builder: Builder, context: Context, rules: Rules) -> None:
        self.builder = builder
        self.rules = rules
        self.context = context
        self.allows_inexact = bool(context.options.get("inexact", 0))
        # For each name: the instruction and the source that it stands for.
        self.owners: list[Alu | None] = [None] * len(NAMES)
        self.indices = [0] * len(NAMES)
        self.bound: list[int] = []
        self.is_exact_rule = True
        self.is_single_use = False

    def rewrite(self, alu: Alu) -> bool:
        rules = self.rules.by_op.get(alu.op)
        if rules is None or alu.decorations or alu.type.kind != VECTOR:
            return False
        has_constant = False
        for src in alu.srcs:
            has_constant = has_constant or src.kind == CONST
        for rule in rules or self.rules.parse(alu.op):
            if (rule.needs_constant and not has_constant) or not self._may_fit(rule, alu):
                continue
            self.is_exact_rule, self.is_single_use = rule.is_exact, rule.is_single_use
            self._unbind(0)
            if not self._match(rule.pattern, alu):
                continue
            if self._bit_size(rule.replacement) not in (0, alu.type.bit_size):
                continue
            if not self.context.rewrite("apply an identity", alu):
                return False
            self.builder.move_before(alu)
            forward(self.builder, alu, self._build(rule.replacement, alu.type, alu))
            return True
        return False

    def _may_fit(self, rule: Rule, alu: Alu) -> bool:
        if not rule.is_exact and not self.allows_inexact:
            return False
        if rule.needs_twins:
            return is_same_value(alu.srcs[0], alu.srcs[1])
        if rule.inner_ops:
            for src in alu.srcs:
                if isinstance(src, Alu) and src.op is rule.inner_ops[0]:
                    return True
            return False
        for index in range(len(alu.srcs) if rule.literals else 0):
            src = alu.srcs[index]
            if isinstance(src, Const):
                first: int = src.lanes[alu.src_lane(index, 0)]
                if first == rule.literals[0].bits(src.type.bit_size):
                    return True
        return not rule.literals

    # Matching

    def _unbind(self, count: int) -> None:
        while len(self.bound) > count:
            self.owners[self.bound.pop()] = None

    def _match(self, pattern: Pattern, alu: Alu) -> bool:
        if alu.flags & EXACT and not self.is_exact_rule:
            return False
        if alu.op.output.kind == "f" and not self.builder.shader.target.default_rounding:
            return False
        count = len(self.bound)
        if self._match_srcs(pattern, alu, 0):
            return True
        self._unbind(count)
        return bool(alu.op.flags & COMMUTATIVE) and self._match_srcs(pattern, alu, 1)

    def _match_srcs(self, pattern: Pattern, alu: Alu, swapped: int) -> bool:
        for index in range(len(pattern.srcs)):
            if not self._match_src(
                pattern.srcs[index], alu, index ^ swapped if index < 2 else index
            ):
                return False
        return True

    def _match_src(self, pattern: Pattern, alu: Alu, index: int) -> bool:
        src = alu.srcs[index]
        if pattern.op is not None:
            if not isinstance(src, Alu) or src.op is not pattern.op or alu.swizzle(index):
                return False
            if self.is_single_use and src.use_count > 1:
                return False
            return not src.decorations and not src.flags & NON_UNIFORM and self._match(pattern, src)
        if pattern.kind != NAME and src.kind != CONST:
            return False
        if not pattern.is_literal:
            return self._bind(pattern.number, alu, index)
        assert isinstance(src, Const)
        bits = pattern.bits(src.type.bit_size)
        for lane in range(alu.src_components(index)):
            if src.lanes[alu.src_lane(index, lane)] != bits:
                return False
        return True

    def _bind(self, name: int, alu: Alu, index: int) -> bool:
        owner, first = self.owners[name], self.indices[name]
        if owner is None:
            self.owners[name], self.indices[name] = alu, index
            self.bound.append(name)
            return True
        if not is_same_value(owner.srcs[first], alu.srcs[index]):
            return False
        return owner.swizzle(first) == alu.swizzle(index)

    # Replacing

    def _named(self, pattern: Pattern) -> tuple[Value, Swizzle]:
        owner, index = self.owners[pattern.number], self.indices[pattern.number]
        assert owner is not None
        return owner.srcs[index], owner.swizzle(index)

    def _bit_size(self, pattern: Pattern) -> int:
        """0 where nothing in the expression settles it, as for a literal."""
        op = pattern.op
        if op is None:
            return 0 if pattern.is_literal else self._named(pattern)[0].type.bit_size
        if op.output.bit_size == SHARED_SIZE:
            return self._shared_size(pattern, op)
        return max(op.output.bit_size, 0)

    def _shared_size(self, pattern: Pattern, op: AluOp) -> int:
        for port, src in zip(op.inputs, pattern.srcs):
            size = self._bit_size(src) if port.bit_size == SHARED_SIZE else 0
            if size:
                return size
        return 0

    def _build(self, pattern: Pattern, type: Type, root: Alu) -> Value:
        builder, op = self.builder, pattern.op
        if pattern.is_literal:
            return builder.shader.integer(pattern.bits(type.bit_size), type)
        if op is None:
            value, swizzle = self._named(pattern)
            return builder.swizzle(value, swizzle) if swizzle else value
        shared = self._shared_size(pattern, op)
        if not shared:
            shared = type.bit_size if op.output.bit_size == SHARED_SIZE else _DEFAULT_SIZE
        srcs: list[Value] = []
        swizzles: list[Swizzle] = []
        for port, src in zip(op.inputs, pattern.srcs):
            if src.op is None and not src.is_literal:
                value, swizzle = self._named(src)
            else:
                size = shared if port.bit_size == SHARED_SIZE else max(port.bit_size, 0)
                wanted = _source_type(port, size or self._bit_size(src) or _DEFAULT_SIZE, type)
                value, swizzle = self._build(src, wanted, root), ()
            srcs.append(value)
            swizzles.append(swizzle)
        made = builder.alu(op, type, srcs, swizzles if any(swizzles) else None)
        # A relaxed `inot` of a comparison says nothing of how precisely that compares.
        made.flags = root.flags & (EXACT if root.type.bit_size == 1 else EXACT | RELAXED_PRECISION)
        if all(src.kind == CONST for src in srcs):
            folded = evaluate(builder.shader, made, srcs)
            if folded is not None:
                made.remove()
                return folded
        return made


def _source_type(port: Port, bit_size: int, result: Type) -> Type:
    """It keeps the result's hint where that suits the operand."""
    if bit_size == 1:
        base = BOOL
    elif port.kind == "f" or (port.kind == "x" and result.base == FLOAT):
        base = FLOAT
    else:
        base = INT if result.base == INT else UINT
    return vector(base, bit_size, port.width if port.width > 0 else result.components)
