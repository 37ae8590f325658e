"""Respells the statements of a dump, of any version, in the syntax of nirpy's own text."""

from __future__ import annotations

import re
from typing import Final, final

from nirpy.formats.text.mesa.declarations import NAME, VIEW, Declarations, modes_text, variable_name
from nirpy.formats.text.mesa.framing import located
from nirpy.formats.text.mesa.indices import has_hexadecimal_indices, respell_indices, split_items
from nirpy.formats.text.mesa.plain_lines import may_have_reading, plain_definition, with_new_labels
from nirpy.formats.text.sources import lanes_of
from nirpy.formats.text.tokens import Lines, parse_integer, quote
from nirpy.formats.text.type_names import LANE_TYPES
from nirpy.ir.numbers import bits_to_float
from nirpy.ir.ops.known import ALU_OPS

_ROLE: Final = re.compile(r" \([a-z_]+\)")
_SOURCE_LIST: Final = re.compile(r"\( ?(?:[%)]|r\d+\b)")
_DEFINITION: Final = re.compile(
    r"(?:(?:vec(\d+) (?=\d))?(?:(\w+) )?(?:div |con )?(%\w+)(\.\S+)?|"
    r"(r\d+(?:\[[^=]*\])?)(?:\.([a-z]+))?) = ?(.*)",
    re.ASCII | re.DOTALL,
)
_READING: Final = re.compile(r"(%\d+) \((?:[-+\d]|true|false|inf|nan)[^()]*\)")
_CONSTANT_READING: Final = re.compile(r" = \([^()]*\)")
_REGISTER: Final = re.compile(r"\b(r\d+)(?:\[(\d+)(?: \+ (%\d+|r\d+))?\])?")
_REGISTER_DECLARATION: Final = re.compile(
    r"decl_reg (?:div |con )?(?:vec(\d\d?) )?(\d\d?)(?:x(\d\d?))? "
    r"(?:div |con )?(r\d+)(?:\[(\d+)\])?"
)
_STRUCT: Final = re.compile(r"&(%\w+)->" + NAME + VIEW)
_ARRAY: Final = re.compile(r"&\(\*(%\w+)\)\[([^\]]*)\]" + VIEW)
_CAST: Final = re.compile(r"\([^*]*+.*?\*\)(%\w+)" + VIEW)
_VAR: Final = re.compile("&" + NAME + VIEW)
_DEREF_FORMS: Final = {"deref_var": _VAR, "deref_struct": _STRUCT, "deref_cast": _CAST}
_OLD_NAMES: Final = {"imov": "mov", "fmov": "mov", "fne": "fneu", "fne32": "fneu32"}
_EXACT: Final[tuple[str, ...]] = ("exact", "no-", "preserve:")
_CONTROL_HINTS: Final = {
    "flatten": "Flatten",
    "don't flatten": "DontFlatten",
    "unroll": "Unroll",
    "don't unroll": "DontUnroll",
}
_POSITIONAL: Final = {
    "load_deref": ["access"],
    "store_deref": ["wrmask", "access"],
    "copy_deref": ["dst_access", "src_access"],
    "memcpy_deref": ["dst_access", "src_access"],
    "load_param": ["param_idx"],
}


@final
class Respeller:
    def __init__(self, dump: Lines) -> None:
        self.dump = dump
        self.out = Lines(dump.file)
        self.declarations = Declarations(dump)
        self.is_hexadecimal = has_hexadecimal_indices(dump)
        self.implied: list[str] = []  # declarations of variables that only derefs show
        self.number = 0
        self.temporaries = 0
        self.digits = 1  # of the longest value number
        self.registers: dict[str, tuple[int, int]] = {}  # bit size and components
        self.debug_names: dict[str, str] = {}
        self.comments: list[str] = []  # of the current statement
        # A dump repeats its constants, variables and index lists many times over.
        self.respelled: dict[str, str] = {}

    def run(self) -> Lines:
        declarations = self.declarations
        depth = 0
        for text, number in zip(self.dump.texts, self.dump.numbers):
            self.number = number
            if text.startswith("decl_var"):
                self._add(declarations.variable(text, number))
            elif depth:
                depth += text.endswith("{") - text.startswith("}")
                self._statement(text)
            elif text.startswith("impl "):
                depth, self.registers, self.debug_names = 1, {}, {}
                self._add(f"impl {declarations.body(text[5:-1].strip())} {{")
            elif not text.startswith("decl_function"):
                self._add(declarations.header(text))
        self.implied += declarations.function_lines()
        self.out.texts[:0] = self.implied
        self.out.numbers[:0] = self.dump.numbers[:1] * len(self.implied)
        return self.out

    def _add(self, text: str) -> None:
        self.out.add(text, self.number)

    def _temporary(self, size: str, text: str) -> str:
        self.temporaries += 1
        label = f"%0t{self.temporaries}"
        self._add(f"{size} {label} = {text}")
        return label

    def _statement(self, text: str) -> None:
        if self.comments:
            self.comments = []
        opens = text.endswith("{")
        if "/*" in text:
            text = self._without_comments(text)
        if "//" in text:
            text, _, remark = text.partition("//")
            self.comments.append(remark.removesuffix("{").strip())
        text = text.strip().removeprefix("div ").removeprefix("con ")
        if not text:
            return
        if "ssa_" in text:
            text = with_new_labels(text, 1 if "deref_var" in text else len(text))
        if self.debug_names:
            text = re.sub(r"%\d+\.\S+", self._without_debug_name, text)
        size, label, right = plain_definition(text)
        if label:
            self._define(size, label, right)
            return
        definition = _DEFINITION.match(text) if " =" in text else None
        if definition is None:
            self._action(text, opens)
            return
        width, size, label, debug_name, register, lanes, right = definition.groups("")
        if register:
            self._register_write(register, lanes, right)
            return
        if width and width != "1":
            size += "x" + width
        if debug_name:
            self.debug_names[label] = debug_name
        self._define(size, label, right)

    def _define(self, size: str, label: str, right: str) -> None:
        self.digits = max(self.digits, len(label) - 1)
        self._add(f"{size} {label} = {self._operation(size, right)}")

    def _without_comments(self, text: str) -> str:
        pieces = text.split("/*")
        for index in range(1, len(pieces)):
            comment, _, pieces[index] = pieces[index].partition("*/")
            self.comments.append(comment.strip())
            pieces[index - 1] = pieces[index - 1].removesuffix(" ")
        return "".join(pieces)

    def _without_debug_name(self, match: re.Match[str]) -> str:
        label, dot, rest = match[0].partition(".")
        return label + (dot + rest).removeprefix(self.debug_names.get(label, ""))

    def _action(self, text: str, opens: bool) -> None:
        word, _, rest = text.partition(" ")
        if opens and word in ("if", "loop"):
            hints = [_CONTROL_HINTS[hint] for hint in self.comments if hint in _CONTROL_HINTS]
            self._add(f"{word} {self._sources(rest.removesuffix('{'))} #[{' '.join(hints)}] {{")
        elif word == "call" or word.startswith("cmat_call"):
            first, space, tail = rest.partition(" ")
            label, args = self.declarations.callee(
                first + space + self._sources(tail), word == "call"
            )
            self._add(f"call {label} {', '.join(args)}")
        elif word == "decl_reg":
            self._register(text)
        elif word == "goto":
            raise located(self.number, "`goto` is not supported: dump after nir_lower_goto_ifs")
        elif word == "abort":
            self._add("@abort")
            self._add("halt")
        elif word == "intrinsic" or word.startswith(("@", "(")):
            self._add(self._operation("", text))
        elif word and word != "preamble":
            self._add(text)

    def _operation(self, size: str, text: str) -> str:
        op, _, rest = text.partition(" ")
        if op == "load_const" or op == "deref_var":
            key = f"{size} {text}"
            made = self.respelled.get(key)
            if made is None:
                is_constant = op == "load_const"
                made = _constant(size, rest) if is_constant else self._deref(size, op, rest)
                self.respelled[key] = made
            return made
        if op.startswith("deref_"):
            return self._deref(size, op, rest)
        if op.startswith("@"):
            return self._intrinsic(op[1:], rest)
        if op == "intrinsic":
            op, _, rest = rest.partition(" ")
            return self._intrinsic(op, rest)
        if op in ("phi", "undefined"):
            return text
        rest = self._without_readings(rest)
        if op.startswith("(") or (" (" in rest and _ROLE.search(rest)):
            return self._texture(op, rest)
        return self._alu(size, op, rest)

    def _without_readings(self, text: str) -> str:
        return "".join(_READING.split(text)) if may_have_reading(text) else text

    def _sources(self, text: str) -> str:
        text = self._without_readings(text)
        return _REGISTER.sub(self._register_read, text) if self.registers else text

    # Registers become the intrinsics that stand for them since 23.2.

    def _register(self, text: str) -> None:
        match = _REGISTER_DECLARATION.match(text)
        if match is None:
            raise located(self.number, "expected `decl_reg SIZE rN`")
        components, bit_size, name = int(match[1] or match[3] or 1), int(match[2]), match[4]
        self.registers[name] = (bit_size, components)
        shape = f"num_components={components}, bit_size={bit_size}"
        self._add(f"32 %{name} = @decl_reg ({shape}, num_array_elems={match[5] or 0})")

    def _register_address(self, match: re.Match[str]) -> tuple[str, str]:
        """The suffix of the intrinsic's name, and its sources after any value."""
        if match[1] not in self.registers:
            raise located(self.number, f"register {match[1]} is not declared")
        if not match[3]:
            return "", f"%{match[1]}"
        return "_indirect", f"%{match[1]}, {self._sources(match[3])}"

    def _register_read(self, match: re.Match[str]) -> str:
        suffix, address = self._register_address(match)
        size = _size(*self.registers[match[1]])
        return self._temporary(size, f"@load_reg{suffix} ({address}) (base={match[2] or 0})")

    def _register_write(self, target: str, letters: str, text: str) -> None:
        match = _REGISTER.match(target)
        assert match is not None
        suffix, address = self._register_address(match)
        bit_size, components = self.registers[match[1]]
        lanes = lanes_of(letters) or tuple(range(components))
        op = ALU_OPS.get(re.split(r"[ .!]", text)[0])
        width = op.output.width if op is not None and op.output.width > 0 else len(lanes)
        size = _size(bit_size, width)
        value = self._temporary(size, self._operation(size, text))
        if width != components:
            # The line shows only the lanes that are written; move them to their places.
            spread = [lanes.index(lane) if lane in lanes else 0 for lane in range(components)]
            spread = spread if width == len(lanes) else list(range(components))
            swizzle = "".join(["abcdefghijklmnop"[min(lane, width - 1, 15)] for lane in spread])
            value = self._temporary("", f"mov {value}.{swizzle}")
        indices = f"base={match[2] or 0}, wrmask={sum([1 << lane for lane in set(lanes)])}"
        self._add(f"@store_reg{suffix} ({value}, {address}) ({indices})")

    # Operations

    def _alu(self, size: str, op: str, text: str) -> str:
        name = op if op in ALU_OPS else re.split(r"[.!]", op)[0]
        sources = self._sources(text)
        if "-" in sources or "abs(" in sources:
            items = [self._modified(name, i, item) for i, item in enumerate(sources.split(", "))]
            sources = ", ".join(items)
        if name == op and not self.comments:
            return f"{_OLD_NAMES.get(name, name)} {sources}"
        is_exact = "!" in op or any(comment.startswith(_EXACT) for comment in self.comments)
        suffixes = "".join([suffix for suffix in (".nsw", ".nuw") if suffix in op])
        text = f"{_OLD_NAMES.get(name, name)}{'!' if is_exact else ''}{suffixes} {sources}"
        return f"fsat {self._temporary(size, text)}" if ".sat" in op else text

    def _modified(self, name: str, index: int, source: str) -> str:
        """Old sources may be negated or absolute, in the type that the operation reads."""
        op = ALU_OPS.get(name)
        is_typed = op is not None and index < len(op.inputs)
        kind = "f" if (op.inputs[index].kind if op and is_typed else name[:1]) == "f" else "i"
        value = source.removeprefix("-")
        if value.startswith("abs("):
            value = self._temporary("", f"{kind}abs {value[4:].replace(')', '')}")
        return self._temporary("", f"{kind}neg {value}") if source.startswith("-") else value

    def _intrinsic(self, name: str, text: str) -> str:
        text = self._without_readings(text)
        sources = ""
        if text.startswith("(%") or _SOURCE_LIST.match(text):
            sources, _, text = text[1:].partition(")")
            sources = self._sources(sources)
        key = "\n".join(["@", name, text, *self.comments]) if self.comments else f"@{name}\n{text}"
        indices = self.respelled.get(key)
        if indices is None:
            indices = self.respelled[key] = self._indices(name, text)
        return f"@{name} ({sources}) {indices}"

    def _indices(self, name: str, text: str) -> str:
        if text.strip() and not (text.strip().startswith("(") and text.endswith(")")):
            raise located(self.number, f"expected `(sources) (indices)` after `{name[:60]}`")
        items = split_items(text.strip().removeprefix("(").removesuffix(")"))
        if items and all([parse_integer(item) is not None for item in items]):
            named = [comment for comment in self.comments if "=" in comment]
            keys = _POSITIONAL.get(name, []) + [f"index{n}" for n in range(len(items))]
            items = named or [f"{key}={item}" for key, item in zip(keys, items)]
        return respell_indices(items)

    def _texture(self, op: str, text: str) -> str:
        lane, _, name = op.removeprefix("(").rpartition(")")
        sources: list[str] = []
        items: list[str] = []
        if text.startswith("(pre-dispatchable)"):
            text = text.replace(")", ",", 1)[1:]
        for item in split_items(self._sources(text)):
            value, _, role = item.removesuffix(")").rpartition(" (")
            if item.startswith("%"):
                sources.append(item)
            elif value:
                items.append(f"{role.replace(' ', '_')}={value}")
            elif "=" in item:
                items.append(item)
            elif re.fullmatch(r"\dD\S*|[A-Z]\S*", item):
                items.append(f"dim={item}")
            else:
                items.append(re.sub(r"\W", "_", item) + "=1")
        if lane not in LANE_TYPES or (items and not all([_is_texture_index(i) for i in items])):
            items += [f"dest_type={lane}"] if lane else []
            return f"@{name} ({', '.join(sources)}) {respell_indices(items)}"
        numbers = [f"{item.partition('=')[2]} ({item.partition('=')[0]})" for item in items]
        return f"({lane}){name} {', '.join(sources + numbers)}"

    def _deref(self, size: str, op: str, text: str) -> str:
        text, bounds, _ = text.partition(" (in bounds)")
        text, _, options = text.partition(" (ptr_stride=")
        if op == "deref_cast":
            old = [comment for comment in self.comments if comment.startswith("ptr_stride=")]
            options = f"(ptr_stride={options}" if options else f"({old[0]})" if old else ""
        if self.registers and op != "deref_var":
            text = re.sub(
                r"(?:(?<=[&*\[])|(?<=\*\)))" + _REGISTER.pattern, self._register_read, text
            )
        form = _DEREF_FORMS.get(op, _ARRAY)
        match = form.match(self._without_readings(text)) if text.endswith(")") else None
        if match is None:
            raise located(self.number, f"this {op} is not in any form that Mesa prints")
        groups: tuple[str, ...] = match.groups()
        base, modes, name = groups[0], groups[-2], groups[-1]
        is_cast = op == "deref_cast"
        type = self.declarations.cast_type(name, modes) if is_cast else self.declarations.type(name)
        view = f"({modes_text(modes)} {type})"
        if op == "deref_var":
            declaration = self.declarations.undeclared(base, modes_text(modes), type)
            if declaration and modes == "function_temp":
                self._add(declaration)
            elif declaration:
                self.implied.append(declaration)
            return f"{op} &{quote(variable_name(base))}"
        if op == "deref_cast":
            return f"{op} ({type} *){base} {view} {options}"
        if op != "deref_struct":
            return f"{op} &(*{base})[{self._array_index(groups[1])}] {view}{bounds}"
        if groups[1]:
            return f"{op} &{base}->{quote(groups[1])} {view}"
        # Nothing tells one nameless member from another.
        address = self._temporary(size, f"@nameless_member ({base})")
        return f"deref_cast ({type} *){address} {view}"

    def _array_index(self, index: str) -> str:
        if self.is_hexadecimal and re.fullmatch("[0-9a-f]+", index):
            index = "0x" + index
        number = parse_integer(index)
        return index if number is None or -(1 << 31) <= number < 1 << 32 else f"uint64_t {index}"


def _is_texture_index(item: str) -> bool:
    return re.fullmatch(r"(?:gather_component|texture|sampler)=\d+", item) is not None


def _size(bit_size: int, components: int) -> str:
    return f"{bit_size}x{components}" if components > 1 else str(bit_size)


def _constant(size: str, text: str) -> str:
    """Only the hexadecimal digits count. A constant that looks like floats is hinted so."""
    if "0x " in text:
        text = re.sub(r"0x +", "0x", text)
    first, _, readings = text.removeprefix("(").partition(")")
    strays = readings and _CONSTANT_READING.sub("", readings)  # for the reader to refuse
    lanes = [lane.partition("=")[0].strip() for lane in first.split(",")]
    numbers = [parse_integer(lane) or 0 for lane in lanes]
    bit_size = size.partition("x")[0]
    is_float = bit_size in ("32", "64") and any(numbers)
    for bits in numbers:
        is_float = is_float and bits >= 0 and not bits >> int(bit_size)
        is_float = is_float and (not bits or 1e-12 < abs(bits_to_float(bits, int(bit_size))) < 1e12)
    return f"load_const ({', '.join(lanes)}){' = (0.0)' if is_float else ''}{strays}"
