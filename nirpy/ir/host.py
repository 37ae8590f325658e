"""What a shader expects of its pipeline, beyond its bindings.

SPIR-V has no place for most of it, so it is kept in the header lines of `Shader.info`.
"""

from __future__ import annotations

from typing import Final

from nirpy.ir.modes import SHADER_OUT
from nirpy.ir.shader import EntryPoint, Shader
from nirpy.ir.types import without_arrays
from nirpy.ir.values import Decoration

_DEPTH_CLAMP: Final = "frag_depth_clamp"
_UNIFORM_LAYOUT: Final = "uniform_layout"
_SUBGROUP_SIZES: Final = "required_subgroup_sizes"
_LOOPS: Final = "endless_loops"
_BUFFER_BOUNDS: Final = "buffer_bounds"

_POSITION: Final = Decoration("BuiltIn", ("Position",))
_INVARIANT: Final = Decoration("Invariant")


def ask_for_depth_clamp(shader: Shader) -> None:
    shader.info[_DEPTH_CLAMP] = "viewport"


def ask_for_standard_layout(shader: Shader) -> None:
    shader.info[_UNIFORM_LAYOUT] = "standard"
    shader.notes.append("on Vulkan, a uniform buffer here needs uniformBufferStandardLayout")


def ask_for_loop_guards(shader: Shader) -> None:
    shader.info[_LOOPS] = "guarded"


def needs_loop_guards(shader: Shader) -> bool:
    """Must the shader stay safe even if one of its loops never ends?"""
    return shader.info.get(_LOOPS) == "guarded"


def ask_for_robust_access(shader: Shader) -> None:
    shader.info[_BUFFER_BOUNDS] = "device"


def needs_robust_access(shader: Shader) -> bool:
    return shader.info.get(_BUFFER_BOUNDS) == "device"


def ask_for_subgroup_size(shader: Shader, entry: EntryPoint, size: int) -> None:
    others = shader.info.get(_SUBGROUP_SIZES, "").split()
    shader.info[_SUBGROUP_SIZES] = " ".join([*others, f"{entry.name}={size}"])
    shader.notes.append(f"create the pipeline of `{entry.name}` with requiredSubgroupSize {size}")


def required_subgroup_size(shader: Shader, entry: EntryPoint) -> int | None:
    for setting in shader.info.get(_SUBGROUP_SIZES, "").split():
        name, _, size = setting.partition("=")
        if name == entry.name and size.isdecimal():
            return int(size)
    return None


def pipeline_settings(shader: Shader, entry: EntryPoint) -> tuple[str, ...]:
    """What the host must turn on, by Vulkan's and Metal's names."""
    settings = {
        "depthClampEnable": clamps_depth(shader, entry),
        "preserveInvariance": has_invariant_position(entry),
        "robustBufferAccess": needs_robust_access(shader),
        "uniformBufferStandardLayout": shader.info.get(_UNIFORM_LAYOUT) == "standard",
    }
    return tuple([name for name, is_needed in settings.items() if is_needed])


def clamps_depth(shader: Shader, entry: EntryPoint) -> bool:
    writes_depth = any(variable.builtin == "FragDepth" for variable in entry.interface)
    return writes_depth and shader.info.get(_DEPTH_CLAMP) == "viewport"


def has_invariant_position(entry: EntryPoint) -> bool:
    for variable in entry.interface:
        if variable.mode == SHADER_OUT:
            own = variable.decorations + (Decoration("BuiltIn", (variable.builtin,)),)
            members = without_arrays(variable.type).members
            for decorations in [own] + [own + member.decorations for member in members]:
                if _POSITION in decorations and _INVARIANT in decorations:
                    return True
    return False
