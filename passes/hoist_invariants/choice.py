"""Chooses which of a loop's invariants are worth their registers."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.cache import cached
from nirpy.analysis.locations import Locations
from nirpy.analysis.loop_bodies import ALWAYS, UNDER_GUARD, LoopBody, loops_of
from nirpy.analysis.uniformity import STATIC, uniformities, uniformity_in
from nirpy.ir import Function, Instr, Intrinsic, Loop, Value
from nirpy.ir.ops.known import LOAD_DEREF
from nirpy.ir.values import MODULE_KINDS, PHI
from nirpy.manager.protocol import Context
from nirpy.passes.hoist_invariants.costs import Registers, time_of
from nirpy.passes.hoist_invariants.repeats import merge_repeats
from nirpy.passes.hoist_invariants.sums import Regrouper
from nirpy.rewrite.loops import hoist_from

MAX_TREE: Final = 128  # instructions that move for the sake of one value
LEAST_GUARDED_TIME: Final = 4  # that a trip must save, to pay for a guard


def hoist_invariants(function: Function, context: Context) -> bool:
    loops = loops_of(function)
    if not loops:
        return False
    spreads = uniformities(function)
    regrouped = context.options["regroup"] and Regrouper(function, context, spreads).run()
    listing, locations = function.instructions(), cached(function, Locations)
    registers: Registers | None = None
    moved: set[Instr] = set()
    for loop in loops:
        body = LoopBody(loop, listing, locations)
        invariants = body.invariants()
        if any(_is_worth_a_register(instr, spreads) for instr in invariants):
            registers = registers or Registers(listing, spreads)
            moved.update(_Choice(body, invariants, registers, context).apply())
        if context.on_remark is not None:
            _remark_on_loads(body, invariants, context)
    if moved:
        merge_repeats(function, context, moved, locations.volatility)
    return bool(regrouped or moved)


def _is_worth_a_register(instr: Instr, spreads: dict[Value, int]) -> bool:
    if uniformity_in(spreads, instr) == STATIC:
        return False
    time = time_of(instr)
    if time == 0 or instr.type.bit_size == 1:  # a condition is cheapest next to its branch
        return False
    # Otherwise a move would take its place.
    return time > 1 or instr.use_count != 1 or instr.users()[0].kind != PHI


def _remark_on_loads(body: LoopBody, invariants: dict[Instr, int], context: Context) -> None:
    for load in body.contents:
        if not isinstance(load, Intrinsic) or load.op is not LOAD_DEREF:
            continue
        address = load.deref()
        if body.holds(address) and address not in invariants:
            continue
        cause = body.writer_of(load)
        if not body.holds(load):
            why, cause = "it now runs once, ahead of {}", body.loop
        elif load in invariants:
            why, cause = "there is no register to hold its value all through {}", body.loop
        elif cause is not None:
            why = "{} may change it from one trip of the loop to the next"
        elif body.locations.volatility.is_unstable(load):
            why = "it is volatile or coherent"
        else:
            why, cause = "it may fault, and {} is not sure to run it", body.loop
        context.remark(load, False, why, cause)


@final
class _Choice:
    def __init__(
        self, body: LoopBody, invariants: dict[Instr, int], registers: Registers, context: Context
    ) -> None:
        self.body = body
        self.invariants = invariants
        self.registers = registers
        self.context = context
        self.chosen: dict[Instr, None] = {}
        self.uses_left: dict[Value, int] = {}  # by what stays in the loop
        self.weights: dict[Instr, int] = {}
        self.added_vectors = self.added_scalars = 0
        start, end, options = body.start, body.end, context.options
        limit = max(options["registers"], registers.peak)
        self.spare_vectors = max(limit - max(registers.vectors[start : end + 1]), 0)
        self.spare_scalars = max(options["scalars"] - max(registers.scalars[start : end + 1]), 0)

    def apply(self) -> list[Instr]:
        """Hoist the best that fit, and list them."""
        self._count_uses()
        roots = self._roots()
        guarded = sum([time_of(i) for i, when in self.invariants.items() if when == UNDER_GUARD])
        if guarded < LEAST_GUARDED_TIME:
            roots = [root for root in roots if self.invariants[root] == ALWAYS]
        for root in roots:
            self._consider(root)
        for instr, when in self.invariants.items():  # parts of what did not fit
            if when == ALWAYS and _is_worth_a_register(instr, self.registers.spreads):
                self._consider(instr)
        if not self.chosen:
            return []
        body, registers = self.body, self.registers
        when = min([self.invariants[instr] for instr in self.chosen])
        hoist_from(body, list(self.chosen), when)
        for instr in self.chosen:
            if self.uses_left.get(instr, 0):
                registers.last_use[instr] = max(registers.last_use[instr], body.end)
        _add_to_each(registers.vectors, body, self.added_vectors)
        _add_to_each(registers.scalars, body, self.added_scalars)
        return list(self.chosen)

    def _count_uses(self) -> None:
        """Only those of the invariants and their sources matter."""
        uses = self.uses_left
        for instr in self.invariants:
            uses[instr] = 0
            for src in instr.srcs:
                uses[src] = 0
        ends: list[int] = []
        for instr in self.body.contents:
            while ends and ends[-1] < instr.order:
                ends.pop()
            if isinstance(instr, Loop):
                ends.append(instr.last.order)
            elif instr in self.invariants:
                self.weights[instr] = 1 << 2 * len(ends)
            for src in instr.srcs:
                if not src.kind & MODULE_KINDS and src in uses:
                    uses[src] = uses[src] + 1

    def _roots(self) -> list[Instr]:
        """The invariants that the rest of the loop uses, with those that save most first."""
        inner_uses: dict[Value, int] = {}
        savings: dict[Value, int] = {}
        for instr in self.invariants:
            saving = time_of(instr) * self.weights[instr]
            for src in instr.srcs:
                saving += savings.get(src, 0) // max(src.use_count, 1)
            savings[instr] = saving
        roots: list[Instr] = []
        for instr in reversed(list(self.invariants)):
            if instr.use_count > inner_uses.get(instr, 0):
                if not _is_worth_a_register(instr, self.registers.spreads):
                    continue  # it stays, so its sources are used by the rest of the loop
                roots.append(instr)
            for src in instr.srcs:
                inner_uses[src] = inner_uses.get(src, 0) + 1
        size_of = self.registers.size_of
        return sorted(roots, key=lambda root: -savings[root] // max(size_of(root)[0], 1))

    def _consider(self, root: Instr) -> None:
        tree = self._tree(root)
        if not tree:
            return
        moved_uses: dict[Value, int] = {}
        for instr in tree:
            for src in instr.srcs:
                if not src.kind & MODULE_KINDS:
                    moved_uses[src] = moved_uses.get(src, 0) + 1
        vectors, scalars = self.registers.size_of(root)
        for value, count in moved_uses.items():
            stays_live = (
                self.uses_left[value] > count
                or self.registers.last_use.get(value, 1 << 30) > self.body.end
            )
            sign = int(stays_live) if value in tree else int(stays_live) - 1
            its_vectors, its_scalars = self.registers.size_of(value)
            vectors += sign * its_vectors
            scalars += sign * its_scalars
        if (
            self.added_vectors + vectors > self.spare_vectors
            or self.added_scalars + scalars > self.spare_scalars
            or not self.context.rewrite("hoist from a loop", root)
        ):
            return
        self.added_vectors += vectors
        self.added_scalars += scalars
        self.chosen.update(tree)
        for value, count in moved_uses.items():
            self.uses_left[value] -= count

    def _tree(self, root: Instr) -> dict[Instr, None]:
        """All that must move for `root` to. It is empty if that is too much, or has been chosen."""
        tree: dict[Instr, None] = {}
        pending: list[Value] = [root]
        while pending:
            value = pending.pop()
            if not isinstance(value, Instr) or value not in self.invariants:
                continue
            if value not in self.chosen and value not in tree:
                if len(tree) == MAX_TREE:
                    return {}
                tree[value] = None
                pending.extend(value.srcs)
        return tree


def _add_to_each(counts: list[int], body: LoopBody, added: int) -> None:
    for order in range(body.start, body.end + 1 if added else 0):
        counts[order] = counts[order] + added
