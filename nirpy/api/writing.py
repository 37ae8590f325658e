"""Write shaders. A format that needs lowering first gets a lowered clone."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Literal, overload

from nirpy.api.files import write_file
from nirpy.api.formats import OutputFormat, find_format, format_for_path
from nirpy.api.reading import require_shader
from nirpy.api.registry import build_pipeline
from nirpy.errors import LimitError, NirpyError
from nirpy.ir import Shader, clone_shader
from nirpy.manager.collector import begin_pause, end_pause
from nirpy.manager.runner import Runner

if TYPE_CHECKING:
    from nirpy.formats.msl import MslOptions

# A dump's functions take pointers as numbers, which only inlining turns back into addresses.
_RAISING = """
    inline_functions(force), remove_dead_functions, copy_prop, raise_descriptors, raise_dump,
    copy_prop, dce
"""


@overload
def dumps(shader: Shader, format: Literal["spv"], options: object = None) -> bytes: ...
@overload
def dumps(shader: Shader, format: Literal["nir", "msl"] = "nir", options: object = None) -> str: ...
@overload
def dumps(shader: Shader, format: str | OutputFormat, options: object = None) -> str | bytes: ...
def dumps(
    shader: Shader, format: str | OutputFormat = "nir", options: object = None
) -> str | bytes:
    """The shader as "nir" or "msl" text, "spv" bytes, or in a format of your own.

    What the writer had to assume or drop is added to `shader.notes`.
    """
    begin_pause()
    try:
        return _write(shader, find_format(format), options)
    finally:
        end_pause()


def _write(shader: Shader, chosen: OutputFormat, options: object) -> str | bytes:
    require_shader(shader)
    try:
        ready = lowered(shader, chosen, options)
        output = chosen.write(ready, options)
    except RecursionError:
        raise LimitError("the shader nests deeper than Python's recursion limit") from None
    except (NirpyError, MemoryError):
        raise
    except Exception:
        # Writers trust the IR. If that was the mistake, the broken rule says more.
        Runner(shader, build_pipeline("")).run()
        raise
    if ready is not shader:
        shader.notes.extend([note for note in ready.notes if note not in shader.notes])
    return output


def dump(
    shader: Shader,
    path: str | os.PathLike[str],
    format: str | OutputFormat | None = None,
    options: object = None,
) -> None:
    """Write the shader to a file, completely or not at all. The suffix gives the default format."""
    require_shader(shader)
    write_file(path, dumps(shader, format or format_for_path(os.fspath(path)) or "nir", options))


def msl_binding_map(shader: Shader, options: MslOptions | None = None) -> dict[str, Any]:
    """Where `dumps(shader, "msl", options)` puts each resource, ready for `json.dumps`."""
    from nirpy.formats.msl import binding_map

    require_shader(shader)
    return binding_map(lowered(shader, find_format("msl")), options)


def lowered(shader: Shader, format: OutputFormat, options: object = None) -> Shader:
    """The shader itself if the format takes it as it is, or else a clone that it takes."""
    if shader.is_dump and format.name in ("spv", "msl"):
        shader = _after(shader, _RAISING)
    required = format.lowering(shader, options)
    return _after(shader, required) if required else shader


def _after(shader: Shader, pipeline: str) -> Shader:
    runner = Runner(clone_shader(shader), build_pipeline(pipeline))
    runner.run()
    runner.shader.notes.extend(runner.context.notes)
    return runner.shader
