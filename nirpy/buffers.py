"""Wherever nirpy takes bytes, any buffer object will do, such as a NumPy array."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from nirpy.errors import UsageError

if TYPE_CHECKING:
    from typing_extensions import Buffer as _Buffer

Buffer: TypeAlias = "_Buffer"


def is_buffer(data: object) -> bool:
    try:
        with memoryview(data) as view:  # type: ignore[arg-type]
            return view.format != "O"  # the bytes of an array of objects are addresses
    except (TypeError, ValueError):
        return False


def bytes_of(data: Buffer, what: str) -> bytes:
    """The bytes of the elements, row by row. `what` names the argument in an error."""
    if not is_buffer(data):
        raise UsageError(f"{what} must be bytes or an array of numbers, not {type(data).__name__}")
    return data if isinstance(data, bytes) else memoryview(data).tobytes()
