"""Turn a projective sample into a division and an ordinary sample.

    tex %t, %p (coord), %w (projector)    =>  %q = fdiv %p, %w.xx
                                              tex %t, %q (coord)

The depth reference and the coordinate, except for its array layer, are divided by the projector,
which is how the operation is defined. Mesa gives the projector as a source; `tex_proj` and
`txl_proj` have it in the lane after the coordinate.

A sample stays as it is if the shape of its texture is not known.
"""

from __future__ import annotations

from nirpy.analysis.textures import COORDINATE_LANES, innermost, is_projective, texture_sources
from nirpy.ir import ALU_OPS, INTRINSICS, Builder, Function, Intrinsic, Value, types
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.control import builder_before


def lower_tex_projector(function: Function, context: Context) -> bool:
    progress = False
    for instr in function.instructions():
        if not isinstance(instr, Intrinsic) or not is_projective(instr):
            continue
        texture = texture_sources(instr).get("texture")
        shape = None if texture is None else innermost(texture.type).shape
        if shape is not None and context.rewrite("divide by the projector", instr):
            _lower(builder_before(instr), instr, COORDINATE_LANES[shape.dim])
            progress = True
    return progress


def _lower(builder: Builder, instr: Intrinsic, lanes: int) -> None:
    op, sources = instr.op, dict(zip(instr.roles, instr.srcs))
    if "projector" not in sources:
        sources["projector"] = builder.swizzle(sources["coord"], (lanes,))
        sources["coord"] = builder.swizzle(sources["coord"], tuple(range(lanes)))
        by_role = {"bias": "txb", "lod": "txl", "ddx": "txd"}
        op = INTRINSICS[next((by_role[role] for role in sources if role in by_role), "tex")]
    projector, coordinate = sources.pop("projector"), sources["coord"]
    sources["coord"] = _divided(builder, coordinate, lanes, projector)
    if coordinate.type.components > lanes:
        parts = [sources["coord"]] * lanes + [coordinate]
        sources["coord"] = builder.gather(coordinate.type, parts, list(range(lanes + 1)))
    if "comparator" in sources:
        sources["comparator"] = _divided(builder, sources["comparator"], 1, projector)
    made = builder.intrinsic(op, instr.type, list(sources.values()))
    made.roles, made.name, made.flags = tuple(sources), instr.name, instr.flags
    if op is instr.op:
        made.indices = instr.indices
    instr.replace_with(made)


def _divided(builder: Builder, value: Value, lanes: int, projector: Value) -> Value:
    size = value.type.bit_size
    if projector.type.bit_size != size:
        projector = builder.op(f"f2f{size}", projector)
    swizzles = [
        tuple(range(lanes)) if lanes < value.type.components else (),
        (0,) * lanes if lanes > 1 else (),
    ]
    return builder.alu(
        ALU_OPS["fdiv"], types.vector(types.FLOAT, size, lanes), [value, projector], swizzles
    )


PASS = function_pass(
    "lower_tex_projector", "Divide texture coordinates by their projector", lower_tex_projector
)
