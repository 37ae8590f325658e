"""Variables, and typed loads and stores. They touch lanes only, so padding stays as it is."""

from __future__ import annotations

from typing import Final

from nirpy.ir import modes, types
from nirpy.ir.layout import lane_bytes, layout_of
from nirpy.ir.types import Type
from nirpy.ir.values import Const, Declaration, Variable
from nirpy.prover.budget import UnprovedError
from nirpy.prover.descriptions import described
from nirpy.prover.memory import Site
from nirpy.prover.pointers import Pointer, Several, as_lanes, choices, part, start_of
from nirpy.prover.run import RACE, Data, Run
from nirpy.prover.terms import MEMORY, Term
from nirpy.prover.values import constant, function_of, is_elastic, lane_width, part_count
from nirpy.prover.world import RESTRICT_POINTER, Region, is_own

# Beside the access qualifiers.
INDIVISIBLE: Final = 1 << 15  # it is an atomic
ORDERED: Final = 1 << 16  # barriers order it, in Vulkan's memory model
SCOPE: Final = 1 << 17  # times the number of the scope of a coherent access
UNSTABLE: Final = modes.VOLATILE | modes.COHERENT
UNSTABLE_ANSWER: Final = "loaded"  # names what a volatile or coherent load gives
# The inputs that change while an invocation runs, each with the stage in which it does.
_CHANGING_INPUTS: Final = {
    **dict.fromkeys(["HelperInvocation", "gl_HelperInvocation"], "fragment"),
    **dict.fromkeys(["RayTmaxKHR", "RayTmaxNV"], "intersection"),
}
_CONTESTED_MODES: Final = modes.BUFFER_MODES | modes.SHARED | modes.TASK_PAYLOAD
_MAX_CELLS: Final = 64


def variable_pointer(run: Run, variable: Variable) -> Pointer:
    found: Pointer | None = run.pointers.get(variable)
    if found is not None:
        return found
    if is_own(variable):
        region = Region(f"private {variable.name}", variable.mode, run.t.undef(MEMORY))
        region.variable = variable
    else:
        region = run.world.regions[run.world.key_of_region(variable, run.keys[variable])]
    found = run.pointers[variable] = start_of(run, variable, region)
    stage = _CHANGING_INPUTS.get(variable.builtin)
    if (stage and run.stage in (stage, "none")) or variable.mode == modes.OTHER:
        found.access |= modes.COHERENT
    if region.variable is not None and variable.initializer is not None:
        region.initial = initialized(run, variable, found)
    return found


def initialized(run: Run, variable: Variable, start: Pointer) -> Term:
    """The memory with the variable's initializer in it."""
    t, value, memory = run.t, variable.initializer, start.region.initial
    if variable.inexact_initializer:
        return t.apply(("initializer", variable.name, described(value)), MEMORY)
    if not isinstance(value, Const | Declaration):
        return memory
    is_zero = isinstance(value, Const) and not value.lanes and not value.parts
    if is_zero and layout_of(variable.type).leaves > _MAX_CELLS:
        return t.zeros()
    pending = [(start, variable.type, constant(run, value))]
    while pending:
        pointer, type, data = pending.pop()
        if is_elastic(type):
            raise UnprovedError("an array whose length is not fixed has an initializer")
        if type.is_aggregate:
            parts = [(part(run, pointer, type, n), type.part(n), x) for n, x in enumerate(data)]
            pending += reversed(parts)
            continue
        for index, lane in enumerate(data):
            site = t.moved(pointer.site, index * layout_of(type).step)
            memory = t.store(memory, site, t.resize(lane, _stored_width(type)))
    return memory


def _stored_width(type: Type) -> int:
    return lane_bytes(type) * 8 or lane_width(type)


def select(run: Run, condition: Term, then: Data, otherwise: Data) -> Data:
    """Choose between two values that hold no pointer."""
    if then is otherwise:
        return then
    if isinstance(then, Term):
        return run.t.ite(condition, then, otherwise)
    return tuple([select(run, condition, one, other) for one, other in zip(then, otherwise)])


def load(run: Run, source: Data, type: Type, access: int = 0) -> Data:
    if isinstance(source, Pointer):
        return _load(run, source, type, access)
    result = None
    for condition, pointer in choices(run, source):
        guard, before = _narrow(run, condition)
        value = _load(run, pointer, type, access)
        _widen(run, condition, guard, before)
        result = value if result is None else select(run, condition, value, result)
    return result


def store(run: Run, target: Data, type: Type, data: Data, access: int = 0, mask: int = -1) -> None:
    if isinstance(target, Pointer):
        variable = target.region.variable
        if type.is_aggregate and variable is not None and variable.type is type:
            _forget(run, target, type)
        _store(run, target, type, data, access, mask)
        return
    for condition, pointer in choices(run, target):
        guard, before = _narrow(run, condition)
        _store(run, pointer, type, data, access, mask)
        _widen(run, condition, guard, before)


def _forget(run: Run, pointer: Pointer, type: Type) -> None:
    """A store of a whole variable leaves nothing of what it held."""
    layout, offset = layout_of(type), pointer.site.offset
    is_covered = not run.world.has_casts or (layout.is_dense and layout.extent == layout.size)
    if is_covered and offset.op == "const" and not offset.data and not pointer.is_void:
        run.state[pointer.region] = run.t.undef(MEMORY)
        if layout.leaves > _MAX_CELLS:
            run.written[pointer.region] = None


def _narrow(run: Run, condition: Term) -> tuple[Term, dict[Region, Term]]:
    guard, run.guard = run.guard, run.t.both(run.guard, condition)
    return guard, dict(run.state)


def _widen(run: Run, condition: Term, guard: Term, before: dict[Region, Term]) -> None:
    run.guard = guard
    for region, contents in run.state.items():
        run.state[region] = run.t.ite(condition, contents, before.get(region) or region.initial)


def _load(run: Run, pointer: Pointer, type: Type, access: int) -> Data:
    if pointer.element is not None:
        whole, position = pointer.element
        (handle,) = _load(run, pointer.without_element(), whole, access)
        return function_of(run, ("element", described(whole)), type, [handle, position])
    if is_elastic(type):
        return (run.get(_whole_variable(run, pointer, type, access)),)
    if type.is_aggregate:
        parts = range(part_count(type))
        return tuple([_load(run, part(run, pointer, type, n), type.part(n), access) for n in parts])
    t, width, step = run.t, _stored_width(type), layout_of(type).step
    access |= pointer.access
    lanes = []
    for index in range(type.components or 1):
        if pointer.is_void:
            lanes.append(t.undef(width))
            continue
        site = t.moved(pointer.site, index * step)
        check(run, pointer, site, width, access, "load")
        lane = t.load(run.get(pointer.region), site, width)
        if access & UNSTABLE and _is_watched(run, pointer):
            event = run.event(_watched("load", access), *identity(run, pointer, site), lane)
            lane = t.apply(UNSTABLE_ANSWER, width, event)
        lanes.append(lane)
    if type.bit_size != 1:
        return tuple(lanes)
    tests = tuple(map(t.nonzero, lanes))
    run.tested(tests, lanes)
    return tests


def _store(run: Run, pointer: Pointer, type: Type, data: Data, access: int, mask: int) -> None:
    if pointer.element is not None:
        (whole, position), holder = pointer.element, pointer.without_element()
        operands = [*_load(run, holder, whole, access), position, *data]
        changed = function_of(run, ("with an element", described(whole)), whole, operands)
        _store(run, holder, whole, changed, access, -1)
        return
    if is_elastic(type):
        run.replace(_whole_variable(run, pointer, type, access), data[0])
        return
    if type.is_aggregate:
        for index, value in enumerate(data):
            _store(run, part(run, pointer, type, index), type.part(index), value, access, -1)
        return
    t, width, step = run.t, _stored_width(type), layout_of(type).step
    access |= pointer.access
    is_bool = type.bit_size == 1 and pointer.region.variable is not None
    for stray in pointer.strays if pointer.is_void else ():
        run.avoid(stray, "index past the end of an array")
    if pointer.variable is not None and RESTRICT_POINTER in pointer.variable.decorations:
        run.promise("takes a pointer to be restrict", "restrict", *as_lanes(run, data, type))
    for index, lane in enumerate(as_lanes(run, data, type)):
        if mask >> index & 1 and not pointer.is_void:
            site = t.moved(pointer.site, index * step)
            check(run, pointer, site, width, access, "store")
            lane = t.resize(lane, width)
            run.write(pointer.region, site, lane, is_bool)
            if access & UNSTABLE and _is_watched(run, pointer):
                run.event(_watched("store", access), *identity(run, pointer, site), lane)


def _whole_variable(run: Run, pointer: Pointer, type: Type, access: int) -> Region:
    variable = pointer.region.variable
    is_plain = not (access | pointer.access | layout_of(type).access) & UNSTABLE
    if variable is None or variable.type is not type or run.world.has_casts or not is_plain:
        raise UnprovedError("an array whose length is not fixed is used whole")
    return pointer.region


def _watched(kind: str, access: int) -> tuple[str, int, int]:
    return f"a volatile or coherent {kind}", access & UNSTABLE, access // SCOPE


def _is_watched(run: Run, pointer: Pointer) -> bool:
    return run.world.private_volatile or not pointer.region.modes & modes.PRIVATE_MODES


def identity(run: Run, pointer: Pointer, site: Site) -> list[Term]:
    """Terms that say which bytes these are. Others cannot tell private variables apart."""
    region = pointer.region
    name = "private" if region.variable is not None else region.key
    return [run.t.apply(("region", name), 8), site.root, site.offset]


def check(run: Run, pointer: Pointer, site: Site, width: int, access: int, kind: str) -> None:
    """Record what must hold for this access to be defined."""
    t, region, variable = run.t, pointer.region, pointer.variable
    is_shared, guard = region.modes & modes.VISIBLE_MODES, run.running
    if kind == "store" and is_shared:
        guard = t.both(guard, run.get(run.world.may_write))
    for stray in pointer.strays:
        run.avoid(stray, "index past the end of an array", guard)
    if run.world.orders_some_accesses and is_shared and not access & (ORDERED | UNSTABLE):
        what = f"has a {kind} that barriers do not order"
        run.promise(what, kind, *identity(run, pointer, site), run.get(run.world.phase))
    # The others are events, which B must share. They do not make the bytes this invocation's own.
    if not access & (INDIVISIBLE | UNSTABLE):
        _check_races(run, region, site, width, kind, guard)
    if not pointer.is_loose:
        return
    layout = None if variable is None else layout_of(variable.type)
    if layout is not None and layout.is_whole and not region.modes & modes.BLOCK_MODES:
        room = t.const(max(layout.size - (width >> 3) + 1, 0), site.offset.width)
        run.avoid(t.negated(t.ult(site.offset, room)), "reach outside a variable", guard)
        return
    for byte in range(width >> 3):
        unmapped = t.apply(("unmapped", region.key), 1, site.root, t.plus(site.offset, byte))
        run.avoid(unmapped, f"{kind} at an address that A does not touch", guard)


def check_alignment(run: Run, target: Data, alignment: int) -> None:
    """A driver may drop the low bits of an address that is said to be aligned."""
    t = run.t
    for condition, pointer in choices(run, target) if alignment > 1 else ():
        if pointer.variable is None:
            address = pointer.site.offset
            rounded = t.and_(address, t.const(-alignment, address.width))
            is_off = t.negated(t.eq(address, rounded))
            run.avoid(is_off, "state a false alignment", t.both(run.running, condition))


def _check_races(run: Run, region: Region, site: Site, width: int, kind: str, guard: Term) -> None:
    """Any bytes that A does not write in this phase may belong to another invocation, so B may not
    write them, even with the value that they hold. Where invocations synchronize, that goes for
    reading too, even if the value is not used."""
    shares_outputs = run.stage in ("tess_ctrl", "mesh")
    if not region.modes & (_CONTESTED_MODES | modes.SHADER_OUT * shares_outputs):
        return
    t, unit = run.t, 8 if run.world.has_casts else width
    for use in ["write"] * (kind == "store") + ["read"] * run.checks_reads:
        for start in range(0, width, unit):
            where = site.root, t.plus(site.offset, start >> 3), run.get(run.world.phase)
            race = t.apply((RACE, use, region.key, unit), 1, *where)
            run.avoid(race, f"{use} memory that A leaves to other invocations", guard)


def end_contents(run: Run, pointer: Pointer, size: int) -> None:
    """At either end of its lifetime, memory is undefined. Where only a part of a variable is meant,
    A keeps all of it and B none."""
    variable, offset = pointer.region.variable, pointer.site.offset
    if variable is None:
        return
    if run.side:
        run.replace(pointer.region, run.t.undef(MEMORY))
    elif offset.op == "const" and not offset.data and size >= layout_of(variable.type).size:
        run.state[pointer.region] = run.t.undef(MEMORY)


def copy_bytes(run: Run, target: Data, source: Data, count: int, access: tuple[int, int]) -> None:
    """All bytes are read before the first is written."""
    unit = types.U8 if count & 3 else types.U32
    whole = types.array(unit, count // lane_bytes(unit), lane_bytes(unit))
    data = load(run, _loosened(run, source), whole, access[1])
    store(run, _loosened(run, target), whole, data, access[0])


def _loosened(run: Run, data: Data) -> Several:
    copies = [(condition, pointer.at(pointer.site)) for condition, pointer in choices(run, data)]
    for _, pointer in copies:
        pointer.is_loose = True
    return Several(copies)
