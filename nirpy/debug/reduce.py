"""Shrink a shader while it stays valid and a predicate still holds.

Every step edits a clone, and is kept only if the clone validates and still fails. Coarse steps
come first, so that the many fine ones run on a small shader.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from nirpy.analysis.loops import ancestors
from nirpy.debug import reduce_edits as edits
from nirpy.debug import reduce_module as module
from nirpy.errors import UsageError, ValidationError
from nirpy.formats.text import write_text
from nirpy.ir import Call, Construct, Deref, Instr, Intrinsic, Shader, clone_shader
from nirpy.ir.ssa import promote_variables
from nirpy.ir.unreachable import prune_unreachable
from nirpy.validate import validate_shader

_Edit = Callable[[Shader], object]


def reduce_shader(
    shader: Shader,
    fails: Callable[[Shader], bool],
    progress: Callable[[Shader], None] | None = None,
) -> Shader:
    """The smallest valid shader found for which `fails` holds. `shader` stays as it is.

    `fails` must not edit its argument. `progress` is given each smaller shader as it is found.
    """
    validate_shader(shader)
    if not fails(shader):
        raise UsageError("the shader does not fail, so there is nothing to reduce")
    return _Reducer(shader, fails, progress).run()


class _Reducer:
    def __init__(
        self,
        shader: Shader,
        fails: Callable[[Shader], bool],
        progress: Callable[[Shader], None] | None,
    ) -> None:
        self.best = clone_shader(shader)
        self.fails = fails
        self.progress = progress
        # No text is tried twice, so steps that undo each other cannot go on for ever.
        self.seen = {hash(write_text(shader))}
        self.steps = 0
        self.drops_functions = False
        self.sweeps = True  # an edit takes along the instructions that it leaves unused

    def run(self) -> Shader:
        self.attempt(module.remove_positions)
        while True:
            steps = self.steps
            self.fewer_functions()
            self.erase_by_level()
            self.flatten_constructs()
            self.each(lambda instr: isinstance(instr, Call), module.inline)
            self.simplify_values()
            self.each(lambda instr: isinstance(instr, Deref), edits.shorten_cast)
            self.fewer_declarations()
            if self.steps == steps:
                self.erase_last_users()
            if self.steps == steps:
                return self.best

    def attempt(self, edit: _Edit) -> bool:
        candidate = clone_shader(self.best)
        unused = edits.unused_instructions(candidate)
        edit(candidate)
        for function in candidate.functions:
            prune_unreachable(function)
            if self.sweeps:
                edits.remove_unused(function, unused)
        if self.drops_functions:
            module.remove_unused_functions(candidate)
        try:
            validate_shader(candidate)
        except ValidationError:
            return False
        text = hash(write_text(candidate))
        if text in self.seen:
            return False
        self.seen.add(text)
        if not self.fails(candidate):
            return False
        self.best = candidate
        self.steps += 1
        if self.progress is not None:
            self.progress(candidate)
        return True

    def attempt_at(self, serials: list[int], edit: Callable[[Shader, Instr], object]) -> bool:
        """Clones keep serial numbers, so those name instructions from one attempt to the next."""

        def edit_each(shader: Shader) -> None:
            wanted = set(serials)
            for instr in reversed([i for i in shader.instructions() if i.serial in wanted]):
                if instr.body is not None:
                    edit(shader, instr)

        return self.attempt(edit_each)

    def current(self) -> dict[int, Instr]:
        return {instr.serial: instr for instr in self.best.instructions()}

    def fewer_functions(self) -> None:
        self.drops_functions = False
        for index in reversed(range(len(self.best.entry_points))):
            if len(self.best.entry_points) > 1:
                self.attempt(partial(_drop_entry_point, index))
        if not self.attempt(module.remove_unused_functions):
            functions, uncalled = self.best.functions, module.uncalled_functions(self.best)
            for index in reversed([functions.index(function) for function in uncalled]):
                if len(self.best.functions) > 1:
                    self.attempt(partial(_drop_function, index))
        # Go on dropping them without asking, unless the failure lies in one that nothing calls.
        pruned = clone_shader(self.best)
        module.remove_unused_functions(pruned)
        self.drops_functions = len(pruned.functions) == len(self.best.functions)

    def erase_by_level(self) -> None:
        """Erase runs of instructions, halving their length; outer bodies go before inner ones."""
        level = 0
        while levels := [i for i, depth in _depths(self.best).items() if depth == level]:
            serials = [instr.serial for instr in levels if edits.is_erasable(instr)]
            length = len(serials)
            while length:
                length = (length + 1) // 2 if length > 1 else 0
                serials = self.erase_runs(serials, max(length, 1))
                length = min(length, len(serials)) if length > 1 else 0
            level += 1

    def erase_runs(self, serials: list[int], length: int) -> list[int]:
        """Backwards, since nothing depends on the end. Return the serials that are left."""
        end = len(serials)
        while end > 0:
            start = max(0, end - length)
            if self.attempt_at(serials[start:end], edits.erase):
                left = self.current()
                start = sum(serial in left for serial in serials[:start])
                serials = [serial for serial in serials if serial in left]
            end = start
        return serials

    def erase_last_users(self) -> None:
        """The failure may need an instruction, but not those that keep it in use."""
        self.sweeps = False
        for serial, instr in reversed(self.current().items()):
            if instr.srcs and edits.is_erasable(instr):
                self.attempt_at([serial], edits.erase)
        self.sweeps = True

    def flatten_constructs(self) -> None:
        for serial, instr in self.current().items():
            for index in range(len(instr.bodies) if isinstance(instr, Construct) else 0):
                if self.attempt_at([serial], partial(_flatten, index)):
                    break

    def simplify_values(self) -> None:
        """Last first, since each success frees the instructions that computed the value."""
        current = self.current()
        for serial in reversed(list(current)):
            instr = current.get(serial)
            for choice in range(len(edits.simpler_values(self.best, instr)) if instr else 0):
                if self.attempt_at([serial], partial(_simplify, choice)):
                    current = self.current()
                    break

    def each(self, applies: Callable[[Instr], bool], edit: Callable[[Instr], None]) -> None:
        for serial, instr in self.current().items():
            if applies(instr):
                self.attempt_at([serial], lambda _, instr: edit(instr))

    def fewer_declarations(self) -> None:
        self.attempt(module.remove_unused_params)
        self.attempt(module.remove_unused_variables)
        for index in reversed(range(len(module.plain_locals(self.best)))):
            self.attempt(partial(_promote, index))
        for index in reversed(range(len(module.structs_with_unused_members(self.best)))):
            self.attempt(partial(_narrow_struct, index))
        self.each(lambda instr: isinstance(instr, Intrinsic) and instr.access != 0, _plain_access)


def _depths(shader: Shader) -> dict[Instr, int]:
    return {instr: len(ancestors(instr)) - 1 for instr in shader.instructions()}


def _drop_entry_point(index: int, shader: Shader) -> None:
    del shader.entry_points[index]


def _drop_function(index: int, shader: Shader) -> None:
    del shader.functions[index]


def _flatten(index: int, shader: Shader, construct: Instr) -> None:
    assert isinstance(construct, Construct)
    edits.flatten(shader, construct, construct.bodies[index])


def _simplify(choice: int, shader: Shader, instr: Instr) -> None:
    instr.replace_with(edits.simpler_values(shader, instr)[choice])


def _promote(index: int, shader: Shader) -> None:
    for function, local in module.plain_locals(shader)[index : index + 1]:
        promote_variables(function, [local])


def _narrow_struct(index: int, shader: Shader) -> None:
    for type, kept in list(module.structs_with_unused_members(shader).items())[index : index + 1]:
        module.keep_members(shader, type, kept)


def _plain_access(instr: Instr) -> None:
    assert isinstance(instr, Intrinsic)
    instr.access = 0
