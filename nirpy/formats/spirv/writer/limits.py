"""The universal limits of SPIR-V, from section 2.17 of its specification."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.output import Output, unsupported

MAX_NESTING: Final = 1023
MAX_CASES: Final = 16383
MAX_INDICES: Final = 255
MAX_LOCALS: Final = 524287
_MAX_ID_BOUND: Final = 4194303
_MAX_GLOBALS: Final = 65535
_MAX_PARAMETERS: Final = 255
_MAX_MEMBERS: Final = 16383
_MAX_STRUCT_DEPTH: Final = 255


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise unsupported(f"it allows {limit:,} {what}, and this shader needs {count:,}")


def check_module(out: Output) -> None:
    """Refuse a finished module whose declarations are past a limit."""
    check_limit(out.bound, _MAX_ID_BOUND, "ids")
    words, at, variables = out.globals, 0, 0
    depths: dict[int, int] = {}
    while at < len(words):
        opcode, count = words[at] & 0xFFFF, words[at] >> 16
        if opcode == Op.Variable:
            variables += 1
        elif opcode == Op.TypeFunction:
            check_limit(count - 3, _MAX_PARAMETERS, "parameters for a function")
        elif opcode == Op.TypeStruct:
            check_limit(count - 2, _MAX_MEMBERS, "members in a struct")
            inner = [depths.get(member, 0) for member in words[at + 2 : at + count]]
            depth = depths[words[at + 1]] = 1 + max(inner + [0])
            check_limit(depth, _MAX_STRUCT_DEPTH, "levels of nested structs")
        at += count
    check_limit(variables, _MAX_GLOBALS, "global variables")
