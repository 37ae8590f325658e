"""Recognizes a store that, trip by trip, copies memory into a local array."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.induction import Counting, counting_of, induction_of
from nirpy.analysis.locations import Locations
from nirpy.analysis.loop_bodies import LoopBody, cannot_fault, sources_in
from nirpy.analysis.offsets import chain_of
from nirpy.analysis.trips import count_trips
from nirpy.analysis.uniformity import needs_uniform_index
from nirpy.ir import Alu, Deref, Instr, Intrinsic, Loop, Phi, Type, Value, types
from nirpy.ir.instructions import DEREF_ARRAY, DEREF_STRUCT, full_mask
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import SHADER_OUT
from nirpy.ir.ops.known import EXTRACT, IADD, IMUL, LOAD_DEREF, STORE_DEREF
from nirpy.ir.types import ARRAY, same_structure
from nirpy.ir.values import CONST, constant_int

MAX_FORMULA: Final = 24  # instructions that each read repeats
MAX_LOOP_SIZE: Final = 1024
MAX_COUNTED: Final = 1024  # trips that are counted one by one
_WIDENINGS: Final = ("i2i64", "u2u64")


@final
class Digit:
    """A counter that runs through `dimension`, and adds `weight` times itself to a step's index."""

    def __init__(self, counter: Phi, position: int, weight: int, dimension: Type) -> None:
        self.counter = counter
        self.position = position
        self.weight = weight
        self.dimension = dimension


@final
class Fill:
    """After `loop`, each element that `steps` can reach holds what `value` is for it."""

    def __init__(self, store: Intrinsic, loop: Loop, digits: list[Digit]) -> None:
        self.stores = [store]
        self.loop = loop  # the outermost of those that count
        self.steps = chain_of(store.deref())[1:]
        self.digits = digits
        self.counted = {digit.position for digit in digits}  # the steps that counters index
        self.value = store.srcs[1]
        self.formula: list[Instr] = []  # what computes it from the counters
        self.partial: Counting | None = None  # if its one loop may stop short of the array's end
        self.limit: list[Instr] = []  # what computes that loop's bound


def _digits_in(index: Value, position: int, dimension: Type) -> list[Digit]:
    """Of `k`, or of a flattened index such as `row * 8 + k`. There are none in any other."""
    if isinstance(index, Alu) and index.op.name in _WIDENINGS and index.swizzles is None:
        index = index.srcs[0]
    if isinstance(index, Phi):
        return [Digit(index, position, 1, dimension)]
    if not isinstance(index, Alu) or index.op is not IADD or index.swizzles is not None:
        return []
    for side in range(2 if dimension.length_spec is None else 0):
        column, product = index.srcs[side], index.srcs[1 - side]
        if not isinstance(product, Alu) or product.op is not IMUL or product.swizzles is not None:
            continue
        first = int(product.srcs[0].kind == CONST)
        row, width = product.srcs[first], constant_int(product.srcs[1 - first]) or 0
        is_even = width > 1 and dimension.length % width == 0
        if is_even and isinstance(row, Phi) and isinstance(column, Phi):
            return [
                Digit(
                    row, position, width, types.array(dimension.element, dimension.length // width)
                ),
                Digit(column, position, 1, types.array(dimension.element, width)),
            ]
    return []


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
    digits: list[Digit] = []
    for position, step in enumerate(chain_of(store.deref())[1:]):
        if step.step == DEREF_ARRAY and step.srcs[1].kind != CONST:
            dimension = step.srcs[0].type.element
            found = _digits_in(step.srcs[1], position, dimension) if dimension.kind == ARRAY else []
            if not found:
                return None
            digits += found
    inner: Instr = store
    partial: Counting | None = None
    for digit in sorted(digits, key=lambda each: -each.counter.order):
        counter, dimension = digit.counter, digit.dimension
        loop = counter.join.owner
        if not isinstance(loop, Loop) or loop.last.order - loop.order > MAX_LOOP_SIZE:
            return None
        body = LoopBody(loop, listing, locations)
        if body.ways_out or len(loop.exit.edges) != 1 or not body.is_on_each_trip(inner):
            return None
        counting = _counting_from_zero(body, counter, inner)
        if counting is None:
            if not _visits_each_element(loop, counter, inner, dimension):
                return None
        elif not _is_length_of(dimension, counting.bound):
            partial = counting
        inner = loop
    if not isinstance(inner, Loop) or (partial is not None and len(digits) > 1):
        return None
    fill = Fill(store, inner, digits)
    fill.partial = partial
    return fill if _find_formulas(fill, locations) else None


def _counting_from_zero(body: LoopBody, counter: Phi, instr: Instr) -> Counting | None:
    """The loop's count, if it runs `instr` once for each number from 0 up to its bound."""
    test = body.test
    counting = None if test is None or instr.order < test.branch.order else counting_of(test)
    if counting is None or counting.counter.phi is not counter or counter.type.bit_size < 32:
        return None
    start, step = constant_int(counting.counter.start), constant_int(counting.counter.step)
    return counting if start == 0 and step == 1 else None


def _is_length_of(array: Type, bound: Value) -> bool:
    if array.length_spec is None:
        return constant_int(bound) == array.length
    return bound is array.length_spec


def _visits_each_element(loop: Loop, counter: Phi, instr: Instr, array: Type) -> bool:
    """For the other shapes of loop: one that counts down, or has its test at the end."""
    induction = induction_of(counter)
    if induction is None or array.length_spec is not None or array.length > MAX_COUNTED:
        return False
    course = (constant_int(induction.start), constant_int(induction.step))
    if counter.type.bit_size < 32 or course not in ((0, 1), (array.length - 1, -1)):
        return False
    counted = count_trips(loop, array.length)
    if counted is None:
        return False
    return counted.trips + int(instr.order < counted.test.order) == array.length


def _find_formulas(fill: Fill, locations: Locations) -> bool:
    start = fill.loop.order
    formula = sources_in(start, fill.value, MAX_FORMULA)
    if formula is None or copied_load(fill.value) not in formula:
        return False
    counters = [digit.counter for digit in fill.digits]
    fill.formula = [instr for instr in formula if instr not in counters]
    if fill.partial is not None:
        limit = sources_in(start, fill.partial.bound, MAX_FORMULA)
        if limit is None:
            return False
        fill.limit = limit
    return all([_can_repeat(instr, locations) for instr in fill.formula + fill.limit])


def joined(fills: list[Fill]) -> list[Fill]:
    """One fill for those that together store a loaded aggregate, part by part."""
    groups: dict[tuple[Value, Deref], dict[tuple[int, ...], Fill]] = {}
    for fill in fills:
        part = fill.value
        if isinstance(part, Alu) and part.op is EXTRACT and isinstance(part.srcs[0], Intrinsic):
            kept = len(fill.steps) - len(part.path)
            if kept > max(fill.counted) and _numbers(fill.steps[kept:]) == list(part.path):
                groups.setdefault((part.srcs[0], fill.steps[kept - 1]), {})[part.path] = fill
    for (load, target), parts in groups.items():
        layout = layout_of(load.type)
        is_all = (
            sum([layout_of(fill.value.type).leaves for fill in parts.values()]) == layout.leaves
        )
        overlap = any(path[:n] in parts for path in parts for n in range(len(path)))
        first = next(iter(parts.values()))
        if is_all and layout.is_whole and not overlap and same_structure(load.type, target.pointee):
            others = [fill for fill in parts.values() if fill is not first]
            first.stores += [fill.stores[0] for fill in others]
            first.steps = first.steps[: first.steps.index(target) + 1]
            first.formula = [instr for instr in first.formula if instr is not first.value]
            first.value = load
            fills = [fill for fill in fills if fill not in others]
    return fills


def _numbers(steps: list[Deref]) -> list[int | None]:
    return [
        step.member if step.step == DEREF_STRUCT else constant_int(step.srcs[1]) for step in steps
    ]


def _can_repeat(instr: Instr, locations: Locations) -> bool:
    if isinstance(instr, Deref):
        return instr.step != DEREF_ARRAY or not needs_uniform_index(instr, instr.srcs[1])
    if isinstance(instr, Intrinsic) and instr.op is LOAD_DEREF:
        return not instr.deref().modes & SHADER_OUT and not locations.volatility.is_unstable(instr)
    return isinstance(instr, Alu) and (instr.op.can_evaluate or cannot_fault(instr))
