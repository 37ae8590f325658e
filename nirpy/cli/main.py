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
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # it was closed: no file of ours may take its number
            flags = os.O_WRONLY if name == "stderr" else os.O_RDONLY
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name from a shader may not fit the locale
        sys.stdout.reconfigure(errors="backslashreplace")
    status = main(None, command)
    gc.freeze()  # or Python takes the IR apart, object by object, on its way out
    sys.exit(status)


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
    import argparse
    from importlib import import_module
    from typing import NoReturn

    from nirpy.errors import UsageError

    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            raise UsageError(f"{message}: see {self.prog} --help")

    # Only the chosen command is imported and given a parser: start-up time counts.
    if argv and argv[0] in _COMMANDS:
        command = import_module(f"nirpy.cli.{argv[0]}")
        parser = Parser(f"nirpy {argv[0]}", description=_COMMANDS[argv[0]], allow_abbrev=False)
        command.add_arguments(parser)
        words = getattr(command, "respell", list)(argv[1:])
        status: int = command.main(parser.parse_intermixed_args(words))
        return status
    top = argparse.ArgumentParser("nirpy", description=nirpy.__doc__)
    top.add_argument("--version", action="version", version=version())
    commands = top.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    top.parse_args(argv)
    top.print_help(sys.stderr)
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
