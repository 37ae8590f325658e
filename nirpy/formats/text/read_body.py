"""Reads the body of a function: its control flow, blocks and phis."""

from __future__ import annotations

from typing import Final, final

from nirpy.errors import LimitError
from nirpy.formats.text import defaults
from nirpy.formats.text.debug_values import read_debug_line
from nirpy.formats.text.outline import Targets, fall_through_target
from nirpy.formats.text.read_deref import SeenMembers
from nirpy.formats.text.read_instr import InstrReader
from nirpy.formats.text.read_variable import read_variable
from nirpy.formats.text.sources import Literal
from nirpy.formats.text.terms import Terms
from nirpy.formats.text.type_names import SIZES
from nirpy.ir import control
from nirpy.ir.control import Body, Construct, Exit, If, Join, Jump, Loop, Phi, Scope, Switch
from nirpy.ir.debug_values import track_accesses
from nirpy.ir.instructions import Alu, Instr
from nirpy.ir.ops.known import MOV
from nirpy.ir.shader import Function
from nirpy.ir.types import B1, Type
from nirpy.ir.values import END_KINDS, Source, Value
from nirpy.limits import MAX_CONTROL_DEPTH

_OPENERS: Final = ("if", "loop", "switch", "scope")
_JUMPS: Final = ("break", "continue", "repeat", "fallthrough")
_KEYWORDS: Final = frozenset(
    [
        *_OPENERS,
        *_JUMPS,
        *defaults.EXIT_NAMES,
        *"} block decl_var source debug case default".split(),
    ]
)


@final
class _Opening:
    """An open construct, or the function itself."""

    def __init__(self, construct: Construct | None, outer: _Opening | None, block: str) -> None:
        self.construct = construct
        self.targets: Targets = Targets(None if outer is None else outer.targets, construct)
        self.block_before = block
        self.label = ""
        self.arm = -1 if isinstance(construct, Switch) else 0
        self.has_default = False


@final
class _OpenPhi:
    """A phi as written. Its sources are matched to edges when all of those exist."""

    def __init__(self, phi: Phi, row: int, blocks: list[str], values: list[Value]) -> None:
        self.phi = phi
        self.row = row
        self.blocks = blocks  # empty if the sources go by position
        self.values = values


@final
class BodyReader:
    def __init__(self, terms: Terms, function: Function, seen_members: SeenMembers) -> None:
        self.terms = terms
        self.cursor = terms.cursor
        self.function = function
        self.instrs = InstrReader(terms, function, seen_members)
        self.sources = self.instrs.sources
        self.body = function.body
        self.join: Join | None = None  # the latest one in `body`
        self.openings = [_Opening(None, None, "")]
        self.labelled: dict[str, _Opening] = {}
        self.frame_of: dict[Construct, _Opening] = {}
        self.block = ""
        self.blocks: set[str] = set()
        self.edge_blocks: dict[Instr, str] = {}
        self.short_loops: set[Construct] = set()
        self.phis: list[_OpenPhi] = []
        self.source: Source | None = None
        self.has_debug_values = False

    def read(self, first_row: int, last_row: int) -> None:
        """`last_row` holds the closing brace."""
        cursor = self.cursor
        self.terms.locals = {}
        for row in range(first_row, last_row + 1):
            cursor.open(row)
            if cursor.token:
                if not self.openings:
                    raise cursor.error("this line is past the end of its function")
                self._line()
                cursor.finish()
        if self.openings:
            raise cursor.error("the function ends inside a construct")
        for phi in self.phis:
            self._connect(phi)
        self.sources.finish()
        if self.has_debug_values:
            track_accesses(self.function)
        self.terms.locals = {}

    def _line(self) -> None:
        cursor = self.cursor
        first = cursor.token
        if first not in _KEYWORDS:
            if cursor.ahead() != ":":
                self._instruction()
            else:
                cursor.seek(2)
                self._open(first)
        elif first in _OPENERS:
            self._open("")
        elif first in _JUMPS:
            self._jump(cursor.take())
        elif cursor.accept("block"):
            self._block()
        elif cursor.accept("}"):
            self._close()
        elif cursor.accept("decl_var"):
            self.function.locals.append(read_variable(self.terms, True))
        elif cursor.accept("source"):
            self._source()
        elif cursor.accept("debug"):
            said = read_debug_line(self.sources, self.function)
            self.body.debug_values = [*(self.body.debug_values or []), said]
            self.has_debug_values = True
        elif first in ("case", "default"):
            self._case()
        else:
            how = defaults.EXIT_NAMES.index(cursor.take())
            has_value = cursor.token not in ("", "#[")
            instr = Exit(how, [self.sources.value(self.function.return_type)] if has_value else [])
            self.terms.annotate(instr)
            self._add(instr)

    def _add(self, instr: Instr) -> None:
        cursor = self.cursor
        if self.openings[-1].arm < 0:
            cursor.seek(0)
            raise cursor.expected("`case` or `default`")
        instr.source, instr.line = self.source, cursor.lines.numbers[cursor.row]
        self.body.insert(instr)

    def _add_edge(self, instr: Instr) -> None:
        self._add(instr)
        self.edge_blocks[instr] = self.block

    def _block(self) -> None:
        self.block = self.cursor.take("a block's label")
        if self.block in self.blocks:
            raise self.cursor.rejected(f"block {self.block[:60]} is defined twice")
        self.blocks.add(self.block)
        self.cursor.expect(":")

    def _source(self) -> None:
        cursor = self.cursor
        if cursor.accept("none"):
            self.source = None
            return
        file = cursor.name()
        cursor.expect(":")
        line = cursor.integer()
        column = cursor.integer() if cursor.accept(":") else 0
        self.source = Source(file, line, column, self.terms.attributes().decorations)

    # Instructions

    def _instruction(self) -> None:
        cursor, instrs = self.cursor, self.instrs
        first = cursor.token
        instrs.stated = SIZES.get(first)
        instrs.is_size = instrs.stated is not None
        if instrs.is_size:
            cursor.take()
        elif first[0] not in "%@(" and first != "call" and "=" in cursor.tokens:
            instrs.stated = self.terms.size_or_type()
        label = ""
        if instrs.stated is not None or first[0] == "%":
            if not cursor.token.startswith("%"):
                raise cursor.expected("a label such as `%0`")
            label = cursor.key()
        instrs.has_label = bool(label)
        name = "" if not label or label[1:2].isdigit() else cursor.name_in(label[1:])
        value = self._phi() if cursor.accept("phi") else instrs.read()
        if isinstance(value, Instr):
            value.name = name
            self._add(value)
        self.terms.annotate(value)
        if label:
            self.sources.define(label, value)

    def _phi(self) -> Instr:
        cursor, sources = self.cursor, self.sources
        blocks: list[str] = []
        values: list[Value] = []
        while cursor.token and cursor.token != "#[":
            if cursor.ahead() == ":":
                blocks.append(cursor.take())
                cursor.take()
            values.append(sources.loose())
        if blocks and len(blocks) != len(values):
            raise cursor.error("either every source of a phi names its block, or none does")
        type = self.instrs.result_type(self._phi_type(values))
        values = [sources.settle(value, type) for value in values]
        if self.join is None:
            if len(values) != 1:
                raise cursor.error("a phi is allowed only where control-flow paths meet")
            return Alu(MOV, type, values)
        phi = Phi(self.join, type, [])
        self.phis.append(_OpenPhi(phi, cursor.row, blocks, values))
        return phi

    def _phi_type(self, values: list[Value]) -> Type | None:
        """That of the first source that has one already."""
        for value in values:
            if value.serial:
                return value.type
        return values[0].type if values and isinstance(values[0], Literal) else None

    def _connect(self, open: _OpenPhi) -> None:
        phi, join = open.phi, open.phi.join
        edges, owner = join.edges, join.owner
        # Without a continue list, the sources of a loop's phi name the jumps to its latch.
        latch = owner.entry(1) if owner in self.short_loops and join.body is not None else None
        if latch is not None and latch.edges and (open.blocks or len(open.values) != len(edges)):
            edges = edges[:1] + latch.edges
        else:
            latch = None
        values = self._by_edge(open, edges) if open.blocks else open.values
        if latch is not None and len(values) == len(edges):
            back = values[1]
            if any([value is not back for value in values[2:]]):
                merged = back = latch.add_phi(phi.type, values[1:])
                merged.line, merged.source = phi.line, phi.source
            values = [values[0], back]
        for value in values:
            phi.add_src(value)

    def _by_edge(self, open: _OpenPhi, edges: list[Instr]) -> list[Value]:
        """A source too many or too few is left for the validator; a dump's dead ones go."""
        by_block = dict(zip(open.blocks, open.values))
        for block in by_block:
            if block not in self.blocks:
                self.cursor.open(open.row)
                self.cursor.seek(self.cursor.tokens.index(block))
                raise self.cursor.error(f"there is no block {block[:60]}")
        labels = [self.edge_blocks[edge] for edge in edges]
        values = [by_block[label] for label in labels if label in by_block]
        if len(values) == len(edges) and self.terms.is_dump:
            return values
        arriving = set(labels)
        strays = [block for block in by_block if block not in arriving]
        if strays and len(values) < len(edges):
            self.cursor.open(open.row)
            self.cursor.seek(self.cursor.tokens.index(strays[0]))
            raise self.cursor.error(f"block {strays[0][:60]} does not lead to this phi")
        return values + [by_block[block] for block in strays]

    # Control

    def _open(self, label: str) -> None:
        cursor, function = self.cursor, self.function
        if len(self.openings) > MAX_CONTROL_DEPTH:
            raise LimitError(f"control flow nests deeper than the limit of {MAX_CONTROL_DEPTH}")
        construct: Construct
        if cursor.accept("if"):
            construct = If(function, self.sources.value(B1))
        elif cursor.accept("switch"):
            construct = Switch(self.sources.value())
        elif cursor.accept("loop"):
            construct = Loop(function)
        elif cursor.accept("scope"):
            construct = Scope(function)
        else:
            raise cursor.expected("`if`, `loop`, `switch` or `scope` after a label")
        self.terms.annotate(construct)
        cursor.expect("{")
        self._add_edge(construct)
        opening = _Opening(construct, self.openings[-1], self.block)
        self.openings.append(opening)
        self.frame_of[construct] = opening
        if label:
            opening.label = label
            self.labelled[label] = opening
        if construct.bodies:
            self._enter(construct.bodies[0])

    def _enter(self, body: Body) -> None:
        self.body, self.join, self.block = body, body.entry, ""

    def _end_body(self) -> None:
        """Add the jump that the text leaves out."""
        body = self.body
        last = body.last
        if last is not None and last.kind & END_KINDS:
            return
        join = body.entry if last is None else last.exit if isinstance(last, Construct) else None
        landing = fall_through_target(body)
        if join is not None and not join.edges:
            self._add(Exit(control.UNREACHABLE, []))
        elif landing is None:
            self._add(Exit(control.RETURN, []))
        else:
            self._add_edge(Jump(landing))

    def _close(self) -> None:
        cursor, opening = self.cursor, self.openings[-1]
        construct = opening.construct
        if opening.arm >= 0:
            self._end_body()
        if isinstance(construct, (If, Loop)) and opening.arm == 0:
            opening.arm = 1
            self._enter(construct.bodies[1])
            self.block = opening.block_before if isinstance(construct, If) else ""
            if cursor.accept("else" if isinstance(construct, If) else "continue"):
                cursor.expect("{")
                return
            if isinstance(construct, Loop):
                self.short_loops.add(construct)
            self._end_body()
        elif isinstance(construct, Switch):
            self._close_switch(opening, construct)
        self.openings.pop()
        self.labelled.pop(opening.label, None)
        if construct is not None:
            assert construct.body is not None
            self.body, self.join, self.block = construct.body, construct.exit, ""

    def _close_switch(self, opening: _Opening, switch: Switch) -> None:
        if opening.arm + 1 < len(switch.bodies):
            raise self.cursor.rejected("the last case has nothing to fall through to")
        if not opening.has_default:
            opening.arm = switch.default = len(switch.bodies)
            self._enter(switch.add_case(self.function, ()))
            self.block = opening.block_before
            self._end_body()

    def _case(self) -> None:
        cursor, opening = self.cursor, self.openings[-1]
        switch = opening.construct
        if not isinstance(switch, Switch):
            raise cursor.error("a case must be directly inside a switch")
        if opening.arm >= 0:
            self._end_body()
        self._enter(self._next_case(opening, switch))
        opening.arm += 1
        cursor.accept("case")
        literals: list[int] = []
        while not cursor.accept(":"):
            if not cursor.accept("default"):
                number = cursor.integer()
                literals.append(
                    number % (1 << switch.srcs[0].type.bit_size) if number < 0 else number
                )
            elif opening.has_default:
                raise cursor.rejected("the switch has a default already")
            else:
                opening.has_default, switch.default = True, opening.arm
        switch.cases[opening.arm] = tuple(literals)

    def _next_case(self, opening: _Opening, switch: Switch) -> Body:
        if opening.arm + 1 == len(switch.bodies):
            switch.add_case(self.function, ())
        return switch.bodies[opening.arm + 1]

    def _jump(self, keyword: str) -> None:
        cursor = self.cursor
        construct = self.openings[-1].targets.bare_target(keyword)
        if cursor.token not in ("", "#["):
            opening = self.labelled.get(cursor.take())
            if opening is None:
                raise cursor.rejected("no construct around this jump has that label")
            construct = opening.construct
        if construct is not None and keyword == "break":
            landing = construct.exit
        elif isinstance(construct, Loop) and keyword != "fallthrough":
            landing = construct.latch if keyword == "continue" else construct.head
        elif isinstance(construct, Switch) and keyword == "fallthrough":
            opening = self.frame_of[construct]
            self._next_case(opening, construct)
            landing = construct.entry(opening.arm + 1)
        else:
            raise cursor.rejected(f"there is nothing here for `{keyword}` to go to")
        jump = Jump(landing)
        self.terms.annotate(jump)
        self._add_edge(jump)
