"""Respells the constant indices of intrinsics and textures, and those of old array derefs."""

from __future__ import annotations

import re
from typing import Final

from nirpy.formats.text.mesa.declarations import access_text
from nirpy.formats.text.mesa.framing import located
from nirpy.formats.text.namer import index_text
from nirpy.formats.text.tokens import Lines, parse_integer
from nirpy.ir.modes import ACCESS_NAMES, mask_text

_SHARED_ACCESS_BITS: Final = 31  # above these, Mesa's bits vary by version
_OLD_ARRAY: Final = re.compile(r"= deref_\w*array &\(\*ssa_\d+\)\[([0-9a-f]{1,16})\]")
_OLD_SCALAR: Final = re.compile(r"vec1 .*= load_const \(0x *([0-9a-f]{1,16})\b")
_INDEX: Final = re.compile(r"((?:\w++|-(?=[a-z]))*+)[= ]?(.*)", re.ASCII)
_SINCE_2020: Final = re.compile(
    r"source_sha1|workgroup.size|ray queries|ptr_stride|dest_type=|\) = \(|0x\w+ = "
)


def split_items(text: str) -> list[str]:
    """Split at the commas that no bracket encloses."""
    items: list[list[str]] = []
    depth = 0
    for piece in text.split(","):
        if depth <= 0:
            items.append([])
        items[-1].append(piece)
        depth += piece.count("(") + piece.count("{") + piece.count("[")
        depth -= piece.count(")") + piece.count("}") + piece.count("]")
    return [item for item in [",".join(pieces).strip() for pieces in items] if item]


def respell_indices(items: list[str]) -> str:
    """`(key=value, ...)` and any flags. What is not in that form keeps its text as a string."""
    indices: dict[str, str] = {}
    flags = ""
    for item in items:
        match = _INDEX.match(item)
        assert match is not None
        groups: tuple[str, ...] = match.groups()
        key, value = groups[0].replace("-", "_"), groups[1].strip()
        if key in ("access", "dst_access", "src_access"):
            access, others = _access(value)
            if access != "none":
                indices[key] = access
            if others:
                indices[f"mesa_{key}"] = index_text(others)
                flags = " #[non_uniform]" if "non-uniform" in value else flags
        elif key == "wrmask":
            indices[key] = value or "0"
        else:
            while key in indices or key in ("", "align", "operands"):
                key += "_"
            indices[key] = value if parse_integer(value) is not None else index_text(value)
    listed = ", ".join([f"{key}={value}" for key, value in indices.items()])
    return f"({listed}){flags}" if listed else flags


def _access(value: str) -> tuple[str, int | str]:
    bits = parse_integer(value)
    if bits is not None:
        return mask_text(bits & _SHARED_ACCESS_BITS, ACCESS_NAMES), bits & ~_SHARED_ACCESS_BITS
    known, others = access_text(value.split("|"))
    return "|".join(known) or "none", "|".join(others)


def has_hexadecimal_indices(dump: Lines) -> bool:
    """Until July 2019, `[10]` meant sixteen. The index's own `load_const` tells which it is."""
    if not any(["array &(*ssa_" in text for text in dump.texts]):
        return False
    constants: set[int] = set()
    doubtful = 0
    for text, number in zip(dump.texts, dump.numbers):
        if "%" in text or _SINCE_2020.search(text):
            return False
        scalar = _OLD_SCALAR.match(text) if "load_const" in text else None
        array = _OLD_ARRAY.search(text) if "array &" in text else None
        if scalar is not None:
            constants.add(int(scalar[1], 16))
        elif array is not None and not array[1].isdigit():
            return True
        elif array is not None and len(array[1]) > 1:
            is_decimal, is_hexadecimal = int(array[1]) in constants, int(array[1], 16) in constants
            if is_decimal != is_hexadecimal:
                return is_hexadecimal
            doubtful = doubtful or number
    if doubtful and not any([re.search(r"= [if]mov\b", text) for text in dump.texts]):
        raise located(
            doubtful,
            "this array index may be decimal, or hexadecimal as Mesa printed it until July 2019. "
            "If hexadecimal, write 0x before it; if not, add `source_sha1: 0` to the header",
        )
    return doubtful != 0
