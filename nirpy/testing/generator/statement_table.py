"""The kinds of statement, and how often each is drawn. Two here combine the others."""

from __future__ import annotations

from nirpy.testing.generator import (
    aggregates,
    arithmetic,
    bounds,
    idioms,
    loop_idioms,
    memory,
    operations,
    ordering,
    places,
    pointers,
    rearrangeable,
    specializable,
    textures,
)
from nirpy.testing.generator.calls import any_call
from nirpy.testing.generator.control import (
    assign_register,
    branch,
    choose_values,
    early_exit,
    scope,
    switch,
)
from nirpy.testing.generator.draft import Draft, Program, Statement
from nirpy.testing.generator.loops import far_exit, loop, loop_over_array
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import value_of


def choose_weights(program: Program) -> dict[Statement, float]:
    """Each program leaves some kinds of statement out and overdoes others."""
    weights: dict[Statement, float] = {}
    for action, weight in _WEIGHTS.items():
        if program.stage not in _STAGES.get(action, (program.stage,)):
            weight = 0
        essential = action in (memory.load, memory.store)
        weights[action] = weight * program.choices.pick((1, 2) if essential else (0, 1, 1, 3))
    if program.choices.chance(0.25):  # a small program has few statements, and there are many ops
        weights[operations.integer_operations] = 2 * sum(weights.values())
        weights[operations.float_operations] = 0.4 * weights[operations.integer_operations]
    return weights


def merge_values(draft: Draft) -> None:
    """Set a register, change it under control flow, and look at it."""
    type = draft.palette.any() if draft.choices.chance(0.3) else draft.palette.vector()
    register = draft.new_register(type, value_of(draft, type))
    draft.registers.append(register)
    weights = draft.program.weights
    draft.program.weights = {**weights, assign_register: sum(weights.values())}
    draft.choices.pick((branch, branch, loop, switch, scope))(draft)
    draft.program.weights = weights
    observe(draft, draft.remember(draft.read(register)))


def access_around(draft: Draft) -> None:
    """Access a place, do something that may or may not change it, and read it again."""
    place = places.any_place(draft, False)
    memory.touch(draft, place)
    between = (any_call, any_call, branch, loop, switch, memory.store, memory.copy, memory.atomic)
    draft.choices.pick(between)(draft)
    observe(draft, memory.load_from(draft, place))


_WEIGHTS: dict[Statement, float] = {
    memory.load: 20,
    memory.store: 18,
    memory.store_again: 4,
    memory.update: 4,
    memory.two_names: 3,
    memory.copy: 7,
    memory.wildcard_copy: 2,
    memory.memcpy: 5,
    memory.atomic: 3,
    memory.declare_local: 3,
    memory.out_of_range: 0.5,
    memory.uninitialized: 0.3,
    pointers.escape: 5,
    ordering.barrier: 3,
    ordering.ordered_atomic: 2,
    specializable.copy_array: 2,
    ordering.discard: 6,
    ordering.emit_vertex: 6,
    idioms.lookup_table: 1,
    idioms.struct_with_array: 1,
    idioms.access_by_offset: 3,
    idioms.use_some_lanes: 1,
    textures.sample: 5,
    textures.update_texel: 2,
    idioms.neighbours: 1.5,
    idioms.matrix_column: 2,
    aggregates.reshape: 2,
    aggregates.repack: 1,
    aggregates.matrix_expression: 0.5,
    rearrangeable.matrix_chain: 1,
    rearrangeable.scaled_vector: 1,
    arithmetic.integer_expression: 4,
    arithmetic.float_expression: 1.5,
    arithmetic.lane_expression: 0.7,
    operations.integer_operations: 9,
    operations.float_operations: 2.5,
    bounds.check_near_a_bound: 2,
    bounds.roomy_array: 0.7,
    branch: 6,
    choose_values: 1.5,
    early_exit: 2,
    switch: 1.5,
    scope: 1,
    loop: 4,
    loop_over_array: 1.5,
    loop_idioms.invariant_work: 1.5,
    loop_idioms.last_element_on_each_trip: 1.5,
    loop_idioms.recurrence: 0.5,
    loop_idioms.running_total: 2,
    loop_idioms.array_copied_by_loop: 1.5,
    loop_idioms.array_of_structs: 0.7,
    far_exit: 1,
    assign_register: 1,
    merge_values: 2,
    access_around: 6,
    any_call: 4,
}
_VULKAN = ("compute", "fragment", "geometry")
_STAGES: dict[Statement, tuple[str, ...]] = {
    memory.memcpy: ("kernel",),
    pointers.escape: ("kernel",),
    idioms.neighbours: ("kernel",),
    aggregates.repack: ("kernel",),
    aggregates.matrix_expression: _VULKAN,
    rearrangeable.matrix_chain: _VULKAN,
    ordering.discard: ("fragment",),
    ordering.emit_vertex: ("geometry",),
    idioms.matrix_column: _VULKAN,
    idioms.access_by_offset: _VULKAN,
    specializable.copy_array: _VULKAN,
    textures.sample: _VULKAN,
    textures.update_texel: _VULKAN,
}
