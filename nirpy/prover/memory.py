"""Memory as terms: bytes, under a chain of stores.

An address is a root plus an offset. Two roots in one memory are two bindings or pointers, which
may overlap in any way. A load looks past the stores that surely miss it, and takes its bytes from
those that surely hit it. It stops at any other store, and leaves that question to the solver.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from nirpy.ir.numbers import to_signed
from nirpy.prover.bits import linear
from nirpy.prover.floats import Floats
from nirpy.prover.terms import MEMORY, Term


class Span(NamedTuple):
    """The offsets that an access within its arrays can have: `first` to `last`, `step` apart."""

    first: int
    last: int
    step: int

    def moved(self, distance: int) -> Span:
        return Span(self.first + distance, self.last + distance, self.step)


class Site(NamedTuple):
    root: Term
    offset: Term
    span: Span | None


def site_of(access: Term) -> Site:
    """Of a `load` or a `store`."""
    return Site(access.args[1], access.args[2], access.data)


class Algebra(Floats):
    """All that terms can do."""

    def site(self, root: Term, offset: Term, span: Span | None = None) -> Site:
        return Site(root, offset, None if offset.op == "const" else span)

    def moved(self, site: Site, distance: int) -> Site:
        if not distance:
            return site
        root, offset, span = site
        return Site(root, self.plus(offset, distance), span and span.moved(distance))

    def zeros(self) -> Term:
        return self.make("zeros", MEMORY)

    def store(self, memory: Term, site: Site, value: Term) -> Term:
        root, offset, span = site
        if memory.op == "store":
            below, old_root, old_offset, old = memory.args
            if old_offset is offset and old_root is root and old.width == value.width:
                memory = below
        is_reloaded = value.op == "load" and value.args[2] is offset
        if is_reloaded and self.load(memory, site, value.width) is value:
            return memory
        return self.make("store", MEMORY, (memory, root, offset, value), span)

    def load(self, memory: Term, site: Site, width: int) -> Term:
        root, offset, span = site
        size = width >> 3
        constant, atoms, factors = linear(offset)
        if len(atoms) == 1 and _is_one_of_two_constants(atoms[0]):
            test, *indices = atoms[0].args
            offsets = [self.sum(offset.width, constant, [(n, factors[0])]) for n in indices]
            return self.ite(test, *[self.load(memory, Site(root, n, None), width) for n in offsets])
        while memory.op == "store":
            below, other_root, other_offset, value = memory.args
            if other_root is not root:
                break
            other_size = value.width >> 3
            distance = _distance(other_offset, offset)
            if distance is None:
                if not _are_apart(site, size, site_of(memory), other_size):
                    break
            elif 0 <= distance <= other_size - size:
                return self.slice(value, distance * 8, width)
            elif -size < distance < other_size:
                cut = -distance if distance < 0 else other_size - distance
                rest = self.load(memory, self.moved(site, cut), width - cut * 8)
                return self.concat(self.load(memory, site, cut * 8), rest)
            memory = below
        if memory.op == "ite":
            return self.through((site, width), memory, lambda arm: self.load(arm, site, width))
        if memory.op == "undef":
            return self.undef(width)
        if memory.op == "zeros":
            return self.const(0, width)
        return self.make("load", width, (memory, root, offset), span)

    def slice(self, a: Term, low: int, width: int) -> Term:
        if a.op == "load" and width < a.width and not (low | width) & 7:
            return self.load(a.args[0], self.moved(site_of(a), low >> 3), width)
        return super().slice(a, low, width)

    def _joined(self, low: Term, high: Term) -> Term | None:
        are_loads = low.op == high.op == "load" and low.args[:2] == high.args[:2]
        if are_loads and _distance(low.args[2], high.args[2]) == low.width >> 3:
            return self.make("load", low.width + high.width, low.args, low.data)
        return super()._joined(low, high)


def _is_one_of_two_constants(term: Term) -> bool:
    return term.op == "ite" and term.args[1].op == term.args[2].op == "const"


def _distance(start: Term, end: Term) -> int | None:
    if start is end:
        return 0
    if start.width != end.width:
        return None
    one, other = linear(start), linear(end)
    if one[1] != other[1] or one[2] != other[2]:
        return None
    return to_signed(other[0] - one[0] & (1 << end.width) - 1, end.width)


def _are_apart(one: Site, size: int, other: Site, other_size: int) -> bool:
    a, b = _span(one), _span(other)
    if a is None or b is None:
        return False
    if a.last + size <= b.first or b.last + other_size <= a.first:
        return True
    step = math.gcd(a.step, b.step)  # as for two members of the elements of one array
    return step > 0 and size <= (b.first - a.first) % step <= step - other_size


def _span(site: Site) -> Span | None:
    offset = site.offset
    return Span(offset.data, offset.data, 0) if offset.op == "const" else site.span
