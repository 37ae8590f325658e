"""Texture and image operations."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import meanings
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.blocks import Block
from nirpy.formats.spirv.writer.declarations import scalar_id, type_id
from nirpy.formats.spirv.writer.operands import use, use_as_is, use_float, use_integer
from nirpy.formats.spirv.writer.operations import CONVERSIONS, emit_library
from nirpy.formats.spirv.writer.output import unsupported
from nirpy.formats.spirv.writer.pending import bring_into_scope
from nirpy.formats.spirv.writer.values import Result, Values, integer_base, with_base
from nirpy.ir import types
from nirpy.ir.instructions import Call, Instr, Intrinsic
from nirpy.ir.modes import AS_UNIFORM, NON_UNIFORM, UNIFORM
from nirpy.ir.ops.index_table import EXTEND, GATHER_COMPONENT
from nirpy.ir.ops.known import INTRINSICS, LOAD_DEREF, STORE_DEREF
from nirpy.ir.types import FLOAT, SAMPLED_TEXTURE, U32, VECTOR, Type
from nirpy.ir.values import MODULE_KINDS, UNDEF, Value

COMBINE_SAMPLER: Final = INTRINSICS["combine_sampler"]
TEXTURE_OF: Final = INTRINSICS["texture_of"]
HANDLE_KINDS: Final = (types.TEXTURE, types.SAMPLER, SAMPLED_TEXTURE, types.OPAQUE)
_SAMPLING: Final = ("tex", "txb", "txl", "txd", "tg4", "lod")
_AXES: Final = {"2D": 2, "3D": 3, "Cube": 3}
_SIZE: Final = types.vector(types.UINT, 32, 3)
_OPCODES: Final = {
    "txf": Op.ImageFetch,
    "txf_ms": Op.ImageFetch,
    "image_load": Op.ImageRead,
    "image_store": Op.ImageWrite,
    "lod": Op.ImageQueryLod,
    "txs": Op.ImageQuerySize,
    "query_levels": Op.ImageQueryLevels,
    "texture_samples": Op.ImageQuerySamples,
}


def use_handle(values: Values, handle: Value) -> int:
    """A texture or sampler must be loaded, and combined, in the block that uses it."""
    result = values.result(handle)
    maker = result.value
    if not isinstance(maker, Intrinsic) or not is_made_at_use(maker):
        return use_as_is(values, handle)
    if maker.op is COMBINE_SAMPLER:
        ids = [use_handle(values, src) for src in maker.srcs]
        return _combine(values, maker.type, ids, result.is_non_uniform)
    key: tuple[Block, Value, bool] = (values.block, maker, result.is_non_uniform)
    id = values.handles.get(key)
    if id is None:
        if maker.op is TEXTURE_OF:
            id = values.emit(Op.Image, result.type, [use_handle(values, maker.srcs[0])])
        else:
            if values.out.suits_wgpu:
                bring_into_scope(values, maker.srcs[0])
            id = values.emit(Op.Load, result.type, [use_as_is(values, maker.srcs[0])])
        values.handles[key] = id
        values.describe(maker, result.type, id, NON_UNIFORM if result.is_non_uniform else 0)
    return id


def is_made_at_use(instr: Intrinsic) -> bool:
    """Is this a handle that is the same wherever it is made again?"""
    if instr.op is not LOAD_DEREF:
        return instr.op is COMBINE_SAMPLER or instr.op is TEXTURE_OF
    is_plain = not (instr.access or instr.align or instr.indices)
    return instr.type.kind in HANDLE_KINDS and instr.deref().modes == UNIFORM and is_plain


def defer_handle(values: Values, instr: Intrinsic) -> None:
    result = values.record(instr, instr.type, 0)
    inherits = not instr.flags & AS_UNIFORM and _is_non_uniform(values, instr.srcs)
    result.is_non_uniform = inherits or instr.flags & NON_UNIFORM != 0
    if instr.op is TEXTURE_OF and not all(_takes_handles(user) for user in instr.users()):
        result.id = use_handle(values, instr)


def copy_handle(values: Values, copy: Instr) -> bool:
    """A copy of a handle is made where it is used too, and may add NonUniform. False for others."""
    source = values.result(copy.srcs[0])
    if source.id or not isinstance(source.value, Intrinsic) or not is_made_at_use(source.value):
        return False
    result = values.results[copy] = Result(
        source.value, source.type, 0, source.block, source.offset
    )
    result.is_non_uniform = source.is_non_uniform or copy.flags & NON_UNIFORM != 0
    return True


def _takes_handles(user: Instr) -> bool:
    if not isinstance(user, Intrinsic):
        return isinstance(user, Call)
    return user.op is not STORE_DEREF


def _is_non_uniform(values: Values, parts: list[Value]) -> bool:
    return any(p.flags & NON_UNIFORM != 0 or values.result(p).is_non_uniform for p in parts)


def _combine(values: Values, type: Type, ids: list[int], is_non_uniform: bool) -> int:
    key = (values.block, ids[0], ids[1], type, is_non_uniform)
    found = values.sampled_images.get(key)
    if found is None:
        found = values.sampled_images[key] = values.emit(Op.SampledImage, type, ids)
        if is_non_uniform:
            values.out.decorate(found, "NonUniform")
    return found


def _handle(values: Values, instr: Intrinsic, what: str) -> tuple[int, Type] | None:
    handle, deref = instr.src_for(what + "_handle"), instr.src_for(what + "_deref")
    if handle is not None:
        return use_handle(values, handle), handle.type
    if deref is None:
        return None
    id = values.emit(Op.Load, deref.type.element, [use_as_is(values, deref)])
    if values.result(deref).is_non_uniform:
        values.out.decorate(id, "NonUniform")
    return id, deref.type.element


def _image(values: Values, instr: Intrinsic, is_sampling: bool) -> tuple[int, Type]:
    """The first operand, and the type of the image in it."""
    texture = _handle(values, instr, "texture")
    if texture is None or texture[1].shape is None:
        raise unsupported(f"{instr.op.name} names no texture of a known type")
    id, type = texture
    if (type.kind == SAMPLED_TEXTURE) == is_sampling:
        return id, type.element if is_sampling else type
    handles = [
        src for src, role in zip(instr.srcs, instr.roles) if role.endswith(("_handle", "_deref"))
    ]
    is_non_uniform = _is_non_uniform(values, handles)
    if not is_sampling:
        id = values.emit(Op.Image, type.element, [id])
        if is_non_uniform:
            values.out.decorate(id, "NonUniform")
        return id, type.element
    sampler = _handle(values, instr, "sampler")
    if sampler is None:
        raise unsupported(f"{instr.op.name} has no sampler")
    return _combine(values, types.sampled_texture(type), [id, sampler[0]], is_non_uniform), type


def write_texture(values: Values, instr: Intrinsic) -> None:
    name, out = instr.op.name, values.out
    is_sampling = name in _SAMPLING
    handle, image = _image(values, instr, is_sampling)
    ids = [handle]
    if "coord" in instr.roles:
        ids.append(_coordinate(values, instr, is_sampling))
        if out.suits_wgpu and not is_sampling:
            _declare_position_type(values, instr, image)
    comparator, texel = instr.src_for("comparator"), instr.src_for("value")
    opcode = _OPCODES.get(name, 0) or _sampling_opcode(instr)
    if comparator is not None:
        ids.append(use_float(values, comparator))
    elif name == "tg4":
        component = GATHER_COMPONENT.of(instr)
        ids.append(scalar_id(out, types.I32, component & 3))
    elif texel is not None:
        ids.append(use(values, texel, _texel_type(image, texel.type, texel.type.components)))
    if name == "txs":
        level = _size_level(values, instr, image)
        opcode, ids = Op.ImageQuerySizeLod if level else opcode, ids + level
    else:
        ids += _image_operands(values, instr, is_sampling)
    if out.is_foreign:
        _infer(values, opcode, image)
    if name == "image_store":
        values.effect(opcode, ids)
    else:
        _write_result(values, instr, opcode, image, ids)


def _infer(values: Values, opcode: int, image: Type) -> None:
    shape = image.shape
    if Op.ImageQuerySizeLod <= opcode <= Op.ImageQuerySamples:
        values.out.need("ImageQuery")
    elif shape is not None and shape.format == "Unknown" and shape.dim != "SubpassData":
        if opcode == Op.ImageRead:
            values.out.need("StorageImageReadWithoutFormat")
        elif opcode == Op.ImageWrite:
            values.out.need("StorageImageWriteWithoutFormat")


def _sampling_opcode(instr: Intrinsic) -> int:
    compares = "comparator" in instr.roles
    if instr.op.name == "tg4":
        return Op.ImageDrefGather if compares else Op.ImageGather
    # The eight sampling opcodes count in binary: explicit, then compared, then projected.
    opcode = Op.ImageSampleImplicitLod + int(instr.op.name in ("txl", "txd")) + 2 * int(compares)
    return opcode + 4 * int("projector" in instr.roles)


def _coordinate(values: Values, instr: Intrinsic, is_sampling: bool) -> int:
    coord, projector = instr.srcs[instr.roles.index("coord")], instr.src_for("projector")
    id = use_float(values, coord) if is_sampling else use_integer(values, coord)
    if projector is None:
        return id
    type = with_base(coord.type, FLOAT, coord.type.components + 1)
    return values.emit(Op.CompositeConstruct, type, [id, use_float(values, projector)])


def _declare_position_type(values: Values, instr: Intrinsic, image: Type) -> None:
    """wgpu aborts unless the module has a type for a texel's coordinate without its layer."""
    type = values.type_of(instr.srcs[instr.roles.index("coord")])
    count = 0 if image.shape is None else _AXES.get(image.shape.dim, 0)
    if 0 < count < type.components:
        type_id(values.out, with_base(type, integer_base(type), count))


def _size_level(values: Values, instr: Intrinsic, image: Type) -> list[int]:
    shape, level = image.shape, instr.src_for("lod")
    if shape is None or shape.multisampled or shape.dim in ("Buffer", "Rect"):
        return []
    if level is None:
        return [scalar_id(values.out, types.I32, 0)] if shape.sampled == 1 else []
    return [] if shape.sampled == 2 and values.out.is_foreign else [use_integer(values, level)]


def _image_operands(values: Values, instr: Intrinsic, is_sampling: bool) -> list[int]:
    words = [0]
    for bit, role in meanings.IMAGE_OPERANDS:
        src = instr.src_for(role)
        if src is None:
            continue
        if role == "offset":
            is_constant = bool(values.result(src).value.kind & MODULE_KINDS & ~UNDEF)
            bit = meanings.CONST_OFFSET if is_constant else meanings.OFFSET
            if not is_constant:
                values.out.need("ImageGatherExtended")
        elif role == "min_lod":
            values.out.need("MinLod")
        is_integer = role in ("offset", "ms_index") or not is_sampling
        words[0] |= bit
        words.append(use_integer(values, src) if is_integer else use_float(values, src))
    extend = EXTEND.of(instr)
    if extend != "none":
        words[0] |= meanings.SIGN_EXTEND if extend == "sign" else meanings.ZERO_EXTEND
    return words if words[0] else []


def _texel_type(image: Type, like: Type, components: int) -> Type:
    base = image.element.base if image.element.kind == VECTOR else like.base
    return with_base(like, base, components)


def _bounds_of_array(values: Values, size: int) -> int:
    """The size of an array of textures again, without naming its last lane.

    wgpu gives such a size only two lanes, and refuses code that reads the third. The sum of all
    lanes, less the first two, is the number of layers everywhere else. In wgpu it is zero, which
    here lifts the bound: wgpu checks the layer itself.
    """
    out, floats = values.out, types.vector(FLOAT, 32, 3)
    sides = [values.emit(Op.CompositeExtract, U32, [size, lane]) for lane in (0, 1)]
    lanes = values.emit(CONVERSIONS["u2f32"], floats, [size])
    total = values.emit(Op.Dot, types.F32, [lanes, emit_library(values, "FSign", floats, [lanes])])
    layers = values.emit(Op.ConvertFToU, U32, [total])
    for side in sides:
        layers = values.emit(Op.ISub, U32, [layers, side])
    is_known = values.emit(Op.INotEqual, types.B1, [layers, scalar_id(out, U32, 0)])
    bound = values.emit(Op.Select, U32, [is_known, layers, scalar_id(out, U32, 0xFFFFFFFF)])
    return values.emit(Op.CompositeConstruct, _SIZE, sides + [bound])


def _write_result(
    values: Values, instr: Intrinsic, opcode: int, image: Type, ids: list[int]
) -> None:
    type, count = instr.type, instr.type.components
    if opcode == Op.ImageQueryLod:
        type = with_base(type, FLOAT, 2)
    elif opcode >= Op.ImageQuerySizeLod:
        is_unsigned = values.out.suits_wgpu and opcode > Op.ImageQuerySize  # whatever it is told
        type = with_base(type, types.UINT if is_unsigned else integer_base(type), count)
    elif opcode == Op.ImageRead and not values.out.is_foreign:
        type = _texel_type(image, type, count)
    else:
        is_scalar = "comparator" in instr.roles and opcode != Op.ImageDrefGather
        type = _texel_type(image, type, 1 if is_scalar else 4)
    id = values.emit(opcode, type, ids)
    if "bounds_check" in instr.indices and values.out.suits_wgpu and type is _SIZE:
        id = _bounds_of_array(values, id)
    if type.components != count:
        narrow = types.resized(type, count)
        if type.components == 1:
            id = values.emit(Op.CompositeConstruct, narrow, [id] * count)
        elif count == 1:
            id = values.emit(Op.CompositeExtract, narrow, [id, 0])
        else:
            id = values.emit(Op.VectorShuffle, narrow, [id, id] + list(range(count)))
        type = narrow
    values.define(instr, type, id)
