"""Files as the command line names them: `-` is standard input or output."""

from __future__ import annotations

import os
import stat
import sys
from typing import Any

from nirpy.api.files import write_file
from nirpy.api.formats import refuse_by_start
from nirpy.api.reading import Screen, read_file, read_stream
from nirpy.cli.signals import unwinding
from nirpy.errors import InputError, UsageError


def read_input(path: str, screen: Screen | None = refuse_by_start) -> bytes:
    if path == "-":
        return read_stream(sys.stdin.buffer, name_of(path), screen)
    return read_file(path, screen)


def name_of(path: str) -> str:
    return "<stdin>" if path == "-" else path


def require_no_terminal() -> None:
    if sys.stdout.isatty():
        raise UsageError("binary output is not written to a terminal: give -o")


def write_output(path: str, content: str | bytes) -> None:
    if path != "-":
        with unwinding():
            write_file(path, content)
        return
    sys.stdout.flush()
    rest = memoryview(content.encode() if isinstance(content, str) else content)
    while rest:  # an unbuffered stream may take only a part
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def is_same_file(one: str, other: str) -> bool:
    return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)


def is_input(source: str, path: str) -> bool:
    """Is `path` the regular file that `source` was read from, by name or as standard input?"""
    if source != "-" or not os.path.isfile(path):
        return os.path.isfile(path) and is_same_file(source, path)
    return os.path.samestat(os.fstat(0), os.stat(path))


def is_terminal(path: str) -> bool:
    if path == "-":
        return sys.stdout.isatty()
    if not os.path.exists(path) or not stat.S_ISCHR(os.stat(path).st_mode):
        return False
    with open(path, "wb") as device:
        return device.isatty()


def read_json(path: str) -> Any:
    import json

    data = read_input(path, None)
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Python would keep the last, and so could drop an expectation or a slot."""
    fields: dict[str, object] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"an object has the field {name!r} twice")
        fields[name] = value
    return fields
