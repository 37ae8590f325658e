"""`nirpy reduce`: shrink a shader on which a pass, or any command, fails."""

from __future__ import annotations

import argparse
import os
import shlex
import sys
import tempfile
from contextlib import suppress
from time import monotonic

from nirpy.api.formats import (
    InputFormat,
    OutputFormat,
    default_output,
    find_format,
    format_for_path,
)
from nirpy.api.reading import loads_all
from nirpy.api.writing import dumps
from nirpy.cli.options import add_output_options, add_pipeline_options, pipeline_from
from nirpy.cli.own_code import defined_in
from nirpy.cli.signals import on_interrupt
from nirpy.cli.streams import is_input, read_input, require_no_terminal, write_output
from nirpy.cli.terminal import Log, wants_colour
from nirpy.debug.reduce import reduce_shader
from nirpy.debug.reduce_failure import Command, Reduction, reduce
from nirpy.errors import NirpyError, UsageError
from nirpy.ir import IntrinsicOp, Shader
from nirpy.manager.protocol import Pass

_SECONDS_BETWEEN_REPORTS = 1.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="INPUT", help="SPIR-V, NIR text or WGSL, or -")
    add("-o", dest="output", default="-", help="the small shader (default: standard output)")
    add_output_options(parser)
    group = parser.add_argument_group("a pass that crashes, breaks the IR or miscompiles")
    add_pipeline_options(group)
    add = group.add_argument
    add(
        "--test", metavar="FILE", help="also write a pytest file that fails until the pass is fixed"
    )
    add = parser.add_argument_group("a command that fails").add_argument
    add("--command", help="run this on each candidate, whose file replaces {} or comes last")
    add(
        "--match", default="", metavar="TEXT", help="also require this text in the command's output"
    )
    add(
        "--timeout",
        type=_seconds,
        metavar="SECONDS",
        help="treat the command as hanging after this long",
    )


def main(args: argparse.Namespace) -> int:
    _check_options(args)
    log = Log(sys.stderr, wants_colour(args.color, sys.stderr))
    format = find_format(args.emit or format_for_path(args.output) or "nir")
    if format.name == "spv" and args.output == "-":
        require_no_terminal()
    rows, readers = defined_in(args.plugin, IntrinsicOp), defined_in(args.plugin, InputFormat)
    data = read_input(args.input, None) if readers else read_input(args.input)
    shaders = loads_all(data, name=args.input, intrinsics=rows, formats=readers)
    progress = _Progress(log, args.quiet)
    # Unless the user names a format, the shader stays fit for the one that it came in.
    named = args.emit or format.name != "nir"
    given = format if named else find_format(default_output(data))

    def save() -> None:
        if progress.smallest is not None:
            write_output(args.output, dumps(progress.smallest, format))
            log.note("", "wrote the smallest failing shader so far")

    with on_interrupt(save):
        search = _reduce_for_pass if args.command is None else _reduce_for_command
        small = search(args, shaders, given, progress)
    write_output(args.output, dumps(small, format))
    return 0


def _check_options(args: argparse.Namespace) -> None:
    if args.command is not None and (args.steps or args.test):
        raise UsageError("--command takes the place of a pipeline: leave out -O, -p and --test")
    if args.command is None and (args.match or args.timeout):
        raise UsageError("--match and --timeout need --command")
    for path in filter(None, (args.output, args.test)):
        if path != "-" and any(is_input(source, path) for source in [args.input, *args.plugin]):
            raise UsageError(f"{path} is the input, and is not overwritten")
        if not os.path.isdir(os.path.dirname(path) or "."):
            raise UsageError(f"cannot write {path}: there is no such folder")
    if args.test == args.output:
        raise UsageError("--test and -o need different files")


def _reduce_for_pass(
    args: argparse.Namespace, shaders: list[Shader], format: OutputFormat, progress: _Progress
) -> Shader:
    """Of a log's shaders, the first that fails is taken."""
    pipeline = pipeline_from(args)
    passes = defined_in(args.plugin, Pass)
    for shader in shaders:
        found = reduce(shader, pipeline, passes=passes, progress=progress, format=format)
        if found is not None:
            progress.finish(shader, found.shader)
            progress.log.note("", found.culprit.problem)
            progress.log.note("", found.culprit.headline())
            progress.log.diff(found.culprit.diff)
            if args.test:
                write_output(args.test, _test_file(found, args.plugin, args.test))
            return found.shader
    raise NirpyError("no pass crashes, breaks the IR or changes behaviour: nothing to reduce")


def _test_file(found: Reduction, plugins: list[str], path: str) -> str:
    """The test finds the plug-in that holds the pass from where the test itself lies."""
    name = found.culprit.pass_name
    homes = [file for file in plugins if name in [p.name for p in defined_in([file], Pass)]]
    home = os.path.abspath(homes[-1]) if homes else ""
    with suppress(ValueError):  # there is none, or it is on another of Windows' drives
        home = os.path.relpath(home, os.path.dirname(path) or ".")
    return found.as_test(home.replace(os.sep, "/"))


def _reduce_for_command(
    args: argparse.Namespace, shaders: list[Shader], format: OutputFormat, progress: _Progress
) -> Shader:
    if len(shaders) > 1:
        raise UsageError(f"the input holds {len(shaders)} shaders, and --command takes one")
    # On Windows a backslash separates folders, and escapes nothing.
    command_line = args.command.replace("\\", "\\\\") if os.name == "nt" else args.command
    try:
        words = shlex.split(command_line)
    except ValueError as error:
        raise UsageError(f"bad --command: {error}") from None
    if not words:
        raise UsageError("--command is empty")
    scratch = tempfile.TemporaryDirectory(prefix="nirpy-reduce-")
    path = os.path.join(scratch.name, "shader" + format.suffix)
    command = Command(words, path, format.name, args.match, args.timeout)
    with scratch, on_interrupt(scratch.cleanup), on_interrupt(command.stop):
        symptom = command.learn(shaders[0])
        progress.log.note("", f"the command {symptom} on the input, written as {format.name}")
        small = reduce_shader(shaders[0], command.still_fails, progress)
    progress.finish(shaders[0], small)
    return small


class _Progress:
    def __init__(self, log: Log, quiet: bool) -> None:
        self.smallest: Shader | None = None
        self.log = log
        self._quiet = quiet
        self._started = self._reported = monotonic()

    def __call__(self, shader: Shader) -> None:
        self.smallest = shader
        now = monotonic()
        if not self._quiet and now - self._reported >= _SECONDS_BETWEEN_REPORTS:
            self._reported = now
            count = shader.instruction_count()
            self.log.line(f"{now - self._started:6.1f} s  {count} instructions")

    def finish(self, before: Shader, after: Shader) -> None:
        if not self._quiet:
            counts = before.instruction_count(), after.instruction_count()
            self.log.note("", "reduced {} instructions to {}".format(*counts))


def _seconds(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds")
    return float(text)
