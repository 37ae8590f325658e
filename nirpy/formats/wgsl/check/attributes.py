"""Which attributes go where, and their arguments."""

from __future__ import annotations

from typing import Final

from nirpy.formats.wgsl import types
from nirpy.formats.wgsl.check import expressions
from nirpy.formats.wgsl.check.context import Context, require_constant
from nirpy.formats.wgsl.source import Fault
from nirpy.formats.wgsl.syntax import Node

# The least and the most arguments.
_ARGUMENTS: Final = {
    **dict.fromkeys("align size binding group id location blend_src subgroup_size".split(), (1, 1)),
    **dict.fromkeys("vertex fragment compute invariant must_use".split(), (0, 0)),
    "builtin": (1, 2),
    "interpolate": (1, 2),
    "diagnostic": (2, 2),
    "workgroup_size": (1, 3),
}

PORT_ATTRIBUTES: Final = ("location", "builtin", "interpolate", "invariant")


def gather(node: Node, allowed: tuple[str, ...], where: str) -> dict[str, Node]:
    found: dict[str, Node] = {}
    for attribute in node.attributes:
        name = attribute.text
        if name not in _ARGUMENTS:
            raise Fault(attribute.at, f"unknown attribute @{name}")
        if name not in allowed:
            raise Fault(attribute.at, f"@{name} is not allowed on {where}")
        if name in found and name != "diagnostic":
            raise Fault(attribute.at, f"@{name} is repeated")
        least, most = _ARGUMENTS[name]
        if not least <= len(attribute.parts) <= most:
            count = f"{least} to {most}" if least < most else str(most or "no")
            raise Fault(attribute.at, f"@{name} takes {count} argument{'s' * (most != 1)}")
        found[name] = attribute
    return found


def number(context: Context, attribute: Node | None, most: int = 0xFFFFFFFF) -> int:
    """The value of an attribute such as @binding, or -1 if it is absent."""
    if attribute is None:
        return -1
    what = f"the argument of @{attribute.text}"
    value = require_constant(expressions.value(context, attribute.parts[0]), what)
    if not types.is_integer(value.type):
        raise Fault(value.at, f"{what} must be an integer, not {value.type.name}")
    result: int = value.data
    if not 0 <= result <= most:
        raise Fault(value.at, f"{what} must be from 0 to {most}, not {result}")
    return result
