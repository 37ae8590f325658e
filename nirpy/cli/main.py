"""Pick the command, and turn every failure into one message and an exit status.

All that is slow to import is imported inside `main`, after Ctrl-C has got its handler.
"""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Callable

import nirpy
from nirpy.cli import signals
from nirpy.exports import module_named

FAILED = 1
INTERRUPTED = 130
BROKEN_PIPE = 141

# Python's 700 has the collector walk each shader, and each module being imported, again and again.
_ALLOCATIONS_PER_COLLECTION = 100_000

_COMMANDS = {
    "opt": "optimize or convert shaders",
    "run": "run a compute shader or a kernel in the interpreter",
    "check": "test whether two shaders compute the same",
    "reduce": "shrink a failing shader",
    "passes": "list the passes and presets",
}


def run_process(command: Callable[[list[str]], int] | None = None) -> None:
    """`main`, with the settings that only the owner of a process may make.

    An executable with another command line passes the `command` that takes its arguments.
    """
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    signals.install()
    if importing := sys.modules.get("nirpy.importing"):  # which only a compiled install has
        importing.take_over_process()
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # it was closed: no file of ours may take its number
            flags = os.O_WRONLY if name == "stderr" else os.O_RDONLY
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name from a shader may not fit the locale
        sys.stdout.reconfigure(errors="backslashreplace")
    status = main(None, command)
    if _needs_no_shutdown():
        _abandon_output()
        os._exit(status)
    gc.freeze()  # or Python takes the IR apart, object by object, on its way out
    sys.exit(status)


def _needs_no_shutdown() -> bool:
    """Taking the modules down costs a tenth of a small run, and only other code can need it."""
    import atexit

    has_handlers = getattr(atexit, "_ncallbacks", lambda: 1)()
    is_watched = sys.gettrace() or sys.getprofile() or "cProfile" in sys.modules
    # Plug-ins, which are loaded with the last of these, may have left files to flush.
    is_shared = not {"threading", "importlib.util"}.isdisjoint(sys.modules)
    return not (has_handlers or is_watched or is_shared)


def main(argv: list[str] | None = None, command: Callable[[list[str]], int] | None = None) -> int:
    try:
        try:
            return (command or _dispatch)(sys.argv[1:] if argv is None else argv)
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except BrokenPipeError:
        _abandon_output()
        return BROKEN_PIPE
    except OSError as error:
        subject = f"{error.filename}: " if error.filename else ""
        return _fail(f"{subject}{error.strerror or error}", FAILED)
    except MemoryError as error:  # importing or formatting anything could fail again
        error.__traceback__ = error.__context__ = None
        gc.collect()  # Python needs some memory to exit quietly
        os.write(2, b"nirpy: error: out of memory\n")
        return FAILED
    except Exception as fault:
        from nirpy.errors import as_nirpy_error

        explained = as_nirpy_error(fault)
        return _fail(str(explained), explained.exit_status)


def version() -> str:
    from importlib.machinery import EXTENSION_SUFFIXES

    from nirpy.ir import values

    compiled = values.__file__.endswith(tuple(EXTENSION_SUFFIXES))
    return f"nirpy {nirpy.__version__} ({'compiled' if compiled else 'interpreted'})"


def _dispatch(argv: list[str]) -> int:
    if not argv or argv[0] not in _COMMANDS:
        return _explain_commands(argv)
    # Only the chosen command is imported and given a parser: start-up time counts.
    name, *words = argv
    command = module_named(f"nirpy.cli.{name}")
    words = getattr(command, "respell", list)(words)
    args: object = None
    if name == "opt":  # which builds run for each shader
        from nirpy.cli.quick_parser import QuickParser

        command.add_arguments(quick := QuickParser())
        args = quick.parse(words)
    status: int = command.main(args or _parse(name, command.add_arguments, words))
    return status


def _parse(name: str, add_arguments: Callable[[object], None], words: list[str]) -> object:
    import argparse
    from typing import NoReturn

    from nirpy.errors import UsageError

    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            raise UsageError(f"{message}: see {self.prog} --help")

    parser = Parser(f"nirpy {name}", description=_COMMANDS[name], allow_abbrev=False)
    add_arguments(parser)
    return parser.parse_intermixed_args(words)


def _explain_commands(argv: list[str]) -> int:
    import argparse

    parser = argparse.ArgumentParser("nirpy", description=nirpy.__doc__)
    parser.add_argument("--version", action="version", version=version())
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    parser.parse_args(argv)
    parser.print_help(sys.stderr)
    return 2


def _fail(message: str, status: int) -> int:
    from contextlib import suppress

    from nirpy.cli.terminal import Log

    with suppress(OSError):
        Log(sys.stderr, False).error("", message)
    _abandon_output()
    return status


def _abandon_output() -> None:
    """Python flushes both streams once more at exit, and would report that failure too."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
