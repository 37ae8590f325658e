"""Write a file completely or not at all."""

from __future__ import annotations

import os
import stat

from nirpy.errors import NirpyError


def write_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace `path` atomically, keeping its permissions and any link that leads to it.

    Replacing needs only the folder's permission, so the file's own is checked here.
    """
    data = content.encode() if isinstance(content, str) else content
    try:
        try:
            mode = os.stat(path).st_mode
        except FileNotFoundError:
            mode = None
        if mode is not None and (number := _descriptor(os.fspath(path))) is not None:
            with open(number, "wb", closefd=False) as file:
                file.write(data)
        elif mode is None or stat.S_ISREG(mode):
            if mode is not None and not (mode & 0o222 and os.access(path, os.W_OK)):
                raise NirpyError(f"cannot write {os.fspath(path)}: it is read-only")
            _replace(os.path.realpath(path) if os.path.islink(path) else path, data, mode)
        else:  # a device or a pipe is written to, never replaced
            with open(path, "wb") as file:
                file.write(data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise NirpyError(f"cannot write {os.fspath(path)}: {error.strerror}") from error


def _descriptor(path: str) -> int | None:
    """The open file that a name such as /dev/stdout stands for. Opening it anew would empty it."""
    while True:
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(path):
            return None
        path = os.path.join(folder, os.readlink(path))


def _replace(path: str | os.PathLike[str], data: bytes, mode: int | None) -> None:
    partial = os.path.join(os.path.dirname(path), f".nirpy-{os.urandom(6).hex()}.tmp")
    try:
        with open(partial, "xb") as file:
            file.write(data)
        if mode is not None:
            os.chmod(partial, stat.S_IMODE(mode))
        os.replace(partial, path)
    except BaseException:
        from contextlib import suppress

        with suppress(OSError):
            os.unlink(partial)
        raise
