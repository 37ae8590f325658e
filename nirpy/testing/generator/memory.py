"""Statements that declare, read, write and copy memory."""

from __future__ import annotations

from nirpy.ir import Deref, Type, Value, modes, types
from nirpy.ir.instructions import full_mask
from nirpy.ir.layout import layout_of
from nirpy.ir.ops.known import COPY_LOGICAL
from nirpy.ir.types import ARRAY, FLOAT, U32, U64, VECTOR, same_structure
from nirpy.testing.generator import places
from nirpy.testing.generator.draft import ESCAPING, INDEXED, TAME, Address, Draft, Root
from nirpy.testing.generator.palette import ELEMENT, Path, is_gapless
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import constant, index_below, value_of, word

_ATOMICS = "iadd iadd imin umax iand ior ixor xchg".split()


def declare_local(draft: Draft, type: Type | None = None, treatment: int | None = None) -> Root:
    choices, is_kernel = draft.choices, draft.program.is_kernel
    variable = draft.function.add_local(draft.program.name("v"), type or draft.palette.any())
    if treatment is None:
        treatment = choices.pick((TAME, TAME, INDEXED, INDEXED, ESCAPING))
    initialized = choices.chance(0.25 if draft.is_entry else 0.8) and (
        is_gapless(variable.type) or not is_kernel
    )
    is_table = initialized and type is None and choices.chance(0.3)
    layout, deref = layout_of(variable.type), draft.build.deref_var(variable)
    root = Root(deref, layout.size, layout.align, variable, not is_table, is_kernel, treatment)
    if initialized:
        variable.initializer = constant(draft, variable.type)
    else:
        initialize(draft, root)
    draft.roots.append(root)
    return root


def initialize(draft: Draft, root: Root) -> None:
    """Define all of a root, its padding too if casts may read that."""
    choices, build, type = draft.choices, draft.build, root.deref.pointee
    if root.castable and (not is_gapless(type) or choices.chance(0.2)):
        copy = build.memcpy(root.deref, draft.inputs.deref, draft.shader.integer(root.size, U64))
        copy.align = min(root.align, draft.inputs.align)
        return
    start = Address(root, root.deref, 0, 0, root.align)
    sources = _sources(draft, start)
    if sources and choices.chance(0.5):
        other, path = choices.pick(sources)
        source = places.follow(draft, places.start_of(draft, other), path)
        if places.are_apart(start, source, root.size):
            build.copy(root.deref, source.deref).align = places.promised_alignment(start, source)
            return
    _store_parts(draft, start)


def _store_parts(draft: Draft, place: Address) -> None:
    if place.type.is_aggregate and draft.choices.chance(0.6):
        for index in range(place.type.part_count):
            _store_parts(draft, places.step(draft, place, index))
    else:
        store_to(draft, place, value_of(draft, place.type))


def load_from(draft: Draft, place: Address, access: int = 0) -> Value:
    loaded = draft.build.load(place.deref, access)
    loaded.align = places.promised_alignment(place)
    return draft.remember(loaded)


def store_to(draft: Draft, place: Address, value: Value, mask: int = 0, access: int = 0) -> None:
    draft.build.store(place.deref, value, mask, access).align = places.promised_alignment(place)


def overwrite(draft: Draft, place: Address) -> None:
    store_to(draft, place, value_of(draft, place.type), _mask(draft, place))


def load(draft: Draft) -> None:
    value = load_from(draft, places.any_place(draft, False), _access(draft))
    if draft.choices.chance(0.85):
        observe(draft, value)


def store(draft: Draft) -> None:
    place = places.any_place(draft, True)
    store_to(draft, place, value_of(draft, place.type), _mask(draft, place), _access(draft))


def store_again(draft: Draft) -> None:
    """Stores to one place in a row, which cover each other wholly, in part or not at all."""
    place = places.any_place(draft, True)
    for _ in range(draft.choices.between(2, 3)):
        mask = draft.choices.between(1, full_mask(place.type))
        store_to(draft, place, value_of(draft, place.type), mask)
    observe(draft, load_from(draft, place))


def update(draft: Draft) -> None:
    """Load and store back, changed or not, perhaps with another store between."""
    place = places.any_place(draft, True)
    value = load_from(draft, place)
    if draft.choices.chance(0.4):
        store(draft)
    if value.type.bit_size > 1 and draft.choices.chance(0.6):
        value = draft.build.op("iadd", value, draft.shader.integer(1, _unsigned(value.type)))
    store_to(draft, place, value, _mask(draft, place))


def two_names(draft: Draft) -> None:
    """Access one root, write at the same path in another that may be the same, and look again."""
    pairs = [
        (one, other)
        for one in draft.roots[-24:]
        for other in draft.roots[-24:]
        if one is not other and other.writable and one.deref.pointee is other.deref.pointee
        if not places.roots_are_apart(one, other)
    ]
    if not pairs:
        return
    roots = draft.choices.pick(pairs)
    path = places.fixed_path(draft, roots[0].deref.pointee)
    first, second = (places.follow(draft, places.start_of(draft, root), path) for root in roots)
    touch(draft, first)
    overwrite(draft, second)
    observe(draft, load_from(draft, first))


def touch(draft: Draft, place: Address) -> None:
    """Give an optimizer something to know about `place`."""
    if place.root.writable and draft.choices.chance(0.7):
        store_to(draft, place, value_of(draft, place.type))
    else:
        observe(draft, load_from(draft, place))


def copy(draft: Draft) -> None:
    """A typed copy: as one instruction, or as a load and a store."""
    choices, build = draft.choices, draft.build
    target = places.any_place(draft, True, whole=0.6)
    sources = _sources(draft, target)
    if not sources:
        return
    root, path = choices.recent(sources)
    source = places.follow(draft, places.start_of(draft, root), path)
    draft.places.append(source)
    # Without a cast, two objects of one type in one root are the same or apart.
    may_coincide = root is target.root and not target.is_cast
    is_safe = may_coincide or places.are_apart(target, source, layout_of(target.type).size)
    if is_safe and choices.chance(0.7):
        made = build.copy(target.deref, source.deref)
        made.align = places.promised_alignment(target, source)
        made.access, made.src_access = _access(draft), _access(draft)
        draft.places.append(target)
        if source.root.writable and choices.chance(0.3):
            overwrite(draft, places.descend(draft, source, 0.5))
        if choices.chance(0.4):
            observe(draft, load_from(draft, places.descend(draft, target, 0.2)))
        return
    value = load_from(draft, source)
    if not types.compatible(value.type, target.type):
        value = build.alu(COPY_LOGICAL, target.type.value, [value])
    store_to(draft, target, value)


def _sources(draft: Draft, target: Address) -> list[tuple[Root, Path]]:
    return [
        (root, path)
        for root in draft.roots[-24:]
        for path, type in draft.palette.paths(root.deref.pointee)
        if _can_copy(target.type, type)
    ]


def _can_copy(one: Type, other: Type) -> bool:
    if one.kind != other.kind or not same_structure(one, other):
        return False
    if not one.is_aggregate:
        return one.base == other.base
    return all(_can_copy(one.part(i), other.part(i)) for i in range(one.part_count))


def wildcard_copy(draft: Draft) -> None:
    root = places.any_root(draft, True)
    arrays = [entry for entry in draft.palette.paths(root.deref.pointee) if ELEMENT in entry[0]]
    if not arrays:
        return
    path, leaf = draft.choices.pick(arrays)
    lengths = _lengths(root.deref.pointee, path)
    sources = [
        (other, other_path)
        for other in draft.roots[-24:]
        if places.roots_are_apart(root, other)
        for other_path, type in draft.palette.paths(other.deref.pointee)
        if _can_copy(leaf, type) and _lengths(other.deref.pointee, other_path) == lengths
    ]
    other, other_path = draft.choices.pick(sources) if sources else (None, path)
    if other is None:
        if root.deref.modes != modes.FUNCTION_TEMP or root.storage is None:
            return
        other = declare_local(draft, root.deref.pointee)
    wild = draft.choices.between(1, (1 << len(lengths)) - 1)
    target, source = _wildcards(draft, root, path, wild), _wildcards(draft, other, other_path, wild)
    draft.build.copy(target, source).align = int(draft.program.is_kernel)
    draft.places += [places.follow(draft, places.start_of(draft, root), path)]


def _lengths(type: Type, path: Path) -> list[int]:
    lengths = []
    for index in path:
        if index == ELEMENT:
            lengths.append(type.part_count)
        type = type.part(index)
    return lengths


def _wildcards(draft: Draft, root: Root, path: Path, wild: int) -> Deref:
    """Follow `path`, with a wildcard at each element step whose bit is set in `wild`."""
    deref = root.deref
    for index in path:
        if index != ELEMENT:
            deref = draft.build.deref_struct(deref, index)
            continue
        if wild & 1:
            deref = draft.build.deref_wildcard(deref)
        else:
            deref = draft.build.deref_part(deref, draft.choices.below(deref.pointee.part_count))
        wild >>= 1
    return deref


def memcpy(draft: Draft) -> None:
    """Its sides may overlap: all is read before anything is written."""
    choices, build = draft.choices, draft.build
    target = places.any_place(draft, True, whole=0.5)
    source = places.any_place(draft, False, whole=0.5)
    room = min(target.room, source.room)
    typed = [layout_of(place.type).size for place in (target, source)]
    size = min(room, choices.pick([*typed, choices.between(0, room), 4 * choices.between(1, 6)]))
    if choices.chance(0.5):
        target, source = (places.cast(draft, end, types.U8) for end in (target, source))
    length: Value = draft.shader.integer(size, U64)
    if size and choices.chance(0.15):
        length = index_below(draft, min(size + 1, 100))
    build.memcpy(target.deref, source.deref, length).align = min(target.align, source.align)
    draft.places.append(places.start_of(draft, target.root))


def atomic(draft: Draft, semantics: str = "") -> None:
    """On a word that was just accessed, or is about to be. It is relaxed without `semantics`."""
    choices = draft.choices
    words = [
        (root, path)
        for root in draft.roots
        if root.writable and root.deref.modes in (modes.SSBO, modes.GLOBAL, modes.SHARED)
        for path, type in draft.palette.paths(root.deref.pointee)
        if type.kind == VECTOR and type.bit_size == 32 and type.base != FLOAT
    ]
    if not words:
        return
    root, path = choices.pick(words)
    place = places.follow(draft, places.start_of(draft, root), path)
    if place.type.components > 1:
        place = places.step(draft, place, ELEMENT)
    if place.align < 4:
        return
    if choices.chance(0.8):
        touch(draft, place)
    operation, operands = choices.pick(_ATOMICS), [word(draft)]
    if choices.chance(0.2):
        operation, operands = "cmpxchg", [load_from(draft, place), *operands]
    made = draft.build.atomic(operation, place.deref, operands)
    if semantics:
        buffers = "global" if draft.program.is_kernel else "ssbo"
        made.indices.update(mem_semantics=semantics, mem_modes=choices.pick(("none", buffers)))
    draft.places += [place, place]
    if choices.chance(0.7):
        # After a demote the result is undefined, so nothing may depend on it.
        observe(draft, made if draft.program.is_fragment else draft.remember(made))
    if choices.chance(0.6):
        observe(draft, load_from(draft, place))


def out_of_range(draft: Draft) -> None:
    """A constant index past the end, in a branch that is never taken."""
    build, integer = draft.build, draft.shader.integer
    place = places.any_place(draft, True, whole=0.7)
    if place.type.kind != ARRAY:
        return
    index = index_below(draft, 2)
    branch = build.open_if(build.op("uge", index, integer(2, index.type)))
    mark = draft.mark()
    past = build.deref_array(place.deref, integer(place.type.length + draft.choices.below(2)))
    if draft.choices.chance(0.5):
        build.store(past, value_of(draft, past.pointee))
    else:
        observe(draft, build.load(past))
    draft.forget(mark)
    build.jump(branch.exit)
    build.move_after(branch)


def uninitialized(draft: Draft) -> None:
    """Read a local that is only partly written. The undefined lanes go nowhere but out."""
    type = types.resized(U32, draft.choices.between(2, 4))
    build = draft.build
    deref = build.deref_var(draft.function.add_local(draft.program.name("u"), type))
    build.store(deref, value_of(draft, type), draft.choices.between(1, full_mask(type)))
    observe(draft, build.load(deref), accumulate=False)


def _mask(draft: Draft, place: Address) -> int:
    partial = place.type.components > 1 and draft.choices.chance(0.8 if place.type.stride else 0.4)
    return draft.choices.between(1, full_mask(place.type)) if partial else 0


def _access(draft: Draft) -> int:
    return modes.VOLATILE if draft.choices.chance(0.03) else 0


def _unsigned(type: Type) -> Type:
    return types.vector(types.UINT, type.bit_size, type.components)
