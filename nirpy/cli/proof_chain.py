"""What `nirpy opt --prove` proves."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import replace
from typing import Final

from nirpy.api.flags.running import Optimizer, Work
from nirpy.api.flags.table import FLAGS, Edit
from nirpy.api.optimizing import optimize
from nirpy.api.reading import loads
from nirpy.cli.proof import proof_options
from nirpy.debug.proving import prove_runs
from nirpy.ir import Shader, clone_shader
from nirpy.ir.host import needs_loop_guards
from nirpy.manager.protocol import Pass
from nirpy.prover import Proof

_GUARDS: Final = "guard_loops"
_DELIBERATE_FLAGS: Final = (
    "--freeze-spec-const",
    "--modify-maximal-reconvergence",
    "--relax-float-ops",
    "--resolve-binding-conflicts",
    "--set-spec-const-default-value",
    "--strip-nonsemantic",
    "--strip-reflect",
    "--switch-descriptorset",
)


class Prover:
    """Collects what `nirpy opt` does to one shader, as a chain of steps, and proves it."""

    def __init__(
        self, args: argparse.Namespace, passes: Sequence[Pass], work: Work, optimizer: Optimizer
    ) -> None:
        self.options = proof_options(args)
        self.passes = passes
        self.work = work
        self.optimizer = optimizer
        self.runs: list[tuple[Shader, Shader, str]] = []
        self.excused: list[str] = []
        self.latest = clone_shader(work.shader())  # where the chain ends
        self.is_edited = False  # since then

    def optimize(self, shader: Shader, pipeline: str) -> None:
        if self.is_edited:
            self._extend(clone_shader(shader))
        self.optimizer(shader, pipeline)
        before, self.latest = self.latest, clone_shader(shader)
        self.runs.append((before, self.latest, pipeline))

    def edit(self, edit: Edit, value: object) -> None:
        """Make a flag's edit. Unless it is meant to change behaviour, it is proved too."""
        work = self.work
        flags = [f for f in _DELIBERATE_FLAGS if f in work.plan.given and edit in FLAGS[f].steps]
        if flags and edit.on_words:
            self._extend(loads(work.module()))
        elif flags and self.is_edited:
            self._extend(clone_shader(work.shader()))
        work.edit(edit, value)
        self.excused += flags
        self.is_edited = not flags
        if flags:
            self.latest = clone_shader(work.shader())

    def _extend(self, result: Shader) -> None:
        """Add a step that no pass made: edits, the writer, or both."""
        before = self.latest
        if needs_loop_guards(before) and not needs_loop_guards(result):
            # The writer ends such loops after some 2 ** 64 trips, on purpose.
            before = clone_shader(before)
            self.excused += [_GUARDS] * optimize(before, _GUARDS).changed
        self.runs.append((before, result, ""))
        self.latest, self.is_edited = result, False

    def prove(self, written: Shader | None) -> Proof:
        """`written` is the output as it reads back, if its format has a reader."""
        if written is not None:
            self._extend(written)
        elif self.is_edited or not self.runs:
            self._extend(clone_shader(self.work.shader()))
        proof = prove_runs(self.runs, self.passes, **self.options)
        return replace(proof, excused=tuple(dict.fromkeys([*proof.excused, *self.excused])))
