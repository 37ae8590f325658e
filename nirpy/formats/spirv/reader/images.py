"""Image instructions that have a texture operation of the same meaning."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.meanings import IMAGE_OPERANDS, SIGN_EXTEND, ZERO_EXTEND
from nirpy.formats.spirv.reader.cursor import Cursor
from nirpy.ir.ops.known import INTRINSICS
from nirpy.ir.types import VECTOR, VOID, VOID_TYPE

# The operation, and the roles of the operands between the image and the mask.
IMAGE_OPCODES: Final[dict[int, tuple[str, list[str]]]] = {
    Op.ImageSampleImplicitLod: ("tex", ["coord"]),
    Op.ImageSampleExplicitLod: ("txl", ["coord"]),
    Op.ImageSampleDrefImplicitLod: ("tex", ["coord", "comparator"]),
    Op.ImageSampleDrefExplicitLod: ("txl", ["coord", "comparator"]),
    Op.ImageFetch: ("txf", ["coord"]),
    Op.ImageGather: ("tg4", ["coord"]),
    Op.ImageDrefGather: ("tg4", ["coord", "comparator"]),
    Op.ImageRead: ("image_load", ["coord"]),
    Op.ImageWrite: ("image_store", ["coord", "value"]),
    Op.ImageQuerySizeLod: ("txs", ["lod"]),
    Op.ImageQuerySize: ("txs", []),
    Op.ImageQueryLod: ("lod", ["coord"]),
    Op.ImageQueryLevels: ("query_levels", []),
    Op.ImageQuerySamples: ("texture_samples", []),
}
_VARIANTS: Final = {"tex": ("bias", "txb"), "txl": ("ddx", "txd"), "txf": ("ms_index", "txf_ms")}
_MODELLED_OPERANDS: Final = 0xDF | SIGN_EXTEND | ZERO_EXTEND


def read_image(cursor: Cursor, opcode: int, at: int, end: int) -> bool:
    """Kernels' are carried: there the kind of a coordinate, a mere hint in the IR, has meaning."""
    module, words = cursor.module, cursor.words
    name, fixed = IMAGE_OPCODES[opcode]
    is_write = opcode == Op.ImageWrite
    type = VOID_TYPE if is_write else module.type(words[at + 1])
    first = at + 1 if is_write else at + 3
    position = first + 1 + len(fixed)
    roles, srcs = ["texture_handle"] + fixed, cursor.values_in(first, position)
    if module.is_kernel or srcs[0].type.shape is None or type.kind not in (VOID, VECTOR):
        return False
    indices: dict[str, int | str] = {}
    if opcode == Op.ImageGather:
        component = module.constant_bits(words[position])
        if component < 0:
            return False
        indices["gather_component"] = component
        position += 1
    if position < end:
        mask = words[position]
        extra = [role for bit, role in IMAGE_OPERANDS if mask & bit]
        if mask & ~_MODELLED_OPERANDS or position + 1 + len(extra) != end:
            return False
        roles += extra
        srcs += cursor.values_in(position + 1, end)
        if mask & (SIGN_EXTEND | ZERO_EXTEND):
            indices["extend"] = "sign" if mask & SIGN_EXTEND else "zero"
    if name in _VARIANTS and _VARIANTS[name][0] in roles:
        name = _VARIANTS[name][1]
    instr = cursor.builder.intrinsic(INTRINSICS[name], type, srcs)
    instr.roles, instr.indices = tuple(roles), indices
    if not is_write:
        cursor.define(words[at + 2], instr)
    return True
