"""Finds the shaders in a log or a mail, and puts each statement back on one line."""

from __future__ import annotations

import re
from typing import Final, final

from nirpy.errors import InputError, LimitError
from nirpy.formats.text.mesa.folding import unfold
from nirpy.formats.text.mesa.plain_lines import is_plain_statement, single_spaced
from nirpy.formats.text.tokens import Lines

_START: Final = re.compile(r"shader: ?MESA_SHADER_\w+$")
_HEADER: Final = re.compile(r"(?!(?:info|warn|warning|err|error|debug|trace):)[a-z][\w -]{0,60}:")
_STATEMENT: Final = re.compile(
    r"(?:/\* [^*]* \*/ )?(?:(?:div|con) )?"
    r"(?:\d+(?:x\d+)? %|(?:\w+ )?%\S+ = [a-z@(]|vec\d+ \d+ |r\d+\S*(?: \+ \S+)? =)"
    r"|(?:(?:div|con) )?(?:block \w+:|loop\b)|(?://|/\*) (?:preds|succs|0x)|\(\w+\)[a-z]"
    r"|(?:intrinsic|call|cmat_call\w+|if|decl_var|decl_reg|goto|preamble)\b"
    r"|@[a-z]|\}|(?:break|continue|return|halt|abort)(?:$| /)"
)
# The words of Mesa's `//` comments, other than deref chains and names.
_REMARKS: Final = re.compile(
    r"(?:(?:preds:|succs:|b\d+|exact|no-\w+|preserve:\S+|don't|flatten|unroll|divergent|always"
    r"|taken|\{),? ?)++"
)
# What may be left of a deeply indented statement on its first line.
_OPENING: Final = re.compile(
    r"(?:div|con)(?: block)?|block|r\d+\S*|(?:div |con )?(?:vec\d+|(?:vec\d+ )?\d+(?:x\d+)?)"
    r"(?: div| con)?(?: %\d+| ssa_\d+)?"
)
# Another thread's message, such as `MESA: warning: ...` or Wine's `0124:fixme:d3d:...`.
_MESSAGE: Final = re.compile(
    r"(?!b\d|block_\d|preds|succs|preserve)(?:\[|[A-Za-z][\w .()/-]{0,60}: )"
    r"|[0-9a-f.:]{4,30}(?<=:)(?:fixme|err|warn|trace):"
)
_OMISSION: Final = re.compile(r"[\[<(]? ?(?:\.\.\.|\u2026|snip|SNIP)[ .]{0,4}[\]>)]?")
# What `nir_validate` and `NIR_DEBUG=print_pass_flags` add to a line.
_ASIDE: Final = re.compile(r" error: .{1,400}\.c:\d+\)$| \(pass_flags: 0x\w+\)")
_OLD_TEXTURE_END: Final = re.compile(
    r"\([a-z_]+\),$"
)  # until 2019 a comma followed the last source
_DECLARERS: Final[tuple[str, ...]] = ("decl_var", "decl_function", "impl")
# Names may hold a lone bracket.
_NAMING: Final[tuple[str, ...]] = ("call", "cmat_call", "decl_function", "impl")
_MAX_LENGTH: Final = 8192  # of a statement, without its initializer


def find_dumps(file: list[str]) -> list[Lines | InputError]:
    """An error stands for a dump that is damaged, and costs the others nothing."""
    framer = _Framer(file)
    for index, line in enumerate(unfold(file, _starts_line)):
        try:
            framer.take(line, index + 1)
        except InputError as error:
            framer.abandon(error)
            framer.take(line, index + 1)  # it may be the start of the next one
    try:
        framer.finish()
    except InputError as error:
        framer.abandon(error)
    return framer.dumps


def located(number: int, cause: str) -> InputError:
    return InputError(f"line {number}, column 1: {cause}")


def _is_statement(text: str) -> bool:
    return _starts_statement(text) or _OPENING.fullmatch(text) is not None


def _starts_statement(text: str) -> bool:
    return is_plain_statement(text) or _STATEMENT.match(text) is not None


def _declares(text: str) -> bool:
    return text.startswith(_DECLARERS) and text.partition(" ")[0] in _DECLARERS


def _starts_line(line: str) -> bool:
    """Is this a line as Mesa starts it: in a body, indented; outside, at the margin?"""
    text = " ".join(line.split())
    if _declares(text) or line in ("", "}") or _HEADER.match(line):
        return not text.startswith(("preds:", "succs:"))
    return line.startswith(("\t", "    ")) and _is_statement(text)


def _continues_remark(last: str, text: str) -> bool:
    """Only what Mesa would print does, lest a mistyped instruction vanish into a comment."""
    if text.startswith(("&", "*)", "//")) or (last.endswith("//") and " " not in text):
        return True
    chain = last.partition("//")[2] or last
    return chain.count("(") > chain.count(")") or _REMARKS.fullmatch(text) is not None


@final
class _Framer:
    def __init__(self, file: list[str]) -> None:
        self.file = file
        self.dumps: list[Lines | InputError] = []
        self.lines = Lines(file)
        self.prefix: re.Pattern[str] | None = None  # what a logger puts before each line
        self.pieces: list[str] = []  # of the statement being gathered
        self.number = 0
        self.open_brackets = 0
        self.in_comment = False
        self.in_remark = False  # a `//` comment
        self.may_be_whole = False  # it is in a body, and nothing about it asks for more
        self.depth = 0
        self.impl_number = 0
        self.in_header = False
        self.declared: dict[str, int] = {}  # how many bodies each name still waits for
        self.has_body = False
        self.is_done = False

    def take(self, line: str, number: int) -> None:
        if ":" in line and ("error: " in line or "pass_flags" in line):
            line = _ASIDE.sub("", line)
        text = single_spaced(line)
        if "MESA_SHADER_" in text:
            start = _START.search(text)
            if start is not None:
                self._start(text[: start.start()], start[0], number)
                return
        if self.prefix is not None:
            prefix = self.prefix.match(text)
            text = text if prefix is None else text[prefix.end() :]
        text = text.lstrip("> ")
        if not text or self.is_done:
            return
        if self.may_be_whole and _starts_statement(text):
            self._flush()
            self.number = number
            self._add_piece(text)
            return
        if self.depth and _OMISSION.fullmatch(text):
            raise located(number, "part of this function has been left out")
        if self.pieces and self._continues(text):
            self._add_piece(text)
            return
        self._flush()
        if self._begins(text, number):
            self.number = number
            self._add_piece(text)

    def _start(self, prefix: str, text: str, number: int) -> None:
        self.finish()
        prefix = prefix.strip("> ")
        words = [re.sub(r"\d+", r" ?+\\d++", re.escape(word)) for word in prefix.split()]
        self.prefix = re.compile("[> ]*+" + " ?+".join(words)) if 0 < len(prefix) < 120 else None
        self.lines.add(text, number)
        self.in_header = True

    def finish(self) -> None:
        self._flush()
        if self.depth:
            raise located(self.impl_number, "this function never ends: is the dump cut off?")
        if self.has_body:
            self.dumps.append(self.lines)
        elif self.declared:
            raise located(self.number, "the shader has no `impl`: is the dump cut off?")
        self.lines, self.declared = Lines(self.file), {}
        self.has_body = self.is_done = self.in_header = False

    def abandon(self, error: InputError) -> None:
        self.dumps.append(error)
        self.lines, self.declared, self.pieces = Lines(self.file), {}, []
        self.depth = self.open_brackets = 0
        self.has_body = self.in_comment = self.in_remark = self.may_be_whole = False
        self.is_done = True

    def _add_piece(self, text: str) -> None:
        self.pieces.append(text)
        if "/" in text:
            opened, closed = text.rfind("/*"), text.rfind("*/")
            self.in_comment = opened > closed or (self.in_comment and closed < 0)
            self.in_remark = self.in_remark or "//" in text
        first = self.pieces[0]
        initial = first[0]
        is_plain = initial in "136v@/" or first.startswith("intrinsic ")
        if is_plain or not first.startswith(_NAMING):
            self.open_brackets += text.count("(") - text.count(")")
        if not is_plain and first.startswith(("decl_var", "source_")):
            self.open_brackets += text.count("{") - text.count("}")
        self.may_be_whole = (
            is_plain
            and self.depth > 0
            and not (self.open_brackets or self.in_comment or text[-1] in "=,")
            and (initial in "@/i" or " = " in first)
        )

    def _continues(self, text: str) -> bool:
        first, last = self.pieces[0], self.pieces[-1]
        if len(self.pieces) == 1 and first in _NAMING:  # the name was too long for the line
            return True
        if text.startswith(("decl_", "impl ")) or text == "impl":
            return False
        may_be_opening = first[0] in "0123456789bcdrv" and not first.startswith(("decl_", "block "))
        if may_be_opening and _OPENING.fullmatch(" ".join(self.pieces[:6])):
            return True
        if text.startswith("block ") and _starts_statement(text):
            return False
        if text.startswith("struct ") and text.endswith("{"):  # NIR_DEBUG=print_struct_decls
            return False
        if last.endswith("),") and _OLD_TEXTURE_END.search(last) and _is_statement(text):
            return text.isdigit()
        if self.in_comment or last.endswith(("=", ",")):
            return not (self.in_remark and _starts_statement(text))
        if first.startswith(("if", "impl", "loop", "div loop", "con loop", "} ")):
            return not last.endswith("{")
        if self.open_brackets > 0 and (text[0] == "}" or first.startswith("decl_var")):
            return first.startswith(("decl_var", "source_"))
        if self.in_header:
            return self.open_brackets > 0 and not _HEADER.match(text)
        if first == "}":
            return self.depth > 1 and text in ("else {", "continue {")
        if first.startswith("decl_function"):
            return text[0] == "(" or not last.endswith(")")
        if first.startswith("decl_var") and text[0] == "@":  # a name, not an intrinsic
            return True
        if self.open_brackets > 0 and text[0] != "@":
            return not _starts_statement(text)
        if _is_statement(text) or _MESSAGE.match(text):
            return False
        return not self.in_remark or _continues_remark(last, text)

    def _begins(self, text: str, number: int) -> bool:
        """Is this the start of a statement, rather than something else in the log?"""
        if self.depth:
            if _is_statement(text):
                return True
            if _declares(text):
                raise located(self.impl_number, "this function never ends: is the dump cut off?")
            if _MESSAGE.match(text) or text.startswith(("//", "/*")):
                return False
            raise located(number, f"expected an instruction, found `{text[:60]}`")
        if _declares(text):
            self.in_header = False
            return True
        return self.in_header and _HEADER.match(text) is not None

    def _flush(self) -> None:
        if not self.pieces:
            return
        text = self.pieces.pop()
        if self.pieces:
            text, self.pieces = " ".join([*self.pieces, text]), []
        self.open_brackets = 0
        self.in_comment = self.in_remark = self.may_be_whole = False
        if len(text) > _MAX_LENGTH and (
            not text.startswith("decl_var") or len(text.partition(" = ")[0]) > _MAX_LENGTH
        ):
            raise LimitError(f"line {self.number}, column 1: Mesa prints no statement this long")
        if self.depth:
            self.depth += text.endswith("{") - text.startswith("}")
        elif text.startswith("decl_function"):
            name = text.split(" ")[min(1, text.count(" "))]
            self.declared[name] = self.declared.get(name, 0) + 1
        elif text.startswith("impl"):
            if not text.endswith("{"):
                return
            name = text.split(" ")[1]
            if self.declared.get(name) == 0:
                # A pass's trace prints the function again; it is no part of the shader.
                self.is_done = True
                return
            self.declared[name] = self.declared.get(name, 1) - 1
            self.depth, self.impl_number, self.has_body = 1, self.number, True
        self.lines.add(text, self.number)
