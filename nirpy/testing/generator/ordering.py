"""Statements that order memory or end an invocation."""

from __future__ import annotations

import attrs

from nirpy.ir import INTRINSICS, Value, modes
from nirpy.ir.control import HALT
from nirpy.ir.types import VOID_TYPE
from nirpy.testing.generator import memory, places
from nirpy.testing.generator.frame import Frame, Place, Root
from nirpy.testing.generator.palette import Path
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import value_of, word


def add_barrier(
    frame: Frame, waits: bool = True, semantics: str = "ACQ|REL", orders_buffers: bool = False
) -> None:
    buffers = "global" if frame.program.is_kernel else "ssbo"
    ordered = "shared" if waits else buffers
    if orders_buffers or (waits and frame.choices.chance(0.3)):
        ordered = f"{buffers}|shared" if buffers == "ssbo" else f"shared|{buffers}"
    frame.build.intrinsic(INTRINSICS["barrier"], VOID_TYPE, []).indices = {
        "execution_scope": "WORKGROUP" if waits else "NONE",
        "memory_scope": "WORKGROUP" if waits else "DEVICE",
        "mem_semantics": semantics,
        "mem_modes": ordered,
    }


def barrier(frame: Frame) -> None:
    """A fence, or, where all invocations arrive together, an exchange of shared memory."""
    if frame.depth or not frame.shared_slots:
        add_barrier(frame, False, frame.choices.pick(("ACQ", "REL", "ACQ|REL")))
        return
    # Both slots are written at one path, so that the other invocation overwrites this store.
    path = places.fixed_path(frame, frame.shared_slots[0].deref.pointee)
    for _ in range(2):
        memory.overwrite(frame, _shared_place(frame, path))
        swap_shared_slots(frame)
    observe(frame, memory.load_from(frame, _shared_place(frame, path)))


def _buffers(frame: Frame) -> list[Root]:
    return [r for r in frame.roots if r.writable and r.deref.modes in (modes.SSBO, modes.GLOBAL)]


def ordered_atomic(frame: Frame) -> None:
    """Between accesses to a buffer. It may name no storage class, as llvm-spirv writes it."""
    buffers = _buffers(frame)
    if not buffers:
        return
    place = places.descend(frame, places.start_of(frame, frame.choices.pick(buffers)), 0.1)
    memory.touch(frame, place)
    memory.atomic(frame, frame.choices.pick(("ACQ", "REL", "ACQ|REL")))
    if frame.choices.chance(0.5):
        memory.overwrite(frame, place)
    observe(frame, memory.load_from(frame, place))


def read_before_barrier(frame: Frame) -> None:
    """Copy from the other invocation's part of a buffer, which it overwrites after a barrier.

    That barrier names only shared memory, as GLSL's does. All invocations must arrive here.
    """
    build, invocation = frame.build, frame.invocation
    slices = [root for root in _buffers(frame) if root.deref.srcs[1:] == [invocation]]
    if invocation is None or not slices:
        return
    own = frame.choices.pick(slices)
    neighbour = build.op("ixor", invocation, frame.shader.integer(1))
    assert own.deref.parent is not None
    theirs = attrs.evolve(own, deref=build.deref_array(own.deref.parent, neighbour))
    path = places.fixed_path(frame, own.deref.pointee)
    source, target = (places.follow(frame, places.start_of(frame, r), path) for r in (theirs, own))
    saved = build.deref_var(frame.function.add_local(frame.program.name("v"), source.type.value))
    add_barrier(frame, orders_buffers=True)
    build.copy(saved, source.deref).align = places.promised_alignment(source)
    add_barrier(frame)
    observe(frame, frame.remember(build.load(saved)))
    memory.overwrite(frame, target)
    add_barrier(frame, orders_buffers=True)


def swap_shared_slots(frame: Frame) -> None:
    """Invocation `i` owns element `i` and element `i + 1` in turn, with a barrier between."""
    add_barrier(frame)
    old, new = frame.shared_slots
    frame.shared_slots = [new, old]
    frame.roots = [new if root is old else root for root in frame.roots]
    frame.places = [place for place in frame.places if place.root is not old]


def _shared_place(frame: Frame, path: Path) -> Place:
    return places.follow(frame, places.start_of(frame, frame.shared_slots[0]), path)


def emit_vertex(frame: Frame) -> None:
    """It reads the output and leaves it undefined, so a store follows, often of the same value."""
    for root in frame.roots:
        if root.deref.modes == modes.SHADER_OUT:
            value = value_of(frame, root.deref.pointee)
            if frame.choices.chance(0.7):
                frame.build.store(root.deref, value)
            for _ in range(frame.choices.between(1, 2)):
                frame.build.intrinsic(INTRINSICS["emit_vertex"], VOID_TYPE, [])
                frame.build.store(root.deref, value)


def discard(frame: Frame) -> None:
    """Between two stores to one place, of which only the first is certain."""
    build, integer = frame.build, frame.shader.integer
    visible = [root for root in frame.roots if root.writable and root.deref.modes == modes.SSBO]
    place = places.descend(frame, places.start_of(frame, frame.choices.pick(visible)), 0.1)
    memory.overwrite(frame, place)
    test: Value = build.op("ieq", build.op("iand", word(frame), integer(3)), integer(1))
    name = frame.choices.pick(("discard_if", "demote_if", "terminate_if", "discard", "demote"))
    if not name.endswith("_if"):
        branch = build.add_if(test)
        build.move_to_end(branch.bodies[0])
        build.intrinsic(INTRINSICS[name], VOID_TYPE, [])
        if name == "demote":
            build.jump(branch.exit)
        else:
            build.exit(HALT)
        build.move_to_end(branch.bodies[1])
        build.jump(branch.exit)
        build.move_after(branch)
    else:
        build.intrinsic(INTRINSICS[name], VOID_TYPE, [test])
    memory.overwrite(frame, place)
