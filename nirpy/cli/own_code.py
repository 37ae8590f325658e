"""`--plugin FILE`: passes, intrinsics and formats from a Python file, with no packaging."""

from __future__ import annotations

import os
import sys
from typing import TypeVar

from nirpy.api.registry import builtin_pass
from nirpy.errors import UsageError
from nirpy.manager.protocol import Pass

_T = TypeVar("_T")


def defined_in(files: list[str], kind: type[_T]) -> list[_T]:
    """The objects of one kind among the globals of the files, each of which runs once."""
    found = [value for path in files for value in _globals(path) if isinstance(value, kind)]
    # A file may hold a built-in pass, to wrap it in one of the same name.
    return [v for v in found if not (isinstance(v, Pass) and v is builtin_pass(v.name))]


def _globals(path: str) -> list[object]:
    from importlib.util import module_from_spec, spec_from_file_location

    name = f"nirpy plug-in {os.path.abspath(path)}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, path)
        if spec is None or spec.loader is None:
            raise UsageError(f"plug-in {path} is not a .py file")
        sys.modules[name] = module_from_spec(spec)
        sys.path.append(os.path.dirname(os.path.abspath(path)))  # for the modules beside it
        try:
            spec.loader.exec_module(sys.modules[name])
        except Exception as error:
            del sys.modules[name]
            problem = f"{type(error).__name__}: {error}"
            raise UsageError(
                f"plug-in {path} failed to load{_line_in(path, error)}: {problem}"
            ) from error
    return list(vars(sys.modules[name]).values())


def _line_in(path: str, error: Exception) -> str:
    from traceback import extract_tb

    frames = extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == os.path.abspath(path)]
    return f" at line {lines[-1]}" if lines else ""
