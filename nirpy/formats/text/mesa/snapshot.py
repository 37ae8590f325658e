"""One dump of a log, with its place and the pass that led to it."""

from __future__ import annotations

from typing import final

from nirpy.errors import InputError
from nirpy.ir.shader import Shader


@final
class Snapshot:
    """`identity` is the same for all the dumps of one shader."""

    def __init__(self, file: str, line: int, pass_name: str, identity: str) -> None:
        self.file = file
        self.line = line
        self.pass_name = pass_name
        self.identity = identity
        self.is_mismatch = False  # its error is that the types given for it do not fit
        self.shader: Shader | InputError = InputError("it has not been read")
