"""Cuts WGSL into tokens, and tells template brackets from comparisons as the standard does."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final, final

from nirpy.formats.wgsl.source import Fault, SourceText
from nirpy.limits import MAX_EXPRESSION_DEPTH

if TYPE_CHECKING:
    from nirpy.machine import Small

# The kind of a keyword or a symbol is its text. These are the others.
NAME: Final = "a name"
NUMBER: Final = "a number"
TEMPLATE_START: Final = "<("
TEMPLATE_END: Final = ")>"
END: Final = "the end of the file"

KEYWORDS: Final = frozenset(
    """alias break case const const_assert continue continuing default diagnostic discard else
    enable false fn for if let loop override requires return struct switch true var while
    _""".split()
)

RESERVED: Final = frozenset(
    """NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await
    become cast catch class co_await co_return co_yield coherent column_major common compile
    compile_fragment concept const_cast consteval constexpr constinit crate debugger decltype
    delete demote demote_to_helper do dynamic_cast enum explicit export extends extern external
    fallthrough filter final finally friend from fxgroup get goto groupshared highp impl
    implements import inline instanceof interface layout lowp macro macro_rules match mediump meta
    mod module move mut mutable namespace new nil noexcept noinline nointerpolation non_coherent
    noncoherent noperspective null nullptr of operator package packoffset partition pass patch
    pixelfragment precise precision premerge priv protected pub public readonly ref regardless
    register reinterpret_cast require resource restrict self set shared sizeof smooth snorm static
    static_assert static_cast std subroutine super target template this thread_local throw trait
    try type typedef typeid typename typeof union unless unorm unsafe unsized use using varying
    virtual volatile wgsl where with writeonly yield""".split()
)

ASSIGNMENTS: Final = frozenset("= += -= *= /= %= &= |= ^= <<= >>=".split())

_NUMBER: Final = re.compile(r"0[xX](?:[pP][+-]|[\w.])*+|\.?[0-9](?:[eE][+-]|[\w.])*+")
_LONG_SYMBOLS: Final = frozenset("/* // << >> && || ++ -- -> <= >= == !=".split()) | ASSIGNMENTS

# What a character may start. Compiled, a loop over these is four times as fast as an expression.
_STRAY: Final = 0
_BLANK: Final = 1
_LETTER: Final = 2
_DIGIT: Final = 3
_SYMBOL: Final = 4
_OPERATOR: Final = 5  # a symbol that may have more characters
_OPENING: Final = 6
_CLOSING: Final = 7
_CLASSES: Final = {
    _BLANK: " \t\n\v\f\r",
    _LETTER: "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_",
    _DIGIT: "0123456789",
    _SYMBOL: "~@{},.:;",
    _OPERATOR: "-+*/%&|^<>=!",
    _OPENING: "([",
    _CLOSING: ")]",
}
_BYTE_CLASSES: Final = bytes(
    [sum([name for name in _CLASSES if chr(code) in _CLASSES[name]]) for code in range(256)]
)
# The parser refuses much less, so what follows need not be cut into tokens.
HOPELESS_DEPTH: Final = 4 * MAX_EXPRESSION_DEPTH
_HINTS: Final = {
    "#": ": WGSL has no preprocessor",
    "?": ": write select(f, t, condition)",
    "\x1b": ": the text has terminal colour codes",
}
_COMMENT_MARK: Final = re.compile(r"/\*|\*/")


@final
class Tokens:
    """Three lists in step. The last token is END."""

    def __init__(self) -> None:
        self.kinds: list[str] = []
        self.texts: list[str] = []
        self.offsets: list[int] = []
        # Each `<` that may yet open a template list, with the bracket depth at which it stands.
        self.candidates: list[tuple[int, int]] = []
        self.depth = 0
        self.braces = 0

    def add(self, kind: str, text: str, at: int) -> None:
        self.kinds.append(kind)
        self.texts.append(text)
        self.offsets.append(at)

    def add_bracket(self, text: str, at: int, opens: bool) -> None:
        if not opens:
            self._drop_candidates()
        self.depth = self.depth + 1 if opens else max(0, self.depth - 1)
        self.add(text, text, at)

    def add_symbol(self, text: str, at: int) -> int:
        """Returns how much of `text` was taken: `>>` may close two lists."""
        candidates, first = self.candidates, ord(text[0])
        self.braces += int(first == ord("{")) - int(first == ord("}"))
        if first == ord("<") and len(text) == 1:
            if self.kinds and (self.kinds[-1] == NAME or self.kinds[-1] == "var"):
                candidates.append((len(self.kinds), self.depth))
        elif not candidates:
            pass
        elif first == ord(">") and candidates[-1][1] == self.depth:
            self.kinds[candidates.pop()[0]] = TEMPLATE_START
            self.add(TEMPLATE_END, ">", at)
            return 1
        elif text == "&&" or text == "||":
            self._drop_candidates()
        elif text == ";" or text == "{" or text == ":" or text in ASSIGNMENTS:
            candidates.clear()
        self.add(text, text, at)
        return len(text)

    def _drop_candidates(self) -> None:
        while self.candidates and self.candidates[-1][1] >= self.depth:
            self.candidates.pop()


def tokenize(source: SourceText) -> Tokens:
    tokens, text = Tokens(), source.text
    classes = _classes_of(text)
    at: Small = 0
    size: Small = len(text)
    while at < size:
        start, first = at, classes[at]
        at += 1
        if first == _BLANK:
            continue
        if first == _LETTER:
            while classes[at] == _LETTER or classes[at] == _DIGIT:
                at += 1
            word = text[start:at]
            if not word.isascii():
                _check_name(word, start)
            tokens.add(word if word in KEYWORDS else NAME, word, start)
        elif first == _DIGIT or (classes[at] == _DIGIT and ord(text[start]) == ord(".")):
            at = _number_end(text, classes, start)
            tokens.add(NUMBER, text[start:at], start)
        elif first == _STRAY:
            raise _stray(text[start], start)
        elif max(tokens.depth, tokens.braces) > HOPELESS_DEPTH:
            break
        elif first in (_OPENING, _CLOSING):
            tokens.add_bracket(text[start], start, first == _OPENING)
        elif first == _SYMBOL or classes[at] != _OPERATOR:
            tokens.add_symbol(text[start], start)
        elif (symbol := _operator(text, start)) == "//":
            at = source.next_line(start)
        elif symbol == "/*":
            at = _skip_comment(text, start)
        else:
            at = start + tokens.add_symbol(symbol, start)
    tokens.add(END, "", tokens.offsets[-1] + len(tokens.texts[-1]) if tokens.texts else 0)
    return tokens


def _classes_of(text: str) -> bytes:
    """One for each character, and one for the end.

    Past ASCII, all but the blanks is taken into a word, which is then checked as a whole.
    """
    if not text.isascii():
        text = re.sub("[^\0-\x7f]", "a", re.sub("[\x85\u200e\u200f\u2028\u2029]", " ", text))
    return (text.encode() + b"\0").translate(_BYTE_CLASSES)


def _number_end(text: str, classes: bytes, start: Small) -> Small:
    """`_NUMBER` decides only what has a sign or is not ASCII."""
    at = start
    while classes[at] in (_DIGIT, _LETTER) or (classes[at] == _SYMBOL and text[at] == "."):
        at += 1
    is_before_sign = classes[at] == _OPERATOR and text[at - 1] in "eEpP"
    if not is_before_sign and (text.isascii() or text[start:at].isascii()):
        return at
    found = _NUMBER.match(text, start)
    assert found is not None
    return found.end()


def _operator(text: str, at: int) -> str:
    for length in (3, 2):
        if text[at : at + length] in _LONG_SYMBOLS:
            return text[at : at + length]
    return text[at]


def _check_name(word: str, start: int) -> None:
    for index, character in enumerate(word):
        if not ("a" + character if index else character).isidentifier():
            raise _stray(character, start + index)


def _stray(character: str, at: int) -> Fault:
    import unicodedata

    name = unicodedata.name(character, "control character").lower()
    code = f"U+{ord(character):04X}"
    return Fault(at, f"unexpected character {code} ({name}){_HINTS.get(character, '')}")


def _skip_comment(text: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    raise Fault(start, "this comment is never closed")
