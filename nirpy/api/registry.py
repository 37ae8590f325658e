"""Find passes by name: the caller's own, then presets, built-in passes and plug-ins."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import nirpy.passes
from nirpy.arguments import wrong
from nirpy.errors import UsageError
from nirpy.exports import module_named
from nirpy.manager.pipeline import REPEAT, SETTLE, Pipeline, parse_pipeline
from nirpy.manager.protocol import Pass
from nirpy.passes import _presets

PipelineSpec: TypeAlias = str | Pass | Sequence[str | Pass]

DEFAULT_PIPELINE = "O"
PRESETS = {
    "O": _presets.OPTIMIZE,
    "Os": _presets.OPTIMIZE_SIZE,
    "Ofast": _presets.OPTIMIZE_FAST,
    "legalize": _presets.LEGALIZE,
}
_BUILTIN: dict[str, Pass] = {}  # those found so far
_PARSED: dict[str, Pipeline] = {}
_MAX_PARSED = 64


def builtin_names() -> list[str]:
    from pkgutil import iter_modules

    modules = iter_modules(nirpy.passes.__path__)
    return sorted({module.name for module in modules if not module.name.startswith("_")})


def available_passes() -> list[Pass]:
    """The built-in passes and those of installed plug-ins, by name."""
    return [find_pass(name) for name in _all_names()]


def find_pass(name: str) -> Pass:
    """A built-in pass or a plug-in's. Built-in passes also answer to Mesa's `nir_` names."""
    if name in _BUILTIN:
        return _BUILTIN[name]
    plain = name.replace("-", "_")
    bare = plain.removeprefix("nir_")
    for spelling in (plain, bare, bare.removeprefix("opt_"), plain.removeprefix("nir_lower_")):
        if (builtin := builtin_pass(spelling)) is not None:
            return builtin
    from nirpy.api import plugins

    found = plugins.load(plugins.PASSES, name, Pass)
    if found is None:
        from difflib import get_close_matches

        close = get_close_matches(plain, _all_names(), 1)
        hint = f"did you mean {close[0]}?" if close else "`nirpy passes` lists them"
        raise UsageError(f"there is no pass '{name}': {hint}")
    return found


def builtin_pass(name: str) -> Pass | None:
    if name in _BUILTIN or not name.isidentifier() or name.startswith("_"):
        return _BUILTIN.get(name)
    module = f"nirpy.passes.{name}"
    try:
        _BUILTIN[name] = module_named(module).PASS
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        return None
    return _BUILTIN[name]


def build_pipeline(spec: PipelineSpec, passes: Sequence[Pass] = ()) -> Pipeline:
    """Each of `passes` can be named in `spec`, and replaces a built-in pass of its name."""
    if isinstance(spec, str) and not passes:
        return _PARSED.get(spec) or _parse_known(spec)
    import re

    if not isinstance(passes, Iterable):
        raise wrong("passes", "a list of passes", passes)
    items = list(spec) if isinstance(spec, Iterable) and not isinstance(spec, str) else [spec]
    own: dict[str, Pass] = {}
    for item in [*passes, *(item for item in items if not isinstance(item, str))]:
        if not isinstance(item, Pass):
            raise UsageError(f"{item!r} is not a pass: make one with function_pass or shader_pass")
        if not re.fullmatch(r"\w[\w.-]*", item.name) or item.name in (REPEAT, SETTLE):
            raise UsageError(
                f"'{item.name}' cannot be written in a pipeline: give the pass another name"
            )
        if own.setdefault(item.name, item) is not item:
            raise UsageError(f"two passes are called {item.name}")
    texts = [item if isinstance(item, str) else item.name for item in items]
    text = "\n,".join(filter(None, texts))
    return parse_pipeline(text, lambda name: own.get(name) or _find_known(name))


def _parse_known(text: str) -> Pipeline:
    pipeline = parse_pipeline(text, _find_known)
    pipeline.is_builtin = all(builtin_pass(found.name) is found for found in pipeline.passes)
    if len(_PARSED) >= _MAX_PARSED:
        _PARSED.clear()
    _PARSED[text] = pipeline
    return pipeline


def _find_known(name: str) -> Pass | str:
    return PRESETS.get(name.removeprefix("-")) or find_pass(name)


def _all_names() -> list[str]:
    from nirpy.api import plugins

    return sorted({*builtin_names(), *plugins.names(plugins.PASSES)})
