"""Cuts WGSL into tokens, and tells template brackets from comparisons as the standard does."""

from __future__ import annotations

import re
from typing import Final, final

from nirpy.formats.wgsl.source import Fault, SourceText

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
_CLASSES: Final = {
    _BLANK: " \t\n\v\f\r",
    _LETTER: "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_",
    _DIGIT: "0123456789",
    _SYMBOL: "~@()[]{},.:;",
    _OPERATOR: "-+*/%&|^<>=!",
}
_ASCII_CLASSES: Final = bytes(
    [sum([name for name in _CLASSES if chr(code) in _CLASSES[name]]) for code in range(128)]
)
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

    def add(self, kind: str, text: str, at: int) -> None:
        self.kinds.append(kind)
        self.texts.append(text)
        self.offsets.append(at)

    def add_symbol(self, text: str, at: int) -> int:
        """Returns how much of `text` was taken: `>>` may close two lists."""
        candidates = self.candidates
        if text == "(" or text == "[":
            self.depth += 1
        elif text == ")" or text == "]":
            self._drop_candidates()
            self.depth = max(0, self.depth - 1)
        elif text == "<":
            if self.kinds and (self.kinds[-1] == NAME or self.kinds[-1] == "var"):
                candidates.append((len(self.kinds), self.depth))
        elif not candidates:
            pass
        elif text[0] == ">" and candidates[-1][1] == self.depth:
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
    at, size = 0, len(text)
    while at < size:
        start, first = at, _class_at(text, at)
        if first == _BLANK:
            at += 1
        elif first == _LETTER:
            at = _word_end(text, at)
            word = text[start:at]
            if not word.isascii():
                _check_name(word, start)
            tokens.add(word if word in KEYWORDS else NAME, word, start)
        elif first == _DIGIT or (ord(text[at]) == ord(".") and _class_at(text, at + 1) == _DIGIT):
            at = _number_end(text, at)
            tokens.add(NUMBER, text[start:at], start)
        elif first == _STRAY:
            raise _stray(text[at], at)
        else:
            symbol = text[at] if first == _SYMBOL else _operator(text, at)
            if symbol == "//":
                at = source.next_line(at)
            elif symbol == "/*":
                at = _skip_comment(text, at)
            else:
                at += tokens.add_symbol(symbol, at)
    tokens.add(END, "", tokens.offsets[-1] + len(tokens.texts[-1]) if tokens.texts else 0)
    return tokens


def _class_at(text: str, at: int) -> int:
    """Past ASCII, all but the blanks is taken into a word, which is then checked as a whole."""
    if at >= len(text):
        return _STRAY
    code = ord(text[at])
    if code < 128:
        return _ASCII_CLASSES[code]
    return _BLANK if code in (0x85, 0x200E, 0x200F, 0x2028, 0x2029) else _LETTER


def _word_end(text: str, at: int) -> int:
    while _class_at(text, at) in (_LETTER, _DIGIT):
        at += 1
    return at


def _number_end(text: str, start: int) -> int:
    at = start
    while _class_at(text, at) == _DIGIT:
        at += 1
    if _class_at(text, at) != _LETTER and text[at : at + 1] != ".":
        return at
    found = _NUMBER.match(text, start)
    assert found is not None
    return found.end()


def _operator(text: str, at: int) -> str:
    if _class_at(text, at + 1) == _OPERATOR:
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
