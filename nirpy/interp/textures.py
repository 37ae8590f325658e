"""Textures and storage images.

A storage image is memory, so a load sees an earlier store. In a comparison, sampling is a made-up
function of its operands. A given image has one level, and is sampled at the nearest texel.
"""

from __future__ import annotations

import math
from typing import Final

from nirpy.errors import InputError, UnsupportedError
from nirpy.interp import access, atomics, opaque
from nirpy.interp.lanes import BITS, Data, Lanes, is_defined, mix
from nirpy.interp.machine import Invocation
from nirpy.interp.memory import STRAY, Pointer
from nirpy.interp.variables import fitted
from nirpy.ir import modes
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.layout import lane_bytes
from nirpy.ir.numbers import bits_to_float, float_to_bits, to_signed
from nirpy.ir.ops.index_table import GATHER_COMPONENT, IMAGE_ARRAY
from nirpy.ir.types import POINTER, U32, UNSIZED, TextureShape, Type, array, resized

TEXEL_BYTES: Final = 32  # four lanes of up to 64 bits
_AXIS: Final = 1 << 16
_IGNORED_BITS: Final = 8  # of the 23 in a coordinate's significand
_AXES: Final = {"1D": 1, "Buffer": 1, "3D": 3, "Cube": 3}  # the others have two
_MAX_SIDE: Final = 1 << 14
_UNSAMPLED: Final = ("txf", "txf_ms", "txs", "query_levels", "texture_samples")


def image_key(handle: int) -> str:
    return f"image {handle:x}"


def texel_offset(coordinates: Lanes) -> int:
    return sum([at * _AXIS**axis for axis, at in enumerate(coordinates)]) * TEXEL_BYTES


def combine_sampler(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Lanes:
    return (_combined(invocation, sources[0][0], sources[1][0]),)


def texture_of(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Lanes:
    return (invocation.machine.combined.get(sources[0][0], sources[0][0]),)


def _combined(invocation: Invocation, texture: int, sampler: int) -> int:
    if texture > BITS or (sampler > BITS and invocation.machine.inputs.is_generated):
        return BITS << 64
    if texture == sampler and invocation.machine.inputs.is_generated:
        return texture  # Mesa names a combined texture twice, and the two may share a binding
    machine, handle = invocation.machine, mix(texture, sampler)
    machine.combined[handle] = texture
    if sampler in machine.unnormalized:
        machine.unnormalized.add(handle)
    return handle


def _handle(invocation: Invocation, data: Data, type: Type) -> int:
    if type.kind == POINTER:
        pointer = invocation.pointer(data, type.space.modes)
        return access.read(invocation, pointer, 8, 1, 8)[0]
    lanes = invocation.lanes(data, type)
    return lanes[0] | lanes[1] << 32 if len(lanes) == 2 else lanes[0]


def texture_op(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Data:
    name, machine = instr.op.name, invocation.machine
    operands: dict[str, Lanes] = {}
    handles = {"texture": 0}
    for role, src, source in zip(instr.roles, instr.srcs, sources):
        if role.endswith(("_deref", "_handle")):
            handles[role.partition("_")[0]] = _handle(invocation, source, src.type)
        else:
            operands[role] = opaque.flatten(invocation, source, src.type)
    handle = handles["texture"]
    image = instr.srcs[0].type.element if instr.srcs[0].type.kind == POINTER else instr.srcs[0].type
    if image.shape is not None and "coord" in operands:  # SPIR-V allows spare lanes
        count = _AXES.get(image.shape.dim, 2) + image.shape.arrayed
        is_face = image.shape.dim == "Cube" and name.startswith("image_")
        operands["coord"] = operands["coord"][: 3 if is_face else count]
    texture = machine.combined.get(handle, handle)
    if name in ("image_load", "image_store"):
        value = instr.src_for("value")
        type = instr.type if value is None else value.type
        place = (*operands["coord"], *operands.get("ms_index", ()), *operands.get("lod", ()))
        texel = _texel(invocation, texture, place, type)
        return _transfer(invocation, texel, type, operands.get("value"))
    if not machine.inputs.is_generated:
        return _sample_given(invocation, instr, handle, operands)
    _fold_into_coordinate(instr, operands)
    snaps = machine.leeway is not None and machine.leeway.snaps
    if snaps and name not in _UNSAMPLED and is_defined(operands.get("coord", ())):
        _snap_coordinate(instr, operands)
    if name in _UNSAMPLED:
        handle = texture
    elif "sampler" in handles:
        handle = _combined(invocation, handle, handles["sampler"])
    lanes = [handle]
    for role in sorted(operands):
        name += f" {role}"
        # As floats, the two zeros pick the same texel.
        lanes.extend([0 if lane == 1 << 31 else lane for lane in operands[role]])
    name += f" {GATHER_COMPONENT.of(instr)}"
    return _made_up(invocation, name, tuple(lanes), instr.type)


def _made_up(invocation: Invocation, name: str, lanes: Lanes, type: Type) -> Data:
    """What a texture that was not given returns. Its size is one that a device could have."""
    made = opaque.function_of(invocation, name, lanes, type)
    if not name.startswith("txs "):
        return made
    return tuple([side if side > BITS else (side - 1) % _MAX_SIDE + 1 for side in made])


def _fold_into_coordinate(instr: Intrinsic, operands: dict[str, Lanes]) -> None:
    """A texel offset and a projector mean nothing but another coordinate."""
    if not all([is_defined(lanes) for lanes in operands.values()]):
        return
    if instr.op.name in ("txf", "txf_ms") and "offset" in operands:
        shifts = (*operands.pop("offset"), 0)
        operands["coord"] = tuple([x + y & 0xFFFFFFFF for x, y in zip(operands["coord"], shifts)])
    divisor = instr.src_for("projector")
    if divisor is None or not (
        by := bits_to_float(operands["projector"][0], divisor.type.bit_size)
    ):
        return
    del operands["projector"]
    shape = _shape(instr)
    for role, src in zip(instr.roles, instr.srcs):
        if role in ("coord", "comparator"):
            lanes, size = operands[role], src.type.bit_size
            count = len(lanes) - int(role == "coord" and shape is not None and shape.arrayed)
            divided = [float_to_bits(bits_to_float(x, size) / by, size) for x in lanes[:count]]
            operands[role] = (*divided, *lanes[count:])


def _snap_coordinate(instr: Intrinsic, operands: dict[str, Lanes]) -> None:
    """As on a device, a coordinate's last bits do not count, nor does a cube direction's length."""
    coordinate = instr.src_for("coord")
    if coordinate is None or coordinate.type.bit_size != 32:
        return
    numbers = [bits_to_float(lane, 32) for lane in operands["coord"]]
    if not all(map(math.isfinite, numbers)):
        return
    shape, major = _shape(instr), max(map(abs, numbers[:3]))
    if shape is not None and shape.dim == "Cube" and major and "ddx" not in operands:
        numbers[:3] = [number / major for number in numbers[:3]]
    step = 1 << _IGNORED_BITS
    operands["coord"] = tuple([float_to_bits(x, 32) + step // 2 & -step for x in numbers])


def _shape(instr: Intrinsic) -> TextureShape | None:
    return instr.srcs[0].type.shape or instr.srcs[0].type.element.shape


def _texel(invocation: Invocation, handle: int, coordinates: Lanes, type: Type) -> Pointer:
    machine = invocation.machine
    key = image_key(handle)
    if machine.inputs.is_generated:
        if not is_defined((handle, *coordinates)):
            return Pointer(machine.nowhere, 0, STRAY)
        place = tuple([at % _AXIS for at in coordinates])
    else:
        size = _given_size(invocation, handle) + (1,) * len(coordinates)
        if any([at >= limit for at, limit in zip(coordinates, size)]):
            return Pointer(machine.nowhere, 0, STRAY)
        place = coordinates
    texels = array(resized(type if type.components else U32, 4), UNSIZED, TEXEL_BYTES)
    region = machine.region(key, modes.IMAGE, array(texels, UNSIZED) if len(place) > 2 else texels)
    return Pointer(region, texel_offset(place))


def _transfer(invocation: Invocation, texel: Pointer, type: Type, value: Lanes | None) -> Data:
    size = lane_bytes(type)
    if value is None:
        return access.read(invocation, texel, size, type.components, size)
    access.write(invocation, texel, size, value, size, access.ALL_LANES)
    return None


def _given_size(invocation: Invocation, handle: int) -> Lanes:
    size = invocation.machine.inputs.image_sizes.get(image_key(handle))
    if size is None:
        raise InputError("the shader uses an image that is not bound")
    return size


def _sample_given(
    invocation: Invocation, instr: Intrinsic, handle: int, operands: dict[str, Lanes]
) -> Data:
    texture = invocation.machine.combined.get(handle, handle)
    name, size = instr.op.name, _given_size(invocation, texture)
    if name in ("txs", "query_levels", "texture_samples"):
        return fitted(size if name == "txs" else (1,), instr.type)
    coord = instr.src_for("coord")
    shape = instr.srcs[0].type.shape or instr.srcs[0].type.element.shape
    is_plain = not operands.keys() - {"coord", "lod", "bias", "ddx", "ddy", "offset"}
    if coord is None or not is_plain or name in ("tg4", "lod") or (shape and shape.dim == "Cube"):
        raise UnsupportedError(f"the interpreter cannot run this {name} on a given image")
    place = operands["coord"][: len(size)]
    shifts = [to_signed(x, 32) for x in operands.get("offset", ())] + [0] * len(size)
    if name != "txf":
        return _nearest(invocation, instr, handle, place, coord.type.bit_size, shifts)
    moved = tuple([x if x > BITS else x + shift & 0xFFFFFFFF for x, shift in zip(place, shifts)])
    return _transfer(invocation, _texel(invocation, texture, moved, instr.type), instr.type, None)


def _nearest(
    invocation: Invocation,
    instr: Intrinsic,
    handle: int,
    place: Lanes,
    float_size: int,
    shifts: list[int],
) -> Data:
    """Sample a given image. The coordinates are integers if `float_size` is zero."""
    machine = invocation.machine
    if not is_defined(place):
        return machine.filled(instr.type, False)
    texture = machine.combined.get(handle, handle)
    size = _given_size(invocation, texture)
    shape = instr.srcs[0].type.shape or instr.srcs[0].type.element.shape
    texel = []
    for axis, (lane, limit, shift) in enumerate(zip(place, size, shifts)):
        at = bits_to_float(lane, float_size) if float_size else to_signed(lane, 32)
        if shape is not None and shape.arrayed and axis == len(size) - 1:
            at += 0.5
        elif float_size and handle not in machine.unnormalized:
            at *= limit
        texel.append(math.floor(min(max(0.0, at + shift), limit - 1)))
    pointer = _texel(invocation, texture, tuple(texel), instr.type)
    return _transfer(invocation, pointer, instr.type, None)


def kernel_image_op(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Data:
    """A kernel's image operations. Their sources: image, coordinate, texel."""
    name, handle = instr.op.name, sources[0][0]
    if invocation.machine.inputs.is_generated or invocation.machine.entry.stage != "kernel":
        return opaque.function(invocation, name, instr, sources)
    if name == "image_extent":
        return fitted(_given_size(invocation, handle), instr.type)
    if name == "image_sample":
        is_float = str(instr.indices.get("src_kinds"))[1] == "f"
        size = instr.srcs[1].type.bit_size if is_float else 0
        return _nearest(invocation, instr, handle, sources[1], size, [0, 0, 0])
    value = sources[2] if name == "image_write" else None
    type = instr.type if value is None else instr.srcs[2].type
    place = sources[1][: len(_given_size(invocation, handle))]
    return _transfer(invocation, _texel(invocation, handle, place, type), type, value)


def texel_pointer(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Pointer:
    handle = _handle(invocation, sources[0], instr.srcs[0].type)
    return _texel(invocation, handle, (*sources[1], *sources[2]), instr.type.element)


def mesa_image_op(invocation: Invocation, instr: Intrinsic, sources: list[Data]) -> Data:
    """Mesa's sources: image, four coordinates of which the spare are undefined, sample, data."""
    name, handle = instr.op.name, _handle(invocation, sources[0], instr.srcs[0].type)
    if name.endswith(("_size", "_samples")):
        if invocation.machine.inputs.is_generated:
            query = "txs" if name.endswith("_size") else "texture_samples"
            return _made_up(invocation, f"{query} 0", (handle,), instr.type)
        return fitted(_given_size(invocation, handle) if "_size" in name else (1,), instr.type)
    dim = str(instr.indices.get("image_dim", "2D"))
    count = {"1D": 1, "Buf": 1, "3D": 3, "Cube": 3}.get(dim, 2)
    count += dim != "Cube" and IMAGE_ARRAY.of(instr)
    place = (*sources[1][:count], *(sources[2] if "MS" in dim else ()))
    type = instr.srcs[3].type if name.endswith("_store") else instr.type
    texel = _texel(invocation, handle, place, type)
    if "_atomic" in name:
        return atomics.atomic(invocation, instr, texel, sources[3:])
    return _transfer(invocation, texel, type, sources[3] if name.endswith("_store") else None)
