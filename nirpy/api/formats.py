"""The table of formats, and what a reader or a writer of your own must provide to join it.

A format's code is imported on first use, so each row points at a small function here.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from nirpy.api.recognition import (
    ADVICE_SPAN,
    cannot_start_wgsl,
    decode,
    is_nir,
    may_be_nir,
    may_be_wgsl,
    not_utf8,
    other_language,
    refuse_if_binary,
)
from nirpy.api.spirv_options import SpirvOptions
from nirpy.arguments import wrong
from nirpy.errors import InputError, UsageError
from nirpy.ir import INTRINSICS, Intrinsic, IntrinsicOp, Shader
from nirpy.ir.overrides import Overrides
from nirpy.ir.types import OPAQUE, Type

if TYPE_CHECKING:
    from nirpy.formats.text import KnownTypes

_SPIRV_MAGIC = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
# Other names that people give to the files of a format, and those of formats that are only read.
_OTHER_SUFFIXES = {".spirv": "spv", ".msl": "msl"}
_NOT_WRITTEN = {".wgsl": "WGSL", ".spvasm": "SPIR-V assembly"}


class Source:
    """One input, as a reader gets it, with the options that were given to `load`."""

    def __init__(
        self,
        content: str | bytes,
        name: str,
        bounds_checks: bool,
        intrinsics: Iterable[IntrinsicOp],
        overrides: Overrides,
        robust_access: bool = False,
        known_types: KnownTypes | None = None,
    ) -> None:
        self.content = content
        self.name = name
        self.bounds_checks = bounds_checks
        self.robust_access = robust_access
        self.intrinsics = intrinsics
        self.overrides = overrides  # those that are left to apply to what the reader returns
        self.known_types = known_types  # for Mesa's dumps
        self._text: str | None = None

    @property
    def data(self) -> bytes:
        return self.content.encode() if isinstance(self.content, str) else self.content

    @property
    def text(self) -> str:
        """Without a byte order mark. It is empty if the content is not UTF-8."""
        if self._text is None:
            try:
                self._text = decode(self.content)
            except InputError:
                self._text = ""
        return self._text


class InputFormat:
    """A way to read shaders.

    `recognizes` tells from a Source whether it is in this format. `read` then gives its shader or
    a list of them, or raises InputError. Folders are searched for files that end in `suffix`.
    """

    def __init__(
        self,
        name: str,
        suffix: str,
        recognizes: Callable[[Source], bool],
        read: Callable[[Source], Shader | Sequence[Shader | InputError]],
    ) -> None:
        self.name = name
        self.suffix = suffix
        self.recognizes = recognizes
        self.read = read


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

    def lowering(self, shader: Shader, options: object) -> str:
        return self.required_passes(shader) if self.required_passes else ""


class _SpirvFormat(OutputFormat):
    """What SPIR-V needs lowered depends on the environment that it is written for."""

    def lowering(self, shader: Shader, options: object) -> str:
        from nirpy.formats.spirv import required_passes

        return required_passes(shader, isinstance(options, SpirvOptions) and options.has_demote)


def input_formats(own: Sequence[InputFormat] = ()) -> Iterator[InputFormat]:
    """In the order in which they are asked. Installed ones are slow to find, so come last."""
    yield from own
    for format in BUILTIN:
        if isinstance(format, InputFormat):
            yield format
    from nirpy.api import plugins

    for name in plugins.names(plugins.READERS):
        if found := plugins.load(plugins.READERS, name, InputFormat):
            yield found


def is_spirv(data: str | bytes) -> bool:
    return isinstance(data, bytes) and data[:4] in _SPIRV_MAGIC


def not_spirv(data: bytes) -> InputError:
    """The error for an input that had to be SPIR-V, which says what it is if that can be told."""
    if not data:
        return InputError("the input is empty")
    return other_language(data[:ADVICE_SPAN].decode(errors="replace")) or InputError(
        "the input is not SPIR-V, whose magic number is 0x07230203"
    )


def refuse_by_start(head: bytes) -> None:
    """Raise if no reader can take an input that starts so, unless it is one of the caller's own."""
    try:
        if is_spirv(head):
            from nirpy.formats.spirv import check_header

            check_header(head)
        else:
            refuse_if_binary(head)
    except InputError:
        from nirpy.api import plugins

        if not plugins.names(plugins.READERS):
            raise


def default_output(data: bytes) -> str:
    """Where nothing names a format, SPIR-V stays SPIR-V and all else becomes NIR text."""
    return "spv" if is_spirv(data) else "nir"


def find_format(format: str | OutputFormat) -> OutputFormat:
    if isinstance(format, OutputFormat):
        return format
    if format in _WRITERS:
        return _WRITERS[format]
    from nirpy.api import plugins

    found = plugins.load(plugins.FORMATS, format, OutputFormat)
    if found is None:
        known = ", ".join([*_WRITERS, *plugins.names(plugins.FORMATS)])
        raise UsageError(f"there is no output format '{format}': choose from {known}")
    return found


def format_for_path(path: str) -> str | None:
    """The name of the format that a file's suffix stands for, if any."""
    suffix = os.path.splitext(path)[1].lower()
    for format in _WRITERS.values():
        if suffix == format.suffix:
            return format.name
    if not suffix or suffix in _OTHER_SUFFIXES:
        return _OTHER_SUFFIXES.get(suffix)
    from nirpy.api import plugins

    offered = plugins.names(plugins.FORMATS)
    found = next((name for name in offered if find_format(name).suffix == suffix), None)
    if found is None and suffix in _NOT_WRITTEN:
        raise UsageError(f"nirpy does not write {_NOT_WRITTEN[suffix]}: give {path} another suffix")
    return found


def foreign_intrinsics(shader: Shader) -> list[Intrinsic]:
    """The instructions whose op is not in nirpy's own table."""
    return [
        instr
        for function in shader.functions
        for instr in function.actions()
        if isinstance(instr, Intrinsic) and instr.op.name not in INTRINSICS
    ]


def _read_spirv(source: Source) -> Shader:
    from nirpy.formats.spirv import read_spirv

    return read_spirv(source.data)


def _lift_spirv_names(shader: Shader, types: list[Type]) -> None:
    """Version 1 has SPIR-V's names for much that the IR has its own for, as may text by hand."""
    opaque = [type for type in types if type.kind == OPAQUE]
    carried = [instr for instr in foreign_intrinsics(shader) if instr.op.is_carried]
    if opaque or carried or shader.declarations:
        from nirpy.formats.spirv import lift_names

        lift_names(shader, opaque, carried)


def _read_nir(source: Source) -> list[Shader | InputError]:
    from nirpy.formats import text as nir

    shaders = nir.read_each(source.text, _lift_spirv_names, source.known_types)
    give_rows(shaders, source.intrinsics)
    return shaders


def give_rows(shaders: list[Shader | InputError], own: Iterable[IntrinsicOp] = ()) -> None:
    """Intrinsics that the text reader does not know get the caller's rows, or a plug-in's."""
    rows = {op.name: op for op in own}
    foreign = [i for s in shaders if isinstance(s, Shader) for i in foreign_intrinsics(s)]
    missing = {instr.op.name for instr in foreign if not instr.op.is_carried}
    if missing := missing - rows.keys():
        from nirpy.api import plugins

        for name in missing.intersection(plugins.names(plugins.INTRINSICS)):
            if row := plugins.load(plugins.INTRINSICS, name, IntrinsicOp):
                rows[name] = row
    for instr in foreign:
        instr.op = rows.get(instr.op.name, instr.op)


def _read_wgsl(source: Source) -> Shader:
    start = source.content[:2]
    if "\0" in start if isinstance(start, str) else 0 in start:
        raise not_utf8(source.data, source.data.index(0))
    text = source.text or decode(source.content)
    if not text or text.isspace():
        raise InputError("the input is empty")
    if len(text) > ADVICE_SPAN and cannot_start_wgsl(text):
        text = text[:ADVICE_SPAN]  # enough to find the error in
    from nirpy.formats.wgsl import read_wgsl

    try:
        shader = read_wgsl(
            text, source.bounds_checks, source.name, source.overrides, source.robust_access
        )
    except InputError as error:
        if mistaken := other_language(text):
            raise mistaken from None
        if not may_be_wgsl(text):
            raise InputError(
                f"the input is not SPIR-V, NIR text or WGSL; as WGSL, {error}"
            ) from None
        raise
    source.overrides = Overrides(None)  # the reader has applied them
    return shader


def _write_text(shader: Shader, options: object) -> str:
    from nirpy.formats.text import write_text

    return write_text(shader)


def _write_spirv(shader: Shader, options: object) -> bytes:
    from nirpy.formats.spirv import write_spirv

    if not isinstance(options, SpirvOptions | None):
        raise wrong("the options for SPIR-V", "a SpirvOptions", options)
    module = write_spirv(shader)
    if isinstance(options, SpirvOptions):
        options.check_version(module)
    return module


def _write_msl(shader: Shader, options: Any) -> str:
    from nirpy.formats.msl import write_msl

    return write_msl(shader, options)


def _msl_passes(shader: Shader) -> str:
    from nirpy.formats.msl import required_passes

    return required_passes(shader)


BUILTIN = (
    InputFormat("spv", ".spv", lambda source: is_spirv(source.content), _read_spirv),
    InputFormat("nir", ".nir", lambda s: may_be_nir(s.content) and is_nir(s.text), _read_nir),
    InputFormat("wgsl", ".wgsl", lambda source: True, _read_wgsl),
    OutputFormat("nir", ".nir", _write_text),
    _SpirvFormat("spv", ".spv", _write_spirv),
    OutputFormat("msl", ".metal", _write_msl, _msl_passes),
)
_WRITERS = {format.name: format for format in BUILTIN if isinstance(format, OutputFormat)}
