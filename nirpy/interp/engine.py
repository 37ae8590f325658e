"""The loop that runs invocations. Its stack is explicit, so it can stop at a barrier and go on."""

from __future__ import annotations

from typing import Final

from nirpy.errors import LimitError
from nirpy.interp import access, alu, interface, intrinsics, opaque, variables
from nirpy.interp.faults import RunError, UndefinedBehaviourError
from nirpy.interp.lanes import BITS, Data, Lanes
from nirpy.interp.machine import Activation, Invocation, Machine
from nirpy.interp.memory import Contents, Pointer, Region
from nirpy.ir import modes
from nirpy.ir.control import HALT, UNREACHABLE, Construct, Exit, Join, Jump, Phi, Switch
from nirpy.ir.instructions import Alu, Call, Deref, Instr, Intrinsic
from nirpy.ir.layout import layout_of
from nirpy.ir.types import VOID
from nirpy.ir.values import Decoration, Param

_BY_VALUE: Final = Decoration("FuncParamAttr", ("ByVal",))
_TIME_SLICE: Final = 50_000  # so that an invocation that spins on another's atomic lets it run


def run_workgroup(machine: Machine, group: Lanes, local_ids: list[Lanes]) -> list[Invocation]:
    """Run these invocations in turn, each up to its next barrier, until all have ended."""
    machine.regions = {k: r for k, r in machine.regions.items() if r.mode != modes.SHARED}
    machine.variables = {v: r for v, r in machine.variables.items() if r.mode != modes.SHARED}
    invocations = [Invocation(machine, group, local_id) for local_id in local_ids]
    try:
        for invocation in invocations:
            _start(invocation)
        running = invocations
        while running:
            for invocation in running:
                if not invocation.is_waiting:
                    _resume(invocation)
            running = [invocation for invocation in running if not invocation.is_done]
            if all([invocation.is_waiting for invocation in running]):
                _release(machine, running)
    except RecursionError:
        raise LimitError("a type or constant nests too deeply for the interpreter") from None
    return invocations


def _start(invocation: Invocation) -> None:
    machine = invocation.machine
    for index, param in enumerate(machine.entry.function.params):
        region = machine.region(interface.argument_key(index), modes.UNIFORM, param.type)
        value = access.load(invocation, Pointer(region), param.type)
        invocation.frames[0].values[param] = _passed(invocation, param, value)
    for variable in machine.shader.variables:
        if variable.initializer is not None and variable.mode == modes.SHADER_OUT:
            variables.region_of(invocation, variable)


def _release(machine: Machine, waiting: list[Invocation]) -> None:
    if machine.races is not None:
        machine.races.synchronize(machine.fenced)
    machine.fenced = 0
    for invocation in waiting:
        invocation.is_waiting = False


def _resume(invocation: Invocation) -> None:
    machine, frames = invocation.machine, invocation.frames
    values, instr = frames[-1].values, frames[-1].next
    pause_at = -1 if machine.inputs.is_generated else machine.steps_left - _TIME_SLICE
    try:
        while instr is not None:
            machine.steps_left -= 1
            sources = []
            for src in instr.srcs:
                source = values.get(src)
                if source is None:
                    source = values[src] = variables.constant(invocation, src)
                sources.append(source)
            if isinstance(instr, Deref):
                values[instr] = variables.follow(invocation, instr, sources)
                instr = instr.next
            elif isinstance(instr, Intrinsic):
                values[instr] = intrinsics.run(invocation, instr, sources)
                instr = instr.next
                if invocation.is_waiting or invocation.is_done:
                    break
            elif isinstance(instr, Alu):
                values[instr] = alu.evaluate(invocation, instr, sources)
                instr = instr.next
            else:
                machine.spend(0)
                instr = _steer(invocation, instr, sources)
                values = frames[-1].values
                if machine.steps_left < pause_at:
                    break
    except RunError as error:
        if instr is not None:
            error.locate(instr)
        raise
    frames[-1].next = instr
    invocation.is_done = invocation.is_done or instr is None


def _steer(invocation: Invocation, instr: Instr, sources: list[Data]) -> Instr | None:
    """Run a control instruction, and return the next one."""
    if isinstance(instr, Jump):
        return _cross(invocation, instr, instr.join)
    if isinstance(instr, Construct):
        body = instr.bodies[_arm(invocation, instr, sources) if sources else 0]
        return body.first if body.entry is None else _cross(invocation, instr, body.entry)
    if isinstance(instr, Call):
        return _call(invocation, instr, sources)
    assert isinstance(instr, Exit)
    if instr.how == UNREACHABLE:
        raise UndefinedBehaviourError("control reaches `unreachable`")
    frames = invocation.frames
    result = sources[0] if sources else None
    if instr.how == HALT or len(frames) == 1:
        invocation.result = result
        return None
    for region in frames.pop().locals.values():
        region.size = 0
    call = frames[-1].next
    assert call is not None
    frames[-1].values[call] = result
    return call.next


def _arm(invocation: Invocation, construct: Construct, sources: list[Data]) -> int:
    selector = invocation.lanes(sources[0], construct.srcs[0].type)[0]
    if selector > BITS:
        raise UndefinedBehaviourError("a branch depends on an undefined value")
    machine, arm = invocation.machine, 0 if selector else 1
    if isinstance(construct, Switch):
        matches = (index for index, literals in enumerate(construct.cases) if selector in literals)
        arm = next(matches, construct.default)
        if machine.steering is not None:
            machine.steering.see_switch(construct, selector)
    if machine.coverage is not None:
        machine.coverage.record(construct, arm)
    return arm


def _cross(invocation: Invocation, edge: Instr, join: Join) -> Instr | None:
    """Set the phis of `join`, all at once, and return what follows them."""
    instr = join.first
    if not isinstance(instr, Phi):
        return instr
    values, index = invocation.frames[-1].values, join.edges.index(edge)
    chosen = []
    while isinstance(instr, Phi):
        source = values.get(instr.srcs[index])
        if source is None:
            source = variables.constant(invocation, instr.srcs[index])
        chosen.append((instr, source))
        instr = instr.next
    values.update(chosen)
    return instr


def _call(invocation: Invocation, call: Call, arguments: list[Data]) -> Instr | None:
    callee, frames = call.callee, invocation.frames
    if not callee.is_defined:
        name = f"a call to {callee.name}"
        if call.type.kind != VOID:
            invocation.machine.observe(name, modes.VISIBLE_MODES & ~modes.SHARED)
        frames[-1].values[call] = opaque.function(invocation, name, call, arguments)
        return call.next
    frames[-1].next = call
    frames.append(Activation(None))
    for param, argument in zip(callee.params, arguments):
        frames[-1].values[param] = _passed(invocation, param, argument)
    return callee.body.first


def _passed(invocation: Invocation, param: Param, argument: Data) -> Data:
    """A kernel's struct parameter is a pointer to a copy of its own."""
    if _BY_VALUE not in param.decorations:
        return argument
    type = param.type.element
    size = layout_of(type).size
    copy = Pointer(Region(param.name, modes.FUNCTION_TEMP, Contents(type, size)))
    access.copy_bytes(invocation, copy, invocation.pointer(argument, modes.GLOBAL), size)
    return copy
