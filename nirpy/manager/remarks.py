"""One final answer for each load, from all that the passes said and did along the way.

A pass may meet a load many times, so only its last word counts. A load that is copied, by
inlining, unrolling or lowering, is answered for by its copies.
"""

from __future__ import annotations

import re

from nirpy.formats.text import Namer
from nirpy.ir import Call, Deref, Function, If, Instr, Intrinsic, Loop, Param, Scope, Shader, Switch
from nirpy.ir.instructions import DEREF_CAST, DEREF_STRUCT
from nirpy.ir.values import constant_int
from nirpy.manager.blame import position
from nirpy.manager.observer import Observer
from nirpy.manager.protocol import Context
from nirpy.manager.results import Remark
from nirpy.manager.statistics import is_load

_Place = tuple[str, int, int]

_MAX_PATH_STEPS = 16

_CONSTRUCTS = {If: "if", Loop: "loop", Switch: "switch", Scope: "block"}
_NOUNS = {
    "load_deref": "load",
    "store_deref": "store",
    "copy_deref": "copy",
    "memcpy_deref": "memcpy",
    "deref_atomic": "atomic",
    "deref_atomic_swap": "atomic",
}


class _Load:
    def __init__(self, instr: Instr, function: Function, label: str) -> None:
        source = instr.source
        self.place: _Place = ("", instr.line, 0)
        if source is not None and source.line:
            self.place = (source.file, source.line, source.column)
        self.function = function
        self.label = label
        self.variable = _path(instr)
        self.intrinsic = instr.op.name if isinstance(instr, Intrinsic) else ""
        self.users: list[Instr] = []  # before the running pass
        self.obstacles: dict[str, str] = {}  # by pass
        self.removed_by = ""
        self.how = ""
        self.copied = False

    def remark(self) -> Remark:
        reason = self.how if self.removed_by else "; ".join(dict.fromkeys(self.obstacles.values()))
        if not reason and self.intrinsic != "load_deref":
            reason = f"it is lowered to {self.intrinsic}, and only load_deref is forwarded"
        return Remark(
            self.function.name,
            *self.place,
            load=self.label,
            variable=self.variable,
            removed=bool(self.removed_by),
            pass_name=self.removed_by or next(reversed(self.obstacles), ""),
            reason=reason or "no pass found its value",
        )


class RemarkCollector(Observer):
    def __init__(self) -> None:
        self._all: list[_Load] = []
        self._live: dict[Instr, _Load] = {}
        self._ever_copied: set[_Place] = set()
        self._said: list[tuple[Instr, bool, str]] = []
        self._decided: list[tuple[Instr, str, str]] = []
        self._decisions: dict[tuple[Instr, str], str] = {}

    def start(self, context: Context) -> None:
        context.on_remark, context.on_decision = self._hear, self._hear_decision
        self._meet(context.shader, _loads(context.shader))

    def after(self, name: str, context: Context, changed: bool) -> None:
        present = _loads(context.shader) if changed else {}
        copies = self._meet(context.shader, present)
        self._ever_copied |= copies
        for instr, removed, why in self._said:
            if load := self._live.get(instr):
                if removed:
                    load.how = why
                else:
                    load.obstacles[name] = why
        self._said.clear()
        for instr, place, what in self._decided:
            self._decisions[instr, name] = f"{place}: {name}: {what}"
        self._decided.clear()
        if changed:
            functions = set(context.shader.functions)
            for instr in [instr for instr in self._live if instr not in present]:
                self._close(self._live.pop(instr), name, copies, functions)

    def remarks(self) -> tuple[Remark, ...]:
        loads = [load for load in self._all if not load.copied]
        return tuple(load.remark() for load in sorted(loads, key=lambda load: load.place))

    def decisions(self) -> tuple[str, ...]:
        return tuple(self._decisions.values())

    def _hear_decision(self, instr: Instr, what: str) -> None:
        assert instr.body is not None
        place = position(instr) or f"in {instr.body.function.name}, %{instr.serial}"
        self._decided.append((instr, place, what))

    def _hear(self, load: Instr, removed: bool, why: str, cause: Instr | None) -> None:
        if cause is not None:
            why = why.replace("{}", _describe(cause, load))
        self._said.append((load, removed, why))

    def _meet(self, shader: Shader, present: dict[Instr, Function]) -> set[_Place]:
        """Start to follow the loads that are new, and give their places."""
        new = [instr for instr in present if instr not in self._live]
        namer = Namer(shader, True)
        for instr in new:
            self._live[instr] = _Load(instr, present[instr], namer.value(instr))
            self._all.append(self._live[instr])
        for instr, function in present.items():  # inlining may move a load
            self._live[instr].function, self._live[instr].users = function, list(instr.users())
        return {self._live[instr].place for instr in new}

    def _close(self, load: _Load, name: str, copies: set[_Place], kept: set[Function]) -> None:
        load.removed_by = name
        if load.how:
            return
        if load.function in kept:
            was_needed = any(user.body is not None for user in load.users)
            load.how = "another value took its place" if was_needed else "nothing needs its result"
            load.copied = load.place in copies
        else:
            load.how, load.copied = "its function is never called", load.place in self._ever_copied


def _describe(instr: Instr, load: Instr) -> str:
    """An instruction in a sentence: "the store at line 41"."""
    if isinstance(instr, Intrinsic):
        noun = _NOUNS.get(instr.op.name, instr.op.name)
    elif isinstance(instr, Call):
        noun = f"call to {instr.callee.name or 'a function'}"
    else:
        noun = _CONSTRUCTS.get(type(instr), "instruction")
    source = instr.source
    if source and load.source and source.line and source.file == load.source.file:
        return f"the {noun} at line {source.line}"
    if where := position(instr):
        return f"the {noun} at {where}"
    if instr.type.components:
        return f"the {noun} %{instr.serial}"
    target = _path(instr) if noun in ("store", "copy", "memcpy") else ""
    return f"the {noun} to {target}" if target else f"the {noun}"


def _path(load: Instr) -> str:
    """What a load reads, as the source would spell it, or "" if that has no name."""
    pointer = load.srcs[0] if load.srcs else None
    path = ""
    for _ in range(_MAX_PATH_STEPS):
        if isinstance(pointer, Param):
            return pointer.name and pointer.name + path
        if not isinstance(pointer, Deref):
            break
        if pointer.variable is not None:
            name, members = pointer.variable.name, pointer.variable.type.members
            # The source knows a nameless block, or one made only to wrap a value, by its members.
            if name and [member.name for member in members] != [name]:
                return name + path
            return path[1:] if re.match(r"\.\D", path) else name
        if pointer.step == DEREF_STRUCT:
            member = pointer.srcs[0].type.element.members[pointer.member]
            path = f".{member.name or pointer.member}{path}"
        elif pointer.step != DEREF_CAST:
            index = constant_int(pointer.srcs[-1])
            path = f"[{'' if index is None else index}]{path}"
        pointer = pointer.srcs[0]
    return ""


def _loads(shader: Shader) -> dict[Instr, Function]:
    return {i: f for f in shader.functions for i in f.instructions() if is_load(i)}
