"""Ctrl-C and SIGTERM end the process from their handler, after the clean-up that is registered.

The usual KeyboardInterrupt will not do. Python may run a handler in the middle of arithmetic on
large integers, and code compiled by mypyc takes any exception there for a lack of memory, and
aborts.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import signal
else:
    import _signal as signal  # the same with numbers, where `signal` makes enums of them

_NAMES = {"SIGINT": "interrupted", "SIGTERM": "terminated", "SIGHUP": "hung up"}
_MESSAGES = {getattr(signal, name): _NAMES[name] for name in _NAMES if hasattr(signal, name)}


class _State:
    owner = 0  # the process that installed the handler, of which workers are forks
    may_raise = False
    received = 0


_clean_ups: list[Callable[[], object]] = []


def install() -> None:
    """A signal that the parent has us ignore, as `nohup` does, stays ignored."""
    _State.owner = os.getpid()
    for number in _MESSAGES:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _handle)


class on_interrupt:
    """Call `clean_up` if a signal ends the process inside this block."""

    def __init__(self, clean_up: Callable[[], object]) -> None:
        self.clean_up = clean_up

    def __enter__(self) -> None:
        _clean_ups.append(self.clean_up)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        try:
            if isinstance(error, KeyboardInterrupt):  # as a function, nirpy installs no handler
                self.clean_up()
        finally:
            _clean_ups.pop()


class unwinding:
    """For a block that runs no compiled code, and cleans up after an exception by itself."""

    def __enter__(self) -> None:
        self.is_ending = _State.received  # a clean-up may have such a block too
        _State.may_raise = True

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _State.may_raise = False
        if _State.received and not self.is_ending:
            _end(_State.received)


def _handle(number: int, frame: object) -> None:
    if _State.received or os.getpid() != _State.owner:  # a second signal does not wait
        os._exit(128 + number)
    _State.received = number
    if _State.may_raise:
        raise KeyboardInterrupt
    _end(number)


def _end(number: int) -> None:
    erase_bar = "\r\x1b[K" * os.isatty(2)
    message = f"{erase_bar}nirpy: error: {_MESSAGES[number]}\n"
    last = [_kill_workers, sys.stdout.flush, lambda: os.write(2, message.encode())]
    for step in [*reversed(_clean_ups), *last]:
        try:
            step()
        except Exception:
            continue
    os._exit(128 + number)


def _kill_workers() -> None:
    if "multiprocessing" in sys.modules:
        for worker in sys.modules["multiprocessing"].active_children():
            worker.kill()
