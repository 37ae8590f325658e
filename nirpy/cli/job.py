"""What `nirpy opt` does to one input file, short of writing the result."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from nirpy.api.flags.running import Work, run_passes
from nirpy.api.formats import (
    OutputFormat,
    Source,
    default_output,
    find_format,
    format_for_path,
    is_spirv,
)
from nirpy.api.reading import read_each
from nirpy.api.writing import dumps
from nirpy.cli.outcome import Outcome, numbered
from nirpy.cli.own_code import defined_in
from nirpy.cli.proof import check_proof_options
from nirpy.cli.settings import Settings
from nirpy.cli.streams import is_terminal, name_of, read_input
from nirpy.cli.terminal import Log
from nirpy.errors import InputError, NirpyError, PassError, UsageError
from nirpy.ir import IntrinsicOp, Shader
from nirpy.ir.overrides import Overrides

if TYPE_CHECKING:
    import argparse

    from nirpy.cli.inspection import Inspection

_PRINTING = ("print_before", "print_after", "print_changed", "trace")
_INSPECTING = (*_PRINTING, "verify", "remarks", "remarks_json", "stats", "time_passes", "html")
_SIDE_OUTPUTS = ("html", "remarks_json", "msl_map", "reproducer")
_MSL_OPTIONS = ("msl_argument_buffers", "msl_entry", "msl_bindings", "msl_map", "msl_point_size")


class Job(Settings):
    """The options of a command, checked once, and applied to any number of inputs."""

    def __init__(self, args: argparse.Namespace, has_many_inputs: bool = False) -> None:
        super().__init__(args)
        check_proof_options(args)
        self.has_many_inputs = has_many_inputs
        self.formats = {format.name: format for format in defined_in(args.plugin, OutputFormat)}
        self.emit = args.emit and (self.formats.get(args.emit) or find_format(args.emit))
        self.inspection: Inspection | None = None
        if args.opt_bisect_limit is not None or any(getattr(args, o) for o in _INSPECTING):
            from nirpy.cli import inspection

            self.inspection = inspection.Inspection(self, has_many_inputs)
        self.msl_options = None
        if any(getattr(args, option) for option in _MSL_OPTIONS):
            from nirpy.cli.metal import options_from

            self.msl_options = options_from(args)

    def __reduce__(self) -> tuple[object, ...]:
        """Passes from a file cannot be pickled, so a spawned worker starts from the options."""
        return Job, (self.args, True)

    def run(self, source: str, target: str | None, log: Log) -> Outcome:
        """`target` is what -o names. It only helps to choose the format."""
        outcome = Outcome()
        name = name_of(source)
        data = read_input(source, None) if self.readers else read_input(source)
        format = self._format(target, default_output(data))
        outcome.format, outcome.suffix = format.name, format.suffix
        outcome.same_format = is_spirv(data) and format.name == "spv"
        outcome.bytes_before = len(data)
        shaders = self.read(data, name)
        chosen = self._chosen(len(shaders), name)
        outcome.shaders, outcome.is_log = len(chosen), len(shaders) > 1
        is_as_read = is_spirv(data) and not (self.args.override or self.args.assume_restrict)
        reported: set[str] = set()
        for place, index in enumerate(chosen):
            shader = shaders[index]
            if isinstance(shader, InputError):
                if str(shader) not in reported:  # types that do not fit fail each dump alike
                    log.error("", str(shader))
                reported.add(str(shader))
                outcome.status = max(outcome.status, shader.exit_status)
                continue
            subject = f"{name}: shader {index}" if len(shaders) > 1 else name
            try:
                work = Work(self.plan, shader, data if is_as_read else b"")
                self._convert(work, format, subject, (place, len(chosen)), outcome, log)
            except UsageError:
                raise
            except NirpyError as error:
                log.error(subject, str(error))
                outcome.status = max(outcome.status, error.exit_status)
                if error.exit_status == PassError.exit_status:
                    from nirpy.cli.failure import explain_failure

                    explain_failure(self, error, data, name, index, log)
        return outcome

    def _chosen(self, count: int, name: str) -> list[int]:
        wanted = self.args.shader
        if wanted is not None and wanted >= count:
            raise UsageError(f"{name} has no shader {wanted}: its last is number {count - 1}")
        return list(range(count)) if wanted is None else [wanted]

    def _convert(
        self,
        work: Work,
        format: OutputFormat,
        subject: str,
        place: tuple[int, int],
        outcome: Outcome,
        log: Log,
    ) -> None:
        def optimizer(shader: Shader, pipeline: str) -> None:
            if self.inspection is None:
                run_passes(shader, pipeline, self.plan.validates, self.passes)
            else:
                self.inspection.optimize(shader, pipeline, subject, place, outcome, log)

        prover = None
        if self.args.prove:
            from nirpy.cli.proof_chain import Prover

            prover = Prover(self.args, self.passes, work, optimizer)
        size = work.shader().instruction_count()
        try:
            if prover:
                work.run(prover.optimize, prover.edit)
            else:
                work.run(optimizer)
            if format.name == "spv":
                output: str | bytes = work.module()
            else:
                output = dumps(work.shader(), format, self.msl_options)
        finally:
            for note in () if self.args.quiet else dict.fromkeys(work.notes):
                log.note(subject, note)
        if prover:
            is_readable = format.name in ("spv", "nir")
            written = self._read_back(output) if is_readable else None
            proof = prover.prove(written)
            outcome.proofs.append(proof.verdict)
            if proof.verdict == "different":
                log.error(subject, proof.describe())
                outcome.status = PassError.exit_status
                return
            if proof.verdict != "proved" or not (self.args.quiet or self.has_many_inputs):
                scope = "" if is_readable else f" (before it is written as {format.name})"
                log.note(subject, proof.describe() + scope)
        if self.args.msl_map:
            from nirpy.cli.metal import write_map

            write_map(work.shader(), self.msl_options, numbered(self.args.msl_map, *place))
        outcome.outputs[place[0]] = output
        outcome.instructions_before += size
        if self.has_many_inputs:  # only the summary is worth reading an edited module again
            outcome.instructions_after += work.shader().instruction_count()

    def _read_back(self, output: str | bytes) -> Shader:
        data = output.encode() if isinstance(output, str) else output
        rows = defined_in(self.args.plugin, IntrinsicOp)
        (shader,) = read_each(Source(data, "the output", True, rows, Overrides()))
        if isinstance(shader, InputError):
            raise shader
        return shader

    def _format(self, target: str | None, default: str) -> OutputFormat:
        format: OutputFormat = self.emit or self._format_by_name(target, default)
        if self.msl_options is not None and format.name != "msl":
            raise UsageError("the --msl options need Metal output: add --emit msl")
        return format

    def _format_by_name(self, target: str | None, default: str) -> OutputFormat:
        for format in self.formats.values():
            if target and format.suffix == os.path.splitext(target)[1]:
                return format
        if named := target and format_for_path(target):
            return find_format(named)
        is_for_a_person = is_terminal(target) if target else not self.has_many_inputs
        return find_format("nir" if is_for_a_person else default)


def side_outputs(args: argparse.Namespace) -> dict[str, str]:
    """The files that the command writes besides the shader, by their flags."""
    paths = {option: getattr(args, option) for option in _SIDE_OUTPUTS}
    return {f"--{option.replace('_', '-')}": path for option, path in paths.items() if path}
