"""The constant indices of intrinsics, such as `atomic_op=iadd`, and how they are read."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeVar, final

from nirpy.errors import ValidationError

if TYPE_CHECKING:
    from nirpy.ir.instructions import Intrinsic

T = TypeVar("T")


@final
class Index(Generic[T]):
    """`Intrinsic.indices` holds each value as the text spells it, and `of` gives it its type.

    `parse` raises ValueError or KeyError for what is not `expected`. An index without a `default`
    must be given, unless the op's row implies it.
    """

    def __init__(
        self, name: str, parse: Callable[[str], T], expected: str, default: T | None = None
    ) -> None:
        self.name = name
        self.parse = parse
        self.expected = expected
        self.default = default
        self.words: dict[str, T] = {}  # those parsed so far

    def of(self, instr: Intrinsic) -> T:
        spelled = instr.indices.get(self.name)
        if spelled is None:
            spelled = instr.op.implied.get(self.name)
        if spelled is None:
            if self.default is None:
                raise ValidationError(f"{instr.op.name} needs the index {self.name}", instr)
            return self.default
        if isinstance(spelled, str) and spelled in self.words:
            return self.words[spelled]
        try:
            value = self.parse(str(spelled))
        except (KeyError, ValueError):
            rule = f"{self.name} must be {self.expected}, not `{str(spelled)[:60]}`"
            raise ValidationError(rule, instr) from None
        if isinstance(spelled, str):
            self.words[spelled] = value
        return value
