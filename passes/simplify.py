"""Run `copy_prop`, `constant_folding`, `algebraic`, `opt_deref` and `cse` in one walk.

    %a = mov %x          =>  %c = %x
    %b = isub 3, 3
    %c = iadd %a, %b

Each instruction gets all five before the next is looked at, so a chain in which one rewrite
enables another collapses in one pass, not in one round of the pipeline for each link.

It makes only the rewrites of those five passes, so it is sound for their reasons and stops where
they do. `inexact` is the option of `algebraic`.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.ir import Alu, Builder, Deref, Function, Instr, Intrinsic, Phi
from nirpy.ir.ops.known import COPY_DEREF
from nirpy.ir.values import TRANSFER_KINDS
from nirpy.manager.protocol import Context, function_pass
from nirpy.passes.algebraic import RULES
from nirpy.passes.constant_folding import fold
from nirpy.passes.copy_prop import propagate_into_alu, remove_trivial_phi
from nirpy.passes.cse import ValueNumbering
from nirpy.passes.opt_deref import copy_whole_arrays, simplify_deref
from nirpy.rewrite.rules import Rewriter

_MAX_REVISITS: Final = 8


def simplify(function: Function, context: Context) -> bool:
    return _Simplifier(function, context).run()


@final
class _Simplifier:
    def __init__(self, function: Function, context: Context) -> None:
        self.function = function
        self.context = context
        self.builder = Builder(function)
        self.rewriter = Rewriter(self.builder, context, RULES)
        self.numbering = ValueNumbering(context)
        self.progress = False

    def run(self) -> bool:
        for instr in self.function.instructions():
            if instr.kind & TRANSFER_KINDS:
                self.numbering.dominance.leave(instr)
            elif instr.body is not None:
                self._visit(instr, 0)
        return self.progress

    def _visit(self, instr: Instr, depth: int) -> None:
        before, body, newest = instr.prev, instr.body, self.function.shader.last_serial
        if self._rewrite(instr):
            self.progress = True
            if instr.body is None:
                assert body is not None
                self._visit_new(body.first if before is None else before.next, newest, depth)
                return
        if self.numbering.reuse(instr):
            self.progress = True
        instr.block = self.numbering.dominance.current

    def _visit_new(self, first: Instr | None, newest: int, depth: int) -> None:
        """Visit what a rewrite has put in the place of an instruction."""
        made: list[Instr] = []
        while first is not None and first.serial > newest:
            made.append(first)
            first = first.next
        for instr in made if depth < _MAX_REVISITS else []:
            if instr.body is not None:
                self._visit(instr, depth + 1)

    def _rewrite(self, instr: Instr) -> bool:
        builder, context = self.builder, self.context
        if isinstance(instr, Alu):
            changed = propagate_into_alu(builder, context, instr)
            if instr.body is None:
                return True
            return fold(builder, context, instr) or self.rewriter.rewrite(instr) or changed
        if isinstance(instr, Deref):
            return simplify_deref(builder, context, instr)
        if isinstance(instr, Phi):
            return remove_trivial_phi(context, instr)
        if isinstance(instr, Intrinsic) and instr.op is COPY_DEREF:
            return copy_whole_arrays(context, instr)
        return False


PASS = function_pass(
    "simplify",
    "copy_prop, constant_folding, algebraic, opt_deref and cse in one walk",
    simplify,
    {"inexact": False},
)
