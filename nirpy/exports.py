"""Lets a package offer its modules' names without importing any before it is used."""

from collections.abc import Callable
from typing import Any


def module_named(name: str) -> Any:
    """`importlib.import_module`, without the time that importing `importlib` takes."""
    return __import__(name, None, None, ("__name__",), 0)


def lazily(package: str, homes: dict[str, str]) -> tuple[list[str], Callable[[str], object]]:
    """The package's `__all__` and `__getattr__`, given the names in each of its modules."""
    modules = {name: home for home, names in homes.items() for name in names.split()}

    def find(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        home = modules[name]
        return getattr(module_named(package + home if home[0] == "." else home), name)

    return sorted(modules), find
