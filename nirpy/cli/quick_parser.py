"""Reads an ordinary command line without argparse, which takes as long as a small shader does.

It is told of the options by the same calls. Whatever is unusual or wrong is left to argparse, so
the help and every message come from there.
"""

from __future__ import annotations

from typing import Any


class Arguments:
    def __init__(self, values: dict[str, Any]) -> None:
        vars(self).update(values)


class QuickParser:
    """For a command whose one positional argument takes one word or more."""

    def __init__(self) -> None:
        self._defaults: dict[str, Any] = {}
        self._options: dict[str, dict[str, Any]] = {}
        self._positional = ""

    def add_argument_group(self, *headings: str) -> QuickParser:
        return self

    def add_argument(self, *flags: str, **option: Any) -> None:
        if not flags[0].startswith("-"):
            self._positional = flags[0]
            return
        name = option.setdefault("dest", flags[-1].lstrip("-").replace("-", "_"))
        unset = False if option.get("action") == "store_true" else None
        self._defaults.setdefault(name, option.get("default", unset))
        for flag in flags:
            self._options[flag] = option

    def parse(self, words: list[str]) -> Arguments | None:
        """What argparse would return, or None if it has to be asked."""
        values = dict(self._defaults)
        positionals = values[self._positional] = []
        rest = iter(words)
        for word in rest:
            if _is_value(word):
                positionals.append(word)
                continue
            flag, is_joined, text = word.partition("=")
            option = self._options.get(flag)
            if option is None or not option.keys().isdisjoint(("type", "choices", "nargs")):
                return None
            name, action = option["dest"], option.get("action", "store")
            if action == "store_true" and not is_joined:
                values[name] = True
            elif action == "append_const" and not is_joined:
                values[name] = [*(values[name] or ()), option["const"]]
            elif action in ("store", "append"):
                if not is_joined:
                    text = next(rest, "--")
                if text in ("", "--") or not (is_joined or _is_value(text)):
                    return None
                values[name] = text if action == "store" else [*(values[name] or ()), text]
            else:
                return None
        return Arguments(values) if positionals else None


def _is_value(word: str) -> bool:
    return word == "-" or not word.startswith("-")
