"""Ctrl-C and SIGTERM end the process from their handler, after the clean-up that is registered.

The usual KeyboardInterrupt will not do. Python may run a handler in the middle of arithmetic on
large integers, and code compiled by mypyc takes any exception there for a lack of memory, and
aborts.
"""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_MESSAGES = {"SIGINT": "interrupted", "SIGTERM": "terminated", "SIGHUP": "hung up"}


class _State:
    owner = 0  # the process that installed the handler, of which workers are forks
    may_raise = False
    received = 0


_clean_ups: list[Callable[[], object]] = []


def install() -> None:
    """A signal that the parent has us ignore, as `nohup` does, stays ignored."""
    _State.owner = os.getpid()
    for name in _MESSAGES:
        number = getattr(signal, name, None)
        if number is not None and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _handle)


@contextmanager
def on_interrupt(clean_up: Callable[[], object]) -> Iterator[None]:
    """Call `clean_up` if a signal ends the process inside this block."""
    _clean_ups.append(clean_up)
    try:
        yield
    except KeyboardInterrupt:  # the handler is not installed where nirpy is called as a function
        clean_up()
        raise
    finally:
        _clean_ups.pop()


@contextmanager
def unwinding() -> Iterator[None]:
    """For a block that runs no compiled code, and cleans up after an exception by itself."""
    is_ending = _State.received  # a clean-up may have such a block too
    _State.may_raise = True
    try:
        yield
    finally:
        _State.may_raise = False
        if _State.received and not is_ending:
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
    message = f"{erase_bar}nirpy: error: {_MESSAGES[signal.Signals(number).name]}\n"
    last = [_kill_workers, sys.stdout.flush, lambda: os.write(2, message.encode())]
    for step in [*reversed(_clean_ups), *last]:
        with suppress(Exception):
            step()
    os._exit(128 + number)


def _kill_workers() -> None:
    if "multiprocessing" in sys.modules:
        for worker in sys.modules["multiprocessing"].active_children():
            worker.kill()
