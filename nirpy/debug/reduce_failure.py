"""What the reducer keeps failing: a pass, or the user's command."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import attrs

from nirpy.api.formats import OutputFormat
from nirpy.api.optimizing import optimize
from nirpy.api.registry import DEFAULT_PIPELINE, PipelineSpec
from nirpy.api.writing import dumps
from nirpy.debug.bisection import Culprit, bisect
from nirpy.debug.reduce import reduce_shader
from nirpy.errors import NirpyError, PassError, UsageError, ValidationError
from nirpy.interp.comparison import DEFAULT_ROUNDS, compare
from nirpy.ir import Shader, clone_shader
from nirpy.manager.protocol import Pass

_CHANGED = "changes behaviour"

_TEST = '''\
{imports}
SHADER = """
{shader}"""


def test_{name}_on_reduced_shader():
{setup}    run_checked("{step}", SHADER{options})
'''
_IMPORTS = "from nirpy.testing import run_checked\n"
_PLUGIN_IMPORTS = "import runpy\nfrom pathlib import Path\n\nfrom nirpy import Pass\n" + _IMPORTS
_PLUGIN_SETUP = """\
    plugin = runpy.run_path(str(Path(__file__).parent / {path}))
    passes = [value for value in plugin.values() if isinstance(value, Pass)]
"""


@attrs.frozen
class Reduction:
    """A small shader on which `culprit.step` alone fails, as the pipeline did on the input."""

    shader: Shader = attrs.field(repr=False)
    culprit: Culprit

    def as_test(self, plugin: str = "") -> str:
        """A pytest file that fails until the pass is mended.

        `plugin` is the file that defines the pass, relative to the test, if nirpy cannot find it.
        """
        options = ", passes=passes" if plugin else ""
        # A crash or broken IR may be all that is left to see.
        if not _has_output(self.shader):
            options += ", behaviour=False"
        return _TEST.format(
            imports=_PLUGIN_IMPORTS if plugin else _IMPORTS,
            shader=dumps(self.shader).replace("\\", "\\\\").replace('"""', r"\"\"\""),
            name=re.sub(r"\W", "_", self.culprit.pass_name, flags=re.ASCII),
            setup=_PLUGIN_SETUP.format(path=json.dumps(plugin, ensure_ascii=False)) * bool(plugin),
            step=self.culprit.step,
            options=options,
        )


def reduce(
    shader: Shader,
    pipeline: PipelineSpec = DEFAULT_PIPELINE,
    *,
    passes: Sequence[Pass] = (),
    progress: Callable[[Shader], None] | None = None,
    format: OutputFormat | None = None,
) -> Reduction | None:
    """Find the pass that crashes, breaks the IR or changes behaviour, and shrink its input.

    None means that no fault was seen. `progress` is given each smaller shader as it is found.
    If the pass's input can be written in `format`, so can each of those.
    """
    items = [pipeline] if isinstance(pipeline, str | Pass) else pipeline
    own = [*passes, *(item for item in items if isinstance(item, Pass))]
    culprit = bisect(shader, pipeline, passes=passes)
    if culprit is None:
        return None
    failure = _Failure(culprit.step, own)
    if not failure.learn(culprit.shader):
        raise PassError(f"{culprit.problem}\nbut {culprit.step} does not fail again on that input")
    if format is not None and _written(culprit.shader, format) is None:
        format = None

    def fails(candidate: Shader) -> bool:
        if not failure.is_shown_by(candidate):
            return False
        return format is None or _written(candidate, format) is not None

    small = reduce_shader(culprit.shader, fails, progress)
    again = bisect(small, culprit.step, passes=own, verify=failure.symptom == _CHANGED)
    return Reduction(small, again or culprit)


class _Failure:
    """One way in which one pass fails. A smaller shader must make it fail in the same way."""

    def __init__(self, step: str, passes: Sequence[Pass]) -> None:
        self.step = step
        self.passes = passes
        self.symptom = _CHANGED
        self.is_impatient = False
        self.needs_output = False

    def learn(self, shader: Shader) -> bool:
        self.symptom = self._symptom(shader)
        if self.symptom == _CHANGED:
            # A pass can make a loop endless, but a test of that needs something to compare.
            self.needs_output = _has_output(shader)
            # Many edits make a loop endless too, and each costs a whole budget of steps.
            self.is_impatient = True
            self.is_impatient = self.is_shown_by(shader)
        return bool(self.symptom)

    def is_shown_by(self, shader: Shader) -> bool:
        if self._symptom(shader) != self.symptom:
            return False
        return not self.needs_output or _has_output(shader, 1) or _has_output(shader)

    def _symptom(self, shader: Shader) -> str:
        result = clone_shader(shader)
        try:
            changed = optimize(result, self.step, passes=self.passes).changed
        except ValidationError:
            return "breaks the IR"
        except NirpyError as error:
            return f"raises {type(error.__cause__ or error).__name__}"
        if self.symptom != _CHANGED or not changed:
            return ""
        steps = 500 + 10 * shader.instruction_count() if self.is_impatient else None
        return _CHANGED if compare(shader, result, steps=steps).verdict == "different" else ""


def _has_output(shader: Shader, rounds: int = DEFAULT_ROUNDS) -> bool:
    return compare(shader, shader, rounds=rounds).verdict == "same"


def _written(shader: Shader, format: str | OutputFormat) -> str | bytes | None:
    try:
        return dumps(shader, format)
    except NirpyError:
        return None


class Command:
    """A program that fails on a shader. It must go on failing with the same exit status."""

    def __init__(
        self, words: list[str], path: str, format: str, match: str, timeout: float | None
    ) -> None:
        """`{}` in `words` stands for `path`, where each shader is written; else it comes last."""
        named = any("{}" in word for word in words)
        self._words = [word.replace("{}", path) for word in words] if named else [*words, path]
        self._path = path
        self._format = format
        self._match = match
        self._timeout = timeout
        self._status: int | None = 0  # None if it hangs
        self._process: subprocess.Popen[bytes] | None = None

    def stop(self) -> None:
        """End the command, if it is running."""
        if self._process is not None:
            _stop(self._process)

    def learn(self, shader: Shader) -> str:
        """Run the command on the input, and say how it fails."""
        started = time.monotonic()
        self._status, output = self._run(dumps(shader, self._format))
        if self._match not in output:
            raise UsageError(f"the command's output does not contain '{self._match}':\n{output}")
        if self._status == 0 and not self._match:
            raise UsageError("the command succeeds on the input, so there is nothing to reduce")
        self._timeout = self._timeout or 1 + 10 * (time.monotonic() - started)
        return "runs out of time" if self._status is None else f"exits with status {self._status}"

    def still_fails(self, shader: Shader) -> bool:
        content = _written(shader, self._format)
        if content is None:
            return False
        status, output = self._run(content)
        return status == self._status and self._match in output

    def _run(self, content: str | bytes) -> tuple[int | None, str]:
        with open(self._path, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
        try:
            process = self._process = subprocess.Popen(
                self._words,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise UsageError(f"cannot run {self._words[0]}: {error.strerror}") from error
        with process:
            try:
                output, _ = process.communicate(timeout=self._timeout)
                return process.returncode, output.decode(errors="replace")
            except subprocess.TimeoutExpired as error:
                return None, (error.output or b"").decode(errors="replace")
            finally:
                _stop(process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """A script that hangs is stopped together with the programs that it started."""
    if process.returncode is not None:
        return
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):  # the second is macOS, for a zombie
            os.killpg(process.pid, signal.SIGKILL)
    else:
        process.kill()
