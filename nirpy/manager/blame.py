"""Turn a broken rule into a message that says who broke it, and where."""

from __future__ import annotations

from nirpy.errors import PassError, ValidationError
from nirpy.formats.text import print_lines
from nirpy.ir import Deref, Instr, Shader
from nirpy.ir.instructions import DEREF_CAST

_LINES_BEFORE = 5
_LINES_AFTER = 2


def explain(error: ValidationError, shader: Shader, pass_name: str) -> None:
    """Fill in the error. Without `pass_name` the input is at fault."""
    if pass_name:
        error.pass_name, error.exit_status = pass_name, PassError.exit_status
    instr, function = error.instr, error.function
    if function is None and instr is not None and instr.body is not None:
        function = instr.body.function
    places = [] if function is None else [f"in function {function.name or '(unnamed)'}"]
    if instr is not None and position(instr):
        places.append(f"at {position(instr)}")
        if instr.line and instr.source is not None and instr.source.line not in (0, instr.line):
            places.append(f"on line {instr.line} of the input")
    if instr is not None and shader.spirv and not pass_name:
        from nirpy.formats.spirv import locate_in_spirv

        if place := locate_in_spirv(shader.spirv, instr):
            places.append(f"at {place}")
    lines = [f"  {', '.join(places)}"] if places else []
    error.context = "\n".join(lines + ([] if instr is None else _excerpt(shader, instr)))


def is_exposed_cast(error: ValidationError) -> bool:
    """Does the input's text cast an address to a mode that it does not have?

    A parameter, a phi or memory hides the address until some pass forwards it to the cast.
    """
    cast = error.instr
    if not isinstance(cast, Deref) or cast.step != DEREF_CAST or not (cast.line and cast.srcs):
        return False
    return isinstance(cast.srcs[0], Deref) and not cast.srcs[0].modes & cast.modes


def position(instr: Instr) -> str:
    """Where the user can find an instruction, or "" if the input did not say."""
    source = instr.source
    if source is not None and source.line:
        return f"{source.file}:{source.line}" if source.file else f"line {source.line}"
    return f"line {instr.line}" if instr.line else ""


def _excerpt(shader: Shader, instr: Instr) -> list[str]:
    try:
        lines = print_lines(shader, True)
    except Exception:  # IR too broken to print must not hide the rule that it breaks
        return []
    at = next((index for index, (_, shown) in enumerate(lines) if shown is instr), None)
    if at is None:
        return []
    window = range(max(0, at - _LINES_BEFORE), min(len(lines), at + _LINES_AFTER + 1))
    return [f"  {'>' if index == at else ' '} {lines[index][0]}" for index in window]
