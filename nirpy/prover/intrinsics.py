"""Intrinsics on terms. Few are known by name: for the rest, the effects in the row decide.

One that could be removed is a function of its operands and of the memory that it may read. Any
other is an event: both programs must reach it in the same order, with the same operands and the
same contents in the memory that it may touch. What it may write is unknown afterwards.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Final

from nirpy.ir import modes, types
from nirpy.ir.instructions import Call, Deref, Instr, Intrinsic
from nirpy.ir.layout import lane_bytes, layout_of
from nirpy.ir.ops import index_table as ix
from nirpy.ir.ops.intrinsics import (
    ATOMIC,
    CAN_ELIMINATE,
    CAN_REORDER,
    CONVERGENT,
    FENCE,
    MAY_EXIT,
    TEXTURE_OP,
    IntrinsicOp,
)
from nirpy.ir.shader import Shader
from nirpy.prover import access
from nirpy.prover.budget import UnprovedError
from nirpy.prover.descriptions import operation
from nirpy.prover.pointers import (
    HANDLES,
    Pointer,
    Several,
    as_lanes,
    choices,
    from_number,
    indexed,
    length,
    part,
)
from nirpy.prover.run import Data, Run
from nirpy.prover.terms import MEMORY, Term
from nirpy.prover.values import flattened, function_of
from nirpy.prover.world import Region, is_non_private


def evaluate(run: Run, instr: Intrinsic, sources: list[Data]) -> Data:
    handler = _HANDLERS.get(instr.op.name)
    if handler is not None:
        return handler(run, instr, sources)
    if instr.op.flags & ATOMIC and instr.op.written_srcs & 1:
        return _atomic(run, instr, sources)
    return by_row(run, instr, instr.op, sources)


# All that is known of indices


def _qualifiers(instr: Intrinsic, qualifiers: int) -> int:
    scope = list(ix.SyncScope).index(ix.MEMORY_SCOPE.of(instr)) * access.SCOPE
    return qualifiers | scope | (access.ORDERED if is_non_private(instr) else 0)


def _fenced_modes(instr: Intrinsic) -> tuple[int, int]:
    """The modes that a barrier or an atomic hands to other invocations, and takes from them."""
    is_atomic, semantics = bool(instr.op.flags & ATOMIC), ix.MEM_SEMANTICS.of(instr)
    is_fence = instr.indices.get(ix.EXECUTION_SCOPE.name) == ix.SyncScope.NONE
    is_stated = is_fence and ix.MEM_SEMANTICS.name in instr.indices
    if not (is_atomic or is_stated) or ix.UNEQUAL_SEMANTICS.of(instr):
        return modes.VISIBLE_MODES, modes.VISIBLE_MODES
    if not semantics & ~ix.Ordering.VOLATILE:
        return 0, 0
    named = ix.MEM_MODES.of(instr) or modes.VISIBLE_MODES
    if is_atomic:
        named |= instr.deref().modes if instr.op.written_srcs & 1 else instr.op.writes
    if named & modes.BUFFER_MODES:
        named |= modes.BUFFER_MODES
    named &= modes.VISIBLE_MODES
    return named, 0 if semantics == ix.Ordering.REL else named


# Memory


def _check_alignment(run: Run, instr: Intrinsic, pointers: list[Data]) -> None:
    """B may take for granted that an access is aligned to the size of its lanes."""
    pointee = instr.srcs[0].type.element
    if instr.align > (lane_bytes(pointee) if run.side and pointee.components else 0):
        for pointer in pointers:
            access.check_alignment(run, pointer, instr.align)


def _load(run: Run, instr: Intrinsic, sources: list[Data]) -> Data:
    _check_alignment(run, instr, sources[:1])
    qualifiers = _qualifiers(instr, instr.access)
    return access.load(run, sources[0], instr.srcs[0].type.element, qualifiers)


def _store(run: Run, instr: Intrinsic, sources: list[Data]) -> None:
    _check_alignment(run, instr, sources[:1])
    type, qualifiers = instr.srcs[0].type.element, _qualifiers(instr, instr.access)
    access.store(run, sources[0], type, sources[1], qualifiers, instr.write_mask)


def _copy(run: Run, instr: Intrinsic, sources: list[Data]) -> None:
    _check_alignment(run, instr, sources)
    target_type, source_type = [src.type.element for src in instr.srcs]
    targets, origins = [_each(run, data) for data in sources]
    read, write = _qualifiers(instr, instr.src_access), _qualifiers(instr, instr.access)
    values = [access.load(run, origin, source_type, read) for origin in origins]
    if len(targets) != len(values):
        raise UnprovedError("a copy has a wildcard on a choice of pointers")
    for target, value in zip(targets, values):
        access.store(run, target, target_type, value, write)


def _each(run: Run, data: Data) -> list[Data]:
    found = choices(run, data)
    if all([condition is run.t.true for condition, _ in found]):
        return [pointer for _, pointer in found]
    if len({condition for condition, _ in found}) < len(found):
        raise UnprovedError("a copy has a wildcard on a choice of pointers")
    return [data]


def _memcpy(run: Run, instr: Intrinsic, sources: list[Data]) -> None:
    (size,) = sources[2]
    if size.op != "const":
        raise UnprovedError("the size of a memcpy is not a constant")
    qualifiers = _qualifiers(instr, instr.access), _qualifiers(instr, instr.src_access)
    if size.data:
        _check_alignment(run, instr, sources[:2])
        access.copy_bytes(run, sources[0], sources[1], size.data, qualifiers)


def _array_length(run: Run, instr: Intrinsic, sources: list[Data]) -> Data:
    pointer, type = _single(sources[0]), instr.srcs[0].type.element
    while type.kind == types.STRUCT:
        last = len(type.members) - 1
        pointer, type = part(run, pointer, type, last), type.part(last)
    return (run.t.resize(length(run, pointer, type), instr.type.bit_size),)


def _single(data: Data) -> Pointer:
    if not isinstance(data, Pointer) or data.is_void or data.element:
        raise UnprovedError("it is not known which variable an operation is given")
    return data


def _atomic(run: Run, instr: Intrinsic, sources: list[Data]) -> Data:
    """The outside sees the operation, and decides both its result and what the place then holds."""
    t, pointer = run.t, _single(sources[0])
    type = instr.type if instr.type.components else instr.srcs[-1].type
    width = lane_bytes(type) * 8 * type.components
    access.check(run, pointer, pointer.site, width, access.ORDERED | access.INDIVISIBLE, "store")
    args = access.identity(run, pointer, pointer.site)
    args.append(t.load(run.get(pointer.region), pointer.site, width))
    for data, src in zip(sources[1:], instr.srcs[1:]):
        args += as_lanes(run, data, src.type)
    released, acquired = _fenced_modes(instr)
    event = run.event(operation(instr, instr.op.name), *args, *_contents(run, released))
    run.write(pointer.region, pointer.site, t.apply("left", width, event))
    _forget(run, event, _regions(run, acquired))
    _synchronize(run, released)
    return _result(run, instr, event)


def _opaque_element(run: Run, instr: Intrinsic, sources: list[Data]) -> Data:
    """The last index is into a value without lanes, and any others into arrays of those."""
    pointer, whole = sources[0], instr.srcs[0].type.element
    arrays = []
    while whole.kind == types.ARRAY:
        arrays.append(whole)
        whole = whole.element
    is_element = whole.kind == types.OPAQUE and len(sources) == len(arrays) + 2
    if not (is_element and instr.type.element.components):
        return by_row(run, instr, instr.op, sources)
    if not isinstance(pointer, Pointer) or pointer.element:
        return by_row(run, instr, instr.op, sources)
    for array, (index,) in zip(arrays, sources[1:]):
        pointer = indexed(run, pointer, array, index)
    made = pointer.at(pointer.site)
    made.element = whole, run.t.resize(sources[-1][0], 32)
    return made


def _lifetime(run: Run, instr: Intrinsic, sources: list[Data]) -> None:
    size = ix.SIZE.of(instr) or layout_of(instr.srcs[0].type.element).size
    if isinstance(sources[0], Pointer) or run.side:
        for _, pointer in choices(run, sources[0]):
            access.end_contents(run, pointer, size)


_HANDLERS: Final[dict[str, Callable[[Run, Intrinsic, list[Data]], Data]]] = {
    "load_deref": _load,
    "store_deref": _store,
    "copy_deref": _copy,
    "memcpy_deref": _memcpy,
    "deref_buffer_array_length": _array_length,
    "deref_into_opaque": _opaque_element,
    "lifetime_start": _lifetime,
    "lifetime_end": _lifetime,
}


# Everything else


def _regions(run: Run, mask: int, spares_restrict: bool = False) -> list[Region]:
    regions = [region for region in run.world.writable if region.modes & mask] if mask else []
    return [region for region in regions if not (spares_restrict and region.is_restrict)]


def _contents(run: Run, mask: int, spares_restrict: bool = False) -> list[Term]:
    return [run.get(region) for region in _regions(run, mask, spares_restrict) if region.is_read]


def _forget(run: Run, event: Term, regions: list[Region]) -> None:
    for number, region in enumerate(regions):
        run.replace(region, run.t.apply(("after", number), MEMORY, event))


def _synchronize(run: Run, released: int) -> None:
    if released:
        run.next_phase()


def synchronizes(shader: Shader) -> bool:
    """Does it hand memory to other invocations anywhere?"""
    return any(
        _fenced_modes(instr)[0]
        if instr.op.flags & (FENCE | ATOMIC)
        else instr.op.reads & instr.op.writes & modes.SHARED
        for function in shader.functions
        for instr in function.actions()
        if isinstance(instr, Intrinsic) and instr.op.name not in _HANDLERS
    )


def _exit(run: Run, name: str, sources: list[Data]) -> None:
    """What follows an operation that may end the invocation is not sure to happen."""
    t, world = run.t, run.world
    if name.removesuffix("_if") in ("discard", "terminate", "demote"):
        condition = t.nonzero(sources[0][0]) if sources else t.true
        run.stop(world.may_write if name.startswith("demote") else world.alive, condition)
    else:
        run.stop(world.alive, t.apply("exits", 1, run.next_phase()))


def _result(run: Run, instr: Instr, event: Term) -> Data:
    is_void = instr.type.kind == types.VOID
    return None if is_void else function_of(run, "answer", instr.type, [event])


def forget_memory(run: Run, name: str) -> None:
    _forget(run, run.event((name,)), run.world.writable)


def finish(run: Run, stage: str, result: list[Term]) -> Term:
    """The last event. Workgroup memory ends with its workgroup, and a geometry shader's outputs
    count only where it emits them."""
    hidden = modes.SHARED | (modes.SHADER_OUT if stage == "geometry" else 0)
    mask = modes.ALL_MODES if stage == "none" else modes.VISIBLE_MODES & ~hidden
    return run.event(("the end",), *result, *_contents(run, mask))


def by_row(
    run: Run, instr: Instr, op: IntrinsicOp, sources: list[Data], callbacks: Sequence[Term] = ()
) -> Data:
    """`callbacks` say what the functions among its operands do."""
    t, name = run.t, operation(instr, op.name)
    reads, writes = op.reads, op.writes
    released = acquired = reads & writes & modes.SHARED  # as for Mesa's older barriers
    if op.flags & FENCE and isinstance(instr, Intrinsic):
        released, acquired = _fenced_modes(instr)
        reads, writes = reads | released, writes | acquired
    if op.flags & MAY_EXIT:
        reads |= modes.VISIBLE_MODES
    operands = _Operands(run, instr, op, sources)
    is_image = bool(op.flags & TEXTURE_OP)  # a restrict buffer is no image
    args = [*operands.args, *callbacks, *_contents(run, reads | writes, is_image)]
    is_volatile = isinstance(instr, Intrinsic) and instr.access & access.UNSTABLE
    is_volatile = is_volatile or (reads & modes.IMAGE and operands.has_unstable_image)
    company = [run.running, *[loop.counter for loop in run.nest]] if op.flags & CONVERGENT else []
    run.companies += company[:1]
    if op.flags & CAN_ELIMINATE and not (writes or is_volatile or op.written_srcs):
        if not op.can_speculate and (reads or is_image or ix.BASE in op.indices):
            fault = t.apply(("faults", name), 1, *operands.args)
            run.avoid(fault, f"run {op.name} where A does not")
        if not op.flags & CAN_REORDER:
            args.append(run.get(run.world.trace))
        if not company:
            return function_of(run, name, instr.type, args)
        data = name, len(company), bool(op.flags & CAN_REORDER)
        joint = t.make("joint", 64, (*company, *args), data)
        return _result(run, instr, joint)
    event = run.event(name, *company, *args)
    _forget(run, event, _regions(run, writes, is_image) + operands.clobbered)
    _synchronize(run, released)
    if op.flags & MAY_EXIT:
        _exit(run, op.name, sources)
    for number, (pointer, type) in enumerate(operands.written):
        access.store(run, pointer, type, function_of(run, ("wrote", number), type, [event]))
    return _result(run, instr, event)


class _Operands:
    """What an operation without a model gets to see, and what it may change through pointers."""

    def __init__(self, run: Run, instr: Instr, op: IntrinsicOp, sources: list[Data]) -> None:
        self.run = run
        self.op = op
        self.args: list[Term] = []
        self.written: list[tuple[Data, types.Type]] = []
        self.clobbered: list[Region] = []
        self.has_unstable_image = False
        order = list(range(len(sources)))
        if isinstance(instr, Intrinsic) and instr.roles:
            order.sort(key=lambda index: "" if instr.operands else instr.roles[index])
        for index in order:
            src, data = instr.srcs[index], sources[index]
            letter = (op.srcs or "")[index : index + 1] or "v"
            if src.type.kind != types.POINTER:
                lanes = flattened(as_lanes(run, data, src.type))
                self.args += lanes
                if src.type.kind == types.TEXTURE and lanes[0].data == access.UNSTABLE_ANSWER:
                    self.has_unstable_image = True
                continue
            if not isinstance(src, Deref) and not isinstance(data, Pointer | Several):
                data = from_number(run, data, src.type.space.modes)
            if any([pointer.access & access.UNSTABLE for _, pointer in choices(run, data)]):
                self.has_unstable_image = True
            is_kept = instr.type.kind == types.POINTER or isinstance(instr, Call)
            self._pointer(data, src.type, letter, is_kept)
        if op.reads & op.writes & modes.PRIVATE_MODES:  # it may have kept an earlier address
            for start in list(run.addresses.values()):
                self._whole(start.region)

    def _pointer(self, data: Data, type: types.Type, letter: str, is_kept: bool) -> None:
        run, op, pointee = self.run, self.op, type.element
        if letter in "rwm":
            if letter != "w":
                self.args += flattened(access.load(run, data, pointee))
            if letter != "r":
                self.written.append((data, pointee))
            if type.space.modes & ~modes.PRIVATE_MODES:
                self.args += access.identity(run, _single(data), data.site)
        elif pointee.kind in HANDLES and not op.writes & type.space.modes & ~modes.IMAGE:
            self.args += access.load(run, data, pointee)
        elif letter == "a" or (op.reads | op.writes) & type.space.modes:
            pointer = _single(data)
            for stray in pointer.strays:
                run.avoid(stray, "index past the end of an array")
            self.args += access.identity(run, pointer, pointer.site)
            if letter != "a":
                self._whole(pointer.region)
            if is_kept and pointer.variable is not None:
                as_lanes(run, data, type)
        else:
            self.args += as_lanes(run, data, type)
            if op.reads & modes.PRIVATE_MODES and isinstance(data, Pointer):
                self._whole(data.region)

    def _whole(self, region: Region) -> None:
        if region.variable is not None:
            self.args.append(self.run.get(region))
            if self.op.writes & region.modes:
                self.clobbered.append(region)
