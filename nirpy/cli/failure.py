"""After a pass has failed: show the guilty rewrite, and save what reproduces it."""

from __future__ import annotations

import os
import shlex
import tempfile
import traceback
from contextlib import suppress
from itertools import chain

import nirpy
from nirpy.api.flags.running import Work
from nirpy.api.formats import default_output
from nirpy.api.optimizing import optimize
from nirpy.api.reading import all_read
from nirpy.api.writing import dumps
from nirpy.cli.settings import Settings
from nirpy.cli.streams import write_output
from nirpy.cli.terminal import Log
from nirpy.debug.bisection import Culprit, bisect
from nirpy.errors import NirpyError, PassError
from nirpy.ir import Shader


def explain_failure(
    job: Settings, error: NirpyError, data: bytes, name: str, index: int, log: Log
) -> None:
    if isinstance(error, PassError) and error.__cause__ is not None:
        _show_crash(error.__cause__, log)
    culprit = None
    # With validation off, the search may find the input itself at fault.
    with suppress(NirpyError):
        work = Work(job.plan, _shader(job, data, name, index))
        for step in job.plan.steps:
            if isinstance(step, str):
                break
            work.edit(*step)
        shader = work.shader()
        culprit = bisect(shader, job.pipeline, passes=job.passes, verify=job.args.verify)
    if culprit is not None:
        log.note("", culprit.headline())
        log.diff(culprit.diff)
    try:
        _save_reproducer(job, data, index, culprit, log)
    except (NirpyError, OSError) as problem:
        log.note("", f"no reproducer was saved: {problem}")


def _show_crash(crash: BaseException, log: Log) -> None:
    """Where it was raised, and the line of a plug-in that led there."""
    if os.environ.get("NIRPY_TRACEBACK"):
        log.line("".join(traceback.format_exception(crash)).rstrip())
        return
    frames = traceback.extract_tb(crash.__traceback__)
    package = os.path.dirname(nirpy.__file__) + os.sep
    # Compiled frames have relative file names.
    outside = [f for f in frames if not f.filename.startswith((package, "nirpy" + os.sep))]
    for frame in frames[-1:]:
        log.line(f"  raised in {frame.name}, at {frame.filename}:{frame.lineno}")
    if outside and outside[-1] is not frames[-1]:
        log.line(f"  under {outside[-1].name}, at {outside[-1].filename}:{outside[-1].lineno}")


def _save_reproducer(
    job: Settings, data: bytes, index: int, culprit: Culprit | None, log: Log
) -> None:
    """The one pass and its own input if that is enough, or else the whole job."""
    args = job.args
    flags = [word for path in args.plugin for word in ("--plugin", path)]
    flags += ["--verify"] * args.verify
    if culprit is not None and _fails(job, text := dumps(culprit.shader).encode(), culprit.step):
        data, flags = text, ["-p", culprit.step, *flags]
    else:
        steps = [[s] if s.startswith("--") else ["-p", s] for s in args.steps or [job.pipeline]]
        flags = [*chain(*steps), *flags, *["--no-bounds-checks"] * args.no_bounds_checks]
        flags += [word for setting in args.override for word in ("--override", setting)]
        flags += ["--robust-access"] * args.robust_access
        flags += ["--assume-restrict"] * args.assume_restrict
        flags += ["--shader", str(index)] * (index > 0)
        if culprit is None and args.output and args.output.endswith((".spv", ".metal")):
            flags += ["-o", "out" + os.path.splitext(args.output)[1]]  # a writer's own passes
        elif args.emit:
            flags += ["--emit", args.emit]
    path = args.reproducer
    if path is None:
        handle, path = tempfile.mkstemp(f".{default_output(data)}", "nirpy-failure-")
        os.close(handle)
    write_output(path, data)
    log.note("", f"to reproduce this: {shlex.join(['nirpy', 'opt', path, *flags])}")


def _shader(job: Settings, data: bytes, name: str, index: int) -> Shader:
    return all_read([job.read(data, name)[index]])[0]


def _fails(job: Settings, text: bytes, step: str) -> bool:
    try:
        optimize(_shader(job, text, "", 0), step, passes=job.passes, verify=job.args.verify)
    except NirpyError as error:
        return error.exit_status == PassError.exit_status
    return False
