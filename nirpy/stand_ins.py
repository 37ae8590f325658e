"""What a compiled install imports in place of `typing`, which takes a tenth of a small run.

Sources import `typing` as usual, and `build_steps/imports.py` sends them here. These names mean
nothing at run time, except to a program that inspects annotations. It gets the real ones if it
imports `typing` before it uses nirpy, and else sees `object` for a hint such as `Literal["a"]`.
"""

import sys

__all__ = [
    "TYPE_CHECKING",
    "Any",
    "BinaryIO",
    "Final",
    "Generic",
    "Literal",
    "Never",
    "NoReturn",
    "Protocol",
    "TextIO",
    "TypeAlias",
    "TypeVar",
    "TypedDict",
    "Unpack",
    "cast",
    "final",
    "overload",
]

TYPE_CHECKING = False
if TYPE_CHECKING or "typing" in sys.modules:
    from typing import (
        Any,
        BinaryIO,
        Final,
        Generic,
        Literal,
        Never,
        NoReturn,
        Protocol,
        TextIO,
        TypeAlias,
        TypedDict,
        TypeVar,
        Unpack,
        cast,
        final,
        overload,
    )
else:

    class _Hint:
        def __class_getitem__(cls, parameters):
            return object

        def __init_subclass__(cls, **options):
            pass

    class Generic:
        __slots__ = ()

        def __class_getitem__(cls, parameters):
            return cls

    Any = BinaryIO = Final = Literal = Never = NoReturn = _Hint
    Protocol = TextIO = TypeAlias = TypedDict = Unpack = _Hint

    def TypeVar(name, *constraints, **options):
        return _Hint

    def cast(hint, value):
        return value

    def final(definition):
        return definition

    overload = final
