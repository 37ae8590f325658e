"""Optimize many shaders, in processes or on any `concurrent.futures.Executor`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import attrs

from nirpy.api.engine import run_each
from nirpy.api.formats import OutputFormat, default_output, find_format, refuse_by_start
from nirpy.api.optimizing import optimize
from nirpy.api.reading import loads, read_file, specialize
from nirpy.api.registry import DEFAULT_PIPELINE, PipelineSpec, build_pipeline
from nirpy.api.writing import dumps
from nirpy.buffers import Buffer, bytes_of, is_buffer
from nirpy.errors import NirpyError, UsageError, WorkerLost
from nirpy.ir import Shader
from nirpy.ir.overrides import GivenValues
from nirpy.manager.protocol import Pass
from nirpy.manager.results import Result

if TYPE_CHECKING:
    from concurrent.futures import Executor

BatchInput: TypeAlias = "str | os.PathLike[str] | Buffer | Shader"
_Source: TypeAlias = str | os.PathLike[str] | bytes | Shader


@attrs.frozen
class BatchItem:
    """What became of one input: `output` and `result`, or else `error`."""

    output: str | bytes | None
    result: Result | None
    error: NirpyError | None = None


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
    jobs: int = 1,
    time_limit: float | None = None,
    memory_limit: int | None = None,
) -> Iterator[BatchItem]:
    """Give an item for each input, in order. One that fails does not stop the others.

    An input is a path, which the worker reads, a file's bytes, or a Shader, which is left as it
    is. Without `format`, SPIR-V stays SPIR-V and all else becomes NIR text. `inputs` is consumed
    as the work goes on, `chunk_size` to a task. In place of an executor, `jobs` starts that many
    processes, in which each input may take `time_limit` seconds and `memory_limit` bytes.
    """
    if isinstance(inputs, str | bytes | bytearray | memoryview | os.PathLike | Shader):
        raise UsageError("optimize_batch takes a list of inputs, not one")
    # Mistakes in the call are raised here and now, not once for each input.
    build_pipeline(pipeline, passes)
    find_format(format or "nir")
    optimizer = partial(
        optimize,
        pipeline=pipeline,
        passes=passes,
        verify=verify,
        statistics=statistics,
        assume_restrict=assume_restrict,
    )
    results = run_each(
        partial(_process, optimizer, overrides, format, options),
        map(_source, inputs),
        jobs=jobs,
        executor=executor,
        chunk_size=chunk_size,
        time_limit=time_limit,
        memory_limit=memory_limit,
    )
    return (_item(source, result) for source, result in results)


def _source(given: Any) -> _Source:
    """Not every buffer object can travel to a worker, but its bytes can."""
    return bytes_of(given, "an input") if is_buffer(given) and not isinstance(given, str) else given


def _item(source: _Source, result: BatchItem | NirpyError) -> BatchItem:
    if isinstance(result, WorkerLost) and isinstance(source, str | os.PathLike):
        result = WorkerLost(f"{os.fspath(source)}: {result}")
    return result if isinstance(result, BatchItem) else BatchItem(None, None, result)


def _process(
    optimizer: Callable[[Shader], Result],
    overrides: GivenValues | None,
    format: str | OutputFormat | None,
    options: object,
    source: _Source,
) -> BatchItem:
    if isinstance(source, Shader):
        shader, default = specialize(source, overrides), "nir"
    else:
        data = source if isinstance(source, bytes) else read_file(source, refuse_by_start)
        name = "" if isinstance(source, bytes) else os.fspath(source)
        shader, default = loads(data, name=name, overrides=overrides), default_output(data)
    result = optimizer(shader)
    output = dumps(shader, format or default, options)
    return BatchItem(output, attrs.evolve(result, notes=(*shader.notes, *result.notes)))
