"""Read shaders in any format, told from the content."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from typing import BinaryIO, TypedDict, Unpack

from nirpy.api.dump_types import TypesFrom, known_types
from nirpy.api.formats import BUILTIN, InputFormat, Source, input_formats, refuse_by_start
from nirpy.api.recognition import ADVICE_SPAN
from nirpy.arguments import flag, wrong
from nirpy.buffers import Buffer, bytes_of, is_buffer
from nirpy.errors import InputError, LimitError, UsageError
from nirpy.ir import IntrinsicOp, Shader, clone_shader
from nirpy.ir.overrides import GivenValues, Overrides
from nirpy.limits import MAX_INPUT_BYTES
from nirpy.manager.collector import PAUSE

_TOO_LARGE = f"the input is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB"
Screen = Callable[[bytes], None]
"""Gets the start of a long input before the rest is read, and may raise InputError."""


class _Reading(TypedDict, total=False):
    bounds_checks: bool
    robust_access: bool
    intrinsics: Iterable[IntrinsicOp]
    overrides: GivenValues | None
    formats: Sequence[InputFormat]
    types_from: TypesFrom | None


def load(path: str | os.PathLike[str], **options: Unpack[_Reading]) -> Shader:
    """Read the one shader in a file of SPIR-V, NIR text or WGSL. `loads_all` has the options."""
    with PAUSE:
        return _only(load_all(path, **options), "load_all")


def loads(data: str | Buffer, *, name: str = "", **options: Unpack[_Reading]) -> Shader:
    """Like `load`, from a file's content."""
    with PAUSE:
        return _only(loads_all(data, name=name, **options), "loads_all")


def load_all(path: str | os.PathLike[str], **options: Unpack[_Reading]) -> list[Shader]:
    """Read every shader in a file, such as a Mesa log. `loads_all` has the options."""
    data = read_file(path, None if options.get("formats") else refuse_by_start)
    return loads_all(data, name=os.fspath(path), **options)


def loads_all(
    data: str | Buffer,
    *,
    name: str = "",
    bounds_checks: bool = True,
    robust_access: bool = False,
    intrinsics: Iterable[IntrinsicOp] = (),
    overrides: GivenValues | None = None,
    formats: Sequence[InputFormat] = (),
    types_from: TypesFrom | None = None,
) -> list[Shader]:
    """Like `load_all`, from a file's content. `name` stands for the file in messages.

    `bounds_checks` and `robust_access` apply to WGSL. `intrinsics` are rows for names that NIR text
    may use. `overrides` fixes WGSL overrides and specialization constants, by name or id. `formats`
    are readers of your own, which are asked first. `types_from` gives a Mesa dump its structs and
    bindings: it is the dump's module or NIR text, as a path, as content or as a Shader.
    """
    if not isinstance(data, str) and not is_buffer(data):
        raise UsageError(f"expected str or bytes, not {type(data).__name__}: `load` takes a path")
    content = data if isinstance(data, str) else bytes_of(data, "data")
    rows = [] if intrinsics == () else _rows(intrinsics)
    checks = flag(bounds_checks, "bounds_checks")
    is_robust = flag(robust_access, "robust_access")
    source = Source(content, name, checks, rows, Overrides(overrides), is_robust)
    if types_from is not None:
        is_text = isinstance(types_from, str) and "\n" in types_from
        label = "types_from"
        if isinstance(types_from, str | os.PathLike) and not is_text:
            label, types_from = os.fspath(types_from), read_file(types_from, refuse_by_start)
        assert not isinstance(types_from, os.PathLike)
        source.known_types = known_types(types_from, label, overrides)
    return all_read(read_each(source, formats))


def _rows(given: Iterable[IntrinsicOp]) -> list[IntrinsicOp]:
    rows = list(given) if isinstance(given, Iterable) else None
    if rows is None or not all(isinstance(row, IntrinsicOp) for row in rows):
        raise wrong("intrinsics", "a list of IntrinsicOp", given)
    return rows


def read_each(source: Source, own: Sequence[InputFormat] = ()) -> list[Shader | InputError]:
    """Each shader, or in its place the reason why it cannot be read, which starts with the name."""
    with PAUSE:
        try:
            found = _read(source, own)
        except RecursionError:
            found = [LimitError("the input nests deeper than Python's recursion limit")]
        except InputError as error:
            found = [error]
    name = source.name
    for item in found:
        if isinstance(item, InputError) and name and not str(item).startswith(f"{name}:"):
            item.args = (f"{name}: {item}",)
    return found


def all_read(found: list[Shader | InputError]) -> list[Shader]:
    for item in found:
        if isinstance(item, InputError):
            raise item
    return [item for item in found if isinstance(item, Shader)]


def _read(source: Source, own: Sequence[InputFormat]) -> list[Shader | InputError]:
    """The first format that recognizes the source, and can read it, is the right one."""
    if len(source.content) > MAX_INPUT_BYTES:
        raise LimitError(_TOO_LARGE)
    if len(source.content) > ADVICE_SPAN and isinstance(source.content, bytes) and not own:
        refuse_by_start(source.content[:ADVICE_SPAN])
    refusals: list[InputError] = []
    for format in input_formats(own):
        if refusals and format in BUILTIN:
            continue  # WGSL has no mark, and would claim what the others could not read
        if format.recognizes(source):
            try:
                read = format.read(source)
                break
            except InputError as error:
                refusals.append(error)
    else:
        raise refusals[-1]
    found: list[Shader | InputError] = [read] if isinstance(read, Shader) else list(read)
    if source.overrides.given:
        from nirpy.ir.freezing import apply_overrides

        for shader in found:
            # Mesa has fixed a dump's constants. The overrides then tell its module their values.
            if isinstance(shader, Shader) and not (shader.is_dump and source.known_types):
                apply_overrides(shader, source.overrides)
    return found


def specialize(
    shader: Shader, overrides: GivenValues | None = None, *, freeze: bool = False
) -> Shader:
    """A copy in which these constants are fixed, by name or id, with all that depends on them.

    `freeze` fixes all the other constants too, at their defaults.
    """
    from nirpy.ir.freezing import apply_overrides

    require_shader(shader)
    with PAUSE:
        variant = clone_shader(shader)
        apply_overrides(variant, Overrides(overrides), freeze)
    return variant


def require_shader(shader: object) -> None:
    if not isinstance(shader, Shader):
        raise UsageError(f"expected a Shader, as `load` returns, not {type(shader).__name__}")


def _only(shaders: list[Shader], instead: str) -> Shader:
    if len(shaders) != 1:
        raise InputError(f"the input holds {len(shaders)} shaders: read it with {instead}")
    return shaders[0]


def read_file(path: str | os.PathLike[str], screen: Screen | None = None) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"expected a path, not {type(path).__name__}: `loads` takes the content")
    if isinstance(path, str) and path.count("\n") > 1:
        raise UsageError("expected a path, not text of several lines: `loads` takes the content")
    try:
        with open(path, "rb") as file:
            return read_stream(file, os.fspath(path), screen, os.fstat(file.fileno()).st_size)
    except OSError as error:
        raise InputError(f"cannot read {os.fspath(path)}: {error.strerror}") from error


def read_stream(file: BinaryIO, name: str, screen: Screen | None, size: int = 0) -> bytes:
    """All its bytes, unless `screen` or the limit refuses them. `size` is 0 if it is unknown."""
    if 0 < size <= ADVICE_SPAN:
        return file.read(size)
    if size <= MAX_INPUT_BYTES:
        data = file.read(ADVICE_SPAN)
        if len(data) < ADVICE_SPAN:
            return data
        try:
            if screen is not None:
                screen(data)
        except InputError as error:
            error.args = (f"{name}: {error}",)
            raise
        data += file.read((size or MAX_INPUT_BYTES + 1) - len(data))
        if len(data) <= MAX_INPUT_BYTES:
            return data
    raise LimitError(f"{name}: {_TOO_LARGE}")
