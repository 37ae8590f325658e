"""Statements that sample textures, and that read and write a storage image."""

from __future__ import annotations

from nirpy.ir import ALU_OPS, INTRINSICS, Type, Value, Variable, modes, types
from nirpy.ir.types import F32, I32, U32, VOID_TYPE, TextureShape
from nirpy.testing.generator.draft import Draft
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import vector_of

_TEXEL = types.resized(U32, 4)
_IVEC2 = types.resized(I32, 2)
_TYPES = {
    "sampled": types.sampled_texture(types.texture(U32, TextureShape("2D"))),
    "plane": types.texture(U32, TextureShape("2D")),
    "line": types.texture(U32, TextureShape("1D")),
    "image": types.texture(U32, TextureShape("2D", sampled=2, format="Rgba32ui")),
}


def sample(draft: Draft) -> None:
    choices, op, integer = draft.choices, draft.build.op, draft.shader.integer
    form = choices.below(3)
    if form == 0:
        name, texture = "txl", "sampled"
        sources = {"coord": op("i2f32", _small(draft, _IVEC2)), "lod": draft.shader.zero(F32)}
        if choices.chance(0.6):  # by a power of two, so that every device divides exactly
            sources["projector"] = op("u2f32", op("ishl", integer(1), _small(draft, U32)))
    elif form == 1:
        name, texture = "txf", "plane"
        sources = {"coord": _small(draft, _IVEC2), "lod": integer(0, I32)}
        if choices.chance(0.5):
            sources["offset"] = draft.shader.constant(_IVEC2, (choices.below(3), 1))
    else:
        # A 1D texture may have just one level, so this one is zero, but not as a constant.
        name, texture = "txf", "line"
        sources = {"coord": _small(draft, I32), "lod": op("ushr", _small(draft, U32), integer(2))}
    observe(draft, draft.remember(_operate(draft, name, texture, _TEXEL, sources)))


def update_texel(draft: Draft) -> None:
    """Read a texel, write it or a neighbour, and read it again. Each invocation has a row."""
    build, row = draft.build, draft.invocation or draft.shader.integer(0)
    first, other = (build.gather(_IVEC2, [_small(draft, U32), row], [0, 0]) for _ in range(2))
    written = {"coord": draft.choices.pick((first, other)), "value": vector_of(draft, _TEXEL)}
    if draft.choices.chance(0.6):
        observe(draft, _operate(draft, "image_load", "image", _TEXEL, {"coord": first}))
    _operate(draft, "image_store", "image", VOID_TYPE, written)
    observe(draft, draft.remember(_operate(draft, "image_load", "image", _TEXEL, {"coord": first})))


def _small(draft: Draft, type: Type) -> Value:
    """Each lane is below four."""
    value = vector_of(draft, type)
    return draft.build.alu(ALU_OPS["iand"], type, [value, draft.shader.integer(3, type)])


def _operate(draft: Draft, name: str, texture: str, type: Type, sources: dict[str, Value]) -> Value:
    handle = draft.build.load(draft.build.deref_var(_variable(draft, texture)))
    made = draft.build.intrinsic(INTRINSICS[name], type, [handle, *sources.values()])
    made.roles = ("texture_handle", *sources)
    return made


def _variable(draft: Draft, name: str) -> Variable:
    textures = draft.program.textures
    if name not in textures:
        variable = textures[name] = Variable(name, _TYPES[name], types.space(modes.UNIFORM))
        variable.descriptor_set, variable.binding = 1, len(textures)
        variable.access = modes.RESTRICT
        draft.shader.variables.append(variable)
    return textures[name]
