"""Gives text of an earlier format version the meaning that it has today."""

from __future__ import annotations

from nirpy.ir.restrict import restrict_as_declared
from nirpy.ir.shader import Shader


def migrate(shader: Shader, version: int) -> None:
    if version < 2:
        _drop_assumed_restrict(shader)


def _drop_assumed_restrict(shader: Shader) -> None:
    """Version 1 says `restrict` of each binding from SPIR-V that is not `Aliased`.

    What the module really promised is still there, as decorations.
    """
    if any([fact.name == "MemoryModel" for fact in shader.preamble]):
        for variable in shader.variables:
            restrict_as_declared(variable)
