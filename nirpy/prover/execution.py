"""Run a function on terms. Both arms of a branch run, and their values merge where they meet."""

from __future__ import annotations

from typing import Final, NamedTuple

from nirpy.ir import modes
from nirpy.ir.control import HALT, RETURN, Body, Construct, Exit, If, Join, Jump, Loop, Phi, Switch
from nirpy.ir.instructions import Alu, Call, Deref, Instr, Intrinsic
from nirpy.ir.layout import layout_of
from nirpy.ir.ops.intrinsics import unknown_intrinsic
from nirpy.ir.shader import EntryPoint, Function
from nirpy.ir.types import Type, space
from nirpy.ir.values import Decoration, Param, Value, Variable
from nirpy.prover import access, alu, intrinsics, pointers
from nirpy.prover.budget import UnprovedError
from nirpy.prover.pointers import Pointer, Several
from nirpy.prover.run import Data, Run, State
from nirpy.prover.terms import MEMORY, Term
from nirpy.prover.values import constant, flattened, function_of
from nirpy.prover.world import RESTRICT_POINTER

_BY_VALUE: Final = Decoration("FuncParamAttr", ("ByVal",))


class Edge(NamedTuple):
    """One way to reach a join, with the values that it gives to the phis there."""

    guard: Term
    state: State
    values: list[Data]


Edges = dict[Join | int, list[Edge]]  # by join, or by RETURN or HALT


class Executor:
    """`loops` completes it."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.t = run.t
        self.values: dict[Value, Data] = {}
        self.pending: Edges = {}
        self.stack: list[Function] = []
        self.calls: tuple[object, ...] = ()
        self.settled: set[Construct] = set()  # the branches whose way was known
        self.copies: dict[Param, Variable] = {}

    def execute(self, entry: EntryPoint) -> None:
        run, function = self.run, entry.function
        for variable in run.shader.variables:
            is_own_output = variable in entry.interface or not run.shader.entry_points[1:]
            if variable.initializer and variable.mode & (
                modes.SHARED | modes.SHADER_OUT * is_own_output
            ):
                start = access.variable_pointer(run, variable)
                run.state[start.region] = access.initialized(run, variable, start)
        arguments = [
            function_of(run, ("argument", index), param.type, [])
            for index, param in enumerate(function.params)
        ]
        result = self._function(function, arguments)
        ends = []
        if run.guard is not self.t.false:
            lanes = flattened(pointers.as_lanes(run, result or (), function.return_type))
            ends.append(Edge(run.guard, {}, [intrinsics.finish(run, entry.stage, lanes)]))
        for edge in self.pending.pop(HALT, []):
            run.guard, run.state = edge.guard, edge.state
            if entry.stage == "none":  # its caller would notice
                run.event(("halt",))
            ends.append(Edge(run.guard, {}, [intrinsics.finish(run, entry.stage, [])]))
        if not ends:
            raise UnprovedError(f"{'AB'[run.side]} never ends, or not within the bound")
        (run.outcome,) = self.merge(ends, [function.return_type])
        pointers.check_raw_pointers(run)
        if entry.stage == "none" and any([v.mode == modes.SHADER_TEMP for v in run.pointers]):
            raise UnprovedError("a library keeps private variables from one call to the next")

    def loop(self, loop: Loop) -> None:
        raise NotImplementedError

    def value(self, value: Value) -> Data:
        return self.values.get(value) or constant(self.run, value)

    def body(self, body: Body) -> None:
        """Run a body from the present state, up to the jump or exit that ends it."""
        run, values, instr = self.run, self.values, body.first
        self.t.budget.check()
        while instr is not None:
            if isinstance(instr, Phi):
                instr = instr.next
                continue
            sources = [values[src] if src in values else constant(run, src) for src in instr.srcs]
            if isinstance(instr, Deref):
                if instr.variable is not None:
                    values[instr] = access.variable_pointer(run, instr.variable)
                else:
                    values[instr] = pointers.follow(run, instr, sources)
            elif isinstance(instr, Intrinsic):
                callbacks = [
                    self._callback(instr, n, x)
                    for n, x in enumerate(instr.operands)
                    if isinstance(x, Function)
                ]
                if callbacks:
                    values[instr] = intrinsics.by_row(run, instr, instr.op, sources, callbacks)
                else:
                    values[instr] = intrinsics.evaluate(run, instr, sources)
            elif isinstance(instr, Alu):
                values[instr] = alu.evaluate(run, instr, sources)
            elif not self._steer(instr, sources):
                return
            instr = instr.next

    def _steer(self, instr: Instr, sources: list[Data]) -> bool:
        """Run a control instruction. Does the body go on after it?"""
        run = self.run
        if isinstance(instr, Jump):
            self.jump(instr, instr.join)
            return False
        if isinstance(instr, Exit):
            if instr.how in (RETURN, HALT):
                self.pending.setdefault(instr.how, []).append(Edge(run.guard, run.state, sources))
            else:
                run.avoid(self.t.true, "reach `unreachable`")
            return False
        if isinstance(instr, Call):
            self.values[instr] = self._call(instr, sources)
            return run.guard is not self.t.false
        assert isinstance(instr, Construct)
        if isinstance(instr, If):
            self._if(instr, sources[0][0])
        elif isinstance(instr, Switch):
            self._switch(instr, sources[0][0])
        elif isinstance(instr, Loop):
            self.loop(instr)
        else:
            self.body(instr.bodies[0])
        return self.arrive(instr.exit)

    def _if(self, instr: If, condition: Term) -> None:
        run, t = self.run, self.t
        run.decide(condition)
        guard, state = run.guard, run.state
        if condition.op == "const":
            self.settled.add(instr)
        for body, test in zip(instr.bodies, (condition, t.negated(condition))):
            run.guard = t.both(guard, test)
            if run.guard is not t.false:
                run.state = state if run.guard is guard else dict(state)
                self.body(body)

    def _switch(self, switch: Switch, selector: Term) -> None:
        run, t = self.run, self.t
        guard, state, tests, rest = run.guard, run.state, [], t.true
        # A decision diagram does not know that two tests for equality exclude each other.
        hits = {}
        for literal in sorted([literal for literals in switch.cases for literal in literals]):
            equal = t.eq(selector, t.const(literal, selector.width))
            run.decide(equal)
            run.tested([equal], [selector])
            hits[literal], rest = t.both(rest, equal), t.both(rest, t.negated(equal))
        for index, literals in enumerate(switch.cases):
            others = rest if index == switch.default else t.false
            tests.append(t.or_(others, *[hits[literal] for literal in literals]))
        for index, test in enumerate(tests):
            run.guard, run.state = t.both(guard, test), dict(state)
            if run.guard is not t.false:
                self.jump(switch, switch.entry(index))
            if self.arrive(switch.entry(index)):
                self.body(switch.bodies[index])

    def jump(self, edge: Instr, join: Join) -> None:
        phis = join.phis()
        index = join.edges.index(edge) if phis else 0
        values = [self.value(phi.srcs[index]) for phi in phis]
        self.pending.setdefault(join, []).append(Edge(self.run.guard, self.run.state, values))

    def arrive(self, join: Join) -> bool:
        """Go on from a join, if anything reaches it."""
        edges = self.pending.pop(join, None)
        if edges is None:
            return False
        phis = join.phis()
        self.values.update(zip(phis, self.merge(edges, [phi.type for phi in phis])))
        return True

    def merge(self, edges: list[Edge], types: list[Type]) -> list[Data]:
        """Make the meeting of these edges the present state, and return their merged values."""
        run, t = self.run, self.t
        guard, state, values = edges[-1]
        for edge in reversed(edges[:-1]):
            guard = t.either(edge.guard, guard)
            condition = t.given(edge.guard, guard)
            merged = dict(state)
            for region, contents in edge.state.items():
                other = state.get(region) or region.initial
                if contents is not other:
                    merged[region] = t.ite(condition, contents, other)
            for region in state.keys() - edge.state.keys():
                merged[region] = t.ite(condition, region.initial, state[region])
            state = merged
            values = [self.chosen(condition, *each) for each in zip(edge.values, values, types)]
        run.guard, run.state = guard, state
        return values

    def chosen(self, condition: Term, then: Data, otherwise: Data, type: Type) -> Data:
        run, t = self.run, self.t
        if then is otherwise:
            return then
        if isinstance(then, Pointer | Several) and isinstance(otherwise, Pointer | Several):
            sides = (condition, then), (t.negated(condition), otherwise)
            found = [(t.both(c, d), p) for c, data in sides for d, p in pointers.choices(run, data)]
            return Several(found)
        both = [pointers.as_lanes(run, data, type) for data in (then, otherwise)]
        return access.select(run, condition, *both)

    def _call(self, call: Call, arguments: list[Data]) -> Data:
        callee = call.callee
        if not callee.is_defined:
            row = unknown_intrinsic(f"a call to {callee.name}")
            return intrinsics.by_row(self.run, call, row, arguments)
        calls, self.calls = self.calls, (*self.calls, call)
        try:
            return self._function(callee, arguments)
        finally:
            self.calls = calls

    def _callback(self, caller: Intrinsic, index: int, function: Function) -> Term:
        """All that a function does if an instruction calls it, with any arguments and with anything
        in the memory that others can see."""
        run, t = self.run, self.t
        phase = run.next_phase()
        guard, state, halts = run.guard, run.state, len(self.pending.get(HALT, ()))
        is_called = t.apply("called", 1, phase)
        run.guard, run.state = t.both(guard, is_called), dict(state)
        intrinsics.forget_memory(run, "a callback")
        arguments = [
            function_of(run, ("given", number), param.type, [phase])
            for number, param in enumerate(function.params)
        ]
        calls, self.calls = self.calls, (*self.calls, caller, index)
        result = self._function(function, arguments)
        self.calls = calls
        changed = [r for r, now in run.state.items() if now is not (state.get(r) or r.initial)]
        returns = run.guard is not t.false and len(self.pending.get(HALT, ())) == halts
        if not returns or any([region.variable for region in changed]):
            raise UnprovedError(f"the callback {function.name} exits, or writes a private variable")
        lanes = flattened(pointers.as_lanes(run, result or (), function.return_type))
        summary = intrinsics.finish(run, "none", lanes)
        run.guard, run.state = guard, state
        return t.ite(is_called, summary, run.get(run.world.trace))

    def _function(self, function: Function, arguments: list[Data]) -> Data:
        run = self.run
        if function in self.stack:
            raise UnprovedError(f"the function {function.name} is recursive")
        values, pending = self.values, self.pending
        self.values = {p: self._passed(p, x) for p, x in zip(function.params, arguments)}
        self.pending = {}
        self.stack.append(function)
        self.body(function.body)
        self.stack.pop()
        returns, halts = self.pending.get(RETURN, []), self.pending.get(HALT, [])
        self.values, self.pending = values, pending
        if halts:
            pending.setdefault(HALT, []).extend(halts)
        owned = [*function.locals, *[self.copies[p] for p in function.params if p in self.copies]]
        for region in [run.pointers[local].region for local in owned if local in run.pointers]:
            run.written.pop(region, None)
            for edge in returns:
                edge.state.pop(region, None)
        if not returns:
            run.guard = self.t.false
            return None
        results = self.merge(returns, [function.return_type])
        return results[0] if results else None

    def _passed(self, param: Param, argument: Data) -> Data:
        run, type = self.run, param.type.element
        if _BY_VALUE in param.decorations:  # the callee gets a copy of its own
            where = space(modes.FUNCTION_TEMP, param.type.bit_size)
            variable = self.copies.setdefault(param, Variable(param.name, type, where))
            copy = access.variable_pointer(run, variable)
            size = layout_of(type).size
            if not self.stack:
                copy.region.initial = self.t.apply(("struct", argument), MEMORY)
                return copy
            if not isinstance(argument, Pointer | Several):
                argument = pointers.from_number(run, argument, param.type.space.modes)
            access.copy_bytes(run, copy, argument, size, (0, 0))
            return copy
        if self.stack and (param.access & modes.RESTRICT or RESTRICT_POINTER in param.decorations):
            run.promise("takes a parameter to be restrict", "restrict parameter")
        if param.access & (modes.VOLATILE | modes.COHERENT) and param.type.space.modes:
            if not isinstance(argument, Pointer | Several):
                argument = pointers.from_number(run, argument, param.type.space.modes)
            found = pointers.choices(run, argument)
            qualified = [(c, pointer.at(pointer.site, param.access)) for c, pointer in found]
            return Several(qualified) if qualified[1:] else qualified[0][1]
        return argument
