"""Finds the one resource or input that a value can be, and names it directly."""

from __future__ import annotations

from nirpy.analysis.constants import is_same_value
from nirpy.analysis.lanes import lane_origin
from nirpy.analysis.offsets import chain_of
from nirpy.ir import Alu, Builder, Deref, Instr, Intrinsic, Phi, Value
from nirpy.ir.clone import Cloner
from nirpy.ir.instructions import DEREF_ARRAY, DEREF_VAR
from nirpy.ir.modes import NON_UNIFORM, READ_ONLY_MODES, SHADER_IN
from nirpy.ir.ops.known import BCSEL, CONSTRUCT, COPY_LOGICAL, EXTRACT, LOAD_DEREF, MOV, SELECT
from nirpy.ir.retyping import inherit_types
from nirpy.ir.types import ARRAY, POINTER, same_structure
from nirpy.ir.values import MODULE_KINDS, UNDEF, constant_int
from nirpy.manager.protocol import Context
from nirpy.passes.legalize_hlsl.obstacles import INTERPOLATIONS
from nirpy.rewrite.control import builder_before
from nirpy.rewrite.values import aggregate_of, forward, part_of


def address_read_by(value: Value) -> Deref | None:
    """Where the value was loaded from, perhaps in another layout, or element by element."""
    while isinstance(value, Alu) and value.op is COPY_LOGICAL:
        value = value.srcs[0]
    if isinstance(value, Alu) and value.op is CONSTRUCT and value.type.kind == ARRAY:
        return _array_read_by(value)
    return value.deref() if isinstance(value, Intrinsic) and value.op is LOAD_DEREF else None


def _array_read_by(construct: Alu) -> Deref | None:
    whole: Deref | None = None
    for index, part in enumerate(construct.srcs):
        element = address_read_by(part)
        if element is None or element.step != DEREF_ARRAY or constant_int(element.srcs[1]) != index:
            return None
        whole = whole or element.parent
        if whole is None or element.parent is None or not _is_same_place(whole, element.parent):
            return None
    return whole if whole is not None and same_structure(whole.pointee, construct.type) else None


def is_fixed(address: Deref) -> bool:
    """Is it a constant part of a variable, which can be named anywhere?"""
    chain = chain_of(address)
    indices = [src for step in chain for src in step.srcs[1:]]
    return chain[0].step == DEREF_VAR and all(index.kind & MODULE_KINDS for index in indices)


def remake(builder: Builder, address: Deref, root: Deref | None = None) -> Deref:
    """The same steps again, from `root` if that is given."""
    cloner, steps = Cloner(builder.function), chain_of(address)
    if root is not None:
        cloner.values[steps.pop(0)] = root
    for step in steps:
        builder.add(cloner.duplicate(step))
    made = cloner.value(address)
    assert isinstance(made, Deref)
    return made


def resolve(instr: Instr, context: Context) -> bool:
    """Take one step to remove a phi or an ALU operation whose result holds resources."""
    builder = builder_before(instr)
    if isinstance(instr, Alu) and instr.op is EXTRACT:
        return _load_part(builder, instr, context)
    if isinstance(instr, Alu) and instr.op is MOV and instr.type.kind == POINTER:
        address = instr.srcs[0]
        if not isinstance(address, Deref) or not context.rewrite("skip a copy", instr):
            return False
        address.flags |= instr.flags & NON_UNIFORM
        instr.replace_with(address)
        inherit_types(builder, address)
        return True
    if not _choices(instr):
        return False
    known = constant_int(instr.srcs[0]) if isinstance(instr, Alu) else None
    if known is not None and context.rewrite("fold a selection", instr):
        forward(builder, instr, instr.srcs[1 if known else 2])
        return True
    if instr.type.is_aggregate:
        return _choose_by_parts(builder, instr, context)
    return _name_sole_choice(builder, instr, context)


def _choices(value: Value) -> list[Value]:
    if isinstance(value, Phi):
        return value.srcs
    if not isinstance(value, Alu) or (value.op is not BCSEL and value.op is not SELECT):
        return []
    return value.srcs[1:]


def _load_part(builder: Builder, extract: Alu, context: Context) -> bool:
    whole = extract.srcs[0]
    address = address_read_by(whole)
    if address is None or address.modes & ~READ_ONLY_MODES:
        return False
    if not context.rewrite("load one resource of several", extract):
        return False
    for index in extract.path:
        address = builder.deref_part(address, index)
    forward(builder, extract, builder.load(address))
    return True


def _choose_by_parts(builder: Builder, choice: Instr, context: Context) -> bool:
    if not context.rewrite("merge an aggregate by parts", choice):
        return False
    type = choice.type
    parts: list[Value] = []
    for index in range(type.part_count):
        part_type = type.part(index).value
        srcs: list[Value] = []
        for number, whole in enumerate(_choices(choice)):
            builder.move_before(choice.join.edges[number] if isinstance(choice, Phi) else choice)
            srcs.append(part_of(builder, whole, (index,)))
        if isinstance(choice, Phi):
            parts.append(choice.join.add_phi(part_type, srcs))
        elif not part_type.components:
            parts.append(builder.alu(SELECT, part_type, [choice.srcs[0], *srcs]))
        else:
            swizzles = [(0,) * part_type.components, (), ()] if part_type.components > 1 else None
            parts.append(builder.alu(BCSEL, part_type, [choice.srcs[0], *srcs], swizzles))
    builder.move_after(choice)
    choice.replace_with(aggregate_of(builder, type, parts))
    return True


def _name_sole_choice(builder: Builder, choice: Instr, context: Context) -> bool:
    """A path on which the resource is not set may as well have the one that the others have."""
    reached: list[Value] = [choice]
    seen = set(reached)
    for value in reached:
        fresh = [each for each in dict.fromkeys(_choices(value)) if each not in seen]
        seen.update(fresh)
        reached.extend(fresh)
    ends = [value for value in reached if not _choices(value)]
    is_pointer = choice.type.kind == POINTER
    addresses: list[Deref] = []
    for end in ends:
        address = end if is_pointer else address_read_by(end)
        if isinstance(address, Deref) and (is_pointer or not address.modes & ~READ_ONLY_MODES):
            addresses.append(address)
        elif end.kind != UNDEF:
            return False
    if not addresses or not all(_is_same_place(addresses[0], other) for other in addresses):
        return False
    # An index that only some paths compute is not at hand where they meet.
    if len(addresses) < len(ends) and not is_fixed(addresses[0]):
        return False
    if not context.rewrite("name the only resource that is possible", choice):
        return False
    builder.move_after(choice)
    made = remake(builder, addresses[0])
    if any(value.flags & NON_UNIFORM for value in reached):
        made.flags |= NON_UNIFORM
    choice.replace_with(made if is_pointer else builder.load(made))
    inherit_types(builder, made)
    return True


def _is_same_place(one: Deref, other: Deref) -> bool:
    steps, others = chain_of(one), chain_of(other)
    if len(steps) != len(others) or steps[0].variable is None:
        return False
    for step, twin in zip(steps, others):
        if (step.step, step.variable, step.member) != (twin.step, twin.variable, twin.member):
            return False
        if len(step.srcs) == 2 and not is_same_value(step.srcs[1], twin.srcs[1]):
            return False
    return True


def interpolate_input(instr: Intrinsic, context: Context) -> bool:
    """Interpolate the inputs that the lanes were read from, and pick the lanes afterwards."""
    origins = [lane_origin(instr.srcs[0], lane) for lane in range(instr.type.components)]
    places = {value: _input_behind(value) for value, _ in origins}
    if None in places.values() or not context.rewrite("interpolate an input", instr):
        return False
    builder = builder_before(instr)
    results: dict[Value, Value] = {}
    for value, place in places.items():
        assert place is not None
        address = place[0]
        for index in place[1]:
            address = builder.deref_part(address, index)
        srcs = [address, *instr.srcs[1:]]
        results[value] = builder.intrinsic(INTERPOLATIONS[instr.op], address.pointee.value, srcs)
    vectors, lanes = [results[value] for value, _ in origins], [lane for _, lane in origins]
    forward(builder, instr, builder.gather(instr.type, vectors, lanes))
    return True


def _input_behind(value: Value) -> tuple[Deref, tuple[int, ...]] | None:
    path: tuple[int, ...] = ()
    while isinstance(value, Alu) and value.op is EXTRACT:
        path, value = value.path + path, value.srcs[0]
    address = address_read_by(value)
    return (address, path) if address is not None and address.modes == SHADER_IN else None
