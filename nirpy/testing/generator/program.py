"""A whole shader: its interface, its helper functions and its entry point."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from random import Random

from nirpy.errors import UsageError
from nirpy.ir import Decoration, Deref, EntryPoint, Function, Shader, Type, Variable, modes, types
from nirpy.ir.block_layout import with_layout
from nirpy.ir.layout import layout_of
from nirpy.ir.restrict import DECLARED_ALIASED
from nirpy.ir.ssa import promote_variables
from nirpy.ir.types import ARRAY, U32, VOID_TYPE, Member
from nirpy.ir.unreachable import prune_unreachable
from nirpy.testing.generator import calls, control, memory, ordering, places
from nirpy.testing.generator.choices import Choices
from nirpy.testing.generator.draft import ESCAPING, INDEXED, Draft, Program, Root
from nirpy.testing.generator.palette import is_gapless
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.statement_table import choose_weights
from nirpy.testing.generator.values import constant, index_below

FLAVOURS = ("kernel", "vulkan", "opengl")

_INPUT_VECTORS = 16
_NO_LIMIT = 1 << 30
_MODES = {
    "fragment": [Decoration("OriginUpperLeft")],
    "geometry": [
        Decoration("InputPoints"),
        Decoration("OutputPoints"),
        Decoration("Invocations", (1,)),
        Decoration("OutputVertices", (256,)),
    ],
}


def generate_shader(seed: int, size: int = 100, flavour: str | None = None) -> Shader:
    """The program of about `size` instructions that `seed` stands for.

    A "kernel" has casts, pointers and every bit size. A "vulkan" shader can be written as logical
    SPIR-V. An "opengl" shader adds bools in blocks. Without `flavour`, the seed picks one.
    """
    seeds = iter(partial(Random(seed).getrandbits, 64), None)
    return _Maker(seed, seeds, flavour).make(size)


def shader_from_seeds(first: int, seeds: Sequence[int], flavour: str | None = None) -> Shader:
    """`first` decides types and interface, and each of `seeds` one statement."""
    return _Maker(first, seeds, flavour).make(_NO_LIMIT, len(seeds))


class _Maker:
    def __init__(self, first: int, seeds: Iterable[int], flavour: str | None) -> None:
        if flavour is not None and flavour not in FLAVOURS:
            raise UsageError(f"there is no flavour '{flavour}': choose from {', '.join(FLAVOURS)}")
        self.choices = choices = Choices(first, seeds)
        drawn = choices.pick(("kernel", "kernel", "kernel", "vulkan", "vulkan", "opengl"))
        self.program = program = Program(choices, flavour or drawn)
        self.shader = program.shader
        program.weights = choose_weights(program)
        self.bits = 64 if program.is_kernel else 32
        self.results = types.struct("Results")
        stride = 0 if program.is_kernel else 16
        self.input_type = types.array(types.resized(U32, 4), _INPUT_VECTORS, stride)
        self.buffers: list[Variable] = []
        self.privates: list[Variable] = []
        self.invocation_index: Variable | None = None

    def make(self, size: int, statements: int = _NO_LIMIT) -> Shader:
        program, choices = self.program, self.choices
        self._declare_interface()
        for _ in range(choices.pick((0, 0, 1, 1, 2)) + min(size, statements * 8) // 400):
            self._helper(min(size // 6, 80), min(statements // 4, 8))
        self._entry(size - program.instructions, statements)
        return self.shader

    # The interface

    def _declare_interface(self) -> None:
        program, choices, target = self.program, self.choices, self.shader.target
        target.pointer_bits = self.bits
        if program.invocations > 1:
            self.invocation_index = self._variable("invocation", U32, modes.SHADER_IN)
            self.invocation_index.builtin = "LocalInvocationIndex"
        for _ in range(choices.pick((0, 1, 1, 2))):
            self.privates.append(
                self._variable(program.name("p"), program.palette.any(), modes.SHADER_TEMP)
            )
        if program.is_kernel:
            return
        target.limit_to_vulkan()
        inputs = types.struct("Inputs", [Member("words", self.input_type, 0)])
        self._bind("inputs", inputs, modes.UBO)
        self._bind("results", self.results, modes.SSBO)
        has_bools = program.flavour == "opengl"
        if choices.chance(0.5):
            self._bind("table", self._block("std140", has_bools, 1), modes.UBO)
        elif choices.chance(0.3):
            pushed = self._bind("pushed", self._block("std430", False, 1), modes.PUSH_CONST)
            pushed.descriptor_set = pushed.binding = -1
        aliased = choices.chance(0.5)
        rule = choices.pick(("std430", "std430", "std140"))
        block = self._block(rule, has_bools and not aliased, program.invocations)
        if choices.chance(0.15):
            buffers = [self._bind("buffers", types.array(block, 2), modes.SSBO)]
        else:
            count = 2 if aliased else choices.between(1, 2)
            buffers = [self._bind(program.name("buffer"), block, modes.SSBO) for _ in range(count)]
        if aliased:
            self._let_overlap(buffers)

    def _let_overlap(self, buffers: list[Variable]) -> None:
        """Front ends seldom say `Aliased`, and a read-only binding may overlap like any other."""
        decorations = (DECLARED_ALIASED,) if self.choices.chance(0.3) else ()
        for buffer in buffers:
            buffer.access, buffer.decorations = 0, decorations
        if len(buffers) > 1 and self.choices.chance(0.3):
            buffers[0].access = modes.READ_ONLY

    def _variable(self, name: str, type: Type, mode: int) -> Variable:
        variable = Variable(name, type, types.space(mode, self.bits))
        self.shader.variables.append(variable)
        return variable

    def _bind(self, name: str, type: Type, mode: int) -> Variable:
        (type.element if type.kind == ARRAY else type).is_block = True
        variable = self._variable(name, type, mode)
        variable.descriptor_set, variable.binding = 0, len(self.buffers)
        variable.access = modes.RESTRICT
        self.buffers.append(variable)
        return variable

    def _block(self, rule: str, with_bools: bool, slices: int) -> Type:
        palette = self.program.palette
        type = palette.struct(palette.block_members(with_bools))
        if slices > 1:
            type = palette.struct([types.array(type, slices)])
        return with_layout(type, rule)

    # Functions

    def _helper(self, size: int, statements: int) -> None:
        program, choices, palette = self.program, self.choices, self.program.palette
        returned = choices.pick((VOID_TYPE, U32, palette.vector(), palette.any()))
        function = self.shader.add_function(program.name("helper"), returned)
        function.dont_inline = choices.chance(0.25)
        draft = self._start(function, size, False)
        draft.remember(function.add_param(palette.vector(), "x"))
        pointee = palette.any()
        for name in "ab"[: choices.below(3)]:
            type = types.pointer(pointee, types.space(modes.FUNCTION_TEMP, self.bits))
            deref = draft.build.deref_cast(function.add_param(type, name), type)
            draft.roots.append(self._root(deref, None, treatment=ESCAPING))
        for variable in self.privates:
            draft.roots.append(self._root(draft.build.deref_var(variable), variable))
        if choices.chance(0.85) or not any(root.writable for root in draft.roots):
            memory.declare_local(draft, palette.any())
        # What is read first and written last shows if state leaks from one call to the next.
        writable = [root for root in draft.roots if root.writable]
        root = writable[-1] if choices.chance(0.6) else choices.pick(writable)
        place = places.descend(draft, places.start_of(draft, root), 0.1)
        observe(draft, memory.load_from(draft, place))
        control.statements(draft, statements)
        if program.is_fragment and choices.chance(0.8):
            ordering.discard(draft)
        memory.overwrite(draft, place)
        self._finish(draft)
        program.helpers.append(function)

    def _entry(self, size: int, statements: int) -> None:
        program, choices = self.program, self.choices
        function = self.shader.add_function("main")
        draft = self._start(function, size, True)
        # An early return skips a barrier, and hides most of a large program.
        draft.may_return = program.invocations == 1 and choices.chance(0.3)
        entry = EntryPoint("main", program.stage, function)
        self.shader.entry_points.append(entry)
        if program.is_kernel:
            self._kernel_buffers(draft)
        if program.is_fragment or draft.may_return:
            observe(draft, draft.values[0])  # however early it ends, a run shows something
        if not program.has_workgroup:
            entry.modes += _MODES[program.stage]
            color = self._variable("color", types.resized(U32, 4), modes.SHADER_OUT)
            color.location = 0
            self._define(draft, color)
        else:
            entry.workgroup_size = (program.invocations, 1, 1)
        if program.invocations > 1:
            self._shared_memory(draft)
        for variable in self.privates:
            self._define(draft, variable)
        memory.declare_local(draft, program.palette.any())
        # The prologue does not count, or a small program would be nothing else.
        draft.last_serial = max(draft.last_serial, self.shader.last_serial + size // 2)
        control.statements(draft, statements)
        self._epilogue(draft)
        self._finish(draft)

    def _epilogue(self, draft: Draft) -> None:
        """Use what is special about this program, in case no statement did."""
        for helper in self.program.helpers:
            if self.choices.chance(0.9):  # the rest may be dead
                call = calls.call_in_loop if self.choices.chance(0.7) else calls.call
                call(draft, helper)
        if draft.shared_slots:
            ordering.barrier(draft)
            ordering.read_before_barrier(draft)
        if self.program.is_fragment:
            ordering.discard(draft)
        if self.program.stage == "geometry":
            ordering.emit_vertex(draft)
        for _ in range(self.choices.between(1, 3)):
            observe(draft, memory.load_from(draft, places.any_place(draft, False)))

    def _start(self, function: Function, size: int, is_entry: bool) -> Draft:
        draft = Draft(self.program, function, size)
        draft.is_entry = is_entry
        build = draft.build
        if self.invocation_index is not None:
            draft.invocation = build.load(build.deref_var(self.invocation_index))
        if self.program.is_kernel:
            access = modes.RESTRICT if is_entry else 0
            inputs = self._pointer_param(draft, "inputs", self.input_type, access | modes.READ_ONLY)
            draft.results = self._pointer_param(draft, "results", self.results, access)
        else:
            inputs = build.deref_struct(build.deref_var(self.buffers[0]), 0)
            draft.results = build.deref_var(self.buffers[1])
        draft.inputs = self._root(inputs, "inputs", False)
        draft.roots.insert(0, draft.inputs)
        row = self.shader.integer(self.choices.below(_INPUT_VECTORS))
        draft.remember(build.load(build.deref_array(inputs, draft.invocation or row)))
        for buffer in self.buffers[2:]:
            self._add_buffer_roots(draft, buffer)
        return draft

    def _add_buffer_roots(self, draft: Draft, buffer: Variable) -> None:
        build, is_storage = draft.build, buffer.mode == modes.SSBO
        is_writable = is_storage and not buffer.access & modes.READ_ONLY
        derefs = [build.deref_var(buffer)]
        if buffer.type.kind == ARRAY:
            # All invocations must pick the same buffer.
            last = index_below(draft, 2) if draft.invocation is None else self.shader.integer(1)
            derefs = [build.deref_array(derefs[0], i) for i in (self.shader.integer(0), last)]
        for deref in derefs:
            if is_storage and draft.invocation is not None:
                deref = build.deref_array(build.deref_struct(deref, 0), draft.invocation)
            storage = buffer if buffer.access & modes.RESTRICT else "aliased"
            draft.roots.append(self._root(deref, storage, is_writable))

    def _finish(self, draft: Draft) -> None:
        control.leave_function(draft)
        prune_unreachable(draft.function)
        promote_variables(draft.function, draft.promoted)
        self.program.instructions += len(draft.function.instructions())

    def _root(
        self, deref: Deref, storage: object, writable: bool = True, treatment: int = INDEXED
    ) -> Root:
        layout, castable = layout_of(deref.pointee), self.program.is_kernel
        # No promise goes past what a device guarantees for the start of a buffer.
        align = min(layout.align, 16) if deref.modes == modes.GLOBAL else layout.align
        return Root(deref, layout.size, align, storage, writable, castable, treatment)

    def _define(self, draft: Draft, variable: Variable) -> None:
        is_private = variable.mode == modes.SHADER_TEMP
        treatment = ESCAPING if is_private and self.choices.chance(0.3) else INDEXED
        may_initialize = is_private and (is_gapless(variable.type) or not self.program.is_kernel)
        if may_initialize and self.choices.chance(0.6):
            variable.initializer = constant(draft, variable.type)
            if self.program.helpers and self.choices.chance(0.5):
                return  # only the helpers use it
        root = self._root(draft.build.deref_var(variable), variable, treatment=treatment)
        if variable.initializer is None:
            memory.initialize(draft, root)
        draft.roots.append(root)

    def _pointer_param(self, draft: Draft, name: str, pointee: Type, access: int) -> Deref:
        type = types.pointer(pointee, types.space(modes.GLOBAL, self.bits))
        param = draft.function.add_param(type, name)
        param.access = access
        return draft.build.deref_cast(param, type)

    def _kernel_buffers(self, draft: Draft) -> None:
        program = self.program
        slice = program.palette.struct(program.palette.block_members(False))
        pointee = slice if draft.invocation is None else types.array(slice, program.invocations)
        for _ in range(self.choices.between(1, 3)):
            name, access = program.name("buffer"), self.choices.pick((0, 0, modes.RESTRICT))
            deref = self._pointer_param(draft, name, pointee, access)
            if draft.invocation is not None:
                deref = draft.build.deref_array(deref, draft.invocation)
            treatment = self.choices.pick((INDEXED, ESCAPING))
            draft.roots.append(self._root(deref, name if access else "aliased", True, treatment))

    def _shared_memory(self, draft: Draft) -> None:
        assert draft.invocation is not None
        build = draft.build
        type = types.array(self.program.palette.any(), self.program.invocations + 1)
        variable = self._variable("tile", type, modes.SHARED)
        tile = build.deref_var(variable)
        for index in (draft.invocation, build.op("iadd", draft.invocation, self.shader.integer(1))):
            draft.shared_slots.append(self._root(build.deref_array(tile, index), variable))
        memory.initialize(draft, draft.shared_slots[0])
        ordering.swap_shared_slots(draft)
        memory.initialize(draft, draft.shared_slots[0])
        draft.roots.append(draft.shared_slots[0])
