"""Lets a package offer its modules' names without importing any before it is used."""

from collections.abc import Callable
from importlib import import_module


def lazily(package: str, homes: dict[str, str]) -> tuple[list[str], Callable[[str], object]]:
    """The package's `__all__` and `__getattr__`, given the names in each of its modules."""
    modules = {name: home for home, names in homes.items() for name in names.split()}

    def find(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        return getattr(import_module(modules[name], package), name)

    return sorted(modules), find
