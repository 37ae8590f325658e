"""The `debug` statement, which says where a variable of the source lives or what it holds."""

from __future__ import annotations

from typing import Final

from nirpy.formats.text.namer import Namer
from nirpy.formats.text.sources import Sources
from nirpy.ir.debug_values import NO_HINT, DebugValue
from nirpy.ir.shader import Function
from nirpy.ir.values import MODULE_KINDS, Declaration, Value, Variable
from nirpy.ir.watches import Watch, composite, part_of, watch
from nirpy.limits import MAX_TYPE_DEPTH

_KINDS: Final = ("address", "value", "read")
_HINTS: Final = ("bool", "uint", "int", "float")


def debug_line(namer: Namer, said: DebugValue) -> str:
    speller = namer.speller
    hint = "" if said.hint == NO_HINT else _HINTS[said.hint] + " "
    path = "".join([f"[{_spell(namer, index)}]" for index in said.path])
    value = _spell(namer, said.value) if said.storage is None else speller.operand(said.storage)
    return (
        f"debug {_KINDS[said.kind]} {speller.operand(said.variable)}{path}, "
        f"{speller.operand(said.expression)}, {hint}{value}"
        + speller.attributes(() if said.scope is None else (said.scope,))
    )


def _spell(namer: Namer, watched: Watch) -> str:
    end, picks = watched.settled()
    if end.parts and not picks:
        return "{ " + ", ".join([_spell(namer, part) for part in end.parts]) + " }"
    value = end.held()
    label = "" if value is None else _label(namer, value)
    return label + "".join([f"[{pick}]" for pick in picks]) if label else "none"


def _label(namer: Namer, value: Value) -> str:
    if value in namer.param_numbers:
        return f"param {namer.param_numbers[value]}"
    if isinstance(value, Declaration) and namer.function is not None:
        return namer.speller.operand(value) if value in namer.function.shader.declarations else ""
    return (
        namer.speller.operand(value) if value.kind & MODULE_KINDS else namer.labels.get(value, "")
    )


def read_debug_line(sources: Sources, function: Function) -> DebugValue:
    cursor, terms = sources.cursor, sources.terms
    if cursor.token not in _KINDS:
        raise cursor.expected("`address`, `value` or `read`")
    kind, variable = _KINDS.index(cursor.take()), _record(sources)
    path: list[Watch] = []
    while cursor.accept("["):
        path.append(_watched(sources, function, 0))
        cursor.expect("]")
    said = DebugValue(kind, variable, _record(sources), None)
    said.path = path
    if cursor.token in _HINTS:
        said.hint = _HINTS.index(cursor.take())
    if cursor.token in ("&", "removed_variable"):
        storage = terms.operand()
        said.set_storage(storage if isinstance(storage, Variable) else None)
    else:
        said.value = _watched(sources, function, 0)
    scopes = terms.attributes().decorations
    said.scope = scopes[0] if scopes else None
    return said


def _record(sources: Sources) -> Declaration:
    record = sources.terms.operand()
    if not isinstance(record, Declaration) or not (record.is_debug and record.operands):
        raise sources.cursor.rejected("a debug record is needed here")
    return record


def _watched(sources: Sources, function: Function, depth: int) -> Watch:
    cursor = sources.cursor
    if cursor.accept("none"):
        return Watch()
    if depth < MAX_TYPE_DEPTH and cursor.accept("{"):
        parts: list[Watch] = []
        while not cursor.accept("}"):
            parts.append(_watched(sources, function, depth + 1))
        return composite(parts)
    if cursor.accept("param"):
        number = cursor.integer()
        if not 0 <= number < len(function.params):
            raise cursor.rejected(f"there is no parameter {number}")
        whole = watch(function.params[number])
    else:
        whole = watch(sources.value())
    picks: list[int] = []
    while cursor.accept("["):
        picks.append(abs(cursor.integer()))
        cursor.expect("]")
    return part_of(whole, tuple(picks))
