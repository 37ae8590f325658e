"""Puts the pass's knowledge into words, for `--trace` and `--remarks`."""

from __future__ import annotations

from nirpy.analysis.extents import accessed_span
from nirpy.analysis.locations import FAR, Frame, Locations
from nirpy.ir import Call, Instr, Intrinsic
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import FUNCTION_TEMP
from nirpy.ir.values import CONTROL_KINDS
from nirpy.manager.protocol import Context
from nirpy.passes.copy_prop_vars.facts import Fact
from nirpy.passes.copy_prop_vars.memory import Memory


def known_facts(memory: Memory) -> list[tuple[str, list[object]]]:
    """One line for each fact that holds, in the form that `Context.on_trace` takes."""
    lines: list[tuple[str, list[object]]] = []
    for table in memory.tables.values():
        for fact in table.overlapping(-FAR, FAR):
            if memory.ended_by(fact) is None:
                named: list[object] = []
                place = f"{_address(table.frame, named)} bytes {fact.span.start}..{fact.span.end}"
                meaning = _meaning(memory, fact, named)
                if meaning:
                    lines.append((f"{place} = {meaning}", named))
    return lines


def _name(thing: object, named: list[object]) -> str:
    named.append(thing)
    return "{" + str(len(named) - 1) + "}"


def _address(frame: Frame, named: list[object]) -> str:
    root = frame.root
    text = (
        "*" + _name(root.pointer, named) if root.variable is None else _name(root.variable, named)
    )
    if root.variable is not None and root.pointer is not None:
        text += f"[{_name(root.pointer, named)}]"
    return text + "".join([f" + {_name(index, named)} * {step}" for index, step in frame.terms])


def _meaning(memory: Memory, fact: Fact, named: list[object]) -> str:
    contents = fact.contents
    start, end = fact.span.start - contents.origin, fact.span.end - contents.origin
    if contents.value is not None:
        whole = start == 0 and end == layout_of(contents.type).extent
        return ("" if whole else f"bytes {start}..{end} of ") + _name(contents.value, named)
    if contents.copy is None:
        return "a phi of what the branches left"
    if memory.source_ended_by(contents.copy) is not None:
        return ""
    return "a copy of *" + _name(contents.copy.source, named)


def remark_on_forwarded(context: Context, load: Intrinsic, facts: list[Fact]) -> None:
    cause = facts[0].contents.instr
    more = "" if all(fact.contents.instr is cause for fact in facts) else " and others"
    if cause is None:
        context.remark(load, True, f"forwarded from the initializer{more}")
    elif cause.kind & CONTROL_KINDS:
        context.remark(load, True, "forwarded through a phi after {}" + more, cause)
    else:
        context.remark(load, True, "forwarded from {}" + more, cause)


def remark_on_kept(context: Context, memory: Memory, locations: Locations, load: Intrinsic) -> None:
    span = accessed_span(locations, load, 0)
    facts = memory.overlapping(span, 64)
    write = None
    for fact in facts:
        write = write or memory.ended_by(fact)
    if not facts:
        write = memory.written_since(span, 0, False, None)
    if write is None:
        why = "only part of its value is known" if facts else "nothing earlier accesses these bytes"
        context.remark(load, False, why)
        return
    cause: Instr = write.instr
    if isinstance(cause, Call) and span.frame.root.modes == FUNCTION_TEMP:
        why = "its address escapes, and {} may write through it"
    elif write.span is None:
        why = "{} may change this memory"
    elif write.span.frame is not span.frame:
        why = "may alias {}"
    else:
        why = "{} writes it, but not on every path here or not with a known value"
    context.remark(load, False, why, cause)
