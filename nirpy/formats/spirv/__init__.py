"""SPIR-V 1.0 to 1.6, for Vulkan and OpenCL, in and out."""

from nirpy.formats.spirv.declared import lift_declaration
from nirpy.formats.spirv.meanings import OPAQUE_TYPES
from nirpy.formats.spirv.reader.sections import check_header, locate_in_spirv, read_spirv
from nirpy.formats.spirv.writer.requirements import required_passes
from nirpy.formats.spirv.writer.sections import write_spirv
from nirpy.ir import Intrinsic, Shader, Type

__all__ = [
    "check_header",
    "edit_spirv",
    "lift_names",
    "locate_in_spirv",
    "read_spirv",
    "required_passes",
    "write_spirv",
]


def edit_spirv(data: bytes, name: str, value: object) -> bytes:
    """Make one of the edits in `editing`, which most runs need not import."""
    from nirpy.formats.spirv.editing import apply_edit

    return apply_edit(data, name, value)


def lift_names(shader: Shader, opaque_types: list[Type], carried: list[Intrinsic]) -> None:
    """Give these, and the shader's declarations, the IR's own names where it has their meaning."""
    from nirpy.formats.spirv.lifting import lift

    for type in opaque_types:
        type.name = OPAQUE_TYPES.get(type.name, type.name)
    for declaration in shader.declarations:
        lift_declaration(declaration)
    for instr in carried:
        assert instr.body is not None
        lift(instr.body.function, instr)
