"""`nirpy-spirv-opt`: spirv-opt's command line, with its defaults and its exit status."""

from __future__ import annotations

import sys

from nirpy.cli.main import run_process, version

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nirpy.api.flags.plan import Plan
    from nirpy.ir import Shader

_PLACES = ("  in ", "  at ")
_USAGE = """\
usage: nirpy-spirv-opt [FLAGS] [INPUT] -o OUTPUT

Transforms a SPIR-V module as spirv-opt does. The flags are applied in order, and nothing is
optimized unless one asks for it. `-` is standard input or output; INPUT defaults to it.

  -h, --help
  --version
  -Oconfig=FILE
      takes flags from a file, in which a line that starts with # is a comment"""
_OF_NIRPY_OPT = ("-Ofast", "-p", "--prove", "--verify", "--override", "--assume-restrict")


def run_spirv_opt() -> None:
    run_process(command)


def command(words: list[str]) -> int:
    """Every failure has status 1 and one line, which is what build tools expect."""
    from nirpy.errors import NirpyError, as_nirpy_error

    try:
        _run(words)
    except OSError:
        raise
    except Exception as fault:
        message = str(as_nirpy_error(fault))
        raise NirpyError(_one_line(message) if isinstance(fault, NirpyError) else message) from None
    return 0


def _one_line(message: str) -> str:
    """A broken rule is followed by its place, which stays, and by an excerpt, which goes."""
    first, *rest = message.split("\n")
    return ", ".join([first, *(line.strip() for line in rest[:1] if line.startswith(_PLACES))])


def _run(words: list[str]) -> None:
    from nirpy.api.flags.plan import Plan, spell_out
    from nirpy.api.flags.running import require_spirv, transform
    from nirpy.api.flags.table import SPIRV_OPT_VERSION
    from nirpy.cli.streams import name_of, read_input, require_no_terminal, write_output
    from nirpy.errors import NirpyError, UsageError

    plan = Plan()
    inputs: list[str] = []
    outputs: list[str] = []
    for word in (rest := spell_out(words)):
        if word in ("-h", "--help"):
            print(_help())
            return
        if word == "--version":
            print(f"{version()}, with the command line of SPIRV-Tools v{SPIRV_OPT_VERSION}")
            return
        if word == "-o":
            outputs.append(next(rest, ""))
        elif word in _OF_NIRPY_OPT:
            raise UsageError(f"{word} is not a flag of spirv-opt: use it with `nirpy opt`")
        elif word == "-" or not word.startswith("-"):
            inputs.append(word)
        else:
            plan.add_flag(word)
    if len(inputs) > 1:
        raise UsageError(f"there is more than one input: {inputs[0]} and {inputs[1]}")
    if len(outputs) != 1 or not outputs[0]:
        raise UsageError("give one output, as -o FILE")
    if outputs == ["-"]:
        require_no_terminal()
    source = inputs[0] if inputs else "-"
    data = read_input(source, require_spirv)
    is_watched = "--print-all" in plan.given or "--time-report" in plan.given
    try:
        module = transform(data, plan, (lambda *step: _watch(plan, *step)) if is_watched else None)
    except NirpyError as error:
        raise NirpyError(f"{name_of(source)}: {error}") from None
    write_output(outputs[0], module)


def _watch(plan: Plan, shader: Shader, pipeline: str) -> None:
    from nirpy.api.optimizing import optimize
    from nirpy.api.registry import build_pipeline
    from nirpy.cli.tables import time_table
    from nirpy.cli.terminal import Log
    from nirpy.debug.diffs import snapshot
    from nirpy.debug.printing import IrPrinter

    log = Log(sys.stderr, False)
    prints, times = "--print-all" in plan.given, "--time-report" in plan.given
    names = [step.name for step in build_pipeline(pipeline).passes]
    printers = [IrPrinter(names, (), log.ir)] * prints
    result = optimize(
        shader, pipeline, validate=plan.validates, statistics=times, observers=printers
    )
    if prints:
        log.ir(f"// after the last pass\n{snapshot(shader)}")
    if result.statistics:
        log.line(time_table(result.statistics))


def _help() -> str:
    from nirpy.api.flags.table import FLAGS

    lines = [_USAGE]
    for name, flag in FLAGS.items():
        value = f"={flag.takes[0]}".replace("=[", "[=") if flag.takes else ""
        lines.append(f"  {name}{value}\n      {'refused: ' * flag.is_refused}{flag.summary}")
    return "\n".join(lines)


if __name__ == "__main__":
    run_spirv_opt()
