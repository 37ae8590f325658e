"""What became of one input of `nirpy opt`, and the files that it is to be written to."""

from __future__ import annotations

import os


class Outcome:
    """The outputs of the shaders that succeeded, and the worst exit status."""

    def __init__(self) -> None:
        self.status = 0
        self.format = self.suffix = ""
        self.same_format = False
        self.shaders = 1
        self.outputs: dict[int, str | bytes] = {}  # by the shader's place in the input
        self.instructions_before = self.instructions_after = self.bytes_before = 0
        self.verified = self.unverified = 0

    def files(self, path: str) -> list[tuple[str, str | bytes]]:
        """NIR text holds any number of shaders. Other formats take a file for each."""
        if self.format == "nir" and self.outputs:
            return [(path, "\n".join(map(str, self.outputs.values())))]
        return [(numbered(path, at, self.shaders), output) for at, output in self.outputs.items()]


def numbered(path: str, index: int, count: int) -> str:
    """`out.spv`, or `out.1.spv` for one of several shaders from a log."""
    stem, suffix = os.path.splitext(path)
    return path if count == 1 or path in ("-", os.devnull) else f"{stem}.{index}{suffix}"
