"""Which variable or parameter a texture comes from, and how the shader uses it."""

from __future__ import annotations

from typing import Final, TypeAlias, final

from nirpy.analysis.textures import innermost, texture_sources
from nirpy.ir import (
    Call,
    Deref,
    Function,
    Instr,
    Intrinsic,
    Param,
    Type,
    Value,
    Variable,
    types,
)
from nirpy.ir.ops.known import is_address_or_handle

TextureRoot: TypeAlias = Variable | Param

COMPARED: Final = 1
READ: Final = 2
WRITTEN: Final = 4
STORED: Final = 8  # written, and not by an atomic

_IMAGE_USES: Final = {
    **dict.fromkeys(("image_load", "image_read", "image_sparse_read"), READ),
    **dict.fromkeys(("image_store", "image_write"), WRITTEN | STORED),
    **dict.fromkeys(("image_fence", "image_texel_pointer"), READ | WRITTEN),
}


def root_of(value: Value) -> TextureRoot | None:
    """The variable or parameter that an address or a handle comes from."""
    while isinstance(value, Instr) and is_address_or_handle(value):
        if isinstance(value, Deref) and value.variable is not None:
            return value.variable
        value = value.srcs[0]
    return value if isinstance(value, Param) else None


def texture_use(instr: Intrinsic) -> int:
    if "comparator" in instr.roles:
        return COMPARED
    return _IMAGE_USES.get(instr.op.name.removesuffix("_volatile"), 0)


def used_texture(instr: Intrinsic) -> Value:
    return texture_sources(instr).get("texture") or instr.srcs[0]


def is_handle(type: Type) -> bool:
    return innermost(type).kind in (types.TEXTURE, types.SAMPLER, types.SAMPLED_TEXTURE)


@final
class TextureUses:
    """A texture and the parameters that it is passed to form one group, with one Metal type."""

    def __init__(self, functions: list[Function]) -> None:
        self.leaders: dict[TextureRoot, TextureRoot] = {}
        self.uses: dict[TextureRoot, int] = {}
        for function in functions:
            for instr in function.instructions():
                if isinstance(instr, Call):
                    for argument, param in zip(instr.srcs, instr.callee.params):
                        root = root_of(argument) if is_handle(param.type) else None
                        if root is not None:
                            self._join(root, param)
                elif isinstance(instr, Intrinsic):
                    self._note(instr)

    def group(self, root: TextureRoot) -> TextureRoot:
        leader = root
        while leader in self.leaders:
            leader = self.leaders[leader]
        while root is not leader:
            following = self.leaders[root]
            self.leaders[root] = leader
            root = following
        return leader

    def of(self, root: TextureRoot) -> int:
        return self.uses.get(self.group(root), 0)

    def _join(self, one: TextureRoot, other: TextureRoot) -> None:
        one, other = self.group(one), self.group(other)
        if one is not other:
            self.leaders[other] = one
            self.uses[one] = self.uses.get(one, 0) | self.uses.get(other, 0)

    def _note(self, instr: Intrinsic) -> None:
        use = texture_use(instr)
        root = root_of(used_texture(instr)) if use else None
        if root is not None:
            self.uses[self.group(root)] = self.of(root) | use
