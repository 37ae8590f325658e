"""Reads one shader: its header, then all labels, then what they stand for, then the bodies."""

from __future__ import annotations

import re
from typing import Final, final

from nirpy.errors import LimitError, UsageError
from nirpy.formats.text.entry_points import Header, settle_entry_points
from nirpy.formats.text.migrations import Lift, migrate
from nirpy.formats.text.read_body import BodyReader
from nirpy.formats.text.read_deref import SeenMembers
from nirpy.formats.text.read_variable import read_variable
from nirpy.formats.text.terms import Terms
from nirpy.formats.text.tokens import (
    FORMAT_VERSION,
    VERSION_KEY,
    Cursor,
    Lines,
    parse_integer,
    tokenize,
)
from nirpy.formats.text.type_names import builtin_type
from nirpy.ir import types
from nirpy.ir.block_layout import RULES, with_layout
from nirpy.ir.instructions import Call
from nirpy.ir.modes import FUNCTION_TEMP, MODE_NAMES
from nirpy.ir.ops.alu import AluOp
from nirpy.ir.ops.intrinsics import FLAG_NAMES, IntrinsicOp, unknown_intrinsic
from nirpy.ir.shader import STAGES, EntryPoint, Function, Shader
from nirpy.ir.types import Member, Type, without_arrays
from nirpy.ir.values import Declaration, Value, Variable

_MAX_PARAMS: Final = 1 << 12
_PORT: Final = r"(?:N|[1-58]|16)?[fiubx](?:\*|1|8|16|32|64)?"
_DEFINERS: Final = frozenset(
    "struct decl_type decl_value decl_debug decl_function impl".split()
    + "decl_var decl_entry decl_intrinsic decl_alu preamble".split()
)


def read_shader(
    lines: Lines, seen: SeenMembers | None = None, kept_numbers: int = 0, lift: Lift | None = None
) -> Shader:
    """Only a dump has `seen`, which collects its structs.

    A value labelled with a number below `kept_numbers` gets it as its serial, if it is free.
    """
    return _run(_ShaderReader(lines, seen, kept_numbers), lift)


def read_definitions(lines: Lines) -> tuple[Shader, list[Type]]:
    """Also the structs that the text defines, of which a shader keeps only those that it uses."""
    reader = _ShaderReader(lines, None, 0)
    return _run(reader, None), list(reader.terms.members)


def _run(reader: _ShaderReader, lift: Lift | None) -> Shader:
    try:
        return reader.run(lift)
    except LimitError as error:
        raise LimitError(f"{reader.cursor.place(reader.cursor.position)}: {error}") from None
    except RecursionError:
        raise LimitError(f"{reader.cursor.place(0)}: the line nests too deeply") from None


@final
class _ShaderReader:
    def __init__(self, lines: Lines, seen: SeenMembers | None, kept_numbers: int) -> None:
        self.lines = lines
        self.cursor = Cursor(lines)
        self.terms = Terms(self.cursor, seen is not None)
        self.seen_members = seen or SeenMembers()
        self.terms.open_structs = self.seen_members.structs
        self.shader = self.terms.shader
        self.kept_numbers = self.shader.last_serial = kept_numbers
        self.taken_numbers: set[int] = set()
        self.header = Header()
        self.type_rows: list[int] = []
        self.other_rows: list[int] = []
        self.bodies: dict[Function, tuple[int, int]] = {}
        self.signed: set[Function] = set()

    def run(self, lift: Lift | None) -> Shader:
        cursor, terms = self.cursor, self.terms
        row = 0
        while row < len(self.lines.texts):
            row = self._survey(row) + 1
        for row in self.type_rows + self.other_rows:
            cursor.open(row)
            self._definition(cursor.take())
            cursor.finish()
        if self.header.has_version:
            terms.unsized_variables.clear()
        for function, (first, last) in self.bodies.items():
            body = BodyReader(terms, function, self.seen_members)
            body.read(first, last)
            if self.kept_numbers:
                self._keep_numbers(body.sources.values)
        for label, (_, row) in terms.awaited.items():
            cursor.open(row)
            cursor.seek(cursor.tokens.index(label) if label in cursor.tokens else 0)
            raise cursor.error(f"there is no variable `{label[:60]}`")
        self._settle_sizes()
        if lift is not None and (self.header.version < 2 or not self.header.has_version):
            lift(self.shader, list(terms.types.values()))
        migrate(self.shader, self.header.version)
        settle_entry_points(self.shader, self.header, terms.is_dump)
        return self.shader

    def _keep_numbers(self, values: dict[str, Value]) -> None:
        for label, value in values.items():
            number = parse_integer(label[1:]) if self.kept_numbers < value.serial else None
            if number is None or number in self.taken_numbers:
                continue
            if 0 <= number < self.kept_numbers:
                self.taken_numbers.add(number)
                value.serial = number

    # The first round

    def _survey(self, row: int) -> int:
        """Read a header line, or note a label. Returns the last row of what starts on `row`."""
        cursor, terms = self.cursor, self.terms
        cursor.open(row)
        keyword = cursor.token
        if keyword not in _DEFINERS:
            if keyword:
                self._header_line()
            return row
        cursor.take()
        label = cursor.token
        is_type = keyword in ("struct", "decl_type")
        (self.type_rows if is_type else self.other_rows).append(row)
        if is_type:
            if label in terms.types or builtin_type(label) is not None:
                raise cursor.error(f"type `{label[:60]}` is defined already")
            name = cursor.name()
            terms.types[label] = types.struct(name) if keyword == "struct" else types.opaque(name)
        elif keyword in ("decl_value", "decl_debug"):
            if not label.startswith("$") or label in terms.declarations:
                raise cursor.expected("a new label such as `$size`")
            value = Declaration("", types.VOID_TYPE, (), keyword == "decl_debug")
            value.name = cursor.name_in(cursor.take()[1:])
            terms.declarations[label] = self.shader.add_declaration(value)
        elif keyword in ("decl_function", "impl") and label not in terms.functions:
            terms.functions[label] = self.shader.add_function(cursor.name())
        if keyword not in ("struct", "impl"):
            return row
        last = self._closing_row(row)
        if keyword == "impl":
            if terms.functions[label] in self.bodies:
                raise cursor.error(f"function `{label[:60]}` has a body already")
            self.bodies[terms.functions[label]] = (row + 1, last)
        return last

    def _closing_row(self, first: int) -> int:
        texts = self.lines.texts
        if "{" not in self.cursor.tokens:
            self.cursor.seek(len(self.cursor.tokens) - 1)
            raise self.cursor.expected("`{`")
        depth = 0
        for row in range(first, len(texts)):
            text = texts[row]
            if "{" in text or "}" in text:
                tokens = tokenize(text)
                depth += tokens.count("{") - tokens.count("}")
                if depth <= 0:
                    return row
        self.cursor.seek(self.cursor.tokens.index("{"))
        raise self.cursor.error("this `{` is never closed: is the text cut off?")

    def _header_line(self) -> None:
        cursor, header = self.cursor, self.header
        key = cursor.token
        if key == "info" and cursor.ahead().startswith('"'):
            cursor.take()
            key = cursor.name()
            cursor.expect(":")
            self.shader.info[key] = cursor.name()
        elif cursor.ahead() == ":" and key in (
            VERSION_KEY,
            "shader",
            "workgroup_size",
            "target",
            "note",
        ):
            cursor.seek(2)
            if key == VERSION_KEY:
                self._version()
            elif key == "shader":
                header.stage = cursor.take("a stage").removeprefix("MESA_SHADER_").lower()
                if header.stage not in STAGES:
                    raise cursor.rejected(f"the stage must be one of {', '.join(STAGES)}")
            elif key == "note":
                self.shader.notes.append(cursor.name())
            elif key == "target":
                self._target()
            else:
                sizes: list[int] = []
                while cursor.token not in ("", "("):
                    sizes.append(cursor.count())
                header.workgroup_size = () if cursor.token else tuple(sizes)  # `(variable)`
                return
        else:
            match = re.fullmatch(r"\s*([A-Za-z][\w -]*):(.*)", self.lines.texts[cursor.row])
            if match is None:
                raise cursor.expected("`key: value`, a declaration or `impl`")
            self.shader.info[match[1]] = match[2].strip()
            return
        cursor.finish()

    def _version(self) -> None:
        version = self.cursor.count()
        if not 1 <= version <= FORMAT_VERSION:
            raise self.cursor.rejected(
                f"this text has format version {version}, and this nirpy reads versions up to "
                f"{FORMAT_VERSION}" + (": upgrade nirpy" if version else "")
            )
        self.header.has_version, self.header.version = True, version

    def _target(self) -> None:
        cursor, target = self.cursor, self.shader.target
        while cursor.token:
            key = cursor.key()
            if key == "casts":
                target.casts = cursor.boolean()
            elif key == "natural_layout":
                target.natural_layout = cursor.boolean()
            elif key == "default_rounding":
                target.default_rounding = cursor.boolean()
            elif key == "max_components":
                target.max_components = cursor.count()
            elif key == "pointer_bits":
                target.pointer_bits = self.terms.size().bit_size
                self.header.has_pointer_bits = True
            elif key == "int_sizes":
                cursor.expect("(")
                target.int_sizes = cursor.counts(")")
            elif key == "float_sizes":
                cursor.expect("(")
                target.float_sizes = cursor.counts(")")
            else:
                raise cursor.rejected(f"a target has no field `{key[:60]}`")

    # The second round

    def _definition(self, keyword: str) -> None:
        cursor, terms = self.cursor, self.terms
        if keyword == "decl_var":
            self.shader.variables.append(read_variable(terms, False))
        elif keyword == "struct":
            self._struct(terms.types[cursor.take()])
        elif keyword == "decl_type":
            type = terms.types[cursor.take()]
            type.operands = terms.operands() if cursor.token == "(" else ()
            type.decorations = terms.attributes().decorations
        elif keyword in ("decl_value", "decl_debug"):
            value = terms.declaration()
            cursor.expect(":")
            value.type = terms.size_or_type()
            cursor.expect("=")
            value.op = cursor.name()
            value.operands = terms.operands() if cursor.token == "(" else ()
            terms.annotate(value)
        elif keyword == "preamble":
            cursor.expect(":")
            self.shader.preamble.append(terms.decoration())
        elif keyword == "decl_entry":
            self._entry()
        elif keyword == "decl_intrinsic":
            label = cursor.token
            terms.intrinsics[label] = self._intrinsic_row(cursor.name())
        elif keyword == "decl_alu":
            label = cursor.token
            terms.alu_ops[label] = self._alu_row(cursor.name())
        else:
            self._signature(terms.function())
            if keyword == "impl":
                cursor.expect("{")

    def _struct(self, owner: Type) -> None:
        cursor, terms = self.cursor, self.terms
        rule = ""
        while cursor.accept("("):
            while not cursor.accept(")"):
                trait = cursor.take("`)`")
                if trait in RULES:
                    rule = trait
                elif trait not in ("block", "packed", "open"):
                    raise cursor.rejected(
                        "a struct may be `block`, `packed` or `open`, or have a layout: "
                        + ", ".join(RULES)
                    )
                owner.is_block |= trait == "block"
                owner.packed |= trait == "packed"
                owner.is_open |= trait == "open"
        owner.decorations = terms.attributes().decorations
        cursor.expect("{")
        indices: dict[str, int] = {}
        while not cursor.accept("}"):
            if cursor.token:
                self._member(owner, indices)
            elif cursor.row + 1 < len(self.lines.texts):
                cursor.open(cursor.row + 1)
            else:
                raise cursor.expected("`}`")
        terms.members[owner] = indices
        if rule:
            try:
                owner.members = with_layout(owner, rule).members
            except UsageError as error:
                raise cursor.rejected(str(error)) from None

    def _member(self, owner: Type, indices: dict[str, int]) -> None:
        cursor, terms = self.cursor, self.terms
        access = terms.access_words()
        type = terms.type()
        inner = without_arrays(type)
        if inner.kind == types.STRUCT and inner not in terms.members:
            raise cursor.rejected(f"struct {inner!r} must be defined before one that contains it")
        if cursor.token in indices:
            raise cursor.error(f"member `{cursor.token[:60]}` is declared twice")
        indices[cursor.token] = len(owner.members)
        member = Member(cursor.name(), type, types.NO_OFFSET, access)
        if cursor.accept("("):
            cursor.expect("offset")
            cursor.expect("=")
            member.offset = cursor.count()
            cursor.expect(")")
        member.decorations = terms.attributes().decorations
        types.add_member(owner, member)

    def _signature(self, function: Function) -> None:
        cursor, terms = self.cursor, self.terms
        if cursor.token in ("", "{"):
            return
        if function in self.signed:
            raise cursor.error("the function has a signature already")
        self.signed.add(function)
        if cursor.ahead() not in ("entrypoint", "exported", "dont_inline") and cursor.accept("("):
            self._params(function)
        if cursor.accept("->"):
            function.return_type = terms.size_or_type()
        while cursor.accept("("):
            if cursor.accept("entrypoint"):
                self.header.marked.append(function)
            elif cursor.accept("exported"):
                function.exported = True
            elif cursor.accept("dont_inline"):
                function.dont_inline = True
            else:
                raise cursor.expected("`entrypoint`, `exported` or `dont_inline`")
            cursor.expect(")")
        function.decorations = terms.attributes().decorations

    def _params(self, function: Function) -> None:
        cursor, terms = self.cursor, self.terms
        if cursor.ahead() == "params":
            count = cursor.count()
            if count > _MAX_PARAMS:
                raise LimitError(f"{count} parameters are past the limit of {_MAX_PARAMS}")
            cursor.take()
            terms.unsized_params.update([function.add_param(types.U32) for _ in range(count)])
        while not cursor.accept(")"):
            access = terms.access_words()
            param = function.add_param(terms.size_or_type())
            param.access = access
            label = cursor.token
            if label not in (")", "#[") and not label[:1].isdigit() and not builtin_type(label):
                param.name = cursor.name_in(cursor.take("`)`").removeprefix("%"))
            terms.annotate(param)

    def _entry(self) -> None:
        cursor, terms = self.cursor, self.terms
        function = terms.functions.get(cursor.token)
        name, stage = cursor.name(), self.header.stage or "compute"
        size: tuple[int, ...] = ()
        interface: list[Variable] = []
        cursor.expect("(")
        while not cursor.accept(")"):
            key = cursor.key()
            if key == "stage":
                stage = cursor.name()
            elif key == "function":
                function = terms.function()
            elif key == "workgroup_size":
                cursor.expect("(")
                size = cursor.counts(")")
            elif key == "interface":
                for operand in terms.operands():
                    if not isinstance(operand, Variable):
                        raise cursor.rejected("an interface lists variables, as `&name`")
                    interface.append(operand)
            else:
                raise cursor.rejected(f"an entry point has no option `{key[:60]}`")
        if function is None or stage not in STAGES:
            raise cursor.rejected("an entry point needs a known `stage` and a `function`")
        entry = EntryPoint(name, stage, function)
        entry.workgroup_size, entry.interface = size, interface
        entry.modes = list(terms.attributes().decorations)
        self.shader.entry_points.append(entry)

    def _intrinsic_row(self, name: str) -> IntrinsicOp:
        cursor, op = self.cursor, unknown_intrinsic(name)
        if not cursor.accept("("):
            return op
        while not cursor.accept(")"):
            key = cursor.key()
            if key == "srcs":
                op.srcs = cursor.name()
            elif key == "flags":
                op.flags = cursor.mask(FLAG_NAMES)
            elif key == "reads":
                op.reads = cursor.mask(MODE_NAMES)
            elif key == "writes":
                op.writes = cursor.mask(MODE_NAMES)
            elif key == "has_result":
                op.has_result = cursor.boolean()
            else:
                raise cursor.rejected(f"an intrinsic's row has no field `{key[:60]}`")
        return IntrinsicOp(name, op.srcs, op.flags, op.reads, op.writes, op.has_result)

    def _alu_row(self, name: str) -> AluOp:
        cursor = self.cursor
        signature, flags = "", 0
        if cursor.accept("("):
            while not cursor.accept(")"):
                key = cursor.key()
                if key == "flags":
                    flags = cursor.checked_mask(cursor.count())
                    continue
                signature = cursor.name()
                if key != "signature" or not re.fullmatch(
                    f"(?:{_PORT},)*{_PORT}->{_PORT}", signature
                ):
                    raise cursor.rejected('expected `flags=N` or a signature such as "f,f->f"')
        return AluOp(name, signature, None, flags)

    def _settle_sizes(self) -> None:
        """Take the sizes that no declaration gave from the uses."""
        terms, shader = self.terms, self.shader
        if terms.unsized_params:
            for function in shader.functions:
                for instr in function.instructions():
                    if isinstance(instr, Call):
                        for param, arg in zip(instr.callee.params, instr.srcs):
                            if param in terms.unsized_params:
                                param.type = arg.type
        if self.header.has_version or self.header.has_pointer_bits:
            return
        for function in shader.functions:
            for variable in function.locals:
                if variable.mode == FUNCTION_TEMP and variable not in terms.unsized_variables:
                    shader.target.pointer_bits = variable.space.bit_size
        for variable in terms.unsized_variables:
            old = variable.space
            variable.space = types.space(old.modes, shader.target.pointer_bits, 1, old.storage)
