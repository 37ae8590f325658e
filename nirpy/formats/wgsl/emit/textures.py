"""The texture functions. With bounds checks, a load is clamped and a stray store is skipped."""

from __future__ import annotations

from typing import Final, final

from nirpy.formats.wgsl import types as wgsl
from nirpy.formats.wgsl.emit.context import Emitter
from nirpy.formats.wgsl.emit.memory import below
from nirpy.formats.wgsl.texture_table import FAMILIES, TEXTURE_CALLS
from nirpy.formats.wgsl.tree import Expr
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.types import B1, F32, I32, U32, VOID_TYPE, Type, resized
from nirpy.ir.values import Value

_BIAS_RANGE: Final = (-16.0, 15.99)


def texture_call(emitter: Emitter, expr: Expr, args: list[Value]) -> Value:
    call = _TextureCall(emitter, expr, args)
    if call.op == "image_store":
        return call.store()
    if "at" in call.args:
        return call.load()
    return call.sample() if "sampler" in call.args else call.query()


@final
class _TextureCall:
    def __init__(self, emitter: Emitter, expr: Expr, args: list[Value]) -> None:
        self.emitter = emitter
        self.name = expr.name
        self.type = emitter.types.plain(expr.type)
        self.args = dict(zip(expr.roles, args))
        self.exprs = dict(zip(expr.roles, expr.args))
        texture = self.exprs["texture"].type
        self.family = FAMILIES[texture.family]
        self.op = TEXTURE_CALLS[expr.name, texture.family][1]
        self.checked = emitter.module.bounds_checks

    def emit(self, op: str, type: Type, srcs: dict[str, Value]) -> Intrinsic:
        made = self.emitter.intrinsic(op, type, [self.args["texture"], *srcs.values()])
        made.roles = ("texture_handle", *srcs)
        return made

    def texel(self, srcs: dict[str, Value]) -> Value:
        """A depth texture gives four lanes too, unless it is compared."""
        if self.type.components == 4 or "comparator" in srcs:
            return self.emit(self.op, self.type, srcs)
        return self.emitter.builder.swizzle(self.emit(self.op, resized(F32, 4), srcs), (0,))

    def level(self) -> Value:
        level = self.args.get("level")
        if level is None:
            return self.emitter.number(0, I32)
        if not self.checked or self.exprs["level"].data == 0:
            return level
        return below(self.emitter, level, self.emit("query_levels", U32, {}))

    def size(self, level: Value) -> Intrinsic:
        """With the number of layers last."""
        type = resized(U32, self.family.axes + self.family.arrayed)
        return self.emit("txs", type, {"lod": level} if self.family.has_levels else {})

    def bounds(self, level: Value) -> Value:
        size = self.size(level)
        if self.family.arrayed:
            size.indices = {"bounds_check": 1}
        return size

    def query(self) -> Value:
        if self.op != "txs":
            return self.emit(self.op, U32, {})
        axes = self.family.axes
        lanes = (axes,) if self.name == "textureNumLayers" else tuple(range(axes))
        return self.emitter.builder.swizzle(self.size(self.level()), lanes)

    def position(self) -> Value:
        at, layer = self.args["at"], self.args.get("layer")
        return at if layer is None else self.emitter.vector(resized(at.type, 3), [at, layer])

    def load(self) -> Value:
        emitter, level = self.emitter, self.level()
        srcs = {"coord": self.position()}
        if self.checked:
            srcs["coord"] = below(emitter, srcs["coord"], self.bounds(level))
        if self.family.has_levels:
            srcs["lod"] = level
        if self.family.multisampled:
            sample = self.args["sample"]
            if self.checked:
                sample = below(emitter, sample, self.emit("texture_samples", U32, {}))
            srcs["ms_index"] = sample
        return self.texel(srcs)

    def store(self) -> Value:
        emitter = self.emitter
        srcs = {"coord": self.position(), "value": self.args["value"]}
        if not self.checked:
            return self.emit(self.op, VOID_TYPE, srcs)
        inside = emitter.test("ult", srcs["coord"], self.bounds(self.level()))
        if inside.type.components > 1:
            inside = emitter.op("ball", B1, inside)
        after = emitter.open_if(inside)
        made = self.emit(self.op, VOID_TYPE, srcs)
        emitter.close(after)
        return made

    def as_float(self, role: str) -> Value:
        op = "i2f32" if self.exprs[role].type is wgsl.I32 else "u2f32"
        return self.emitter.op(op, F32, self.args[role])

    def sample(self) -> Value:
        emitter, coord = self.emitter, self.args["coord"]
        if "layer" in self.args:
            type = resized(F32, self.family.coords + 1)
            coord = emitter.vector(type, [coord, self.as_float("layer")])
        if self.name == "textureSampleBaseClampToEdge":
            coord = self.within_edge_texels(coord)
        srcs = {"sampler_handle": self.args["sampler"], "coord": coord}
        for role in ("comparator", "bias", "lod", "ddx", "ddy", "offset"):
            if role in self.args:
                srcs[role] = self.args[role]
        if "bias" in srcs:
            low, high = [emitter.number(limit, F32) for limit in _BIAS_RANGE]
            srcs["bias"] = emitter.op("fclamp", F32, srcs["bias"], low, high)
        if self.op == "txl" and "lod" not in srcs:
            srcs["lod"] = self.as_float("level") if "level" in self.args else emitter.number(0, F32)
        if self.op != "tg4":
            return self.texel(srcs)
        made = self.emit(self.op, self.type, srcs)
        component = self.exprs.get("component")
        made.indices = {"gather_component": 0 if component is None else component.data}
        return made

    def within_edge_texels(self, coord: Value) -> Value:
        emitter, type = self.emitter, resized(F32, 2)
        size = emitter.op("u2f32", type, self.size(self.level()))
        low = emitter.op("fdiv", type, emitter.number(0.5, type), size)
        high = emitter.op("fsub", type, emitter.number(1, type), low)
        return emitter.op("fclamp", type, coord, low, high)
