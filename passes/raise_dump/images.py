"""Mesa's image intrinsics, and the indices that it gives texture operations."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.textures import COORDINATE_LANES
from nirpy.ir import Builder, Deref, Intrinsic, Value, modes
from nirpy.ir.ops.index_table import ATOMIC_OP
from nirpy.ir.ops.intrinsics import ATOMIC, unknown_intrinsic
from nirpy.ir.ops.known import INTRINSICS
from nirpy.ir.types import F32, INT, UINT, TextureShape, pointer, space
from nirpy.ir.values import UNDEF, constant_int
from nirpy.manager.protocol import Context
from nirpy.passes.raise_dump.declarations import mark_non_uniform
from nirpy.rewrite.control import builder_before

# Besides the gathered component, these only repeat what the texture's type says.
_HARMLESS: Final = ("dim", "dest_type", "gather_component", "texture", "sampler", "extend")
_PLAIN: Final = {"load": "image_load", "store": "image_store", "size": "txs"}


def raise_texture_op(instr: Intrinsic, has_derivatives: bool, context: Context) -> None:
    for key in [key for key in instr.indices if key not in _HARMLESS]:
        if not context.rewrite("replace an index of a texture operation", instr):
            continue
        role, _, rest = key.partition("_")
        address = instr.src_for(f"{role}_deref")
        if rest != "non_uniform":
            # A writer would ignore the index. Under another name, the operation is refused.
            instr.op = unknown_intrinsic(f"{instr.op.name}_with_{key}")
        elif address is not None:
            mark_non_uniform(address)
        instr.indices = {name: value for name, value in instr.indices.items() if name != key}
        instr.touch()
    if instr.op.name == "tex" and not has_derivatives and context.rewrite("state level 0", instr):
        instr.op, instr.roles = INTRINSICS["txl"], (*instr.roles, "lod")
        instr.add_src(builder_before(instr).shader.zero(F32))


def raise_image_op(old: Intrinsic, context: Context) -> None:
    """The sources are the image, four coordinates, the sample, any data, and the level."""
    name = old.op.name.removeprefix("image_deref_")
    image = old.srcs[0] if old.srcs else None
    shape = image.pointee.shape if isinstance(image, Deref) else None
    if old.op is not INTRINSICS.get(old.op.name) or not isinstance(image, Deref) or shape is None:
        return
    if _changes_sign(old, image) or not context.rewrite("use a texture operation", old):
        return
    builder = builder_before(old)
    if old.op.flags & ATOMIC:
        old.replace_with(_atomic(builder, old, shape))
        return
    sources: dict[str, Value] = {"texture_deref": image}
    if name in ("load", "store"):
        sources["coord"] = _coordinate(builder, old, shape)
        if name == "store":
            sources["value"] = old.srcs[3]
        if shape.multisampled:
            sources["ms_index"] = old.srcs[2]
        level = old.srcs[-1]
        if level.kind != UNDEF and constant_int(level) != 0:
            sources["lod"] = level
    op = INTRINSICS[_PLAIN.get(name, "texture_samples")]
    new = builder.intrinsic(op, old.type, list(sources.values()))
    new.roles = tuple(sources)
    old.replace_with(new)


def _changes_sign(old: Intrinsic, image: Deref) -> bool:
    """Is a texel extended otherwise than its type says? The IR's way needs SPIR-V 1.4."""
    stated = str(old.indices.get("dest_type") or old.indices.get("src_type") or "")
    base = {"int": INT, "uint": UINT}.get(stated.rstrip("0123456789"))
    return base is not None and base != image.pointee.element.base


def _coordinate(builder: Builder, old: Intrinsic, shape: TextureShape) -> Value:
    """The layer and the face of a cube array are one number."""
    count = COORDINATE_LANES.get(shape.dim, 2) + int(shape.arrayed and shape.dim != "Cube")
    return builder.swizzle(old.srcs[1], tuple(range(count)))


def _atomic(builder: Builder, old: Intrinsic, shape: TextureShape) -> Value:
    image = old.deref()
    sample = old.srcs[2] if shape.multisampled else builder.shader.integer(0)
    texel = builder.intrinsic(
        INTRINSICS["image_texel_pointer"],
        pointer(image.pointee.element, space(modes.IMAGE)),
        [image, _coordinate(builder, old, shape), sample],
    )
    op = INTRINSICS["deref_atomic_swap" if len(old.srcs) > 4 else "deref_atomic"]
    new = builder.intrinsic(op, old.type, [builder.deref_cast(texel, texel.type), *old.srcs[3:]])
    new.indices = {ATOMIC_OP.name: ATOMIC_OP.of(old).value}
    return new
