"""Textures and samplers as values, and their MSL types."""

from __future__ import annotations

from typing import final

from nirpy.analysis.texture_uses import COMPARED, READ, WRITTEN, TextureRoot, TextureUses
from nirpy.analysis.textures import innermost
from nirpy.formats.msl.syntax import PRODUCT, SUM, UNARY, Expr, refuse, reinterpret, vector_name
from nirpy.ir import types
from nirpy.ir.modes import WRITE_ONLY
from nirpy.ir.types import ARRAY, FLOAT, UINT, TextureShape, Type
from nirpy.ir.values import Variable


@final
class Handle:
    """A texture, a sampler, or both; or an array of resources, with the indices given so far."""

    def __init__(self, text: str, sampler: str, type: Type, root: TextureRoot) -> None:
        self.text = text
        self.sampler = sampler
        self.type = type
        self.root = root
        self.index: Expr | None = None  # Metal's arrays of resources have one dimension
        self.suffix = ""

    def element(self, index: Expr) -> Handle:
        index = reinterpret(index, UINT) if self.index or index.type.base == FLOAT else index
        if self.index is not None:
            row = reinterpret(self.index, UINT).within(UNARY)
            index = Expr(f"{row} * {self.type.length}u + {index.within(PRODUCT)}", index.type, SUM)
        made = Handle(self.text, self.sampler, self.type.element, self.root)
        made.index, made.suffix = index, self.suffix
        if made.type.kind != ARRAY:
            step = f"[{index.text}]{self.suffix}"
            made.text += step
            made.sampler += step if self.sampler else ""
        return made

    def arguments(self) -> list[str]:
        if self.index is not None and self.type.kind == ARRAY:
            refuse("a part of an array of textures as an argument")
        return [self.text, self.sampler] if self.sampler else [self.text]


@final
class TextureType:
    """How one texture is declared. Metal has no 1D depth texture, so a 2D one stands in."""

    def __init__(self, type: Type, root: TextureRoot, textures: TextureUses) -> None:
        image = innermost(type)
        image = image.element if image.kind == types.SAMPLED_TEXTURE else image
        assert image.shape is not None
        self.shape: TextureShape = image.shape
        self.uses = textures.of(root)
        self.texel = image.element
        self.is_depth = self.shape.depth == 1 or bool(self.uses & COMPARED)
        self.dim = "2D" if self.shape.dim == "SubpassData" else self.shape.dim
        self.is_widened = self.dim == "1D" and self.is_depth
        if self.is_widened:
            self.dim = "2D"
        # Parameters have no qualifiers, and must have the type of their arguments.
        leader = textures.group(root)
        self.is_write_only = isinstance(leader, Variable) and bool(leader.access & WRITE_ONLY)
        self._check()

    def _check(self) -> None:
        shape = self.shape
        if self.texel.kind != types.VECTOR or self.texel.bit_size not in (16, 32):
            refuse(f"a texture of {self.texel!r}")
        if self.dim not in ("1D", "2D", "3D", "Cube", "Buffer"):
            refuse(f"a {self.dim} texture")
        if self.is_depth and (self.dim not in ("2D", "Cube") or self.texel.base != FLOAT):
            refuse(f"a {self.dim} depth texture of {self.texel!r}")
        if self.uses & WRITTEN and (shape.multisampled or self.is_depth):
            refuse("a write to a multisampled or depth texture")

    @property
    def name(self) -> str:
        shape = self.shape
        name = "depth" if self.is_depth else "texture"
        name += "_buffer" if self.dim == "Buffer" else self.dim.lower()
        name += ("_ms" if shape.multisampled else "") + ("_array" if shape.arrayed else "")
        access = ""
        if shape.sampled == 2 and not shape.multisampled and not self.is_depth:
            access = ", access::read"
            if self.uses & WRITTEN or (self.is_write_only and not self.uses):
                access = ", access::read_write" if self.uses & READ else ", access::write"
        return f"{name}<{'float' if self.is_depth else vector_name(self.texel)}{access}>"


def handle_types(type: Type, root: TextureRoot, textures: TextureUses) -> list[str]:
    """The MSL type of each half of a handle, without any array around it."""
    kind = innermost(type).kind
    if kind == types.SAMPLER:
        return ["sampler"]
    texture = TextureType(type, root, textures).name
    return [texture, "sampler"] if kind == types.SAMPLED_TEXTURE else [texture]
