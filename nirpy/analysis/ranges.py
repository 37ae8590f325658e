"""The values that each integer may have.

A range follows from the operations in `range_table`, from the conditions that hold where the value
is read, from induction over a loop, and from a fixed workgroup size. It never follows from the
default of a specialization constant, or from a promise whose breach is undefined, such as not to
wrap or to index within bounds. So a check that a range shows to be idle really is.

Ranges are worked out when they are asked for, and kept. Every search has a fixed depth.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.calls import called_functions
from nirpy.analysis.conditions import (
    NEGATED,
    RELATIONS,
    Conditions,
    Fact,
    Lane,
    facts_from,
    lane_key,
    source_lane,
)
from nirpy.analysis.intervals import Range, make_range
from nirpy.analysis.lanes import lane_origin
from nirpy.analysis.range_table import ALLOWED, BITS, BOUNDS, MODULAR, Pair, Rule
from nirpy.ir import Alu, Const, Function, Instr, Intrinsic, Loop, Phi, Value
from nirpy.ir.decorations import has_decoration
from nirpy.ir.instructions import DEREF_ARRAY
from nirpy.ir.modes import IN_BOUNDS, RELAXED_PRECISION, SHADER_IN, SYSTEM
from nirpy.ir.ops.intrinsic_table import SYSTEM_VALUES
from nirpy.ir.ops.known import BCSEL, LOAD_DEREF
from nirpy.ir.values import ALU, CONST, PHI, constant_int

_MAX_DEPTH: Final = 24  # of values that wait for the range of a source
_MAX_PHI_SOURCES: Final = 16
_MAX_ENTRY_POINTS: Final = 128  # each of which would search the whole shader for calls of itself
_REREAD_DEPTH: Final = 2  # of operations that are looked at again, under a later condition

_ANYTHING: Final = {size: make_range(size, 0, 1 << size) for size in (1, 8, 16, 32, 64)}
_IMPLIED: Final = {"<": ("<", "<=", "!="), ">": (">", ">=", "!="), "==": ("==", "<=", ">=")}
_LOCAL_ID: Final = "LocalInvocationId"
_LOCAL_INDEX: Final = "LocalInvocationIndex"


@final
class Ranges:
    """The ranges in one function. They stay true while values are replaced by equal ones."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._conditions: Conditions | None = None
        self._workgroup: list[int] | None = None
        self._known: dict[object, Range] = {}  # by `lane_key`
        self._depth = 0

    def of(self, value: Value, at: Instr, lane: int = 0) -> Range:
        """The range of one lane of a value, whenever `at` runs."""
        return self._reread(lane_origin(value, lane), self._block_of(at), _REREAD_DEPTH)

    def of_source(self, alu: Alu, index: int, lane: int = 0) -> Range:
        """The range of what an operation reads for one lane of its result."""
        return self.of(alu.srcs[index], alu, alu.src_lane(index, lane))

    def holds(self, left: Lane, relation: str, right: Lane, is_signed: bool, at: Instr) -> bool:
        """Is a relation such as "<=" sure to hold between two lanes whenever `at` runs?"""
        left, right = lane_origin(left[0], left[1]), lane_origin(right[0], right[1])
        block = self._block_of(at)
        if self._is_stated(left, relation, right, is_signed, block):
            return True
        count = _before_decrement(right) if relation == "<=" else None
        if count is not None and self._is_stated(left, "<", count, is_signed, block):
            return True
        one, other = self.of(left[0], at, left[1]), self.of(right[0], at, right[1])
        return _follows(one, relation, other, is_signed)

    def facts(self, value: Value, at: Instr, lane: int = 0) -> list[Fact]:
        """Comparisons of the value that hold whenever `at` runs."""
        return self._about(lane_origin(value, lane), self._block_of(at))

    # Conditions

    def _found_conditions(self) -> Conditions:
        conditions = self._conditions
        if conditions is None:
            conditions = self._conditions = Conditions(self._function)
        return conditions

    def _block_of(self, instr: Instr) -> int:
        return self._found_conditions().block_of(instr)

    def _about(self, subject: Lane, block: int) -> list[Fact]:
        return self._found_conditions().about(subject, block)

    def _is_stated(
        self, left: Lane, relation: str, right: Lane, is_signed: bool, block: int
    ) -> bool:
        for fact in self._about(left, block):
            if fact.other[0] is not right[0] or fact.other[1] != right[1]:
                continue
            if fact.relation == relation or relation in _IMPLIED.get(fact.relation, ()):
                if fact.is_signed == is_signed or fact.relation == "==" or relation in ("==", "!="):
                    return True
                # The two readings agree where neither side is negative.
                sides = [self._in_block(left, block), self._in_block(right, block)]
                if all(side.read_as(True).low >= 0 for side in sides):
                    return True
        return False

    def _narrowed(self, found: Range, facts: list[Fact], block: int, goes_on: bool) -> Range:
        """With `goes_on`, the other side of each fact is narrowed by its own facts first."""
        if not facts:
            return found
        for fact in facts:
            other = self._defined(fact.other)
            if goes_on:
                other = self._narrowed(other, self._about(fact.other, block), block, False)
            low, high = ALLOWED[fact.relation](other, fact.is_signed)
            if low <= high:
                found = found.within(low, high)
        return found.tightened()

    def _in_block(self, subject: Lane, block: int) -> Range:
        return self._narrowed(self._defined(subject), self._about(subject, block), block, True)

    def _reread(self, subject: Lane, block: int, depth: int) -> Range:
        """A condition on `i` also bounds an `i + 1` that was computed before the branch."""
        found = self._in_block(subject, block)
        value, lane = subject
        if depth == 0 or not isinstance(value, Alu) or not _has_rule(value):
            return found
        if self._block_of(value) == block or value.flags & RELAXED_PRECISION:
            return found
        sources = [self._reread(source, block, depth - 1) for source in _sources(value, lane)]
        again = _result(value, sources)
        return found.within(again.low, again.high).tightened()

    # Definitions

    def _defined(self, subject: Lane) -> Range:
        """The range that a value has from the start."""
        key = lane_key(subject)
        found = self._known.get(key)
        if found is not None:
            return found
        value, lane = subject
        size = value.type.bit_size
        if isinstance(value, Const) and value.lanes:
            bits: int = value.lanes[lane]
            found = self._known[key] = make_range(size, bits, bits, bits, bits)
            return found
        found = _ANYTHING.get(size) or make_range(size, 0, 1 << size)
        if self._depth == _MAX_DEPTH or value.flags & RELAXED_PRECISION:
            return found
        if isinstance(value, Instr) and value.body is None:  # a condition named it, and it has gone
            return found
        self._known[key] = found  # for a cycle through a loop to find
        self._depth += 1
        if isinstance(value, Alu):
            found = self._of_operation(value, lane) or found
        elif isinstance(value, Phi):
            found = self._of_phi(value, lane) or found
        elif isinstance(value, Intrinsic):
            count = self._builtin_bound(value, lane)
            found = make_range(size, 0, count - 1).tightened() if count else found
        self._depth -= 1
        self._known[key] = found
        return found

    def _of_operation(self, alu: Alu, lane: int) -> Range | None:
        if alu.op is BCSEL:
            return self._of_selection(alu, lane)
        if not _has_rule(alu):
            return None
        block, sources = self._block_of(alu), _sources(alu, lane)
        if alu.op.name in RELATIONS:
            relation, is_signed = RELATIONS[alu.op.name]
            for truth, stated in enumerate([NEGATED[relation], relation]):
                if self._is_stated(sources[0], stated, sources[1], is_signed, block):
                    return make_range(1, truth, truth, truth, truth)
            # Most tests are against a number from outside, which saves a look at the other side.
            for source in sources:
                if not source[0].kind & (ALU | PHI | CONST):
                    outside = self._in_block(source, block)
                    if outside.high - outside.low == outside.mask:
                        return None
        return _result(alu, [self._reread(source, block, 1) for source in sources])

    def _of_selection(self, alu: Alu, lane: int) -> Range:
        block, condition = self._block_of(alu), source_lane(alu, 0, lane)
        arms: list[Range] = []
        for index in range(1, 3):
            arm = source_lane(alu, index, lane)
            facts = [fact for fact in facts_from(condition, index == 1) if fact.subject == arm]
            arms.append(self._narrowed(self._in_block(arm, block), facts, block, False))
        return arms[0].union(arms[1]).tightened()

    def _of_phi(self, phi: Phi, lane: int) -> Range | None:
        owner, edges = phi.join.owner, phi.join.edges
        if isinstance(owner, Loop) and phi.join is owner.head and len(edges) > 1:
            return self._of_counter(phi, lane, edges.index(owner)) if len(edges) == 2 else None
        if not 0 < len(edges) <= _MAX_PHI_SOURCES:
            return None
        found = self._on_edge(phi, 0, lane)
        for index in range(1, len(edges)):
            found = found.union(self._on_edge(phi, index, lane))
        return found.tightened()

    def _on_edge(self, phi: Phi, index: int, lane: int) -> Range:
        join, source = phi.join, lane_origin(phi.srcs[index], lane)
        if isinstance(join.owner, Loop) and join is join.owner.exit:
            return self._defined(source)  # a loop's guard may take this edge whatever its test says
        return self._in_block(source, self._block_of(join.edges[index]))

    # Induction

    def _of_counter(self, phi: Phi, lane: int, entry: int) -> Range | None:
        """Guess a range that holds the first value, and see whether a trip stays in it."""
        counter: Lane = (phi, lane)
        following = lane_origin(phi.srcs[1 - entry], lane)
        update, block = following[0], self._block_of(phi.join.edges[1 - entry])
        sources = _sources(update, following[1]) if isinstance(update, Alu) else []
        is_step = counter in sources and not update.flags & RELAXED_PRECISION
        if not isinstance(update, Alu) or not is_step:
            return self._on_edge(phi, 0, lane).union(self._on_edge(phi, 1, lane)).tightened()
        on_counter, on_update = self._about(counter, block), self._about(following, block)
        is_sum = update.op.name in ("iadd", "isub")
        if is_sum and not on_counter and not on_update:
            return None  # nothing stops it from wrapping
        first = self._on_edge(phi, entry, lane)
        others = [self._in_block(source, block) for source in sources]
        stepped = others[1 - sources.index(counter)].maybe if is_sum else -1
        limits = [self._in_block(fact.other, block) for fact in on_counter + on_update]
        best = make_range(first.size, 0, first.mask)
        for guess in _guesses(first, stepped | -stepped, limits):
            now = self._narrowed(guess, on_counter, block, True)
            ranges = [now if sources[i] == counter else others[i] for i in range(len(sources))]
            after = self._narrowed(_result(update, ranges), on_update, block, True)
            reached = first.union(after)
            if guess.covers(reached) and reached.high - reached.low <= best.high - best.low:
                best = reached.tightened()
                if best.high - best.low < best.mask >> 2:
                    break
        return best

    # Built-ins

    def _builtin_bound(self, load: Intrinsic, lane: int) -> int:
        """A number that what the intrinsic gives is below, or 0."""
        name = SYSTEM_VALUES.get(load.op.name, "")
        if load.op is LOAD_DEREF:
            deref = load.deref()
            parent = deref.parent
            if deref.step == DEREF_ARRAY and parent is not None:
                index = constant_int(deref.srcs[1])
                deref, lane = parent, -1 if index is None else index
            if deref.variable is not None and deref.modes & (SHADER_IN | SYSTEM):
                name = deref.variable.builtin
        if name != _LOCAL_ID and name != _LOCAL_INDEX:
            return 0
        size = self._workgroup
        if size is None:
            size = self._workgroup = _largest_workgroup(self._function)
        if name == _LOCAL_INDEX:
            return size[0] * size[1] * size[2]
        return size[lane] if 0 <= lane < 3 else 0


def _largest_workgroup(function: Function) -> list[int]:
    """The most invocations along each axis that may run the function, or zeros if that is open."""
    shader = function.shader
    if len(shader.entry_points) > _MAX_ENTRY_POINTS:
        return [0, 0, 0]
    entries = [entry for entry in shader.entry_points if entry.function is function]
    is_library = any(each.exported for each in shader.functions)
    if not entries or (
        (is_library or len(entries) < len(shader.entry_points))
        and (function.exported or function in called_functions(shader.functions))
    ):
        entries = [] if is_library else shader.entry_points
    sizes = [entry.workgroup_size for entry in entries]
    if not sizes or not all(len(size) == 3 and min(size) > 0 for size in sizes):
        return [0, 0, 0]
    return [max([size[axis] for size in sizes]) for axis in range(3)]


def _before_decrement(subject: Lane) -> Lane | None:
    """The `n` of `n - 1`."""
    value, lane = subject
    if not isinstance(value, Alu) or value.op.name not in ("iadd", "isub"):
        return None
    step, index = source_lane(value, 1, lane)
    one = 1 if value.op.name == "isub" else (1 << value.type.bit_size) - 1
    is_decrement = isinstance(step, Const) and step.lanes[index] == one
    return source_lane(value, 0, lane) if is_decrement else None


def _has_rule(alu: Alu) -> bool:
    return alu.op.name in BOUNDS or alu.op.name in BITS


def _sources(alu: Alu, lane: int) -> list[Lane]:
    if not _has_rule(alu):
        return []
    return [source_lane(alu, index, lane) for index in range(len(alu.srcs))]


def _result(alu: Alu, sources: list[Range]) -> Range:
    name, size = alu.op.name, alu.type.bit_size
    anything = (0, (1 << size) - 1)
    if name not in MODULAR:
        ports = alu.op.inputs
        sources = [sources[i].read_as(ports[i].kind == "i") for i in range(len(sources))]
    is_undefined = bool(alu.flags & IN_BOUNDS) and sources[-1].high >= size
    if is_undefined or has_decoration(alu.decorations, "SaturatedConversion"):
        return make_range(size, anything[0], anything[1])
    bounds_rule, bits_rule = BOUNDS.get(name), BITS.get(name)
    bounds = None if bounds_rule is None else _by_rule(bounds_rule, sources)
    bits = None if bits_rule is None else _by_rule(bits_rule, sources)
    low, high = anything if bounds is None else bounds
    ones, maybe = anything if bits is None else bits
    return make_range(size, low, high, ones, maybe).tightened()


def _by_rule(rule: Rule, sources: list[Range]) -> Pair | None:
    first = sources[0]
    # Compiled code passes a fixed number of arguments without making a list and a tuple of them.
    return rule(first.size, first, sources[1]) if len(sources) == 2 else rule(first.size, *sources)


def _follows(left: Range, relation: str, right: Range, is_signed: bool) -> bool:
    if relation in (">", "<="):
        left, right, relation = right, left, "<" if relation == ">" else ">="
    name = {"<": "ult", ">=": "uge", "==": "ieq", "!=": "ine"}[relation]
    if name not in MODULAR:
        left, right = left.read_as(is_signed), right.read_as(is_signed)
    bounds = BOUNDS[name](left.size, left, right)
    return bounds is not None and bounds[0] != 0


def _guesses(first: Range, changed: int, limits: list[Range]) -> list[Range]:
    """Ranges that reach from a counter's first value to a limit, or to the end of its type.

    Each also guesses that only the bits in `changed` ever change.
    """
    guesses: list[Range] = []
    for is_signed in (False, True):
        start, least = first.read_as(is_signed), first.least(is_signed)
        ends = [least + first.mask, least + first.mask - 1, least]
        for limit in limits[:2]:
            ends += [limit.read_as(is_signed).high, limit.read_as(is_signed).low]
        for end in dict.fromkeys(ends):
            low, high = min(start.low, end), max(start.high, end)
            guesses.append(
                make_range(first.size, low, high, first.ones & ~changed, first.maybe | changed)
            )
    return guesses
