"""Worker processes, of which one can die or be killed without harm to the others.

A ProcessPoolExecutor fails all of its tasks when one worker dies, so each worker gets its own.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack
from typing import Any

from nirpy.errors import WorkerLost

_task: Callable[[Any], Any]  # set in a worker only


class Processes(ExitStack):
    """Runs `task` in an idle process, or else in a new one. Leaving the `with` kills them all."""

    def __init__(self, task: Callable[[Any], Any], seconds: float | None, memory: int | None):
        super().__init__()
        self._setup = (task, memory)
        self._seconds = seconds
        self._idle: list[Any] = []
        self._dead: list[Any] = []

    def submit(self, argument: object) -> Future[Any]:
        """The future fails with WorkerLost if the process dies or runs out of time."""
        while self._dead:
            self._dead.pop().shutdown()  # or many deaths would use up the file descriptors
        worker = self._idle.pop() if self._idle else self._start()
        try:
            running = worker.submit(_run, argument)
        except BrokenExecutor:  # it was killed while it was idle
            return self.submit(argument)
        answer: Future[Any] = Future()
        answer.set_running_or_notify_cancel()
        verdict = threading.Lock()  # the timer or the answer takes it, whichever is first

        def expire() -> None:
            if verdict.acquire(blocking=False):
                _kill(worker)
                self._dead.append(worker)
                answer.set_exception(WorkerLost(f"it took more than {self._seconds:g} s"))

        def finish(running: Future[Any]) -> None:
            timer.cancel()
            if not verdict.acquire(blocking=False):
                return
            if isinstance(error := running.exception(), BrokenExecutor):
                error = WorkerLost("its worker process died, perhaps for lack of memory")
                self._dead.append(worker)
            else:
                self._idle.append(worker)
            answer.set_exception(error) if error else answer.set_result(running.result())

        timer = threading.Timer(self._seconds or 0, expire)
        timer.daemon = True
        if self._seconds:
            timer.start()
        running.add_done_callback(finish)
        return answer

    def _start(self) -> Any:
        # A forked worker starts with everything imported.
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        worker: Any = ProcessPoolExecutor(1, context, _prepare, self._setup)
        self.callback(worker.shutdown)
        self.callback(_kill, worker)
        with ExitStack() as afterwards:
            if sys.platform != "win32":  # Python loses a Ctrl-C that comes during a fork
                before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                afterwards.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
            worker.submit(int)  # the first task starts the process
            # The executor also keeps the worker's ends of its pipes open, and would then wait for
            # ever on a worker that died halfway through a message. It offers no public remedy.
            worker._call_queue._reader.close()
            worker._result_queue._writer.close()
        return worker


def _kill(worker: Any) -> None:
    for process in list((worker._processes or {}).values()):
        process.kill()


def _prepare(task: Callable[[Any], Any], memory: int | None) -> None:
    """Ctrl-C is for the parent to handle. If that is killed outright, the worker follows it."""

    def follow(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    global _task
    _task = task
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, args=[multiprocessing.parent_process()], daemon=True).start()
    if memory and sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))


def _run(argument: object) -> object:
    try:
        return _task(argument)
    finally:
        sys.stdout.flush()  # what a plug-in printed: a worker is not left time to do it
