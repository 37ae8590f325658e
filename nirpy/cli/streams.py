"""Files as the command line names them: `-` is standard input or output."""

from __future__ import annotations

import os
import sys

from nirpy.api.files import write_file
from nirpy.api.reading import read_file
from nirpy.errors import UsageError
from nirpy.limits import MAX_INPUT_BYTES


def read_input(path: str) -> bytes:
    return sys.stdin.buffer.read(MAX_INPUT_BYTES + 1) if path == "-" else read_file(path)


def name_of(path: str) -> str:
    return "<stdin>" if path == "-" else path


def require_no_terminal() -> None:
    if sys.stdout.isatty():
        raise UsageError("binary output is not written to a terminal: give -o")


def write_output(path: str, content: str | bytes) -> None:
    if path != "-":
        write_file(path, content)
        return
    sys.stdout.flush()
    rest = memoryview(content.encode() if isinstance(content, str) else content)
    while rest:  # an unbuffered stream may take only a part
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def is_same_file(one: str, other: str) -> bool:
    return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)
