"""Loads a struct member by member, where it is loaded only to be taken apart.

    %s = @load_deref (&block.palette)      %rows = @load_deref (&block.palette.rows)
    %rows = extract %s [0]             =>  @store_deref (&mine, %rows)
    @store_deref (&mine, %rows)

The store is then a copy of memory, and later loads from `mine` can read the block.
"""

from __future__ import annotations

from nirpy.analysis.offsets import alignment_at
from nirpy.ir import Alu, Builder, Intrinsic, Type
from nirpy.ir.layout import layout_of
from nirpy.ir.ops.known import EXTRACT
from nirpy.ir.types import ARRAY
from nirpy.manager.protocol import Context
from nirpy.rewrite.values import forward, part_of


def split_load(builder: Builder, context: Context, load: Intrinsic) -> list[Intrinsic]:
    """The loads that took its place, or none if it stays."""
    whole = load.deref()
    layout = layout_of(whole.pointee)
    extracts = [user for user in load.users() if isinstance(user, Alu) and user.op is EXTRACT]
    if len(extracts) != load.use_count or not layout.is_whole or not layout.is_numeric:
        return []
    if not any(_holds_array(extract.type) for extract in extracts):
        return []
    if not context.rewrite("load a struct member by member", load):
        return []
    builder.move_before(load)
    members: dict[int, Intrinsic] = {}
    for extract in extracts:
        index = extract.path[0]
        if index not in members:
            member = members[index] = builder.load(builder.deref_struct(whole, index), load.access)
            member.indices, member.flags = load.indices, load.flags
            member.deref().flags = whole.flags
            if load.align:
                member.align = alignment_at(whole, load.align, layout.offset(index))
    for extract in extracts:
        builder.move_before(extract)
        forward(builder, extract, part_of(builder, members[extract.path[0]], extract.path[1:]))
    context.remark(load, True, "the members that are used are loaded one by one")
    load.remove()
    return list(members.values())


def _holds_array(type: Type) -> bool:
    pending, seen = [type], {type}
    while pending:
        outer = pending.pop()
        if outer.kind == ARRAY:
            return True
        inner = {member.type for member in outer.members} - seen
        seen |= inner
        pending.extend(inner)
    return False
