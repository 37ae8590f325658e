"""Write shaders. A format that needs lowering first gets a lowered clone."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, overload

from nirpy.api.files import write_file
from nirpy.api.reading import require_shader
from nirpy.api.registry import build_pipeline
from nirpy.api.spirv_options import SpirvOptions
from nirpy.errors import LimitError, NirpyError, UsageError
from nirpy.ir import Shader, clone_shader
from nirpy.manager.collector import begin_pause, end_pause
from nirpy.manager.runner import Runner

if TYPE_CHECKING:
    from nirpy.formats.msl import MslOptions


class OutputFormat:
    """A way to write shaders.

    `write` takes the shader and the `options` given to `dumps`. `required_passes` gives the
    pipeline that must run on the shader first, or "".
    """

    def __init__(
        self,
        name: str,
        suffix: str,
        write: Callable[[Shader, Any], str | bytes],
        required_passes: Callable[[Shader], str] | None = None,
    ) -> None:
        self.name = name
        self.suffix = suffix
        self.write = write
        self.required_passes = required_passes

    def _lowering(self, shader: Shader, options: object) -> str:
        return self.required_passes(shader) if self.required_passes else ""


class _SpirvFormat(OutputFormat):
    """What SPIR-V needs lowered depends on the environment that it is written for."""

    def _lowering(self, shader: Shader, options: object) -> str:
        return _spirv_passes(shader, isinstance(options, SpirvOptions) and options.has_demote)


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
    return binding_map(lowered(shader, _BUILTIN["msl"]), options)


def lowered(shader: Shader, format: OutputFormat, options: object = None) -> Shader:
    """The shader itself if the format takes it as it is, or else a clone that it takes."""
    required = format._lowering(shader, options)
    if not required:
        return shader
    runner = Runner(clone_shader(shader), build_pipeline(required))
    runner.run()
    runner.shader.notes.extend(runner.context.notes)
    return runner.shader


def find_format(format: str | OutputFormat) -> OutputFormat:
    if isinstance(format, OutputFormat):
        return format
    if format in _BUILTIN:
        return _BUILTIN[format]
    from nirpy.api import plugins

    found = plugins.load(plugins.FORMATS, format, OutputFormat)
    if found is None:
        known = ", ".join([*_BUILTIN, *plugins.names(plugins.FORMATS)])
        raise UsageError(f"there is no output format '{format}': choose from {known}")
    return found


def format_for_path(path: str) -> str | None:
    """The name of the format that a file's suffix stands for, if any."""
    suffix = os.path.splitext(path)[1].lower()
    for format in _BUILTIN.values():
        if suffix == format.suffix:
            return format.name
    if not suffix:
        return None
    from nirpy.api import plugins

    offered = plugins.names(plugins.FORMATS)
    found = next((name for name in offered if find_format(name).suffix == suffix), None)
    if found is None and suffix == ".wgsl":
        raise UsageError(f"nirpy does not write WGSL: give {path} another suffix")
    return found


def _write_text(shader: Shader, options: object) -> str:
    from nirpy.formats.text import write_text

    return write_text(shader)


def _write_spirv(shader: Shader, options: object) -> bytes:
    from nirpy.formats.spirv import write_spirv

    module = write_spirv(shader)
    if isinstance(options, SpirvOptions):
        options.check_version(module)
    return module


def _spirv_passes(shader: Shader, has_demote: bool = False) -> str:
    from nirpy.formats.spirv import required_passes

    return required_passes(shader, has_demote)


def _write_msl(shader: Shader, options: Any) -> str:
    from nirpy.formats.msl import write_msl

    return write_msl(shader, options)


def _msl_passes(shader: Shader) -> str:
    from nirpy.formats.msl import required_passes

    return required_passes(shader)


_BUILTIN = {
    "nir": OutputFormat("nir", ".nir", _write_text),
    "spv": _SpirvFormat("spv", ".spv", _write_spirv, _spirv_passes),
    "msl": OutputFormat("msl", ".metal", _write_msl, _msl_passes),
}
