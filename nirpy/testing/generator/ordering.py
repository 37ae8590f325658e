"""Statements that order memory or end an invocation."""

from __future__ import annotations

import attrs

from nirpy.ir import INTRINSICS, Value, modes
from nirpy.ir.control import HALT
from nirpy.ir.types import VOID_TYPE
from nirpy.testing.generator import memory, places
from nirpy.testing.generator.draft import Address, Draft, Root
from nirpy.testing.generator.palette import Path
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import value_of, word


def add_barrier(
    draft: Draft, waits: bool = True, semantics: str = "ACQ|REL", orders_buffers: bool = False
) -> None:
    buffers = "global" if draft.program.is_kernel else "ssbo"
    ordered = "shared" if waits else buffers
    if orders_buffers or (waits and draft.choices.chance(0.3)):
        ordered = f"{buffers}|shared" if buffers == "ssbo" else f"shared|{buffers}"
    draft.build.barrier(ordered, "WORKGROUP" if waits else "NONE", semantics)


def barrier(draft: Draft) -> None:
    """A fence, or, where all invocations arrive together, an exchange of shared memory."""
    if draft.depth or not draft.shared_slots:
        add_barrier(draft, False, draft.choices.pick(("ACQ", "REL", "ACQ|REL")))
        return
    # Both slots are written at one path, so that the other invocation overwrites this store.
    path = places.fixed_path(draft, draft.shared_slots[0].deref.pointee)
    for _ in range(2):
        memory.overwrite(draft, _shared_place(draft, path))
        swap_shared_slots(draft)
    observe(draft, memory.load_from(draft, _shared_place(draft, path)))


def _buffers(draft: Draft) -> list[Root]:
    return [r for r in draft.roots if r.writable and r.deref.modes in (modes.SSBO, modes.GLOBAL)]


def ordered_atomic(draft: Draft) -> None:
    """Between accesses to a buffer. It may name no storage class, as llvm-spirv writes it."""
    buffers = _buffers(draft)
    if not buffers:
        return
    place = places.descend(draft, places.start_of(draft, draft.choices.pick(buffers)), 0.1)
    memory.touch(draft, place)
    memory.atomic(draft, draft.choices.pick(("ACQ", "REL", "ACQ|REL")))
    if draft.choices.chance(0.5):
        memory.overwrite(draft, place)
    observe(draft, memory.load_from(draft, place))


def read_before_barrier(draft: Draft) -> None:
    """Copy from the other invocation's part of a buffer, which it overwrites after a barrier.

    That barrier names only shared memory, as GLSL's does. All invocations must arrive here.
    """
    build, invocation = draft.build, draft.invocation
    slices = [root for root in _buffers(draft) if root.deref.srcs[1:] == [invocation]]
    if invocation is None or not slices:
        return
    own = draft.choices.pick(slices)
    neighbour = build.op("ixor", invocation, draft.shader.integer(1))
    assert own.deref.parent is not None
    theirs = attrs.evolve(own, deref=build.deref_array(own.deref.parent, neighbour))
    path = places.fixed_path(draft, own.deref.pointee)
    source, target = (places.follow(draft, places.start_of(draft, r), path) for r in (theirs, own))
    saved = build.deref_var(draft.function.add_local(draft.program.name("v"), source.type.value))
    add_barrier(draft, orders_buffers=True)
    build.copy(saved, source.deref).align = places.promised_alignment(source)
    add_barrier(draft)
    observe(draft, draft.remember(build.load(saved)))
    memory.overwrite(draft, target)
    add_barrier(draft, orders_buffers=True)


def swap_shared_slots(draft: Draft) -> None:
    """Invocation `i` owns element `i` and element `i + 1` in turn, with a barrier between."""
    add_barrier(draft)
    old, new = draft.shared_slots
    draft.shared_slots = [new, old]
    draft.roots = [new if root is old else root for root in draft.roots]
    draft.places = [place for place in draft.places if place.root is not old]


def _shared_place(draft: Draft, path: Path) -> Address:
    return places.follow(draft, places.start_of(draft, draft.shared_slots[0]), path)


def emit_vertex(draft: Draft) -> None:
    """It reads the output and leaves it undefined, so a store follows, often of the same value."""
    for root in draft.roots:
        if root.deref.modes == modes.SHADER_OUT:
            value = value_of(draft, root.deref.pointee)
            if draft.choices.chance(0.7):
                draft.build.store(root.deref, value)
            for _ in range(draft.choices.between(1, 2)):
                draft.build.intrinsic(INTRINSICS["emit_vertex"], VOID_TYPE, [])
                draft.build.store(root.deref, value)


def discard(draft: Draft) -> None:
    """Between two stores to one place, of which only the first is certain."""
    build, integer = draft.build, draft.shader.integer
    visible = [root for root in draft.roots if root.writable and root.deref.modes == modes.SSBO]
    place = places.descend(draft, places.start_of(draft, draft.choices.pick(visible)), 0.1)
    memory.overwrite(draft, place)
    test: Value = build.op("ieq", build.op("iand", word(draft), integer(3)), integer(1))
    name = draft.choices.pick(("discard_if", "demote_if", "terminate_if", "discard", "demote"))
    if not name.endswith("_if"):
        branch = build.open_if(test)
        build.intrinsic(INTRINSICS[name], VOID_TYPE, [])
        if name == "demote":
            build.jump(branch.exit)
        else:
            build.exit(HALT)
        build.move_after(branch)
    else:
        build.intrinsic(INTRINSICS[name], VOID_TYPE, [test])
    memory.overwrite(draft, place)
