"""What became of one input of `nirpy opt`, and the files that it is to be written to."""

from __future__ import annotations

import os

from nirpy.api.formats import is_spirv
from nirpy.api.reading import read_file
from nirpy.api.recognition import is_nir
from nirpy.errors import UsageError


class Outcome:
    """The outputs of the shaders that succeeded, and the worst exit status."""

    def __init__(self) -> None:
        self.status = 0
        self.format = self.suffix = ""
        self.same_format = False
        self.shaders = 1
        self.is_log = False  # the input holds several shaders
        self.outputs: dict[int, str | bytes] = {}  # by the shader's place in the input
        self.instructions_before = self.instructions_after = self.bytes_before = 0
        self.verified = self.unverified = 0
        self.proofs: list[str] = []  # the verdict on each shader

    @property
    def is_unproved(self) -> bool:
        return any([verdict != "proved" for verdict in self.proofs])

    def require_replaceable(self, path: str) -> None:
        """`path` is the input. It may give way only to its own format, with nothing left out."""
        if loss := self._loss(read_file(path)):
            raise UsageError(f"{path} {loss}, and is not overwritten: give -o another name")

    def _loss(self, data: bytes) -> str:
        if self.same_format:
            return ""
        if self.is_log:
            return "is a log of several shaders"
        text = data.decode("utf-8-sig", "replace")
        if self.format != "nir" or is_spirv(data) or not is_nir(text):
            return "would be replaced by another format"
        from nirpy.formats.text import has_other_text

        return "holds comments or other text beside the shader" if has_other_text(text) else ""

    def files(self, path: str) -> list[tuple[str, str | bytes]]:
        """NIR text holds any number of shaders. Other formats take a file for each."""
        if self.format == "nir" and self.outputs:
            return [(path, "\n".join(map(str, self.outputs.values())))]
        return [(numbered(path, at, self.shaders), output) for at, output in self.outputs.items()]


def numbered(path: str, index: int, count: int) -> str:
    """`out.spv`, or `out.1.spv` for one of several shaders from a log."""
    stem, suffix = os.path.splitext(path)
    return path if count == 1 or path in ("-", os.devnull) else f"{stem}.{index}{suffix}"
