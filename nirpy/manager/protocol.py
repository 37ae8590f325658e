"""What a pass is, and what it is given."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Final, TypeAlias, final

from nirpy.arguments import Mistaken, wrong
from nirpy.errors import UsageError
from nirpy.ir.instructions import Instr
from nirpy.ir.shader import Function, Shader

NO_LIMIT: Final = -1

Option: TypeAlias = bool | int | float | str


@final
class Context:
    """A pass's link to the run: its options, the rewrite gate, and ways to tell the user."""

    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self.options: dict[str, Any] = {}  # each has the type of its default
        self.rewrites = 0  # allowed so far, in the whole run
        self.rewrite_limit = NO_LIMIT
        self.on_rewrite: Callable[[str, Instr | None], None] | None = None
        self.on_remark: Callable[[Instr, bool, str, Instr | None], None] | None = None
        self.on_decision: Callable[[Instr, str], None] | None = None
        # Set while the user traces this pass. It takes an instruction and lines about it;
        # `{0}` and so on in a line stand for the values and variables listed with it.
        self.on_trace: Callable[[Instr, list[tuple[str, list[object]]]], None] | None = None
        self.notes: list[str] = []

    def rewrite(self, what: str | Mistaken, instr: Instr | Mistaken | None = None) -> bool:
        """Ask before each single change. On False, leave it out: the user is bisecting."""
        if not isinstance(what, str):
            raise wrong("the first argument of rewrite", "words about the change", what)
        if instr is not None and not isinstance(instr, Instr):
            raise wrong("the second argument of rewrite", "an instruction or None", instr)
        if self.rewrites == self.rewrite_limit:
            return False
        self.rewrites += 1
        if self.on_rewrite is not None:
            self.on_rewrite(what, instr)
        return True

    def remark(self, load: Instr, removed: bool, why: str, cause: Instr | None = None) -> None:
        """Say what became of a load. `{}` in `why` stands for `cause` and its position."""
        if self.on_remark is not None:
            self.on_remark(load, removed, why, cause)

    def decision(self, instr: Instr, what: str) -> None:
        """Say what the pass does with an instruction that is no load, or why it leaves it."""
        if self.on_decision is not None:
            self.on_decision(instr, what)

    def note(self, message: str) -> None:
        """Tell the user, once, of something assumed, dropped or left alone."""
        if message not in self.notes:
            self.notes.append(message)


@final
class Pass:
    """A named transformation, made by `function_pass` or `shader_pass`.

    Its callable returns whether it changed anything. `options` gives each option's default, whose
    type its value has too: a bool, an int, a float, a word, or a member of a StrEnum.
    """

    def __init__(
        self, name: str | Mistaken, summary: str | Mistaken, options: Mapping[str, Option]
    ) -> None:
        if not isinstance(name, str):
            raise wrong("the first argument of a pass", "its name", name)
        if not isinstance(summary, str):
            raise wrong(f"the second argument of pass {name}", "its summary", summary)
        if not isinstance(options, Mapping):
            raise wrong(f"the options of {name}", 'a dict of defaults, as in {"limit": 8}', options)
        given: Mapping[str, object] = options
        for option, default in given.items():
            if not isinstance(default, (int, float, str)):
                wanted = "a bool, a number or a word"
                raise UsageError(f"option {option} of {name} must be {wanted}, not {default!r}")
        self.name: str = name
        self.summary: str = summary
        self.options = dict(options)
        self.on_function: Callable[[Function, Context], bool] | None = None
        self.on_shader: Callable[[Shader, Context], bool] | None = None

    def __repr__(self) -> str:
        return f"<Pass {self.name}>"

    def __reduce__(self) -> tuple[object, ...]:
        # A compiled class pickles only if it says how.
        if self.on_shader is not None:
            return shader_pass, (self.name, self.summary, self.on_shader, self.options)
        return function_pass, (self.name, self.summary, self.on_function, self.options)


def function_pass(
    name: str | Mistaken,
    summary: str | Mistaken,
    run: Callable[[Function, Context], bool],
    options: Mapping[str, Option] | None = None,
) -> Pass:
    """A pass over each defined function. It is skipped on one unchanged since it found nothing."""
    made = Pass(name, summary, options or {})
    made.on_function = _runnable(run)
    return made


def shader_pass(
    name: str | Mistaken,
    summary: str | Mistaken,
    run: Callable[[Shader, Context], bool],
    options: Mapping[str, Option] | None = None,
) -> Pass:
    made = Pass(name, summary, options or {})
    made.on_shader = _runnable(run)
    return made


def _runnable(run: Callable[[Any, Context], bool]) -> Callable[[Any, Context], bool]:
    given: object = run
    if not callable(given):
        raise wrong("the third argument of a pass", "the function to run", given)
    return run
