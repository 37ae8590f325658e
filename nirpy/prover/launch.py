"""What a workgroup of a fixed size guarantees of an invocation's place in it."""

from __future__ import annotations

import math

from nirpy.ir import modes
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.ops.intrinsic_table import SYSTEM_VALUES
from nirpy.ir.shader import EntryPoint
from nirpy.ir.specialization import Specialization
from nirpy.ir.values import Const
from nirpy.prover import access, intrinsics
from nirpy.prover.run import Hazard, Run


def assume_launch(run: Run, entry: EntryPoint) -> None:
    """Record the bounds as facts of A's run, before it starts."""
    extents = Specialization(run.shader).workgroup_extents(entry)
    numbers = [x.lanes[0] if isinstance(x, Const) and x.lanes else x for x in extents]
    size = [number for number in numbers if isinstance(number, int) and number > 0]
    if len(size) != 3:
        return
    bounds = {"LocalInvocationId": size, "LocalInvocationIndex": [math.prod(size)]}
    inputs = [
        (access.load(run, access.variable_pointer(run, v), v.type), bounds[v.builtin])
        for v in run.shader.variables
        if v.builtin in bounds and v.mode & modes.READ_ONLY_MODES and not v.access & access.UNSTABLE
    ]
    for function in run.shader.functions:
        for instr in function.actions():
            if isinstance(instr, Intrinsic) and SYSTEM_VALUES.get(instr.op.name) in bounds:
                limits = bounds[SYSTEM_VALUES[instr.op.name]]
                inputs.append((intrinsics.evaluate(run, instr, []), limits))
    t = run.t
    for lanes, limits in inputs:
        for lane, limit in zip(lanes, limits):
            if not limit >> lane.width:
                is_outside = t.negated(t.ult(lane, t.const(limit, lane.width)))
                run.hazards.append(Hazard(is_outside, t.true, "", None))
