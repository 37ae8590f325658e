"""Everything that a run takes from outside the program."""

from __future__ import annotations

from typing import final

from nirpy.errors import UnsupportedError
from nirpy.interp import interface
from nirpy.interp.addresses import AddressSpace
from nirpy.interp.lanes import Lanes
from nirpy.interp.memory import Contents
from nirpy.ir.types import Type


@final
class Launch:
    """The grid of invocations. Each field but `dimensions` has three numbers."""

    def __init__(self, local_size: Lanes = (1, 1, 1), groups: Lanes = (1, 1, 1)) -> None:
        self.local_size = local_size
        self.groups = groups
        self.global_size = tuple([size * count for size, count in zip(local_size, groups)])
        self.global_offset: Lanes = (0, 0, 0)
        self.dimensions = 3


class Inputs:
    """Inputs that the user gave, by the names of `interface`. The rest is undefined."""

    is_generated = False

    def __init__(self) -> None:
        self.memory: dict[str, Contents] = {}
        self.aliases: dict[str, str] = {}  # names bound to the memory of another
        self.specialization: dict[int, int] = {}
        self.addresses = AddressSpace()
        self.image_sizes: dict[str, Lanes] = {}

    def memory_of(self, key: str) -> str:
        """The name of the memory that is bound to `key`."""
        if not self.aliases:
            return key
        return self.aliases.get(key) or self.aliases.get(interface.every_element_key(key), key)

    def contents(self, key: str, type: Type | None) -> Contents:
        """The memory named `key`, which the program sees as `type`."""
        return self.memory.get(key) or Contents(type, 0)

    def unknown(self, name: str, digest: int, type: Type) -> Lanes:
        """The result, a vector or handle, of an operation that has no model here."""
        raise UnsupportedError(f"the interpreter cannot run {name}")
