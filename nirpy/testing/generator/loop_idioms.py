"""Loops that repeat work, update one place or copy an array, and the arrays that they leave."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from nirpy.ir import Value, types
from nirpy.ir.builder import CountedLoop
from nirpy.ir.instructions import full_mask
from nirpy.ir.modes import ALL_MODES, BUFFER_MODES, UBO
from nirpy.ir.types import ARRAY, U32
from nirpy.testing.generator import memory, places
from nirpy.testing.generator.control import MAX_DEPTH, branch, early_exit, statements
from nirpy.testing.generator.draft import Address, Draft, Statement
from nirpy.testing.generator.loops import MAX_LOOP_DEPTH, MAX_TRIPS, loop
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import index_below, value_of, word


def _has_room(draft: Draft) -> bool:
    return draft.depth < MAX_DEPTH - 1 and draft.loop_depth < MAX_LOOP_DEPTH


def _number_below(draft: Draft, bound: int) -> Value:
    return draft.build.op("umod", word(draft), draft.shader.integer(bound))


@contextmanager
def _counting(draft: Draft, count: Value) -> Iterator[Value]:
    mark, targets = draft.mark(), draft.targets
    made = CountedLoop(draft.build, count)
    draft.targets = [*targets, made.loop.latch, made.loop.exit]
    draft.depth, draft.loop_depth = draft.depth + 1, draft.loop_depth + 1
    yield made.index
    draft.depth, draft.loop_depth = draft.depth - 1, draft.loop_depth - 1
    draft.targets = targets
    made.close()
    draft.forget(mark)


def _repeat(draft: Draft, action: Statement, count: Value) -> None:
    """A loop in which `action` runs on each trip, on some, or among anything else."""
    choices, weights = draft.choices, draft.program.weights
    draft.program.weights = {**weights, action: 2 * sum(weights.values())}
    if choices.chance(0.25):
        loop(draft)
    else:
        with _counting(draft, count):
            shapes: tuple[list[Statement], ...] = (
                [action],
                [action],
                [branch],
                [action, early_exit],
                [early_exit, action],
            )
            for step in choices.pick(shapes):
                step(draft)
            statements(draft, choices.below(2))
    draft.program.weights = weights


def _any_array(draft: Draft, of_modes: int = ALL_MODES) -> Address | None:
    """An array of several scalars or vectors."""
    arrays = [
        (root, path)
        for root in draft.roots[-24:]
        if root.deref.modes & of_modes
        for path, type in draft.palette.paths(root.deref.pointee)
        if type.kind == ARRAY and type.length > 1 and type.element.components
    ]
    if not arrays or not _has_room(draft):
        return None
    root, path = draft.choices.pick(arrays)
    found = places.follow(draft, places.start_of(draft, root), path)
    return None if places.promised_alignment(found) or found.type.element.stride else found


def last_element_on_each_trip(draft: Draft) -> None:
    """The load is invariant, but lies ahead of its buffer if there is no trip."""
    array, build = _any_array(draft, BUFFER_MODES | UBO), draft.build
    if array is None:
        return
    count = _number_below(draft, 2)
    with _counting(draft, count):
        last = build.op("isub", count, draft.shader.integer(1))
        observe(draft, build.load(build.deref_array(array.deref, last)))


def recurrence(draft: Draft) -> None:
    """Each trip reads the element of a local array that the one before wrote."""
    if not _has_room(draft):
        return
    build, type = draft.build, types.array(U32, MAX_TRIPS + 1)
    variable = draft.function.add_local(draft.program.name("terms"), type)
    variable.initializer = draft.shader.zero(type)
    terms = build.deref_var(variable)
    with _counting(draft, draft.shader.integer(MAX_TRIPS)) as index:
        observe(draft, build.load(build.deref_array(terms, index)))
        following = build.op("iadd", index, draft.shader.integer(1))
        build.store(build.deref_array(terms, following), word(draft))


def invariant_work(draft: Draft) -> None:
    """Each trip loads one place, and divides by what is zero if there is no trip."""
    if not _has_room(draft):
        return
    place, count = places.any_place(draft, False), _number_below(draft, MAX_TRIPS)
    dividend = word(draft)

    def work(draft: Draft) -> None:
        observe(draft, memory.load_from(draft, place))
        if draft.choices.chance(0.3) and place.root.writable:
            memory.overwrite(draft, place)

    if draft.choices.chance(0.5):
        _repeat(draft, work, count)
        return
    with _counting(draft, count) as index:
        build, total = draft.build, draft.build.op("udiv", dividend, count)
        for _ in range(draft.choices.between(2, 5)):
            term = draft.choices.pick((index, index, dividend, count, word(draft)))
            operands = draft.choices.pick(((total, term), (term, total)))
            total = build.op(draft.choices.pick(("iadd", "iadd", "isub", "imul")), *operands)
        observe(draft, total)
        statements(draft, draft.choices.below(2))


def running_total(draft: Draft) -> None:
    """A loop updates one place, which may have been set just ahead of it."""
    if not _has_room(draft):
        return
    count, place = _number_below(draft, MAX_TRIPS), places.any_place(draft, True, 0)

    def add(draft: Draft) -> None:
        value = value_of(draft, place.type)
        if value.type.bit_size > 1 and draft.choices.chance(0.8):
            value = draft.build.op("iadd", memory.load_from(draft, place), value)
        mask = draft.choices.between(1, full_mask(place.type)) if draft.choices.chance(0.3) else 0
        memory.store_to(draft, place, value, mask)
        if place.type.components > 1 and draft.choices.chance(0.3):
            lane = places.step(draft, place, draft.choices.below(place.type.components))
            memory.touch(draft, lane)

    if draft.choices.chance(0.4):
        memory.overwrite(draft, place)
    _repeat(draft, add, count)
    observe(draft, memory.load_from(draft, place))


def array_copied_by_loop(draft: Draft) -> None:
    """A loop copies all or some of an array, whose source may change before the copy is read."""
    choices, build = draft.choices, draft.build
    source = _any_array(draft)
    if source is None:
        return
    is_shifted = source.root.writable and source.type.length > 2 and choices.chance(0.3)
    length = min(source.type.length - is_shifted, MAX_TRIPS)
    type = types.array(source.type.element, length)
    variable = draft.function.add_local(draft.program.name("mine"), type)
    variable.initializer = draft.shader.zero(type)
    mine = build.deref_var(variable)
    is_whole = choices.chance(0.7)
    count = draft.shader.integer(length) if is_whole else _number_below(draft, length + 1)
    with _counting(draft, count) as index:
        if choices.chance(0.15):
            early_exit(draft)
        mirrored = build.op("isub", draft.shader.integer(length - 1), index)
        at = choices.pick((index, index, mirrored))
        if is_shifted:  # it copies what the next trip overwrites
            at = build.op("iadd", index, draft.shader.integer(1))
        loaded = build.load(build.deref_array(source.deref, at))
        build.store(build.deref_array(mine, index), loaded)
        if is_shifted:
            build.store(build.deref_array(source.deref, index), value_of(draft, loaded.type))
    if source.root.writable and choices.chance(0.3):
        memory.overwrite(draft, places.descend(draft, source, 0.2))
    statements(draft, choices.below(2))
    observe(draft, draft.remember(build.load(build.deref_array(mine, index_below(draft, length)))))


def array_of_structs(draft: Draft) -> None:
    """Whole elements are stored at run-time indices, and only some members are read."""
    choices, build, palette = draft.choices, draft.build, draft.palette
    element = palette.struct([U32, palette.any(), palette.struct([palette.vector(), U32])])
    type = types.array(element, 2)
    variable = draft.function.add_local(draft.program.name("records"), type)
    variable.initializer = draft.shader.zero(type)
    records = build.deref_var(variable)
    build.store(build.deref_array(records, index_below(draft, 2)), value_of(draft, element))
    for _ in range(choices.between(1, 2)):
        deref = build.deref_array(records, index_below(draft, 2))
        if choices.chance(0.3):
            observe(draft, build.load(deref))
            continue
        for part in places.fixed_path(draft, element):
            deref = build.deref_part(deref, part)
        if choices.chance(0.3):
            build.store(deref, value_of(draft, deref.pointee))
        observe(draft, draft.remember(build.load(deref)))
