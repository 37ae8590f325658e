"""How messages spell shapes, masks and what tells two types apart."""

from __future__ import annotations

from nirpy.ir.modes import MODE_NAMES, mask_text
from nirpy.ir.types import ARRAY, MATRIX, NO_OFFSET, POINTER, STRUCT, UNSIZED, VECTOR, Type


def lanes_text(components: int, bit_size: int) -> str:
    return f"{components} component{'' if components == 1 else 's'} of {bit_size} bits"


def shape_text(type: Type) -> str:
    return lanes_text(type.components, type.bit_size) if type.components else f"type {type!r}"


def mismatch(first: str, one: Type, second: str, other: Type) -> str:
    """The rule for two things whose shapes should agree."""
    detail = "" if one.components else difference(one, other)
    return f"{first} has {shape_text(one)}, but {second} has {shape_text(other)}{detail}"


def write_mask_text(mask: int) -> str:
    letters = "xyzw" if mask < 16 else "abcdefghijklmnop"
    spelled = "".join([letter for lane, letter in enumerate(letters) if mask >> lane & 1])
    return f"{spelled} ({mask:#x})"


def difference(one: Type, other: Type) -> str:
    """The end of a message that names two types: what their short spellings do not show."""
    if repr(one) != repr(other) and (one.kind != STRUCT or other.kind != STRUCT):
        return ""
    place = ""
    seen: set[Type] = set()
    while one is not other and one not in seen:
        seen.add(one)
        for what, first, second in _traits(one, other):
            if first != second:
                return f": {place}the first has {what} {first}, and the second {second}"
        if one.kind != STRUCT:
            one, other = one.element, other.element
            continue
        unlike = [i for i in range(len(one.members)) if one.part(i) is not other.part(i)]
        if not unlike:
            return f": {place}they are separate structs, although their members are alike"
        place = f"in member {one.members[unlike[0]].name or unlike[0]}, "
        one, other = one.part(unlike[0]), other.part(unlike[0])
    return ""


def _traits(one: Type, other: Type) -> list[tuple[str, str, str]]:
    first, second = _traits_of(one), _traits_of(other)
    return [(what, value, second.get(what, "none")) for what, value in first.items()]


def _traits_of(type: Type) -> dict[str, str]:
    traits = {"type": "struct" if type.kind == STRUCT else repr(type)}
    if type.kind in (VECTOR, ARRAY, MATRIX, POINTER):
        traits["stride"] = str(type.stride or "none")
    if type.kind == MATRIX:
        traits["order"] = "row major" if type.row_major else "column major"
    if type.kind == ARRAY and type.length != UNSIZED:
        spec = type.length_spec
        traits["length"] = str(type.length) if spec is None else f"${spec.name or spec.serial}"
    if type.kind == POINTER:
        traits["mode"] = mask_text(type.space.modes, MODE_NAMES)
    if type.shape is not None:
        traits["format"] = type.shape.format
    if type.kind == STRUCT:
        traits["a member count of"] = str(len(type.members))
        for index, member in enumerate(type.members):
            offset = "none" if member.offset == NO_OFFSET else str(member.offset)
            traits[f"member {index} at offset"] = offset
    return traits
