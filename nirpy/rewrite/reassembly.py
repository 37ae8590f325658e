"""Rebuilds a value of any type from the pieces of other values that cover its bytes.

The result has the components and bit size that were asked for by construction, whatever was
stored: this is what makes forwarding across casts sound. `plan_value` decides without touching the
IR, and `build_value` cannot fail.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.offsets import parts_at
from nirpy.ir import Builder, Target, Type, Value
from nirpy.ir.layout import lane_bytes, layout_of
from nirpy.ir.types import UINT, VECTOR_WIDTHS, compatible, resized, vector
from nirpy.ir.values import UNDEF
from nirpy.rewrite.values import aggregate_of, part_of

ALL_LANES: Final = -1
MAX_LEAVES: Final = 4096  # of an aggregate built from its parts, each of which takes an operand
MAX_SPARE_PARTS: Final = 16  # of such an aggregate, beyond one for each piece


@final
class Piece:
    """Bytes `start` to `end` of memory hold those of a value laid out as `type` at `origin`."""

    def __init__(self, start: int, end: int, type: Type, origin: int, value: Value | None) -> None:
        self.start = start
        self.end = end
        self.type = type
        self.origin = origin
        self.value = value  # needed only by `build_value`


@final
class Chunk:
    """`size` bytes from byte `skip` of one lane of the vector at `path` in a piece."""

    def __init__(
        self, piece: Piece, path: tuple[int, ...], leaf: Type, lane: int, skip: int, size: int
    ) -> None:
        self.piece = piece
        self.path = path
        self.leaf = leaf
        self.lane = lane
        self.skip = skip
        self.size = size


@final
class Plan:
    """One of three ways to a value: a part of one piece; its own parts; or chunks for each lane."""

    def __init__(self, type: Type) -> None:
        self.type = type
        self.piece: Piece | None = None
        self.path: tuple[int, ...] = ()
        self.parts: list[Plan] = []
        self.lanes: list[list[Chunk]] = []  # an empty list is a lane that nobody reads
        self.unit = 0  # the largest size that cuts no chunk


def plan_value(
    target: Target, type: Type, offset: int, pieces: list[Piece], lanes: int = ALL_LANES
) -> Plan | None:
    """How to make the `type` at `offset` from sorted, disjoint `pieces`, if they cover `lanes`."""
    if not pieces:
        return None
    made = Plan(type)
    layout = layout_of(type)
    piece = _piece_at(pieces, offset)
    if piece is not None and offset + layout.extent <= piece.end:
        path = _path_to(piece.type, offset - piece.origin, type)
        if path is not None and (not path or _can_take_apart(target, piece.type)):
            made.piece, made.path = piece, path
            return made
    if type.is_aggregate:
        if not layout.is_whole or layout.leaves > MAX_LEAVES or not _can_take_apart(target, type):
            return None
        if type.part_count > len(pieces) + MAX_SPARE_PARTS:
            return None
        for index in range(type.part_count):
            part = plan_value(target, type.part(index), offset + layout.offset(index), pieces)
            if part is None:
                return None
            made.parts.append(part)
        return made
    if not type.components or not target.computes_with(type):
        return None
    made.unit = size = lane_bytes(type)
    for lane in range(type.components):
        chunks = _chunks(target, made, pieces, offset + lane * layout.step, size)
        if not chunks and lanes >> lane & 1:
            return None
        made.lanes.append(chunks)
    if not any(len(chunks) > 0 for chunks in made.lanes):
        return None
    return made if made.unit == size or made.unit * 8 in target.int_sizes else None


def _can_take_apart(target: Target, type: Type) -> bool:
    """Handles may be members, though they may not be merged."""
    if type.components:
        return target.computes_with(type)
    leaves = layout_of(type).leaf_types
    return all(not leaf.components or target.computes_with(leaf) for leaf in leaves)


def _piece_at(pieces: list[Piece], offset: int) -> Piece | None:
    low, high = 0, len(pieces)
    while low < high:
        middle = (low + high) >> 1
        piece = pieces[middle]
        if piece.end <= offset:
            low = middle + 1
        elif piece.start > offset:
            high = middle
        else:
            return piece
    return None


def _path_to(outer: Type, offset: int, wanted: Type) -> tuple[int, ...] | None:
    """The path to a part at `offset` that is laid out exactly as `wanted`."""
    if offset == 0 and outer is wanted:
        return ()
    for part, inner, path in parts_at(outer, offset):
        if inner == 0 and _is_laid_out_alike(part, wanted):
            return path
    return None


def _is_laid_out_alike(one: Type, other: Type) -> bool:
    if one is other:
        return True
    if not one.components or not compatible(one, other):
        return False
    left, right = layout_of(one), layout_of(other)
    return left.step == right.step and left.is_concrete == right.is_concrete


def _chunks(target: Target, made: Plan, pieces: list[Piece], offset: int, size: int) -> list[Chunk]:
    """The chunks that fill one lane, or none if some byte is unknown. Narrows `made.unit`."""
    chunks: list[Chunk] = []
    unit, filled = made.unit, 0
    while filled < size:
        piece = _piece_at(pieces, offset + filled)
        chunk = None if piece is None else _chunk(piece, offset + filled, size - filled)
        if chunk is None or not _can_take_apart(target, chunk.piece.type):
            return []
        # A bool has no bytes to reinterpret: in a block, reading one converts it.
        if (chunk.leaf.bit_size == 1) != (made.type.bit_size == 1):
            return []
        if chunk.leaf.bit_size == 1 and chunk.size != size:
            return []
        cuts = unit | chunk.skip | chunk.size | lane_bytes(chunk.leaf)
        unit = cuts & -cuts
        filled += chunk.size
        chunks.append(chunk)
    made.unit = unit
    return chunks


def _chunk(piece: Piece, offset: int, wanted: int) -> Chunk | None:
    type, inner = piece.type, offset - piece.origin
    path: tuple[int, ...] = ()
    if type.is_aggregate:
        parts = parts_at(type, inner)
        type, inner, path = parts[len(parts) - 1]
    if type.is_aggregate or not type.components:
        return None
    step, size = layout_of(type).step, lane_bytes(type)
    lane, skip = inner // step, inner % step
    if lane >= type.components or skip >= size:
        return None
    return Chunk(piece, path, type, lane, skip, min(min(wanted, size - skip), piece.end - offset))


def pieces_used(made: Plan) -> list[Piece]:
    if made.piece is not None:
        return [made.piece]
    used = [chunk.piece for chunks in made.lanes for chunk in chunks]
    for part in made.parts:
        used.extend(pieces_used(part))
    return used


def build_value(builder: Builder, made: Plan) -> Value:
    piece = made.piece
    if piece is not None:
        assert piece.value is not None
        return part_of(builder, piece.value, made.path)
    if made.type.is_aggregate:
        return aggregate_of(
            builder, made.type.value, [build_value(builder, part) for part in made.parts]
        )
    return _LaneBuilder(builder, made).build()


@final
class _LaneBuilder:
    """Cuts the sources into lanes of `unit` bytes, picks from them, and packs the picks."""

    def __init__(self, builder: Builder, made: Plan) -> None:
        self.builder = builder
        self.made = made
        self.bits = 1 if made.type.bit_size == 1 else made.unit * 8
        self.leaves: dict[object, Value] = {}
        self.recut: dict[tuple[Value, int], Value] = {}
        self.values: list[Value] = []
        self.picks: list[int] = []

    def build(self) -> Value:
        type = self.made.type
        per_lane = type.bit_size // self.bits
        for chunks in self.made.lanes:
            if not chunks:
                self._pick_undefined(per_lane)
            for chunk in chunks:
                self._pick_chunk(chunk)
        return self._pack(resized(type, type.components), 0, type.components * per_lane)

    def _pick_undefined(self, count: int) -> None:
        type = self.made.type
        lane = resized(type, 1) if type.bit_size == self.bits else vector(UINT, self.bits)
        self.values.extend([self.builder.shader.undef(lane)] * count)
        self.picks.extend([0] * count)

    def _pick_chunk(self, chunk: Chunk) -> None:
        whole = chunk.piece.value
        assert whole is not None
        leaf = whole
        if chunk.path:
            key = (whole, chunk.path)
            if key not in self.leaves:
                self.leaves[key] = part_of(self.builder, whole, chunk.path)
            leaf = self.leaves[key]
        unit = self.made.unit
        if leaf.kind == UNDEF:
            self._pick_undefined(chunk.size // unit)
            return
        for skip in range(chunk.skip, chunk.skip + chunk.size, unit):
            self._pick(leaf, chunk.lane, skip * 8)

    def _pick(self, value: Value, lane: int, bit: int) -> None:
        """Pick the unit at `bit` of a lane, recutting in steps that the target has widths for."""
        while value.type.bit_size != self.bits:
            size, count = value.type.bit_size, value.type.components
            bits = self.bits if self._has_width(size // self.bits) else size // 2
            ratio = size // bits
            if not self._has_width(count * ratio):
                value, lane = self._recut(value, lane, vector(UINT, bits, ratio)), 0
            else:
                value = self._recut(value, -1, vector(UINT, bits, count * ratio))
            lane, bit = lane * ratio + bit // bits, bit % bits
        self.values.append(value)
        self.picks.append(lane)

    def _recut(self, value: Value, lane: int, type: Type) -> Value:
        key = (value, lane)
        if key not in self.recut:
            source = value if lane < 0 else self.builder.swizzle(value, (lane,))
            self.recut[key] = self.builder.bitcast(source, type)
        return self.recut[key]

    def _pack(self, type: Type, first: int, count: int) -> Value:
        """Make `type` from `count` picks."""
        builder = self.builder
        if type.bit_size == self.bits or self._has_width(count):
            values = self.values[first : first + count]
            if all(value.kind == UNDEF for value in values):
                return builder.shader.undef(type)
            units = type if type.bit_size == self.bits else vector(UINT, self.bits, count)
            picked = builder.gather(units, values, self.picks[first : first + count])
            return builder.bitcast(picked, type)
        steps = type if type.components > 1 else vector(UINT, type.bit_size // 2, 2)
        each = count // steps.components
        parts = [self._pack(steps.element, first + i * each, each) for i in range(steps.components)]
        return builder.bitcast(builder.gather(steps, parts, [0] * len(parts)), type)

    def _has_width(self, count: int) -> bool:
        return (
            count in VECTOR_WIDTHS
            and count != 5
            and count <= self.builder.shader.target.max_components
        )
