"""Imports the modules of a compiled install from its two libraries, without a search.

A run imports some 250 modules, and finding and opening a file for each would take longer than
optimizing a small shader. Elsewhere there is no `_loader`, and importing this module fails.
"""

import _imp
import os
import sys
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    ExtensionFileLoader,
    ModuleSpec,
    SourceFileLoader,
)

import nirpy._loader as _loader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, ModuleType

_FOLDER = os.path.dirname(__file__) + os.sep
_LIBRARY = f"{_FOLDER}_compiled__mypyc{EXTENSION_SUFFIXES[0]}"


class _CompiledLoader(ExtensionFileLoader):
    def create_module(self, spec: ModuleSpec) -> "ModuleType":
        module: ModuleType = _loader.load(spec.name)
        return module

    def exec_module(self, module: "ModuleType") -> None:
        """mypyc runs a module as it creates it."""


class _FrozenLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> "CodeType":
        code: CodeType = _loader.load(self.name)
        # It was compiled elsewhere. Python does the same for a .pyc file that has moved.
        _imp._fix_co_filename(code, self.path)  # type: ignore[attr-defined]
        return code


class Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("nirpy."):
            return None
        try:
            file = _loader.source_file(name)
        except KeyError:
            return None
        origin = _FOLDER + file if file else _LIBRARY
        loader = (_FrozenLoader if file else _CompiledLoader)(name, origin)
        spec = ModuleSpec(name, loader, origin=origin)
        spec.has_location = True
        if file.endswith("__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(origin)]
        return spec


sys.meta_path.insert(0, Finder)
