"""Texture operations, as calls of the methods of Metal's texture types."""

from __future__ import annotations

from typing import final

from nirpy.analysis.textures import COORDINATE_LANES, has_1d_level, is_projective, texture_sources
from nirpy.formats.msl.emitter import Emitter
from nirpy.formats.msl.handles import Handle, TextureType
from nirpy.formats.msl.syntax import (
    LANE_NAMES,
    SUM,
    UNARY,
    Expr,
    braced,
    convert,
    refuse,
    reinterpret,
    swizzle,
    vector_name,
)
from nirpy.ir import types
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.ops.index_table import ATOMIC_OP, GATHER_COMPONENT
from nirpy.ir.types import F32, FLOAT, INT, UINT, resized
from nirpy.ir.values import Value, constant_int


@final
class TextureCall:
    """Collects the arguments of one texture operation."""

    def __init__(self, emitter: Emitter, instr: Intrinsic, handle: Handle) -> None:
        self.emitter = emitter
        self.instr = instr
        self.handle = handle
        self.sources = texture_sources(instr)
        self.type = TextureType(handle.type, handle.root, emitter.module.usage.textures)
        self.shape = self.type.shape
        self.lanes = COORDINATE_LANES[self.shape.dim]
        self.has_levels = self.shape.dim not in ("1D", "Buffer") and not self.shape.multisampled
        self.is_sparse = "sparse" in instr.op.name
        if has_1d_level(instr):
            refuse("a level of a 1D texture: run lower_texture_1d_level first")
        if is_projective(instr):
            refuse("a projective sample: run lower_tex_projector first")

    def source(self, role: str, base: int) -> Expr | None:
        src = self.sources.get(role)
        return None if src is None else self.widened(src, base)

    def widened(self, value: Value, base: int) -> Expr:
        expr = reinterpret(self.emitter.expr(value), base)
        return convert(expr, types.vector(base, 32, expr.type.components))

    def required(self, role: str, base: int) -> Expr:
        return self.source(role, base) or refuse(f"{self.instr.op.name} without its {role}")

    def call(self, method: str, arguments: list[str]) -> str:
        return f"{self.handle.text}.{method}({', '.join(arguments)})"

    def sampler(self) -> str:
        src = self.sources.get("sampler")
        if src is not None:
            handle = self.emitter.handle(src)  # Mesa names a combined one in both roles
            return handle.sampler or handle.text
        return self.handle.sampler or refuse(f"{self.instr.op.name} without a sampler")

    def position(self, coordinate: Expr, fill: str) -> str:
        """The lanes of a coordinate, gradient or offset that do not give the layer."""
        part = swizzle(coordinate, tuple(range(self.lanes)))
        if self.type.is_widened:
            return f"{vector_name(resized(part.type, 2))}({part.text}, {fill})"
        return part.text

    def sample_coordinates(self) -> list[str]:
        coordinate = self.required("coord", FLOAT)
        if self.shape.arrayed:
            coordinate = self.emitter.named(coordinate)
        position = self.position(coordinate, "0.5f")
        offset = self.source("offset", INT)
        if offset is not None and self.type.dim == "1D":
            position = f"({position}) + float({offset.text}) / float({self.call('get_width', [])})"
        if not self.shape.arrayed or self.instr.op.name == "lod":
            return [position]
        # WGSL and Vulkan clamp the layer to those that the texture has.
        layer = f"fmax(rint({swizzle(coordinate, (self.lanes,)).text}), 0.0f)"
        return [position, f"uint(fmin({layer}, float({self.call('get_array_size', [])} - 1u)))"]

    def offset(self) -> list[str]:
        offset = self.source("offset", INT)
        return [] if offset is None or self.type.dim == "1D" else [self.position(offset, "0")]

    def texel_coordinates(self, value: Value | None) -> list[str]:
        if value is None or ("offset" in self.instr.roles and not self.instr.operands):
            refuse("a texel with an offset: run lower_signed_coordinates first")
        coordinate = self.widened(value, UINT)
        offset = self.source("offset", UINT)  # of a sparse fetch, which no pass looks into
        if offset is not None:
            layer = ", 0u" * (coordinate.type.components - offset.type.components)
            shift = f"{vector_name(coordinate.type)}({offset.text}{layer})"
            coordinate = Expr(f"{coordinate.within(SUM)} + {shift}", coordinate.type, SUM)
        if self.shape.dim == "SubpassData":
            if self.shape.arrayed:
                refuse("a layered input attachment")
            pixel = f"uint2({self.emitter.builtin('FragCoord').text}.xy)"
            is_here = bool(coordinate.lanes) and not any(coordinate.lanes)
            return [pixel if is_here else f"{pixel} + {coordinate.within(SUM - 1)}"]
        if self.shape.dim not in ("1D", "Cube") and not self.shape.arrayed:
            return [self.position(coordinate, "0u")]
        coordinate = self.emitter.named(coordinate)
        if self.shape.dim != "Cube":
            layers = [swizzle(coordinate, (self.lanes,)).text] if self.shape.arrayed else []
            return [self.position(coordinate, "0u"), *layers]
        position, face = swizzle(coordinate, (0, 1)).text, swizzle(coordinate, (2,)).text
        return (
            [position, f"{face} % 6u", f"{face} / 6u"] if self.shape.arrayed else [position, face]
        )

    def level(self) -> list[str]:
        level = self.source("lod", UINT) if self.has_levels else None
        return [] if level is None else [level.text]

    def fetch(self, method: str, arguments: list[str], lanes: int) -> None:
        """Call a method that gives texels, and fit them to the instruction's type."""
        emitter, wanted = self.emitter, self.instr.type
        if not self.is_sparse:
            emitter.define(self.instr, self.fitted(self.call(method, arguments), lanes, wanted))
            return
        if self.type.dim in ("1D", "Buffer"):
            refuse("a sparse 1D or buffer texture")
        name = emitter.names.claim("sparse")
        emitter.emit(f"auto {name} = {self.call(f'sparse_{method}', arguments)};")
        code = convert(Expr(f"{name}.resident()", types.B1), wanted.part(0))
        texel = self.fitted(f"{name}.value()", lanes, wanted.part(1))
        emitter.define(self.instr, emitter.module.constants.composite(wanted, [code, texel]))

    def fitted(self, text: str, lanes: int, wanted: types.Type) -> Expr:
        if wanted.components > 4:
            refuse("a texel with a residency code in its last lane")
        made = Expr(text, resized(F32 if self.type.is_depth else self.type.texel, lanes))
        if lanes < wanted.components:
            made = Expr(f"float4({text}, 0.0f, 0.0f, 1.0f)", resized(F32, 4))
        made = swizzle(made, tuple(range(wanted.components)))
        return convert(made, types.vector(made.type.base, wanted.bit_size, wanted.components))


def _begin(emitter: Emitter, instr: Intrinsic) -> TextureCall:
    return TextureCall(emitter, instr, emitter.handle(texture_sources(instr).get("texture")))


def sample(emitter: Emitter, instr: Intrinsic) -> None:
    call = _begin(emitter, instr)
    arguments = [call.sampler(), *call.sample_coordinates()]
    reference = call.source("comparator", FLOAT)
    if reference is not None:
        arguments.append(reference.text)
    if call.has_levels:
        arguments += _level_options(call)
    method = "sample" if reference is None else "sample_compare"
    call.fetch(method, arguments + call.offset(), 1 if call.type.is_depth else 4)


def _level_options(call: TextureCall) -> list[str]:
    options: list[str] = []
    for role, option in (("bias", "bias"), ("lod", "level")):
        value = call.source(role, FLOAT)
        if value is not None:
            options.append(f"{option}({value.text})")
    if "ddx" in call.sources:
        along = [call.position(call.required(role, FLOAT), "0.0f") for role in ("ddx", "ddy")]
        options.append(f"gradient{call.type.dim.lower()}({', '.join(along)})")
    lowest = call.source("min_lod", FLOAT)
    return options if lowest is None else [*options, f"min_lod_clamp({lowest.text})"]


def gather(emitter: Emitter, instr: Intrinsic) -> None:
    call = _begin(emitter, instr)
    if call.type.dim not in ("2D", "Cube") or "lod" in call.sources or "bias" in call.sources:
        refuse("a gather at another level, or from a texture that is not 2D or a cube")
    method, arguments = "gather", [call.sampler(), *call.sample_coordinates()]
    reference = call.source("comparator", FLOAT)
    if reference is not None:
        method, arguments = "gather_compare", [*arguments, reference.text]
    number = GATHER_COMPONENT.of(instr)
    if "component" in call.sources:
        number = constant_int(call.sources["component"]) or 0
    if not 0 <= number < (1 if call.type.is_depth else 4):
        refuse(f"a gather of component {number} of this texture")
    component = [f"component::{LANE_NAMES[number]}"] if number else []
    if "offsets" not in call.sources:
        offset = call.offset() or (["int2(0)"] if component and call.type.dim == "2D" else [])
        call.fetch(method, arguments + offset + component, 4)
        return
    if call.is_sparse:
        refuse("a sparse gather with four offsets")
    # Each offset names one texel: the first of its footprint, which a gather gives last.
    offsets = emitter.named(emitter.expr(call.sources["offsets"])).text
    texels = [
        call.call(method, [*arguments, f"int2({offsets}[{n}])", *component]) + ".w"
        for n in range(4)
    ]
    text = f"{vector_name(resized(call.type.texel, 4))}({', '.join(texels)})"
    emitter.define(instr, call.fitted(text, 4, instr.type))


def read(emitter: Emitter, instr: Intrinsic) -> None:
    call = _begin(emitter, instr)
    arguments = call.texel_coordinates(call.sources.get("coord"))
    arguments += [call.required("ms_index", UINT).text] if call.shape.multisampled else call.level()
    call.fetch("read", arguments, 1 if call.type.is_depth else 4)


def write(emitter: Emitter, instr: Intrinsic) -> None:
    call = _begin(emitter, instr)
    texel = call.type.texel
    src = call.sources.get("value") or refuse("image_store without its value")
    value = reinterpret(emitter.expr(src), texel.base)
    last = value.type.components - 1
    value = convert(swizzle(value, tuple([min(n, last) for n in range(4)])), resized(texel, 4))
    arguments = [value.text, *call.texel_coordinates(call.sources.get("coord")), *call.level()]
    emitter.emit(call.call("write", arguments) + ";")


def size(emitter: Emitter, instr: Intrinsic) -> None:
    call = _begin(emitter, instr)
    level = call.source("lod", UINT) if call.has_levels else None
    arguments = [] if level is None else [emitter.named(level).text]
    extents = ["width", "height", "depth"][: 2 if call.shape.dim == "Cube" else call.lanes]
    parts = [call.call(f"get_{extent}", arguments) for extent in extents]
    if call.shape.arrayed:
        parts.append(call.call("get_array_size", []))
    _define_numbers(emitter, instr, parts[: instr.type.components])


def count(emitter: Emitter, instr: Intrinsic) -> None:
    method = "get_num_mip_levels" if instr.op.name == "query_levels" else "get_num_samples"
    call = _begin(emitter, instr)
    # For a 1D texture, Metal's answer is zero.
    _define_numbers(emitter, instr, ["1u" if call.type.dim == "1D" else call.call(method, [])])


def _define_numbers(emitter: Emitter, instr: Intrinsic, parts: list[str]) -> None:
    type = resized(types.U32, len(parts))
    made = Expr(parts[0] if len(parts) == 1 else f"{vector_name(type)}({', '.join(parts)})", type)
    emitter.define(instr, convert(made, types.vector(UINT, instr.type.bit_size, len(parts))))


def query_level(emitter: Emitter, instr: Intrinsic) -> None:
    call = _begin(emitter, instr)
    if call.type.dim == "1D":
        refuse("a query of the level of a 1D texture")
    position = call.position(emitter.named(call.required("coord", FLOAT)), "0.5f")
    arguments = [call.sampler(), position]
    both = [call.call(f"calculate_{kind}_lod", arguments) for kind in ("clamped", "unclamped")]
    made = Expr(f"float2({', '.join(both)})", resized(F32, 2))
    emitter.define(instr, convert(made, types.vector(FLOAT, instr.type.bit_size, 2)))


def combine(emitter: Emitter, instr: Intrinsic) -> None:
    """Both `combine_sampler` and `texture_of`."""
    texture = emitter.handle(instr.srcs[0])
    sampler = emitter.handle(instr.srcs[1]).text if len(instr.srcs) > 1 else ""
    emitter.handles[instr] = Handle(texture.text, sampler, texture.type, texture.root)


def fence(emitter: Emitter, instr: Intrinsic) -> None:
    # `fence` is not const, as a texture in an array or an argument buffer is.
    handle = emitter.handle(instr.srcs[0])
    name = TextureType(handle.type, handle.root, emitter.module.usage.textures).name
    emitter.emit(f"{f'{name}({handle.text})' if handle.index else handle.text}.fence();")


def texel_pointer(emitter: Emitter, instr: Intrinsic) -> None:
    emitter.texels[instr] = instr


def texel_atomic(emitter: Emitter, instr: Intrinsic, function: str, base: int | None) -> None:
    pointer = emitter.texels[instr.srcs[0]]
    call = TextureCall(emitter, instr, emitter.handle(pointer.srcs[0]))
    texel = call.type.texel
    if texel.base == FLOAT or base not in (None, texel.base):
        refuse(f"the atomic operation {ATOMIC_OP.of(instr)} on a texture of {texel!r}")
    name = vector_name(resized(texel, 4))
    arguments = call.texel_coordinates(pointer.srcs[1])
    operands = [emitter.typed(src, texel) for src in instr.srcs[1:]]
    if function != "compare_exchange_weak":
        text = call.call(f"atomic_{function}", arguments + [f"{name}({o.text})" for o in operands])
        emitter.perform(instr, Expr(text + (".x" if instr.use_count else ""), texel))
        return
    expected, new = emitter.named(operands[0]), emitter.named(operands[1])
    old = emitter.snapshot(Expr(f"{name}({expected.text})", resized(texel, 4))).text
    attempt = call.call(f"atomic_{function}", [*arguments, f"&{old}", f"{name}({new.text})"])
    emitter.emit(*braced(f"while (!{attempt} && {old}.x == {expected.within(UNARY)})", []))
    if instr.use_count:
        emitter.define(instr, Expr(f"{old}.x", texel))
