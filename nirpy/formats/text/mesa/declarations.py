"""Respells a dump's header, types, variables and functions."""

from __future__ import annotations

import re
from typing import Final, final

from nirpy.formats.text.mesa.framing import located
from nirpy.formats.text.tokens import Lines, quote
from nirpy.formats.text.type_names import builtin_type
from nirpy.ir.modes import MODES_BY_NAME
from nirpy.ir.shader import STAGES

# `(modes [precision] type)` at the end of a deref.
VIEW: Final = r" ?\(([a-z_|]*) (?:(?:highp|mediump|lowp) )?(.*)\)$"
NAME: Final = r"([^ (]*+.*?)"  # before that. It may hold anything, but a word is passed quickly.
_VARIABLE_VIEW: Final = re.compile(NAME + VIEW)
_VARIABLE: Final = re.compile(r"decl_var ([a-z_ ]*)(INTERP_MODE_\w+)")
_INITIALIZER: Final = re.compile(r" = ([{&].*|null$)")
_LOCATION: Final = re.compile(r" \(([^(), ]*|\(null\)[.a-z]*)((?:, \d+, \d+)?)\)( compact)?$")
_FUNCTION: Final = re.compile(r"decl_function (.*?) ?\(((?:\d[^()]*)?)\)((?: \([^()]*\))*)$")
_FORMAT_MARK: Final = re.compile(r"[_\d]")
_FORMAT: Final = re.compile(r"(?:[rgbax]\d+)+_[a-z]+")
_QUALIFIERS: Final = {
    "centroid": "Centroid",
    "sample": "Sample",
    "patch": "Patch",
    "invariant": "Invariant",
    "per_primitive": "PerPrimitiveEXT",
    "per_vertex": "PerVertexKHR",
    "mediump": "relaxed_precision",
    "lowp": "relaxed_precision",
}
_OTHER_QUALIFIERS: Final = ("bindless", "per_view", "ray_query", "fb_fetch_output")
_ACCESS: Final = ("coherent", "volatile", "restrict", "readonly", "writeonly", "non-temporal")
_FORMAT_KINDS: Final = {"float": "f", "uint": "ui", "sint": "i", "unorm": "", "snorm": "Snorm"}
_ODD_FORMATS: Final = {"r11g11b10_float": "R11fG11fB10f", "r10g10b10a2_unorm": "Rgb10A2"}
_NAMELESS: Final = ("struct", "structtype")  # what Mesa and llvm-spirv call any unnamed struct
_TYPE_ALIASES: Final = {"samplerShadow": "sampler", "vbuffer": "vimageBuffer"}


def modes_text(modes: str) -> str:
    if modes in MODES_BY_NAME and modes != "generic":
        return modes
    names = [name if name in MODES_BY_NAME else "other" for name in modes.split("|")]
    return "shader_temp|function_temp|shared|global" if modes == "generic" else "|".join(names)


def variable_name(name: str) -> str:
    """Mesa's number stays in the name, as its old `@3`, so that passes do not renumber it."""
    stem, mark, number = name.rpartition("#")
    return f"{stem}@{number}" if mark and number.isdigit() else name


def access_text(words: list[str]) -> tuple[list[str], list[str]]:
    """The qualifiers that the IR has, and the others. An atomic access must stay as it is."""
    known = [word for word in words if word in _ACCESS]
    others = [word for word in words if word not in _ACCESS and word != "none"]
    return known + ["coherent", "volatile"] if "atomic" in words else known, others


@final
class Signature:
    def __init__(self, label: str, line: str) -> None:
        self.label = label
        self.line = line


@final
class Namesakes:
    """The functions of one name. A stripped module calls them all `(null)`."""

    def __init__(self) -> None:
        self.signatures: list[Signature] = []
        self.by_arity: dict[int, list[Signature]] = {}
        self.bodies = 0
        self.are_exported = False


@final
class Declarations:
    def __init__(self, dump: Lines) -> None:
        self.stage = ""
        self.declared: set[str] = set()
        self.initializers: dict[str, tuple[str, int]] = {}  # text and line, by variable name
        self.functions: dict[str, Namesakes] = {}
        self.signatures: list[Signature] = []
        self.caller: Signature | None = None  # whose body is being read
        self.type_texts: dict[str, str] = {}
        self.nameless_views = 0
        # Names and types may be empty or hold spaces; a deref shows where one ends.
        self.used: dict[str, str] = {}
        references: set[str] = set()
        for text, number in zip(dump.texts, dump.numbers):
            if text.startswith("decl_function"):
                self._function(text, number)
            elif "&" in text and "deref_var" in text and not text.startswith("decl_var"):
                reference = text.partition("= deref_var &")[2]
                is_new = reference.endswith(")") and reference not in references
                match = _VARIABLE_VIEW.match(reference) if is_new else None
                references.add(reference)
                if match is not None:
                    self.used[match[1]] = match[3]

    def header(self, text: str) -> str:
        key, _, value = text.partition(":")
        value = value.strip()
        if key == "shader":
            stage = value.removeprefix("MESA_SHADER_").lower()
            self.stage = stage if stage in STAGES else "none"
            return f"shader: {self.stage}"
        if key in ("local-size", "workgroup-size", "workgroup_size"):
            return f"workgroup_size: {value}"
        return f"info {quote(key)}: {quote(value)}"

    def cast_type(self, text: str, modes: str) -> str:
        """A cast's type decides whether two views of one address are the same."""
        name, bracket, sizes = text.partition("[")
        name = name.partition("#")[0]
        if self.stage != "kernel" or name not in _NAMELESS:
            return self.type(text, "global" in modes)
        self.nameless_views += 1
        return self.type(f"{name}{bracket}{sizes.partition('#')[0]}#0{self.nameless_views}", True)

    def type(self, text: str, keep_number: bool = False, options: str = "") -> str:
        """Mesa numbers a struct's other layouts, but not their arrays, so numbers mostly go."""
        plain = not keep_number and not options
        if plain and text in self.type_texts:
            return self.type_texts[text]
        name, _, number = text.rpartition("#")
        if not number.isdigit():
            name, number = text, ""
        sizes = ""
        while name.endswith("]") and "[" in name:
            bracket = name.rindex("[")
            name, sizes = name[:bracket], name[bracket:] + sizes
        name = _TYPE_ALIASES.get(name, name).replace("subpassInput", "imageSubpass")
        if builtin_type(name) is None:
            name = quote(name) + (f"#{number}" if keep_number and number else "")
        elif "image" in name:
            name += options
        if plain:
            self.type_texts[text] = name + sizes
        return name + sizes

    def variable(self, text: str, number: int) -> str:
        match = _VARIABLE.match(text)
        if match is None:
            raise located(number, "expected `decl_var MODE INTERP_MODE_... TYPE NAME`")
        mode, attributes = "", []
        for flag in match[1].split():
            if flag in _QUALIFIERS or flag in _OTHER_QUALIFIERS:
                attributes.append(_QUALIFIERS.get(flag) or f"MesaQualifier({quote(flag)})")
            else:
                mode = modes_text(flag)
        initializer = _INITIALIZER.search(text, match.end()) if " = " in text else None
        rest: str = text[match.end() : initializer.start() if initializer else len(text)]
        location = " ()"
        place = _LOCATION.search(rest) if mode else None
        if place is not None:
            rest, location = rest[: place.start()], f" ({quote(place[1])}{place[2]})"
            attributes += ['MesaQualifier("compact")'] if place[3] else []
        words, type, name = self._split(rest.split())
        format = words.pop() if words and _FORMAT_MARK.search(words[-1]) else ""
        if len(words) > 1 and _FORMAT_MARK.search(words[-2]):
            format = words.pop(-2)
        access, others = access_text(words)
        attributes += [_QUALIFIERS.get(word) or f"MesaQualifier({quote(word)})" for word in others]
        name = variable_name(name)
        self.declared.add(name)
        if initializer is not None:
            self.initializers[name] = (initializer[1], number)
        type = self.type(type, False, format and f"<format={quote(_format(format))}>")
        head = " ".join([mode, match[2], *access, type, quote(name)])
        return f"decl_var {head}{location}" + (f" #[{', '.join(attributes)}]" if attributes else "")

    def undeclared(self, name: str, mode: str, type: str) -> str:
        """Declare a variable that Mesa has dropped ahead of its derefs, or a paste has left out."""
        name = variable_name(name)
        if name in self.declared:
            return ""
        self.declared.add(name)
        may_be_initialized = mode in ("function_temp", "shader_temp", "constant", "shared")
        unknown = " (inexact_initializer=true) = null" if may_be_initialized else ""
        return f"decl_var {mode} {type} {quote(name)}{unknown}"

    def _split(self, words: list[str]) -> tuple[list[str], str, str]:
        """The qualifiers, the type and the name."""
        for start in range(len(words), max(len(words) - 12, -1), -1):
            name = " ".join(words[start:])
            type = self.used.get(name)
            size = 0 if type is None else len(type.split())
            if type is not None and size <= start and " ".join(words[start - size : start]) == type:
                return words[: start - size], type, name
        count = 0
        while count < len(words) - 1 and _is_qualifier(words[count]):
            count += 1
        rest = words[count:] or [""]
        if len(rest) == 1:
            return words[:count], rest[0], ""
        return words[:count], " ".join(rest[:-1]), rest[-1]

    def _function(self, text: str, number: int) -> None:
        match = _FUNCTION.match(text)
        if match is None:
            raise located(number, "expected `decl_function NAME (PARAMETERS)`")
        counted = re.fullmatch(r"(\d{1,9}) params", match[2])
        params = [param.partition(" ") for param in match[2].split(", ") if param]
        listed = ", ".join([f"{size} {quote(name)}" for size, _, name in params])
        marks = [mark for mark in ("(entrypoint)", "(exported)") if mark in match[3]]
        marks += ["(dont_inline)"] if "(noinline)" in match[3] else []
        arity = len(params) if counted is None else int(counted[1])
        self.declare(
            match[1], arity, f"({listed if counted is None else match[2]}) {' '.join(marks)}"
        )

    def declare(self, name: str, arity: int, tail: str, is_callable: bool = True) -> Signature:
        label = f"{quote(name)}#{len(self.signatures)}"
        signature = Signature(label, f"decl_function {label} {tail}")
        self.signatures.append(signature)
        if is_callable:
            namesakes = self.functions.setdefault(name, Namesakes())
            namesakes.signatures.append(signature)
            namesakes.by_arity.setdefault(arity, []).append(signature)
        return signature

    def body(self, name: str) -> str:
        namesakes = self.functions.setdefault(name, Namesakes())
        if namesakes.bodies == len(namesakes.signatures):
            self.declare(name, 0, "()")
        namesakes.bodies += 1
        self.caller = namesakes.signatures[namesakes.bodies - 1]
        return self.caller.label

    def function_lines(self) -> list[str]:
        exported = {
            signature
            for namesakes in self.functions.values()
            if namesakes.are_exported
            for signature in namesakes.signatures
        }
        return [s.line + (" (exported)" if s in exported else "") for s in self.signatures]

    def callee(self, text: str, is_direct: bool) -> tuple[str, list[str]]:
        """The label and the arguments of a call. One that cannot be followed may do anything."""
        words = text.split(" ", 12)
        name = words[0]
        for count in range(len(words) + 1):
            if " ".join(words[:count]) in self.functions:
                name = " ".join(words[:count])
        args: list[str] = re.findall(r"%\w+", text[len(name) :])
        namesakes = self.functions.get(name) or Namesakes()
        fitting = namesakes.by_arity.get(len(args), [])
        if len(fitting) == 2 and self.caller is not None:
            # llvm-spirv follows a kernel with a namesake that calls it, which Mesa wraps in turn.
            # Otherwise, all that is known is that no function calls itself.
            if self.caller.label.startswith(quote(f"__wrapped_{name}")):
                fitting = fitting[1:]
            else:
                fitting = [each for each in fitting if each is not self.caller]
        if len(fitting) == 1 and is_direct and "(indirect " not in text:
            return fitting[0].label, args
        namesakes.are_exported = True
        return self.declare(name, len(args), f"({len(args)} params)", False).label, args


def _is_qualifier(word: str) -> bool:
    if word in _ACCESS or word in (
        "none",
        "highp",
        "mediump",
        "lowp",
        "reorderable",
        "speculatable",
    ):
        return True
    return "-" in word or _FORMAT.fullmatch(word) is not None


def _format(name: str) -> str:
    """Mesa's name of an image format as SPIR-V's, where it has one."""
    layout, _, kind = name.partition("_")
    sizes: set[str] = set(re.findall(r"\d+", layout))
    if len(sizes) != 1 or kind not in _FORMAT_KINDS:
        return _ODD_FORMATS.get(name, name)
    return re.sub(r"\d", "", layout).capitalize() + sizes.pop() + _FORMAT_KINDS[kind]
