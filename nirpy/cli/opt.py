"""`nirpy opt`: its options, and the case of one input."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from nirpy.api.flags.plan import spell_out
from nirpy.api.flags.table import FLAGS
from nirpy.cli import options
from nirpy.cli.job import Job, side_outputs
from nirpy.cli.proof import UNPROVED, add_proof_options
from nirpy.cli.streams import is_input, require_no_terminal, write_output
from nirpy.cli.terminal import Log, highlight_ir, wants_colour
from nirpy.errors import UsageError

if TYPE_CHECKING:
    import argparse

_OWN_FLAGS = {"--print-all": ["--print-before", "all"], "--time-report": ["--time-passes"]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s INPUT... [-o OUTPUT] [-O | -p PIPELINE] [options]"
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="SPIR-V, NIR text or WGSL; a folder; or -")
    add("-o", dest="output", help="a file, or a folder for many inputs (default: standard output)")
    options.add_pipeline_options(parser)
    options.add_output_options(parser)
    options.add_jobs_option(parser)
    add("--assume-restrict", action="store_true", help="assume that no two bindings share memory")
    options.add_types_option(parser)
    add("--shader", type=options.whole, metavar="N", help="take only shader N of a log; 0 is first")
    add_proof_options(parser)
    _add_inspection(parser)
    _add_languages(parser)
    _add_spirv_opt(parser)


def _add_spirv_opt(parser: argparse.ArgumentParser) -> None:
    about = (
        "Every flag that `nirpy-spirv-opt --help` lists works here too, in order with -O and -p."
    )
    add = parser.add_argument_group("as in spirv-opt", about).add_argument
    add("-Os", dest="steps", action="append_const", const="Os", help="optimize for size")


def respell(words: list[str]) -> list[str]:
    """Make each flag of spirv-opt a step, like `-p`. A parser that knew them is slow to build."""
    spelled: list[str] = []
    for word in spell_out(words):
        is_theirs = word.startswith("--") and word.partition("=")[0] in FLAGS
        spelled += _OWN_FLAGS.get(word) or [f"-p={word}" if is_theirs else word]
    return spelled


def _add_inspection(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("finding a wrong rewrite").add_argument
    add("--verify", action="store_true", help="test that each pass keeps the shader's behaviour")
    limit = "make and list only the first N rewrites; -1 lists them all"
    add("--opt-bisect-limit", type=int, metavar="N", help=limit)
    add("--reproducer", metavar="FILE", help="where to save the input of a pass that fails")
    add = parser.add_argument_group("watching the passes").add_argument
    add(
        "--print-before",
        default="",
        metavar="PASSES",
        help="print the IR before these passes, or `all`",
    )
    add(
        "--print-after",
        default="",
        metavar="PASSES",
        help="print the IR after these passes, or `all`",
    )
    add(
        "--print-changed",
        action="store_true",
        help="print a diff for each pass that changes the IR",
    )
    add(
        "--trace",
        default="",
        metavar="PASSES",
        help="show what these passes know at each instruction",
    )
    add("--remarks", action="store_true", help="say what became of each load, and why")
    add("--remarks-json", metavar="FILE", help="write the remarks as JSON")
    add("--stats", action="store_true", help="count instructions, and each pass's rewrites")
    add("--time-passes", action="store_true", help="time each pass")
    add("--html", metavar="FILE", help="write a web page with the IR after each pass")


def _add_languages(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("WGSL and Metal")
    options.add_override_option(group)
    add = group.add_argument
    add("--no-bounds-checks", action="store_true", help="add no bounds checks to WGSL")
    add(
        "--robust-access",
        action="store_true",
        help="leave WGSL's buffer checks to Vulkan's robustBufferAccess",
    )
    add(
        "--msl-argument-buffers",
        action="store_true",
        help="put each group of bindings in one argument buffer",
    )
    add("--msl-entry", type=options.as_utf8, metavar="NAME", help="write only this entry point")
    add(
        "--msl-point-size",
        action="store_true",
        help="write a point size of 1, which Metal needs to draw points",
    )
    add("--msl-bindings", metavar="FILE", help="take each binding's Metal slot from this JSON file")
    add("--msl-map", metavar="FILE", help="write each binding's Metal slot as JSON")


def main(args: argparse.Namespace) -> int:
    if args.output == "":  # as an unset variable in a script gives
        raise UsageError("the name after -o is empty")
    target = args.output or "-"
    to_folder = target.endswith(("/", os.sep)) or os.path.isdir(target)
    if to_folder or len(args.inputs) > 1 or os.path.isdir(args.inputs[0]):
        from nirpy.cli.many import optimize_many

        return optimize_many(args)
    (source,) = args.inputs
    _check_side_outputs(args, source, target)
    log = Log(sys.stderr, wants_colour(args.color, sys.stderr))
    outcome = Job(args).run(source, args.output, log)
    if args.verify and not (args.quiet or outcome.status or outcome.unverified):
        log.note("", "verified: no pass changed behaviour on the inputs tried")
    if target == "-":
        _print_outputs(list(outcome.outputs.values()), outcome.format, args.color)
    else:
        files = outcome.files(target)
        for path, _ in files:
            if is_input(source, path):
                outcome.require_replaceable(path)
        for path, output in files:
            write_output(path, output)
        if files and files[0][0] != target and not args.quiet:
            names = " to ".join(dict.fromkeys([files[0][0], files[-1][0]]))
            log.note(source, f"holds several shaders, written as {names}; --shader N takes one")
    return outcome.status or UNPROVED * outcome.is_unproved


def _check_side_outputs(args: argparse.Namespace, source: str, target: str) -> None:
    taken = {_identity(target): "the output"}
    if source != "-":
        taken[_identity(source)] = "the input"
    for path in filter(None, [*args.plugin, args.msl_bindings]):
        if _identity(path) == _identity(target) != "-":
            raise UsageError(f"{path} is an input, and is not overwritten")
        if path != args.msl_map:  # the map holds all that it was given
            taken.setdefault(_identity(path), "an input")
    for flag, path in side_outputs(args).items():
        owner = taken.setdefault(_identity(path), flag)
        if owner != flag and path != os.devnull:
            place = "standard output" if path == "-" else path
            raise UsageError(f"{flag} and {owner} cannot share {place}")


def _identity(path: str) -> str:
    return path if path == "-" else os.path.realpath(path)


def _print_outputs(outputs: list[str | bytes], format: str, colour: str) -> None:
    if any(isinstance(output, bytes) for output in outputs):
        if len(outputs) > 1:
            raise UsageError(
                f"the input holds {len(outputs)} shaders: give --shader N, or -o for a file each"
            )
        require_no_terminal()
        write_output("-", outputs[0])
        return
    text = "\n".join(map(str, outputs))
    coloured = format == "nir" and wants_colour(colour, sys.stdout)
    write_output("-", highlight_ir(text) if coloured else text)
