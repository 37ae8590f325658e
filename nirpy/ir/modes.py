"""Bit masks that classify memory (modes), accesses to it, and values (flags)."""

from typing import Final

MAX_MASK_BITS: Final = 63  # compiled code keeps a mask in a machine word

FUNCTION_TEMP: Final = 1 << 0
SHADER_TEMP: Final = 1 << 1
SHADER_IN: Final = 1 << 2
SHADER_OUT: Final = 1 << 3
UNIFORM: Final = 1 << 4  # handles, loose uniforms and the arguments of a Mesa kernel
UBO: Final = 1 << 5
SSBO: Final = 1 << 6
PUSH_CONST: Final = 1 << 7
SHARED: Final = 1 << 8
GLOBAL: Final = 1 << 9
CONSTANT: Final = 1 << 10
SYSTEM: Final = 1 << 11
IMAGE: Final = 1 << 12  # texels, and Mesa's image variables
TASK_PAYLOAD: Final = 1 << 13
SHADER_CALL_DATA: Final = 1 << 14
RAY_HIT_ATTRIB: Final = 1 << 15
OTHER: Final = 1 << 16  # storage with no model here; every access to it counts as volatile

ALL_MODES: Final = (1 << 17) - 1
PRIVATE_MODES: Final = FUNCTION_TEMP | SHADER_TEMP
BLOCK_MODES: Final = UBO | SSBO | PUSH_CONST
BUFFER_MODES: Final = SSBO | GLOBAL | IMAGE  # names that may reach the same device memory
READ_ONLY_MODES: Final = SHADER_IN | UNIFORM | UBO | PUSH_CONST | CONSTANT | SYSTEM
GENERIC_MODES: Final = SHADER_TEMP | FUNCTION_TEMP | SHARED | GLOBAL
VISIBLE_MODES: Final = ALL_MODES & ~PRIVATE_MODES & ~READ_ONLY_MODES

MODE_NAMES: Final = {
    SHADER_TEMP: "shader_temp",
    FUNCTION_TEMP: "function_temp",
    SHADER_IN: "shader_in",
    SHADER_OUT: "shader_out",
    UNIFORM: "uniform",
    UBO: "ubo",
    SSBO: "ssbo",
    PUSH_CONST: "push_const",
    SHARED: "shared",
    GLOBAL: "global",
    CONSTANT: "constant",
    SYSTEM: "system",
    IMAGE: "image",
    TASK_PAYLOAD: "task_payload",
    SHADER_CALL_DATA: "shader_call_data",
    RAY_HIT_ATTRIB: "ray_hit_attrib",
    OTHER: "other",
}
MODES_BY_NAME: Final = {name: mode for mode, name in MODE_NAMES.items()}

# Access qualifiers, on variables, struct members, parameters and single accesses.
COHERENT: Final = 1
RESTRICT: Final = 2  # no other binding or parameter reaches this memory
VOLATILE: Final = 4
WRITE_ONLY: Final = 8
READ_ONLY: Final = 16
NON_TEMPORAL: Final = 32

ACCESS_NAMES: Final = {
    COHERENT: "coherent",
    VOLATILE: "volatile",
    RESTRICT: "restrict",
    READ_ONLY: "readonly",
    WRITE_ONLY: "writeonly",
    NON_TEMPORAL: "non-temporal",
}

# Flags on a value.
EXACT: Final = 1  # NoContraction, `precise`
RELAXED_PRECISION: Final = 2
NON_UNIFORM: Final = 4
NO_SIGNED_WRAP: Final = 8
NO_UNSIGNED_WRAP: Final = 16
IN_BOUNDS: Final = 32
AS_UNIFORM: Final = 64  # a handle that does not inherit NON_UNIFORM from its sources


def mask_text(mask: int, names: dict[int, str]) -> str:
    """Spell a mask as Mesa does: `shared|global`, or `none`."""
    return "|".join([name for bit, name in names.items() if mask & bit]) or "none"
