"""Writes DebugDeclare and DebugValue, with the ids that the code has anyway.

Which ids exist, and which blocks, is known only once the function is complete. Until then a
negative word in a block's code holds the place.
"""

from __future__ import annotations

from typing import Final, TypeAlias, final

from nirpy.analysis.dominance import DominatorWalk
from nirpy.formats.spirv.writer.blocks import SKIPPED, Block
from nirpy.formats.spirv.writer.debug import Lines, put_record
from nirpy.formats.spirv.writer.declarations import constant_id, operand_id, scalar_id
from nirpy.formats.spirv.writer.values import Values, with_base
from nirpy.ir.debug_values import ADDRESS, NO_HINT, READ, DebugValue, debug_values_shown
from nirpy.ir.instructions import Instr
from nirpy.ir.modes import GLOBAL
from nirpy.ir.types import FLOAT, INT, POINTER, U32, UINT, VECTOR, resized
from nirpy.ir.values import PARAM, PHI, Const, Declaration, Decoration, Value
from nirpy.ir.watches import Watch, part_of, taken_apart, watch

Path: TypeAlias = tuple[int, ...]  # the ids of indices
Piece: TypeAlias = tuple[Path, int]  # a part of a variable, and the id of its value or _GONE

_GONE: Final = 0
_MAX_KNOWN: Final = 64  # parts of one variable; forgetting them only repeats a value


@final
class _Place:
    def __init__(
        self, said: list[DebugValue], where: tuple[Block, int], scope: Decoration | None
    ) -> None:
        self.said = said
        self.where = where
        self.scope = scope  # which the code after it needs


@final
class DebugValues:
    def __init__(self, values: Values, lines: Lines) -> None:
        self.lines = lines
        self.values = values
        self.out = values.out
        self.before: dict[Instr, list[DebugValue]] = {}
        self.places: list[_Place] = []
        self.known: dict[object, dict[Path, int]] = {}  # of each variable, as last written
        self.absent: set[int] = set()
        self.declarations: set[Declaration] = set()
        self.dominance = DominatorWalk()
        self.order = 0
        shown = debug_values_shown(values.function)
        if shown:
            self._take_stock(shown)

    def _take_stock(self, shown: dict[Instr, list[DebugValue]]) -> None:
        """Forget each value that a pass has moved to where it is not yet computed."""
        self.declarations = set(self.out.shader.declarations)
        waiting: list[DebugValue] = []
        for instr in self.values.function.instructions():
            waiting.extend(shown.get(instr, []))
            if waiting and instr.kind != PHI:
                self.order = instr.order
                self.before[instr] = [self._as_of_now(said) for said in waiting]
                waiting = []
            self.dominance.leave(instr)

    def _as_of_now(self, said: DebugValue) -> DebugValue:
        now = said.like(said.kind)
        now.path = [index.mapped(self._if_computed) for index in said.path]
        now.value, now.hint = said.value.mapped(self._if_computed), said.hint
        now.storage = said.storage
        return now

    def _if_computed(self, value: Value) -> Value | None:
        if isinstance(value, Declaration):
            return value if value in self.declarations else None
        if not isinstance(value, Instr):
            return value
        if value.body is None or value.body.function is not self.values.function:
            return None
        return value if value.order < self.order and self.dominance.dominates(value) else None

    def hold_place(self, said: list[DebugValue]) -> None:
        block = self.values.block
        self.places.append(
            _Place(said, (block, len(block.code)), self.lines.records.get("DebugScope"))
        )
        block.places.setdefault(len(block.code), []).append(-len(self.places))

    def fill_places(self, kept: list[Block], written: list[Block]) -> None:
        if not self.places:
            return
        self.absent = {id for block in set(written) - set(kept) for _, id in block.phis}
        valued = self._variables_with_values()
        for block in kept:
            code: list[int] = []
            for word in block.skipped + block.code:
                if word >= 0:
                    code.append(word)
                    continue
                place = self.places[(-word & ~SKIPPED) - 1]
                said, scope = place.said, self.lines.scopes.get(place.where, place.scope)
                if -word & SKIPPED:
                    left = [each.as_skipped() for each in said]
                    said, scope = [each for each in left if each is not None], None
                self._write(code, said, scope, valued)
            block.code = code

    def _variables_with_values(self) -> set[object]:
        """The others need not be marked as gone, since a debugger never had a value for them."""
        found: set[object] = set()
        for place in self.places:
            for each in place.said:
                if each.instance not in found and any(id for _, id in self._pieces(each)):
                    found.add(each.instance)
        return found

    def _write(
        self, code: list[int], said: list[DebugValue], after: Decoration | None, valued: set[object]
    ) -> None:
        scope = after
        for each in said:
            for path, id in self._news(each) if each.instance in valued else []:
                if each.scope is not None and each.scope != scope:
                    scope = each.scope
                    put_record(self.out, code, scope, [])
                name = "DebugDeclare" if each.kind == ADDRESS else "DebugValue"
                operands = (each.variable.operands[0], each.variable, None, each.expression)
                record = Decoration(name, operands + (None,) * len(path))
                id = id or constant_id(self.out, self.out.shader.undef(U32), U32)
                put_record(self.out, code, record, [id, *path])
        if after is not None and scope != after:
            put_record(self.out, code, after, [])

    def _news(self, said: DebugValue) -> list[Piece]:
        """A read tells nothing new of a part that has that value, or lies in one with a value."""
        known = self.known.setdefault(said.instance, {})
        pieces = self._pieces(said)
        if said.kind == READ:
            if not all(id for _, id in pieces) and pieces[0][0] == pieces[-1][0][:-1]:
                return []  # a whole with holes
            pieces = [
                (path, id)
                for path, id in pieces
                if id and known.get(path, _covering(known, path, id)) != id
            ]
        for path, id in pieces:
            if len(known) > _MAX_KNOWN:
                known.clear()
            for inner in [inner for inner in known if inner[: len(path)] == path]:
                del known[inner]
            known[path] = id
        return pieces

    def _pieces(self, said: DebugValue) -> list[Piece]:
        path: Path = ()
        for index in said.path:
            id = self._index_id(index)
            if not id:
                return [(path, _GONE)]
            path += (id,)
        storage = said.storage
        if storage is not None:
            is_alive = (
                storage in self.values.function.locals or storage in self.out.shader.variables
            )
            return [(path, operand_id(self.out, storage) if is_alive else _GONE)]
        pointer = said.value.held()
        if said.kind == ADDRESS and pointer is not None and pointer.kind == PARAM:
            return [(path, self.values.result(pointer).id)]
        return self._split(said.value, path, said.hint)

    def _index_id(self, index: Watch) -> int:
        end, picks = index.settled()
        value = end.held()
        if isinstance(value, Const) and not picks:
            return scalar_id(self.out, U32, value.lanes[0] & 0xFFFFFFFF)
        return _GONE

    def _split(self, watched: Watch, path: Path, hint: int) -> list[Piece]:
        """As few pieces as there are ids for. A later one overrides an earlier."""
        end, picks = watched.settled()
        if end.parts and not picks:
            return self._split_parts(end.parts, path, hint)
        value = end.held()
        id = _GONE if value is None else self._id(value, picks, hint)
        sources = None if id or value is None else taken_apart(value)
        if sources is None:
            return [(path, id)]
        return self._split(part_of(sources, picks), path, hint)

    def _split_parts(self, parts: list[Watch], path: Path, hint: int) -> list[Piece]:
        ends = [part.settled() for part in parts]
        pieces: list[Piece] = []
        base: Watch | None = None
        for index, (end, picks) in enumerate(ends):
            whole = end.held()
            if whole is None or len(picks) != 1:
                continue
            if whole.type.kind == VECTOR and all(e is end and len(p) == 1 for e, p in ends):
                id = self._swizzle_id(whole, tuple([p[0] for _, p in ends]), hint)
                if id:
                    return [(path, id)]
            if picks[0] == index and whole.type.part_count == len(parts):
                id = self._id(whole, (), hint)
                if id:
                    base, pieces = end, [(path, id)]
                    break
        for index, (end, picks) in enumerate(ends):
            if end is not base or picks != (index,):
                pieces += self._split(parts[index], (*path, scalar_id(self.out, U32, index)), hint)
        return pieces if any(id for _, id in pieces) else [(path, _GONE)]

    def _id(self, value: Value, picks: tuple[int, ...], hint: int) -> int:
        result = self.values.results.get(value)
        if isinstance(value, Const):
            return self._constant_id(value, picks, hint)
        if isinstance(value, Declaration) and not picks:
            return operand_id(self.out, value)
        type = value.type
        if (
            result is None
            or type.is_handle
            or (type.kind == POINTER and type.space.modes != GLOBAL)
        ):
            return _GONE
        if picks:
            return self._swizzle_id(value, picks, hint) if type.kind == VECTOR else _GONE
        id = _GONE if result.id in self.absent else result.id
        if type.kind != VECTOR:
            return id
        casts = [result.variant(with_base(type, base, type.components)) for base in _kinds(hint)]
        return casts[0] or id or max(casts)

    def _swizzle_id(self, value: Value, lanes: tuple[int, ...], hint: int) -> int:
        result = self.values.results.get(value)
        for base in [] if result is None else _kinds(hint):
            assert result is not None
            id = result.variant((lanes, with_base(value.type, base, len(lanes))))
            if id:
                return id
        return _GONE

    def _constant_id(self, constant: Value, picks: tuple[int, ...], hint: int) -> int:
        shader = self.out.shader
        for pick in picks:
            if not isinstance(constant, Const) or pick >= constant.type.part_count:
                return _GONE
            if constant.lanes:
                constant = shader.constant(resized(constant.type, 1), (constant.lanes[pick],))
            else:
                constant = shader.constant_part(constant, pick)
        type = constant.type
        if watch(constant).value is None or type.kind == POINTER:
            return _GONE
        if type.kind == VECTOR and hint != NO_HINT:
            type = with_base(type, hint, type.components)
        return constant_id(self.out, constant, type) if shader.target.computes_with(type) else _GONE


def _kinds(hint: int) -> list[int]:
    return [FLOAT, UINT, INT] if hint == NO_HINT else [hint, FLOAT, UINT, INT]


def _covering(known: dict[Path, int], path: Path, id: int) -> int:
    """`id` if the nearest part around `path` that is known has a value."""
    for length in range(len(path) - 1, -1, -1):
        if path[:length] in known:
            return id if known[path[:length]] else _GONE
    return _GONE
