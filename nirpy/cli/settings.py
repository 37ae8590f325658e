"""How `nirpy opt` reads an input, and which passes it runs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nirpy.api.flags.plan import Plan
from nirpy.api.formats import InputFormat, Source
from nirpy.api.reading import read_each
from nirpy.api.registry import DEFAULT_PIPELINE, build_pipeline
from nirpy.cli.options import overrides_from, types_from
from nirpy.cli.own_code import defined_in
from nirpy.errors import InputError
from nirpy.ir import IntrinsicOp, Shader
from nirpy.ir.restrict import restrict_bindings
from nirpy.manager.protocol import Pass

if TYPE_CHECKING:
    import argparse


class Settings:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.readers = defined_in(args.plugin, InputFormat)
        self.passes = defined_in(args.plugin, Pass)
        self.known_types = types_from(args, overrides_from(args))
        self.plan = _plan(args.steps or [])
        self.pipeline = "\n,".join(filter(str.strip, self.plan.pipelines))
        self.pass_names = {step.name for step in build_pipeline(self.pipeline, self.passes).passes}

    def read(self, data: bytes, name: str = "") -> list[Shader | InputError]:
        checked, rows = not self.args.no_bounds_checks, defined_in(self.args.plugin, IntrinsicOp)
        source = Source(
            data, name, checked, rows, overrides_from(self.args), self.args.robust_access
        )
        source.known_types = self.known_types
        shaders = read_each(source, self.readers)
        for shader in shaders:
            if self.args.assume_restrict and isinstance(shader, Shader):
                restrict_bindings(shader)
        return shaders


def _plan(steps: list[str]) -> Plan:
    """Each step is a pipeline, or a flag of spirv-opt. With no pipeline, the default runs last."""
    plan = Plan()
    for step in steps:
        if step.startswith("--"):
            plan.add_flag(step)
        else:
            plan.add_pipeline(step)
    if not plan.pipelines:
        plan.add_pipeline(DEFAULT_PIPELINE)
    return plan
