"""Entry points: their inputs and outputs, execution modes, and what runs before the body."""

from __future__ import annotations

from typing import Final, final

from nirpy.formats.wgsl import types as wgsl
from nirpy.formats.wgsl.emit import memory, overrides
from nirpy.formats.wgsl.emit.context import Emitter, ModuleState, Reference
from nirpy.formats.wgsl.emit.expressions import value
from nirpy.formats.wgsl.emit.statements import function_body
from nirpy.formats.wgsl.stage_table import DEPTH_MODES, STAGE_BUILTINS
from nirpy.formats.wgsl.tree import Port, Routine, Symbol
from nirpy.ir import host, modes, types
from nirpy.ir.builder import CountedLoop
from nirpy.ir.shader import EntryPoint
from nirpy.ir.specialization import set_workgroup_size
from nirpy.ir.types import U32
from nirpy.ir.values import Const, Decoration, Value, Variable

_INTERPOLATIONS: Final = {
    "flat": "Flat",
    "linear": "NoPerspective",
    "centroid": "Centroid",
    "sample": "Sample",
}


def emit_entry_point(module: ModuleState, symbol: Symbol, is_sole_compute: bool) -> None:
    routine = symbol.routine
    assert routine is not None
    writer = _EntryWriter(module, symbol, routine)
    emitter = writer.emitter
    if routine.stage == "compute":
        writer.set_workgroup_size(is_sole_compute)
    if routine.subgroup_size is not None:
        size = overrides.fixed_size(routine.subgroup_size)
        host.ask_for_subgroup_size(module.shader, writer.entry, size)
    for param in routine.params:
        parts = [writer.input(*port) for port in _ports(param, param.name)]
        is_struct = param.type.kind == wgsl.STRUCT
        type = module.types.plain(param.type)
        emitter.values[param] = emitter.builder.construct(type, parts) if is_struct else parts[0]
    if symbol.type is not wgsl.NOTHING:
        ports = _ports(symbol, f"{symbol.name}_output")
        emitter.outputs = [
            writer.variable(name, type, port, "output") for name, type, port in ports
        ]
    for used in routine.reaches:
        if used.binding >= 0 and isinstance(root := module.places[used].root, Variable):
            writer.entry.interface.append(root)
    writer.initialize_privates()
    if routine.stage == "compute":
        writer.zero_workgroup()
    elif routine.stage == "fragment":
        writer.entry.modes.append(Decoration("OriginUpperLeft"))
        for _, _, port in _ports(symbol, ""):
            if port.builtin == "frag_depth":
                writer.entry.modes.append(Decoration("DepthReplacing"))
                host.ask_for_depth_clamp(module.shader)
            if port.depth_mode:
                writer.entry.modes.append(Decoration(DEPTH_MODES[port.depth_mode]))
    function_body(emitter, routine.body)


def _ports(symbol: Symbol, name: str) -> list[tuple[str, wgsl.Type, Port]]:
    if symbol.port is not None:
        return [(name, symbol.type, symbol.port)]
    return [(f.name, f.type, f.port) for f in symbol.type.fields if f.port is not None]


@final
class _EntryWriter:
    def __init__(self, module: ModuleState, symbol: Symbol, routine: Routine) -> None:
        self.module = module
        self.routine = routine
        self.emitter = Emitter(module, module.shader.add_function(symbol.name), symbol.at)
        self.entry = EntryPoint(symbol.name, routine.stage, self.emitter.function)
        module.shader.entry_points.append(self.entry)
        self.builtins: dict[str, Value] = {}
        self.sizes: list[Value] = []  # of the workgroup

    def variable(self, name: str, type: wgsl.Type, port: Port, direction: str) -> Variable:
        stage, is_input = self.routine.stage, direction == "input"
        space = types.space(modes.SHADER_IN if is_input else modes.SHADER_OUT)
        made = Variable(name, self.module.types.plain(type), space)
        made.location = port.location
        if port.builtin:
            made.builtin = STAGE_BUILTINS[port.builtin, stage, direction][1]
        if port.builtin == "sample_mask":
            made.type = types.array(U32, 1)
        if made.type.bit_size == 16:
            made.flags = modes.RELAXED_PRECISION  # a target may pass it in 32 bits
        names: list[str] = []
        if (stage == "fragment") == is_input:
            words = [port.interpolation, port.sampling]
            names = [_INTERPOLATIONS[word] for word in words if word in _INTERPOLATIONS]
        if port.builtin and is_input and stage == "fragment" and type is wgsl.U32:
            names.append("Flat")
        if port.invariant and not is_input:
            names.append("Invariant")
        made.decorations = tuple([Decoration(name) for name in names])
        if port.blend_src >= 0:
            made.decorations += (Decoration("Index", (port.blend_src,)),)
        self.module.shader.variables.append(made)
        self.entry.interface.append(made)
        self.emitter.spend(1)
        return made

    def input(self, name: str, type: wgsl.Type, port: Port) -> Value:
        if port.builtin == "workgroup_index" or port.builtin == "global_invocation_index":
            return self.linear_index(port.builtin == "workgroup_index")
        if port.builtin and port.builtin in self.builtins:
            return self.builtins[port.builtin]
        builder = self.emitter.builder
        deref = builder.deref_var(self.variable(name, type, port, "input"))
        loaded = builder.load(
            builder.deref_part(deref, 0) if port.builtin == "sample_mask" else deref
        )
        self.builtins[port.builtin] = loaded
        return loaded

    def builtin(self, name: str, lanes: int) -> Value:
        """An input of unsigned integers, whether or not the entry point declares it."""
        port = Port(0)
        port.builtin = name
        return self.input(name, wgsl.vector(wgsl.U32, lanes), port)

    def linear_index(self, of_workgroup: bool) -> Value:
        emitter, builder = self.emitter, self.emitter.builder
        position = self.builtin("workgroup_id" if of_workgroup else "global_invocation_id", 3)
        groups = self.builtin("num_workgroups", 3)
        index = builder.swizzle(position, (2,))
        for axis in (1, 0):
            extent = builder.swizzle(groups, (axis,))
            if not of_workgroup:
                extent = emitter.op("imul", U32, extent, self.sizes[axis])
            scaled = emitter.op("imul", U32, index, extent)
            index = emitter.op("iadd", U32, scaled, builder.swizzle(position, (axis,)))
        return index

    def initialize_privates(self) -> None:
        emitter = self.emitter
        for symbol in self.routine.reaches:
            if symbol.value is not None and symbol in self.module.set_at_entry:
                emitter.move_to(symbol.at)
                is_override = symbol.kind == "override"
                first = (
                    overrides.settled(emitter, symbol)
                    if is_override
                    else value(emitter, symbol.value)
                )
                memory.store(emitter, self.module.places[symbol], first)

    def set_workgroup_size(self, is_sole_compute: bool) -> None:
        sizes = self.sizes = [
            overrides.size(self.module, size) for size in self.routine.workgroup_size
        ]
        set_workgroup_size(self.module.shader, self.entry, sizes, is_sole_compute)

    def zero_workgroup(self) -> None:
        """The invocations share the elements of each array; the first does all the rest."""
        emitter = self.emitter
        pending = [self.module.places[s] for s in self.routine.reaches if s.space == "workgroup"]
        if not pending:
            return
        index, count = self.builtin("local_invocation_index", 1), self.invocations()
        singles: list[Reference] = []
        for place in pending:  # which grows
            emitter.spend(1)
            if place.type.kind == wgsl.ARRAY:
                self.zero_elements(place, index, count)
            elif place.type.kind == wgsl.STRUCT:
                emitter.spend(place.type.count)
                pending += [place.part(number) for number in range(place.type.count)]
            else:
                singles.append(place)
        if singles:
            after = emitter.open_if(emitter.test("ieq", index, emitter.number(0)))
            for place in singles:
                self.zero(place)
            emitter.close(after)
        emitter.builder.barrier("shared")

    def invocations(self) -> Value:
        emitter, fixed, sizes = self.emitter, self.entry.workgroup_size, self.sizes
        if fixed:
            return emitter.number(fixed[0] * fixed[1] * fixed[2])
        return emitter.op("imul", U32, emitter.op("imul", U32, sizes[0], sizes[1]), sizes[2])

    def zero_elements(self, array: Reference, index: Value, invocations: Value) -> None:
        emitter = self.emitter
        length = memory.length(emitter, array)
        if isinstance(invocations, Const) and 0 < array.type.count <= invocations.lanes[0]:
            after = emitter.open_if(emitter.test("ult", index, length))
            self.zero(array.part(-1, index))
            emitter.close(after)
        else:
            loop = CountedLoop(emitter.builder, length, index, invocations)
            self.zero(array.part(-1, loop.index))
            loop.close()

    def zero(self, place: Reference) -> None:
        emitter = self.emitter
        memory.store(emitter, place, emitter.shader.zero(emitter.types.plain(place.type)))
        emitter.spend(0)
