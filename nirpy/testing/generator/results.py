"""Making values visible. Each observation has a member of the results buffer to itself."""

from __future__ import annotations

from nirpy.ir import Type, Value, types
from nirpy.ir.layout import layout_of, round_up
from nirpy.ir.types import Member
from nirpy.testing.generator.draft import Draft
from nirpy.testing.generator.values import part_path


def observe(draft: Draft, value: Value, accumulate: bool = True) -> None:
    build = draft.build
    if value.type.is_aggregate:
        for _ in range(2):
            path, _ = part_path(draft, value.type, to_leaf=True)
            observe(draft, draft.remember(build.extract(value, path)), accumulate)
        return
    if value.type.bit_size == 1:
        value = build.op("b2i32", value)
    # As integers, results are compared bit for bit.
    type = types.vector(types.UINT, value.type.bit_size, value.type.components)
    slot = build.deref_struct(draft.results, _add_member(draft, type))
    if draft.invocation is not None:
        slot = build.deref_array(slot, draft.invocation)
    if accumulate and (draft.loop_depth or not draft.is_entry):
        value = build.op("iadd", build.load(slot), value)  # this code may run more than once
    build.store(slot, value)


def _add_member(draft: Draft, type: Type) -> int:
    results, layout = draft.results.pointee, layout_of(type)
    if draft.invocation is not None:
        stride = 0 if draft.program.is_kernel else layout.size
        type = types.array(type, draft.program.invocations, stride)
    end = 0
    if results.members:
        last = results.members[-1]
        end = last.offset + layout_of(last.type).size
    index = len(results.members)
    types.add_member(results, Member(f"r{index}", type, round_up(end, layout.align)))
    return index
