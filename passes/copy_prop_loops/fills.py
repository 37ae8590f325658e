"""Recognizes a store that, trip by trip, copies memory into a local array."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.induction import Counting, counting_of
from nirpy.analysis.locations import Locations
from nirpy.analysis.loop_bodies import LoopBody, cannot_fault, sources_in
from nirpy.analysis.offsets import chain_of
from nirpy.ir import Alu, Deref, Instr, Intrinsic, Loop, Phi, Value
from nirpy.ir.instructions import DEREF_ARRAY, full_mask
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import PUSH_CONST, SHADER_OUT
from nirpy.ir.ops.known import LOAD_DEREF, STORE_DEREF
from nirpy.ir.types import ARRAY, without_arrays
from nirpy.ir.values import CONST, MODULE_KINDS, constant_int

MAX_FORMULA: Final = 24  # instructions that each read repeats
MAX_LOOP_SIZE: Final = 1024
_WIDENINGS: Final = ("i2i64", "u2u64")


@final
class Fill:
    """After `loop`, each element that `steps` can reach holds what `formula` gives for it."""

    def __init__(self, store: Intrinsic, loop: Loop) -> None:
        self.store = store
        self.loop = loop  # the outermost of those that count
        self.steps = chain_of(store.deref())[1:]
        self.countings: dict[int, Counting] = {}  # for each step that a counter indexes
        self.formula: list[Instr] = []
        self.is_partial = False  # its one loop may stop short of the array's end
        self.limit: list[Instr] = []  # what computes that loop's bound


def counter_in(index: Value) -> Phi | None:
    if isinstance(index, Alu) and index.op.name in _WIDENINGS and index.swizzles is None:
        index = index.srcs[0]
    return index if isinstance(index, Phi) else None


def copied_load(value: Value) -> Intrinsic | None:
    """The load that a value comes from, through a few operations on it alone."""
    for _ in range(4):
        if isinstance(value, Alu) and len(value.srcs) == 1:
            value = value.srcs[0]
    return value if isinstance(value, Intrinsic) and value.op is LOAD_DEREF else None


def fill_by(store: Intrinsic, listing: list[Instr], locations: Locations) -> Fill | None:
    if store.op is not STORE_DEREF or store.write_mask != full_mask(store.srcs[1].type):
        return None
    if copied_load(store.srcs[1]) is None or not layout_of(store.srcs[1].type).is_numeric:
        return None
    counters: dict[int, Phi] = {}
    for position, step in enumerate(chain_of(store.deref())[1:]):
        if step.step == DEREF_ARRAY and step.srcs[1].kind != CONST:
            counter = counter_in(step.srcs[1])
            if counter is None or step.srcs[0].type.element.kind != ARRAY:
                return None
            counters[position] = counter
    inner: Instr = store
    countings: dict[int, Counting] = {}
    for position in sorted(counters, key=lambda each: -counters[each].order):
        loop = counters[position].join.owner
        if not isinstance(loop, Loop) or loop.last.order - loop.order > MAX_LOOP_SIZE:
            return None
        counting = _counting_from_zero(LoopBody(loop, listing, locations), inner)
        if counting is None or counting.counter.phi is not counters[position]:
            return None
        countings[position], inner = counting, loop
    if not isinstance(inner, Loop):
        return None
    fill = Fill(store, inner)
    fill.countings = countings
    return fill if _find_formulas(fill, locations) else None


def _counting_from_zero(body: LoopBody, instr: Instr) -> Counting | None:
    """The loop's count, if it runs `instr` once for each number from 0 up to its bound."""
    test = body.test
    if test is None or body.ways_out or len(body.loop.exit.edges) != 1:
        return None
    if not body.is_on_each_trip(instr) or instr.order < test.branch.order:
        return None
    counting = counting_of(test)
    if counting is None or counting.bound.type.bit_size < 32:
        return None
    counter = counting.counter
    is_from_zero = constant_int(counter.start) == 0 and constant_int(counter.step) == 1
    return counting if is_from_zero else None


def _find_formulas(fill: Fill, locations: Locations) -> bool:
    start = fill.loop.order
    counters: list[Instr] = [counting.counter.phi for counting in fill.countings.values()]
    formula = sources_in(start, fill.store.srcs[1], MAX_FORMULA)
    if formula is None or copied_load(fill.store.srcs[1]) not in formula:
        return False
    fill.formula = [instr for instr in formula if instr not in counters]
    for position, counting in fill.countings.items():
        array, bound = fill.steps[position].srcs[0].type.element, counting.bound
        if array.length_spec is None:
            is_whole = constant_int(bound) == array.length
        else:
            is_whole = bound is array.length_spec
        if not is_whole:
            limit = sources_in(start, bound, MAX_FORMULA)
            if limit is None or len(fill.countings) > 1:
                return False
            fill.is_partial, fill.limit = True, limit
    return all([_can_repeat(instr, locations) for instr in fill.formula + fill.limit])


def _can_repeat(instr: Instr, locations: Locations) -> bool:
    if isinstance(instr, Deref):
        return instr.step != DEREF_ARRAY or not needs_uniform_index(instr, instr.srcs[1])
    if isinstance(instr, Intrinsic) and instr.op is LOAD_DEREF:
        return not instr.deref().modes & SHADER_OUT and not locations.volatility.is_unstable(instr)
    return isinstance(instr, Alu) and (instr.op.can_evaluate or cannot_fault(instr))


def needs_uniform_index(deref: Deref, index: Value) -> bool:
    """Must this index, in the address or after it, be the same in all invocations?"""
    if index.kind & MODULE_KINDS:
        return False
    return bool(deref.modes & PUSH_CONST) or without_arrays(deref.pointee).is_block
