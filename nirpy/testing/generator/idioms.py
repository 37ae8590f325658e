"""Statements in the shapes that front ends and lowerings leave, which chance would rarely make."""

from __future__ import annotations

from nirpy.ir import INTRINSICS, Type, Value, modes, types
from nirpy.ir.layout import layout_of
from nirpy.ir.types import MATRIX, U32, VOID_TYPE
from nirpy.testing.generator import memory, places
from nirpy.testing.generator.draft import INDEXED, Address, Draft, Root
from nirpy.testing.generator.palette import ELEMENT
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import constant, index_below, value_of


def lookup_table(draft: Draft) -> None:
    """Locals that are assigned a constant array and then indexed. Some are written later."""
    choices, build = draft.choices, draft.build
    type = types.array(choices.pick((U32, types.resized(U32, 2))), choices.between(2, 5))
    layout, table = layout_of(type), constant(draft, type)
    for _ in range(choices.between(1, 2)):
        variable = draft.function.add_local(draft.program.name("table"), type)
        deref = build.deref_var(variable)
        build.store(deref, table if choices.chance(0.8) else constant(draft, type))
        element = build.deref_array(deref, index_below(draft, type.length))
        observe(draft, draft.remember(build.load(element)))
        writable, castable = choices.chance(0.3), draft.program.is_kernel
        draft.roots.append(Root(deref, layout.size, layout.align, variable, writable, castable))


def struct_with_array(draft: Draft) -> None:
    """A local of which one member is indexed at run time, and the other could be a value."""
    array = types.array(U32, draft.choices.between(2, 4))
    root = memory.declare_local(
        draft, draft.palette.struct([array, draft.palette.vector()]), INDEXED
    )
    members = [draft.build.deref_struct(root.deref, index) for index in range(2)]
    element = draft.build.deref_array(members[0], index_below(draft, array.length))
    draft.build.store(element, value_of(draft, U32))
    for member in members:
        observe(draft, draft.remember(draft.build.load(member)))


def neighbours(draft: Draft) -> None:
    """Runs of accesses to neighbouring elements of an array that must stay in memory."""
    choices, build = draft.choices, draft.build
    lane = types.vector(types.UINT, choices.pick(draft.palette.bit_sizes), choices.pick((1, 1, 2)))
    root = memory.declare_local(draft, types.array(lane, 6), INDEXED)
    start = places.start_of(draft, root)
    for _ in range(choices.between(1, 2)):
        first, is_store = choices.below(4), choices.chance(0.5) and root.writable
        run = [first, first + 1, first + choices.pick((2, 2, 1, 0))]
        elements = [places.step(draft, start, index) for index in run]
        if is_store:
            for element in elements:
                memory.overwrite(draft, element)
        else:
            for value in [memory.load_from(draft, element) for element in elements]:
                observe(draft, value)
    observe(draft, build.load(build.deref_array(root.deref, index_below(draft, 6))))


def matrix_column(draft: Draft) -> None:
    """Write some lanes of a column of a matrix in a buffer, where they may lie far apart."""
    matrices = [
        (root, path)
        for root in draft.roots
        if root.writable and root.deref.modes == modes.SSBO
        for path, type in draft.palette.paths(root.deref.pointee)
        if type.kind == MATRIX
    ]
    if matrices:
        root, path = draft.choices.pick(matrices)
        column = places.follow(draft, places.start_of(draft, root), (*path, ELEMENT))
        draft.places.append(column)
        memory.overwrite(draft, column)


def access_by_offset(draft: Draft) -> None:
    """Reach part of a storage buffer both by a deref and by its byte offset."""
    choices = draft.choices
    roots = [root for root in draft.roots if root.deref.modes == modes.SSBO and root.deref.variable]
    if not roots:
        return
    root = choices.pick(roots)
    path = places.fixed_path(draft, root.deref.pointee)
    place = places.follow(draft, places.start_of(draft, root), path)
    if place.type.bit_size != 32 or place.type.stride:
        return
    memory.touch(draft, place)
    if choices.chance(0.5):
        observe(draft, draft.remember(_at_offset(draft, "load_ssbo", place, place.type, [])))
    else:
        _at_offset(draft, "store_ssbo", place, VOID_TYPE, [value_of(draft, place.type)])
    choices.pick((memory.overwrite, memory.touch, _look))(draft, place)


def _look(draft: Draft, place: Address) -> None:
    observe(draft, memory.load_from(draft, place))


def _at_offset(draft: Draft, name: str, place: Address, type: Type, stored: list[Value]) -> Value:
    build, integer, buffer = draft.build, draft.shader.integer, place.root.deref.variable
    assert buffer is not None
    block = build.intrinsic(INTRINSICS["vulkan_resource_index"], U32, [integer(0)])
    block.indices = {"desc_set": 0, "binding": buffer.binding, "desc_type": "SSBO"}
    made = build.intrinsic(INTRINSICS[name], type, [*stored, block, integer(place.low)])
    made.access, made.indices = buffer.access, {"align_mul": 16, "align_offset": place.low % 16}
    if stored:
        made.write_mask = draft.choices.between(1, (1 << place.type.components) - 1)
    return made


def use_some_lanes(draft: Draft) -> None:
    """Compute on whole vectors, and look at just some lanes of the result."""
    choices, build = draft.choices, draft.build
    type = types.resized(U32, choices.between(2, 4))
    value = value_of(draft, type)
    for _ in range(choices.between(1, 3)):
        if choices.chance(0.5):
            value = build.op(choices.pick(("iadd", "ixor", "umax")), value, value_of(draft, type))
        else:
            parts = [choices.pick((value, value_of(draft, type))) for _ in range(type.components)]
            value = build.gather(type, parts, [choices.below(type.components) for _ in parts])
    lanes = tuple(choices.below(type.components) for _ in range(choices.between(1, 2)))
    observe(draft, draft.remember(build.swizzle(value, lanes)))
