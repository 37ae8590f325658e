"""Which float operations may be rearranged, so that their rounding changes.

Vulkan, WGSL and GLSL allow it unless the program forbids it. OpenCL forbids it unless the program
allows it. What is forbidden for a value is forbidden for all that it depends on, through memory
and branches too: two shaders must give the same bits for an `Invariant` output.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.aliasing import aliasing_modes
from nirpy.analysis.calls import runs_function
from nirpy.analysis.effects import modes_read, modes_written
from nirpy.analysis.offsets import chain_of
from nirpy.ir import Alu, Construct, Deref, Instr, Intrinsic, Phi, Shader, Type
from nirpy.ir.instructions import DEREF_STRUCT
from nirpy.ir.modes import EXACT, READ_ONLY_MODES, RELAXED_PRECISION, SHADER_OUT
from nirpy.ir.types import MATRIX, without_arrays
from nirpy.ir.values import EXIT, Const, Decoration, Operand

_INVARIANT: Final = Decoration("Invariant")
_STRICT_MODES: Final = ("SignedZeroInfNanPreserve", "DenormPreserve", "ContractionOff")
_NAN_AWARE: Final = ("fmin", "fmax", "fclamp")  # marked exact only to say how they treat a NaN
# Bits of SPIR-V's FPFastMathMode. The second is NotNaN, NotInf, NSZ, AllowRecip and AllowReassoc.
_FAST: Final = 0x10
_LIBERTIES: Final = 0x2000F


@final
class RoundingFreedom:
    """It describes the shader as it was when made. An instruction added later is not pinned."""

    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self.by_default = _default_obstacle(shader)
        self.pinned: dict[Instr, str] = {}
        self.all_pinned = ""
        listing = shader.instructions()
        outputs = [variable for variable in shader.variables if variable.mode == SHADER_OUT]
        if any(_INVARIANT in v.decorations or _has_invariant_part(v.type) for v in outputs):
            stores = [instr for instr in listing if _may_write_invariant(instr)]
            self._pin(listing, stores, "an invariant output")
        self._pin(listing, [instr for instr in listing if _is_precise(instr)], "a precise value")

    def obstacle(self, alu: Alu) -> str:
        """Why the operation must stay as it is, or "" if it need not."""
        if alu.flags & EXACT:
            return "it is precise"
        if alu in self.pinned or self.all_pinned:
            return self.pinned.get(alu, self.all_pinned)
        if not self.shader.target.default_rounding:
            return "the shader sets how floats round"
        lanes = alu.type.element if alu.type.kind == MATRIX else alu.type
        if lanes.bit_size == 16 or alu.flags & RELAXED_PRECISION:
            return "at half precision, another order overflows too easily"
        for decoration in alu.decorations:
            if decoration.name != "FPFastMathMode" or not _allows_all(decoration.operands[0]):
                return f"its decoration {decoration.name} forbids it"
        return "" if alu.decorations else self.by_default

    def _pin(self, listing: list[Instr], roots: list[Instr], what: str) -> None:
        if not roots:
            return
        if any(runs_function(instr) for instr in listing):
            self.all_pinned = f"it may feed {what} through a call"
            return
        why = f"it feeds {what}"
        # An early exit decides whether the roots run at all.
        pending = roots + [instr for instr in listing if instr.kind == EXIT]
        watched = READ_ONLY_MODES  # whose writes are all pinned
        while pending:
            instr = pending.pop()
            if instr not in self.pinned:
                self.pinned[instr] = why
                pending.extend(_needs(instr))
                modes = _modes_touched(instr, False) & ~watched
                if modes:
                    watched |= modes
                    pending.extend([i for i in listing if _modes_touched(i, True) & modes])


def _default_obstacle(shader: Shader) -> str:
    """What holds for an operation that has no mode of its own."""
    entries = [entry.function for entry in shader.entry_points]
    if not entries or any(f.exported and f not in entries for f in shader.functions):
        return "a library's callers may forbid it"
    for entry in shader.entry_points:
        if entry.stage == "kernel":
            return "the kernel does not allow it"
        for mode in entry.modes:
            is_strict = mode.name == "FPFastMathDefault" and not _allows_all(mode.operands[-1])
            if is_strict or mode.name in _STRICT_MODES:
                return f"the execution mode {mode.name} forbids it"
    return ""


def _allows_all(mode: Operand) -> bool:
    bits = mode.lanes[0] if isinstance(mode, Const) and mode.lanes else mode
    return isinstance(bits, int) and (bits & _FAST != 0 or bits & _LIBERTIES == _LIBERTIES)


def _is_precise(instr: Instr) -> bool:
    return instr.flags & EXACT != 0 and not (isinstance(instr, Alu) and instr.op.name in _NAN_AWARE)


def _has_invariant_part(type: Type) -> bool:
    members = without_arrays(type).members
    return any(_INVARIANT in m.decorations or _has_invariant_part(m.type) for m in members)


def _may_write_invariant(instr: Instr) -> bool:
    if not _modes_touched(instr, True) & SHADER_OUT:
        return False
    target = instr.srcs[0] if instr.srcs else None
    if not isinstance(target, Deref) or modes_written(instr):
        return True
    chain = chain_of(target)
    variable = chain[0].variable
    if variable is None or _INVARIANT in variable.decorations:
        return True
    members = [s.srcs[0].type.element.members[s.member] for s in chain if s.step == DEREF_STRUCT]
    return _has_invariant_part(target.pointee) or any(_INVARIANT in m.decorations for m in members)


def _modes_touched(instr: Instr, by_writing: bool) -> int:
    if not isinstance(instr, Intrinsic):
        return 0
    modes = modes_written(instr) if by_writing else modes_read(instr)
    srcs = instr.op.written_srcs if by_writing else instr.op.read_srcs
    for index, src in enumerate(instr.srcs):
        if isinstance(src, Deref) and (srcs >> index & 1 or not instr.op.deref_srcs >> index & 1):
            modes |= aliasing_modes(src.modes)
    return modes


def _needs(instr: Instr) -> list[Instr]:
    """Its sources, and the control flow that decides whether it runs or what it gives."""
    found = [src for src in instr.srcs if isinstance(src, Instr)]
    if instr.body is not None and instr.body.owner is not None:
        found.append(instr.body.owner)
    if isinstance(instr, Phi):
        found.append(instr.join.owner)
    elif isinstance(instr, Construct):
        for join in [instr.exit, *[body.entry for body in instr.bodies]]:
            found.extend([] if join is None else join.edges)
    return found
