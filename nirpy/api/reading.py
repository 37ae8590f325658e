"""Read shaders in any format, told from the content."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from nirpy.buffers import Buffer, bytes_of, is_buffer
from nirpy.errors import InputError, LimitError, UsageError
from nirpy.ir import INTRINSICS, Intrinsic, IntrinsicOp, Shader, clone_shader
from nirpy.ir.overrides import GivenValues, Overrides
from nirpy.limits import MAX_INPUT_BYTES
from nirpy.manager.collector import PAUSE

_SPIRV_MAGIC = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
# A comment in WGSL may speak of NIR.
_NIR = (
    r"(?P<comment>//.*)|shader:\s+MESA_SHADER_|\bdecl_(?:function|var)\s+[\w@#\"]"
    r"|(?m:^[> \t]{0,80}impl \S.*\{)"
)
_WGSL_WORD = r"\b(?:fn|var|struct|const|const_assert|alias|override|enable|requires|diagnostic)\b"
_OTHER_LANGUAGES = {
    r"OpCapability\s": "SPIR-V assembly: assemble it with spirv-as",
    r"#version\s+\d": "GLSL: compile it to SPIR-V with glslang",
    r"\[numthreads\(|:\s*SV_\w|\bcbuffer\s+\w": "HLSL: compile it to SPIR-V with DXC or glslang",
    r"<metal_stdlib>": "Metal, which nirpy writes but does not read",
    r"\b_{0,2}kernel\s+void\b": "OpenCL C: compile it to SPIR-V with clang and llvm-spirv",
}


def load(
    path: str | os.PathLike[str],
    *,
    bounds_checks: bool = True,
    intrinsics: Iterable[IntrinsicOp] = (),
    overrides: GivenValues | None = None,
) -> Shader:
    """Read the one shader in a file of SPIR-V, NIR text or WGSL.

    `bounds_checks` applies to WGSL. `intrinsics` are rows for names that NIR text may use.
    `overrides` fixes WGSL overrides and specialization constants, by name or id.
    """
    with PAUSE:
        return _only(
            load_all(path, bounds_checks=bounds_checks, intrinsics=intrinsics, overrides=overrides),
            "load_all",
        )


def loads(
    data: str | Buffer,
    *,
    name: str = "",
    bounds_checks: bool = True,
    intrinsics: Iterable[IntrinsicOp] = (),
    overrides: GivenValues | None = None,
) -> Shader:
    """Like `load`, from a file's content. `name` stands for the file in messages."""
    with PAUSE:
        shaders = loads_all(
            data, name=name, bounds_checks=bounds_checks, intrinsics=intrinsics, overrides=overrides
        )
        return _only(shaders, "loads_all")


def load_all(
    path: str | os.PathLike[str],
    *,
    bounds_checks: bool = True,
    intrinsics: Iterable[IntrinsicOp] = (),
    overrides: GivenValues | None = None,
) -> list[Shader]:
    """Read every shader in a file, such as a Mesa log."""
    data, name = read_file(path), os.fspath(path)
    return loads_all(
        data, name=name, bounds_checks=bounds_checks, intrinsics=intrinsics, overrides=overrides
    )


def loads_all(
    data: str | Buffer,
    *,
    name: str = "",
    bounds_checks: bool = True,
    intrinsics: Iterable[IntrinsicOp] = (),
    overrides: GivenValues | None = None,
) -> list[Shader]:
    """Like `load_all`, from a file's content."""
    shaders = []
    for found in read_each(data, name, bounds_checks, intrinsics, Overrides(overrides)):
        if isinstance(found, InputError):
            raise found
        shaders.append(found)
    return shaders


def read_each(
    data: str | Buffer,
    name: str,
    bounds_checks: bool,
    intrinsics: Iterable[IntrinsicOp],
    overrides: Overrides,
) -> list[Shader | InputError]:
    """Each shader, or in its place the reason why it cannot be read, which starts with `name`."""
    if not isinstance(data, str) and not is_buffer(data):
        raise UsageError(f"expected str or bytes, not {type(data).__name__}: `load` takes a path")
    content = data if isinstance(data, str) else bytes_of(data, "data")
    rows = {op.name: op for op in intrinsics}
    with PAUSE:
        try:
            found = _read(content, name, bounds_checks, rows, overrides)
        except RecursionError:
            found = [LimitError("the input nests deeper than Python's recursion limit")]
        except InputError as error:
            found = [error]
    for item in found:
        if isinstance(item, InputError) and name and not str(item).startswith(f"{name}:"):
            item.args = (f"{name}: {item}",)
    return found


def _read(
    data: str | bytes,
    name: str,
    bounds_checks: bool,
    rows: dict[str, IntrinsicOp],
    overrides: Overrides,
) -> list[Shader | InputError]:
    if len(data) > MAX_INPUT_BYTES:
        raise LimitError(f"the input is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB")
    if isinstance(data, bytes) and is_spirv(data):
        from nirpy.formats.spirv import read_spirv

        return [_overridden(read_spirv(data), overrides)]
    text = data.removeprefix("\ufeff") if isinstance(data, str) else _decode(data)
    if _is_nir(text):
        found = _read_nir(text, rows)
        return [_overridden(s, overrides) if isinstance(s, Shader) else s for s in found]
    return [_read_wgsl(text, name, bounds_checks, overrides)]


def _overridden(shader: Shader, overrides: Overrides) -> Shader:
    if overrides.given:
        from nirpy.ir.freezing import apply_overrides

        apply_overrides(shader, overrides)
    return shader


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


def _is_nir(text: str) -> bool:
    return any(not found["comment"] for found in re.finditer(_NIR, text))


def require_shader(shader: object) -> None:
    if not isinstance(shader, Shader):
        raise UsageError(f"expected a Shader, as `load` returns, not {type(shader).__name__}")


def _only(shaders: list[Shader], instead: str) -> Shader:
    if len(shaders) != 1:
        raise InputError(f"the input holds {len(shaders)} shaders: read it with {instead}")
    return shaders[0]


def is_spirv(data: bytes) -> bool:
    return data[:4] in _SPIRV_MAGIC


def read_file(path: str | os.PathLike[str]) -> bytes:
    """A file's bytes, but no more of them than it takes to see that there are too many."""
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"expected a path, not {type(path).__name__}: `loads` takes the content")
    if isinstance(path, str) and path.count("\n") > 1:
        raise UsageError("expected a path, not text of several lines: `loads` takes the content")
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            return file.read(size if 0 < size <= MAX_INPUT_BYTES else MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {os.fspath(path)}: {error.strerror}") from error


def foreign_intrinsics(shader: Shader) -> list[Intrinsic]:
    """The instructions whose op is not in nirpy's own table."""
    return [
        instr
        for function in shader.functions
        for instr in function.instructions()
        if isinstance(instr, Intrinsic) and instr.op.name not in INTRINSICS
    ]


def _decode(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"the input is not SPIR-V, and not UTF-8 text: byte {error.start}, on line {line}, "
            f"is {error.object[error.start]:#04x}"
        ) from None


def _read_wgsl(text: str, name: str, bounds_checks: bool, overrides: Overrides) -> Shader:
    if not text or text.isspace():
        raise InputError("the input is empty")
    from nirpy.formats.wgsl import read_wgsl

    try:
        return read_wgsl(text, bounds_checks, name, overrides)
    except InputError as error:
        for mark, advice in _OTHER_LANGUAGES.items():
            if re.search(mark, text):
                raise InputError(f"the input looks like {advice}") from None
        if not re.search(_WGSL_WORD, text):
            raise InputError(
                f"the input is not SPIR-V, NIR text or WGSL; as WGSL, {error}"
            ) from None
        raise


def _read_nir(text: str, rows: dict[str, IntrinsicOp]) -> list[Shader | InputError]:
    """Intrinsics that the reader does not know get the caller's rows, or a plug-in's."""
    from nirpy.formats import text as nir

    shaders = nir.read_each(text)
    foreign = [i for s in shaders if isinstance(s, Shader) for i in foreign_intrinsics(s)]
    missing = {instr.op.name for instr in foreign if not instr.op.name.startswith("spv.")}
    if missing := missing - rows.keys():
        from nirpy.api import plugins

        for name in missing.intersection(plugins.names(plugins.INTRINSICS)):
            if row := plugins.load(plugins.INTRINSICS, name, IntrinsicOp):
                rows[name] = row
    for instr in foreign:
        instr.op = rows.get(instr.op.name, instr.op)
    return shaders
