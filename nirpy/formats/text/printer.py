"""Prints a shader. The text reads back as the same shader, and broken IR prints too."""

from __future__ import annotations

import re
from typing import Final, final

from nirpy.formats.text.debug_values import debug_line
from nirpy.formats.text.namer import Namer
from nirpy.formats.text.outline import same_source
from nirpy.formats.text.spelling import access_prefix, group, mask_words, safe_name, word
from nirpy.formats.text.tokens import FORMAT_VERSION, VERSION_KEY, quote, spell_name
from nirpy.ir import types
from nirpy.ir.control import Body, Construct, If, Join, Switch
from nirpy.ir.debug_values import DebugValue, debug_values_shown
from nirpy.ir.instructions import Instr
from nirpy.ir.modes import MODE_NAMES
from nirpy.ir.ops.alu import AluOp
from nirpy.ir.ops.intrinsics import FLAG_NAMES, IntrinsicOp, unknown_intrinsic
from nirpy.ir.shader import EntryPoint, Function, Shader, Target
from nirpy.ir.types import Type, without_arrays
from nirpy.ir.values import Declaration, Source, Variable

_INDENT: Final = "    "
_MAX_INDENTS: Final = 32  # keeps the text linear in the depth of nesting
_PLAIN_INFO: Final = (
    r"(?!(?:nirpy_version|shader|workgroup.size|local-size|target|note|preamble):"
    r"|decl_|(?:struct|impl|info)\b)[A-Za-z][\w-]*(?: [\w-]+)*: (?:[!-~](?:[ -~]*[!-~])?)?"
)


def write_text(shader: Shader, stable: bool = False, bare: bool = False) -> str:
    """The shader as text. See `Namer` for the options."""
    lines = _Printer(shader, Namer(shader, stable, bare)).run()
    return "\n".join([text for text, _ in lines]) + "\n"


def print_lines(shader: Shader, stable: bool = False) -> list[tuple[str, Instr | None]]:
    """The lines of `write_text`, each with the instruction that it shows."""
    return _Printer(shader, Namer(shader, stable)).run()


@final
class _Printer:
    def __init__(self, shader: Shader, namer: Namer) -> None:
        self.shader = shader
        self.namer = namer
        self.speller = namer.speller
        self.lines: list[tuple[str, Instr | None]] = []
        self.depth = 0
        self.source: Source | None = None
        self.debug_values: dict[Instr, list[DebugValue]] = {}
        self.case_lines: dict[Body, str] = {}
        entries = shader.entry_points
        # One plain entry point is written as Mesa writes it.
        self.sole_entry = entries[0] if len(entries) == 1 and _is_plain(entries[0]) else None

    def run(self) -> list[tuple[str, Instr | None]]:
        shader = self.shader
        self._header()
        header_end = len(self.lines)
        for declaration in shader.declarations:
            self._declaration(declaration)
        for variable in shader.variables:
            self._variable(variable)
        if self.sole_entry is None:
            for entry in shader.entry_points:
                self._entry(entry)
        for function in shader.functions:
            self._function(function)
        # Only now is it known which types and operations the text mentions.
        rest = self.lines[header_end:]
        del self.lines[header_end:]
        self._types()
        for label, intrinsic in self.speller.intrinsics.items():
            self._add(f"decl_intrinsic {label}{_intrinsic_row(intrinsic)}")
        for label, alu in self.speller.alu_ops.items():
            self._add(f"decl_alu {label}{_alu_row(alu)}")
        return self.lines + rest

    def _add(self, text: str, instr: Instr | None = None) -> None:
        self.lines.append((_INDENT * min(self.depth, _MAX_INDENTS) + text, instr))

    def _header(self) -> None:
        shader = self.shader
        stage = shader.entry_points[0].stage if shader.entry_points else "none"
        self._add(f"{VERSION_KEY}: {FORMAT_VERSION}")
        self._add(f"shader: MESA_SHADER_{stage.upper()}")
        if self.sole_entry is not None and self.sole_entry.workgroup_size:
            self._add(f"workgroup_size: {_numbers(self.sole_entry.workgroup_size)}")
        for key, value in shader.info.items():
            line = f"{key}: {value}"
            is_plain = ":" not in key and re.fullmatch(_PLAIN_INFO, line, re.ASCII) is not None
            self._add(line.rstrip() if is_plain else f"info {quote(key)}: {quote(value)}")
        target = _target_options(shader.target)
        if target:
            self._add(f"target: {', '.join(target)}")
        for note in shader.notes:
            self._add(f"note: {quote(note)}")
        for decoration in shader.preamble:
            self._add(f"preamble: {self.speller.decoration(decoration)}")

    def _types(self) -> None:
        """Define each named type, after those that it holds by value."""
        named = self.speller.named_types
        opened: set[Type] = set()
        done: set[Type] = set()
        position = 0
        while position < len(named):
            pending = [named[position]]
            position += 1
            while pending:
                type = pending[-1]
                if type not in opened:
                    opened.add(type)
                    inner = [without_arrays(member.type) for member in reversed(type.members)]
                    pending += [t for t in inner if t.kind == types.STRUCT and t not in opened]
                elif pending.pop() not in done:
                    done.add(type)
                    self._type(type)

    def _type(self, type: Type) -> None:
        speller = self.speller
        label, attributes = speller.type(type), speller.attributes(type.decorations)
        if type.kind == types.OPAQUE:
            self._add(f"decl_type {label} {speller.operands(type.operands)}{attributes}")
            return
        traits = [("block", type.is_block), ("packed", type.packed), ("open", type.is_open)]
        self._add(f"struct {label}{group([name for name, on in traits if on])}{attributes} {{")
        for index, member in enumerate(type.members):
            text = f"{access_prefix(member.access)}{speller.type(member.type)}"
            text += f" {speller.member(type, index)}"
            text += "" if member.offset == types.NO_OFFSET else f" (offset={member.offset})"
            self._add(_INDENT + text + speller.attributes(member.decorations))
        self._add("}")

    def _declaration(self, value: Declaration) -> None:
        speller = self.speller
        head = f"{'decl_debug' if value.is_debug else 'decl_value'} {speller.declaration(value)}"
        body = f"{spell_name(value.op)} {speller.operands(value.operands)}"
        attributes = speller.attributes(value.decorations, value.flags)
        self._add(f"{head}: {speller.type(value.type)} = {body}{attributes}")

    def _variable(self, variable: Variable) -> None:
        speller = self.speller
        options = [
            f"{name}={number}"
            for name, number in (
                ("location", variable.location),
                ("desc_set", variable.descriptor_set),
                ("binding", variable.binding),
            )
            if number != -1
        ]
        options += [f"builtin={word(variable.builtin)}"] if variable.builtin else []
        options += speller.space_options(variable.space)
        options += ["inexact_initializer=true"] if variable.inexact_initializer else []
        text = f"decl_var {mask_words(variable.mode, MODE_NAMES)} {access_prefix(variable.access)}"
        text += f"{speller.type(variable.type)} {speller.variable(variable)}{group(options)}"
        text += speller.attributes(variable.decorations, variable.flags)
        if variable.initializer is not None:
            text += f" = {speller.constant(variable.initializer, variable.type.value)}"
        self._add(text)

    def _entry(self, entry: EntryPoint) -> None:
        speller = self.speller
        options = [f"stage={spell_name(entry.stage)}"]
        options.append(f"function={speller.function(entry.function)}")
        if entry.workgroup_size:
            options.append(f"workgroup_size=({_numbers(entry.workgroup_size)})")
        if entry.interface:
            options.append(f"interface={speller.operands(tuple(entry.interface))}")
        modes = speller.attributes(tuple(entry.modes))
        self._add(f"decl_entry {spell_name(entry.name)}{group(options)}{modes}")

    def _function(self, function: Function) -> None:
        speller = self.speller
        params = [
            f"{access_prefix(param.access)}{speller.type(param.type)} "
            + (safe_name(param.name) if param.name else f"#{index}")
            + speller.attributes(param.decorations, param.flags)
            for index, param in enumerate(function.params)
        ]
        label = speller.function(function)
        text = f"decl_function {label} ({', '.join(params)})"
        if function.return_type is not types.VOID_TYPE:
            text += f" -> {speller.type(function.return_type)}"
        if self.sole_entry is not None and self.sole_entry.function is function:
            text += " (entrypoint)"
        text += " (exported)" if function.exported else ""
        text += " (dont_inline)" if function.dont_inline else ""
        self._add("")
        self._add(text + speller.attributes(function.decorations))
        if function.is_defined:
            self._add("")
            self._add(f"impl {label} {{")
            self._body(function)
            self._add("}")

    def _body(self, function: Function) -> None:
        self.namer.enter(function)
        outline = self.namer.outline
        self.depth, self.source = 1, None
        self.debug_values = {} if self.namer.bare else debug_values_shown(function)
        for variable in function.locals:
            self._variable(variable)
        for item in outline.items:
            if isinstance(item, Instr):
                label = outline.block_starts.get(item)
                if label is not None:
                    self._add(f"block {label}:")
                if item is function.body.first:
                    for value in self.namer.outside:
                        self._add(self.namer.outside_value(value))
                self._instr(item)
            elif isinstance(item, Join):
                self.depth -= 1
                self._add("}")
            elif item.owner is not None:
                self._open(item, item.owner)
        self.depth = 0

    def _instr(self, instr: Instr) -> None:
        for said in self.debug_values.get(instr, []):
            self._add(debug_line(self.namer, said))
        source = instr.source
        if not self.namer.bare and not same_source(source, self.source):
            self.source = source
            if source is None:
                self._add("source none")
            else:
                position = f"{quote(source.file)}:{source.line}:{source.column}"
                self._add(f"source {position}{self.speller.attributes(source.debug)}")
        if instr not in self.namer.outline.implicit:
            self._add(self.namer.line(instr), instr)
        if isinstance(instr, Construct):
            self.depth += 1
            if isinstance(instr, Switch):
                for index, body in enumerate(instr.bodies):
                    self.case_lines[body] = _case_line(instr, index)

    def _open(self, body: Body, owner: Construct) -> None:
        self.depth -= 1
        if isinstance(owner, Switch):
            self._add(self.case_lines.pop(body))
        elif body is not owner.bodies[0]:
            self._add("} else {" if isinstance(owner, If) else "} continue {")
        self.depth += 1


def _case_line(switch: Switch, index: int) -> str:
    literals = switch.cases[index] if index < len(switch.cases) else ()
    if index != switch.default:
        return f"case {_numbers(literals)}:"
    return f"case {_numbers(literals)}, default:" if literals else "default:"


def _is_plain(entry: EntryPoint) -> bool:
    return entry.name == entry.function.name and not entry.interface and not entry.modes


def _numbers(numbers: tuple[int, ...]) -> str:
    return ", ".join([str(number) for number in numbers])


def _target_options(target: Target) -> list[str]:
    return [
        stated
        for stated, default in zip(_target_fields(target), _target_fields(Target()))
        if stated != default
    ]


def _target_fields(target: Target) -> list[str]:
    return [
        f"casts={str(target.casts).lower()}",
        f"natural_layout={str(target.natural_layout).lower()}",
        f"pointer_bits={target.pointer_bits}",
        f"int_sizes=({_numbers(target.int_sizes)})",
        f"float_sizes=({_numbers(target.float_sizes)})",
        f"max_components={target.max_components}",
        f"default_rounding={str(target.default_rounding).lower()}",
    ]


def _intrinsic_row(op: IntrinsicOp) -> str:
    worst = unknown_intrinsic("")
    options = [] if op.srcs is None else [f"srcs={quote(op.srcs)}"]
    if op.flags != worst.flags:
        options.append(f"flags={mask_words(op.flags, FLAG_NAMES)}")
    if op.reads != worst.reads:
        options.append(f"reads={mask_words(op.reads, MODE_NAMES)}")
    if op.writes != worst.writes:
        options.append(f"writes={mask_words(op.writes, MODE_NAMES)}")
    if op.has_result is not None:
        options.append(f"has_result={str(op.has_result).lower()}")
    return group(options)


def _alu_row(op: AluOp) -> str:
    options = [f"signature={quote(op.signature)}"] if op.signature else []
    return group(options + [f"flags={op.flags}"] if op.flags else options)
