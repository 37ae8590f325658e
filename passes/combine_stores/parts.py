"""Joins the stores that fill all of a private vector, array or struct."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.cache import cached
from nirpy.analysis.effects import modes_read, modes_written
from nirpy.analysis.lanes import lanes_in
from nirpy.analysis.locations import Locations, Root
from nirpy.analysis.offsets import chain_of
from nirpy.ir import Builder, Deref, Function, Intrinsic, Type, Value
from nirpy.ir.instructions import DEREF_ARRAY, DEREF_STRUCT, DEREF_VAR, full_mask
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import PRIVATE_MODES, SHADER_OUT
from nirpy.ir.ops.known import STORE_DEREF
from nirpy.ir.types import VECTOR
from nirpy.ir.values import LITERAL_KINDS, TRANSFER_KINDS, constant_int
from nirpy.manager.protocol import Context
from nirpy.rewrite.values import aggregate_of

MAX_PARTS: Final = 64  # that are not constants: all must be in registers at once
MAX_CONSTANT_PARTS: Final = 4096
_STAGES_SHARING_OUTPUTS: Final = ("tess_ctrl", "mesh", "task", "none")


def combine_parts(function: Function, context: Context) -> bool:
    modes = PRIVATE_MODES
    partial = 0  # the modes with a store to a part
    for instr in function.actions():
        if isinstance(instr, Intrinsic) and instr.op is STORE_DEREF:
            deref = instr.deref()
            is_part = deref.variable is None or instr.write_mask != full_mask(deref.pointee)
            if is_part and not deref.modes & ~(PRIVATE_MODES | SHADER_OUT):
                partial |= deref.modes
    entries = function.shader.entry_points if partial & SHADER_OUT else []
    if entries and not any(entry.stage in _STAGES_SHARING_OUTPUTS for entry in entries):
        modes |= SHADER_OUT
    return partial & modes != 0 and _Combiner(function, context, modes).run()


@final
class _Node:
    """One part of a variable, and the pending stores to its own parts or lanes."""

    def __init__(self) -> None:
        self.children: dict[int, _Node] = {}
        self.stores: dict[int, Intrinsic] = {}


@final
class _Combiner:
    def __init__(self, function: Function, context: Context, modes: int) -> None:
        self.function = function
        self.context = context
        self.modes = modes
        self.builder = Builder(function)
        self.locations = cached(function, Locations)
        self.pending: dict[Root, _Node] = {}
        self.progress = False

    def run(self) -> bool:
        for instr in self.function.actions():
            if isinstance(instr, Intrinsic):
                if instr.op is not STORE_DEREF or not self._add(instr):
                    self._flush_for(instr)
            elif instr.kind & TRANSFER_KINDS and self.pending:
                self.pending = {}
        return self.progress

    def _flush_for(self, instr: Intrinsic) -> None:
        if not self.pending:
            return
        if (modes_read(instr) | modes_written(instr)) & self.modes:
            self.pending = {}
        for src in instr.srcs:
            if isinstance(src, Deref) and src.modes & self.modes:
                root = self.locations.of(src).root
                if root.variable is None:
                    self.pending = {}
                self.pending.pop(root, None)

    def _add(self, store: Intrinsic) -> bool:
        deref = store.deref()
        if deref.modes & ~self.modes:
            return False
        location = self.locations.of(deref)
        if (
            location.is_punned
            or not location.is_direct
            or self.locations.volatility.is_unstable(store)
        ):
            return False
        chain = chain_of(deref)
        if any(link.step not in (DEREF_VAR, DEREF_STRUCT, DEREF_ARRAY) for link in chain):
            return False
        if location.root not in self.pending:
            self.pending[location.root] = _Node()
        nodes = [self.pending[location.root]]
        for link in chain[1:]:
            parent, index = nodes[-1], _index(link)
            parent.stores.pop(index, None)
            if index not in parent.children:
                parent.children[index] = _Node()
            nodes.append(parent.children[index])
        self._record(store, chain, nodes)
        return True

    def _record(self, store: Intrinsic, chain: list[Deref], nodes: list[_Node]) -> None:
        level = len(chain) - 1
        mask, type = store.write_mask, chain[level].pointee
        if mask != full_mask(type):
            for lane in lanes_in(mask):
                nodes[level].stores[lane] = store
            whole = self._combine(store, chain[level], nodes[level])
            if whole is None:
                return
            store = whole
        while True:
            nodes[level].children, nodes[level].stores = {}, {}
            if level == 0:
                return
            nodes[level - 1].stores[_index(chain[level])] = store
            level -= 1
            whole = self._combine(store, chain[level], nodes[level])
            if whole is None:
                return
            store = whole

    def _combine(self, last: Intrinsic, deref: Deref, node: _Node) -> Intrinsic | None:
        type = deref.pointee
        count = len(node.stores)
        if count != type.part_count or not self._may_store_whole(deref, type):
            return None
        stores = [node.stores[index] for index in range(count)]
        values: list[Value] = [store.srcs[1] for store in stores]
        constant = all(value.kind & LITERAL_KINDS for value in values)
        if count > (MAX_CONSTANT_PARTS if constant else MAX_PARTS):
            return None
        if not self.context.rewrite("combine stores", last):
            return None
        builder = self.builder
        builder.move_before(last)
        if type.kind == VECTOR:
            lanes = [0 if values[lane].type.components == 1 else lane for lane in range(count)]
            value = builder.gather(type.value, values, lanes)
        else:
            value = aggregate_of(builder, type.value, values)
        whole = builder.store(deref, value)
        if stores[0].align < layout_of(type).align:  # a member of a packed struct
            whole.align = stores[0].align
        for store in stores:
            store.remove()
        self.progress = True
        return whole

    def _may_store_whole(self, deref: Deref, type: Type) -> bool:
        if type.kind != VECTOR and (deref.modes == SHADER_OUT or not layout_of(type).is_whole):
            return False
        return self.function.shader.target.computes_with(type)


def _index(link: Deref) -> int:
    return link.member if link.step == DEREF_STRUCT else constant_int(link.srcs[1]) or 0
