"""Tells what language a text is in. Words in its comments do not count."""

from __future__ import annotations

from collections.abc import Iterator

from nirpy.errors import InputError

# Apart, since an expression that starts with plain letters is searched for many times faster.
_NIR = (
    r"shader:\s+MESA_SHADER_",
    r'decl_(?<!\wdecl_)(?:function|var)\s+[\w@#"]',
    r"(?m:^[> \t]{0,80}impl \S.*\{)",
)
_NIR_WORDS = ("MESA_SHADER_", "decl_", "impl ")
_WGSL = r"\b(?:fn|var|struct|const|const_assert|alias|override|enable|requires|diagnostic)\b"
_OTHER_LANGUAGES = {
    r"\bOp(?:Capability|MemoryModel)\s": "SPIR-V assembly: assemble it with spirv-as",
    r"(?i)\b0x07230203|\b119734787\b|\b0x0?3,\s*0x0?2,\s*0x23,\s*0x0?7\b": (
        "a C header that holds SPIR-V: optimize the binary module, and make the header from that"
    ),
    r"#\s*version\s+\d": "GLSL: compile it to SPIR-V with glslang",
    r"\[numthreads\(|:\s*SV_\w|\bcbuffer\s+\w": "HLSL: compile it to SPIR-V with DXC or glslang",
    r"<metal_stdlib>": "Metal, which nirpy writes but does not read",
    r"\b_{0,2}kernel\s+void\b": "OpenCL C: compile it to SPIR-V with clang and llvm-spirv",
}
ADVICE_SPAN = 1 << 20  # how much of a refused input is searched, to say what it is
_COMMENT = r"//[^\n\v\f\r\x85\u2028\u2029]*|/\*"


def may_be_nir(data: str | bytes) -> bool:
    """A quick look, which spares a large file of something else the decoding and the search."""
    if isinstance(data, str):
        return any(word in data for word in _NIR_WORDS)
    return any(word.encode() in data for word in _NIR_WORDS)


def is_nir(text: str) -> bool:
    return any(_says(text, mark) for mark in _NIR)


def may_be_wgsl(text: str) -> bool:
    return _says(text[:ADVICE_SPAN], _WGSL)


def cannot_start_wgsl(text: str) -> bool:
    """Is the first token one that no directive or declaration starts with?"""
    import re

    head = text[:ADVICE_SPAN]
    for start, end in _code_spans(head):
        if code := re.sub(r"^[\s\u200e\u200f]+", "", head[start:end]):
            is_cut = end == len(head) and len(code) < len("const_assert ")
            return not is_cut and re.match(f"[@;/]|{_WGSL}", code) is None
    return False


def refuse_if_binary(head: bytes) -> None:
    """The error that reading all would give, for a long input that starts with `head`."""
    if 0 in head[:2] and not may_be_nir(head):
        raise not_utf8(head, head.index(0))
    try:
        head.decode()
    except UnicodeDecodeError as error:
        if error.end < len(head):  # or else a character may go on past the head
            raise not_utf8(head, error.start) from None


def other_language(text: str) -> InputError | None:
    """The error for a language that nirpy does not read."""
    text = text[:ADVICE_SPAN]
    # WGSL may use the magic number, or a name such as SV_Target, and have a mistake elsewhere.
    if not _says(text, r"\bfn\s+\w+\s*\(|@group\s*\("):
        for mark, advice in _OTHER_LANGUAGES.items():
            if _says(text, mark):
                return InputError(f"the input looks like {advice}")
    return None


def decode(data: str | bytes) -> str:
    """The text, without a byte order mark."""
    try:
        return (data if isinstance(data, str) else data.decode()).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise not_utf8(error.object, error.start) from None


def not_utf8(data: bytes, place: int) -> InputError:
    line, column = data.count(b"\n", 0, place) + 1, place - data.rfind(b"\n", 0, place)
    cause = "UTF-16 or binary" if 0 in data[:4] else "in another encoding, such as Latin-1"
    return InputError(
        f"the input is not SPIR-V, and not UTF-8 text: byte {place}, on line {line}, column "
        f"{column}, is {data[place]:#04x}. It may be {cause}: save text as UTF-8"
    )


def _says(text: str, mark: str) -> bool:
    import re

    pattern = re.compile(mark)
    if not (first := pattern.search(text)):
        return False
    if "/" not in text[: first.end()]:  # no comment can have begun
        return True
    return any(pattern.search(text, start, end) for start, end in _code_spans(text))


def _code_spans(text: str) -> Iterator[tuple[int, int]]:
    """The parts between comments. One that never ends is none: a log may mention `src/*.c`."""
    import re

    opening, brackets = re.compile(_COMMENT), re.compile(r"/\*|\*/")
    start = 0
    while comment := opening.search(text, start):
        end, depth = comment.end(), int(comment[0] == "/*")
        while depth and (bracket := brackets.search(text, end)):  # WGSL's comments nest
            end, depth = bracket.end(), depth + (1 if bracket[0] == "/*" else -1)
        if depth:
            break
        yield start, comment.start()
        start = end
    yield start, len(text)
