"""Do one piece of work on each of many inputs. `optimize_batch` and the commands all come here."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from nirpy.errors import NirpyError, UsageError, WorkerLost, as_nirpy_error

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_In = TypeVar("_In")
_Out = TypeVar("_Out")

# Enough to feed a cluster, and few enough that a huge input is never all in memory.
_CHUNKS_AHEAD = 1024


def run_each(
    work: Callable[[_In], _Out],
    inputs: Iterable[_In],
    *,
    jobs: int = 1,
    executor: Executor | None = None,
    chunk_size: int = 1,
    time_limit: float | None = None,
    memory_limit: int | None = None,
) -> Generator[tuple[_In, _Out | NirpyError], None, None]:
    """Give each input, in order, with what `work` returned for it or the error that ended it.

    The work is done on `executor`, or in `jobs` processes, which is one for each core if it is 0.
    One job with no limit runs in this process. The limits are seconds and bytes for each input.
    Closing the generator kills the processes at once, so `work` must leave writing to the caller.
    """
    if jobs < 0 or chunk_size < 1:
        raise UsageError("chunk_size must be at least 1, and jobs at least 0")
    if any(limit is not None and limit <= 0 for limit in (time_limit, memory_limit)):
        raise UsageError("a limit must be more than 0")
    needs_processes = jobs != 1 or time_limit or memory_limit
    if executor is not None and needs_processes:
        raise UsageError("jobs and limits are for nirpy's own processes: leave out the executor")
    task = partial(_run_chunk, work)

    def results() -> Generator[tuple[_In, _Out | NirpyError], None, None]:
        if executor is not None:
            submit = partial(executor.submit, task)
            yield from _in_order(submit, _CHUNKS_AHEAD, iter(inputs), chunk_size)
        elif needs_processes:
            from nirpy.api.processes import MAX_PROCESSES, Processes

            with Processes(task, time_limit, memory_limit) as processes:
                size = 1 if time_limit else chunk_size
                width = min(jobs or usable_cores(), MAX_PROCESSES)
                yield from _in_order(processes.submit, width, iter(inputs), size, processes.collect)
        else:
            yield from ((given, task([given])[0]) for given in inputs)

    return results()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _run_chunk(work: Callable[[_In], _Out], chunk: list[_In]) -> list[_Out | NirpyError]:
    results: list[_Out | NirpyError] = []
    for given in chunk:
        try:
            results.append(work(given))
        except Exception as fault:  # not even a fault in nirpy may cost the other inputs
            error = as_nirpy_error(fault)
            # Its frames hold the IR, which is not to travel with it.
            error.__cause__ = error.__context__ = None
            results.append(error.with_traceback(None))
    return results


def _in_order(
    submit: Callable[[list[_In]], Future[list[_Out | NirpyError]]],
    width: int,
    inputs: Iterator[_In],
    size: int,
    collect: Callable[[bool], None] = lambda must_wait: None,
) -> Iterator[tuple[_In, _Out | NirpyError]]:
    """Keep `width` chunks running. One whose worker is lost is tried again, input by input.

    `collect` completes futures that no thread of an executor does.
    """
    from queue import SimpleQueue

    numbered = enumerate(inputs)
    running: dict[Future[list[_Out | NirpyError]], dict[int, _In]] = {}
    ended: SimpleQueue[Future[list[_Out | NirpyError]]] = SimpleQueue()
    again: deque[dict[int, _In]] = deque()
    finished: dict[int, tuple[_In, _Out | NirpyError]] = {}
    due = 0
    try:
        while True:
            while len(running) < width and (again or len(finished) < _CHUNKS_AHEAD * size):
                if not (chunk := again.popleft() if again else dict(islice(numbered, size))):
                    break
                running[future := submit(list(chunk.values()))] = chunk
                future.add_done_callback(ended.put)
            collect(due not in finished and ended.empty())
            if due in finished and ended.empty():
                yield finished.pop(due)
                due += 1
            elif running:
                chunk = running.pop(future := ended.get())
                if not isinstance(lost := future.exception(), WorkerLost):
                    finished.update(zip(chunk, zip(chunk.values(), future.result())))
                elif len(chunk) > 1:
                    again.extend({number: given} for number, given in chunk.items())
                else:
                    finished.update({number: (given, lost) for number, given in chunk.items()})
            else:
                return
    finally:
        for future in running:
            future.cancel()
