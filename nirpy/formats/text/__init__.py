"""NIR as text: nirpy's own, which loses nothing, and the dumps that Mesa prints."""

from nirpy.formats.text.mesa.known_types import KnownTypes
from nirpy.formats.text.mesa.snapshot import Snapshot
from nirpy.formats.text.namer import Namer
from nirpy.formats.text.printer import print_lines, write_text
from nirpy.formats.text.reader import (
    is_mesa_text,
    read_each,
    read_known_types,
    read_logs,
    read_text,
)
from nirpy.formats.text.surroundings import has_other_text
from nirpy.formats.text.tokens import FORMAT_VERSION

__all__ = [
    "FORMAT_VERSION",
    "KnownTypes",
    "Namer",
    "Snapshot",
    "has_other_text",
    "is_mesa_text",
    "print_lines",
    "read_each",
    "read_known_types",
    "read_logs",
    "read_text",
    "write_text",
]
