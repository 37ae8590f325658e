"""Worker processes, of which one can die or be killed without harm to the others.

A ProcessPoolExecutor fails all of its tasks when one worker dies, and waits for ever if that was
halfway through a message, or if one of its threads cannot start. Here each worker has a pipe of
its own, whose end shows its death, and the caller needs no thread.
"""

from __future__ import annotations

import _thread
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from nirpy.errors import WorkerLost, as_nirpy_error

MAX_PROCESSES = 61 if sys.platform == "win32" else sys.maxsize  # Windows waits on no more pipes

# A forked worker starts with everything imported, but only on Linux is forking safe.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"

_WATCHER_STACK_BYTES = 256 << 10


class Processes(ExitStack):
    """Runs `task` in an idle process, or else in a new one. Leaving the `with` kills them all."""

    def __init__(self, task: Callable[[Any], Any], seconds: float | None, memory: int | None):
        super().__init__()
        self._setup = (task, memory)
        self._seconds = seconds
        # A worker is known by our end of its pipe.
        self._processes: dict[Any, Any] = {}
        self._busy: dict[Any, tuple[Future[Any], float]] = {}  # with the time of the request
        self.callback(self._discard_all)

    def submit(self, argument: object) -> Future[Any]:
        """`collect` completes the future, with WorkerLost if the process dies or takes too long."""
        idle = (w for w, p in self._processes.items() if w not in self._busy and p.is_alive())
        worker = next(idle, None) or self._start()
        with suppress(ConnectionError):  # it has died, which `collect` will see
            worker.send(argument)
        answer: Future[Any] = Future()
        self._busy[worker] = answer, time.monotonic()
        return answer

    def collect(self, must_wait: bool) -> None:
        """Complete the futures whose work has ended: at least one, if `must_wait`."""
        while self._busy:
            count = len(self._busy)
            for worker in wait(list(self._busy), self._patience() if must_wait else 0):
                self._receive(worker)
            for worker, (_, start) in list(self._busy.items()):
                if self._seconds and time.monotonic() - start > self._seconds and not worker.poll():
                    self._lose(worker, f"it took more than {self._seconds:g} s")
            if not must_wait or len(self._busy) < count:
                return

    def _patience(self) -> float | None:
        if not self._seconds:
            return None
        earliest = min(start for _, start in self._busy.values())
        return min(max(earliest + self._seconds - time.monotonic(), 0), 3600)  # poll() has a limit

    def _receive(self, worker: Any) -> None:
        try:
            result = worker.recv()
        except (EOFError, OSError):
            result = WorkerLost("its worker process died, perhaps for lack of memory")
        if isinstance(result, WorkerLost):
            self._lose(worker, str(result))
        else:
            self._busy.pop(worker)[0].set_result(result)

    def _lose(self, worker: Any, reason: str) -> None:
        self._discard(worker)
        self._busy.pop(worker)[0].set_exception(WorkerLost(reason))

    def _discard(self, worker: Any) -> None:
        process = self._processes.pop(worker)
        process.kill()
        process.join()
        worker.close()

    def _discard_all(self) -> None:
        for worker in list(self._processes):
            self._discard(worker)

    def _start(self) -> Any:
        context: Any = multiprocessing.get_context(START_METHOD)
        ours, theirs = context.Pipe()
        # As a daemon, it does not keep Python from exiting when a batch is left unfinished.
        process = context.Process(target=_serve, args=(theirs, *self._setup), daemon=True)
        with theirs, ExitStack() as afterwards:
            if sys.platform != "win32":  # Python loses a Ctrl-C that comes during a fork
                before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                afterwards.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
            process.start()
            self._processes[ours] = process
        return ours


def _serve(connection: Connection, task: Callable[[Any], Any], memory: int | None) -> None:
    try:
        _prepare(memory)
        while True:
            result = task(connection.recv())
            sys.stdout.flush()  # what a plug-in printed: a worker is not left time to do it
            connection.send(result)
    except Exception as fault:
        connection.send(WorkerLost(str(as_nirpy_error(fault))))
    finally:
        os._exit(1)  # the parent reports it, so there is to be no traceback


def _prepare(memory: int | None) -> None:
    """Ctrl-C is for the parent to handle. If that is killed outright, the worker follows it."""

    def follow(parent: Any) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    multiprocessing.current_process().daemon = False  # a pass may start processes of its own
    # threading.Thread would wait for the thread to report, which it cannot without memory.
    usual = _thread.stack_size(_WATCHER_STACK_BYTES)
    try:
        _thread.start_new_thread(follow, (multiprocessing.parent_process(),))
    except RuntimeError:
        raise MemoryError from None
    _thread.stack_size(usual)
    if memory and sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
