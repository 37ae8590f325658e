"""Where a deref leads, and what must hold for an access through it."""

from __future__ import annotations

import math
from typing import Final, NamedTuple

from nirpy.interp import interface
from nirpy.ir import modes, types
from nirpy.ir.instructions import (
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_STRUCT,
    DEREF_WILDCARD,
    Deref,
    Instr,
)
from nirpy.ir.layout import has_known_bytes, layout_of, pointer_stride
from nirpy.ir.numbers import to_signed
from nirpy.ir.ops.known import is_address_or_handle
from nirpy.ir.types import STRUCT, UNSIZED, Type, without_arrays
from nirpy.ir.values import Const, Variable
from nirpy.prover.bits import linear
from nirpy.prover.budget import UnprovedError
from nirpy.prover.memory import Site, Span
from nirpy.prover.run import Data, Run
from nirpy.prover.terms import Term
from nirpy.prover.values import constant, part_count
from nirpy.prover.world import Region

ROOT_WIDTH: Final = 64
HANDLES: Final = (types.TEXTURE, types.SAMPLER, types.SAMPLED_TEXTURE)
_LONGEST: Final = 1 << 32


class LostOriginError(UnprovedError):
    """The proof may still go through if it takes no argument to be restrict."""


class Pointer:
    """`strays` are the conditions under which an index on the way left its array. If the pointer
    `is_loose`, some step had no such bound, and each access is checked against the memory."""

    def __init__(self, region: Region, site: Site, variable: Variable | None) -> None:
        self.region = region
        self.site = site
        self.variable = variable
        self.access = 0 if variable is None else variable.access
        self.strays: tuple[Term, ...] = ()
        self.is_loose = variable is None
        self.is_void = False  # past the end of a private array, by a constant: it holds nothing
        # Into a value without lanes, such as a cooperative matrix: its type, and the index.
        self.element: tuple[Type, Term] | None = None

    def at(self, site: Site, access: int = 0) -> Pointer:
        made = Pointer(self.region, site, self.variable)
        made.access, made.strays = self.access | access, self.strays
        made.is_loose, made.is_void = self.is_loose, self.is_void
        made.element = self.element
        return made

    def without_element(self) -> Pointer:
        made = self.at(self.site)
        made.element = None
        return made


class Several(NamedTuple):
    """Pointers, each with the condition for it. Below a wildcard, they are all meant."""

    choices: list[tuple[Term, Pointer]]


def choices(run: Run, data: Data) -> list[tuple[Term, Pointer]]:
    return data.choices if isinstance(data, Several) else [(run.t.true, data)]


def start_of(run: Run, variable: Variable, region: Region) -> Pointer:
    t, key = run.t, run.keys.get(variable)
    is_shared = region.variable is None and region.key != key
    root = t.apply(("root", key), ROOT_WIDTH) if is_shared else t.const(0, ROOT_WIDTH)
    # Offsets wrap at a width that no access within its arrays can reach.
    width = 64 if run.world.has_casts else 32
    if not variable.mode & (modes.BLOCK_MODES | modes.UNIFORM):
        width = max(width, layout_of(variable.type).size.bit_length() + 1)
    return Pointer(region, Site(root, t.const(0, width), None), variable)


def part(run: Run, pointer: Pointer, type: Type, index: int) -> Pointer:
    access = type.members[index].access if type.kind == STRUCT else 0
    return pointer.at(run.t.moved(pointer.site, layout_of(type).offset(index)), access)


def follow(run: Run, deref: Deref, sources: list[Data]) -> Data:
    """Take any step but the first."""
    parent, whole = sources[0], deref.srcs[0].type.element
    if deref.step == DEREF_CAST and not isinstance(parent, Pointer | Several):
        return from_number(run, parent, deref.modes)
    if isinstance(parent, Several):
        steps = [(c, follow(run, deref, [p, *sources[1:]])) for c, p in parent.choices]
        return Several([(c, p) for c, step in steps for _, p in choices(run, step)])
    if deref.step == DEREF_STRUCT:
        if whole.is_open:  # two dumps may show different members
            member = whole.members[deref.member]
            run.promise("uses another member of an open struct", (member.name, deref.member))
        return part(run, parent, whole, deref.member)
    if deref.step == DEREF_CAST:
        made = parent.at(parent.site)
        made.is_loose = made.is_loose or (run.world.has_casts and deref.pointee is not whole)
        return made
    if deref.step == DEREF_WILDCARD:
        parts = [part(run, parent, whole, index) for index in range(part_count(whole))]
        return Several([(run.t.true, each) for each in parts])
    index = as_lanes(run, sources[1], deref.srcs[1].type)[0]
    if deref.step == DEREF_PTR_AS_ARRAY:
        return _stepped(run, parent, index, pointer_stride(deref.srcs[0].type), None)
    return _element(run, parent, deref, index)


def _element(run: Run, parent: Pointer, deref: Deref, index: Term) -> Pointer:
    t, world, whole = run.t, run.world, deref.srcs[0].type.element
    variable, step = parent.variable, layout_of(whole).step
    is_fixed = whole.length != UNSIZED and whole.length_spec is None
    count = whole.part_count if is_fixed else _LONGEST
    is_binding = variable is not None and interface.is_block_array(variable)
    is_handles = variable is not None and without_arrays(variable.type).kind in HANDLES
    if variable and (is_binding or is_handles) and index.op != "const":
        what, name = "takes a descriptor's index to be uniform", ("uniform", run.keys.get(variable))
        run.promise(what, name, t.resize(index, 32), is_made=not _is_non_uniform(deref))
    if variable and is_binding and without_arrays(whole) is without_arrays(variable.type):
        root = t.apply("element", ROOT_WIDTH, parent.site.root, t.resize(index, 32))
        made = parent.at(Site(root, parent.site.offset, None))
    elif is_fixed and index.op == "const" and 0 <= to_signed(index.data, index.width) < count:
        return part(run, parent, whole, index.data)
    elif whole.length == UNSIZED and variable is None:
        return _stepped(run, parent, index, step, None)
    elif is_fixed and world.has_casts and has_known_bytes(whole, deref.modes, world.natural_layout):
        # C lets an index leave an inner array, as long as it stays in the variable.
        made = _stepped(run, parent, index, step, None)
        offset = made.site.offset
        own = made.region.variable
        is_past = own and offset.op == "const" and offset.data >= layout_of(own.type).size
        return _void(run, made, deref) if is_past else made
    else:
        made = _stepped(run, parent, index, step, count)
        if is_fixed and index.op == "const" and parent.region.modes & modes.PRIVATE_MODES:
            return _void(run, made, deref)
    made.strays += (_is_outside(run, parent, whole, index),)
    return made


def indexed(run: Run, parent: Pointer, array: Type, index: Term) -> Pointer:
    """A step into an array that is no deref of its own."""
    is_fixed = array.length != UNSIZED and array.length_spec is None
    count = array.part_count if is_fixed else _LONGEST
    made = _stepped(run, parent, index, layout_of(array).step, count)
    made.strays += (_is_outside(run, parent, array, index),)
    return made


def _is_outside(run: Run, parent: Pointer, array: Type, index: Term) -> Term:
    t = run.t
    if array.length_spec is not None and index is t.const(0, index.width):
        return t.false  # no specialization may leave an array empty
    wide = t.resize(index, max(index.width, 32), True)
    return t.negated(t.ult(wide, t.resize(length(run, parent, array), wide.width)))


def _is_non_uniform(deref: Deref) -> bool:
    """Front ends mark the index, or the pointer or handle that comes of it."""
    pending: list[Instr] = [deref]
    while pending:
        instr = pending.pop()
        if instr.flags & modes.NON_UNIFORM:
            return True
        if is_address_or_handle(instr):
            pending += instr.users()
    return bool(deref.srcs[1].flags & modes.NON_UNIFORM)


def _void(run: Run, pointer: Pointer, deref: Deref) -> Pointer:
    """A store through it is dropped, but only if the index is written as a constant."""
    pointer.is_void = True
    run.promise("has a constant index past the end of an array", "void")
    if not isinstance(deref.srcs[1], Const):
        pointer.strays += (run.t.true,)
    return pointer


def length(run: Run, pointer: Pointer, array: Type) -> Term:
    t = run.t
    if array.length_spec is not None:
        return t.resize(constant(run, array.length_spec)[0], 32)
    if array.length != UNSIZED:
        return t.const(min(array.part_count, _LONGEST - 1), 32)
    name = "length", pointer.region.key, layout_of(array).step
    return t.apply(name, 32, pointer.site.root, pointer.site.offset)


def _stepped(run: Run, parent: Pointer, index: Term, step: int, count: int | None) -> Pointer:
    t = run.t
    root, offset, span = parent.site
    if offset.op == "const" and parent.variable is not None:
        span = Span(offset.data, offset.data, 0)
    if span is not None and count is not None:
        span = Span(span.first, span.last + (count - 1) * step, math.gcd(span.step, step))
    else:
        span = None
    moved = t.sum(offset.width, 0, ((offset, 1), (t.resize(index, offset.width, True), step)))
    made = parent.at(t.site(root, moved, span))
    if count is None and moved is not offset:
        made.is_loose = True
        if offset.width < 64 and parent.variable is not None:  # the offset might wrap
            made.strays += (t.apply(("far", step), 1, root, offset, index),)
    return made


# Pointers as numbers


def as_lanes(run: Run, data: Data, type: Type) -> Data:
    """Turn a pointer into its address. Any other value stays as it is."""
    if not isinstance(data, Pointer | Several):
        return data
    if type.components != 1:
        raise UnprovedError("a pointer becomes a vector")
    *others, (_, last) = choices(run, data)
    address = _address(run, last, type.bit_size)
    for condition, pointer in others:
        address = run.t.ite(condition, _address(run, pointer, type.bit_size), address)
    return (address,)


def _address(run: Run, pointer: Pointer, width: int) -> Term:
    t, (root, offset, _), variable = run.t, pointer.site, pointer.variable
    if pointer.is_void or pointer.element:
        raise UnprovedError("a pointer that has no address becomes a number")
    if variable is None:
        return t.resize(offset, width)
    for stray in pointer.strays:
        run.promise("takes the address of another element", "element", stray)
    known = [
        base
        for base, start in run.addresses.items()
        if start.variable is variable and start.site.root is root and base.width == width
    ]
    if not known:
        # Nobody knows where a variable lies, so any way to pair those of A and B is sound.
        name = pointer.region.key, layout_of(variable.type).size
        run.address_names[name] += pointer.region.variable is not None
        known = [t.apply(("address", name, run.address_names[name]), width, root)]
        start = Pointer(pointer.region, Site(root, t.const(0, offset.width), None), variable)
        start.is_loose = True
        run.addresses[known[0]] = start
    return t.add(known[0], t.resize(offset, width))


def from_number(run: Run, lanes: tuple[Term, ...], mode: int) -> Data:
    t, address = run.t, run.t.concat(*lanes)
    if address.op == "ite" and (run.addresses or run.world.targets):
        cases = t.cases(address, t.true).items()
        found = [(condition, _pointer_at(run, case, mode)) for case, condition in cases]
        first = found[0][1].region
        if any([pointer.variable or pointer.region is not first for _, pointer in found]):
            return Several(found)
        return Pointer(first, Site(t.const(0, ROOT_WIDTH), address, None), None)
    return _pointer_at(run, address, mode)


def _pointer_at(run: Run, address: Term, mode: int) -> Pointer:
    t = run.t
    _, atoms, coefficients = linear(address)
    bases = [(atom, n) for atom, n in zip(atoms, coefficients) if atom in run.addresses]
    if len(bases) == 1 and bases[0][1] == 1:
        start: Pointer = run.addresses[bases[0][0]]
        root, zero, _ = start.site
        offset = t.resize(t.sub(address, bases[0][0]), zero.width, True)
        return start.at(Site(root, offset, None))
    site, targets = Site(t.const(0, ROOT_WIDTH), address, None), run.world.targets
    arguments = [(targets[atom], n) for atom, n in zip(atoms, coefficients) if atom in targets]
    if not bases and len(arguments) == 1 and arguments[0][1] == 1:
        return Pointer(arguments[0][0], site, None)
    run.raw_modes |= mode
    return Pointer(run.world.raw(mode), site, None)


def check_raw_pointers(run: Run) -> None:
    """A pointer of unknown origin was taken to miss every variable. That must be so."""
    if any([r.is_restrict and r.modes & run.raw_modes for r in run.world.targets.values()]):
        raise LostOriginError("a pointer may or may not come from a restrict argument")
    for start in run.addresses.values():
        region = start.region
        may_change = region.variable is not None or region.modes & ~modes.READ_ONLY_MODES
        if may_change and start.variable.mode & run.raw_modes:
            raise UnprovedError(f"a pointer may or may not lead to {region.key}")
