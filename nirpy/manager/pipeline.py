"""Pipelines and their text: `a,b(option=3,flag),repeat(c,d)`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, NoReturn, final

from nirpy.arguments import Options
from nirpy.errors import UsageError
from nirpy.manager.protocol import Option, Pass

MAX_NESTING: Final = 16
REPEAT: Final = "repeat"  # until nothing changes
SETTLE: Final = "settle"  # the same, but a large function stops once a round changes little of it

_FLOAT: Final = r"-?(?:[0-9]{1,40}\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?"
_TRUTH: Final = {"true": True, "1": True, "false": False, "0": False}


@final
class Step:
    """A pass with its options, or, where `action` is None, a group to repeat until stable."""

    def __init__(
        self, action: Pass | None, options: dict[str, Option], members: list[Step]
    ) -> None:
        self.action = action
        self.options = options
        self.members = members
        self.group = REPEAT
        self.slot = 0  # shared by all steps that run the same pass with the same options

    def __str__(self) -> str:
        action = self.action
        if action is None:
            return f"{self.group}({_steps_text(self.members)})"
        chosen = [
            name if value is True else option_text(name, value)
            for name, value in self.options.items()
            if value != action.options[name]
        ]
        return f"{action.name}({','.join(chosen)})" if chosen else action.name


@final
class Pipeline:
    """Steps ready to run. It never changes, so threads may share one."""

    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps
        self.passes: list[Pass] = []  # by slot
        self.is_builtin = False  # its passes are all nirpy's own, known to record their edits
        self._assign_slots(steps, {})

    def __str__(self) -> str:
        return _steps_text(self.steps)

    def _assign_slots(self, steps: list[Step], slots: dict[str, int]) -> None:
        for step in steps:
            if step.action is None:
                self._assign_slots(step.members, slots)
                continue
            step.slot = slots.setdefault(str(step), len(slots))
            if step.slot == len(self.passes):
                self.passes.append(step.action)


def parse_pipeline(text: str, find: Callable[[str], Pass | str]) -> Pipeline:
    """`find` gives the pass of a name, or the text of a preset."""
    return Pipeline(_Parser(text, find).whole(0))


def option_text(name: str, value: Option) -> str:
    return f"{name}={value if isinstance(value, str) else str(value).lower()}"


def _steps_text(steps: list[Step]) -> str:
    return ",".join([str(step) for step in steps])


def _tokens(text: str) -> list[str]:
    """Words and single marks, without comments. Every run comes here, so it does without `re`."""
    tokens: list[str] = []
    for line in text.split("\n"):
        for chunk in line.partition("#")[0].split():
            start = 0
            for at in range(len(chunk)):
                if not (chunk[at].isalnum() or chunk[at] in "_.+-"):
                    tokens += [chunk[start:at], chunk[at]]
                    start = at + 1
            tokens.append(chunk[start:])
    return [token for token in tokens if token]


def _choices(default: object) -> dict[str, Option]:
    """The members of its StrEnum, if it is one."""
    if type(default) in (int, float, str):
        return {}
    from enum import StrEnum

    return {str(each): each for each in type(default)} if isinstance(default, StrEnum) else {}


def _is_float(text: str) -> bool:
    import re

    return re.fullmatch(_FLOAT, text) is not None


@final
class _Parser:
    def __init__(self, text: str, find: Callable[[str], Pass | str]) -> None:
        self.tokens = [*_tokens(text), ""]
        self.position = 0
        self.find = find

    def whole(self, depth: int) -> list[Step]:
        steps = self.steps(depth)
        if self.tokens[self.position]:
            self.fail("a comma")
        return steps

    def steps(self, depth: int) -> list[Step]:
        if depth > MAX_NESTING:
            raise UsageError(f"the pipeline nests deeper than {MAX_NESTING} levels")
        steps: list[Step] = []
        while self.tokens[self.position] not in ("", ")"):
            steps.extend(self.item(depth))
            if not self.accept(","):
                break
        return steps

    def item(self, depth: int) -> list[Step]:
        name = self.word("the name of a pass")
        if name in (REPEAT, SETTLE):
            self.expect("(")
            group = Step(None, {}, self.steps(depth + 1))
            group.group = name
            self.expect(")")
            return [group]
        found = self.find(name)
        if isinstance(found, str):
            return _Parser(found, self.find).whole(depth + 1)
        options: dict[str, Option] = Options(found.options)
        if self.accept("("):
            while self.tokens[self.position] != ")":
                self.option(found, options)
                if not self.accept(","):
                    break
            self.expect(")")
        return [Step(found, options, [])]

    def option(self, owner: Pass, options: dict[str, Option]) -> None:
        name = self.word("the name of an option").replace("-", "_")
        if name not in options:
            known = f"its options are {', '.join(options)}" if options else "it takes none"
            raise UsageError(f"pass {owner.name} has no option '{name}': {known}")
        text = self.word("a value") if self.accept("=") else ""
        default: object = owner.options[name]
        if isinstance(default, bool):
            if text and text not in _TRUTH:
                raise UsageError(f"option {name} of {owner.name} is true or false, not '{text}'")
            options[name] = _TRUTH[text or "true"]
        elif choices := _choices(default):
            if text not in choices:
                raise UsageError(f"option {name} of {owner.name} is one of {', '.join(choices)}")
            options[name] = choices[text]
        elif isinstance(default, str) and text:
            options[name] = text
        elif isinstance(default, float) and _is_float(text):
            options[name] = float(text)
        elif text.isascii() and text.isdigit() and len(text) < 19:
            options[name] = int(text)
        else:
            wanted = "a word" if isinstance(default, str) else "a number"
            raise UsageError(f"option {name} of {owner.name} needs {wanted}, as {name}={default}")

    def word(self, wanted: str) -> str:
        token = self.tokens[self.position]
        if not token or not (len(token) > 1 or token.isalnum()):
            self.fail(wanted)
        self.position += 1
        return token

    def accept(self, token: str) -> bool:
        if self.tokens[self.position] != token:
            return False
        self.position += 1
        return True

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.fail(f"'{token}'")

    def fail(self, wanted: str) -> NoReturn:
        token = self.tokens[self.position]
        found = f"'{token}'" if token else "the end"
        before = "".join(self.tokens[max(0, self.position - 6) : self.position])
        where = f"after '{before}'" if before else "at its start"
        raise UsageError(f"bad pipeline: expected {wanted} {where}, but found {found}")
