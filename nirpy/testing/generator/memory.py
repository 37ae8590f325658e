"""Statements that declare, read, write and copy memory."""

from __future__ import annotations

from nirpy.ir import INTRINSICS, Deref, Type, Value, modes, types
from nirpy.ir.instructions import full_mask
from nirpy.ir.layout import layout_of
from nirpy.ir.ops.known import COPY_LOGICAL
from nirpy.ir.types import ARRAY, FLOAT, U32, U64, VECTOR, same_structure
from nirpy.testing.generator import places
from nirpy.testing.generator.frame import ESCAPING, INDEXED, TAME, Frame, Place, Root
from nirpy.testing.generator.palette import ELEMENT, Path, is_gapless
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import constant, index_below, value_of, word

_ATOMICS = "iadd iadd imin umax iand ior ixor xchg".split()


def declare_local(frame: Frame, type: Type | None = None, treatment: int | None = None) -> Root:
    choices, is_kernel = frame.choices, frame.program.is_kernel
    variable = frame.function.add_local(frame.program.name("v"), type or frame.palette.any())
    if treatment is None:
        treatment = choices.pick((TAME, TAME, INDEXED, INDEXED, ESCAPING))
    initialized = choices.chance(0.25 if frame.is_entry else 0.8) and (
        is_gapless(variable.type) or not is_kernel
    )
    is_table = initialized and type is None and choices.chance(0.3)
    layout, deref = layout_of(variable.type), frame.build.deref_var(variable)
    root = Root(deref, layout.size, layout.align, variable, not is_table, is_kernel, treatment)
    if initialized:
        variable.initializer = constant(frame, variable.type)
    else:
        initialize(frame, root)
    frame.roots.append(root)
    return root


def initialize(frame: Frame, root: Root) -> None:
    """Define all of a root, its padding too if casts may read that."""
    choices, build, type = frame.choices, frame.build, root.deref.pointee
    if root.castable and (not is_gapless(type) or choices.chance(0.2)):
        copy = build.memcpy(root.deref, frame.inputs.deref, frame.shader.integer(root.size, U64))
        copy.align = min(root.align, frame.inputs.align)
        return
    start = Place(root, root.deref, 0, 0, root.align)
    sources = _sources(frame, start)
    if sources and choices.chance(0.5):
        other, path = choices.pick(sources)
        source = places.follow(frame, places.start_of(frame, other), path)
        if places.are_apart(start, source, root.size):
            build.copy(root.deref, source.deref).align = places.promised_alignment(start, source)
            return
    _store_parts(frame, start)


def _store_parts(frame: Frame, place: Place) -> None:
    if place.type.is_aggregate and frame.choices.chance(0.6):
        for index in range(place.type.part_count):
            _store_parts(frame, places.step(frame, place, index))
    else:
        store_to(frame, place, value_of(frame, place.type))


def load_from(frame: Frame, place: Place, access: int = 0) -> Value:
    loaded = frame.build.load(place.deref, access)
    loaded.align = places.promised_alignment(place)
    return frame.remember(loaded)


def store_to(frame: Frame, place: Place, value: Value, mask: int = 0, access: int = 0) -> None:
    frame.build.store(place.deref, value, mask, access).align = places.promised_alignment(place)


def overwrite(frame: Frame, place: Place) -> None:
    store_to(frame, place, value_of(frame, place.type), _mask(frame, place))


def load(frame: Frame) -> None:
    value = load_from(frame, places.any_place(frame, False), _access(frame))
    if frame.choices.chance(0.85):
        observe(frame, value)


def store(frame: Frame) -> None:
    place = places.any_place(frame, True)
    store_to(frame, place, value_of(frame, place.type), _mask(frame, place), _access(frame))


def store_again(frame: Frame) -> None:
    """Stores to one place in a row, which cover each other wholly, in part or not at all."""
    place = places.any_place(frame, True)
    for _ in range(frame.choices.between(2, 3)):
        mask = frame.choices.between(1, full_mask(place.type))
        store_to(frame, place, value_of(frame, place.type), mask)
    observe(frame, load_from(frame, place))


def update(frame: Frame) -> None:
    """Load and store back, changed or not, perhaps with another store between."""
    place = places.any_place(frame, True)
    value = load_from(frame, place)
    if frame.choices.chance(0.4):
        store(frame)
    if value.type.bit_size > 1 and frame.choices.chance(0.6):
        value = frame.build.op("iadd", value, frame.shader.integer(1, _unsigned(value.type)))
    store_to(frame, place, value, _mask(frame, place))


def two_names(frame: Frame) -> None:
    """Access one root, write at the same path in another that may be the same, and look again."""
    pairs = [
        (one, other)
        for one in frame.roots[-24:]
        for other in frame.roots[-24:]
        if one is not other and other.writable and one.deref.pointee is other.deref.pointee
        if not places.roots_are_apart(one, other)
    ]
    if not pairs:
        return
    roots = frame.choices.pick(pairs)
    path = places.fixed_path(frame, roots[0].deref.pointee)
    first, second = (places.follow(frame, places.start_of(frame, root), path) for root in roots)
    touch(frame, first)
    overwrite(frame, second)
    observe(frame, load_from(frame, first))


def touch(frame: Frame, place: Place) -> None:
    """Give an optimizer something to know about `place`."""
    if place.root.writable and frame.choices.chance(0.7):
        store_to(frame, place, value_of(frame, place.type))
    else:
        observe(frame, load_from(frame, place))


def copy(frame: Frame) -> None:
    """A typed copy: as one instruction, or as a load and a store."""
    choices, build = frame.choices, frame.build
    target = places.any_place(frame, True, whole=0.6)
    sources = _sources(frame, target)
    if not sources:
        return
    root, path = choices.recent(sources)
    source = places.follow(frame, places.start_of(frame, root), path)
    frame.places.append(source)
    # Without a cast, two objects of one type in one root are the same or apart.
    may_coincide = root is target.root and not target.is_cast
    is_safe = may_coincide or places.are_apart(target, source, layout_of(target.type).size)
    if is_safe and choices.chance(0.7):
        made = build.copy(target.deref, source.deref)
        made.align = places.promised_alignment(target, source)
        made.access, made.src_access = _access(frame), _access(frame)
        frame.places.append(target)
        if source.root.writable and choices.chance(0.3):
            overwrite(frame, places.descend(frame, source, 0.5))
        if choices.chance(0.4):
            observe(frame, load_from(frame, places.descend(frame, target, 0.2)))
        return
    value = load_from(frame, source)
    if not types.compatible(value.type, target.type):
        value = build.alu(COPY_LOGICAL, target.type.value, [value])
    store_to(frame, target, value)


def _sources(frame: Frame, target: Place) -> list[tuple[Root, Path]]:
    return [
        (root, path)
        for root in frame.roots[-24:]
        for path, type in frame.palette.paths(root.deref.pointee)
        if _can_copy(target.type, type)
    ]


def _can_copy(one: Type, other: Type) -> bool:
    if one.kind != other.kind or not same_structure(one, other):
        return False
    if not one.is_aggregate:
        return one.base == other.base
    return all(_can_copy(one.part(i), other.part(i)) for i in range(one.part_count))


def wildcard_copy(frame: Frame) -> None:
    root = places.any_root(frame, True)
    arrays = [entry for entry in frame.palette.paths(root.deref.pointee) if ELEMENT in entry[0]]
    if not arrays:
        return
    path, leaf = frame.choices.pick(arrays)
    lengths = _lengths(root.deref.pointee, path)
    sources = [
        (other, other_path)
        for other in frame.roots[-24:]
        if places.roots_are_apart(root, other)
        for other_path, type in frame.palette.paths(other.deref.pointee)
        if _can_copy(leaf, type) and _lengths(other.deref.pointee, other_path) == lengths
    ]
    other, other_path = frame.choices.pick(sources) if sources else (None, path)
    if other is None:
        if root.deref.modes != modes.FUNCTION_TEMP or root.storage is None:
            return
        other = declare_local(frame, root.deref.pointee)
    wild = frame.choices.between(1, (1 << len(lengths)) - 1)
    target, source = _wildcards(frame, root, path, wild), _wildcards(frame, other, other_path, wild)
    frame.build.copy(target, source).align = int(frame.program.is_kernel)
    frame.places += [places.follow(frame, places.start_of(frame, root), path)]


def _lengths(type: Type, path: Path) -> list[int]:
    lengths = []
    for index in path:
        if index == ELEMENT:
            lengths.append(type.part_count)
        type = type.part(index)
    return lengths


def _wildcards(frame: Frame, root: Root, path: Path, wild: int) -> Deref:
    """Follow `path`, with a wildcard at each element step whose bit is set in `wild`."""
    deref = root.deref
    for index in path:
        if index != ELEMENT:
            deref = frame.build.deref_struct(deref, index)
            continue
        if wild & 1:
            deref = frame.build.deref_wildcard(deref)
        else:
            deref = frame.build.deref_part(deref, frame.choices.below(deref.pointee.part_count))
        wild >>= 1
    return deref


def memcpy(frame: Frame) -> None:
    """Its sides may overlap: all is read before anything is written."""
    choices, build = frame.choices, frame.build
    target = places.any_place(frame, True, whole=0.5)
    source = places.any_place(frame, False, whole=0.5)
    room = min(target.room, source.room)
    typed = [layout_of(place.type).size for place in (target, source)]
    size = min(room, choices.pick([*typed, choices.between(0, room), 4 * choices.between(1, 6)]))
    if choices.chance(0.5):
        target, source = (places.cast(frame, end, types.U8) for end in (target, source))
    length: Value = frame.shader.integer(size, U64)
    if size and choices.chance(0.15):
        length = index_below(frame, min(size + 1, 100))
    build.memcpy(target.deref, source.deref, length).align = min(target.align, source.align)
    frame.places.append(places.start_of(frame, target.root))


def atomic(frame: Frame, semantics: str = "") -> None:
    """On a word that was just accessed, or is about to be. It is relaxed without `semantics`."""
    choices = frame.choices
    words = [
        (root, path)
        for root in frame.roots
        if root.writable and root.deref.modes in (modes.SSBO, modes.GLOBAL, modes.SHARED)
        for path, type in frame.palette.paths(root.deref.pointee)
        if type.kind == VECTOR and type.bit_size == 32 and type.base != FLOAT
    ]
    if not words:
        return
    root, path = choices.pick(words)
    place = places.follow(frame, places.start_of(frame, root), path)
    if place.type.components > 1:
        place = places.step(frame, place, ELEMENT)
    if place.align < 4:
        return
    if choices.chance(0.8):
        touch(frame, place)
    name, operation, srcs = "deref_atomic", choices.pick(_ATOMICS), [place.deref, word(frame)]
    if choices.chance(0.2):
        name, operation = "deref_atomic_swap", "cmpxchg"
        srcs.insert(1, load_from(frame, place))
    made = frame.build.intrinsic(INTRINSICS[name], place.type, srcs)
    scope = "WORKGROUP" if place.deref.modes == modes.SHARED else "DEVICE"
    made.indices = {"atomic_op": operation, "memory_scope": scope}
    if semantics:
        buffers = "global" if frame.program.is_kernel else "ssbo"
        made.indices.update(mem_semantics=semantics, mem_modes=choices.pick(("none", buffers)))
    frame.places += [place, place]
    if choices.chance(0.7):
        # After a demote the result is undefined, so nothing may depend on it.
        observe(frame, made if frame.program.is_fragment else frame.remember(made))
    if choices.chance(0.6):
        observe(frame, load_from(frame, place))


def out_of_range(frame: Frame) -> None:
    """A constant index past the end, in a branch that is never taken."""
    build, integer = frame.build, frame.shader.integer
    place = places.any_place(frame, True, whole=0.7)
    if place.type.kind != ARRAY:
        return
    index = index_below(frame, 2)
    branch = build.add_if(build.op("uge", index, integer(2, index.type)))
    mark = frame.mark()
    build.move_to_end(branch.bodies[0])
    past = build.deref_array(place.deref, integer(place.type.length + frame.choices.below(2)))
    if frame.choices.chance(0.5):
        build.store(past, value_of(frame, past.pointee))
    else:
        observe(frame, build.load(past))
    frame.forget(mark)
    for body in branch.bodies:
        build.move_to_end(body)
        build.jump(branch.exit)
    build.move_after(branch)


def uninitialized(frame: Frame) -> None:
    """Read a local that is only partly written. The undefined lanes go nowhere but out."""
    type = types.resized(U32, frame.choices.between(2, 4))
    build = frame.build
    deref = build.deref_var(frame.function.add_local(frame.program.name("u"), type))
    build.store(deref, value_of(frame, type), frame.choices.between(1, full_mask(type)))
    observe(frame, build.load(deref), accumulate=False)


def _mask(frame: Frame, place: Place) -> int:
    partial = place.type.components > 1 and frame.choices.chance(0.8 if place.type.stride else 0.4)
    return frame.choices.between(1, full_mask(place.type)) if partial else 0


def _access(frame: Frame) -> int:
    return modes.VOLATILE if frame.choices.chance(0.03) else 0


def _unsigned(type: Type) -> Type:
    return types.vector(types.UINT, type.bit_size, type.components)
