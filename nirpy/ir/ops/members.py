"""The little of `enum` that the indices need. All of it would take a sixth of a small run.

Type checkers are shown the real classes.
"""

from typing import TYPE_CHECKING

__all__ = ["IntFlag", "StrEnum"]

if TYPE_CHECKING:
    from enum import IntFlag, StrEnum
else:

    class _Members(type):
        def __init__(cls, name, bases, body):
            cls._by_value = {}
            for key, value in body.items():
                if key.isupper():
                    setattr(cls, key, cls._add(key, value))

        def _add(cls, name, value):
            member = cls._by_value[value] = super().__call__(value)
            member.name, member.value = name, value
            return member

        def __call__(cls, value):
            return cls._by_value[value] if value in cls._by_value else cls._missing(value)

        def __getitem__(cls, name):
            return {member.name: member for member in cls}[name]

        def __iter__(cls):
            return iter([member for member in cls._by_value.values() if member.name])

    class _Member(metaclass=_Members):
        def __reduce_ex__(self, protocol):
            return type(self), (self.value,)

    class StrEnum(_Member, str):
        @classmethod
        def _missing(cls, value):
            raise ValueError(f"{value!r} is not a {cls.__name__}")

    class IntFlag(_Member, int):
        @classmethod
        def _missing(cls, value):
            return cls._add(None, value)

        def __contains__(self, flags):
            return flags.value & self.value == flags.value

        def __or__(self, other):
            return type(self)(self.value | int(other))

        def __and__(self, other):
            return type(self)(self.value & int(other))
