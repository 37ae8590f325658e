"""Optimize many shaders on any `concurrent.futures.Executor`."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

import attrs

from nirpy.api.optimizing import optimize
from nirpy.api.reading import is_spirv, loads, read_file, specialize
from nirpy.api.registry import DEFAULT_PIPELINE, PipelineSpec, build_pipeline
from nirpy.api.writing import OutputFormat, dumps, find_format
from nirpy.buffers import Buffer, bytes_of, is_buffer
from nirpy.errors import NirpyError, UsageError
from nirpy.ir import Shader
from nirpy.ir.overrides import GivenValues
from nirpy.manager.protocol import Pass
from nirpy.manager.results import Result

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

BatchInput: TypeAlias = "str | os.PathLike[str] | Buffer | Shader"
_Source: TypeAlias = str | os.PathLike[str] | bytes | Shader

# Enough to feed a cluster, and few enough that a huge input is never all in memory.
_TASKS_AHEAD = 1024


@attrs.frozen
class BatchItem:
    """What became of one input: `output` and `result`, or else `error`."""

    output: str | bytes | None
    result: Result | None
    error: NirpyError | None = None


@attrs.frozen
class _Settings:
    pipeline: PipelineSpec
    passes: Sequence[Pass]
    format: str | OutputFormat | None
    options: object
    verify: bool
    statistics: bool
    overrides: GivenValues | None
    assume_restrict: bool


def optimize_batch(
    inputs: Iterable[BatchInput],
    pipeline: PipelineSpec = DEFAULT_PIPELINE,
    *,
    executor: Executor | None = None,
    format: str | OutputFormat | None = None,
    options: object = None,
    passes: Sequence[Pass] = (),
    verify: bool = False,
    statistics: bool = False,
    overrides: GivenValues | None = None,
    assume_restrict: bool = False,
    chunk_size: int = 8,
) -> Iterator[BatchItem]:
    """Give an item for each input, in order. One that fails does not stop the others.

    An input is a path, which the worker reads, a file's bytes, or a Shader, which is left as it
    is. Without `format`, SPIR-V stays SPIR-V and all else becomes NIR text. `inputs` is consumed
    as the work goes on, `chunk_size` to a task.
    """
    if isinstance(inputs, str | bytes | bytearray | memoryview | os.PathLike | Shader):
        raise UsageError("optimize_batch takes a list of inputs, not one")
    if chunk_size < 1:
        raise UsageError("chunk_size must be at least 1")
    # Mistakes in the call are raised here and now, not once for each input.
    build_pipeline(pipeline, passes)
    find_format(format or "nir")
    settings = _Settings(
        pipeline, passes, format, options, verify, statistics, overrides, assume_restrict
    )
    sources = map(_source, inputs)
    if executor is None:
        return (_process(settings, source) for source in sources)
    return _in_chunks(executor, settings, sources, chunk_size)


def _source(given: Any) -> _Source:
    """Not every buffer object can travel to a worker, but its bytes can."""
    return bytes_of(given, "an input") if is_buffer(given) and not isinstance(given, str) else given


def _in_chunks(
    executor: Executor, settings: _Settings, inputs: Iterator[_Source], size: int
) -> Iterator[BatchItem]:
    tasks: deque[Future[list[BatchItem]]] = deque()
    try:
        while chunk := list(islice(inputs, size)):
            tasks.append(executor.submit(_process_chunk, settings, chunk))
            if len(tasks) == _TASKS_AHEAD:
                yield from tasks.popleft().result()
        while tasks:
            yield from tasks.popleft().result()
    finally:
        for task in tasks:
            task.cancel()


def _process_chunk(settings: _Settings, chunk: list[_Source]) -> list[BatchItem]:
    return [_process(settings, source) for source in chunk]


def _process(settings: _Settings, source: _Source) -> BatchItem:
    try:
        if isinstance(source, Shader):
            shader, default = specialize(source, settings.overrides), "nir"
        else:
            data = source if isinstance(source, bytes) else read_file(source)
            name = "" if isinstance(source, bytes) else os.fspath(source)
            shader = loads(data, name=name, overrides=settings.overrides)
            default = "spv" if is_spirv(data) else "nir"
        result = optimize(
            shader,
            settings.pipeline,
            passes=settings.passes,
            verify=settings.verify,
            statistics=settings.statistics,
            assume_restrict=settings.assume_restrict,
        )
        output = dumps(shader, settings.format or default, settings.options)
    except NirpyError as error:
        # Its frames hold the IR, which is not to travel with it.
        error.__cause__ = error.__context__ = None
        return BatchItem(None, None, error.with_traceback(None))
    except Exception as fault:  # not even a fault in nirpy or a plug-in may cost the other inputs
        return BatchItem(None, None, NirpyError(f"internal error: {fault!r}"))
    return BatchItem(output, attrs.evolve(result, notes=(*shader.notes, *result.notes)))
