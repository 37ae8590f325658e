"""Give each texel read and write one coordinate of unsigned 32-bit lanes, and no offset.

    txf %t, %p (coord), %d (offset)    =>  %q = iadd %p, %d
                                           txf %t, %q (coord)

That is all that Metal takes, on every kind of texture. A narrow coordinate is widened by its
sign, and the offset is added with wrapping, so a negative coordinate that an offset brings back
into range names the right texel. Sampling, whose coordinates are floats, is left alone.
"""

from __future__ import annotations

from nirpy.analysis.textures import has_signed_coordinate
from nirpy.ir import ALU_OPS, Builder, Const, Function, Intrinsic, Value, types
from nirpy.ir.ops.known import IADD, MOV
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.control import builder_before


def lower_signed_coordinates(function: Function, context: Context) -> bool:
    progress = False
    for instr in function.instructions():
        if not isinstance(instr, Intrinsic) or not has_signed_coordinate(instr):
            continue
        if context.rewrite("make a texel coordinate unsigned", instr):
            _lower(builder_before(instr), instr)
            progress = True
    return progress


def _lower(builder: Builder, instr: Intrinsic) -> None:
    position = instr.roles.index("coord")
    coordinate = _unsigned(builder, instr.srcs[position])
    offset = instr.src_for("offset")
    if offset is not None:
        offset, type = _unsigned(builder, offset), coordinate.type
        given, layers = offset.type.components, type.components - offset.type.components
        if layers:
            parts = [offset] * given + [builder.shader.integer(0)] * layers
            offset = builder.gather(type, parts, [*range(given), *[0] * layers])
        coordinate = builder.alu(IADD, type, [coordinate, offset])
    instr.set_src(position, coordinate)
    if offset is not None:
        instr.remove_src(instr.roles.index("offset"))
        instr.roles = tuple([role for role in instr.roles if role != "offset"])


def _unsigned(builder: Builder, value: Value) -> Value:
    type = types.resized(types.U32, value.type.components)
    if value.type is type:
        return value
    if value.type.bit_size != 32:
        return builder.alu(ALU_OPS["i2i32"], type, [value])
    if isinstance(value, Const):
        return builder.shader.constant(type, value.lanes)
    return builder.alu(MOV, type, [value])


PASS = function_pass(
    "lower_signed_coordinates",
    "Make texel coordinates unsigned, and add their offsets",
    lower_signed_coordinates,
)
