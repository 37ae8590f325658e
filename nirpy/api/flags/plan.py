"""Turns spirv-opt's flags into a list of steps."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from nirpy.api.flags.table import FLAGS, Edit
from nirpy.api.reading import read_file
from nirpy.api.spirv_options import SpirvOptions
from nirpy.errors import UsageError

CONFIG = "-Oconfig="
_PRESERVE = "--preserve-"


class Plan:
    """Pipelines and edits in the order of their flags, and the settings that hold for them all."""

    def __init__(self) -> None:
        self.steps: list[str | tuple[Edit, object]] = []
        self.last_steps: list[tuple[Edit, object]] = []
        self.given: dict[str, object] = {}  # each flag, with its latest value
        self.preserved: set[str] = set()

    @property
    def validates(self) -> bool:
        return "--skip-validation" not in self.given

    @property
    def spirv_options(self) -> SpirvOptions:
        environment = self.given.get("--target-env")
        return SpirvOptions(environment if isinstance(environment, str) else None)

    @property
    def pipelines(self) -> list[str]:
        return [step for step in self.steps if isinstance(step, str)]

    def add_pipeline(self, text: str) -> None:
        """Passes that follow each other make one run, which skips what has nothing new to see."""
        if self.steps and isinstance(before := self.steps[-1], str):
            self.steps[-1] = "\n,".join(filter(str.strip, (before, text)))
        else:
            self.steps.append(text)

    def add_flag(self, word: str) -> None:
        """`word` is one of those that `spell_out` gives."""
        name, has_value, text = word.partition("=")
        flag = FLAGS.get({"--O": "-O", "--Os": "-Os"}.get(name, name))
        if flag is None:
            raise UsageError(_unknown(name))
        if flag.is_refused:
            raise UsageError(f"{name} is not supported: {flag.summary}")
        value: object = self.preserved
        if flag.takes is None and has_value:
            raise UsageError(f"{name} takes no value")
        if flag.takes is not None and (text or _needs_value(name)):
            try:
                value = flag.takes[1](text)
            except ValueError as wanted:
                raise UsageError(f"{name} takes {wanted}, not '{text}'") from None
        self.given[name] = value
        if name.startswith(_PRESERVE):
            self.preserved.add(name.removeprefix(_PRESERVE))
        for step in flag.steps:
            if isinstance(step, str):
                self.add_pipeline(step.replace("=N", f"={value}"))
            elif step.is_last:
                self.last_steps.append((step, value))
            else:
                self.steps.append((step, value))


def spell_out(words: Iterable[str], config: str = "") -> Iterator[str]:
    """Put a file's flags in place of each `-Oconfig=FILE`, and join flags to their values."""
    rest = iter(words)
    for word in rest:
        if word.startswith(CONFIG):
            if config:
                raise UsageError(f"{config}: -Oconfig is not allowed inside a configuration file")
            path = word.removeprefix(CONFIG)
            lines = read_file(path).decode("utf-8-sig", "replace").splitlines()
            kept = [line for line in lines if not line.lstrip().startswith("#")]
            yield from spell_out(" ".join(kept).split(), path)
        else:
            yield f"{word}={next(rest, '')}" if _needs_value(word) else word


def _needs_value(name: str) -> bool:
    takes = FLAGS[name].takes if name in FLAGS else None
    return takes is not None and not takes[0].startswith("[")


def _unknown(name: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name, FLAGS, 1, 0.8)
    return f"there is no flag {name}: " + (f"did you mean {close[0]}?" if close else "see --help")
