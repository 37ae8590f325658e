"""Reads of a fragment's input at a point that the shader chooses."""

from __future__ import annotations

from nirpy.analysis.texture_uses import root_of
from nirpy.formats.msl.emitter import Emitter
from nirpy.formats.msl.syntax import SUM, convert, refuse, reinterpret
from nirpy.ir import types
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.values import Variable


def interpolate(emitter: Emitter, instr: Intrinsic) -> None:
    """Interpolates a copy of the whole input, since the part wanted may have a run-time index."""
    variable = root_of(instr.srcs[0])
    if emitter.entry is None or not isinstance(variable, Variable):
        refuse("interpolateAt in a called function: inline it first, as -O does")
    where, argument = instr.op.name.removeprefix("interp_deref_at_"), ""
    if where == "sample":
        argument = emitter.named(convert(emitter.unsigned(instr.srcs[1]), types.U32)).text
    elif where == "offset":
        offset = reinterpret(emitter.expr(instr.srcs[1]), types.FLOAT)
        offset = emitter.named(convert(offset, types.resized(types.F32, 2)))
        argument = f"{offset.within(SUM)} + 0.5f"  # Metal measures from the pixel's corner
    whole, part = emitter.places[variable], emitter.place(instr.srcs[0])
    copy = emitter.snapshot(emitter.memory.read(whole)).text
    for path, member in emitter.interpolants.get(variable, []):
        emitter.emit(f"{copy}{path} = {member}.interpolate_at_{where}({argument});")
    moved = part.inner(copy + part.text.removeprefix(whole.text), part.storage)
    emitter.define(instr, emitter.memory.read(moved))
