"""Carries out a plan."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from nirpy.api.flags.plan import Plan, spell_out
from nirpy.api.flags.table import Edit
from nirpy.api.formats import is_spirv, not_spirv
from nirpy.api.optimizing import prepare, run
from nirpy.api.reading import loads
from nirpy.api.writing import dumps
from nirpy.buffers import Buffer, bytes_of
from nirpy.ir import Shader
from nirpy.manager.collector import PAUSE
from nirpy.manager.protocol import Pass

Optimizer = Callable[[Shader, str], None]
Editor = Callable[[Edit, object], None]

_HEADER_BYTES = 20


def spirv_opt(module: Buffer, *flags: str) -> bytes:
    """What `nirpy-spirv-opt` writes for this module and these flags."""
    plan = Plan()
    for word in spell_out(flags):
        plan.add_flag(word)
    return transform(bytes_of(module, "module"), plan)


def require_spirv(data: bytes) -> None:
    if not is_spirv(data):
        raise not_spirv(data)


def transform(module: bytes, plan: Plan, optimizer: Optimizer | None = None) -> bytes:
    require_spirv(module)
    if len(module) < _HEADER_BYTES:
        loads(module)  # for its error, even if validation is skipped
    with PAUSE:
        work = Work(plan, None, module)
        work.run(
            optimizer or (lambda shader, pipeline: run_passes(shader, pipeline, plan.validates))
        )
        return work.module()


def run_passes(shader: Shader, pipeline: str, validate: bool, passes: Sequence[Pass] = ()) -> None:
    """This needs no Result, and so no import of attrs."""
    runner = prepare(shader, pipeline, passes, None)
    runner.validate = validate
    run(runner)
    shader.notes.extend(runner.context.notes)


class Work:
    """One shader, as IR or as SPIR-V. It changes form only when a step needs the other one.

    So flags that edit only the words leave the rest of a module as its compiler wrote it.
    """

    def __init__(self, plan: Plan, shader: Shader | None, module: bytes = b"") -> None:
        self.plan = plan
        self.notes = [] if shader is None else shader.notes
        self._shader = shader
        self._module = module

    def run(self, optimizer: Optimizer, editor: Editor | None = None) -> None:
        """An `editor` is called in place of `edit`."""
        steps = [*self.plan.steps, *self.plan.last_steps]
        if self.plan.validates and not (steps and isinstance(steps[0], str)):
            run_passes(self.shader(), "", validate=True)
        for step in steps:
            if isinstance(step, str):
                optimizer(self.shader(), step)
                self._module = b""
            else:
                (editor or self.edit)(*step)

    def edit(self, edit: Edit, value: object) -> None:
        if edit.on_shader is not None and not (edit.on_words and self._module):
            edit.on_shader(self.shader(), value)
            self._module = b""
            return
        from nirpy.formats.spirv import edit_spirv

        self._module, self._shader = edit_spirv(self.module(), edit.on_words, value), None

    def shader(self) -> Shader:
        if self._shader is None:
            self._shader = loads(self._module)
            self.notes += self._shader.notes
            self._shader.notes = self.notes
        return self._shader

    def module(self) -> bytes:
        options = self.plan.spirv_options
        self._module = self._module or dumps(self.shader(), "spv", options)
        options.check_version(self._module)
        return self._module
