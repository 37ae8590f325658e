"""Merges the states of the edges that meet at a Join. Only what some edge changed is visited."""

from __future__ import annotations

from typing import Final, final

from nirpy.ir import Builder, Join, Target, Type, Value
from nirpy.ir.layout import lane_bytes, layout_of
from nirpy.ir.ssa import sole_value
from nirpy.ir.types import VECTOR, resized
from nirpy.passes.copy_prop_vars.facts import Cell, Contents, Fact, FactTable
from nirpy.passes.copy_prop_vars.memory import Changes, Memory
from nirpy.passes.copy_prop_vars.writes import Log, merged
from nirpy.rewrite.reassembly import ALL_LANES, Piece, Plan, build_value, pieces_used, plan_value

MAX_MERGE_DEPTH: Final = 4
FREE_CHANGES: Final = 32  # on one edge
SPARE_CHANGES: Final = 2048


@final
class JoinBudget:
    """The changes that a function's edges may carry in all. Each could carry every one so far."""

    def __init__(self, instructions: int) -> None:
        self.left = instructions + SPARE_CHANGES

    def allows(self, changes: int, edges: int = 1) -> bool:
        cost = 0 if changes <= FREE_CHANGES else changes * edges
        if cost > self.left:
            return False
        self.left -= cost
        return True


def merge(memory: Memory, join: Join, edges: list[Changes], budget: JoinBudget) -> bool:
    """Move `memory` from the state where the construct began to the state after `join`.

    Past the budget it does nothing, and gives False.
    """
    if len(edges) == 1:
        for cell, fact in edges[0].facts.items():
            if cell.fact is not fact:
                memory.set_cell(cell, fact)
        for log, write in edges[0].logs.items():
            memory.set_log(log, write)
        return True
    touched: dict[FactTable, dict[Cell, None]] = {}
    logs: dict[Log, None] = {}
    for edge in edges:
        for cell in edge.facts:
            touched.setdefault(cell.table, {})[cell] = None
        for log in edge.logs:
            logs[log] = None
    # Each of these is looked up on every edge. Two edges have paid for that already.
    if not budget.allows(len(touched) + len(logs), len(edges) - 2):
        return False
    writes_time, facts_time = memory.tick(), memory.tick()
    for table, cells in touched.items():
        agreed: list[Fact] = []
        if budget.allows(len(cells), len(edges) - 2) and not _is_invocation_id(table):
            agreed = _common_facts(memory, join, edges, list(cells), facts_time)
        for cell in cells:
            if cell.fact is not None:
                memory.set_cell(cell, None)
        for common in agreed:
            memory.set_cell(table.cell(common.span.start), common)
    for log in logs:
        branches = [edge.logs.get(log, log.latest) for edge in edges]
        memory.set_log(log, merged(log.latest, branches, writes_time))
    return True


def _is_invocation_id(table: FactTable) -> bool:
    """It gets no phi, because GLSL lets only its own name index a patch's outputs."""
    variable = table.frame.root.variable
    return variable is not None and variable.builtin == "InvocationId"


def _start_of(cell: Cell) -> int:
    return cell.start


def _common_facts(
    memory: Memory, join: Join, edges: list[Changes], cells: list[Cell], time: int
) -> list[Fact]:
    """The ranges, among these cells of one table, that every edge knows something about."""
    if len(cells) > 1:
        cells.sort(key=_start_of)
    known: list[list[Fact]] = []
    for edge in edges:
        facts: list[Fact] = []
        for cell in cells:
            fact = edge.facts.get(cell, cell.fact)
            if fact is not None and memory.ended_by(fact, edge) is None:
                facts.append(fact)
        if not facts:
            return []
        facts.reverse()
        known.append(facts)
    common: list[Fact] = []
    while all(known):
        heads = [facts[-1] for facts in known]
        start = max([head.span.start for head in heads])
        end = min([head.span.end for head in heads])
        contents = _merged_contents(join, heads, start, end) if start < end else None
        if contents is not None:
            common.append(Fact(heads[0].narrowed(start, end, time).span, contents, time))
        for facts in known:
            if facts[-1].span.end == end:
                facts.pop()
    return common


def _merged_contents(join: Join, incoming: list[Fact], start: int, end: int) -> Contents | None:
    first = incoming[0].contents
    if all(fact.contents is first for fact in incoming):
        return first
    type: Type | None = None
    depth = 0
    for fact in incoming:
        contents = fact.contents
        if contents.value is None and contents.join is None:
            return None
        depth = max(depth, contents.merge_depth + 1)
        type = type or _type_of_range(contents, start, end)
    if type is None or depth > MAX_MERGE_DEPTH:
        return None
    made = Contents(type, start, None, join.owner)
    made.join, made.incoming, made.merge_depth = join, incoming, depth
    return made


def _type_of_range(contents: Contents, start: int, end: int) -> Type | None:
    """A type that is exactly these bytes of the contents: all of them, or some lanes."""
    type = contents.type
    layout = layout_of(type)
    if start == contents.origin and end - start == layout.extent:
        return type
    if type.kind != VECTOR or not layout.is_dense:
        return None
    size = lane_bytes(type)
    if (start - contents.origin) % size or (end - start) % size:
        return None
    lanes = (end - start) // size
    return resized(type, lanes) if lanes <= 4 or lanes == 8 else None


def plan_from(
    target: Target, type: Type, offset: int, facts: list[Fact], lanes: int = ALL_LANES
) -> tuple[Plan | None, dict[Piece, Contents]]:
    """A plan over the facts that have a value or can get a phi, and each piece's contents."""
    pieces: dict[Piece, Contents] = {}
    for fact in facts:
        contents = fact.contents
        if contents.value is not None or _can_merge(target, contents):
            span = fact.span
            piece = Piece(span.start, span.end, contents.type, contents.origin, contents.value)
            pieces[piece] = contents
    return plan_value(target, type, offset, list(pieces), lanes), pieces


def _can_merge(target: Target, contents: Contents) -> bool:
    if contents.join is None or not target.computes_with(contents.type):
        return False
    for fact in contents.incoming:
        if plan_from(target, contents.type, contents.origin, [fact])[0] is None:
            return False
    return True


def build_from(builder: Builder, made: Plan, pieces: dict[Piece, Contents]) -> Value:
    for piece in pieces_used(made):
        if piece.value is None:
            piece.value = _merged_value(Builder(builder.function), pieces[piece])
    return build_value(builder, made)


def _merged_value(builder: Builder, contents: Contents) -> Value:
    join = contents.join
    if contents.value is None and join is not None:
        values: list[Value] = []
        for index, fact in enumerate(contents.incoming):
            made, pieces = plan_from(builder.shader.target, contents.type, contents.origin, [fact])
            assert made is not None
            builder.move_before(join.edges[index])
            values.append(build_from(builder, made, pieces))
        contents.value = sole_value(values) or join.add_phi(contents.type.value, values)
    assert contents.value is not None
    return contents.value
