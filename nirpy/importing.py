"""Imports the modules of a compiled install from its library, without a search.

A run imports over 200 modules, and finding and opening a file for each would take longer than
optimizing a small shader. Where there is no such library, importing this module fails.
"""

import _imp
import os
import sys
from _frozen_importlib import ModuleSpec  # importlib.machinery has the same, but is slow to import
from _frozen_importlib_external import ExtensionFileLoader, SourceFileLoader

from nirpy._compiled__mypyc import (
    code,
    create,
    execute,
    import_directly,
    source_file,
    use_huge_pages,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, ModuleType
else:
    CodeType, ModuleType = object, type(sys)

_FOLDER = os.path.dirname(__file__) + os.sep
_LIBRARY = sys.modules["nirpy._compiled__mypyc"].__file__ or ""


class _CompiledLoader(ExtensionFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return create(self.name)

    def exec_module(self, module: ModuleType) -> None:
        execute(self.name)


class _FrozenLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return _code(self.name, self.path)


def _code(name: str, path: str) -> CodeType:
    found = code(name)
    # It was compiled elsewhere. Python does the same for a .pyc file that has moved.
    _imp._fix_co_filename(found, path)  # type: ignore[attr-defined]
    return found


class Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        file = source_file(name)
        if file is None:
            return None
        origin = _FOLDER + file if file else _LIBRARY
        loader = (_FrozenLoader if file else _CompiledLoader)(name, origin)
        spec = ModuleSpec(name, loader, origin=origin)
        spec.has_location = True
        if file.endswith("__init__.py"):
            spec.submodule_search_locations = [origin.rpartition(os.sep)[0]]
        return spec


def _start(name: str) -> ModuleType | None:
    """What importlib would do with `Finder`, for a lone thread. Only a package gets a spec."""
    file = source_file(name)
    if file is None:
        return None
    parent, _, child = name.rpartition(".")
    if parent not in sys.modules:
        __import__(parent, None, None, ("__name__",), 0)
        if name in sys.modules:
            return sys.modules[name]
    module = sys.modules[name] = ModuleType(name) if file else create(name)
    module.__package__, module.__file__ = parent, _FOLDER + file if file else _LIBRARY
    try:
        if not file:
            execute(name)
        else:
            if file.endswith("__init__.py") and (spec := Finder.find_spec(name)):
                module.__spec__, module.__loader__, module.__package__ = spec, spec.loader, name
                module.__path__ = spec.submodule_search_locations or []
            exec(_code(name, module.__file__), module.__dict__)
    except BaseException:
        del sys.modules[name]
        raise
    setattr(sys.modules[parent], child, module)
    return module


def take_over_process() -> None:
    """For nirpy's own commands. `native/imports.c` and `native/arenas.c` say what this gains."""
    use_huge_pages()
    # A profile of imports lists only those that take the usual way.
    if "importtime" not in sys._xoptions and "PYTHONPROFILEIMPORTTIME" not in os.environ:
        import_directly(_start)


sys.meta_path.insert(0, Finder)
