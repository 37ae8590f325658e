"""Every error that nirpy raises on purpose."""

from __future__ import annotations

import gc
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nirpy.ir import Function, Instr


class NirpyError(Exception):
    """Base of all deliberate errors. `exit_status` is what the command line returns for it."""

    exit_status = 1


class InputError(NirpyError):
    """The input is malformed. The message gives the position."""


class LimitError(InputError):
    """The input is past one of the limits in `nirpy.limits`."""


class UnsupportedError(NirpyError):
    """The shader is valid, but the output format or the interpreter cannot express it."""


class UsageError(NirpyError):
    """A pipeline, an option or a builder call is wrong."""

    exit_status = 2


class ValidationError(NirpyError):
    """The IR breaks a rule. The pass manager fills in `pass_name` and `context`."""

    def __init__(
        self, rule: str, instr: Instr | None = None, function: Function | None = None
    ) -> None:
        super().__init__(rule)
        self.rule = rule
        self.instr = instr
        self.function = function
        self.pass_name = ""
        self.context = ""

    def __str__(self) -> str:
        blame = f"pass {self.pass_name} broke the IR" if self.pass_name else "invalid shader"
        return f"{blame}: {self.rule}" + (f"\n{self.context}" if self.context else "")

    def __reduce__(self) -> tuple[object, ...]:
        # The IR stays behind: an error crosses processes as its words.
        state = {**self.__dict__, "instr": None, "function": None}
        return type(self), (self.rule,), state


class PassError(NirpyError):
    """A pass crashed, misreported its progress, or changed what the shader computes."""

    exit_status = 3
    pass_name = ""


class WorkerLost(NirpyError):
    """The process that worked on this input died, or was killed at its time limit."""


def as_nirpy_error(error: Exception) -> NirpyError:
    """One line about an exception that nobody meant, or with NIRPY_TRACEBACK the whole story."""
    if isinstance(error, NirpyError):
        return error
    cannot_load = isinstance(error, ImportError) and "failed to map segment" in str(error)
    if isinstance(error, MemoryError) or cannot_load:
        # The frames hold the IR, and even a message needs some memory.
        error.__traceback__ = error.__context__ = None
        gc.collect()
        return NirpyError("out of memory")
    import traceback

    if os.environ.get("NIRPY_TRACEBACK"):
        internal = NirpyError("internal error\n" + "".join(traceback.format_exception(error)))
    else:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"in {frame.name}, at {frame.filename}:{frame.lineno}"
        internal = NirpyError(f"internal error: {error!r} {place} (NIRPY_TRACEBACK=1 shows more)")
    internal.exit_status = 70
    return internal
