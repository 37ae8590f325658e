"""Edits of a module's words: for what the IR does not hold, and to leave the rest untouched."""

from collections.abc import Callable
from typing import Any

from nirpy.formats.spirv.editing.binary import Binary
from nirpy.formats.spirv.editing.capabilities import trim_capabilities
from nirpy.formats.spirv.editing.decorations import flatten_decorations, relax_float_ops
from nirpy.formats.spirv.editing.defaults import set_defaults
from nirpy.formats.spirv.editing.ids import canonicalize_ids, compact_ids
from nirpy.formats.spirv.editing.stripping import strip_debug, strip_nonsemantic

_EDITS: dict[str, Callable[[Binary, Any], None]] = {
    "canonicalize_ids": lambda module, _: canonicalize_ids(module),
    "compact_ids": lambda module, _: compact_ids(module),
    "flatten_decorations": lambda module, _: flatten_decorations(module),
    "relax_float_ops": lambda module, _: relax_float_ops(module),
    "set_defaults": set_defaults,
    "strip_debug": lambda module, _: strip_debug(module),
    "strip_nonsemantic": lambda module, _: strip_nonsemantic(module),
    "trim_capabilities": lambda module, _: trim_capabilities(module),
}


def apply_edit(data: bytes, name: str, value: object) -> bytes:
    module = Binary(data)
    _EDITS[name](module, value)
    return module.to_bytes()
