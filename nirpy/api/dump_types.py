"""Reads what `types_from` names: the source of the types that a Mesa dump lacks."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, TypeAlias

from nirpy.api.formats import is_spirv
from nirpy.api.recognition import decode
from nirpy.buffers import Buffer, bytes_of
from nirpy.errors import InputError
from nirpy.ir import Shader, clone_shader
from nirpy.ir.overrides import Overrides

if TYPE_CHECKING:
    from nirpy.formats.text import KnownTypes

TypesFrom: TypeAlias = "str | os.PathLike[str] | Buffer | Shader"


def known_types(source: str | Buffer | Shader, name: str, overrides: object = None) -> KnownTypes:
    """`source` is a shader, a module or NIR text. `overrides` are those that Mesa was given."""
    from nirpy.formats import text as nir
    from nirpy.formats.spirv import read_spirv
    from nirpy.ir.freezing import apply_overrides

    try:
        if isinstance(source, Shader):
            module = clone_shader(source)
        else:
            data = source if isinstance(source, str) else bytes_of(source, "types_from")
            if isinstance(data, str) or not is_spirv(data):
                return nir.read_known_types(decode(data), name)
            module = read_spirv(data)
        apply_overrides(module, Overrides(overrides))
    except InputError as error:
        error.args = (f"{name}: {error}",)
        raise
    return nir.KnownTypes(module, name)
