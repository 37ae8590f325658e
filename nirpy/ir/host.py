"""What a shader expects of its pipeline, beyond its bindings."""

from __future__ import annotations

from typing import Final

from nirpy.ir.modes import SHADER_OUT
from nirpy.ir.shader import EntryPoint, Shader
from nirpy.ir.types import without_arrays
from nirpy.ir.values import Decoration

# The header line of a shader whose language clamps a written depth to the viewport's range.
DEPTH_CLAMP: Final = "frag_depth_clamp"
TO_VIEWPORT: Final = "viewport"

_POSITION: Final = Decoration("BuiltIn", ("Position",))
_INVARIANT: Final = Decoration("Invariant")


def clamps_depth(shader: Shader, entry: EntryPoint) -> bool:
    writes_depth = any([variable.builtin == "FragDepth" for variable in entry.interface])
    return writes_depth and shader.info.get(DEPTH_CLAMP) == TO_VIEWPORT


def has_invariant_position(entry: EntryPoint) -> bool:
    for variable in entry.interface:
        if variable.mode == SHADER_OUT:
            own = variable.decorations + (Decoration("BuiltIn", (variable.builtin,)),)
            members = without_arrays(variable.type).members
            for decorations in [own] + [own + member.decorations for member in members]:
                if _POSITION in decorations and _INVARIANT in decorations:
                    return True
    return False
