"""Loads from uniform buffers and push constants, put together from 32-bit words."""

from __future__ import annotations

from typing import Final, final

from nirpy.errors import UnsupportedError
from nirpy.ir import Type, Value
from nirpy.ir.layout import lane_bytes
from nirpy.ir.modes import PUSH_CONST
from nirpy.ir.ops.known import ALU_OPS, MOV
from nirpy.ir.types import FLOAT, INT, POINTER, U32, U64, UINT, resized, vector
from nirpy.passes.raise_buffer_access.views import Site

ROW: Final = vector(UINT, 32, 4)


def raise_word_load(site: Site) -> None:
    type = site.access.type
    if type.bit_size < 8 or site.align < min(lane_bytes(type), 4):
        where = f"at an offset aligned to {site.align} bytes"
        raise UnsupportedError(f"a {type!r} {where} cannot be read from an array of words")
    words = _Words(site, lane_bytes(type) * type.components)
    if type.bit_size == 32:
        site.yield_value(words.vector(0, type.components))
    elif type.bit_size == 64:
        site.yield_value(_wide(site, words, type))
    else:
        site.yield_value(_narrow(site, words, type))


def _wide(site: Site, words: _Words, type: Type) -> Value:
    """The words are packed straight into the type, as a target may have no 64-bit integers."""
    builder, pack = site.builder, ALU_OPS["pack_64_2x32"]
    pairs = [words.vector(8 * index, 2) for index in range(type.components)]
    if type.kind != POINTER:
        return _join(site, [builder.alu(pack, type.element, [pair]) for pair in pairs])
    if 64 not in builder.shader.target.int_sizes:
        return builder.alu(pack, type, [pairs[0]])
    return builder.alu(MOV, type, [builder.alu(pack, U64, [pairs[0]])])


def _narrow(site: Site, words: _Words, type: Type) -> Value:
    """Integers are narrowed last, as a target may be able to do nothing else with them."""
    builder, size = site.builder, lane_bytes(type)
    lanes = [words.low_bits(size * index) for index in range(type.components)]
    if type.base != FLOAT:
        kind = "i" if type.base == INT else "u"
        return builder.alu(ALU_OPS[f"{kind}2{kind}{type.bit_size}"], type, [_join(site, lanes)])
    unpack = ALU_OPS["unpack_32_2x16"]
    halves: list[Value] = [builder.alu(unpack, resized(type, 2), [lane]) for lane in lanes]
    return builder.gather(type, halves, [0] * len(halves))


def _join(site: Site, lanes: list[Value]) -> Value:
    return site.builder.gather(resized(lanes[0].type, len(lanes)), lanes, [0] * len(lanes))


@final
class _Words:
    """Reads the `size` bytes of one access, each word or row once."""

    def __init__(self, site: Site, size: int) -> None:
        self.site = site
        self.size = size
        self.words: dict[int, Value] = {}
        self.rows: dict[int, Value] = {}

    def vector(self, start: int, count: int) -> Value:
        picks = [self._pick(start + 4 * index) for index in range(count)]
        values, lanes = [pick[0] for pick in picks], [pick[1] for pick in picks]
        return self.site.builder.gather(resized(U32, count), values, lanes)

    def low_bits(self, distance: int) -> Value:
        """A word whose lowest byte is the one at `distance`."""
        site, builder = self.site, self.site.builder
        within = site.within(4, distance)
        word = self.vector(distance - max(within, 0), 1)
        if within >= 0:
            return builder.op("ushr", word, site.number(8 * within)) if within else word
        byte = builder.op("iand", site.byte(distance), site.number(3))
        return builder.op("ushr", word, builder.op("ishl", byte, site.number(3)))

    def _pick(self, distance: int) -> tuple[Value, int]:
        """The word that holds the byte at `distance`, as a value and a lane of it."""
        site = self.site
        within = site.within(16, distance)
        if site.binding.mode != PUSH_CONST and within >= 0 and self._wants_row(distance - within):
            start = distance - within
            if start not in self.rows:
                self.rows[start] = site.load(site.element(ROW, distance))
            return self.rows[start], within // 4
        if distance not in self.words:
            self.words[distance] = self._word(distance, within)
        return self.words[distance], 0

    def _wants_row(self, start: int) -> bool:
        """The last row may reach past the buffer, which then need not give any of it."""
        site = self.site
        used = min(start + 16, self.size) - max(start, 0)
        extent = min(site.binding.extents())
        is_inside = extent % 16 == 0 or 0 <= site.constant <= extent - start - 16
        return used == 16 or (used > 4 and is_inside)

    def _word(self, distance: int, within: int) -> Value:
        site = self.site
        if site.binding.mode == PUSH_CONST:
            return site.load(site.element(U32, distance))
        row = site.element(ROW, distance)
        if within >= 0:
            return site.load(site.enter(row, site.number(within // 4)))
        lane = site.builder.op("iand", site.index(4, distance), site.number(3))
        return site.load(site.enter(row, lane))
