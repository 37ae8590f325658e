"""The builder's textures, storage textures and samplers."""

from __future__ import annotations

from nirpy.arguments import one_of, wrong
from nirpy.building import rules
from nirpy.building.core import Core, Operand
from nirpy.errors import UsageError
from nirpy.ir import (
    INTRINSICS,
    Type,
    Value,
    Variable,
    modes,
    types,
)
from nirpy.ir.types import (
    F32,
    I32,
    SAMPLER,
    U32,
    VOID_TYPE,
    TextureShape,
)

_AXES = {"1D": 1, "2D": 2, "3D": 3, "Cube": 3}
_ACCESS = {"read_write": 0, "read": modes.READ_ONLY, "write": modes.WRITE_ONLY}
# The formats that every Vulkan device can store to, by SPIR-V's names, and what a channel reads as.
_FORMATS = {
    **dict.fromkeys("Rgba32f Rgba16f R32f Rgba8 Rgba8Snorm".split(), F32),
    **dict.fromkeys("Rgba32i Rgba16i Rgba8i R32i".split(), I32),
    **dict.fromkeys("Rgba32ui Rgba16ui Rgba8ui R32ui".split(), U32),
}
_SAMPLED, _STORAGE = 1, 2


class Textures(Core):
    def texture(
        self,
        name: str,
        channel: Type = F32,
        *,
        binding: int,
        set: int = 0,
        dim: str = "2D",
        arrayed: bool = False,
    ) -> Variable:
        """A texture to sample or load from. Its texels read as four of `channel`."""
        if channel not in (F32, I32, U32):
            raise wrong(f"a channel of {name}", "F32, I32 or U32", channel)
        type = types.texture(channel, _shape(dim, arrayed, _SAMPLED, "Unknown"))
        return self._resource(name, type, binding, set)

    def storage_texture(
        self,
        name: str,
        format: str,
        *,
        binding: int,
        set: int = 0,
        dim: str = "2D",
        arrayed: bool = False,
        access: str = "read_write",
    ) -> Variable:
        """A texture that can be stored to. `format` is SPIR-V's name, such as "Rgba8"."""
        channel = _FORMATS[one_of(format, _FORMATS, "format")]
        qualifiers = _ACCESS[one_of(access, _ACCESS, "access")]
        if dim == "Cube":
            raise UsageError("a storage texture cannot be a cube: bind its faces as a 2D array")
        type = types.texture(channel, _shape(dim, arrayed, _STORAGE, format))
        variable = self._resource(name, type, binding, set)
        variable.access = qualifiers
        return variable

    def sampler(self, name: str, *, binding: int, set: int = 0) -> Variable:
        return self._resource(name, types.SAMPLER_TYPE, binding, set)

    def sample(
        self, texture: Variable, sampler: Variable, coord: Operand, lod: Operand | None = None
    ) -> Value:
        """Filter at float coordinates, with the layer last. Only fragments may leave out `lod`."""
        image, shape = self._image(texture)
        if shape.sampled == _STORAGE:
            raise UsageError(f"storage texture {texture.name} cannot be sampled: use load_texel")
        if not isinstance(sampler, Variable) or sampler.type.kind != SAMPLER:
            raise wrong("the second argument of sample", "a variable from `sampler`", sampler)
        operands = {"coord": self._coordinate(texture, shape, coord, F32)}
        if lod is None:
            self._need(("fragment",), "sample without a lod")
        else:
            operands["lod"] = self._fitted(lod, F32, "the lod of sample")
        code, both = self._code(), types.sampled_texture(texture.type)
        handles = [image, code.load(self._deref_of(sampler))]
        combined = code.intrinsic(INTRINSICS["combine_sampler"], both, handles)
        return self._image_op("tex" if lod is None else "txl", _texel(texture), combined, operands)

    def load_texel(self, texture: Variable, coord: Operand, lod: Operand | None = None) -> Value:
        """One texel, by integer coordinates, with the layer last."""
        image, shape = self._image(texture)
        if texture.access & modes.WRITE_ONLY:
            raise UsageError(f"{texture.name} is write-only")
        if shape.dim == "Cube":
            raise UsageError(f"cube texture {texture.name} can only be sampled")
        operands = {"coord": self._coordinate(texture, shape, coord, I32)} | self._level(shape, lod)
        name = "image_load" if shape.sampled == _STORAGE else "txf"
        return self._image_op(name, _texel(texture), image, operands)

    def store_texel(self, texture: Variable, coord: Operand, value: Operand) -> None:
        """`value` has four channels, whatever the format keeps of them."""
        image, shape = self._image(texture)
        if shape.sampled != _STORAGE or texture.access & modes.READ_ONLY:
            raise UsageError(f"{texture.name} is read-only: only a storage_texture can be written")
        operands = {
            "coord": self._coordinate(texture, shape, coord, I32),
            "value": self._fitted(value, _texel(texture), f"a texel of {texture.name}"),
        }
        self._image_op("image_store", VOID_TYPE, image, operands)

    def texture_size(self, texture: Variable, lod: Operand | None = None) -> Value:
        """The texels along each axis, and then the layers."""
        image, shape = self._image(texture)
        count = (2 if shape.dim == "Cube" else _AXES[shape.dim]) + shape.arrayed
        return self._image_op("txs", types.resized(I32, count), image, self._level(shape, lod))

    def _resource(self, name: str, type: Type, binding: int, set: int) -> Variable:
        place = rules.free_binding(self._shader, binding, set)
        variable = self._global(name, type, modes.UNIFORM)
        variable.descriptor_set, variable.binding = place
        return variable

    def _image(self, texture: Variable) -> tuple[Value, TextureShape]:
        if not isinstance(texture, Variable) or texture.type.shape is None:
            raise wrong("a texture", "a variable from `texture` or `storage_texture`", texture)
        return self._code().load(self._deref_of(texture)), texture.type.shape

    def _coordinate(
        self, texture: Variable, shape: TextureShape, coord: Operand, lane: Type
    ) -> Value:
        type = types.resized(lane, _AXES[shape.dim] + shape.arrayed)
        return self._fitted(coord, type, f"a coordinate of {texture.name}")

    def _level(self, shape: TextureShape, lod: Operand | None) -> dict[str, Value]:
        if shape.sampled != _STORAGE:
            return {"lod": self._fitted(0 if lod is None else lod, I32, "a mip level")}
        if lod is not None:
            raise UsageError("a storage texture has one level, and takes no lod")
        return {}

    def _image_op(self, name: str, type: Type, handle: Value, operands: dict[str, Value]) -> Value:
        made = self._code().intrinsic(INTRINSICS[name], type, [handle, *operands.values()])
        made.roles = ("texture_handle", *operands)
        return made


def _shape(dim: str, arrayed: bool, use: int, format: str) -> TextureShape:
    if one_of(dim, _AXES, "dim") == "3D" and arrayed:
        raise UsageError("a 3D texture cannot be arrayed")
    return TextureShape(dim, 0, bool(arrayed), False, use, format)


def _texel(texture: Variable) -> Type:
    return types.resized(texture.type.element, 4)
