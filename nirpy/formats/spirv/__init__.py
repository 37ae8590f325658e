"""SPIR-V 1.0 to 1.6, for Vulkan and OpenCL, in and out."""

from nirpy.formats.spirv.reader.sections import locate_in_spirv, read_spirv
from nirpy.formats.spirv.writer.requirements import required_passes
from nirpy.formats.spirv.writer.sections import write_spirv

__all__ = ["edit_spirv", "locate_in_spirv", "read_spirv", "required_passes", "write_spirv"]


def edit_spirv(data: bytes, name: str, value: object) -> bytes:
    """Make one of the edits in `editing`, which most runs need not import."""
    from nirpy.formats.spirv.editing import apply_edit

    return apply_edit(data, name, value)
