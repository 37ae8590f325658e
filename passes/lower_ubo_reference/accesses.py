"""Replaces one access through a deref by accesses at byte offsets."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.lanes import lanes_in
from nirpy.analysis.offsets import chain_of
from nirpy.ir import Builder, Deref, Function, Intrinsic, Type, Value
from nirpy.ir.block_layout import without_layout
from nirpy.ir.builder import CountedLoop
from nirpy.ir.instructions import full_mask
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import NON_UNIFORM, PUSH_CONST, READ_ONLY, RELAXED_PRECISION, UBO, WRITE_ONLY
from nirpy.ir.ops.known import INTRINSICS, LOAD_DEREF, STORE_DEREF
from nirpy.ir.types import ARRAY, STRUCT, U32, U64, VECTOR, VOID_TYPE, resized
from nirpy.passes.lower_ubo_reference.handles import (
    is_handle,
    takes_handle,
    takes_handle_deref,
    use_handle,
)
from nirpy.passes.lower_ubo_reference.places import (
    BlockAddress,
    Places,
    array_length_offset,
    needs_uniform_index,
)
from nirpy.rewrite.addresses import remove_if_unused, resized_integer
from nirpy.rewrite.values import in_layout

MAX_UNROLLED_VALUE: Final = 256
"""A value with more vectors than this goes through a local, which a loop can index."""


@final
class AccessLowering:
    def __init__(self, function: Function, clamp: bool) -> None:
        self.builder = Builder(function)
        self.places = Places(function, clamp)
        self.indices: dict[str, int | str] = {}  # of the access in hand

    def lower(self, instr: Intrinsic, derefs: list[Deref]) -> None:
        """`derefs` are the sources to lower. Only a texture operation has more than one."""
        for deref in derefs:
            if needs_uniform_index(deref, self.builder.shader.target):
                self._lower_lane_load(instr, deref)
                continue
            place = self._place(deref, instr)
            self.builder.move_before(instr)
            self.indices = instr.indices
            if takes_handle_deref(instr, deref):
                self.indices = {}
                handle = self._load_handle(self.places.of(deref))
                use_handle(instr, deref, handle, deref.pointee, _member_access(deref))
            elif instr.op is LOAD_DEREF:
                self._lower_load(instr, deref, place)
            elif instr.op is STORE_DEREF:
                self._lower_store(instr, deref.pointee, place)
            elif instr.op.name == "deref_buffer_array_length":
                self._lower_length(instr, deref, place)
            else:
                self._lower_atomic(instr, place)
            remove_if_unused(deref)

    def _place(self, deref: Deref, instr: Intrinsic) -> BlockAddress:
        place = self.places.of(deref)
        block = place.block
        if block is not None and not takes_handle_deref(instr, deref):
            # SPIR-V puts NonUniform on the last pointer, which need not be the one that selects.
            block.flags |= deref.flags & NON_UNIFORM
        return place.moved(place.offset, instr.access)

    # Loads

    def _lower_load(self, load: Intrinsic, deref: Deref, place: BlockAddress) -> None:
        builder, type = self.builder, deref.pointee
        users = load.users()
        if is_handle(type) and all(takes_handle(user, load) for user in users):
            handle = self._load_handle(place)
            for user in users:
                assert isinstance(user, Intrinsic)
                use_handle(user, load, handle, type, _member_access(deref))
            load.remove()
            return
        if layout_of(type).leaves <= MAX_UNROLLED_VALUE:
            value = self._load(type, place)
        else:
            local = self._local(type)
            self._transfer(type, place, local, True)
            value = in_layout(builder, builder.load(local), load.type)
        value.name = load.name
        value.flags |= load.flags & (RELAXED_PRECISION | NON_UNIFORM)
        load.replace_with(value)

    def _lower_lane_load(self, load: Intrinsic, lane: Deref) -> None:
        """Load the whole vector, and pick the lane from the value."""
        builder, whole = self.builder, lane.parent
        assert whole is not None
        place = self._place(whole, load)
        builder.move_before(load)
        self.indices = load.indices
        loaded = self._load(whole.pointee, place)
        load.replace_with(builder.op("vector_extract", loaded, lane.srcs[1]))
        remove_if_unused(lane)

    def _load_handle(self, place: BlockAddress) -> Value:
        """`readonly` and `writeonly` on a handle speak of the image, not of its 8 bytes."""
        access = place.access & ~(READ_ONLY | WRITE_ONLY)
        return self._load(U64, BlockAddress(place.mode, place.block, place.offset, access))

    def _load(self, type: Type, place: BlockAddress) -> Value:
        builder = self.builder
        if type.is_aggregate or (type.kind == VECTOR and type.stride):
            count = type.part_count
            parts = [self._load(type.part(i), place.part(type, i)) for i in range(count)]
            if type.is_aggregate:
                return builder.construct(type.value, parts)
            return builder.gather(type.value, parts, [0] * count)
        stored = resized(U32, type.components) if type.bit_size == 1 else type
        name = {UBO: "load_ubo", PUSH_CONST: "load_push_constant"}.get(place.mode, "load_ssbo")
        loaded = self._access(name, stored, [], place)
        if stored is type:
            return loaded
        return builder.op("ine", loaded, builder.shader.zero(stored))

    # Stores

    def _lower_store(self, store: Intrinsic, type: Type, place: BlockAddress) -> None:
        builder, value = self.builder, store.srcs[1]
        if layout_of(type).leaves <= MAX_UNROLLED_VALUE:
            self._store(type, place, value, store.write_mask)
        else:
            local = self._local(type)
            builder.store(local, in_layout(builder, value, local.pointee))
            self._transfer(type, place, local, False)
        store.remove()

    def _store(self, type: Type, place: BlockAddress, value: Value, mask: int) -> None:
        builder = self.builder
        if type.is_aggregate:
            for index in range(type.part_count):
                part = builder.extract(value, (index,))
                self._store(type.part(index), place.part(type, index), part, full_mask(part.type))
        elif type.kind == VECTOR and type.stride:
            for lane in lanes_in(mask):
                scalar = builder.swizzle(value, (lane,))
                self._store(type.element, place.part(type, lane), scalar, 1)
        else:
            stored = builder.op("b2i32", value) if type.bit_size == 1 else value
            self._access("store_ssbo", VOID_TYPE, [stored], place).write_mask = mask

    # Large values

    def _local(self, type: Type) -> Deref:
        builder = self.builder
        return builder.deref_var(builder.function.add_local("staging", without_layout(type)))

    def _transfer(self, type: Type, place: BlockAddress, local: Deref, inward: bool) -> None:
        """Copy between a block and a local of the same structure, looping over each array."""
        builder = self.builder
        if type.kind == ARRAY:
            loop = CountedLoop(builder, type.length_spec or builder.shader.integer(type.length))
            element = place.moved(place.offset.plus_index(builder, loop.index, type.stride, U32))
            self._transfer(type.element, element, builder.deref_array(local, loop.index), inward)
            loop.close()
        elif type.kind == STRUCT:
            for index in range(type.part_count):
                member = builder.deref_struct(local, index)
                self._transfer(type.part(index), place.part(type, index), member, inward)
        elif inward:
            builder.store(local, self._load(type, place))
        else:
            self._store(type, place, builder.load(local), full_mask(type))

    # The rest

    def _lower_atomic(self, atomic: Intrinsic, place: BlockAddress) -> None:
        assert place.block is not None
        op = INTRINSICS[atomic.op.name.replace("deref_", "ssbo_")]
        offset = place.offset.value(self.builder, U32)
        made = self.builder.intrinsic(op, atomic.type, [place.block, offset, *atomic.srcs[1:]])
        made.access, made.indices, made.name = place.access, atomic.indices, atomic.name
        made.flags, made.decorations = atomic.flags, atomic.decorations
        atomic.replace_with(made)

    def _lower_length(self, query: Intrinsic, deref: Deref, place: BlockAddress) -> None:
        builder, type = self.builder, deref.pointee
        assert place.block is not None
        array = type if type.kind == ARRAY else type.members[-1].type
        start = place.offset.plus(array_length_offset(deref) or 0)
        room: Value = builder.intrinsic(INTRINSICS["get_ssbo_size"], U32, [place.block])
        if start.constant or start.dynamic is not None:
            first = start.value(builder, U32)
            room = builder.op("isub", builder.op("umax", room, first), first)
        length = builder.op("udiv", room, builder.shader.integer(array.stride))
        query.replace_with(resized_integer(builder, length, query.type, "u"))

    def _access(self, name: str, type: Type, srcs: list[Value], place: BlockAddress) -> Intrinsic:
        offset = place.offset
        address = [offset.value(self.builder, U32)]
        indices = self.indices.copy()
        if place.block is None:
            indices["base"] = 0
        else:
            address.insert(0, place.block)
        indices["align_mul"] = offset.multiple
        indices["align_offset"] = offset.constant % offset.multiple
        made = self.builder.intrinsic(INTRINSICS[name], type, srcs + address)
        made.access, made.indices = place.access, indices
        return made


def _member_access(deref: Deref) -> int:
    """The qualifiers of a handle: those of the members that lead to it, not of its block."""
    access = 0
    for step in chain_of(deref):
        access |= step.member_access
    return access
